"""The best tree of depth 2, by branch and bound over intervals of the root's cuts.

Along a chain the least cost inside only rises, and the least cost outside only falls. So no cut in
an interval costs less than the inside at its start plus the outside at its end. That fails under
`min_leaf`, so bounds always come from trees that ignore it.
"""

import math
from typing import NamedTuple

from frozentree._engine.jit.lanes import LANES
from frozentree._engine.jit.signatures import Floats, Int32s, Ints
from frozentree._engine.kernels.structs import run_end
from frozentree._engine.optimal.chains import (
    RANK_SHIFT,
    ROW,
    Chains,
    chain_at,
    count_of,
    is_cut_after,
    tie_key,
)
from frozentree._engine.optimal.stumps import LEAF, STUMP, WEIGHT, RowTerms, Scorer, SweepMemory

CHAIN, START, END, IN_LEAF, IN_STUMP, OUT_LEAF, OUT_STUMP, INTERVAL = range(8)
"""An interval of a chain's cuts, without its ends, and the least losses on each side of any cut."""

COST, KEY, BEST_CHAIN, CUT, SHAPE, PENDING, DEPTH_ONE_COST, STATE = range(8)
"""The best tree so far, the number of intervals on the stack, and the least cost at depth 1."""

NOTHING, ONE_LEAF = -2, -1
"""The `SHAPE` of the best tree. That of a split is a sum of the next two, or 0 for two leaves."""
STUMP_INSIDE, STUMP_OUTSIDE = 1, 2

MOST_INTERVALS = 2 * LANES * 80
"""Each level of division leaves under two for each lane, and any two levels halve an interval."""
TIE = 1 / 16
"""Costs are equal if they differ by less than this share of the cost of a leaf."""
_EMPTY_LANE = LANES - 1
"""No row is inside this lane, so it scores the trees that do not split at the root."""
_FIRST_CUTS, _LATER_CUTS = 7, 3
"""How many cuts are tried at once in a whole chain, and in a part of one."""


class Goal(NamedTuple):
    """The limits on the tree that is wanted."""

    leaves: int
    leaf_cost: float
    min_leaf: float
    ceiling: float
    """Only a tree that costs less is wanted."""


class SearchState(NamedTuple):
    """One thread's search, which a later call can take up again."""

    state: Floats
    stack: Floats
    """The intervals that are still to be searched."""
    taken: Floats
    chains: Ints
    cuts: Ints
    """The interval, the chain and the cut that each lane has in hand."""
    closed_bounds: Floats
    """For each chain, the least bound of the cuts and intervals that have left the stack."""


def is_better(cost: float, key: float, best: float, best_key: float, tie: float) -> bool:
    """Costs within `tie` of each other are equal, and the lower `tie_key` then wins."""
    return cost < best - tie or (cost < best + tie and key < best_key)


def search_depth_two(
    score: Scorer,
    chains: Chains,
    rows: RowTerms,
    memory: SweepMemory,
    search: SearchState,
    goal: Goal,
    bounds: Floats,
    order: Ints,
    sweeps: int,
) -> int:
    """Search for about so many sweeps, and return how many it made. Chains go in this `order`.

    Without an order it resumes. `bounds` has a lower bound for each chain at the root, and is
    raised when the search ends.
    """
    state, count, done = search.state, count_of(chains) * (goal.leaves > 2), 0
    if len(order):
        _begin(chains, search, goal, order)
    while done < sweeps and (state[PENDING] or state[DEPTH_ONE_COST] == math.inf):
        used = _fill_lanes(chains, search, goal, bounds)
        if not used and state[DEPTH_ONE_COST] < math.inf:
            break
        _mark_rows(chains, search, used, memory.masks)
        score(chains, count, rows, memory, 0.0)
        done += 1
        if _divide(search, goal, used, memory.results):
            if goal.min_leaf > 0:
                score(chains, count, rows, memory, goal.min_leaf)
                done += 1
            _keep_best(search, goal, used, memory.results)
    if not state[PENDING]:
        for chain in range(len(bounds)):
            # A search of more rows inherits this bound, and may have cuts that leave one side
            # empty of these rows. Such a cut costs what a tree of depth 1 does.
            found = min(search.closed_bounds[chain], state[DEPTH_ONE_COST])
            bounds[chain] = max(bounds[chain], found)
    return done


def _begin(chains: Chains, search: SearchState, goal: Goal, order: Ints) -> None:
    """Stack each whole chain as an interval, with the first in `order` on top."""
    state = search.state
    state[COST], state[KEY], state[SHAPE] = goal.ceiling, -1.0, NOTHING
    state[PENDING], state[DEPTH_ONE_COST] = 0.0, math.inf
    for at in range(count_of(chains)):
        chain = order[len(order) - 1 - at]
        search.closed_bounds[chain] = math.inf
        size = chains.edges[chain + 1] - chains.edges[chain]
        if size:
            top = search.stack[INTERVAL * int(state[PENDING]) :]
            top[CHAIN], top[START], top[END] = chain, 0.0, size + 1
            top[IN_LEAF] = top[IN_STUMP] = top[OUT_LEAF] = top[OUT_STUMP] = 0.0
            state[PENDING] += 1


def _cheapest(
    goal: Goal, in_leaf: float, in_stump: float, out_leaf: float, out_stump: float
) -> tuple[float, int]:
    """The least cost of a split with these losses below it, and the shape that has it."""
    best, best_shape = math.inf, 0
    for shape in range(4):
        leaves = 2 + (shape & 1) + (shape >> 1)
        loss = in_stump if shape & STUMP_INSIDE else in_leaf
        loss += out_stump if shape & STUMP_OUTSIDE else out_leaf
        cost = loss + leaves * goal.leaf_cost
        if leaves <= goal.leaves and cost < best - TIE * goal.leaf_cost:
            best, best_shape = cost, shape
    return best, best_shape


def _in_lane(goal: Goal, results: Floats, lane: int) -> tuple[float, int]:
    """The least cost of the split in a lane, and the shape that has it."""
    leaf, stump = LEAF * LANES + lane, STUMP * LANES + lane
    return _cheapest(
        goal, results[leaf], results[stump], results[leaf + LANES], results[stump + LANES]
    )


def _fill_lanes(chains: Chains, search: SearchState, goal: Goal, bounds: Floats) -> int:
    """Fill the lanes with evenly spaced cuts of the promising intervals, and count those used."""
    state, used = search.state, 0
    while state[PENDING] and used < _EMPTY_LANE:
        state[PENDING] -= 1
        top = search.stack[INTERVAL * int(state[PENDING]) :]
        chain, start, end = int(top[CHAIN]), int(top[START]), int(top[END])
        cells = chain_at(chains, chain)
        bound = _cheapest(goal, top[IN_LEAF], top[IN_STUMP], top[OUT_LEAF], top[OUT_STUMP])[0]
        bound, key = max(bound, bounds[chain]), min(tie_key(chain, start), tie_key(chain, end))
        if start == len(cells) or (end <= len(cells) and _is_one_run(cells, start, end)):
            continue
        if not is_better(bound, key, state[COST], state[KEY], TIE * goal.leaf_cost):
            search.closed_bounds[chain] = min(search.closed_bounds[chain], bound)
            continue
        wanted = _FIRST_CUTS if end - start > len(cells) else _LATER_CUTS
        wanted, last = min(wanted, _EMPTY_LANE - used), start
        for part in range(1, wanted + 1):
            cut = _cut_near(cells, start + (end - start) * part // (wanted + 1), last, end)
            if cut == last:
                break
            for field in range(INTERVAL):
                search.taken[INTERVAL * used + field] = top[field]
            search.chains[used], search.cuts[used], last = chain, cut, cut
            used += 1
    return used


def _is_one_run(cells: Ints, start: int, end: int) -> bool:
    return not (cells[start] ^ cells[end - 1]) >> RANK_SHIFT


def _cut_near(cells: Ints, target: int, last: int, end: int) -> int:
    """A cut between `last` and `end`, or `last` if there is none."""
    if last == len(cells):
        return last
    target = max(target, last + 1)
    cut = run_end(cells, target - 1, RANK_SHIFT)
    if cut < end:
        return cut
    cut = target - 1
    while cut > last and not is_cut_after(cells, cut - 1):
        cut -= 1
    return cut


def _mark_rows(chains: Chains, search: SearchState, used: int, masks: Int32s) -> None:
    """Set a row's bit for each lane whose cut it is inside. Rising cuts of a chain share a pass."""
    for cell in chain_at(chains, count_of(chains)):
        masks[cell & ROW] = 0
    bits = 0
    for lane in range(used - 1, -1, -1):
        chain, end = search.chains[lane], search.cuts[lane]
        is_joined = lane > 0 and search.chains[lane - 1] == chain and search.cuts[lane - 1] < end
        bits |= 1 << lane
        for cell in chain_at(chains, chain)[search.cuts[lane - 1] if is_joined else 0 : end]:
            masks[cell & ROW] |= bits
        bits *= is_joined


def _divide(search: SearchState, goal: Goal, used: int, results: Floats) -> bool:
    """Stack the intervals between the cuts, and say whether any lane may have a better tree."""
    state, tie = search.state, TIE * goal.leaf_cost
    leaf = results[(LEAF + 1) * LANES + _EMPTY_LANE] + goal.leaf_cost
    stump = results[(STUMP + 1) * LANES + _EMPTY_LANE] + 2 * goal.leaf_cost
    state[DEPTH_ONE_COST] = min(leaf, stump)
    if leaf < state[COST] - tie:
        state[COST], state[KEY], state[SHAPE] = leaf, -1.0, ONE_LEAF
    is_promising = False
    for lane in range(used - 1, -1, -1):
        chain, cut, cost = search.chains[lane], search.cuts[lane], _in_lane(goal, results, lane)[0]
        search.closed_bounds[chain] = min(search.closed_bounds[chain], cost)
        is_promising |= is_better(cost, tie_key(chain, cut), state[COST], state[KEY], tie)
        interval = search.taken[INTERVAL * lane :]
        has_next = lane + 1 < used and search.chains[lane + 1] == chain
        has_next = has_next and search.taken[INTERVAL * (lane + 1) + START] == interval[START]
        if not has_next:
            _push(search, interval)
        # The top of the stack now ends at the next cut. This cut divides it in two.
        upper = search.stack[INTERVAL * int(state[PENDING] - 1) :]
        lower = _push(search, upper)
        upper[START] = lower[END] = cut
        upper[IN_LEAF] = results[LEAF * LANES + lane]
        upper[IN_STUMP] = results[STUMP * LANES + lane]
        lower[OUT_LEAF] = results[(LEAF + 1) * LANES + lane]
        lower[OUT_STUMP] = results[(STUMP + 1) * LANES + lane]
    return is_promising


def _push(search: SearchState, interval: Floats) -> Floats:
    top = search.stack[INTERVAL * int(search.state[PENDING]) :]
    for field in range(INTERVAL):
        top[field] = interval[field]
    search.state[PENDING] += 1
    return top


def _keep_best(search: SearchState, goal: Goal, used: int, results: Floats) -> None:
    """Keep the split of any lane that obeys `min_leaf` and beats the best tree so far."""
    state = search.state
    for lane in range(used):
        lighter = min(results[WEIGHT * LANES + lane], results[(WEIGHT + 1) * LANES + lane])
        cost, shape = _in_lane(goal, results, lane)
        key = tie_key(search.chains[lane], search.cuts[lane])
        is_allowed = lighter >= goal.min_leaf
        if is_allowed and is_better(cost, key, state[COST], state[KEY], TIE * goal.leaf_cost):
            state[COST], state[KEY], state[SHAPE] = cost, key, shape
            state[BEST_CHAIN], state[CUT] = search.chains[lane], search.cuts[lane]
