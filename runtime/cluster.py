"""A connection to a Ray that the user has started."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from icarus.runtime.errors import UsageError


def is_connected() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Its token and other settings come from the user's `RAY_*` variables."""
    if address is None:
        yield
        return
    if is_connected():
        raise UsageError("address: this program has called ray.init already, so that Ray is used; leave it out")
    if address in ("", "local") or "://" in address:
        raise UsageError(f"address: should be 'auto', or the HOST:PORT of a running Ray's head, not {address!r}")
    import ray

    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise UsageError(f"address: cannot connect to Ray at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()
