from pathlib import Path

import pytest
from support.agents import agent_of

import icarus
from icarus.agents import BUILT_IN
from icarus.knowledge.agent_file import parse_override

CARTPOLE = BUILT_IN["cartpole"].read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[sensors]", "[sensor]", "unknown key 'sensor'; did you mean 'sensors'?"),
        ("[sensing]", "[Sensing]", "unknown key 'Sensing'; did you mean 'sensing'?"),
        ("policy =", "polcy =", "sensing: unknown key 'polcy'; did you mean 'policy'?"),
        ('"full"', '"ful"', "sensing.policy: should be 'full', 'every', 'learned' or 'predictive', not 'ful'"),
        ('"full"', '"every"', "sensing: the policy 'every' needs the key 'every'"),
        ("action = 1", "acton = 1", "states['tipping-right']: unknown key 'acton'; did you mean 'action'?"),
        ("action = 1", "", "states['tipping-right']: needs an action"),
        ("action = 1", "action = 2", "states['tipping-right'].action: 2 is outside the action space"),
        ("action = 1", "action = 0.5", "must be a whole number from 0 to 1"),
        ("action = 1", "action = nan", "nan is outside the action space"),
        ("action = 1", 'action = "1 + 1"', "2 is outside the action space"),
        ("action = 1", "action = [1, 0]", "the environment's action has 1 part, not 2"),
        ("action = 1", "action = {}", "states['tipping-right'].action: should be a number, or an expression"),
        ("action = 1", 'action = 1\npriority = "high"', ".priority: in 'high': 'high' is not a sensor"),
        ("action = 1", 'action = 1\nsuccessors = ["tiping-left"]', "did you mean 'tipping-left'?"),
        ("action = 1", 'action = 1\nsuccessors = ["tipping-right"]', "cannot follow itself"),
        ("angle + spin > 0", "angel + spin > 0", "when[0]: in '3 * angel + spin > 0': 'angel' is not a sensor"),
        ('name = "tipping-left"', 'name = "tipping-right"', "an earlier state has the same name"),
        ('name = "tipping-left"', "", "states[1]: the key 'name' is missing"),
        ("spin = 3", "spin = 4", "sensors.spin: 4 is beyond the observation, whose positions are 0 to 3"),
        ("spin = 3", "spin = -1", "sensors.spin: should be a position from 0"),
        ("spin = 3", "spin = { at = 3, cots = 1 }", "sensors.spin: unknown key 'cots'; did you mean 'cost'?"),
        ("spin = 3", "spin = 3\npole-angle = 2", "sensors.pole-angle: an expression could not use this name"),
        ("spin = 3", "spin = 3\n[definitions]\nspin = 1", "definitions.spin: 'spin' is already the name of a sensor"),
        ("spin = 3", 'spin = 3\n[functions]\nf = "trials:laen"', "functions.f: module 'trials' has no 'laen'; did you"),
        ("spin = 3", 'spin = 3\n[modules]\nmotor = "trials:lean"', "must be a class that derives from icarus.Module"),
        ("spin = 3", 'spin = 3\n[modules]\nmotor = "trials:Mute"', "must have the method act(Situation)"),
        ("spin = 3", "spin = 3 3", "at line 8, column 10"),
        ("CartPole-v1", "CartPol-v1", "Did you mean: `CartPole`?"),
        ("CartPole-v1", "nowhere:Env-v0", "environment.gymnasium: no module 'nowhere'"),
        ("CartPole-v1", "trials:Dictionary-v0", "2 is beyond the observation, whose positions are 0 to 0"),
        ('-v1"', '-v1"\noptions = { gravty = 1 }', "unexpected keyword argument 'gravty'"),
        ('-v1"', '-v1"\nworld = "pole"', "exactly one of the keys"),
        ('gymnasium = "CartPole-v1"', 'world = "poll"', "did you mean 'pole'?"),
        ('gymnasium = "CartPole-v1"', 'world = "pole"\noptions = { cycle = 1 }', "did you mean 'cycles'?"),
        ('gymnasium = "CartPole-v1"', 'world = "pole"\noptions = { tau = 0 }', "'tau' must be above 0"),
        ("spin = 3", "spin = " + "[" * 2_000, "nested too deeply"),
        ("spin = 3", "a." * 100_000 + "a = 1", "line 8: a line may have at most"),
        ("spin = 3", "#\n" * 600_000, "at most 1,000,000 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_names_the_file_the_place_and_the_cause(write_agent, old, new, message):
    assert old in CARTPOLE
    path = write_agent(CARTPOLE.replace(old, new))
    with pytest.raises(icarus.UsageError) as error:
        icarus.run(path, layout="inline")
    assert str(error.value).startswith(f"{path}: ")
    assert message in str(error.value)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "saved",
    [b"\xef\xbb\xbf" + CARTPOLE.encode(), CARTPOLE.replace("\n", "\r\n").encode(), f"\n\n{CARTPOLE.strip()}".encode()],
    ids=["bom", "crlf", "blank lines"],
)
def test_a_file_as_people_save_it(run, saved):
    Path("saved.toml").write_bytes(saved)
    result = run("saved.toml", steps=20)
    assert icarus.resume(result.folder, steps=30).fingerprint == run("cartpole", steps=30).fingerprint


def test_another_encoding_is_named():
    Path("wide.toml").write_bytes(CARTPOLE.encode("utf-16"))
    with pytest.raises(icarus.UsageError, match=r"wide\.toml: line 1: not UTF-8"):
        icarus.check("wide.toml")


def test_overrides():
    assert parse_override("environment.options.slippery=False") == ("environment.options.slippery", False)
    assignments = ["sensing.policy=every", "sensing.every = 4", "states.tipping-left.priority=2.5", "states.0.action=0"]
    agent = agent_of("cartpole", dict(map(parse_override, assignments)))
    assert (agent.sections.sensing.policy, agent.sections.sensing.every) == ("every", 4)
    assert [(state.priority, state.action) for state in agent.sections.states] == [(0, [0]), (2.5, [0])]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("sensing.polcy", "unknown key 'polcy'"),
        ("sensing.policy", r"sensing.policy \(overridden\): should be"),
        ("states.tiping-left.action", "did you mean 'tipping-left'"),
        ("sensors.spin.cost", "spin is 3 and not a table"),
    ],
)
def test_a_bad_override(key, message):
    with pytest.raises(icarus.UsageError, match=message):
        icarus.check("cartpole", overrides={key: 1})


def test_two_agents_may_have_modules_of_the_same_name(run):
    returns = []
    for sign in "+-":
        folder = Path(f"folder{sign}")
        folder.mkdir()
        (folder / "helper.py").write_text(f"def signed(x): return {sign}x")
        text = CARTPOLE.replace("3 * angle + spin", "f(3 * angle + spin)") + '[functions]\nf = "helper:signed"'
        (folder / "agent.toml").write_text(text)
        returns.append(run(folder / "agent.toml", episodes=1).mean_return)
    assert returns[0] == 500 and returns[1] < 20


def test_a_module_that_was_edited_is_imported_afresh_even_from_the_scripts_own_folder(run, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("agent.toml").write_text(
        CARTPOLE.replace("3 * angle + spin", "f(3 * angle + spin)") + '[functions]\nf = "own:f"'
    )
    Path("own.py").write_text("def f(x): return x")
    assert run("agent.toml", episodes=1).mean_return == 500
    Path("own.py").write_text("def f(x): return -x")
    assert run("agent.toml", episodes=1).mean_return < 20


def test_a_module_that_a_library_hides_is_not_silently_passed_over(write_agent):
    path = write_agent(CARTPOLE + '[functions]\nf = "math:sin"')
    (path.parent / "math.py").write_text("def sin(x): return x")
    with pytest.raises(icarus.UsageError, match="hidden by another module"):
        icarus.check(path)
