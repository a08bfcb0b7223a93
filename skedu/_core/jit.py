"""The one Numba decorator."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import is_jitted

from skedu._core.jit_cache import CachePerSignature
from skedu._core.jit_compiler import KernelCompiler, PartCompiler

# Lets sums be reordered, hence vectorised, while NaN and infinity keep their meaning.
_REORDER_SUMS = {"reassoc", "contract", "nsz"}
_KERNEL_OPTIONS: dict[str, Any] = {"pipeline_class": KernelCompiler}
_BORROWER_OPTIONS = _KERNEL_OPTIONS | {"_nrt": False}
#: Numba's options for a `part`, which an `overload` can take too.
PART_OPTIONS = _BORROWER_OPTIONS | {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "pipeline_class": PartCompiler,
}


def jit(
    function: Callable[..., Any] | None = None,
    *,
    fast_sums: bool = False,
    inline: bool = False,
    borrows: bool = False,
    part: bool = False,
) -> Any:
    """Compile a function of arrays and scalars on first use; it runs without the GIL.

    `fast_sums` allows floating-point sums to be reordered, so keep it out of code that must
    round in one particular way. `inline` is for small helpers that take arrays, where a call
    would count references in the caller's hot loop.

    `borrows` marks a function that makes no arrays, and so need not count references at all:
    that takes an atomic operation for each array passed on. A `part` is such a function that only
    compiled code calls. It is merged into its callers, and compiles faster than `inline` does.
    """
    if function is None:
        return functools.partial(
            jit, fast_sums=fast_sums, inline=inline, borrows=borrows, part=part
        )
    compiled = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        fastmath=_REORDER_SUMS if fast_sums else False,
        inline="always" if inline else "never",
        no_cfunc_wrapper=True,
        **(PART_OPTIONS if part else _BORROWER_OPTIONS if borrows else _KERNEL_OPTIONS),
    )
    if is_jitted(compiled) and not part:  # NUMBA_DISABLE_JIT=1 leaves plain Python
        compiled._cache = CachePerSignature(function)
    return compiled
