"""Kernels that decide nodes and move their rows: the loop that grows a tree."""

import numpy as np

from frozentree._engine.arrays import (
    BRANCHES,
    CODES,
    COLUMN,
    DEPTH,
    END,
    HIGH,
    LOW,
    MISSING,
    MULTIWAY,
    NO_GAIN,
    PENDING,
    RECORDS,
    START,
    THRESHOLD,
    Ints,
    Log,
    Recipe,
    Rows,
    Scratch,
    Summary,
    is_constant,
    rank_of,
    row_of,
)
from frozentree._engine.categories import best_grouping, count_bins
from frozentree._engine.scoring import summarise
from frozentree._engine.search import (
    goes_right,
    is_adjusted,
    is_unbeatable,
    note_score,
    pick_column,
)
from frozentree._engine.thresholds import Cut, best_threshold

SCORE, DECIDE, MOVE = 1, 2, 4


def advance(
    rows: Rows,
    recipe: Recipe,
    scratch: Scratch,
    log: Log,
    steps: int,
    first: int,
    last: int,
    budget: int,
) -> None:
    """Take the steps on pending nodes, until they run out or `budget` cells have been read.

    A thread that has nodes to itself takes all three steps on every column. Threads that share
    one large node take one step at a time, each on the columns from `first` up to `last`.
    """
    columns = len(rows.styles)
    while True:
        if steps & (SCORE | DECIDE):
            node = summarise(rows, recipe, scratch, log.pending[log.sizes[PENDING] - 1])
            stop = min(last, columns) if steps & SCORE and node.open else first
            # The winning column is searched again, to locate its split. That is one more turn of
            # the loop, because a second call would double the time that it takes to compile.
            unbeatable = False
            for turn in range(first, stop + 1 if steps & DECIDE else stop):
                column = turn if turn < stop else pick_column(rows, recipe, scratch, node)
                words = rows.words[column, node.start : node.end]
                if column < 0 or (unbeatable and turn < stop) or is_constant(rows, words):
                    cut = Cut(NO_GAIN, 0, 0, 0, 0)
                elif rows.styles[column] == THRESHOLD:
                    locate = turn == stop or is_adjusted(recipe)
                    cut = best_threshold(rows, recipe, scratch, node, words, locate)
                else:
                    style = rows.styles[column]
                    bins = count_bins(rows, recipe, scratch, node, words)
                    gain = best_grouping(rows.n_log_n, recipe, scratch, node, style, bins)
                    cut = Cut(gain, 0, bins, 0, 0)
                if turn < stop:
                    note_score(rows, recipe, scratch, node, column, cut)
                    unbeatable |= is_unbeatable(recipe, node, cut.gain)
                else:
                    _decide(rows, scratch, log, node, column, cut)
            budget -= (node.end - node.start) * (columns if node.open else 1)
        if steps & MOVE:
            _move(rows, recipe, scratch, log.records[log.sizes[RECORDS] - 1], first, last)
        full = log.sizes[RECORDS] == len(log.records) or 2 * log.sizes[CODES] > len(log.codes)
        if budget <= 0 or full or not log.sizes[PENDING]:
            return


def _decide(rows: Rows, scratch: Scratch, log: Log, node: Summary, column: int, cut: Cut) -> None:
    """Record the node, mark the branch of each row, and put its children in its place."""
    at = log.sizes[RECORDS]
    record = log.records[at]
    record[:] = log.gains[at] = 0
    record[START], record[END], record[DEPTH] = node.start, node.end, node.depth
    record[COLUMN] = column
    log.sizes[RECORDS] += 1
    log.sizes[PENDING] -= 1
    if column < 0:
        return
    if scratch.column_gains[column] > node.slack:
        log.gains[at] = scratch.column_gains[column] / node.scale / node.scale * rows.unit
    words = rows.words[column, node.start : node.end]
    if rows.styles[column] == THRESHOLD:
        _mark_threshold(rows, scratch, words, cut, record)
    else:
        multiway = rows.styles[column] == MULTIWAY
        _mark_categories(rows, scratch, words, cut.present if multiway else 2, record)
        record[LOW] = log.sizes[CODES]
        for at in range(cut.present):
            if multiway or scratch.bin_branches[at] == 0:
                log.codes[log.sizes[CODES]] = scratch.bin_codes[at]
                log.sizes[CODES] += 1
        record[HIGH] = log.sizes[CODES]
    for branch in range(record[BRANCHES]):
        child = log.pending[log.sizes[PENDING]]
        child[START] = node.start + scratch.bounds[branch]
        child[END] = node.start + scratch.bounds[branch + 1]
        child[DEPTH] = node.depth + 1
        log.sizes[PENDING] += 1


def _mark_threshold(rows: Rows, scratch: Scratch, words: Ints, cut: Cut, record: Ints) -> None:
    left = len(words)
    for at in range(len(words)):
        scratch.goes_right[row_of(rows, words[at])] = goes_right(cut, at)
        left -= goes_right(cut, at)
    scratch.bounds[0], scratch.bounds[1], scratch.bounds[2] = 0, left, len(words)
    record[BRANCHES], record[MISSING] = 2, cut.missing
    record[LOW] = row_of(rows, words[max(cut.below - 1, 0)])
    record[HIGH] = row_of(rows, words[cut.below])


def _mark_categories(
    rows: Rows, scratch: Scratch, words: Ints, branches: int, record: Ints
) -> None:
    bounds, at = scratch.bounds, 0
    bounds[: branches + 1] = category = 0
    while at < len(words):
        branch, first = scratch.bin_branches[category], at
        while at < len(words) and rank_of(rows, words[at]) == scratch.bin_codes[category]:
            if branches == 2:
                scratch.goes_right[row_of(rows, words[at])] = branch
            else:
                scratch.branch_of[row_of(rows, words[at])] = branch
            at += 1
        bounds[branch + 1] += at - first
        category += 1
    for branch in range(branches):
        bounds[branch + 1] += bounds[branch]
    record[BRANCHES] = branches


def _move(
    rows: Rows, recipe: Recipe, scratch: Scratch, record: Ints, first: int, last: int
) -> None:
    """Partition columns by branch, keeping each sorted.

    A column is left as it is once it has a single rank: nothing reads its rows again.
    """
    listing = len(rows.styles)
    if record[COLUMN] < 0:
        return
    if record[DEPTH] + 1 >= recipe.max_depth or record[END] - record[START] == record[BRANCHES]:
        first = max(first, listing)
    for column in range(first, last):
        words = rows.words[column, record[START] : record[END]]
        if column < listing and is_constant(rows, words):
            continue
        if record[BRANCHES] == 2:
            _move_in_two(rows, scratch.goes_right, scratch.spare, words)
        else:
            _move_in_many(rows, scratch, words, record[BRANCHES])


def _move_in_two(rows: Rows, goes_right: Ints, spare: Ints, words: Ints) -> None:
    # Each word is written to both sides and one side advances, so there is no branch to mispredict.
    right = np.uint64(0)
    for at in range(np.uint64(len(words))):
        word = words[at]
        words[at - right] = spare[right] = word
        right += goes_right[row_of(rows, word)]
    tail = words[len(words) - np.int64(right) :]
    for at in range(len(tail)):
        tail[at] = spare[at]


def _move_in_many(rows: Rows, scratch: Scratch, words: Ints, branches: int) -> None:
    cursors, spare = scratch.cursors, scratch.spare
    for branch in range(branches):
        cursors[branch] = scratch.bounds[branch]
    for at in range(len(words)):
        branch = scratch.branch_of[row_of(rows, words[at])]
        spare[cursors[branch]] = words[at]
        cursors[branch] += 1
    for at in range(len(words)):
        words[at] = spare[at]
