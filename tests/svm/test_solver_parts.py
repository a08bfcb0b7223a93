"""The kernel solver's compiled parts, against their slow and obvious versions."""

import cvxopt.solvers
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from sklearn.datasets import make_blobs

from skedu.svm import SVC
from skedu.svm._blocks import BlockMatrices
from skedu.svm._selection import look_ahead


@pytest.mark.parametrize("sizes", [[1], [8], [2, 3, 4, 5, 7, 9, 61], [130, 12], [261, 3]])
def test_blocks_solve_the_kkt_system(sizes):
    rng = np.random.default_rng(0)
    blocks = [(X := rng.normal(size=(size, 6))) @ X.T for size in sizes]
    P, A = block_diag(*blocks), block_diag(*map(np.ones, sizes))
    matrices = BlockMatrices(blocks)
    for _ in range(2):  # the second factor overwrites the first
        diagonal = 10 ** rng.uniform(-3, 3, len(P))
        x, y = rng.normal(size=len(P)), rng.normal(size=len(A))
        assert_allclose(matrices.p_times(x), P @ x)
        system = np.block([[P + np.diag(diagonal), A.T], [A, np.zeros((len(A), len(A)))]])
        expected = np.linalg.solve(system, np.r_[x, y])
        matrices.factor(diagonal)(x, y)
        assert_allclose(np.r_[x, y], expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("size", [5, 300])
def test_an_indefinite_block_is_reported(size):
    with pytest.raises(ArithmeticError):
        BlockMatrices([np.eye(2), np.eye(size) - 1]).factor(np.zeros(size + 2))


@pytest.mark.parametrize(("room", "expected"), [(2, [3, 4]), (6, [2, 3, 4, 5])])
def test_the_look_ahead_passes_over_violators_that_a_neighbour_satisfies(room, expected):
    x = np.array([-3, -2, -1.001, -1, 1, 1.001, 2, 3])
    residual = np.sign(x) + 1e-3 / x  # all violate, the inner pair a little more
    vectors = np.array([residual, 0 * x, np.where(x < 0, -9, 0), np.where(x > 0, 9, 0)])
    taken = np.zeros(len(x), bool)
    has_room = look_ahead(np.outer(x, x), None, vectors, np.ptp(residual), room, taken)
    assert (list(np.flatnonzero(taken)), has_room) == (expected, room > 2)


def test_many_small_classes_take_few_working_sets_which_cvxopt_solves(monkeypatch):
    iterations, qp = [], cvxopt.solvers.qp

    def counted(*args, **kwargs):
        result = qp(*args, **kwargs)
        iterations.append(result["iterations"])
        return result

    monkeypatch.setattr(cvxopt.solvers, "qp", counted)
    model = SVC().fit(*make_blobs(1200, 6, centers=8, cluster_std=5, random_state=0))
    assert model.n_iter_.mean() < 2
    assert min(iterations) > 0
