"""Compiled quads, against the NumPy arrays that stand in for them."""

import numba
import numpy as np
from numpy.testing import assert_array_equal

from skedu.tree import _quads as q


def every_operation(given, out):
    a, b = q.load(given, 0), q.load(given, 1)
    q.store(out, 0, (a + b) * (a - 2.0) / b + 3.0 / a)
    q.store(out, 1, q.smaller(a, b) - q.larger(a, q.four(0.5)) * q.smaller(a[0], b[0]))
    q.store(out, 2, q.if_at_most(a, b, 1.0, a) + q.if_at_most(0.0, b, b, 7.0))
    q.store(out, 3, q.quad(a[3], b[2], a[1], b[0]))
    q.add_to(out, 3, a)


def test_compiled_quads_behave_as_arrays():
    compiled = numba.njit(every_operation)
    for seed in range(20):
        given = np.random.default_rng(seed).choice([-1.5, 0.25, 0.5, 3.0], (2, 4))
        found, expected = q.empty_quads(4), np.empty((4, 4))
        compiled(given, found)
        every_operation(given, expected)
        assert_array_equal(found, expected)
