"""Deciding from its structure whether a tree is monotonic in a feature.

Take two rows that differ only in that feature: a lower row and an upper row. They follow one path
until a split on the feature parts them. If no leaf on the lower row's side scores above any on the
upper row's, they are in order, and that test clears every grown tree in one pass. A split that
fails it is "suspect". From there both rows are followed down together, for as long as some pair of
rows can still take both paths and the scores below could still be out of order.

A set of one feature's cells is a bit mask: see `CellSets`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, permutations
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import attrs

from frozentree._model.cell_sets import CellSets, first_bit, last_bit
from frozentree._model.cells import Cell
from frozentree._model.checks import distinct_nodes, splits_by_feature
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Equals
from frozentree._model.errors import OptionError, TreeError
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import BinarySplit, Leaf, Node, Split, parts_of, probabilities_of

if TYPE_CHECKING:
    from frozentree._model.tree import Tree

BASE_STEPS, STEPS_PER_BRANCH = 1_000_000, 10
"""The limit on checking a tree's claims, since the search can take quadratic time."""

_Region: TypeAlias = dict[str, int]
"""For some features, the mask of the cells that can reach a node."""

_ANY_CELL = -1
"""The mask with every bit set."""


class Counterexample(NamedTuple):
    """Two rows that differ only in `feature`, which is higher in `upper`."""

    feature: str
    lower: dict[str, Cell]
    upper: dict[str, Cell]


class _Subtree(NamedTuple):
    """The range of the scores in a subtree, and whether any split in it is suspect."""

    low: float
    high: float
    has_suspect: bool


class _Position(NamedTuple):
    """The node that one of the two rows has reached, and the feature's cells that lead there."""

    node: Node
    cells: int


class _TooMuchWork(TreeError):
    pass


def counterexample(
    tree: "Tree", feature: str, direction: int, order: Sequence[Cell] = ()
) -> Counterexample | None:
    """Two rows whose scores go against `direction` (1 or -1) as the feature rises, if any do.

    The score is the prediction, or the probability of the last of two classes. Both rows have the
    feature present, and for categories, in `order`, which is by default the feature's own.
    """
    named = {own.name: own for own in tree.features}
    if feature not in named or direction not in (1, -1):
        raise OptionError(
            f"Expected one of ({listed(named)}) and a direction of 1 or -1; "
            f"got {shown(feature)} and {shown(direction)}."
        )
    _require_score(tree.target)
    if (own := named[feature]).kind == "unused":
        return None
    order = order or own.order or ((False, True) if own.holds == "bool" else ())
    named[feature] = attrs.evolve(own, monotonic=direction, order=order)
    search = _Search(tree.root, named, tree.target, {feature: direction}, math.inf)
    return next(search.counterexamples(), None)


def check_claims(root: Node, features: Sequence[Feature], target: Target) -> None:
    """Refuse a tree that is not monotonic as its features say."""
    if not any(feature.monotonic for feature in features):
        return
    _require_score(target)
    if found := next(_search_of_claims(root, features, target).counterexamples(), None):
        name, lower, upper = found
        rises = next(feature.monotonic > 0 for feature in features if feature.name == name)
        score = f"probability of {shown(target.classes[1])}" if target.classes else "prediction"
        others = " Their other cells are missing." if None in lower.values() else ""
        raise TreeError(
            f"The tree is not monotonic in {name!r}: the {score} {'falls' if rises else 'rises'} "
            f"from the row {_row_words(lower)} to the row {_row_words(upper)}.{others}"
        )


def unproven_claims(root: Node, features: Sequence[Feature], target: Target) -> set[str]:
    """The monotonic features whose claims `check_claims` would refuse."""
    claimed = {feature.name for feature in features if feature.monotonic}
    if claimed and len(target.classes) in (0, 2):
        try:
            return {f.feature for f in _search_of_claims(root, features, target).counterexamples()}
        except _TooMuchWork:
            pass
    return claimed


def score_of(leaf: Leaf, target: Target) -> Any:
    """What a monotonic feature constrains: the prediction, or the last class's probability."""
    return probabilities_of(leaf).get(target.classes[-1], 0) if target.classes else leaf.prediction


def _require_score(target: Target) -> None:
    if len(target.classes) not in (0, 2):
        raise TreeError(
            "A monotonic feature needs a regression or exactly two classes, "
            f"but the classes of {target.name!r} are ({listed(target.classes)})."
        )


def _row_words(row: Mapping[str, Cell]) -> str:
    """The row without its missing cells."""
    return "{" + ", ".join(f"{k!r}: {shown(v)}" for k, v in row.items() if v is not None) + "}"


def _search_of_claims(root: Node, features: Sequence[Feature], target: Target) -> "_Search":
    claims = {feature.name: feature.monotonic for feature in features if feature.monotonic}
    return _Search(root, {f.name: f for f in features}, target, claims, BASE_STEPS)


class _Search:
    """One search of a tree. `claims` has a direction for each feature that is still in question.

    It gives up after `steps`, plus an allowance for each branch of the tree.
    """

    def __init__(
        self,
        root: Node,
        features: Mapping[str, Feature],
        target: Target,
        claims: dict[str, int],
        steps: float,
    ) -> None:
        self.root, self.features, self.claims, self.steps = root, features, claims, steps
        self.subtrees: dict[int, _Subtree] = {}  # By the `id` of their roots.
        self._sets: dict[str, CellSets] = {}
        pending = [(root, False)]
        while pending:  # Children come first, and a shared subtree is visited once.
            node, parts_are_done = pending.pop()
            if id(node) in self.subtrees:
                continue
            if isinstance(node, Leaf):
                score = score_of(node, target)
                self.subtrees[id(node)] = _Subtree(score, score, False)
            elif parts_are_done:
                self.subtrees[id(node)] = self._summarised(node)
            else:
                parts = parts_of(node)
                self.steps += STEPS_PER_BRANCH * len(parts)
                pending += [(node, True), *((part, False) for part in parts)]

    def _summarised(self, split: Split) -> _Subtree:
        lows, highs, suspects = zip(*(self.subtrees[id(p)] for p in parts_of(split)), strict=True)
        low, high = min(lows), max(highs)
        return _Subtree(low, high, low < high and (any(suspects) or self._is_suspect(split)))

    def _is_suspect(self, split: Split) -> bool:
        if split.feature not in self.claims:
            return False
        match split:
            case BinarySplit(name, AtMost(), left, right):
                return self._ranges_conflict(name, left, right)
            case BinarySplit(_, Equals(None)):
                return False  # Neither row's cell is missing, so this split does not part them.
        return True

    def _ranges_conflict(self, name: str, lower: Node, upper: Node) -> bool:
        """Whether the ranges of two subtrees leave room for scores that are out of order."""
        first, second = (lower, upper) if self.claims[name] > 0 else (upper, lower)
        return self.subtrees[id(first)].high > self.subtrees[id(second)].low

    def counterexamples(self) -> Iterator[Counterexample]:
        """One for each claim that is false, from a depth-first visit of the suspect splits."""
        path: list[tuple[Split, int]] = []  # Each split above the node, and the branch taken.
        regions: list[_Region] = [{}]  # Those of the first nodes of the path; more on demand.
        # Each node comes with its parent's depth, the step from there, and the region of the
        # ordered categories alone. That is always needed, to tell which branch is the lower.
        pending: list[tuple[Node, int, list[tuple[Split, int]], _Region]] = [(self.root, 0, [], {})]
        while pending and self.claims:
            node, parent_depth, last_step, categories = pending.pop()
            if isinstance(node, Leaf) or not self.subtrees[id(node)].has_suspect:
                continue
            path[parent_depth:] = last_step
            del regions[parent_depth + 1 :]
            name, parts = node.feature, parts_of(node)
            self._spend(len(parts))
            if self._is_suspect(node) and any(self._conflicting_branches(node, categories)):
                for split, at in path[len(regions) - 1 :]:
                    regions.append(self._narrowed(regions[-1], split, at))
                is_reachable = all(regions[-1].values())
                if is_reachable and (found := self._counterexample_at(node, regions[-1])):
                    del self.claims[name]
                    yield found
            has_order = name in self.claims and self.features[name].order
            for at, part in enumerate(parts):
                below = self._narrowed(categories, node, at) if has_order else categories
                pending.append((part, len(path), [(node, at)], below))

    def _conflicting_branches(
        self, split: Split, region: _Region
    ) -> Iterator[tuple[_Position, _Position]]:
        """The pairs of a split's branches that the lower and upper rows may take out of order."""
        name = split.feature
        cells = self._cell_sets(name).ordered & region.get(name, _ANY_CELL)
        branches = sorted(self._branches(split, cells), key=lambda branch: first_bit(branch.cells))
        # If each branch is wholly below the next, in cells and in scores, no pair needs a look.
        if any(
            last_bit(one.cells) > first_bit(two.cells)
            or self._ranges_conflict(name, one.node, two.node)
            for one, two in pairwise(branches)
        ):
            yield from (p for p in permutations(branches, 2) if self._may_conflict(name, *p))

    def _may_conflict(self, name: str, lower: _Position, upper: _Position) -> bool:
        """Whether the lower row can still have the lower cell, and a score out of order."""
        self._spend(1, name)
        return self._ranges_conflict(name, lower.node, upper.node) and (
            first_bit(lower.cells) < last_bit(upper.cells)
        )

    def _counterexample_at(self, split: Split, start: _Region) -> Counterexample | None:
        """Two rows that part at this split and end out of order. One row moves down at a time."""
        name = split.feature
        pending = [(*pair, start) for pair in self._conflicting_branches(split, start)]
        while pending:
            lower, upper, region = pending.pop()
            if not self._may_conflict(name, lower, upper):
                continue
            moving = max(lower, upper, key=self._spread)
            if isinstance(moving.node, Leaf):
                return self._rows(name, lower, upper, region)
            for moved, below in self._moves(name, moving.node, moving.cells, region):
                pending.append((moved, upper, below) if moving is lower else (lower, moved, below))
        return None

    def _spread(self, position: _Position) -> float:
        """Moving the row with the wider range rules out the most pairs. One at a leaf is last."""
        low, high, _ = self.subtrees[id(position.node)]
        return -1 if isinstance(position.node, Leaf) else high - low

    def _moves(
        self, name: str, split: Split, cells: int, region: _Region
    ) -> list[tuple[_Position, _Region]]:
        """Where a row can go from a split. One on another feature narrows both rows' region."""
        if split.feature == name:
            return [(branch, region) for branch in self._branches(split, cells)]
        branches = self._branches(split, region.get(split.feature, _ANY_CELL))
        self._spend(len(branches) * _cost_of_copy(region))
        return [(_Position(node, cells), region | {split.feature: own}) for node, own in branches]

    def _branches(self, split: Split, cells: int) -> list[_Position]:
        """The branches that some of these cells take. A cell with no branch has no score."""
        parts = parts_of(split)
        self._spend(len(parts), split.feature)
        masks = (mask & cells for mask in self._cell_sets(split.feature).masks(split))
        return [_Position(part, mask) for part, mask in zip(parts, masks, strict=False) if mask]

    def _narrowed(self, region: _Region, split: Split, at: int) -> _Region:
        """The region of a split's branch, given that of the split."""
        name, sets = split.feature, self._cell_sets(split.feature)
        new_masks = 1 if sets.has_masks(split) else len(parts_of(split))
        self._spend(new_masks + _cost_of_copy(region), name)
        return region | {name: sets.masks(split)[at] & region.get(name, _ANY_CELL)}

    def _rows(
        self, name: str, lower: _Position, upper: _Position, region: _Region
    ) -> Counterexample:
        """Two rows in the region that reach these leaves. Their untested cells are missing."""
        self._spend(len(self.features))
        row = dict.fromkeys(self.features) | {
            other: self._cell_sets(other).example(mask) for other, mask in region.items()
        }
        cells = self._cell_sets(name).cells
        # The two cells are as close as they can be, which shows where the order is broken.
        below_upper = (1 << last_bit(upper.cells)) - 1
        low = last_bit(lower.cells & below_upper)
        high = low + first_bit(upper.cells >> low)
        return Counterexample(name, row | {name: cells[low]}, row | {name: cells[high]})

    @cached_property
    def _splits(self) -> dict[str, list[Split]]:
        return splits_by_feature(distinct_nodes(self.root))

    def _cell_sets(self, name: str) -> CellSets:
        if name not in self._sets:
            self._sets[name] = CellSets(self.features[name], self._splits[name])
        return self._sets[name]

    def _spend(self, steps: int, name: str | None = None) -> None:
        """Count work. A step on a feature's masks counts for more if they are long."""
        self.steps -= steps * (1 if name is None else 1 + len(self._cell_sets(name).cells) // 4096)
        if self.steps < 0:
            raise _TooMuchWork(
                f"Checking that the tree is monotonic in {listed(self.claims)} takes over the "
                f"limit of {BASE_STEPS:,} steps and {STEPS_PER_BRANCH} for each branch. "
                "Leave out the claim."
            )


def _cost_of_copy(region: _Region) -> int:
    """The steps that copying a region counts as."""
    return len(region) // 8
