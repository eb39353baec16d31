"""What a search is asked, and what it answers."""

from typing import NamedTuple, Self

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.optimal.chains import Chains


class Size(NamedTuple):
    """The limits on a tree."""

    depth: int
    leaves: int

    def tight(self) -> "Size":
        """The same limits, each lowered to what the other allows."""
        depth = min(self.depth, self.leaves - 1)
        return Size(depth, min(self.leaves, 2**depth))

    def of_sides(self) -> list[tuple["Size", "Size"]]:
        """The ways to share the leaves between the sides of a split."""
        depth, most = self.depth - 1, min(2 ** (self.depth - 1), self.leaves - 1)
        return [
            (Size(depth, inside).tight(), Size(depth, self.leaves - inside).tight())
            for inside in range(self.leaves - most, most + 1)
        ]


class CostBounds(NamedTuple):
    """Lower bounds on the cost of the best tree: for each chain at its root, and the least of them.

    A chain's bound also holds for the trees that are one level lower, whatever their roots.
    """

    by_chain: Floats
    least: float

    @classmethod
    def of(cls, by_chain: Floats) -> Self:
        return cls(by_chain, by_chain.item(by_chain.argmin()))


class Subproblem(NamedTuple):
    """Find the best tree of this size for some of the rows of `chains`."""

    chains: Chains
    cells: Ints | None
    keep: bool
    """The rows are those of `cells` if `keep`, and otherwise the rest. `None` is every row."""
    path: frozenset[tuple[int, int, bool]]
    """The chain, the rank and the side of each split above, which together fix the rows."""
    size: Size
    ceiling: float
    """Only a tree that costs less is wanted."""
    bounds: CostBounds


class Solution(NamedTuple):
    """A tree and its cost. It is a leaf if it has no sides.

    A side of `None` is the best stump, which is found again only if this tree wins.
    """

    cost: float
    chain: int = 0
    cut: int = 0
    sides: tuple["Solution | None", ...] = ()


class Outcome(NamedTuple):
    """What a search found, whether it ran to its end, and the work that it took."""

    best: Solution | None
    """`None` if no tree was found under the ceiling."""
    bounds: CostBounds
    is_complete: bool
    steps: int
