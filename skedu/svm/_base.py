"""What `SVC` and `SVR` share: running the solver, and keeping and using its result."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.features import Matrix, as_dense, check_features
from skedu._core.params import BOOLEAN, CALLABLE, VERBOSE, integer, one_of, real
from skedu._core.progress import IterativeEstimator, Progress
from skedu._core.threads import single_threaded_blas
from skedu.kernels._direct_gram import DirectGram
from skedu.kernels._formula import KERNEL_NAMES
from skedu.kernels._formula_gram import FormulaGram
from skedu.kernels._gram import CallableGram, Gram, Product, StoredGram
from skedu.svm._dual import Dual
from skedu.svm._solver import DualSolver
from skedu.svm._training_set import TrainingSet, formula_of

#: For this many rows, preparing the support vectors would take longer than using them.
_FEW_ROWS = 3


class BaseKernelMachine(IterativeEstimator):
    """A weighted sum of kernels around support vectors, learnt by solving duals."""

    _rules = {
        "C": real(above=0, at_most=np.inf),
        "kernel": one_of(*KERNEL_NAMES, "precomputed") | CALLABLE,
        "degree": integer(at_least=0),
        "gamma": one_of("scale", "auto") | real(at_least=0),
        "coef0": real(),
        "tol": real(above=0),
        "shrinking": BOOLEAN,
        "cache_size": real(above=0),
        "verbose": VERBOSE,
        "max_iter": integer(at_least=-1),
    }

    kernel: Any
    tol: float
    shrinking: bool
    cache_size: float
    max_iter: int
    support_: np.ndarray
    support_vectors_: Matrix
    dual_coef_: Matrix
    intercept_: np.ndarray
    gamma_: float
    _coef: np.ndarray | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @property
    def coef_(self) -> Matrix:
        """The weights w of each decision function, for the linear kernel only."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        return sparse.csr_array(self._coef) if sparse.issparse(self.dual_coef_) else self._coef

    def _check_X(self, X: Any, *, reset: bool) -> Matrix:
        precomputed = self.kernel == "precomputed"
        return check_features(self, X, reset=reset, sparse_format=None if precomputed else "csr")

    @contextlib.contextmanager
    def _progress(self, X: Any, y: Any, sample_weight: Any) -> Iterator[Progress]:
        total = None if self.max_iter == -1 else self.max_iter
        # The solver's matrices are small, and its threads are its own.
        with (
            single_threaded_blas(),
            Progress(self, X, y, total=total, sample_weight=sample_weight) as progress,
        ):
            yield progress

    def _solver(self, training: TrainingSet, duals: list[Dual]) -> DualSolver:
        return DualSolver(
            duals, training.gram, training.linear_X,
            tol=self.tol, cache_size=self.cache_size, shrinking=self.shrinking,
        )  # fmt: skip

    def _solve(
        self,
        training: TrainingSet,
        duals: list[Dual],
        progress: Progress,
        model: Callable[[], dict[str, Any]],
    ) -> None:
        """Solve the duals, and set the fitted attributes that `model` reads off them."""
        solver = self._solver(training, duals)
        for _ in progress:
            solver.run_round()
            progress.record(
                model,
                loss=sum(dual.objective for dual in duals),
                optimality_gap=max(0.0, *(dual.violation for dual in duals)),
            )
            if solver.finished:
                break
        self.__dict__.update(model())
        solver.finish()
        self.dual_gap_ = max(sum(dual.gap() for dual in duals), 0.0)
        norms = np.sqrt([max(dual.squared_norm(), 0.0) for dual in duals])
        self.margin_ = np.divide(1, norms, out=np.full(len(duals), np.inf), where=norms > 0)
        self.fit_status_ = int(solver.imprecise or not solver.finished)
        self._warn_if_short_of_tol(solver, progress)

    def _warn_if_short_of_tol(self, solver: DualSolver, progress: Progress) -> None:
        if solver.imprecise:
            warnings.warn(
                f"Rounding errors kept {type(self).__name__} from reaching tol={self.tol}: C or "
                "the kernel's values are too large. Lower C, or scale the columns with "
                "sklearn.preprocessing.StandardScaler.",
                ConvergenceWarning,
                stacklevel=6,
            )
        elif not (solver.finished or progress.stopped):
            warnings.warn(
                f"{type(self).__name__} stopped at max_iter={self.max_iter} before reaching "
                f"tol={self.tol}. Raise max_iter, or set it to -1 for no limit.",
                ConvergenceWarning,
                stacklevel=6,
            )

    def _attributes(
        self, training: TrainingSet, duals: list[Dual], support: np.ndarray, dual_coef: np.ndarray
    ) -> dict[str, Any]:
        """The fitted attributes that classification and regression have in common."""
        X = training.given_X
        intercept = np.array([dual.intercept() for dual in duals])
        coef = None
        if self.kernel == "linear":
            coef = np.array([training.weights_of(dual) for dual in duals])
            intercept -= coef @ training.origin
        return {
            "support_": support.astype(np.int32),
            "support_vectors_": np.empty((0, 0)) if self.kernel == "precomputed" else X[support],
            "dual_coef_": sparse.csr_array(dual_coef) if sparse.issparse(X) else dual_coef,
            "intercept_": intercept,
            "gamma_": training.gamma,
            "shape_fit_": X.shape,
            "_coef": coef,
        }

    def _gram_to_support(self, X: Matrix) -> Gram:
        if self.kernel == "precomputed":
            return StoredGram(X, np.arange(len(X)), self.support_)
        if callable(self.kernel):
            return CallableGram(self.kernel, X, self.support_vectors_)
        kind = DirectGram if X.shape[0] <= _FEW_ROWS else FormulaGram
        return kind(formula_of(self, self.gamma_), X, self.support_vectors_)

    def _decisions(self, X: Any) -> np.ndarray:
        """``sum(alpha[i] * y[i] * K(x[i], x)) + b`` for each row x, with a column for each dual."""
        X = self._check_X(X, reset=False)
        if self._coef is not None:  # the linear kernel's sum is w.x
            return X @ self._coef.T + self.intercept_
        if not len(self.support_):
            return np.tile(self.intercept_, (X.shape[0], 1))
        gram, n_rows = self._gram_to_support(X), X.shape[0]
        if n_rows <= _FEW_ROWS:
            sums = self._sums_of_tile(gram.block(np.arange(n_rows), np.arange(len(self.support_))))
        else:
            with single_threaded_blas():
                sums = self._kernel_sums(gram, n_rows)
        sums += self.intercept_
        return sums

    def _kernel_sums(self, gram: Gram, n_rows: int) -> np.ndarray:
        """The decision values without b, from the kernel between the rows and support vectors."""
        everything = np.arange(n_rows), np.arange(len(self.support_))
        return gram.evaluate([Product(*everything, as_dense(self.dual_coef_).T)])[0]

    def _sums_of_tile(self, K: np.ndarray) -> np.ndarray:
        """The same, from all of those kernel values at once."""
        return K @ as_dense(self.dual_coef_).T
