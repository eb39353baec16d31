"""What reached a node in training, and the tolerance within which two figures tie."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias, final

import attrs
from attrs.converters import optional

from frozentree._model.cells import Cell
from frozentree._model.errors import TreeError, WrongTypeError
from frozentree._model.frozendict import FrozenDict, trusted_dict
from frozentree._model.keyword_fields import brief_repr, restore, state_of
from frozentree._model.messages import shown

TOLERANCE = 1e-10
"""Scores, majorities and limits this close, relatively, are tied."""


def finite(value: float) -> float:
    """A finite number of any type, as a float."""
    if type(value) not in (float, int) and (type(value) is bool or not isinstance(value, Real)):
        raise WrongTypeError(f"Expected a number; got {shown(value)}.")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise TreeError(f"Expected a finite number; got {shown(value)}.")
    return number + 0.0  # -0.0 + 0.0 is 0.0


def amount(value: float) -> float:
    """A finite number that is not negative, as a float."""
    if (number := finite(value)) < 0:
        raise TreeError(f"A weight, share, cost or variance cannot be negative; got {value}.")
    return number


def amounts(per_class: Mapping[Any, float]) -> Mapping[Cell, float]:
    """A checked and frozen copy, without the classes whose amount is 0."""
    given = FrozenDict(per_class)
    kept = {label: number for label, value in given.items() if (number := amount(value))}
    if sum(kept.values()) > 1e300:
        raise TreeError(f"Weights must add up to less than 1e300; got {shown(kept)}.")
    return trusted_dict(kept)


@final
@attrs.frozen(weakref_slot=False, getstate_setstate=False)
class Counts:
    """The weight of each class at a node. Classes of no weight are left out.

    >>> Counts({"yes": 3, "no": 1}).shares
    {'no': 0.25, 'yes': 0.75}
    """

    per_class: Mapping[Cell, float] = attrs.field(converter=amounts)

    __getstate__ = state_of

    def __setstate__(self, state: dict[str, Any]) -> None:
        object.__setattr__(self, "per_class", trusted_dict(state["per_class"]))

    @property
    def weight(self) -> float:
        """The weight of all classes together."""
        return math.fsum(self.per_class.values())

    @property
    def shares(self) -> Mapping[Cell, float]:
        """Each class's part of the weight."""
        total = self.weight
        return trusted_dict({label: weight / total for label, weight in self.per_class.items()})


@final
@attrs.frozen(weakref_slot=False, repr=False, getstate_setstate=False)
class Moments:
    """The weight at a node of a regression tree, and its targets' mean and population variance.

    Where the tree's loss is not squared error, `loss` is its mean over the node's rows, and
    `quantile` is their median or other quantile if that is what the tree predicts.
    """

    weight: float = attrs.field(converter=amount)
    mean: float = attrs.field(converter=finite)
    variance: float = attrs.field(converter=amount)
    quantile: float | None = attrs.field(default=None, kw_only=True, converter=optional(finite))
    loss: float | None = attrs.field(default=None, kw_only=True, converter=optional(amount))

    __getstate__, __setstate__ = state_of, restore

    def __repr__(self) -> str:
        return brief_repr(self, "quantile", "loss")


Stats: TypeAlias = Counts | Moments
"""What reached a node in training."""


def lacking_stats(results: str) -> TreeError:
    """The error for results, such as "Importances", that need stats which a tree does not have."""
    return TreeError(
        f"{results} come from the stats of the nodes, and this tree lacks some, as it does "
        "when written or edited by hand. Count them with refit(tree, data)."
    )


def centre_of(moments: Moments) -> float:
    """The best prediction for a node's own rows: their quantile if it has one, or their mean."""
    return moments.mean if moments.quantile is None else moments.quantile


def pooled_moments(stats: Sequence[Moments]) -> Moments:
    """The weight, mean and variance of all the rows together."""
    total, origin = sum(part.weight for part in stats), stats[0].mean
    shares = [(part.weight / total, part) for part in stats if part.weight]
    # Measured from one of the means, so that equal means pool to exactly that mean.
    mean = origin + sum(share * (part.mean - origin) for share, part in shares)
    variance = sum(s * (p.variance + (p.mean - mean) * (p.mean - mean)) for s, p in shares)
    return Moments(total, mean, variance)


def outweighs(weight: float, other: float) -> bool:
    """Whether a side of a split is the heavier one, and not tied with the other."""
    return weight * (1 - TOLERANCE) > other


def heaviest(per_class: Mapping[Cell, float], costs: Mapping[Cell, float]) -> Cell:
    """The label with the greatest cost-weighted count: the first, of those that tie."""
    costed = {label: weight * costs.get(label, 1.0) for label, weight in per_class.items()}
    enough = max(costed.values()) * (1 - TOLERANCE)
    return next(label for label, own in costed.items() if own >= enough)
