"""`memory=0` forces the queries, since a table that fits is simply fetched."""

import re
from datetime import date, datetime

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, reject
from hypothesis import strategies as st

import frozentree as ft
from frozentree._database import binning, level_growth, summaries
from frozentree._database.grids import grid_for
from frozentree._database.sources import Source
from frozentree._engine.jit import policy
from frozentree._export.sql_dialects import Dialect
from frozentree._table.typed_columns import Column
from frozentree.testing.strategies import tables
from tests.database.engines import AMOUNTS, CLASSES, VALUES, fetched, mixed, same

TABLE = mixed()
FEW = mixed(200, ["real", "whole", "flag"])
TEXT = next(name for name in VALUES if "'" in name)


@pytest.fixture
def answers(monkeypatch):
    """The result of every query."""
    seen, fetch = [], Source.fetch
    monkeypatch.setattr(Source, "fetch", lambda self: seen.append(fetch(self)) or seen[-1])
    return seen


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        (ft.id3, CLASSES),
        (ft.id3, CLASSES | {"criterion": "gain_ratio", "splits": "one_vs_rest", "max_depth": 4}),
        (ft.cart, CLASSES | {"min_leaf": 12, "costs": {"mid": 2.5}}),
        (ft.cart, {"ignore": "amount", "weights": "copies", "min_gain": 0.05, "max_depth": 4}),
        (ft.id3, {"ignore": "amount", "repeats": "copies", "max_depth": 3}),
        (ft.cart, {"ignore": "amount", "repeats": "copies", "weights": "copies", "max_depth": 3}),
        (ft.cart, CLASSES | {"categorical": True, "max_depth": 3}),
        (ft.cart, CLASSES | {"max_depth": 0}),
        (ft.regression_tree, AMOUNTS | {"max_depth": 5}),
        (ft.regression_tree, AMOUNTS | {"ignore": "label", "weights": "copies", "max_depth": 3}),
        (ft.regression_tree, AMOUNTS | {"splits": "multiway", "min_leaf": 5}),
    ],
)
def test_the_tree_is_the_one_grown_in_memory(connection, learner, options):
    there = learner(connection.from_arrow(TABLE), memory=0, **options)
    assert same(there, learner(TABLE, **options))


@given(st.data(), st.sampled_from([ft.id3, ft.cart, ft.regression_tree]))
def test_any_table_is_split_as_in_memory(data, learner):
    regression = learner is ft.regression_tree
    drawn = data.draw(tables(weights=True, regression=regression, min_rows=6, max_rows=40))
    columns = [
        *zip(*drawn.rows, strict=True),
        [*map(float, drawn.weights or [1] * len(drawn.rows))],
    ]
    try:
        table = pa.table(columns, [*"abc"[: len(columns) - 2], "y", "w"])
    except (OverflowError, pa.ArrowInvalid):  # Arrow has no type for some columns of numbers.
        reject()
    options = {
        "target": "y",
        "weights" if drawn.weights else "ignore": "w",
        "splits": data.draw(st.sampled_from(["multiway", "one_vs_rest", "subsets"])),
        "min_leaf": data.draw(st.sampled_from([None, 2])),
        "min_gain": data.draw(st.sampled_from([None, 0.05])),
    }
    if not regression:
        options["criterion"] = data.draw(st.sampled_from(["gini", "entropy", "gain_ratio"]))
    there, here = learner(duckdb.from_arrow(table), memory=0, **options), learner(table, **options)
    assert splits_of(there) == splits_of(here)


def splits_of(tree):
    return [
        (path, getattr(node, "feature", 0), getattr(node, "condition", 0))
        for path, node in ft.walk(tree)
    ]


@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_histogram_search_finds_the_same_tree_plain_and_compiled(connection, is_compiled):
    options = CLASSES | {"criterion": "gain_ratio", "max_depth": 3}
    here = ft.cart(TABLE, **options)
    with policy.compiled(is_compiled):
        assert same(ft.cart(connection.from_arrow(TABLE), memory=0, **options), here)


@pytest.mark.parametrize("name", VALUES)
def test_each_kind_of_column_splits_as_in_memory(connection, name):
    table = mixed(60, [name])
    there = ft.cart(connection.from_arrow(table), memory=0, **CLASSES)
    assert same(there, ft.cart(table, **CLASSES))


def test_types_that_only_duckdb_has_are_read_as_their_arrow_columns(connection):
    connection.sql("CREATE TYPE size AS ENUM ('10', '2', '3')")
    relation = connection.sql("""
        SELECT CAST(['10', '2', '3'][n % 3 + 1] AS size) AS size,
            ['a', 'A', 'b', 'B'][n % 4 + 1] COLLATE nocase AS letter,
            CAST(n % 5 / 10 AS FLOAT) AS single,
            TIMESTAMPTZ '2020-01-01 10:00:00+09' + TO_HOURS(n % 7) AS zoned,
            n % 3 + n % 4 % 2 + n % 5 // 3 + n % 7 // 4 AS y
        FROM range(420) AS numbers(n)""")
    for learner, memory in (ft.cart, 0), (ft.regression_tree, 100_000):
        options = {"min_leaf": 10}
        assert same(
            learner(relation, memory=memory, **options), learner(fetched(relation), **options)
        )


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)],
        [(0, 0, 1e9), (1, 0, 1e9), (2, 0, 1e9 + 1), (3, 0, 1e9 + 1)],
        [(0, 0, 0.0), (1, 0, 0.0), (2, 0, 1e-9), (3, 0, 1e-9)],
        [(0, 0, 0.0), (1, 0, 1e-30), (2, 0, 1e9), (3, 0, 1e9)],
        [(0, 0, 0.0), (1, 0, 1e-200), (2, 0, 5e-200), (3, 0, 5e-200)],
        [(0, 0, 3.3), (1, 0, 3.3), (2, 0, 3.3)],
    ],
)
def test_awkward_targets_split_as_in_memory(connection, rows):
    table = pa.table(list(zip(*rows, strict=True)), ["a", "b", "y"])
    assert same(
        ft.regression_tree(connection.from_arrow(table), memory=0, target="y"),
        ft.regression_tree(table, target="y"),
    )


@pytest.mark.parametrize(
    ("learner", "options"), [(ft.cart, CLASSES), (ft.regression_tree, AMOUNTS)]
)
def test_the_rows_that_are_left_are_fetched_once_they_fit(connection, answers, learner, options):
    table = mixed(300, ["real", "whole", TEXT, "day", "spelt", "huge"])
    easy = table.slice(0, 1).set_column(0, "real", pa.array([-9.0]))
    table = pa.concat_tables([table, easy.take([0] * 700)])
    there = learner(connection.from_arrow(table), memory=32 * 10 * 400, **options)
    assert same(there, learner(table, **options))
    assert sum(250 < len(answer) <= 400 and "_ft_5" in answer.column_names for answer in answers)
    assert max(map(len, answers)) < len(table)


def test_a_wide_level_is_fetched_in_batches(connection, answers, monkeypatch):
    monkeypatch.setattr(level_growth, "WIDEST", 2)
    there = ft.cart(connection.from_arrow(FEW), memory=32 * 7 * 60, **CLASSES)
    assert same(there, ft.cart(FEW, **CLASSES))
    batches = [a for a in answers if a.column_names[:3] == ["_ft_label", "_ft_weight", "_ft_0"]]
    assert len(batches) > 1
    assert max(map(len, batches)) <= 60


def test_count_tables_too_large_for_one_query_take_several(connection, monkeypatch):
    monkeypatch.setattr(level_growth, "MOST_GROUPS", 130)
    there = ft.cart(connection.from_arrow(FEW), memory=0, max_depth=4, **CLASSES)
    assert same(there, ft.cart(FEW, max_depth=4, **CLASSES))


def test_a_table_that_fits_is_fetched_in_one_piece(connection, answers):
    options = CLASSES | {"max_leaves": 9}
    assert same(ft.cart(connection.from_arrow(FEW), **options), ft.cart(FEW, **options))
    assert [len(answer) for answer in answers] == [0, 1, 1, len(FEW)]


def test_start_is_kept_and_grown_further(connection):
    start = ft.MultiwaySplit("whole", {1: ft.Leaf("low"), 99: ft.Leaf("mid")})
    options = CLASSES | {"start": start, "max_depth": 3}
    there = ft.cart(connection.from_arrow(FEW), memory=0, **options)
    assert same(there, ft.cart(FEW, **options))


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ("EXP(n / 200)", float),
        ("n * n", float),
        ("CAST(n / 8 AS TEXT)", float),
        ("1152921504606846976 + 10 * n", int),
        ("DATE '1965-01-01' + CAST(n AS INTEGER)", date),
        ("TIMESTAMP '2020-01-01' + TO_MINUTES(n)", datetime),
    ],
)
def test_a_column_of_many_values_is_cut_close_to_its_best_threshold(connection, column, kind):
    relation = connection.sql(f"""
        SELECT CASE WHEN n % 50 > 0 THEN {column} END AS x, n > 1321 AND n % 50 > 0 AS y
        FROM range(4000) AS numbers(n)""")
    tree = ft.cart(relation, memory=0, bins=256)
    assert type(tree.root.condition.threshold) is kind
    assert tree.root.condition.missing
    assert 0.99 < ft.evaluate(tree, fetched(relation)).accuracy < 1
    assert tree == ft.refit(tree, fetched(relation))


@pytest.mark.parametrize("column", ["IF(n % 3, n / 4000, -999)", "IF(n = 9, 1e300, n)", "1.1**n"])
def test_sentinels_and_outliers_crowd_no_bin(connection, column):
    values = connection.sql(f"SELECT {column} AS x FROM range(4000) AS numbers(n)")
    x = values.fetchnumpy()["x"]
    grid = grid_for(
        Column(ft.Feature("x", "numeric"), x), np.ones(4000), 200, "x", Dialect("duckdb")
    )
    bins = values.project(f"{grid.sql} AS bin").fetchnumpy()["bin"]
    assert bins.tolist() == np.searchsorted(grid.edges, x).tolist()
    assert np.bincount(bins[x != -999]).max() <= 4 * 4000 / 200 + 1
    assert len(grid.edges) < 1.25 * 200


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30),
    st.lists(st.floats(allow_nan=False), max_size=10),
    st.integers(2, 20),
)
@example([-1.0, 1e300], [1e-300], 2)
@example([-1e-300, 1e300], [0.0], 2)
def test_sql_puts_any_number_in_the_bin_that_the_edges_give(sample, others, bins):
    column = Column(ft.Feature("x", "numeric"), np.array(sample))
    grid = grid_for(column, np.ones(len(sample)), bins, "x", Dialect("duckdb"))
    x = [*sample, *others, *grid.edges]
    found = duckdb.from_arrow(pa.table({"x": x})).project(f"{grid.sql} AS bin").fetchnumpy()["bin"]
    assert found.tolist() == np.searchsorted(grid.edges, x).tolist()


def test_short_columns_of_one_type_share_a_query_for_their_values(connection, answers, monkeypatch):
    cells = np.random.default_rng(0).integers(4, size=(41, 50))
    table = pa.table(list(cells), ["place", "cell", "id", *(f"x{at}" for at in range(38))])
    here = ft.cart(table, max_depth=2)
    for stacked_cells, queries in (41 * 50, 1), (20 * 50, 3), (1, 41):
        monkeypatch.setattr(binning, "STACKED_CELLS", stacked_cells)
        answers.clear()
        assert same(ft.cart(connection.from_arrow(table), max_depth=2, memory=0), here)
        assert sum("minus_rows" in answer.column_names for answer in answers) == queries


def test_fetched_rows_are_split_exactly_whatever_the_bins(connection):
    relation = connection.sql("SELECT SIN(n) AS x, SIN(n) > 0.3 AS y FROM range(999) AS numbers(n)")
    tree = ft.cart(relation, bins=8, memory=32 * 5 * 900)
    assert ft.depth(tree) == 2
    assert ft.evaluate(tree, relation).accuracy == 1


def test_bins_is_the_most_values_that_are_split_exactly(connection):
    relation = connection.sql("SELECT n * 3 AS x, n > 40 AS y FROM range(100) AS numbers(n)")
    assert ft.cart(relation, memory=0, bins=100, categorical="y").root.condition.threshold == 121.5
    assert ft.cart(relation, memory=0, bins=99, categorical="y").root.condition.threshold != 121.5


def test_a_sampled_table_keeps_its_rare_values_and_ignores_row_order(connection):
    relation = connection.sql("""
        SELECT SIN(n) AS x, CASE WHEN n = 77 THEN 'rare' WHEN n % 99 = 0 THEN 'some' END AS tag,
            CASE WHEN n = 5 THEN 'odd' WHEN SIN(n) > 0.3 THEN 'yes' ELSE 'no' END AS y
        FROM range(170000) AS numbers(n)""")
    tree = ft.cart(relation, memory=0, max_depth=1)
    assert tree.features[1].categories == ("rare", "some")
    assert tree.root.stats.per_class["odd"] == 1
    assert tree.root.condition.threshold == pytest.approx(0.3, abs=0.01)
    assert tree == ft.cart(relation.order("x"), memory=0, max_depth=1)


@pytest.mark.parametrize(
    ("learner", "options"), [(ft.id3, CLASSES), (ft.cart, CLASSES), (ft.regression_tree, AMOUNTS)]
)
def test_evaluate_and_refit_agree_with_memory(connection, learner, options):
    tree, new = learner(TABLE.slice(0, 60), max_depth=3, **options), mixed(seed=1)
    relation = connection.from_arrow(new)
    for weights in None, "copies":
        there = ft.evaluate(tree, relation, weights=weights, memory=0)
        here = ft.evaluate(tree, new, weights=weights)
        assert (there.weight, there.confusion) == (here.weight, here.confusion)
        assert there.unseen == here.unseen
        assert dict(there.scores) == pytest.approx(dict(here.scores), rel=1e-12)
        refitted = ft.refit(tree, relation, weights=weights, memory=0)
        assert same(refitted, ft.refit(tree, new, weights=weights))
    assert ft.evaluate(tree, relation) == ft.evaluate(tree, new)
    assert ft.refit(tree, relation) == ft.refit(tree, new)


@pytest.mark.parametrize("learner", [ft.cart, ft.id3, ft.regression_tree])
@pytest.mark.parametrize(
    ("seen", "new"), [("bcd", ["a", "z", " C", "d", "NA", None]), ([2, 3, 4], [1, 9, 3, None])]
)
def test_unseen_categories_are_counted_as_in_memory(connection, learner, seen, new):
    train = pa.table({"x": [*seen, None] * 2, "y": [0, 1, 1, 1] * 2})
    tree = learner(train, categorical="x")
    table = pa.table({"x": [*seen, *new], "y": [1] * (len(seen) + len(new))})
    there = ft.evaluate(tree, connection.from_arrow(table), memory=0)
    assert there.unseen == ft.evaluate(tree, table).unseen == 2


def test_many_different_targets_are_summed_up_by_their_moments(connection, monkeypatch):
    monkeypatch.setattr(summaries, "MOST_GROUPS", 0)
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=200)
    table = pa.table({"x": x, "w": rng.random(200), "y": 1e6 + x * rng.random(200) + 0.1})
    relation, tree = connection.from_arrow(table), ft.regression_tree(table, weights="w")
    there = ft.regression_tree(relation, weights="w", memory=0)
    for (path, ours), (same_path, theirs) in zip(ft.walk(there), ft.walk(tree), strict=True):
        assert path == same_path
        assert ours.stats.mean == pytest.approx(theirs.stats.mean, rel=1e-14)
        assert ours.stats.variance == pytest.approx(theirs.stats.variance, rel=1e-8, abs=0)
    scores = ft.evaluate(tree, relation, weights="w", memory=0).scores
    assert dict(scores) == pytest.approx(dict(ft.evaluate(tree, table, weights="w").scores))


def test_a_category_with_no_branch_fails_evaluate_and_gets_a_leaf_from_refit(connection):
    tree = ft.Tree(ft.MultiwaySplit("x", {"a": ft.Leaf("no")}), ["x"])
    relation = connection.sql("FROM (VALUES ('a', 'no'), ('b', 'new'), ('c', 'new')) AS t(x, y)")
    with pytest.raises(ft.DataError, match="branches only for 'a'"):
        ft.evaluate(tree, relation, memory=0)
    refitted = ft.refit(tree, relation, memory=0, costs={"new": 2})
    assert refitted == ft.refit(tree, fetched(relation), costs={"new": 2})


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("['1,5', '2,5'][n % 2 + 1] AS x, n % 2 AS y", {}, "decimal commas.*: a row is"),
        ("NULLIF(n % 2, 0) AS x, n AS z, NULLIF(n % 2, 0) AS y", {"ignore": "z"}, "missing label"),
        ("NULL AS x, '?' AS y", {}, "no rows that are not empty"),
        ("n % 3 AS x, n - 1 AS r, n % 2 AS y", {"repeats": "r"}, "'r' has a repeat that is neg"),
        ("n % 3 AS x, NULLIF(n % 3, 2) AS y", {}, "missing label: a row is empty"),
        ("n % 3 AS x, n / 7 AS y", {}, "Use regression_tree"),
        ("n % 3 AS x, n - 1 AS w, n % 2 AS y", {"weights": "w"}, "'w' has a weight that is neg"),
        ("n % 3 AS x, 0 AS w, n % 2 AS y", {"weights": "w"}, "Every weight is zero"),
        ("'id' || n AS x, n % 2 AS y", {"categorical": "x"}, "over 10,000 categories"),
    ],
)
def test_the_column_rules_refuse_what_they_refuse_in_memory(connection, columns, options, message):
    relation = connection.sql(f"SELECT {columns} FROM range(10001) AS numbers(n)")
    with pytest.raises(ft.DataError, match=message):
        ft.cart(relation, memory=0, **options)


def test_a_missing_target_an_empty_table_and_absent_columns_are_refused(connection):
    relation = connection.sql("SELECT n % 3 AS x, NULLIF(n, 5) AS y FROM range(9) AS numbers(n)")
    with pytest.raises(ft.DataError, match="'y' has a missing target"):
        ft.regression_tree(relation, memory=0)
    with pytest.raises(ft.DataError, match="no rows"):
        ft.cart(relation.limit(0), memory=0)
    split = ft.BinarySplit("z", ft.AtMost(1), ft.Leaf(0), ft.Leaf(1))
    with pytest.raises(ft.DataError, match="tests 'z'"):
        ft.evaluate(ft.Tree(split, ["z"]), relation)
    with pytest.raises(ft.DataError, match="labels should be in 'q'"):
        ft.refit(ft.Tree(ft.Leaf(0), ["x"], "q"), relation)


@pytest.mark.parametrize(
    "options", [{"max_leaves": 4}, {"y": [1]}, {"repeats": [1]}, {"features": ["a"]}, {"bins": 1}]
)
def test_an_option_that_cannot_work_is_refused_by_name(connection, options):
    with pytest.raises(ft.OptionError, match=rf"\b{next(iter(options))}\b"):
        ft.cart(connection.from_arrow(FEW), memory=0, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda table, **options: ft.c45(table, **CLASSES, **options),
        lambda table, **options: ft.tune(table, **CLASSES, **options),
        lambda table, **options: ft.rank_splits(table, weights="copies", **options),
        lambda table, **options: ft.best_split(table, 1, **options),
        lambda table, **options: ft.information_gain(table, "flag", **options),
        lambda table, **options: ft.prune_reduced_error(ft.cart(FEW[:99]), table, **options),
    ],
)
def test_the_other_learners_fetch_a_table_that_fits_and_refuse_any_other(connection, call):
    relation = connection.from_arrow(FEW)
    assert call(relation) == call(FEW)
    with pytest.raises(ft.DataError, match=r"200 rows.*memory=.*id3, cart") as refusal:
        call(relation, memory=1000)
    enough = int(re.search(r"memory=([\d_]+)", str(refusal.value))[1])
    assert call(relation, memory=enough) == call(FEW)


def test_a_column_named_as_a_query_names_its_own_is_refused(connection):
    relation = connection.sql("SELECT n AS x, n % 2 AS _ft_0, n % 2 AS y FROM range(9) AS t(n)")
    with pytest.raises(ft.DataError, match="Rename '_ft_0'"):
        ft.cart(relation, memory=0)


def test_a_polars_lazy_frame_is_pointed_to_duckdb():
    with pytest.raises(ft.WrongTypeError, match=r"(?s)collect.*DuckDB"):
        ft.cart(pytest.importorskip("polars").from_arrow(FEW).lazy())


def test_a_failed_query_raises_and_leaves_nothing_behind(connection):
    def state():
        kinds = "tables", "views", "settings"
        return [connection.sql(f"FROM duckdb_{kind}()").fetchall() for kind in kinds]

    good = connection.sql("SELECT n % 5 AS x, n % 2 AS y FROM range(99) AS numbers(n)")
    before = state()
    with pytest.raises(ft.DataError, match=r"failed in DuckDB.*broken"):
        ft.cart(good.project("CASE WHEN x = 3 THEN ERROR('broken') ELSE x END AS x, y"), memory=0)
    assert ft.cart(good, memory=0) == ft.cart(fetched(good))
    assert state() == before


def test_a_table_that_changes_between_queries_is_refused(connection):
    relation = connection.sql("SELECT RANDOM() AS x, n % 2 AS y FROM range(99) AS numbers(n)")
    with pytest.raises(ft.DataError, match="hold still"):
        ft.cart(relation, memory=0)


def test_progress_shows_a_bar(connection, capsys):
    ft.cart(connection.from_arrow(FEW), memory=0, max_depth=2, progress=True, **CLASSES)
    assert "200/200" in capsys.readouterr().err


def test_a_column_with_the_values_of_the_target_in_other_rows_is_no_leak(connection):
    query = "SELECT n % 2 AS x, n // 2 % 2 AS y FROM range(1024) AS t(n)"
    assert ft.cart(connection.sql(query), memory=0) == ft.cart(connection.sql(query))
