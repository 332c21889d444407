"""What the modules held of one agent at one step, and that in plain words."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from icarus.runtime.errors import UsageError, did_you_mean, printable

_MOST_LISTED = 12
_SOURCES = {"standing": "its standing goal", "sent": "a message from outside", "repair": "the repair of a failed plan"}


@dataclass(frozen=True, repr=False)
class Explanation:
    agent: int
    step: int
    role: str
    modules: Mapping[str, Mapping[str, Any]]
    """What each gives from `describe`."""
    source: str
    """`replay`, `trace` or `session`."""
    why_not: list[str] = field(default_factory=list)

    @property
    def is_active(self) -> bool:
        return bool(self._of("sensing", "active", True))

    @property
    def state(self) -> str | None:
        return self._of("sensing", "state")  # type: ignore[no-any-return]

    @property
    def action(self) -> Any:
        """A number, or a list if the action has several parts."""
        parts = [int(part) if part.is_integer() else part for part in self._of("motor", "action", [])]
        return parts[0] if len(parts) == 1 else parts or None

    @property
    def sensors(self) -> dict[str, float]:
        """The values that it held, whether or not it had just read them."""
        return dict(self._of("sensing", "sensors", {}))

    @property
    def read(self) -> list[str]:
        return list(self._of("sensing", "read", []))

    @property
    def goal(self) -> str | None:
        return self._of("motor", "goal")  # type: ignore[no-any-return]

    @property
    def plan(self) -> list[str]:
        """What is left of it, from the step that is under way."""
        return list(self._of("motor", "plan", []))

    @property
    def queue(self) -> list[dict[str, Any]]:
        return sorted(self._of("goals", "goals", []), key=lambda goal: (not goal["is_pursued"], -goal["priority"]))

    @property
    def objects(self) -> list[dict[str, Any]]:
        """In sight: the `attributes` of each, and what it was `recognised` as."""
        columns, found = self._of("sensing", "objects", {}), self._of("recognition", "objects", [])
        shown = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        return [
            {
                "attributes": {name: value for name, value in own.items() if value == value and value != ""},
                "recognised": found[index] if found else {},
            }
            for index, own in enumerate(shown)
        ]

    @property
    def title(self) -> str:
        world, who = self.modules.get("environment"), f"Agent {self.agent:,}" + f" ({self.role})" * bool(self.role)
        where = (
            f", which is step {world['episode_step']:,} of its episode {world['episode']:,}"
            if world and self.is_active
            else ""
        )
        return f"{who} at step {self.step:,}{where}"

    def paragraphs(self) -> dict[str, list[str]]:
        """Sentences by topic, from what it did back to what it saw."""
        if not self.is_active:
            return {"Action": ["It took none: it was between episodes, or had ended."]}
        topics = {
            "Why not": iter(self.why_not),
            "Action": iter(
                [f"It took the action {shown(self.action)}{f', in the course of {self.plan[0]}' if self.plan else ''}."]
            ),
            "State": self._state(),
            "Plan": self._plan(),
            "Goal": self._goal(),
            "Sensing": self._sensing(),
            "Objects": self._objects(),
        }
        return {topic: own for topic, sentences in topics.items() if (own := list(sentences))}

    def summary(self) -> dict[str, Any]:
        """What `icarus explain --json` prints."""
        names = "agent step source state action sensors read objects goal queue plan why_not".split()  # noqa: SIM905
        found = {name: getattr(self, name) for name in names} | {"beliefs": self._of("sensing", "beliefs", {})}
        return dict(_finite(found)) | {"text": str(self)}

    def __repr__(self) -> str:
        lines = [self.title]
        for topic, sentences in self.paragraphs().items():
            lines += ["", topic, *(f"  {sentence}" for sentence in sentences)]
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        from icarus.pages import page

        return page("explanation.html", explanation=self)

    def _of(self, module: str, key: str, default: Any = None) -> Any:
        """A user's own module may say nothing."""
        return self.modules.get(module, {}).get(key, default)

    def _sensing(self) -> Iterator[str]:
        deviations, read = (
            self._of("sensing", "deviations", {}),
            {name: self.sensors[name] for name in self.read if name in self.sensors},
        )
        rest = {name: value for name, value in self.sensors.items() if name not in read}
        if self.sensors:
            yield f"It read {listed(read)}." if read else "It read no sensor."
        if rest and deviations:
            guesses = (f"{name} = {shown(value)} ± {deviations[name]:.2g}" for name, value in rest.items())
            yield f"It predicted {', '.join(guesses)}."
        elif rest:
            yield f"It assumed that these were as last read: {listed(rest)}."
        if beliefs := self._of("sensing", "beliefs"):
            yield f"Its expressions had these beliefs to go on: {listed(beliefs)}."

    def _objects(self) -> Iterator[str]:
        objects = sorted(enumerate(self.objects), key=lambda each: not each[1]["recognised"].get("focus"))
        for number, each in objects[:_MOST_LISTED]:
            found = dict(each["recognised"])
            looks = {name: value for name, value in each["attributes"].items() if name not in found}
            sentence = f"Object {number} ({listed(looks)})"
            if not found:
                yield f"{sentence} was in sight."
                continue
            sentence += ", its focus," * found.pop("focus")
            category, is_familiar = found.pop("category"), found.pop("familiar")
            kind = f"a{' familiar' if is_familiar else 'n unfamiliar'} case of concept #{category:.0f}"
            yield f"{sentence} was {kind if category >= 0 else 'of no known kind'}{f': {listed(found)}' * bool(found)}."
        if len(objects) > _MOST_LISTED:
            yield f"It saw {len(objects) - _MOST_LISTED:,} more."

    def _goal(self) -> Iterator[str]:
        if "goal" in self.modules.get("motor", ()):
            yield f"It pursued {self.goal}." if self.goal else "It had no goal."
        for goal in self.queue[:_MOST_LISTED]:
            source, priority = _SOURCES.get(goal["source"], repr(goal["source"])), shown(goal["priority"])
            if not goal["is_pursued"]:
                yield f"Waiting: {goal['text']} from {source}, with priority {priority}."
                continue
            when, why = goal["posted"]
            if goal["weakened"]:
                yield f"It had been weakened from {goal['asked']}, since {goal['weakened']}."
            yield f"That was raised at step {when:,} by {source}: {why}. Its priority was now {priority}."
            displaced = f"It displaced {goal['displaced']}." if goal["displaced"] else "It displaced nothing."
            yield f"It was taken up at step {goal['taken_up'][0]:,}, as {goal['taken_up'][1]}. {displaced}"
        if ended := self._of("goals", "ended"):
            when, text, origin, event, why = ended
            yield f"The last goal to end was {text} from {origin!r}, {event} at step {when:,}: {why}."

    def _plan(self) -> Iterator[str]:
        motor = self.modules.get("motor", {})
        if not self.plan:
            yield from (
                ["It was waiting for a plan."] if motor.get("is_waiting") else ["It had found none."] * bool(self.goal)
            )
            return
        more = f" and {len(self.plan) - _MOST_LISTED:,} more steps" * (len(self.plan) > _MOST_LISTED)
        yield f"What was left of it: {' '.join(self.plan[:_MOST_LISTED])}{more}."
        if "changes" in motor:
            changes = " ".join(motor["changes"]) or "nothing"
            yield f"It had been at {self.plan[0]} since step {motor['began']:,}, to bring about {changes}."
            user = motor["needed_by"] or "the goal"
            yield (
                f"Without it, {user} would lack {' '.join(motor['needs'])}."
                if motor["needs"]
                else "Nothing later needed it."
            )

    def _state(self) -> Iterator[str]:
        if self.state is None:
            yield from ["No state matched, so it was idle."] * ("state" in self.modules.get("sensing", ()))
            return
        if "conditions" not in self.modules["sensing"]:
            yield f"Its own sensing module put it in the state {self.state!r}."
            return
        since, conditions = self.step - self._of("sensing", "state_steps", 0), self._of("sensing", "conditions", [])
        yield f"It was in the state {self.state!r}, last chosen at step {since:,}."
        if operator := self._of("sensing", "operator"):
            conditions = [f"a plan step {operator!r}", *conditions]
        yield f"That needs: {'; '.join(conditions)}." if conditions else "That has no conditions."
        if bound := self._of("sensing", "bound"):
            yield f"Its arguments had {listed(bound)}."


def shown(value: object, digits: int = 4) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.{digits}g}"
    return f"[{', '.join(map(shown, value))}]" if isinstance(value, list) else str(value)


def listed(values: Mapping[str, object], digits: int = 4) -> str:
    return ", ".join(f"{name} = {shown(value, digits)}" for name, value in values.items())


def choose_role(role: str | None, roles: Collection[str]) -> str:
    if role is None and len(roles) == 1:
        return next(iter(roles))
    if role not in roles:
        choices = did_you_mean(role or "", roles) if any(roles) else "; this is no team"
        raise UsageError(f"role: {'is needed for a team' if role is None else f'there is no {role!r}'}{choices}")
    return str(role)


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
