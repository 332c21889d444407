"""Why a state was not active, a source of goals was not followed, or an operator was not applied."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from icarus.actors.messages import News
from icarus.actors.views import Views
from icarus.explaining.conditions import Conditions, Held
from icarus.explaining.explanation import Explanation
from icarus.explaining.wording import shown
from icarus.knowledge.agent import Agent
from icarus.knowledge.inference import Situation
from icarus.knowledge.logic import (
    TRUE,
    Formula,
    Variables,
    as_text,
    conjunction,
    conjuncts,
    free_variables,
    substituted,
    written,
)
from icarus.knowledge.schema import DriveSection, ExplanationSection, GeneratorSection, GivenSection
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.wire import sealed

_MOST_WAYS = 5


def with_why_not(explanation: Explanation, agent: Agent, name: str | None) -> Explanation:
    """A name may be of several things, as of an operator and of the state that carries it out."""
    if name is None:
        return explanation
    states = [
        index for index, state in enumerate(agent.states) if name in (state.name, state.name.rpartition("(")[0] or None)
    ]
    sources, words = list(agent.motives.sources) if agent.motives else [], name.lower().strip("() ").split() or [""]
    operators = agent.planning.base.domain.operators if agent.planning else {}
    if not (states or name in sources or words[0] in operators):
        known = [*(state.name for state in agent.states), *sources, *operators]
        raise UsageError(f"why-not: there is no state, source of goals or operator {name!r}{did_you_mean(name, known)}")
    if "columns" not in explanation.modules["sensing"]:
        raise UsageError("why-not: the agent's own sensing module does not describe what it holds")
    inquiry = _Inquiry(agent, explanation)
    answers = [sentence for index in states for sentence in inquiry.state(index)]
    answers += inquiry.source(name) if name in sources else ()
    answers += inquiry.operator(*words) if words[0] in operators else ()
    return replace(explanation, why_not=answers)


class _Inquiry:
    def __init__(self, agent: Agent, explanation: Explanation) -> None:
        self._agent, self._now, self._conditions = agent, explanation, Conditions(agent, explanation)

    def state(self, index: int) -> Iterator[str]:
        agent, now = self._agent, self._now
        state, section, subject = (
            agent.states[index],
            agent.sections.states[index],
            f"The state {agent.states[index].name!r}",
        )
        if state.name == now.state:
            yield f"{subject} was active."
            return
        step = now.plan[0].strip("()").split() if now.plan else [""]
        parameters = next((each for each in agent.arguments.parameters if each.state == index), None)
        if parameters and parameters.operator not in (None, step[0]):
            doing = f"the plan's step was {now.plan[0]}" if now.plan else "there was no plan"
            yield f"{subject} carries out {parameters.operator!r}, and {doing}."
            return
        variables, columns, taken = (
            (parameters.variables, parameters.columns, parameters.taken) if parameters else ([], [], 0)
        )
        ways = self._conditions.bindings(variables, columns, step[1:][:taken])
        tests = [(each.test, literal.test) for each, literal in zip(section.when, state.conditions, strict=True)]
        tried = [
            ([each for each in tests if not self._conditions.holds(each[1], held)], who, held) for who, held in ways
        ]
        if not tried:
            yield f"{subject} ranges over the objects in sight, and there were too few."
            return
        failing, who, held = min(tried, key=lambda each: len(each[0]))
        subject += f", at best with {who}," * bool(who)
        for source, node in failing:
            yield f"{subject} needs {self._conditions.with_values(source, node, held)}."
        if not failing:
            yield f"{subject} matched, but {self._what_kept_it_out(index, held)}."

    def source(self, name: str) -> Iterator[str]:
        assert self._agent.motives
        source, subject, now = self._agent.motives.sources[name], f"The source {name!r}", self._now
        own = [goal for goal in now.queue if goal["source"] == name]
        for goal in own[:_MOST_WAYS]:
            priority = shown(goal["priority"])
            yield f"{subject} had raised {goal['text']}, with priority {priority}, {self._standing_of(goal)}."
        for text, until in (
            (text, until) for origin, text, until in now.modules["goals"].get("barred", ()) if origin == name
        ):
            yield f"{subject} had lately given up {text}, and would not raise it again before step {until:,}."
        if own:
            return
        if not isinstance(source.section, DriveSection):
            yield f"{subject} {self._idleness(name)}."
            return
        matches = list(islice(self._situation.solutions(source.variables, source.condition, {}), _MOST_WAYS))
        if not matches:
            yield f"{subject} {self._obstacle(source.variables, source.condition)}."
        for binding in matches:
            yield f"{subject} {self._weakness(name, binding)}."

    def operator(self, name: str, *arguments: str) -> Iterator[str]:
        situation, plan = self._situation, self._now.plan
        operator, order = situation.universe.domain.operators[name], situation.universe.order
        subject = written((name, *arguments)) if arguments else f"The operator {name!r}"
        if len(arguments) not in (0, len(operator.parameters)):
            raise UsageError(f"why-not: {name!r} has {len(operator.parameters)} parameters; give all of them, or none")
        for each, (_, kind) in zip(arguments, operator.parameters, strict=False):
            if each not in order:
                raise UsageError(f"why-not: the agent knew no object {each!r}{did_you_mean(each, order)}")
            if each not in situation.universe.members(kind):
                yield f"{subject} needs {each} to be of the type {' or '.join(kind)}."
                return
        given = operator.binding((name, *arguments)) if arguments else {}
        places = [
            place
            for place, step in enumerate(plan)
            if step.strip("()").split()[: 1 + len(arguments)] == [name, *arguments]
        ]
        if places[:1] == [0]:
            yield f"{subject} was under way{f', as {plan[0]}' * (not arguments)}."
            return
        if (binding := next(situation.solutions(operator.parameters, operator.precondition, given), None)) is not None:
            step = written((name, *(binding[each] for each, _ in operator.parameters)))
            instead = f"the plan called for {plan[0]}" if plan else "there was no plan"
            yield f"{subject} applied{f', as {step} for one' * (not arguments)}, but {instead}."
        elif arguments:
            yield f"{subject} needs {' '.join(situation.unmet(operator.precondition, given))}, which did not hold."
        else:
            yield f"{subject} {self._obstacle(operator.parameters, operator.precondition)}."
        if places:
            yield f"It was to come later, as step {places[0] + 1} of what was left of the plan."

    def _what_kept_it_out(self, index: int, held: Held) -> str:
        agent, active = self._agent, self._now.state
        if active is None:
            return "the agent did not look for a state in this step"
        rival = next(place for place, state in enumerate(agent.states) if state.name == active)
        ours, theirs = (agent.sections.states[each].priority for each in (index, rival))
        if agent.sections.sensing.learn_priorities:
            return f"its learned priority was below that of {active!r}, or it was not checked for in this step"
        if isinstance(ours, str) or isinstance(theirs, str):
            theirs_now = self._priority(rival, (self._conditions.readings, {}))
            return f"{active!r} had the priority {theirs_now}, against its {self._priority(index, held)}"
        if theirs > ours:
            return f"{active!r} has a higher priority: {shown(float(theirs))} against {shown(float(ours))}"
        if (successors := agent.states[rival].successors) is not None and index not in successors:
            return f"it is not among the successors of {active!r}"
        if theirs == ours and rival < index and successors is None:
            return f"so did {active!r}, which has the same priority and comes earlier in the file"
        return f"the agent kept to {active!r}, and did not check for it in this step"

    def _priority(self, state: int, held: Held) -> str:
        source = self._agent.sections.states[state].priority
        contest = next((each.contest for each in self._agent.arguments.parameters if each.state == state), None)
        if not (contest and isinstance(source, str)):
            return shown(float(source))
        return f"{shown(self._conditions.value(contest[1], held), 7)} ({source})"

    def _idleness(self, name: str) -> str:
        """Of a source of goals that is no drive."""
        assert self._agent.motives
        source = self._agent.motives.sources[name]
        if isinstance(source.section, GivenSection):
            return f"gives its goal at step {source.section.at:,} of an episode, and that was not in the queue"
        if isinstance(source.section, GeneratorSection):
            has_goal = self._now.goal is not None
            return "is asked only when the agent has no goal, or is surprised" if has_goal else "had nothing to propose"
        if not isinstance(source.section, ExplanationSection):
            return "had no goal that was unmet"
        if next(self._situation.solutions(source.variables, source.condition, {}), None) is None:
            return self._obstacle(source.variables, source.condition)
        cue = f"the surprise {as_text(source.surprise)}" if source.surprise else "an anomaly"
        return f"needs {cue}, and had none to answer"

    def _standing_of(self, goal: Mapping[str, Any]) -> str:
        assert self._agent.motives
        section, best = self._agent.motives.section, self._now.queue[0]
        if goal["is_pursued"]:
            return "and that was being pursued"
        if goal["must_wait"] or not best["is_pursued"]:
            return "but that had to wait for other goals"
        rival = f"but {best['text']} from {best['source']!r} had {shown(best['priority'])}"
        if goal["priority"] <= best["priority"]:
            return rival
        if not section.interrupt:
            return f"{rival}, and goals do not interrupt"
        return (
            f"{rival}, and to interrupt it takes {section.margin:.0%} more than it, or than any goal that waits for it"
        )

    def _weakness(self, name: str, binding: Mapping[str, str]) -> str:
        assert self._agent.motives
        source, conditions = self._agent.motives.sources[name], self._conditions
        section, (when, priority) = source.section, source.strength
        assert isinstance(section, DriveSection)
        on = f"matched {as_text(substituted(source.condition, binding))}, but " * (source.condition != TRUE)
        if self._situation.holds(source.goal, binding):
            return f"{on or 'was met: '}its goal {as_text(substituted(source.goal, binding))} held already"
        variables = [each for each, _ in source.variables]
        _, held = next(
            conditions.bindings([each[1:] for each in variables], source.columns, [binding[each] for each in variables])
        )
        for column in (each for each in source.columns if each.attribute is None):
            held[0][column.place] = self._situation.universe.order[binding[variables[column.variable]]]
        if not conditions.holds(when, held):
            return f"{on}needs {conditions.with_values(section.when, when, held)}"
        if not (value := conditions.value(priority, held)) > (least := self._agent.motives.section.forget):
            origin = conditions.with_values(section.priority, priority, held)
            return f"{on}needs a priority above {least:g}, and had {shown(value)} from {origin}"
        return f"{on}had no room for its goal: that had been given up, lacked its parent, or the queue was full"

    def _obstacle(self, variables: Variables, formula: Formula) -> str:
        """The first part that cannot hold together with those before it."""
        parts, example = list(conjuncts(formula)), dict[str, str]()
        for count, part in enumerate(parts, 1):
            used = free_variables(so_far := conjunction(parts[:count]))
            found = next(
                self._situation.solutions(tuple(each for each in variables if each[0] in used), so_far, {}), None
            )
            if found is None and count == 1:
                return f"needs {as_text(part)}, which {'held of nothing' if used else 'did not hold'}"
            if found is None:
                before, lacking = (
                    as_text(substituted(each, example)) for each in (conjunction(parts[: count - 1]), part)
                )
                return f"needs {as_text(part)}, which never held with the rest: {before} held, and {lacking} did not"
            example = found
        return "needs objects of a type of which the agent knew none"

    @cached_property
    def _situation(self) -> Situation:
        motor, views, flags = self._now.modules["motor"], Views(self._agent, range(1)), np.ones(1, bool)
        if "facts" not in motor:
            raise UsageError("why-not: the agent's own motor module does not describe what it holds")
        views.take(News(flags, flags, [(0, sealed((_tuples(motor["facts"]), ())), _tuples(motor["setting"]))], []))
        return views.of[0].situation


def _tuples(value: Any) -> Any:
    """A trace has lists in their place."""
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value
