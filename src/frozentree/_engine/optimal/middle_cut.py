"""Choosing which cut of an interval to solve next, above the two lowest levels."""

import math
from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.optimal.chains import ROW, is_cut_after

CUT, LOSS_CAP, WEIGHT, BOUND, CUTS_BEFORE, CUTS_AFTER, RESULT_SIZE = range(7)
"""What `find_middle` finds. The cut, loss cap and weight count from the interval's start."""


class IntervalLimits(NamedTuple):
    """What is known of an interval: its length and loss cap, and the least costs at both ends."""

    length: int
    loss_cap: float
    in_start: float
    out_start: float
    in_end: float
    out_end: float
    lightest: float
    heaviest: float
    """The least and the most weight that a cut may take from the interval."""
    ceiling: float


def find_middle(
    cells: Ints, loss_caps: Floats, weights: Floats, limits: IntervalLimits, out: Floats
) -> None:
    """Find the middle one of the cuts that may cost less than the ceiling.

    If there is none, the cut is 0 and `BOUND` holds for the whole interval. Moving rows across a
    cut changes the least cost of either side by no more than their loss caps.
    """
    first = last = target = out[BOUND] = math.inf
    out[CUT] = 0.0
    for _ in range(2):  # The first pass finds the range of those cuts, the second its middle.
        loss_cap, weight, cuts = 0.0, 0.0, 0
        for at in range(min(len(cells), limits.length - 1)):
            loss_cap += loss_caps[cells[at] & ROW]
            weight += weights[cells[at] & ROW]
            if not is_cut_after(cells, at):
                continue
            inside = max(limits.in_start, limits.in_end - (limits.loss_cap - loss_cap))
            bound = inside + max(limits.out_end, limits.out_start - loss_cap)
            out[BOUND] = min(out[BOUND], bound)
            if bound < limits.ceiling and limits.lightest <= weight <= limits.heaviest:
                if loss_cap >= target:
                    out[CUT], out[LOSS_CAP], out[WEIGHT] = at + 1, loss_cap, weight
                    out[CUTS_BEFORE], out[CUTS_AFTER] = cuts, out[CUTS_AFTER] - cuts - 1
                    return
                first, last = min(first, loss_cap), loss_cap
            cuts += 1
        out[CUTS_AFTER], target = cuts, (first + last) / 2
        if target == math.inf:
            return
