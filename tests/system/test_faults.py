"""Interruptions, concurrent use, a cache that cannot be relied on, and too little memory."""

import _thread
import contextlib
import copy
import inspect
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import ThreadpoolController

import skedu
from skedu._core import memory
from skedu._core.threads import allowed_threads, map_in_threads
from skedu.kernels import PolynomialKernelMap, rbf_kernel
from tests.discovery import estimator_classes
from tests.system.support import (
    allow_short_fits,
    counts_task,
    every_estimator,
    is_network,
    is_predictor,
    output,
    quick_instance,
    takes_sparse,
    with_params,
)

pytestmark = allow_short_fits

PACKAGE = Path(skedu.__file__).parent
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


@contextlib.contextmanager
def interrupt_at_call(position):
    """Do what Ctrl-C does, when skedu's function number `position` starts. Yields the calls."""
    calls = []

    def watch(frame, event, argument):
        code = frame.f_code
        is_function = not code.co_flags & inspect.CO_GENERATOR
        if is_function and code.co_filename.startswith(str(PACKAGE)):
            calls.append(code.co_name)
            if len(calls) == position:
                raise KeyboardInterrupt

    before = sys.gettrace()
    sys.settrace(watch)
    try:
        yield calls
    finally:
        sys.settrace(before)


@pytest.fixture(scope="module")
def thread_pools():
    return ThreadpoolController()


@every_estimator()
def test_interrupt_at_any_point_leaves_the_earlier_model(cls, thread_pools):
    fitted = with_params(quick_instance(cls), warm_start=True)
    X, y = counts_task(fitted)
    more = counts_task(fitted, seed=1)
    fitted.fit(X, y)
    if hasattr(fitted, "n_estimators"):
        fitted.n_estimators += 3
    before, limits = pickle.dumps(copy.deepcopy(fitted)), thread_pools.info()

    for method in filter(lambda name: hasattr(fitted, name), ("fit", "partial_fit")):
        getattr(copy.deepcopy(fitted), method)(*more)  # compiles what the next calls run
        estimator = copy.deepcopy(fitted)
        with interrupt_at_call(None) as calls:
            getattr(estimator, method)(*more)
        expected = output(estimator, X)

        estimator = copy.deepcopy(fitted)
        for position in np.linspace(1, len(calls), 8).astype(int):
            with pytest.raises(KeyboardInterrupt), interrupt_at_call(position):
                getattr(estimator, method)(*more)
            assert_array_equal(output(estimator, X), output(pickle.loads(before), X))
        assert thread_pools.info() == limits
        # Nor does anything linger that would change the next try.
        assert_array_equal(output(getattr(estimator, method)(*more), X), expected)


#: One estimator of each engine, with settings that keep it busy for minutes on noise.
ENDLESS_FITS = {
    "SVC": {"C": 1e6},
    "SGDClassifier": {"max_iter": 10**8, "tol": None},
    "LogisticRegression": {"max_iter": 10**8, "tol": 0, "solver": "gd", "eta0": 1e-9},
    "MLPClassifier": {"max_iter": 10**8, "n_iter_no_change": 10**8},
    "RandomForestClassifier": {"n_estimators": 20_000, "n_jobs": 2},
    "GradientBoostingClassifier": {"n_estimators": 100_000},
}


@every_estimator(lambda estimator: type(estimator).__name__ in ENDLESS_FITS)
def test_ctrl_c_ends_a_long_fit(cls):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 4)), rng.integers(0, 2, 20_000)
    estimator = quick_instance(cls).fit(X[:300], y[:300])
    expected = output(estimator, X[:50])
    started, pressed = time.process_time(), []

    def press_ctrl_c():
        while time.process_time() < started + 0.3:
            time.sleep(0.01)
        pressed.append(time.process_time())
        _thread.interrupt_main()

    estimator.set_params(**ENDLESS_FITS[cls.__name__])
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X, y)
    # Two seconds on each thread, in processor time, which a busy machine does not stretch.
    assert time.process_time() - pressed[0] < 2 * allowed_threads()
    assert_array_equal(output(estimator, X[:50]), expected)


def fit_and_output(cls):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    return output(estimator.fit(X, y), X)


@pytest.fixture(scope="module")
def outputs_alone():
    return list(map(fit_and_output, estimator_classes()))


def assert_same_outputs(actual, expected):
    for cls, found, wanted in zip(estimator_classes(), actual, expected, strict=True):
        assert_allclose(found, wanted, rtol=0, atol=1e-9, err_msg=cls.__name__)


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.usefixtures("frequent_switches")
def test_fits_in_concurrent_threads(outputs_alone, thread_pools):
    limits = thread_pools.info()
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(fit_and_output, np.repeat(estimator_classes(), 2)))
    assert_same_outputs(outputs[::2], outputs_alone)
    assert_same_outputs(outputs[1::2], outputs_alone)
    assert thread_pools.info() == limits


@pytest.mark.usefixtures("frequent_switches")
@every_estimator()
def test_one_model_serves_concurrent_threads(cls):
    estimator = quick_instance(cls)
    estimator.fit(*counts_task(estimator))
    queries = [counts_task(estimator, seed=seed)[0] for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda X: output(estimator, X), queries))
    assert_array_equal(outputs, [output(estimator, X) for X in queries])


def square_in_threads(values):
    return map_in_threads(np.square, values, n_threads=2)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_fork), "spawn"])
def test_fits_in_worker_processes(method, outputs_alone):
    square_in_threads(range(9))  # a forked child inherits this pool, but not its threads
    with multiprocessing.get_context(method).Pool(1) as pool:
        squares = pool.apply_async(square_in_threads, [range(4)]).get(timeout=300)
        outputs = pool.map_async(fit_and_output, estimator_classes()).get(timeout=300)
    assert squares == [0, 1, 4, 9]
    assert_same_outputs(outputs, outputs_alone)


def run_script(script, folder, **environment):
    """Run Python in `folder`, and return what it prints."""
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=inherited | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


EIGHT_WORKERS = """
import multiprocessing
import numba
import numpy as np
from skedu.naive_bayes import GaussianNB
from skedu.naive_bayes._bayes_rule import best_classes

def work(k):
    together.wait()
    X = np.array([[0.0], [1.0], [8.0], [9.0]])
    X.flags.writeable = k % 2  # Numba compiles the two kinds of array apart
    right = GaussianNB().fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]
    return right, bool(best_classes.stats.cache_hits)

numba.njit(lambda: 0)()  # loads the compiler once, rather than in each worker
context = multiprocessing.get_context("fork")
together = context.Barrier(8)
for start in ("cold", "warm"):
    with context.Pool(8) as pool:
        right, from_cache = zip(*pool.map(work, range(8), chunksize=1))
    print(all(right), all(from_cache))
"""


@needs_fork
def test_eight_workers_fill_an_empty_cache_together(tmp_path):
    printed = run_script(EIGHT_WORKERS, PACKAGE.parent, NUMBA_CACHE_DIR=tmp_path)
    assert printed == ["True", "False", "True", "True"]


def test_install_where_nothing_can_be_written(tmp_path):
    # Permissions do not bind root, but nobody can make a folder where a file is.
    install = tmp_path / "skedu"
    shutil.copytree(PACKAGE, install, ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(install.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    script = """
from skedu import naive_bayes
print(naive_bayes.__file__)
print(*naive_bayes.GaussianNB().fit([[0], [1], [8], [9]], list("aabb")).predict([[2], [7]]))
"""
    places = {"HOME": home, "XDG_CACHE_HOME": home, "PYTHONPATH": tmp_path}
    source, *predicted = run_script(script, tmp_path, **places)
    assert Path(source).is_relative_to(install)
    assert predicted == ["a", "b"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_every_module_imports_without_docstrings(tmp_path):
    # What python -OO does to skedu, without compiling all of its dependencies again that way.
    script = """
import importlib.machinery, pkgutil
loader = importlib.machinery.SourceFileLoader
get_code = loader.get_code
loader.get_code = lambda self, name: (
    compile(self.get_source(name), self.path, "exec", optimize=2)
    if name.startswith("skedu") else get_code(self, name)
)
import skedu
for module in pkgutil.walk_packages(skedu.__path__, "skedu."):
    importlib.import_module(module.name)
print(skedu.svm.SVC.__doc__)
"""
    assert run_script(script, tmp_path, PYTHONPATH=PACKAGE.parent) == ["None"]


def test_lift_far_past_memory_is_refused_with_its_size():
    # C(1009, 10) = 2.88e23 columns of 8 bytes, for 5 rows.
    with pytest.raises(ValueError, match=r"1\.15e\+16 GB.*Lower the degree"):
        PolynomialKernelMap(degree=10).fit(np.ones((5, 1000)))


def test_request_past_the_installed_memory_is_refused_even_if_it_would_be_granted(monkeypatch):
    monkeypatch.setattr(memory, "_installed_bytes", lambda: 10**6)
    with pytest.raises(ValueError, match=r"\(1000, 1000\) and take 0\.008 GB"):
        rbf_kernel(np.ones((1000, 1)))


@every_estimator(lambda estimator: is_predictor(estimator) and takes_sparse(estimator))
def test_wide_sparse_data_is_never_made_dense(cls):
    estimator = with_params(quick_instance(cls), n_estimators=2, cv=2)
    if is_network(cls):
        estimator.set_params(max_iter=5)
    narrow, y = counts_task(estimator, n_rows=300)
    noise = sparse.random_array((len(y), 50_000), density=1e-4, rng=0)
    X = sparse.hstack([sparse.csr_array(narrow), noise], format="csr")
    estimator.fit(X, y).predict(X)  # compiling takes memory too
    tracemalloc.start()
    try:
        estimator.fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 3
