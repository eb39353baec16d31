"""Quinlan's C4.5, release 8: what it does to a tree after the engine has grown it."""

from bisect import bisect_right
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeAlias, Unpack

import numpy as np

from frozentree._engine.arrays import (
    BRANCHES,
    COLUMN,
    END,
    ENTROPY,
    HIGH,
    LOW,
    MISSING,
    MISSING_ALONE,
    MISSING_LEFT,
    MISSING_RIGHT,
    MULTIWAY,
    START,
    THRESHOLD,
    Floats,
    Ints,
    Recipe,
)
from frozentree._engine.building import build
from frozentree._engine.forests import (
    cells_of,
    descend,
    measured,
    midpoints,
    neighbours,
    routes_of,
    shape_of,
    styles_by_node,
)
from frozentree._engine.growing import Grown
from frozentree._engine.packing import Packed, is_category, regroup
from frozentree._engine.routing import FIRST, IF_MISSING, OTHERWISE, TESTED
from frozentree._engine.threads import Team
from frozentree._learn.job import Job, limited, require_counts, table_for
from frozentree._learn.options import Options
from frozentree._learn.pruning import Pessimist
from frozentree._model.cells import midpoint
from frozentree._model.stats import TOLERANCE
from frozentree._model.tree import Tree
from frozentree._table.columns import Habits
from frozentree._table.sheets import Data

_RECIPE = Recipe(ENTROPY, min_leaf=2.0, ratio_power=1.0, penalty=1.0, quinlan=True)


def c45(
    data: Data, y: Any = None, *, confidence: float | None = 0.25, **options: Unpack[Options]
) -> Tree:
    """Gain ratio, a branch for each category, and pessimistic pruning with subtree raising.

    Here `min_leaf` is the weight that two branches of each split must have, and is 2 by default.
    A lower `confidence` prunes more; `None` only collapses splits that mend no training error.

    >>> from frozentree.datasets import play_tennis
    >>> c45(play_tennis()).root.feature
    'Outlook'
    """
    pessimist = None if confidence is None else Pessimist(confidence)
    table = table_for(data, y, options, Habits())
    weight = require_counts(table, "c45")
    with Team(options.get("threads")) as team:
        job = Job(table, MULTIWAY, options, team)
        # A column with nearly a value for each row would inflate the average gain.
        few = [not is_category(c) or len(c.levels) - 1 < 0.3 * weight for c in table.columns]
        job.packed.rows.averaged[:] = few if any(few) else 1
        grown = job.grow(limited(_RECIPE, options))
    _lower_thresholds(job.packed, grown)
    raiser = _Raiser(job.packed, grown, pessimist, may_widen=job.spare_leaves is None)
    return job.tree(build(job.packed, raiser.pruned()))


def _lower_thresholds(packed: Packed, grown: Grown) -> None:
    """Move each threshold down to the table's nearest value, by naming its row on both sides."""
    records = grown.records
    is_cut = (styles_by_node(packed, grown) == THRESHOLD) & (records[:, MISSING] != MISSING_ALONE)
    cuts = np.flatnonzero(is_cut)
    low, high = neighbours(packed, records[cuts])
    middles = midpoints(low, high)
    for at in set(records[cuts, COLUMN].tolist()):
        own, column = records[cuts, COLUMN] == at, packed.table.columns[at]
        levels: Any = column.levels
        if levels:
            middles[own] = [
                bisect_right(levels, midpoint(levels[a], levels[b]), a, b) - 1
                for a, b in zip(low[own].astype(int), high[own].astype(int), strict=True)
            ]
        values = column.values if packed.order is None else column.values[packed.order]
        order = values.argsort()
        rows = order[values[order].searchsorted(middles[own], "right") - 1]
        records[cuts[own], LOW] = records[cuts[own], HIGH] = rows


class _Twig(NamedTuple):
    """A pruned subtree. `node` is its record in the grown tree, if it is a split."""

    errors: float
    leaves: int
    rows: Ints
    node: int = -1
    below: tuple["_Twig", ...] = ()


_Pruning: TypeAlias = Generator[tuple[int, Ints, list[float]], _Twig, _Twig]


class _Raiser:
    """Prunes by editing the tree's routes, down which rows can then be sent again."""

    def __init__(
        self, packed: Packed, grown: Grown, pessimist: Pessimist | None, may_widen: bool
    ) -> None:
        self.packed, self.grown, self.pessimist, self.may_widen = (
            packed,
            grown,
            pessimist,
            may_widen,
        )
        table, self.size = packed.table, len(grown.records)
        self.measures = measured(packed, shape_of(grown))
        self.routes = routes_of(packed, grown, self.measures.weights)
        self.cells = cells_of(table)
        self.costs = np.array([table.target.costs.get(c, 1.0) for c in table.target.classes])
        self.sources = list(range(self.size))
        # The sides that missing values were pruned with, whichever is heavier afterwards.
        links = self.routes.links
        self.missing_sides = np.where(
            links[:, IF_MISSING] == links[:, FIRST], MISSING_LEFT, MISSING_RIGHT
        ).tolist()
        self._collapse()

    def _collapse(self) -> None:
        """Cut each split whose leaves make as many training errors as it would alone."""
        measures, records = self.measures, self.grown.records
        edges = measures.edges - measures.edges[0]
        used = slice(measures.edges[0], None)
        stakes = measures.counts[used] * self.costs[measures.labels[used]]
        errors = np.add.reduceat(stakes, edges[:-1]) - np.maximum.reduceat(stakes, edges[:-1])
        before = np.zeros(len(self.cells) + 1)
        before[records[records[:, COLUMN] < 0, END]] = errors[records[:, COLUMN] < 0]
        np.cumsum(before, out=before)
        below = before[records[:, END]] - before[records[:, START]]
        self.routes.links[: self.size, TESTED][below >= errors - 1e-3 * self.costs.min()] = -1

    def pruned(self) -> Grown:
        listed, roots = self.packed.listed_rows(), []
        for node in range(self.grown.first_children[0]):
            rows = listed[slice(*self.grown.records[node, [START, END]])]
            counts = self._counts(np.zeros(len(rows), dtype=np.intp), 1, rows)
            roots.append(_run(self._prune, (node, rows, counts[0].tolist())))
        return self._regrown(roots)

    def _counts(self, groups: Ints, size: int, rows: Ints) -> Floats:
        table, classes = self.packed.table, len(self.costs)
        weights = None if table.weights is None else table.weights[rows]
        counts = np.bincount(groups * classes + table.y[rows], weights, size * classes)
        return counts.reshape(size, classes)

    def _errors(self, counts: list[float]) -> float:
        if self.pessimist is None:
            return 0.0
        stakes = (counts * self.costs).tolist() if self.packed.table.target.costs else counts
        return self.pessimist.of(stakes, sum(counts))

    def _sent(self, node: int, rows: Ints, levels: int) -> tuple[list[int], Ints, Floats]:
        """Send rows down: the nodes where they stop, which of those each takes, and the counts."""
        stops = np.full(len(rows), node, dtype=np.int32)
        descend(self.routes, self.cells.take(rows, axis=0), stops, levels)
        keys = stops.astype(np.int64) << 32
        if stops.max() >= self.size:  # Each value that has no branch makes a leaf of its own.
            lost = stops >= self.size
            tested = self.routes.links[stops[lost] - self.size, TESTED]
            keys[lost] += self.cells[rows[lost], tested].astype(np.int64)
        distinct = np.sort(keys)
        distinct = distinct[np.concatenate(([True], distinct[1:] != distinct[:-1]))]
        groups = distinct.searchsorted(keys)
        return (distinct >> 32).tolist(), groups, self._counts(groups, len(distinct), rows)

    def _prune(self, node: int, rows: Ints, counts: list[float]) -> _Pruning:
        """Recursive, but it yields the arguments of each call to itself: see `_run`."""
        links, leaf = self.routes.links, _Twig(self._errors(counts), 1, rows)
        while links[node, TESTED] >= 0:
            children, groups, lines = self._sent(node, rows, 1)
            order, ends = groups.argsort(kind="stable"), np.bincount(groups).cumsum().tolist()
            parts, below, each = rows[order], [], lines.tolist()
            for child, start, end, line in zip(children, [0, *ends], ends, each, strict=False):
                below.append((yield child, parts[start:end], line))
            errors, leaves = sum(t.errors for t in below), sum(t.leaves for t in below)
            kept = _Twig(errors, leaves, rows, self.sources[node], tuple(below))
            if self.pessimist is None:
                return kept
            enough = max(map(sum, each)) * (1 - TOLERANCE)
            largest = next(c for c, line in zip(children, each, strict=True) if sum(line) >= enough)
            raised = leaf.errors
            if links[largest, TESTED] >= 0:
                lines = self._sent(largest, rows, self.size)[2]
                fits = self.may_widen or len(lines) <= leaves
                raised = sum(map(self._errors, lines.tolist())) if fits else np.inf
            if leaf.errors <= min(raised, errors) + Pessimist.MARGIN:
                links[node, TESTED] = -1
            elif raised <= errors + Pessimist.MARGIN:
                self._raise(largest, node)
            else:
                return kept
        return leaf

    def _raise(self, child: int, node: int) -> None:
        routes = self.routes
        routes.links[node], routes.thresholds[node] = routes.links[child], routes.thresholds[child]
        routes.links[node, OTHERWISE] = self.size + node
        self.sources[node] = self.sources[child]

    def _regrown(self, twigs: list[_Twig]) -> Grown:
        """The pruned forest as records, with the rows listed leaf by leaf."""
        packed, old = self.packed, self.grown.records
        starts, leaf_of = old[: len(twigs), START].tolist(), np.empty(len(self.cells), np.int64)
        records, codes = [], []
        for twig, start in zip(twigs, starts, strict=True):
            record, below = old[twig.node].tolist(), list(twig.below)
            if not below:
                record[COLUMN], leaf_of[twig.rows] = -1, start
            elif packed.rows.styles[record[COLUMN]] == MULTIWAY:
                values = {int(self.cells[t.rows[0], record[COLUMN]]): t for t in below}
                below = [values[code] for code in sorted(values)]
                record[LOW], record[HIGH] = len(codes), len(codes) + len(below)
                codes += sorted(values)
            elif record[MISSING] != MISSING_ALONE:
                record[MISSING] = self.missing_sides[twig.node]
            record[START], record[END], record[BRANCHES] = start, start + len(twig.rows), len(below)
            records.append(record)
            for child in below:
                twigs.append(child)
                starts.append(start)
                start += len(child.rows)
        packed.rows.words[-1].sort()
        regroup(packed, leaf_of, packed.rows.words[-1:])
        return Grown(np.array(records), np.zeros(len(records)), np.array(codes, dtype=np.int64))


def _run(function: Callable[..., _Pruning], arguments: tuple[Any, ...]) -> _Twig:
    """Run a recursion that yields its calls, on a list in place of the limited call stack."""
    calls, result = [function(*arguments)], None
    while calls:
        try:
            calls.append(function(*calls[-1].send(result)))  # type: ignore[arg-type]
            result = None
        except StopIteration as finished:
            calls.pop()
            result = finished.value
    assert result is not None
    return result
