"""The wire format, the kernel cache, the wiring check and checkpoint slicing."""

import subprocess
import sys
from typing import NamedTuple

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from icarus.runtime import wire
from icarus.runtime.checkpoints import Checkpoints, Manifest
from icarus.runtime.graph import Edge, Phase, check_wiring
from icarus.runtime.storage import Location

DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.unicode_string_dtypes()


@given(arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)), st.integers(1, 50))
def test_arrays_survive_the_wire_in_pieces_of_any_size(array, piece):
    encoded, decoder = wire.encoder().pack([{"array": array.T}, None]), wire.decoder()
    frames = []
    for start in range(0, len(encoded), piece):
        decoder.feed(encoded[start : start + piece])
        frames += decoder
    ((fields, nothing),) = frames
    np.testing.assert_array_equal(fields["array"], array.T, strict=True)
    assert nothing is None and fields["array"].flags.writeable


def test_values_come_back_with_their_types():
    state = np.random.default_rng(0).bit_generator.state
    value = [(1, (2.5, "x")), {(0, 1): None}, state, -(2**70), np.float32(0.1), np.bool_(True), b"raw"]
    assert repr(wire.round_trip(value)) == repr(value)


def test_parts_of_different_widths_are_not_cut_short(tmp_path):
    checkpoints = Checkpoints(Location.of(tmp_path))
    parts = checkpoints.write(1, "module", "state", range(1), {"sky": np.array(["sun"]), "wind": np.array([1])})
    parts += checkpoints.write(1, "module", "state", range(1, 2), {"sky": np.array(["storm"]), "wind": np.array([2.5])})
    checkpoints.commit(1, Manifest(0.0, {}, parts, {}, []))
    rows = checkpoints.read(1, "module", "state", range(2))
    assert (rows["sky"].tolist(), rows["wind"].tolist()) == (["sun", "storm"], [1, 2.5])


def test_a_kernel_is_compiled_again_when_a_constant_that_it_imports_changes(tmp_path):
    (tmp_path / "constant.py").write_text("VALUE = 1")
    (tmp_path / "uses.py").write_text(
        "from icarus.constant import VALUE\nfrom icarus.runtime.kernels import kernel\n@kernel\ndef get(): return VALUE"
    )
    program = "import icarus; icarus.__path__.append('.'); from icarus.uses import get; print(get())"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n"
    (tmp_path / "constant.py").write_text("VALUE = 22")
    assert subprocess.check_output([sys.executable, "-c", program]) == b"22\n"


def test_objects_are_neither_sent_nor_made():
    with pytest.raises(TypeError, match="cannot be sent or saved"):
        wire.encoder().pack(np.array([print]))
    with pytest.raises(ValueError):
        wire.decode(msgpack.packb({b"array": ("|O", [1], bytes(8))}))


class Note(NamedTuple):
    text: str


X, Y = Edge("x", Note), Edge("y", Note)


@pytest.mark.parametrize(
    ("phases", "message"),
    [
        ([Phase("a", "m", (Y,), (X,)), Phase("b", "m", (X,), (Y,))], "no earlier phase"),
        ([Phase("a", "m", (), (X, Y)), Phase("b", "m", (X,))], "no phase takes 'y'"),
        ([Phase("a", "m", (), (X,)), Phase("b", "m", (X,), (X,))], "already has a sender"),
        ([Phase("a", "m"), Phase("b", "m")], "no input"),
    ],
)
def test_bad_wiring(phases, message):
    with pytest.raises(ValueError, match=message):
        check_wiring(phases)


@given(st.sets(st.integers(1, 19)), st.integers(0, 19), st.integers(1, 20))
def test_any_worlds_can_be_read_from_any_cohorts(tmp_path_factory, cuts, start, length):
    def rows(worlds):
        return {"by agent": np.arange(3 * worlds.start, 3 * worlds.stop), "by world": [[world] for world in worlds]}

    checkpoints, bounds = Checkpoints(Location.of(tmp_path_factory.mktemp("run"))), [0, *sorted(cuts), 20]
    cohorts = list(map(range, bounds, bounds[1:], strict=False))
    parts = [part for worlds in cohorts for part in checkpoints.write(7, "module", "state", worlds, rows(worlds))]
    assert checkpoints.latest() is None
    checkpoints.commit(7, Manifest(0.0, {}, parts, {}, []))
    wanted = range(start, min(start + length, 20))
    np.testing.assert_equal(checkpoints.read(7, "module", "state", wanted), rows(wanted))
