"""Top-down induction, which is all of ID3 and CART, and the first half of C4.5."""

from collections.abc import Callable, Collection, Sequence
from statistics import median_low
from typing import TypeAlias

from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition
from frozentree._model.losses import quantile_level
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node, Split
from frozentree.reference.candidates import (
    CandidateSplit,
    Recipe,
    allowed_splits,
    conditions,
    constrained,
)
from frozentree.reference.examples import Examples, cost, first_best, values
from frozentree.reference.impurity import leaf, tie_slack

Chooser: TypeAlias = Callable[[Examples], CandidateSplit | None]
"""A learner's rule for choosing a node's split, such as `best_split`. `None` makes a leaf."""

IndexPath: TypeAlias = tuple[int, ...]
"""The index of the child to take at each step from the root to a node."""


def grow(
    examples: Examples,
    choose: Chooser,
    recipe: Recipe,
    only: Collection[IndexPath] | None = None,
    path: IndexPath = (),
) -> Node:
    """Make the chosen split, and do the same in each part: everywhere, or `only` at some paths."""
    answer = leaf(examples, recipe.loss)
    split = next_split(examples, choose, recipe, path) if only is None or path in only else None
    if split is None:
        return answer
    below = [grow(part, choose, recipe, only, (*path, i)) for i, part in enumerate(split.parts)]
    return split_node(examples, split.feature, split.condition, below, answer)


def next_split(
    examples: Examples, choose: Chooser, recipe: Recipe, path: IndexPath
) -> CandidateSplit | None:
    """The chosen split, unless the node is pure or is at `max_depth`."""
    pure = len({example.target for example in examples}) == 1
    return None if pure or len(path) == recipe.max_depth else choose(examples)


def best_split(
    features: Sequence[Feature], target: Target, recipe: Recipe, examples: Examples
) -> CandidateSplit | None:
    """Each column offers its split of greatest gain. The best score wins, even at zero gain."""
    slack = tie_slack(examples, recipe.criterion)

    def allowed(feature: Feature) -> list[CandidateSplit]:
        tried = conditions(examples, feature, recipe.splits)
        splits = allowed_splits(examples, feature.name, tried, recipe)
        return list(constrained(splits, feature, target))

    def offer(splits: list[CandidateSplit]) -> CandidateSplit:
        if recipe.loss and quantile_level(recipe.loss) and max(s.gain for s in splits) <= slack:
            return middle_threshold(splits)
        return first_best(splits, lambda s: s.gain, slack)

    offers = [offer(splits) for splits in map(allowed, features) if splits]
    return first_best(offers, lambda s: s.score(recipe.criterion), slack) if offers else None


def middle_threshold(splits: Sequence[CandidateSplit]) -> CandidateSplit:
    """Quantiles often gain nothing anywhere, and the first cut would peel off a row at a time."""
    firsts = {s.condition.threshold: s for s in splits[::-1] if isinstance(s.condition, AtMost)}
    return firsts[median_low(firsts)] if firsts else splits[0]


def split_node(
    examples: Examples, name: str, condition: Condition | None, below: Sequence[Node], answer: Leaf
) -> Split:
    """The split over these children. `answer` gives its stats, and its default if multiway."""
    if condition is None:
        branches = dict(zip(values(examples, name), below, strict=True))
        return MultiwaySplit(name, branches, answer, stats=answer.stats)
    return BinarySplit(name, condition, below[0], below[1], stats=answer.stats)


def best_first(examples: Examples, choose: Chooser, recipe: Recipe) -> set[IndexPath] | None:
    """The paths of the splits that fit in `max_leaves`, taken in order of their total gain."""
    if recipe.max_leaves is None:
        return None
    slack = cost(examples) * tie_slack(examples, recipe.criterion)
    taken: set[IndexPath] = set()
    root, spare = next_split(examples, choose, recipe, ()), recipe.max_leaves - 1
    waiting: dict[IndexPath, CandidateSplit] = {(): root} if root else {}
    while waiting:
        gains = {path: s.gain * sum(map(cost, s.parts)) for path, s in waiting.items()}
        path = first_best(sorted(waiting), gains.__getitem__, slack)
        parts = waiting.pop(path).parts
        if len(parts) - 1 <= spare:
            taken.add(path)
            spare -= len(parts) - 1
            for i, part in enumerate(parts):
                if split := next_split(part, choose, recipe, (*path, i)):
                    waiting[*path, i] = split
    return taken
