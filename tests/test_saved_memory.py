"""A saved memory survives its writers, and a damaged one is refused before a kernel sees it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.generated import described, furniture, table

from icarus import Concepts, UsageError
from icarus.actors.memory import saved

ROWS = table(0, 60, missing=0.1) + furniture(0, 10)


def test_two_writers_at_once_lose_nothing():
    command = [sys.executable, "-m", "icarus", "concepts", "learn", "--memory", "m", "--json"]
    for name in "ab":
        Path(f"{name}.jsonl").write_text("\n".join(json.dumps(row | {"from": name}) for row in ROWS))
    with saved.locked(Path("m")):
        writers = [subprocess.Popen([*command, f"{name}.jsonl"], stdout=-1, stderr=-1, text=True) for name in "ab"]
        assert all("waiting for another writer" in writer.stderr.readline() for writer in writers)
    assert {json.loads(writer.communicate()[0])["total"] for writer in writers} == {70, 140}
    assert Concepts.load("m").root.values["from"] == {"a": 70, "b": 70}


@pytest.mark.parametrize("handling", ["SIG_DFL", "SIG_IGN"], ids=["killed", "disk full"])
def test_a_save_that_ends_half_way_leaves_the_old_memory(handling):
    Concepts().fit(ROWS).save("m")
    before = Path("m").read_bytes()
    script = f"""
import resource, signal, icarus
concepts = icarus.Concepts.load("m").learn_many([{{"new": "x"}}])
signal.signal(signal.SIGXFSZ, signal.{handling})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before) // 2},) * 2)
concepts.save("m")
"""
    writer = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert writer.returncode < 0 if handling == "SIG_DFL" else "m: cannot be saved" in writer.stderr
    assert Path("m").read_bytes() == before
    Concepts().fit(ROWS[:5]).save("m")
    assert Concepts.load("m").count == 5 and {path.name for path in Path().iterdir()} == {"m", ".m.lock"}


def test_options_and_concepts_are_saved_whole():
    concepts = Concepts(acuity=0.2, cutoff=0.1, weights={"a0": 2}, nominal=["code"])
    concepts.learn_many([row | {"code": number % 3, "flag": number % 2 == 0} for number, row in enumerate(ROWS)])
    concepts.save("folder/m")
    loaded = Concepts.load("folder/m")
    assert (loaded.acuity, loaded.cutoff, loaded.weights) == (0.2, 0.1, {"a0": 2})
    for each in (concepts, loaded):
        each.learn_many([row | {"code": 1} for row in ROWS])
    assert described(loaded.root) == described(concepts.root) and loaded.show(9) == concepts.show(9)


def test_any_changed_or_missing_byte_is_noticed():
    Concepts().fit(ROWS).save("m")
    whole, random = Path("m").read_bytes(), np.random.default_rng(0)
    for place in [*range(50), *random.integers(len(whole), size=50)]:
        for content in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            Path("bad").write_bytes(content)
            with pytest.raises(UsageError, match=r"^bad: (damaged|not a memory|has format)"):
                Concepts.load("bad")


def test_a_label_on_a_concept_is_refused():
    Concepts().fit(ROWS).save("m")
    (packed,) = saved.read(Path("m")).objects
    entries = packed.entries.copy()
    entries[0, 0] = -2
    saved.write(Path("m"), saved.Memory((packed._replace(entries=entries),)))
    with pytest.raises(UsageError, match="damaged"):
        Concepts.load("m")


def test_nonsense_with_a_right_checksum_is_refused_or_harmless():
    Concepts().fit(ROWS).save("m")
    (packed,), random, refused = saved.read(Path("m")).objects, np.random.default_rng(0), 0
    for _ in range(150):
        name = random.choice(["trees", "nodes", "entries", "attribute_of", "moments", "sharpness"])
        array = getattr(packed, name).copy()
        array.flat[random.integers(array.size)] = random.choice([-(2**31), -2, -1, 0, 1, 7, 2**31 - 1])
        saved.write(Path("bad"), saved.Memory((packed._replace(**{name: array}),)))
        try:
            concepts = Concepts.load("bad")
        except UsageError as error:
            refused += "bad: damaged" in str(error)
            continue
        assert len(concepts.learn_many(ROWS).predict(ROWS)) == len(ROWS)
    assert refused > 50
