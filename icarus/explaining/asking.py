"""Asking why: of a stored run, or of one that is stepped by hand."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from operator import index
from typing import TYPE_CHECKING, Any, Self

from icarus.bench import Bench, by_agent
from icarus.explaining.explanation import Explanation, choose_role
from icarus.explaining.replay import history_of
from icarus.explaining.why_not import with_why_not
from icarus.explaining.wording import has_acted
from icarus.requests import request
from icarus.run_plan import planned_from
from icarus.runtime.arguments import checked
from icarus.runtime.errors import RunFailed, UsageError
from icarus.runtime.module import Array, Module
from icarus.runtime.storage import Location, Place
from icarus.settings import check_agent

if TYPE_CHECKING:
    import pandas


@checked
def explain(
    run: Place, *, agent: int = 0, step: int | None = None, why_not: str | None = None, role: str | None = None
) -> Explanation:
    """What an agent did at a step, by default its last, and why. It imports the Python that the agent file names.

    `why_not` names a state, a drive or an operator.
    """
    with history_of(run, role) as history:
        steps = history.steps_of(agent := index(agent))
        if (step := history.last_step(agent) if step is None else index(step)) not in steps:
            raise UsageError(f"step: there is no step {step:,}; those of agent {agent:,} count from 0 to {steps[-1]:,}")
        frames = history.frames(agent, range(step, step + 1))
        if not (frames and has_acted(frames[0].explanation)):
            raise UsageError(
                f"step: agent {agent:,} did not act at step {step:,}: it was between episodes, or had ended"
            )
        explanation = frames[0].explanation
        return explanation if why_not is None else with_why_not(explanation, history.agent, why_not)


class Session:
    """An inline run that is stepped by hand, and saves nothing. It gives the results that `run` would.

    It always stands where the agents have chosen their actions for the step `tick`, which the world has yet to take.
    """

    @checked
    def __init__(
        self,
        agent: Place,
        *,
        agents: int | None = None,
        seed: int = 0,
        memory: Place | None = None,
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        start = None if memory is None else Location.of(memory)
        with ExitStack() as stack:
            plan = stack.enter_context(planned_from(start, *request(agent, overrides, agents=agents, seed=seed)))[0]
            plan = plan.remembering(start) if start else plan
            self._bench = stack.enter_context(closing(Bench(plan, range(plan.worlds))))
            self._bench.decide()
            self._closing: ExitStack | None = stack.pop_all()

    @property
    def tick(self) -> int:
        return self._bench.tick

    @property
    def modules(self) -> dict[str, Module]:
        """By name. `describe(agent)` and `save()` show what one holds."""
        return self._bench.modules

    @property
    def episodes(self) -> pandas.DataFrame:
        return by_agent(self._bench.table_of_episodes().to_pandas())

    @checked
    def step(self, count: int = 1) -> Self:
        if not self._closing:
            raise UsageError("the session is closed")
        if count < 1:
            raise UsageError(f"count: should be at least 1, not {count!r}")
        bench, stop = self._bench, self.tick + count
        try:
            bench.act()
            bench.advance(lambda: bench.tick < stop)
            if bench.failure:
                raise RunFailed(bench.failure)
            bench.decide()
        except BaseException:
            self.close()  # it is in the middle of a tick
            raise
        return self

    @checked
    def explain(self, agent: int = 0, *, why_not: str | None = None, role: str | None = None) -> Explanation:
        role = self._role_of(agent := index(agent), role)
        explanation = Explanation(agent, self.tick, role, self._bench.testimony(role, agent), "session")
        return with_why_not(explanation, self._bench.plan.bindings[role].agent, why_not)

    @checked
    def picture(self, agent: int = 0, *, role: str | None = None) -> Array | None:
        """Of its world, if that can draw itself: rows of red, green and blue."""
        return self._bench.picture(self._role_of(agent, role), agent)

    def close(self) -> None:
        if closing := self._closing:
            self._closing = None
            closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Session of {self._bench.plan.settings.agent} at step {self.tick:,}: {', '.join(self.modules)}>"

    def _role_of(self, agent: int, role: str | None) -> str:
        plan = self._bench.plan
        count = plan.worlds * plan.bindings[role := choose_role(role, plan.bindings)].agents_per_world
        check_agent(agent, count)
        return role
