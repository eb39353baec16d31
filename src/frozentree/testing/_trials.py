"""One run of a learner on one table, and the means to judge the tree that it grew."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias

import attrs

from frozentree import reference
from frozentree._model.columns import Feature
from frozentree._model.errors import FrozenTreeWarning
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node, Split, children
from frozentree._model.stats import TOLERANCE, Counts, Moments, Stats
from frozentree._model.tree import Tree, require_tree
from frozentree._model.walking import Path, steps, walk
from frozentree.reference import Candidate, Examples, Recipe
from frozentree.testing._tables import Table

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
}


def fail(law: int, problem: str, evidence: object) -> NoReturn:
    raise AssertionError(f"Law {law} is broken: {LAWS[law]}.\n{problem}\n{evidence}")


def call(learner: Learner, rows: reference.Rows, weights: Sequence[float] | None) -> Tree:
    with warnings.catch_warnings():
        # A drawn column may happen to look like row numbers or identifiers.
        warnings.simplefilter("ignore", FrozenTreeWarning)
        return require_tree(learner(rows) if weights is None else learner(rows, weights=weights))


def grow(learner: Learner, table: Table) -> Tree:
    return call(learner, list(table.rows), table.weights and list(table.weights))


def rounding(number: float) -> float:
    """How far a mean near this number may fairly be from the true one."""
    return 4 * math.ulp(number)


def close(one: Stats | None, two: Stats | None) -> bool:
    """Whether two stats are equal, to the tolerance."""

    def near(a: float, b: float, noise: float = 0) -> bool:
        return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=noise)

    match one, two:
        case Counts(a), Counts(b):
            return a.keys() == b.keys() and all(near(a[label], b[label]) for label in a)
        case Moments(weight, mean, variance), Moments() as other:
            # Variances below 1e-300 lose their digits to underflow.
            noise, spread = rounding(mean), math.sqrt(variance + 1e-300)
            return (
                near(weight, other.weight)
                and near(mean, other.mean, TOLERANCE * spread + noise)
                and near(variance, other.variance, noise**2 + 1e-300)
            )
    return one == two


def answer_at(node: Node) -> Leaf | None:
    """The leaf itself, or a multiway split's default."""
    if isinstance(node, MultiwaySplit):
        return node.default
    return node if isinstance(node, Leaf) else None


def identical(one: Node, two: Node) -> bool:
    """Whether two nodes have exactly the same stats and answer."""
    return (one.stats, answer_at(one)) == (two.stats, answer_at(two))


def same_answer(one: Node, two: Node) -> bool:
    """Whether two nodes give the same answer, but for rounding in a mean."""
    a, b = (answer and answer.prediction for answer in map(answer_at, (one, two)))
    if not (isinstance(a, float) and isinstance(b, float)):
        return a == b
    variance = one.stats.variance if isinstance(one.stats, Moments) else 0
    return close(Moments(1, a, variance), Moments(1, b, variance))


def alike(one: Node, two: Node) -> bool:
    """Whether two nodes have the same stats and answer, but for rounding."""
    return same_answer(one, two) and close(one.stats, two.stats)


def other_columns(one: Tree, two: Tree) -> str | None:
    """How two trees differ in their features or target."""
    a, b = ((tree.features, tree.target) for tree in (one, two))
    return None if a == b else f"{a} became {b}."


def describe(node: Node | Candidate) -> str:
    """A node without its stats and children."""
    match node:
        case Leaf(prediction):
            return f"the leaf {prediction!r}"
        case MultiwaySplit(feature) | Candidate(feature, None):
            return f"the multiway split on {feature!r}"
    return f"the split {node.feature!r} {node.condition}"


def first_difference(one: Tree, two: Tree, same: Callable[[Node, Node], bool]) -> str | None:
    """Where two trees first differ in a split, or in nodes that are not the `same`."""

    def test(node: Node) -> object:
        condition = node.condition if isinstance(node, BinarySplit) else steps(node)
        return None if isinstance(node, Leaf) else (node.feature, condition)

    for (path, a), (_, b) in zip(walk(one), walk(two), strict=True):
        if test(a) != test(b):
            return f"At {path}, {describe(a)} became {describe(b)}."
        if not same(a, b):
            return f"At {path}, {describe(a)} with {a.stats} became {describe(b)} with {b.stats}."
    return None


@attrs.frozen
class Trial:
    """A grown tree, with its training rows in exact numbers."""

    law: int
    table: Table
    recipe: Recipe
    tree: Tree
    examples: Examples

    @classmethod
    def run(cls, law: int, learner: Learner, table: Table, recipe: Recipe) -> "Trial":
        tree = grow(learner, table)
        names, width = [feature.name for feature in tree.features], len(table.rows[0]) - 1
        if len(names) != width:
            fail(law, f"The tree has the features {names}, but a row has {width}.", table)
        examples = reference.read(table.rows, names, table.weights, recipe.regression)
        return cls(law, table, recipe, tree, examples)

    def fail(self, path: Path, node: Node, problem: str) -> NoReturn:
        fail(self.law, f"At {path}, {describe(node)} {problem}.", self.table)

    def features(self) -> list[Feature]:
        """The columns as the learner read them. One that it never tested goes by its cells."""
        return [
            reference.describe(self.examples, f.name, {}) if f.kind == "unused" else f
            for f in self.tree.features
        ]

    def reached(self) -> Iterator[tuple[Path, Node, Examples]]:
        """Each node that some rows reach, with those rows."""
        pending: list[tuple[Path, Node, Examples]] = [((), self.tree.root, self.examples)]
        while pending:
            path, node, examples = pending.pop()
            yield path, node, examples
            if not isinstance(node, Leaf):
                below = zip(steps(node), children(node), strict=True)
                parts = self._parts(path, node, examples)
                found = [((*path, step), child, parts[step]) for step, child in below]
                pending += reversed([entry for entry in found if entry[2]])

    def made(self, path: Path, split: Split, examples: Examples) -> Candidate:
        """The learner's own split, scored as the reference scores its candidates."""
        parts = [part for part in self._parts(path, split, examples).values() if part]
        criterion = self.recipe.criterion
        gain = reference.impurity(examples, criterion) - reference.remaining(parts, criterion)
        return Candidate(split.feature, None, parts, gain)

    def _parts(self, path: Path, split: Split, examples: Examples) -> dict[Any, Examples]:
        if isinstance(split, BinarySplit):
            parts = reference.divide(examples, split.feature, split.condition)
            return dict(zip(steps(split), parts, strict=True))
        seen = reference.values(examples, split.feature)
        if lost := [value for value in seen if value not in split.branches]:
            self.fail(path, split, f"has no branch for {lost[0]!r}")
        found = dict(zip(seen, reference.divide(examples, split.feature, None), strict=True))
        return {value: found.get(value, []) for value in split.branches}
