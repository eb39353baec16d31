"""The short cuts for dataframes change nothing."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import frozentree as ft
from frozentree._table import containers
from frozentree.datasets import penguins

ROWS = penguins()
FRAME = pd.DataFrame(ROWS)


@pytest.mark.parametrize("convert", [pd.DataFrame.convert_dtypes, pl.from_pandas, pa.table])
def test_columns_that_are_read_on_threads_give_the_same_tree(monkeypatch, convert):
    frame, pools, pool = convert(FRAME), [], containers.ThreadPool
    monkeypatch.setattr(containers, "_THREADED_ROWS", 1)
    monkeypatch.setattr(containers, "ThreadPool", lambda size: pools.append(size) or pool(size))
    tree = ft.cart(frame, threads=3)
    assert pools == [3]
    assert tree == ft.cart(ROWS)
    assert ft.predict_many(tree, frame).tolist() == ft.predict_many(tree, ROWS).tolist()


def test_a_pandas_without_its_private_short_cut_gives_the_same_tree(monkeypatch):
    monkeypatch.delattr(pd.DataFrame, "_iter_column_arrays")
    assert ft.cart(FRAME) == ft.cart(ROWS)


@pytest.mark.parametrize("convert", [pd.Categorical, pd.Index, pd.array])
def test_labels_may_be_an_index_or_an_extension_array(convert):
    features, labels = FRAME.iloc[:, :-1], FRAME.iloc[:, -1].tolist()
    assert ft.cart(features, convert(labels)) == ft.cart(features, labels)


def test_growing_and_predicting_leave_a_dataframe_as_it_was():
    frame = FRAME.select_dtypes("number").dropna() - 50
    before = frame.copy(deep=True)
    ft.predict_many(ft.regression_tree(frame, weights=frame.iloc[:, 0].abs()), frame)
    assert frame.equals(before)
