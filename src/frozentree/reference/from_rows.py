"""The learners as they are called: from rows and options to a tree."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

import attrs

from frozentree._model.cells import HOLDS, Cell
from frozentree._model.columns import Feature, Target
from frozentree._model.errors import WrongTypeError
from frozentree._model.messages import listed
from frozentree._model.tree import Tree
from frozentree.reference.bounds import isotonic
from frozentree.reference.candidates import Recipe, Splits, checked_recipe
from frozentree.reference.examples import Examples, Rows, plain_rows, read_examples, values
from frozentree.reference.impurity import Criterion
from frozentree.reference.quinlan import c45_split, collapsed, pruned
from frozentree.reference.top_down import best_first, best_split, grow


class ReferenceOptions(TypedDict, total=False):
    """These mean what they do for `frozentree.cart`. Columns are named in a list or tuple."""

    criterion: Criterion
    splits: Splits
    features: Sequence[str]
    categorical: Collection[str]
    numeric: Collection[str]
    ignore: Collection[str]
    weights: Sequence[float] | None
    repeats: Sequence[float] | None
    costs: Mapping[Any, float] | None
    classes: Collection[Cell] | None
    monotonic: Mapping[str, int] | None
    max_depth: int | None
    max_leaves: int | None
    min_leaf: float | None
    min_gain: float | None


def id3(rows: Rows, **options: Unpack[ReferenceOptions]) -> Tree:
    """Information gain and a branch per category. Up to 20 whole numbers are categories too."""
    return learn(rows, Recipe("entropy", "multiway"), options, most_codes=20)


def cart(rows: Rows, **options: Unpack[ReferenceOptions]) -> Tree:
    """The Gini index, thresholds, and the best two groups of categories."""
    return learn(rows, Recipe("gini", "subsets"), options)


def regression_tree(rows: Rows, **options: Unpack[ReferenceOptions]) -> Tree:
    """CART by squared error, or by another loss."""
    return learn(rows, Recipe("squared_error", "subsets"), options)


def c45(
    rows: Rows, *, confidence: float | None = 0.25, **options: Unpack[ReferenceOptions]
) -> Tree:
    """Gain ratio, a branch per category, and pessimistic pruning with subtree raising."""
    default = Recipe("gain_ratio", "multiway", min_leaf=2)
    recipe = recipe_for(default, options, refused=("criterion", "splits", "weights", "monotonic"))
    examples, features, target = read_table(rows, recipe, options)
    choose = partial(c45_split, examples, features, recipe)
    root = collapsed(grow(examples, choose, recipe, best_first(examples, choose, recipe)), target)
    if confidence is not None:
        root = pruned(root, examples, target, confidence, may_widen=recipe.max_leaves is None)
    return Tree(root, features, target)


def learn(rows: Rows, default: Recipe, options: ReferenceOptions, most_codes: int = 0) -> Tree:
    """Read the rows, and grow a tree by the best split at each node.

    A column of up to `most_codes` different whole numbers is read as categories.
    """
    recipe = recipe_for(default, options)
    examples, features, target = read_table(rows, recipe, options, most_codes)
    recipe = recipe.for_classes(target.classes)
    choose = partial(best_split, features, target, recipe)
    root = grow(examples, choose, recipe, best_first(examples, choose, recipe))
    return Tree(isotonic(root, features, target) if recipe.monotonic else root, features, target)


def recipe_for(default: Recipe, options: ReferenceOptions, refused: Collection[str] = ()) -> Recipe:
    """A learner's default recipe, with the changes that the options make."""
    known = ReferenceOptions.__annotations__.keys() - refused
    if unknown := [name for name in options if name not in known]:
        raise WrongTypeError(
            f"This reference learner has no option {listed(unknown)}. Leave it out."
        )
    changes: dict[str, Any] = {k: v for k, v in options.items() if k in Recipe._fields}
    return checked_recipe(default._replace(**{k: v for k, v in changes.items() if v is not None}))


def read_table(
    rows: Rows, recipe: Recipe, options: ReferenceOptions, most_codes: int = 0
) -> tuple[Examples, list[Feature], Target]:
    """The rows as examples, and the columns that a tree of them has."""
    names = options.get("features") or default_names(plain_rows(rows))
    given, repeats = (
        [1] * len(rows) if factors is None else factors
        for factors in (options.get("weights"), options.get("repeats"))
    )
    weights = [each * times for each, times in zip(given, repeats, strict=True)]
    costs = options.get("costs") or {}
    examples = read_examples(rows, names, weights, recipe.regression, costs)
    size = sum(times for times, weight in zip(repeats, weights, strict=True) if weight)
    # Eight or more whole numbers are categories only if there are at most 6 for every 10 rows.
    most_codes = min(most_codes, max(7, math.floor(0.6 * size)))
    features = [infer_feature(examples, name, options, most_codes) for name in names]
    classes = options.get("classes") or {example.target for example in examples}
    target = Target("y", loss=recipe.loss) if recipe.loss else Target("y", classes, costs=costs)
    return examples, [directed(feature, recipe) for feature in features], target


def directed(feature: Feature, recipe: Recipe) -> Feature:
    """The feature with the direction that the recipe gives it, if any."""
    if feature.kind == "unused" or not (sign := (recipe.monotonic or {}).get(feature.name)):
        return feature
    order = feature.categories if feature.holds == "bool" else feature.order
    return attrs.evolve(feature, monotonic=sign, order=order)


def default_names(rows: Rows) -> list[str]:
    """The names of features that have been given none."""
    return [f"x{i}" for i in range(len(rows[0]) - 1)]


def infer_feature(
    examples: Examples, name: str, options: ReferenceOptions, most_codes: int = 0
) -> Feature:
    """Text and bools are categories, and so is a column of at most `most_codes` whole numbers."""
    seen: list[Any] = [value for value in values(examples, name) if value is not None]
    if not seen or name in options.get("ignore", ()):
        return Feature(name, "unused")
    holds = HOLDS[type(seen[0])]
    coded = holds == "number" and len(seen) <= most_codes and all(value % 1 == 0 for value in seen)
    named = holds in ("text", "bool") or name in options.get("categorical", ())
    if name in options.get("numeric", ()) or not (named or coded):
        return Feature(name, "numeric", holds=holds)
    return Feature(name, "categorical", categories=seen)
