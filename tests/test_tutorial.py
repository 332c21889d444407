"""The tutorial, followed from top to bottom, prints what it says."""

import re
import runpy
import shlex
from pathlib import Path

import icarus
from icarus.cli import app

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"


def test_it_prints_what_it_says(capsys):
    returns = []
    for label, block in re.findall(r"```\w+ (\S+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if label == "tutorial":
            for line in block.splitlines():
                assert not app(shlex.split(line)[1:], standalone_mode=False)
        elif label == "printed":
            printed = [line.split() for line in capsys.readouterr().out.splitlines()]
            assert [line for line in block.splitlines() if line.split() not in printed] == []
            returns += map(float, re.findall(r"^mean return +([-\d.]+)", block, re.MULTILINE))
        else:
            with Path(label).open("a") as file:
                file.write(block)
            if label.endswith(".py"):
                runpy.run_path(label)
    assert (
        len(returns) == 3
        and returns[2] == round(icarus.load("learned").mean_return, 5) > 1.3 * returns[1] > 5 * returns[0]
    )
