import gc
import subprocess
import sys

import numpy as np
import pytest
from numba import TypingError

from skedu._core.jit import jit


def test_a_cached_function_follows_a_change_in_its_callee(tmp_path):
    header = "from skedu._core.jit import jit\n"
    (tmp_path / "outer.py").write_text(
        header + "from inner import g\n@jit\ndef f(x): return g(x)\n"
    )
    script = (
        f"import sys; sys.path.append({str(tmp_path)!r}); from outer import f;"
        "print(f(1), sum(f._cache_hits.values()))"
    )

    def run(body):
        (tmp_path / "inner.py").write_text(header + f"@jit\ndef g(x): return {body}\n")
        return subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()

    assert run("x + 1") == ["2", "0"]
    assert run("x + 1") == ["2", "1"]
    assert run("x + 2") == ["3", "0"]


def test_cached_code_runs_without_the_compiler_which_still_works_afterwards(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "import numpy as np\nfrom skedu._core.jit import jit\n"
        "@jit\ndef f(x): return np.dot(x, np.exp(np.zeros_like(x)))\n"
    )
    start = f"import sys; sys.path.append({str(tmp_path)!r}); from kernels import f, np;"
    report = "print(f(np.arange(4.0)), 'numba.np.polynomial' in sys.modules);"

    def run(script):
        return subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()

    assert run(start + report) == ["6.0", "True"]
    assert run(start + report + "print(f(np.ones(2, np.float32)))") == ["6.0", "False", "2.0"]


@jit(part=True)
def add_to(totals, k, value):
    totals[k] += value


@jit(borrows=True)
def add_by_parity(values, totals):
    for value in values:
        add_to(totals, value % 2, value)


def test_kernels_that_borrow_their_arrays():
    totals = np.zeros(2)
    add_by_parity(np.arange(5), totals)
    assert totals.tolist() == [6, 4]


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_compiling_leaves_the_garbage_collector_as_it_was(switch):
    switch()
    before = gc.isenabled()
    try:
        with pytest.raises(TypingError):
            add_by_parity("no", "arrays")
        assert gc.isenabled() == before
    finally:
        gc.enable()
