"""What a job needs before it can grow: the kernels that it can reach, and each thread's memory."""

from collections.abc import Collection
from typing import Any

import numpy as np

from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Ints
from frozentree._engine.kernels import categories, constraints, partitioning, splitting
from frozentree._engine.kernels.categories import MOST_EXHAUSTIVE, Groupings, Scorers
from frozentree._engine.kernels.column_scores import Scores, is_adjusted
from frozentree._engine.kernels.partitioning import Marks
from frozentree._engine.kernels.splitting import FIELDS, GrowthKernels, Log, Workspace
from frozentree._engine.kernels.structs import (
    MULTIWAY,
    ONE_VS_REST,
    SUBSETS,
    THRESHOLD,
    Criterion,
    Histogram,
    SearchOptions,
    Tallies,
)
from frozentree._engine.kernels.sweeps import general_sweep
from frozentree._engine.kernels.thresholds import Buffers

CALL_RECORDS = 2**14
"""The most nodes that one call of a kernel decides."""


def kernels_for(
    criterion: Criterion,
    search: SearchOptions,
    kinds: Collection[int],
    weighted: bool,
    classes: int,
    monotonic: bool = False,
) -> GrowthKernels:
    """The kernels for columns of these kinds. One that the job cannot reach is `None`."""

    def per_criterion(function: Any, is_needed: bool = True) -> Any:
        return (
            Kernel(getattr(criterion, function.__name__, function), criterion)
            if is_needed
            else None
        )

    def shared(function: Any, is_needed: bool) -> Any:
        return Kernel(function) if is_needed else None

    sweep = getattr(criterion, "weighted_sweep" if weighted else "sweep", general_sweep)
    multiway, grouped = MULTIWAY in kinds, SUBSETS in kinds or ONE_VS_REST in kinds
    cannot_sort = classes > 2 or search.min_leaf > 0 or for_criterion(search, criterion).exhaustive
    return GrowthKernels(
        summarise=per_criterion(splitting.summarise_node),
        sweep=per_criterion(sweep, THRESHOLD in kinds),
        fill_histogram=per_criterion(categories.fill_histogram, multiway or grouped),
        scorers=Scorers(
            bins=per_criterion(categories.score_bins, multiway),
            in_order=per_criterion(categories.score_in_order, grouped),
            subsets=per_criterion(categories.score_subsets, SUBSETS in kinds and cannot_sort),
        ),
        best_two_groups=shared(categories.best_two_groups, grouped),
        adjust=shared(splitting.adjust_score, is_adjusted(search)),
        mark_categories=shared(partitioning.mark_categories, multiway or grouped),
        partition_in_many=shared(partitioning.partition_in_many, multiway),
        constrain_cuts=shared(constraints.constrain_cuts, monotonic),
        bound_children=shared(constraints.bound_children, monotonic),
    )


def for_criterion(search: SearchOptions, criterion: Criterion) -> SearchOptions:
    """The options with those that the criterion decides."""
    exhaustive, halves = (getattr(criterion, name, False) for name in ("EXHAUSTIVE", "HALVES"))
    return search._replace(exhaustive=exhaustive, halves=halves) if exhaustive or halves else search


def kernels_in(kernels: GrowthKernels) -> list[Kernel]:
    every: list[object] = [*kernels, *kernels.scorers]
    return [kernel for kernel in every if isinstance(kernel, Kernel)]


def new_workspace(rows: int, bins: int, tallies: Tallies, averaged: Ints) -> Workspace:
    """One thread's memory. Pages that are never touched cost nothing, so it can be generous."""
    width, bins = len(tallies.totals), bins + 3  # Even with no categories, a split has three edges.
    groups = max(bins, 1 << min(bins, MOST_EXHAUSTIVE))
    weights, gains, keys = np.empty((3, groups))
    stats, order, branches = np.empty(groups * width), _ints(bins), _ints(bins)
    return Workspace(
        tallies,
        Buffers(np.empty(2 * rows), _ints(rows)),
        Histogram(np.empty(bins * width), np.empty(bins), _ints(bins), _ints(bins)),
        Groupings(tallies, stats, weights, gains, keys, order, branches),
        Scores(np.empty(len(averaged)), np.empty(len(averaged)), averaged),
        Marks(np.empty(rows, np.uint8), np.empty(rows, np.int32), _ints(bins)),
    )


def new_log(rows: int, bins: int) -> Log:
    records = min(2 * rows, CALL_RECORDS)
    codes = 2 * (bins + records)
    return Log(_ints(3 * rows), _ints(FIELDS * records), np.empty(records), _ints(codes), _ints(3))


def _ints(size: int) -> Ints:
    return np.empty(size, dtype=np.int64)
