"""The best tree of any depth, by bisecting intervals of the root's cuts, best first.

The bounds are those of `depth_two` and `middle_cut`. A search returns one for each chain at its
root, and the searches of neighbouring cuts inherit them, so most chains are never looked at.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from frozentree._engine.jit.policy import Kernel
from frozentree._engine.optimal.chains import RANK_SHIFT, Chains, chain_at, count_of, tie_key
from frozentree._engine.optimal.depth_two import TIE, is_better
from frozentree._engine.optimal.middle_cut import RESULT_SIZE, IntervalLimits, find_middle
from frozentree._engine.optimal.problem import Problem
from frozentree._engine.optimal.shallow import ShallowSolver
from frozentree._engine.optimal.subproblems import CostBounds, Outcome, Size, Solution, Subproblem
from frozentree._threads import ThreadPool

FIND_MIDDLE = Kernel(find_middle)

MOST_BOUNDS = 2**22
"""With this many bounds waiting, a search goes depth first. The cache holds no more, either."""
_ROUND = 6
"""At depth 3, this many cuts are solved before any is looked at, however many threads there are."""
_QUEUE_STEPS, _INTERVAL_STEPS = 3_000, 40_000
"""What it costs to queue an interval, and to look into one."""


class Solver:
    """Searches subsets of some chains' rows. `report` is told of the work as it is done."""

    def __init__(
        self,
        problem: Problem,
        chains: Chains,
        pool: ThreadPool,
        report: Callable[[int], object] | None = None,
    ) -> None:
        self.problem, self.report = problem, report
        self.shallow = ShallowSolver(problem, chains, pool)
        self.no_bounds = CostBounds.of(np.zeros(max(count_of(chains), 1)))
        self.most_entries = MOST_BOUNDS // (count_of(chains) + 64)
        self.solved: dict[object, Outcome] = {}

    def solve(self, chains: Chains, size: Size, ceiling: float, budget: float) -> Outcome:
        """The best tree that costs less than the ceiling, as far as so many steps can tell."""
        self.solved.clear()
        task = Subproblem(chains, None, True, frozenset(), size, ceiling, self.no_bounds)
        return self.solve_each([task], budget)[0]

    def solve_each(self, tasks: list[Subproblem], budget: float) -> list[Outcome]:
        """Deep subproblems are solved in turn, and then the shallow ones together."""
        outcomes, shallow = {}, {}
        for at, task in enumerate(tasks):
            if known := self.solved.get((task.path, task.size)):
                bounds = np.maximum(known.bounds.by_chain, task.bounds.by_chain)
                task = task._replace(bounds=CostBounds.of(bounds))
            best = known.best if known else None
            if best or task.bounds.least >= task.ceiling:
                outcomes[at] = Outcome(best, task.bounds, True, 0)
            elif task.size.depth > 2:
                outcomes[at] = _Bisection(self, task).run(budget)
                budget -= outcomes[at].steps
            else:
                shallow[at] = task
        found = self.shallow.solve_each([*shallow.values()], budget)
        outcomes.update(zip(shallow, found, strict=True))
        if self.report:
            self.report(sum(outcome.steps for outcome in found))
        for at, task in enumerate(tasks):
            # The same splits in another order lead to the same rows.
            can_recur, has_room = len(task.path) > 1, len(self.solved) < self.most_entries
            if can_recur and has_room and outcomes[at].is_complete:
                self.solved[task.path, task.size] = outcomes[at]
        return [outcomes[at] for at in range(len(tasks))]


class _End(NamedTuple):
    """A cut that ends an interval: the loss cap and weight inside it, and each side's bounds."""

    cut: int
    loss_cap: float
    weight: float
    inside: CostBounds
    outside: CostBounds


class _Interval(NamedTuple):
    """The cuts of a chain between two ends, for one way to share the leaves between the sides."""

    chain: int
    sizes: tuple[Size, Size]
    start: _End
    end: _End

    @property
    def bound(self) -> float:
        return self.start.inside.least + self.end.outside.least


class _Probe(NamedTuple):
    """A cut to solve within an interval, and whether other cuts lie before it and after it."""

    interval: _Interval
    place: tuple[int, float, float]
    """The first three fields of its `_End`."""
    has_before: bool
    has_after: bool
    sides: tuple[Subproblem, Subproblem]


class _Bisection:
    """The search of one subproblem of depth 3 or more.

    `waiting` is a heap of intervals. Each is divided at a solved cut, or else is *closed*, which
    leaves its lower bound in `closed_bounds`.
    """

    def __init__(self, solver: Solver, task: Subproblem) -> None:
        self.solver, self.task, self.tie = solver, task, TIE * solver.problem.leaf_cost
        self.chains = solver.shallow.restricted(task.chains, task.cells, task.keep)
        self.rows = chain_at(self.chains, count_of(self.chains))
        self.weight = float(solver.problem.terms.weights[self.rows].sum())
        self.best: Solution | None = None
        self.cost, self.key, self.steps = task.ceiling, -1, task.chains.edges.item(-1)
        self.waiting: list[tuple[float, int, _Interval]] = []
        self.closed_bounds: list[float] = []
        self.serial, self.middle = count(), np.zeros(RESULT_SIZE)

    def run(self, budget: float) -> Outcome:
        is_complete = self._begin(budget)
        while self.waiting and is_complete and self.steps < budget:
            probes = list(islice(self._probes(), _ROUND if self.task.size.depth == 3 else 1))
            tasks = [side for probe in probes for side in probe.sides]
            outcomes = self.solver.solve_each(tasks, budget - self.steps)
            self.steps += sum(outcome.steps for outcome in outcomes)
            is_complete = all(outcome.is_complete for outcome in outcomes)
            for found in zip(probes, outcomes[::2], outcomes[1::2], strict=True):
                self._divide(*found)
        for *_, interval in self.waiting:
            self._close(interval.chain, interval.bound)
        bounds = CostBounds.of(np.maximum(self.closed_bounds, self.task.bounds.by_chain))
        return Outcome(self.best, bounds, is_complete and not self.waiting, self.steps)

    def _begin(self, budget: float) -> bool:
        """Queue each whole chain, and say whether the budget sufficed.

        At either end of a chain, one side has all the rows and one level less. So that is solved
        first, for its bounds and as the first tree to beat.
        """
        size, no_bounds = self.task.size, self.solver.no_bounds
        smaller = Size(size.depth - 1, size.leaves - 1).tight()
        task = Subproblem(self.chains, None, True, self.task.path, smaller, math.inf, no_bounds)
        [(best, bounds, is_complete, steps)] = self.solver.solve_each([task], budget)
        if best:  # With more depth below it, the same split may have a subtree that comes first.
            self._offer(best, tie_key(best.chain, best.cut) + 1 if best.sides else -1)
        self.steps, self.closed_bounds = self.steps + steps, [bounds.least] * len(bounds.by_chain)
        loss_cap = float(self.solver.problem.loss_caps[self.rows].sum())
        side_sizes = size.of_sides()
        start, lengths = _End(0, 0.0, 0.0, no_bounds, bounds), np.diff(self.chains.edges).tolist()
        for chain in bounds.by_chain[: len(lengths) - 1].argsort(kind="stable").tolist():
            if lengths[chain]:
                last = min(lengths[chain] + 1, len(self.rows))
                end = _End(last, loss_cap, self.weight, bounds, no_bounds)
                for sizes in side_sizes:
                    self._queue(_Interval(chain, sizes, start, end))
        self.steps += _QUEUE_STEPS * len(self.waiting)
        return is_complete

    def _offer(self, found: Solution, key: int) -> None:
        if is_better(found.cost, key, self.cost, self.key, self.tie):
            self.best, self.cost, self.key = found, found.cost, key

    def _queue(self, interval: _Interval) -> None:
        """The lowest bound comes out first or, once memory is full, the newest interval."""
        place, is_full = next(self.serial), len(self.waiting) >= self.solver.most_entries
        heapq.heappush(self.waiting, (-place if is_full else interval.bound, place, interval))

    def _close(self, chain: int, bound: float) -> None:
        self.closed_bounds[chain] = min(self.closed_bounds[chain], bound)

    def _probes(self) -> Iterator[_Probe]:
        """The middle cut of each promising interval. The others are closed on the way."""
        while self.waiting:
            interval = heapq.heappop(self.waiting)[-1]
            # An equal tree wins only if it comes first.
            is_early = interval.chain <= self.key >> RANK_SHIFT
            ceiling = self.cost + (self.tie if is_early else -self.tie)
            bound = max(interval.bound, self.task.bounds.by_chain.item(interval.chain))
            if bound >= ceiling:
                self._close(interval.chain, bound)
            elif probe := self._probe(interval, ceiling):
                yield probe

    def _probe(self, interval: _Interval, ceiling: float) -> _Probe | None:
        """The interval's middle cut, or `None` if it was closed because no cut can win."""
        (chain, sizes, start, end), problem = interval, self.solver.problem
        cells, min_leaf = chain_at(self.chains, chain), problem.min_leaf or -math.inf
        length, between = end.cut - start.cut, end.loss_cap - start.loss_cap
        costs = start.inside.least, start.outside.least, end.inside.least, end.outside.least
        weights = min_leaf - start.weight, self.weight - min_leaf - start.weight
        limits = IntervalLimits(length, between, *costs, *weights, ceiling)
        terms = problem.loss_caps, problem.terms.weights
        FIND_MIDDLE(5 * length, cells[start.cut : end.cut], *terms, limits, self.middle)
        self.steps += _INTERVAL_STEPS + 2 * length
        offset, loss_cap, weight, bound, before, after = self.middle.tolist()
        if not offset:
            self._close(chain, bound)
            return None
        cells = cells[: start.cut + int(offset)]
        rank = cells.item(-1) >> RANK_SHIFT

        def side(
            keep: bool, fewer: CostBounds, more: CostBounds, moved: float, other: float
        ) -> Subproblem:
            """One side of the cut, bounded by the ends at which it has `fewer` and `more` rows.

            `moved` is the loss cap of those further rows. `other` bounds the other side for every
            cut in that direction, so if this side reaches its ceiling, all those cuts are closed.
            """
            bounds = CostBounds.of(np.maximum(fewer.by_chain, more.by_chain - moved))
            path = self.task.path | {(chain, rank, keep)}
            side_ceiling = ceiling + 2 * self.tie - other
            return Subproblem(self.chains, cells, keep, path, sizes[not keep], side_ceiling, bounds)

        sides = (
            side(True, start.inside, end.inside, between - loss_cap, end.outside.least),
            side(False, end.outside, start.outside, loss_cap, start.inside.least),
        )
        place = len(cells), start.loss_cap + loss_cap, start.weight + weight
        return _Probe(interval, place, before > 0, after > 0, sides)

    def _divide(self, probe: _Probe, inside: Outcome, outside: Outcome) -> None:
        """Offer the tree at a solved cut, and queue the intervals before it and after it."""
        chain, sizes, start, end = probe.interval
        middle = _End(*probe.place, inside.bounds, outside.bounds)
        self._close(chain, inside.bounds.least + outside.bounds.least)
        if inside.best and outside.best:
            cost, sides = inside.best.cost + outside.best.cost, (inside.best, outside.best)
            self._offer(Solution(cost, chain, middle.cut, sides), tie_key(chain, middle.cut))
        if probe.has_before:
            self._queue(_Interval(chain, sizes, start, middle))
        if probe.has_after:
            self._queue(_Interval(chain, sizes, middle, end))
