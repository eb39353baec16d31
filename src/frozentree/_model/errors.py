"""Every error and warning that the library raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class FrozenTreeError(Exception):
    """The base of every error that frozentree raises."""


class DataError(FrozenTreeError, ValueError):
    """A table, row or cell cannot be read without guessing."""


class OptionError(FrozenTreeError, ValueError):
    """An option has a value that it cannot take."""


class TreeError(FrozenTreeError, ValueError):
    """A tree makes no sense, or lacks what the call needs."""


class FormatError(FrozenTreeError, ValueError):
    """A document does not describe a tree, or a format cannot express this tree exactly."""


class WrongTypeError(FrozenTreeError, TypeError):
    """An argument is of the wrong type."""


class MissingExtraError(FrozenTreeError, ImportError):
    """The call needs an optional dependency that is not installed."""


class FrozenTreeWarning(UserWarning):
    """A table was accepted, but holds something that is probably a mistake."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {error.name}, which is not installed. "
            f"Install frozentree with its {extra!r} extra: frozentree[{extra}]."
        ) from error
