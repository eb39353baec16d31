"""The laws of decision trees, as functions that raise an `AssertionError` when one is broken.

Laws 1 to 6 and 12 take a learner, a `Table`, and the `Recipe` that the learner claims to follow.
Laws 7 to 9 and 11 take any tree, and law 10 any function. `check_learner` tries a greedy learner on
drawn tables.
"""

from frozentree.reference.candidates import Recipe
from frozentree.testing._checking import check_learner, check_table
from frozentree.testing._comparing import trees_match
from frozentree.testing._learner_laws import (
    error_is_least,
    only_order_matters,
    splits_are_best,
    stats_and_limits_hold,
    tree_is_optimal,
    tree_is_repeatable,
    weights_are_repeats,
)
from frozentree.testing._tree_laws import (
    arguments_are_unchanged,
    predictions_agree,
    pruning_only_shrinks,
    saving_loses_nothing,
    tree_is_monotonic,
)

__all__ = [
    "Recipe",
    "arguments_are_unchanged",
    "check_learner",
    "check_table",
    "error_is_least",
    "only_order_matters",
    "predictions_agree",
    "pruning_only_shrinks",
    "saving_loses_nothing",
    "splits_are_best",
    "stats_and_limits_hold",
    "tree_is_monotonic",
    "tree_is_optimal",
    "tree_is_repeatable",
    "trees_match",
    "weights_are_repeats",
]
