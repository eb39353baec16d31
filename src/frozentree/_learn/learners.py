"""The learners that grow a full tree: ID3, CART and the regression tree."""

from typing import Any, NamedTuple, Unpack

from frozentree._database.large_table import LargeTable
from frozentree._database.remote_table import RemoteTable, training_table
from frozentree._engine.criteria import regression_criterion, user_impurity
from frozentree._engine.jit.user_function import UserFunction
from frozentree._engine.kernels.structs import (
    SUBSETS,
    Criterion,
    SearchOptions,
)
from frozentree._learn.constraining import with_loss
from frozentree._learn.job import SPLITS, Start, grow, limited, progress_bar, scoring, table_for
from frozentree._learn.options import (
    CriterionName,
    Impurity,
    Options,
    Splits,
    check_options,
    checked_loss,
    chosen,
)
from frozentree._learn.textbook import entropy, gini
from frozentree._model.errors import OptionError
from frozentree._model.losses import Loss
from frozentree._model.messages import shown
from frozentree._model.tree import Tree
from frozentree._table.containers import Data
from frozentree._table.typed_columns import ReadOptions
from frozentree._table.typed_table import TypedTable
from frozentree._threads import ThreadPool


def id3(
    data: Data,
    y: Any = None,
    *,
    criterion: CriterionName | Impurity = "entropy",
    splits: Splits = "multiway",
    **options: Unpack[Options],
) -> Tree:
    """The textbook tree: information gain, a branch for each category, unpruned.

    A column of at most 20 different whole numbers is read as categories. See `Options`.

    >>> from frozentree.datasets import play_tennis
    >>> id3(play_tennis()).root.feature
    'Outlook'
    """
    return _learn(data, y, _classifier(criterion), splits, options, id3=True)


def cart(
    data: Data,
    y: Any = None,
    *,
    criterion: CriterionName | Impurity = "gini",
    splits: Splits = "subsets",
    **options: Unpack[Options],
) -> Tree:
    """A binary tree by Gini, with thresholds and category subsets, unpruned. See `Options`.

    `criterion` may be a pure function that gives a node's impurity from an array of its class
    weights, in the order of the tree's classes.

    >>> cart([(0.1, "A"), (0.2, "B")]).root.condition
    AtMost(threshold=0.15, missing=False)
    """
    return _learn(data, y, _classifier(criterion), splits, options)


def regression_tree(
    data: Data,
    y: Any = None,
    *,
    criterion: Loss = "squared_error",
    splits: Splits = "subsets",
    **options: Unpack[Options],
) -> Tree:
    """As `cart`, for a target that is an amount. See `Options`.

    `criterion` is "squared_error" for means, "poisson" for counts and rates, "absolute_error" for
    medians, or a `Quantile`.

    >>> regression_tree([(1, 10), (2, 12), (3, 30)], max_depth=1).root.left.prediction
    11.0
    """
    return _learn(data, y, _regressor(criterion), splits, options)


class _Objective(NamedTuple):
    """What `criterion=` asks for."""

    criterion: Criterion
    search: SearchOptions = SearchOptions()
    loss: Loss | None = None
    impurity: UserFunction | None = None


def _classifier(criterion: CriterionName | Impurity) -> _Objective:
    if criterion is gini or criterion is entropy:  # These would take the weights for labels.
        return _Objective(*scoring(criterion.__name__))
    if callable(criterion):
        return _Objective(user_impurity, impurity=UserFunction(criterion))
    return _Objective(*scoring(criterion))


def _regressor(loss: Loss) -> _Objective:
    return _Objective(regression_criterion(checked_loss(loss)), loss=loss)


def _learn(
    data: Data, y: Any, goal: _Objective, splits: Splits, options: Options, *, id3: bool = False
) -> Tree:
    kind = chosen("splits", splits, SPLITS)
    reading = ReadOptions(goal.loss is not None, id3, kind == SUBSETS)
    check_options(options)
    if remote := training_table(data, y, options):
        if not remote.fits:
            return _learn_in_database(remote, goal, kind, reading, options)
        data = remote.fetch()
    table = table_for(data, y, options, reading)
    start = Start(with_loss(table, goal.loss) if goal.loss else table, options)
    grown = grow(start, goal.criterion, kind, goal.search, options, impurity=goal.impurity)
    return start.finished(grown)


def _learn_in_database(
    remote: RemoteTable, goal: _Objective, splits: int, reading: ReadOptions, options: Options
) -> Tree:
    from frozentree._database.binning import binned  # These need PyArrow.
    from frozentree._database.level_growth import LevelGrower

    needs_rows = {
        "max_leaves": options.get("max_leaves") is not None,
        "monotonic": bool(options.get("monotonic")),
        f"criterion={shown(goal.loss)}": goal.loss not in (None, "squared_error"),
    }
    if option := next(filter(needs_rows.get, needs_rows), None):
        pruning = ", or grow with max_depth and then prune(tree, max_leaves=...)"
        raise OptionError(
            f"{option} needs all the rows in memory, but the {remote.rows:,} in "
            f"{remote.source.name} do not fit. Raise memory={pruning * (option == 'max_leaves')}."
        )

    def read(rows: Data, reading: ReadOptions) -> TypedTable:
        return Start(table_for(rows, None, options, reading), options).table  # It checks `start`.

    large, search = LargeTable(remote, bool(reading.regression)), limited(goal.search, options)
    bins = binned(large, read, reading, options.get("bins"))
    grower = LevelGrower(
        large, bins, goal.criterion, splits, search, options.get("start"), goal.impurity
    )
    with (
        ThreadPool(options.get("threads")) as pool,
        progress_bar(options, large.rows, "row") as report,
    ):
        return grower.grow(pool, report)
