"""Dealing rows into folds by their content alone, so that no seed and no row order has a say."""

import math
from itertools import cycle
from typing import NamedTuple

import numpy as np

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._explain.wording import counted
from frozentree._model.errors import DataError
from frozentree._table.typed_table import TypedTable

FOLDS = 5
_THREE_DEALINGS_BELOW = 3000
"""On fewer rows than this, one dealing gives too noisy a score."""
_MOST_COPIES = 2**16
"""Repeats are written out as rows up to this many, or to twice the table's own length."""


class Sample(NamedTuple):
    """Rows to grow a tree on, and rows to score it on."""

    rows: Ints
    held_out: Ints
    targets: Floats | None = None
    """The targets to grow it on, if not the rows' own."""


def rows_of(table: TypedTable, rows: Ints) -> TypedTable:
    """The table of these rows. Their repeats are then known only as a part of their weights."""

    def taken(values: Floats | None) -> Floats | None:
        return None if values is None else values.take(rows)

    return table._replace(
        columns=[column._replace(values=column.values.take(rows)) for column in table.columns],
        y=table.y.take(rows),
        weights=taken(table.weights),
        repeats=None,
        groups=taken(table.groups),
        times=taken(table.times),
    )


def canonical(table: TypedTable) -> TypedTable:
    """The rows sorted by a hash of their cells, with repeats written out and copies grouped."""
    table = _without_repeats(table)
    keys: Ints = np.zeros(len(table.y), dtype=np.uint64)
    for column in table.columns:
        values = column.values.astype(np.float64) + 0.0
        values[np.isnan(values)] = np.nan  # NaN has more than one bit pattern.
        keys = _scrambled(keys ^ values.view(np.uint64))
    ties = [values for values in (table.times, table.groups, table.weights) if values is not None]
    order = np.lexsort((*ties, table.y, keys))
    table, keys = rows_of(table, order), keys[order]
    is_new = np.append(True, keys[1:] != keys[:-1])
    if table.groups is None and table.times is None and _has_copies(table, is_new):
        return table._replace(groups=is_new.cumsum() - 1)
    return table


def _without_repeats(table: TypedTable) -> TypedTable:
    """A row for each repeat, or for each few repeats where they are too many to write out."""
    if table.repeats is None:
        return table
    repeats = table.repeats
    unit = max(math.fsum(repeats) / max(_MOST_COPIES, 2 * len(repeats)), 1)
    pieces = np.maximum(repeats // unit, 1).astype(np.intp)
    each = np.floor(repeats / pieces)  # Whole numbers add up again exactly.
    sizes = each.repeat(pieces)
    # What is left over goes to a row's first pieces, at most 1 to each.
    place = np.arange(len(sizes)) - (pieces.cumsum() - pieces).repeat(pieces)
    sizes += np.clip((repeats - each * pieces).repeat(pieces) - place, 0, 1)
    weights = sizes * (table.row_weights() / repeats).repeat(pieces)
    written_out = rows_of(table, np.arange(len(pieces)).repeat(pieces))
    return written_out._replace(weights=None if (weights == 1).all() else weights)


def _has_copies(table: TypedTable, is_new: Ints) -> bool:
    """Whether rows with the same features are copies, as after oversampling, and no coincidence.

    They are if the table has many different rows, the same features nearly always have the same
    target, and independent columns would not be expected to make any two rows the same.
    """
    distinct = int(is_new.sum())
    conflicts = np.count_nonzero(~is_new[1:] & (table.y[1:] != table.y[:-1]))
    if not 100 <= distinct < len(is_new) or conflicts > distinct / 100:
        return False
    coincidences = distinct * (distinct - 1) / 2
    for column in table.columns:
        counts = np.unique(column.values[is_new], return_counts=True)[1]
        if (coincidences := coincidences * ((counts / distinct) ** 2).sum()) < 1:
            return True
    return False


def _scrambled(keys: Ints) -> Ints:
    """A fixed mixing of 64-bit integers, after which they look random."""
    for factor in 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93:
        keys = (keys ^ keys >> 32) * factor + 1
    mixed: Ints = keys ^ keys >> 32
    return mixed


def shuffled(size: int, turn: int) -> Ints:
    """A permutation of `range(size)`, which is different for each turn."""
    return _scrambled(np.arange(turn << 40, (turn << 40) + size, dtype=np.uint64)).argsort()


def validation(table: TypedTable, groups_given: bool) -> tuple[list[Sample], str]:
    """The samples to cross-validate on, and how they were made, in words."""
    if table.groups is not None and not table.groups.any():
        raise DataError("groups= has one value, so no group can be held out. Leave it out.")
    if table.times is not None:
        return _by_time(table, table.times)
    dealings = 3 if len(table.y) < _THREE_DEALINGS_BELOW else 1
    samples = [
        Sample(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for folds in (_dealt(table, turn) for turn in range(dealings))
        for fold in range(folds.max() + 1)
        if folds.any()
    ]
    words = f"in {len(samples) // dealings} folds"
    if dealings > 1:
        words += f", dealt {dealings} times"
    if table.groups is not None:
        words += f", keeping {'each group' if groups_given else 'identical rows'} together"
    return samples, words if samples else "on nothing"


def _dealt(table: TypedTable, turn: int) -> Ints:
    """Each row's fold. A fold gets an even share of every class, or range of targets."""
    targets = table.y
    if table.groups is not None:  # A group is dealt as its first row, whatever it is called.
        firsts = np.unique(table.groups, return_index=True)[1]
        targets = targets[np.sort(firsts)]
    if not table.target.classes:
        targets = np.sort(targets).searchsorted(targets) // (4 * FOLDS)
    order = shuffled(len(targets), turn)
    folds = np.empty(len(order), dtype=np.intp)
    folds[order[targets[order].argsort(kind="stable")]] = np.arange(len(order)) % FOLDS
    if table.groups is None:
        return folds
    rank_of_group = firsts.argsort().argsort()
    return folds.take(rank_of_group[table.groups])


def _by_time(table: TypedTable, times: Ints) -> tuple[list[Sample], str]:
    """The later half of the rows in periods, each scored by a tree grown on all before it."""
    if not times.any():
        raise DataError("time= has one value, so no row is later than another. Leave it out.")
    places = len(times) * np.arange(FOLDS, 2 * FOLDS) // (2 * FOLDS)
    starts = np.unique(np.maximum(np.sort(times)[places], 1))
    ends = [*starts[1:], times.max() + 1]
    parts = [(times < a, (a <= times) & (times < b)) for a, b in zip(starts, ends, strict=True)]
    words = "on later rows"
    if table.groups is not None:  # Each period is scored on one fold's groups, and from then on.
        folds, words = _dealt(table, 0), "on later rows of other groups"
        parts = [
            (before & (folds != fold), ~before & (folds == fold))
            for fold, (before, _) in zip(range(FOLDS), cycle(parts))
        ]
    samples = [
        Sample(np.flatnonzero(a), np.flatnonzero(b)) for a, b in parts if a.any() and b.any()
    ]
    if not samples:
        raise DataError("No group has a row later than another group's. Drop groups= or time=.")
    return samples, f"in {counted(len(samples), 'fold', 'folds')}, {words}"


def effective_rows(table: TypedTable, samples: list[Sample]) -> float:
    """About how many independent rows of equal weight the held-out rows are worth.

    This starts from Kish's effective sample size, in which a heavy row is as noisy as a light one.
    """
    weights, y = np.zeros(len(table.y)), table.y
    for sample in samples:
        weights[sample.held_out] = table.row_weights()[sample.held_out]
    shares = weights / weights.sum()
    rows = 1 / float(shares @ shares)
    if table.groups is None and table.target.loss != "poisson":
        return rows
    if table.target.classes:
        y = y == np.bincount(y, shares).argmax()
    residuals = y - shares @ y
    errors = shares * residuals  # What each row adds to the error of the mean.
    if not (variance := float(errors @ errors)):
        return rows
    if table.target.loss == "poisson":
        # A rate is less noisy over a long exposure, so far as the counts are not overdispersed.
        rows = min(max(rows, float(errors @ residuals) / variance), len(shares.nonzero()[0]))
    if table.groups is not None:
        # This is the design effect: 1 if a group's targets are unrelated, and its size if they are
        # equal. Only its root is taken, since most features also vary within a group.
        effect = float((np.bincount(table.groups, errors) ** 2).sum()) / variance
        rows /= math.sqrt(max(effect, 1))
    return rows
