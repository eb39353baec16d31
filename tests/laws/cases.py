"""Drawn calls of our own learners, and ways to run them."""

from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from hypothesis import assume, settings
from hypothesis import strategies as st

import frozentree as ft
from frozentree import reference
from frozentree._engine.jit import policy
from frozentree.testing._table_strategies import for_poisson
from frozentree.testing.laws import Recipe
from frozentree.testing.strategies import Table, hidden_tree_tables, separable_tables, tables

SPLITS = ("subsets", "multiway", "one_vs_rest")
CRITERIA = ("gini", "entropy", "gain_ratio")
LOSSES = ("poisson", "absolute_error", ft.Quantile(0.9), ft.Quantile(0.25), ft.Quantile(1 / 3))
LIMITS = {
    "max_depth": st.integers(0, 3),
    "max_leaves": st.integers(1, 6),
    "min_leaf": st.sampled_from([2, 3, 1.3, 5]),
    "min_gain": st.sampled_from([0.05, 0.125, 0.25, 0.5, 1.0]),
}
SHAPES = {
    "small": {},
    "plain": {"types": [int, str], "awkward": False, "min_rows": 8, "max_rows": 40},
    "many classes": {"min_rows": 20, "max_rows": 70, "max_classes": 40, "max_values": 14},
    "up to 10 categories": {
        "types": [str],
        "min_values": 4,
        "max_values": 9,
        "min_rows": 10,
        "max_rows": 40,
        "max_columns": 2,
        "max_classes": 4,
    },
    "over 10 categories": {
        "types": [str],
        "min_values": 11,
        "max_values": 26,
        "min_rows": 60,
        "max_rows": 100,
        "max_columns": 1,
        "max_classes": 4,
    },
    "hundreds of rows": {
        "types": [int, float],
        "min_values": 8,
        "max_values": 40,
        "min_rows": 100,
        "max_rows": 300,
    },
}


def error_rate(counts):
    """Most splits leave this as it was, so ties are everywhere."""
    return 1 - counts.max() / counts.sum()


def lopsided_gini(counts):
    """Each class has its own factor, so the order of the classes and their zeros matter."""
    shares = counts / counts.sum()
    return (np.arange(1, len(counts) + 1) * shares * (1 - shares)).sum()


def squared_gini(counts):
    """This is not concave, so a split can raise it."""
    return (1 - ((counts / counts.sum()) ** 2).sum()) ** 2


OWN_CRITERIA = (error_rate, lopsided_gini, squared_gini)


class Case(NamedTuple):
    name: str
    recipe: Recipe
    table: Table

    def learner(self, home=ft, **more):
        """The function from rows to a tree, out of `frozentree` or `frozentree.reference`."""
        options = {k: v for k, v in self.recipe._asdict().items() if v != 0 or k == "max_depth"}
        if options["monotonic"] is None:
            del options["monotonic"]
        return partial(getattr(home, self.name), **options | more)

    def grow(self, learner=None):
        return (learner or self.learner())(self.table.rows, weights=self.table.weights)

    def expected(self):
        return self.grow(self.learner(reference))


@st.composite
def cases(draw, *, names=("cart", "id3", "regression_tree"), criteria=(), limits=LIMITS, **shape):
    """`criteria` take the place of the usual ones, and leave only the learners that take them."""
    if criteria:
        criterion = draw(st.sampled_from(criteria))
        regression = Recipe(criterion).regression
        name = draw(st.sampled_from([n for n in names if (n == "regression_tree") == regression]))
    else:
        name = draw(st.sampled_from(names))
        regression = name == "regression_tree"
        criterion = "squared_error" if regression else draw(st.sampled_from(CRITERIA))
    limited = draw(st.just({}) | st.fixed_dictionaries({}, optional=limits))
    recipe = Recipe(criterion, draw(st.sampled_from(SPLITS)), **limited)
    base = tables(regression=regression, weights=draw(st.booleans()), **shape)
    labelling = draw(st.sampled_from([None, None, separable_tables, hidden_tree_tables]))
    table = draw(labelling(base) if labelling else base)
    return Case(name, recipe, for_poisson(table) if criterion == "poisson" else table)


@st.composite
def monotonic_cases(draw, criteria=(*CRITERIA, "squared_error", *LOSSES[:3], error_rate), **shape):
    """Cases with a direction for some of the columns that have an order."""
    case = draw(cases(names=["cart", "regression_tree"], criteria=criteria, max_classes=2, **shape))
    weights = case.table.weights or [1] * len(case.table.rows)
    *columns, labels = map(set, zip(*compress(case.table.rows, weights), strict=True))
    kinds = {f"x{i}": set(map(type, cells - {None})) for i, cells in enumerate(columns)}
    ordered = [name for name, types in kinds.items() if types - {str}]
    assume(ordered and len(labels) > 1)
    signs = draw(st.dictionaries(st.sampled_from(ordered), st.sampled_from([1, -1]), min_size=1))
    return case._replace(recipe=case.recipe._replace(monotonic=signs))


def run(learner, compiled):
    """The learner on compiled or on plain kernels."""
    return policy.compiled(compiled)(learner)


def with_repeats(learner):
    """The learner, given a table's weights as repeats, which say how much evidence there is."""
    return lambda rows, weights=None: learner(rows, repeats=weights)


def costs_for(table):
    """Costs for none or some of the labels that a table's rows of any weight have."""
    weights = table.weights or [1] * len(table.rows)
    labels = sorted({row[-1] for row, weight in zip(table.rows, weights, strict=True) if weight})
    costs = st.sampled_from([2, 0.5, 7, 0.1])
    return st.none() | st.dictionaries(st.sampled_from(labels), costs, min_size=1)


def share(part):
    """Settings for a test that takes this multiple of the profile's number of examples."""
    return settings(max_examples=max(3, round(settings.default.max_examples * part)))
