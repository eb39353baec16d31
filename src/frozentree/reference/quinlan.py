"""Quinlan's C4.5, release 8: its choice of split, its collapsing, and its subtree raising."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition
from frozentree._model.nodes import BinarySplit, Leaf, Node, children
from frozentree._model.walking import leaves
from frozentree.reference.candidates import CandidateSplit, Recipe, allowed_splits, conditions
from frozentree.reference.examples import (
    TIE,
    Examples,
    at_least,
    by_label,
    first_best,
    partition,
    values,
    weight,
)
from frozentree.reference.impurity import leaf, ln, tie_slack
from frozentree.reference.post_pruning import (
    MARGIN,
    as_leaf,
    estimated_errors,
    least_cost,
    routed,
    training_errors,
    with_children,
)
from frozentree.reference.top_down import split_node

EPSILON = Fraction(1, 1000)
"""C4.5's own allowance for rounding, in the average gain and in a count of training errors."""


def c45_split(
    table: Examples, features: Sequence[Feature], recipe: Recipe, examples: Examples
) -> CandidateSplit | None:
    """Of the columns that offer at least the average gain, the one with the best gain ratio.

    `table` has all the training examples, and `examples` those at the node.
    """
    slack = tie_slack(examples, "entropy")
    used = [feature for feature in features if feature.kind != "unused"]
    offers = [split for f in used for split in offered(table, f, recipe.min_leaf, examples)]
    # A column with nearly a value for each row would inflate the average.
    few = [f.name for f in used if not at_least(len(f.categories), weight(table) * Fraction(3, 10))]
    gains = [split.gain for split in offers if split.feature in few or not few]
    if not gains:
        return None
    least = max(sum(gains) / len(gains) - EPSILON, recipe.min_gain)
    good = [split for split in offers if split.gain > slack and split.gain + slack >= least]
    return first_best(good, lambda split: split.score("gain_ratio"), slack) if good else None


def offered(
    table: Examples, feature: Feature, min_leaf: float, examples: Examples
) -> Iterator[CandidateSplit]:
    """The split, if there is one, that a column offers at the node with these examples."""
    tried = conditions(examples, feature, "multiway")
    splits = list(allowed_splits(examples, feature.name, tried, Recipe("entropy")))
    if feature.kind == "categorical":
        yield from (s for s in splits if has_two_branches(s, min_leaf))
        return
    # Each side of a threshold needs a tenth of the node's weight per class, up to 25 rows.
    share = Fraction(weight(examples), 10 * len(by_label(table, weight)))
    least = max(Fraction(min_leaf), min(share, Fraction(25)))
    if splits := [s for s in splits if has_two_branches(s, least)]:
        slack = tie_slack(examples, "entropy")
        best = first_best(splits, lambda split: split.gain, slack)
        # The gain is charged the bits that it takes to name one of the thresholds. Each counts
        # once, though it may be allowed with missing values on either side.
        cuts = {getattr(split.condition, "threshold", None) for split in splits}
        if (gain := best.gain - ln(len(cuts)) / ln(2) / weight(examples)) > slack:
            yield best._replace(condition=lowered(table, feature.name, best.condition), gain=gain)


def has_two_branches(split: CandidateSplit, least: float | Fraction) -> bool:
    """Whether two of a split's branches have at least this weight."""
    return sum(at_least(weight(part), least) for part in split.parts) >= 2


def lowered(table: Examples, name: str, condition: Condition | None) -> Condition | None:
    """The condition with any threshold moved down to the nearest value in the whole table."""
    if not isinstance(condition, AtMost):
        return condition
    below: list[Any] = [v for v in values(table, name) if v is not None and condition.holds(v)]
    return AtMost(below[-1], condition.missing)


def collapsed(node: Node, target: Target) -> Node:
    """The node without the splits whose leaves make as many training errors as one leaf would."""
    cut = as_leaf(node, target)
    cheapest = least_cost(target)
    if training_errors(cut, target) - training_errors(node, target) <= EPSILON * cheapest:
        return cut
    return with_children(node, [collapsed(child, target) for child in children(node)])


def pruned(
    node: Node, examples: Examples, target: Target, confidence: float, may_widen: bool
) -> Node:
    """From the leaves up, replace a split by a leaf or by its heaviest branch, if no worse.

    A raised branch can gain leaves, for categories that it had not seen, only if it `may_widen`.
    """
    if isinstance(node, Leaf):
        return node
    parts = routed(node, examples)
    below = [
        pruned(child, part, target, confidence, may_widen)
        for child, part in zip(children(node), parts, strict=True)
    ]
    # Of branches that weigh the same, C4.5 takes the last.
    weights = [weight(part) for part in parts]
    heaviest = first_best(range(len(parts))[::-1], weights.__getitem__, TIE * max(weights))
    cut, kept = leaf(examples), with_children(node, below)
    raised = recounted(below[heaviest], examples)
    may_raise = may_widen or len(leaves(raised)) <= len(leaves(kept))
    options = [cut, raised, kept] if may_raise else [cut, kept]
    margin = MARGIN * least_cost(target)
    best = first_best(options, lambda option: -estimated_errors(option, target, confidence), margin)
    return pruned(raised, examples, target, confidence, may_widen) if best is raised else best


def recounted(node: Node, examples: Examples) -> Node:
    """The same splits, counted again on more examples. A category with no branch gets a leaf."""
    if isinstance(node, Leaf):
        return leaf(examples)
    if isinstance(node, BinarySplit):
        condition, below = node.condition, children(node)
    else:
        seen = values(examples, node.feature)
        condition, below = None, tuple(node.branches.get(value, leaf(examples)) for value in seen)
    parts = partition(examples, node.feature, condition)
    counted = list(map(recounted, below, parts))
    return split_node(examples, node.feature, condition, counted, leaf(examples))
