"""Predictions for a whole table."""

import numpy as np

from frozentree._apply.routed_rows import arrays_of, stops_in
from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.jit.signatures import Floats
from frozentree._model.cells import EXACT_INTEGERS
from frozentree._model.routing import classes_of
from frozentree._model.tree import Tree, derived
from frozentree._table.containers import Data
from frozentree._table.raw_columns import Array


def predict_many(tree: Tree, data: Data) -> Array:
    """The label or number for each row. Text and dates come in an array of objects.

    >>> from frozentree import AtMost, BinarySplit, Leaf
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> predict_many(tree, [(25,), (41,)]).tolist()
    ['no', 'yes']
    """
    return derived(tree, _predictions).take(stops_in(tree, data))


def predict_proba_many(tree: Tree, data: Data) -> Floats:
    """A row of probabilities for each row, in the order of `tree.target.classes`."""
    width, stops = len(classes_of(tree)), stops_in(tree, data)
    reached = np.bincount(stops) > 0
    rows = derived(tree, probabilities).take(np.flatnonzero(reached)).dense(width)
    return rows.take((np.cumsum(reached) - 1).take(stops), axis=0)


def _predictions(tree: Tree) -> Array:
    values, classes = arrays_of(tree).values, tree.target.classes
    if not classes:
        return values
    kinds = set(map(type, classes))
    is_plain = kinds in ({bool}, {float}) or (
        kinds == {int} and all(abs(label) <= EXACT_INTEGERS for label in classes)
    )
    return np.array(classes, dtype=None if is_plain else object).take(values.astype(np.intp))


def probabilities(tree: Tree) -> ClassMatrix:
    return arrays_of(tree).shares()
