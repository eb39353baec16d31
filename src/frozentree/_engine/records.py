"""The records that growth makes, one for each node, as they come from the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from frozentree._engine.jit.signatures import Floats, Int32s, Ints
from frozentree._engine.kernels.splitting import COLUMN, DEPTH, HIGH, LOW, START
from frozentree._engine.kernels.structs import THRESHOLD


class Decided(NamedTuple):
    """Some nodes' records, with their gains and the category codes that they refer to."""

    records: Int32s
    gains: Floats
    codes: Ints


def joined(parts: Sequence[Decided], kinds: Ints) -> Decided:
    """The parts one after another. `kinds` says how each column splits."""
    if len(parts) == 1:
        return parts[0]
    records, gains, codes = map(np.concatenate, zip(*parts, strict=True))
    offsets = np.cumsum([0] + [len(part.codes) for part in parts[:-1]])
    offsets = offsets.repeat([len(part.records) for part in parts])
    offsets *= np.append(kinds != THRESHOLD, False)[records[:, COLUMN]]
    records[:, LOW] += offsets
    records[:, HIGH] += offsets
    return Decided(records, gains, codes)


def in_level_order(records: Int32s, roots: Ints) -> Int32s:
    """The roots first, though they may differ in depth, and each level from left to right."""
    starts, levels = records[:, START], records[:, DEPTH].astype(np.int64)
    if roots[:, DEPTH].any():
        levels -= roots[roots[:, START].searchsorted(starts, "right") - 1, DEPTH]
    order: Ints = (levels << 32 | starts).argsort()
    return records.take(order, axis=0)
