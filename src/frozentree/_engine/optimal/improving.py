"""Improving a greedy tree: its subtrees are solved, ever taller, until the last is the whole."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.jit.signatures import Ints
from frozentree._engine.optimal.branch_and_bound import Solver
from frozentree._engine.optimal.chains import Chains, chain_at, chains_of, count_of
from frozentree._engine.optimal.partitions import Partition, as_array_tree, partitions_of
from frozentree._engine.optimal.problem import Problem
from frozentree._engine.optimal.subproblems import Outcome, Size, Solution
from frozentree._engine.packing import Packed
from frozentree._model.stats import TOLERANCE
from frozentree._threads import ThreadPool

MOST_DEPTH = 20
"""The search recurses, and no effort would be enough for a deeper tree."""
_PRECISION = 1e-3
"""A proof needs the cost of all the leaves to be under this share of the loss."""
_SUBTREE_STEPS = 500_000
"""What it costs to take a subtree out and put a new one in, however few its rows."""


class Proof(NamedTuple):
    """What a search established. Losses are totals, in the table's own units."""

    loss: float
    lower_bound: float
    is_complete: bool
    """The search of the whole tree ran to its end."""
    has_all_splits: bool
    is_precise: bool
    """The cost of the leaves was too small to hide a better tree."""


def optimised(
    packed: Packed,
    greedy: ArrayTree,
    roots: Ints,
    size: Size,
    min_leaf: float,
    budget: float,
    pool: ThreadPool,
    report: Callable[[int], object] | None = None,
) -> tuple[ArrayTree, Sequence[Proof]]:
    """For each root, the best tree that so many steps find, starting from its `greedy` one."""
    spans = [slice(start, end) for start, end, _ in roots.tolist()]
    found = [
        _Improver(packed, span, tree, min_leaf, pool, report).run(size.tight(), budget)
        for span, tree in zip(spans, partitions_of(packed, greedy, spans), strict=True)
    ]
    trees, proofs = zip(*found, strict=True)
    return as_array_tree(packed, trees, spans), proofs


class _Improver:
    """The search for one tree, on a range of positions in the packed table."""

    def __init__(
        self,
        packed: Packed,
        span: slice,
        greedy: Partition,
        min_leaf: float,
        pool: ThreadPool,
        report: Callable[[int], object] | None,
    ) -> None:
        self.greedy, self.problem = greedy, Problem.of(packed, greedy.rows, min_leaf)
        self.chains, self.columns, self.has_all_splits = chains_of(packed, span)
        self.solver = Solver(self.problem, self.chains, pool, report)
        self.restricted = self.solver.shallow.restricted

    def run(self, size: Size, budget: float) -> tuple[Partition, Proof]:
        tree, lower_bound, is_complete = self.greedy, 0.0, not size.depth
        for height in range(2, size.depth):
            tree, steps = self._with_subtrees_solved(tree, height, size, budget / 2)
            budget -= steps
        if size.depth and budget > 0:
            tree, outcome = self._solved(tree, size, budget)
            lower_bound = outcome.bounds.least - size.leaves * self.problem.leaf_cost
            is_complete = outcome.is_complete
        # Beside an extreme weight or target, the cost of the leaves can hide a real difference.
        loss, greedy_loss = self._loss(tree), self._loss(self.greedy)
        is_precise = not 0 < _PRECISION * loss < (size.leaves - 1) * self.problem.leaf_cost
        if greedy_loss < loss * (1 - TOLERANCE):
            tree, loss, is_precise = self.greedy, greedy_loss, False
        has_all, unit = self.has_all_splits or not size.depth, self.problem.unit
        lower_bound = loss if is_complete and is_precise else min(max(lower_bound, 0.0), loss)
        lower_bound = lower_bound * unit if has_all else 0.0
        return tree, Proof(loss * unit, lower_bound, is_complete, has_all, is_precise)

    def _with_subtrees_solved(
        self, tree: Partition, height: int, size: Size, budget: float
    ) -> tuple[Partition, int]:
        """The tree with its subtrees of this height improved, and the steps that it took."""
        parts, better = list(_subtrees(tree, height)), {}
        spare, steps = size.leaves - len(tree.leaves()), 0
        for done, part in enumerate(parts):
            leaves = len(part.leaves()) + spare
            subtree_size = Size(height, leaves).tight()
            if subtree_size.depth and steps < budget:
                share = (budget - steps) / (len(parts) - done)
                found, outcome = self._solved(part, subtree_size, share)
                better[id(part)], spare = found, leaves - len(found.leaves())
                steps += outcome.steps + _SUBTREE_STEPS + 2 * self.chains.edges.item(-1)
        return tree.replaced(better), steps

    def _solved(self, part: Partition, size: Size, budget: float) -> tuple[Partition, Outcome]:
        """The subtree, or one that is no worse."""
        is_whole = len(part.rows) == len(self.greedy.rows)
        chains = self.restricted(self.chains, None if is_whole else part.rows, True)
        # The half leaf lets in a tree of equal cost, which may come first in the order of ties.
        ceiling = self._loss(part) + (len(part.leaves()) + 0.5) * self.problem.leaf_cost
        outcome = self.solver.solve(chains, size, ceiling, budget)
        return self._partition(chains, outcome.best) if outcome.best else part, outcome

    def _loss(self, tree: Partition) -> float:
        return math.fsum(self.problem.loss(leaf.rows) for leaf in tree.leaves())

    def _partition(self, chains: Chains, solution: Solution | None) -> Partition:
        """How a solution divides the rows of these chains."""
        if solution is None:
            stump = self.solver.solve(chains, Size(1, 2), math.inf, math.inf)
            return self._partition(chains, stump.best)
        rows = chain_at(chains, count_of(chains)).copy()
        if not solution.sides:
            return Partition(rows)
        cells = chain_at(chains, solution.chain)[: solution.cut]
        if len(cells) == len(rows):  # Only a search that is cut short keeps an empty side.
            return self._partition(chains, solution.sides[0])
        sides = tuple(
            self._partition(self.restricted(_chains_needed_by(chains, side), cells, keep), side)
            for keep, side in zip((True, False), solution.sides, strict=True)
        )
        return Partition(rows, int(self.columns[solution.chain]), sides)


def _chains_needed_by(chains: Chains, side: Solution | None) -> Chains:
    """A leaf needs only the listing of the rows."""
    if side is None or side.sides:
        return chains
    return Chains(chains.cells, np.array(chains.edges[-2:]))


def _subtrees(tree: Partition, height: int) -> Iterator[Partition]:
    """The largest subtrees of at most this height. Each can grow to it, as its parent is taller."""
    if tree.height() <= height:
        yield tree
    else:
        for side in tree.sides:
            yield from _subtrees(side, height)
