"""Which of a raw table's columns are the features, the target and the weights, and their names."""

from collections.abc import Iterable, KeysView, Mapping, Sequence, Set
from difflib import get_close_matches
from numbers import Integral
from typing import Any, NamedTuple

from frozentree._model.columns import Kind
from frozentree._model.errors import DataError, OptionError, WrongTypeError
from frozentree._model.messages import listed, shown
from frozentree._model.reading import matching_name, no_bom
from frozentree._table.containers import FILE_HINT, RawTable, require_same_order
from frozentree._table.diagnostics import NO_NAME, is_header
from frozentree._table.frames import pandas_index

PER_ROW = ("weights", "repeats", "groups", "time")
"""The options that take a value for each row, or the name of a column that is then no feature."""


class Roles(NamedTuple):
    """Which column plays which role. None has been read yet."""

    features: dict[str, Any]
    target_name: str
    target: Any
    per_row: dict[str, Any]
    """The values of each option in `PER_ROW` that was given."""
    target_is_assumed: bool = False
    """No option chose the target: it is the last of the named columns."""
    only: str | None = None
    """A feature that the call asks about, and which is therefore never left out."""


def assign_roles(table: RawTable, y: Any, options: Mapping[str, Any]) -> Roles:
    features, target = options.get("features"), options.get("target")
    if not table.height:
        raise DataError("The table has no rows.")
    if isinstance(y, str):
        raise OptionError(f"y is the labels themselves. To name a column, use target={y!r}.")
    features = None if features is None else _feature_names(features)
    names = _names(table, y is not None, features, target)
    columns = dict(zip(names, table.columns, strict=True))
    per_row = {option: options[option] for option in PER_ROW if options.get(option) is not None}
    require_same_order(table.index, *map(pandas_index, [y, *per_row.values()]))
    for option, given in per_row.items():
        if isinstance(given, str):
            name = _known(option, given, names)
            per_row[option] = table.columns[names.index(name)]
            columns.pop(name, None)
    is_named = table.names is not None or (features is not None and len(features) == len(names))
    assumed = y is None and target is None and is_named
    if y is None:
        name = _target_name(table, target, names, list(columns))
        y = columns.pop(name)
    elif target is not None and (not isinstance(target, str) or target in columns):
        raise OptionError("With y, target= only names the labels; it cannot pick a column too.")
    else:
        is_frame = hasattr(type(y), "columns") and len(y.columns) == 1
        y_name = y.columns[0] if is_frame else getattr(y, "name", None)
        if isinstance(y_name, str) and y_name in columns:
            raise DataError(
                f"The labels, {y_name!r}, are also among the features. Drop that column."
            )
        name = target or (y_name if isinstance(y_name, str) and y_name else _label_name(names))
    if not columns:
        raise DataError(f"The table has no feature columns, only {shown(name)}. {FILE_HINT}")
    return Roles(columns, name, y, per_row, assumed)


def _feature_names(features: Any) -> list[str]:
    names = as_names(features)
    if len(names) > 1 and isinstance(features, Set) and not isinstance(features, KeysView):
        raise WrongTypeError("features= names the columns in order, which a set does not have.")
    names[:1] = map(no_bom, names[:1])
    if names.count("") > 1:  # A file's empty headings are told apart as pandas does it.
        return [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    return names


def _names(
    table: RawTable, labels_apart: bool, features: list[str] | None, target: Any
) -> list[str]:
    """A name for every column of the table."""
    if table.names is not None:
        if features is not None:
            raise OptionError(
                "features= names unnamed columns, but these have names. "
                "To leave some out, use ignore=."
            )
        return table.names
    width = len(table.columns)
    wanted = max(width - (not labels_apart), 0)
    names = [f"x{at}" for at in range(wanted)] if features is None else list(features)
    if len(names) == 1 and {";", "\t"} & set(names[0]):
        raise DataError(f"The only column name is {shown(names[0])}. {FILE_HINT}")
    if len(names) not in (wanted, width):
        raise OptionError(
            f"features= has {len(names)} names ({listed(names)}), but there are {wanted} features. "
            + FILE_HINT
        )
    first = list(table.first_row)
    texts = {cell for cell in first if isinstance(cell, str)}
    suspect = features is None or (isinstance(target, str) and target in texts)
    if (suspect and is_header(first, table.columns)) or (features and texts >= set(features)):
        raise DataError(
            f"The first row looks like a header: {listed(first)}. Skip any title above it, and "
            "pass the rows after it, with the header as features=. If it is data, give features=."
        )
    if len(names) < width:
        at = _position("target", target, width) if isinstance(target, Integral) else wanted
        if isinstance(target, str) and target in names:
            raise OptionError(
                f"target={target!r} is the name of a feature. "
                "Give the target's position, or name every column in features=. " + FILE_HINT
            )
        names.insert(at, target if isinstance(target, str) else _label_name(names))
    if len(set(names)) < len(names):
        raise OptionError(
            f"Each column needs a name of its own; got {listed(names)}. If they came from a file, "
            "check that its first line is the header, and not a title or a row of data."
        )
    return names


def _label_name(taken: list[str]) -> str:
    return next(name for n in range(len(taken) + 1) if (name := "y" + "_" * n) not in taken)


def _target_name(table: RawTable, target: Any, names: list[str], free: list[str]) -> str:
    if target is not None:
        return _known("target", column_name("target", target, names), free)
    if table.keyed:
        raise OptionError(f"Rows that are mappings need target=, one of {listed(free)}.")
    if not free:
        raise DataError("The table has no columns.")
    if NO_NAME.fullmatch(free[-1]):
        raise DataError(
            f"The last column, {free[-1]!r}, has no heading. If it came from a file, look for a "
            "delimiter at the end of each line, or lines above the header. Or give target=."
        )
    return free[-1]


def column_name(option: str, column: object, names: Sequence[str]) -> str:
    """The name of a column that is given by name or by position."""
    if isinstance(column, Integral):
        name = names[_position(option, column, len(names))]
        if name != str(column) and str(column) in names:
            raise OptionError(
                f"{option}={column} could be the column named '{column}' or the one at that "
                f"position, {name!r}. Give the name as text."
            )
        return name
    return _known(option, column, names)


def _position(option: str, at: Any, width: int) -> int:
    if isinstance(at, bool) or not -width <= at < width:
        raise OptionError(f"{option}={at} is no position among {width} columns.")
    return int(at) % width


def _known(option: str, name: object, names: Sequence[str]) -> str:
    if (found := matching_name(name, names) if isinstance(name, str) else None) is None:
        message = f"{option}= names {shown(name)}, but the columns are {listed(names, most=30)}."
        by_case = {column.casefold(): column for column in names}
        if close := get_close_matches(str(name).casefold(), by_case, 1, cutoff=0.8):
            message += f" The nearest is {by_case[close[0]]!r}."
        elif option == "target" or len(names) == 1:
            message += f" {FILE_HINT}"
        raise OptionError(message)
    return found


def as_names(given: Any) -> list[str]:
    """A lone string is one name, and `None` is none."""
    if given is None:
        return []
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise WrongTypeError(
            f"Expected a column's name, or several; got {shown(given)}. "
            "Names are text, and unnamed columns are 'x0', 'x1', ..."
        )
    return [str(name) for name in names]


def stated_kinds(roles: Roles, categorical: Any, numeric: Any, ignore: Any) -> dict[str, Kind]:
    """What the options say that columns are. They may name the target too, except to ignore it."""
    kinds: dict[str, Kind] = {}
    options: list[tuple[str, Kind, Any]] = [
        ("ignore", "unused", ignore),
        ("numeric", "numeric", numeric),
        ("categorical", "categorical", None if isinstance(categorical, bool) else categorical),
    ]
    for option, kind, given in options:
        for written in as_names(given):
            name = _known(option, written, [*roles.features, roles.target_name])
            if name == roles.target_name and kind == "unused":
                raise OptionError(f"ignore= names {name!r}, which is the target.")
            if kinds.setdefault(name, kind) != kind:
                raise OptionError(f"{name!r} is in two of categorical=, numeric= and ignore=.")
    for name in roles.features if categorical is True else ():
        kinds.setdefault(name, "categorical")
    return kinds
