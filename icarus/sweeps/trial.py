"""One run of a sweep, in one thread and with no folder."""

import json
import time
from collections.abc import Callable
from contextlib import closing

import pyarrow
import pyarrow.parquet

from icarus.bench import Bench
from icarus.result import figures
from icarus.run_plan import RunPlan
from icarus.runtime.errors import RunFailed
from icarus.runtime.files import FORMAT


def run_once(plan: RunPlan, goes_on: Callable[[], bool]) -> bytes | None:
    """A Parquet file of its episodes, with its figures among the metadata; or None if it was not to go on."""
    steps = plan.settings.steps
    with closing(Bench(plan, range(plan.worlds))) as bench:
        began = time.perf_counter()
        bench.advance(lambda: bench.tick != steps and goes_on())
        seconds = time.perf_counter() - began
        if bench.failure:
            raise RunFailed(bench.failure)
        if not (bench.is_over or bench.tick == steps):
            return None
        found = figures(bench.totals()) | {"seconds": seconds}
    table = bench.table_of_episodes()
    metadata = {"format": str(FORMAT), "figures": json.dumps(found)}
    content = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), content, use_dictionary=False)
    return bytes(content.getvalue())
