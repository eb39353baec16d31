"""On a cell that predict accepts, an export gives its answer. On any other, it fails or gives the
answer for the value plainly meant."""

import math
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

from hypothesis import assume, given, settings
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, BinarySplit, Equals, Feature, Leaf, OneOf, Tree
from frozentree._model.cell_reader import BOOLS
from frozentree._model.cells import MARKERS, PADDING, folded, parse_date, parse_number
from frozentree._model.reading import RowReader
from tests.export import engines
from tests.export.engines import ALL, on

NOON = datetime(2024, 3, 3, 12)
CATEGORIES = [
    ["red", "Red", "RED", " red", "red\t", "blue", "O'Brien", "a\\b", "r*d", "[r]"],
    ["Yes", "No", "yes", "No service", "True", "false", "y", "1", "0"],
    ["NA", "na", " NA", "?", "None", "nan", "dry"],
    ["007", "7", "4.5", "4.50", "0.3", "10000000", "1e-7", "1e+30", str(2**53 + 1), "many"],
    ["\u00c9t\u00e9", "\u00e9t\u00e9", "ete", "\u0130zmir", "kiwi", "Stra\u00dfe", "\u6728"],
    ["\u039f\u0394\u039f\u03a3", "\u041c\u0438\u0440?", "\U00010400", "\u01c5", "\u10d0"],
    ["2024-03-03", "2024-03-03T00:00:00", "2024-03-03 12:00:00.5", "2024-03-04", "never"],
    ["(0, 10]", "(10, 30]", "(0.0, 10.0]"],
]
VALUES = {
    "number": [0, 1, 0.5, -3, 29.85, 0.1 + 0.2, 1e-7, -1.2345678901234567e-100, 1e30, math.inf],
    "bool": [True, False],
    "date": [date(2024, 3, 3), date(2024, 3, 2), date(1900, 1, 1)],
    "datetime": [NOON, NOON.replace(hour=0), NOON.replace(microsecond=500_000)],
}
VALUES["number"] += [2**53, 2**53 + 1]
STRAYS = [None, math.nan, "", *MARKERS, *BOOLS, True, False, 2, 2.5, NOON, NOON.date(), "-inf"]
STRAYS += ["abc", "12 kg", "1,5", "-", ".", "e", "1e", "--1", "-nan", "1_000", "\u2003", "now"]
STRAYS += ["2024-02-30", "3/3/2024", "2024-03-03 noon", "2024-03-03 12:00 x", "2024-03", 20240303]
STRAYS += ["2024-03-03 11:00 pm"]


@st.composite
def trees(draw):
    """Tests of `x`, each with a leaf of its own, and perhaps a second column to read."""
    holds = draw(st.sampled_from(["text"] * 4 + ["number"] * 2 + list(VALUES)))
    pool = draw(st.sampled_from(CATEGORIES)) if holds == "text" else VALUES[holds]
    values = draw(st.lists(st.sampled_from(pool), min_size=1, max_size=5, unique=True))
    tested = st.sampled_from([*values, None])
    conditions = st.builds(Equals, tested) | st.builds(OneOf, st.sets(tested, min_size=1))
    ordered = holds not in ("text", "bool")
    if ordered:
        conditions |= st.builds(AtMost, st.sampled_from(values), st.booleans())
    node, known = Leaf(0), values if not ordered and draw(st.booleans()) else []
    for number, condition in enumerate(draw(st.lists(conditions, min_size=1, max_size=4)), 1):
        node = BinarySplit("x", condition, Leaf(number), node)
    if draw(st.booleans()):
        node = BinarySplit("other", AtMost(0), node, Leaf(-1))
    feature = Feature("x", "numeric" if ordered else "categorical", holds=holds, categories=known)
    return Tree(node, [feature, "other"]), pool


def other_forms(value):
    """The value and its neighbours, in the types and spellings that a table might have."""
    yield from (value, str(value))
    match value:
        case str():
            yield from (value.upper(), value.lower(), value.swapcase(), value.strip())
            yield value.replace("i", "\u0130").replace("k", "\u212a")
            for parsed in (parse_number(value), parse_date(value), BOOLS.get(folded(value))):
                if parsed is not None:
                    yield from other_forms(parsed)
        case bool():
            yield from (int(value), float(value), Decimal(value), "YES" if value else "No")
        case int() | float() if math.isfinite(value):
            yield from (float(value), value + 1, f"{value:+}", f"{value:.17E}", f"{value:.2f}")
            for near in (math.nextafter(value, way) for way in (-math.inf, math.inf)):
                yield from (near, repr(near))
            if abs(value) < 1e20 and round(value, 4) == value:
                yield Decimal(str(value))
        case datetime():
            for near in (value, value + timedelta.resolution, value - timedelta.resolution):
                zoned = near.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=-5)))
                yield from (near, near.isoformat(), f"{near.isoformat()}Z", zoned, str(zoned))
                yield from (f"{near:%Y-%m-%d %H:%M:%S,%f}999", f"{zoned:%Y-%m-%dT%H:%M%z}")
                yield from (str(zoned).removesuffix(":00"), f"{near:%Y-%m-%d %H:%M}", near.date())
        case date():
            yield from other_forms(datetime(value.year, value.month, value.day))


@st.composite
def cells(draw, pool):
    """Forms of one value, and some strays."""
    forms = st.sampled_from(list(other_forms(draw(st.sampled_from(pool)))))
    drawn = draw(st.lists(forms, min_size=6, max_size=6))
    drawn += draw(st.lists(st.sampled_from(sorted(STRAYS, key=repr)), min_size=3, max_size=3))
    padding = st.text(PADDING, max_size=2)
    texts = [cell for cell in drawn if isinstance(cell, str)]
    return drawn + [draw(padding) + text + draw(padding) for text in [*texts, "NA", "Null"]]


def plainly_meant(tree, cell):
    """What a cell that predict refuses may be taken for."""
    feature, word = tree.features[0], folded(str(cell))
    if feature.holds == "text":
        alike = [text for text in RowReader(tree).cells[0].known if BOOLS.get(folded(text)) is cell]
        return [str(cell), *alike]
    if feature.holds == "bool":
        return [True] if isinstance(cell, int | float) else []
    meant = {"-nan": None, "1_000": 1000, "true": 1, "false": 0}
    return [meant[word]] if word in meant and feature.holds == "number" else []


def can_hold(engine, tree, cell):
    """Whether the cell can be handed to the engine as it is."""
    if isinstance(engine, engines.Database):
        return engine.holds(cell) and not (engine.plain and isinstance(cell, bool))
    if isinstance(engine, engines.Python) or cell is None:
        return True
    # The inputs of an ONNX model have types.
    if ft.to_onnx(tree).graph.input[0].type.tensor_type.elem_type == 7:
        whole = type(cell) is int and engines.fits_int64(cell)
        return engines.kind_of(cell) is {"date": date, "datetime": datetime}.get(
            tree.features[0].holds, int if whole else None
        )
    if tree.features[0].holds == "text":
        return isinstance(cell, str)
    return isinstance(cell, int | float) and engines.fits_double(cell)


def answers(engine, tree, cells):
    rows = [(cell, 0.0) for cell in cells]
    if isinstance(engine, engines.Database):
        return [answer for (answer,) in engine.select(tree, rows, [{}])]
    return engine.answers(tree, rows)[0]


@on(["duckdb", "postgres"])
def test_a_bool_is_turned_back_into_the_only_category_that_it_can_be(engine):
    tree = Tree(BinarySplit("x", OneOf({"Yes", "No service"}), Leaf(1), Leaf(0)), ["x", "other"])
    assert plainly_meant(tree, True) == ["True", "Yes"]
    assert answers(engine, tree, [True, False]) == [1, 0]


@on([*ALL, "spark"])
def test_an_export_answers_as_predict_does_whatever_the_type_and_spelling_of_a_cell(engine):
    slow = isinstance(engine, engines.Spark)

    @settings(max_examples=settings().max_examples * (1 if slow else 6) // 2)
    @given(trees(), st.data())
    def check(drawn, data):
        tree, pool = drawn
        accepted, refused = [], []
        try:
            usable = [cell for cell in data.draw(cells(pool)) if can_hold(engine, tree, cell)]
        except ft.FormatError as refusal:
            assume("neither holds" not in str(refusal))
            raise
        for cell in usable:
            try:
                accepted.append((cell, ft.predict(tree, (cell, 0))))
            except ft.DataError:
                refused.append(cell)
        if accepted:
            given = [cell for cell, _ in accepted]
            assert list(zip(given, answers(engine, tree, given), strict=True)) == accepted
        for cell in refused[:4]:
            with suppress(engine.error):
                [answer] = answers(engine, tree, [cell])
                meant = plainly_meant(tree, cell)
                assert answer in [ft.predict(tree, (value, 0)) for value in meant], cell

    check()
