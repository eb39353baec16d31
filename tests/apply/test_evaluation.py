"""Scores on a labelled table, and where its labels are found."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import frozentree as ft
from frozentree import DataError
from frozentree.testing import strategies
from tests.apply.examples import AGE

ROWS = [(25, "no"), (28, "yes"), (41, "yes"), (50, "yes")]
FRAME = pd.DataFrame(ROWS, columns=["age", "buys"])
USES_LABELS = [ft.evaluate, ft.refit, ft.prune_reduced_error]


def small_tables(labels):
    """Rows of two features, a label and a weight."""
    row = st.tuples(st.integers(0, 4), st.sampled_from("abc"), labels, st.sampled_from([1, 0.3, 7]))
    return st.lists(row, min_size=2, max_size=25).map(lambda r: pd.DataFrame(r, columns=[*"xcyw"]))


@pytest.mark.parametrize("labels", ["AB", "ABCD"])
@given(st.data(), st.sampled_from([ft.cart, ft.id3]), st.integers(0, 3))
def test_a_classifiers_scores_are_those_of_scikit_learn(labels, data, learner, depth):
    train, test = (data.draw(small_tables(st.sampled_from(labels))) for _ in range(2))
    train = pd.concat([train, pd.DataFrame({"x": 0, "c": "a", "y": [*labels[:3]], "w": 1})])
    tree = learner(train, target="y", weights="w", max_depth=depth)
    result, classes = ft.evaluate(tree, test, weights="w"), sorted({*train.y, *test.y})
    shares = pd.DataFrame(ft.predict_proba_many(tree, test), columns=tree.target.classes)
    shares, answers = shares.reindex(columns=classes, fill_value=0), ft.predict_many(tree, test)
    weighted = {"sample_weight": test.w}
    named = weighted | {"labels": classes}
    expected = {
        "accuracy": metrics.accuracy_score(test.y, answers, **weighted),
        "error": metrics.zero_one_loss(test.y, answers, **weighted),
        "cost": metrics.zero_one_loss(test.y, answers, **weighted),
        "brier": metrics.brier_score_loss(test.y, shares, **named),
        "log_loss": metrics.log_loss(test.y, shares, **named),
    }
    if test.y.nunique() > 2 and set(test.y) == set(classes):
        expected["auc"] = metrics.roc_auc_score(test.y, shares, multi_class="ovr", **named)
    elif test.y.nunique() > 1:
        scored = classes[1:] if len(classes) == 2 else set(test.y)
        areas = [metrics.roc_auc_score(test.y == c, shares[c], **weighted) for c in scored]
        expected["auc"] = np.mean(areas)
    assert dict(result.scores) == pytest.approx(expected)
    each = metrics.precision_recall_fscore_support(
        test.y, answers, zero_division=0, **named, average=None
    )
    assert [result.precision[label] for label in classes] == pytest.approx(each[0])
    assert [result.recall[label] for label in classes] == pytest.approx(each[1])
    matrix = metrics.confusion_matrix(test.y, answers, **named)
    assert pd.DataFrame(result.confusion).T.to_numpy() == pytest.approx(matrix)


@pytest.mark.parametrize("loss", ["poisson", ft.Quantile(0.8)])
@given(small_tables(st.integers(1, 9)), small_tables(st.integers(0, 9)))
def test_a_regression_trees_scores_are_those_of_scikit_learn(loss, train, test):
    test = pd.concat([test, test.assign(y=10)[:1]])  # R2 of a constant depends on rounding.
    tree = ft.regression_tree(train, target="y", weights="w", criterion=loss, max_depth=2)
    pair, weighted = (test.y, ft.predict_many(tree, test)), {"sample_weight": test.w}
    expected = {
        "rmse": metrics.root_mean_squared_error(*pair, **weighted),
        "mae": metrics.mean_absolute_error(*pair, **weighted),
        "r2": metrics.r2_score(*pair, **weighted),
    }
    if loss == "poisson":
        expected["poisson_deviance"] = metrics.mean_poisson_deviance(*pair, **weighted)
    else:
        expected["pinball_loss"] = metrics.mean_pinball_loss(*pair, alpha=0.8, **weighted)
    assert dict(ft.evaluate(tree, test, weights="w").scores) == pytest.approx(expected)


@given(st.data(), strategies.trees(regression=True))
def test_unseen_counts_the_rows_whose_explanation_names_an_unseen_value(data, tree):
    rows = data.draw(st.lists(strategies.rows(tree), min_size=1, max_size=6))
    result = ft.evaluate(tree, rows, [1] * len(rows))
    assert result.unseen == sum(bool(ft.explain(tree, row).unseen) for row in rows)


@pytest.mark.parametrize("learner", [ft.cart, ft.id3])
def test_a_new_category_counts_only_where_a_split_on_the_way_tests_it(learner):
    tree = learner([(0.5, "a", "P"), (0.5, "b", "P")] * 2 + [(1.5, "a", "Q"), (1.5, "b", "R")])
    rows = [(0.5, "new", "P"), (1.5, "new", "Q"), (1.5, " B", "R")]
    result = ft.evaluate(tree, rows, weights=[1, 2, 4])
    assert str(result).endswith("on a weight of 7, 2 decided by an unseen category")


def test_rows_of_one_class_have_no_auc():
    result = ft.evaluate(AGE, ROWS[1:])
    assert "AUC" not in str(result)
    with pytest.raises(DataError, match="one class"):
        _ = result.auc


def test_the_confusion_matrix_is_a_frozen_value_that_pandas_reads():
    result = ft.evaluate(AGE, ROWS)
    expected = {"no": {"no": 1, "yes": 0}, "yes": {"no": 1, "yes": 2}}
    assert pd.DataFrame(result.confusion).to_dict() == result.confusion == expected
    assert {pickle.loads(pickle.dumps(result))} == {result}
    with pytest.raises(TypeError):
        result.confusion["no"]["no"] = 5


def test_the_confusion_of_very_many_classes_has_no_zeros():
    rows = [(0, f"c{at // 3}") for at in range(3300)]
    assert ft.evaluate(ft.cart(rows), rows).confusion["c7"] == {"c0": 3}


def test_a_regression_trees_scores_are_weighted_means():
    tree = ft.regression_tree([(0, 0), (1, 10)])
    result = ft.evaluate(tree, [(0, 3), (1, 9)], weights=[1, 3])
    assert (result.rmse, result.mae, result.r2) == pytest.approx((3**0.5, 1.5, 1 - 3 / 6.75))
    assert str(result) == "RMSE 1.732, MAE 1.5, R2 0.556 on a weight of 4"
    assert [ft.evaluate(tree, [(0, target)] * 2).r2 for target in (0, 1)] == [1, 0]


def test_a_miss_counts_at_the_cost_of_the_true_label():
    tree = ft.cart([(0, "well"), (1, "ill")], costs={"ill": 5})
    result = ft.evaluate(tree, [(0, "ill"), (1, "well"), (1, "ill"), (0, "well")])
    assert (result.error, result.cost) == (0.5, 1.5)
    assert "cost 1.5" in str(result)


def test_a_score_of_the_other_kind_of_tree_is_an_error():
    with pytest.raises(ft.TreeError, match="no recall"):
        _ = ft.evaluate(ft.regression_tree([(0, 0), (1, 10)]), [(0, 3)]).recall
    with pytest.raises(ft.TreeError, match="no rmse"):
        _ = ft.evaluate(AGE, ROWS).rmse


@pytest.mark.parametrize("function", USES_LABELS)
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (FRAME[["buys", "age"]], {}),
        (FRAME.to_dict("records"), {}),
        (FRAME[["age"]], {"y": FRAME["buys"]}),
        (FRAME.rename(columns={"buys": "bought"}), {"target": "bought"}),
        (
            FRAME.assign(buys="no").join(FRAME["buys"].rename("truth"))[["truth", "age", "buys"]],
            {"target": 0},
        ),
        ([row[::-1] for row in ROWS], {"target": 0}),
        (FRAME.assign(count=1), {"weights": "count"}),
        ([*ROWS, ("", ""), (None, "NA")], {}),
        (FRAME.reindex([0, 1, 9, 2, 3]).assign(n=[1, 1, None, 1, 1]), {"weights": "n"}),
        (FRAME.rename(columns=" {}".format), {}),
        ([(age, f" {label.upper()}") for age, label in ROWS], {}),
        ([(age, label == "yes") for age, label in ROWS], {}),
        ([*ROWS, ("old", None)], {"weights": [1, 1, 1, 1, 0]}),
    ],
)
def test_the_labels_are_found_where_a_learner_finds_them(function, data, options):
    tree = ft.refit(AGE, ROWS)
    assert function(tree, data, **options) == function(tree, ROWS)


def test_labels_are_read_as_they_were_in_training():
    assert ft.evaluate(ft.cart([(1, 10), (2, 20)]), [(1, "10"), (2, 20.0)]).error == 0
    assert ft.evaluate(ft.cart([(1, "10"), (2, "20")]), [(1, 10), (2, 20.0)]).error == 0


def test_a_new_label_is_a_miss():
    result = ft.evaluate(AGE, [(25, "no"), (25, "maybe")])
    assert (result.error, result.brier, result.auc) == (0.5, 1, 0.5)
    assert result.confusion["maybe"] == {"maybe": 0, "no": 1, "yes": 0}


@pytest.mark.parametrize("function", [ft.evaluate, ft.prune_reduced_error])
def test_labels_of_which_the_tree_knows_none_are_refused(function):
    with pytest.raises(DataError, match="'no', 'yes'"):
        function(ft.refit(AGE, ROWS), [(25, "low"), (41, "high")])


@pytest.mark.parametrize("function", USES_LABELS)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no rows"),
        (FRAME[["age"]], "'buys'"),
        ([(25,), (41,)], "the label"),
        ([(25, "no"), (41, None)], "missing label: row 1"),
        ([(25, "no"), (41, "NA")], "missing label: row 1 .* is 'NA'"),
        (FRAME.assign(age=[25, 28, 41, None], buys=[*"nyy", None], n=1), "missing label: row 3"),
        ([(25, 7)], "7 is unlike its categories"),
    ],
)
def test_a_table_without_readable_labels_is_refused(function, data, message):
    with pytest.raises(DataError, match=message):
        function(ft.refit(AGE, ROWS), data)
