"""A tree as the list of its labelled branches, from which text and pictures are made."""

from collections.abc import Iterator
from numbers import Integral
from typing import NamedTuple

import attrs

from frozentree._explain.clauses import (
    Clause,
    both,
    exits,
    is_possible,
    is_range,
    step_clause,
    unconstrained,
)
from frozentree._model.cells import shown
from frozentree._model.errors import OptionError
from frozentree._model.nodes import Leaf, Node, Split
from frozentree._model.stats import Counts, Moments, heaviest
from frozentree._model.tree import Tree, require_tree
from frozentree._model.walking import DEFAULT, leaves


class Entry(NamedTuple):
    level: int
    label: Clause | None
    """The branch that leads here. The root has none."""
    node: Node
    is_default: bool
    hidden: int
    """The leaves below, if the outline stops here short of them."""


def outline(tree: Tree, max_depth: int | None) -> Iterator[Entry]:
    """Each node before its children, with the defaults that could not be guessed."""
    reaching = dict(unconstrained(require_tree(tree)))
    _check_depth(max_depth)
    # A clause on its own is what a feature goes back to, once the split on it is done with.
    pending: list[tuple[Entry, Clause | None] | Clause] = [
        (Entry(0, None, tree.root, False, 0), None)
    ]
    while pending:
        if isinstance(item := pending.pop(), Clause):
            reaching[item.feature] = item
            continue
        entry, clause = item
        if clause is not None:
            reaching[clause.feature] = clause
        if isinstance(node := entry.node, Leaf):
            yield entry
        elif entry.level == max_depth:
            yield entry._replace(hidden=len(leaves(node)))
        else:
            yield entry
            pending.append(before := reaching[node.feature])
            pending += reversed(list(_branches(tree, node, entry.level + 1, before)))


def _check_depth(max_depth: int | None) -> None:
    if max_depth is None:
        return
    if isinstance(max_depth, bool) or not isinstance(max_depth, Integral) or max_depth < 0:
        raise OptionError(f"max_depth is a whole number, 0 or more; got {shown(max_depth)}.")


def _branches(
    tree: Tree, split: Split, level: int, before: Clause
) -> Iterator[tuple[Entry, Clause]]:
    for step, child in exits(split):
        if step is DEFAULT and _is_own_answer(tree, split, child):
            continue
        own = step_clause(split, step)
        after = both(before, own)
        if step is not DEFAULT or is_possible(after):
            yield Entry(level, _label(before, own, after), child, step is DEFAULT, 0), after


def _is_own_answer(tree: Tree, split: Split, default: Node) -> bool:
    """Whether a default is the split's majority or mean, as it is in every grown tree."""
    match split.stats, default:
        case Counts(per_class), Leaf(prediction) if per_class:
            return prediction == heaviest(per_class, tree.target.costs)
        case Moments(mean=mean), Leaf(prediction):
            return prediction == mean
    return False


def _label(before: Clause, own: Clause, after: Clause) -> Clause:
    """A branch's own test, without mention of what cannot reach the split."""
    if not is_possible(after):
        return own
    if is_range(own):
        return own if own.missing == after.missing else attrs.evolve(own, missing=False)
    if after.values is not None:
        return after
    excluded = frozenset(filter(before.holds, own.excluded))
    return Clause(own.feature, excluded=excluded, missing=own.missing or not before.missing)
