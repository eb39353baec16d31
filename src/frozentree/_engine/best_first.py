"""Growing under a limit on leaves, where the splits of greatest gain are made first."""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from frozentree._engine.jit.signatures import Ints
from frozentree._engine.kernels.splitting import BRANCHES, DEPTH, END, START
from frozentree._engine.records import Decided


class _Decision(NamedTuple):
    record: int
    """Its position among all the records, in the order in which they were made."""
    gain: float
    end: int
    branches: int


def best_first(
    roots: Ints, spare_leaves: int, decide: Callable[[Ints], tuple[Decided, Ints]]
) -> tuple[list[int], list[int]]:
    """The positions of the records of the nodes that are in the tree, and of those that split.

    `decide` takes one pending node. It returns the records of that node and of any below it that
    it decided ahead of need, and the nodes that are then pending. A node is known by its start and
    its depth.
    """
    pending = {(start, depth): end for start, end, depth in roots.tolist()}
    decisions: dict[tuple[int, int], _Decision] = {}
    candidates: list[tuple[float, int, int]] = []
    kept, split = [], []

    def add_node(start: int, depth: int) -> _Decision:
        if (start, depth) not in decisions:
            decided, below = decide(np.array([[start, pending.pop((start, depth)), depth]]))
            pending.update({(node[START], node[DEPTH]): node[END] for node in below.tolist()})
            for record, gain in zip(decided.records.tolist(), decided.gains.tolist(), strict=True):
                decision = _Decision(len(decisions), gain, record[END], record[BRANCHES])
                decisions[record[START], record[DEPTH]] = decision
        decision = decisions[start, depth]
        kept.append(decision.record)
        if decision.branches:
            heapq.heappush(candidates, (-_rounded(decision.gain), start, depth))
        return decision

    for start, _, depth in roots.tolist():
        add_node(start, depth)
    while candidates and spare_leaves:
        _, start, depth = heapq.heappop(candidates)
        decision = decisions[start, depth]
        if decision.branches - 1 <= spare_leaves:
            spare_leaves -= decision.branches - 1
            split.append(decision.record)
            for _ in range(decision.branches):
                start = add_node(start, depth + 1).end
    return kept, split


def _rounded(gain: float) -> float:
    """The gain to about the tolerance, so that rounding noise does not order the candidates."""
    fraction, exponent = math.frexp(gain)
    return math.ldexp(round(fraction * 2**32), exponent - 32)
