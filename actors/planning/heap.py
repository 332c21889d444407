"""A binary min-heap of integers. The array's first place holds its size."""

from icarus.runtime.kernels import called
from icarus.runtime.module import Array


@called
def push(heap: Array, key: int) -> None:
    place = heap[0] = heap[0] + 1
    while place > 1 and heap[place >> 1] > key:
        heap[place], place = heap[place >> 1], place >> 1
    heap[place] = key


@called
def pop(heap: Array) -> int:
    least, key, place, child = heap[1], heap[heap[0]], 1, 2
    heap[0] -= 1
    while child <= heap[0]:
        child += child < heap[0] and heap[child + 1] < heap[child]
        if key <= heap[child]:
            break
        heap[place], place, child = heap[child], child, 2 * child
    heap[place] = key
    return int(least)
