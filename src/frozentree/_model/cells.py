"""Cells: the seven types that a tree holds, how others become them, and how they are ordered."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, Literal, TypeAlias

from frozentree._model.errors import DataError, WrongTypeError
from frozentree._model.messages import listed, shown

Cell: TypeAlias = bool | int | float | str | date | datetime | None
"""One value of a table. `None` is the only missing value."""

Ordered: TypeAlias = int | float | date | datetime
Holds: TypeAlias = Literal["number", "text", "bool", "date", "datetime"]

HOLDS: dict[type, Holds] = {
    bool: "bool",
    int: "number",
    float: "number",
    str: "text",
    date: "date",
    datetime: "datetime",
}
EXACT_INTEGERS = 2**53
"""A float holds every integer up to this size."""

PADDING = " \t\n\r\xa0\u3000"
"""The spaces that mean nothing around a cell. Text that has nothing else is missing."""

MARKERS = frozenset({"?", "na", "n/a", "#na", "#n/a", "<na>", "nan", "null", "none"})
"""Text that means "missing", in any case and with any padding."""

_MOST_DIGITS = 4000  # Python declines to print integers much longer than this.
_TOO_LONG = 10**_MOST_DIGITS
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.I | re.A)
_INTEGER = re.compile(r"[+-]?\d{1,4000}", re.A)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?", re.A)


def to_cell(value: Any) -> Cell:
    """The cell for a Python, NumPy or pandas scalar, or for the value of an `Enum` member.

    Aware datetimes become naive UTC.
    """
    kind = type(value)
    cell: Cell = value
    if kind is str:
        return cell if value.strip(PADDING) else None
    if kind is float:
        return None if math.isnan(value) else value + 0.0  # -0.0 + 0.0 is 0.0
    if value is None or kind is bool or kind is date or (kind is int and abs(value) < _TOO_LONG):
        return cell
    try:
        return _foreign_cell(value)
    except OverflowError:
        raise DataError(
            f"{shown(value)} is out of range: years go from 1 to 9999, integers to 4,000 digits."
        ) from None


def _foreign_cell(value: Any) -> Cell:
    # The steps of a path, such as DEFAULT, are members too, but must not pass for categories.
    if isinstance(value, Enum) and not type(value).__module__.startswith("frozentree."):
        return to_cell(value.value)
    name = type(value).__name__  # Names, because this layer imports neither NumPy nor pandas.
    if name in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if name in ("bool", "bool_"):
        return bool(value)
    if name == "datetime64":
        if isinstance(moment := value.astype("datetime64[us]").item(), int):
            raise OverflowError
        return to_cell(moment)
    if isinstance(value, datetime):
        utc = value if value.utcoffset() is None else value.astimezone(UTC)
        return datetime.combine(utc.date(), utc.time().replace(fold=0))
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    if isinstance(value, str):
        return to_cell(str.__str__(value))
    if name in ("Interval", "UUID"):
        return str(value)
    if isinstance(value, bytes):
        try:
            return to_cell(value.decode())
        except UnicodeDecodeError:
            raise DataError(f"{shown(value)} is not UTF-8 text. Decode it first.") from None
    if isinstance(value, Decimal):
        if value.is_nan():
            return None
        if value.is_infinite() or value != value.to_integral_value():
            return to_cell(float(value))
        if value and value.adjusted() >= _MOST_DIGITS:
            raise OverflowError
        return int(value)
    if isinstance(value, numbers.Integral) and name != "timedelta64":
        if abs(whole := int(value)) >= _TOO_LONG:
            raise OverflowError
        return whole
    if isinstance(value, numbers.Real) and name != "timedelta64":
        return to_cell(float(value))
    raise WrongTypeError(
        f"{shown(value)} (of type {name}) cannot be a cell. "
        "Convert it to text, a number, a bool, a date or a datetime."
    )


def parse_number(text: str) -> int | float | None:
    """The number that the text spells, if it spells one."""
    text = text.strip(PADDING)
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) + 0.0 if _NUMBER.fullmatch(text) else None


def parse_date(text: str) -> Cell:
    """The datetime that the text spells in ISO 8601, if it spells one."""
    text = text.strip(PADDING)
    try:
        return to_cell(datetime.fromisoformat(text)) if _ISO_DATE.fullmatch(text) else None
    except (ValueError, OverflowError):
        return None


def folded(text: str) -> str:
    """The text without padding, with each letter in lower case whatever its neighbours are."""
    # These are the two letters for which `lower` is more than a mapping from letter to letter.
    return text.strip(PADDING).replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


@cache
def other_cases() -> Mapping[str, str]:
    """For each folded letter, the other letters that fold to it."""
    cases: dict[str, str] = {}
    for letter in map(chr, range(0x20000)):  # No later character has case.
        if (lower := folded(letter)) not in (letter, ""):
            cases[lower] = cases.get(lower, "") + letter
    return cases


def is_marker(text: str) -> bool:
    return folded(text) in MARKERS


def tidy(cell: Cell) -> Cell:
    """A whole float as an int, since dataframes turn one into the other at will."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= EXACT_INTEGERS:
        return int(cell)
    return cell


def in_order(cells: Iterable[Cell]) -> list[Cell]:
    """The cells sorted, with the missing one last."""
    given: list[Any] = list(cells)
    present = [cell for cell in given if cell is not None]
    try:
        present.sort()
    except TypeError:
        kinds = {type(cell): cell for cell in present}.values()
        raise WrongTypeError(
            f"Values that belong together must be of one type; got {listed(kinds)}."
        ) from None
    return present + [None] * (len(given) - len(present))


def of_one_type(cells: Iterable[Cell]) -> bool:
    return len({HOLDS[type(cell)] for cell in cells if cell is not None}) <= 1


def midpoint(low: Any, high: Any) -> Any:
    """A threshold with `low <= threshold < high`: halfway, without float noise.

    >>> midpoint(0.1, 0.2), midpoint(2**53, 2**53 + 1)
    (0.15, 9007199254740992)
    """
    if isinstance(low, date):
        return low + (high - low) // 2
    size = max(high, -low)
    if EXACT_INTEGERS < size < math.inf and int in (type(low), type(high)):
        return max(low, (math.floor(low) + math.floor(high)) // 2)
    return low if size == math.inf else halfway(float(low), float(high))


def halfway(low: float, high: float) -> float:
    """`midpoint` for floats. The engine compiles this."""
    middle, size = low / 2 + high / 2, max(high, -low)
    if 0 < size < 1e37:  # Beyond that, the scale would not be an exact power of ten.
        # A double is good for 15 digits, and powers of ten are exact up to the 22nd.
        digits = min(14 - math.floor(math.log10(size)), 22)
        scale = 10.0 ** abs(digits)
        clean = round(middle * scale) / scale if digits >= 0 else round(middle / scale) * scale
        if low < clean < high:
            return clean
    return middle if low < middle < high else low
