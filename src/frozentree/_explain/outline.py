"""A tree as the list of its labelled branches, from which text and pictures are made."""

from collections.abc import Iterator, Set
from numbers import Integral
from typing import NamedTuple

import attrs

from frozentree._explain.clauses import (
    Clause,
    Region,
    clause_in,
    is_possible,
    is_range,
    narrowed,
    step_clause,
)
from frozentree._model.errors import OptionError
from frozentree._model.messages import shown
from frozentree._model.nodes import Leaf, Node, Split
from frozentree._model.stats import Counts, Moments, centre_of, heaviest
from frozentree._model.tree import Tree
from frozentree._model.walking import DEFAULT, leaves, parts_by_step


class Entry(NamedTuple):
    """One node of an outline, and the branch that leads to it."""

    level: int
    test: Clause | None
    """The branch's own test. The root has none."""
    cells: Clause | None
    """The cells that take that branch, after all the tests of its feature so far."""
    node: Node
    is_default: bool = False
    hidden: int = 0
    """The number of leaves below, if the outline stops here."""


def outline(tree: Tree, max_depth: int | None, closed: Set[int] = frozenset()) -> Iterator[Entry]:
    """The nodes in preorder, with each default that is not its split's majority, mean or quantile.

    It stops at `max_depth`, and at the splits whose `id` is in `closed`.
    """
    _check_depth(max_depth)
    top = Entry(0, None, None, tree.root)
    pending: list[tuple[Entry, Region]] = [(top, {})]
    while pending:
        entry, region = pending.pop()
        if isinstance(node := entry.node, Leaf):
            yield entry
        elif entry.level == max_depth or id(node) in closed:
            yield entry._replace(hidden=len(leaves(node)))
        else:
            yield entry
            pending += reversed(list(_branches(tree, region, node, entry.level + 1)))


def _check_depth(max_depth: int | None) -> None:
    if max_depth is None:
        return
    if isinstance(max_depth, bool) or not isinstance(max_depth, Integral) or max_depth < 0:
        raise OptionError(f"max_depth is a whole number, 0 or more; got {shown(max_depth)}.")


def _branches(
    tree: Tree, region: Region, split: Split, level: int
) -> Iterator[tuple[Entry, Region]]:
    before = clause_in(tree, region, split.feature)
    for step, child in parts_by_step(split).items():
        if step is DEFAULT and _is_usual_default(tree, split, child):
            continue
        below = narrowed(tree, region, split, step)
        after = below[split.feature]
        if step is not DEFAULT or is_possible(after):
            test = _own_test(before, step_clause(split, step), after)
            yield Entry(level, test, after, child, step is DEFAULT), below


def _is_usual_default(tree: Tree, split: Split, default: Node) -> bool:
    """Whether a default is the split's majority, mean or quantile, as it is in a grown tree."""
    match split.stats, default:
        case Counts(per_class), Leaf(prediction) if per_class:
            return bool(prediction == heaviest(per_class, tree.target.costs))
        case Moments() as moments, Leaf(prediction):
            return bool(prediction == centre_of(moments))
    return False


def _own_test(before: Clause, own: Clause, after: Clause) -> Clause:
    """A branch's `own` test, without mention of the cells that cannot reach the split.

    `before` has the cells that reach the split, and `after` those that also take the branch.
    """
    if not is_possible(after):
        return own
    if is_range(own):
        return own if own.missing == after.missing else attrs.evolve(own, missing=False)
    if after.values is not None:
        return after
    excluded = frozenset(filter(before.holds, own.excluded))
    return Clause(own.feature, excluded=excluded, missing=own.missing or not before.missing)
