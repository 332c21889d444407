"""The policy `predictive` and learned priorities on Gymnasium, a budget of reads, and speed. It needs the extras."""

import statistics
import sys

import gymnasium
from harness import print_row

import icarus
from icarus.experiments.future_sensing import COLUMNS, PREDICTIVE, beside_every_k, recovery
from icarus.experiments.practice import FULL, new_pupils

USELESS = {
    "acrobot": [("true", 1), ("elbow_spin > 0", 0), ("shoulder_spin > 0", 2)],
    "mountain-car": [("true", 1), ("velocity > 0", 0), ("position > -0.3", 0)],
    "lander": [("true", 2), ("x > 0", 3), ("climb < 0", 0)],
}


class Change(gymnasium.Wrapper):
    """Sets attributes of the environment in the middle of its eleventh episode."""

    def __init__(self, env: gymnasium.Env, **attributes: float) -> None:
        super().__init__(env)
        self._attributes, self._episodes, self._steps = attributes, 0, 0

    def reset(self, **options):
        self._episodes, self._steps = self._episodes + 1, 0
        return super().reset(**options)

    def step(self, action):
        self._steps += 1
        if (self._episodes, self._steps) == (11, 50):
            vars(self.unwrapped).update(self._attributes)
        return super().step(action)


def rounded(cells: list) -> list:
    return [f"{cell:.4g}" if isinstance(cell, float) else cell for cell in cells]


def reads() -> None:
    print_row(*COLUMNS)
    for agent in ("cartpole", "acrobot", "mountain-car", "lander"):
        with new_pupils(agent) as pupils:
            print_row(*rounded(beside_every_k(pupils, 1_000)[0]))


def changes() -> None:
    print_row("change", *(f"episode {number}: score; reads" for number in (10, 11, 12, 13, 15, 20)))
    for change in ({"force_mag": 5.0}, {"length": 1.0}, {"gravity": 15.0}):
        wrappers = {"environment.wrappers": [{"use": "predictive:Change", "options": change}]}
        with new_pupils("cartpole", PREDICTIVE | wrappers) as pupils:
            means = pupils.practise(50, 20)[1].episodes.groupby("episode").mean().iloc[[9, 10, 11, 12, 14, 19]]
        rates = means["sensing_cost"] / means["steps"] / 2
        print_row(change, *(f"{score:.0f}; {rate:.3f}" for score, rate in zip(means["return"], rates, strict=True)))


def budgets() -> None:
    print_row("agent", "budget", "full: score", "after 40 episodes under it: score", "reads", "after 10 without it", "")
    for agent, budget in (("cartpole", 1), ("mountain-car", 1), ("truck", 1), ("flight", 5), ("lander", 2)):
        with new_pupils(agent, PREDICTIVE) as pupils:
            limit = {"sensing.budget": budget}
            ways = pupils.changed(limit).practise(5, 40)[0], pupils.practise(5, 10)[0].changed(limit)
            results = [each.test(200, learn=True) for each in ways]
            cells = [cell for each in results for cell in (each.mean_return, each.sensing_rate)]
            print_row(agent, budget, *rounded([pupils.changed(FULL).test(200).mean_return, *cells]))


def priorities() -> None:
    print_row("agent", "original", "shuffled", "after 400 episodes")
    for agent, useless in USELESS.items():
        with new_pupils(agent) as pupils:
            print_row(*rounded(recovery(pupils, useless, 10, 400, 1_000)))


def speed() -> None:
    """The median of three runs of each policy in turn, after ten episodes of practice and from nothing."""
    print_row("agent", "layout", "agents", "learned", "predictive", "ratio", "ratio without practice")
    cases = [("pole", "inline", count) for count in (1, 100, 1_000, 20_000)] + [("pole", "split", 1_000)]
    for agent, layout, agents in cases + [(each, "inline", 100) for each in ("truck", "flight", "cartpole", "lander")]:
        with new_pupils(agent, {"sensing.policy": "learned"}) as pupils:
            trained = [each.practise(5, 10)[0] for each in (pupils, pupils.changed(PREDICTIVE))]
            rates: list[list[float]] = [[], [], []]
            for repeat in range(3):
                for number, each in enumerate([*trained, pupils.changed(PREDICTIVE)]):
                    options = {"overrides": each.overrides, "memory": each.memory, "layout": layout}
                    out = pupils.folder / f"{repeat}-{number}"
                    result = icarus.run(agent, agents=agents, steps=1_000, out=out, **options)
                    rates[number].append(result.agent_steps / result.seconds)
        learned, ours, new = map(statistics.median, rates)
        print_row(agent, layout, agents, f"{learned:,.0f}", f"{ours:,.0f}", *rounded([ours / learned, new / learned]))


if __name__ == "__main__":
    for part in (reads, changes, budgets, priorities, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
