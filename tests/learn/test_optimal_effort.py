"""How the optimal search spends its effort, which is counted in steps and never timed."""

import numpy as np
import pytest

import frozentree as ft
from frozentree._engine.jit import policy
from frozentree._engine.optimal import branch_and_bound, improving, shallow
from frozentree._learn.optimal_trees import EFFORT_STEPS
from tests.learn.examples import noisy


@pytest.fixture(autouse=True)
def compiled():
    with policy.compiled(True):
        yield


def test_a_deep_tree_is_improved_from_below_when_the_whole_is_out_of_reach():
    X, y = noisy(3000)
    top = ft.leaf_ids(ft.cart(X, y, max_depth=4), X)
    below = [ft.optimal_report(X[top == leaf], y[top == leaf], max_depth=2) for leaf in set(top)]
    report = ft.optimal_report(X, y, max_depth=6, effort=0.005)
    assert report.loss <= sum(each.loss for each in below)
    assert not report.proved


@pytest.fixture
def steps(monkeypatch):
    """The work of each search of a whole tree or subtree."""
    done, solve = [], branch_and_bound.Solver.solve

    def solve_and_count(*arguments):
        outcome = solve(*arguments)
        done.append(outcome.steps)
        return outcome

    monkeypatch.setattr(branch_and_bound.Solver, "solve", solve_and_count)
    return done


@pytest.mark.parametrize("depth", [3, 4, 5, 6])
@pytest.mark.parametrize("effort", [0.002, 0.004])
def test_a_search_that_is_cut_short_does_about_the_work_allowed(steps, depth, effort):
    assert not ft.optimal_report(*noisy(3000), max_depth=depth, effort=effort).proved
    assert 0.3 < sum(steps) / (effort * EFFORT_STEPS) < 1.1


@pytest.mark.parametrize("depth", [3, 5])
def test_no_part_of_a_search_is_allowed_more_work_than_is_left(monkeypatch, depth):
    left, solve_each = [0.01 * EFFORT_STEPS], shallow.ShallowSolver.solve_each

    def solve_and_check(solver, tasks, budget):
        assert budget <= left[-1] or budget == np.inf  # Finding a stump again has no limit.
        outcomes = solve_each(solver, tasks, budget)
        left.append(left[-1] - sum(outcome.steps for outcome in outcomes) * (budget < np.inf))
        return outcomes

    monkeypatch.setattr(shallow.ShallowSolver, "solve_each", solve_and_check)
    ft.optimal_tree(*noisy(100), max_depth=depth, effort=0.01)
    assert len(left) > 10


def test_the_subtrees_of_one_height_keep_to_their_share_of_the_work(monkeypatch):
    used, with_subtrees_solved = [], improving._Improver._with_subtrees_solved

    def solve_and_note(improver, tree, height, size, budget):
        tree, steps = with_subtrees_solved(improver, tree, height, size, budget)
        used.append(steps / budget)
        return tree, steps

    monkeypatch.setattr(improving._Improver, "_with_subtrees_solved", solve_and_note)
    ft.optimal_tree(*noisy(10_000), max_depth=6, effort=0.03)
    assert 0.9 < max(used) < 1.1


def test_rows_that_the_same_splits_reach_in_another_order_are_solved_once(steps):
    X, y = noisy(400, 8)
    assert ft.optimal_report(X > 0, y, max_depth=5).proved
    assert sum(steps) < 107_000_000


@pytest.mark.parametrize(
    ("rows", "options", "most"),
    [
        (3000, {"max_depth": 2}, 420_000),
        (400, {}, 10_000_000),
        (400, {"task": "regression"}, 19_000_000),
        (200, {"min_leaf": 10, "max_leaves": 6}, 24_600_000),
        (100, {"max_depth": 4}, 98_000_000),
    ],
)
def test_the_bounds_keep_the_work_of_a_proof_small(steps, rows, options, most):
    """A weak bound gives the same tree, so only the count of steps shows it."""
    assert ft.optimal_report(*noisy(rows), **options).proved
    assert sum(steps) < most


def test_the_effort_also_limits_a_search_of_depth_two():
    proved = [ft.optimal_report(*noisy(), max_depth=2, effort=e).proved for e in (1e-6, 1)]
    assert proved == [False, True]
