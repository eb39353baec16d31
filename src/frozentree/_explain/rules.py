"""A tree as a list of rules, of which every row matches exactly one."""

from typing import Any, final

import attrs

from frozentree._explain.clauses import Clause, Region, as_tuple, conjunction, is_possible, narrowed
from frozentree._explain.notes import notes_on
from frozentree._explain.plain import plain_wording
from frozentree._explain.wording import answer_words, value_words
from frozentree._model.nodes import Leaf, Node
from frozentree._model.reading import Row
from frozentree._model.routing import read_row
from frozentree._model.tree import Tree
from frozentree._model.walking import DEFAULT, Path, as_tree, parts_by_step


@final
@attrs.frozen
class Rule:
    """The rows that reach one leaf or default, as a clause for each feature tested on the way."""

    clauses: tuple[Clause, ...] = attrs.field(converter=as_tuple)
    leaf: Leaf
    path: Path = attrs.field(converter=as_tuple)
    _tree: Tree = attrs.field(eq=False, repr=False)

    @property
    def prediction(self) -> Any:
        """What the tree predicts for the rows that match."""
        return self.leaf.prediction

    @property
    def condition(self) -> str:
        """The clauses on one line, without what `Rules.notes` says of missing and unseen values."""
        return conjunction(map(plain_wording(self._tree).shortened, self.clauses))

    def matches(self, row: Row) -> bool:
        """Whether every clause holds for a row, which is read as `predict` reads it."""
        cells = read_row(self._tree, row)
        return all(clause.holds(cells[clause.feature]) for clause in self.clauses)

    def __str__(self) -> str:
        """A rule that is printed alone has no notes below it, so its clauses are in full."""
        return self._sentence(conjunction(self.clauses))

    def _sentence(self, condition: str) -> str:
        answer = answer_words(self.leaf, default=DEFAULT in self.path)
        then = f"{value_words(self._tree.target.name)} = {answer}"
        return f"if {condition} then {then}" if self.clauses else f"always {then}"


@final
class Rules(tuple[Rule, ...]):
    """A tuple of all the rules of a tree. It prints a line for each, and then the `notes`."""

    __slots__ = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on where missing and unseen values go, where the conditions do not say."""
        return tuple(plain_wording(self[0]._tree).notes())

    def __str__(self) -> str:
        lines = (rule._sentence(rule.condition) for rule in self)
        return "\n".join([*lines, *self.notes, *notes_on(self[0]._tree)])


def rules(tree: Tree | Node) -> Rules:
    """A rule for each leaf from left to right, and for each default that a row can reach.

    >>> from frozentree import AtMost, BinarySplit
    >>> older = BinarySplit("age", AtMost(45), Leaf("yes"), Leaf("no"))
    >>> print(rules(Tree(BinarySplit("age", AtMost(30), Leaf("no"), older), ["age"], "buys")))
    if age <= 30 then buys = no
    if 30 < age <= 45 then buys = yes
    if age > 45 then buys = no
    Missing values count as age > 45.
    """
    tree, found = as_tree(tree), []
    pending: list[tuple[Path, Region, Node]] = [((), {}, tree.root)]
    while pending:
        path, region, node = pending.pop()
        if not isinstance(node, Leaf):
            pending += [
                ((*path, step), narrowed(tree, region, node, step), child)
                for step, child in reversed(parts_by_step(node).items())
            ]
        elif DEFAULT not in path or all(map(is_possible, region.values())):
            found.append(Rule(region.values(), node, path, tree))
    return Rules(found)
