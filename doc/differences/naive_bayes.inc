Naive Bayes
-----------

- `GaussianNB` limits each column's smoothing by that column's range, so `epsilon_` has an entry for
  each column (see :ref:`gaussian-smoothing`). It reflects weights and all batches so far.
- `GaussianNB` leaves out a column that is constant in training. That shifts
  `predict_joint_log_proba` by the same amount for every class.
- In `GaussianNB`, a class without rows has the mean and variance of all rows. A variance that
  float64 cannot hold is an error, and `var_smoothing=0` still leaves variances just above 0.
- `CategoricalNB` takes values as labels, and lists them in `categories_`. Text, negative numbers
  and fractions are labels too: 1.2 and 1.7 are two categories, so bin measurements first.
- In `CategoricalNB`, a code that never occurs is no category unless `min_categories` adds it. A
  gap or an unseen label is no evidence.
- With `alpha=0`, an absent word of probability 0 contributes a factor of 1, and a row that is
  impossible in every class gets the prior. No probability is NaN.
- `BernoulliNB(binarize=None)` refuses training values outside 0 to 1.
- Fitted arrays and probabilities are float64 for any input, and every model has `class_log_prior_`.
- `feature_log_prob_` is computed from the counts, and cannot be set.
