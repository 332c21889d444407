"""The names of the layouts, in a file that the command line can import at no cost."""

from typing import Literal

Layout = Literal["split", "packed", "inline"]
