Kernel support vector machines
------------------------------

- `max_iter` and `n_iter_` count working sets, each of which changes up to hundreds of
  multipliers, where libsvm counts steps that change two.
- `cache_size` bounds a working set's matrices, and a costly kernel that is stored whole. There is no
  cache of rows.
- `tol` becomes relative where the decision values vary by less than 1, as with a small C or tiny
  targets.
- `gamma="scale"` counts each row by its weight. For `"rbf"` it leaves out the differences between
  the columns' means if their variance is over 100 times that within the columns, so that an origin
  such as a year's does not flatten the kernel.
- `kernel="exponential"`, `C=np.inf`, `margin_`, `dual_gap_`, `gamma_` and `slack` are additions.
- `probability=True` is not deprecated, and `predict` then returns the most probable class, which
  near the boundary can differ from the sign of `decision_function`.
- A class whose rows all have zero weight is left out of `classes_`. `class_weight="balanced"`
  balances the classes' total sample weights.
- Equal rows share their multiplier in proportion to their weights, so all or none of them are
  support vectors.
- A callable kernel is called on blocks of rows, and `support_vectors_` is kept for it.
