"""A hint to the processor, for kernels that jump about in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from skedu._core.jit import PART_OPTIONS


def prefetch(array: np.ndarray | None, position: int) -> None:
    """Start loading ``array.flat[position]``, which will be needed soon. It changes nothing."""


@overload(prefetch, jit_options=PART_OPTIONS, strict=False)
def _prefetch_in_kernels(array: Any, position: Any) -> Callable[..., None]:
    if array == types.none:
        return lambda array, position: None
    return lambda array, position: _prefetch_instruction(array, position)


@intrinsic
def _prefetch_instruction(typing_context: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *3 * [cgutils.int32_t]])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, types.uint64), generate
