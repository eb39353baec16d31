"""The fixed parts of a generated module.

The module cannot import frozentree, so it reads cells itself, with the tables of `cell_reader`.
"""

from frozentree._model.cell_reader import BOOLS
from frozentree._model.cells import EXACT_INTEGERS, MARKERS, PADDING, Holds

HEADER = '''
"""A decision tree, written by frozentree. It needs only the standard library.

A row is a mapping from names to cells, a dataclass, or a sequence in the order of FEATURES.
"""

import dataclasses
import datetime
import decimal
import enum
import numbers
import re
from collections.abc import Mapping, Set
'''

CLASSIFIER = '''
def predict(row):
    """The label for one row."""
    return _decide(_read(row))[0]


def predict_proba(row):
    """The probability of each class for one row."""
    shares = _decide(_read(row))[1]
    return {label: shares.get(label, 0.0) for label in CLASSES}
'''

REGRESSOR = '''
def predict(row):
    """The number for one row."""
    return _decide(_read(row))
'''

ROW = rf'''
# The rest reads each cell as its column was read in training.

_PADDING = {PADDING!r}
_MARKERS = {tuple(sorted(MARKERS))}


def _read(row):
    if isinstance(row, tuple) and hasattr(row, "__fields__"):  # A row from Spark.
        row = dict(zip(row.__fields__, row))
    elif getattr(row, "shape", None) == () and row.dtype.names:  # A NumPy record.
        row = dict(zip(row.dtype.names, row))
    elif not hasattr(row, "__iter__"):
        is_dataclass = dataclasses.is_dataclass(row)
        fields = dataclasses.fields(row) if is_dataclass else getattr(row, "__attrs_attrs__", ())
        row = {{field.name: getattr(row, field.name) for field in fields}} or row
    if isinstance(row, (str, bytes, bytearray, Set)) or len(getattr(row, "shape", [0])) != 1:
        raise ValueError(f"Expected a cell for each of {{FEATURES}}; got {{row!r}}.")
    values = list(row.values() if isinstance(row, Mapping) else row)
    names = list(row.keys() if hasattr(row, "keys") else getattr(row, "_fields", FEATURES))
    if names and names == list(range(len(names))):  # pandas numbers the columns that have no name.
        names = FEATURES
    if len(values) != len(names):
        raise ValueError(f"Expected a cell for each of {{FEATURES}}; got {{values}}.")
    by_name, cells = dict(zip(map(str, names), values)), {{}}
    for name, read in _READERS.items():
        try:
            cell = _plain(by_name[name])
            cells[name] = None if cell is None else read(cell)
        except (KeyError, OverflowError, ValueError) as error:
            raise ValueError(f"Cannot read {{name!r}} as it was read in training.") from error
    return cells


def _plain(value):
    """A built-in value for a NumPy, pandas or Enum one, and None for a missing one."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    kind = type(value).__name__
    if kind in ("NoneType", "NAType", "NaTType", "MaskedConstant"):
        return None
    if kind == "datetime64":
        return _plain(value.astype("datetime64[us]").item())
    if kind in ("bool", "bool_"):
        return bool(value)
    if kind in ("Interval", "UUID"):
        return str(value)
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        return str.__str__(value) if value.strip(_PADDING) else None
    if isinstance(value, datetime.datetime):
        utc = value if value.utcoffset() is None else value.astimezone(datetime.timezone.utc)
        return datetime.datetime.combine(utc.date(), utc.time())
    if isinstance(value, datetime.date):
        return datetime.date(value.year, value.month, value.day)
    if isinstance(value, decimal.Decimal):
        if value.is_nan():
            return None
        whole = value.is_finite() and value == value.to_integral_value()
        return int(f"{{value.to_integral_value():f}}") if whole else float(value)
    if not isinstance(value, numbers.Real) or kind == "timedelta64":
        raise ValueError(f"{{value!r}} is not text, a number, a bool or a date")
    if value != value:
        return None
    return int(value) if isinstance(value, numbers.Integral) else float(value) + 0.0


def _folded(cell):
    """The cell as text in lower case, without padding."""
    return str(cell).strip(_PADDING).replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")
'''

_NUMBER = r"""
def _number(cell):
    if isinstance(cell, (int, float)):
        return cell
    text = _folded(cell)
    if re.fullmatch(r"[+-]?\d{1,4000}", text, re.ASCII):
        return int(text)
    if re.fullmatch(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)", text, re.ASCII):
        return float(text)
    if text not in _MARKERS:
        raise ValueError(f"{cell!r} is not a number")
"""

_TEXT = f'''
def _text(known, unpadded, spellings, new_types):
    """A reader that finds the category that a cell spells. A new one must be of `new_types`."""

    def read(cell):
        whole = isinstance(cell, float) and cell.is_integer() and abs(cell) <= {EXACT_INTEGERS}
        text = str(int(cell) if whole else cell)
        if text in known:
            return text
        text = text.strip(_PADDING)
        category = unpadded.get(text) or spellings.get(_folded(text))
        if category or _folded(text) in _MARKERS:
            return category
        if type(cell).__name__ not in new_types:
            raise ValueError(f"{{cell!r}} is unlike the known categories")
        return text

    return read
'''

_BOOL = f"""
def _bool(cell):
    text = _folded(cell)
    if text in {tuple(text for text, value in BOOLS.items() if value)}:
        return True
    if text in {tuple(text for text, value in BOOLS.items() if not value)}:
        return False
    if text not in _MARKERS:
        raise ValueError(f"{{cell!r}} is not True or False")
"""

_DATETIME = r"""
def _datetime(cell):
    text = str(cell).strip(_PADDING)
    if re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?", text, re.ASCII):
        return _plain(datetime.datetime.fromisoformat(text))
    if _folded(text) not in _MARKERS:
        raise ValueError(f"{cell!r} is not a date in ISO 8601")
"""

_DATE = """
def _date(cell):
    moment = _datetime(cell)
    return moment and moment.date()
"""

READERS: dict[Holds, tuple[str, ...]] = {
    "number": (_NUMBER,),
    "text": (_TEXT,),
    "bool": (_BOOL,),
    "date": (_DATETIME, _DATE),
    "datetime": (_DATETIME,),
}
"""The functions that a module needs for each type of feature."""
