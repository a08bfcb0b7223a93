Drawing trees
-------------

- `plot_tree` uses the column names and the classes that the tree was fitted with, without being
  given them. It takes a Pipeline too, and `X` and `row` mark one row's path.
- Its branches are marked "yes" and "no", its colours are those of :mod:`skedu.plot`, and it returns
  only the nodes' boxes. It does not clear the axes.
- A node at `max_depth` that has children ends in "(...)", in place of a grey box for each child.
