from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree._explain.wording import figure, table, value_words


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (None, "missing"),
        ("missing", "'missing'"),
        ("None", "None"),
        ("no lenses", "no lenses"),
        ("red ", "'red '"),
        ("a\nb", r"'a\nb'"),
        ("a\N{NO-BREAK SPACE}b", r"'a\xa0b'"),
        ("black and white", "'black and white'"),
        ("Paris, TX", "'Paris, TX'"),
        ("", "''"),
        (84.0, "84"),
        (1.0000000000000002, "1.0000000000000002"),
        (2**53 + 1, "9007199254740993"),
        (date(2024, 3, 3), "2024-03-03"),
        (datetime(2024, 3, 3, 1, 2, 3, 4), "2024-03-03 01:02:03.000004"),
    ],
)
def test_a_value_is_written_in_full_and_quoted_only_where_it_could_mislead(cell, words):
    assert value_words(cell) == words


@given(st.text())
def test_any_text_stays_on_one_line_and_is_itself_or_its_repr(text):
    assert value_words(text).isprintable()
    assert value_words(text) in (text, repr(text))


@pytest.mark.parametrize(
    ("number", "words"),
    [(0.0, "0"), (1e-9, "1e-09"), (-2 / 3, "-0.666667"), (1234567.8, "1234568"), (1e308, "1e+308")],
)
def test_a_figure_keeps_six_digits_and_its_whole_part(number, words):
    assert figure(number) == words


def test_a_table_lines_up_wide_characters_and_combining_marks():
    rows = [("纹理", "1"), ("e\N{COMBINING ACUTE ACCENT}", "22"), ("abc", "")]
    assert table(rows, "<>").split("\n") == ["纹理   1", rows[1][0] + "     22", "abc"]


@pytest.mark.parametrize(
    ("counts", "probability", "printed"),
    [
        ({"a": 1, "b": 2}, 0.62, "a (1 of 3, p = 0.62)"),
        ({"a": 3}, 0.9, "a (3, p = 0.9)"),
        ({"a": 3, "b": 1}, 0.7501, "a (3 of 4)"),
    ],
)
def test_a_leaf_shows_the_probability_that_it_uses(counts, probability, printed):
    own = {"a": probability, "b": 1 - probability}
    assert str(ft.Tree(ft.Leaf("a", stats=ft.Counts(counts), probabilities=own), [])) == printed


def test_a_leaf_shows_the_number_that_it_predicts_and_any_other_that_it_observed():
    assert str(ft.Tree(ft.Leaf(2.5, stats=ft.Moments(4, 3, 1)), [])) == "2.5 (4, observed 3)"
    for prediction, words in [(2.0, "2 (4)"), (3.0, "3 (4, observed 2)")]:
        assert str(ft.Tree(ft.Leaf(prediction, stats=ft.Moments(4, 3, 1, quantile=2)), [])) == words


def test_a_value_that_starts_like_the_rest_of_a_clause_is_quoted():
    assert str(ft.Clause("x", values={"or missing"})) == "x = 'or missing'"


@pytest.mark.parametrize("values", ["red", 3])
def test_a_clause_refuses_a_lone_value_in_place_of_a_set(values):
    with pytest.raises(ft.WrongTypeError, match="a set of values"):
        ft.Clause("x", values=values)
