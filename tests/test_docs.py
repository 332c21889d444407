"""The docs' examples work, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

import icarus
from icarus.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [pytest.param(block, id=page.stem) for page in PAGES for block in pattern.findall(page.read_text())]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_runs(code, shared_ray, capsys):
    Path("examples").symlink_to(ROOT / "examples")
    exec(code, {})
    assert "print(" not in code or re.search(
        "step|episode|marble|'chair'|solved|achieved|scenario|hop", capsys.readouterr().out
    )


@pytest.mark.parametrize(
    "text",
    [
        block
        for block in blocks("toml")
        if block.values[0].startswith("[environment]") and "[[states]]" in block.values[0]
    ],
)
def test_whole_agents_reach_their_goal(text, run):
    Path("agent.toml").write_text(text)
    assert run("agent.toml", episodes=1).mean_return > -200


@pytest.mark.parametrize("script", [block for block in blocks("sh") if "\nicarus " in "\n" + block.values[0]])
def test_commands_run(script):
    Path("examples").symlink_to(ROOT / "examples")
    for line in re.findall(r"^icarus (.*)", script, re.MULTILINE):
        arguments = shlex.split(line, comments=True)
        assert not app(arguments + ["--layout", "inline"] * (arguments[0] == "run"), standalone_mode=False)


def test_the_pendulum_swings_up(run):
    assert run(ROOT / "examples/pendulum.toml", agents=30, episodes=1).mean_return > -250


def test_the_thermostat_keeps_warm_and_looks_less(run):
    result = icarus.resume(run(ROOT / "examples/thermostat.toml", agents=10, steps=500).folder, steps=1_200)
    assert result.mean_return / 240 > -1.5 and result.sensing_rate < 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / path).read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
