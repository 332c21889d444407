"""Three nodes with disks of their own, and an S3 server. `make cluster-test` runs these."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from support.chaos import SHARING, assert_undisturbed, kill_at_random, options_for, wait_for_an_episode
from support.testbed import finished, status_of, stepping, wait_for

import icarus

EXAMPLES, KILLS = Path(__file__).parents[2] / "examples", int(os.environ.get("KILLS", 6))
ENDLESS = ["--agents", 12, "--steps", 10**9, "--layout", "packed"]


def nodes_by_cohort(summary):
    found = {}
    for actor in summary["actors"]:
        if actor["module"] not in ("memory", "supervisor"):
            found.setdefault(actor["cohort"], set()).add(actor["node"])
    return found


def test_foragers_on_three_nodes_with_the_folder_on_a_worker(bed, run):
    launcher, start = bed.nodes[1], run("forager", agents=6, steps=60, overrides=SHARING).folder / "memory"
    shutil.copy(start, launcher.disk)
    options = ["--agents", 6, "--steps", 100, "--memory", "memory", "--out", "run", *options_for(SHARING)]
    summary = finished(launcher.icarus("run", "forager", "--layout", "packed", *options))
    assert sorted(map(len, nodes_by_cohort(summary).values())) == [1, 1, 1]
    assert len(set.union(*nodes_by_cohort(summary).values())) == 3
    assert len({actor["node"] for actor in summary["actors"] if actor["module"] == "memory"}) == 2
    assert_undisturbed(launcher.disk / "run", "forager", agents=6, memory=start, overrides=SHARING)
    assert [(node.disk / "run").exists() for node in bed.nodes] == [False, True, False]
    assert len(list((launcher.disk / "run/logs").glob("motor-*.jsonl"))) == 3


def test_two_detached_runs_share_the_cluster_and_only_named_files_travel(bed, bucket, run):
    head, project = bed.nodes[0], bed.nodes[0].disk / "project"
    shutil.copytree(EXAMPLES, project, ignore=shutil.ignore_patterns("node_modules"))
    (project / ".env").write_text("SECRET=1")
    first = finished(head.icarus("run", "project/thermostat.toml", *ENDLESS[:4], "--cohorts", 2, "--detach"))
    second = finished(bed.nodes[2].icarus("run", "pole", *ENDLESS, "--cohorts", 1, "--detach", "--out", bucket))
    places = [*nodes_by_cohort(first).values(), *nodes_by_cohort(second).values()]
    assert first["state"] == "running" and sum(map(len, places)) == len(set.union(*places)) == 3

    copies = {path.name for node in bed.nodes[1:] for path in node.disk.rglob("project/*") if path.is_file()}
    assert copies == {"room.py"}
    figures = ("steps", "queued_bytes", "recoveries", "checkpoint_age_seconds")
    wait_for(lambda: all(re.search(rf'ray_icarus_{name}{{.*run="{bucket}"', head.metrics()) for name in figures))
    assert "still going" in finished(bed.nodes[1].icarus("resume", bucket), 2)

    for actor in (actor for actor in head.actors() if "Supervisor" in actor.name()):
        actor.kill()  # Ray must start them again, although their launchers are gone
    assert stepping(bucket, generation=1).recoveries == 1
    wait_for_an_episode(bucket)
    assert icarus.stop(bucket).state == finished(head.icarus("stop", first["folder"]))["state"] == "stopped"
    assert_undisturbed(bucket, "pole", agents=12)
    assert_undisturbed(next(head.disk.glob("runs/*")), EXAMPLES / "thermostat.toml", agents=12)
    assert not [path for node in bed.nodes for path in node.disk.glob("tmp/icarus-*")]


@pytest.mark.parametrize("seed", range(-(-KILLS // 10)))
def test_actors_killed_at_random(bed, bucket, seed):
    agent, layout = [("sorter", "packed"), ("sorter", "split"), ("forager", "packed")][seed % 3]
    run, kills = f"{bed.shared if seed % 2 else bucket}/chaos-{seed}", min(10, KILLS - 10 * seed)
    assert kill_at_random(bed, agent, layout, run, seed, kills).recoveries >= kills / 2


def test_a_launcher_that_is_suspended_and_then_killed(bed):
    run = bed.shared / "orphan"
    entry = bed.nodes[1].icarus("run", "pole", *ENDLESS, "--cohorts", 1, "--out", run)
    step = stepping(run).step
    (launcher,) = psutil.Process(entry.pid).children()
    launcher.send_signal(signal.SIGSTOP)
    wait_for(lambda: icarus.status(run).step > step + 20_000)
    launcher.kill()
    entry.send_signal(signal.SIGCONT)
    entry.communicate()
    wait_for(lambda: icarus.status(run).state == "stopped")
    assert_undisturbed(run, "pole", agents=12)


def test_a_partition_that_heals_a_lost_node_and_then_the_whole_cluster(bed, bucket):
    """The agent's own world is on the head's disk alone, so resuming must take it from the store."""
    head, overrides = bed.nodes[0], {"memory.scope": "shared", "checkpoint.seconds": 1}
    (head.disk / "lost").mkdir()
    for name in ("thermostat.toml", "room.py"):
        shutil.copy(EXAMPLES / name, head.disk / "lost")
    finished(head.icarus("run", "lost/thermostat.toml", *ENDLESS, *options_for(overrides), "--detach", "--out", bucket))

    def nodes_in_use(generation):
        return len({actor["node"] for actor in stepping(bucket, generation).actors})

    bed.nodes[1].cut_off()
    assert nodes_in_use(1) == 2
    bed.nodes[1].rejoin()
    generation = icarus.status(bucket).generation
    bed.destroy(bed.nodes[2])
    assert nodes_in_use(generation + 1) <= 2
    checkpoint = wait_for(lambda: not (now := icarus.status(bucket)).losses and now.checkpoint)

    bed.destroy_cluster()
    head, _ = bed.grow_to(2)
    wait_for(lambda: icarus.status(bucket).state == "failed")
    steps = icarus.load(bucket).step + 500
    summary = finished(head.icarus("resume", bucket, "--steps", steps))
    assert len(nodes_by_cohort(summary)) == 2 and summary["step"] == steps > checkpoint
    assert_undisturbed(bucket, EXAMPLES / "thermostat.toml", agents=12, overrides=overrides)


def test_a_store_that_becomes_unreachable(testbed, bucket, cli, monkeypatch):
    command = ["run", "pole", *ENDLESS[:4], "--layout", "inline", "--set", "checkpoint.seconds=0.5", "--out", bucket]
    with monkeypatch.context() as stranger, pytest.raises(icarus.RunFailed, match=f"{bucket}.*need AWS_ACCESS_KEY_ID"):
        stranger.setenv("AWS_SECRET_ACCESS_KEY", "guess")
        icarus.run("pole", layout="inline", out=bucket)
    launcher = subprocess.Popen([*cli.program, *map(str, command)], stderr=subprocess.PIPE, text=True)
    checkpoint = wait_for(lambda: (now := status_of(bucket)) and now.checkpoint)
    testbed.stop_store()
    assert re.search(rf"error: {bucket}/\S+: cannot be \w+: the store is unreachable", finished(launcher, 1))
    testbed.start_store()
    assert icarus.resume(bucket, steps=icarus.load(bucket).step + 100).step > checkpoint
    assert_undisturbed(bucket, "pole", agents=12)


@pytest.mark.parametrize("layout", ["inline", "packed"])
def test_a_full_disk(testbed, cli, layout):
    (disk := Path("disk").absolute()).mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "disk", disk], check=True)
    try:
        options = ["--agents", 12, "--steps", 10**9, "--layout", layout, "--set", "checkpoint.steps=1000"]
        failure = cli("run", "pole", *options, "--out", disk / "run")
        assert failure.returncode == 1 and "Traceback" not in failure.stderr
        assert re.search(r"error: .*disk/run/\S+: cannot be written: No space left on device", failure.stderr)
        assert icarus.status(disk / "run").state == "failed"
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        icarus.resume(disk / "run", steps=icarus.load(disk / "run").step + 100, layout="inline")
        assert_undisturbed(disk / "run", "pole", agents=12)
    finally:
        subprocess.run(["umount", disk], check=True)
