"""Losses and damage on one node. Those that need several are in cluster/."""

import shutil
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.chaos import SHARING, assert_undisturbed, wait_for_an_episode
from support.testbed import stepping, wait_for

import icarus
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.files import write_json
from icarus.runtime.graph import Edge
from icarus.runtime.orders import Orders
from icarus.runtime.routes import Channel, Seat
from icarus.runtime.run_folder import RunFolder
from icarus.runtime.storage import Location
from icarus.runtime.switchboard import Node, Switchboard

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_shard_a_cohort_and_the_supervisor_are_killed_in_turn(shared_ray):
    def manifests():
        return sorted(Path("out/checkpoints").glob("*/manifest.json"))

    def process_of(module):
        return psutil.Process(next(each["pid"] for each in actors if each["module"] == module))

    with ThreadPoolExecutor() as background:
        options = {"agents": 4, "overrides": SHARING | {"checkpoint.steps": 15}}
        going = background.submit(icarus.run, "sorter", steps=10**9, cohorts=2, layout="packed", out="out", **options)
        try:
            for generation, module in enumerate(["memory", "sensing"]):
                actors = stepping("out", generation).actors
                process_of(module).kill()
            actors = stepping("out", 2).actors
            wait_for(lambda: len(manifests()) > 2)
            process_of("supervisor").suspend()  # so that it makes no checkpoint after the one that is spoilt
            manifests()[-1].write_text("{")
            process_of("supervisor").kill()
            survivors = stepping("out", 4).actors[:-1]  # passing over the damage takes a generation too
            wait_for_an_episode("out")
        finally:
            icarus.stop("out")
    assert [each["pid"] for each in survivors] == [each["pid"] for each in actors[:-1]]
    assert (going.result().state, icarus.status("out").recoveries) == ("stopped", 3)
    assert "is passed over" in Path("out/logs/supervisor.jsonl").read_text()
    assert_undisturbed("out", "sorter", **options)


def test_a_crash_that_recurs_ends_the_run_with_its_cause(run, faulty, shared_ray):
    with pytest.raises(icarus.RunFailed, match=r"(?s)2 times since .* cohort-0 was lost.*logs/cohort-0.out") as failure:
        run(faulty("crash"), layout="packed", out="out", overrides={"checkpoint.retries": 1})
    assert icarus.status("out").message == str(failure.value)
    assert "Aborted" in Path("out/logs/cohort-0.out").read_text()


@pytest.mark.parametrize(
    "name",
    ["*/*400/sensing-state-*", "*/*400/environment-totals-*", "*/*400/manifest.json", "episodes/*300-*", "status.json"],
)
@pytest.mark.parametrize(
    "spoil",
    [lambda file: file.write_bytes(b""), lambda file: file.write_bytes(file.read_bytes().replace(b"s", b"z", 1))],
)
def test_damage_is_passed_over(run, name, spoil):
    run("pole", agents=3, steps=400, out="out", overrides={"checkpoint.steps": 150})
    spoil(next(Path("out").glob(name)))
    assert icarus.resume("out").step == 400
    assert_undisturbed("out", "pole", agents=3)


def test_a_checkpoint_that_has_vanished_is_missed(run, capsys):
    run("pole", steps=20, out="out", overrides={"checkpoint.steps": 10})
    Path("out/checkpoints/000000000020/manifest.json").unlink()
    assert icarus.resume("out").step == 20 and "step 20 is passed over" in capsys.readouterr().err
    for manifest in Path("out/checkpoints").glob("*/manifest.json"):
        manifest.unlink()
    with pytest.raises(icarus.UsageError, match="no checkpoint before it is sound"):
        icarus.resume("out")


def test_an_order_is_delivered_once_whichever_checkpoint_the_run_goes_on_from():
    orders = Orders(RunFolder(Location("run")))
    write_json(Location("run/orders/new-a.json"), {"goal": "a"})
    orders.settle(20, ["a.json"])
    assert not orders.waiting()
    orders.settle(10, [])
    assert orders.waiting() == {"a.json": {"goal": "a"}}


def test_files_given_as_overrides_are_kept_too(run, shared_ray):
    shutil.copytree(EXAMPLES / "delivery", "mine")
    overrides = {"environment.domain": "mine/domain.pddl", "environment.problems": "mine"}
    result = run(EXAMPLES / "courier.toml", steps=3, layout="packed", overrides=overrides)
    whole = run(EXAMPLES / "courier.toml", steps=30, overrides=overrides)
    shutil.rmtree("mine")
    assert icarus.resume(result.folder, steps=30, layout="inline").fingerprint == whole.fingerprint


def test_nothing_is_removed_if_no_checkpoint_is_sound(run):
    run("pole", steps=20, out="out", overrides={"checkpoint.steps": 10})
    for part in Path("out/checkpoints").glob("*/environment-totals-*"):
        part.write_bytes(b"")
    with pytest.raises(icarus.UsageError, match=r"0020/environment-totals.*damaged, and no checkpoint before it"):
        icarus.resume("out", steps=30)
    assert Checkpoints(Location("out")).ticks() == [10, 20]


def test_rows_from_a_generation_that_was_given_up_do_not_count(run):
    run("pole", steps=300, out="out", overrides={"checkpoint.steps": 100})
    episodes, last = icarus.resume("out", steps=500).episodes, max(Path("out/episodes").iterdir())
    last.with_name("000000000300-0000-0-0000.parquet").write_bytes(last.read_bytes())
    assert icarus.load("out").episodes.equals(episodes)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=12), st.integers(2, 5))
def test_thinning_keeps_the_latest_two(tmp_path_factory, gaps, keep):
    checkpoints, ticks = Checkpoints(Location(str(tmp_path_factory.mktemp("run")))), [0]
    for gap in gaps:
        checkpoints.commit(ticks[-1] + gap, checkpoints.manifest(None))
        checkpoints.thin(keep)
        ticks.append(ticks[-1] + gap)
    assert len(checkpoints.ticks()) == min(keep, len(gaps)) and checkpoints.ticks()[-2:] == ticks[1:][-2:]


def test_thinning_keeps_older_checkpoints_too(run):
    run("pole", steps=100, out="out", overrides={"checkpoint.steps": 1, "checkpoint.keep": 4})
    oldest, older, *latest = sorted(int(folder.name) for folder in Path("out/checkpoints").iterdir())
    assert latest == [99, 100] and 0 < oldest < 80 and oldest < older < 99


def test_a_run_that_has_been_resumed_elsewhere_writes_nothing_more(run):
    def take_over(folder):
        threading.Timer(0.3, (folder / ".claim").write_text, ["another"]).start()

    with pytest.raises(icarus.RunFailed, match="resumed elsewhere"):
        run("pole", steps=10**9, out="out", on_start=take_over)
    assert not Path("out/checkpoints").exists() and '"running"' in Path("out/status.json").read_text()


def test_only_a_host_with_the_secret_gets_a_channel():
    channel, links = Channel(Edge("news", tuple), Seat("a", 0), Seat("b", 0)), []
    here, there = Node("here", "127.0.0.1"), Node("there", "127.0.0.1")
    board = Switchboard(here, b"secret", [channel], [])
    address = board.listen({channel.sender: there}, None)
    with socket.create_connection((here.ip, address.port)):  # it says nothing
        for secret in (b"guess", b"secret"):
            caller = Switchboard(there, secret, [], [channel])
            caller.connect({channel.receiver: address}, lambda _, link: links.append(link), bool)
            links[-1].sendall(secret)
        board.connect({}, lambda _, link: links.append(link), bool)
    assert links[-1].recv(99) == b"secret"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((here.ip, address.port))
    for link in links:
        link.close()


def test_only_what_the_agent_names_is_kept_for_other_machines(run, shared_ray):
    files = {
        "world.py": "from icarus.environments.worlds.pole import Pole\n"
        "def make(worlds, seed, table, label):\n    from parts import wheel\n    return Pole(worlds, seed)",
        "parts/wheel.py": "import spoke",
        "spoke.py": "",
        "table.csv": "",
        "maps/a.txt": "",
    }
    for name, text in (files | {".env": "", "parts/other.py": "", "notes/diary.txt": ""}).items():
        Path("project", name).parent.mkdir(parents=True, exist_ok=True)
        Path("project", name).write_text(text)
    environment = {"world": "world:make", "files": "maps", "options": {"table": "table.csv", "label": "notes"}}
    path = icarus.new("project/pole")
    result = run(path, steps=5, layout="packed", overrides={"environment": environment})
    assert {name.rpartition("project/")[2] for name in zipfile.ZipFile(result.folder / "files.zip").namelist()} == {
        *files
    }
    Path("project").rename("gone")
    Path("project").mkdir()
    assert icarus.resume(result.folder, steps=9, layout="inline").fingerprint == run("pole", steps=9).fingerprint


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"out": "ftp://host/run"}, "such as s3://bucket/folder"),
        ({"out": "s3://key:secret@bucket/run"}, "^a URL holds only"),
        ({"out": "s3:/bucket/run"}, "two slashes"),
        ({"detach": True}, "an `inline` run is in the calling process"),
        ({"overrides": {"environment.files": "absent"}}, "there is no 'absent'"),
    ],
)
def test_a_mistake_is_named(run, options, cause):
    with pytest.raises(icarus.UsageError, match=cause):
        run("pole", **options)
