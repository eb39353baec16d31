"""Optimal trees as one more recipe, where the limits ask for a small tree."""

from frozentree._engine.kernels.structs import SearchOptions
from frozentree._engine.optimal.improving import optimised
from frozentree._engine.optimal.subproblems import Size
from frozentree._learn.options import Options
from frozentree._learn.tune.forest import Forest
from frozentree._table.typed_table import TypedTable

_SMALL_DEPTH, _SMALL_LEAVES = 4, 16
_LEAST_ROWS = 1000
"""On fewer, an optimal tree overfits, and wins the cross-validation only by luck."""
SEARCH_STEPS = 1_500_000_000
"""The work of searching all the folds together, and again for the final tree."""


def is_small(table: TypedTable, options: Options) -> bool:
    """Whether the limits are low for the rows, and the search can honour the other options."""
    depth, leaves = options.get("max_depth"), options.get("max_leaves")
    is_low = (depth is not None and depth <= _SMALL_DEPTH) or (
        leaves is not None and leaves <= _SMALL_LEAVES
    )
    if not is_low or len(table.y) < _LEAST_ROWS:
        return False
    is_free = options.get("start") is None and not options.get("min_gain")
    is_monotonic = any(feature.monotonic for feature in table.features)
    return is_free and not is_monotonic and table.target.loss == "squared_error"


def improved(greedy: Forest, steps: float) -> Forest:
    """For each tree, the one of least training error that so many steps find within the limits."""
    batch, training = greedy.batch, greedy.training
    search, spare = training.limited(SearchOptions()), training.spare_leaves
    size = Size(search.max_depth, 2**search.max_depth if spare is None else spare + 1)
    start = greedy.trees.cut(greedy.cuts(0.0, spare))
    limits = size, search.min_leaf, steps
    return Forest(batch, optimised(batch.packed, start, batch.roots, *limits, training.pool)[0])
