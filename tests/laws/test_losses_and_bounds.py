"""Under other losses, a user's criteria and monotonic features, the engine is the reference."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.tree import DecisionTreeRegressor

import frozentree as ft
from frozentree import reference
from frozentree.testing import laws
from frozentree.testing.laws import Recipe
from frozentree.testing.strategies import Table
from tests.laws.cases import (
    LOSSES,
    OWN_CRITERIA,
    SHAPES,
    Case,
    cases,
    costs_for,
    monotonic_cases,
    run,
    share,
)

pytestmark = pytest.mark.filterwarnings("ignore::frozentree.FrozenTreeWarning")

DEEP = {"types": [int, int, bool, str], "awkward": False, "min_values": 2, "min_rows": 16}
DEEP |= {"max_rows": 32, "max_columns": 4}
KINDS = {
    "losses": lambda **shape: cases(criteria=LOSSES, **shape),
    "own criteria": lambda **shape: cases(criteria=OWN_CRITERIA, **shape),
    "monotonic": monotonic_cases,
}


def matches_the_reference(case, **options):
    expected = case.grow(case.learner(reference, **options))
    plain, compiled = (case.grow(run(case.learner(**options), c)) for c in (False, True))
    laws.trees_match(expected, plain)
    assert compiled == plain
    return plain


@pytest.mark.parametrize("shape", [{}, DEEP], ids=["awkward", "deep"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_engine_grows_the_reference_tree(kind, shape):
    @given(KINDS[kind](**shape), st.data())
    def check(case, data):
        costs = {} if case.recipe.regression else {"costs": data.draw(costs_for(case.table))}
        tree = matches_the_reference(case, **costs)
        for leaf in ft.leaves(tree):
            assert leaf.probabilities is None or leaf.probabilities != leaf.stats.shares

    check()


@pytest.mark.parametrize(
    ("rows", "recipe"),
    [
        ([(0, 1e9), (1, 1e9 - 1)], Recipe("poisson")),
        ([(0, 1e9)] * 5 + [(0, 1e9 - 1), (1, 1e9 - 1)], Recipe("poisson")),
        ([(0, (1e9 - 1) / 2**40)] * 5 + [(x, 1e9 / 2**40) for x in (0, 1)], Recipe("poisson")),
        ([(0, 0.3), (0, 0), (1, 0.1), (1, 0.2)], Recipe(ft.Quantile(0.9), monotonic={"x0": 1})),
    ],
    ids=[
        "a deviance keeps its digits far from zero",
        "the rounding of a child's mean does not reach its parent's deviance",
        "nor does that of the lower child, or of a mean below 1",
        "means that differ by rounding are level",
    ],
)
def test_the_engine_follows_the_rules_that_drawn_tables_seldom_reach(rows, recipe):
    matches_the_reference(Case("regression_tree", recipe, Table(rows)))


def test_a_deviance_may_differ_by_the_rounding_of_its_own_mean():
    table = Table([(0, 3.3), (0, 3.300000001)], [0.1, 1000])
    assert matches_the_reference(Case("regression_tree", Recipe("poisson"), table)).root.stats.loss


@share(0.2)
@given(
    cases(criteria=LOSSES + OWN_CRITERIA, **SHAPES["up to 10 categories"] | {"max_values": 7}),
)
def test_every_subset_of_a_few_categories_is_tried(case):
    matches_the_reference(case._replace(recipe=case.recipe._replace(splits="subsets")))


@share(0.4)
@given(cases(criteria=("gini", *OWN_CRITERIA), types=[int], max_classes=3, awkward=False))
def test_classes_that_no_row_has_keep_their_places(case):
    labels = sorted({row[-1] for row in case.table.rows})
    rows = [(*row[:-1], 2 * labels.index(row[-1]) + 1) for row in case.table.rows]
    case = case._replace(table=Table(rows, case.table.weights))
    assert matches_the_reference(case, classes=[5, 0, 1, 2, 3]).target.classes == (0, 1, 2, 3, 5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_learners_obey_their_laws(kind):
    @share(0.4)
    @given(KINDS[kind]())
    def check(case):
        laws.check_table(case.learner(), case.table, case.recipe)
        laws.saving_loses_nothing(case.grow())

    check()


@share(0.5)
@given(monotonic_cases(**DEEP | {"types": [int]}))
def test_monotonic_ordered_categories_answer_as_their_positions_do(case):
    levels = pd.CategoricalDtype(list("fedcba"), ordered=True)
    *columns, targets = zip(*case.table.rows, strict=True)
    codes = [[-1 if cell is None else cell for cell in column] for column in columns]
    frame = pd.DataFrame(
        {f"x{i}": pd.Categorical.from_codes(c, dtype=levels) for i, c in enumerate(codes)}
    )
    case = case._replace(recipe=case.recipe._replace(splits="subsets", max_leaves=None))
    case = case._replace(table=Table(case.table.rows))
    tree = case.learner()(frame, list(targets))
    by_position = case.expected()
    expected = [ft.predict(by_position, row[:-1]) for row in case.table.rows]
    assert ft.predict_many(tree, frame).tolist() == pytest.approx(expected)
    assert {f.order for f in tree.features if f.monotonic} == {tuple("fedcba")}
    laws.tree_is_monotonic(tree, case.recipe.monotonic)


@pytest.mark.parametrize("kind", ["losses", "monotonic"])
def test_pruning_gives_the_reference_trees(kind):
    @share(0.6)
    @given(KINDS[kind](limits={}, **DEEP))
    def check(case):
        tree = case.grow()
        steps, expected = ft.pruning_path(tree), reference.pruning_path(tree)
        found = [figure for step in steps for figure in (step.alpha, step.leaves, step.risk)]
        assert found == pytest.approx([float(figure) for step in expected for figure in step])
        alpha = steps[len(steps) // 2].alpha * 1.001
        laws.trees_match(reference.prune(tree, alpha), pruned := ft.prune(tree, alpha))
        laws.tree_is_monotonic(pruned, case.recipe.monotonic)
        rows = case.table.rows[::3]
        laws.trees_match(
            reference.prune_reduced_error(tree, rows), ft.prune_reduced_error(tree, rows)
        )

    check()


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("criterion", "loss"),
    [("poisson", metrics.mean_poisson_deviance), ("absolute_error", metrics.mean_absolute_error)],
)
def test_without_ties_the_training_loss_is_that_of_scikit_learn(criterion, loss, depth):
    random = np.random.default_rng(depth)
    cells = random.normal(size=(400, 3)).astype(np.float32).astype(float)
    targets = random.gamma(2, np.exp(cells[:, 0] / 2 + cells[:, 1] * cells[:, 2] / 4))
    # Under absolute error, neighbouring cuts of unweighted rows often tie exactly.
    weights = random.uniform(0.5, 2, size=400)
    options = {"criterion": criterion, "max_depth": depth}
    ours = ft.predict_many(ft.regression_tree(cells, targets, weights=weights, **options), cells)
    theirs = DecisionTreeRegressor(**options).fit(cells, targets, weights).predict(cells)
    losses = [loss(targets, answers, sample_weight=weights) for answers in (ours, theirs)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-9)
