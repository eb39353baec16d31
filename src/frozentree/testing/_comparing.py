"""Comparing stats, nodes and trees, exactly or but for rounding, and saying where they differ."""

import math
from collections.abc import Callable

from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.stats import TOLERANCE, Counts, Moments, Stats
from frozentree._model.tree import Tree
from frozentree._model.walking import steps, walk
from frozentree.reference.candidates import CandidateSplit

_UNDERFLOW = 1e-300
"""A variance or a loss below this has lost its digits."""


def trees_match(expected: Tree, found: Tree) -> None:
    """Check that two trees are equal, but for rounding in their stats and means."""
    where = first_difference(expected, found, nodes_close) or column_difference(expected, found)
    if where:
        raise AssertionError(f"The trees differ. {where}")


def rounding_error(number: float) -> float:
    """How far rounding can move a mean that is near this number."""
    return 4 * math.ulp(number)


def stats_close(one: Stats | None, two: Stats | None) -> bool:
    """Whether two stats are equal within the tolerance."""

    def near(a: float | None, b: float | None, noise: float = 0) -> bool:
        if a is None or b is None:
            return a == b
        return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=noise)

    match one, two:
        case Counts(a), Counts(b):
            return a.keys() == b.keys() and all(near(a[label], b[label]) for label in a)
        case Moments() as first, Moments() as second:
            rounding = rounding_error(first.mean)
            noise = rounding + TOLERANCE * math.sqrt(first.variance + _UNDERFLOW)
            # A Poisson loss is about the variance over twice the mean, and is rounded like it.
            is_poisson = first.quantile is None and first.mean > 0
            loss_noise = rounding * (rounding / first.mean) if is_poisson else 0.0
            return (
                near(first.weight, second.weight)
                and near(first.mean, second.mean, noise)
                and near(first.quantile, second.quantile, noise)
                and near(first.variance, second.variance, rounding**2 + _UNDERFLOW)
                and near(first.loss, second.loss, loss_noise + _UNDERFLOW)
            )
    return one == two


def answer_at(node: Node) -> Leaf | None:
    """The leaf itself, or a multiway split's default."""
    if isinstance(node, MultiwaySplit):
        return node.default
    return node if isinstance(node, Leaf) else None


def nodes_equal(one: Node, two: Node) -> bool:
    """Whether two nodes have exactly the same stats and answer."""
    return (one.stats, answer_at(one)) == (two.stats, answer_at(two))


def answers_close(one: Node, two: Node) -> bool:
    """Whether two nodes give the same answer, but for rounding in a mean."""
    a, b = (answer and answer.prediction for answer in map(answer_at, (one, two)))
    if not (isinstance(a, float) and isinstance(b, float)):
        return a == b
    variance = one.stats.variance if isinstance(one.stats, Moments) else 0
    return stats_close(Moments(1, a, variance), Moments(1, b, variance))


def nodes_close(one: Node, two: Node) -> bool:
    """Whether two nodes have the same stats and answer, but for rounding."""
    shares = stats_close(_probabilities(one), _probabilities(two))
    return shares and answers_close(one, two) and stats_close(one.stats, two.stats)


def _probabilities(node: Node) -> Counts | None:
    """A node's own probabilities, or else its class shares, in a form that can be compared."""
    if (answer := answer_at(node)) and answer.probabilities:
        return Counts(answer.probabilities)
    return Counts(node.stats.shares) if isinstance(node.stats, Counts) else None


def column_difference(one: Tree, two: Tree) -> str | None:
    """How two trees differ in their features or target, if they do."""
    a, b = ((tree.features, tree.target) for tree in (one, two))
    return None if a == b else f"{a} became {b}."


def describe(node: Node | CandidateSplit) -> str:
    """A node or a candidate in words, without its stats and children."""
    match node:
        case Leaf(prediction):
            return f"the leaf {prediction!r}"
        case MultiwaySplit(feature) | CandidateSplit(feature, None):
            return f"the multiway split on {feature!r}"
    return f"the split {node.feature!r} {node.condition}"


def first_difference(one: Tree, two: Tree, same: Callable[[Node, Node], bool]) -> str | None:
    """Where two trees first differ in a split, or in nodes that are not the `same`."""

    def split_of(node: Node) -> object:
        if isinstance(node, Leaf):
            return None
        return node.feature, node.condition if isinstance(node, BinarySplit) else steps(node)

    def in_full(node: Node) -> str:
        return describe(node) if node.stats is None else f"{describe(node)} with {node.stats}"

    for (path, a), (_, b) in zip(walk(one), walk(two), strict=True):
        if split_of(a) != split_of(b):
            return f"At {path}, {describe(a)} became {describe(b)}."
        if not same(a, b):
            return f"At {path}, {in_full(a)} became {in_full(b)}."
    return None
