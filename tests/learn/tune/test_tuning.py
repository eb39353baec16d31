"""What tune promises, whichever recipes it tries."""

import numpy as np
import pytest

import frozentree as ft
from frozentree.datasets import penguins

TASKS = ["classification", "regression"]


def noisy(task, seed=0, rows=300):
    """A step in the first of three columns, with noise."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    step = x[:, 0] > 0
    if task == "regression":
        return x, 4 * step + random.normal(size=rows)
    return x, step ^ (random.random(rows) < 0.15)


@pytest.mark.parametrize(
    ("task", "full", "score", "noise"),
    [("classification", ft.cart, "error", 0.15), ("regression", ft.regression_tree, "rmse", 1)],
)
def test_the_signal_is_kept_and_the_noise_is_not(task, full, score, noise):
    report, fresh = ft.tune_report(*noisy(task), task=task), noisy(task, 1, 2000)
    loss = ft.evaluate(report.tree, *fresh).scores[score]
    assert len(ft.leaves(report.tree)) <= 4
    assert loss < 0.85 * ft.evaluate(full(*noisy(task)), *fresh).scores[score]
    assert (loss, report.scores[score]) == pytest.approx((noise, noise), rel=0.3)


def test_the_report_holds_the_tree_and_says_how_it_was_chosen():
    report = ft.tune_report(penguins())
    assert report.tree == ft.tune(penguins()[::-1])
    assert set(report.scores) == {"error", "log_loss", "brier"}
    assert 0 < report.scores["error"] < 0.08
    assert f"{len(ft.leaves(report.tree))} leaves by {report.recipe}" in str(report)
    assert "cross-validated in 5 folds, dealt 3 times" in str(report)


def test_the_report_is_a_value_that_copies_its_scores():
    scores = {"error": 0.5}
    one, other = (ft.Tuning(ft.cart(penguins()), "Gini", 0.0, 0.0, scores) for _ in range(2))
    scores.clear()
    assert {one, other} == {one}
    assert one.scores == {"error": 0.5}


def test_the_reported_scores_are_those_of_new_rows_by_the_standard_definitions():
    metrics = pytest.importorskip("sklearn.metrics")
    random = np.random.default_rng(0)
    x = random.integers(3, size=(40_000, 1))
    y, weights = random.random(40_000) < 0.1 + 0.3 * x[:, 0], random.exponential(size=40_000)
    weights *= 1 + y
    report = ft.tune_report(x, y, weights=weights, costs={True: 1.2})
    p, wrong = ft.predict_proba_many(report.tree, x)[:, 1], ft.predict_many(report.tree, x) != y
    right = {
        "error": np.average(wrong, weights=weights),
        "cost": np.average(wrong * (1 + 0.2 * y), weights=weights),
        "brier": metrics.brier_score_loss(y, p, sample_weight=weights),
        "log_loss": metrics.log_loss(y, p, sample_weight=weights),
        "auc": metrics.roc_auc_score(y, p, sample_weight=weights),
    }
    assert dict(report.scores) == pytest.approx(right, abs=1e-3)


def test_stats_are_true_counts_while_probabilities_are_smoothed():
    report = ft.tune_report(*noisy("classification", rows=60))
    recounted = ft.refit(report.tree, *noisy("classification", rows=60))
    assert report.shrinkage > 0
    for leaf, plain in zip(ft.leaves(report.tree), ft.leaves(recounted), strict=True):
        assert leaf.stats == plain.stats
        assert leaf.probabilities != leaf.stats.shares
        assert sum(leaf.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("task", TASKS)
def test_limits_hold_and_are_used(task):
    rows = [(x, x // 10) for x in range(80)]
    assert len(ft.leaves(ft.tune(rows, task=task))) >= 8
    assert [len(ft.leaves(ft.tune(rows, task=task, max_leaves=most))) for most in (1, 3)] == [1, 3]
    assert [ft.depth(ft.tune(rows, task=task, max_depth=most)) for most in (0, 2)] == [0, 2]
    assert min(leaf.stats.weight for leaf in ft.leaves(ft.tune(rows, task=task, min_leaf=25))) >= 25
    assert ft.depth(ft.tune(rows, task=task, min_gain=100)) == 0


@pytest.mark.parametrize("task", TASKS)
def test_a_useless_start_is_kept_and_counts_against_the_size(task):
    start = ft.BinarySplit("x2", ft.AtMost(0), ft.Leaf(0), ft.Leaf(0))
    tree = ft.tune(*noisy(task), task=task, start=start, max_leaves=3)
    assert (tree.root.feature, tree.root.condition) == ("x2", ft.AtMost(0))
    assert len(ft.leaves(tree)) == 3


def test_costs_catch_more_of_the_costly_class():
    random = np.random.default_rng(0)
    x = random.random((400, 1))
    y = np.where(random.random(400) < 0.35 * (x[:, 0] > 0.7), "ill", "well")
    assert ft.predict(ft.tune(x, y, max_leaves=2), [0.9]) == "well"
    costly = ft.tune(x, y, max_leaves=2, costs={"ill": 6})
    assert ft.predict_many(costly, [[0.2], [0.9]]).tolist() == ["well", "ill"]


@pytest.mark.parametrize("task", TASKS)
def test_a_table_of_counts_is_validated_as_its_copies_would_be(task):
    report = ft.tune_report([("a", 0), ("b", 1), ("c", 2)], repeats=[50, 50, 0], task=task)
    assert ft.predict_many(report.tree, [["a"], ["b"]]) == pytest.approx([0, 1], abs=0.01)
    assert report.tree.root.stats.weight == pytest.approx(100)
    assert report.scores["rmse" if task == "regression" else "error"] < 0.01


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("height", [1, 2, 3, 6])
def test_a_tiny_table_gives_a_sound_tree(task, height):
    report = ft.tune_report([(x, x % 2) for x in range(height)], task=task)
    assert report.tree.root.stats.weight == height
    assert ft.from_json(ft.to_json(report.tree)) == report.tree
    assert "cross-validated" in str(report)


def test_a_class_of_one_row_is_kept_among_the_classes():
    rows = [(x, "AB"[x > 19]) for x in range(40)] + [(5, "C")]
    tree = ft.tune(rows)
    assert tree.target.classes == ("A", "B", "C")
    assert ft.evaluate(tree, rows).accuracy == pytest.approx(40 / 41)


@pytest.mark.parametrize(("task", "target"), [("classification", "A"), ("regression", 3.3)])
def test_a_constant_target_gives_that_leaf(task, target):
    assert ft.tune([(x % 7, target) for x in range(30)], task=task).root.prediction == target


def test_a_lone_leaf_predicts_the_mean():
    assert ft.tune([(None, 1), (None, 2)], task="regression").root.prediction == pytest.approx(1.5)


def test_the_scale_and_offset_of_a_target_change_no_split():
    x, y = noisy("regression", rows=100)
    one, other = (ft.tune(x, target, task="regression") for target in (y, 1e6 + y / 1024))
    assert ft.predict_many(one, x) == pytest.approx(
        (ft.predict_many(other, x) - 1e6) * 1024, abs=1e-4
    )


@pytest.mark.parametrize(
    ("values", "options", "classes"),
    [
        (["a", "b"], {}, 2),
        (["1", "2", "many"], {}, 3),
        ([True, False], {}, 2),
        (range(10), {}, 10),
        ([1.0, 2.0], {}, 2),
        ([1, 2.5], {}, 0),
        (["1", "2.5"], {}, 0),
        (range(101), {}, 0),
        (range(11), {"categorical": "y"}, 11),
        (range(11), {"metric": "error"}, 11),
        (range(11), {"costs": {3: 2}}, 11),
    ],
)
def test_the_task_is_inferred_from_the_target(values, options, classes):
    rows = [(at % 3, value) for at, value in enumerate(list(values) * 3)]
    assert len(ft.tune(rows, **options).target.classes) == classes


@pytest.mark.parametrize("count", [11, 100])
def test_a_target_that_could_be_either_needs_a_task(count):
    with pytest.raises(ft.DataError, match=f"{count} different whole numbers.*task="):
        ft.tune([(at % 3, at) for at in range(count)])


def test_the_task_and_the_metric_must_fit_the_target():
    with pytest.raises(ft.DataError, match="fractions"):
        ft.tune(*noisy("regression"), task="classification")
    with pytest.raises(ft.OptionError, match="task is one of"):
        ft.tune(penguins(), task="ranking")
    with pytest.raises(ft.OptionError, match="metric is one of"):
        ft.tune(penguins(), metric="f1")
    with pytest.raises(ft.OptionError, match="two classes, but there are 3"):
        ft.tune(penguins(), metric="auc")
    with pytest.raises(ft.OptionError, match="metric= is for classes"):
        ft.tune(*noisy("regression"), task="regression", metric="error")


def claims():
    random = np.random.default_rng(0)
    age, years = random.integers(18, 80, 400), random.integers(1, 200, 400)
    return age[:, None], random.poisson(years * np.exp(-age / 20)) / years, years


def test_a_shrunk_poisson_tree_predicts_as_many_events_as_there_were():
    x, rates, years = claims()
    report = ft.tune_report(x, rates, criterion="poisson", weights=years)
    assert report.shrinkage > 0
    assert ft.predict_many(report.tree, x) @ years == pytest.approx(rates @ years)


@pytest.mark.parametrize("start", [None, ft.BinarySplit("x0", ft.AtMost(40), *[ft.Leaf(1.0)] * 2)])
def test_under_the_poisson_loss_min_leaf_and_the_stats_are_in_exposure(start):
    x, rates, years = claims()
    tree = ft.tune(x, rates, criterion="poisson", weights=years, min_leaf=5000, start=start)
    exposures = np.bincount(ft.leaf_ids(tree, x), years).tolist()
    assert [leaf.stats.weight for leaf in ft.leaves(tree)] == exposures
    assert len(exposures) > 2
    assert min(exposures) >= 5000


@pytest.mark.parametrize("exposure", [1 / 365, 2, 365])
def test_a_kept_leaf_without_events_expects_under_one_in_any_unit_of_exposure(exposure):
    x, start = np.arange(200)[:, None] % 2, ft.BinarySplit("x0", ft.AtMost(0), *[ft.Leaf(1.0)] * 2)
    options = {"criterion": "poisson", "weights": np.full(200, exposure), "start": start}
    tree = ft.tune(x, x[:, 0] / exposure, **options)
    assert tree.root.left.prediction * 100 * exposure == pytest.approx(50 / 51)
