"""New trees from old ones. Untouched subtrees are shared, and no stale stats or claims survive."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

import attrs

from frozentree._model.checks import checked_features, checked_target
from frozentree._model.collector import collector_paused
from frozentree._model.columns import Target
from frozentree._model.errors import WrongTypeError
from frozentree._model.messages import shown
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node, parts_of
from frozentree._model.stats import Stats
from frozentree._model.tree import Tree, trusted_tree, with_true_claims
from frozentree._model.walking import (
    DEFAULT,
    Path,
    Step,
    bottom_up,
    checked_path,
    nodes_along,
    parts_by_step,
    require_function,
    root_of,
)

_Edit: TypeAlias = tuple[Node, Node | None]
"""A node of an edited tree, and the old node that the same rows reached, if there is one."""


def with_parts(node: Node, parts: Sequence[Any], stats: Stats | None) -> Node:
    """The node with these children (then any default) and stats: itself, if it has them."""
    if stats is node.stats and list(map(id, parts)) == list(map(id, parts_of(node))):
        return node
    if isinstance(node, BinarySplit):
        return BinarySplit(node.feature, node.condition, *parts, stats=stats)
    if isinstance(node, Leaf):
        return Leaf(node.prediction, stats=stats, probabilities=node.probabilities)
    branches = dict(zip(node.branches, parts, strict=False))
    return MultiwaySplit(node.feature, branches, *parts[len(branches) :], stats=stats)


def _require_node(node: Node, source: str) -> Node:
    if not isinstance(node, Node):
        hint = " Use its root." if isinstance(node, Tree) else ""
        raise WrongTypeError(f"{source} must be a node, such as a Leaf; got {shown(node)}.{hint}")
    return node


@overload
def replace_at(tree: Tree, path: Path, node: Node) -> Tree: ...
@overload
def replace_at(tree: Node, path: Path, node: Node) -> Node: ...
def replace_at(tree: Tree | Node, path: Path, node: Node) -> Tree | Node:
    """The tree with `node` at the end of a path. Stats are kept or dropped as by `rewrite`.

    A path that ends in `DEFAULT` can also give a multiway split the default that it lacks.

    >>> from frozentree import RIGHT, AtMost
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> replace_at(tree, (RIGHT,), Leaf("maybe")).target.classes
    ('maybe', 'no', 'yes')
    """
    path, node = checked_path(path), _require_node(node, "The replacement")
    ancestors = nodes_along(root_of(tree), path[:-1])
    sets_default = path[-1:] == (DEFAULT,) and isinstance(ancestors[-1], MultiwaySplit)
    if not sets_default:
        nodes_along(root_of(tree), path)  # This refuses a last step that leads nowhere.
    for parent, step in reversed(list(zip(ancestors, path, strict=False))):
        parts = parts_by_step(parent) | {step: node}
        node = with_parts(parent, list(parts.values()), parent.stats)
    return _edited(tree, node)


@overload
def rewrite(tree: Tree, fn: Callable[[Node], Node]) -> Tree: ...
@overload
def rewrite(tree: Node, fn: Callable[[Node], Node]) -> Node: ...
def rewrite(tree: Tree | Node, fn: Callable[[Node], Node]) -> Tree | Node:
    """The tree with each node and default replaced by `fn(node)`, from the leaves up.

    `fn` sees a split with its children already rewritten, and returns its argument to leave it
    alone. It may bring in a new label, or split on a feature that was unused. A bare node gives
    a bare node.

    A node keeps its stats only if the same tests lead to it as led to those stats in the old
    tree. So stats stay above an edit, and go below a changed test and from a subtree that moved.
    `refit` counts them afresh. A feature stays `monotonic` only if the new tree is.

    >>> from frozentree import AtMost
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> rewrite(tree, lambda node: Leaf("ask") if node == Leaf("no") else node).root
    BinarySplit('age', AtMost(threshold=30, missing=False), Leaf('ask'), Leaf('yes'))
    """
    require_function(fn)

    def rewritten(node: Node, parts: tuple[Node, ...]) -> Node:
        result = fn(with_parts(node, parts, node.stats) if parts else node)
        return _require_node(result, "What fn returns")

    return _edited(tree, bottom_up(root_of(tree), parts_of, rewritten))


@collector_paused()
def _edited(tree: Tree | Node, root: Node) -> Tree | Node:
    """The tree with another root, checked, and without the stats that are no longer true.

    Only the nodes that are new to their place are looked at.
    """
    new_nodes: list[Node] = []

    def without_stale_stats(edit: _Edit, parts: tuple[Node, ...]) -> Node:
        node, old = edit
        if node is not old:
            same = old is not None and (node.stats is old.stats or node.stats == old.stats)
            node = with_parts(node, parts, node.stats if same else None)
            new_nodes.append(node)
        return node

    top: _Edit = root, root_of(tree)
    root = bottom_up(top, _edits_below, without_stale_stats)
    if not isinstance(tree, Tree):
        return root
    if root is tree.root:
        return tree
    # An unused feature is given by its name alone, so that a new split on it decides its kind.
    features = checked_features(
        new_nodes, [f.name if f.kind == "unused" else f for f in tree.features]
    )
    target = checked_target(new_nodes, _with_new_labels(tree.target, new_nodes))
    return with_true_claims(trusted_tree(root, features, target))


def _with_new_labels(target: Target, new_nodes: Sequence[Node]) -> Target:
    if not target.classes:
        return target
    leaves = (node for node in new_nodes if isinstance(node, Leaf))
    labels = [label for leaf in leaves for label in (leaf.prediction, *(leaf.probabilities or ()))]
    return attrs.evolve(target, classes=(*target.classes, *labels))


def _edits_below(edit: _Edit) -> Sequence[_Edit]:
    """Each part of the new node, with the old node that the same tests led to."""
    new, old = edit
    if new is old or isinstance(new, Leaf):
        return ()
    if isinstance(new, BinarySplit) and isinstance(old, BinarySplit):
        if new.feature == old.feature and new.condition == old.condition:
            return (new.left, old.left), (new.right, old.right)
    elif isinstance(new, MultiwaySplit):
        # A default stands for its whole split, whatever that tests.
        before: dict[Step, Node | None] = {DEFAULT: old}
        if isinstance(old, MultiwaySplit) and new.feature == old.feature:
            before |= parts_by_step(old)
        return [(part, before.get(step)) for step, part in parts_by_step(new).items()]
    return [(part, None) for part in parts_of(new)]


@overload
def without_stats(tree: Tree) -> Tree: ...
@overload
def without_stats(tree: Node) -> Node: ...
@collector_paused()
def without_stats(tree: Tree | Node) -> Tree | Node:
    """The tree with no `Counts` or `Moments`, for comparing or storing its rules alone.

    A leaf that has no `probabilities` of its own is then certain of its prediction. If that
    puts probabilities out of order, the feature is no longer `monotonic`.
    """
    root: Node = bottom_up(
        root_of(tree), parts_of, lambda node, parts: with_parts(node, parts, None)
    )
    if not isinstance(tree, Tree):
        return root
    return with_true_claims(trusted_tree(root, tree.features, tree.target))
