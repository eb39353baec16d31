import enum
import math
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import frozentree as ft
from frozentree._model.cells import in_order, midpoint, parse_date, parse_number, to_cell
from frozentree._model.messages import listed, shown
from frozentree.testing.strategies import CELLS

EAST = timezone(timedelta(hours=1))


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (-0.0, 0.0),
        (" a ", " a "),
        ("None", "None"),
        ("NA", "NA"),
        ("nan", "nan"),
        (np.True_, True),
        (np.uint64(2**64 - 1), 2**64 - 1),
        (np.float32(0.1), 0.10000000149011612),
        (np.float64(-0.0), 0.0),
        (np.str_("a"), "a"),
        (enum.StrEnum("Colour", ["red"]).red, "red"),
        (Decimal("9007199254740993"), 2**53 + 1),
        (Decimal("0.1"), 0.1),
        (Decimal("-Infinity"), -math.inf),
        (Fraction(1, 4), 0.25),
        (date(2024, 3, 3), date(2024, 3, 3)),
        (datetime(2024, 3, 3, 0, 30, tzinfo=EAST), datetime(2024, 3, 2, 23, 30)),
        (datetime(2024, 3, 3, fold=1), datetime(2024, 3, 3)),
        (pd.Timestamp("2024-03-03 12:00+01:00"), datetime(2024, 3, 3, 11)),
        (np.datetime64("2024-03-03T12:00", "ns"), datetime(2024, 3, 3, 12)),
    ],
)
def test_a_scalar_becomes_a_plain_cell(value, cell):
    assert repr(to_cell(value)) == repr(cell)


@pytest.mark.parametrize(
    "value",
    [
        None,
        math.nan,
        "",
        " \t",
        np.float32("nan"),
        pd.NA,
        pd.NaT,
        np.datetime64("NaT", "D"),
        np.ma.masked,
        Decimal("NaN"),
    ],
)
def test_every_spelling_of_missing_is_none(value):
    assert to_cell(value) is None


def test_bytes_are_utf8_text():
    assert [to_cell(value) for value in ("é".encode(), np.bytes_(b"a"), b" ")] == ["é", "a", None]
    with pytest.raises(ft.DataError, match="not UTF-8"):
        to_cell(b"\xe9")


@pytest.mark.parametrize("value", [[1], 1j, timedelta(1), np.timedelta64(1, "D")])
def test_other_types_are_refused(value):
    with pytest.raises(ft.WrongTypeError, match="cannot be a cell"):
        to_cell(value)


@pytest.mark.parametrize(
    "value",
    [
        np.datetime64("20000-01-01"),
        datetime.min.replace(tzinfo=EAST),
        Fraction(10**400, 3),
        10**5000,
    ],
    ids=["far date", "before year 1 in UTC", "fraction", "integer"],
)
def test_a_value_out_of_range_is_refused_with_our_own_error(value):
    with pytest.raises(ft.FrozenTreeError):
        to_cell(value)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 5.1 ", 5.1),
        ("-3", -3),
        ("9007199254740993", 2**53 + 1),
        ("1E3", 1000.0),
        (".5", 0.5),
        ("-0.0", 0.0),
        ("-inf", -math.inf),
        ("1,5", None),
        ("1_000", None),
        ("12 kg", None),
        ("nan", None),
        ("٣", None),
    ],
)
def test_only_plain_numbers_are_parsed(text, number):
    assert repr(parse_number(text)) == repr(number)


def test_only_iso_dates_are_parsed():
    assert parse_date("2024-03-03T01:00+01:00") == parse_date("2024-03-03") == datetime(2024, 3, 3)
    assert {parse_date(text) for text in ("20240303", "2023-02-30", "3/3/2024")} == {None}


def test_missing_sorts_last_and_mixed_types_do_not_sort():
    assert in_order([None, 2, 1.5]) == [1.5, 2, None]
    with pytest.raises(ft.WrongTypeError, match="one type"):
        in_order([1, "a"])


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (0.1, 0.2, 0.15),
        (0.001, 0.003, 0.002),
        (0.0, 5e-8, 2.5e-8),
        (20240303, 20240304, 20240303.5),
        (2**53, 2**53 + 1, 2**53),
        (1 + 2**-52, 1 + 2**-51, 1 + 2**-52),
        (1e308, 1.7e308, 1.35e308),
        (3, math.inf, 3),
        (date(2024, 3, 1), date(2024, 3, 5), date(2024, 3, 3)),
    ],
)
def test_a_midpoint_has_no_float_noise(low, high, threshold):
    assert midpoint(low, high) == threshold


@given(st.one_of([st.tuples(CELLS[kind], CELLS[kind]) for kind in ("number", "date", "datetime")]))
def test_a_midpoint_separates_its_two_values(pair):
    low, high = sorted(pair)
    assume(low < high)
    assert low <= midpoint(low, high) < high


def test_values_in_messages_are_cut():
    assert len(shown("a" * 1000)) < 100
    assert len(shown([10**5000])) < 100
    assert listed(range(100), most=2) == "0, 1 and 98 more"
