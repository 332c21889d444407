import itertools
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

import icarus
from icarus.agents import BUILT_IN
from icarus.runtime import embedded_ray
from icarus.runtime.scratch import scratch_folder

pytest.register_assert_rewrite("support")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.pop("PYTHONUNBUFFERED", None)  # it would hide output that is left in a buffer
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # it would have each of many processes compile the source again


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared_ray():
    """One Ray for the tests that are not about starting it. Runs in this process find it and use it."""
    with scratch_folder() as scratch:
        embedded_ray.start(scratch)
        import ray

        yield ray
        ray.shutdown()


@pytest.fixture(params=["inline", "split"])
def layout(request):
    """Each process takes a second to start, so `packed`, which mixes these two, is for the tests that ask for it."""
    if request.param != "inline":
        request.getfixturevalue("shared_ray")
    return request.param


@pytest.fixture
def write_agent(tmp_path):
    """Writes an agent file, or a copy of a built-in one, into a folder that also has the tests' own worlds."""
    folder, numbers = tmp_path / "project", itertools.count()
    folder.mkdir()
    for name in (
        "outside.py",
        "trials.py",
        "object_worlds.py",
        "planning_worlds.py",
        "goal_worlds.py",
        "arm_worlds.py",
    ):
        shutil.copy(Path(__file__).parent / "support" / name, folder)
    shutil.copy(Path(__file__).parents[1] / "examples/servo.py", folder)

    def write(text, **replacements):
        text = BUILT_IN[text].read_text() if text in BUILT_IN else textwrap.dedent(text)
        if environment := replacements.get("environment"):
            text = f"[environment]\n{environment}\n" + text[text.index("[sensors]") :]
        path = folder / f"agent{next(numbers)}.toml"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def faulty(write_agent):
    def write(fault, **options):
        listed = ", ".join(f"{name} = {json.dumps(value)}" for name, value in {"fault": fault, **options}.items())
        return write_agent("cartpole", environment=f'gymnasium = "trials:Faulty-v0"\noptions = {{ {listed} }}')

    return write


@pytest.fixture
def run():
    """`icarus.run`, inline unless told otherwise."""
    return lambda agent, **options: icarus.run(agent, **{"layout": "inline", **options})


@pytest.fixture
def cli():
    def call(*arguments):
        return subprocess.run([*call.program, *map(str, arguments)], capture_output=True, text=True, timeout=180)

    call.program = [sys.executable, "-m", "icarus"]
    return call
