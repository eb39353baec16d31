"""What tune finds and what it leaves out, with a case for each of its parts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import frozentree as ft
from frozentree._apply.routed_rows import arrays_of
from frozentree._learn.tune.shrinkage import Estimates

FIRST_CUT = ft.BinarySplit("x0", ft.AtMost(0.5), ft.Leaf(0.0), ft.Leaf(0.0))
SEEDS = st.integers(0, 2**32)
FEW = settings(max_examples=max(settings.default.max_examples // 4, 3))


def size(tree):
    return len(ft.leaves(tree))


def drawn(random, chances):
    return random.random(len(chances)) < chances


@FEW
@given(SEEDS, st.sampled_from([0, 1, 2]), st.sampled_from([0.05, 0.5, None]), st.integers(-3, 3))
def test_on_noise_the_tree_is_tiny_with_any_weights(seed, spread, rate, scale):
    random = np.random.default_rng(seed)
    x, weights = random.normal(size=(600, 4)), 10.0**scale * random.lognormal(0, spread, 600)
    y = random.normal(size=600) if rate is None else random.random(600) < rate
    assert size(ft.tune(x, y, weights=weights)) <= 6


@pytest.mark.parametrize("metric", [None, "error", "log_loss", "auc"])
def test_luck_alone_seldom_buys_a_split(metric):
    randoms = map(np.random.default_rng, range(12))
    trees = [ft.tune(r.normal(size=(400, 4)), r.random(400) < 0.5, metric=metric) for r in randoms]
    assert sum(map(size, trees)) <= 16


@FEW
@given(SEEDS, st.floats(0.002, 0.3), st.booleans())
def test_a_strong_planted_split_is_found_at_any_base_rate(seed, rate, flipped):
    random = np.random.default_rng(seed)
    x = random.normal(size=(int(60 / rate), 2))
    tree = ft.tune(x, drawn(random, np.where(x[:, 1] > 0.5, 3 * rate, rate / 4)) ^ flipped)
    assert tree.root.feature == "x1"
    assert tree.root.condition.threshold == pytest.approx(0.5, abs=0.4)


def test_a_weak_step_is_found():
    random = np.random.default_rng(0)
    x = random.normal(size=(8000, 2))
    tree = ft.tune(x, 0.2 * (x[:, 1] > 0) + random.normal(size=8000))
    assert (size(tree), tree.root.feature) == (2, "x1")


def test_a_weak_signal_among_many_classes_is_found():
    random = np.random.default_rng(0)
    x = random.normal(size=(4000, 2))
    y = np.where(random.random(4000) < 0.06, x[:, 1] > 0, random.integers(100, size=4000))
    tree = ft.tune(x, y, task="classification")
    assert (tree.root.feature, tree.root.condition.threshold) == ("x1", pytest.approx(0, abs=0.3))
    assert size(tree) < 10


def test_a_split_that_adds_little_to_a_good_tree_is_left_out():
    random = np.random.default_rng(0)
    x = random.integers(2, size=(20_000, 2))
    y = x @ [10, 0.2] + random.normal(size=20_000)
    assert size(ft.tune(x, y)) == 2
    assert size(ft.tune(x, y - 10 * x[:, 0])) == 2


def test_each_metric_selects_by_itself():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 2))
    y = drawn(random, 0.35 / (1 + np.exp(-2 * x.sum(axis=1))))
    reports = {name: ft.tune_report(x, y, metric=name) for name in ("error", "log_loss", "auc")}
    assert size(reports["error"].tree) == 1 < size(reports["log_loss"].tree)
    assert reports["auc"].scores["auc"] > reports["log_loss"].scores["auc"] > 0.65
    # Selecting by AUC buys a larger tree, and does not spoil its probabilities.
    assert size(reports["auc"].tree) > size(reports["log_loss"].tree)
    assert reports["auc"].scores["log_loss"] <= reports["log_loss"].scores["log_loss"]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_column_of_many_categories_is_used_only_if_it_predicts(task):
    random = np.random.default_rng(0)
    x, noise, real = random.normal(size=3000), *random.integers([[1800], [40]], size=(2, 3000))
    y = drawn(random, 0.2 + 0.3 * (x > 0) + 0.3 * (real % 2)).astype(int)
    table = pd.DataFrame(
        {"noise": [f"n{n}" for n in noise], "real": [f"r{n}" for n in real], "x": x}
    )
    shares = ft.importances(ft.tune(table, y, task=task, categorical="noise"))
    assert shares["noise"] == 0
    assert min(shares["real"], shares["x"]) > 0.3


def test_a_noise_column_of_many_categories_does_not_pass_by_luck_on_a_small_table():
    for random in map(np.random.default_rng, range(25)):
        x, noise = random.normal(size=200), random.integers(80, size=200)
        table = pd.DataFrame({"noise": [f"n{n}" for n in noise], "x": x})
        tree = ft.tune(table, drawn(random, 0.25 + 0.5 * (x > 0)))
        assert (tree.root.feature, ft.importances(tree)["noise"]) == ("x", 0)


def test_a_start_may_split_on_a_column_of_many_categories():
    rows = [(f"c{at % 23}", at % 2) for at in range(184)]
    start = ft.BinarySplit("x0", ft.Equals("c1"), ft.Leaf(0), ft.Leaf(0))
    assert ft.tune(rows, start=start).root.left.stats.weight == 8


def test_looking_ahead_passes_over_a_decoy():
    random = np.random.default_rng(0)
    a, b = random.integers(2, size=(2, 400))
    decoy = (a ^ b) ^ (random.random(400) < 0.3)
    tree = ft.tune(np.column_stack([decoy, a, b]), a ^ b)
    assert (size(tree), ft.importances(tree)["x0"]) == (4, 0)


def test_looking_ahead_counts_on_no_more_leaves_than_the_limit():
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(800, 2))
    parity = bits.sum(axis=1) % 2
    first = random.integers(2, size=800)
    decoy = parity ^ (random.random(800) < 0.2)
    x, y = np.column_stack([first, decoy, bits]), np.where(first, 2 + bits[:, 0], parity)
    assert ft.evaluate(ft.tune(x, y, max_leaves=4), x, y).error < 0.15


def test_an_ensemble_denoises_a_smooth_target():
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 4))
    y = x.sum(axis=1) + random.normal(size=600)
    report = ft.tune_report(x, y)
    assert report.recipe == "denoised squared error"
    assert report.tree.root.stats.variance == pytest.approx(y.var())
    fresh = random.normal(size=(4000, 4))
    # The same recipe on the targets themselves scores 1.11.
    assert ft.evaluate(report.tree, fresh, fresh.sum(axis=1)).rmse < 1.06


def test_denoising_keeps_the_mean():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(100, 2)), random.lognormal(size=100)
    report = ft.tune_report(x, y, max_leaves=1)
    assert report.recipe == "denoised squared error"
    assert report.tree.root.prediction == pytest.approx(y.mean())


def test_a_target_without_noise_is_fitted_exactly():
    rows = [(x // 4, 0.5 + (x > 39) + (x % 2) / 8, x % 2) for x in range(80)]
    tree = ft.tune(rows, target=1)
    assert (size(tree), ft.evaluate(tree, rows, target=1).rmse) == (4, 0)


def test_penalised_entropy_prefers_a_weak_flag_to_the_best_of_many_thresholds():
    random = np.random.default_rng(0)
    flags, noise = random.integers(2, size=(500, 3)), random.normal(size=(500, 20))
    report = ft.tune_report(
        np.hstack([noise, flags]), drawn(random, 0.1 + 0.27 * flags.sum(axis=1))
    )
    assert report.recipe == "penalised entropy"
    assert {name for name, share in ft.importances(report.tree).items() if share} == {
        "x20",
        "x21",
        "x22",
    }


def test_gain_ratio_is_chosen_for_a_list_of_rare_exceptions():
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 8))
    y = (x > 1.5).any(axis=1)
    decoy = y + random.normal(size=600)
    report = ft.tune_report(np.column_stack([x, decoy]), y)
    assert (report.recipe, size(report.tree)) == ("gain ratio", 9)


def test_the_second_recipe_does_not_win_by_luck():
    for random in map(np.random.default_rng, range(6)):
        x = random.normal(size=(300, 2))
        y = (x[:, 0] > 0) ^ (random.random(300) < 0.05)
        assert ft.tune_report(x, y).recipe == "penalised entropy"


def test_costs_keep_a_split_that_the_log_loss_would_not():
    rows = [(a, rare, label) for a in (0, 1) for rare in (0, 1) for label in "abc"]
    repeats = [9800, 200, 0, 49, 1, 2, 200, 9800, 0, 1, 49, 2]
    options = {"repeats": repeats, "costs": {"c": 50}}
    assert ft.predict(ft.tune(rows, **options), [0, 1]) == "c"
    assert size(ft.tune(rows, metric="log_loss", **options)) == 2


def test_under_a_limit_costs_decide_which_split_is_kept():
    rows = [(0, 0, "a"), (0, 1, "b"), (1, 0, "c"), (1, 1, "d")]
    tree = ft.tune(rows, repeats=[100, 100, 20, 20], costs={"c": 8, "d": 8}, max_leaves=3)
    assert ft.predict_many(tree, [[1, 0], [1, 1]]).tolist() == ["c", "d"]


def test_shrinkage_damps_each_step_by_its_evidence():
    # A split of 4 rows from 100, and then of the 100 in halves.
    own = np.array([50 / 104, 0, 0.5, 0, 1])
    tree = ft.regression_tree([(0, 0.0), (1, 0.0), (2, 1.0)], weights=[4, 50, 50], start=FIRST_CUT)
    means = Estimates(arrays_of(tree)).shrunk(1)[:, 0]
    assert means[2] == pytest.approx(own[0] + (own[2] - own[0]) * 40 / 41)
    assert means[3] == pytest.approx(means[2] - 0.5 * 100 / 101)


def test_shrinkage_leaves_no_class_impossible():
    # Fifty splits each peel off one row of the second class. The last parts the classes.
    root = ft.BinarySplit("x0", ft.AtMost(50.5), ft.Leaf(0), ft.Leaf(1))
    for x in reversed(range(50)):
        root = ft.BinarySplit("x0", ft.AtMost(x + 0.5), ft.Leaf(1), root)
    rows = [*((x, 1) for x in range(50)), *[(50, 0), (51, 1)] * 50]
    means = Estimates(arrays_of(ft.regression_tree(rows, start=root))).shrunk(1)
    estimates = Estimates(arrays_of(ft.cart(rows, start=root)))
    assert min(means.min(), 1 - means.max()) < 0 < estimates.shrunk(1).min()
    assert estimates.shrunk(1).sum(axis=1) == pytest.approx(1)
