"""Cost-complexity pruning: the alpha, or cost of a leaf, at which each split stops paying."""

from typing import NamedTuple

from frozentree._engine.jit.signatures import Floats, Ints


class Heaps(NamedTuple):
    """Each entry is a split, with those below it that gain more per leaf and so are cut with it.

    A subtree's entries form a skew heap with the highest alpha on top, so merging two is quick.
    """

    gains: Floats
    """The risk that the entry saves. It starts as each node's risk as a leaf."""
    leaves: Floats
    """The leaves that the entry adds."""
    tops: Ints
    """The top of the heap of each node's subtree, or -1."""
    lefts: Ints
    rights: Ints
    """Each entry's children in its heap, or -1."""


def find_alphas(first_child: Ints, n_children: Ints, heaps: Heaps, alphas: Floats) -> None:
    """A node is a leaf, or is gone, at its alpha and above. A leaf's is 0."""
    for node in range(len(alphas)):
        for child in range(first_child[node], first_child[node] + n_children[node]):
            heaps.gains[node] -= heaps.gains[child]
    for node in range(len(alphas) - 1, -1, -1):
        top = heaps.tops[node] = heaps.lefts[node] = heaps.rights[node] = -1
        alphas[node] = 0.0
        if not n_children[node]:
            continue
        for child in range(first_child[node], first_child[node] + n_children[node]):
            top = _merged(heaps, alphas, top, heaps.tops[child])
        gain, leaves = max(heaps.gains[node], 0.0), max(n_children[node] - 1.0, 1e-9)
        while top >= 0 and alphas[top] * leaves > gain:
            gain, leaves = gain + heaps.gains[top], leaves + heaps.leaves[top]
            top = _merged(heaps, alphas, heaps.lefts[top], heaps.rights[top])
        heaps.gains[node], heaps.leaves[node], alphas[node] = gain, leaves, gain / leaves
        heaps.tops[node], heaps.lefts[node] = node, top
    for node in range(len(alphas)):
        for child in range(first_child[node], first_child[node] + n_children[node]):
            alphas[child] = min(alphas[child], alphas[node])


def _merged(heaps: Heaps, alphas: Floats, one: int, two: int) -> int:
    """Merge the heaps that have these tops, and return the new top."""
    if one < 0 or two < 0:
        return max(one, two)
    if alphas[two] > alphas[one]:
        one, two = two, one
    top = one
    while two >= 0:
        below = heaps.rights[one]
        heaps.rights[one] = heaps.lefts[one]
        if below < 0 or alphas[two] > alphas[below]:
            below, two = two, below
        heaps.lefts[one] = below
        one = below
    return top
