"""Running the kernel that solves depth 2: in short calls, and on several threads."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from frozentree._engine.jit import policy
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.optimal import depth_two
from frozentree._engine.optimal.chains import Chains, chain_at, count_of, restrict
from frozentree._engine.optimal.depth_two import Goal
from frozentree._engine.optimal.problem import STEPS_PER_CELL, Problem, SearchMemory, room_for
from frozentree._engine.optimal.subproblems import CostBounds, Outcome, Solution, Subproblem
from frozentree._threads import ThreadPool

RESTRICT, SEARCH = Kernel(restrict), Kernel(depth_two.search_depth_two)

CALL_STEPS = 50_000_000
"""The work in one call of the kernel. Ctrl-C waits for the call to end."""
SHARED_STEPS = 200_000
"""Subproblems with less work than this are not worth sharing between threads."""
_SEARCH_STEPS, _SWEEP_STEPS, _CHAIN_STEPS = 40_000, 2_000, 15
"""What a search, a sweep, and each chain in it cost however few their rows."""
_PLAIN_STEPS_PER_CELL = 20
_RESUME = np.empty(0, np.int64)
"""The order of chains that tells the kernel to go on where it stopped."""


class ShallowSolver:
    """Solves subproblems of depth 1 or 2 on any subset of some chains' rows."""

    def __init__(self, problem: Problem, chains: Chains, pool: ThreadPool) -> None:
        self.problem, self.pool, self.count = problem, pool, count_of(chains)
        self.memory = cache(lambda thread: SearchMemory.of(problem, chains))
        self.is_compiled = self.is_stopped = False
        self.recent_steps = 0  # A moving average of the work of one subproblem.

    def restricted(self, chains: Chains, cells: Ints | None, keep: bool) -> Chains:
        """The chains with only the rows of these cells, or without them. `None` is every row."""
        if cells is None:
            return chains
        out = room_for(chains)
        RESTRICT(int(chains.edges[-1]), chains, cells, keep, self.memory(0).marks, out)
        return out

    def solve_each(self, tasks: list[Subproblem], budget: float) -> list[Outcome]:
        """Each has an equal share of the budget, so that threads change nothing."""

        def work(thread: int, task: Subproblem) -> Outcome:
            with self._stopping():
                return self._solve(thread, task, budget / len(tasks))

        if self.is_compiled and len(tasks) > 1 and self.recent_steps >= SHARED_STEPS:
            with self._stopping():
                outcomes = self.pool.map(work, tasks)
        else:
            outcomes = [self._solve(0, task, budget / len(tasks)) for task in tasks]
        for outcome in outcomes:
            self.recent_steps += (outcome.steps - self.recent_steps) // 8
        return outcomes

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        """After Ctrl-C or an error, the other threads stop at the end of their calls."""
        try:
            yield
        except BaseException:
            self.is_stopped = True
            raise

    def _solve(self, thread: int, task: Subproblem, budget: float) -> Outcome:
        problem, memory, chains = self.problem, self.memory(thread), task.chains
        steps, state = _SEARCH_STEPS, memory.search.state
        if task.cells is not None:
            steps += chains.edges.item(-1)
            self._call(RESTRICT, 0, chains, task.cells, task.keep, memory.marks, memory.chains)
            chains = memory.chains
        rows = len(chain_at(chains, count_of(chains)))
        cells = chains.edges.item(-1) if task.size.leaves > 2 else rows
        sweep = self._sweep_steps(rows, cells)
        goal = Goal(task.size.leaves, problem.leaf_cost, problem.min_leaf, task.ceiling)
        fixed = problem.score, chains, problem.terms, memory.sweep_memory, memory.search, goal
        bounds = task.bounds.by_chain.copy()
        order = bounds.argsort(kind="stable")
        while len(order) or (state[depth_two.PENDING] and steps < budget and not self.is_stopped):
            sweeps = max(math.ceil(min(budget - steps, CALL_STEPS * self.is_compiled) / sweep), 1)
            done = self._call(SEARCH, cells * _PLAIN_STEPS_PER_CELL, *fixed, bounds, order, sweeps)
            steps, order = steps + done * sweep, _RESUME
        is_complete = not state[depth_two.PENDING]
        return Outcome(_best_in(state), CostBounds.of(bounds), is_complete, steps)

    def _sweep_steps(self, rows: int, cells: int) -> int:
        """The work of marking so many rows and then scoring so many cells."""
        per_chain = _CHAIN_STEPS + 2 * self.problem.terms.classes
        per_cell = STEPS_PER_CELL[self.problem.score.function]
        return _SWEEP_STEPS + 3 * rows + per_chain * self.count + per_cell * cells

    def _call(self, kernel: Kernel, plain_steps: int, *arguments: object) -> int:
        """Run a kernel. All three are compiled together, once the work ahead would pay for it."""
        if not self.is_compiled:
            ahead = plain_steps * (1 + self.count // 4)
            self.is_compiled = policy.prepare([RESTRICT, SEARCH, self.problem.score], ahead)
            policy.count_plain(0 if self.is_compiled else plain_steps)
        done: int = policy.call(kernel, self.is_compiled, *arguments)
        return done


def _best_in(state: Floats) -> Solution | None:
    cost, _, chain, cut, shape, *_ = state.tolist()
    if shape == depth_two.NOTHING:
        return None
    if shape == depth_two.ONE_LEAF:
        return Solution(cost)
    bits = depth_two.STUMP_INSIDE, depth_two.STUMP_OUTSIDE
    sides = tuple(None if int(shape) & bit else Solution(0.0) for bit in bits)
    return Solution(cost, int(chain), int(cut), sides)
