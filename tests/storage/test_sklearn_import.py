import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import frozentree as ft

needs_categories = pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(),
    reason="needs scikit-learn 1.10",
)


def table(gaps):
    random = np.random.default_rng(0)
    data = random.normal(size=(200, 4)).round(2) * [1, 1e-3, 1e6, 1e20]
    y = (data[:, 0] > 0) + random.integers(0, 2, 200)
    data[random.random(data.shape) < gaps] = np.nan
    return data, y


def rows_around_thresholds(tree, data):
    """The rows, and for each threshold, the rows with that cell on it and next to it."""
    rows = [data, np.full_like(data, np.nan)]
    for _, node in ft.walk(tree):
        if isinstance(node, ft.BinarySplit) and isinstance(node.condition, ft.AtMost):
            cut = float(node.condition.threshold)
            for cell in (np.nextafter(cut, -np.inf), cut, np.nextafter(cut, np.inf)):
                rows.append(np.where(np.arange(4) == int(node.feature[1:]), cell, data))
    return np.concatenate(rows)


@pytest.mark.parametrize(
    ("estimator", "gaps"),
    [
        (DecisionTreeClassifier(), 0),
        (DecisionTreeClassifier(max_leaf_nodes=30, class_weight="balanced"), 0.2),
        (DecisionTreeClassifier(ccp_alpha=0.01), 0.2),
        (ExtraTreeClassifier(min_samples_leaf=3), 0.2),
        (DecisionTreeRegressor(min_samples_leaf=2), 0.2),
        (DecisionTreeRegressor(criterion="absolute_error", max_depth=5), 0),
        (DecisionTreeRegressor(monotonic_cst=[1, 0, 0, 0]), 0),
    ],
    ids=str,
)
def test_an_imported_tree_predicts_exactly_as_the_original(estimator, gaps):
    data, y = table(gaps)
    tree = ft.from_sklearn(estimator.set_params(random_state=0).fit(data, y))
    rows = rows_around_thresholds(tree, data)
    if not estimator._support_missing_values(data):  # Some do not, before scikit-learn 1.9.
        rows = rows[~np.isnan(rows).any(axis=1)]
    assert np.array_equal(ft.predict_many(tree, rows), estimator.predict(rows))
    if tree.target.classes:
        assert np.array_equal(ft.predict_proba_many(tree, rows), estimator.predict_proba(rows))


@pytest.mark.parametrize("low", [2**60, 2**60 + 2**37])
def test_large_integers_round_as_they_do_in_the_original(low):
    fitted = DecisionTreeClassifier().fit(np.array([[low], [low + 2**37]]), ["A", "B"])
    rows = low + 2**36 + np.array([[-1], [0], [1]])
    assert ft.predict_many(ft.from_sklearn(fitted), rows).tolist() == fitted.predict(rows).tolist()


def test_names_counts_and_the_split_on_missing_come_along():
    frame = pd.DataFrame({"size": [7.5, 7.5, 7.5, np.nan, np.nan]})
    tree = ft.from_sklearn(DecisionTreeClassifier().fit(frame, list("AABBB")), target="kind")
    gaps = ft.Leaf("B", stats=ft.Counts({"B": 2}))
    rest = ft.Leaf("A", stats=ft.Counts({"A": 2, "B": 1}))
    root = ft.BinarySplit("size", ft.Equals(None), gaps, rest, stats=ft.Counts({"A": 2, "B": 3}))
    assert tree == ft.Tree(root, [ft.Feature("size", "numeric")], "kind")


def test_moments_come_along_only_where_the_original_kept_them():
    data, y = [[1], [2], [3], [4]], [0, 0, 1, 1]
    assert ft.from_sklearn(DecisionTreeRegressor().fit(data, y)).root.stats == ft.Moments(
        4, 0.5, 0.25
    )
    by_median = DecisionTreeRegressor(criterion="absolute_error", max_depth=1)
    assert ft.from_sklearn(by_median.fit(data, [0, 1, 5, 7])).root.stats is None


@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_the_criterion_comes_along_and_gives_the_importances(criterion):
    data, y = table(0)[0][:, :3], np.random.default_rng(1).gamma(2, size=200)
    fitted = DecisionTreeRegressor(criterion=criterion, random_state=0).fit(data, y)
    tree = ft.from_sklearn(fitted)
    assert tree.target.loss == criterion
    median = np.median(y) if criterion == "absolute_error" else None
    loss = np.mean(abs(y - median) if median else y * np.log(y / y.mean()))
    expected = 200, y.mean(), y.var(), median, loss
    assert attrs.astuple(tree.root.stats) == pytest.approx(expected)
    shares = ft.importances(tree)
    assert [shares[f"x{at}"] for at in range(3)] == pytest.approx(fitted.feature_importances_)


@given(
    kind=st.sampled_from([DecisionTreeClassifier, DecisionTreeRegressor]),
    signs=st.lists(st.sampled_from([1, -1, 0]), min_size=3, max_size=3),
    leaves=st.sampled_from([None, 12]),
    seed=st.integers(0, 1000),
)
def test_constraints_come_along_and_stats_that_do_are_true(kind, signs, leaves, seed):
    random = np.random.default_rng(seed)
    data = random.normal(size=(150, 3))
    y = (data @ signs + data[:, 0] ** 2 + random.normal(size=150) > 1).astype(int)
    fitted = kind(monotonic_cst=signs, max_leaf_nodes=leaves, random_state=0).fit(data, y)
    tree = ft.from_sklearn(fitted)
    assert [feature.monotonic for feature in tree.features] == signs
    assert tree.root.stats
    paths = [ft.explain(tree, row).path for row in data]
    for path, node in ft.walk(tree):
        own = y[[taken[: len(path)] == path for taken in paths]]
        if isinstance(node.stats, ft.Counts):
            assert node.stats == ft.Counts(dict(enumerate(np.bincount(own))))
        elif node.stats:
            assert attrs.astuple(node.stats)[:3] == pytest.approx((len(own), own.mean(), own.var()))


def test_a_constraint_that_the_original_does_not_obey_is_not_claimed():
    fitted = DecisionTreeRegressor().fit([[0], [1]], [1, 0]).set_params(monotonic_cst=[1])
    assert ft.from_sklearn(fitted).features[0].monotonic == 0


def test_refitting_an_imported_tree_of_medians_gives_medians():
    data, y = [[0]] * 3 + [[1]] * 3, [1.0, 2.0, 9.0, 20.0, 21.0, 40.0]
    tree = ft.from_sklearn(DecisionTreeRegressor(criterion="absolute_error").fit(data, y))
    assert [leaf.prediction for leaf in ft.leaves(ft.refit(tree, data, y))] == [2, 21]


def test_a_tree_from_a_forest_can_be_given_names():
    forest = RandomForestClassifier(1, random_state=0).fit(*table(0))
    tree = ft.from_sklearn(forest[0], list("abcd"))
    assert [feature.name for feature in tree.features] == list("abcd")


def test_a_tree_fitted_on_dummies_scores_that_frame():
    frame = pd.get_dummies(pd.DataFrame({"colour": list("rgbrgb"), "size": [1, 1, 1, 2, 2, 2]}))
    fitted = DecisionTreeClassifier(random_state=0).fit(frame, list("ABCBBA"))
    tree = ft.from_sklearn(fitted)
    for rows in (frame, frame.astype(int), frame.to_numpy()):
        assert ft.predict_many(tree, rows).tolist() == list("ABCBBA")
    assert ft.predict(tree, frame.iloc[2]) == "C"


@needs_categories
def test_a_categorical_split_becomes_one_of():
    rows = [[0], [1], [2], [3]]
    fitted = DecisionTreeClassifier(categorical_features=[0]).fit(
        np.array(rows * 5), [0, 1, 0, 1] * 5
    )
    tree = ft.from_sklearn(fitted)
    assert tree.root.condition in (ft.OneOf({0, 2}), ft.OneOf({1, 3}))
    assert tree.features == (ft.Feature("x0", "categorical", categories=range(4)),)
    assert ft.predict_many(tree, rows).tolist() == [0, 1, 0, 1]


# The last value of each pool is never fitted on.
POOLS = [
    ["red", "NA", "Red", " red", "7", np.nan, "new"],
    [f"v{at}" for at in range(100)],
    [10, -3, 2**40, 7, 0],
    [0.5, 1.0, -2.25, np.nan, 3.0],
    [True, False, True],
]
KINDS = [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor]


@needs_categories
@given(
    kind=st.sampled_from(KINDS),
    pools=st.lists(st.sampled_from(POOLS), min_size=1, max_size=3),
    size=st.integers(8, 150),
    limit=st.sampled_from([{}, {"max_leaf_nodes": 6}, {"ccp_alpha": 0.01}]),
    seed=st.integers(0, 1000),
)
def test_categorical_splits_route_seen_missing_and_unseen_values_as_the_original(
    kind, pools, size, limit, seed
):
    random = np.random.default_rng(seed)

    def frame(pools, size):
        columns = [[pool[at] for at in random.integers(len(pool), size=size)] for pool in pools]
        return pd.DataFrame(
            {"n": random.normal(size=size), **dict(zip("abc", columns, strict=False))}
        )

    seen = frame([pool[:-1] for pool in pools], size)
    estimator = kind(categorical_features=list(seen)[1:], random_state=seed, **limit)
    tree = ft.from_sklearn(estimator.fit(seen, random.integers(2, size=size)))
    # Another spelling of a known category is read as that category here, and is unseen there.
    known = [{*seen[name], pool[-1]} for name, pool in zip("abc", pools, strict=False)]
    rows = frame(
        [
            [v for v in p if v in k or v not in ("red", "Red", " red")] + [np.nan]
            for p, k in zip(pools, known, strict=True)
        ],
        200,
    )
    assert np.array_equal(ft.predict_many(tree, rows), estimator.predict(rows))
    if tree.target.classes:
        assert np.array_equal(ft.predict_proba_many(tree, rows), estimator.predict_proba(rows))


@needs_categories
@pytest.mark.parametrize("gap", [None, ""], ids=repr)
def test_a_gap_that_the_original_took_for_a_category_is_missing(gap):
    rows = np.array([["a"], ["b"], [gap], [np.nan]], object)
    fitted = DecisionTreeClassifier(categorical_features=[0]).fit(rows[:3], [0, 1, 1])
    assert ft.predict_many(ft.from_sklearn(fitted), rows[:3]).tolist() == [0, 1, 1]
    with pytest.raises(ft.FormatError, match="tells apart values of 'x0'"):
        ft.from_sklearn(fitted.fit(rows, [0, 1, 1, 0]))


@needs_categories
def test_a_tree_from_a_forest_reads_the_codes_of_its_categories():
    forest = RandomForestClassifier(1, categorical_features=[0], bootstrap=False)
    forest.fit(np.array([["a"], ["b"], ["c"]], object), [0, 1, 0])
    assert ft.predict_many(ft.from_sklearn(forest[0]), [[0], [1], [2]]).tolist() == [0, 1, 0]


@needs_categories
def test_an_unknown_kind_of_split_is_refused():
    fitted = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    fitted.tree_.split_kind[0] = 7
    with pytest.raises(ft.FormatError, match="split_kind 7"):
        ft.from_sklearn(fitted)


def test_a_node_with_an_unknown_field_is_refused():
    class Oblique:
        def __getstate__(self):
            return {"nodes": np.zeros(1, [("left_child", int), ("weights", float)])}

    fitted = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    fitted.tree_ = Oblique()
    with pytest.raises(ft.FormatError, match="'weights'"):
        ft.from_sklearn(fitted)


def test_what_is_not_one_fitted_tree_of_one_target_is_refused():
    with pytest.raises(ft.WrongTypeError, match="Take the tree out"):
        ft.from_sklearn(RandomForestClassifier())
    with pytest.raises(ft.FormatError, match="fit first"):
        ft.from_sklearn(DecisionTreeClassifier())
    with pytest.raises(ft.FormatError, match="predicts 2"):
        ft.from_sklearn(DecisionTreeRegressor().fit([[0], [1]], [[0, 1], [1, 0]]))


def test_names_that_do_not_fit_are_refused():
    with pytest.raises(ft.OptionError, match="must name 4 columns"):
        ft.from_sklearn(DecisionTreeClassifier().fit(*table(0)), "a")
    with pytest.raises(ft.OptionError, match="already have names"):
        ft.from_sklearn(DecisionTreeClassifier().fit(pd.DataFrame({"a": [0, 1]}), [0, 1]), "b")


@pytest.mark.parametrize("features", [{"age", "income"}, 2])
def test_names_that_are_in_no_order_are_refused(features):
    fitted = DecisionTreeClassifier().fit([[1, 1], [2, 1]], ["no", "yes"])
    with pytest.raises(ft.WrongTypeError, match="features is a sequence"):
        ft.from_sklearn(fitted, features)
