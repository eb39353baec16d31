"""C4.5 and the three prunings give the reference's trees, on tables where their rules matter."""

from collections import Counter
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import reference
from frozentree._model.cells import in_order
from frozentree._model.stats import TOLERANCE
from frozentree.reference import from_rows, quinlan
from frozentree.testing import laws
from frozentree.testing.strategies import Table, tables
from tests.laws.cases import LIMITS, cases, costs_for, run, share

pytestmark = pytest.mark.filterwarnings("ignore::frozentree.FrozenTreeWarning")

CONFIDENCES = st.sampled_from([0.25, 0.5, 0.4, 0.05])
DEEP = {"awkward": False, "min_values": 2, "max_values": 4, "min_rows": 25, "max_rows": 64}


@st.composite
def skewed_tables(draw):
    """Noise in many columns with a common value and rare ones, where raising often pays."""
    base = tables(
        types=[str, int],
        weights=True,
        max_columns=8,
        max_classes=4,
        **DEEP | {"min_values": 6, "max_values": 6, "min_rows": 40},
    )
    table = draw(base.filter(lambda table: len(table.rows[0]) > 5))
    merged = draw(st.sampled_from([(0, 0, 0, 0, 1, 1), (1, 1, 1, 1, 0, 2), (2, 2, 2, 1, 1, 0)]))
    new = {old[at]: old[to] for old in ("abcdef", range(6)) for at, to in enumerate(merged)}
    return Table([(*map(new.get, row[:-1]), row[-1]) for row in table.rows], table.weights)


@st.composite
def noisy_tables(draw, **shape):
    """Most labels follow the order of a column, so that its thresholds are worth their penalty."""
    table = draw(
        tables(weights=True, min_values=4, max_values=12, min_rows=20, max_rows=64, **shape)
    )
    *columns, labels = (in_order(set(cells)) for cells in zip(*table.rows, strict=True))
    width, every = draw(st.integers(1, 4)), draw(st.integers(3, 9))
    rows = [
        (*row[:-1], labels[columns[0].index(row[0]) // width % len(labels)]) if at % every else row
        for at, row in enumerate(table.rows)
    ]
    return Table(rows, table.weights)


@st.composite
def c45_calls(draw, drawn):
    table = draw(drawn)
    options = (
        draw(st.fixed_dictionaries({}, optional=LIMITS)) if draw(st.integers(0, 3)) == 2 else {}
    )
    return table.rows, {
        "min_leaf": draw(st.sampled_from([1, 1, None])),
        "confidence": draw(CONFIDENCES),
        "costs": draw(costs_for(table)),
        # Repeats that average under a quarter are refused.
        "repeats": table.weights and [times and max(times, 0.25) for times in table.weights],
        **options,
    }


@pytest.mark.parametrize(
    ("drawn", "part", "steps"),
    [
        (skewed_tables(), 3, ["collapsed", "pruned", "raised"]),
        (noisy_tables(types=[int, str], awkward=False), 1.5, ["collapsed", "pruned"]),
        (noisy_tables(), 1, ["collapsed", "pruned"]),
    ],
    ids=["skewed", "plain", "awkward"],
)
def test_c45_grows_collapses_prunes_and_raises_as_the_reference_does(drawn, part, steps):
    changed = Counter()

    @share(part)
    @given(c45_calls(drawn))
    def check(call):
        rows, options = call
        with patch.object(from_rows, "collapsed", wraps=quinlan.collapsed) as collapse:
            expected = reference.c45(rows, **options)
        grown, target = collapse.call_args.args
        unpruned = ft.Tree(quinlan.collapsed(grown, target), expected.features, target)
        laws.trees_match(unpruned, ft.c45(rows, **options | {"confidence": None}))
        for compiled in False, True:
            laws.trees_match(expected, run(ft.c45, compiled)(rows, **options))
        unraised = reference.prune_pessimistic(unpruned, confidence=options["confidence"])
        changed.update(
            collapsed=int(unpruned.root != grown),
            pruned=int(unraised != unpruned),
            raised=int(expected != unraised),
        )

    check()
    assert min(changed[step] for step in steps) >= 3, "The drawn tables test too little."


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (
            list(
                map(tuple, ["aaB", "aaC", "abC", "acA", "baA", "baB", "bbA", "bbB", "bbB", "bcC"])
            ),
            {"min_leaf": 1},
        ),
        (
            [(z, z, *row) for z in "pq" for row in ("uaA", "ubB", "vcC", "vdD")],
            {"repeats": [4, 4, 2, 2] * 2, "max_leaves": 3},
        ),
        ([("u", 0, "A"), ("u", 1, "B"), ("v", 0, "C"), ("v", 1, "C")], {"repeats": [4, 96, 4, 96]}),
    ],
    ids=[
        "the last of the heaviest branches is the one to raise",
        "raising adds no leaf under max_leaves",
        "the least share of a threshold goes by the classes of the whole table",
    ],
)
def test_c45_follows_the_rules_that_drawn_tables_seldom_reach(rows, options):
    laws.trees_match(reference.c45(rows, **options), ft.c45(rows, **options))


@given(skewed_tables(), CONFIDENCES, st.sampled_from([0.001, 0.1, 70]))
def test_the_unit_of_the_costs_changes_no_pruning(table, confidence, unit):
    def shapes(costs):
        raised = ft.c45(table.rows, confidence=confidence, min_leaf=1, costs=costs)
        cut = ft.prune_pessimistic(ft.id3(table.rows), confidence=confidence, costs=costs)
        return [[path for path, _ in ft.walk(tree)] for tree in (raised, cut)]

    assert shapes({row[-1]: unit for row in table.rows}) == shapes(None)


@st.composite
def grown_trees(draw, names=("cart", "id3", "regression_tree")):
    """A tree with its costs, and the rows that were held out from it."""
    case = draw(cases(names=names, limits={}, types=[int, str], **DEEP | {"max_values": 6}))
    rows, weights = case.table.rows, case.table.weights or [1] * len(case.table.rows)
    weights = [weight or 1 for weight in weights]
    case = case._replace(table=Table(rows[::2], weights[::2]))
    costs = None if case.recipe.regression else draw(costs_for(case.table))
    return case.grow(case.learner(costs=costs)), Table(rows[1::2], weights[1::2])


@given(grown_trees(), st.sampled_from(["gini", "entropy", "error"]), st.data())
def test_cost_complexity_gives_the_reference_path_and_trees(drawn, risk, data):
    tree, _ = drawn
    steps, expected = ft.pruning_path(tree, risk=risk), reference.pruning_path(tree, risk=risk)
    found = [figure for step in steps for figure in (step.alpha, step.leaves, step.risk)]
    assert found == pytest.approx([float(figure) for step in expected for figure in step])
    step = data.draw(st.sampled_from(steps))
    # The reference takes risks within TOLERANCE of each other as equal, so go well past that.
    near = step.alpha / 1000 + 100 * TOLERANCE * steps[-1].risk
    for limit in (
        *({"alpha": max(step.alpha + offset, 0)} for offset in (-near, 0, near)),
        {"max_leaves": data.draw(st.integers(1, steps[0].leaves))},
    ):
        assert ft.prune(tree, risk=risk, **limit) == reference.prune(tree, risk=risk, **limit)


@share(2)
@given(grown_trees(names=["cart", "id3"]), CONFIDENCES)
def test_pessimistic_pruning_gives_the_reference_tree(drawn, confidence):
    tree, _ = drawn
    expected = reference.prune_pessimistic(tree, confidence=confidence)
    assert ft.prune_pessimistic(tree, confidence=confidence) == expected


@share(2)
@given(grown_trees())
def test_reduced_error_pruning_gives_the_reference_tree(drawn):
    tree, held_out = drawn
    expected = reference.prune_reduced_error(tree, held_out.rows, weights=held_out.weights)
    assert ft.prune_reduced_error(tree, held_out.rows, weights=held_out.weights) == expected
