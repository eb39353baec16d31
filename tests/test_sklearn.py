import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import frozentree as ft
from frozentree.datasets import penguins
from frozentree.sklearn import TreeClassifier, TreeRegressor

FRAME = pd.DataFrame(penguins())
X, Y = FRAME.iloc[:, :-1], FRAME.iloc[:, -1]


# The checks' tables count 0, 1, 2, ... in some columns, which is rightly taken for row numbers.
@pytest.mark.filterwarnings("ignore:.*looks like row numbers")
@parametrize_with_checks([TreeClassifier(), TreeRegressor()])
def test_an_estimator_passes_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        ("cart", {}),
        ("id3", {"criterion": "gini", "max_depth": 2}),
        (ft.cart, {"categorical": True}),
    ],
)
def test_the_tree_is_the_one_that_the_learner_grows(learner, options):
    grow = learner if callable(learner) else getattr(ft, learner)
    assert TreeClassifier(learner, **options).fit(X, Y).tree_ == grow(FRAME, **options)


def test_a_regressor_takes_text_columns_and_weights():
    amounts, weights = np.arange(len(X)) % 7, np.arange(len(X)) % 3
    model = TreeRegressor(max_leaves=9).fit(X, amounts, sample_weight=weights)
    assert model.tree_ == ft.regression_tree(X, amounts, weights=weights, max_leaves=9)


def test_a_frame_is_read_by_name_and_an_array_by_position():
    model = TreeClassifier().fit(X, Y)
    expected = ft.predict_many(model.tree_, X).tolist()
    assert model.predict(FRAME.iloc[:, ::-1]).tolist() == expected
    assert model.predict(pl.from_pandas(X)).tolist() == expected
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(X.to_numpy()).tolist() == expected
    with pytest.warns(UserWarning, match="feature names"):
        assert TreeClassifier().fit(X.to_numpy(), Y).predict(X).tolist() == expected


def test_nan_among_text_in_a_list_is_missing_and_no_category():
    model = TreeClassifier().fit([["red"], [np.nan]], ["A", "B"])
    assert model.tree_.features[0].categories == ("red",)


def test_it_is_searched_over_in_a_pipeline_in_parallel():
    numbers = make_column_transformer(
        (StandardScaler(), list(X.select_dtypes("number"))), remainder="passthrough"
    )
    pipeline = make_pipeline(numbers.set_output(transform="pandas"), TreeClassifier())
    search = GridSearchCV(pipeline, {"treeclassifier__max_depth": [0, 4]}, cv=2, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"treeclassifier__max_depth": 4}
    assert search.score(X, Y) > 0.95


def test_it_is_bagged_with_text_columns_and_gaps():
    bag = BaggingClassifier(TreeClassifier(), 5, max_features=0.8, random_state=0).fit(X, Y)
    assert bag.score(X, Y) > 0.95


def test_a_clone_has_the_parameters_and_no_tree():
    start = ft.cart(FRAME, max_depth=1)
    model = TreeClassifier(start=start, costs={Y[0]: 2}).fit(X, Y)
    assert not hasattr(clone(model), "tree_")
    assert clone(model).fit(X, Y).tree_ == model.tree_


def test_a_class_of_no_weight_keeps_its_column_of_probabilities():
    model = TreeClassifier().fit([[0], [5], [9]], list("ABC"), sample_weight=[1, 0, 1])
    assert model.predict_proba([[0], [9]]).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_any_number_of_numbered_classes_is_accepted_beside_a_feature_named_y():
    labels = np.arange(360) // 3
    frame = pd.DataFrame({"y": labels / 2})
    model = TreeClassifier().fit(frame, labels)
    assert model.tree_.features[0].kind == "numeric"
    assert np.array_equal(model.predict(frame), labels)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_labels_may_have_the_name_that_an_unnamed_column_gets(container):
    model = TreeClassifier().fit(container([[0], [5]]), pd.Series(["A", "B"], name="x0"))
    assert (model.tree_.target.name, model.predict([[5]])) == ("x0_", ["B"])


def test_one_number_is_the_weight_of_every_row():
    assert TreeRegressor().fit([[0], [5]], [1, 2], sample_weight=3).tree_.root.stats.weight == 6


def test_labels_left_among_the_features_are_refused():
    with pytest.raises(ft.DataError, match="also among the features"):
        TreeClassifier().fit(FRAME, Y)


def test_importances_are_in_the_order_of_the_columns():
    model = TreeClassifier().fit([[1, 5], [1, 7]], ["A", "B"])
    assert model.feature_importances_.tolist() == [0, 1]


@pytest.mark.parametrize("options", [{"learner": "cart"}, {"ccp_alpha": -1}, {"max_depth": -1}])
def test_a_wrong_parameter_is_refused_by_name(options):
    with pytest.raises(ft.OptionError, match=next(iter(options))):
        TreeRegressor(**options).fit([[0], [1]], [0, 1])


def test_ccp_alpha_is_on_the_scale_of_scikit_learn():
    data = np.random.default_rng(0).normal(size=(100, 3))
    theirs = DecisionTreeRegressor(ccp_alpha=0.02).fit(data[:, :2], data.sum(axis=1))
    ours = TreeRegressor(ccp_alpha=0.02).fit(data[:, :2], data.sum(axis=1))
    assert ours.predict(data[:, :2]) == pytest.approx(theirs.predict(data[:, :2]))


def test_c45_is_a_learner():
    assert TreeClassifier("c45").fit(X, Y).tree_ == ft.c45(FRAME)


def test_tune_is_told_the_task():
    amounts = np.arange(len(X)) // 100
    assert TreeRegressor("tune").fit(X, amounts).tree_ == ft.tune(X, amounts, task="regression")
    labels = np.arange(len(X)) // 20
    assert len(TreeClassifier("tune").fit(X, labels).tree_.target.classes) == 18


@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_rows_and_columns_of_pandas_are_not_matched_wrongly(estimator):
    X, y = pd.DataFrame([(n % 2, 5, 1 - n % 2) for n in range(6)]), pd.Series([0, 1] * 3)
    model = estimator().fit(X[[2, 1, 0]], y)
    assert model.score(X, y) == 1
    for method in model.score, estimator().fit:
        with pytest.raises(ft.DataError, match="same pandas index"):
            method(X[::-1], y)


@pytest.mark.parametrize("categorical", [None, True])
def test_every_label_that_the_tree_gives_is_among_the_classes(categorical):
    model = TreeClassifier(categorical=categorical).fit([[0], [1], [2]], ["NA", " b", "b "])
    assert model.predict([[0], [1]]).tolist() == ["NA", "b"]
    assert model.classes_[model.predict_proba([[0], [1]]).argmax(axis=1)].tolist() == ["NA", "b"]


BIRDS = FRAME.dropna(subset="body_mass_g")
SIZES, MASS = BIRDS[["bill_depth_mm", "flipper_length_mm"]], BIRDS["body_mass_g"]


@pytest.mark.parametrize("given", [[0, 1], np.array([0.0, 1.0]), {"flipper_length_mm": 1}], ids=str)
def test_monotonic_cst_is_by_position_or_by_name(given):
    monotonic, heavy = {"flipper_length_mm": 1}, (MASS > 4000).rename("heavy")
    regressor = TreeRegressor(monotonic_cst=given).fit(SIZES, MASS)
    assert regressor.tree_ == ft.regression_tree(SIZES, MASS, monotonic=monotonic)
    classifier = TreeClassifier(monotonic_cst=given).fit(SIZES, heavy)
    assert classifier.tree_ == ft.cart(SIZES, heavy, monotonic=monotonic)
    assert [feature.monotonic for feature in classifier.tree_.features] == [0, 1]


@pytest.mark.parametrize(("given", "passed"), [([-1, 0], {"x0": -1}), ([0, 0], None)])
def test_the_learner_is_given_the_constraints_of_an_array_by_name(given, passed):
    def learner(data, y, monotonic=None, **options):
        assert monotonic == passed
        return ft.Tree(ft.Leaf(7.0), options["features"])

    assert TreeRegressor(learner, monotonic_cst=given).fit([[0, 1]], [1]).predict([[0, 1]]) == [7]


@pytest.mark.parametrize("given", [[1], 1, "up", [[1, 0]], [2, 0], ["1", 0], {"z": 0}], ids=str)
def test_constraints_that_do_not_fit_are_refused(given):
    with pytest.raises(ft.OptionError, match="monotonic_cst"):
        TreeRegressor(monotonic_cst=given).fit(SIZES, MASS)


@pytest.mark.parametrize("criterion", ["poisson", "absolute_error", ft.Quantile(0.9)], ids=str)
def test_a_regressor_takes_a_criterion(criterion):
    tree = clone(TreeRegressor(criterion=criterion, max_depth=2)).fit(SIZES, MASS).tree_
    assert tree == ft.regression_tree(SIZES, MASS, criterion=criterion, max_depth=2)
    assert tree.target.loss == criterion


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_an_estimator_pickled_before_it_had_these_parameters_still_works(kind):
    model = kind(max_depth=2).fit(SIZES, (MASS > 4000).astype(int).rename("heavy"))
    older = kind.__new__(kind)
    new = "criterion", "monotonic_cst", "_fitted_on_frame"
    older.__setstate__({k: v for k, v in model.__getstate__().items() if k not in new})
    assert (older.predict(SIZES) == model.predict(SIZES)).all()
    assert (repr(older), clone(older).get_params()) == (repr(model), model.get_params())


def test_a_classifier_takes_a_function_as_its_criterion():
    def gini(weights):
        return 1 - ((weights / weights.sum()) ** 2).sum()

    model = clone(TreeClassifier(criterion=gini, max_depth=2)).fit(X, Y)
    assert model.tree_ == ft.cart(FRAME, max_depth=2)


@pytest.mark.parametrize("learner", ["optimal_tree", ft.optimal_tree, ft.tune])
def test_a_learner_for_either_task_is_told_that_whole_numbers_are_amounts(learner):
    model = TreeRegressor(learner).fit(
        [[0]] * 300 + [[1]] * 300, [0, 0, 3] * 100 + [7, 7, 10] * 100
    )
    assert model.predict([[0], [1]]) == pytest.approx([1, 8], abs=0.1)


def test_a_learner_for_the_other_task_is_refused():
    with pytest.raises(ft.OptionError, match="needs a learner for regression"):
        TreeRegressor(ft.cart).fit([[0], [1]], [0, 1])


def test_a_monotonic_classifier_takes_a_class_with_no_weight():
    rows, labels = [[1], [2], [3], [4]], list("aabb")
    model = TreeClassifier(monotonic_cst=[1]).fit(rows, labels, sample_weight=[1, 1, 0, 0])
    assert model.predict_proba([[4]]).tolist() == [[1, 0]]
