"""The mistakes of a first call get a message that names the fix."""

import numpy as np
import pandas as pd
import pytest

import frozentree as ft

ROWS = np.arange(30)
TABLE = pd.DataFrame({"sold": np.where(ROWS % 3, "yes", "no"), "price": ROWS % 7 + 0.5})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": ROWS}, "The nearest is weights="),
        ({"depth": 2}, "The nearest is max_depth="),
        ({"random_state": 0}, "Nothing is random"),
        ({"time_limit": 3}, "own options in its help. The shared ones are features, "),
        ({"criterion": "poisson"}, "Use regression_tree"),
        ({"criterion": ft.Quantile(0.9)}, "Use regression_tree"),
        ({"target": "Sold"}, "The nearest is 'sold'.$"),
        ({"target": "colour"}, "check the delimiter"),
        ({"target": None}, "'price' holds fractions.*last column. Name another with target="),
        ({"costs": {"Yes": 4}}, "^In costs=: There are costs for 'Yes', but"),
    ],
)
def test_a_wrong_option_points_at_the_right_one(options, message):
    with pytest.raises(ft.FrozenTreeError, match=message):
        ft.cart(TABLE, **{"target": "sold"} | options)


def test_a_table_in_place_of_a_row_and_the_reverse_are_named():
    tree = ft.cart(TABLE, target="sold")
    with pytest.raises(ft.WrongTypeError, match=r"got a DataFrame\. For a whole table"):
        ft.predict(tree, TABLE)
    with pytest.raises(ft.WrongTypeError, match="If this is one row, put it in a list"):
        ft.predict_many(tree, [2.5])


def test_a_report_in_place_of_its_tree_is_named():
    with pytest.raises(ft.WrongTypeError, match=r"Pass its \.tree"):
        ft.rules(ft.optimal_report(TABLE, target="sold", max_depth=1))


@pytest.mark.parametrize(
    ("learner", "labels"),
    [
        (ft.cart, TABLE.sold),
        (ft.cart, ROWS % 3),
        (ft.cart, ROWS % 2 == 0),
        (ft.regression_tree, ROWS % 4 / 8),
    ],
)
def test_labels_that_were_left_among_the_features_are_doubted(learner, labels):
    table, y = TABLE[["price"]].assign(leak=labels), np.array(labels)
    with pytest.warns(ft.FrozenTreeWarning, match="'leak' equals the target in every row"):
        doubted = learner(table, y)
    assert learner(table, y, categorical="leak").root.feature == doubted.root.feature == "leak"
    y[-1] = next(label for label in y if label != y[-1])
    assert learner(table, y).root.feature == "leak"


def test_directions_that_were_meant_for_the_first_class_are_doubted():
    debt = np.arange(100)[:, None] % 50
    outcomes = np.where(debt[:, 0] > 30, "bad", "good")
    with pytest.warns(ft.FrozenTreeWarning, match="probability of 'good'.*meant for 'bad'"):
        assert ft.depth(ft.cart(debt, outcomes, monotonic={"x0": 1})) == 0
    assert ft.depth(ft.cart(debt, outcomes, monotonic={"x0": -1})) == 1
    assert ft.depth(ft.cart(debt, outcomes == "good", monotonic={"x0": 1})) == 0


def test_the_doubt_about_directions_counts_repeats_as_rows():
    x, y = [(0,), (0,), (1,), (1,)], ["bad", "good"] * 2
    with pytest.warns(ft.FrozenTreeWarning, match="meant for 'bad'"):
        ft.cart(x, y, repeats=[10, 90, 90, 10], monotonic={"x0": 1})
    against, along = [(0,), (1,)] * 50, [(1,), (0,)]
    repeats = [1] * 100 + [1000] * 2
    tree = ft.cart(against + along, ["good", "bad"] * 51, repeats=repeats, monotonic={"x0": 1})
    assert ft.depth(tree) == 1


def test_a_category_type_hides_no_leak_and_a_constant_is_none():
    with pytest.warns(ft.FrozenTreeWarning, match="equals the target"):
        ft.cart(TABLE.astype({"sold": "category"}), TABLE.sold.to_numpy())
    assert ft.depth(ft.regression_tree(TABLE.assign(zero=0.0), np.zeros(30))) == 0
