"""A grown forest's arrays to frozen nodes.

Making a node through its class costs about as much as finding its split, so objects are made in
bulk, one field at a time, from values that are right by construction; and equal ones are shared.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat, starmap
from typing import Any, cast

import numpy as np

from frozentree._engine.arrays import (
    COLUMN,
    HIGH,
    LOW,
    MISSING,
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_UNSEEN,
    MULTIWAY,
    THRESHOLD,
    Floats,
    Ints,
)
from frozentree._engine.forests import (
    level_positions,
    measured,
    midpoints,
    missing_goes_first,
    neighbours,
    outweighs,
    shape_of,
    spans,
    styles_by_node,
)
from frozentree._engine.growing import Grown
from frozentree._engine.measuring import Measures
from frozentree._engine.packing import Packed
from frozentree._model.cells import Cell, midpoint
from frozentree._model.collector import collector_paused
from frozentree._model.columns import Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.frozenmap import FrozenMap
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.stats import Counts, Moments, heaviest
from frozentree._table.raw import Array

_WORTH_SHARING = 300


def stats_of(measures: Measures, target: Target) -> Array:
    """`Counts` or `Moments` for each node."""
    distinct, which = _distinct_stats(measures, target)
    return distinct[which]


def _distinct_stats(measures: Measures, target: Target) -> tuple[Array, Ints]:
    if not target.classes:
        fields = {
            "weight": measures.weights,
            "mean": measures.means + 0.0,
            "variance": measures.variances,
        }
        firsts, which = _alike(*fields.values())
        return made(
            Moments, len(firsts), **{n: f[firsts].tolist() for n, f in fields.items()}
        ), which
    starts, sizes = measures.edges[:-1], np.diff(measures.edges)
    labels, counts = np.append(measures.labels, 0), np.append(measures.counts, 0)
    ends = np.maximum(starts + sizes - 1, starts)
    apart = np.where(sizes > 2, starts, -1 - sizes)  # Counts of more classes seldom repeat.
    firsts, which = _alike(apart, labels[starts], counts[starts], labels[ends], counts[ends])
    entries = spans(starts[firsts], sizes[firsts])
    pairs = zip(objects(target.classes)[labels[entries]], counts[entries].tolist(), strict=True)
    return made(Counts, len(firsts), per_class=_maps(pairs, sizes[firsts])), which


def _alike(*fields: Array) -> tuple[Ints, Ints]:
    """Some items that can stand for all, being equal in these fields; and which stands for each."""
    size = len(fields[0])
    if size < _WORTH_SHARING:
        return np.arange(size), np.arange(size)
    with np.errstate(all="ignore"):  # Any key will do that mostly sorts equal items together.
        order = np.argsort(sum(field * 0.0123 ** (at / 2) for at, field in enumerate(fields)))
    new, which = np.zeros(size, dtype=bool), np.empty(size, dtype=np.intp)
    for field in fields:
        ordered = field[order]
        new[1:] |= ordered[1:] != ordered[:-1]
    which[order], new[0] = np.cumsum(new), True
    return order[new], which


def answer_of(stats: Counts | Moments, target: Target) -> Cell:
    return stats.mean if isinstance(stats, Moments) else heaviest(stats.per_class, target.costs)


@collector_paused()
def build(
    packed: Packed, grown: Grown, answers: Array | None = None, shares: Floats | None = None
) -> list[Node]:
    """The forest's roots. Each node's prediction and probabilities as a leaf may be given."""
    return _Builder(packed, grown, answers, shares).roots()


def objects(items: Iterable[Any], count: int = -1) -> Array:
    return np.fromiter(items, dtype=object, count=count)


def made(kind: type, count: int, **fields: Iterable[Any]) -> Array:
    new = objects(starmap(object.__new__, repeat((kind,), count)), count)
    _fill(kind, new, **fields)
    return new


def _fill(kind: type, new: Array, **fields: Iterable[Any]) -> None:
    each = new.tolist()
    for name, values in fields.items():
        deque(starmap(getattr(kind, name).__set__, zip(each, values, strict=False)), maxlen=0)


def _maps(pairs: Iterator[tuple[Cell, Any]], sizes: Ints) -> Array:
    return made(FrozenMap, len(sizes), _dict=map(dict, map(islice, repeat(pairs), sizes.tolist())))


class _Builder:
    def __init__(
        self, packed: Packed, grown: Grown, answers: Array | None, shares: Floats | None
    ) -> None:
        self.packed, self.grown, self.answers, self.shares = packed, grown, answers, shares
        self.shape = shape_of(grown)
        self.measures = measured(packed, self.shape)
        distinct, self.stats_ids = _distinct_stats(self.measures, packed.table.target)
        self.stats = distinct[self.stats_ids]
        self.columns = grown.records[:, COLUMN]
        self.names = objects(column.feature.name for column in packed.table.columns)

    def roots(self) -> list[Node]:
        styles = styles_by_node(self.packed, self.grown)
        ends, wide = np.flatnonzero(styles < 0), np.flatnonzero(styles == MULTIWAY)
        binary = np.flatnonzero((styles >= 0) & (styles != MULTIWAY))
        nodes = np.empty(len(styles), dtype=object)
        nodes[ends] = self.leaves(ends)
        for kind, which in (BinarySplit, binary), (MultiwaySplit, wide):
            names = self.names[self.columns[which]]
            nodes[which] = made(kind, len(which), feature=names, stats=self.stats[which])
        if len(binary):
            conditions, swapped = self.conditions(binary, styles[binary] == THRESHOLD)
            first = self.shape.first_children[binary]
            left, right = nodes[first + swapped], nodes[first + ~swapped]
            _fill(BinarySplit, nodes[binary], condition=conditions, left=left, right=right)
        if len(wide):
            sizes = self.shape.branches[wide]
            below = nodes[spans(self.shape.first_children[wide], sizes)]
            branches = _maps(zip(self.categories(wide), below, strict=True), sizes)
            _fill(MultiwaySplit, nodes[wide], branches=branches, default=self.leaves(wide))
        return list(nodes[: self.shape.first_children[0]])

    def leaves(self, which: Ints) -> Array:
        if self.answers is not None:
            return self.new_leaves(which)
        firsts, same = _alike(self.stats_ids[which])
        return self.new_leaves(which[firsts])[same]

    def new_leaves(self, which: Ints) -> Array:
        target, measures, stats = self.packed.table.target, self.measures, self.stats[which]
        own: Iterable[Any] = repeat(None)
        if self.shares is not None:
            shares = self.shares[which]
            labels = objects(target.classes)[np.nonzero(shares > 0)[1]]
            pairs = zip(labels, shares[shares > 0].tolist(), strict=True)
            own = _maps(pairs, (shares > 0).sum(axis=1))
        if self.answers is not None:
            answers = self.answers[which]
        elif target.classes:
            answers = objects(target.classes)[measures.labels[measures.edges[which]]]
            mixed = np.flatnonzero(measures.edges[which + 1] - measures.edges[which] > 1)
            answers[mixed] = objects(answer_of(counts, target) for counts in stats[mixed])
        else:
            answers = (measures.means[which] + 0.0).tolist()
        return made(Leaf, len(which), prediction=answers, stats=stats, probabilities=own)

    def categories(self, which: Ints) -> list[Cell]:
        """The categories that these splits name, one split after another."""
        records, columns = self.grown.records[which], self.packed.table.columns
        edges = np.cumsum([0, *(len(column.levels) for column in columns)])
        firsts = edges[records[:, COLUMN]].repeat(records[:, HIGH] - records[:, LOW])
        levels = objects(level for column in columns for level in column.levels)
        return levels[firsts + level_positions(self.packed, self.grown, which)].tolist()  # type: ignore[no-any-return]

    def conditions(self, which: Ints, is_cut: Array) -> tuple[Array, Array]:
        """Each binary split's condition, and whether it sends the second child left."""
        conditions, swapped = np.empty(len(which), dtype=object), np.zeros(len(which), dtype=bool)
        records = self.grown.records[which]
        if not is_cut.all():
            cells = iter(self.categories(which[~is_cut]))
            sizes = (records[:, HIGH] - records[:, LOW])[~is_cut].tolist()
            groups = list(map(tuple, map(islice, repeat(cells), sizes)))
            # Within one column, since True and 1 are equal, but not the same category.
            keys = list(zip(records[~is_cut, COLUMN].tolist(), groups, strict=True))
            tests = {key: _one_of(key[1]) for key in set(keys)}
            conditions[~is_cut] = objects(map(tests.__getitem__, keys))
        cuts = np.flatnonzero(is_cut)
        first, weights = self.shape.first_children[which], self.measures.weights
        heavier_first = outweighs(weights[first], weights[first + 1])
        missing_first = missing_goes_first(records, heavier_first)
        low, high = neighbours(self.packed, records[cuts])
        middles, missing = midpoints(low, high), missing_first[cuts]
        alone = records[cuts, MISSING] == MISSING_ALONE
        columns = self.packed.table.columns
        by_level = np.array([bool(column.levels) for column in columns])[records[cuts, COLUMN]]
        ranked = np.array([column.ranked for column in columns])[records[cuts, COLUMN]]
        firsts, same = _alike(middles, missing)
        thresholds, sides = middles[firsts].tolist(), missing[firsts].tolist()
        conditions[cuts] = made(AtMost, len(firsts), threshold=thresholds, missing=sides)[same]
        for at in np.flatnonzero(by_level & ~ranked & ~alone).tolist():
            levels = columns[records[cuts[at], COLUMN]].levels
            threshold = midpoint(levels[int(low[at])], levels[int(high[at])])
            conditions[cuts[at]] = AtMost(threshold, bool(missing[at]))
        conditions[cuts[alone]] = _one_of([None])
        for at, last_low in zip(
            cuts[ranked].tolist(), (low[ranked] + high[ranked]) // 2, strict=True
        ):
            swapped[at] = heavier_first[at]
            levels, side = columns[records[at, COLUMN]].levels, records[at, MISSING]
            conditions[at] = _one_of(_level_sides(levels, int(last_low), side)[int(swapped[at])])
        return conditions, swapped


def _one_of(values: Sequence[Cell]) -> Condition:
    kind, field = (Equals, "value") if len(values) == 1 else (OneOf, "values")
    condition = cast("Condition", object.__new__(kind))
    object.__setattr__(condition, field, values[0] if len(values) == 1 else frozenset(values))
    return condition


def _level_sides(levels: Sequence[Cell], last_low: int, missing: int) -> list[list[Cell]]:
    """The ordered categories on each side of a cut."""
    last_low = -1 if missing == MISSING_ALONE else last_low
    sides = [list(levels[: last_low + 1]), list(levels[last_low + 1 : -1])]
    if missing != MISSING_UNSEEN:
        sides[missing not in (MISSING_LEFT, MISSING_ALONE)].append(None)
    return sides
