"""DuckDB's columns, of every type and however they are spelt, are read as they are in memory."""

import pytest

import frozentree as ft
from frozentree._database import binning
from tests.database.engines import fetched, same

COLUMNS = [
    "['a', 'A', 'b', 'B', 'á'][k + 1] COLLATE nocase",
    "['a', 'A', 'b', 'B', 'á'][k + 1] COLLATE noaccent",
    "CAST('00000000-0000-0000-0000-00000000000' || k AS UUID)",
    "CAST('1969-12-31 23:59:59.00000' || k || '999' AS TIMESTAMP_NS)",
    "CAST(TIMESTAMP '1969-12-31' + TO_HOURS(k) AS TIMESTAMP_S)",
    "CAST(DATE '2020-01-01' + k AS TIMESTAMP_MS)",
    "TIMESTAMPTZ '2020-03-29 00:00:00+00' + TO_HOURS(k)",
    "TIMESTAMPTZ '2020-03-27 00:00:00+00' + TO_HOURS(24 * k)",
    "CAST(k / 10 AS DECIMAL(4, 2))",
    "CAST('0.' || REPEAT(CAST(k AS TEXT), 30) AS DECIMAL(38, 30))",
    "CAST(k - 2 AS HUGEINT)",
    "CAST('1' || REPEAT('0', 30) || k AS HUGEINT)",
    "CAST('1' || REPEAT('0', 18) || k AS UBIGINT)",
    "CAST(k AS UHUGEINT)",
    "CAST(k / 10 AS FLOAT)",
    "CAST(['10', '2', ' x', 'NA', 'None'][k + 1] AS ENUM('2', 'unused', '10', ' x', 'NA', 'None'))",
    "ENCODE(['a', 'é', 'it''s', ' a', '\\'][k + 1])",
    "TO_JSON(['a', 'b', 'c', 'd', 'e'][k + 1])",
    "['1', ' 1.0', '2e1', '007', '-3'][k + 1]",
    "['2020-01-01', ' 2020-01-02', '2020-01-02', '1960-01-01', '2021-01-01'][k + 1]",
    "['2020-01-01T10:00', '2020-01-01 10:00+01:00', '2020-01-01 10:00:00.5'][k % 3 + 1]",
    "['a', ' a', 'None', 'b' || CHR(160), 'c'][k + 1]",
    "['TRUE', 'true', 'no', 'F', 'T'][k + 1]",
]
ONLY_FEATURES = [
    "['1', 'NA', ' ? ', '', '2.5'][k + 1]",
    "['a', 'NA', 'n/a', ' ', 'None'][k + 1]",
    "['2020-01-01', 'null', '2020-01-02'][k + 1]",
    "CAST(NULL AS INTEGER[])",
]
SETTINGS = [
    "TimeZone = 'Europe/Oslo'",
    "default_collation = 'nocase'",
    "arrow_output_version = '1.4'; SET produce_arrow_string_view = true",
    "arrow_lossless_conversion = true",
]


def table_of(connection, columns, rows=60):
    numbers = f"SELECT n, CAST(n % 5 AS INTEGER) AS k FROM range({rows}) AS numbers(n)"
    return connection.sql(f"SELECT {columns} FROM ({numbers})")


def assert_as_in_memory(relation, learner=ft.cart, rows=None, **options):
    """By queries alone, by fetching the last rows, and by fetching all."""
    rows = fetched(relation) if rows is None else rows
    here = learner(rows, **options)
    for memory in 0, 32 * 5 * 40, None:
        assert same(learner(relation, memory=memory, **options), here)
    assert same(ft.refit(here, relation, memory=0), ft.refit(here, rows))
    assert ft.evaluate(here, relation, memory=0).confusion == ft.evaluate(here, rows).confusion


@pytest.mark.parametrize("column", COLUMNS + ONLY_FEATURES)
@pytest.mark.parametrize("categorical", [None, "x"])
def test_a_feature_gives_the_tree_grown_in_memory(connection, column, categorical):
    connection.sql(f"SET {SETTINGS[0]}")
    relation = table_of(connection, f"CASE WHEN n > 1 THEN {column} END AS x, k % 3 AS y")
    assert_as_in_memory(relation, categorical=categorical)


@pytest.mark.parametrize("column", COLUMNS)
def test_labels_give_the_tree_grown_in_memory(connection, column):
    connection.sql(f"SET {SETTINGS[0]}")
    assert_as_in_memory(table_of(connection, f"n % 10 AS x, {column} AS y"), categorical="y")


@pytest.mark.parametrize("setting", SETTINGS[1:])
@pytest.mark.parametrize(
    "column",
    ["['a', 'A', 'b', 'B', 'c'][k + 1]", "k > 2", COLUMNS[2], COLUMNS[10], *COLUMNS[15:17]],
)
def test_the_settings_of_a_connection_change_nothing(connection, setting, column):
    relation = table_of(connection, f"{column} AS x, ['a', 'A', 'b'][k % 3 + 1] AS y")
    rows = fetched(relation)
    connection.sql(f"SET {setting}")
    assert_as_in_memory(relation, rows=rows)


@pytest.mark.parametrize(
    "column",
    [
        "CAST(k + 0.1 AS DECIMAL(20, 1))",
        "CAST(k AS HUGEINT)",
        "k > 1",
        "' ' || k || CHR(160)",
        "['yes', 'no'][k % 2 + 1]",
    ],
)
def test_weights_and_regression_targets_may_be_of_any_type_that_holds_numbers(connection, column):
    relation = table_of(connection, f"n % 10 AS x, {column} AS amount, n % 3 AS y")
    assert_as_in_memory(relation, ft.regression_tree, target="amount")
    there, here = (ft.cart(t, weights="amount", memory=0) for t in (relation, fetched(relation)))
    assert ft.without_stats(there) == ft.without_stats(here)
    assert there.root.stats.weight == pytest.approx(here.root.stats.weight)


@pytest.mark.parametrize(
    "column",
    [
        "CAST(n / 7 AS DECIMAL(38, 20))",
        "CAST('1' || REPEAT('0', 30) AS HUGEINT) * n",
        "CAST(TIMESTAMP '1969-12-31 23:59:00' + TO_SECONDS(n) AS TIMESTAMP_NS)",
        "TIMESTAMPTZ '2020-03-28 00:00:00+00' + TO_HOURS(n)",
        "' ' || DATE '2020-01-01' + CAST(n AS INTEGER)",
    ],
)
def test_a_column_that_is_cut_into_ranges_routes_its_rows_as_predict_does(connection, column):
    connection.sql(f"SET {SETTINGS[0]}")
    relation = table_of(connection, f"{column} AS x, n > 121 AS y", 400)
    tree = ft.cart(relation, memory=0, bins=64)
    assert tree == ft.refit(tree, fetched(relation))
    assert ft.evaluate(tree, relation, memory=0).accuracy > 0.97


@pytest.mark.parametrize("memory", [0, None])
@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("IF(n = 7, 'infinity'::DATE, DATE '2020-01-01' + k)", "'x' holds 'infinity'"),
        ("IF(n = 7, '-infinity'::TIMESTAMP_NS, '2020-01-01')", "'x' holds '-infinity'"),
        ("DATE '9999-12-29' + k", "years go from 1 to 9999"),
        ("[k]", "'x'.*cannot be a cell"),
        ("{'a': k}", "'x'.*cannot be a cell"),
        ("TO_DAYS(k)", "'x'.*cannot be a cell"),
        ("MAKE_TIME(k, 0, 0)", "'x'.*cannot be a cell"),
        ("'\\xFF'::BLOB", "not UTF-8"),
    ],
)
def test_what_cannot_be_a_cell_is_refused_unless_it_is_ignored(connection, column, message, memory):
    relation = table_of(connection, f"{column} AS x, k, k % 2 AS y")
    with pytest.raises(ft.FrozenTreeError, match=message):
        ft.cart(relation, memory=memory)
    assert ft.cart(relation, memory=memory, ignore="x").root.feature == "k"


def test_an_infinite_date_is_refused_after_it_is_fetched_too(connection):
    with pytest.raises(ft.DataError, match="'x' has a date out of range"):
        ft.cart(fetched(table_of(connection, "'infinity'::DATE AS x, k % 2 AS y")))


@pytest.mark.parametrize(
    ("learner", "options"),
    [(ft.cart, {"ignore": "w"}), (ft.regression_tree, {"weights": "w"})],
)
def test_wholly_empty_rows_are_skipped(connection, learner, options):
    filled = table_of(connection, "'c' || k AS x, k / 1 AS z, k + 1 AS w, k % 3 AS y")
    relation = filled.union(table_of(connection, "[' ', 'NA'][k + 1], 'NaN'::DOUBLE, NULL, NULL"))
    assert_as_in_memory(relation, learner, **options)
    assert learner(relation, memory=0, **options) == learner(filled, **options)


@pytest.mark.parametrize("memory", [0, None])
def test_a_row_with_no_label_is_not_empty_if_an_unread_column_is_filled(connection, memory):
    relation = table_of(connection, "2 * NULLIF(k, 0) AS x, 'note' AS z, NULLIF(k, 0) AS y")
    tree = ft.cart(relation.filter("y > 0"), ignore="z")
    with pytest.raises(ft.DataError, match="missing label"):
        ft.cart(relation, ignore="z", memory=memory)
    with pytest.raises(ft.DataError, match="missing label"):
        ft.evaluate(tree, relation, memory=memory)


@pytest.mark.parametrize("most_categories", [20, 200, 10_000])
def test_identifiers_are_left_out_whether_or_not_they_are_sampled(
    connection, monkeypatch, most_categories
):
    monkeypatch.setattr(binning, "MOST_CATEGORIES", most_categories)
    columns = """
        'c' || HASH(n) || 'x' || CHR(97 + k) || MD5(n::TEXT) AS name, MD5(n::TEXT)::UUID AS key,
        n + 1 AS index, 7 * n AS user_id, IF(k = 0, MD5(n::TEXT), '?') AS note,
        7 * n AS amount, 7 * GREATEST(n, 1) AS shop_id, k > 2 AS y"""
    relation, options = table_of(connection, columns, 1000), {"max_depth": 0, "bins": 20}
    with pytest.warns(ft.FrozenTreeWarning) as warned:
        there = ft.cart(relation, memory=0, **options)
    assert ["'name', 'key', 'index', 'user_id', 'note'." in str(w.message) for w in warned] == [
        True
    ]
    with pytest.warns(ft.FrozenTreeWarning):
        assert there == ft.cart(fetched(relation), **options)


def test_text_that_repeats_outside_the_sample_is_no_identifier(connection, monkeypatch):
    monkeypatch.setattr(binning, "MOST_CATEGORIES", 20)
    relation = table_of(connection, "MD5((n // 2)::TEXT) AS x, n, k > 2 AS y", 5000)
    with pytest.raises(ft.DataError, match="'x' has over 20 categories"):
        ft.cart(relation, memory=0, bins=20, numeric="n")


def test_a_table_of_so_few_different_rows_that_none_is_sampled_is_still_read(connection):
    relation = table_of(connection, "IF(k > 2, 'a', 'b') AS x, k > 2 AS y", 2_000_000)
    assert ft.cart(relation, memory=0).root.stats.per_class == {False: 1.2e6, True: 0.8e6}


def test_names_are_matched_past_padding(connection):
    tree = ft.cart(table_of(connection, "k AS x, k % 2 AS y"))
    relation = table_of(connection, 'k AS " x", k % 2 AS "y "')
    assert ft.refit(tree, relation, memory=0) == tree
    assert_as_in_memory(relation, target="y")
