"""Why a tree gives one row its answer."""

from typing import Any, final

import attrs

from frozentree._explain.clauses import (
    Clause,
    as_tuple,
    branch_clause,
    condition_clause,
    conjunction,
    merged_by_feature,
    present_words,
    without_or_missing,
)
from frozentree._explain.plain import as_list
from frozentree._explain.wording import answer_words, table, value_words
from frozentree._model.cells import Cell
from frozentree._model.conditions import Equals
from frozentree._model.nodes import BinarySplit, Leaf, Split
from frozentree._model.reading import Row
from frozentree._model.routing import follow, read_row
from frozentree._model.tree import Tree, derived
from frozentree._model.walking import DEFAULT, LEFT, RIGHT, Path, Step


@final
@attrs.frozen
class Explanation:
    """The path that one row took through a tree.

    `clauses` has what the row met, for each feature tested on the way, and `cells` has the row's
    value for each, as the tree read it. The leaf's support is `leaf.stats`. `unseen` names the
    features on the way whose value had no branch, or is not among their `categories`.
    """

    clauses: tuple[Clause, ...] = attrs.field(converter=as_tuple)
    cells: tuple[Cell, ...] = attrs.field(converter=as_tuple)
    leaf: Leaf
    path: Path = attrs.field(converter=as_tuple)
    unseen: tuple[str, ...] = attrs.field(converter=as_tuple)
    # Those of `unseen` whose value had no branch, though training may have seen it elsewhere.
    _unbranched: tuple[str, ...] = attrs.field(default=(), converter=as_tuple, repr=False)

    @property
    def prediction(self) -> Any:
        """What `predict` gives for the row."""
        return self.leaf.prediction

    @property
    def missing(self) -> tuple[str, ...]:
        """The features that were tested on the way, and missing from the row."""
        met = zip(self.clauses, self.cells, strict=True)
        return tuple(clause.feature for clause, cell in met if cell is None)

    @property
    def reason(self) -> str:
        """The clauses on one line, to put in a column beside the prediction."""
        return conjunction(self.clauses, self._words) or "the tree has no splits"

    def _words(self, clause: Clause) -> str:
        if clause.feature not in self.unseen:
            return present_words(clause)
        return f"{clause} ({'no branch' if clause.feature in self._unbranched else 'unseen'})"

    def __str__(self) -> str:
        answer = answer_words(self.leaf, default=DEFAULT in self.path)
        if not self.clauses:
            return f"{answer}, because {self.reason}"
        rows = [
            ("", self._words(clause), _value_note(clause, cell))
            for clause, cell in zip(self.clauses, self.cells, strict=True)
        ]
        return f"{answer}, because\n{table(rows, '<<<')}"


def explain(tree: Tree, row: Row) -> Explanation:
    """The answer for one row, with the conditions that it met.

    >>> from frozentree import AtMost
    >>> older = BinarySplit("age", AtMost(45), Leaf("yes"), Leaf("no"))
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), older), ["age"])
    >>> explain(tree, [41]).reason, explain(tree, [None]).reason
    ('30 < age <= 45', 'age is missing')
    """
    cells, node = read_row(tree, row), tree.root
    categories = derived(tree, _categories)
    path, steps, unseen = [], [], {}
    while not isinstance(node, Leaf):
        name, cell = node.feature, cells[node.feature]
        step = _step(node, cell)
        path.append(step)
        steps.append(branch_clause(tree, node, step))
        if step is DEFAULT or (step is RIGHT and _is_new(cell, categories[name])):
            unseen[name] = cell
        node = follow(node, cell)
    clauses = [
        _only(c.feature, cells[c.feature])
        if cells[c.feature] is None or c.feature in unseen
        else without_or_missing(as_list(c, categories[c.feature]))
        for c in merged_by_feature(steps)
    ]
    no_branch = [name for name, cell in unseen.items() if cell is None or cell in categories[name]]
    return Explanation(clauses, [cells[c.feature] for c in clauses], node, path, unseen, no_branch)


def _categories(tree: Tree) -> dict[str, frozenset[Cell]]:
    return {feature.name: frozenset(feature.categories) for feature in tree.features}


def _is_new(cell: Cell, categories: frozenset[Cell]) -> bool:
    return bool(categories) and cell is not None and cell not in categories


def _step(split: Split, cell: Cell) -> Step:
    if isinstance(split, BinarySplit):
        return LEFT if split.condition.holds(cell) else RIGHT
    return cell if cell in split.branches else DEFAULT


def _only(feature: str, cell: Cell) -> Clause:
    """The clause that this cell alone passes."""
    return condition_clause(feature, Equals(cell))


def _value_note(clause: Clause, cell: Cell) -> str:
    """The row's own value, unless the clause has named it."""
    if cell is None or clause.values == frozenset({cell}):
        return ""
    return f"(it is {value_words(cell)})"
