"""Trees as the nested dicts that textbooks use."""

from collections.abc import Iterable, Mapping
from typing import Any

from frozentree._model.cells import in_order
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import FormatError, FrozenTreeError
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.tree import Tree
from frozentree._model.walking import fold

_SHOWN_KEYS = 20


def to_nested_dict(tree: Tree | Node) -> Any:
    """The tree as nested dicts, without its stats, defaults and probabilities.

    A leaf is its bare prediction and a multiway split is `{feature: {value: subtree}}`. A binary
    split has "feature", "left" and "right", with "value" for `Equals`, "values" for `OneOf`, or
    "threshold" and "missing" for `AtMost`.

    >>> to_nested_dict(MultiwaySplit("flippers", {0: Leaf("no"), 1: Leaf("yes")}))
    {'flippers': {0: 'no', 1: 'yes'}}
    >>> to_nested_dict(BinarySplit("flippers", Equals(0), Leaf("no"), Leaf("yes")))
    {'feature': 'flippers', 'value': 0, 'left': 'no', 'right': 'yes'}
    """
    return fold(tree, _nested)


def _nested(node: Node, below: tuple[Any, ...]) -> Any:
    match node:
        case Leaf(prediction):
            return prediction
        case MultiwaySplit(feature, branches):
            return {feature: dict(zip(branches, below, strict=True))}
        case BinarySplit(feature, condition):
            return {"feature": feature, **_fields(condition), "left": below[0], "right": below[1]}


def _fields(condition: Condition) -> dict[str, Any]:
    match condition:
        case AtMost(threshold, missing):
            return {"threshold": threshold, "missing": missing}
        case Equals(value):
            return {"value": value}
        case OneOf(values):
            return {"values": in_order(values)}


def from_nested_dict(
    nested: Any, features: Iterable[Feature | str], target: Target | str = "y"
) -> Tree:
    """The tree that nested dicts describe, in any of the forms that `to_nested_dict` writes.

    The dicts do not say in which order a row's cells come, so `features` is needed, as for `Tree`.

    >>> from_nested_dict({"flippers": {0: "no", 1: "yes"}}, ["no surfacing", "flippers"]).root
    MultiwaySplit('flippers', {0: Leaf('no'), 1: Leaf('yes')}, None)
    """
    return Tree(_root(nested), features, target)


def _root(nested: Any) -> Node:
    """Depth first. A dict that stands in many places is read once, and its node is shared."""
    built: dict[int, tuple[Node, object]] = {}  # Holding each value keeps its id from being reused.
    # For each dict from the top down to here, by id: the keys that led to it, and its subtrees.
    ancestors: dict[int, tuple[tuple[Any, ...], dict[Any, Any]]] = {}
    pending: list[tuple[tuple[Any, ...], Any, bool]] = [((), nested, False)]
    while pending:
        keys, value, subtrees_are_built = pending.pop()
        try:
            if subtrees_are_built:
                _, subtrees = ancestors.pop(id(value))
                nodes = {key: built[id(part)][0] for key, part in subtrees.items()}
                built[id(value)] = _split(value, nodes), value
            elif id(value) in ancestors:
                raise FormatError("This dict contains itself.")
            elif not isinstance(value, Mapping):
                built[id(value)] = Leaf(value), value
            elif id(value) not in built:
                prefix, subtrees = _subtrees(value)
                ancestors[id(value)] = keys, subtrees
                pending.append((keys, value, True))
                pending += [((*prefix, k), part, False) for k, part in reversed(subtrees.items())]
        except FrozenTreeError as error:
            keys_above = [key for own, _ in ancestors.values() for key in own]
            raise FormatError(f"At {_place([*keys_above, *keys])}: {error}") from None
    return built[id(nested)][0]


def _place(keys: list[Any]) -> str:
    cut = "..." if len(keys) > _SHOWN_KEYS else ""
    return f"nested{cut}" + "".join(f"[{shown(key)}]" for key in keys[-_SHOWN_KEYS:])


def _subtrees(split: Mapping[Any, Any]) -> tuple[tuple[Any, ...], dict[Any, Any]]:
    """The keys that lead from a split to the dict of its subtrees, and that dict."""
    if len(split) == 1:
        [(feature, branches)] = split.items()
        if not isinstance(branches, Mapping):
            raise FormatError(
                f"Expected a dict from each value of {shown(feature)} to a subtree; "
                f"got {shown(branches)}."
            )
        return (feature,), dict(branches)
    if not {"feature", "left", "right"} <= split.keys():
        raise _not_a_split(split)
    return (), {"left": split["left"], "right": split["right"]}


def _split(split: Mapping[Any, Any], below: dict[Any, Node]) -> Node:
    if len(split) == 1:
        return MultiwaySplit(next(iter(split)), below)
    return BinarySplit(split["feature"], _condition(split), below["left"], below["right"])


def _condition(split: Mapping[Any, Any]) -> Condition:
    keys = split.keys() - {"feature", "left", "right"}
    if keys == {"value"}:
        return Equals(split["value"])
    if keys == {"values"}:
        return OneOf(split["values"])
    if keys - {"missing"} == {"threshold"}:
        return AtMost(split["threshold"], split.get("missing", False))
    raise _not_a_split(split)


def _not_a_split(split: Mapping[Any, Any]) -> FormatError:
    return FormatError(
        "A split is {feature: {value: subtree}}, or has the keys 'feature', 'left', 'right' and "
        f"one of 'value', 'values' and 'threshold'; got the keys ({listed(split)})."
    )
