Nearest neighbours
------------------

- Distances are those of direct float64 subtraction, also for float32 input and far from the origin.
- Rows at the same distance rank by their index, whatever the `algorithm`.
- Every `algorithm` takes every metric. "ball_tree" runs the k-d tree, and both run a full search
  where a tree does not apply.
- `n_jobs=None` uses the cores that threadpoolctl allows.
- `fit` copies X, so changing the array later does not change the model.
- A `weights` function must not return a negative weight or NaN, nor all zeros for a query.
- `metric_params` may hold only what the metric takes. Its "p" overrides `p` without a warning.
- Sparse X takes any finite `p`, and "sqeuclidean". A sparse precomputed matrix need not be sorted.
- Under "correlation", a constant row is at distance 1 from all others. Under "nan_euclidean", rows
  with no column in common are infinitely far apart.
- The metric names "pyfunc" and "sokalmichener" are refused: pass the function itself, or
  "rogerstanimoto".
- y must be dense, and there is no `radius` attribute.
