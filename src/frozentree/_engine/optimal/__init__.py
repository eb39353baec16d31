"""The search for the tree of least loss within limits on its size.

From the bottom up:

- `chains` lists every split of some rows, and `problem` holds what each row adds to the loss.
- `stumps` scores the trees of depth 1 below 31 splits at once.
- `depth_two` solves the two lowest levels in a kernel, and `shallow` runs that kernel.
- `branch_and_bound` solves the levels above, at the cuts that `middle_cut` picks.
- `improving` applies that to ever larger subtrees of a greedy tree, which it holds as `partitions`.

A tree's *cost* is its loss plus a tiny amount for each leaf, so that the smallest of equal trees
wins. A row's *loss cap* is the most that it can add to the loss of any tree.
"""
