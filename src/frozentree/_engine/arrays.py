"""The bundles of arrays that kernels share, and the word in which a cell is packed.

A *word* is one cell as a 64-bit integer: its rank in the column, then the row's label, then the
row's number. Sorted words are a sorted column, which a scan reads in order without comparing
floats. A node is a range of positions, the same in every column.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.float64]

LARGEST_WORD = 2**63 - 1
"""Its rank is the rank of a missing value."""

GINI, ENTROPY, SQUARED_ERROR = range(3)
THRESHOLD, MULTIWAY, ONE_VS_REST, SUBSETS = range(4)
NO_GAIN = -1.0
"""The gain of a split that is not allowed."""


class Rows(NamedTuple):
    """A table as the kernels see it."""

    words: Ints
    """A line for each column, sorted within every node. The last has no ranks: it lists rows."""
    styles: Ints
    """How each column splits: `THRESHOLD`, `MULTIWAY`, `ONE_VS_REST` or `SUBSETS`."""
    averaged: Ints
    """Whether each column counts towards C4.5's average gain."""
    targets: Floats
    """For regression."""
    weights: Floats
    stakes: Floats
    """Weight times cost, over `unit`. Scores count these; limits count weights."""
    n_log_n: Floats
    """A table of `n * log2(n)` if stakes are whole numbers, or else empty."""
    unit: float
    weighted: bool
    """If not, all weights and stakes are 1, and their arrays are empty."""
    label_shift: int
    rank_shift: int


class Recipe(NamedTuple):
    """How splits are scored, and the limits."""

    criterion: int
    max_depth: int = LARGEST_WORD
    min_leaf: float = 0.0
    min_gain: float = 0.0
    ratio_power: float = 0.0
    """Columns are ranked by gain over split information to this power."""
    penalty: float = 0.0
    """Bits charged for each bit that it takes to say which of a column's splits was chosen."""
    quinlan: bool = False
    """C4.5's own rules: its branch sizes, and only columns of at least average gain."""
    skip: int = 0
    skip_depth: int = 0
    """At this depth, so many of the best columns are passed over, to see where the next leads."""


class Summary(NamedTuple):
    """What the search knows of a node before it looks at any column."""

    start: int
    end: int
    depth: int
    open: bool
    """The node is impure, and the limits may let it split."""
    weight: float
    stake: float
    slots: int
    """The length of a line in a count table: the classes here, or 2 for regression."""
    major: int
    """The commonest label."""
    centre: float
    scale: float
    """Targets are scored as `(target - centre) * scale`, so their squares lose no precision."""
    loss: float
    slack: float
    """Gains this close tie. Like gains in all kernels, it is summed over rows, not averaged."""


class Scratch(NamedTuple):
    """One thread's working memory. Kernels allocate nothing."""

    gains: Floats
    """For each candidate split of a column."""
    spare: Ints
    tally: Floats
    """For each slot, as are the next two."""
    passed: Ints
    totals: Ints
    slot_of: Ints
    """Each label's place in a count table. The commonest has 0."""
    counts: Floats
    """A count table: a line of slots for each category at the node, or *bin*."""
    sums: Floats
    """Lines for groups of bins."""
    bin_codes: Ints
    bin_weights: Floats
    bin_branches: Ints
    bin_keys: Floats
    bin_order: Ints
    branch_weights: Floats
    column_gains: Floats
    column_scores: Floats
    goes_right: Ints
    """For each row, at a split in two."""
    branch_of: Ints
    """For each row, at a split in more."""
    bounds: Ints
    """Where each branch starts, and the last ends."""
    cursors: Ints


START, END, DEPTH, COLUMN, BRANCHES, LOW, HIGH, MISSING = range(8)
"""A node's record. `LOW` and `HIGH` are the rows beside a threshold, or a range of codes."""
MISSING_RIGHT, MISSING_LEFT, MISSING_UNSEEN, MISSING_ALONE = range(4)
PENDING, RECORDS, CODES = range(3)


class Log(NamedTuple):
    """The nodes that a thread has yet to decide, and those that it has decided."""

    pending: Ints
    """A stack of (start, end, depth)."""
    records: Ints
    gains: Floats
    codes: Ints
    """The categories that go left at a binary split, or have a branch at a multiway one."""
    sizes: Ints
    """How many `PENDING`, `RECORDS` and `CODES` there are."""


def row_of(rows: Rows, word: int) -> int:
    # The constant tells the compiler that the index cannot be negative.
    return word & (((1 << rows.label_shift) - 1) & LARGEST_WORD)


def label_of(rows: Rows, word: int) -> int:
    return (word >> rows.label_shift) & (
        ((1 << (rows.rank_shift - rows.label_shift)) - 1) & LARGEST_WORD
    )


def rank_of(rows: Rows, word: int) -> int:
    return word >> rows.rank_shift


def weight_of(rows: Rows, word: int) -> float:
    return rows.weights[row_of(rows, word)] if rows.weighted else 1.0


def stake_of(rows: Rows, word: int) -> float:
    return rows.stakes[row_of(rows, word)] if rows.weighted else 1.0


def offset_of(rows: Rows, node: Summary, word: int) -> float:
    offset: float = (rows.targets[row_of(rows, word)] - node.centre) * node.scale
    return offset


def run_end(rows: Rows, words: Ints, start: int) -> int:
    """Where the words that have the same rank and label as this one end."""
    first, shift, end = words[start], rows.label_shift, start + 1
    if end < len(words) and not (words[np.uint64(end)] ^ first) >> shift:
        while end + 16 < len(words) and not (words[np.uint64(end + 16)] ^ first) >> shift:
            end += 16
        while end < len(words) and not (words[np.uint64(end)] ^ first) >> shift:
            end += 1
    return end


def total_of(rows: Rows, amounts: Floats, words: Ints) -> float:
    """The sum of the words' weights, or stakes."""
    if not rows.weighted:
        return float(len(words))
    total = 0.0
    for at in range(len(words)):
        total += amounts[row_of(rows, words[at])]
    return total


def is_constant(rows: Rows, words: Ints) -> bool:
    """Whether a node's sorted words all have one rank."""
    return rank_of(rows, words[0]) == rank_of(rows, words[len(words) - 1])
