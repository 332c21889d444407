"""An explanation in plain words."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from icarus.explaining.explanation import Explanation

_MOST_LISTED = 12
_SOURCES = {"standing": "its standing goal", "sent": "a message from outside", "repair": "the repair of a failed plan"}


def has_acted(now: Explanation) -> bool:
    return bool(said(now, "sensing", "active", True))


def title(now: Explanation) -> str:
    world, who = now.modules.get("environment"), f"Agent {now.agent:,}" + f" ({now.role})" * bool(now.role)
    where = (
        f", which is step {world['episode_step']:,} of its episode {world['episode']:,}"
        if world and has_acted(now)
        else ""
    )
    return f"{who} at step {now.step:,}{where}"


def paragraphs(now: Explanation) -> dict[str, list[str]]:
    """Sentences by topic, from what it did back to what it saw."""
    if not has_acted(now):
        return {"Action": ["It took none: it was between episodes, or had ended."]}
    topics = {
        "Why not": iter(now.why_not),
        "Action": iter(
            [f"It took the action {shown(now.action)}{f', in the course of {now.plan[0]}' if now.plan else ''}."]
        ),
        "State": _state(now),
        "Plan": _plan(now),
        "Goal": _goal(now),
        "Sensing": _sensing(now),
        "Objects": _objects(now),
    }
    return {topic: own for topic, sentences in topics.items() if (own := list(sentences))}


def _sensing(now: Explanation) -> Iterator[str]:
    deviations, read = (
        said(now, "sensing", "deviations", {}),
        {name: now.sensors[name] for name in now.read if name in now.sensors},
    )
    rest = {name: value for name, value in now.sensors.items() if name not in read}
    if now.sensors:
        yield f"It read {listed(read)}." if read else "It read no sensor."
    if rest and deviations:
        guesses = (f"{name} = {shown(value)} ± {deviations[name]:.2g}" for name, value in rest.items())
        yield f"It predicted {', '.join(guesses)}."
    elif rest:
        yield f"It assumed that these were as last read: {listed(rest)}."
    if beliefs := said(now, "sensing", "beliefs"):
        yield f"Its expressions had these beliefs to go on: {listed(beliefs)}."


def _objects(now: Explanation) -> Iterator[str]:
    objects = sorted(enumerate(now.objects), key=lambda each: not each[1]["recognised"].get("focus"))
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


def _goal(now: Explanation) -> Iterator[str]:
    if "goal" in now.modules.get("motor", ()):
        yield f"It pursued {now.goal}." if now.goal else "It had no goal."
    for goal in now.queue[:_MOST_LISTED]:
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
    if ended := said(now, "goals", "ended"):
        when, text, origin, event, why = ended
        yield f"The last goal to end was {text} from {origin!r}, {event} at step {when:,}: {why}."


def _plan(now: Explanation) -> Iterator[str]:
    motor = now.modules.get("motor", {})
    if not now.plan:
        yield from (
            ["It was waiting for a plan."] if motor.get("is_waiting") else ["It had found none."] * bool(now.goal)
        )
        return
    more = f" and {len(now.plan) - _MOST_LISTED:,} more steps" * (len(now.plan) > _MOST_LISTED)
    yield f"What was left of it: {' '.join(now.plan[:_MOST_LISTED])}{more}."
    if "changes" in motor:
        changes = " ".join(motor["changes"]) or "nothing"
        yield f"It had been at {now.plan[0]} since step {motor['began']:,}, to bring about {changes}."
        user = motor["needed_by"] or "the goal"
        yield (
            f"Without it, {user} would lack {' '.join(motor['needs'])}."
            if motor["needs"]
            else "Nothing later needed it."
        )


def _state(now: Explanation) -> Iterator[str]:
    if now.state is None:
        yield from ["No state matched, so it was idle."] * ("state" in now.modules.get("sensing", ()))
        return
    if "conditions" not in now.modules["sensing"]:
        yield f"Its own sensing module put it in the state {now.state!r}."
        return
    since, conditions = now.step - said(now, "sensing", "state_steps", 0), said(now, "sensing", "conditions", [])
    yield f"It was in the state {now.state!r}, last chosen at step {since:,}."
    if operator := said(now, "sensing", "operator"):
        conditions = [f"a plan step {operator!r}", *conditions]
    yield f"That needs: {'; '.join(conditions)}." if conditions else "That has no conditions."
    if bound := said(now, "sensing", "bound"):
        yield f"Its arguments had {listed(bound)}."


def said(now: Explanation, module: str, key: str, default: Any = None) -> Any:
    """A user's own module may say nothing."""
    return now.modules.get(module, {}).get(key, default)


def shown(value: object, digits: int = 4) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.{digits}g}"
    return f"[{', '.join(map(shown, value))}]" if isinstance(value, list) else str(value)


def listed(values: Mapping[str, object], digits: int = 4) -> str:
    return ", ".join(f"{name} = {shown(value, digits)}" for name, value in values.items())
