"""The wire format, the wiring check and checkpoint slicing."""

from typing import NamedTuple

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from icarus.runtime import wire
from icarus.runtime.checkpoints import Checkpoints
from icarus.runtime.graph import Edge, Phase, check_wiring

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

    checkpoints, bounds = Checkpoints(tmp_path_factory.mktemp("run")), [0, *sorted(cuts), 20]
    cohorts = list(map(range, bounds, bounds[1:]))
    parts = [part for worlds in cohorts for part in checkpoints.write(7, "module", "state", worlds, rows(worlds))]
    assert checkpoints.latest() is None
    checkpoints.commit(7, parts, 0.0)
    wanted = range(start, min(start + length, 20))
    np.testing.assert_equal(checkpoints.read(7, "module", "state", wanted), rows(wanted))
