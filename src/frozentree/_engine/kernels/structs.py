"""The named tuples that the kernels of growth share, and the layout of a packed cell.

A *packed cell* is one 64-bit integer. From its highest bits down, it holds the value's rank in its
column, the row's class, and the row's number. Sorting a column's packed cells sorts the column, and
a sweep then reads memory in order and compares no floats. A node is a range of positions, which is
the same in every column.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._model.stats import TOLERANCE

LAST_CELL = 2**63 - 1
"""Missing values have the highest rank, so they sort last."""

THRESHOLD, MULTIWAY, ONE_VS_REST, SUBSETS = range(4)
"""The ways in which a column can split."""

MISSING_RIGHT, MISSING_LEFT, MISSING_UNSEEN, MISSING_ALONE = range(4)
"""Where a threshold sends missing values. `MISSING_ALONE` parts them from all the other rows."""

NO_GAIN = -1.0
"""The gain of a split that is not allowed."""


class Rows(NamedTuple):
    """What is known of each row, and how to unpack a cell."""

    targets: Floats
    """Empty for classification."""
    weights: Floats
    """Each row's weight, which `min_leaf` counts. It is empty if all weights and costs are 1."""
    costed: Floats
    """Weight times the cost of the row's class, which is what the criterion counts."""
    row_mask: int
    class_shift: int
    class_mask: int
    rank_shift: int


class SearchOptions(NamedTuple):
    """The limits on growth, and how columns are ranked."""

    max_depth: int = LAST_CELL
    min_leaf: float = 0.0
    min_gain: float = 0.0
    ratio_power: float = 0.0
    """Columns are ranked by their gain over the split information to this power."""
    penalty: float = 0.0
    """The bits charged for each bit that it takes to say which of a column's splits was chosen."""
    quinlan: bool = False
    """C4.5's own rules apply: its branch sizes, and only columns of at least average gain."""
    exhaustive: bool = False
    """The criterion may not be concave, so every subset and every column is tried."""
    halves: bool = False
    """Where none of a column's thresholds gains anything, the middle one wins, not the first."""
    skip: int = 0
    skip_depth: int = 0
    """At this depth, `skip` of the best columns are passed over, to see where the next leads."""


class Summary(NamedTuple):
    """What the search knows of a node before it looks at any column.

    Losses and gains in the kernels are summed over the rows, not averaged.
    """

    is_pure: bool
    weight: float
    costed: float
    width: int
    """The number of statistics in a histogram row: one for each class at the node, or two."""
    majority: int
    centre: float
    scale: float
    """Targets are scored as `(target - centre) * scale`, so their squares lose no precision."""
    rescale: float
    """A loss here is the true one times `scale * rescale`. This is `scale` for squares, else 1."""
    loss: float
    """The node's loss, less any term that cancels in every gain, so it may be negative."""
    impurity: float
    """The loss that a perfect split would remove."""
    gain_per_bit: float
    """The gain that is worth one bit of description."""


class Tallies(NamedTuple):
    """One thread's memory for the statistics of the node in hand."""

    lookup: Floats
    """The criterion's lookup table or parameters, if it has any."""
    places: Ints
    """Each class's place in a histogram row. The majority class has 0."""
    totals: Floats
    """The histogram row of the whole node."""
    running: Floats
    counts: Ints
    """This starts as the class at each place. A criterion may use it and `running` as it likes."""
    impurity: Callable[[Floats], float]
    """The user's function, if there is one."""


class Bounds(NamedTuple):
    """The limits on a node's prediction, and the monotonic direction of the column in hand."""

    low: float
    high: float
    sign: int


class Histogram(NamedTuple):
    """A node's statistics for each value of one column, or *bin*."""

    stats: Floats
    """A row of `Summary.width` statistics for each bin."""
    weights: Floats
    codes: Ints
    branches: Ints
    """Where a search leaves its answer: the branch that each bin takes. 0 is the left."""


class Cut(NamedTuple):
    """A column's best split.

    At a threshold, the first `below` of the `present` values that are not missing go left. For a
    category column, `present` is the number of bins, and the histogram has their branches.
    """

    gain: float
    below: int
    present: int
    missing: int
    choices: int
    """The number of thresholds that were allowed."""


Sweep = Callable[[Rows, Summary, Tallies, Ints, Floats], None]
"""Fills the gain of each cut of sorted cells, where cut `i` puts the first `i + 1` on the left."""


class Criterion(Protocol):
    """A module in `criteria`. That package says what else it may have."""

    NAME: str

    @property
    def statistics(self) -> Any: ...

    def loss(self, stats: Floats, tallies: Tallies) -> float: ...


def class_of(rows: Rows, cell: int) -> int:
    return cell >> rows.class_shift & rows.class_mask


def weight_of(rows: Rows, amounts: Floats, cells: Ints) -> float:
    """The total weight of these cells, given `rows.weights` or `rows.costed`."""
    if not len(amounts):
        return float(len(cells))
    total = 0.0
    for cell in cells:
        total += amounts[cell & rows.row_mask]
    return total


def run_end(cells: Ints, start: int, shift: int) -> int:
    """The end of the run of sorted cells that equal this one once they are shifted."""
    first, end = cells[start], start + 1
    if end < len(cells) and not (cells[end] ^ first) >> shift:
        while end + 16 < len(cells) and not (cells[end + 16] ^ first) >> shift:
            end += 16
        while end < len(cells) and not (cells[end] ^ first) >> shift:
            end += 1
    return end


def at_least(value: float, limit: float) -> bool:
    return value >= limit * (1 - TOLERANCE)


def gain_of(loss: float, remaining: float) -> float:
    """The gain of a split that leaves so much loss. An infinite loss forbids it."""
    return max(loss - remaining, 0.0) if remaining < math.inf else NO_GAIN


def first_at_least(gains: Floats, enough: float) -> int:
    """The first allowed split with enough gain, of which there must be one."""
    at = 0
    while gains[at] < enough or gains[at] < 0:
        at += 1
    return at


def clear(values: Floats) -> None:
    for at in range(len(values)):
        values[at] = 0
