"""The Hungarian method for the assignment problem, by shortest augmenting paths (Jonker and Volgenant, 1987)."""

import numpy as np

from icarus.actors.memory.pool import STAGED
from icarus.runtime.kernels import called, inlined
from icarus.runtime.module import Array

# `work` has the gains in rows and columns from 1 on, and then these rows.
_ROW_PRICE, _COLUMN_PRICE, _ROW_OF, _CAME_FROM, _SLACK, _VISITED = range(STAGED, STAGED + 6)


@inlined
def set_gain(work: Array, row: int, column: int, gain: float) -> None:
    work[row + 1, column + 1] = gain


@inlined
def row_of(work: Array, column: int) -> int:
    """After `assign`, the row that a column got. One beyond the real rows means none."""
    return int(work[_ROW_OF, column + 1]) - 1


@called
def assign(work: Array, rows: int, columns: int) -> float:
    """Pairs as many rows and columns as possible, for the greatest total gain, which it returns."""
    size = max(rows, columns)
    for row in range(1, size + 1):
        for column in range(1 if row > rows else columns + 1, size + 1):
            work[row, column] = 0.0
    for column in range(size + 1):
        work[_ROW_PRICE, column] = work[_COLUMN_PRICE, column] = work[_ROW_OF, column] = 0.0
    for row in range(1, size + 1):
        column = _path_to_a_free_column(work, size, row)
        while column:
            previous = int(work[_CAME_FROM, column])
            work[_ROW_OF, column] = work[_ROW_OF, previous]
            column = previous
    total = 0.0
    for column in range(1, size + 1):
        total += work[int(work[_ROW_OF, column]), column]
    return total


@inlined
def _path_to_a_free_column(work: Array, size: int, new_row: int) -> int:
    for column in range(size + 1):
        work[_SLACK, column], work[_VISITED, column] = np.inf, 0.0
    work[_ROW_OF, 0], last = new_row, 0
    while work[_ROW_OF, last]:
        work[_VISITED, last] = 1.0
        row, step, nearest = int(work[_ROW_OF, last]), np.inf, 0
        for column in range(1, size + 1):
            if not work[_VISITED, column]:
                cost = -work[row, column] - work[_ROW_PRICE, row] - work[_COLUMN_PRICE, column]
                if cost < work[_SLACK, column]:
                    work[_SLACK, column], work[_CAME_FROM, column] = cost, last
                if work[_SLACK, column] < step:
                    step, nearest = work[_SLACK, column], column
        for column in range(size + 1):
            if work[_VISITED, column]:
                work[_ROW_PRICE, int(work[_ROW_OF, column])] += step
                work[_COLUMN_PRICE, column] -= step
            else:
                work[_SLACK, column] -= step
        last = nearest
    return last
