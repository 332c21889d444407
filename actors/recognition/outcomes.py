"""What an agent concludes about the object that it acted on, from what came of the action."""

import numpy as np

from icarus.environments.binding import Binding
from icarus.knowledge.evaluation import Evaluator
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.schema import OutcomeSection
from icarus.runtime.module import Array

Concluded = list[tuple[OutcomeSection, Array, Array]]


def feedback_expressions(binding: Binding) -> Expressions:
    agent, size = binding.agent, binding.actions.size
    actions = ["action"] if size == 1 else [f"action_{part}" for part in range(size)]
    names = ["reward", *actions, *binding.measures]
    return Expressions(names, agent.expressions.functions, names_are="the reward, the action or a measure")


def parse_outcomes(binding: Binding) -> tuple[Expressions, list[int], list[int]]:
    """The expressions over the feedback's columns, with each outcome's amount and test."""
    agent, expressions = binding.agent, feedback_expressions(binding)
    parsed: dict[str, list[int]] = {"amount": [], "when": []}
    for index, outcome in enumerate(agent.sections.recognition.outcomes if agent.sections.recognition else []):
        for key, nodes in parsed.items():
            with agent.file.at("recognition", "outcomes", index, key):
                nodes.append(expressions.parse(getattr(outcome, key) or 0))
    return expressions, parsed["amount"], parsed["when"]


class Outcomes:
    def __init__(self, binding: Binding, sections: list[OutcomeSection], agents: int) -> None:
        expressions, amounts, tests = parse_outcomes(binding)
        self._sections, self._evaluator = sections, Evaluator(expressions, agents, numbers=amounts, tests=tests)

    def conclude(self, feedback: Array) -> Concluded:
        """Each outcome, the agents for which it is the first to hold for its attribute, and their amounts."""
        self._evaluator.evaluate(feedback)
        open_for: dict[str, Array] = {}
        concluded = []
        for section, holds, amounts in zip(self._sections, self._evaluator.tests, self._evaluator.numbers, strict=True):
            first = holds & open_for.setdefault(section.attribute, np.ones(len(holds), bool))
            open_for[section.attribute] &= ~first
            concluded.append((section, first, amounts))
        return concluded
