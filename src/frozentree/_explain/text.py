"""A tree as indented text, the way that textbooks print one."""

from frozentree._explain.clauses import Clause
from frozentree._explain.notes import notes_on
from frozentree._explain.outline import Entry, outline
from frozentree._explain.plain import PlainWording, wording_of
from frozentree._explain.wording import answer_words, leaf_count_words
from frozentree._model.nodes import Leaf, Node
from frozentree._model.tree import Tree
from frozentree._model.walking import as_tree


def to_text(tree: Tree | Node, *, max_depth: int | None = None) -> str:
    """The tree with a line for each branch, down to `max_depth`. `print(tree)` prints this.

    A leaf shows its weight, as `(3)`, or as `(4 of 5)` where not all of it has the predicted
    label. A default has a line only if it is not the split's own majority or mean. The last
    lines say where missing and unseen values go, if the branches do not; what the leaves predict,
    if it is not a mean; and in which features the tree is monotonic.

    >>> from frozentree import AtMost, BinarySplit
    >>> print(Tree(BinarySplit("age", AtMost(30, True), Leaf("no"), Leaf("yes")), ["age"]))
    age <= 30 or missing: no
    age > 30: yes
    """
    tree = as_tree(tree)
    entries = list(outline(tree, max_depth))
    wording = wording_of(tree, entries)
    lines = filter(None, (_line(entry, wording) for entry in entries))
    return "\n".join([*lines, *wording.notes(), *notes_on(tree)])


def _line(entry: Entry, wording: PlainWording) -> str:
    ending = _ending(entry)
    if entry.test is None or entry.cells is None:  # The root has no branch above it.
        return ending
    test = _plain_test(entry.test, entry.cells, wording)
    return "|   " * (entry.level - 1) + (f"{test}: {ending}" if ending else str(test))


def _plain_test(own: Clause, cells: Clause, wording: PlainWording) -> Clause:
    """The categories that take a branch, if they can be listed, or else the branch's own test."""
    if cells.excluded:
        shortened = wording.shortened(cells)
        return shortened if shortened.values else own
    return wording.shortened(own)


def _ending(entry: Entry) -> str:
    if isinstance(entry.node, Leaf):
        return answer_words(entry.node, default=entry.is_default)
    return f"... {leaf_count_words(entry.hidden)}" if entry.hidden else ""
