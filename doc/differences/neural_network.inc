Neural networks
---------------

- Inputs and numeric targets are standardised unless `standardize=False`. `alpha`, the learning rate
  and `loss_` refer to those units, while `coefs_` and `intercepts_` are in the caller's.
- Training is in float32 unless `dtype="float64"`, and L-BFGS always in float64. Fitted weights and
  predictions are float64 for any input.
- A regressor's `tol` is relative to the variance of y. Its loss is summed over several outputs, as
  its gradient is.
- A diverging run raises `ValueError`, also when its weights are still finite.
- Ctrl-C raises `KeyboardInterrupt` and leaves the earlier model.
- Small whole-number sample weights count as visits to the row, so they lengthen an epoch. Other
  weights are scaled to average 1, except under L-BFGS.
- Early stopping also counts a falling validation loss as improvement, and breaks ties in the score
  by that loss. It sets aside distinct rows, by class for any number of classes, and works with
  L-BFGS too.
- `warm_start` keeps the optimiser's momentum, and refuses a change of architecture.
- `loss_curve_` and `validation_scores_` are read-only views of `history_`, and exist under L-BFGS.
- A `batch_size` above the number of rows means all of them, without a warning.
- The first weights of logistic layers are drawn from the same range as those of the others.
- A classifier fitted on one class has one column of probabilities.
- `verbose` shows a progress bar.
- `l1_ratio`, `dropout`, `augment`, `max_grad_norm`, `standardize`, `dtype`, and for classifiers
  `loss` and `class_weight`, are additions.
