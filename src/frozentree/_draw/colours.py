"""The colours of a picture: one for each class, or a scale for numbers."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from frozentree._model.cells import Cell, in_order
from frozentree._model.nodes import Leaf, Node
from frozentree._model.stats import Counts, Moments, centre_of
from frozentree._model.tree import Tree

# Okabe and Ito's colours, which differ under every common kind of colour blindness.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
GREY = "#8f98a3"
# Blue to amber, lighter at each step. Both ends show on a white page and on a black one.
_RAMP = ("#3a5fc0", "#2694b0", "#80b67a", "#f6b82e")
_MARK_WIDTH = 0.14


class Slice(NamedTuple):
    """A coloured part of a bar. The whole bar runs from 0 to 1."""

    start: float
    end: float
    colour: str


class ClassColours:
    """A colour for each class. If there are too few, the heaviest predicted classes get them."""

    def __init__(self, tree: Tree, drawn: Iterable[Node]) -> None:
        weights = stats.per_class if isinstance(stats := tree.root.stats, Counts) else {}
        answers = {node.prediction for node in drawn if isinstance(node, Leaf)}
        ranked = sorted(tree.target.classes, key=lambda c: (c not in answers, -weights.get(c, 0)))
        self.named = dict(zip(in_order(ranked[: len(PALETTE)]), PALETTE, strict=False))
        self.grey = ranked[len(PALETTE) :]

    def colour(self, label: Cell) -> str:
        return self.named.get(label, GREY)

    def bar(self, node: Node) -> tuple[Slice, ...]:
        """The class shares, end to end."""
        if not isinstance(node.stats, Counts):
            return ()
        shares = dict.fromkeys((*PALETTE, GREY), 0.0)
        for label, share in node.stats.shares.items():
            shares[self.colour(label)] += share
        slices, end = [], 0.0
        for colour, share in shares.items():
            if share:
                slices.append(Slice(end, end + share, colour))
                end += share
        return tuple(slices)


class NumberColours:
    """A scale from the least mean, quantile or prediction in the picture to the greatest."""

    def __init__(self, drawn: Sequence[Node]) -> None:
        numbers: list[Any] = [node.prediction for node in drawn if isinstance(node, Leaf)]
        numbers += [centre_of(node.stats) for node in drawn if isinstance(node.stats, Moments)]
        self.low: float = min(numbers, default=0.0)
        self.high: float = max(numbers, default=0.0)

    def _place(self, number: float) -> float:
        """Where a number lies on the scale, from 0 to 1."""
        span = self.high / 2 - self.low / 2  # Halves cannot overflow.
        return (number / 2 - self.low / 2) / span if span else 0.5

    def colour(self, number: Any) -> str:
        return ramp(self._place(number))

    def bar(self, node: Node) -> tuple[Slice, ...]:
        """A mark on the scale, at the node's mean or at the quantile that the tree predicts."""
        if not isinstance(node.stats, Moments):
            return ()
        start = self._place(centre := centre_of(node.stats)) * (1 - _MARK_WIDTH)
        return (Slice(start, start + _MARK_WIDTH, self.colour(centre)),)


def ramp(place: float) -> str:
    """The colour of a place from 0 to 1 on the scale for numbers."""
    along = place * (len(_RAMP) - 1)
    stop = min(int(along), len(_RAMP) - 2)
    return mixed(_RAMP[stop], _RAMP[stop + 1], along - stop)


def mixed(one: str, two: str, part: float) -> str:
    """Interpolate between two colours: a `part` of 0 gives the first, and 1 the second."""
    channels = zip(bytes.fromhex(one[1:]), bytes.fromhex(two[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * part) for a, b in channels).hex()
