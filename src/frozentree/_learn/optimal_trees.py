"""`optimal_tree`: the best tree of a small size, and the report of what was proved about it."""

from collections.abc import Callable
from typing import Any, Unpack, final

import attrs

from frozentree._engine.criteria import gini, squared_error
from frozentree._engine.growing import Grower
from frozentree._engine.kernels.structs import SUBSETS, SearchOptions
from frozentree._engine.optimal.chains import MOST_LEVELS
from frozentree._engine.optimal.improving import MOST_DEPTH, Proof, optimised
from frozentree._engine.optimal.subproblems import Size
from frozentree._engine.packing import pack, ranges_of
from frozentree._explain.wording import counted
from frozentree._learn.job import Start, limited, progress_bar, table_for
from frozentree._learn.options import (
    Options,
    Task,
    check_number,
    check_options,
    chosen,
    refuse_options,
)
from frozentree._model.errors import OptionError
from frozentree._model.tree import Tree
from frozentree._model.walking import leaves
from frozentree._table.containers import Data
from frozentree._table.typed_columns import ReadOptions
from frozentree._threads import ThreadPool

EFFORT_STEPS = 7_000_000_000
"""The work that `effort=1` allows."""
_DEFAULT_DEPTH = 3


@final
@attrs.frozen
class Optimality:
    """The tree that `optimal_tree` gives, and what is known of the best one.

    `loss` is the total on the training rows: the weight of the errors, times any costs, or the
    squared error. No tree within the limits has less than `lower_bound`. `shortfall` says why the
    tree is not `proved` to be the best, and is empty if it is.
    """

    tree: Tree = attrs.field(repr=False)
    loss: float
    lower_bound: float
    shortfall: str = ""

    @property
    def proved(self) -> bool:
        return not self.shortfall

    def __str__(self) -> str:
        size = counted(len(leaves(self.tree)), "leaf", "leaves")
        found = f"{size} with a training loss of {self.loss:,.7g}"
        if self.proved:
            return f"{found}, proved optimal"
        bound = f"; no tree has under {self.lower_bound:,.7g}" if self.lower_bound > 0 else ""
        return f"{found}, not proved: {self.shortfall}{bound}"


def optimal_tree(
    data: Data,
    y: Any = None,
    *,
    task: Task = "classification",
    effort: float = 1,
    **options: Unpack[Options],
) -> Tree:
    """The binary tree of least training loss, of those within `max_depth` and `max_leaves`.

    `max_depth` is 3 unless it is given; `None` leaves only `max_leaves`. The loss is the weight of
    the errors, times any `costs`, or for `task="regression"` the squared error. Of equal trees it
    is the one with the fewest leaves, then the first column and the lowest threshold.

    `effort` bounds the work: 1 is about ten seconds at most. If that runs out, the tree is the best
    that was found, which is no worse than the greedy one. `optimal_report` says whether it did.

    >>> xor = [(0, 0, "no"), (0, 1, "yes"), (1, 0, "yes"), (1, 1, "no")]
    >>> len(leaves(optimal_tree(xor, max_depth=2)))
    4
    """
    return optimal_report(data, y, task=task, effort=effort, **options).tree


def optimal_report(
    data: Data,
    y: Any = None,
    *,
    task: Task = "classification",
    effort: float = 1,
    **options: Unpack[Options],
) -> Optimality:
    """As `optimal_tree`, with its loss, whether it is proved to be the best, and a lower bound."""
    check_options(options)
    check_number("effort", effort, 0)
    refuse_options(options, "an optimal tree", "monotonic", "start", "min_gain", "bins")
    regression = chosen("task", task, {"classification": False, "regression": True})
    size = _size(options.get("max_depth", _DEFAULT_DEPTH), options.get("max_leaves"))
    table = table_for(data, y, options, ReadOptions(regression, keep_declared_order=True))
    start, budget = Start(table, options), EFFORT_STEPS * float(1 if effort is None else effort)
    search = limited(SearchOptions(max_depth=size.depth), options)
    with (
        ThreadPool(options.get("threads")) as pool,
        progress_bar(options, 100, "%") as advance,
    ):
        packed, roots = pack(table, SUBSETS, pool), ranges_of(start.root_of_row, start.depths)[1]
        grower = Grower(packed.copy(), squared_error if regression else gini, search, pool)
        greedy = grower.grow(roots, start.spare_leaves)
        report = advance and _in_percent(advance, budget)
        tree, [proof] = optimised(
            packed, greedy, roots, size, search.min_leaf, budget, pool, report
        )
    return Optimality(start.finished(tree), proof.loss, proof.lower_bound, _shortfall(proof))


def _shortfall(proof: Proof) -> str:
    reasons = []
    if not proof.has_all_splits:
        reasons.append(
            f"a column has too many categories to try every subset (at most {MOST_LEVELS})"
        )
    if not proof.is_complete:
        reasons.append("the effort ran out")
    if not proof.is_precise:
        reasons.append("the weights, costs or targets vary too widely to compare trees")
    return ", and ".join(reasons)


def _size(max_depth: int | None, max_leaves: int | None) -> Size:
    limits = [limit for limit in (max_depth, max_leaves and max_leaves - 1) if limit is not None]
    if not limits or (depth := int(min(limits))) > MOST_DEPTH:
        raise OptionError(
            f"An optimal tree needs a max_depth of at most {MOST_DEPTH}, or a max_leaves of at "
            f"most {MOST_DEPTH + 1}; got max_depth={max_depth} and max_leaves={max_leaves}."
        )
    return Size(depth, int(max_leaves or 2**depth)).tight()


def _in_percent(advance: Callable[[int], object], budget: float) -> Callable[[int], None]:
    """A function that is told of steps, and advances a bar by whole percents of the budget."""
    done = shown = 0

    def report(steps: int) -> None:
        nonlocal done, shown
        done += steps
        percent = int(100 * done / max(budget, done, 1))
        advance(percent - shown)
        shown = percent

    return report
