"""What Langley (1997) left as future work: predicting the sensors, a budget of reads, and learning priorities."""

import random
import tomllib
from itertools import count
from typing import Any

import pandas

from icarus.agents import BUILT_IN
from icarus.experiments.findings import Findings
from icarus.experiments.practice import FULL, Pupils, keeps_up, new_pupils
from icarus.result import Result

PREDICTIVE = {"sensing.policy": "predictive"}
COLUMNS = ["domain", "full: score", "k", "every k: score", "every k: reads", "predictive: score", "predictive: reads"]
_SETS, _PRACTICE, _TESTS_A_REPEAT = 5, 10, 50
_LONG = {"environment.options.cycles": 1_000}
_DISTURBED = {"environment.options.disturbance": 0.02, "environment.options.noise": 0.002}
_USELESS: dict[str, list[tuple[str, Any]]] = {
    "truck": [("true", 1), ("trailer > 5", -1), ("hitch < 0", 0)],
    "cartpole": [("true", 1), ("angle > 0", 0), ("spin < 0", 1)],
}


def predictive_pole(findings: Findings, repeats: int) -> None:
    tests, rows = _TESTS_A_REPEAT * repeats, []
    for name, world, most, tolerances in (("clean", {}, 0.01, ()), ("disturbed", _DISTURBED, 0.03, (1,))):
        with new_pupils("pole", world) as papers, new_pupils("damped-pole", world) as pupils:
            yardstick = papers.changed(FULL | _LONG).test(tests)
            limit = 1.1 * yardstick.episodes["error"].mean()

            def is_good(result: Result, limit: float = limit) -> bool:
                return bool(result.episodes["truncated"].all() and result.episodes["error"].mean() <= limit)

            period, every = pupils.changed(_LONG).best_period(tests, is_good)
            results = {"the paper's rule, full": yardstick, "full": pupils.changed(FULL | _LONG).test(tests)}
            results[f"every {period}"] = every
            for tolerance in (None, *tolerances):
                policy = "predictive" + f" with a tolerance of {tolerance}" * bool(tolerance)
                trained = pupils.changed({"sensing.tolerance": tolerance} if tolerance else {}).practise(
                    _SETS, _PRACTICE
                )
                result = results[policy] = trained[0].changed(_LONG).test(tests, learn=True)
                rate = result.sensing_rate or 0
                claim = f"{name} pole: {policy} stays up and reads at most {most}"
                findings.claim(claim, None, rate, rate <= most and is_good(result))
            for policy, each in results.items():
                falls, error = each.episodes["terminated"].sum(), each.episodes["error"].mean()
                rows.append((name, policy, each.sensing_rate, falls, error))
    findings.table("damped-pole", pandas.DataFrame(rows, columns=["world", "policy", "reads", "falls", "error"]))


def predictive_vehicles(findings: Findings, repeats: int) -> None:
    rows = []
    for domain in ("truck", "flight"):
        with new_pupils(domain) as pupils:
            row, keeps_its_score = beside_every_k(pupils, _TESTS_A_REPEAT * repeats)
        share = row[-1] / row[-3]
        claim = f"{domain}: predictive keeps 95% of the score, with at most half the reads of the best every-k"
        findings.claim(claim, None, share, keeps_its_score and share <= 0.5)
        rows.append(row)
    findings.table("predictive", pandas.DataFrame(rows, columns=COLUMNS))


def beside_every_k(pupils: Pupils, tests: int) -> tuple[list[Any], bool]:
    """A row of `COLUMNS`, and whether the policy `predictive` is within 5% of full sensing."""
    full = pupils.changed(FULL).test(tests)
    period, every = pupils.best_period(tests, lambda each: keeps_up(each, full))
    ours = pupils.changed(PREDICTIVE).practise(_SETS, _PRACTICE)[0].test(tests, learn=True)
    scores = full.mean_return, period, every.mean_return, every.sensing_rate, ours.mean_return, ours.sensing_rate
    return [pupils.agent, *scores], keeps_up(ours, full)


def changed_dynamics(findings: Findings, repeats: int) -> None:
    """The pole's time step doubles. Agents that cannot learn any more show what that would do."""
    with new_pupils("damped-pole", _LONG) as pupils:
        trained = pupils.practise(repeats, _PRACTICE)[0]
        changed = trained.changed({"environment.options.tau": 0.01})
        results = {
            "before": trained.test(repeats, learn=True),
            "without learning": changed.test(repeats),
            "first run": changed.test(repeats, learn=True),
            "fifth run": changed.practise(repeats, 4)[0].test(repeats, learn=True),
        }
    rows = [(name, each.sensing_rate, each.mean_return) for name, each in results.items()]
    findings.table("changed-dynamics", table := pandas.DataFrame(rows, columns=["when", "reads", "score"]))
    rise, recovered = table["reads"][2] / table["reads"][0], table["score"][3] / table["score"][0]
    findings.claim("pole: when its dynamics change, reading rises at least twofold", None, rise, rise >= 2)
    findings.claim("  and the fifth run has 95% of the score", None, recovered, recovered >= 0.95)


def learned_priorities(findings: Findings, repeats: int) -> None:
    rows, tests = [], 5 * repeats
    for domain, useless in _USELESS.items():
        with new_pupils(domain, FULL) as pupils:
            rows.append(row := recovery(pupils, useless, -(-repeats // 4), 100, tests))
        share = row[-1] / row[1]
        findings.claim(f"{domain}: learned priorities recover 95% of the score", None, share, share >= 0.95)
    findings.table("priorities", pandas.DataFrame(rows, columns=["domain", "original", "shuffled", "learned"]))


def recovery(pupils: Pupils, useless: list[tuple[str, Any]], agents: int, episodes: int, tests: int) -> list[Any]:
    """The scores of a built-in agent; with shuffled priorities and useless states; and after learning those anew."""
    states = tomllib.loads(BUILT_IN[pupils.agent].read_text())["states"]
    states += [{"name": f"useless-{index}", "when": when, "action": act} for index, (when, act) in enumerate(useless)]
    for seed in count():  # some shuffles leave nothing to learn
        priorities = random.Random(seed).sample(range(len(states)), len(states))
        shuffled = pupils.changed({"states": [each | {"priority": priorities.pop()} for each in states]})
        if not keeps_up(shuffled.test(tests), pupils.test(tests)):
            break
    trained = shuffled.changed({"sensing.learn_priorities": True}).practise(agents, episodes)[0]
    return [pupils.agent, *(each.test(tests).mean_return for each in (pupils, shuffled, trained))]


PARTS = predictive_pole, predictive_vehicles, changed_dynamics, learned_priorities
