"""Frozen nodes as an `ArrayTree`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import attrs
import numpy as np

from frozentree._engine.array_tree import ArrayTree, new_splits
from frozentree._engine.bulk import objects
from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.encoding import Encoding
from frozentree._engine.node_stats import ClassStats, MomentStats, NodeStats
from frozentree._model.cells import EXACT_INTEGERS, Cell, in_order
from frozentree._model.checks import splits_by_feature, tested_values
from frozentree._model.columns import Feature
from frozentree._model.conditions import AtMost
from frozentree._model.losses import Loss, quantile_level
from frozentree._model.nodes import (
    BinarySplit,
    Leaf,
    MultiwaySplit,
    Split,
    level_by_level,
    probabilities_of,
)
from frozentree._model.tree import Tree


def from_nodes(tree: Tree) -> ArrayTree:
    arrays = splits_from_nodes(tree, {})
    nodes, index = arrays.nodes.tolist(), {c: at for at, c in enumerate(tree.target.classes)}
    leaves = [node if type(node) is Leaf else getattr(node, "default", None) for node in nodes]
    answers = [index.get(leaf.prediction, leaf.prediction) if leaf else 0 for leaf in leaves]
    return attrs.evolve(
        arrays,
        stats=_stats([node.stats for node in nodes], index, tree.target.loss),
        values=np.array(answers, dtype=float),
        probabilities=_probabilities(nodes, leaves, index),
    )


def splits_from_nodes(tree: Tree, more_levels: Mapping[str, Iterable[Cell]]) -> ArrayTree:
    """Without stats or values. `more_levels` has untested cells that need codes of their own."""
    nodes: list[Any] = level_by_level(tree.root)
    by_feature = splits_by_feature(nodes)
    encodings = tuple(
        _encoding(feature, by_feature[feature.name], more_levels.get(feature.name, ()))
        for feature in tree.features
        if feature.name in by_feature
    )
    place = {encoding.feature.name: at for at, encoding in enumerate(encodings)}
    splits, n_children = [(-1, 0, 0, False, False, 0.0)] * len(nodes), [0] * len(nodes)
    keys: list[float] = []
    for at, node in enumerate(nodes):
        if type(node) is Leaf:
            continue
        feature, is_multiway = place[node.feature], type(node) is MultiwaySplit
        n_children[at], code = len(node.branches) if is_multiway else 2, encodings[feature].code
        if not is_multiway and type(test := node.condition) is AtMost:
            splits[at] = feature, 0, 0, False, test.missing, code(test.threshold)
        else:
            codes = [*map(code, in_order(tested_values(node)))]
            splits[at] = feature, len(keys), len(keys) + len(codes), is_multiway, False, 0.0
            keys += codes
    fields = new_splits(len(nodes))
    for field, values in zip(fields, np.array(splits, dtype=float).T, strict=True):
        field[:] = values
    return ArrayTree(
        encodings=encodings,
        target=tree.target,
        n_children=np.array(n_children),
        splits=fields,
        keys=np.array(keys, dtype=float),
        stats=MomentStats(*np.full((3, len(nodes)), math.nan)),
        values=np.zeros(len(nodes)),
        nodes=objects(nodes),
    )


def _encoding(feature: Feature, splits: Sequence[Split], more: Iterable[Cell]) -> Encoding:
    tested: list[Any] = [v for split in splits for v in tested_values(split) if v is not None]
    thresholds = sum(type(s) is BinarySplit and type(s.condition) is AtMost for s in splits)
    are_floats = feature.holds == "number" and all(
        type(value) is float or abs(value) <= EXACT_INTEGERS for value in tested
    )
    if are_floats and thresholds == len(tested) and not more:
        return Encoding(feature)
    return Encoding(feature, tuple(in_order({*tested, *more} - {None})))


def _stats(stats: Sequence[Any], index: Mapping[Cell, int], loss: Loss) -> NodeStats:
    if not index:
        size = 3 if loss == "squared_error" else 5 if quantile_level(loss) else 4
        fields = attrgetter(*("weight", "mean", "variance", "loss", "quantile")[:size])
        rows = np.array([fields(s) if s else (None,) * size for s in stats], dtype=float)
        rows[np.isnan(rows).any(axis=1)] = math.nan
        return MomentStats(*rows.T.copy())
    counts = _class_matrix([s.per_class.items() if s else () for s in stats], index)
    return ClassStats(np.where([s is None for s in stats], math.nan, counts.sums()), counts)


def _probabilities(
    nodes: Sequence[Any], leaves: Sequence[Leaf | None], index: Mapping[Cell, int]
) -> ClassMatrix | None:
    """A default has its own unless it has the stats of its split."""
    rows = [
        probabilities_of(leaf).items()
        if leaf and (leaf.probabilities or (leaf is not node and leaf.stats != node.stats))
        else ()
        for node, leaf in zip(nodes, leaves, strict=True)
    ]
    return _class_matrix(rows, index) if index and any(rows) else None


def _class_matrix(rows: Sequence[Any], index: Mapping[Cell, int]) -> ClassMatrix:
    pairs = list(chain.from_iterable(rows))
    return ClassMatrix(
        np.cumsum([0, *map(len, rows)]),
        np.array([index[label] for label, _ in pairs], dtype=np.int64),
        np.array([amount for _, amount in pairs], dtype=float),
    )
