"""Running a learner on a table, following the rows down its tree, and reporting a broken law."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NoReturn, Self, TypeAlias

import attrs

from frozentree._model.columns import Feature
from frozentree._model.errors import DataError, FrozenTreeWarning, WrongTypeError
from frozentree._model.messages import shown
from frozentree._model.nodes import BinarySplit, MultiwaySplit, Node, Split, children
from frozentree._model.tree import Tree, require_tree
from frozentree._model.walking import Path, steps
from frozentree.reference.bounds import bounded, direction
from frozentree.reference.candidates import CART, CandidateSplit, Recipe, checked_recipe
from frozentree.reference.examples import Examples, Rows, read_examples, values
from frozentree.reference.from_rows import directed, infer_feature
from frozentree.reference.impurity import gain_of, impurity
from frozentree.reference.post_pruning import routed
from frozentree.testing._comparing import describe
from frozentree.testing._table_strategies import Table

Learner: TypeAlias = Callable[..., Tree]
"""`learner(rows)`, and `learner(rows, weights=weights)` for a table that has weights."""

LAWS = {
    1: "the training error is the least possible",
    2: "every split is a best one",
    3: "the same rows give the same tree",
    4: "a weight is a repeat count",
    5: "only the order of a numeric column matters",
    6: "stats add up and limits hold",
    7: "a saved tree loads as it was",
    8: "every way to predict agrees",
    9: "pruning adds no leaf, and simplifying changes no answer",
    10: "no function changes its arguments",
    11: "a monotonic tree is monotonic on every pair of rows",
    12: "no tree within the limits has less loss",
}


def fail(law: int, problem: str, evidence: object) -> NoReturn:
    """Report a broken law, with the table or tree that shows it."""
    raise AssertionError(f"Law {law} is broken: {LAWS[law]}.\n{problem}\n{evidence}")


def call(learner: Learner, rows: Rows, weights: Sequence[float] | None) -> Tree:
    """The learner's tree. It is given `weights=` only if there are any."""
    with warnings.catch_warnings():
        # A drawn column may happen to look like row numbers.
        warnings.simplefilter("ignore", FrozenTreeWarning)
        try:
            tree = learner(rows) if weights is None else learner(rows, weights=weights)
        except Exception as error:
            error.add_note(
                f"The learner raised this on:\n{Table(rows, weights)}\nIf it is not meant for such "
                "cells, draw others, as in tables(types=[float], missing=False, awkward=False)."
            )
            raise
    return require_tree(tree)


def require_table(table: Table, recipe: Recipe = CART) -> Table:
    if not isinstance(table, Table):
        raise WrongTypeError(f"Expected a Table; got {shown(table)}. Wrap the rows: Table(rows).")
    if recipe.regression and any(type(row[-1]) not in (int, float) for row in table.rows):
        raise DataError(
            f"The criterion {recipe.criterion!r} is for regression, but not all the targets are "
            f"numbers. Draw numbers, with tables(regression=True).\n{table}"
        )
    return table


def grow(learner: Learner, table: Table) -> Tree:
    """The learner's tree for a table. Its rows come in a new list, which the learner may sort."""
    rows = list(require_table(table).rows)
    return call(learner, rows, None if table.weights is None else list(table.weights))


@attrs.frozen
class LearnerRun:
    """The tree that a learner grew for the check of one law, with its rows in exact numbers."""

    law: int
    table: Table
    recipe: Recipe
    tree: Tree
    examples: Examples
    features: Mapping[str, Feature]  # By name, with the recipe's monotonic directions.

    @classmethod
    def of(cls, law: int, learner: Learner, table: Table, recipe: Recipe) -> Self:
        tree = grow(learner, require_table(table, checked_recipe(recipe)))
        names, width = [feature.name for feature in tree.features], len(table.rows[0]) - 1
        if len(names) != width:
            fail(law, f"The tree has the features {names}, but a row has {width}.", table)
        examples = read_examples(table.rows, names, table.weights, recipe.regression)
        # A tree need not say what a column holds if it never tests it.
        typed = (
            infer_feature(examples, f.name, {}) if f.kind == "unused" else f for f in tree.features
        )
        features = {feature.name: directed(feature, recipe) for feature in typed}
        return cls(law, table, recipe.for_classes(tree.target.classes), tree, examples, features)

    def fail(self, path: Path, node: Node, problem: str) -> NoReturn:
        fail(self.law, f"At {path}, {describe(node)} {problem}.", self.table)

    def reached(self) -> Iterator[tuple[Path, Node, Examples]]:
        """Each node that some rows reach, with those rows, and before its children."""
        pending: list[tuple[Path, Node, Examples]] = [((), self.tree.root, self.examples)]
        while pending:
            path, node, examples = pending.pop()
            if isinstance(node, MultiwaySplit):
                for value in values(examples, node.feature):
                    if value not in node.branches:
                        self.fail(path, node, f"has no branch for {value!r}")
            yield path, node, examples
            parts: Sequence[Examples] | None = routed(node, examples)
            if self.recipe.monotonic and isinstance(node, BinarySplit) and parts and all(parts):
                sign = direction(self.features[node.feature], node.condition)
                parts = bounded(parts, sign, self.tree.target)
            if parts is None:
                self.fail(path, node, "has means that are out of order, or out of bounds")
            below = zip(steps(node), children(node), parts, strict=True)
            pending += reversed(
                [((*path, step), child, part) for step, child, part in below if part]
            )

    def scored(self, split: Split, examples: Examples) -> CandidateSplit:
        """The learner's own split, scored as the reference scores its candidates."""
        parts, criterion = [part for part in routed(split, examples) if part], self.recipe.criterion
        gain = gain_of(impurity(examples, criterion), parts, criterion)
        return CandidateSplit(split.feature, None, parts, gain)
