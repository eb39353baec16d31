"""ID3 and CART as short recursive functions in exact arithmetic, written to be read.

They grow the same trees as `frozentree.id3`, `cart` and `regression_tree`, by trying every split.
That suits tables of up to some hundreds of rows and a dozen categories. Rows are tuples of cells
with the target last, and are taken as they are: no cell is parsed or checked.

Start at `grow`. With the scores and the ways to split, which follow it, that is the whole method.

>>> cart([(1, "no"), (2, "no"), (4, "yes")]).root.condition
AtMost(threshold=3.0, missing=True)
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Context
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, TypeVar, Unpack

from frozentree._model.cells import HOLDS, Cell, in_order, listed, midpoint
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import WrongTypeError
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.stats import TOLERANCE, Counts, Moments
from frozentree._model.tree import Tree

__all__ = ["cart", "id3", "regression_tree"]

T = TypeVar("T")
Exact: TypeAlias = int | Fraction
Criterion: TypeAlias = Literal["entropy", "gini", "gain_ratio", "squared_error"]
Splits: TypeAlias = Literal["multiway", "one_vs_rest", "subsets"]
Tests: TypeAlias = Iterable[Condition | None]
Rows: TypeAlias = Sequence[Sequence[Any]]
Place: TypeAlias = tuple[int, ...]
"""Where a node is: which child to take at each step from the root."""

TIE = Fraction(TOLERANCE)


class Example(NamedTuple):
    """A training row: its cells by name, its label or number, and its weight."""

    cells: Mapping[str, Cell]
    target: Any
    weight: Exact


Examples: TypeAlias = Sequence[Example]


class Recipe(NamedTuple):
    """How splits are scored, how categories are split, and where growing stops."""

    criterion: Criterion = "gini"
    splits: Splits = "subsets"
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: float = 0
    min_gain: float = 0

    @property
    def regression(self) -> bool:
        """Whether the targets are measured, and not labels."""
        return self.criterion == "squared_error"


class Candidate(NamedTuple):
    """A way to split a node. With no condition, it has a part for each category."""

    feature: str
    condition: Condition | None
    parts: Sequence[Examples]
    gain: Fraction


# The algorithm


def grow(
    examples: Examples,
    features: Sequence[Feature],
    recipe: Recipe,
    only: Collection[Place] | None = None,
    place: Place = (),
) -> Node:
    """Take the best split, and do the same in its parts: everywhere, or `only` in some places."""
    answer, split = leaf(examples, recipe.regression), None
    if only is None or place in only:
        split = best_split(examples, features, recipe, depth=len(place))
    if split is None:
        return answer
    below = [grow(part, features, recipe, only, (*place, i)) for i, part in enumerate(split.parts)]
    if split.condition is None:
        branches = dict(zip(values(examples, split.feature), below, strict=True))
        return MultiwaySplit(split.feature, branches, answer, stats=answer.stats)
    return BinarySplit(split.feature, split.condition, below[0], below[1], stats=answer.stats)


def best_split(
    examples: Examples, features: Sequence[Feature], recipe: Recipe, depth: int
) -> Candidate | None:
    """Each column offers its best split, and the best offer wins, even at zero gain."""
    if depth == recipe.max_depth or len({example.target for example in examples}) == 1:
        return None
    slack = TIE * impurity(examples, recipe.criterion)
    tests = {feature.name: conditions(examples, feature, recipe.splits) for feature in features}
    columns = [list(candidates(examples, name, tests[name], recipe)) for name in tests]
    offers = [first_best(column, lambda s: s.gain, slack) for column in columns if column]
    return first_best(offers, lambda s: score(s, recipe.criterion), slack) if offers else None


def leaf(examples: Examples, regression: bool) -> Leaf:
    """The best single answer for the examples: their mean, or their commonest label."""
    if regression:
        middle, variance = float(mean(examples)), float(impurity(examples, "squared_error"))
        return Leaf(middle, stats=Moments(float(weight(examples)), middle, variance))
    amounts = counts(examples)
    label = first_best(list(amounts), amounts.__getitem__, TIE * max(amounts.values()))
    return Leaf(label, stats=Counts({label: float(n) for label, n in amounts.items()}))


# Scores


def weight(examples: Examples) -> Exact:
    """How many rows the examples stand for."""
    return sum(example.weight for example in examples)


def counts(examples: Examples) -> dict[Cell, Exact]:
    """The weight of each label, in sorted order."""
    labels = in_order({example.target for example in examples})
    return {label: sum(e.weight for e in examples if e.target == label) for label in labels}


def mean(examples: Examples, power: int = 1) -> Fraction:
    """The weighted mean of the targets, or of a power of them."""
    return Fraction(sum(e.weight * e.target**power for e in examples), weight(examples))


@lru_cache(maxsize=100_000)
def log2(number: Exact) -> Fraction:
    """The one inexact step, since a logarithm is no fraction. It is right to 40 digits."""
    digits = Context(prec=42)
    logarithm = digits.ln(digits.divide(number.numerator, number.denominator))
    return Fraction(digits.divide(logarithm, digits.ln(2)))


def entropy(amounts: Collection[Exact]) -> Fraction:
    """The bits that it takes to say from which of these amounts a unit was drawn."""
    total = sum(amounts)
    return Fraction(sum(amount * (log2(total) - log2(amount)) for amount in amounts), total)


def impurity(examples: Examples, criterion: Criterion) -> Fraction:
    """How mixed the targets are: 0 when they are all the same."""
    if criterion == "squared_error":
        return mean(examples, power=2) - mean(examples) ** 2
    amounts = counts(examples).values()
    if criterion == "gini":
        return 1 - Fraction(sum(amount**2 for amount in amounts), sum(amounts) ** 2)
    return entropy(amounts)


def remaining(parts: Sequence[Examples], criterion: Criterion) -> Fraction:
    """The impurity that a split leaves: the weighted mean of its parts'."""
    total = sum(weight(part) * impurity(part, criterion) for part in parts)
    return Fraction(total, sum(map(weight, parts)))


def score(split: Candidate, criterion: Criterion) -> Fraction:
    """What columns are ranked by. Gain ratio marks a split down for having many parts."""
    if criterion == "gain_ratio":
        return split.gain / entropy([weight(part) for part in split.parts])
    return split.gain


def at_least(amount: Exact, bound: float | Exact) -> bool:
    """`amount >= bound`, where a near miss is a tie."""
    return amount >= bound or amount >= Fraction(bound) * (1 - TIE)


def first_best(options: Sequence[T], key: Callable[[T], Exact], slack: Exact) -> T:
    """The first option that comes within `slack` of the best. This settles every tie."""
    enough = max(map(key, options)) - slack
    return next(option for option in options if key(option) >= enough)


# The ways to split a node


def candidates(examples: Examples, name: str, tests: Tests, recipe: Recipe) -> Iterator[Candidate]:
    """The splits that these tests of one column make, where the limits allow them."""
    before = impurity(examples, recipe.criterion)
    for condition in tests:
        parts = divide(examples, name, condition)
        gain = before - remaining(parts, recipe.criterion)
        big_enough = all(at_least(weight(part), recipe.min_leaf) for part in parts)
        if big_enough and gain + TIE * before >= recipe.min_gain:
            yield Candidate(name, condition, parts, gain)


def conditions(examples: Examples, feature: Feature, splits: Splits) -> Tests:
    """Every test of one column that separates the examples, in the order that settles ties."""
    seen = values(examples, feature.name)
    if feature.kind == "unused" or len(seen) < 2:
        return []
    if feature.kind == "numeric":
        return thresholds(examples, feature.name)
    if splits == "multiway":
        return [None]
    if splits == "one_vs_rest" and len(seen) > 2:
        return map(Equals, seen)
    return subsets(examples, feature.name)


def thresholds(examples: Examples, name: str) -> Iterator[Condition]:
    """A cut in each gap between values, with either side for the missing ones."""
    seen = values(examples, name)
    for low, high in pairwise(value for value in seen if value is not None):
        cut = midpoint(low, high)
        if None in seen:
            yield from (AtMost(cut, missing=False), AtMost(cut, missing=True))
        else:
            yield AtMost(cut, missing=left_is_heavier(examples, name, AtMost(cut)))
    if None in seen:
        yield Equals(None)


def subsets(examples: Examples, name: str) -> Iterator[Condition]:
    """Each way to make two groups. The lighter goes left, so unseen values join the heavier."""
    seen = values(examples, name)
    for bits in range(1, 2 ** len(seen) - 1, 2):
        group = {value for place, value in enumerate(seen) if bits >> place & 1}
        if left_is_heavier(examples, name, OneOf(group)):
            group = set(seen) - group
        yield OneOf(group) if len(group) > 1 else Equals(*group)


def values(examples: Examples, name: str) -> list[Cell]:
    """The different cells of a column, in order, with missing last."""
    return in_order({example.cells[name] for example in examples})


def divide(examples: Examples, name: str, condition: Condition | None) -> list[Examples]:
    """The examples that go left and right or, with no condition, those of each category."""
    if condition is None:
        return [[e for e in examples if e.cells[name] == v] for v in values(examples, name)]
    left = [e for e in examples if condition.holds(e.cells[name])]
    return [left, [e for e in examples if not condition.holds(e.cells[name])]]


def left_is_heavier(examples: Examples, name: str, condition: Condition) -> bool:
    """Whether the left side outweighs the right by more than a tie."""
    left, right = divide(examples, name, condition)
    return not at_least(weight(right), weight(left))


# Keeping to max_leaves


def best_first(
    examples: Examples, features: Sequence[Feature], recipe: Recipe, spare: int
) -> set[Place]:
    """The places of the most useful splits, which together add at most `spare` leaves."""
    slack = TIE * weight(examples) * impurity(examples, recipe.criterion)
    taken: set[Place] = set()
    root = best_split(examples, features, recipe, depth=0)
    waiting: dict[Place, Candidate] = {(): root} if root else {}
    while waiting:
        worth = {at: s.gain * sum(map(weight, s.parts)) for at, s in waiting.items()}
        place = first_best(sorted(waiting), worth.__getitem__, slack)
        parts = waiting.pop(place).parts
        if len(parts) - 1 <= spare:
            taken.add(place)
            spare -= len(parts) - 1
            for i, part in enumerate(parts):
                if split := best_split(part, features, recipe, depth=len(place) + 1):
                    waiting[*place, i] = split
    return taken


# From rows to a tree


class Options(TypedDict, total=False):
    """As for `frozentree.cart`. Columns are given by name, in a list or tuple."""

    criterion: Criterion
    splits: Splits
    features: Sequence[str]
    categorical: Collection[str]
    numeric: Collection[str]
    ignore: Collection[str]
    weights: Sequence[float] | None
    max_depth: int | None
    max_leaves: int | None
    min_leaf: float | None
    min_gain: float | None


def id3(rows: Rows, **options: Unpack[Options]) -> Tree:
    """Information gain and a branch per category. Up to 20 whole numbers are categories too."""
    return learn(rows, Recipe("entropy", "multiway"), options, codes=20)


def cart(rows: Rows, **options: Unpack[Options]) -> Tree:
    """The Gini index, thresholds, and the best two groups of categories."""
    return learn(rows, Recipe("gini", "subsets"), options)


def regression_tree(rows: Rows, **options: Unpack[Options]) -> Tree:
    """CART by squared error."""
    return learn(rows, Recipe("squared_error", "subsets"), options)


def learn(rows: Rows, usual: Recipe, options: Options, codes: int = 0) -> Tree:
    """Read the rows, see what each column is, and grow."""
    if unknown := [name for name in options if name not in Options.__annotations__]:
        raise WrongTypeError(f"The reference has no option {listed(unknown)}. Leave it out.")
    changes: dict[str, Any] = {k: v for k, v in options.items() if k in Recipe._fields}
    recipe = usual._replace(**{k: v for k, v in changes.items() if v is not None})
    names = options.get("features") or [f"x{i}" for i in range(len(rows[0]) - 1)]
    examples = read(rows, names, options.get("weights"), recipe.regression)
    features = [describe(examples, name, options, codes) for name in names]
    only = best_first(examples, features, recipe, n - 1) if (n := recipe.max_leaves) else None
    target = Target("y", () if recipe.regression else counts(examples))
    return Tree(grow(examples, features, recipe, only), features, target)


def exact(number: float) -> Exact:
    """The same number, in a type whose arithmetic never rounds."""
    return int(number) if number == int(number) else Fraction(number)


def read(
    rows: Rows, names: Sequence[str], weights: Sequence[float] | None, regression: bool
) -> Examples:
    """The rows as examples. A row of weight 0 is no row."""
    return [
        Example(dict(zip(names, cells, strict=True)), exact(y) if regression else y, exact(times))
        for (*cells, y), times in zip(
            rows, [1] * len(rows) if weights is None else weights, strict=True
        )
        if times
    ]


def describe(examples: Examples, name: str, options: Options, codes: int = 0) -> Feature:
    """Text and bools are categories, and so is a column of at most `codes` whole numbers."""
    seen: list[Any] = [value for value in values(examples, name) if value is not None]
    if not seen or name in options.get("ignore", ()):
        return Feature(name, "unused")
    holds = HOLDS[type(seen[0])]
    coded = holds == "number" and len(seen) <= codes and all(value % 1 == 0 for value in seen)
    named = holds in ("text", "bool") or name in options.get("categorical", ())
    if name in options.get("numeric", ()) or not (named or coded):
        return Feature(name, "numeric", holds=holds)
    return Feature(name, "categorical", categories=seen)
