"""Time, memory and depth of a hierarchy as generated data grows, in orders and shapes that could make it degenerate."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas
import psutil
from harness import print_row

import icarus

SIZES = (10_000, 1_000_000)


def mixed(count: int) -> pandas.DataFrame:
    """Fifty kinds, with ten noisy nominal attributes and five numeric ones."""
    random = np.random.default_rng(0)
    kinds = random.integers(50, size=count)
    values = np.where(
        random.random((count, 10)) < 0.2, random.integers(6, size=(count, 10)), random.integers(6, size=(50, 10))[kinds]
    )
    numbers = 3 * random.normal(size=(50, 5))[kinds] + random.normal(size=(count, 5))
    nominal = {f"a{column}": pandas.Categorical.from_codes(values[:, column], list("uvwxyz")) for column in range(10)}
    return pandas.DataFrame(
        nominal | {f"n{column}": numbers[:, column] for column in range(5)} | {"class": kinds.astype(str)}
    )


DATA = {
    "mixed": mixed,
    "nominal": lambda count: mixed(count).filter(regex="^a|class"),
    "numeric": lambda count: mixed(count).filter(regex="^n|class"),
    "sorted by class and value": lambda count: mixed(count).sort_values(["class", "n0"]),
    "a rising number": lambda count: pandas.DataFrame({"n": np.arange(count), "class": "k"}),
    "1,000 rows, repeated": lambda count: mixed(1_000).sample(count, replace=True, random_state=0),
    "with a text id": lambda count: mixed(count).assign(id=np.arange(count).astype(str)),
    "with a numeric id": lambda count: mixed(count).assign(id=np.arange(count)),
    "equal but for an id": lambda count: pandas.DataFrame({"id": np.arange(count).astype(str), "class": "k"}),
    "sorted groups of 20": lambda count: pandas.DataFrame({"id": (np.arange(count) // 20).astype(str), "class": "k"}),
}


def measure(name: str, count: int) -> tuple[float, float, float, float]:
    """Microseconds to learn and to predict an instance, its bytes, and the mean depth."""
    frame, process = DATA[name](count), psutil.Process()
    icarus.Concepts().fit(frame[:100]).predict(frame[:1])
    before, began = process.memory_info().rss, time.perf_counter()
    concepts = icarus.Concepts().fit(frame)
    learning, size = time.perf_counter() - began, process.memory_info().rss - before
    asked, began = frame.sample(5_000, random_state=0), time.perf_counter()
    concepts.predict(asked)
    predicting = time.perf_counter() - began
    return (
        1e6 * learning / count,
        1e6 * predicting / len(asked),
        size / count,
        concepts.recognise_many(asked).levels.mean(),
    )


def main() -> None:
    print_row("data", "µs to learn", "growth", "µs to predict", "bytes an instance", "mean depth")
    for name in sys.argv[1:] or DATA:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            small, large = (fresh.submit(measure, name, count).result() for count in SIZES)
        both = [
            f"{one:,.{digits}f}; {other:,.{digits}f}"
            for one, other, digits in zip(small, large, (1, 0, 0, 1), strict=True)
        ]
        print_row(name, both[0], f"{large[0] / small[0]:.1f}", *both[1:])


if __name__ == "__main__":
    main()
