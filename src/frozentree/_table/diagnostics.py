"""Signs that a column is not what it seems.

A `refuse_*` function raises `Fault`, which the reader of the table gathers for one message. A
`doubt_*` function returns the grounds for a warning, if there are any.
"""

import re
import sys
import warnings
from collections.abc import Sequence
from datetime import date
from unicodedata import normalize

import numpy as np

from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import Cell, Holds, is_marker, parse_date, parse_number, tidy
from frozentree._model.errors import FrozenTreeWarning
from frozentree._model.messages import listed, shown
from frozentree._table.inference import FEW, distinct_texts
from frozentree._table.raw_columns import Array, RawColumn, as_coded, gaps, occurring

MOST_NUMBER_LABELS = 100

NO_NAME = re.compile(r"\s*|Unnamed: \d+|_duplicated_\d+")
"""What csv, pandas and Polars call a column whose heading is empty."""

_PANDAS_MARKERS = {"#N/A", "#NA", "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|index|row|no\.?|#|(row|serial|s[lr]?\W?)\W?(_?no\.?|_?number|names))|.*[a-z]I[dD]"
)
_RENAMED = re.compile(r"(\.|_duplicated_)\d+$")  # How pandas and Polars part repeated names.
_SEPARATED = re.compile(r"[+-]?(\d[\d.,]*,[\d.]+|\d{1,3}(\.\d{3}){2,}|\d{1,3}(['\s]\d{3})+[\d.,]*)")
_DIGIT = re.compile(r"\d")
_DECIMAL = re.compile(r"(?<![\d.])-?\d[\d,]*(\.\d+)?(?![\d.])")
_THOUSANDS = re.compile(r"[+-]?(0|[1-9]\d{0,2}(\.\d{3})?)")
_VERSION = re.compile(r"\d\d?(\.\d\d?)?")
_NEARLY_A_NUMBER = re.compile(r"\W{0,3}\d[\d.,'/:\s+-]{0,40}(\D{0,12})")
_MONTH = r"(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*"
_NAMED_MONTH = re.compile(rf"(\d\d?\W)?{_MONTH}\W[\d,: -]+", re.I)
_LOCAL_DATE = re.compile(
    rf"((\d\d?[/.-]){{2}}\d{{4}}|\d{{4}}([/.]\d\d?){{2}}|(\d\d?/){{2}}\d\d"
    rf"|(\d\d?\W{_MONTH}|{_MONTH} \d\d?,?)\W\d\d(\d\d)?)( \d\d?:\d\d.*)?",
    re.I,
)


class Fault(Exception):
    """What is wrong with a column, and the cell that shows it, if one does."""

    def __init__(self, problem: str, fix: str, *cell: Cell) -> None:
        self.problem, self.fix, self.cell = problem, fix, cell


def warn(message: str) -> None:
    """Warn at the line that called the library."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("frozentree._"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FrozenTreeWarning, stacklevel=level)


def warn_of_lost_categories(reader: CellReader, raw: RawColumn) -> None:
    """Warn if the gaps in a pandas column may be a category that `read_csv` took for missing."""
    lost = _PANDAS_MARKERS & reader.known
    if lost and gaps(raw, markers=False).any() and lost.isdisjoint(occurring(as_coded(raw))):
        warn(
            f"{reader.name!r} has missing values but no {listed(sorted(lost))}, which the tree "
            "knows as a category. pandas reads that as missing, unless read_csv is given "
            "keep_default_na=False, na_values=['']."
        )


def is_identifier(codes: Array, categories: int) -> bool:
    """Whether text differs in nearly every row that has any. The last code means missing."""
    return categories >= 9 and differ_in_most_rows(int((codes != categories).sum()), categories)


def differ_in_most_rows(rows: int, categories: int) -> bool:
    return 10 <= rows <= categories / 0.9


def are_serial_numbers(values: Array) -> bool:
    """Whether there are ten whole numbers or more, and all differ."""
    first = values[:10].tolist()
    if len(set(first)) < 10 or not all(value % 1 == 0 for value in first):
        return False
    return len(np.unique(values // 1)) == len(values)


def names_an_identifier(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name.strip()) or NO_NAME.fullmatch(name))


def are_row_numbers(values: Array) -> bool:
    """Whether the numbers count the rows from 0 or 1, in any order. So may days or ranks."""
    if len(values) < 10 or values.item(0) % 1 or not len(values) - 1 <= values.max() <= len(values):
        return False
    return values.min() == values.max() - len(values) + 1 and are_serial_numbers(values)


def refuse_ambiguous_points(cells: Sequence[Cell], versions: bool = True) -> None:
    """Numbers as text, whose points are probably not decimal points."""
    if not all(map(_could_hide_a_point, cells)):
        return
    texts = [text.strip() for text in distinct_texts(cells) if not is_marker(text)]
    pointed = [text for text in texts if "." in text]
    if not pointed:
        return
    # A program that writes decimals pads either all of them with zeros, or none.
    padded = [text for text in pointed if text.endswith("0") and not text.endswith((".0", ".00"))]
    if all(map(_THOUSANDS.fullmatch, texts)) and len(pointed) < len(texts):
        if padded or any(len(text) == 3 for text in texts):
            raise Fault(
                "has points that could be thousands separators",
                "If they are, tell the file's reader (in pandas, thousands='.'). If they are "
                "decimal points, name the column in numeric=",
                pointed[0],
            )
    elif versions and len(texts) <= 5 * FEW and all(map(_VERSION.fullmatch, texts)):
        short = {text[:-1] for text in pointed if text[-2] == "."}
        if odd := [text for text in padded if text[:-2] in short]:
            raise Fault(
                "could hold versions, which would be misread as decimals",
                "Name it in categorical= if they are versions, or in numeric= if they are not",
                odd[0],
            )


def _could_hide_a_point(cell: Cell) -> bool:
    """A quick test that rules out most columns at their first cells."""
    if not isinstance(cell, str):
        return cell is None
    text = cell.strip()
    return bool(_THOUSANDS.fullmatch(text) or _VERSION.fullmatch(text)) or is_marker(text)


def refuse_malformed_numbers(texts: Sequence[str]) -> None:
    """Text that is probably numbers or dates, but cannot be read as such without a guess."""
    if not _DIGIT.search("".join(texts)):
        return
    odd = [text for text in texts if not _is_number(text) and not parse_date(text)]
    if odd and all(_is_number(text) or _SEPARATED.fullmatch(text) for text in texts):
        raise Fault(
            "has numbers with decimal commas or thousands separators",
            "Tell the file's reader which (in pandas, decimal=',' or thousands=','), or name it "
            "in categorical= if these are categories",
            odd[0],
        )
    if odd and (all(map(_LOCAL_DATE.fullmatch, odd)) or _are_amounts(texts, odd)):
        raise Fault(
            "looks like numbers or dates, but not all are plain numbers or ISO dates",
            "Clean the column, or name it in ignore=, or in categorical= if these are categories",
            odd[0],
        )


def _is_number(text: str) -> bool:
    return parse_number(text) is not None


def _are_amounts(texts: Sequence[str], odd: Sequence[str]) -> bool:
    """Whether texts are amounts, though the `odd` ones are neither plain numbers nor ISO dates.

    A few whole numbers beside a word, as in "2", "4" and "more", are categories.
    """
    plain = set(texts).difference(odd)
    if len(odd) < min(len(plain), FEW):
        return len(plain) >= FEW / 2 or not all(text.lstrip("+-").isdigit() for text in plain)
    if len(texts) <= FEW:  # Decimals that all have one unit, such as "$1.50".
        shapes = {_DECIMAL.sub("0", text, count=1) for text in texts}
        decimals = len(texts) > 2 and any("." in text for text in texts)
        return decimals and len(shapes) == 1 and _unit_of(shapes.pop()) is not None
    units = [unit for text in texts if (unit := _unit_of(text)) is not None]
    # Amounts share a few units, where codes such as "7590-VHVEG" each end in their own way.
    return len(texts) - len(units) <= FEW < len(units) and len(set(units)) <= len(units) / 2


def _unit_of(text: str) -> str | None:
    """What follows the figures, if the text is something like a number or a date."""
    if found := _NEARLY_A_NUMBER.fullmatch(text):
        return found[1]
    return "" if parse_date(text) or _NAMED_MONTH.fullmatch(text) else None


def rival_spellings(texts: Sequence[str]) -> str | None:
    """Two spellings of one word. Letters alone are often codes, in which case matters."""
    first_spelling: dict[str, str] = {}
    for text in texts:
        word = normalize("NFKC", text).casefold().removesuffix(".")
        if len(text) > 1 and (twin := first_spelling.setdefault(word, text)) != text:
            return (
                f"has both {shown(twin)} and {shown(text)}, which are counted apart though they "
                "differ only in case, Unicode form or a full stop"
            )
    return None


def refuse_measurements(labels: Sequence[Cell]) -> None:
    """A classifier's target that looks like an amount."""
    if any(isinstance(label, bool | date) for label in labels):
        return
    numbers = [parse_number(cell) if isinstance(cell, str) else cell for cell in labels]
    if None in numbers:
        refuse_malformed_numbers([str(label).strip() for label in labels])
        return
    refuse_ambiguous_points(labels)
    fix = (
        'Use regression_tree for an amount, or task="regression" in a function that has it. '
        "For classes, name the target in categorical="
    )
    for label, number in zip(labels, numbers, strict=True):
        if isinstance(tidy(number), float):
            raise Fault("holds fractions, which are unlikely to be classes", fix, label)
    if len(labels) > MOST_NUMBER_LABELS:
        raise Fault(f"holds {len(labels)} different numbers, too many to be classes", fix)


def refuse_total(targets: Array) -> None:
    """A spreadsheet's row of totals, left under the rows of a regression."""
    last, others = targets[-1], targets[:-1]
    if len(others) < 4 or abs(last - others.sum()) > 1e-9 * abs(last):
        return
    # A few small multiples of one unit, such as single digits, often add up by chance.
    gaps_between = np.diff(np.unique(others))
    is_fine_grained = len(gaps_between) >= 3 and abs(last) > 9.5 * gaps_between.min()
    if is_fine_grained and abs(last) > 2 * np.abs(others).max():
        fix = "If that is a row of totals, drop it. If not, name the target in numeric="
        raise Fault("ends with the sum of its other values", fix)


def is_header(first_row: Sequence[object], columns: Sequence[Sequence[object]]) -> bool:
    """Whether the first of some unnamed rows is their column names."""
    if not len(first_row) or len(columns[0]) < 5:
        return False
    if not all(isinstance(cell, str) and not _is_number(cell) for cell in first_row):
        return False
    texts = [[cell for cell in column if isinstance(cell, str)] for column in columns]
    return all(column.count(column[0]) == 1 for column in texts) and any(
        len(set(map(str, column))) < len(column) for column in columns
    )


def could_be_among(name: str, holds: Holds | None, values: Sequence[Cell]) -> bool:
    """Whether a column's name could be one of its cells, as when a file has no header."""
    spellings = {name.strip(), _RENAMED.sub("", name).strip()}
    if holds == "text":
        return not spellings.isdisjoint(str(value).strip() for value in values)
    return any(_is_number(text) or parse_date(text) for text in spellings)
