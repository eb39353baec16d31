"""Files as people save them, through csv, pandas and Polars: the right tree, or the cause."""

import csv
import io

import numpy as np
import pytest

import frozentree as ft
from frozentree import DataError, FrozenTreeError, FrozenTreeWarning
from frozentree.datasets import Day, play_tennis
from tests.table.examples import any_reader, by_csv, by_pandas, by_polars

HEADER = "town,price,sold\n"
ROWS = [(("Oslo", "Bern")[n % 2], 10.5 + n // 2, ("no", "yes")[n % 3 == 0]) for n in range(60)]
BODY = "".join(f"{town},{price},{sold}\n" for town, price, sold in ROWS)
FILE = HEADER + BODY


@any_reader
@pytest.mark.parametrize(
    "text",
    [
        FILE,
        FILE.replace("\n", "\r\n"),
        FILE.rstrip(),
        FILE.replace(".5,", ".50e0,"),
        "".join('"' + line.replace(",", '","') + '"\n' for line in FILE.splitlines()),
    ],
    ids=["plain", "crlf", "no last newline", "exponents", "quoted"],
)
def test_every_reader_gives_the_tree_of_the_rows(grow, text):
    assert grow(text) == ft.cart(ROWS, features=["town", "price", "sold"])


def test_the_blank_lines_that_csv_yields_are_skipped():
    assert by_csv(FILE.replace("yes\n", "yes\n\n") + " \n,\n") == by_csv(FILE)


@any_reader
@pytest.mark.parametrize("learner", [ft.cart, ft.regression_tree])
@pytest.mark.parametrize("empty", [",,", "NA,NA,NA"])
def test_wholly_empty_rows_are_skipped(grow, learner, empty):
    text = "x,w,y\n{}a,1,0\nb,2,1\n{}a,0,1\nb,1,1\n{}"
    holed, clean = text.format(*[f"{empty}\n"] * 3), text.format("", "", "")
    trees = [grow(text, learner, weights="w") for text in (holed, clean)]
    assert trees[0].features == trees[1].features
    assert ft.to_text(trees[0]) == ft.to_text(trees[1])


@pytest.mark.parametrize("first", ["town", '"town"'])
def test_a_byte_order_mark_is_no_part_of_the_first_name_or_cell(first):
    text, tree = "\ufeff" + FILE.replace("town", first), by_csv(FILE)
    assert by_csv(text, categorical="town") == tree
    assert ft.cart(csv.DictReader(io.StringIO(text)), target="sold") == tree
    rows = list(csv.reader(io.StringIO("\ufeff1,A\n2,B\n")))
    assert ft.cart(rows) == ft.cart(np.array(rows)) == ft.cart([(1, "A"), (2, "B")])
    assert ft.predict(ft.cart(rows), rows[0][:1]) == "A"


@any_reader
def test_empty_columns_after_a_named_target_are_unused(grow):
    assert grow(FILE.replace("\n", ",,\n"), target="sold").root == grow(FILE).root


@any_reader
def test_options_and_rows_may_leave_out_the_padding_of_names(grow):
    tree = grow(FILE.replace(",", ", "), target="sold", numeric="price")
    assert ft.evaluate(tree, csv.DictReader(io.StringIO(FILE))).error == 0


@any_reader
def test_customer_ids_are_left_out_and_a_blank_charge_is_missing(grow):
    lines = [f"{7000 + n}-{chr(65 + n % 26)}{chr(65 + n // 26)},{n}.5,No" for n in range(60)]
    text = "\n".join(["id,charges,churn", *lines, "1-A, ,Yes", "2-B, ,Yes"])
    with pytest.warns(FrozenTreeWarning, match="left out: 'id'"):
        tree = grow(text)
    assert tree == grow(text, ignore="id")
    assert tree.features[1].kind == "numeric"
    assert (tree.root.condition, tree.root.left.stats.weight) == (ft.Equals(None), 2)


def test_numbers_after_a_space_and_among_question_marks_are_numeric():
    text = "39, State, 40, low\n50, ?, ?, low\n38, Private, 13, high\n"
    kinds = [feature.kind for feature in ft.cart(csv.reader(io.StringIO(text))).features]
    assert kinds == ["numeric", "categorical", "numeric"]


def test_a_header_among_unnamed_rows_is_refused():
    rows = [Day._fields, *map(tuple, play_tennis())]
    for options in {}, {"features": Day._fields}:
        with pytest.raises(DataError, match="looks like a header: 'Outlook'"):
            ft.id3(rows, **options)


def test_naming_the_features_says_that_an_odd_first_row_is_data():
    rows = [("rare", "C"), *[("a", "A"), ("b", "B")] * 2]
    with pytest.raises(DataError, match="looks like a header"):
        ft.id3(rows)
    assert ft.id3(rows, features="x").target.classes == ("A", "B", "C")


@any_reader
@pytest.mark.parametrize(
    ("text", "learner"),
    [
        (BODY, ft.cart),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n7.0,3.2,versicolor\n", ft.cart),
        ("5.1,3.5,0\n4.9,3.0,0\n7.0,3.2,1\n", ft.cart),
        ("5.1,3.5,12.5\n4.9,3.0,11.5\n", ft.regression_tree),
        (f"{HEADER}Oslo,1,no\nBern,2,yes\n" * 2, ft.cart),
    ],
    ids=["text", "measures", "all numbers", "regression", "two files joined"],
)
def test_a_missing_or_repeated_header_is_refused(grow, text, learner):
    with pytest.raises(DataError, match="no header and its first row was taken for one"):
        grow(text, learner)


@any_reader
def test_names_that_only_resemble_values_are_accepted(grow):
    assert grow("2022,2023,2024\n1,2,3\n4,5,7\n", ft.regression_tree).target.name == "2024"
    assert grow("link,words,spam\nlink,3,spam\nnone,9,ham\n").target.classes == ("ham", "spam")
    assert grow("0.1,0.2,0\n1,2,0\n3,4,1\n", numeric="0.1").root.feature == "0.1"


@any_reader
@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_the_wrong_delimiter_is_named(grow, delimiter):
    with pytest.raises(DataError, match="check the delimiter"):
        grow(FILE.replace(",", delimiter))


@pytest.mark.parametrize("grow", [by_csv, by_pandas])
def test_semicolons_are_named_though_decimal_commas_part_the_rows_evenly(grow):
    with pytest.raises(DataError, match=r"'town;price;sold'.*check the delimiter"):
        grow(FILE.replace(",", ";").replace(".", ","))


@any_reader
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE.replace("15.5", '"15,5"'), r"'price' .* commas.*row 10 .* is '15,5'"),
        (FILE.replace("15.5", "#REF!"), r"'price' .*row 10 .* is '#REF!'"),
        (HEADER.replace("\n", ",\n") + BODY, "a delimiter at the end of (a|each) line"),
        (FILE + "Total,1500,\n", "'sold' has a missing label: row 60"),
        (FILE.replace("\n", ",\n"), "a delimiter at the end of each line"),
        ("Sales,,\n" + FILE, "lines above the header|not a title"),
        (HEADER, "no rows"),
    ],
    ids=["comma", "error", "header comma", "totals", "trailing delimiter", "title", "header only"],
)
def test_every_reader_gets_the_same_cause_and_row(grow, text, message):
    with pytest.raises(FrozenTreeError, match=message):
        grow(text)


@pytest.mark.parametrize("grow", [by_csv, by_pandas])
@pytest.mark.parametrize("title", ["Sales", "Sales,,", "Sales,2024"])
def test_a_title_line_is_named_when_the_target_is_not_found(grow, title):
    with pytest.raises(FrozenTreeError, match="title"):
        grow(f"{title}\n{FILE}", target="sold")


@pytest.mark.parametrize("grow", [by_csv, by_pandas])
@pytest.mark.parametrize("options", [{}, {"target": "sold"}])
def test_a_delimiter_at_the_end_of_each_row_but_not_the_header_is_named(grow, options):
    with pytest.raises(FrozenTreeError, match="a delimiter at the end of"):
        grow(HEADER + BODY.replace("\n", ",\n"), **options)


@any_reader
@pytest.mark.parametrize("learner", [ft.cart, ft.regression_tree])
def test_a_last_column_of_one_value_is_doubted_as_the_target(grow, learner):
    text = "x,sold,Remarks\n1,no,0\n2,yes,0\n"
    with pytest.warns(FrozenTreeWarning, match="'Remarks' has only one value.*target="):
        grow(text, learner)
    assert ft.depth(grow(text, learner, target="Remarks")) == 0


def test_a_class_that_pandas_took_for_missing_is_explained():
    text = "x,disorder\n1,None\n2,Apnea\n3,None\n"
    with pytest.raises(DataError, match="keep_default_na=False"):
        by_pandas(text)
    assert by_csv(text).target.classes == ("Apnea", "None")


def test_a_fault_in_long_polars_text_is_shown_at_its_first_row():
    text = "x,y\n" + "".join(f"{n} kg,A\n" for n in range(5000))
    with pytest.raises(DataError, match=r"row 0 .* is '0 kg'"):
        by_polars(text)


@any_reader
def test_a_row_of_totals_under_a_regression_is_refused(grow):
    text = "town,sales\nA,1.1\nB,2.2\nC,3.3\nD,4.4\nTotal,11\n"
    with pytest.raises(DataError, match="'sales' ends with the sum"):
        grow(text, ft.regression_tree)
    assert grow(text, ft.regression_tree, numeric="sales").root.stats.weight == 5
    assert ft.depth(grow("x,y\n1,1\n2,1\n3,2\n4,4\n5,8\n", ft.regression_tree)) > 0


def test_single_digits_that_happen_to_add_up_are_no_row_of_totals():
    rows = list(zip("aabbcc", [3, 0, 1, 1, 2, 7], strict=True))
    assert ft.regression_tree(rows) == ft.regression_tree(rows[::-1])
