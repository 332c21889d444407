"""Encoding of messages and checkpoints: msgpack, with arrays as raw buffers. Decoding runs no code."""

from typing import Any

import msgpack
import numpy as np

# A key of bytes cannot collide with a name that a user chose.
_ARRAY = b"array"


def _encode_numpy(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufcSU":
        return {_ARRAY: (value.dtype.str, value.shape, value.ravel().data)}
    kind = f"an array of {value.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    raise TypeError(f"{kind} cannot be sent or saved: use numbers, text, lists, dicts and arrays of numbers or text")


def _decode_numpy(fields: dict[Any, Any]) -> object:
    if _ARRAY not in fields:
        return fields
    dtype, shape, buffer = fields[_ARRAY]
    # Numba would compile every kernel again for read-only arrays.
    return np.frombuffer(buffer, dtype).reshape(shape).copy()


def encoder() -> Any:
    """An object whose `pack(value)` gives bytes. It keeps its buffer between calls."""
    return msgpack.Packer(default=_encode_numpy)


def decoder() -> Any:
    """An object to `feed(bytes)` in pieces of any size, and to iterate for the values that are complete."""
    return msgpack.Unpacker(object_hook=_decode_numpy, strict_map_key=False, max_buffer_size=0)


def decode(encoded: bytes) -> Any:
    return msgpack.unpackb(encoded, object_hook=_decode_numpy, strict_map_key=False)
