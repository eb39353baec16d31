"""How well a tree predicts a labelled table."""

import math
from collections.abc import Mapping
from typing import final

import attrs
import numpy as np

from frozentree._apply.labelled import Labelled, require_known_labels
from frozentree._apply.predicting import probabilities
from frozentree._apply.routed_rows import arrays_of, stops_of
from frozentree._apply.scores import auc, brier_scale, log_loss
from frozentree._apply.unseen import decided_by_unseen
from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.criteria import row_losses
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._model.cells import Cell
from frozentree._model.errors import DataError, TreeError
from frozentree._model.frozendict import FrozenDict, frozen
from frozentree._model.losses import named_score
from frozentree._model.tree import Tree, derived
from frozentree._table.raw_columns import Array
from frozentree._table.typed_table import TypedTable

_MOST_CLASSES_IN_FULL = 1000


def _frozen_rows(rows: Mapping[Cell, Mapping[Cell, float]]) -> Mapping[Cell, Mapping[Cell, float]]:
    return FrozenDict({key: FrozenDict(row) for key, row in rows.items()})


@final
@attrs.frozen
class Evaluation:
    """A tree's scores on a table, with the rows weighted. They are defined as in scikit-learn.

    A classifier has `accuracy`, `error`, `auc`, `log_loss`, `brier` and `cost`. A regression tree
    has `rmse`, `mae` and `r2`. Asking for one of the other kind is an error. `scores` has them by
    name. `unseen` is the weight of the rows that a category unseen in training sent on their way.

    `confusion[actual][predicted]` is the weight of those rows. `pandas.DataFrame(confusion)` is
    indexed in the same way, so it has a column for each actual class. With over 1,000 classes, the
    zeros are left out.
    """

    weight: float
    scores: Mapping[Cell, float] = attrs.field(converter=frozen)
    confusion: Mapping[Cell, Mapping[Cell, float]] = attrs.field(converter=_frozen_rows)
    unseen: float = attrs.field(default=0.0, kw_only=True)
    is_weighted: bool = attrs.field(default=False, kw_only=True, eq=False, repr=False)

    def _score(self, name: str) -> float:
        if name not in self.scores:
            raise TreeError(f"This kind of tree has no {name}. Its scores are {self.scores}.")
        return self.scores[name]

    @property
    def accuracy(self) -> float:
        """The share of rows predicted rightly."""
        return self._score("accuracy")

    @property
    def error(self) -> float:
        """The share of rows predicted wrongly."""
        return self._score("error")

    @property
    def auc(self) -> float:
        """The area under the ROC curve; or the mean of each class's against the rest, if over two.

        The mean is over the classes that the rows have.
        """
        if self.confusion and "auc" not in self.scores:
            raise DataError("These rows are all of one class, so they have no AUC.")
        return self._score("auc")

    @property
    def log_loss(self) -> float:
        """The mean of -ln(the true class's probability). A probability of 0 counts as 2.2e-16."""
        return self._score("log_loss")

    @property
    def brier(self) -> float:
        """The squared error of the probability; summed over the classes, if there are over two."""
        return self._score("brier")

    @property
    def precision(self) -> Mapping[Cell, float]:
        """For each class, the share of the rows predicted as it that are of it, or 0 if none."""
        totals = dict.fromkeys(self.confusion, 0.0)
        for row in self.confusion.values():
            for label, weight in row.items():
                totals[label] += weight
        return self._hits_over("precision", totals)

    @property
    def recall(self) -> Mapping[Cell, float]:
        """For each class, the share of its rows that are predicted as it, or 0 if it has none."""
        totals = {label: sum(row.values()) for label, row in self.confusion.items()}
        return self._hits_over("recall", totals)

    def _hits_over(self, name: str, totals: Mapping[Cell, float]) -> Mapping[Cell, float]:
        if not totals:
            raise TreeError(f"A regression tree has no {name}. Its scores are {self.scores}.")
        return FrozenDict({c: self.confusion[c].get(c, 0.0) / (totals[c] or 1) for c in totals})

    @property
    def cost(self) -> float:
        """The error, with each miss counted at the cost that the tree was grown with."""
        return self._score("cost")

    @property
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return self._score("rmse")

    @property
    def mae(self) -> float:
        """The mean absolute error."""
        return self._score("mae")

    @property
    def r2(self) -> float:
        """The share of variance explained. On a constant target it is 1 if exact, or else 0."""
        return self._score("r2")

    @property
    def poisson_deviance(self) -> float:
        """The mean Poisson deviance, for a tree with that loss."""
        return self._score("poisson_deviance")

    @property
    def pinball_loss(self) -> float:
        """The mean pinball loss, for a tree that predicts a `Quantile`."""
        return self._score("pinball_loss")

    def __str__(self) -> str:
        rows = f"on {self.weight:,.10g} row" + "s" * (self.weight != 1)
        if self.is_weighted:
            rows = f"on a weight of {self.weight:,.10g}"
        if self.unseen:
            rows += f", {self.unseen:,.10g} decided by an unseen category"
        if not self.confusion:
            names = {"poisson_deviance": "Poisson deviance", "pinball_loss": "pinball loss"}
            by_loss = "".join(
                f"{names[n]} {self.scores[n]:.4g}, " for n in names if n in self.scores
            )
            return f"{by_loss}RMSE {self.rmse:.4g}, MAE {self.mae:.4g}, R2 {self.r2:.3f} {rows}"
        cost = f", cost {self.cost:.4g}" if self.cost != self.error else ""
        area = f", AUC {self.auc:.3f}" if "auc" in self.scores else ""
        losses = f"log loss {self.log_loss:.3f}, Brier {self.brier:.3f}{cost}"
        return f"accuracy {self.accuracy:.1%}{area}, {losses} {rows}"


def evaluation_of(tree: Tree, rows: Labelled) -> Evaluation:
    columns, table = rows
    require_known_labels(tree, table)
    stops = stops_of(tree, columns, len(table.y))
    weights = table.row_weights()
    unseen = float(weights[decided_by_unseen(tree, columns, stops)].sum())
    if tree.target.classes:
        scores, confusion = _classification(tree, table, stops, weights)
    else:
        scores, confusion = _regression(tree, table, stops, weights), {}
    return Evaluation(float(weights.sum()), scores, confusion, unseen=unseen)


def _regression(tree: Tree, table: TypedTable, stops: Ints, weights: Floats) -> dict[str, float]:
    predictions = arrays_of(tree).values.take(stops)
    misses = table.y - predictions
    centred = table.y - table.y[0]
    rmse = _root_mean_square(misses, weights)
    deviation = _root_mean_square(centred - _mean(centred, weights), weights)
    r2 = 1 - (rmse / deviation) * (rmse / deviation) if deviation else float(not rmse)
    scores = {"rmse": rmse, "mae": _mean(np.abs(misses), weights), "r2": r2}
    if tree.target.loss not in ("squared_error", "absolute_error"):
        loss = _mean(row_losses(tree.target, table.y, predictions), weights)
        scores |= named_score(tree.target.loss, loss)
    return scores


def _root_mean_square(values: Floats, weights: Floats) -> float:
    """The values are scaled to about 1 first, so that their squares stay within range."""
    unit = math.ldexp(0.5, math.frexp(np.abs(values).max())[1])
    return unit * math.sqrt(_mean((values / unit) ** 2, weights))


def _mean(values: Array, weights: Floats) -> float:
    return float((values * weights).sum() / weights.sum())


def _classification(
    tree: Tree, table: TypedTable, stops: Ints, weights: Floats
) -> tuple[dict[str, float], dict[Cell, dict[Cell, float]]]:
    """The scores and the confusion matrix. The rows of one node and class are scored as one."""
    classes, width = table.target.classes, len(table.target.classes)
    position = {label: at for at, label in enumerate(classes)}
    in_table = np.array([position[label] for label in tree.target.classes])
    matrix = derived(tree, probabilities)
    matrix = matrix._replace(classes=in_table[matrix.classes])
    groups, weights = _totals(stops.astype(np.int64) * width + table.y, weights)
    nodes, truths = np.divmod(groups, width)
    answers = in_table[arrays_of(tree).values[nodes].astype(np.intp)]
    keys = matrix.rows * width + matrix.classes
    given = _looked_up(keys, matrix.values, groups)
    squares = np.bincount(matrix.rows, matrix.values**2)[nodes] - 2 * given + 1
    wrong = answers != truths
    scores = {
        "accuracy": _mean(~wrong, weights),
        "error": _mean(wrong, weights),
        "cost": _mean(wrong * table.class_costs()[truths], weights),
        "brier": _mean(squares, weights) * brier_scale(width),
        "log_loss": float(log_loss(given[:, None], weights[:, None]).sum() / weights.sum()) + 0.0,
    }
    if truths.min() < truths.max():
        hits = _looked_up(groups, weights, keys)
        others = np.bincount(nodes, weights, len(matrix.sizes))[matrix.rows] - hits
        scores["auc"] = _mean_auc(matrix, hits, others, np.bincount(truths, weights, width))
    zeros = dict.fromkeys(classes if width <= _MOST_CLASSES_IN_FULL else (), 0.0)
    confusion = {label: dict(zeros) for label in classes}
    for pair, weight in zip(*_totals(truths * width + answers, weights), strict=True):
        confusion[classes[pair // width]][classes[pair % width]] = float(weight)
    return scores, confusion


def _totals(keys: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The different keys in order, and the weight of each."""
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, weights)


def _looked_up(keys: Ints, values: Floats, wanted: Ints) -> Floats:
    """The value of each wanted key, or 0 if it is not among `keys`, which are in order."""
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    found: Floats = values[places] * (keys[places] == wanted)
    return found


def _mean_auc(matrix: ClassMatrix, hits: Floats, others: Floats, totals: Floats) -> float:
    """`hits` and `others` have, for each entry, its node's weight of that class and of the rest.

    The nodes that have no entry for a class give it a probability of 0, so they count as one.
    """
    order, areas = matrix.classes.argsort(), []
    edges = matrix.classes[order].searchsorted(np.arange(len(totals) + 1))
    for label in [1] if len(totals) == 2 else np.flatnonzero(totals).tolist():
        entries = order[edges[label] : edges[label + 1]]
        counts = np.column_stack([others[entries], hits[entries]])
        rest = np.array([np.delete(totals, label).sum(), totals[label]]) - counts.sum(axis=0)
        shares = np.append(matrix.values[entries], 0.0)
        areas.append(auc(np.column_stack([1 - shares, shares]), np.vstack([counts, rest.clip(0)])))
    return float(np.mean(areas))
