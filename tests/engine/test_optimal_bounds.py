"""Every bound that the optimal search passes on is true, and every subproblem is solved exactly.

An unsafe bound seldom changes the final tree, so each one is held to brute force as it is made.
"""

from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
import pytest

import frozentree as ft
from frozentree._engine.jit import policy
from frozentree._engine.jit.lanes import LANES
from frozentree._engine.kernels.structs import SUBSETS
from frozentree._engine.optimal import branch_and_bound, depth_two, improving, middle_cut, stumps
from frozentree._engine.optimal.branch_and_bound import Solver
from frozentree._engine.optimal.chains import (
    RANK_SHIFT,
    ROW,
    Chains,
    chain_at,
    count_of,
    is_cut_after,
    restrict,
)
from frozentree._engine.optimal.problem import Problem, room_for
from frozentree._engine.optimal.shallow import ShallowSolver
from frozentree._engine.packing import pack
from frozentree._learn.job import table_for
from frozentree._table.typed_columns import ReadOptions
from frozentree._threads import ThreadPool

LEAF = 2.0**-20
"""A leaf's cost in brute force, which is far below any real difference between these losses."""


class Case(NamedTuple):
    depth: int
    leaves: int
    rows: int
    values: tuple[int, ...]
    """How many values each column can have."""


class BruteForce:
    """A set of rows is an integer with a bit for each unit of their weights."""

    def __init__(self, X, y, weights, regression):
        ends = np.cumsum(weights).tolist()
        self.bits = [(1 << e) - (1 << e - w) for e, w in zip(ends, weights.tolist(), strict=True)]
        self.targets = {target: self.set_of(y == target) for target in set(y.tolist())}
        self.splits = [
            (f"x{at}", self.set_of(column <= value))
            for at, column in enumerate(X.T)
            for value in np.unique(column)[:-1]
        ]
        self.regression, self.all = regression, sum(self.bits)
        self.best = cache(self._best)

    def set_of(self, rows):
        return sum(self.bits[row] for row in np.arange(len(self.bits))[rows])

    def loss(self, rows):
        counts = {target: (rows & own).bit_count() for target, own in self.targets.items()}
        if not self.regression:
            return rows.bit_count() - max(counts.values())
        total, squares = (sum(n * y**power for y, n in counts.items()) for power in (1, 2))
        return squares - total * total / rows.bit_count()

    def _best(self, rows, depth, leaves, min_leaf):
        """The first best tree: its loss, its leaves, and its splits in preorder."""
        best = self.loss(rows), 1, ()
        if depth and leaves > 1 and best[0]:
            for split in self.splits:
                for tree in self.below(split, rows, depth, leaves, min_leaf):
                    best = tree if cost(tree) < cost(best) - LEAF / 2 else best
        return best

    def below(self, split, rows, depth, leaves, min_leaf):
        """The best tree with this root, for each way to share the leaves."""
        left, right, most = rows & split[1], rows & ~split[1], min(2 ** (depth - 1), leaves - 1)
        if min(left.bit_count(), right.bit_count()) >= min_leaf and depth:
            for own in range(min(leaves - most, most), most + 1):
                one = self.best(left, depth - 1, own, min_leaf)
                two = self.best(right, depth - 1, leaves - own, min_leaf)
                root = split[0], left.bit_count()
                yield one[0] + two[0], one[1] + two[1], (root, *one[2], *two[2])


def cost(tree):
    return tree[0] + LEAF * tree[1]


def searched(monkeypatch, *arguments, **options):
    """The report, the packed table, the chains, the problem, and each subproblem's outcome."""
    found, solved, chains_of, solve_each = {}, [], improving.chains_of, Solver.solve_each

    def chains_noted(packed, span):
        chains = chains_of(packed, span)
        found.update(packed=packed, chains=chains[0])
        return chains

    def outcomes_noted(solver, tasks, budget):
        outcomes = solve_each(solver, tasks, budget)
        found.update(problem=solver.problem)
        solved.extend(zip(tasks, outcomes, strict=True))
        return outcomes

    monkeypatch.setattr(improving, "chains_of", chains_noted)
    monkeypatch.setattr(Solver, "solve_each", outcomes_noted)
    return ft.optimal_report(*arguments, **options), *found.values(), solved


def check_search(monkeypatch, case, seed, effort=1, scale=1):
    random, regression = np.random.default_rng(seed), seed % 3 == 0
    X = random.integers(0, case.values, (case.rows, len(case.values))).astype(float)
    # Some targets are noise, and others follow the columns, which makes the bounds tight.
    signal = (np.sin(X / case.values @ random.normal(0, 4, X.shape[1])) + 1) * 1.5
    noisy = random.random(case.rows) < random.choice([0.05, 0.3, 1])
    y = np.where(noisy, random.integers(0, 3, case.rows), signal.astype(int))
    y = y % 2 if seed % 3 == 1 else y
    weights = random.integers(1, random.choice([2, 5]), case.rows)
    min_leaf = int(random.choice([1, 1, 3, weights.sum() // 6]))
    report, packed, chains, problem, solved = searched(
        monkeypatch,
        X,
        y,
        task="regression" if regression else "classification",
        weights=weights * scale,
        max_depth=case.depth,
        max_leaves=case.leaves,
        min_leaf=min_leaf * scale,
        effort=effort,
    )
    brute = BruteForce(X, y, weights, regression)

    def rows_in(cells):
        return brute.set_of(packed.in_table(cells & ROW))

    def scaled(tree):
        return tree[0] * scale / problem.unit + tree[1] * problem.leaf_cost

    each = [chain_at(chains, at) for at in range(count_of(chains))]
    cuts = [[rows_in(c[: at + 1]) for at in range(len(c)) if is_cut_after(c, at)] for c in each]
    slack = problem.leaf_cost / 4
    for task, outcome in solved:
        rows, (depth, leaves) = rows_in(chain_at(task.chains, len(each))), task.size
        if task.cells is not None:
            rows &= rows_in(task.cells) if task.keep else ~rows_in(task.cells)
        smaller = brute.best(rows, max(depth - 1, 0), leaves - 1, 1)
        for chain, insides in enumerate(cuts):
            trees = [t for cut in insides for t in brute.below(("", cut), rows, depth, leaves, 1)]
            bounds = task.bounds.by_chain[chain], outcome.bounds.by_chain[chain]
            assert max(bounds) <= min(map(scaled, [smaller, *trees])) + slack
        least = scaled(brute.best(rows, depth, leaves, min_leaf))
        if outcome.is_complete and (outcome.best or least < task.ceiling - slack):
            assert abs(outcome.best.cost - least) < slack

    loss, leaves, splits = brute.best(brute.all, case.depth, case.leaves, min_leaf)
    assert report.lower_bound / scale - 1e-9 <= loss <= report.loss / scale + 1e-9
    assert report.proved or effort < 1
    if report.proved:
        assert (report.loss / scale, len(ft.leaves(report.tree))) == (pytest.approx(loss), leaves)
    if report.proved and case.leaves == 2**case.depth:
        nodes = [node for _, node in ft.walk(report.tree) if isinstance(node, ft.BinarySplit)]
        assert tuple((node.feature, node.left.stats.weight / scale) for node in nodes) == splits
    return report


CASES = [
    Case(1, 2, 40, (40, 40, 9)),
    Case(2, 4, 30, (30, 12)),
    Case(2, 3, 24, (16, 2, 9, 9, 9, 9)),
    Case(3, 8, 16, (7, 5)),
    Case(3, 8, 26, (26,)),
    Case(3, 5, 14, (5, 4, 2)),
    Case(3, 4, 22, (12, 4)),
    Case(4, 16, 14, (3, 2, 3)),
    Case(4, 5, 14, (14,)),
]


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("seed", range(9))
def test_no_bound_is_above_the_best_tree_that_it_bounds(monkeypatch, case, seed):
    check_search(monkeypatch, case, seed)


@pytest.mark.parametrize("case", CASES[1:5], ids=str)
@pytest.mark.parametrize("effort", [1e-6, 1e-4, 2e-4])
@pytest.mark.parametrize("seed", range(3))
def test_the_bounds_of_a_search_that_is_cut_short_are_true(monkeypatch, case, effort, seed):
    check_search(monkeypatch, case, seed, effort)


@pytest.mark.parametrize("seed", range(3))
def test_intervals_that_still_wait_when_the_effort_ends_are_in_the_bound(monkeypatch, seed):
    solve = ShallowSolver._solve
    monkeypatch.setattr(ShallowSolver, "_solve", lambda *given: solve(*given[:-1], 1e18))
    monkeypatch.setattr(branch_and_bound, "_ROUND", 1)
    assert not check_search(monkeypatch, Case(3, 8, 30, (8, 8)), seed, effort=1.2e-4).proved


def test_a_search_that_is_nearly_done_reports_a_bound_above_zero(monkeypatch):
    monkeypatch.setattr(branch_and_bound, "_ROUND", 1)
    X, y = np.arange(24.0)[:, None] / 4, np.random.default_rng(0).integers(0, 3, 24)
    reports = (ft.optimal_report(X, y, effort=steps * 2e-5) for steps in range(5, 40))
    assert any(0 < report.lower_bound < report.loss for report in reports)


@pytest.mark.parametrize("seed", range(3))
def test_the_bounds_of_a_search_without_memory_are_true(monkeypatch, seed):
    monkeypatch.setattr(branch_and_bound, "MOST_BOUNDS", 0)
    check_search(monkeypatch, CASES[3], seed)


@pytest.mark.parametrize("scale", [2.0**-40, 1 / 16, 2.0**40])
@pytest.mark.parametrize("seed", range(6))
def test_the_scale_of_the_weights_changes_no_bound(monkeypatch, scale, seed):
    check_search(monkeypatch, Case(3, 8, 14, (7, 2)), seed, scale=scale)


@pytest.mark.parametrize("seed", range(24))
def test_a_least_weight_under_one_limits_the_lowest_splits(monkeypatch, seed):
    check_search(monkeypatch, CASES[1], seed, scale=1 / 64)


@pytest.mark.parametrize("seed", [404, 660])
def test_a_split_with_an_empty_side_gives_way_to_its_other_side(seed):
    """With these seeds, the best tree has such a split when the effort ends."""
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 4, (20, 40)).astype(float), random.integers(0, 3, 20)
    report = ft.optimal_report(X, y, effort=2e-4)
    assert (report.loss, len(ft.leaves(report.tree)), report.proved) == (0, 6, False)


def test_there_is_room_to_keep_every_row():
    chains = Chains(np.array([1, 0, 1]), np.array([0, 1, 3]))
    restrict(chains, chains.cells, True, np.empty(2, np.uint8), kept := room_for(chains))
    assert kept.cells[: kept.edges[-1]].tolist() == [1, 0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_what_was_solved_for_one_subtree_is_not_taken_for_another(monkeypatch, seed):
    check_search(monkeypatch, Case(5, 32, 30, (3, 2, 2, 2)), seed)


def test_a_table_of_many_columns_is_searched(monkeypatch):
    check_search(monkeypatch, Case(1, 2, 9, (5,) * 32), 0)


@pytest.mark.parametrize("seed", range(3))
def test_one_subproblem_that_runs_out_of_effort_leaves_the_tree_unproved(monkeypatch, seed):
    solve, unfinished = ShallowSolver._solve, count()

    def first_side_unfinished(solver, thread, task, budget):
        outcome = solve(solver, thread, task, budget)
        if task.cells is None or next(unfinished):
            return outcome
        return outcome._replace(best=None, bounds=task.bounds, is_complete=False)

    monkeypatch.setattr(ShallowSolver, "_solve", first_side_unfinished)
    assert not check_search(monkeypatch, CASES[3], seed, effort=0.99).proved


@pytest.mark.parametrize("seed", range(4))
def test_without_pruning_each_cut_is_solved_once_and_bounds_its_neighbours(monkeypatch, seed):
    solved, divide = {}, depth_two._divide

    def losses_at(chain, cut):
        return solved.get((chain, cut), [0, 0, 0, 0])

    def divide_and_check(search, goal, used, results):
        for lane in range(used):
            assert (search.chains[lane], search.cuts[lane]) not in solved
            losses = results[lane : stumps.WEIGHT * LANES : LANES].tolist()
            solved[search.chains[lane], search.cuts[lane]] = losses
        is_promising = divide(search, goal, used, results)
        stack = np.reshape(search.stack, (-1, depth_two.INTERVAL))
        for chain, start, end, *bounds in stack[: int(search.state[depth_two.PENDING])].tolist():
            assert bounds == losses_at(chain, start)[::2] + losses_at(chain, end)[1::2]
        return is_promising

    monkeypatch.setattr(depth_two, "is_better", lambda *_: True)
    monkeypatch.setattr(depth_two, "_divide", divide_and_check)
    monkeypatch.setattr(improving._Improver, "_partition", lambda self, *_: self.greedy)
    random = np.random.default_rng(seed)
    lengths = random.choice([1, 1, 1, 2, 9], (2, 150))
    X = np.column_stack([random.permutation(np.arange(150.0).repeat(n)[:150]) for n in lengths])
    task = ["classification", "regression"][seed % 2]
    with policy.compiled(False):
        chains = searched(monkeypatch, X, random.integers(0, 2, 150), task=task, max_depth=2)[2]
    each = enumerate(chain_at(chains, at) for at in range(count_of(chains)))
    cuts = [(n, at + 1) for n, cells in each for at in range(len(cells)) if is_cut_after(cells, at)]
    assert sorted(solved) == cuts
    assert next(iter(solved))[0] == 0


@pytest.mark.parametrize("weight", [1, 2, 3])
def test_a_cut_that_leaves_just_the_least_weight_is_tried(weight):
    cells, ones = np.arange(4) << RANK_SHIFT, np.ones(1)
    limits = middle_cut.IntervalLimits(4, 4, 0, 0, 0, 0, weight, weight, ceiling=1)
    middle_cut.find_middle(cells, ones, ones, limits, found := np.zeros(middle_cut.RESULT_SIZE))
    assert found[middle_cut.CUT] == weight


@pytest.mark.parametrize(("rows", "min_leaf", "whole"), [(2**15 - 1, 2.5, 3), (9, 1e6, 9)])
def test_sweeps_in_16_bits_get_a_limit_that_fits_in_them(rows, min_leaf, whole):
    problem = problem_of(rows, min_leaf)
    assert (problem.score.function, problem.min_leaf) == (stumps.score_counts, whole)


def test_counts_that_could_overflow_16_bits_are_summed_as_floats():
    assert problem_of(2**15, 0).score.function is stumps.score_two_weights


def problem_of(rows, min_leaf):
    table = table_for(np.full((rows, 1), 0.5), np.arange(rows) % 2, {}, ReadOptions())
    return Problem.of(pack(table, SUBSETS, ThreadPool(1)), np.arange(rows), min_leaf)
