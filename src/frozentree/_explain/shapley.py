"""SHAP values: how much each feature moves each row's prediction from the average."""

from typing import Any, final

import attrs
import numpy as np

from frozentree._apply.shap_arrays import attributions
from frozentree._engine.jit.signatures import Floats
from frozentree._explain.clauses import as_tuple
from frozentree._explain.wording import counted, table, value_words
from frozentree._model.cells import Cell
from frozentree._model.tree import Tree
from frozentree._table.containers import Data


def _read_only(values: Any) -> Floats:
    """A read-only copy, unless this is a view of an array that is read-only already."""
    array: Floats = np.asarray(values, dtype=float)
    if not isinstance(array.base, np.ndarray) or array.base.flags.writeable:
        array = array.copy()
    array.flags.writeable = False
    return array


@final
@attrs.frozen(eq=False, getstate_setstate=False)
class ShapValues:
    """Read-only arrays, shaped as in `shap.Explanation`.

    `values` is indexed by row and feature, and `base_values` by row. For a classifier, each has a
    last axis for the classes, which are the `output_names`. It prints the mean absolute values.
    """

    values: Floats = attrs.field(converter=_read_only)
    base_values: Floats = attrs.field(converter=_read_only)
    feature_names: tuple[str, ...] = attrs.field(converter=as_tuple)
    output_names: tuple[Cell, ...] = attrs.field(converter=as_tuple)

    def _key(self) -> tuple[object, ...]:
        arrays = self.values.shape, self.values.tobytes(), self.base_values.tobytes()
        return *arrays, self.feature_names, self.output_names

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ShapValues) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return ShapValues, (self.values, self.base_values, self.feature_names, self.output_names)

    def __str__(self) -> str:
        sizes = np.abs(np.atleast_3d(self.values)).sum(axis=0) / max(len(self.values), 1)
        lines = [
            (value_words(self.feature_names[at]), *(f"{size:.4g}" for size in sizes[at]))
            for at in np.argsort(-sizes.sum(axis=1), kind="stable")
        ]
        heading = [("", *map(value_words, self.output_names))] if self.output_names else []
        title = f"Mean absolute SHAP value over {counted(len(self.values), 'row', 'rows')}"
        return f"{title}\n{table(heading + lines, '<' + '>' * sizes.shape[1])}"


def shap_values(tree: Tree, data: Data) -> ShapValues:
    """Exact path-dependent TreeSHAP. A row's values and base value add up to its prediction.

    For a classifier, that is each class's probability. Where a feature is left out, a split on it
    gives the mean of its branches, weighted as in training, so every node needs its stats.

    >>> from frozentree import regression_tree
    >>> tree = regression_tree([(0, 0, 0), (0, 1, 0), (1, 0, 0), (1, 1, 80)])
    >>> found = shap_values(tree, [(1, 1)])
    >>> found.values.round(9).tolist(), found.base_values.tolist()
    ([[30.0, 30.0]], [20.0])
    """
    values, bases = attributions(tree, data)
    bases = np.tile(bases, (len(values), 1))
    if not tree.target.classes:
        values, bases = values[..., 0], bases[..., 0]
    return ShapValues(values, bases, [f.name for f in tree.features], tree.target.classes)
