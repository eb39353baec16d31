"""What changed between two trees, with changed rules listed apart from changed counts."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias, final

import attrs

from frozentree._explain.clauses import (
    Clause,
    as_tuple,
    branch_clause,
    condition_clause,
    conjunction,
    merged_by_feature,
)
from frozentree._explain.wording import figure, leaf_count_words, prediction_words, value_words
from frozentree._model.cells import Cell, in_order
from frozentree._model.columns import Feature, Target
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.stats import Counts, Moments
from frozentree._model.tree import Tree
from frozentree._model.walking import DEFAULT, Path, Step, as_tree, leaves, parts_by_step

_NumberFormat: TypeAlias = Callable[[float], str]


@final
@attrs.frozen
class Change:
    """A place where two trees differ, with the node that each has there, or `None`."""

    path: Path = attrs.field(converter=as_tuple)
    old: Node | None
    new: Node | None
    _clauses: tuple[Clause, ...] = attrs.field(repr=False, converter=as_tuple)  # One for each step.
    _worded: Callable[[Node, _NumberFormat], str] = attrs.field(repr=False)

    def __str__(self) -> str:
        for number in (figure, value_words):  # Figures are rounded, unless that hides the change.
            old = self._worded(self.old, number) if self.old else "no branch"
            new = self._worded(self.new, number) if self.new else "no branch"
            if old != new:
                break
        place = (
            f"where {conjunction(merged_by_feature(self._clauses))}" if self.path else "at the root"
        )
        return f"{place}: {old} -> {new}"


@final
@attrs.frozen
class Diff:
    """The differences between two trees. It is false if the trees are equal.

    `rules` holds the places where a test, a prediction or a branch changed. `counts` holds those
    where only the stats or a leaf's own probabilities did. `columns` says in words how the
    features and the target changed, with their claims to be monotonic and the loss.
    """

    rules: tuple[Change, ...] = attrs.field(converter=as_tuple)
    counts: tuple[Change, ...] = attrs.field(converter=as_tuple)
    columns: tuple[str, ...] = attrs.field(converter=as_tuple)

    def __bool__(self) -> bool:
        return bool(self.rules or self.counts or self.columns)

    def __str__(self) -> str:
        if not self:
            return "No changes."
        lines = [] if self.rules else ["No rule changed."]
        for title in ("columns", "rules", "counts"):
            if changes := getattr(self, title):
                lines += [f"Changed {title}:", *(f"  {change}" for change in changes)]
        return "\n".join(lines)


def diff(old: Tree | Node, new: Tree | Node) -> Diff:
    """Compare two trees place by place, from the root down.

    Below a threshold or a group of categories that moved, the comparison goes on. Where the
    feature or the kind of node changed, the whole subtree is one change.

    >>> from frozentree import AtMost
    >>> old = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> new = Tree(BinarySplit("age", AtMost(35), Leaf("yes"), Leaf("no")), ["age"])
    >>> print(diff(old, new))
    Changed rules:
      at the root: split on age <= 30 -> split on age <= 35
      where age <= 35: no -> yes
      where age > 35 or missing: yes -> no
    """
    have_columns = isinstance(old, Tree) and isinstance(new, Tree)
    old, new = as_tree(old), as_tree(new)
    rules, counts = _node_changes(old, new)
    return Diff(rules, counts, _column_changes(old, new) if have_columns else ())


def _node_changes(old: Tree, new: Tree) -> tuple[list[Change], list[Change]]:
    """The changed rules and the changed counts, each in preorder."""
    holds = {(feature.name, feature.holds) for feature in old.features}
    comparable = {f.name for f in new.features if (f.name, f.holds) in holds}
    rules, counts = [], []
    path: list[Step] = []  # This and `clauses` are edited in place, to stay linear at any depth.
    clauses: list[Clause] = []
    # Each pair of nodes comes with its parent's depth, and the step and clause that lead to it.
    pending: list[tuple[int, list[Step], list[Clause], Node | None, Node | None]]
    pending = [(0, [], [], old.root, new.root)]
    while pending:
        depth, last_step, last_clause, was, now = pending.pop()
        path[depth:], clauses[depth:] = last_step, last_clause
        if was is now:
            continue
        if was is None or now is None or not _alike(was, now, comparable):
            rules.append(Change(path, was, now, clauses, _subtree_words))
            continue
        if _condition(was) != _condition(now):
            rules.append(Change(path, was, now, clauses, _rule_words))
        elif _figures(was) != _figures(now):
            counts.append(Change(path, was, now, clauses, _figure_words))
        before, after = parts_by_step(was), parts_by_step(now)
        if _default_mirrors_split(was, now):
            del before[DEFAULT], after[DEFAULT]
        for step in reversed(after | before):
            split = now if step in after else was
            assert not isinstance(split, Leaf)
            clause = branch_clause(new, split, step)
            pending.append((len(path), [step], [clause], before.get(step), after.get(step)))
    return rules, counts


def _alike(was: Node, now: Node, comparable: set[str]) -> bool:
    """Whether two nodes give the same answer, or are the same kind of split on the same feature."""
    match was, now:
        case Leaf(one), Leaf(two):
            return bool(one == two)
        case (BinarySplit(a), BinarySplit(b)) | (MultiwaySplit(a), MultiwaySplit(b)):
            return a == b and a in comparable
    return False


def _default_mirrors_split(was: Node, now: Node) -> bool:
    """Whether only a default's stats can differ, and are already reported as its split's."""
    match was, now:
        case MultiwaySplit(default=Leaf() as one), MultiwaySplit(default=Leaf() as two):
            same = (one.prediction, one.probabilities) == (two.prediction, two.probabilities)
            return same and (one.stats, two.stats) == (was.stats, now.stats)
    return False


def _condition(node: Node) -> object:
    return node.condition if isinstance(node, BinarySplit) else None


def _figures(node: Node) -> object:
    return node.stats, node.probabilities if isinstance(node, Leaf) else None


def _rule_words(node: Node, number: _NumberFormat) -> str:
    match node:
        case Leaf():
            return prediction_words(node, number)
        case BinarySplit(feature, condition):
            return f"split on {condition_clause(feature, condition)}"
        case MultiwaySplit(feature):
            return f"split on {value_words(feature)}"


def _subtree_words(node: Node, number: _NumberFormat) -> str:
    size = "" if isinstance(node, Leaf) else f" ({leaf_count_words(len(leaves(node)))})"
    return _rule_words(node, number) + size


def _figure_words(node: Node, number: _NumberFormat) -> str:
    match node.stats:
        case Counts(per_class):
            words = _per_class_words(per_class, number)
        case Moments() as moments:
            figures = attrs.asdict(moments).items()
            words = ", ".join(f"{name} {number(n)}" for name, n in figures if n is not None)
        case None:
            words = "no stats"
    if isinstance(node, Leaf) and node.probabilities:
        return f"{words}, probabilities {_per_class_words(node.probabilities, number)}"
    return words


def _per_class_words(amounts: Mapping[Cell, float], number: _NumberFormat) -> str:
    pairs = (f"{value_words(label)}: {number(amount)}" for label, amount in amounts.items())
    return "{" + ", ".join(pairs) + "}"


def _column_changes(old: Tree, new: Tree) -> Iterator[str]:
    before, after = ({f.name: f for f in tree.features} for tree in (old, new))
    for name in before | after:
        for words in _feature_changes(before.get(name), after.get(name)):
            yield f"feature {value_words(name)}: {words}"
    orders = [name for name in before if name in after], [name for name in after if name in before]
    if orders[0] != orders[1]:
        yield "order: " + " -> ".join(", ".join(map(value_words, names)) for names in orders)
    if old.target != new.target:
        yield f"target: {_target_words(old.target)} -> {_target_words(new.target)}"


def _feature_changes(was: Feature | None, now: Feature | None) -> Iterator[str]:
    if was and now and (was.kind, was.holds) == (now.kind, now.holds):
        for verb, one, other in [("gains", now, was), ("loses", was, now)]:
            if only := set(one.categories).difference(other.categories):
                yield f"{verb} {', '.join(map(value_words, in_order(only)))}"
    else:
        yield f"{_feature_words(was)} -> {_feature_words(now)}"
    if (before := _claim_words(was)) != (after := _claim_words(now)):
        yield f"{before} -> {after}"


def _claim_words(feature: Feature | None) -> str:
    if not (feature and feature.monotonic):
        return "not monotonic"
    order = f" ({' < '.join(map(value_words, feature.order))})" if feature.order else ""
    return f"monotonic {'increasing' if feature.monotonic > 0 else 'decreasing'}{order}"


def _feature_words(feature: Feature | None) -> str:
    if feature is None:
        return "absent"
    return f"{feature.kind} ({feature.holds})" if feature.holds else feature.kind


def _target_words(target: Target) -> str:
    classes = ", ".join(map(value_words, target.classes))
    values = f"in {{{classes}}}" if classes else "(a number)"
    costs = f", costs {_per_class_words(target.costs, value_words)}" if target.costs else ""
    loss = "" if target.loss == "squared_error" else f", loss {target.loss}"
    return f"{value_words(target.name)} {values}{costs}{loss}"
