"""Short ways to hand one column, or one file, to a learner."""

import csv
import io

import pandas as pd
import polars as pl
import pytest

import frozentree as ft


def labelled(cells):
    """Rows of one feature, `x0`: A for the first half of the cells, and B for the rest."""
    return [(cell, "AB"[2 * at >= len(cells)]) for at, cell in enumerate(cells)]


def read(cells, learner=ft.cart, **options):
    """What the column is taken to be."""
    [feature] = learner(labelled(cells), **options).features
    return feature.kind, feature.holds


def by_csv(text, learner=ft.cart, delimiter=",", **options):
    names, *rows = csv.reader(io.StringIO(text), delimiter=delimiter)
    return learner(rows, features=names, **options)


def by_pandas(text, learner=ft.cart, delimiter=",", **options):
    return learner(pd.read_csv(io.StringIO(text), sep=delimiter), **options)


def by_polars(text, learner=ft.cart, delimiter=",", **options):
    return learner(pl.read_csv(io.StringIO(text), separator=delimiter), **options)


any_reader = pytest.mark.parametrize("grow", [by_csv, by_pandas, by_polars])
