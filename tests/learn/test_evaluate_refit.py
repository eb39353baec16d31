"""`repeats=` means for scoring and refitting what it means for growing."""

import duckdb
import pandas as pd
import pytest

import frozentree as ft

COUNTED = pd.DataFrame({"x": [1.5, 3.2, 3.5, 4.5], "n": [3, 1, 0, 4], "y": list("abba")})
COPIES = COUNTED.loc[COUNTED.index.repeat(COUNTED.n), ["x", "y"]]
TREE = ft.cart(pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5], "y": list("aabb")}))


@pytest.mark.parametrize("function", [ft.evaluate, ft.refit, ft.prune_reduced_error])
def test_a_row_with_repeats_counts_as_so_many_copies(function):
    expected = function(TREE, COPIES)
    assert expected != function(TREE, COUNTED)
    assert function(TREE, COUNTED, repeats="n") == expected
    assert function(TREE, COUNTED, repeats=[3, 1, 0, 4]) == expected
    assert function(TREE, duckdb.from_df(COUNTED), repeats="n") == expected
    doubled = function(TREE, COUNTED, weights=[2] * 4, repeats="n")
    assert doubled == function(TREE, COPIES, weights=[2] * 8)


def test_a_database_that_is_not_fetched_counts_repeats_too():
    found = ft.evaluate(TREE, duckdb.from_df(COUNTED), repeats="n", memory=0)
    assert found == ft.evaluate(TREE, COPIES)


@pytest.mark.parametrize("memory", [0, None])
@pytest.mark.parametrize("function", [ft.evaluate, ft.refit])
def test_a_database_multiplies_weights_and_repeats(function, memory):
    found = function(TREE, duckdb.from_df(COUNTED), weights="n", repeats="n", memory=memory)
    assert found == function(TREE, COUNTED, weights=COUNTED.n**2)


def test_a_weight_is_not_called_a_number_of_rows():
    assert str(ft.evaluate(TREE, COUNTED, repeats="n")).endswith("on 8 rows")
    assert str(ft.evaluate(TREE, COUNTED, weights="n")).endswith("on a weight of 8")
