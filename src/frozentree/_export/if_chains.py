"""A tree as chains of `if` tests, the shape that the exports are written from.

A chain is a run of "if this test passes, then ..." that ends in an answer. Only the smaller
children of a split start chains of their own, and the largest carries on in its parent's, so chains
nest no deeper than log2 of the tree's size.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from frozentree._model.cells import Cell, in_order
from frozentree._model.conditions import AtMost, Condition, Equals
from frozentree._model.nodes import BinarySplit, Leaf, children, nodes
from frozentree._model.tree import Tree, require_tree
from frozentree._model.walking import numbered_leaves

Relation: TypeAlias = Literal["<=", ">", "in", "not in"]


class CellTest(NamedTuple):
    """A cell passes if it is in this relation to the values. A missing one passes if `missing`."""

    feature: str
    relation: Relation
    values: tuple[Cell, ...]
    missing: bool


class NoBranch(NamedTuple):
    """Where a row ends up when a split without a default has no branch for it."""

    feature: str


class Link(NamedTuple):
    """One line of a chain. The last has no test.

    `depth` counts the chains around it. `then` is a position in `IfChains.answers`, or `None` if a
    nested chain follows.
    """

    depth: int
    test: CellTest | None
    then: int | NoBranch | None


class IfChains:
    """The links of a tree in reading order, and the answers that they lead to.

    A node is known by its position in `nodes`, which is in preorder. `answers` holds the leaves
    from left to right, and after them the defaults. `numbers` maps the position of a leaf, or of a
    split with a default, to that of its answer.
    """

    def __init__(self, tree: Tree) -> None:
        self.nodes = list(nodes(require_tree(tree).root))
        self._sizes = [1] * len(self.nodes)  # The number of nodes in each subtree.
        for at in reversed(range(len(self.nodes))):
            self._sizes[at] += sum(self._sizes[child] for child in self.children(at))
        answers = numbered_leaves(self.nodes)
        self.answers = list(answers.values())
        self.numbers = {at: number for number, at in enumerate(answers)}

    def __iter__(self) -> Iterator[Link]:
        return self._chain(0, depth=0)

    def children(self, at: int) -> list[int]:
        """The positions of the children of the node at this position."""
        found, child = [], at + 1
        for _ in children(self.nodes[at]):
            found.append(child)
            child += self._sizes[child]
        return found

    def _chain(self, at: int, depth: int) -> Iterator[Link]:
        """The links from a node down its largest children, with the chains nested in them."""
        while not isinstance(node := self.nodes[at], Leaf):
            below = self.children(at)
            if isinstance(node, BinarySplit):
                left, right = below
                # Of two equal children, the one for missing values goes on, which spares a test.
                order = (left, right) if node.condition.holds(None) else (right, left)
                at, smaller = sorted(order, key=self._sizes.__getitem__, reverse=True)
                test = condition_test(node.feature, node.condition, holds=smaller == left)
                yield from self._branch(test, smaller, depth)
                continue
            default = self.numbers.get(at, NoBranch(node.feature))
            values = dict(zip(below, node.branches, strict=True))
            at = max(reversed(below), key=self._sizes.__getitem__)
            only_leaves = self._sizes[at] == 1
            for child, value in values.items():
                if child != at or only_leaves:
                    yield from self._branch(set_test(node.feature, [value], True), child, depth)
            if only_leaves:
                yield Link(depth, None, default)
                return
            yield Link(depth, set_test(node.feature, [values[at]], False), default)
        yield Link(depth, None, self.numbers[at])

    def _branch(self, test: CellTest, child: int, depth: int) -> Iterator[Link]:
        """The link that leads to a child, and the child's own chain unless it is a leaf."""
        if self._sizes[child] == 1:
            yield Link(depth, test, self.numbers[child])
        else:
            yield Link(depth, test, None)
            yield from self._chain(child, depth + 1)


def condition_test(feature: str, condition: Condition, holds: bool) -> CellTest:
    """The test that the condition holds, or that it does not."""
    if isinstance(condition, AtMost):
        relation: Relation = "<=" if holds else ">"
        return CellTest(feature, relation, (condition.threshold,), condition.missing == holds)
    values = [condition.value] if isinstance(condition, Equals) else in_order(condition.values)
    return set_test(feature, values, holds)


def set_test(feature: str, values: list[Cell], holds: bool) -> CellTest:
    """The test that the cell is one of the values, or that it is not."""
    present = tuple(value for value in values if value is not None)
    return CellTest(feature, "in" if holds else "not in", present, (None in values) == holds)
