"""Kills a run's actors at random, and holds the outcome against that of an undisturbed run."""

import io
import json
import random
import time
from contextlib import suppress

import numpy as np
import pandas
import psutil
from support.testbed import finished, stepping, wait_for

import icarus
from icarus.actors.memory import saved
from icarus.actors.memory.packed import SIZE
from icarus.runtime.storage import Location

SHARING = {"memory.scope": "shared", "environment.options.length": 20}


def options_for(overrides):
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={json.dumps(value)}")]


def wait_for_an_episode(run):
    """On a busy machine, a run that is stopped at once may have finished none."""
    wait_for(lambda: icarus.status(run).checkpoint and icarus.load(run).finished_episodes)


def assert_undisturbed(run, agent, **options):
    """The table is also read as any other program would, with every file that is there."""
    result = icarus.load(run)
    whole = icarus.run(agent, steps=result.step, layout="inline", **options)
    assert result.fingerprint == whole.fingerprint and result.episodes.equals(whole.episodes)
    table = Location.of(run) / "episodes"
    rows = sum(len(pandas.read_parquet(io.BytesIO((table / name).read_bytes()))) for name in table.names())
    assert rows == whole.finished_episodes > 0
    assert _learned(run) == _learned(whole.folder)


def _learned(run):
    """The numbers that a hierarchy gives its values, and their order, mean nothing. They depend on the shards."""
    memory = saved.read(file := Location.of(run) / "memory")
    concepts = []
    for group in memory.objects:
        names = [
            f"{group.attributes[index]}={value}"
            for index, value in zip(group.attribute_of, group.value_of, strict=True)
        ]
        nodes = np.arange(len(group.nodes)).repeat(group.nodes[:, SIZE])
        counts = {(node, names[feature]): count for node, (feature, count) in zip(nodes, group.entries, strict=True)}
        concepts.append((group.nodes.tolist(), counts))
    return concepts, saved.encode(memory._replace(objects=()), file)


def kill_at_random(bed, agent, layout, run, seed, kills):
    """A third fall in a checkpoint, and some in the recovery from the one before. Returns the run's last status."""
    chance, overrides = random.Random(seed), SHARING | {"checkpoint.seconds": 1}
    options = ["--agents", 12, "--seed", seed, "--steps", 10**9, "--layout", layout, *options_for(overrides)]
    launcher = bed.nodes[0].icarus("run", agent, *options, "--out", run)
    checkpoints, generation = Location.of(run) / "checkpoints", 0

    def is_saving():
        return not all((checkpoints / name / "manifest.json").exists() for name in checkpoints.names()[-1:])

    for _ in range(kills):
        if not generation or chance.random() < 0.8:
            stepping(run, generation)
        actors = wait_for(lambda: [actor for node in bed.nodes for actor in node.actors()])
        if chance.random() < 1 / 3:
            deadline = time.monotonic() + 30
            while not is_saving():
                assert time.monotonic() < deadline, icarus.status(run)
        else:
            time.sleep(chance.random())
        generation = icarus.status(run).generation + 1
        for actor in chance.sample(actors, len(actors)):
            with suppress(psutil.NoSuchProcess):
                actor.kill()
                break
    stepping(run, generation)
    wait_for_an_episode(run)
    finished(bed.nodes[0].icarus("stop", run))
    assert finished(launcher)["state"] == "stopped"
    assert_undisturbed(run, agent, agents=12, seed=seed, overrides=overrides)
    return icarus.status(run)
