Trees and ensembles
-------------------

- Trees compare float64 values, so any two distinct ones can be split. Splits that are equally
  good but for rounding tie, and the same `random_state` settles ties and draws rows differently than in scikit-learn.
- `categorical_features` defaults to `"from_dtype"`, and works for any number of classes or outputs.
  At a split on categories, `tree_.threshold` is NaN. `max_bins` is new. `monotonic_cst` is refused.
- Where a node saw no gap in training, gaps follow the side with more weight, not more rows.
- Nodes are numbered depth first also with `max_leaf_nodes`. Fractions in `min_samples_*` refer to
  the rows of positive weight. `check_input` changes nothing.
- `export_text` uses the columns' names by default, and shows very small numbers with an exponent.
- A forest takes a list as `criterion`, and `voting`. Its trees predict the caller's labels, not
  their positions; so do the members of bagging, voting and stacking.
- Small whole-number weights raise a bootstrap's number of draws, and other weights are relative: a
  fractional `max_samples` is then a share of the rows, not of the weights' sum.
- `oob_score_` is weighted, and skips rows that no member left out. Their predictions are NaN.
- Gradient boosting takes gaps and `l2_regularization`. It halves a long Newton step that would raise
  its leaf's loss, and moves no score by over 30 a round. A regressor's `tol` is relative. The
  default `init_` is a tree of one leaf. `apply` returns integers.
- AdaBoost passes its learner weights that keep their first total, not a total of 1, so the first
  round is the learner alone. It draws rows for a learner without `sample_weight`. It has `verbose`.
- AdaBoost and bagging pass a DataFrame on as it is. Bagging draws a sample of one class again, sorts
  `estimators_features_`, and takes `predict_log_proba` from the mean of `predict_proba`.
- `StackingRegressor`'s default final estimator is `Ridge`, with the variance of y as its penalty,
  not `RidgeCV`. Neither default final estimator depends on the unit of the weights.
