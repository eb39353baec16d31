"""The one rule for reading a cell. Training, prediction and every export follow it.

A cell means the same whichever reader of files produced it, so the rule looks past its type:

- Padding and case mean nothing, and a marker such as "NA" is missing.
- A number, bool or date may come as text. 0 and 1 are False and True, both ways.
- For a text feature, a cell is the category that it spells exactly, or else the only one that it
  spells in another way. Only after that is it a marker, or a category that is new to the tree.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import date, datetime, time
from functools import cached_property

from frozentree._model.cells import (
    EXACT_INTEGERS,
    HOLDS,
    PADDING,
    Cell,
    Holds,
    folded,
    is_marker,
    parse_date,
    parse_number,
    tidy,
    to_cell,
)
from frozentree._model.columns import Feature
from frozentree._model.errors import DataError, WrongTypeError
from frozentree._model.messages import listed, shown

BOOLS = dict.fromkeys(("true", "yes", "t", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "no", "f", "n", "0", "0.0"), False
)
"""The folded spellings of a bool."""

_INTERVAL = re.compile(r"[(\[][^,\d]*\d[^,]*, [^,]+[)\]]|[(\[]-inf, [^,]+[)\]]")
_WANTED = {
    "number": "a number",
    "bool": "True or False",
    "date": "a date (YYYY-MM-DD)",
    "datetime": "a date and time (ISO 8601)",
}


def read_as(holds: Holds, cell: Cell) -> Cell:
    """The cell as a column of this type reads it. Text is left for `CellReader` to match."""
    if cell is None:
        return None
    if holds == "text":
        return str(tidy(cell))
    read: Cell = cell
    if isinstance(cell, str) and is_marker(cell):
        return None
    if holds == "bool":
        read = BOOLS.get(folded(str(cell)))
    elif isinstance(cell, str):
        read = parse_number(cell) if holds == "number" else parse_date(cell)
    if holds == "number" and isinstance(read, bool):
        return int(read)
    if holds == "date" and isinstance(read, datetime):
        return read.date()
    if holds == "datetime" and type(read) is date:
        return datetime.combine(read, time())
    if HOLDS.get(type(read)) != holds:
        raise DataError(f"{shown(cell)} is not {_WANTED[holds]}")
    return read


class CellReader:
    """Reads the cells of one feature. `tested` has the values that a tree compares them with."""

    def __init__(self, feature: Feature, position: int = 0, tested: Set[Cell] = frozenset()):
        assert feature.holds is not None
        self.name, self.holds, self.categories = feature.name, feature.holds, feature.categories
        self.kind, self.position, self.tested = feature.kind, position, tested

    @cached_property
    def known(self) -> frozenset[str]:
        """The text categories that were seen in training or are tested."""
        return frozenset(c for c in (*self.categories, *self.tested) if isinstance(c, str))

    @cached_property
    def unpadded(self) -> Mapping[str, str]:
        """Each known category by its text without padding."""
        return _unambiguous((text.strip(PADDING), text) for text in self.known)

    @cached_property
    def spellings(self) -> Mapping[str, str]:
        """Each known category by every folded text that spells it and no other.

        That is its own text, and how its value is written once a file's reader has parsed it:
        "007" as 7, or "Yes" as True.
        """
        written = [(folded(text), text) for text in self.known]
        parsed = [(spelling, text) for text in self.known for spelling in _parsed_spellings(text)]
        if all(key in BOOLS for key, _ in written):
            parsed += [(s, text) for key, text in written for s in BOOLS if BOOLS[s] == BOOLS[key]]
        taken = {key for key, _ in written}
        return _unambiguous([*written, *(pair for pair in parsed if pair[0] not in taken)])

    @cached_property
    def has_intervals(self) -> bool:
        """Whether the categories are intervals, as `pandas.cut` makes, so that none can be new."""
        return bool(self.known) and all(map(_INTERVAL.fullmatch, self.known))

    @cached_property
    def parsed_types(self) -> set[type]:
        """The types that a file's reader could give to a new category which is like a known one."""
        numbers = not self.categories or any(parse_number(text) is not None for text in self.known)
        dates = not self.categories or any(map(parse_date, self.known))
        return {str, *([int, float] if numbers else []), *([date, datetime] if dates else [])}

    def read(self, value: object) -> Cell:
        if type(value) is str and value in self.known:
            return value
        try:
            cell = to_cell(value)
            if self.holds == "text" and cell is not None:
                return self._category(cell)
            return read_as(self.holds, cell)
        except (DataError, WrongTypeError) as error:
            raise type(error)(
                f"Cannot read {self.name!r} as it was read in training: {str(error).rstrip('.')}."
            ) from None

    def match(self, cell: Cell) -> str | None:
        """The known text category that the cell spells, if there is one."""
        text = str(tidy(cell))
        if text in self.known:
            return text
        return self.unpadded.get(text.strip(PADDING)) or self.spellings.get(folded(text))

    def _category(self, cell: Cell) -> str | None:
        if match := self.match(cell):
            return match
        text = str(tidy(cell)).strip(PADDING)
        if is_marker(text):
            return None
        if self.has_intervals or type(cell) not in self.parsed_types:
            known = listed(sorted(self.known))
            raise DataError(f"{shown(cell)} is unlike its categories ({known})")
        return text


def _parsed_spellings(text: str) -> Iterator[str]:
    """How Python and databases write the number, date or interval that the text spells."""
    if (number := parse_number(text)) is not None:
        yield str(tidy(number))
        if abs(number) <= EXACT_INTEGERS:
            yield str(float(number))
    elif isinstance(moment := parse_date(text), datetime):
        yield str(moment)
        if moment.time() == time():
            yield str(moment.date())
    elif _INTERVAL.fullmatch(text):  # In a column with gaps, pandas gives whole bounds as floats.
        yield re.sub(r"([(\[ ]-?\d+)(?=[,)\]])", r"\1.0", text)


def _unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The pairs as a sorted dict, without the keys that have more than one value."""
    found: dict[str, set[str]] = {}
    for key, value in pairs:
        found.setdefault(key, set()).add(value)
    return {key: values.pop() for key, values in sorted(found.items()) if len(values) == 1}
