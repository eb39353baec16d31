"""The loop that grows a tree: it scores a node's columns, picks one, and partitions the rows."""

from collections.abc import Callable
from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Ints, inner
from frozentree._engine.kernels.categories import BestTwoGroups, Groupings, Scorers, multiway_gain
from frozentree._engine.kernels.column_scores import Scores, is_adjusted, pick_column, score_column
from frozentree._engine.kernels.partitioning import Marks, mark_threshold, partition_in_two
from frozentree._engine.kernels.structs import (
    MULTIWAY,
    NO_GAIN,
    ONE_VS_REST,
    THRESHOLD,
    Bounds,
    Criterion,
    Cut,
    Histogram,
    Rows,
    SearchOptions,
    Summary,
    Sweep,
    Tallies,
    at_least,
    weight_of,
)
from frozentree._engine.kernels.thresholds import (
    Buffers,
    ConstrainCuts,
    best_threshold,
    goes_right,
    rows_beside,
)
from frozentree._model.stats import TOLERANCE

SCORE, DECIDE, PARTITION = 1, 2, 4
"""The stages of splitting a node."""

START, END, DEPTH, COLUMN, BRANCHES, LOW, HIGH, MISSING, FIELDS = range(9)
"""A node's record. `LOW` and `HIGH` are the rows beside a threshold, or a range of `Log.codes`."""

PENDING, RECORDS, CODES = range(3)
_CALL_STEPS = 12
"""What searching a column costs however few its cells."""


class Columns(NamedTuple):
    cells: Ints
    """`size` packed cells for each column, and then a *listing* of the rows, which has no ranks."""
    size: int
    kinds: Ints
    """How each column splits."""
    signs: Ints
    """Each column's monotonic direction, or nothing if none has one."""
    bounds: Floats
    """With `signs`, the two bounds of each pending node, at twice its start."""


class Log(NamedTuple):
    """The nodes that a thread has yet to decide, and those that it has decided."""

    pending: Ints
    """A stack with the start, end and depth of each node."""
    records: Ints
    gains: Floats
    codes: Ints
    """The categories that go left at a binary split, or have a branch at a multiway one."""
    sizes: Ints
    """How many `PENDING`, `RECORDS` and `CODES` there are."""


class Workspace(NamedTuple):
    """One thread's memory. Kernels allocate nothing."""

    tallies: Tallies
    buffers: Buffers
    histogram: Histogram
    groupings: Groupings
    scores: Scores
    marks: Marks


class GrowthKernels(NamedTuple):
    """The kernels that the loop calls. Each is compiled apart, and only if the job can reach it."""

    summarise: Callable[[Rows, Tallies, Ints], Summary]
    sweep: Sweep
    fill_histogram: Callable[[Rows, Summary, Tallies, Ints, Histogram], int]
    scorers: Scorers
    best_two_groups: BestTwoGroups
    adjust: Callable[
        [Rows, SearchOptions, Summary, Ints, int, Cut, Histogram, Floats, Scores, int], None
    ]
    mark_categories: Callable[[Rows, Ints, Histogram, int, Marks], None]
    partition_in_many: Callable[[Ints, int, Marks, Ints, Ints], None]
    constrain_cuts: ConstrainCuts
    bound_children: Callable[[Rows, Summary, Ints, Bounds, Cut, Ints, Floats], None]


def advance(
    kernels: GrowthKernels,
    rows: Rows,
    columns: Columns,
    search: SearchOptions,
    space: Workspace,
    log: Log,
    stages: int,
    first: int,
    last: int,
    budget: int,
) -> int:
    """Split pending nodes until they run out or `budget` steps are spent. Return the steps.

    `stages` says what is done to each node, on the columns from `first` up to `last`. The listing
    counts as one more column. There are two ways to call this:

    - A thread that has nodes to itself takes all three stages, on every column.
    - Threads that share one large node call it with a budget of 0: each to `SCORE` some columns,
      then one to `DECIDE`, and then each to `PARTITION` some columns.

    The stages are in one function so that the search is compiled only once.
    """
    width, steps, scores = len(columns.kinds), 0, space.scores
    while True:
        if stages & (SCORE | DECIDE):
            place = log.pending[3 * log.sizes[PENDING] - 3 :]
            node = kernels.summarise(rows, space.tallies, _cells(columns, width, place))
            is_open = not node.is_pure and place[DEPTH] < search.max_depth
            is_open = is_open and at_least(node.weight, 2 * search.min_leaf)
            stop = min(last, width) if stages & SCORE and is_open else first
            steps += (place[END] - place[START] + _CALL_STEPS) * (stop - first + 1)
            # The winning column is searched again, to locate its split. That is one more turn of
            # the loop, because a second call of the search would be compiled a second time.
            is_settled = False
            for turn in range(first, stop + 1 if stages & DECIDE else stop):
                column, cut = turn, Cut(NO_GAIN, 0, 0, 0, 0)
                if turn == stop:
                    column = pick_column(search, node, place[DEPTH], scores) if is_open else -1
                cells, start = _cells(columns, max(column, 0), place), place[START]
                bounds = _bounds(columns, column, start)
                if column >= 0 and (turn == stop or not is_settled):
                    kind = columns.kinds[column]
                    cut = _best_split(
                        kernels, rows, search, node, space, cells, kind, bounds, turn == stop
                    )
                if turn == stop:
                    branches = _record(
                        kernels, rows, node, space, log, cells, columns.kinds, column, cut
                    )
                    if branches and len(columns.signs):
                        starts, out = space.marks.edges[:branches], columns.bounds[2 * start :]
                        kernels.bound_children(rows, node, cells, bounds, cut, starts, out)
                    break
                scores.gains[column] = scores.scores[column] = cut.gain
                if is_adjusted(search) and cut.gain >= 0:
                    kind, spare = columns.kinds[column], space.buffers.gains
                    kernels.adjust(
                        rows, search, node, cells, kind, cut, space.histogram, spare, scores, column
                    )
                elif not (search.skip or search.exhaustive):
                    # No later column can beat a split that leaves far less than the tolerance.
                    is_settled |= cut.gain >= node.impurity * (1 - TOLERANCE / 1024) > 0
        if stages & PARTITION:
            record = log.records[FIELDS * (log.sizes[RECORDS] - 1) :]
            _partition(kernels, rows, columns, search, space, record, first, last)
        is_full = log.sizes[RECORDS] == len(log.gains) or 2 * log.sizes[CODES] > len(log.codes)
        if steps >= budget or is_full or not log.sizes[PENDING]:
            return steps


def _cells(columns: Columns, column: int, place: Ints) -> Ints:
    offset = column * columns.size
    return columns.cells[offset + place[START] : offset + place[END]]


def _bounds(columns: Columns, column: int, start: int) -> Bounds:
    if column < 0 or not len(columns.signs):
        return Bounds(0.0, 0.0, 0)
    return Bounds(columns.bounds[2 * start], columns.bounds[2 * start + 1], columns.signs[column])


def _is_constant(rows: Rows, cells: Ints) -> bool:
    return not (cells[0] ^ cells[len(cells) - 1]) >> rows.rank_shift


def _best_split(
    kernels: GrowthKernels,
    rows: Rows,
    search: SearchOptions,
    node: Summary,
    space: Workspace,
    cells: Ints,
    kind: int,
    bounds: Bounds,
    locate: bool,
) -> Cut:
    if _is_constant(rows, cells):
        return Cut(NO_GAIN, 0, 0, 0, 0)
    tallies, histogram, groupings = space.tallies, space.histogram, space.groupings
    locate = locate or is_adjusted(search)
    if kind == THRESHOLD:
        least = search.min_leaf
        if search.quinlan:  # A tenth of the weight for each class, up to 25.
            least = max(least, min(0.1 * node.weight / len(tallies.places), 25.0))
        return best_threshold(
            kernels.sweep,
            kernels.constrain_cuts,
            rows,
            node,
            tallies,
            space.buffers,
            cells,
            least,
            bounds,
            locate,
            search.halves,
        )
    bins = kernels.fill_histogram(rows, node, tallies, cells, histogram)
    if kind == MULTIWAY:
        gain = multiway_gain(kernels.scorers, search, node, histogram, groupings, bins)
    else:
        gain = kernels.best_two_groups(
            kernels.scorers, search, node, histogram, groupings, bins, kind == ONE_VS_REST, locate
        )
    return Cut(gain, 0, bins, 0, 0)


def _record(
    kernels: GrowthKernels,
    rows: Rows,
    node: Summary,
    space: Workspace,
    log: Log,
    cells: Ints,
    kinds: Ints,
    column: int,
    cut: Cut,
) -> int:
    """Record the top pending node, mark each row's branch, and stack and count its children."""
    sizes, histogram, marks = log.sizes, space.histogram, space.marks
    record, place = log.records[FIELDS * sizes[RECORDS] :], log.pending[3 * sizes[PENDING] - 3 :]
    start, depth, branches, gain = place[START], place[DEPTH], 0, 0.0
    record[START], record[END], record[DEPTH], record[COLUMN] = start, place[END], depth, column
    record[LOW], record[HIGH], record[MISSING] = 0, 0, cut.missing
    if column >= 0:
        branches, gain = cut.present if kinds[column] == MULTIWAY else 2, space.scores.gains[column]
        if kinds[column] == THRESHOLD:
            mark_threshold(rows, cells, cut, marks)
            record[LOW], record[HIGH] = rows_beside(rows, cells, cut)
        else:
            kernels.mark_categories(rows, cells, histogram, branches, marks)
            record[LOW] = sizes[CODES]
            for at in range(cut.present):
                log.codes[sizes[CODES]] = histogram.codes[at]
                sizes[CODES] += kinds[column] == MULTIWAY or histogram.branches[at] == 0
            record[HIGH] = sizes[CODES]
    for branch in range(branches):
        child = place[3 * branch :]
        child[START], child[END] = start + marks.edges[branch], start + marks.edges[branch + 1]
        child[DEPTH] = depth + 1
    is_real = gain > TOLERANCE * node.impurity
    record[BRANCHES] = branches
    log.gains[sizes[RECORDS]] = gain / node.scale / node.rescale * is_real
    sizes[RECORDS], sizes[PENDING] = sizes[RECORDS] + 1, sizes[PENDING] + branches - 1
    return branches


def _partition(
    kernels: GrowthKernels,
    rows: Rows,
    columns: Columns,
    search: SearchOptions,
    space: Workspace,
    record: Ints,
    first: int,
    last: int,
) -> None:
    """Partition these columns by branch, keeping each sorted. Skip those that nothing will read."""
    listing, branches, spare = len(columns.kinds), record[BRANCHES], space.buffers.cells
    largest, edges = 0, space.marks.edges
    for branch in range(branches):
        largest = max(largest, edges[branch + 1] - edges[branch])
    too_light = not len(rows.weights) and not at_least(float(largest), 2 * search.min_leaf)
    if record[DEPTH] + 1 >= search.max_depth or largest == 1 or too_light:  # No child can split.
        first = max(first, listing)
    for column in range(first, last if branches else first):
        cells = _cells(columns, column, record)
        if column < listing and _is_constant(rows, cells):
            continue
        if branches == 2:
            partition_in_two(cells, rows.row_mask, space.marks.goes_right, spare)
        else:
            ends = space.groupings.order[:branches]
            kernels.partition_in_many(cells, rows.row_mask, space.marks, ends, spare)


@inner
def summarise_node(criterion: Criterion, rows: Rows, tallies: Tallies, cells: Ints) -> Summary:
    summary: Summary = criterion.statistics.summarise(criterion, rows, tallies, cells)
    return summary


@inner
def adjust_score(
    rows: Rows,
    search: SearchOptions,
    node: Summary,
    cells: Ints,
    kind: int,
    cut: Cut,
    histogram: Histogram,
    spare: Floats,
    scores: Scores,
    column: int,
) -> None:
    """Weigh the branches of a column's split, and score it by `score_column`."""
    branches = histogram.weights[: cut.present] if kind == MULTIWAY else spare[:2]
    if kind == THRESHOLD:
        branches[0] = weight_of(rows, rows.weights, cells[: cut.below])
        branches[1] = weight_of(rows, rows.weights, cells[cut.below : cut.present])
        side = int(goes_right(cut, cut.present))
        branches[side] += weight_of(rows, rows.weights, cells[cut.present :])
    elif kind != MULTIWAY:
        branches[0] = branches[1] = 0.0
        for at in range(cut.present):
            branches[histogram.branches[at]] += histogram.weights[at]
    score_column(search, node, kind, cut, branches, scores, column)
