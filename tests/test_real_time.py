"""The world does not wait. Nothing here depends on how fast the machine is."""

import time
from pathlib import Path

import pytest

import icarus
from icarus.environments.clocks import Metronome

CARETAKER = Path(__file__).parents[1] / "examples/caretaker.toml"
COUNTING = """
[environment]
world = "outside:Counter"
[sensors]
count = 0
[[states]]
name = "going"
action = 1
[time]
rate = 100
[modules]
motor = "outside:Sluggish"
"""


def test_a_late_agent_misses_deadlines_and_its_last_action_goes_on(run, write_agent, shared_ray):
    path = write_agent(COUNTING)
    result = icarus.run(path, agents=2, steps=120)
    punctual = run(write_agent(COUNTING.partition("[time]")[0]), agents=2, steps=120)
    assert result.episodes["return"].tolist() == punctual.episodes["return"].tolist()
    timing, metrics = result.timing, result.metrics
    assert timing.step.tolist() == list(range(120)) and result.seconds >= 1.19
    assert metrics["deadlines"] == 120 and 49 <= metrics["missed_deadlines"] == (~timing.met).sum() < 120
    assert metrics["latency_most"] >= 0.5 and result.sensing_rate == timing.latency.count() / 120


def test_a_world_that_is_slower_than_the_rate_owes_no_steps():
    clock, kept = Metronome(1_000), []
    for _ in range(5):
        with clock.stepping() as is_kept:
            time.sleep(0.005)
        kept.append((is_kept, clock.overdue()))
    assert kept == [(True, 0), *[(False, 0)] * 4]


@pytest.mark.long
def test_no_step_waits_for_the_planner_and_the_run_resumes(write_agent, shared_ray):
    """The planner answers only after the motor's thirtieth step, so in lockstep this would never end."""
    modules = '[modules]\nplanning = "outside:Pondering"\nmotor = "outside:Signalling"'
    path = write_agent(f"{CARETAKER.read_text()}\n[time]\nrate = 100\n{modules}")
    result = icarus.resume(icarus.run(path, steps=80).folder, steps=250)
    achieved = result.goals.query("event == 'achieved' and source == 'dirt'")
    assert len(achieved) == 2 and achieved.step.min() > 30
    assert result.timing.step.tolist() == list(range(250))


@pytest.mark.parametrize(
    ("agent", "overrides", "cause"),
    [
        ("pole", {}, "real time needs `split`"),
        ("blocks", {"time.lag": 2}, "time.lag.*is for lockstep"),
        ("taxi", {}, "needs `idle`"),
    ],
)
def test_what_cannot_run_in_real_time_is_refused(run, agent, overrides, cause):
    with pytest.raises(icarus.UsageError, match=cause):
        run(agent, overrides={"time.rate": 10, **overrides})
