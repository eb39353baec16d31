"""An immutable, hashable dict from cells, in sorted order."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, final

from frozentree._model.cells import Cell, in_order, to_cell
from frozentree._model.errors import TreeError, WrongTypeError
from frozentree._model.messages import listed, shown

V = TypeVar("V", covariant=True)
W = TypeVar("W")

if TYPE_CHECKING:

    class _Dict(Mapping[Cell, V]):
        """What type checkers see of the dict, so that they report any attempt to change it."""

        def __getitem__(self, key: Cell) -> V: ...
        def __iter__(self) -> Iterator[Cell]: ...
        def __len__(self) -> int: ...
else:
    _Dict = dict

new_dict: Any = dict.__new__
fill_dict: Any = dict.update
"""Together these make a `FrozenDict` without checks, of items that are already in order."""


@final
class FrozenDict(_Dict[V]):
    """A dict that cannot be changed. `|` makes a new one.

    It is a real dict because `attrs.asdict` and `json` look inside no other mapping.
    """

    __slots__ = ()

    def __new__(cls, items: Mapping[Any, V]) -> "FrozenDict[V]":
        if type(items) is not dict and not isinstance(items, Mapping):
            items = _from_pairs(items)
        cells = {to_cell(key): value for key, value in items.items()}
        if len(cells) < len(items):
            raise TreeError(f"Two of the keys {listed(items)} are the same value. Keep one.")
        if len(cells) > 1:
            cells = {key: cells[key] for key in in_order(cells)}
        return trusted_dict(cells)

    def __init__(self, items: Mapping[Any, V]) -> None:
        """There is nothing to do, as `__new__` has filled the dict."""

    def __or__(self, other: Mapping[Any, W]) -> "FrozenDict[V | W]":
        return FrozenDict({**self, **FrozenDict(other)})

    def __ror__(self, other: Mapping[Any, W]) -> "FrozenDict[V | W]":
        return FrozenDict(other) | self

    def __hash__(self) -> int:
        return hash(tuple(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return trusted_dict, (dict(self),)

    def __repr__(self) -> str:
        pairs = [f"{shown(key)}: {value!r}" for key, value in islice(self.items(), 40)]
        more = ", ..." if len(self) > len(pairs) else ""
        return "{" + ", ".join(pairs) + more + "}"

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise WrongTypeError("This mapping cannot be changed. Make a new one with |.")

    if not TYPE_CHECKING:
        __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse
        __ior__ = __or__


def _from_pairs(items: object) -> dict[Any, Any]:
    """`attrs.astuple` and `dataclasses.asdict` rebuild a dict by calling its class with pairs."""
    if isinstance(items, list | Iterator):
        pairs = list(items)
        if all(type(pair) is tuple and len(pair) == 2 for pair in pairs):
            return dict(pairs)
    raise WrongTypeError(f"Expected a mapping, such as a dict; got {shown(items)}.")


def trusted_dict(items: Mapping[Cell, W]) -> FrozenDict[W]:
    """A `FrozenDict` of items whose keys are already cells, and in order."""
    new: FrozenDict[W] = new_dict(FrozenDict)
    fill_dict(new, items)
    return new


def frozen(numbers: Mapping[Any, float]) -> Mapping[Cell, float]:
    """`FrozenDict` as the converter of a field."""
    return FrozenDict(numbers)
