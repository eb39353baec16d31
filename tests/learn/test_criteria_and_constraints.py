"""Losses, users' criteria, `classes` and `monotonic`, by example. The laws hold them to more."""

import pickle
from datetime import date, timedelta

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree._engine.jit import policy
from frozentree._model.monotonicity import counterexample
from frozentree.datasets import penguins

LOSSES = ["poisson", "absolute_error", ft.Quantile(0.9)]
RISING = {"income": 1, "debt": -1, "grade": 1, "owner": 1, "since": -1}
POWER = 2


def gini(weights):
    return 1 - ((weights / weights.sum()) ** POWER).sum()


def applicants(seed, rows=400):
    random = np.random.default_rng(seed)
    income, debt, noise = random.normal(size=(3, rows))
    grade, days = random.integers(0, 4, rows), random.integers(0, 30, rows)
    return pd.DataFrame(
        {
            "income": np.where(random.random(rows) < 0.1, np.nan, income),
            "debt": debt.round(1),
            "grade": pd.Categorical.from_codes(grade, ["poor", "fair", "good", "best"], True),
            "owner": random.random(rows) < 0.5,
            "since": [date(2024, 1, 1) + timedelta(int(day)) for day in days],
            "town": random.choice(list("abcde"), rows),
            "y": np.exp((income - debt + grade / 2) / 2 + noise),
        }
    )


def assert_monotonic(tree, signs=RISING):
    assert {f.name: f.monotonic for f in tree.features if f.monotonic} == signs
    for feature in (feature for feature in tree.features if feature.monotonic):
        assert counterexample(tree, feature.name, feature.monotonic, feature.order) is None
    assert ft.from_json(ft.to_json(tree)) == pickle.loads(pickle.dumps(tree)) == tree


@given(st.integers(0, 99), st.sampled_from([None, "squared_error", *LOSSES]), st.booleans())
def test_a_monotonic_tree_stays_so_through_everything(seed, loss, tuned):
    frame, other = applicants(seed, 120), applicants(seed + 100, 40)
    options = {"monotonic": RISING, "weights": 1 + np.arange(120) % 3 / 2}
    if loss is None:
        frame, other = (f.assign(y=f.y > 1.5) for f in (frame, other))
        options["costs"] = {True: 3}
    else:
        options["criterion"] = loss
    learner = ft.tune if tuned else ft.cart if loss is None else ft.regression_tree
    tree = learner(frame, **options)
    started = learner(frame, start=ft.best_split(other.assign(y=other.y > 0.5), "debt"), **options)
    edits = ft.prune(tree, max_leaves=5), ft.prune_reduced_error(tree, other), ft.simplify(tree)
    for each in tree, started, ft.refit(tree, other), *edits:
        assert_monotonic(each)


def test_a_constraint_that_the_rows_obey_changes_no_prediction():
    rows = [(x + 0.5, float(x // 3)) for x in range(12)]
    assert ft.regression_tree(rows, monotonic={"x0": 1}).root == ft.regression_tree(rows).root
    assert ft.depth(ft.regression_tree(rows, monotonic={"x0": -1})) == 0


def test_leaves_out_of_order_meet_at_their_weighted_mean():
    rows = [
        (0, "a", 0.0),
        (0, "b", 8.0),
        (1, "a", 4.0),
        (1, "a", 4.0),
        (1, "a", 4.0),
        (1, "b", 20.0),
    ]
    start = ft.BinarySplit("x0", ft.AtMost(0.5), ft.Leaf(0), ft.Leaf(0))
    tree = ft.regression_tree(rows, monotonic={"x0": 1}, start=start)
    assert ft.predict_many(tree, [row[:2] for row in rows]).tolist() == [0, 5, 5, 5, 5, 20]
    assert tree.root.left.right.stats.mean == 8


def test_id3_orders_a_constrained_column_of_few_whole_numbers():
    tree = ft.id3([(1, "A"), (2, "A"), (3, "B")], monotonic={"x0": 1})
    assert tree.root.condition.threshold == 2.5


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        (ft.cart, {"monotonic": {"body_mass_g": 1}}, "two classes"),
        (ft.cart, {"monotonic": {"mass": 1}}, "'mass'"),
        (ft.cart, {"monotonic": {"body_mass_g": 2}}, "got 2"),
        (ft.cart, {"monotonic": [1, 0]}, "maps a feature's name"),
        (ft.c45, {"monotonic": {"body_mass_g": 1}}, "c45"),
        (ft.cart, {"classes": ["Adelie", "Gentoo"]}, "'Chinstrap' are not among"),
        (ft.cart, {"classes": "Adelie"}, "lists the labels"),
        (ft.regression_tree, {"criterion": "gini"}, "Quantile"),
        (ft.tune, {"criterion": "poisson", "task": "classification"}, "for regression"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(learner, options, message):
    with pytest.raises(ft.FrozenTreeError, match=message):
        learner(penguins(), **options)


def test_categories_without_an_order_cannot_be_monotonic():
    with pytest.raises(ft.OptionError, match="no order"):
        ft.regression_tree(applicants(0), monotonic={"town": 1})


@pytest.mark.parametrize("learner", [ft.id3, ft.cart, ft.c45, ft.tune])
def test_classes_that_a_resample_lacks_get_a_probability_of_zero(learner):
    rows = [row for row in penguins() if row.species != "Chinstrap"]
    tree = learner(rows, classes=["Gentoo", "Chinstrap", "Adelie"])
    shares = ft.predict_proba_many(tree, [row[:-1] for row in rows])
    assert shares.shape == (len(rows), 3)
    assert not shares[:, 1].any()
    assert ft.evaluate(tree, rows).accuracy > 0.98


def test_poisson_predicts_events_over_exposure_and_never_zero():
    rows, years = [("a", 0.0), ("a", 2.0), ("b", 0.0), ("c", 5.0)], [3, 1, 4, 2]
    tree = ft.regression_tree(rows, criterion="poisson", weights=years)
    assert ft.predict_many(tree, [("a",), ("b",), ("c",)]).tolist() == [0.25, 0.25, 5]


@pytest.mark.parametrize(("targets", "message"), [([1, -1], "negative"), ([0, 0], "0 in every")])
def test_poisson_refuses_targets_that_are_no_counts(targets, message):
    with pytest.raises(ft.DataError, match=message):
        ft.regression_tree([(1,), (2,)], targets, criterion="poisson")


@pytest.mark.parametrize("loss", LOSSES)
def test_refitting_pruning_and_scoring_use_the_trees_own_loss(loss):
    from sklearn import metrics

    frame, other = applicants(0), applicants(1)
    tree = ft.regression_tree(frame, criterion=loss, min_leaf=20)
    assert ft.refit(tree, frame) == tree
    level = getattr(loss, "level", 0.5)
    best = np.quantile(other.y, level, method="averaged_inverted_cdf")
    lone = ft.prune(ft.refit(tree, other), max_leaves=1).root
    assert lone.prediction == pytest.approx(other.y.mean() if loss == "poisson" else best)
    pair, scores = (other.y, ft.predict_many(tree, other)), ft.evaluate(tree, other)
    if loss == "poisson":
        assert scores.poisson_deviance == pytest.approx(metrics.mean_poisson_deviance(*pair))
    elif loss != "absolute_error":
        assert scores.pinball_loss == pytest.approx(metrics.mean_pinball_loss(*pair, alpha=level))


@pytest.mark.parametrize("loss", LOSSES)
def test_tune_selects_by_the_loss_and_reports_it(loss):
    frame, other = applicants(0, 3000), applicants(1, 20_000)
    report = ft.tune_report(frame, criterion=loss)
    [(name, score)] = report.scores.items()
    found = ft.evaluate(report.tree, other).scores[name]
    assert report.tree.target.loss == loss
    assert score == pytest.approx(found, rel=0.15)
    for limits in {"max_depth": 0}, {}:
        assert (
            found
            < ft.evaluate(ft.regression_tree(frame, criterion=loss, **limits), other).scores[name]
        )


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("learner", [ft.cart, ft.id3])
def test_a_users_gini_gives_the_built_in_tree(learner, compiled):
    two = [row for row in penguins() if row.species != "Gentoo"]
    with policy.compiled(compiled):
        for rows in penguins(), two:
            assert learner(rows, criterion=gini) == learner(rows, criterion="gini")


def test_a_function_that_numba_cannot_compile_gives_the_same_tree():
    def listed(weights):
        return gini(np.array(list(dict(enumerate(weights)).values())))

    with policy.compiled(True):
        assert ft.cart(penguins(), criterion=listed) == ft.cart(penguins())


def test_a_function_is_compiled_again_when_a_value_that_it_reads_changes(monkeypatch):
    def stump(compiled):
        with policy.compiled(compiled):
            return ft.cart(penguins(), criterion=gini, min_gain=0.3)

    before = stump(True)
    monkeypatch.setitem(globals(), "POWER", 1.1)
    assert before != stump(True) == stump(False)


def test_the_function_gets_every_class_in_order_with_its_cost():
    seen = []
    rows = [(1, "c"), (2, "c"), (3, "a")]
    ft.cart(rows, classes=["a", "b", "c"], costs={"a": 5}, criterion=lambda w: seen.append(w) or 0)
    assert seen[0].tolist() == [5, 0, 2]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda w: -(w * np.log(w)).sum(), "returned .*nan"), (lambda w: w[7], "raised IndexError")],
)
def test_a_function_that_fails_is_named_with_the_weights(function, message, compiled):
    with policy.compiled(compiled), pytest.raises(ft.OptionError, match=f"{message}.*weights \\["):
        ft.cart(penguins(), criterion=function)


def test_a_database_counts_what_it_can_and_refuses_the_rest_by_name():
    frame = applicants(0).drop(columns=["grade", "since"])
    labelled = frame.assign(y=np.digitize(frame.y, [1, 3]))
    options = {"criterion": gini, "classes": [-1, 0, 1, 2], "max_depth": 3}
    assert ft.cart(duckdb.from_df(labelled), memory=0, **options) == ft.cart(labelled, **options)
    for options in {"monotonic": {"debt": -1}}, *({"criterion": loss} for loss in LOSSES):
        with pytest.raises(ft.OptionError, match=f"^{next(iter(options))}"):
            ft.regression_tree(duckdb.from_df(frame), memory=0, **options)
        tree = ft.regression_tree(duckdb.from_df(frame), max_depth=3, **options)
        assert ft.without_stats(
            ft.refit(tree, duckdb.from_df(frame), memory=0)
        ) == ft.without_stats(tree)
        found = ft.evaluate(tree, duckdb.from_df(frame), memory=0).scores
        assert dict(found) == pytest.approx(dict(ft.evaluate(tree, frame).scores))


@pytest.mark.parametrize("function", [ft.gini, ft.entropy])
def test_the_textbook_functions_are_the_criteria_of_their_names(function):
    named = ft.cart(penguins(), criterion=function.__name__, max_depth=2)
    assert ft.cart(penguins(), criterion=function, max_depth=2) == named


def test_a_stated_order_that_would_reverse_a_constraint_is_refused():
    rows, labels, rising = [[1], [2], [3], [4]], ["low", "low", "high", "high"], {"x0": 1}
    ordered = pd.Series(pd.Categorical(labels, ["low", "high"], ordered=True))
    for y, classes in (labels, ["low", "high"]), (ordered, None):
        with pytest.raises(ft.OptionError, match="'low', which sorts last"):
            ft.cart(rows, y, classes=classes, monotonic=rising)
    assert ft.depth(ft.cart(rows, labels[::-1], classes=["high", "low"], monotonic=rising)) == 1


@pytest.mark.parametrize("criterion", ["gini", ft.gini])
def test_tune_says_that_it_chooses_its_own_criterion_for_classes(criterion):
    with pytest.raises(ft.OptionError, match="chooses its own"):
        ft.tune(penguins(), criterion=criterion)


def test_a_direction_of_zero_constrains_nothing():
    assert ft.cart(penguins(), monotonic={"body_mass_g": 0}) == ft.cart(penguins())


@pytest.mark.parametrize("categorical", [True, "x0"])
def test_numbers_that_are_named_as_categories_cannot_be_monotonic(categorical):
    with pytest.raises(ft.OptionError, match="no order"):
        ft.cart([(1, "A"), (2, "B")], categorical=categorical, monotonic={"x0": 1})


@pytest.mark.parametrize(("labels", "ending"), [("AAA", "in classes=.$"), ("ABC", "'C'.$")])
def test_only_a_lone_class_is_told_to_name_the_other(labels, ending):
    with pytest.raises(ft.OptionError, match=ending):
        ft.cart([[1], [2], [3]], list(labels), monotonic={"x0": 1})


def test_an_empty_list_of_classes_is_refused():
    with pytest.raises(ft.OptionError, match="cannot be empty"):
        ft.cart(penguins(), classes=[])
