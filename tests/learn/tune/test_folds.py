"""No row may help to predict itself: weights, repeats, copies, groups and time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree._learn.job import table_for
from frozentree._learn.tune.folds import canonical, effective_rows, validation
from frozentree._table.typed_columns import ReadOptions


def noise(rows=300):
    random = np.random.default_rng(0)
    return random.normal(size=(rows, 3)), random.random(rows) < 0.5


def assert_nothing_was_learnt(report):
    assert len(ft.leaves(report.tree)) == 1
    assert report.scores["error"] == pytest.approx(0.5, abs=0.08)


def dealt(y, options=None, **per_row):
    rows = [(at % 7, label) for at, label in enumerate(y)]
    table = canonical(table_for(rows, None, options or {}, ReadOptions(None), **per_row))
    return table, validation(table, "groups" in per_row)[0]


@pytest.mark.parametrize("option", ["weights", "repeats"])
def test_a_heavy_row_does_not_predict_itself(option):
    assert_nothing_was_learnt(ft.tune_report(*noise(), **{option: [10, 11] * 150}))


def test_an_oversampled_row_does_not_predict_itself():
    x, y = noise()
    report = ft.tune_report(x.repeat(6, axis=0), y.repeat(6))
    assert_nothing_was_learnt(report)
    assert "keeping identical rows together" in str(report)


@pytest.mark.parametrize(("values", "columns", "flip"), [(2, 7, 0), (1000, 3, 0.2), (1000, 1, 0)])
def test_rows_that_may_be_the_same_by_chance_are_separate_evidence(values, columns, flip):
    random = np.random.default_rng(0)
    x = random.integers(values, size=(300, columns)).repeat(4, axis=0)
    y = (x[:, 0] % 2 == 1) ^ (random.random(1200) < flip)
    assert "together" not in ft.tune_report(x, y, max_depth=1).validation


def test_a_few_wide_rows_with_many_repeats_are_learnt():
    rows = [(*[at] * 10, "ab"[at % 2]) for at in range(4)]
    assert len(ft.leaves(ft.tune(rows, repeats=[30] * 4))) == 4


def test_huge_repeats_are_dealt_in_pieces_that_add_up():
    table, _ = dealt("aba", {"repeats": [10**12 + 1, 3e12, 2.5]})
    assert len(table.y) < 70_000
    assert np.bincount(table.y, table.weights).tolist() == [10**12 + 3.5, 3e12]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_groups_keep_a_customer_from_predicting_their_own_rows(task):
    x, y = noise(150)
    x = x.repeat(12, axis=0) + np.random.default_rng(1).normal(0, 1e-3, (1800, 3))
    table = pd.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "customer": [f"c{at // 12}" for at in range(1800)]}
    )
    score = "error" if task == "classification" else "rmse"
    assert ft.tune_report(x, y.repeat(12), task=task).scores[score] < 0.2
    report = ft.tune_report(table, y.repeat(12), task=task, groups="customer")
    assert report.scores[score] == pytest.approx(0.5, abs=0.08)
    assert len(ft.leaves(report.tree)) == 1
    assert [feature.name for feature in report.tree.features] == ["a", "b"]
    assert "keeping each group together" in str(report)
    renamed = -np.arange(150).repeat(12)
    assert report == ft.tune_report(table[["a", "b"]], y.repeat(12), task=task, groups=renamed)


def test_time_keeps_the_future_from_predicting_the_past():
    days = np.arange(1200)
    y = np.random.default_rng(0).random(200).repeat(6) < 0.5
    table = pd.DataFrame({"balance": days * 1.5, "day": np.datetime64("2024-01-01") + days})
    assert ft.tune_report(table, y, ignore="day").scores["error"] < 0.25
    report = ft.tune_report(table, y, time="day")
    assert report.scores["error"] == pytest.approx(0.5, abs=0.15)
    assert [feature.name for feature in report.tree.features] == ["balance"]
    assert "later rows" in str(report)


@given(st.lists(st.tuples(st.booleans(), *[st.integers(0, 9)] * 2), max_size=40), st.integers(0, 2))
def test_no_fold_is_scored_on_its_own_groups_or_its_past(rows, kind):
    y, groups, time = zip(*rows, *[(True, at, at) for at in range(-7, 0)], strict=True)
    per_row = [{"groups": groups}, {"time": time}, {"groups": groups, "time": time}][kind]
    table, samples = dealt(y, **per_row)
    assert samples
    for train, held_out, _ in samples:
        if "groups" in per_row:
            assert not set(table.groups[train]) & set(table.groups[held_out])
        if "time" in per_row:
            assert table.times[train].max() < table.times[held_out].min()


@pytest.mark.parametrize("option", ["groups", "time"])
def test_groups_and_time_need_two_values_and_no_gaps(option):
    with pytest.raises(ft.DataError, match=f"{option}= has one value"):
        ft.tune(*noise(), **{option: [1] * 300})
    with pytest.raises(ft.DataError, match="missing"):
        ft.tune(*noise(), **{option: [1, 2, None] * 100})
    with pytest.raises(TypeError, match="no option"):
        ft.cart(*noise(), **{option: range(300)})


def test_every_fold_has_its_share_of_a_rare_class_and_a_small_table_is_dealt_thrice():
    table, samples = dealt([True] * 10 + [False] * 190)
    assert [table.y[sample.held_out].sum() for sample in samples] == [2] * 15
    assert len({tuple(sample.held_out) for sample in samples}) == 15


def test_uneven_weights_are_worth_fewer_rows():
    y = [True, False] * 50
    assert effective_rows(*dealt(y)) == pytest.approx(100)
    assert effective_rows(*dealt(y, {"weights": [1, 3] * 50})) == pytest.approx(80)


@pytest.mark.parametrize("values", [(True, False), (1e9 + 0.5, 1e9 - 0.5)])
def test_groups_are_worth_fewer_rows_only_if_their_targets_are_alike(values):
    y, rows = values * 100, np.arange(200)
    assert effective_rows(*dealt(y, groups=rows // 4)) == pytest.approx(200)
    assert effective_rows(*dealt(y, groups=rows // 8 * 2 + rows % 2)) == pytest.approx(100)


def test_a_few_large_groups_do_not_hide_a_signal_that_holds_in_all_of_them():
    random = np.random.default_rng(0)
    grade, region = random.integers(2, size=6000), random.integers(10, size=6000)
    y = random.random(6000) < 0.02 + 0.03 * grade
    assert len(ft.leaves(ft.tune(grade[:, None], y, groups=region))) == 2


@pytest.mark.parametrize(("spread", "expected"), [(lambda w: w**-0.5, 100), (np.ones_like, 56.25)])
def test_uneven_exposures_are_worth_fewer_rows_only_if_the_counts_are_overdispersed(
    spread, expected
):
    exposures = np.repeat([1.0, 17.0], 50)
    rates = 2.5 + spread(exposures) * np.tile([1, -1], 50)
    table, samples = dealt(rates, {"weights": exposures, "numeric": "y"})
    table = table._replace(target=ft.Target("y", loss="poisson"))
    assert effective_rows(table, samples) == pytest.approx(expected, rel=0.01)
