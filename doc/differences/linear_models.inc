Linear models
-------------

- Coefficients and predictions are float64 for any input. `copy_X` and `n_jobs` have no effect.
- `LinearRegression` has `solver` and `solver_`. Its `tol` defaults to `None`, and judges each column
  against its own spread, so units do not decide `rank_`.
- For large sparse data with dependent columns, `LinearRegression` returns the shortest solution after
  rescaling any column that is over 30 times larger or smaller than the typical one.
- `Ridge` runs the normal equations, QR or conjugate gradients, and `solver_` says which. Dense data are
  solved directly, with an `n_iter_` of 1, even if `solver` names an iterative method.
  ``"svd"`` runs the normal equations if they keep 12 digits, and QR otherwise.
- Both take `positive=True` with sparse data.
- `LogisticRegression` takes `C` or `alpha` (both default to `None`, meaning 1), `penalty` (default
  ``"auto"``) and `eta0`. `solver` defaults to ``"auto"``. Every name but ``"gd"`` runs Newton's method,
  with any penalty and any number of classes, and `max_iter` counts its steps.
- `LogisticRegression` never penalises the intercept, not even with ``solver="liblinear"``. So
  `intercept_scaling` has no effect, and neither have `dual` and `random_state`.
- In `LogisticRegression` and `LinearSVC`, `tol` is relative to the objective.
- `LinearSVC` takes every mix of `penalty`, `loss` and `dual`; `dual` and `random_state` have no effect.
  It refuses ``multi_class="crammer_singer"``.
- `LinearSVC` penalises the intercept as if each column that lies over 100 standard deviations from 0,
  such as a year or a timestamp, had been centred.
- `SGDRegressor`, `SGDClassifier` and `Perceptron` have `batch_size`. Their `eta0` defaults to `None`,
  which preconditions the descent. A given `eta0` that diverges raises a `ValueError`; gradients are
  not clipped.
- Their ``"optimal"`` rate starts from a given `eta0`. The rates ``"pa1"`` and ``"pa2"`` are refused.
- Their `tol` is a share of the loss, and all classes stop together. Without `eta0`, up to ten short
  passes are judged as one. `early_stopping` scores the whole model, not each class against the rest.
- Their `t_` counts steps, plus 1. Their intercept learns at the same rate on sparse and dense data.
- In them, a row of weight k is visited k times; weights that are not small whole numbers are relative.
- `Perceptron` stops at a pass without mistakes, and its `tol` applies to the number of mistakes.
