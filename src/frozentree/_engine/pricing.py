"""The kernel of cost-complexity pruning: the price per leaf at which each split stops paying."""

from typing import NamedTuple

from frozentree._engine.arrays import Floats, Ints


class Bundles(NamedTuple):
    """A split, with those below it that are worth more per leaf and so are cut with it.

    A subtree's bundles form a skew heap with the dearest on top, so that joining two is quick.
    """

    gains: Floats
    """The risk that the bundle saves. Starts as each node's risk as a leaf."""
    leaves: Floats
    tops: Ints
    lefts: Ints
    rights: Ints


def price_splits(first_children: Ints, branches: Ints, heaps: Bundles, prices: Floats) -> None:
    """A node is a leaf, or is gone, at its price and above. A leaf's is 0."""
    for node in range(len(prices)):
        for child in range(first_children[node], first_children[node] + branches[node]):
            heaps.gains[node] -= heaps.gains[child]
    for node in range(len(prices) - 1, -1, -1):
        top = heaps.tops[node] = heaps.lefts[node] = heaps.rights[node] = -1
        prices[node] = 0.0
        if not branches[node]:
            continue
        for child in range(first_children[node], first_children[node] + branches[node]):
            top = _joined(heaps, prices, top, heaps.tops[child])
        gain, leaves = max(heaps.gains[node], 0.0), max(branches[node] - 1.0, 1e-9)
        while top >= 0 and prices[top] * leaves > gain:
            gain, leaves = gain + heaps.gains[top], leaves + heaps.leaves[top]
            top = _joined(heaps, prices, heaps.lefts[top], heaps.rights[top])
        heaps.gains[node], heaps.leaves[node], prices[node] = gain, leaves, gain / leaves
        heaps.tops[node], heaps.lefts[node] = node, top
    for node in range(len(prices)):
        for child in range(first_children[node], first_children[node] + branches[node]):
            prices[child] = min(prices[child], prices[node])


def _joined(heaps: Bundles, prices: Floats, one: int, two: int) -> int:
    if one < 0 or two < 0:
        return max(one, two)
    if prices[two] > prices[one]:
        one, two = two, one
    top = one
    while two >= 0:
        below = heaps.rights[one]
        heaps.rights[one] = heaps.lefts[one]
        if below < 0 or prices[two] > prices[below]:
            below, two = two, below
        heaps.lefts[one] = below
        one = below
    return top
