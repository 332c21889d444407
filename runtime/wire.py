"""Encoding of messages and checkpoints: msgpack, with arrays as raw buffers.

A value comes back with the type that it had, or is refused; only a `loose` coding makes all lists tuples.
Decoding runs no code.
"""

from typing import Any

import msgpack
import numpy as np

# Keys of bytes cannot collide with names that a user chose.
_ARRAY, _TUPLE, _INTEGER = b"array", b"tuple", b"integer"
_SEALER = msgpack.Packer()


def _encode_extra(value: object) -> object:
    if isinstance(value, np.str_):
        return str(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcSU":
        shape = list(value.shape) if isinstance(value, np.ndarray) else None
        return {_ARRAY: [value.dtype.str, shape, value.ravel().data]}
    if type(value) is tuple:
        return {_TUPLE: list(value)}
    if type(value) is int:  # beyond 64 bits, as in the state of numpy's generators
        return {_INTEGER: hex(value)}
    kind = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"the type {type(value).__name__}"
    raise TypeError(f"{kind} cannot be sent or saved; use numbers, text, lists, tuples, dicts and numpy arrays")


def _decode_extra(fields: dict[Any, Any]) -> object:
    if _ARRAY in fields:
        dtype, shape, buffer = fields[_ARRAY]
        values = np.frombuffer(buffer, dtype)
        # A copy, since numba would compile every kernel again for read-only arrays.
        return values[0] if shape is None else values.reshape(shape).copy()
    if _TUPLE in fields:
        return tuple(fields[_TUPLE])
    if _INTEGER in fields:
        return int(fields[_INTEGER], 16)
    return fields


def packed_in_place(value: object) -> memoryview:
    """For what is too large to copy."""
    packer = msgpack.Packer(default=_encode_extra, strict_types=True, autoreset=False)
    packer.pack(value)
    return memoryview(packer.getbuffer())


def encoder(*, loose: bool = False) -> Any:
    """An object whose `pack(value)` gives bytes. It keeps its buffer between calls."""
    return msgpack.Packer(default=_encode_extra, strict_types=not loose)


def decoder(*, loose: bool = False) -> Any:
    """An object to `feed(bytes)` in pieces of any size, and to iterate for the values that are complete."""
    return msgpack.Unpacker(object_hook=_decode_extra, strict_map_key=False, max_buffer_size=0, use_list=not loose)


def decode(encoded: bytes | memoryview) -> Any:
    return msgpack.unpackb(encoded, object_hook=_decode_extra, strict_map_key=False)


def sealed(value: object) -> bytes:
    """Nested tuples of text and numbers as one value, which is quick to send on, to hash and to compare."""
    encoded: bytes = _SEALER.pack(value)
    return encoded


def unsealed(encoded: bytes) -> Any:
    return msgpack.unpackb(encoded, use_list=False)


def round_trip(value: object) -> Any:
    return decode(encoder().pack(value))
