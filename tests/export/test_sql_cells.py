"""Columns of every type that a database has, under the settings that change how it reads them."""

import math
import random
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pytest

import frozentree as ft
from frozentree import AtMost, BinarySplit, Equals, Feature, Leaf, MultiwaySplit, OneOf, Tree
from frozentree._export.sql import column_sql
from frozentree._export.sql_dialects import Dialect
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import folded
from tests.export.engines import DATABASES, assert_agrees, on, stump

NOON = datetime(2020, 1, 1, 12)
EVERY = [*DATABASES, "spark"]


def each_its_own(categories, **options):
    """A tree with a leaf for each category, one for a missing cell and one for any other."""
    branches = {value: Leaf(number) for number, value in enumerate([*categories, None])}
    return Tree(MultiwaySplit("x", branches, Leaf(-1)), ["x"], **options)


def assert_same(engine, tree, cells):
    rows = [(cell,) for cell in cells if engine.holds(cell)]
    assert engine.select(tree, rows, [{}]) == [[ft.predict(tree, row)] for row in rows]


@pytest.fixture
def setting(engine):
    """Changes a setting of the connection for one test."""
    undo = []

    def setting(name, value):
        engine.run(f"SET {name} = {value}")
        undo.append(f"SET {name} = DEFAULT" if engine.dialect == "mysql" else f"RESET {name}")

    yield setting
    for statement in undo:
        engine.run(statement)


@on(EVERY)
@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (["dry"], ["NA", " n/a", "?", "None", "", "dry", "wet", None]),
        (["NA", "dry"], ["NA", "na ", "N/A", None]),
        (["yes", "no"], ["YES", " yes", "\tNo\xa0", "?", "maybe", True, False, 1, 0.0]),
        (["a", "A", "a "], ["a", "A", "a ", " A", "\ta", "\xe1"]),
        (["007", "4.5"], [7, 7.0, "7", Decimal("4.50"), "4.50", 8, math.nan]),
        (["2024-03-03T00:00:00"], [datetime(2024, 3, 3), date(2024, 3, 3), NOON]),
        ([True, False], [0, 1, 0.0, Decimal("1.00"), "YES", " f", "NA"]),
        ([0, 1], [True, False]),
    ],
    ids=repr,
)
def test_a_category_is_found_however_it_is_spelt(engine, categories, cells):
    assert_same(engine, each_its_own(categories), cells)


@on(["duckdb", "spark"])
@pytest.mark.parametrize(
    "tested", [{"Red", "NA", "007"}, {"Red", "RED", "007", None}], ids=["known", "missing"]
)
def test_a_column_read_on_its_own_gives_the_categories_themselves(engine, tested):
    reader = CellReader(Feature("x", "categorical", holds="text"), tested=tested)
    cells = ["Red", " Red", "RED", "red", "7", "na", "?", "blue", None]
    engine.create({"x": engine.types[str]}, [(cell,) for cell in cells])
    sql = column_sql(reader, Dialect(engine.dialect)).read()
    for cell, (read,) in zip(cells, engine.run(f"SELECT {sql} FROM given"), strict=True):
        assert {read} & tested == {reader.read(cell)} & tested


@on(EVERY)
def test_every_capital_letter_is_folded_as_predict_folds_it(engine):
    capitals = [c for c in map(chr, range(0x20000)) if folded(c) not in ("", c)]
    words = ["".join(capitals[at : at + 30]) for at in range(0, len(capitals), 30)]
    for some in (words[at : at + 4] for at in range(0, len(words), 4)):
        assert_same(engine, each_its_own(map(folded, some)), some + list(map(folded, some)))


@on(EVERY)
def test_a_number_is_no_new_category_among_intervals(engine):
    tree = each_its_own(["(0, 10]", "(10, 30]"])
    assert_same(engine, tree, ["(0, 10]", " (10, 30]", "NA", None])
    with pytest.raises(engine.error, match=r"Cannot read .{1,3}x"):
        engine.evaluate(tree, "2")


@on(EVERY)
def test_number_text_on_a_threshold_is_read_to_the_last_bit(engine):
    draw = random.Random(0)
    numbers = [round(draw.uniform(0, 1000), draw.randrange(6, 15)) for _ in range(30_000)]
    parse = "SELECT CAST(? AS REAL)" if engine.dialect == "sqlite" else None
    misread = [n for n in numbers if parse and engine.run(parse, [repr(n)]) != [(n,)]]
    for number in [*misread, *numbers[:2], 1.5e-305]:
        around = [math.nextafter(number, way) for way in (-math.inf, number, math.inf)]
        texts = [*map(repr, around), f"{Decimal(repr(number)):E}", f"{Decimal(repr(number)):f}00"]
        for tested in around if number in misread else [number]:
            assert_same(engine, stump(AtMost(tested)), texts)


@on(["sqlite", "sqlite clean"])
def test_a_column_named_true_does_not_change_a_bool(engine):
    engine.create({"x": "", "true": "", "false": ""}, [(1, 0, 1), (0, 0, 1)])
    tree = Tree(BinarySplit("x", Equals(True), Leaf(True), Leaf(False)), ["x"])
    sql = ft.to_sql(tree, "sqlite", **engine.options)
    assert engine.run(f"SELECT {sql} FROM given") == [(1,), (0,)]


@on(["sqlite clean"])
def test_sqlite_compares_clean_times_as_times_and_not_as_text(engine):
    cells = ["2020-01-01T11:00:00", "2020-01-01 12:00:00.000000", "2020-01-01 12:30:00+01:00"]
    assert_same(engine, stump(AtMost(NOON)), [*cells, "2020-01-01 12:00:00.000001", None])


@on([f"{name}{clean}" for name in ("duckdb", "postgres", "spark") for clean in ("", " clean")])
def test_a_time_with_a_zone_is_read_in_utc_whatever_the_session_uses(engine):
    naive = [NOON.replace(hour=11, minute=30), NOON, NOON.replace(microsecond=1)]
    cells = naive + [moment.replace(tzinfo=UTC) for moment in naive]
    for condition in (AtMost(NOON), OneOf(naive[:2])):
        assert_same(engine, stump(condition), cells)


@on(["spark", "spark clean"])
@pytest.mark.parametrize(
    ("name", "value"), [("timestampType", "TIMESTAMP_NTZ"), ("ansi.enabled", "false")]
)
def test_sparks_settings_change_no_answer(engine, setting, name, value):
    setting(f"spark.sql.{name}", value)
    naive = [NOON.replace(hour=11, minute=30), NOON.replace(minute=30)]
    assert_same(engine, stump(AtMost(NOON)), naive + [m.replace(tzinfo=UTC) for m in naive])
    for tree in [] if engine.options else [stump(AtMost(1)), stump(AtMost(NOON))]:
        with pytest.raises(engine.error, match="Cannot read 'x': 2020-13-01"):
            engine.evaluate(tree, "'2020-13-01'")


@on(["duckdb", "duckdb clean"])
@pytest.mark.parametrize("kind", ["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"])
def test_a_threshold_is_not_rounded_to_the_unit_of_a_column(engine, kind):
    tree = stump(AtMost(NOON.replace(microsecond=999_999)))
    assert engine.evaluate(tree, f"{kind} '2020-01-01 12:00:01'") == "right"
    assert engine.evaluate(tree, f"{kind} '2020-01-01 12:00:00'") == "left"


@on(EVERY)
def test_a_float32_is_the_number_that_the_databases_driver_returns(engine):
    cell = f"CAST(0.15 AS {'FLOAT' if engine.dialect == 'mysql' else 'REAL'})"
    [row] = engine.run(f"SELECT {cell}")
    assert engine.evaluate(stump(AtMost(0.15)), cell) == ft.predict(stump(AtMost(0.15)), row)


@on(EVERY)
def test_decimals_stay_exact(engine):
    assert_same(engine, stump(AtMost(0.15)), [Decimal("0.15"), Decimal("0.1501")])
    assert_same(engine, stump(AtMost(2**53)), [Decimal(2**53), Decimal(2**53 + 1)])


@on(EVERY)
def test_bytes_are_read_as_utf8_text(engine):
    template = {"duckdb": "UNHEX('{}')", "postgres": "DECODE('{}', 'hex')"}
    cell = template.get(engine.dialect, "X'{}'")
    for text in ("red", "\xe9t\xe9", "O'Brien"):
        assert engine.evaluate(stump(Equals(text)), cell.format(text.encode().hex())) == "left"


@on(["sqlite", "duckdb", "mysql", "mysql clean", "spark"])
def test_a_collation_does_not_merge_categories(engine):
    collated = {
        "sqlite": "TEXT COLLATE NOCASE",
        "duckdb": "TEXT COLLATE NOCASE.NOACCENT",
        "mysql": "VARCHAR(9) CHARSET latin1",
        "spark": "STRING COLLATE UNICODE_CI_AI",
    }
    categories = ["a", "A", "a ", "\xe1", "e"]
    rows = [(cell,) for cell in [*categories, "\xe9"] * 50]
    engine.create({"x": collated[engine.dialect]}, rows)
    sql = ft.to_sql(tree := each_its_own(categories), engine.dialect, **engine.options)
    assert engine.run(f"SELECT {sql} FROM given") == [(ft.predict(tree, row),) for row in rows]


@on(DATABASES)
def test_an_absent_column_is_an_error_and_other_columns_may_have_any_name(engine):
    others = ["w", "zone", "padding", "markers"]
    engine.create(dict.fromkeys(["x", "z", *others], "TEXT"), [("?", "NA", *others)])
    sql = ft.to_sql(stump(Equals(None), "absent"), engine.dialect)
    with pytest.raises(Exception, match="absent"):
        engine.run(f"SELECT {sql} FROM given")
    root = BinarySplit("z", AtMost(NOON), Leaf("early"), stump(AtMost(1, missing=True)).root)
    for names in (["x", "z"], ["x", "z", "_cell", *others]):
        sql = ft.to_sql(Tree(root, names), engine.dialect)
        assert engine.run(f"SELECT {sql} FROM given") == [("left",)]


@on(["postgres"])
@pytest.mark.parametrize(
    ("tree", "cell"),
    [
        (Tree(MultiwaySplit("x", {"a\\": Leaf("left")}), ["x"]), "a\\"),
        (stump(AtMost(1, missing=True)), "NA"),
        (stump(AtMost(NOON, missing=True)), "?"),
        (stump(Equals(True)), "yes"),
        (stump(Equals("(0, 10]")), "(0, 10]"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_postgres_does_not_fail_while_planning_for_a_constant(engine, tree, cell):
    sql = ft.to_sql(tree, "postgres")
    assert engine.run(f"SELECT {sql} FROM (VALUES ('{cell}')) t(x)") == [("left",)]
    assert engine.run(f"SELECT {sql} FROM (SELECT %s::TEXT) t(x)", [cell]) == [("left",)]
    engine.run(f"CREATE OR REPLACE FUNCTION f(x TEXT) RETURNS TEXT LANGUAGE SQL RETURN {sql}")
    assert engine.run(f"SELECT f('{cell}') WHERE f('{cell}') = 'left'") == [("left",)]


@on(["postgres"])
def test_postgres_reads_enums_padded_text_and_any_date_style(engine, setting):
    engine.run("CREATE TYPE time_slot AS ENUM ('am', '1')")
    assert engine.evaluate(stump(Equals("am")), "'am'::time_slot") == "left"
    assert engine.evaluate(stump(Equals("1")), "'1'::time_slot") == "left"
    assert engine.evaluate(stump(AtMost(1)), "'1'::time_slot") == "left"
    for category in ("am", "am   "):
        assert engine.evaluate(stump(Equals(category)), "'am'::CHAR(5)") == "left"
    setting("DateStyle", "'SQL, DMY'")
    cells = [date(2020, 1, 2), date(2020, 2, 1), datetime(2020, 1, 2, tzinfo=UTC), "2020-01-02"]
    for value in (date(2020, 1, 2), datetime(2020, 1, 2), "2020-01-02"):
        assert_same(engine, stump(Equals(value)), cells)


@on([f"{name} clean" for name in DATABASES])
def test_the_bare_case_can_define_a_generated_column(engine):
    by_text = BinarySplit("c", Equals("a"), Leaf(1), Leaf(2))
    sql = ft.to_sql(
        Tree(BinarySplit("x", AtMost(NOON), by_text, Leaf(3)), ["x", "c"]),
        engine.dialect,
        clean=True,
    )
    stored = "" if engine.dialect == "duckdb" else " STORED"
    engine.run("DROP TABLE IF EXISTS made")
    columns = f"x {engine.types[datetime]}, c TEXT, y INTEGER GENERATED ALWAYS AS ({sql}){stored}"
    engine.run(f"CREATE TABLE made ({columns})")
    engine.run(f"INSERT INTO made (x, c) VALUES ('{NOON}', 'a')")
    assert engine.run("SELECT y FROM made") == [(1,)]


@on(["mysql", "mysql clean"])
def test_mysql_keeps_fractions_of_a_second_and_does_without_infinity(engine):
    moments = [NOON.replace(microsecond=n) for n in (0, 500_000, 500_001)]
    assert_same(engine, stump(AtMost(moments[1])), moments)
    cells = [5.0, sys.float_info.max, -sys.float_info.max, None]
    cells += [] if engine.options else ["inf", "-Infinity"]
    for condition in (AtMost(math.inf), AtMost(-math.inf, True), OneOf({math.inf, 5})):
        assert_same(engine, stump(condition), cells)


@on(["mysql", "mysql clean"])
@pytest.mark.parametrize("mode", ["ANSI", "NO_BACKSLASH_ESCAPES", "TRADITIONAL"])
def test_mysqls_modes_change_no_answer(engine, setting, mode):
    setting("sql_mode", f"'{mode}'")
    texts = ["a\\", "a\\\\", "t\tn", "O'Brien"]
    assert_agrees(engine, each_its_own(texts), [(text,) for text in texts])
    assert_same(engine, stump(AtMost(1)), [1, 1.5] if engine.options else ["\t1\n", "NA"])


@on(DATABASES)
def test_the_expression_can_fill_a_table_filter_and_group(engine):
    rows = [("1", "2020-01-01T11:00:00Z"), ("NA", "2020-01-02"), ("2", "?")]
    engine.create({"x": "TEXT", "z": "TEXT"}, rows)
    root = BinarySplit("z", AtMost(NOON), Leaf("early"), stump(AtMost(1, missing=True)).root)
    sql = ft.to_sql(Tree(root, ["x", "z"]), engine.dialect)
    engine.run("DROP TABLE IF EXISTS made")
    engine.run(
        f"CREATE TABLE made AS SELECT {sql} AS y FROM given WHERE {sql} <> 'right' GROUP BY 1"
    )
    assert sorted(engine.run("SELECT y FROM made")) == [("early",), ("left",)]


def test_duckdb_scores_a_file_whose_yes_and_no_it_took_for_bools(tmp_path):
    rows = [("Yes", "29.85"), ("No", " "), ("Yes", " "), ("No", "100.5"), ("", "3")]
    path = tmp_path / "churn.csv"
    path.write_text("partner,charges\n" + "".join(f"{a},{b}\n" for a, b in rows))
    table = duckdb.read_csv(str(path))
    assert list(map(str, table.types)) == ["BOOLEAN", "VARCHAR"]
    charges = BinarySplit("charges", AtMost(50, missing=True), Leaf("A"), Leaf("B"))
    for condition in (Equals("No"), Equals("Yes"), OneOf({"Yes", "No", "No service"})):
        tree = Tree(BinarySplit("partner", condition, charges, Leaf("C")), ["partner", "charges"])
        assert table.select(ft.to_sql(tree)).fetchall() == [(ft.predict(tree, r),) for r in rows]


@on(["duckdb", "postgres", "spark"])
def test_a_bool_that_could_stand_for_two_categories_is_an_error(engine):
    feature = Feature("x", "categorical", categories=["Yes", "yes", "No"])
    with pytest.raises(engine.error, match="Cannot read 'x'"):
        engine.evaluate(Tree(stump(Equals("Yes")).root, [feature]), "TRUE")
