"""An `ArrayTree` as frozen nodes."""

from collections.abc import Iterable, Mapping
from itertools import islice, repeat
from typing import Any

import attrs
import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.bulk import deduplicated, fill, made, maps, objects
from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.from_nodes import from_nodes
from frozentree._engine.jit.signatures import Ints
from frozentree._engine.level_order import joined_ranges
from frozentree._engine.node_stats import MomentStats
from frozentree._model.collector import collector_paused
from frozentree._model.columns import Feature
from frozentree._model.conditions import AtMost, Equals, OneOf
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node, parts_of
from frozentree._model.rewriting import with_parts
from frozentree._model.stats import Counts, Moments
from frozentree._model.tree import Tree, derived, lazy_tree
from frozentree._table.raw_columns import Array


def to_tree(arrays: ArrayTree, features: tuple[Feature, ...]) -> Tree:
    """The `Tree` of a single root. It keeps the arrays, and makes its nodes on first use."""
    if arrays.nodes is not None:  # Those are an older tree's, which should not be kept alive.
        arrays = attrs.evolve(arrays, nodes=to_nodes(arrays))
    return lazy_tree(features, arrays.target, lambda tree: nodes_of(tree)[0], {from_nodes: arrays})


def nodes_of(tree: Tree) -> Array:
    """The tree's frozen nodes, in the order of its arrays."""
    return derived(tree, _nodes)


def _nodes(tree: Tree) -> Array:
    if (arrays := derived(tree, from_nodes)).nodes is None:
        return to_nodes(arrays)
    nodes: Array = arrays.nodes
    return nodes


@collector_paused()
def to_nodes(tree: ArrayTree) -> Array:
    """The frozen node for each of the tree's, so the roots come first. Equal parts are shared."""
    distinct, stats_ids = _stats(tree)
    stats, first, splits = distinct[stats_ids], tree.first_child, tree.splits
    is_split = tree.n_children > 0
    ends, wide = np.flatnonzero(~is_split), np.flatnonzero(is_split & splits.is_multiway)
    binary = np.flatnonzero(is_split & ~splits.is_multiway)
    names = objects(encoding.feature.name for encoding in tree.encodings)

    def leaves(which: Ints) -> Array:
        own: Iterable[Any] = repeat(None)
        if tree.probabilities:
            same, rows = np.arange(len(which)), tree.probabilities.take(which)
            own = np.where(rows.sizes > 0, _by_class(tree, rows), None)  # type: ignore[call-overload]
        else:
            unique, same = deduplicated(stats_ids[which], tree.values[which])
            which = which[unique]
        values, classes = tree.values[which], objects(tree.target.classes)
        answers = classes[values.astype(np.intp)] if len(classes) else (values + 0.0).tolist()
        return made(Leaf, len(which), prediction=answers, stats=stats[which], probabilities=own)[
            same
        ]

    nodes = np.empty(len(tree), dtype=object)
    nodes[ends] = leaves(ends)
    for kind, which in (BinarySplit, binary), (MultiwaySplit, wide):
        features = names[splits.feature[which]]
        nodes[which] = made(kind, len(which), feature=features, stats=stats[which])
    if len(binary):
        left, right = nodes[first[binary]], nodes[first[binary] + 1]
        fill(
            BinarySplit, nodes[binary], condition=_conditions(tree, binary), left=left, right=right
        )
    if len(wide):
        sizes = tree.n_children[wide]
        pairs = zip(_key_cells(tree, wide), nodes[joined_ranges(first[wide], sizes)], strict=True)
        fill(MultiwaySplit, nodes[wide], branches=maps(pairs, sizes), default=leaves(wide))
    return nodes


def _stats(tree: ArrayTree) -> tuple[Array, Ints]:
    """The different stats, and which of them each node has."""
    if isinstance(tree.stats, MomentStats):
        unique, ids = deduplicated(*(field for field in tree.stats if field is not None))
        names = "weight", "mean", "variance", "loss", "quantile"
        fields = (repeat(None) if field is None else field[unique].tolist() for field in tree.stats)
        return made(Moments, len(unique), **dict(zip(names, fields, strict=True))), ids
    counts = tree.stats.counts
    starts, sizes = counts.edges[:-1], counts.sizes
    classes, values = np.append(counts.classes, 0), np.append(counts.values, 0)
    ends = np.maximum(starts + sizes - 1, starts)
    apart = np.where(sizes > 2, starts, -1 - sizes)  # Counts of more classes seldom repeat.
    unique, ids = deduplicated(apart, classes[starts], values[starts], classes[ends], values[ends])
    return made(Counts, len(unique), per_class=_by_class(tree, counts.take(unique))), ids


def _by_class(tree: ArrayTree, matrix: ClassMatrix) -> Array:
    labels = objects(tree.target.classes)[matrix.classes]
    return maps(zip(labels, matrix.values.tolist(), strict=True), matrix.sizes)


def _conditions(tree: ArrayTree, which: Ints) -> Array:
    if tree.nodes is not None:
        return objects(node.condition for node in tree.nodes[which])
    splits, conditions = tree.splits, np.empty(len(which), dtype=object)
    sizes = splits.last_key[which] - splits.first_key[which]
    cuts = splits.take(which[sizes == 0])
    is_coded = np.array([encoding.levels is not None for encoding in tree.encodings])
    coded = np.where(is_coded[cuts.feature], cuts.feature, -1)
    unique, same = deduplicated(cuts.threshold, cuts.missing_left, coded)
    cuts, thresholds = cuts.take(unique), cuts.threshold[unique].tolist()
    for at in np.flatnonzero(coded[unique] >= 0).tolist():
        thresholds[at] = (tree.encodings[cuts.feature[at]].levels or ())[int(thresholds[at])]
    missing = cuts.missing_left.tolist()
    conditions[sizes == 0] = made(AtMost, len(unique), threshold=thresholds, missing=missing)[same]
    if sizes.any():
        cells = iter(_key_cells(tree, which))
        groups = map(tuple, map(islice, repeat(cells), sizes[sizes > 0].tolist()))
        # Shared only within a feature, since True and 1 are equal but are not the same category.
        keys = list(zip(splits.feature[which[sizes > 0]].tolist(), groups, strict=True))
        conditions[sizes > 0] = objects(map({k: _one_of(k[1]) for k in set(keys)}.get, keys))
    return conditions


def _key_cells(tree: ArrayTree, which: Ints) -> Array:
    """The values that these splits name, one split after another."""
    splits, keys = tree.splits.take(which), tree.keys_of(which)
    each = [encoding.levels or () for encoding in tree.encodings]
    starts = np.cumsum([1, *map(len, each)])[splits.feature]
    places = keys + starts.repeat(splits.last_key - splits.first_key)
    levels = objects([None, *(level for own in each for level in own)])
    cells: Array = levels[np.where(np.isnan(keys), 0, places).astype(np.intp)]
    return cells


def _one_of(values: tuple[Any, ...]) -> object:
    kind, field = (Equals, "value") if len(values) == 1 else (OneOf, "values")
    condition = object.__new__(kind)
    object.__setattr__(condition, field, values[0] if len(values) == 1 else frozenset(values))
    return condition


@collector_paused()
def grafted(tree: ArrayTree, nodes: Array, new: Mapping[int, Node]) -> Node:
    """The root of the tree's frozen `nodes` with some replaced. It shares all the rest."""
    changed = np.zeros(len(tree), dtype=bool)
    changed[list(new)] = True
    above = np.flatnonzero(tree.summed_up(changed.astype(np.int32)) > changed)
    current, first, sizes = nodes.tolist(), tree.first_child.tolist(), tree.n_children.tolist()
    for at, node in new.items():
        current[at] = node
    for at in above[~changed[above]][::-1].tolist():
        node = current[at]
        parts = (*current[first[at] : first[at] + sizes[at]], *parts_of(node)[sizes[at] :])
        current[at] = with_parts(node, parts, node.stats)
    root: Node = current[0]
    return root
