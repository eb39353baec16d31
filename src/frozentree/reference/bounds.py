"""Monotonic trees: which cuts may be made, and how the leaves are then put in order."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias, TypeVar

from frozentree._model.checks import distinct_nodes
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition
from frozentree._model.monotonicity import score_of
from frozentree._model.nodes import Leaf, MultiwaySplit, Node, parts_of
from frozentree._model.rewriting import with_parts
from frozentree._model.stats import Counts, Moments, heaviest
from frozentree.reference.examples import Exact, Example, Examples, exact
from frozentree.reference.impurity import mean

T = TypeVar("T")
Answers: TypeAlias = Sequence[tuple[Exact, Exact]]
"""The value and the weight of each leaf below a node. A default is a leaf of no weight."""

ROUNDING = Fraction(1, 10**12)
"""Two means that differ by at most this share of the node's range of targets are level."""


def direction(feature: Feature, condition: Condition | None) -> int:
    """1 if a split's right side must be the higher, -1 if its left must, and otherwise 0."""
    if isinstance(condition, AtMost):
        return feature.monotonic
    if condition is None or not feature.order:
        return 0
    lowest, highest = feature.order[0], feature.order[-1]
    return feature.monotonic * (condition.holds(lowest) - condition.holds(highest))


def swapped_if_falling(pair: Sequence[T], sign: int) -> Sequence[T]:
    """Turns a split's (left, right) into (lower, upper), and back again."""
    return pair if sign > 0 else pair[::-1]


def bounded(parts: Sequence[Examples], sign: int, target: Target) -> Sequence[Examples] | None:
    """The two parts of a cut, each bounded by the midpoint of their means.

    It is `None` if the means are in the wrong order, or outside the bounds of earlier cuts.
    """
    if not sign:
        return parts
    numbers = [[as_number(e, target) for e in part] for part in parts]
    targets = [e.target for part in numbers for e in part]
    noise, (low, high) = ROUNDING * (max(targets) - min(targets)), parts[0][0].bounds
    lower, upper = map(mean, swapped_if_falling(numbers, sign))
    if upper - lower <= noise or lower + noise < low or upper - noise > high:
        return None
    middle = (lower + upper) / 2
    halves = zip(parts, swapped_if_falling([(low, middle), (middle, high)], sign), strict=True)
    return [[e._replace(bounds=bounds) for e in part] for part, bounds in halves]


def as_number(example: Example, target: Target) -> Example:
    """The example with a label replaced by 1 if it is the last class, and otherwise by 0."""
    if target.classes:
        return example._replace(target=int(example.target == target.classes[-1]))
    return example


def isotonic(root: Node, features: Sequence[Feature], target: Target) -> Node:
    """The node with its leaves moved least, by weighted squares, to put every cut in order."""
    named = {feature.name: feature for feature in features}

    def fitted(node: Node) -> Answers:
        """The new value of each leaf below the node, from left to right."""
        if isinstance(node, Leaf):
            assert node.stats
            return [(own_value(node, target), exact(node.stats.weight))]
        below: Sequence[Answers] = [fitted(part) for part in parts_of(node)]
        if isinstance(node, MultiwaySplit):  # The last part is its default.
            below = [*below[:-1], [(own_value(node, target), 0)]]
        elif sign := direction(named[node.feature], node.condition):
            lower, upper = swapped_if_falling(below, sign)
            level = meeting_level(lower, upper, own_value(node, target))
            lower = [(min(value, level), weight) for value, weight in lower]
            upper = [(max(value, level), weight) for value, weight in upper]
            below = swapped_if_falling([lower, upper], sign)
        return [answer for answers in below for answer in answers]

    def refilled(node: Node, values: Iterator[Exact]) -> Node:
        if isinstance(node, Leaf):
            return leaf_at(node, target, next(values))
        return with_parts(node, [refilled(part, values) for part in parts_of(node)], node.stats)

    return refilled(root, (value for value, _ in fitted(root)))


def meeting_level(lower: Answers, upper: Answers, usual: Exact) -> Exact:
    """The level to which the lower side is clipped from above, and the upper side from below.

    It is the weighted mean of the leaves that it moves. If the sides are already in order, it is
    the level between them that is nearest to `usual`.
    """
    top, bottom = max(v for v, w in lower if w), min(v for v, w in upper if w)
    if top <= bottom:
        return min(max(usual, top), bottom)
    for value, _ in sorted([*lower, *upper], reverse=True):
        moved = [(v, w) for v, w in lower if v > value] + [(v, w) for v, w in upper if v <= value]
        if (level := Fraction(sum(v * w for v, w in moved), sum(w for _, w in moved))) >= value:
            break
    return level


def own_value(node: Node, target: Target) -> Exact:
    """The quantile or mean in a node's stats, or the share of the last class."""
    if isinstance(stats := node.stats, Moments):
        return exact(stats.mean if stats.quantile is None else stats.quantile)
    assert isinstance(stats, Counts)
    counts = {label: exact(count) for label, count in stats.per_class.items()}
    return Fraction(counts.get(target.classes[-1], 0), sum(counts.values()))


def leaf_at(node: Node, target: Target, value: Exact) -> Leaf:
    """A node as a leaf of this value. It gets `probabilities` only if its stats give others."""
    if not isinstance(node.stats, Counts):
        return Leaf(float(value), stats=node.stats)
    if value == own_value(node, target):
        return Leaf(heaviest(node.stats.per_class, target.costs), stats=node.stats)
    shares = dict(zip(target.classes, (float(1 - value), float(value)), strict=True))
    return Leaf(heaviest(shares, target.costs), stats=node.stats, probabilities=shares)


def within_its_leaves(split: Node, target: Target) -> Leaf:
    """A split of a monotonic tree as a leaf, with its value clipped to the range of those below."""
    scores = [exact(score_of(n, target)) for n in distinct_nodes(split) if isinstance(n, Leaf)]
    return leaf_at(split, target, min(max(own_value(split, target), min(scores)), max(scores)))
