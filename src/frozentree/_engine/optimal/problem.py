"""What a search minimises on some rows of a packed table, and the kernels that score it."""

import math
from typing import NamedTuple, Self

import numpy as np

from frozentree._engine.jit.lanes import LANES
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Flags, Floats, Ints
from frozentree._engine.optimal import depth_two, stumps
from frozentree._engine.optimal.chains import RANK_SHIFT, Chains, count_of
from frozentree._engine.optimal.depth_two import SearchState
from frozentree._engine.optimal.stumps import RowTerms, SweepMemory
from frozentree._engine.packing import Packed
from frozentree._model.stats import TOLERANCE

_LEAF_COST = 2.0**-36
"""As a share of the whole weight or variation. It is far above the rounding of any sum."""

STEPS_PER_CELL = {
    stumps.score_two_counts: 1,
    stumps.score_two_weights: 3,
    stumps.score_counts: 4,
    stumps.score_weights: 10,
    stumps.score_moments: 5,
}
"""The work of a sweep by each scorer. A step takes about a nanosecond."""


class Problem(NamedTuple):
    """Weights and targets are divided by powers of two, which keeps their products in range."""

    terms: RowTerms
    targets: Floats
    """For regression, the targets on the scale of `terms`."""
    loss_caps: Floats
    """The most that each row can add to the loss of a tree."""
    min_leaf: float
    """The least weight of a leaf, or 0 if any row is heavy enough."""
    leaf_cost: float
    """What each leaf adds to a tree's cost."""
    unit: float
    """What a loss of 1 is in the table's own units."""
    score: Kernel
    """The scorer from `stumps` that suits these rows."""

    @classmethod
    def of(cls, packed: Packed, rows: Ints, min_leaf: float) -> Self:
        """`rows` are in order of target and then weight, which makes every sum repeatable."""
        table, size = packed.table, len(packed.table.y)
        is_weighted, classes = len(packed.rows.weights) > 0, len(table.target.classes)
        weights = packed.rows.weights / packed.unit if is_weighted else np.ones(size)
        costed = packed.rows.costed if is_weighted else weights
        min_leaf = min_leaf * (1 - TOLERANCE) / packed.unit
        min_leaf = 0.0 if min_leaf <= weights[rows].min() else min_leaf
        labels, squares, unit = np.empty(0, np.int32), np.empty(0), packed.unit
        targets = packed.rows.targets
        if not classes:
            offsets = targets - targets[rows[0]]
            offsets -= np.average(offsets[rows], weights=costed[rows])
            scale = math.ldexp(1, math.frexp(np.abs(offsets[rows]).max())[1])
            offsets, targets = offsets / scale, targets / scale
            values, squares, weights = costed * offsets, costed * offsets**2, costed
            loss_caps = costed * np.maximum(offsets - offsets.min(), offsets.max() - offsets) ** 2
            whole, unit = squares[rows].sum(), unit * scale * scale
            score = stumps.score_moments
        else:
            labels = table.y[packed.in_table(np.arange(size))].astype(np.int32)
            values, loss_caps, whole = costed, costed, costed[rows].sum()
            fits_16_bits = not is_weighted and len(rows) < 2**15
            score = stumps.score_counts if fits_16_bits else stumps.score_weights
            min_leaf = float(min(math.ceil(min_leaf), len(rows))) if fits_16_bits else min_leaf
            if classes == 2 and not min_leaf:
                score = stumps.score_two_counts if fits_16_bits else stumps.score_two_weights
                values = costed * (1 - 2 * labels)
        ones = np.ones(size, np.int16)
        signs = np.sign(values).astype(np.int16)
        terms = RowTerms(labels, classes, weights, values, squares, ones, signs)
        leaf_cost = _LEAF_COST * (float(whole) or 1.0)
        return cls(terms, targets, loss_caps, min_leaf, leaf_cost, unit, Kernel(score))

    def loss(self, rows: Ints) -> float:
        """The loss of a leaf with these rows."""
        terms = self.terms
        if terms.classes:
            return float(np.sort(np.bincount(terms.labels[rows], self.loss_caps[rows]))[:-1].sum())
        weights, offsets = terms.weights[rows], self.targets[rows] - self.targets[rows[0]]
        return float((weights * (offsets - np.average(offsets, weights=weights)) ** 2).sum())


class SearchMemory(NamedTuple):
    """What one thread needs to solve depth 2 on any subset of some chains' rows."""

    chains: Chains
    marks: Flags
    sweep_memory: SweepMemory
    search: SearchState

    @classmethod
    def of(cls, problem: Problem, chains: Chains) -> Self:
        count, size = count_of(chains), len(problem.loss_caps)
        cuts = 1 + (int(chains.cells[: chains.edges[-1]].max()) >> RANK_SHIFT)
        room, scorer = LANES * (4 * problem.terms.classes + 2 * cuts), problem.score.function
        sweep_memory = SweepMemory(
            masks=np.empty(size, np.int32),
            floats=_aligned(room * (scorer is stumps.score_weights), np.float64),
            counts16=_aligned(room * (scorer is stumps.score_counts), np.int16),
            results=np.zeros(LANES * stumps.RESULTS),
        )
        search = SearchState(
            state=np.empty(depth_two.STATE),
            stack=np.empty(depth_two.INTERVAL * (count + depth_two.MOST_INTERVALS)),
            taken=np.empty(depth_two.INTERVAL * LANES),
            chains=np.empty(LANES, np.int64),
            cuts=np.empty(LANES, np.int64),
            closed_bounds=np.full(max(count, 1), np.inf),
        )
        return cls(room_for(chains), np.empty(size, np.uint8), sweep_memory, search)


def room_for(chains: Chains) -> Chains:
    """Memory for `restrict` to copy these chains to. It writes one cell past those it keeps."""
    return Chains(np.empty(chains.edges[-1] + 1, np.int64), np.empty_like(chains.edges))


def _aligned(size: int, dtype: type) -> Floats:
    """An array that starts a cache line, so that no group of lanes straddles two."""
    array: Floats = np.empty(size + 64, dtype)
    start = -array.ctypes.data % 64 // array.itemsize
    return array[start : start + size]
