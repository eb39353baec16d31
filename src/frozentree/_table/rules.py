"""What a column is: the rules that look at its distinct cells, and the faults that they find.

A `refuse_*` function raises `Fault`, which the reader of the table gathers for one message.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np

from frozentree._model.cells import (
    HOLDS,
    Cell,
    Holds,
    is_marker,
    parse_date,
    parse_number,
    shown,
    tidy,
)
from frozentree._table.raw import Array

FEW = 20
"""Up to this many different numbers may be codes for categories."""
MOST_NUMBER_LABELS = 100

_PADDED = re.compile(r"\s*[+-]?0\d")
_DECIMAL_COMMA = re.compile(r"\s*[+-]?\d[\d.,]*,[\d.]+\s*")
_NEARLY_A_NUMBER = re.compile(r"\W{0,3}\d[\d.,'/:\s+-]{0,40}\D{0,12}")


class Fault(Exception):
    """What is wrong with a column, and the cell that shows it, if one does."""

    def __init__(self, problem: str, fix: str, *cell: Cell) -> None:
        self.problem, self.fix, self.cell = problem, fix, cell


def common_type(cells: Sequence[Cell]) -> Holds:
    """The one type that a column's cells become. Numbers and dates among text count as text."""
    held = {HOLDS[kind] for kind in set(map(type, cells))}
    if len(held) == 1:
        return held.pop()
    if "bool" in held:
        raise Fault(
            "mixes bools with other values",
            "Make them all bools or all text",
            next(cell for cell in cells if not isinstance(cell, bool)),
        )
    return "datetime" if held == {"date", "datetime"} else "text"


def spelled_type(texts: Sequence[str]) -> Holds:
    """What text really is: numbers if all are plain numbers, dates if all are ISO dates."""
    if all(map(is_marker, texts)):
        return "text"
    if all(_is_plain(text) or is_marker(text) for text in texts):
        return "number"
    return "datetime" if all(parse_date(text) or is_marker(text) for text in texts) else "text"


def _is_plain(text: str) -> bool:
    return parse_number(text) is not None and not _PADDED.match(text)


def are_days(cells: Iterable[Cell]) -> bool:
    """Whether all are at midnight, which is how pandas and NumPy hold dates."""
    return all(cell.time() == time() for cell in cells if isinstance(cell, datetime))


def are_few_whole_numbers(cells: Iterable[Any]) -> bool:
    distinct = {cell for cell in cells if cell is not None and cell == cell}
    return len(distinct) <= FEW and all(number % 1 == 0 for number in distinct)


def may_be_few_whole_numbers(values: Array) -> bool:
    """The first rows mostly rule it out, which saves finding all the distinct values."""
    return are_few_whole_numbers(values[: 5 * FEW].tolist())


def are_row_numbers(values: Array) -> bool:
    rows, first = len(values), values[:10].tolist()
    if len(set(first)) < 10 or not all(0 <= value <= rows and value % 1 == 0 for value in first):
        return False
    least = int(values.min() == 1)
    return values.max() == rows - 1 + least and bool(
        (np.sort(values) == np.arange(least, rows + least)).all()
    )


def is_identifier(distinct: int, filled: int) -> bool:
    """Whether text differs in nearly every row that has any."""
    return filled >= 10 and distinct >= 0.9 * filled


def refuse_spoilt_numbers(texts: Sequence[str]) -> None:
    """Text that is probably numbers or dates, but cannot be read as such without a guess."""
    fix = "Clean the column, or name it in categorical= if these are categories"
    commas = [text for text in texts if "," in text and _DECIMAL_COMMA.fullmatch(text)]
    if commas and all(_is_plain(t) or is_marker(t) or _DECIMAL_COMMA.fullmatch(t) for t in texts):
        raise Fault(
            "has numbers with decimal commas or thousands separators",
            f"Tell the file's reader which (in pandas, decimal=',' or thousands=','). {fix}",
            commas[0],
        )
    if len(texts) <= FEW:
        return
    if sum(1 for t in texts if _NEARLY_A_NUMBER.fullmatch(t.strip()) or parse_date(t)) > FEW:
        clean = max(_is_plain, parse_date, key=lambda read: sum(map(bool, map(read, texts))))
        odd = [text for text in texts if not clean(text) and not is_marker(text)]
        if all(parse_number(text) is not None for text in odd):
            fix = "Name it in numeric= if these are amounts, or in categorical= if they are codes"
        raise Fault(
            "looks like numbers or dates, but not all are plain numbers or ISO dates", fix, odd[0]
        )


def refuse_twins(texts: Iterable[str]) -> None:
    """Two values that differ only in the spaces around them."""
    by_core: dict[str, str] = {}
    for text in texts:
        if (twin := by_core.setdefault(text.strip(), text)) != text:
            raise Fault(
                f"has both {shown(twin)} and {shown(text)}, which differ only in spaces",
                "Strip the spaces",
                text,
            )


def refuse_measurements(labels: Sequence[Cell]) -> None:
    """A classifier's target that looks like an amount."""
    if any(isinstance(label, bool | date) for label in labels):
        return
    numbers = [parse_number(cell) if isinstance(cell, str) else cell for cell in labels]
    fix = "Use regression_tree for an amount, or name the target in categorical="
    if None in numbers:
        return
    for label, number in zip(labels, numbers, strict=True):
        if isinstance(tidy(number), float):
            raise Fault("holds fractions, which are unlikely to be classes", fix, label)
    if len(labels) > MOST_NUMBER_LABELS:
        raise Fault(f"holds {len(labels)} different numbers, too many to be classes", fix)


def is_header(first_row: Sequence[object], columns: Sequence[Sequence[object]]) -> bool:
    """Whether the first of some unnamed rows is their column names."""
    if not len(first_row) or len(columns[0]) < 5:
        return False
    if not all(isinstance(cell, str) and parse_number(cell) is None for cell in first_row):
        return False
    texts = [[cell for cell in column if isinstance(cell, str)] for column in columns]
    return all(column.count(column[0]) == 1 for column in texts) and any(
        len(set(map(str, column))) < len(column) for column in columns
    )
