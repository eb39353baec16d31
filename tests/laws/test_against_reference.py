"""The engine grows the reference's tree, by every route, and each of its splits is a best one.

The shares add up to 5, so this file draws five times the profile's number of tables.
"""

import pytest
from hypothesis import given

from frozentree.testing import laws
from tests.laws.cases import CROWDS, SHAPES, cases, run, share

pytestmark = pytest.mark.filterwarnings("ignore::frozentree.FrozenTreeWarning")

SHARES = {
    "small": 2.3,
    "plain": 1.6,
    "up to 10 categories": 0.4,
    "many classes": 0.3,
    "over 10 categories": 0.3,
    "hundreds of rows": 0.1,
}


def is_fixed_by_the_tie_rule(case):
    """Past 10 categories the search for a subset tries only some, so it may miss the first."""
    columns = zip(*(row[:-1] for row in case.table.rows), strict=True)
    kinds = [feature.kind for feature in case.grow().features]
    sizes = [len(set(c)) for c, kind in zip(columns, kinds, strict=True) if kind == "categorical"]
    return case.recipe.splits != "subsets" or max(sizes, default=0) <= 10


@pytest.mark.parametrize("shape", SHARES)
def test_every_route_through_the_engine_grows_the_reference_tree(shape):
    @share(SHARES[shape])
    @given(cases(**SHAPES[shape]), CROWDS)
    def check(case, crowded):
        learner = case.learner()
        laws.tree_is_repeatable(
            run(learner, compiled=True),
            case.table,
            uncompiled=run(learner, compiled=False),
            threads=run(learner, compiled=True, crowded=crowded),
            uncompiled_threads=run(learner, compiled=False, crowded=crowded),
        )
        laws.splits_are_best(learner, case.table, case.recipe)
        if is_fixed_by_the_tie_rule(case):
            laws.trees_match(case.expected(), case.grow())

    check()
