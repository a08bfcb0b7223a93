import _thread
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skedu._core.threads import allowed_threads, interruptible, map_in_threads, single_threaded_blas


def blas_limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_results_keep_their_order_and_work_is_shared():
    both_running = threading.Barrier(2, timeout=30)

    def square(k):
        both_running.wait()
        return k * k, allowed_threads()

    assert map_in_threads(square, range(6), n_threads=2) == [(k * k, 1) for k in range(6)]


def test_an_error_stops_the_work_and_restores_the_limits():
    before, started = blas_limits(), []

    def fail(k):
        started.append(k)
        raise KeyError(k)

    with pytest.raises(KeyError):
        map_in_threads(fail, range(100), n_threads=2)
    assert len(started) <= 2
    assert blas_limits() == before


def test_overlapping_holds_restore_the_limits_once():
    before, allowed = blas_limits(), allowed_threads()
    first, second = single_threaded_blas(), single_threaded_blas()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert min(blas_limits()) == 1
    assert allowed_threads() == allowed
    second.__exit__(None, None, None)
    assert blas_limits() == before


def test_threadpoolctl_limits_are_respected():
    with threadpool_limits(1):
        assert set(map_in_threads(lambda _: threading.get_ident(), range(50))) == {
            threading.get_ident()
        }


def test_interruptible_call_gives_its_result_or_error_and_yields_to_ctrl_c():
    assert interruptible(lambda: 6 * 7) == 42
    with pytest.raises(ZeroDivisionError):
        interruptible(lambda: 1 / 0)

    released, ended = threading.Event(), []

    def long_call():
        _thread.interrupt_main()
        ended.append(released.wait(60))

    with pytest.raises(KeyboardInterrupt):
        interruptible(long_call)
    assert not ended
    released.set()
