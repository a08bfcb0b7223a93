"""Spreading one model's work over the cores that the caller allows.

NumPy, SciPy and cvxopt each bundle a BLAS whose thread pools fight one another. So tiled loops
hold BLAS to one thread and hand their tiles to Python threads, which run without the GIL.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that `_blas_libraries` finds it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Up to this many multiplications, OpenBLAS has a faster routine for a matrix product.
SMALL_PRODUCT = 10**6


class _Shared:
    """Process-wide state. A forked child starts afresh, as it inherits no threads."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        #: Who holds BLAS to one thread, and the limits to restore when they have all left.
        self.holders: set[object] = set()
        self.blas_limits: list[int] = []
        self.pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="skedu")


_shared = _Shared()
_this_thread = threading.local()


def _start_afresh() -> None:
    global _shared
    if _shared.blas_limits:
        _set_blas_limits(_shared.blas_limits)
    _shared = _Shared()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_start_afresh)


@functools.cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@functools.cache
def _n_cores() -> int:
    return joblib.cpu_count()


def _get_blas_limits() -> list[int]:
    return [library.num_threads for library in _blas_libraries()]


def _set_blas_limits(limits: list[int]) -> None:
    for library, limit in zip(_blas_libraries(), limits, strict=True):
        library.set_num_threads(limit)


def allowed_threads() -> int:
    """How many threads one model may use: what threadpoolctl or a joblib worker leaves BLAS."""
    if getattr(_this_thread, "alone", False):
        return 1
    with _shared.lock:
        limits = _shared.blas_limits or _get_blas_limits()
    return min(max(limits, default=_n_cores()), _n_cores())


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last to leave restores it."""
    shared, holder = _shared, object()
    try:
        with shared.lock:
            shared.holders.add(holder)
            if not shared.blas_limits:
                shared.blas_limits = _get_blas_limits()
                _set_blas_limits([1] * len(shared.blas_limits))
        yield
    finally:
        try:
            _let_go(shared, holder)
        except KeyboardInterrupt:  # or the caller's BLAS would stay on one thread for good
            _let_go(shared, holder)
            raise


def _let_go(shared: _Shared, holder: object) -> None:
    with shared.lock:
        shared.holders.discard(holder)
        if shared.blas_limits and not shared.holders:
            _set_blas_limits(shared.blas_limits)
            shared.blas_limits = []


@contextlib.contextmanager
def no_more_threads() -> Iterator[None]:
    """Mark this thread as one of several workers, so that what it calls stays on it."""
    before = getattr(_this_thread, "alone", False)
    _this_thread.alone = True
    try:
        yield
    finally:
        _this_thread.alone = before


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int | None = None
) -> list[Result]:
    """``[function(item) for item in items]``, on several threads and with BLAS on one each.

    An error or Ctrl-C lets the running items end and starts no more, so keep items short.
    A result must not depend on the number of threads: cut work by its size alone.
    """
    if len(items) <= 1:
        return [function(item) for item in items]
    n_threads = min(n_threads or allowed_threads(), len(items))
    results: list[Any] = [None] * len(items)
    waiting = list(range(len(items)))[::-1]

    def work() -> None:
        try:
            with no_more_threads():
                while True:
                    try:
                        position = waiting.pop()
                    except IndexError:
                        return
                    results[position] = function(items[position])
        finally:
            waiting.clear()

    with single_threaded_blas():
        helpers = [_shared.pool.submit(work) for _ in range(n_threads - 1)]
        try:
            work()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
    return results


def interruptible(call: Callable[[], Result]) -> Result:
    """Run one long call of a library, which Ctrl-C cannot end, while this thread waits and can.

    After an interrupt the call runs on unwatched, so it must write to nothing that others read.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not outcome.done():
        wait([outcome], timeout=0.1)  # on Windows, only a wait that ends lets Ctrl-C through
    return outcome.result()


def blocks(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def row_blocks(X: Any, n_values: int, extra_per_row: int = 0) -> list[slice]:
    """Cut a dense or sparse matrix's rows into blocks of about `n_values` stored values."""
    values_per_row = X.size // X.shape[0] + extra_per_row
    return blocks(X.shape[0], max(n_values // max(values_per_row, 1), 32))
