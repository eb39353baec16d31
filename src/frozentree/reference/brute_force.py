"""The optimal tree, by trying every tree within the limits."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, Unpack

from frozentree._model.columns import Feature
from frozentree._model.nodes import Node
from frozentree._model.tree import Tree
from frozentree.reference.candidates import Recipe, conditions
from frozentree.reference.examples import (
    Exact,
    Examples,
    Rows,
    at_least,
    by_label,
    cost,
    first_best,
    partition,
    weight,
)
from frozentree.reference.from_rows import ReferenceOptions, read_table, recipe_for
from frozentree.reference.impurity import Criterion, best_answer, leaf, total_loss
from frozentree.reference.top_down import split_node

LEAF_COST = Fraction(1, 2**36)
"""The share of the table's weight or squared error that a leaf must save."""


class ScoredTree(NamedTuple):
    """A tree with its training loss and its number of leaves."""

    loss: Exact
    leaves: int
    root: Node


def optimal_tree(
    rows: Rows,
    *,
    task: Literal["classification", "regression"] = "classification",
    **options: Unpack[ReferenceOptions],
) -> Tree:
    """The tree of least loss, and then of fewest leaves. Any other tie goes to the first."""
    criterion: Criterion = "squared_error" if task == "regression" else "gini"
    default = Recipe(criterion, max_depth=options.get("max_depth", 3))
    recipe = recipe_for(default, options, refused=("criterion", "splits", "monotonic", "min_gain"))
    examples, features, target = read_table(rows, recipe, options)
    whole = leaf_loss(examples, recipe) if recipe.loss else cost(examples)
    return Tree(best_tree(examples, features, recipe, LEAF_COST * whole).root, features, target)


def best_tree(
    examples: Examples, features: Sequence[Feature], recipe: Recipe, leaf_cost: Exact = 0
) -> ScoredTree:
    """The first of `best_trees` with the least loss plus `leaf_cost` for each leaf."""
    trees = list(best_trees(examples, features, recipe, leaf_cost))
    return first_best(trees, lambda t: -t.loss - leaf_cost * t.leaves, Fraction(leaf_cost, 2))


def best_trees(
    examples: Examples, features: Sequence[Feature], recipe: Recipe, leaf_cost: Exact
) -> Iterator[ScoredTree]:
    """A leaf, and the best tree below each split for each way to share out the leaves."""
    answer = leaf(examples, recipe.loss)
    yield ScoredTree(leaf_loss(examples, recipe), 1, answer)
    if recipe.max_depth == 0 or recipe.max_leaves == 1:
        return
    depth = None if recipe.max_depth is None else recipe.max_depth - 1
    shallower, most = recipe._replace(max_depth=depth), recipe.max_leaves
    shares = [(None, None)] if most is None else [(n, most - n) for n in range(1, most)]
    for feature in features:
        for condition in conditions(examples, feature, "subsets"):
            parts = partition(examples, feature.name, condition)
            if not all(at_least(weight(part), recipe.min_leaf) for part in parts):
                continue
            for share in shares:
                left, right = (
                    best_tree(part, features, shallower._replace(max_leaves=n), leaf_cost)
                    for part, n in zip(parts, share, strict=True)
                )
                below = left.root, right.root
                root = split_node(examples, feature.name, condition, below, answer)
                yield ScoredTree(left.loss + right.loss, left.leaves + right.leaves, root)


def leaf_loss(examples: Examples, recipe: Recipe) -> Exact:
    """The loss of the best single answer: for labels, the cost of the errors."""
    if recipe.loss:
        return total_loss(examples, best_answer(examples, recipe.loss), recipe.loss)
    return cost(examples) - max(by_label(examples, cost).values())
