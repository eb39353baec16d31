"""What a tree knows of the columns that it reads and the one that it predicts."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Literal, TypeAlias, final

import attrs

from frozentree._model.cells import HOLDS, Cell, Holds, in_order, of_one_type, to_cell
from frozentree._model.errors import OptionError, TreeError, WrongTypeError
from frozentree._model.frozendict import FrozenDict
from frozentree._model.keyword_fields import brief_repr, restore, state_of
from frozentree._model.losses import LOSS_NAMES, Loss, Quantile
from frozentree._model.messages import listed, shown
from frozentree._model.stats import amount

Kind: TypeAlias = Literal["numeric", "categorical", "unused"]

_CAN_HOLD: dict[str, tuple[Holds | None, ...]] = {
    "numeric": (None, "number", "date", "datetime"),
    "categorical": (None, "text", "bool", "number", "date", "datetime"),
    "unused": (None,),
}


def column_name(name: str) -> str:
    if not isinstance(name, str):
        raise WrongTypeError(f"A column's name is text; got {shown(name)}.")
    return str.__str__(name)


def _cells(values: Iterable[Any]) -> tuple[Any, ...]:
    if type(values) is tuple and not values:
        return ()
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise WrongTypeError(f"Expected a collection of labels or categories; got {shown(values)}.")
    cells = [to_cell(value) for value in values]
    if None in cells or not of_one_type(cells):
        raise TreeError(f"These must be of one type, and none missing; got {listed(cells)}.")
    return tuple(cells)


def _sorted_cells(values: Iterable[Any]) -> tuple[Cell, ...]:
    return tuple(sorted(set(_cells(values))))


def _order(values: Iterable[Any]) -> tuple[Cell, ...]:
    if isinstance(values, set | frozenset):
        raise WrongTypeError(f"order is a sequence, from the lowest category; got {shown(values)}.")
    if len(set(cells := _cells(values))) < len(cells):
        raise TreeError(f"order lists each category once; got {listed(cells)}.")
    return cells


def _direction(value: int) -> int:
    if type(value) is bool or not isinstance(value, (int, Integral)) or value not in (-1, 0, 1):
        raise TreeError(f"monotonic is 1, -1 or 0; got {shown(value)}.")
    return int(value)


@final
@attrs.frozen(repr=False, getstate_setstate=False)
class Feature:
    """An input column.

    `kind` is "numeric" (ordered, so it can have thresholds), "categorical", or "unused" (ignored,
    or nothing but missing). `holds` is what its cells are read as: "number", "text", "bool",
    "date" or "datetime". Left out, a `Tree` takes it from its splits. `categories` lists those
    seen in training, sorted and without `None`. A cell that is spelt otherwise is read as one.

    `monotonic` is 1 if the prediction, or the probability of the last class, never falls as this
    feature rises, and -1 if it never rises. A categorical one then needs an `order`, which lists
    all its categories from the lowest. A `Tree` that is not monotonic as it says is refused.
    """

    name: str = attrs.field(converter=column_name)
    kind: Kind
    holds: Holds | None = attrs.field(default=None, kw_only=True)
    categories: tuple[Any, ...] = attrs.field(
        default=(), kw_only=True, converter=_sorted_cells, repr=shown
    )
    monotonic: int = attrs.field(default=0, kw_only=True, converter=_direction)
    order: tuple[Cell, ...] = attrs.field(default=(), kw_only=True, converter=_order, repr=shown)

    __getstate__, __setstate__ = state_of, restore

    def __repr__(self) -> str:
        return brief_repr(self, "monotonic", "order")

    def __attrs_post_init__(self) -> None:
        if self.kind not in tuple(_CAN_HOLD):
            raise TreeError(f"A kind is one of {listed(_CAN_HOLD)}; got {shown(self.kind)}.")
        if self.holds not in _CAN_HOLD[self.kind]:
            raise TreeError(
                f"The {self.kind} feature {self.name!r} holds one of "
                f"{listed(_CAN_HOLD[self.kind])}; got {shown(self.holds)}."
            )
        for categories in filter(None, (self.categories, self.order)):
            holds = HOLDS[type(categories[0])]
            if self.kind != "categorical" or self.holds not in (None, holds):
                raise TreeError(
                    f"The {self.kind} feature {self.name!r}, which holds {self.holds}, "
                    f"cannot have the categories {listed(categories)}."
                )
            object.__setattr__(self, "holds", holds)
        if self.monotonic and self.kind != "numeric" and not self.order:
            raise TreeError(
                f"The {self.kind} feature {self.name!r} cannot be monotonic. That needs a numeric "
                "feature, or a categorical one with an order."
            )
        if self.order and not self.monotonic:
            raise TreeError(f"{self.name!r} has an order, which is only for a monotonic feature.")
        if self.order and (absent := set(self.categories).difference(self.order)):
            raise TreeError(f"The order of {self.name!r} leaves out {listed(in_order(absent))}.")


def _costs(given: Mapping[Any, float]) -> Mapping[Cell, float]:
    costs = {label: amount(cost) for label, cost in FrozenDict(given).items()}
    if not all(costs.values()):
        raise TreeError(f"Every cost must be above 0; got {shown(given)}.")
    return FrozenDict(costs)


@final
@attrs.frozen(repr=False, getstate_setstate=False)
class Target:
    """The predicted column. `classes` is sorted, and empty for regression.

    `costs` holds the cost of missing each label where that is not 1, so that pruning and
    refitting go on to honour the costs that the tree was grown with. `loss` does the same for
    what a regression tree minimises.
    """

    name: str = attrs.field(converter=column_name)
    classes: tuple[Any, ...] = attrs.field(default=(), converter=_sorted_cells)
    costs: Mapping[Cell, float] = attrs.field(factory=dict, kw_only=True, converter=_costs)
    loss: Loss = attrs.field(default="squared_error", kw_only=True)

    __getstate__, __setstate__ = state_of, restore

    def __repr__(self) -> str:
        return brief_repr(self, "loss")

    def __attrs_post_init__(self) -> None:
        if self.costs.keys() - set(self.classes) or not of_one_type([*self.costs, *self.classes]):
            raise TreeError(
                f"There are costs for {listed(self.costs)}, "
                f"but the classes of {self.name!r} are ({listed(self.classes)})."
            )
        if not (self.loss in LOSS_NAMES if type(self.loss) is str else type(self.loss) is Quantile):
            raise TreeError(
                f"A loss is one of {listed(LOSS_NAMES)} or a Quantile; got {shown(self.loss)}."
            )
        if self.classes and self.loss != "squared_error":
            raise TreeError(
                f"The loss {self.loss!r} is for regression, "
                f"but {self.name!r} has the classes {listed(self.classes)}."
            )
        unusual = {label: cost for label, cost in self.costs.items() if cost != 1}
        object.__setattr__(self, "costs", FrozenDict(unusual))


def costed(target: Target, costs: Mapping[Any, float] | None) -> Target:
    """The target with the `costs` option, or with its own costs if that is not given."""
    if costs is None:
        return target
    if not target.classes:
        raise OptionError("costs is for classes. In a regression, use weights.")
    try:
        return attrs.evolve(target, costs=costs)
    except (TreeError, WrongTypeError) as error:
        kind = OptionError if isinstance(error, TreeError) else WrongTypeError
        raise kind(f"In costs=: {error}") from None
