"""Driving the kernels until every node is decided: on one thread or on several."""

import math
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from threading import Event

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.best_first import best_first
from frozentree._engine.criteria import lookup_of
from frozentree._engine.from_records import from_records
from frozentree._engine.jit import policy
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Ints
from frozentree._engine.jit.user_function import SLOWDOWN, UserFunction
from frozentree._engine.kernels.splitting import (
    BRANCHES,
    CODES,
    COLUMN,
    DECIDE,
    DEPTH,
    END,
    FIELDS,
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
from frozentree._engine.kernels.structs import Criterion, SearchOptions
from frozentree._engine.packing import Packed
from frozentree._engine.records import Decided, in_level_order, joined
from frozentree._engine.tallies import new_tallies
from frozentree._engine.workspace import (
    for_criterion,
    kernels_for,
    kernels_in,
    new_log,
    new_workspace,
)
from frozentree._threads import ThreadPool

SHARED_CELLS = 150_000
"""The scale of work that is worth sharing between threads.

A table of half as many cells gets threads. Pending nodes of an eighth as many are dealt out. One
node needs twice as many to have its columns divided, since the threads must then wait for
each other after scoring, choosing and partitioning.
"""
CALL_STEPS = 4_000_000
"""The work in one call of a compiled kernel. Ctrl-C waits for the call to end."""
PLAIN_CALL_STEPS = 50_000
"""The same for a plain kernel, after which the job may turn to compiled ones."""
_BEST_FIRST_STEPS = 20_000
"""Under a limit on leaves, so much work is done in one call, though some may not be needed."""
_DOMINANT = 1.7
"""A node has its columns divided if it is this many times a thread's fair share of the work."""

ADVANCE = Kernel(advance)


class Grower:
    """Grows trees over a packed table, whose cells it reorders.

    A *pending* node is a row of (start, end, depth). `report` is told how many more of the table's
    rows have reached a leaf.
    """

    def __init__(
        self,
        packed: Packed,
        criterion: Criterion,
        search: SearchOptions,
        pool: ThreadPool,
        report: Callable[[int], object] | None = None,
        impurity: UserFunction | None = None,
    ) -> None:
        self.packed, self.search, self.report = packed, search, report
        self.width, size = len(packed.kinds), len(packed.table.y)
        classes, bins = len(packed.table.target.classes), packed.most_bins
        self.columns = Columns(
            packed.cells.ravel(), size, packed.kinds, packed.signs, packed.bounds
        )
        kinds, weighted = set(packed.kinds.tolist()), len(packed.rows.weights) > 0
        self.kernels = kernels_for(
            criterion, search, kinds, weighted, classes, len(packed.signs) > 0
        )
        self.to_load, self.is_compiled = [ADVANCE, *kernels_in(self.kernels)], False
        self.criterion, self.impurity = criterion, impurity
        lookup = lookup_of(criterion, packed.table.target, packed.rows.costed, size)
        self.pool = pool if size * self.width >= SHARED_CELLS // 2 else ThreadPool(1)
        threads = range(self.pool.size)
        self.spaces = [
            new_workspace(
                size, bins, new_tallies(criterion, classes, size, lookup, impurity), packed.averaged
            )
            for _ in threads
        ]
        self.logs = [new_log(size, bins) for _ in threads]
        self.decided: list[Decided] = []

    def grow(self, roots: Ints, spare_leaves: int | None = None) -> ArrayTree:
        """A tree from each root, with at most `spare_leaves` more leaves in all."""
        if spare_leaves is None:
            return self.grow_pending(roots, roots)

        def decide(node: Ints) -> tuple[Decided, Ints]:
            budget = min(_BEST_FIRST_STEPS, CALL_STEPS) if self.is_compiled else 0
            pending = self.decide_some(node, budget)
            return self.decided[-1], pending

        kept, split = best_first(roots, spare_leaves, decide)
        records, _, codes = joined(self.decided, self.packed.kinds)
        unsplit = np.setdiff1d(kept, split).astype(np.intp)
        records[unsplit, COLUMN], records[unsplit, BRANCHES] = -1, 0
        for start, end in records[unsplit][:, [START, END]].tolist():
            self.packed.cells[-1, start:end].sort()  # A leaf's rows must be in order again.
        return self._tree(records[kept], codes, roots)

    def grow_pending(self, pending: Ints, roots: Ints) -> ArrayTree:
        """Decide all that is pending, and return the trees from these roots."""
        while len(pending):
            pending = self.decide_some(pending, CALL_STEPS)
        records, _, codes = joined(self.decided, self.packed.kinds)
        return self._tree(records, codes, roots)

    def _tree(self, records: Ints, codes: Ints, roots: Ints) -> ArrayTree:
        return from_records(self.packed, in_level_order(records, roots), codes, self.search.quinlan)

    def decide_some(self, pending: Ints, budget: int) -> Ints:
        """Decide some of the pending nodes, and return those that are then pending."""
        if not self._is_compiled_for(pending):
            return self._decide_on_thread(0, pending, min(budget, PLAIN_CALL_STEPS))
        cells, threads = self._cells_in(pending), self.pool.size
        order, total = cells.argsort(), int(cells.sum())
        pending, largest = pending[order], int(cells[order[-1]])
        dominates = threads > 1 and largest >= max(2 * SHARED_CELLS, _DOMINANT * total / threads)
        if dominates or largest > CALL_STEPS:
            return np.concatenate([pending[:-1], self._decide_large_node(pending[-1:], largest)])
        if threads == 1 or total < SHARED_CELLS // 8:
            return self._decide_on_thread(0, pending, budget)
        budget = min(budget, max(total // threads, 2 * SHARED_CELLS))
        if len(pending) == 1:  # Stop soon, when there will be nodes to deal out.
            return self._decide_on_thread(0, pending, min(budget, total))
        return self._decide_on_threads(self._in_batches(pending, threads), budget)

    def _cells_in(self, pending: Ints) -> Ints:
        cells: Ints = (pending[:, END] - pending[:, START]) * (self.width + 1)
        return cells

    def _is_compiled_for(self, pending: Ints) -> bool:
        """Turn to compiled kernels once the work that these nodes promise would repay it."""
        if not self.is_compiled:
            levels = np.log2(pending[:, END] - pending[:, START])
            levels *= 1 if self.packed.table.target.classes else 2  # Regression trees go deeper.
            levels = np.minimum(levels, self.search.max_depth - pending[:, DEPTH])
            steps = self._cells_in(pending) @ (levels + 1) * (SLOWDOWN if self.impurity else 1)
            self.is_compiled = policy.prepare(self.to_load, steps) and (
                not self.impurity or self.impurity.prepare(steps)
            )
        return self.is_compiled

    def _in_batches(self, pending: Ints, batches: int) -> list[Ints]:
        """The nodes in batches of like size. Each has its largest last, to be decided first."""
        cells = self._cells_in(pending)
        batches = min(batches if cells.sum() >= SHARED_CELLS // 8 else 1, len(pending))
        by_size = pending[cells.argsort()]
        return [by_size[at::batches] for at in range(batches)]

    def _decide_on_threads(self, batches: list[Ints], budget: int) -> Ints:
        """Threads take batches from a queue and put back what is left, until one finds it empty."""
        queue, stop = deque(batches), Event()

        def serve(thread: int, _: int) -> None:
            try:
                while not stop.is_set():
                    try:
                        batch = queue.popleft()
                    except IndexError:
                        return
                    queue.extend(self._in_batches(self._decide_on_thread(thread, batch, budget), 2))
            finally:
                stop.set()

        self.pool.map(serve, range(len(batches)))
        return np.concatenate([batches[0][:0], *queue])

    def _advance(self, space: Workspace, log: Log, *job: int) -> None:
        search = for_criterion(self.search, self.criterion)
        fixed = self.kernels, self.packed.rows, self.columns, search
        try:
            steps = policy.call(ADVANCE, self.is_compiled, *fixed, space, log, *job)
        except Exception:
            if self.impurity and self.is_compiled:  # In Python it fails with a clear message.
                self.impurity(space.tallies.lookup[: len(space.tallies.places)])
            raise
        if not self.is_compiled:
            policy.count_plain(steps * (SLOWDOWN if self.impurity else 1))

    def _decide_on_thread(self, thread: int, pending: Ints, budget: int) -> Ints:
        space, log = self.spaces[thread], _with_pending(self.logs[thread], pending)
        self._advance(space, log, SCORE | DECIDE | PARTITION, 0, self.width + 1, budget)
        return self._collect(log)

    def _decide_large_node(self, node: Ints, cells: int) -> Ints:
        """Decide one large node, with its columns divided between the threads."""
        lead, log = self.spaces[0], _with_pending(self.logs[0], node)
        spaces = [space._replace(scores=lead.scores, marks=lead.marks) for space in self.spaces]
        parts = len(spaces) * math.ceil(cells / CALL_STEPS / len(spaces))

        def run_stage(stage: int, columns: int) -> None:
            edges = sorted({columns * part // parts for part in range(parts + 1)})
            self.pool.map(
                lambda thread, part: self._advance(spaces[thread], log, stage, *part, 0),
                list(pairwise(edges)),
            )

        run_stage(SCORE, self.width)
        self._advance(lead, log, DECIDE, 0, 0, 0)
        run_stage(PARTITION, self.width + 1)
        return self._collect(log)

    def _collect(self, log: Log) -> Ints:
        records = log.records[: FIELDS * log.sizes[RECORDS]].reshape(-1, FIELDS).astype(np.int32)
        gains = log.gains[: len(records)] * self.packed.unit
        self.decided.append(Decided(records, gains, log.codes[: log.sizes[CODES]].copy()))
        if self.report:
            leaves = records[records[:, COLUMN] < 0]
            self.report(int((leaves[:, END] - leaves[:, START]).sum()))
        return log.pending[: 3 * log.sizes[PENDING]].reshape(-1, 3).copy()


def _with_pending(log: Log, pending: Ints) -> Log:
    log.pending[: pending.size] = pending.ravel()
    log.sizes[:] = len(pending), 0, 0
    return log
