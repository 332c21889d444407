"""Arms, motor schemas, and agents that move by them."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

import icarus
from icarus import Skills, UsageError
from icarus.actors.memory import saved
from icarus.actors.motor.viewer_schemas import fitted, path_of
from icarus.cli import app

EXAMPLES = Path(__file__).parents[1] / "examples"
TOUCHER = (EXAMPLES / "toucher.toml").read_text()
ARM = {"joints": [{"axis": [0, 0, 1]}, {"axis": [0, 1, 0], "link": [1, 0, 0]}, {"axis": [0, 1, 0], "link": [1, 0, 0]}]}
START, TARGET = [-0.5, -0.8, 1.6], [1.2, 0.6, 0]
PRESSER = {
    "environment.world": "arm_worlds:Buttons",
    "planning.domain": """(define (domain d) (:predicates (pressed ?p))
        (:action press :parameters (?p) :effect (pressed ?p)))""",
    "planning.learn": False,
    "objects": {"left": {"x": 1.2, "y": -0.6, "z": 0.1}, "right": {"x": 1.2, "y": 0.6, "z": 0.1}}
    | {"far": {"x": 5, "y": 0, "z": 0}, "dead": {"x": 0.8, "y": 0, "z": 0.9}},
    "goals.given": [{"name": name, "goal": f"(pressed {name})"} for name in ("far", "left", "dead", "right")],
    "meta.failures": 1,
    "skills": [{"name": "hop", "path": [[0, 0, 0], [0.5, 0, 0.3], [1, 0, 0]]}],
    "states.0": {"name": "pressing", "step": "(press ?p)", "target": ["p.x", "p.y", "p.z"], "skill": "hop"},
    "motor.idle": ["joint_0", "joint_1", "joint_2", "arrived"],
}


def hand_of(joints, angles):
    frame, point = Rotation.identity(), np.zeros(3)
    for joint, angle in zip(joints, angles, strict=True):
        frame = frame * Rotation.from_rotvec(angle * np.array(joint["axis"]) / np.linalg.norm(joint["axis"]))
        point = point + frame.apply(joint["link"])
    return point


@pytest.mark.parametrize("seed", range(8))
def test_any_arm_reaches_what_it_can_within_its_limits(seed):
    random = np.random.default_rng(seed)
    joints = [
        {"axis": random.normal(size=3).tolist(), "link": random.normal(size=3).tolist(), "limits": [-2.0, 1.5]}
        for _ in range(1 + seed)
    ]
    skills, length = Skills({"joints": joints}), sum(np.linalg.norm(each["link"]) for each in joints)
    for _ in range(10):
        target = hand_of(joints, random.uniform(-2, 1.5, len(joints)))
        movement = skills.perform(target)
        assert movement.reached and movement.angles.min() >= -2 and movement.angles.max() <= 1.5
        assert np.allclose(movement.hands[::7], [hand_of(joints, each) for each in movement.angles[::7]])
        assert np.linalg.norm(movement.hands[-1] - target) < length / 100
    beyond = skills.perform([1.01 * length, 0, 0])
    assert not beyond.reached and np.array_equal(beyond.angles, movement.angles[-1:])


def test_splines_are_hermites_and_a_fit_leaves_the_noise_out():
    random, times = np.random.default_rng(0), np.linspace(0, 1, 200)
    states = np.column_stack([[0, 0.2, 0.7, 1], random.normal(size=(4, 6))])
    path = CubicHermiteSpline(states[:, 0], states[:, 1:4], states[:, 4:])(times)
    assert np.allclose(path_of(states, times), path)
    fit = fitted("", 5 + 3 * times, path + random.normal(0, 0.05, path.shape))
    assert np.abs(path_of(fit.states, times) - path).mean() < 0.02


def test_practice_helps_nearby_movements_and_is_saved():
    skills, fine = Skills(arm := ARM | {"tolerance": 1e-4}), lambda each: each.errors.mean()
    errors = [fine(skills.perform(TARGET, start=START)) for _ in range(20)]
    assert errors[-1] < errors[0] / 20
    skills.observe(EXAMPLES / "movements.csv")
    skills.save("m")
    for known in (skills, Skills(arm, "m")):
        assert fine(known.perform(TARGET, "line", start=START)) < errors[0] / 20
        assert fine(known.perform([1.25, 0.55, 0.05], "line", start=START)) < errors[0] / 3
    assert fine(Skills(arm | {"base": [0, 0, 1e-6]}, "m").perform(TARGET, "line", start=START)) > errors[0] / 2
    unteachable = Skills(arm | {"learn": False})
    assert {fine(unteachable.perform(TARGET, start=START)) for _ in range(3)} == {errors[0]}


def test_a_skill_keeps_its_lift_and_is_retrieved_by_the_difference():
    (skills := Skills(ARM)).observe(EXAMPLES / "movements.csv")
    assert [skills.retrieve(each) for each in ([0.8, 0.1, 0], [0, 0.1, 0.9], [0.2, 1.3, 0])] == [
        "hop",
        "raise",
        "wiggle",
    ]
    assert skills.perform(TARGET, start=START).skill == "wiggle"
    assert skills.perform(TARGET, "hop", start=START).hands[:, 2].max() == pytest.approx(0.4, abs=0.06)


def test_practice_is_kept_to_its_posture_and_not_saved_over_by_none():
    skills, other_elbow = Skills(ARM), [START[0], -START[1], -START[2]]
    fresh = Skills(ARM).perform(TARGET, start=other_elbow).errors
    errors = [skills.perform(TARGET, start=START).errors.mean() for _ in range(5)]
    assert np.array_equal(skills.perform(TARGET, start=other_elbow).errors, fresh)
    skills.save("m")
    (idle := Skills(ARM)).perform([9, 9, 9])
    idle.save("m")
    assert Skills(ARM, "m").perform(TARGET, start=START).errors.mean() < errors[0] / 2


def test_a_real_recording_with_rests_gaps_and_a_tilt():
    times = np.linspace(0, 1, 60)
    wave = np.column_stack([times, 0.1 * np.sin(6 * np.pi * times), 0.02 * np.sin(np.pi * times)])
    recorded = np.pad(wave, ((50, 50), (0, 0)), "edge")
    recorded[[3, 70]] = np.nan
    skills = Skills({"joints": [{"axis": [0, 0, 1], "link": [1, 0, 0]}] * 2})
    skills.observe(wave, "wave")
    skills.observe(wave * [1, 0, 0], "swipe")
    assert skills.recognise(recorded, np.arange(160) // 2) == "wave"
    assert skills.perform([0.6, 0, 0], "wave", start=[-0.8, 1.6]).reached and skills.retrieve([0, -1, 0]) == "line"


def test_the_commands_and_a_file_as_people_save_it(capsys):
    text = (EXAMPLES / "movements.csv").read_text()
    Path("odd.csv").write_bytes(
        ("\ufeff" + text.upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n")).encode()
    )
    for file in (EXAMPLES / "movements.csv", "odd.csv"):
        assert not app(["skills", "learn", str(file), "--memory", "m", "--json"], standalone_mode=False)
        assert json.loads(capsys.readouterr().out) == {"movements": {"hop": 1, "raise": 1, "wiggle": 1}}
    Path("new.jsonl").write_text("".join(json.dumps({"x": 9, "y": 9, "z": step**2}) + "\n" for step in range(9)))
    app(["skills", "recognise", "new.jsonl", "--memory", "m"], standalone_mode=False)
    assert capsys.readouterr().out == "raise\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "has no column 'x'"),
        ("x,y\n1,2\n", "from row 1: .* at least two points"),
        ("x,y\n1,2\n3,\n", "never seen to move"),
        ("x,y\n1,2\n3,far\n", "row 2: y: 'far' among numbers"),
        ("t,x,y\n0,1,2\n1,2,2\n0,3,2\n", "point 3 is earlier"),
        ("x,y\n1,2\n1,2\n", "never seen to move"),
        ("x,y,z_mm\n1,2,3\n2,2,2\n", "if 'z_mm' is that, rename it"),
        ("skill,x,y\na,1,2\n,2,2\n", "row 2: its skill is missing"),
    ],
)
def test_mistakes_in_a_file(text, message):
    Path("a.csv").write_text(text)
    with pytest.raises(UsageError, match=f"^a.csv: .*{message}"):
        Skills().observe("a.csv")


def test_a_movement_that_would_run_past_its_states_is_refused():
    saved.write(Path("m"), saved.Memory(movements=[("a", np.zeros((3, 7)))]))
    with pytest.raises(UsageError, match="m: damaged: a movement's times"):
        Skills(memory="m")


@pytest.mark.parametrize("world", ["servo:Servo", "arm_worlds:Sluggish"])
def test_an_agent_learns_to_make_up_for_its_servos(run, write_agent, world):
    result = run(agent := write_agent(TOUCHER.replace("servo:Servo", world)), episodes=3)
    clumsy = run(agent, episodes=3, overrides={"arm.learn": False}).episodes.iloc[-1]
    assert (
        result.episodes.wobble.iloc[-1] < clumsy.wobble / 2 and result.episodes["return"].iloc[-1] >= clumsy["return"]
    )
    assert run(agent, agents=2, episodes=1, memory=result.folder / "memory").metrics["wobble"] < clumsy.wobble / 2


def test_a_condition_sees_that_a_target_is_out_of_reach(run, write_agent):
    home = {"name": "home", "when": "unreachable", "priority": 1, "action": [1, -1, 1]}
    far = {"name": "far", "target": [9, 0, 0], "action": ["joint_0", "joint_1", "joint_2"]}
    result = run(write_agent(TOUCHER), steps=10, overrides={"states": [home, far]})
    assert (result.metrics["unreachable_targets"], result.metrics["movements"]) == (5, 0)


def test_operators_bound_to_skills_and_their_failures(run, write_agent):
    changes = run(write_agent(TOUCHER), steps=240, overrides=PRESSER).goals
    ends = changes[changes.event.isin(["achieved", "abandoned"])]
    assert dict(zip(ends.source, ends.event, strict=True)) == {
        **dict.fromkeys(["left", "right"], "achieved"),
        **dict.fromkeys(["far", "dead"], "abandoned"),
    }
    assert set(changes[changes.event == "failed"].reason) == {
        "its target is out of reach, so the step (press far) has failed",
        "the movement had no effect, so the step (press dead) has failed",
    }


def test_resuming_in_mid_movement_changes_nothing(run, write_agent):
    agent, options = write_agent(TOUCHER), {"agents": 3, "overrides": PRESSER | {"time.lag": 2, "arm.pairs": 2}}
    whole, result = run(agent, steps=600, **options), run(agent, steps=1, cohorts=2, **options)
    for steps, cohorts in ((2, 1), (17, 3), (101, 2), (250, 1), (333, 3), (600, 2)):
        result = icarus.resume(result.folder, steps=steps, cohorts=cohorts)
    assert (result.fingerprint, result.metrics) == (whole.fingerprint, whole.metrics) and result.goals.equals(
        whole.goals
    )
    assert (result.folder / "memory").read_bytes() == (whole.folder / "memory").read_bytes()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"arm.angles": ["turn"]}, "needs `angles`: .* each of its 3 joints"),
        ({"arm.joints.0.axis": [0, 0, 0]}, r"joints\[0\].*needs a direction"),
        ({"arm.joints.2.limits": [1, 0]}, "lower limit comes first"),
        ({"states.0.skill": "lines"}, "did you mean 'line'"),
        ({"states.0.skill": "wave"}, "nor a --memory has the skill 'wave'"),
        ({"states.0.target": ["x", "y"]}, "target.*at least 3 items"),
        ({"skills": [{"name": "a", "file": "none.csv"}]}, r"skills\['a'\].file.*none.csv: No such file"),
        ({"sensors.arrived": 0}, "gives every agent the belief 'arrived'"),
    ],
)
def test_mistakes_in_an_agent(run, write_agent, overrides, message):
    with pytest.raises(UsageError, match=message):
        run(write_agent(TOUCHER), steps=1, overrides=overrides)


def test_reproduce():
    claims = icarus.reproduce("motor-skills", repeats=3).claims
    assert len(claims) == 9 and all(each.holds is not False for each in claims)
