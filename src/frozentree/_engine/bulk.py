"""Making many frozen objects at once.

Making a node through its class costs about as much as finding its split. So objects are made one
field at a time, from values that are right by construction, and equal ones are shared.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, repeat, starmap
from typing import Any

import numpy as np

from frozentree._engine.jit.signatures import Ints
from frozentree._model.cells import Cell
from frozentree._model.frozendict import FrozenDict, fill_dict, new_dict
from frozentree._table.raw_columns import Array

_WORTH_SHARING = 300


def objects(items: Iterable[Any], count: int = -1) -> Array:
    return np.fromiter(items, dtype=object, count=count)


def new_objects(kind: type, count: int, **fields: Iterable[Any]) -> Array:
    """So many objects of a slotted class, with these values in their fields, unchecked."""
    new = objects(starmap(object.__new__, repeat((kind,), count)), count)
    set_fields(kind, new, **fields)
    return new


def set_fields(kind: type, new: Array, **fields: Iterable[Any]) -> None:
    each = new.tolist()
    for name, values in fields.items():
        deque(starmap(getattr(kind, name).__set__, zip(each, values, strict=False)), maxlen=0)


def frozen_dicts(pairs: Iterator[tuple[Cell, Any]], sizes: Ints) -> Array:
    """A `FrozenDict` of each size, from pairs that are already in order."""
    new = list(map(new_dict, repeat(FrozenDict, len(sizes))))
    deque(map(fill_dict, new, map(islice, repeat(pairs), sizes.tolist())), maxlen=0)
    return objects(new, len(new))


def deduplicated(*fields: Array) -> tuple[Ints, Ints]:
    """The indices of items that differ in these fields, and the inverse mapping.

    This is quicker than `np.unique`, and may leave some duplicates.
    """
    size = len(fields[0])
    if size < _WORTH_SHARING:
        return np.arange(size), np.arange(size)
    with np.errstate(all="ignore"):  # A sum of the fields, with odd factors, is a cheap hash.
        order = np.argsort(sum(field * 0.0123 ** (at / 2) for at, field in enumerate(fields)))
    new, which = np.zeros(size, dtype=bool), np.empty(size, dtype=np.intp)
    for field in fields:
        ordered = field[order]
        new[1:] |= ordered[1:] != ordered[:-1]
    which[order], new[0] = np.cumsum(new), True
    return order[new], which
