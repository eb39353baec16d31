"""Reading a tree node by node: paths, walks and folds. Nothing here recurses."""

import enum
from collections.abc import Callable, Iterator, Sequence
from typing import Final, TypeAlias, TypeVar

from frozentree._model.cells import Cell, to_cell
from frozentree._model.checks import distinct_nodes, splits_by_feature, target_of_bare
from frozentree._model.errors import TreeError, WrongTypeError
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import (
    BinarySplit,
    Leaf,
    MultiwaySplit,
    Node,
    children,
    nodes,
    parts_of,
)
from frozentree._model.tree import Tree, require_tree

S = TypeVar("S")
T = TypeVar("T")


class Side(enum.Enum):
    """The steps of a path that are not a branch's value."""

    LEFT = "left"
    RIGHT = "right"
    DEFAULT = "default"

    def __repr__(self) -> str:
        return self.name


LEFT: Final = Side.LEFT
"""The step from a binary split where its condition holds."""
RIGHT: Final = Side.RIGHT
"""The step from a binary split where its condition does not hold."""
DEFAULT: Final = Side.DEFAULT
"""The step from a multiway split to its default."""

Step: TypeAlias = Cell | Side
Path: TypeAlias = tuple[Step, ...]
"""The way from the root to a node: branch values, `LEFT`, `RIGHT` and `DEFAULT`."""


def root_of(tree: Tree | Node) -> Node:
    return tree if isinstance(tree, Node) else require_tree(tree).root


def as_tree(tree: Tree | Node) -> Tree:
    """The tree itself, or a bare node as a tree whose features are those that it tests."""
    if isinstance(tree, Node):
        found = distinct_nodes(tree)
        return Tree(tree, list(splits_by_feature(found)), target_of_bare(found))
    return require_tree(tree)


def steps(node: Node) -> tuple[Step, ...]:
    """The step to each of `children(node)`."""
    if isinstance(node, BinarySplit):
        return LEFT, RIGHT
    return () if isinstance(node, Leaf) else tuple(node.branches)


def parts_by_step(node: Node) -> dict[Step, Node]:
    """The children and then any default, by the step that leads to each."""
    return dict(zip((*steps(node), DEFAULT), parts_of(node), strict=False))


def checked_path(path: Path) -> Path:
    if not isinstance(path, tuple | list):
        raise WrongTypeError(f"A path is a tuple of steps, such as (LEFT,); got {shown(path)}.")
    return tuple(step if isinstance(step, Side) else to_cell(step) for step in path)


def nodes_along(root: Node, path: Path) -> list[Node]:
    """The root, and the node after each step."""
    found = [root]
    for at, step in enumerate(path):
        if step not in (parts := parts_by_step(found[-1])):
            there = f"has only {listed(parts)}" if parts else "is a leaf"
            raise TreeError(f"path[{at}] is {shown(step)}, but the node there {there}.")
        found.append(parts[step])
    return found


def subtree(tree: Tree | Node, path: Path) -> Node:
    """The node at the end of a path.

    >>> from frozentree import AtMost
    >>> subtree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), (LEFT,))
    Leaf('no')
    """
    return nodes_along(root_of(tree), checked_path(path))[-1]


def walk(tree: Tree | Node) -> Iterator[tuple[Path, Node]]:
    """Every node with its path, each before its children. Defaults are not visited.

    >>> from frozentree import AtMost
    >>> [path for path, _ in walk(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")))]
    [(), (LEFT,), (RIGHT,)]
    """
    pending: list[tuple[Path, Node]] = [((), root_of(tree))]
    while pending:
        path, node = pending.pop()
        yield path, node
        below = zip(steps(node), children(node), strict=True)
        pending += reversed([((*path, step), child) for step, child in below])


def fold(tree: Tree | Node, fn: Callable[[Node, tuple[T, ...]], T]) -> T:
    """Reduce a tree from its leaves up, with `fn(node, the results for its children)`.

    The results come left then right, or in the order of the branches; a leaf gets `()`.
    Defaults are not visited.

    >>> from frozentree import AtMost
    >>> split = BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes"))
    >>> fold(split, lambda node, sizes: 1 + sum(sizes))
    3
    """
    require_function(fn)
    return bottom_up(root_of(tree), children, fn)


def require_function(fn: object) -> None:
    if not callable(fn):
        raise WrongTypeError(f"Expected a function to call on each node; got {shown(fn)}.")


def bottom_up(
    top: S, below: Callable[[S], Sequence[S]], combine: Callable[[S, tuple[T, ...]], T]
) -> T:
    """`fold` for any tree of items, in which `below` gives an item's children."""
    items, n_children, pending = [], [], [top]
    while pending:
        items.append(item := pending.pop())
        n_children.append(len(under := below(item)))
        pending += under
    results: list[T] = []  # A stack, with the results for an item's children on top at its turn.
    for item, n in zip(reversed(items), reversed(n_children), strict=True):
        if n:
            results[-n:] = (combine(item, tuple(results[-n:])),)
        else:
            results.append(combine(item, ()))
    return results[0]


def leaves(tree: Tree | Node) -> tuple[Leaf, ...]:
    """The leaves, from left to right. Defaults are not among them."""
    return tuple(node for node in nodes(root_of(tree)) if isinstance(node, Leaf))


def numbered_leaves(preorder: Sequence[Node]) -> dict[int, Leaf]:
    """The leaves from left to right and then the defaults, in the order that gives them their ids.

    Each is keyed by its position among all the nodes, or a default by that of its split.
    """
    found = {at: node for at, node in enumerate(preorder) if isinstance(node, Leaf)}
    splits = ((at, node) for at, node in enumerate(preorder) if isinstance(node, MultiwaySplit))
    return found | {at: split.default for at, split in splits if split.default}


def depth(tree: Tree | Node) -> int:
    """The number of splits on the longest path: 0 for a lone leaf."""
    level, reached = [root_of(tree)], 0
    while level := [child for node in level for child in children(node)]:
        reached += 1
    return reached
