"""The three kinds of node. Nothing here recurses, so they behave as values at any depth."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias, cast, final

import attrs

from frozentree._model.cells import Cell, to_cell
from frozentree._model.columns import column_name
from frozentree._model.conditions import Condition
from frozentree._model.errors import TreeError, WrongTypeError
from frozentree._model.frozendict import FrozenDict
from frozentree._model.messages import shown
from frozentree._model.stats import Counts, Stats, amounts

_REPR_NODES = 40
_REPR_DEPTH = 8

_MaybeNone: TypeAlias = Any
"""Stands for `None`, but type checkers ask for no test of it. Every grown node has stats."""


class _NodeBase:
    """Equality, hashing, `repr`, copying and pickling by loops; attrs would recurse."""

    __slots__ = ("_hash",)
    _hash: int

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _NodeBase):
            return NotImplemented
        pairs = [(cast("Node", self), cast("Node", other))]
        while pairs:
            one, two = pairs.pop()
            if one is not two:
                if _own_fields(one) != _own_fields(two):
                    return False
                pairs += zip(children(one), children(two), strict=True)
        return True

    def __hash__(self) -> int:
        """Each node's hash is computed once, after its children's, and then kept."""
        pending = [cast("Node", self)]
        while not hasattr(self, "_hash"):
            below = children(pending[-1])
            if unhashed := [child for child in below if not hasattr(child, "_hash")]:
                pending += unhashed
            else:
                node = pending.pop()
                object.__setattr__(
                    node, "_hash", hash((_own_fields(node), *(c._hash for c in below)))
                )
        return self._hash

    def __repr__(self) -> str:
        return _repr(cast("Node", self), _REPR_DEPTH, iter(range(_REPR_NODES)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, ([_own_fields(node) for node in nodes(cast("Node", self))],)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _require(kind: Any, what: str, value: object) -> None:
    if not isinstance(value, kind):
        raise WrongTypeError(f"Expected {what}; got {shown(value)}.")


def _prediction(value: Any) -> Cell:
    if (cell := to_cell(value)) is None:
        raise TreeError(f"A leaf predicts a label or a number, but {shown(value)} is missing.")
    return cell


def _probabilities(given: Mapping[Any, float] | None) -> Mapping[Cell, float] | None:
    if given is None:
        return None
    shares = amounts(given)
    if not math.isclose(sum(shares.values()), 1, abs_tol=1e-6):
        raise TreeError(f"A leaf's probabilities must add up to 1; got {shown(given)}.")
    return shares


def _branches(given: Mapping[Any, Node]) -> FrozenDict[Node]:
    if not (branches := FrozenDict(given)):
        raise TreeError("A multiway split needs at least one branch.")
    return branches


@final
@attrs.frozen(eq=False, repr=False, weakref_slot=False, getstate_setstate=False)
class Leaf(_NodeBase):
    """An answer: a label or a number.

    Which of those it is depends on the tree, so type checkers take `prediction` for either.
    Its probabilities are its own `probabilities` if it has them, or else its class shares.
    """

    prediction: Any = attrs.field(converter=_prediction)
    stats: Stats | _MaybeNone = attrs.field(default=None, kw_only=True)
    probabilities: Mapping[Cell, float] | None = attrs.field(
        default=None, kw_only=True, converter=_probabilities
    )

    def __attrs_post_init__(self) -> None:
        _require(_STATS, "Counts or Moments", self.stats)


@final
@attrs.frozen(eq=False, repr=False, weakref_slot=False, getstate_setstate=False)
class MultiwaySplit(_NodeBase):
    """A branch for each value of a feature.

    `default` answers for a value with no branch, which is otherwise an error. It is neither a
    child nor a counted leaf, and in a grown tree it has the split's own stats.
    """

    feature: str = attrs.field(converter=column_name)
    branches: FrozenDict[Node] = attrs.field(converter=_branches)
    default: Leaf | None = None
    stats: Stats | _MaybeNone = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for child in self.branches.values():
            _require(_NodeBase, "a node on each branch, such as Leaf(label)", child)
        _require(Leaf | None, "a Leaf as the default", self.default)
        _require(_STATS, "Counts or Moments", self.stats)


@final
@attrs.frozen(eq=False, repr=False, weakref_slot=False, getstate_setstate=False)
class BinarySplit(_NodeBase):
    """A test of one feature: a row goes left when the condition holds."""

    feature: str = attrs.field(converter=column_name)
    condition: Condition
    left: Node
    right: Node
    stats: Stats | _MaybeNone = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        _require(Condition, "AtMost, Equals or OneOf", self.condition)
        _require(_NodeBase, "a node on the left, such as Leaf(label)", self.left)
        _require(_NodeBase, "a node on the right, such as Leaf(label)", self.right)
        _require(_STATS, "Counts or Moments", self.stats)


Node: TypeAlias = Leaf | MultiwaySplit | BinarySplit
"""Any node. The union is closed, so a `match` over it can be exhaustive."""

Split: TypeAlias = MultiwaySplit | BinarySplit
_STATS = Stats | None


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly below: left then right, or the branches in sorted order."""
    if isinstance(node, BinarySplit):
        return node.left, node.right
    return () if isinstance(node, Leaf) else tuple(node.branches.values())


def parts_of(node: Node) -> tuple[Node, ...]:
    """The children, and then the default if there is one."""
    if type(node) is MultiwaySplit and node.default:
        return *children(node), node.default
    return children(node)


def probabilities_of(leaf: Leaf) -> Mapping[Cell, float]:
    """The leaf's own, or its class shares, or else 1 for its prediction. Zeros are left out."""
    if leaf.probabilities:
        return leaf.probabilities
    if isinstance(leaf.stats, Counts) and leaf.stats.per_class:
        return leaf.stats.shares
    return {leaf.prediction: 1.0}


def weight_of(node: Node) -> float:
    """The weight that reached a node in training, or 0 if it has no stats."""
    return node.stats.weight if node.stats else 0.0


def nodes(root: Node) -> Iterator[Node]:
    """Every node in preorder: each before its children, from left to right."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += children(node)[::-1]


def level_by_level(root: Node) -> list[Node]:
    """Every node in breadth-first order, so that siblings are side by side."""
    found = [root]
    for node in found:
        found += children(node)
    return found


def _own_fields(node: Node) -> tuple[Any, ...]:
    """All that a node holds apart from its children."""
    if isinstance(node, BinarySplit):
        return BinarySplit, node.stats, node.feature, node.condition
    if isinstance(node, Leaf):
        return Leaf, node.stats, node.prediction, node.probabilities
    return MultiwaySplit, node.stats, node.feature, (tuple(node.branches), node.default)


def _unpickle(preorder: Sequence[tuple[Any, ...]]) -> Node:
    """The inverse of `__reduce__`. Pickles name this function and rely on `_own_fields`' order."""
    done: list[Node] = []
    for kind, stats, first, second in reversed(preorder):
        if kind is Leaf:
            done.append(Leaf(first, stats=stats, probabilities=second))
        elif kind is BinarySplit:
            done.append(BinarySplit(first, second, done.pop(), done.pop(), stats=stats))
        else:
            values, default = second
            branches = {value: done.pop() for value in values}
            done.append(MultiwaySplit(first, branches, default, stats=stats))
    return done.pop()


def _repr(node: Node, depth: int, budget: Iterator[int]) -> str:
    """The call that would make the node, with `...` for what is past the depth or the budget."""
    if depth < 0 or next(budget, None) is None:
        return "..."
    parts: Iterable[str]
    match node:
        case Leaf(prediction, probabilities=own):
            parts = [shown(prediction), *([f"probabilities={own}"] if own else [])]
        case BinarySplit(feature, condition):
            below = (_repr(child, depth - 1, budget) for child in children(node))
            parts = [shown(feature), repr(condition), *below]
        case MultiwaySplit(feature, branches, default):
            first = list(branches.items())[:_REPR_NODES]
            pairs = [f"{shown(value)}: {_repr(child, depth - 1, budget)}" for value, child in first]
            cut = ", ..." if len(branches) > len(first) else ""
            parts = [shown(feature), f"{{{', '.join(pairs)}{cut}}}", repr(default)]
    stats = f", stats={node.stats}" if node.stats else ""
    return f"{type(node).__name__}({', '.join(parts)}{stats})"
