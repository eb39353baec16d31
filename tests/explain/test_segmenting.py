"""The segment table, its intervals and the population stability index."""

import dataclasses
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import frozentree as ft
from frozentree.datasets import penguins, play_tennis
from frozentree.testing import strategies
from tests.apply.examples import AGE

ROWS = [(25, "no")] * 27 + [(25, "yes")] * 3 + [(41, "no")] * 2 + [(41, "yes")] * 8
TREE = ft.refit(AGE, ROWS)
FRAME = pd.DataFrame(ROWS, columns=["age", "buys"])


def old(row):
    return row.weight, row.share, row.observed, row.low, row.high, row.lift


def new(row):
    return row.new_weight, row.new_share, row.new_observed, row.new_low, row.new_high, row.new_lift


def test_a_rate_has_wilsons_interval_and_a_lift():
    wilson = stats.binomtest(8, 10).proportion_ci(method="wilson")
    assert old(ft.segments(TREE)[1]) == pytest.approx((10, 0.25, 0.8, *wilson, 0.8 / 0.275))
    assert ft.segments(TREE, label="no")[1].lift == pytest.approx(0.2 / 0.725)
    with pytest.raises(ft.OptionError, match="'no', 'yes'"):
        ft.segments(TREE, label="maybe")


@pytest.mark.parametrize("size", [2, 3, 8, 13, 200])
def test_a_mean_has_students_interval(size):
    y = np.sin(np.arange(size))
    [row] = ft.segments(ft.regression_tree([[0]] * size, y))
    half = stats.t.ppf(0.975, size - 1) * stats.sem(y)
    assert (y.mean() - row.low, row.high - y.mean()) == pytest.approx((half, half), rel=3e-3)


@pytest.mark.parametrize("loss", [None, "squared_error", "poisson"])
def test_the_training_rows_have_the_figures_of_training_however_they_are_counted(loss):
    frame = pd.DataFrame(penguins()).dropna().assign(n=lambda f: 1 + f.index % 3)
    options = {"target": "body_mass_g", "criterion": loss} if loss else {"target": "species"}
    tree = (ft.regression_tree if loss else ft.cart)(frame, repeats="n", max_depth=3, **options)
    copies = frame.loc[frame.index.repeat(frame.n)]
    for found in ft.segments(tree, frame, repeats="n"), ft.segments(tree, copies):
        assert found.psi == 0
        assert [new(row) for row in found] == [pytest.approx(old(row)) for row in found]


def test_the_scale_of_weights_is_no_evidence():
    scaled = ft.segments(TREE, ROWS, weights=[1000] * 40)
    assert [new(row)[1:] for row in scaled] == [pytest.approx(old(row)[1:]) for row in scaled]
    relative = ft.segments(ft.refit(AGE, ROWS, weights=[1 / 40] * 40))
    assert [(row.low, row.high) for row in relative] == [(None, None)] * 2
    assert "pass the rows" in str(relative)


@pytest.mark.parametrize("kind", ["rate", "mean", "poisson", "quantile"])
def test_intervals_cover_the_truth_95_times_in_100_under_unequal_weights(kind):
    random, shape = np.random.default_rng(0), (500, 120)
    x, weights = np.arange(500).repeat(120)[:, None], random.exponential(size=shape) + 0.1
    if kind == "rate":  # Only one in nine of the common class was sampled.
        y = random.random(shape) < 0.5
        weights, truth = np.where(y, 1, 9), 0.1
    elif kind == "poisson":
        y, truth = random.poisson(weights * random.gamma(2, 1, shape)) / weights, 2
    else:
        y, truth = random.normal(size=shape), 0 if kind == "mean" else stats.norm.ppf(0.75)
    loss = {"mean": "squared_error", "quantile": ft.Quantile(0.75)}.get(kind, kind)
    splits = ft.MultiwaySplit("x0", dict.fromkeys(range(500), ft.Leaf(y[0, 0])))
    target = ft.Target("y", [False, True]) if kind == "rate" else ft.Target("y", loss=loss)
    tree = ft.refit(ft.Tree(splits, ["x0"], target), x, y.ravel())
    found = ft.segments(tree, x, y.ravel(), weights=weights.ravel())
    assert 0.91 < np.mean([row.new_low <= truth <= row.new_high for row in found]) < 0.985


def test_too_few_rows_leave_an_interval_open():
    rows = [(0, y) for y in range(12)]
    tree = ft.regression_tree(rows, criterion=ft.Quantile(0.9))
    assert new(ft.segments(tree, rows)[0]) == (12, 1, 10, 8, None, 1)
    assert old(ft.segments(ft.regression_tree([(0, 5)]))[0]) == (1, 1, 5, None, None, 1)


@pytest.mark.parametrize(
    "data", [FRAME[["age"]], FRAME.assign(buys=None), [row[:1] for row in ROWS]]
)
def test_rows_without_labels_give_the_stability_index(data):
    found = ft.segments(TREE, data[20:])
    assert found.psi == pytest.approx(0.25 * math.log(0.75 / 0.5) + 0.25 * math.log(2))
    assert [new(row) for row in found] == [(10, 0.5, None, None, None, None)] * 2
    assert str(found).endswith("index is 0.275.")


def test_an_empty_segment_counts_as_half_a_row_in_the_stability_index():
    expected = 0.25 * math.log(1 / 0.75) + 0.25 * math.log(0.25 / (0.5 / 20))
    assert ft.segments(TREE, ROWS[:20]).psi == pytest.approx(expected)


@given(st.data(), strategies.trees(stats="consistent"))
def test_each_row_is_counted_under_its_leaf_id_and_its_own_rule(data, tree):
    rows = data.draw(st.lists(strategies.rows(tree), min_size=1, max_size=5))
    found, ids = ft.segments(tree, rows), ft.leaf_ids(tree, rows).tolist()
    by_id = {segment.leaf: segment for segment in found}
    for row, at in zip(rows, ids, strict=True):
        [rule] = [rule for rule in ft.rules(tree) if rule.matches(row)]
        assert (by_id[at].rule, by_id[at].new_weight) == (rule.condition or "always", ids.count(at))
    assert math.fsum(segment.share for segment in found) == pytest.approx(1)
    assert len(str(found).splitlines()) > len(found)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "found",
    [
        ft.segments(TREE),
        ft.segments(TREE, FRAME[["age"]]),
        ft.segments(ft.id3(play_tennis()), [("Fog", "Hot", "High", "Weak", "No")]),
        ft.segments(
            ft.regression_tree([(x, x // 2 + 0.5) for x in [*range(300), 299]]), [(299, 1)]
        ),
    ],
)
def test_a_dataframe_has_a_typed_column_for_each_field(make, found):
    frame = make(found)
    assert list(frame.columns) == [field.name for field in dataclasses.fields(found[0])]
    assert list(frame["prediction"]) == [row.prediction for row in found]
    assert frame["share"].sum() == pytest.approx(1)
    assert make is pd.DataFrame or pl.Object not in frame.dtypes
    assert {pickle.loads(pickle.dumps(found))} == {found}


def test_stats_at_the_limits_of_a_float_give_a_table_or_our_own_error():
    def segments_of(stats):
        leaf = ft.Leaf(1.0, stats=stats)
        root = ft.BinarySplit("x", ft.AtMost(0), leaf, leaf, stats=stats)
        return ft.segments(ft.Tree(root, ["x"], ft.Target("y", loss="poisson")))

    assert "0.000 to inf" in str(segments_of(ft.Moments(9, 5e-324, 1)))
    with pytest.raises(ft.TreeError, match="more than a float can hold"):
        segments_of(ft.Moments(1e308, 1, 0))


def test_what_needs_stats_or_new_rows_says_so():
    with pytest.raises(ft.TreeError, match="refit"):
        ft.segments(AGE)
    with pytest.raises(ft.WrongTypeError, match="Wrap it"):
        ft.segments(TREE.root)
    with pytest.raises(ft.OptionError, match="new rows"):
        _ = ft.segments(TREE).psi
    with pytest.raises(ft.OptionError, match="new rows"):
        ft.segments(TREE, weights="n")
