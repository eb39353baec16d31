"""Turning each column's gain into a score, and picking the column to split on."""

import math
from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Ints, greatest
from frozentree._engine.kernels.structs import (
    MULTIWAY,
    NO_GAIN,
    ONE_VS_REST,
    THRESHOLD,
    Cut,
    SearchOptions,
    Summary,
    first_at_least,
)
from frozentree._model.stats import TOLERANCE

_LOG_2 = math.log(2)


class Scores(NamedTuple):
    """A gain and a score for each column, at the node in hand."""

    gains: Floats
    scores: Floats
    averaged: Ints
    """Whether each column counts towards C4.5's average gain."""


def is_adjusted(search: SearchOptions) -> bool:
    """Whether a column's score differs from its gain, so that its split must be located."""
    return search.ratio_power > 0 or search.penalty > 0


def penalised(search: SearchOptions, node: Summary, kind: int, cut: Cut) -> float:
    """The gain, less the worth of the bits that it takes to say which split of the column it is."""
    bits = 0.0
    if kind == THRESHOLD:
        bits = math.log2(cut.choices)
    elif kind == ONE_VS_REST and cut.present > 2:
        bits = math.log2(cut.present)
    elif kind != MULTIWAY and cut.present > 2:
        bits = cut.present - 1 + math.log2(1 - 0.5 ** (cut.present - 1.0))
    return cut.gain - search.penalty * bits * node.gain_per_bit


def score_column(
    search: SearchOptions,
    node: Summary,
    kind: int,
    cut: Cut,
    branches: Floats,
    out: Scores,
    column: int,
) -> None:
    """Score a column's allowed split by its penalty and by the weights of its `branches`."""
    gain, score, slack = cut.gain, penalised(search, node, kind, cut), TOLERANCE * node.impurity
    if not search.quinlan:  # Where no split pays, the best may still lead to one that does.
        score = max(
            score, gain / 1024
        )  # This keeps those splits in order of gain, behind the rest.
    elif kind == THRESHOLD:
        gain = score = score if score > slack else NO_GAIN
    if gain >= 0 and search.ratio_power > 0:
        information = max(split_information(branches), 1e-300)
        score = score / information**search.ratio_power if gain > slack else 0.0
    out.gains[column], out.scores[column] = gain, score


def split_information(weights: Floats) -> float:
    """The entropy of the branches' weights, precise even if one branch has nearly all."""
    total = heaviest = rest = bits = 0.0
    for weight in weights:
        total += weight
        rest += min(weight, heaviest)
        heaviest = max(weight, heaviest)
    for weight in weights:
        others = rest if weight == heaviest else total - weight
        bits += weight / total * math.log1p(min(others / weight, 1e300)) / _LOG_2
    return bits


def pick_column(search: SearchOptions, node: Summary, depth: int, columns: Scores) -> int:
    """The first column that ties with the best, or -1 if the node stays a leaf."""
    gains, scores, slack = columns.gains, columns.scores, TOLERANCE * node.impurity
    least = search.min_gain * node.costed * node.scale * node.rescale if search.min_gain else 0.0
    if search.quinlan:
        total = counted = 0.0
        for column in range(len(gains)):
            if gains[column] >= 0 and columns.averaged[column]:
                total, counted = total + gains[column], counted + 1
        average = total / counted if counted else math.inf
        # The gain must reach the average, less Quinlan's thousandth of a bit, and be above 0.
        least = max(max(least, average - 1e-3 * node.costed), 2 * slack)
    for column in range(len(gains)):
        if gains[column] < least - slack:
            scores[column] = NO_GAIN
    picked = -1
    for _ in range(1 + search.skip * (depth == search.skip_depth)):
        best = greatest(scores) if len(scores) else NO_GAIN
        if best < 0:
            return -1
        tie = max(slack, TOLERANCE * best) if search.ratio_power else slack
        picked = first_at_least(scores, best - tie)
        scores[picked] = NO_GAIN
    return picked
