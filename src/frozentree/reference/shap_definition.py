"""Shapley values by their definition, which tries every subset of the features."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from math import comb
from typing import Any

from frozentree._model.cells import Cell
from frozentree._model.nodes import Leaf, MultiwaySplit, Node, children, probabilities_of
from frozentree._model.routing import follow
from frozentree._model.tree import Tree


def shap_values(
    tree: Tree, row: Sequence[Any], label: Cell = None
) -> tuple[Fraction, dict[str, Fraction]]:
    """The base value and each feature's value, for a number or for the probability of `label`.

    A feature's value is what knowing it adds to the expected answer, on average over every order
    in which the features could become known. The row has a cell for each feature, and no target.
    """
    cells = {feature.name: cell for feature, cell in zip(tree.features, row, strict=True)}

    def answer_knowing(*known: str) -> Fraction:
        return expected(tree.root, {name: cells[name] for name in known}, label)

    def value(name: str) -> Fraction:
        others = [other for other in cells if other != name]
        gains = (
            (answer_knowing(*known, name) - answer_knowing(*known)) / comb(len(others), size)
            for size in range(len(cells))
            for known in combinations(others, size)
        )
        return sum(gains, Fraction()) / len(cells)

    return answer_knowing(), {name: value(name) for name in cells}


def expected(node: Node, known: Mapping[str, Cell], label: Cell) -> Fraction:
    """The answer if only some cells are known. A split on any other averages its branches.

    A split with no branch and no default for a known cell answers with the mean of its leaves.
    """
    if isinstance(node, Leaf):
        answer: Any = node.prediction if label is None else probabilities_of(node).get(label, 0)
        return Fraction(answer)
    if node.feature in known:
        cell = known[node.feature]
        if isinstance(node, MultiwaySplit) and cell not in node.branches and not node.default:
            return expected(node, {}, label)
        return expected(follow(node, cell), known, label)
    weights = [Fraction(child.stats.weight if child.stats else 0) for child in children(node)]
    if not any(weights):
        weights = [Fraction(1)] * len(weights)
    answers = (expected(child, known, label) for child in children(node))
    return sum((w * a for w, a in zip(weights, answers, strict=True)), Fraction()) / sum(weights)
