"""The search on tables that are full of ties, gaps and binding limits, and on large nodes."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import reference
from frozentree._engine.jit import policy
from frozentree.testing import laws
from frozentree.testing.strategies import Table
from tests.laws.cases import LIMITS, cases, share

pytestmark = pytest.mark.filterwarnings("ignore::frozentree.FrozenTreeWarning")

PLAIN = {"types": [float, str], "awkward": False, "min_values": 2, "max_values": 7}


@share(6)
@given(cases(**PLAIN, min_rows=4, max_rows=24, max_columns=2, max_classes=4))
def test_small_tables_with_many_ties_grow_the_reference_tree(case):
    laws.trees_match(case.expected(), case.grow())


def assert_copies_grow_the_reference_tree(case, repeats, *ways):
    """The engine is given every copy of each row, and the reference only the number of them."""
    expected = case.grow(case.learner(reference, repeats=repeats))
    order = np.random.default_rng(0).permutation(np.arange(len(repeats)).repeat(repeats)).tolist()
    rows, weights = case.table.rows, case.table.weights
    large = Table([rows[at] for at in order], weights and [weights[at] for at in order])
    trees = []
    for compiled, threads in ways:
        with policy.compiled(compiled):
            trees.append(case._replace(table=large).grow(case.learner(threads=threads)))
    laws.trees_match(expected, trees[0])
    assert all(tree == trees[0] for tree in trees)


LARGE_NODES = {
    "two classes": PLAIN | {"max_classes": 2},
    "many classes": PLAIN | {"names": ["cart", "id3"], "max_classes": 40},
    "many values": PLAIN | {"types": [float], "min_values": 20, "max_values": 50, "max_columns": 2},
    "ten categories": PLAIN | {"types": [str], "min_values": 9, "max_values": 9, "max_columns": 1},
}
LARGE_LIMITS = LIMITS | {"min_leaf": st.sampled_from([2, 17, 64, 150])}


@pytest.mark.parametrize("shape", LARGE_NODES)
@share(0.3)
@given(st.data())
def test_long_runs_of_equal_rows_grow_the_reference_tree(shape, data):
    case = data.draw(cases(limits=LARGE_LIMITS, min_rows=20, max_rows=64, **LARGE_NODES[shape]))
    lengths = data.draw(st.lists(st.integers(1, 70), min_size=3, max_size=7))
    repeats = np.resize(lengths, len(case.table.rows)).tolist()
    assert_copies_grow_the_reference_tree(case, repeats, (True, 1), (False, 1))


@share(0.2)
@given(cases(**PLAIN, limits={}, min_rows=30, max_rows=64, max_columns=6, max_classes=5))
def test_threads_that_share_large_nodes_grow_the_reference_tree(case):
    size, columns = len(case.table.rows), len(case.table.rows[0]) - 1
    repeats = [200_000 // (size * columns) + at for at in range(size)]
    assert_copies_grow_the_reference_tree(case, repeats, (True, 1), (True, 3))


@share(0.3)
@given(
    cases(
        types=[str],
        limits={},
        min_values=12,
        max_values=26,
        min_rows=61,
        max_rows=90,
        max_columns=1,
        max_classes=2,
    )
)
def test_past_ten_categories_two_classes_or_a_mean_still_get_a_best_split(case):
    laws.splits_are_best(case.learner(), case.table, case.recipe)


@pytest.mark.parametrize("means", [(0, 1, 2, 3, 4), (0, 1, 1, 2), (0, 0, 1, 2, 2)])
def test_of_tied_subsets_the_first_counted_in_binary_wins(means):
    for order in set(itertools.permutations(means)):
        rows = list(zip("abcde", order, strict=False))
        laws.trees_match(*(home.regression_tree(rows, max_depth=1) for home in (reference, ft)))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize(("gap", "threshold"), [(1e-8, 1.5), (1e-12, 0.5)])
def test_gains_tie_within_the_tolerance_and_no_further_at_any_scale(scale, gap, threshold):
    rows = [(0, 0.0), (1, scale), (2, (2 + gap) * scale)]
    for weight in 1e-6, 1, 1e6:
        tree = ft.regression_tree(rows, weights=[weight] * 3, max_depth=1)
        assert tree.root.condition.threshold == threshold


def groups(*lines):
    """Rows of one category column, from how many of each label every category has."""
    return [
        (f"c{at:02}", label)
        for at, line in enumerate(lines)
        for label, times in enumerate(line)
        for _ in range(times)
    ]


def left_of(rows, **options):
    condition = ft.cart(rows, max_depth=1, **options).root.condition
    values = condition.values if isinstance(condition, ft.OneOf) else {condition.value}
    return sorted(int(value[1:]) for value in values)


def test_past_ten_categories_each_common_class_gives_an_order_to_cut():
    # Class 0 is the commonest and tells nothing; only class 1 or 2 sorts the odd from the even.
    assert left_of(groups(*[(4, 3, 0), (4, 0, 3)] * 6)) == [0, 2, 4, 6, 8, 10]


def test_past_ten_categories_a_lone_category_is_tried_whatever_its_class():
    # Class 2 is too rare to sort by, and its category is in the middle of every other order.
    lines = [(41, 39, 0), (39, 41, 0)] * 6
    assert left_of(groups(*lines[:5], (1, 1, 20), *lines[5:]), criterion="entropy") == [5]


def test_past_ten_categories_a_tie_at_no_gain_goes_to_the_first_alone():
    assert left_of(groups(*[(1, 1, 1)] * 12)) == [0]
    assert left_of(groups(*[(1, 1)] * 12)) == [0]


def test_past_ten_categories_a_light_one_does_not_stop_a_split():
    assert left_of(groups(*[(3, 0), (0, 2)] * 6), min_leaf=5) == [1, 3, 5, 7, 9, 11]


def test_long_runs_of_one_value_are_counted_to_their_ends():
    sizes = [15, 16, 17, 33, 34, 70, 1, 48]
    rows = [(at + 0.5, "AB"[at % 3 == 0]) for at, size in enumerate(sizes) for _ in range(size)]
    for criterion in "gini", "entropy":
        assert ft.cart(rows, criterion=criterion) == reference.cart(rows, criterion=criterion)


def test_a_quantile_takes_the_middle_threshold_where_none_gains_anything():
    rows = [(x, float(x == 3)) for x in range(9)]  # Every side of every cut has a median of 0.
    root = ft.regression_tree(rows, criterion="absolute_error", max_depth=1).root
    assert root.condition.threshold == 3.5


@pytest.mark.parametrize("missing", range(4))
def test_the_middle_threshold_is_the_middle_of_those_allowed(missing):
    for size, min_leaf, heavy in itertools.product(range(5, 9), range(1, 7), [0, missing, -1]):
        rows = [(None, 0.0)] * missing + [(x, float(x == 2)) for x in range(size)]
        weights = [1] * len(rows)
        weights[heavy] = 6  # Then `min_leaf` forbids more cuts at one end than at the other.
        options = {"criterion": "absolute_error", "min_leaf": min_leaf, "weights": weights}
        laws.trees_match(
            reference.regression_tree(rows, max_depth=1, **options),
            ft.regression_tree(rows, max_depth=1, **options),
        )


@pytest.mark.parametrize("weight", [1e-3, 1e3])
@pytest.mark.parametrize(("step", "threshold"), [(1e-11, 3.5), (1e-9, 6.5)])
def test_a_quantile_gains_nothing_up_to_the_tolerance_of_its_loss(weight, step, threshold):
    rows = [(x, (x == 3) + step * (x > 6)) for x in range(9)]
    tree = ft.regression_tree(rows, criterion="absolute_error", weights=[weight] * 9)
    assert tree.root.condition.threshold == threshold


def test_absolute_error_on_counts_grows_no_long_chain():
    random = np.random.default_rng(0)
    x, y = random.random((1000, 3)), random.poisson(1.0, 1000)
    assert ft.depth(ft.regression_tree(x, y, criterion="absolute_error")) < 100
