"""Feature importances: each feature's share of the decrease in impurity."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, final

import attrs

from frozentree._engine.criteria import CLASS_CRITERIA
from frozentree._engine.criteria.class_weights import loss_of_weights
from frozentree._explain.wording import table, value_words
from frozentree._model.cells import Cell
from frozentree._model.columns import Target
from frozentree._model.errors import OptionError
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import Leaf, children, nodes
from frozentree._model.stats import TOLERANCE, Counts, lacking_stats
from frozentree._model.tree import Tree, require_tree

_BAR_WIDTH = 20


def _copied(shares: Mapping[str, float]) -> dict[str, float]:
    """`dict`, with a signature that type checkers accept in a converter."""
    return dict(shares)


@final
@attrs.frozen(eq=False, repr=False)
class Importances(Mapping[str, float]):
    """A share for each feature's name, largest first. It equals a dict of the same items."""

    _shares: dict[str, float] = attrs.field(converter=_copied)

    def __getitem__(self, name: str) -> float:
        return self._shares[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shares)

    def __len__(self) -> int:
        return len(self._shares)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return f"Importances({self._shares})"

    def __str__(self) -> str:
        rows = [(value_words(n), f"{s:.3f}", "#" * round(s * _BAR_WIDTH)) for n, s in self.items()]
        return table(rows, "<><")


def importances(tree: Tree, *, criterion: Literal["gini", "entropy"] | str = "gini") -> Importances:
    """Each feature's share of the impurity that the tree's splits removed in training.

    The shares add up to 1, or are all 0 if no split gained anything. Classes are weighted by the
    tree's costs. A regression tree's impurity is its own loss, whatever the criterion.
    """
    if not isinstance(criterion, str) or criterion not in CLASS_CRITERIA:
        raise OptionError(f"criterion is one of {listed(CLASS_CRITERIA)}; got {shown(criterion)}.")
    gains = dict.fromkeys((feature.name for feature in require_tree(tree).features), 0.0)
    splits = [node for node in nodes(tree.root) if not isinstance(node, Leaf)]
    families: list[list[Any]] = [[n.stats for n in (split, *children(split))] for split in splits]
    needs_loss = tree.target.loss != "squared_error"
    if any(s is None or (needs_loss and s.loss is None) for family in families for s in family):
        raise lacking_stats("Importances")
    each = _gains(families, tree.target, criterion)
    for split, (gain, impurity) in zip(splits, each, strict=True):
        if gain > TOLERANCE * impurity:  # Anything less is rounding error.
            gains[split.feature] += gain
    total = sum(gains.values()) or 1.0
    return Importances(
        {name: gains[name] / total for name in sorted(gains, key=lambda n: -gains[n])}
    )


def _gains(
    families: list[list[Any]], target: Target, criterion: str
) -> Iterator[tuple[float, float]]:
    """Each split's gain and its own impurity. A family is its stats and then its children's.

    Every figure is scaled to about 1, so that products and sums stay within a float's range.
    """
    every = [stats for family in families for stats in family]
    weight = max((stats.weight for stats in every), default=0) or 1.0
    if target.classes:
        unit = _unit(target.costs.get(label, 1.0) for label in target.classes)
        costs = {label: target.costs.get(label, 1.0) / unit for label in target.classes}
        for family in families:
            before, *after = (_impurity(stats, weight, costs, criterion) for stats in family)
            yield before - sum(after), before
    elif target.loss != "squared_error":
        unit = _unit(stats.loss for stats in every)
        for family in families:
            before, *after = (stats.weight / weight * (stats.loss / unit) for stats in family)
            yield before - sum(after), before
    else:  # The gain comes from the means, as the stored variance of tiny targets underflows to 0.
        unit = _unit(abs(stats.mean) for stats in every)
        for own, *below in families:
            gain = sum(m.weight / weight * (m.mean / unit - own.mean / unit) ** 2 for m in below)
            deviation = math.sqrt(own.variance) / unit or TOLERANCE * (own.mean / unit)
            yield gain, own.weight / weight * deviation * deviation


def _unit(sizes: Iterable[float]) -> float:
    """A power of two near the greatest size. Dividing by one is exact."""
    _, exponent = math.frexp(max(sizes, default=0))
    return math.ldexp(0.5, exponent)


def _impurity(stats: Counts, weight: float, costs: Mapping[Cell, float], criterion: str) -> float:
    """A node's impurity, times its cost-weighted share of `weight`."""
    parts = [w / weight * costs[label] for label, w in stats.per_class.items()]
    return loss_of_weights(CLASS_CRITERIA[criterion], parts)
