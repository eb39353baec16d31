"""Values as they are written in error messages."""

import reprlib
from collections.abc import Iterable


def shown(value: object) -> str:
    """A value for an error message: its `repr`, cut if it is long, or a table's type."""
    if hasattr(type(value), "columns"):
        return f"a {type(value).__name__}"
    brief = reprlib.Repr()
    brief.maxstring = brief.maxother = 80
    try:
        return brief.repr(value)
    except ValueError:
        return "a number too long to print"


def listed(values: Iterable[object], most: int = 12) -> str:
    """Values for an error message, cut if there are many."""
    items = list(values)
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + more
