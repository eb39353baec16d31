"""The links between nodes that go level by level: the roots first, and siblings side by side."""

from itertools import pairwise

import numpy as np

from frozentree._engine.jit.signatures import Ints


def first_children(n_children: Ints) -> Ints:
    ends = n_children.cumsum()
    firsts: Ints = ends - n_children + (len(ends) - ends[-1])
    return firsts


def levels_of(first_child: Ints) -> list[slice]:
    """The nodes of each level, from the roots down."""
    edges = [0]
    while edges[-1] < len(first_child):
        edges.append(int(first_child[edges[-1]]))
    return [slice(*pair) for pair in pairwise(edges)]


def parents_of(n_children: Ints) -> Ints:
    """A root is its own parent."""
    below = np.arange(len(n_children)).repeat(n_children)
    return np.append(np.arange(len(n_children) - len(below)), below)


def joined_ranges(starts: Ints, sizes: Ints) -> Ints:
    """`range(start, start + size)` for each pair, joined."""
    offsets: Ints = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return np.arange(len(offsets)) + offsets
