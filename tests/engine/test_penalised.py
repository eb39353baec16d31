"""The penalised scores and the runner-up columns, which only `tune` uses."""

import math

import pytest

from frozentree._engine.criteria import entropy, squared_error
from frozentree._engine.growing import Grower
from frozentree._engine.kernels.splitting import SCORE
from frozentree._engine.kernels.structs import ONE_VS_REST, SUBSETS, SearchOptions
from frozentree._engine.packing import pack
from frozentree._learn.job import Start, grow, table_for
from frozentree._table.typed_columns import ReadOptions
from frozentree._threads import ThreadPool
from tests.engine.test_search import groups


def root_score(rows, search, splits=SUBSETS, criterion=entropy, **options):
    """What the first column scores at the root, summed over its rows."""
    table = table_for(rows, None, options, ReadOptions(regression=criterion is squared_error))
    grower = Grower(pack(table, splits, ThreadPool(1)), criterion, search, ThreadPool(1))
    [space], [log] = grower.spaces, grower.logs
    log.pending[:3], log.sizes[:] = (0, len(rows), 0), (1, 0, 0)
    grower._advance(space, log, SCORE, 0, 1, 0)
    return space.scores.scores[0]


PENALISED = SearchOptions(penalty=1.0)
CLEAN_CUT = [(x + 0.5, "AB"[x >= 4]) for x in range(8)]


@pytest.mark.parametrize(
    ("rows", "splits", "bits"),
    [
        (CLEAN_CUT, SUBSETS, math.log2(7)),
        ([*CLEAN_CUT[:6], (None, "B"), (None, "B")], SUBSETS, math.log2(6)),
        (groups((2, 0), (2, 0), (0, 2), (0, 2)), SUBSETS, math.log2(7)),
        (groups((4, 0), (0, 2), (0, 2)), ONE_VS_REST, math.log2(3)),
        (groups((4, 0), (0, 4)), SUBSETS, 0),
    ],
)
def test_a_split_is_charged_the_bits_that_it_takes_to_name_it(rows, splits, bits):
    assert root_score(rows, PENALISED, splits) == pytest.approx(8 - bits)


def test_costs_scale_the_charge_with_the_gain():
    score = root_score(CLEAN_CUT, PENALISED, costs={"A": 3, "B": 3})
    assert score == pytest.approx(3 * (8 - math.log2(7)))


def test_in_regression_a_bit_is_worth_a_share_of_the_variance():
    rows = [(x, float(label == "B")) for x, label in CLEAN_CUT]
    charge = math.log2(7) * 2 * math.log(2) * 0.25
    assert root_score(rows, PENALISED, criterion=squared_error) == pytest.approx(2 - charge)


def test_a_split_that_does_not_pay_keeps_a_sliver_of_its_gain():
    rows = [(x + 0.5, "AB"[x % 2]) for x in range(8)]
    gain = root_score(rows, SearchOptions())
    assert root_score(rows, PENALISED) == pytest.approx(gain / 1024)


@pytest.mark.parametrize(("skip", "feature"), [(0, "x1"), (1, "x0"), (2, "x2"), (3, None)])
def test_passing_over_the_best_columns_gives_the_next(skip, feature):
    rows = [(x >= 3, x >= 4, x >= 1, "AB"[x >= 4]) for x in range(8)]
    start = Start(table_for(rows, None, {}, ReadOptions()), {})
    root = start.finished(grow(start, entropy, SUBSETS, SearchOptions(skip=skip), {})).root
    assert getattr(root, "feature", None) == feature
