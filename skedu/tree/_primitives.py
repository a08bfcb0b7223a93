"""What tree kernels are made of: a vector addition and random numbers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from skedu._core.jit import PART_OPTIONS, jit

# An unsigned index spares the test for a negative one, which would count from the end.
signed: Any = np.int64
unsigned: Any = np.uint64


def add_lanes(totals: np.ndarray, i: int, parts: np.ndarray, j: int) -> None:
    """``totals[i] += parts[j]`` for arrays of four float64 columns, in one instruction."""
    totals[i] += parts[j]


@intrinsic
def _add_vectors(context: Any, totals: Any, i: Any, parts: Any, j: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def row(k: int) -> Any:
            data = context.make_array(signature.args[k])(context, builder, arguments[k]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.DoubleType(), 4).as_pointer())
            return builder.gep(vectors, [arguments[k + 1]])

        total = builder.fadd(builder.load(row(0), align=8), builder.load(row(2), align=8))
        builder.store(total, row(0), align=8)
        return context.get_dummy_value()

    return types.none(totals, types.intp, parts, types.intp), generate


@overload(add_lanes, jit_options=PART_OPTIONS, strict=False)
def _compile_add_lanes(totals: Any, i: Any, parts: Any, j: Any) -> Any:
    return lambda totals, i, parts, j: _add_vectors(totals, i, parts, j)


def empty_lanes(n: int) -> np.ndarray:
    """An (n, 4) array for `add_lanes`, placed so that no row straddles two cache lines."""
    room = np.empty(4 * n + 3)
    skip = -room.ctypes.data % 32 // 8
    return room[skip : skip + 4 * n].reshape(n, 4)


@jit(part=True)
def random_bits(seed: Any, k: Any) -> Any:
    """The k-th number of the SplitMix64 stream that starts at `seed`."""
    z = np.uint64(seed) + np.uint64(k + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@jit(part=True)
def random_share(seed: Any, k: Any) -> float:
    """The same number, as a float in [0, 1)."""
    return np.int64(random_bits(seed, k) >> np.uint64(11)) * 2.0**-53
