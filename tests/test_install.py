"""The package works from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = ["icarus", "actors", "environments", "knowledge", "runtime", "pyproject.toml", "README.md", "LICENSE"]


def call(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def files_in(package):
    walk = os.walk(package, followlinks=True)
    return {
        Path(top, name).relative_to(package) for top, _, names in walk if "__pycache__" not in top for name in names
    }


@pytest.mark.parametrize("route", ["wheel", "git"])
@pytest.mark.long
def test_an_installed_copy_runs_cartpole(tmp_path, route):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, source)
    if route == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", source)  # by way of an sdist
        (requirement,) = source.glob("dist/*.whl")
    elif shutil.which("git"):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Source"]):
            call("git", *arguments, cwd=source)
        requirement = f"git+{source.as_uri()}"
    else:
        pytest.skip("needs git")
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    call(sys.executable, "-m", "pip", "install", *offline, "--target", site, requirement)
    assert {path.name for path in site.iterdir() if not path.name.endswith("-info")} == {"bin", "icarus"}
    shutil.rmtree(source)
    environment = os.environ | {"PYTHONPATH": str(site)}
    assert files_in(site / "icarus") == files_in(ROOT / "icarus")
    if route == "git":
        return  # it has the same files, and compiling them again takes long
    output = call(site / "bin" / "icarus", "run", "cartpole", "--layout", "packed", "--json", env=environment)
    assert json.loads(output)["mean_return"] == 500
    # Compiled kernels land beside the source that was really imported.
    assert list(site.glob("icarus/actors/sensing/__pycache__/*.nbi"))
