"""An `ArrayTree` as frozen nodes."""

from collections.abc import Iterable, Mapping
from itertools import islice, repeat
from typing import Any

import attrs
import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.bulk import deduplicated, frozen_dicts, new_objects, objects, set_fields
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
    stats, first, is_split = distinct[stats_ids], tree.first_child, tree.n_children > 0
    leaves = np.flatnonzero(~is_split)
    binary = np.flatnonzero(is_split & ~tree.splits.is_multiway)
    multiway = np.flatnonzero(is_split & tree.splits.is_multiway)
    names = objects(encoding.feature.name for encoding in tree.encodings)

    # Every node is made before any is linked to its children, so the order does not matter.
    nodes = np.empty(len(tree), dtype=object)
    nodes[leaves] = _leaves(tree, leaves, stats, stats_ids)
    if len(binary):
        features, conditions = names[tree.splits.feature[binary]], _conditions(tree, binary)
        nodes[binary] = new_objects(
            BinarySplit, len(binary), feature=features, condition=conditions, stats=stats[binary]
        )
    if len(multiway):
        features, size = names[tree.splits.feature[multiway]], len(multiway)
        defaults = _leaves(tree, multiway, stats, stats_ids)
        nodes[multiway] = new_objects(
            MultiwaySplit, size, feature=features, default=defaults, stats=stats[multiway]
        )
        sizes = tree.n_children[multiway]
        children = nodes[joined_ranges(first[multiway], sizes)]
        branches = frozen_dicts(zip(_key_cells(tree, multiway), children, strict=True), sizes)
        set_fields(MultiwaySplit, nodes[multiway], branches=branches)
    left = first[binary]
    set_fields(BinarySplit, nodes[binary], left=nodes[left], right=nodes[left + 1])
    return nodes


def _leaves(tree: ArrayTree, which: Ints, stats: Array, stats_ids: Ints) -> Array:
    """Each of these nodes as a leaf. `stats` and `stats_ids` have an entry for every node."""
    shares: Iterable[Any] = repeat(None)
    if tree.probabilities:
        same = np.arange(len(which))
        shares = [row or None for row in _by_class(tree, tree.probabilities.take(which))]
    else:
        unique, same = deduplicated(stats_ids[which], tree.values[which])
        which = which[unique]
    values, classes = tree.values[which], objects(tree.target.classes)
    answers = classes[values.astype(np.intp)] if len(classes) else (values + 0.0).tolist()
    new = new_objects(
        Leaf, len(which), prediction=answers, stats=stats[which], probabilities=shares
    )
    return new.take(same)


def _stats(tree: ArrayTree) -> tuple[Array, Ints]:
    """The different stats, and which of them each node has."""
    if isinstance(tree.stats, MomentStats):
        unique, ids = deduplicated(*(field for field in tree.stats if field is not None))
        names = "weight", "mean", "variance", "loss", "quantile"
        fields = (repeat(None) if field is None else field[unique].tolist() for field in tree.stats)
        return new_objects(Moments, len(unique), **dict(zip(names, fields, strict=True))), ids
    counts = tree.stats.counts
    starts, sizes = counts.edges[:-1], counts.sizes
    classes, values = np.append(counts.classes, 0), np.append(counts.values, 0)
    ends = np.maximum(starts + sizes - 1, starts)
    # Up to two counts are known by their first and last. More seldom repeat, and are never shared.
    apart = np.where(sizes > 2, starts, -1 - sizes)
    unique, ids = deduplicated(apart, classes[starts], values[starts], classes[ends], values[ends])
    return new_objects(Counts, len(unique), per_class=_by_class(tree, counts.take(unique))), ids


def _by_class(tree: ArrayTree, matrix: ClassMatrix) -> Array:
    labels = objects(tree.target.classes)[matrix.classes]
    return frozen_dicts(zip(labels, matrix.values.tolist(), strict=True), matrix.sizes)


def _conditions(tree: ArrayTree, which: Ints) -> Array:
    if tree.nodes is not None:
        return objects(node.condition for node in tree.nodes[which])
    conditions = np.empty(len(which), dtype=object)
    has_keys = tree.splits.last_key[which] > tree.splits.first_key[which]
    if not has_keys.all():
        conditions[~has_keys] = _thresholds(tree, which[~has_keys])
    if has_keys.any():
        conditions[has_keys] = _groups(tree, which[has_keys])
    return conditions


def _thresholds(tree: ArrayTree, which: Ints) -> Array:
    """The `AtMost` of each of these splits. Where a feature has levels, the threshold is one."""
    splits = tree.splits
    features, codes = splits.feature[which], splits.threshold[which]
    missing = splits.missing_left[which]
    has_levels = np.array([encoding.levels is not None for encoding in tree.encodings])[features]
    unique, same = deduplicated(codes, missing, np.where(has_levels, features, -1))
    thresholds, sides = codes[unique].tolist(), missing[unique].tolist()
    for at in np.flatnonzero(has_levels[unique]).tolist():
        thresholds[at] = (tree.encodings[features[unique[at]]].levels or ())[int(thresholds[at])]
    return new_objects(AtMost, len(unique), threshold=thresholds, missing=sides).take(same)


def _groups(tree: ArrayTree, which: Ints) -> Array:
    """The `Equals` or `OneOf` of each of these splits."""
    sizes = tree.splits.last_key[which] - tree.splits.first_key[which]
    groups = map(tuple, map(islice, repeat(iter(_key_cells(tree, which))), sizes.tolist()))
    # They are shared only within a feature, since True and 1 are equal but are not one category.
    keys = list(zip(tree.splits.feature[which].tolist(), groups, strict=True))
    return objects(map({key: _one_of(key[1]) for key in set(keys)}.get, keys))


def _key_cells(tree: ArrayTree, which: Ints) -> Array:
    """The values that these splits name, one split after another."""
    splits, keys = tree.splits.take(which), tree.keys_of(which)
    each = [encoding.levels or () for encoding in tree.encodings]
    starts = np.cumsum([1, *map(len, each)])[splits.feature]
    places = keys + starts.repeat(splits.last_key - splits.first_key)
    levels = objects([None, *(level for of_feature in each for level in of_feature)])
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
    above = np.flatnonzero(tree.subtree_sums(changed.astype(np.int32)) > changed)
    current, first, sizes = nodes.tolist(), tree.first_child.tolist(), tree.n_children.tolist()
    for at, node in new.items():
        current[at] = node
    for at in above[~changed[above]][::-1].tolist():
        node = current[at]
        parts = (*current[first[at] : first[at] + sizes[at]], *parts_of(node)[sizes[at] :])
        current[at] = with_parts(node, parts, node.stats)
    root: Node = current[0]
    return root
