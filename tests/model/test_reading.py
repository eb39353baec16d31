from collections import namedtuple
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import frozentree as ft
from frozentree import AtMost, BinarySplit, Equals, Feature, Tree
from tests.model.examples import WEATHER, A, B, stump

TREE = Tree(BinarySplit("x", AtMost(3), A, B), ["x", "z"])
DAY = date(2024, 3, 3)
RECORDS = np.array([(9, 1)], dtype=[("z", int), ("x", int)])


@pytest.mark.parametrize(
    "row",
    [
        (1, 9),
        [1, 9],
        range(1, 10, 8),
        np.array([1.0, 9.0]),
        np.array(["1", "9"]),
        pd.Series([1, 9]),
        pl.Series([1, 9]),
        {"z": 9, "x": 1},
        {"extra": 9, "x": 1},
        pd.Series({"z": 9, "x": 1}),
        namedtuple("Row", "z x")(9, 1),
        RECORDS[0],
        RECORDS.view(np.recarray)[0],
    ],
    ids=lambda row: type(row).__name__,
)
def test_a_row_is_read_by_name_if_it_has_names_and_otherwise_in_order(row):
    assert ft.predict(TREE, row) == "a"


def test_a_list_of_numpy_records_is_read_by_name():
    assert ft.predict_many(TREE, list(RECORDS)).tolist() == ["a"]


def test_rows_from_spark_are_read_by_name():
    row = pytest.importorskip("pyspark.sql").Row(z=9, x=1)
    assert ft.predict(TREE, row) == ft.predict_many(TREE, [row])[0] == "a"


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (5.1, "5.1"),
        (5.1, Decimal("5.1")),
        (4, 4.0),
        (2**53 + 1, "9007199254740993"),
        ("4", 4),
        ("4", 4.0),
        ("4.5", 4.5),
        ("NA", "NA"),
        ("2024-03-03", DAY),
        (True, "true"),
        (False, np.False_),
        (DAY, "2024-03-03"),
        (DAY, pd.Timestamp(DAY)),
        (datetime(2024, 3, 3), DAY),
        ("yes", "YES"),
        ("yes", " yes"),
        ("Yes", True),
        (1, True),
        (True, 1),
        (False, 0.0),
        (True, "yes"),
        ("007", 7),
        ("2024-03-03", pd.Timestamp(DAY)),
        ("red", b"red"),
    ],
)
def test_a_cell_is_read_as_its_column_was(value, cell):
    assert ft.predict(stump(Equals(value)), [cell]) == "a"


@pytest.mark.parametrize("kind", ["numeric", "categorical"])
@pytest.mark.parametrize("marker", ["?", "NA", " n/a", "NaN", "null", "None", "#N/A"])
def test_a_marker_that_is_no_known_category_is_missing(marker, kind):
    assert ft.predict(stump(Equals(None), Feature("x", kind)), [marker]) == "a"


def test_a_spelling_that_fits_two_categories_is_read_as_neither():
    tree = stump(ft.OneOf({"Red", "red"}))
    assert [ft.predict(tree, [cell]) for cell in ("Red", " red", "RED")] == ["a", "a", "b"]


@pytest.mark.parametrize("name", ["x ", " x", "\ufeffx", '\ufeff"x"'])
def test_a_name_is_matched_past_padding_and_a_byte_order_mark(name):
    assert ft.predict(TREE, {name: 1, "z": 9}) == "a"
    assert ft.predict(Tree(BinarySplit(name, AtMost(3), A, B), [name]), {"x": 1}) == "a"


def test_a_column_is_never_taken_for_another_feature_that_differs_in_padding():
    with pytest.raises(ft.DataError, match="tests 'x'"):
        ft.predict(Tree(TREE.root, ["x", "x "]), {"x ": 1})


@pytest.mark.parametrize(
    ("value", "cell"),
    [(True, 2), (True, "maybe"), (1, "12 kg"), (DAY, 20240303), (1, DAY), ("(0, 10]", 2)],
)
def test_a_cell_that_would_need_a_guess_is_an_error_that_names_the_feature(value, cell):
    with pytest.raises(ft.DataError, match="'x'"):
        ft.predict(stump(Equals(value)), [cell])


def test_a_bad_cell_is_an_error_whichever_path_the_row_takes_unless_it_is_never_tested():
    assert ft.predict(WEATHER, ("overcast", 70, "weak", object())) == "yes"
    with pytest.raises(ft.DataError, match="'humidity'"):
        ft.predict(WEATHER, ("overcast", "damp", "weak", 1))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((1,), "Expected 2 cells.*got 1"),
        ((1, 2, "a"), "Leave out the label"),
        ({"z": 1}, "tests 'x'"),
        ({}, "tests 'x'"),
        (pd.Series([1, 9], index=["x", "x"]), "'x'"),
    ],
)
def test_a_row_of_the_wrong_shape_is_an_error(row, message):
    with pytest.raises(ft.DataError, match=message):
        ft.predict(TREE, row)


@pytest.mark.parametrize(
    "row",
    [
        "19",
        b"19",
        bytearray(2),
        {1, 9},
        1,
        None,
        np.ones((2, 2)),
        pd.DataFrame({"x": [1], "z": [9]}),
    ],
    ids=lambda row: type(row).__name__,
)
def test_what_is_not_a_row_is_refused(row):
    with pytest.raises(ft.WrongTypeError, match="A row is"):
        ft.predict(TREE, row)
