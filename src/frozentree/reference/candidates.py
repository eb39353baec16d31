"""The recipe, and every split of one column that it allows, in the order that breaks ties."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias, get_args

from frozentree._model.cells import Cell, midpoint
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import OptionError, WrongTypeError
from frozentree._model.losses import LOSS_NAMES, Loss, Quantile
from frozentree._model.messages import listed, shown
from frozentree.reference.bounds import bounded, direction
from frozentree.reference.examples import TIE, Examples, at_least, partition, values, weight
from frozentree.reference.impurity import (
    ClassCriterion,
    Criterion,
    UserCriterion,
    entropy,
    gain_of,
    impurity,
    loss_in,
    mean,
)

Splits: TypeAlias = Literal["multiway", "one_vs_rest", "subsets"]
Conditions: TypeAlias = Iterable[Condition | None]


class Recipe(NamedTuple):
    """How splits are scored, how categories are split, where growing stops, and what must rise."""

    criterion: Criterion = "gini"
    splits: Splits = "subsets"
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: float = 0
    min_gain: float = 0
    monotonic: Mapping[str, int] | None = None

    @property
    def loss(self) -> Loss | None:
        """What a regression minimises, or `None` if the targets are labels."""
        return loss_in(self.criterion)

    @property
    def regression(self) -> bool:
        """Whether the targets are numbers to estimate, and not labels."""
        return self.loss is not None

    def for_classes(self, classes: Sequence[Cell]) -> "Recipe":
        """The recipe in which a criterion that is a function knows the classes."""
        if callable(self.criterion):
            return self._replace(criterion=UserCriterion(self.criterion, classes))
        return self


CART = Recipe()


def checked_recipe(recipe: Recipe) -> Recipe:
    """The recipe, if its criterion and its kind of split are known."""
    if not isinstance(recipe, Recipe):
        raise WrongTypeError(f"Expected a Recipe; got {shown(recipe)}.")
    criterion, names = recipe.criterion, (*get_args(ClassCriterion), *LOSS_NAMES)
    if not (criterion in names or isinstance(criterion, Quantile) or callable(criterion)):
        raise OptionError(
            f"criterion is one of {listed(names)}, a Quantile or a function; "
            f"got {shown(criterion)}."
        )
    if recipe.splits not in (kinds := get_args(Splits)):
        raise OptionError(f"splits is one of {listed(kinds)}; got {shown(recipe.splits)}.")
    return recipe


class CandidateSplit(NamedTuple):
    """A way to split a node. With no condition, it is multiway and has a part for each category."""

    feature: str
    condition: Condition | None
    parts: Sequence[Examples]
    gain: Fraction

    def score(self, criterion: Criterion) -> Fraction:
        """What columns are ranked by: the gain, or the gain over the split information."""
        if criterion == "gain_ratio":
            return self.gain / entropy([weight(part) for part in self.parts])
        return self.gain


def allowed_splits(
    examples: Examples, name: str, tried: Conditions, recipe: Recipe
) -> Iterator[CandidateSplit]:
    """The splits by these conditions on one column that `min_leaf` and `min_gain` allow."""
    before = impurity(examples, recipe.criterion)
    for condition in tried:
        parts = partition(examples, name, condition)
        if recipe.loss == "poisson" and not all(map(mean, parts)):
            continue  # A rate of 0 would have an infinite loss on any count that came later.
        if all(at_least(weight(part), recipe.min_leaf) for part in parts):
            gain = gain_of(before, parts, recipe.criterion)
            if gain + TIE * abs(before) >= recipe.min_gain:
                yield CandidateSplit(name, condition, parts, gain)


def constrained(
    splits: Iterable[CandidateSplit], feature: Feature, target: Target
) -> Iterator[CandidateSplit]:
    """The splits that the feature's direction allows, if it has one, with their parts bounded."""
    for split in splits:
        if parts := bounded(split.parts, direction(feature, split.condition), target):
            yield split._replace(parts=parts)


def conditions(examples: Examples, feature: Feature, splits: Splits) -> Conditions:
    """Every condition on one column that separates the examples. `None` is a multiway split."""
    seen = values(examples, feature.name)
    if feature.kind == "unused" or len(seen) < 2:
        return []
    if feature.kind == "numeric":
        return thresholds(examples, feature.name)
    if feature.order:
        return cuts_of_bools(examples, feature)
    if splits == "multiway":
        return [None]
    if splits == "one_vs_rest" and len(seen) > 2:
        return map(Equals, seen)
    return subsets(examples, feature.name)


def thresholds(examples: Examples, name: str) -> Iterator[Condition]:
    """A threshold in each gap between values, with missing values on either side or alone."""
    seen = values(examples, name)
    for low, high in pairwise(value for value in seen if value is not None):
        cut = midpoint(low, high)
        if None in seen:
            yield from (AtMost(cut, missing=False), AtMost(cut, missing=True))
        else:
            yield AtMost(cut, missing=left_is_heavier(examples, name, AtMost(cut)))
    if None in seen:
        yield Equals(None)


def cuts_of_bools(examples: Examples, feature: Feature) -> Iterator[Condition]:
    """The candidates of a monotonic column of bools, in the order of `thresholds`."""
    seen = set(values(examples, feature.name))
    groups: list[set[Cell]] = [{False}, {False, None}, {None}]
    for group in groups:
        if group < seen and (group == {None} or True in seen):
            yield lighter_side(examples, feature.name, group, seen.union(feature.order))


def subsets(examples: Examples, name: str) -> Iterator[Condition]:
    """Each way to make two groups of a column's values."""
    seen = values(examples, name)
    # A bit says whether a value is in the group. The first always is, so no split comes twice.
    for bits in range(1, 2 ** len(seen) - 1, 2):
        group = {value for bit, value in enumerate(seen) if bits >> bit & 1}
        yield lighter_side(examples, name, group, set(seen))


def lighter_side(examples: Examples, name: str, group: set[Cell], every: set[Cell]) -> Condition:
    """The test for the group or for the rest, whichever is lighter. Unseen values fail it."""
    if left_is_heavier(examples, name, OneOf(group)):
        group = every - group
    return OneOf(group) if len(group) > 1 else Equals(*group)


def left_is_heavier(examples: Examples, name: str, condition: Condition) -> bool:
    """Whether the left side outweighs the right by more than the tolerance."""
    left, right = partition(examples, name, condition)
    return not at_least(weight(right), weight(left))
