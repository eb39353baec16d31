"""A tree from JSON text. Everything is checked, and an error names its place in the document."""

from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from frozentree._model.cells import Cell
from frozentree._model.checks import checked_features, checked_target
from frozentree._model.collector import collector_paused
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import FormatError, FrozenTreeError
from frozentree._model.losses import Loss, Quantile
from frozentree._model.messages import listed, shown
from frozentree._model.monotonicity import check_claims
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.stats import Counts, Moments, Stats
from frozentree._model.tree import Tree, trusted_tree
from frozentree._storage.json_values import (
    READ_ERRORS,
    Invalid,
    expected,
    finished,
    parse_json,
    read_cell,
    read_cells,
    read_each,
    read_list,
    read_mapping,
    read_object,
    read_text,
    take,
    within,
)
from frozentree._storage.json_writer import FORMAT, VERSION, lowest_version


@collector_paused()
def from_json(text: str | bytes) -> Tree:
    """The tree that `to_json` wrote. No code is run, and anything amiss is a `FormatError`.

    >>> from frozentree import to_json
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> from_json(to_json(tree)) == tree
    True
    """
    document = parse_json(text)
    try:
        return _tree(document)
    except Invalid as fault:
        raise FormatError(f"At ${fault.place}: {fault.problem}") from None


def _tree(document: object) -> Tree:
    fields = read_object(document)
    if fields.pop("format", None) != FORMAT:
        raise Invalid(f'This is not a saved tree: it lacks "format": "{FORMAT}".')
    version = take(fields, "version", _version)
    features = take(fields, "features", _features)
    target = take(fields, "target", _target)
    root = take(fields, "nodes", lambda value: _root(value, features, target))
    tree = finished(fields, trusted_tree(root, features, target))
    if version == 1 and lowest_version(tree) > 1:
        problem = "Version 1 has none of the keys 'monotonic', 'order', 'loss' and 'quantile'."
        raise Invalid(problem, ".version")
    try:
        check_claims(root, features, target)
    except FrozenTreeError as error:
        raise within("features", error) from None
    return tree


def _version(value: Any) -> int:
    if type(value) is int and value > VERSION:
        raise Invalid(
            f"This is version {shown(value)} of the format, and only versions up to {VERSION} "
            "can be read. Upgrade frozentree."
        )
    if type(value) is not int or value < 1:
        raise expected(f"the version, from 1 to {VERSION}", value)
    return value


def _features(value: Any) -> tuple[Feature, ...]:
    return checked_features([], read_each(value, _feature))


def _feature(value: Any) -> Feature:
    fields = read_object(value)
    name, kind = take(fields, "name", read_text), take(fields, "kind", read_text)
    holds = None if kind == "unused" else take(fields, "holds", read_text)
    seen = take(fields, "categories", read_cells) if "categories" in fields else ()
    direction = take(fields, "monotonic", _direction) if "monotonic" in fields else 0
    order = take(fields, "order", _order) if "order" in fields else ()
    feature = Feature(name, kind, holds=holds, categories=seen, monotonic=direction, order=order)
    return finished(fields, feature)


def _direction(value: Any) -> int:
    if type(value) is not int or abs(value) != 1:
        raise expected("1 or -1", value)
    return value


def _order(value: Any) -> list[Cell]:
    if not (cells := read_cells(value)):
        raise Invalid("An order has at least one category.")
    return cells


def _target(value: Any) -> Target:
    fields = read_object(value)
    name, classes = take(fields, "name", read_text), tuple(take(fields, "classes", read_cells))
    costs = take(fields, "costs", read_mapping) if "costs" in fields else {}
    loss = take(fields, "loss", _loss) if "loss" in fields else "squared_error"
    return finished(fields, Target(name, classes, costs=costs, loss=loss))


def _loss(value: Any) -> Loss:
    match value:
        case "poisson" | "absolute_error":
            return cast("Loss", value)
        case tuple([("quantile", level)]):
            return Quantile(level)
    raise expected("""'poisson', 'absolute_error' or {"quantile": level}""", value)


def _root(value: Any, features: tuple[Feature, ...], target: Target) -> Node:
    """Build the nodes from the last to the first, so that children exist before their parent."""
    if not (entries := read_list(value)):
        raise Invalid("A tree has at least one node.")
    built: list[Node] = []
    orphans: dict[int, Node] = {}  # The nodes that are built and have no parent yet, by index.

    def child(offset: Any) -> Node:
        """Claim a child for `nodes[at]`, which the loop below is reading."""
        if type(offset) is not int or offset < 1:
            raise expected("how far below its parent a child is listed: 1 or more", offset)
        if offset > len(built):
            raise Invalid(f"{shown(offset)} nodes further on is past the end of the list.")
        if at + offset not in orphans:
            raise Invalid(f"nodes[{at + offset}] has a parent already.")
        return orphans.pop(at + offset)

    for at in reversed(range(len(entries))):
        try:
            orphans[at] = node = _node(read_object(entries.pop()), child)
        except READ_ERRORS as error:
            raise within(at, error) from None
        built.append(node)
    root = orphans.pop(0)
    if orphans:
        raise within(min(orphans), Invalid("No split leads to this node."))
    _check_nodes(built[::-1], features, target)
    return root


def _check_nodes(found: list[Node], features: tuple[Feature, ...], target: Target) -> None:
    """Make the checks that `Tree` makes. If one fails, bisect for the first node at fault."""

    def fault_up_to(last: int) -> FrozenTreeError | None:
        some = found[: last + 1]
        some += [node.default for node in some if type(node) is MultiwaySplit and node.default]
        try:
            checked_features(some, features)
            checked_target(some, target)
        except FrozenTreeError as error:
            return error
        return None

    if fault_up_to(len(found)):
        at = bisect_left(range(len(found)), True, key=lambda last: bool(fault_up_to(last)))
        raise within(at, Invalid(fault_up_to(at)))


def _node(fields: dict[str, Any], child: Callable[[Any], Node]) -> Node:
    if "leaf" in fields:
        return _leaf(fields)
    if "feature" not in fields:
        raise Invalid("A node has the key 'leaf' or the key 'feature'.")
    feature, stats = take(fields, "feature", read_text), _stats(fields)
    if "branches" in fields:
        branches = take(fields, "branches", lambda value: _branches(value, child))
        default = take(fields, "default", _default) if "default" in fields else None
        return finished(fields, MultiwaySplit(feature, branches, default, stats=stats))
    condition = _condition(fields)
    left, right = take(fields, "left", child), take(fields, "right", child)
    return finished(fields, BinarySplit(feature, condition, left, right, stats=stats))


def _branches(value: Any, child: Callable[[Any], Node]) -> dict[Cell, Node]:
    return {cell: child(offset) for cell, offset in read_mapping(value).items()}


def _default(value: Any) -> Leaf:
    return _leaf(read_object(value))


def _leaf(fields: dict[str, Any]) -> Leaf:
    prediction, stats = take(fields, "leaf", read_cell), _stats(fields)
    own = take(fields, "probabilities", read_mapping) if "probabilities" in fields else None
    return finished(fields, Leaf(prediction, stats=stats, probabilities=own))


def _condition(fields: dict[str, Any]) -> Condition:
    if "at_most" in fields:
        return AtMost(take(fields, "at_most", read_cell), take(fields, "missing", _goes_left))
    if "equals" in fields:
        return Equals(take(fields, "equals", read_cell))
    if "one_of" in fields:
        return OneOf(take(fields, "one_of", read_cells))
    raise Invalid("A split has one of the keys 'at_most', 'equals', 'one_of' and 'branches'.")


def _goes_left(side: Any) -> bool:
    if side not in ("left", "right"):
        raise expected("'left' or 'right'", side)
    return bool(side == "left")


def _stats(fields: dict[str, Any]) -> Stats | None:
    if "counts" in fields:
        return take(fields, "counts", _counts)
    return take(fields, "moments", _moments) if "moments" in fields else None


def _counts(value: Any) -> Counts:
    per_class = read_mapping(value)
    return _shared_counts(*per_class, *per_class.values())


@lru_cache(maxsize=4096, typed=True)
def _shared_counts(*labels_then_weights: Any) -> Counts:
    """Equal counts share one object. Flat arguments let the cache tell 1 from True."""
    half = len(labels_then_weights) // 2
    return Counts(dict(zip(labels_then_weights[:half], labels_then_weights[half:], strict=True)))


def _moments(value: Any) -> Moments:
    fields = read_object(value)
    if fields.keys() - {"quantile", "loss"} != {"weight", "mean", "variance"}:
        raise Invalid(
            "Expected the keys 'weight', 'mean' and 'variance', and perhaps 'quantile' and 'loss'; "
            f"got ({listed(fields)})."
        )
    if None in fields.values():
        raise expected("a number", None)
    return Moments(**fields)
