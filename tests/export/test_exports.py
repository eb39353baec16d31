"""Every export agrees with predict or fails loudly, as shown by really running it."""

import math
import subprocess
import sys
from datetime import date, datetime

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, BinarySplit, Equals, Leaf, MultiwaySplit, OneOf, Tree
from frozentree.testing import strategies
from tests.export import engines
from tests.export.engines import (
    ALL,
    DATABASES,
    READERS,
    assert_agrees,
    assert_numbers_leaves,
    on,
    staircase,
    stump,
)


def can_hold(engine, tree, row):
    """Whether the row can be handed to the engine without being rounded or taken for a gap."""
    if isinstance(engine, engines.Onnx):
        types = {i.name: i.type.tensor_type.elem_type for i in ft.to_onnx(tree).graph.input}
        cells = [(f, c) for f, c in zip(tree.features, row, strict=True) if f.holds == "number"]
        fits = {7: engines.fits_int64, 11: engines.fits_double}
        spelt_like_gaps = {"None", "nan", "<NA>"} & set(row)
        return not spelt_like_gaps and all(fits[types[f.name]](cell) for f, cell in cells)
    return isinstance(engine, engines.Python) or all(map(engine.holds, row))


REFUSALS = ["cannot tell", "no integer as large", "no double equals", "neither holds", "past 2**63"]
REFUSALS += ["mysql cannot name", "inf for mysql", "too near infinity"]


@on(ALL)
@given(data=st.data())
def test_an_export_agrees_with_predict_on_arbitrary_trees_and_rows(engine, data):
    tree = data.draw(strategies.trees())
    assume(len({feature.name.lower() for feature in tree.features}) == len(tree.features))
    rows = data.draw(st.lists(strategies.rows(tree), min_size=4, max_size=8))
    try:
        rows = [row for row in rows if can_hold(engine, tree, row)]
        assume(rows)
        assert_agrees(engine, tree, rows)
    except ft.FormatError as refusal:
        assume(not any(reason in str(refusal) for reason in REFUSALS))
        raise
    if not isinstance(engine, engines.Python):
        assert_numbers_leaves(engine, tree, rows)


@on([f"{name} clean" for name in DATABASES])
@given(data=st.data())
def test_the_bare_case_agrees_on_clean_columns(engine, data):
    finite = engine.dialect == "mysql"
    cells = {**strategies.CELLS, "number": st.floats(allow_nan=False, allow_infinity=not finite)}
    tree = data.draw(strategies.trees(cells=cells, names=st.sampled_from(["select", *"ab\"'`\\"])))
    rows = st.lists(strategies.rows(tree, cells=cells), min_size=4, max_size=8)
    rows = [row for row in data.draw(rows) if can_hold(engine, tree, row)]
    assume(rows)
    assert_agrees(engine, tree, rows)


@on(["sqlite", "sqlite clean"])
@pytest.mark.parametrize("day", [date(2024, 3, 1), datetime(2024, 3, 1, 12)], ids=str)
def test_a_test_of_a_time_below_many_levels_fits_in_sqlites_parser(engine, day):
    node = MultiwaySplit("day", {day: Leaf("a"), None: Leaf("b")})
    for at in range(6):
        node = BinarySplit("x", AtMost(at), node, node)
    assert_agrees(engine, Tree(node, ["x", "day"]), [(0.0, day), (9.0, None)])


@on(ALL)
def test_a_tree_of_depth_1499_runs(engine):
    assert_agrees(engine, staircase(1499), [(x,) for x in [*range(1500), None]])


@on(ALL)
def test_depth_does_not_nest_whichever_branch_it_hangs_from(engine):
    node = Leaf(-1)
    for at in range(300):
        node = BinarySplit("x", AtMost(at, missing=True), node, Leaf(at))
        node = MultiwaySplit("c", {"on": node, f"off{at}": Leaf(1000 + at)}, Leaf(2000 + at))
    rows = [(x, c) for x in (-1, 0.5, 150, 400, None) for c in ("on", "off299", "off0", None)]
    assert_agrees(engine, Tree(node, ["x", "c"], ft.Target("y")), rows)


@on(ALL)
@pytest.mark.parametrize(
    ("condition", "cells"),
    [
        (AtMost(4.75, missing=True), [1.5, math.nan, None, 8.0, math.inf, -math.inf]),
        (AtMost(0.15), [0.15, math.nextafter(0.15, 1), math.nan, None]),
        (AtMost(2**53), [2**53, 2**53 + 1, None]),
        (AtMost(2**53 + 1), [2**53 + 1, 2**53 + 2]),
        (OneOf({2**53 + 1, 7}), [2**53, 2**53 + 1, 2**53 + 2, 7]),
        (AtMost(1 + 2**-52), [1 + 2**-52, 1 + 2**-51]),
        (AtMost(1.35e308), [1e308, 1.35e308, 1.7e308]),
        (Equals(0), [0.0, -0.0, 5e-324]),
        (OneOf({1, 2, 3}), [1, 1.5, 33, 0, -1, None]),
        (OneOf({"red", None}), ["red", "Red", "blue", "", " ", "\t\n", "\u3000\xa0\x1f", None]),
        (OneOf({"None", "NA", "nan"}), ["None", "NA", "nan", "null", None]),
        (OneOf({"O'Brien", "a\\", "${x}", "%s"}), ["O'Brien", "a\\", "a\\\\", "${x}", "%s"]),
    ],
    ids=repr,
)
def test_cells_at_the_edges_go_the_way_they_go_in_predict(engine, condition, cells):
    tree = stump(condition, 'R&D <"x">')
    holds = getattr(engine, "holds", lambda cell: True)
    assert_agrees(engine, tree, [(cell,) for cell in cells if holds(cell)])


@on(ALL)
@pytest.mark.parametrize(
    "name", ["True", "false", "null", "rowid", "a.b", "*", "{x}", "x:1", " x", "w", "_cell"]
)
def test_a_name_that_means_something_to_the_engine_is_only_a_name(engine, name):
    assert_agrees(engine, stump(AtMost(1), name), [(1,), (2,)])


NOON = datetime(2024, 3, 3, 12)
MOMENTS = ["2024-03-03T12:00", "2024-03-03 12:00:00.000001", "2024-03-03 11:59:59.9999", "?"]
MOMENTS += ["2024-03-03T23:30:00-05:00", "2024-03-03T14:00:00.5+02:00", "2024-03-03T12:00:00Z"]


@on(READERS)
@pytest.mark.parametrize(
    ("condition", "cells"),
    [
        (AtMost(5.1), ["5.1", " 5.2 ", "+.5", "1E1", "10", "-inf", "Infinity"]),
        (AtMost(5.1, missing=True), ["", " ", "\t", "?", "NA", "n/a", "NaN", " null "]),
        (AtMost(2**53), [str(2**53), str(2**53 + 1), f"{2**53 + 1}.0", 2.0**53, 2.0**53 + 2]),
        (OneOf({"4", "4.5", "many", None}), [4, 4.0, 4.5, 5, 4.25, math.nan]),
        (Equals(True), [True, False, "true", " FALSE ", "?", None]),
        (AtMost(NOON), [*MOMENTS, "2024-03-03", date(2024, 3, 3), date(2024, 3, 4)]),
        (AtMost(NOON.date()), [*MOMENTS, NOON, datetime(2024, 3, 3, 23, 59, 59, 999999)]),
    ],
    ids=repr,
)
def test_a_cell_of_another_type_is_read_as_in_training(engine, condition, cells):
    tree = stump(condition)
    assert_agrees(engine, tree, [(cell,) for cell in cells if can_hold(engine, tree, [cell])])


@on(READERS)
@pytest.mark.parametrize(
    ("condition", "cell"),
    [
        *[(AtMost(5), cell) for cell in ("12 kg", "abc", "1,5", "-", "e")],
        *[(AtMost(NOON), cell) for cell in ("now", "2024-02-30", "3/3/2024", 20240303)],
        (Equals("(0, 10]"), 2),
        (Equals(True), "maybe"),
        (Equals(True), 2),
    ],
    ids=repr,
)
def test_a_cell_that_predict_refuses_stops_the_export_too(engine, condition, cell):
    with pytest.raises(ft.DataError):
        ft.predict(stump(condition), (cell,))
    with pytest.raises(engine.error):
        engine.answers(stump(condition), [(cell,)])


@on(["onnx"])
@pytest.mark.parametrize(("value", "cell"), [("(0, 10]", "2"), (True, 2.0)])
def test_onnx_stops_at_a_cell_that_predict_refuses(engine, value, cell):
    with pytest.raises(engine.error, match="'x'"):
        engine.answers(stump(Equals(value)), [(cell,)])


@on(ALL)
@pytest.mark.parametrize("cell", ["blue", None])
@pytest.mark.parametrize("answer", ["A", 1, 0.5, True, NOON])
def test_a_value_with_no_branch_and_no_default_is_an_error(engine, cell, answer):
    tree = Tree(MultiwaySplit("x", {"red": Leaf(answer)}), ["x"])
    assert_agrees(engine, tree, [("red",)])
    with pytest.raises(engine.error, match="no default"):
        engine.answers(tree, [("red",), (cell,)])


@pytest.mark.parametrize(
    ("name", "library", "extra"),
    [
        ("to_sql", "sqlglot", "sql"),
        ("to_onnx", "onnx", "onnx"),
        ("from_sklearn", "sklearn", "sklearn"),
    ],
)
def test_a_missing_extra_is_named_at_the_call_and_not_before(name, library, extra):
    script = (
        f"import sys; sys.modules[{library!r}] = None\n"
        f"from frozentree import Leaf, Tree, {name}\n"
        "print('imported')\n"
        f"{name}(Tree(Leaf('A'), ['x']))"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stdout == "imported\n"
    assert "MissingExtraError" in ran.stderr
    assert f"frozentree[{extra}]" in ran.stderr
