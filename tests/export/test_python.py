import subprocess
import sys
from collections import namedtuple
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import frozentree as ft
from frozentree import AtMost, BinarySplit, Equals, Leaf, Tree
from frozentree.datasets import penguins
from tests.export.engines import Python, assert_agrees, stump

TREE = Tree(BinarySplit("b", AtMost(1), Leaf("low"), Leaf("high")), ["a", "b"])


def test_the_module_runs_with_no_package_installed(tmp_path):
    tree, row = ft.cart(penguins()), tuple(penguins()[0][:-1])
    (tmp_path / "model.py").write_text(f"{ft.to_python(tree)}\nprint(predict({row}))", "utf-8")
    printed = subprocess.check_output([sys.executable, "-IS", tmp_path / "model.py"], text=True)
    assert printed.strip() == ft.predict(tree, row)


def test_a_row_is_read_by_name_if_it_has_names():
    swapped = {"b": 0, "extra": None, "a": 9}
    named = namedtuple("Row", swapped)(**swapped)
    record = np.array([(0, 9)], dtype=[("b", int), ("a", int)])[0]
    spark_row = type("Row", (tuple,), {"__fields__": ["b", "a"]})((0, 9))
    rows = [record, spark_row]
    rows += [swapped, named, pd.Series(swapped), pd.Series([9, 0]), [9, 0], np.array([9, 0])]
    assert Python().answers(TREE, rows)[0] == ["low"] * len(rows)
    assert Python().module(TREE)["predict"](iter([9, 0])) == "low"


def test_labels_that_are_integers_are_names():
    tree = Tree(stump(AtMost(1), "1").root, ["1", "2"])
    assert Python().answers(tree, [pd.Series({2: 9, 1: 0})])[0] == ["left"]


@pytest.mark.parametrize("row", [(1,), (1, 2, 3), "12", {"a": 1}, (1, [2])], ids=repr)
def test_a_row_that_cannot_be_read_is_an_error(row):
    with pytest.raises(ValueError, match="'b'"):
        Python().answers(TREE, [row])


EAST = timezone(timedelta(hours=9))


@pytest.mark.parametrize(
    ("condition", "cells"),
    [
        (
            AtMost(0.15, True),
            [np.float32(0.15), np.int8(1), Decimal("0.15"), Decimal("NaN"), pd.NA],
        ),
        (Equals(True), [np.True_, np.False_, 1, -0.0, Decimal("1.0"), b" YES", "n", "N/A"]),
        (Equals("2024-03-03"), [np.str_("2024-03-03"), date(2024, 3, 3)]),
        (
            AtMost(datetime(2024, 3, 3)),
            [datetime(2024, 3, 3, 9, tzinfo=EAST), np.datetime64("2024-03-04"), pd.NaT],
        ),
        (Equals("2024-03-03T00:00:00"), [datetime(2024, 3, 3), date(2024, 3, 3), date(2024, 3, 4)]),
        (Equals("(0, 10]"), [pd.Interval(0, 10), b"(0, 10] ", "?"]),
        (Equals(str(UUID(int=10))), [UUID(int=10), UUID(int=11), str(UUID(int=10)).upper()]),
        (Equals("007"), [7, 7.0, Decimal("7.00"), np.int8(8), " 7"]),
    ],
    ids=["numbers", "bools", "text", "moments", "moments as text", "bins", "UUIDs", "codes"],
)
def test_scalars_of_other_libraries_are_read_as_predict_reads_them(condition, cells):
    assert_agrees(Python(), stump(condition), [(cell,) for cell in cells])


@pytest.mark.parametrize(("category", "cell"), [("(0, 10]", 2), ("(0, 10]", "2"), ("red", 7)])
def test_a_cell_that_is_unlike_the_categories_is_an_error(category, cell):
    tree = Tree(
        stump(Equals(category)).root, [ft.Feature("x", "categorical", categories=[category])]
    )
    with pytest.raises(ft.DataError):
        ft.predict(tree, [cell])
    with pytest.raises(ValueError, match="Cannot read 'x'"):
        Python().answers(tree, [[cell]])
