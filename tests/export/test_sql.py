import decimal
import math
import sqlite3
from contextlib import closing
from datetime import date, datetime

import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, BinarySplit, Equals, Leaf, MultiwaySplit, OneOf, Tree
from frozentree._export.sql import routing_sql
from frozentree._export.sql_dialects import Dialect
from tests.export.engines import DuckDB, stump

HALF_PAST = datetime(2020, 1, 1, 12, 0, 0, 500_000)


def test_the_smaller_child_is_nested_and_the_larger_goes_on_flat():
    small = BinarySplit("c", OneOf({"a", "b"}), Leaf("S"), Leaf("T"))
    large = BinarySplit("c", Equals(None), Leaf("U"), small)
    tree = Tree(BinarySplit("x", AtMost(0.15), large, small), ["x", "c"])
    assert ft.to_sql(tree, clean=True).splitlines() == [
        "CASE",
        """  WHEN "x" > 0.15e0 OR "x" IS NULL THEN CASE""",
        """    WHEN "c" IN ('a', 'b') THEN 'S'""",
        "    ELSE 'T'",
        "  END",
        """  WHEN "c" IS NULL THEN 'U'""",
        """  WHEN "c" IN ('a', 'b') THEN 'S'""",
        "  ELSE 'T'",
        "END",
    ]


def test_a_lone_leaf_is_a_constant():
    assert ft.to_sql(Tree(Leaf("it's"), ["x"])) == "'it''s'"


def test_any_value_can_be_routed_to_with_null_for_none():
    tree = Tree(MultiwaySplit("x", {"a": Leaf("A"), "b": Leaf("B")}, Leaf("C")), ["x"])
    sql = routing_sql(tree, "duckdb", lambda answers: [7, None, len(answers)])
    query = f"SELECT {sql} FROM (VALUES ('a'), ('b'), ('z')) AS given(x)"
    assert DuckDB().connection.execute(query).fetchall() == [(7,), (None,), (3,)]


@settings(max_examples=500)
@given(st.floats(allow_nan=False) | st.decimals(0, 1000, places=7).map(float))
def test_sqlite_reads_back_every_double_to_the_last_bit(number):
    with decimal.localcontext(prec=3):  # The caller's precision must not matter.
        query = f"SELECT {Dialect('sqlite').literal(number)}"
    assert sqlite3.connect(":memory:").execute(query).fetchone() == (number,)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "databricks"])
def test_names_and_values_stay_text_in_dialects_that_are_only_parsed(dialect):
    name, value = 'a "b` c', "O'Brien\\' OR 1=1 --\n"
    parsed = sqlglot.parse_one(
        ft.to_sql(stump(Equals(value), name), dialect, clean=True), read=dialect
    )
    test = parsed.args["ifs"][0].this
    assert (test.left.name, test.right.name) == (name, value)


def test_spark_is_given_no_variable_to_fill_in():
    assert "${" not in ft.to_sql(stump(Equals("${env:HOME}")), "spark")


@pytest.mark.parametrize(
    ("tree", "dialect", "reason"),
    [
        (stump(Equals("a\0b")), "duckdb", "it has .*x00"),
        (stump(Equals("\ud800")), "postgres", "it has .*ud800"),
        (stump(Equals(1), ""), "duckdb", "cannot name a column"),
        (stump(Equals(1), "${x}"), "spark", "cannot name a column"),
        (stump(AtMost(2**63 + 1)), "sqlite", "no integer as large"),
        (Tree(stump(Equals(1)).root, ["x", "X"]), "sqlite", "cannot tell 'x', 'X' apart"),
        (Tree(stump(Equals(1), "x" * 63).root, ["x" * 63, "x" * 64]), "postgres", "cannot tell"),
        (Tree(Leaf(2**53 + 1), ["x"], ft.Target("y")), "duckdb", "no double equals"),
        (Tree(MultiwaySplit("x", {1: Leaf("A")}), ["x"]), "trino", "a default"),
        (stump(Equals(1), "x "), "mysql", "cannot name a column"),
        (Tree(Leaf(math.inf), ["x"], ft.Target("y", [math.inf])), "mysql", "no exact way"),
        (stump(OneOf({"a", "a "})), "tsql", "trailing spaces"),
        (stump(Equals("a\\\nb")), "tsql", "no exact way"),
        (stump(AtMost(5e-324)), "tsql", "no exact way"),
        (stump(Equals(True)), "oracle", "no exact way"),
        (stump(Equals("\u6728")), "oracle", "no exact way"),
        (stump(AtMost(HALF_PAST)), "oracle", "no exact way"),
        (stump(OneOf(range(1001))), "oracle", "allows 1,000"),
        (stump(AtMost(HALF_PAST)), "snowflake", "no exact way"),
        (stump(AtMost(math.inf)), "trino", "no exact way"),
        (stump(Equals("${x}")), "hive", "no exact way"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_tree_that_the_dialect_cannot_express_is_refused(tree, dialect, reason):
    with pytest.raises(ft.FormatError, match=reason):
        ft.to_sql(tree, dialect, clean=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "postgress"}, "dialect is one of"),
        ({"dialect": "tableau", "clean": True}, "dialect is one of"),
        ({"dialect": "oracle"}, "clean=True"),
        ({"output": "label"}, "output is"),
        ({"output": "probability"}, "go together"),
        ({"label": "left"}, "go together"),
        ({"output": "probability", "label": "up"}, "'left', 'right'; got 'up'"),
    ],
)
def test_a_wrong_option_is_refused_with_the_right_ones(options, message):
    with pytest.raises(ft.OptionError, match=message):
        ft.to_sql(stump(AtMost(1)), **options)


def test_a_regression_tree_has_no_probabilities():
    with pytest.raises(ft.TreeError, match="regression"):
        ft.to_sql(Tree(Leaf(0.5), ["x"]), output="probability", label=0.5)


def test_a_tree_of_four_leaves_takes_one_short_line_for_each_column():
    bill = BinarySplit("bill_length_mm", AtMost(43.35, True), Leaf("Adelie"), Leaf("Chinstrap"))
    island = BinarySplit("island", OneOf({"Dream", "Torgersen"}), Leaf("Chinstrap"), Leaf("Gentoo"))
    root = BinarySplit("flipper_length_mm", AtMost(206.5, True), bill, island)
    sql = ft.to_sql(Tree(root, ["island", "bill_length_mm", "flipper_length_mm"]))
    assert len(sql) < 900
    assert sql.count("'n/a'") == 1


def test_text_is_searched_for_markers_only_if_missing_and_unseen_go_different_ways():
    assert "'n/a'" not in ft.to_sql(stump(Equals("red")))
    assert "'n/a'" in ft.to_sql(stump(OneOf({"red", None})))


@pytest.mark.parametrize(
    ("dialect", "condition", "test"),
    [
        ("tsql", Equals("\u6728"), "COLLATE Latin1_General_BIN2 = N'\u6728'"),
        ("tsql", Equals(True), "[x] = 1"),
        ("tsql", AtMost(HALF_PAST), "[x] <= CAST('2020-01-01 12:00:00.500000' AS DATETIME2(6))"),
        ("tsql", AtMost(math.inf), "[x] = [x]"),
        ("oracle", AtMost(date(2024, 3, 3)), "TRUNC(\"x\") <= DATE '2024-03-03'"),
        ("oracle", AtMost(1e-200), '"x" <= 1e-200d'),
        ("bigquery", AtMost(HALF_PAST), "`x` <= '2020-01-01 12:00:00.500000'"),
        ("bigquery", AtMost(date(2024, 3, 3)), "`x` <= CAST('2024-03-03' AS DATE)"),
        ("trino", AtMost(0.15), '"x" <= 0.15e0'),
        ("mariadb", Equals("a"), "CAST(CONVERT(`x` USING utf8mb4) AS BINARY) = 'a'"),
    ],
)
def test_a_dialect_gets_the_literals_of_its_manual(dialect, condition, test):
    assert f"{test} THEN" in ft.to_sql(stump(condition), dialect, clean=True)


def test_sql_server_takes_ten_levels_of_case_and_no_more():
    node = Leaf("A")
    for level in range(10):
        node = BinarySplit("x", AtMost(level), node, node)
    assert "\n" + "  " * 9 + "END" in ft.to_sql(Tree(node, ["x"]), "tsql", clean=True)
    with pytest.raises(ft.FormatError, match="10 levels of CASE"):
        ft.to_sql(Tree(BinarySplit("x", AtMost(10), node, node), ["x"]), "tsql", clean=True)


def test_sqlite_refuses_an_integer_past_the_largest_float():
    tree = ft.Tree(ft.BinarySplit("x", ft.AtMost(10**400), ft.Leaf("a"), ft.Leaf("b")), ["x"])
    with pytest.raises(ft.FormatError, match="no integer as large"):
        ft.to_sql(tree, "sqlite")


def test_a_clean_test_of_a_date_can_define_a_generated_column_in_sqlite():
    root = ft.BinarySplit("day", ft.AtMost(date(2024, 3, 1)), ft.Leaf("early"), ft.Leaf("late"))
    sql = ft.to_sql(ft.Tree(root, ["day"]), "sqlite", clean=True)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE days (day TEXT, answer AS ({sql}))")
        connection.execute("INSERT INTO days VALUES ('2024-03-01'), ('2024-03-02')")
        assert connection.execute("SELECT answer FROM days").fetchall() == [("early",), ("late",)]
