"""Holding a greedy learner to all its laws, on one table or on many drawn ones."""

import inspect
import re
from functools import partial

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from frozentree.reference.candidates import CART, Recipe, checked_recipe
from frozentree.testing import strategies
from frozentree.testing._learner_laws import (
    error_is_least,
    only_order_matters,
    splits_are_best,
    stats_and_limits_hold,
    tree_is_repeatable,
    weights_are_repeats,
)
from frozentree.testing._learner_runs import Learner, call, grow, require_table
from frozentree.testing._table_strategies import Table, for_poisson, targets_of, with_weights
from frozentree.testing._tree_laws import arguments_are_unchanged, tree_is_monotonic


def check_learner(
    learner: Learner,
    recipe: Recipe = CART,
    tables: st.SearchStrategy[Table] | None = None,
    *,
    examples: int | None = None,
) -> None:
    """Run `check_table` on drawn tables, and report the smallest on which a law is broken.

    The learner is a function from rows, with the target last, to a `Tree`. If it takes `weights=`,
    most tables get weights. `examples` tables are drawn, or what the Hypothesis profile says.

    >>> from frozentree import reference
    >>> check_learner(reference.cart, tables=strategies.tables(max_rows=4))
    """
    checked_recipe(recipe)
    drawn = _default_tables(recipe) if tables is None else tables
    if _takes_weights(learner):
        drawn = with_weights(drawn)
    if recipe.loss == "poisson":
        drawn = drawn.map(partial(require_table, recipe=recipe)).map(for_poisson)
    if recipe.monotonic and not recipe.regression:
        drawn = drawn.filter(lambda table: len(targets_of(table)) == 2)

    @settings(
        max_examples=examples or settings().max_examples,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(drawn)
    def obeys_the_laws(table: Table) -> None:
        check_table(learner, table, recipe)

    obeys_the_laws()


def check_table(learner: Learner, table: Table, recipe: Recipe = CART) -> None:
    """Check a learner against its laws, which are 1 to 6, 10 and 11, on one table."""
    rows = [list(row) for row in require_table(table, checked_recipe(recipe)).rows]
    weights = None if table.weights is None else list(table.weights)
    arguments_are_unchanged(partial(call, learner), rows, weights)
    splits_are_best(learner, table, recipe)
    error_is_least(learner, table, recipe)
    tree_is_repeatable(learner, table)
    weights_are_repeats(learner, table, recipe)
    only_order_matters(learner, table, recipe)
    stats_and_limits_hold(learner, table, recipe)
    tree_is_monotonic(grow(learner, table), recipe.monotonic)


def _default_tables(recipe: Recipe) -> st.SearchStrategy[Table]:
    """Any tables, or under `monotonic` those of numbers that have every column that it names."""
    if not recipe.monotonic:
        return strategies.tables(regression=recipe.regression)
    positions = [int(name[1:]) for name in recipe.monotonic if re.fullmatch(r"x\d+", name)]
    needed = max(positions, default=0) + 1
    return strategies.tables(
        types=[int, float],
        regression=recipe.regression,
        min_columns=needed,
        max_columns=max(needed, 3),
        max_classes=2,
    )


def _takes_weights(learner: Learner) -> bool:
    try:
        inspect.signature(learner).bind([], weights=[])
    except (TypeError, ValueError):  # A function that is written in C may have no signature.
        return False
    return True
