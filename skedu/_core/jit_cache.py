"""A disk cache of compiled kernels that is safe to share and follows their callees."""

import contextlib
import hashlib
import inspect
import types
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys
from numba.extending import is_jitted

#: The files that say how every kernel is compiled.
_SETTINGS = {str(Path(__file__).with_name(name)) for name in ("jit.py", "jit_compiler.py")}


class CachePerSignature(NullCache):
    """Numba's disk cache, with files of its own for each signature and version of the source.

    Numba's own layout has two faults. Processes that save different signatures at once can pair
    one's index with the other's code, and a function stays cached when its callees change.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._files_for(signature).load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk is no reason for a fit to fail
            self._files_for(signature).save_overload(signature, compiled)

    def _files_for(self, signature: Any) -> Any:
        digest = hashlib.sha256(f"{signature} {numba.config.BOUNDSCHECK}".encode())
        for path in sorted(_source_files(self._function, set()) | _SETTINGS):
            digest.update(Path(path).read_bytes())
        # Numba names the files after the function.
        alias = types.FunctionType(self._function.__code__, self._function.__globals__)
        alias.__qualname__ = f"{alias.__name__}_{digest.hexdigest()[:16]}"
        try:
            return _QuickCache(alias)
        except RuntimeError:  # nowhere is writable: compile in each process
            return NullCache()


class _QuickCache(FunctionCache):
    """Loads machine code without first setting up the compiler, which takes a quarter second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # the memory allocator, which is all that the code links to
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _source_files(function: Any, seen: set[Any]) -> set[str]:
    """The files that define `function` and every compiled function that it calls."""
    seen.add(function)
    files = {inspect.getfile(function)}
    names = function.__code__.co_names
    used = [function.__globals__.get(name) for name in names]
    modules = [value for value in used if inspect.ismodule(value)]
    used += [vars(module).get(name) for module in modules for name in names]
    for callee in used:
        if is_jitted(callee) and callee.py_func not in seen:
            files |= _source_files(callee.py_func, seen)
    return files
