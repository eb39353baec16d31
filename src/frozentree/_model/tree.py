"""The tree: a root node, with the columns that it reads and predicts."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar, final

import attrs

from frozentree._model.checks import checked_features, checked_target, distinct_nodes
from frozentree._model.columns import Feature, Target
from frozentree._model.errors import WrongTypeError
from frozentree._model.messages import shown
from frozentree._model.monotonicity import check_claims, unproven_claims
from frozentree._model.nodes import Node

T = TypeVar("T")

VIEWS: dict[str, Callable[["Tree"], str]] = {}
"""How a tree shows itself, as "text" and "svg". The package fills this from a higher layer."""


class _Cache:
    """Room, outside a tree's fields, for what is worked out from them. See `derived`."""

    __slots__ = ("_derived",)
    _derived: dict[object, Any]

    if not TYPE_CHECKING:  # A type checker would take this to allow any attribute.

        def __getattr__(self, name):
            """Python calls this for a slot that is not set: the root of a `lazy_tree`."""
            if name != "root":
                raise AttributeError(
                    f"'Tree' object has no attribute {name!r}", name=name, obj=self
                )
            object.__setattr__(self, name, root := self._derived["root"](self))
            return root


@final
@attrs.frozen(init=False, repr=False, getstate_setstate=False)
class Tree(_Cache):
    """A decision tree. One that makes no sense, or is not monotonic as it says, is refused here.

    Bare names will do for the features and the target: the rest is inferred from the nodes.

    >>> from frozentree import AtMost, BinarySplit, Leaf
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> tree.features[0].kind, tree.target.classes
    ('numeric', ('no', 'yes'))
    """

    root: Node
    features: tuple[Feature, ...]
    target: Target

    def __init__(
        self, root: Node, features: Iterable[Feature | str], target: Target | str = "y"
    ) -> None:
        if not isinstance(root, Node):
            raise WrongTypeError(f"A tree's root is a node, such as a Leaf; got {shown(root)}.")
        found = distinct_nodes(root)
        _fill(self, root, checked_features(found, features), checked_target(found, target))
        check_claims(root, self.features, self.target)

    def __repr__(self) -> str:
        brief = reprlib.Repr()
        brief.maxtuple, brief.maxother = 30, 500
        return f"Tree({self.root!r}, {brief.repr(self.features)}, {brief.repr(self.target)})"

    def __str__(self) -> str:
        return VIEWS["text"](self)

    def _repr_svg_(self) -> str:
        return VIEWS["svg"](self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.root, self.features, self.target)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _fill(tree: Tree, root: Node, features: tuple[Feature, ...], target: Target) -> Tree:
    object.__setattr__(tree, "root", root)
    object.__setattr__(tree, "features", features)
    object.__setattr__(tree, "target", target)
    object.__setattr__(tree, "_derived", {})
    return tree


def trusted_tree(root: Node, features: tuple[Feature, ...], target: Target) -> Tree:
    """A tree from parts that are right by construction, without the walk that checks them."""
    return _fill(object.__new__(Tree), root, features, target)


def with_true_claims(tree: Tree) -> Tree:
    """The tree without the claims to be monotonic that do not hold: itself, if they all do."""
    if not (broken := unproven_claims(tree.root, tree.features, tree.target)):
        return tree
    features = [
        attrs.evolve(f, monotonic=0, order=()) if f.name in broken else f for f in tree.features
    ]
    return trusted_tree(tree.root, tuple(features), tree.target)


def lazy_tree(
    features: tuple[Feature, ...],
    target: Target,
    root_of: Callable[[Tree], Node],
    known: Mapping[Any, Any],
) -> Tree:
    """A trusted tree that makes its nodes on first use. `known` has results for `derived`."""
    tree = object.__new__(Tree)
    object.__setattr__(tree, "features", features)
    object.__setattr__(tree, "target", target)
    object.__setattr__(tree, "_derived", {"root": root_of, **known})
    return tree


def require_tree(tree: Tree) -> Tree:
    if not isinstance(tree, Tree):
        hint = " Wrap it: Tree(node, features)." if isinstance(tree, Node) else ""
        hint = " Pass its .tree." if isinstance(getattr(tree, "tree", None), Tree) else hint
        raise WrongTypeError(f"Expected a Tree; got {shown(tree)}.{hint}")
    return tree


def derived(tree: Tree, work_out: Callable[[Tree], T]) -> T:
    """`work_out(tree)`, computed once and kept for as long as the tree lives."""
    try:
        result: T = tree._derived[work_out]
    except (KeyError, AttributeError):
        result = work_out(require_tree(tree))
        result = tree._derived.setdefault(work_out, result)  # Another thread may have been first.
    return result
