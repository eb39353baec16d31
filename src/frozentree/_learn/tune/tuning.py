"""`tune`: the tree that generalises best, and the report of how it was chosen."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, Unpack, final, get_args

import attrs
import numpy as np

from frozentree._apply.routed_rows import arrays_of
from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.criteria import CLASS_CRITERIA
from frozentree._engine.node_stats import MomentStats
from frozentree._engine.packing import is_unordered
from frozentree._engine.to_nodes import to_tree
from frozentree._explain.wording import counted
from frozentree._learn.constraining import with_loss
from frozentree._learn.job import Start, progress_bar, refitted_to, table_for, with_relative_weights
from frozentree._learn.options import Options, Task, checked_loss, chosen
from frozentree._learn.tune.batches import Training
from frozentree._learn.tune.folds import Sample, canonical, validation
from frozentree._learn.tune.lookahead import looked_ahead
from frozentree._learn.tune.selection import (
    CLASSIFIERS,
    OPTIMAL,
    REGRESSORS,
    Method,
    Metric,
    best_choice,
)
from frozentree._learn.tune.small_trees import SEARCH_STEPS, improved, is_small
from frozentree._model.cells import Cell
from frozentree._model.checks import distinct_nodes
from frozentree._model.columns import Target
from frozentree._model.errors import OptionError
from frozentree._model.frozendict import frozen
from frozentree._model.losses import Loss
from frozentree._model.nodes import Leaf
from frozentree._model.tree import Tree
from frozentree._model.walking import leaves, root_of
from frozentree._table.containers import Data
from frozentree._table.typed_columns import Column, ReadOptions
from frozentree._table.typed_table import TypedTable
from frozentree._threads import ThreadPool

PerRow: TypeAlias = str | Iterable[Any] | None

_MANY_CATEGORIES = 20


@final
@attrs.frozen
class Tuning:
    """The tree that `tune` gives, and how it was chosen.

    `alpha` is what a leaf must save in mean log loss, or in the mean regression loss. `shrinkage`
    is the weight, in rows, with which each estimate is drawn towards its parent's. `scores` are
    on held-out rows: `error`, `log_loss` and `brier`, with `auc` for two classes and `cost` if
    there are costs; or else `rmse` or the criterion's own. They picked the winner, so they flatter
    it a little. `validation` says how the rows were held out.
    """

    tree: Tree = attrs.field(repr=False)
    recipe: str
    alpha: float
    shrinkage: float
    scores: Mapping[Cell, float] = attrs.field(converter=frozen)
    validation: str = attrs.field(default="", kw_only=True)

    def __str__(self) -> str:
        scores = ", ".join(f"{name} {score:.4g}" for name, score in self.scores.items())
        size = counted(len(leaves(self.tree)), "leaf", "leaves")
        how = f"cross-validated {self.validation}".rstrip()
        return (
            f"{size} by {self.recipe}, alpha {self.alpha:.3g}, shrinkage {self.shrinkage:g}; "
            + (f"{how}: {scores}" if scores else "too few rows to be cross-validated")
        )


def tune(
    data: Data,
    y: Any = None,
    *,
    task: Task | None = None,
    criterion: Loss | None = None,
    metric: Metric | None = None,
    groups: PerRow = None,
    time: PerRow = None,
    **options: Unpack[Options],
) -> Tree:
    """The tree that generalises best, within any limits given. `tune_report` says what was chosen.

    task:       inferred from the target, unless that has from 11 to 100 different whole numbers.
    criterion:  the loss of a regression, as for `regression_tree`.
    metric:     the score that selects a classifier. By default, log loss plus error.
    groups:     a column's name, or a value for each row. The rows of a group stay in one fold.
    time:       the same. Trees are scored only on rows later than those that they were grown on.

    `weights` are scaled to average 1, since their scale is no evidence; `repeats` are not. Under
    the Poisson loss, `min_leaf` and the stats stay in the unit of the weights, which are exposures.

    >>> from frozentree.datasets import penguins
    >>> len(leaves(tune(penguins(), max_leaves=3)))
    3
    """
    return tune_report(
        data, y, task=task, criterion=criterion, metric=metric, groups=groups, time=time, **options
    ).tree


def tune_report(
    data: Data,
    y: Any = None,
    *,
    task: Task | None = None,
    criterion: Loss | None = None,
    metric: Metric | None = None,
    groups: PerRow = None,
    time: PerRow = None,
    **options: Unpack[Options],
) -> Tuning:
    """As `tune`, with the choices that it made and their cross-validated scores."""
    is_for_classes = callable(criterion) or criterion in (*CLASS_CRITERIA, "gain_ratio")
    if is_for_classes or (criterion is not None and task == "classification"):
        raise OptionError("tune takes criterion= for regression. For classes it chooses its own.")
    loss = checked_loss(criterion or "squared_error")
    task = task or ("regression" if criterion else None)
    reading = ReadOptions(_is_regression(task, metric, options), keep_declared_order=True)
    table = table_for(data, y, options, reading, groups=groups, time=time)
    if metric == "auc" and (classes := len(table.target.classes)) > 2:
        raise OptionError(f'metric="auc" is for two classes, but there are {classes}.')
    given = with_loss(table, loss) if criterion else table
    table = canonical(with_relative_weights(given))
    # Exposures are scaled for the search like any weights, but the user's unit has a meaning.
    has_exposure = loss == "poisson" and given.weights is not None
    if has_exposure and (min_leaf := options.get("min_leaf")):
        scale = math.fsum(table.row_weights()) / math.fsum(given.row_weights())
        options = options | {"min_leaf": min_leaf * scale}
    methods = _greedy_methods(table.target)
    samples, how = validation(table, groups is not None)
    tried = (*methods, OPTIMAL) if samples and is_small(table, options) else methods
    steps = len(samples) * len(tried) + 1
    with ThreadPool(options.get("threads")) as pool, progress_bar(options, steps, "tree") as report:
        columns = [
            c for c in table.columns if _is_usable(c, table, methods, samples, options, pool)
        ]
        training = Training(table._replace(columns=columns), options, pool)
        method, shrinkage, alpha, _, scores = best_choice(training, tried, samples, metric, report)
        rows = np.arange(len(table.y))
        [batch] = training.batches(method.samples(training, [Sample(rows, rows[:0])]))
        forest = looked_ahead(batch, training.limited(method.search), alpha)
        if method.optimal:
            forest = improved(forest, SEARCH_STEPS)
        grown = forest.pruned(alpha, shrinkage)
    tree = _in_exposure(grown, given, options) if has_exposure else training.start.finished(grown)
    alpha /= math.fsum(training.weights)
    return Tuning(tree, method.name, alpha, shrinkage, scores, validation=how)


def _in_exposure(grown: ArrayTree, table: TypedTable, options: Options) -> Tree:
    """Finish a Poisson tree that was grown on scaled weights, in the unit of the table's own."""
    assert isinstance(grown.stats, MomentStats)
    weights = grown.stats.weights
    weights = weights * (math.fsum(table.row_weights()) / math.fsum(weights[: grown.n_roots]))
    grown = attrs.evolve(grown, stats=grown.stats._replace(weights=weights))
    tree = Start(table, options).finished(grown)
    measured, _ = refitted_to(tree, table)  # Scaling back has rounded the weights.
    return to_tree(attrs.evolve(measured, values=arrays_of(tree).values), tree.features)


def _greedy_methods(target: Target) -> tuple[Method, ...]:
    """Only squared error is denoised, since an ensemble's answers lack the spread of the rows."""
    if target.classes:
        return CLASSIFIERS
    if target.loss == "squared_error":
        return REGRESSORS
    name = target.loss.replace("_", " ") if isinstance(target.loss, str) else "pinball loss"
    return (REGRESSORS[-1]._replace(name=f"penalised {name}"),)


def _is_regression(task: Task | None, metric: Metric | None, options: Options) -> bool | None:
    """`None` leaves it to the target."""
    if metric is not None:
        chosen("metric", metric, dict.fromkeys(get_args(Metric)))
    if task is None:
        return None if metric is None and options.get("costs") is None else False
    regression = chosen("task", task, {"classification": False, "regression": True})
    if regression and metric:
        raise OptionError("metric= is for classes. Regression selects by its criterion.")
    return regression


def _is_usable(
    column: Column,
    table: TypedTable,
    methods: tuple[Method, ...],
    samples: list[Sample],
    options: Options,
    pool: ThreadPool,
) -> bool:
    """A column of many categories is used only if a split on it alone passes cross-validation.

    Its categories can be grouped to fit any noise, so its splits would crowd out the real ones.
    """
    if not is_unordered(column) or len(column.levels) - 1 <= _MANY_CATEGORIES:
        return True
    start = options.get("start")
    kept = () if start is None else distinct_nodes(root_of(start))
    if any(not isinstance(node, Leaf) and node.feature == column.feature.name for node in kept):
        return True
    alone = Training(table._replace(columns=[column]), {"max_depth": 1}, pool)
    choice = best_choice(alone, methods[-1:], samples)
    # A split that passes only once most of it is shrunk away has passed by luck.
    return choice.leaves > 1 and choice.shrinkage <= alone.weights.sum()
