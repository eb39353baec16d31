"""Checked reading of JSON values: objects, lists, cells and mappings. An error has its path.

Objects are parsed as tuples of pairs, since a dict would hide a repeated key.
"""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from typing import Any, TypeVar

from frozentree._model.cells import EXACT_INTEGERS, PADDING, Cell
from frozentree._model.errors import FormatError, FrozenTreeError, WrongTypeError
from frozentree._model.messages import listed, shown
from frozentree._storage.json_writer import check_size

T = TypeVar("T")

_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TAGS: dict[str, tuple[str, Callable[[str], Cell], str]] = {
    "int": ("-?[0-9]{1,4000}", int, "9007199254740993"),
    "float": ("-?inf", float, "-inf"),
    "date": (_DAY, date.fromisoformat, "2024-12-31"),
    "datetime": (
        _DAY + r"T([01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}(\.[0-9]{6})?",
        datetime.fromisoformat,
        "2024-12-31T23:59:00",
    ),
}
"""For each tag: the form of its text, what reads that, and an example."""


class Invalid(Exception):
    """A problem and its path in the document. Each enclosing value adds its step to the path."""

    def __init__(self, problem: object, place: str = "") -> None:
        self.problem, self.place = problem, place


READ_ERRORS = Invalid, FrozenTreeError


def within(step: str | int, error: Exception) -> Invalid:
    """The error, as one that lies under this key or index."""
    fault = error if isinstance(error, Invalid) else Invalid(error)
    place = f"[{step}]" if isinstance(step, int) else f".{step}"
    return Invalid(fault.problem, place + fault.place)


def parse_json(text: str | bytes) -> object:
    if not isinstance(text, str | bytes):
        raise WrongTypeError(f"Expected JSON text; got {shown(text)}. To read a file, use load.")
    check_size(len(text))
    try:
        data = text.encode() if isinstance(text, str) else text
        check_size(len(data))  # The limit is in bytes, of which a character may take several.
        return json.loads(data.decode("utf-8-sig"), object_pairs_hook=tuple)
    except FormatError:
        raise
    except RecursionError:
        raise FormatError("The document is nested far deeper than any tree's.") from None
    except ValueError as error:
        raise FormatError(f"The document is not JSON in UTF-8: {error}.") from None


def expected(wanted: str, value: Any) -> Invalid:
    containers: dict[type, str] = {tuple: "an object", list: "a list"}
    got = containers.get(type(value)) or shown(value)
    return Invalid(f"Expected {wanted}; got {got}.")


def read_object(value: Any) -> dict[str, Any]:
    if type(value) is not tuple:
        raise expected("an object", value)
    if len(fields := dict(value)) < len(value):
        raise _repeated([key for key, _ in value])
    return fields


def _repeated(keys: list[Any]) -> Invalid:
    last = {key: at for at, key in enumerate(keys)}
    repeated = next(key for at, key in enumerate(keys) if last[key] != at)
    return Invalid(f"{shown(repeated)} is given twice.")


def take(fields: dict[str, Any], key: str, read: Callable[[Any], T]) -> T:
    """Read a field and remove it, so that those left over are the unknown ones."""
    if key not in fields:
        raise Invalid(f"The key {key!r} is absent.")
    try:
        return read(fields.pop(key))
    except READ_ERRORS as error:
        raise within(key, error) from None


def finished(fields: dict[str, Any], result: T) -> T:
    """The result of reading an object, once it is known that no key was left untaken."""
    if fields:
        raise Invalid(f"The key {listed(fields)} does not belong here.")
    return result


def read_list(value: Any) -> list[Any]:
    if type(value) is not list:
        raise expected("a list", value)
    return value


def read_each(value: Any, read: Callable[[Any], T]) -> list[T]:
    items, done = read_list(value), []
    try:
        for item in items:
            done.append(read(item))
    except READ_ERRORS as error:
        raise within(len(done), error) from None
    return done


def read_text(value: Any) -> Any:
    if type(value) is not str:
        raise expected("text", value)
    return value


def read_cell(value: Any) -> Any:
    kind = type(value)
    if kind is str:
        if not value.strip(PADDING):
            raise Invalid("Blank text is not a value. A missing value is null.")
    elif kind is float:
        if not math.isfinite(value):
            raise expected('a finite number, or {"float": "inf"}', value)
    elif kind is int:
        if abs(value) > EXACT_INTEGERS:
            raise expected('an integer past 2**53 to be tagged, as {"int": "digits"}', value)
    elif kind is tuple:
        return _tagged(value)
    elif kind is list:
        raise expected("a single value", value)
    return value


def _tagged(pairs: tuple[tuple[str, Any], ...]) -> Cell:
    """A cell of a type that JSON lacks, such as `{"date": "2024-12-31"}`."""
    if len(pairs) != 1 or pairs[0][0] not in _TAGS:
        raise Invalid(f"A tagged value has a single key, which is one of {listed(_TAGS)}.")
    [(tag, text)] = pairs
    form, read, example = _TAGS[tag]
    if type(text) is str and re.fullmatch(form, text):
        with suppress(ValueError):
            return read(text)
    raise within(tag, expected(f"text such as {example!r}", text))


def read_cells(value: Any) -> list[Cell]:
    if len(set(cells := read_each(value, read_cell))) < len(cells):
        raise _repeated(cells)
    return cells


def _pair(value: Any) -> tuple[Cell, Any]:
    if type(value) is not list or len(value) != 2:
        raise expected("a pair: [value, number]", value)
    if type(value[1]) is not int and type(value[1]) is not float:
        raise expected("a number", value[1])
    return read_cell(value[0]), value[1]


def read_mapping(value: Any) -> dict[Cell, Any]:
    """A list of `[cell, number]` pairs, as a dict."""
    if len(mapping := dict(pairs := read_each(value, _pair))) < len(pairs):
        raise _repeated([key for key, _ in pairs])
    return mapping
