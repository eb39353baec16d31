"""How much of a tree's work each feature does."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal, final

import attrs

from frozentree._explain.wording import table, value_words
from frozentree._model.cells import shown
from frozentree._model.errors import OptionError, TreeError
from frozentree._model.nodes import Leaf, Node, children, nodes
from frozentree._model.stats import TOLERANCE, Moments
from frozentree._model.tree import Tree, require_tree

_BAR = 20


@final
@attrs.frozen(eq=False, repr=False)
class Importances(Mapping[str, float]):
    """A share for each feature's name, largest first. It equals a dict of the same items."""

    _shares: dict[str, float]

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
        rows = [(value_words(n), f"{s:.3f}", "#" * round(s * _BAR)) for n, s in self.items()]
        return table(rows, "<><")


def importances(tree: Tree, *, criterion: Literal["gini", "entropy"] = "gini") -> Importances:
    """Each feature's share of the impurity that the tree's splits removed in training.

    The shares add up to 1, or are all 0 if no split gained anything. Classes are weighted by the
    tree's costs. A regression tree's impurity is its variance, whatever the criterion.
    """
    if criterion not in ("gini", "entropy"):
        raise OptionError(f"criterion is 'gini' or 'entropy'; got {shown(criterion)}.")
    gains = dict.fromkeys((feature.name for feature in require_tree(tree).features), 0.0)
    for split in nodes(tree.root):
        if not isinstance(split, Leaf):
            family = (split, *children(split))
            whole, *parts = (_impurity(tree, node, criterion) for node in family)
            if (gain := whole - sum(parts)) > TOLERANCE * whole:
                gains[split.feature] += gain
    total = sum(gains.values()) or 1.0
    return Importances(
        {name: gains[name] / total for name in sorted(gains, key=lambda n: -gains[n])}
    )


def _impurity(tree: Tree, node: Node, criterion: str) -> float:
    """A node's impurity times its part of the root's weight, which unlike the weight is small."""
    if node.stats is None or tree.root.stats is None:
        raise TreeError(
            "Importances come from the stats of every node, and this tree lacks some, as it does "
            "when written or edited by hand. Count them with refit(tree, data)."
        )
    scale = tree.root.stats.weight or 1.0
    if isinstance(node.stats, Moments):
        return node.stats.weight / scale * node.stats.variance
    costs = tree.target.costs
    parts = [w / scale * costs.get(label, 1.0) for label, w in node.stats.per_class.items()]
    total = math.fsum(parts)
    if criterion == "gini":
        return sum(part * (1 - part / total) for part in parts if part)
    return sum(part * (math.log2(total) - math.log2(part)) for part in parts if part)
