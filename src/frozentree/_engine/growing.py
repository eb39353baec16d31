"""Driving the kernels until every node is decided: in turns, on threads, or best first."""

import heapq
import math
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.criteria import lookup_of
from frozentree._engine.from_records import from_records
from frozentree._engine.jit import policy
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.jit.user_function import SLOWDOWN, UserFunction
from frozentree._engine.kernels.splitting import (
    BRANCHES,
    CODES,
    COLUMN,
    DECIDE,
    DEPTH,
    END,
    FIELDS,
    HIGH,
    LOW,
    PARTITION,
    PENDING,
    RECORDS,
    SCORE,
    START,
    Columns,
    Log,
    Workspace,
    advance,
)
from frozentree._engine.kernels.structs import THRESHOLD, Criterion, SearchOptions
from frozentree._engine.packing import Packed
from frozentree._engine.tallies import new_tallies
from frozentree._engine.workspace import (
    is_exhaustive,
    kernels_in,
    new_log,
    new_workspace,
    stages_for,
)
from frozentree._threads import ThreadPool

SHARED_CELLS = 150_000
"""Less work than this is not worth sharing between threads."""
CALL_STEPS = 4_000_000
"""The work in one call of a compiled kernel. Ctrl-C waits for the call to end."""
PLAIN_CALL_STEPS = 50_000
"""The same for a plain kernel, after which the job may turn to compiled ones."""
_BEST_FIRST_STEPS = 20_000

ADVANCE = Kernel(advance)


class Decided(NamedTuple):
    """Some nodes' records, with their gains and the codes that they refer to."""

    records: Ints
    gains: Floats
    codes: Ints


class Grower:
    """Grows trees over a packed table, whose cells it reorders.

    A *pending* node is a row of (start, end, depth). `report` is told how many more of the table's
    rows have reached a leaf.
    """

    def __init__(
        self,
        packed: Packed,
        criterion: Criterion,
        recipe: SearchOptions,
        pool: ThreadPool,
        report: Callable[[int], object] | None = None,
        impurity: UserFunction | None = None,
    ) -> None:
        self.packed, self.recipe, self.report = packed, recipe, report
        self.width, size = len(packed.kinds), len(packed.table.y)
        classes, bins = len(packed.table.target.classes), packed.most_bins
        self.columns = Columns(
            packed.cells.ravel(), size, packed.kinds, packed.signs, packed.bounds
        )
        kinds, weighted = set(packed.kinds.tolist()), len(packed.rows.weights) > 0
        self.stages = stages_for(criterion, recipe, kinds, weighted, classes, len(packed.signs) > 0)
        self.kernels, self.is_compiled = [ADVANCE, *kernels_in(self.stages)], False
        self.impurity, self.exhaustive = impurity, is_exhaustive(criterion)
        lookup = lookup_of(criterion, packed.table.target, packed.rows.costed, size)
        self.pool = pool if size * self.width >= SHARED_CELLS // 2 else ThreadPool(1)
        threads = range(self.pool.size)
        tallies = (new_tallies(criterion, classes, size, lookup, impurity) for _ in threads)
        self.spaces = [new_workspace(size, bins, own, packed.averaged) for own in tallies]
        self.logs = [new_log(size, bins) for _ in threads]
        self.decided: list[Decided] = []

    def grow(self, roots: Ints, spare_leaves: int | None = None) -> ArrayTree:
        """A tree from each root, with at most `spare_leaves` more leaves in all."""
        if spare_leaves is None:
            return self.finish(roots, roots)
        return self._tree(self._best_first(roots, spare_leaves), roots)

    def finish(self, pending: Ints, roots: Ints) -> ArrayTree:
        """Decide all that is pending, and return the trees from these roots."""
        while len(pending):
            pending = self.turn(pending, CALL_STEPS)
        return self._tree(self._joined(), roots)

    def _tree(self, decided: Decided, roots: Ints) -> ArrayTree:
        starts, depths = decided.records[:, START], decided.records[:, DEPTH]
        levels = depths.astype(np.int64)
        if roots[:, DEPTH].any():
            levels -= roots[roots[:, START].searchsorted(starts, "right") - 1, DEPTH]
        records = decided.records.take((levels << 32 | starts).argsort(), axis=0)
        return from_records(self.packed, records, decided.codes, self.recipe.quinlan)

    def turn(self, pending: Ints, budget: int) -> Ints:
        """Decide some of the pending nodes, and return those that are then pending."""
        if not self._is_compiled_for(pending):
            return self._alone(0, pending, min(budget, PLAIN_CALL_STEPS))
        cells, threads = self._cells_in(pending), self.pool.size
        order, total = cells.argsort(), int(cells.sum())
        pending, largest = pending[order], int(cells[order[-1]])
        dominates = threads > 1 and largest >= 2 * SHARED_CELLS and largest * threads > 1.7 * total
        if dominates or largest > CALL_STEPS:
            return np.concatenate([pending[:-1], self._share(pending[-1:], largest)])
        if threads == 1 or total < SHARED_CELLS // 8:
            return self._alone(0, pending, budget)
        budget = min(budget, max(total // threads, 2 * SHARED_CELLS))
        if len(pending) == 1:
            return self._alone(0, pending, min(budget, total))
        return self._together(self._dealt(pending, threads), budget)

    def _cells_in(self, pending: Ints) -> Ints:
        cells: Ints = (pending[:, END] - pending[:, START]) * (self.width + 1)
        return cells

    def _is_compiled_for(self, pending: Ints) -> bool:
        """Turn to compiled kernels once the work that these nodes promise would repay it."""
        if not self.is_compiled:
            levels = np.log2(pending[:, END] - pending[:, START])
            levels *= 1 if self.packed.table.target.classes else 2
            levels = np.minimum(levels, self.recipe.max_depth - pending[:, DEPTH])
            steps = self._cells_in(pending) @ (levels + 1) * (SLOWDOWN if self.impurity else 1)
            self.is_compiled = policy.prepare(self.kernels, steps) and (
                not self.impurity or self.impurity.prepare(steps)
            )
        return self.is_compiled

    def _dealt(self, pending: Ints, hands: int) -> list[Ints]:
        """The nodes in shares of like size. Each has its largest last, to be decided first."""
        cells = self._cells_in(pending)
        hands = min(hands if cells.sum() >= SHARED_CELLS // 8 else 1, len(pending))
        by_size = pending[cells.argsort()]
        return [by_size[at::hands] for at in range(hands)]

    def _together(self, shares: list[Ints], budget: int) -> Ints:
        """Threads take shares from a queue and put back what is left, until one finds it empty."""
        queue, stop = deque(shares), Event()

        def serve(thread: int, _: int) -> None:
            try:
                while not stop.is_set():
                    try:
                        share = queue.popleft()
                    except IndexError:
                        return
                    queue.extend(self._dealt(self._alone(thread, share, budget), 2))
            finally:
                stop.set()

        self.pool.map(serve, range(len(shares)))
        return np.concatenate([shares[0][:0], *queue])

    def _advance(self, space: Workspace, log: Log, *job: int) -> None:
        recipe = self.recipe._replace(exhaustive=True) if self.exhaustive else self.recipe
        fixed = self.stages, self.packed.rows, self.columns, recipe
        try:
            steps = policy.call(ADVANCE, self.is_compiled, *fixed, space, log, *job)
        except Exception:
            if self.impurity and self.is_compiled:  # In Python it fails with a clear message.
                self.impurity(space.tallies.lookup[: len(space.tallies.places)])
            raise
        if not self.is_compiled:
            policy.count_plain(steps * (SLOWDOWN if self.impurity else 1))

    def _alone(self, thread: int, pending: Ints, budget: int) -> Ints:
        space, log = self.spaces[thread], _loaded(self.logs[thread], pending)
        self._advance(space, log, SCORE | DECIDE | PARTITION, 0, self.width + 1, budget)
        return self._unload(log)

    def _share(self, node: Ints, cells: int) -> Ints:
        """Decide one large node, with its columns divided between the threads."""
        lead, log = self.spaces[0], _loaded(self.logs[0], node)
        spaces = [space._replace(scores=lead.scores, marks=lead.marks) for space in self.spaces]
        parts = len(spaces) * math.ceil(cells / CALL_STEPS / len(spaces))

        def take(stage: int, columns: int) -> None:
            edges = sorted({columns * part // parts for part in range(parts + 1)})
            self.pool.map(
                lambda thread, part: self._advance(spaces[thread], log, stage, *part, 0),
                list(pairwise(edges)),
            )

        take(SCORE, self.width)
        self._advance(lead, log, DECIDE, 0, 0, 0)
        take(PARTITION, self.width + 1)
        return self._unload(log)

    def _unload(self, log: Log) -> Ints:
        records = log.records[: FIELDS * log.sizes[RECORDS]].reshape(-1, FIELDS).astype(np.int32)
        gains = log.gains[: len(records)] * self.packed.unit
        self.decided.append(Decided(records, gains, log.codes[: log.sizes[CODES]].copy()))
        if self.report:
            leaves = records[records[:, COLUMN] < 0]
            self.report(int((leaves[:, END] - leaves[:, START]).sum()))
        return log.pending[: 3 * log.sizes[PENDING]].reshape(-1, 3).copy()

    def _joined(self) -> Decided:
        if len(self.decided) == 1:
            return self.decided[0]
        records, gains, codes = map(np.concatenate, zip(*self.decided, strict=True))
        offsets = np.cumsum([0] + [len(part.codes) for part in self.decided[:-1]])
        offsets = offsets.repeat([len(part.records) for part in self.decided])
        offsets *= np.append(self.packed.kinds != THRESHOLD, False)[records[:, COLUMN]]
        records[:, LOW] += offsets
        records[:, HIGH] += offsets
        return Decided(records, gains, codes)

    def _best_first(self, roots: Ints, spare_leaves: int) -> Decided:
        """Keep the splits of greatest gain. Small nodes are decided ahead, many to a call."""
        pending = {(start, depth): end for start, end, depth in roots.tolist()}
        decided: dict[tuple[int, int], tuple[int, float, int, int]] = {}
        queue: list[tuple[float, int, int]] = []
        kept, split = [], []

        def consider(start: int, depth: int) -> int:
            if (start, depth) not in decided:
                node = np.array([[start, pending.pop((start, depth)), depth]], dtype=np.int64)
                budget = min(_BEST_FIRST_STEPS, CALL_STEPS) * self.is_compiled
                pending.update({(s, d): e for s, e, d in self.turn(node, budget).tolist()})
                new = self.decided[-1]
                for record, gain in zip(new.records.tolist(), new.gains.tolist(), strict=True):
                    found = len(decided), gain, record[END], record[BRANCHES]
                    decided[record[START], record[DEPTH]] = found
            at, gain, end, branches = decided[start, depth]
            kept.append(at)
            if branches:
                heapq.heappush(queue, (-_rounded(gain), start, depth))
            return end

        for start, _, depth in roots.tolist():
            consider(start, depth)
        while queue and spare_leaves:
            _, start, depth = heapq.heappop(queue)
            at, _, _, branches = decided[start, depth]
            if branches - 1 <= spare_leaves:
                spare_leaves -= branches - 1
                split.append(at)
                for _ in range(branches):
                    start = consider(start, depth + 1)
        records, gains, codes = self._joined()
        unsplit = np.setdiff1d(kept, split).astype(np.intp)
        records[unsplit, COLUMN], records[unsplit, BRANCHES] = -1, 0
        for start, end in records[unsplit, :DEPTH].tolist():
            self.packed.cells[-1, start:end].sort()
        return Decided(records[kept], gains[kept], codes)


def _loaded(log: Log, pending: Ints) -> Log:
    log.pending[: pending.size] = pending.ravel()
    log.sizes[:] = len(pending), 0, 0
    return log


def _rounded(gain: float) -> float:
    """The gain to about the tolerance, so that rounding noise does not order the queue."""
    fraction, exponent = math.frexp(gain)
    return math.ldexp(round(fraction * 2**32), exponent - 32)
