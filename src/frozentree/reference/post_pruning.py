"""Cutting a grown tree back: by cost-complexity, pessimistically, or against held-out rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from statistics import NormalDist
from typing import Any, Literal, TypeAlias

import attrs

from frozentree._model.columns import Target
from frozentree._model.nodes import BinarySplit, Leaf, Node, children, nodes, parts_of
from frozentree._model.rewriting import with_parts
from frozentree._model.routing import follow
from frozentree._model.stats import Counts, Moments
from frozentree._model.tree import Tree
from frozentree._model.walking import leaves
from frozentree.reference.bounds import leaf_at, own_value, within_its_leaves
from frozentree.reference.examples import (
    TIE,
    Exact,
    Example,
    Examples,
    Rows,
    cost,
    exact,
    partition,
    read_examples,
)
from frozentree.reference.impurity import entropy, gini, total_loss

Risk: TypeAlias = Literal["gini", "entropy", "error"]

MARGIN = Fraction(1, 10) + Fraction(1, 10**9)
"""C4.5 prefers a simpler tree unless its estimated errors are greater by more than this.

C4.5's own margin is 0.1. The estimates are floats, so a little is added to settle exact ties.
"""


def cut_back(tree: Tree, loss: Callable[[Node], Exact], margin: Exact = 0) -> Tree:
    """From the leaves up, replace each split by a leaf whose loss is at most `margin` greater."""

    def pruned(node: Node) -> Node:
        kept, cut = with_children(node, list(map(pruned, children(node)))), cut_off(node, tree)
        return cut if loss(cut) <= loss(kept) * (1 + TIE) + margin else kept

    return attrs.evolve(tree, root=pruned(tree.root))


def with_children(node: Node, below: Sequence[Node]) -> Node:
    """The node over other children. It keeps its stats and any default."""
    return with_parts(node, [*below, *parts_of(node)[len(below) :]], node.stats)


def as_leaf(node: Node, target: Target) -> Leaf:
    """A leaf as it is, or the leaf that a split's own stats give."""
    return node if isinstance(node, Leaf) else leaf_at(node, target, own_value(node, target))


def cut_off(node: Node, tree: Tree) -> Leaf:
    """The leaf that takes a node's place in a pruned tree, which must stay monotonic if it is."""
    if children(node) and any(feature.monotonic for feature in tree.features):
        return within_its_leaves(node, tree.target)
    return as_leaf(node, tree.target)


def class_costs(node: Node, target: Target) -> list[Exact]:
    """The cost-weighted count of each class in a node's stats."""
    assert isinstance(node.stats, Counts)
    counts = node.stats.per_class.items()
    return [exact(count) * exact(target.costs.get(label, 1)) for label, count in counts]


def training_errors(node: Node, target: Target) -> Exact:
    """The cost of the training rows that are not in the majority at their leaves."""
    return sum(sum(sorted(class_costs(leaf, target))[:-1]) for leaf in leaves(node))


# Cost-complexity pruning


def prune(
    tree: Tree, alpha: float | Exact = 0, *, max_leaves: int | None = None, risk: Risk = "gini"
) -> Tree:
    """The smallest subtree of least `risk + alpha * leaves`, or the largest such within a size."""
    if max_leaves is not None:
        fitting = (at for at, size, _ in pruning_path(tree, risk=risk) if size <= max_leaves)
        alpha = max(alpha, next(fitting))

    def loss(node: Node) -> Exact:
        return risk_of(leaves(node), tree, risk) + Fraction(alpha) * len(leaves(node))

    return cut_back(tree, loss)


def pruning_path(tree: Tree, *, risk: Risk = "gini") -> tuple[tuple[Exact, int, Exact], ...]:
    """Each `alpha` at which `prune` gives a smaller tree, with that tree's leaves and risk."""

    def break_even(split: Node) -> Exact:
        saved = risk_of([split], tree, risk) - risk_of(leaves(split), tree, risk)
        return Fraction(saved, len(leaves(split)) - 1)

    def steps(larger: Tree, alpha: Exact) -> Iterator[tuple[Exact, int, Exact]]:
        pruned = prune(larger, alpha, risk=risk)
        yield alpha, len(leaves(pruned)), risk_of(leaves(pruned), tree, risk)
        # The next split to go is Breiman's weakest link, which saves the least risk per leaf.
        if splits := [node for node in nodes(pruned.root) if children(node)]:
            yield from steps(pruned, min(map(break_even, splits)))

    return tuple(steps(tree, 0))


def risk_of(with_leaf_values: Iterable[Node], tree: Tree, risk: Risk) -> Exact:
    """The part of a tree's risk that these nodes make up, if they are its leaves."""

    def size(node: Node) -> Exact:
        if isinstance(node.stats, Moments):
            return exact(node.stats.weight)
        return sum(class_costs(node, tree.target))

    def rate(node: Node) -> Exact:
        if isinstance(node.stats, Moments):
            return exact(node.stats.variance if node.stats.loss is None else node.stats.loss)
        amounts = class_costs(node, tree.target)
        if risk == "error":
            return 1 - Fraction(max(amounts), sum(amounts))
        return gini(amounts) if risk == "gini" else entropy(amounts)

    return Fraction(sum(size(node) * rate(node) for node in with_leaf_values), size(tree.root))


# Pessimistic pruning


def prune_pessimistic(tree: Tree, *, confidence: float = 0.25) -> Tree:
    """Cut each split that C4.5's estimate of unseen errors says is no better than a leaf."""

    def loss(node: Node) -> Exact:
        return estimated_errors(node, tree.target, confidence)

    return cut_back(tree, loss, MARGIN * least_cost(tree.target))


def least_cost(target: Target) -> Exact:
    """The cost of the cheapest error, which is the unit of C4.5's allowances."""
    return exact(min(target.costs.get(label, 1) for label in target.classes))


def estimated_errors(node: Node, target: Target, confidence: float) -> Exact:
    """The errors that the leaves would make at the upper limits of their error rates."""
    if below := children(node):
        return sum(estimated_errors(child, target, confidence) for child in below)
    assert node.stats is not None
    # Costs set the rate that was seen, but only the true count of rows says how certain it is.
    total, rows = sum(class_costs(node, target)), node.stats.weight
    errors = rows * float(training_errors(node, target) / total)
    return total * exact(upper_limit(errors, rows, confidence) / rows)


def upper_limit(errors: float, rows: float, confidence: float) -> float:
    """C4.5's upper confidence limit on a count of errors. It takes roots, so it is in floats."""
    if errors == 0:  # This is the exact binomial limit.
        return rows * (1 - math.pow(confidence, 1 / rows))
    if errors < 1:
        none, one = upper_limit(0, rows, confidence), upper_limit(1, rows, confidence)
        return none + errors * (one - none)
    if errors + 0.5 >= rows:
        return max(rows, errors)
    # This is Wilson's limit, with a continuity correction.
    z, rate = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / rows
    spread = z * math.sqrt(rate * (1 - rate) / rows + (z / rows) ** 2 / 4)
    return rows * (rate + z**2 / rows / 2 + spread) / (1 + z**2 / rows)


# Reduced-error pruning


def prune_reduced_error(tree: Tree, rows: Rows, *, weights: Sequence[float] | None = None) -> Tree:
    """Cut each split that does no better than a leaf on these rows, which should be held out."""
    target, names = tree.target, [feature.name for feature in tree.features]

    def pruned(node: Node, examples: Examples) -> Node:
        below = list(map(pruned, children(node), routed(node, examples)))
        kept, cut = with_children(node, below), cut_off(node, tree)
        no_worse = errors_on(cut, examples, target) <= errors_on(kept, examples, target) * (1 + TIE)
        return cut if no_worse else kept

    held_out = read_examples(rows, names, weights, not target.classes, target.costs)
    return attrs.evolve(tree, root=pruned(tree.root, held_out))


def routed(node: Node, examples: Examples) -> list[Examples]:
    """The examples that go to each of a node's children."""
    if isinstance(node, Leaf):
        return []
    if isinstance(node, BinarySplit):
        return partition(examples, node.feature, node.condition)
    return [[e for e in examples if e.cells[node.feature] == value] for value in node.branches]


def errors_on(node: Node, examples: Examples, target: Target) -> Exact:
    """The cost of the examples that a node gets wrong, or the tree's loss on them."""

    def predict(node: Node, example: Example) -> Any:
        if isinstance(node, Leaf):
            return node.prediction
        return predict(follow(node, example.cells[node.feature]), example)

    if target.classes:
        return cost([e for e in examples if predict(node, e) != e.target])
    return sum(total_loss([e], exact(predict(node, e)), target.loss) for e in examples)
