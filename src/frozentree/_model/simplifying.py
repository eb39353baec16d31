"""Removing the splits that decide nothing, and pooling the stats of what is merged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, overload

import attrs

from frozentree._model.cells import Cell
from frozentree._model.collector import collector_paused
from frozentree._model.columns import Target
from frozentree._model.errors import TreeError
from frozentree._model.monotonicity import score_of, unproven_claims
from frozentree._model.nodes import (
    BinarySplit,
    Leaf,
    MultiwaySplit,
    Node,
    children,
    parts_of,
    probabilities_of,
)
from frozentree._model.rewriting import with_parts
from frozentree._model.stats import Counts, Moments, Stats, centre_of, pooled_moments
from frozentree._model.tree import Tree, trusted_tree
from frozentree._model.walking import bottom_up, root_of, steps


@overload
def simplify(tree: Tree) -> Tree: ...
@overload
def simplify(tree: Node) -> Node: ...
@collector_paused()
def simplify(tree: Tree | Node) -> Tree | Node:
    """The tree without the splits whose branches all lead to the same rules.

    No prediction changes. The stats and probabilities of what is merged are pooled. A monotonic
    tree stays so: subtrees are left apart where pooling them would reverse an order.

    >>> from frozentree import AtMost
    >>> simplify(Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("no")), ["age"])).root
    Leaf('no')
    """
    root = _simplified(root_of(tree), lambda split, merged: True)
    if not isinstance(tree, Tree):
        return root
    if root is tree.root or not unproven_claims(root, tree.features, tree.target):
        return trusted_tree(root, tree.features, tree.target)
    return _simplified_within_claims(tree)


def _simplified_within_claims(tree: Tree) -> Tree:
    """Merge only what leaves the tree monotonic, for a tree in which merging everything did not."""
    features, target = tree.features, tree.target

    def keeps_scores(split: Node, merged: Node) -> bool:
        if isinstance(split, MultiwaySplit) and not split.default:
            return False  # Rows that had no answer would get one.
        scores = _scores(merged, target)
        return all(_scores(part, target) == scores for part in parts_of(split))

    def is_monotonic(split: Node, merged: Node) -> bool:
        return keeps_scores(split, merged) or not unproven_claims(merged, features, target)

    # The first test is enough for a grown tree, as pooled scores stay within their parts' range.
    for may_merge in (is_monotonic, keeps_scores):
        root = _simplified(tree.root, may_merge)
        if root is not tree.root and not unproven_claims(root, features, target):
            return simplify(trusted_tree(root, features, target))
    return tree


def _scores(root: Node, target: Target) -> list[float]:
    """The score of every leaf and default, level by level."""
    found = [root]
    for node in found:
        found += parts_of(node)
    return [score_of(node, target) for node in found if isinstance(node, Leaf)]


def _simplified(root: Node, may_merge: Callable[[Node, Node], bool]) -> Node:
    """`may_merge` is asked about each needless split and the subtree that would replace it."""
    rule_ids: dict[object, int] = {}  # Subtrees with the same rules get the same id.

    def simplified(node: Node, below: tuple[tuple[Node, int], ...]) -> tuple[Node, int]:
        parts, ids = [part for part, _ in below], tuple(rule_id for _, rule_id in below)
        node = with_parts(node, parts, node.stats)
        if len(set(ids)) == 1:
            alike: Sequence[Node] = children(node)
            merged = bottom_up(alike, _corresponding_parts, _merged)
            merged = with_parts(merged, parts_of(merged), node.stats or merged.stats)
            if may_merge(node, merged):
                return merged, ids[0]
        return node, rule_ids.setdefault((_rule(node), ids), len(rule_ids))

    return bottom_up(root, parts_of, simplified)[0]


def _rule(node: Node) -> object:
    """A node's own answer or test, without its stats and children."""
    match node:
        case Leaf(prediction):
            return type(prediction), prediction
        case BinarySplit(feature, condition):
            return feature, condition
        case MultiwaySplit(feature):
            return feature, steps(node)


def _corresponding_parts(alike: Sequence[Node]) -> list[Sequence[Node]]:
    """The first part of each of these nodes, then the second of each, and so on."""
    return list(zip(*map(parts_of, alike), strict=True)) if len(alike) > 1 else []


def _merged(alike: Sequence[Any], parts: tuple[Node, ...]) -> Node:
    """One node for several that have the same rules, given their merged parts."""
    first: Node = alike[0]
    if len(alike) == 1:
        return first
    stats = _pooled_stats([node.stats for node in alike])
    if isinstance(first, Leaf) and any(leaf.probabilities for leaf in alike):
        probabilities = _pooled_probabilities(alike, stats.weight if stats else 0)
        return Leaf(first.prediction, stats=stats, probabilities=probabilities)
    return with_parts(first, parts, stats)


def _pooled_probabilities(leaves: Sequence[Leaf], total: float) -> dict[Cell, float]:
    """The mean of the leaves' probabilities, weighted if they have a `total` weight above 0."""
    weights = [leaf.stats.weight / total if total else 1 / len(leaves) for leaf in leaves]
    each = [probabilities_of(leaf) for leaf in leaves]
    pooled = _weighted_sum(zip(weights, each, strict=True))
    for label, mean in pooled.items():  # Rounding must not take a mean outside its parts' range.
        parts = [own.get(label, 0.0) for own in each]
        pooled[label] = min(max(mean, min(parts)), max(parts))
    return pooled


def _pooled_stats(stats: Sequence[Any]) -> Stats | None:
    """The stats of all the rows together, if those of every part are known."""
    with suppress(TreeError):  # The total is past the largest float.
        if all(isinstance(part, Moments) for part in stats):
            return _pooled_with_losses(stats)
        if all(isinstance(part, Counts) for part in stats):
            return Counts(_weighted_sum((1, part.per_class) for part in stats))
    return None


def _weighted_sum(terms: Iterable[tuple[float, Mapping[Cell, float]]]) -> dict[Cell, float]:
    total: dict[Cell, float] = {}
    for factor, per_class in terms:
        for label, amount in per_class.items():
            total[label] = total.get(label, 0.0) + factor * amount
    return total


def _pooled_with_losses(stats: Sequence[Moments]) -> Moments | None:
    """A quantile or a loss is known for all the rows only if the parts have the same centre."""
    whole = pooled_moments(stats)
    if all(part.quantile is None and part.loss is None for part in stats):
        return whole
    if len({(centre_of(part), part.quantile is None, part.loss is None) for part in stats}) > 1:
        return None
    loss = sum(
        part.weight / whole.weight * part.loss for part in stats if part.weight and part.loss
    )
    return attrs.evolve(
        whole, quantile=stats[0].quantile, loss=None if stats[0].loss is None else loss
    )
