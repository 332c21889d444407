"""What the commands say on the side."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def compiling() -> Iterator[None]:
    notice = threading.Timer(3, print, ["working; the first use after installing also compiles"], {"file": sys.stderr})
    notice.daemon = True
    notice.start()
    try:
        yield
    finally:
        notice.cancel()
