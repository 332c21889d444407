"""A hint for kernels that are about to touch memory at scattered places."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from icarus.runtime.kernels import inlined, wide
from icarus.runtime.module import Array

_NUMBERS_IN_A_LINE = 8


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, (i, j))` starts bringing that element into the cache. It is harmless out of bounds."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        values = zip(cgutils.unpack_tuple(builder, arguments[1]), index, strict=True)
        indices = [context.cast(builder, value, kind, numba.intp) for value, kind in values]
        address = builder.bitcast(cgutils.get_item_pointer(context, builder, array, view, indices), cgutils.voidptr_t)
        for_reading, keep_close, is_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, is_data])

    return numba.void(array, index), emit


prefetch: Any = (lambda *_: None) if numba.config.DISABLE_JIT else intrinsic(_prefetch)


@inlined
def prefetch_run(array: Array, row: tuple[int, ...], numbers: int) -> None:
    """So many numbers, from the start of the row on."""
    for offset in range(0, wide(numbers), _NUMBERS_IN_A_LINE):
        prefetch(array, (*row, offset))
    prefetch(array, (*row, wide(numbers) - 1))
