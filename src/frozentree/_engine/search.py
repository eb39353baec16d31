"""Kernels that turn each column's gain into a score, and pick the one to split on."""

import math

from frozentree._engine.arrays import (
    MISSING_ALONE,
    MISSING_LEFT,
    MULTIWAY,
    NO_GAIN,
    ONE_VS_REST,
    SQUARED_ERROR,
    THRESHOLD,
    Ints,
    Recipe,
    Rows,
    Scratch,
    Summary,
    total_of,
)
from frozentree._engine.scoring import LN_2, first_tied, greatest, split_information
from frozentree._engine.thresholds import Cut
from frozentree._model.stats import TOLERANCE


def is_unbeatable(recipe: Recipe, node: Summary, gain: float) -> bool:
    """Whether a split leaves no impurity at all, so that later columns need not be searched."""
    perfect = gain >= node.slack / TOLERANCE - node.slack / 1024 > 0
    return perfect and not recipe.skip and not is_adjusted(recipe)


def is_adjusted(recipe: Recipe) -> bool:
    """Whether a column's score is more than its gain, so that its split must be located."""
    return recipe.ratio_power > 0 or recipe.penalty > 0


def note_score(
    rows: Rows, recipe: Recipe, scratch: Scratch, node: Summary, column: int, cut: Cut
) -> None:
    gain = score = cut.gain
    style = rows.styles[column]
    if gain >= 0 and recipe.penalty > 0:
        score -= recipe.penalty * _bits_to_name(style, cut) * _gain_of_a_bit(recipe, node)
        if not recipe.quinlan:
            score = max(
                score, gain / 1024
            )  # Where no split pays, the best may lead to one that does.
        elif style == THRESHOLD:
            gain = score = score if score > node.slack else NO_GAIN
    if gain >= 0 and recipe.ratio_power > 0:
        words = rows.words[column, node.start : node.end]
        branches = _weigh_branches(rows, scratch, words, style, cut)
        information = split_information(scratch.branch_weights[:branches])
        score = score / information**recipe.ratio_power if gain > node.slack else 0.0
    scratch.column_gains[column], scratch.column_scores[column] = gain, score


def _bits_to_name(style: int, cut: Cut) -> float:
    """The cost of saying which of a column's splits is meant."""
    if style == THRESHOLD:
        return math.log2(cut.choices)
    if style == MULTIWAY or cut.present == 2:
        return 0.0
    if style == ONE_VS_REST:
        return math.log2(cut.present)
    return cut.present - 1 + math.log2(1 - 0.5 ** (cut.present - 1))


def _gain_of_a_bit(recipe: Recipe, node: Summary) -> float:
    """For squared error, what a bit is worth if the targets are normally distributed."""
    if recipe.criterion == SQUARED_ERROR:
        return 2 * LN_2 * node.slack / TOLERANCE / node.weight
    return node.stake / node.weight


def goes_right(cut: Cut, at: int) -> bool:
    """For the word at this position in the column that was cut."""
    if at < cut.present:
        return at >= cut.below
    return cut.missing != MISSING_LEFT and cut.missing != MISSING_ALONE


def _weigh_branches(rows: Rows, scratch: Scratch, words: Ints, style: int, cut: Cut) -> int:
    branches, weights = cut.present if style == MULTIWAY else 2, scratch.branch_weights
    weights[:branches] = 0.0
    if style != THRESHOLD:
        for at in range(cut.present):
            weights[scratch.bin_branches[at]] += scratch.bin_weights[at]
        return branches
    weights[0] = total_of(rows, rows.weights, words[: cut.below])
    weights[1] = total_of(rows, rows.weights, words[cut.below : cut.present])
    weights[int(goes_right(cut, cut.present))] += total_of(rows, rows.weights, words[cut.present :])
    return branches


def pick_column(rows: Rows, recipe: Recipe, scratch: Scratch, node: Summary) -> int:
    """The first column that ties with the best, or -1 if the node stays a leaf."""
    if not node.open:
        return -1
    gains, scores = scratch.column_gains, scratch.column_scores
    least = recipe.min_gain * node.stake * node.scale * node.scale if recipe.min_gain else 0.0
    if recipe.quinlan:
        total, counted = 0.0, 0
        for column in range(len(gains)):
            if gains[column] >= 0 and rows.averaged[column]:
                total += gains[column]
                counted += 1
        average = total / counted if counted else math.inf
        least = max(least, average - 1e-3 * node.stake, 2 * node.slack)
    for column in range(len(gains)):
        if gains[column] < least - node.slack:
            scores[column] = NO_GAIN
    for _ in range(1 + recipe.skip * (node.depth == recipe.skip_depth)):
        best = greatest(scores)
        if best < 0:
            return -1
        slack = max(node.slack, TOLERANCE * best) if recipe.ratio_power else node.slack
        picked = first_tied(scores, best, slack)
        scores[picked] = NO_GAIN
    return picked
