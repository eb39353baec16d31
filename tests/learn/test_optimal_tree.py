"""`optimal_tree` and its report: limits, threads, interruption and refusals."""

import pickle
import sys
import threading
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import frozentree as ft
from frozentree._engine.jit import policy
from frozentree._engine.optimal import branch_and_bound, shallow
from frozentree._engine.optimal.chains import MOST_LEVELS
from frozentree.datasets import penguins
from tests.learn.examples import noisy

XOR = [(0, 0, "no"), (0, 1, "yes"), (1, 0, "yes"), (1, 1, "no")]


@pytest.fixture(autouse=True)
def compiled():
    with policy.compiled(True):
        yield


def test_the_report_is_a_value_that_says_what_was_proved():
    report = ft.optimal_report(XOR)
    assert str(report) == "4 leaves with a training loss of 0, proved optimal"
    assert {report, pickle.loads(pickle.dumps(report))} == {ft.optimal_report(XOR[::-1])}


def test_the_loss_is_the_number_of_errors():
    report = ft.optimal_report(penguins(), max_depth=2)
    error = ft.evaluate(report.tree, penguins()).scores["error"]
    assert report.loss == pytest.approx(error * len(penguins()))
    assert error < ft.evaluate(ft.cart(penguins(), max_depth=2), penguins()).scores["error"]


def test_with_no_effort_the_tree_is_the_greedy_one():
    report = ft.optimal_report(penguins(), effort=0)
    assert report.tree == ft.cart(penguins(), max_depth=3)
    assert (report.proved, report.lower_bound) == (False, 0)
    assert str(report).endswith("not proved: the effort ran out")


def test_the_depth_is_three_unless_it_is_lifted():
    stairs = [(*(at == step for step in range(4)), at) for at in range(5)]
    assert ft.optimal_report(stairs, max_leaves=5).loss == 1
    assert ft.optimal_report(stairs, max_leaves=5, max_depth=None).loss == 0


@pytest.mark.parametrize("levels", range(2, MOST_LEVELS + 1))
def test_every_subset_of_the_categories_is_tried(levels):
    names = "abcdefgh"[:levels]
    for size in range(1, levels // 2 + 1):
        for group in combinations(names, size):
            rows = [(name, x, (name in group) ^ x) for name in names for x in (False, True)]
            report = ft.optimal_report(rows, max_depth=2, max_leaves=4)
            assert (report.loss, report.proved, report.tree.root.feature) == (0, True, "x0")


def test_a_search_of_only_some_subsets_proves_nothing():
    rows = [(name, name in "aei") for name in "abcdefghi"] * 3 + [("a", False)]
    report = ft.optimal_report(rows)
    assert (report.loss, report.lower_bound, report.proved) == (1, 0, False)
    assert "too many categories" in str(report)


@pytest.mark.parametrize(
    ("rows", "options", "loss"),
    [
        ([(0, 0), (1, 1), (2, 0), (9, 1e9)], {"task": "regression"}, 0),
        ([(at, at % 3) for at in range(9)], {"costs": {0: 1e100}, "min_leaf": 2}, 5),
    ],
)
def test_an_extreme_row_leaves_the_tree_no_worse_than_greedy_but_unproved(rows, options, loss):
    report = ft.optimal_report(rows, **options)
    assert (report.loss, report.lower_bound) == (loss, 0)
    assert "vary too widely" in report.shortfall


@pytest.mark.parametrize(("factor", "proved"), [(0.7, True), (1.4, False)])
def test_a_proof_needs_the_leaves_to_cost_under_a_thousandth_of_the_loss(factor, proved):
    whole, X = factor * 2**36 / 1000, [[0.5], [0.5], [1.5], [1.5]]
    by_weight = ft.optimal_report(X[:3], list("ABB"), weights=[1, 1, whole], max_depth=1)
    y = [0, 1, whole**0.5, whole**0.5 + 1]
    by_variation = ft.optimal_report(X, y, task="regression", max_depth=1)
    assert by_weight.proved == by_variation.proved == proved


@pytest.mark.parametrize(("bits", "leaves"), [(2, (1, 2)), (3, (3, 1))])
def test_of_equal_ways_to_share_the_leaves_the_same_one_is_always_kept(bits, leaves):
    """No rule prefers either way. This keeps a change to the search from changing such trees."""
    parity = [(*row, sum(row) % 2) for row in product([0.0, 1.0], repeat=bits)]
    root = ft.optimal_tree(parity, max_depth=bits, max_leaves=bits + 1).root
    assert (len(ft.leaves(root.left)), len(ft.leaves(root.right))) == leaves


def test_tiny_targets_give_the_tree_of_ordinary_ones():
    X, y = [[0.5], [1.5], [2.5], [3.5], [4.5]], np.array([0, 0, 1, 2, 2]) * 2.0**-700
    assert len(ft.leaves(ft.optimal_tree(X, y, task="regression", max_depth=2))) == 3


def test_targets_far_from_zero_give_the_loss_of_those_near_it():
    X, y = noisy(200, 3)
    near, far = (ft.optimal_report(X, y + shift, task="regression") for shift in (0, 2.0**52))
    assert far.loss == near.loss > 0
    assert far.proved


def test_a_report_gives_the_bound_that_a_short_search_reached():
    report = ft.optimal_report(*noisy(), effort=0.0009)
    assert 0 < report.lower_bound < ft.optimal_report(*noisy()).loss <= report.loss
    assert str(report).endswith(f"ran out; no tree has under {report.lower_bound:.7g}")


def test_ordered_categories_are_cut_in_their_order():
    sizes = pd.Categorical(list("SML") * 2, list("SML"), ordered=True)
    frame = pd.DataFrame({"size": sizes, "y": [0, 1, 0] * 2})
    assert [ft.optimal_report(frame, max_depth=depth).loss for depth in (1, 2)] == [2, 0]


def test_more_rows_than_16_bits_count_give_the_tree_of_their_repeats():
    X, y = noisy(100, 3)
    many = ft.optimal_tree(X.repeat(700, axis=0), y.repeat(700), max_depth=2)
    assert many == ft.optimal_tree(X, y, repeats=[700] * 100, max_depth=2)


@pytest.mark.parametrize("effort", [0.0001, 0.0005, 1])
def test_threads_row_order_and_the_length_of_calls_change_nothing(effort, monkeypatch):
    X, y = noisy()
    expected = ft.optimal_report(X, y, effort=effort, threads=1)
    assert expected.proved == (effort == 1)
    monkeypatch.setattr(shallow, "SHARED_STEPS", 0)
    monkeypatch.setattr(shallow, "CALL_STEPS", 1)
    assert ft.optimal_report(X[::-1], y[::-1], effort=effort, threads=3) == expected


def test_a_search_with_little_memory_finds_the_same_tree(monkeypatch):
    expected = ft.optimal_report(*noisy())
    monkeypatch.setattr(branch_and_bound, "MOST_BOUNDS", 0)
    assert ft.optimal_report(*noisy()) == expected


def test_ctrl_c_ends_the_search_and_its_threads(monkeypatch):
    calls, call, before = [], policy.call, len(sys._current_frames())

    def interrupted(*arguments):
        calls.append(None)
        if len(calls) > 500 and threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        return call(*arguments)

    monkeypatch.setattr(policy, "call", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ft.optimal_tree(*noisy(5000, 10), max_depth=4, effort=1000, threads=2)
    assert len(sys._current_frames()) == before


def test_progress_is_told_of_the_work_as_it_is_done(monkeypatch):
    steps = []
    monkeypatch.setattr("frozentree._learn.optimal_trees._in_percent", lambda *_: steps.append)
    ft.optimal_tree(XOR, progress=True)
    assert sum(steps) > 0


def test_progress_reaches_the_end(capsys):
    ft.optimal_tree(*noisy(), effort=0.001, progress=True)
    assert "100/100" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"monotonic": {"x0": 1}}, "'monotonic' cannot be used for an optimal tree"),
        ({"start": ft.Leaf("no")}, "'start' cannot be used"),
        ({"min_gain": 0.1}, "'min_gain' cannot be used"),
        ({"criterion": "gini"}, "no option 'criterion'"),
        ({"effort": -1}, "effort is a finite number of at least 0"),
        ({"task": "ranking"}, "task is one of"),
        ({"max_depth": None}, "needs a max_depth"),
        ({"max_depth": 21}, "at most 20"),
    ],
)
def test_an_option_that_cannot_apply_is_refused_by_name(options, words):
    with pytest.raises(ft.FrozenTreeError, match=words):
        ft.optimal_tree(XOR, **options)
