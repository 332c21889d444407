from icarus.requests import request
from icarus.run_plan import planned


def agent_of(name, overrides=None):
    """As the modules get it."""
    with planned(*request(name, overrides)) as plan:
        return plan.binding.agent
