"""A tree as JSON text, in the format that docs/format.md specifies."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache

from frozentree._model.cells import EXACT_INTEGERS, HOLDS, Cell, in_order, tidy
from frozentree._model.checks import distinct_nodes
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import FormatError
from frozentree._model.losses import Quantile
from frozentree._model.messages import shown
from frozentree._model.nodes import BinarySplit, Leaf, Node, nodes
from frozentree._model.stats import Counts, Moments, Stats
from frozentree._model.tree import Tree, require_tree

FORMAT = "frozentree"
VERSION = 2
"""The latest version. A tree is written in the lowest that can hold it."""
MAX_BYTES = 2**30

_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise FormatError(
            f"The document is over the limit of {MAX_BYTES:,} bytes, "
            "which is room for millions of nodes."
        )


def to_json(tree: Tree) -> str:
    """The tree as JSON, one node to a line. The same tree always gives the same text.

    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> print(to_json(tree), end="")
    {
      "format": "frozentree",
      "version": 1,
      "features": [
        {"name": "age", "kind": "numeric", "holds": "number"}
      ],
      "target": {"name": "y", "classes": ["no", "yes"]},
      "nodes": [
        {"feature": "age", "at_most": 30, "missing": "right", "left": 1, "right": 2},
        {"leaf": "no"},
        {"leaf": "yes"}
      ]
    }
    """
    require_tree(tree)
    text = (
        f'{{\n  "format": "{FORMAT}",\n  "version": {lowest_version(tree)},\n'
        f'  "features": {_lines([_feature(feature) for feature in tree.features])},\n'
        f'  "target": {_target(tree.target)},\n'
        f'  "nodes": {_lines(_nodes(tree.root))}\n}}\n'
    )
    check_size(len(text.encode()))
    return text


def lowest_version(tree: Tree) -> int:
    """Version 2 is for monotonic features, and for losses other than squared error."""
    if tree.target.loss != "squared_error" or any(feature.monotonic for feature in tree.features):
        return 2
    if not tree.target.classes:
        for node in distinct_nodes(tree.root):
            stats = node.stats
            if type(stats) is Moments and (stats.quantile is not None or stats.loss is not None):
                return 2
    return 1


def _lines(lines: list[str]) -> str:
    return "[\n    " + ",\n    ".join(lines) + "\n  ]" if lines else "[]"


def _feature(feature: Feature) -> str:
    holds = f', "holds": "{feature.holds}"' if feature.holds else ""
    seen = f', "categories": {_cells(feature.categories)}' if feature.categories else ""
    claim = f', "monotonic": {feature.monotonic}' if feature.monotonic else ""
    claim += f', "order": {_cells(feature.order)}' if feature.order else ""
    return f'{{"name": {_text(feature.name)}, "kind": "{feature.kind}"{holds}{seen}{claim}}}'


def _target(target: Target) -> str:
    costs = f', "costs": {_pairs(target.costs)}' if target.costs else ""
    value = {"quantile": target.loss.level} if isinstance(target.loss, Quantile) else target.loss
    loss = "" if value == "squared_error" else f', "loss": {json.dumps(value)}'
    return f'{{"name": {_text(target.name)}, "classes": {_cells(target.classes)}{costs}{loss}}}'


def _nodes(root: Node) -> list[str]:
    """A line for each node, parents first.

    A child's index is counted from its parent, so a subtree's lines are the same wherever it
    stands, and a change elsewhere in the tree leaves them out of a diff.
    """
    lines: list[str] = []
    sizes: list[int] = []  # A stack of the sizes of the subtrees whose parents are still to come.
    for node in reversed(list(nodes(root))):
        size = 1
        if isinstance(node, Leaf):
            lines.append(_leaf(node))
        else:
            if isinstance(node, BinarySplit):
                size += sizes.pop()
                test = f'{_condition(node.condition)}, "left": 1, "right": {size}'
                size += sizes.pop()
            else:
                offsets = {}
                for value in node.branches:
                    offsets[value] = size
                    size += sizes.pop()
                default = f', "default": {_leaf(node.default)}' if node.default else ""
                test = f'"branches": {_pairs(offsets)}{default}'
            lines.append(f'{{"feature": {_text(node.feature)}, {test}{_stats(node.stats)}}}')
        sizes.append(size)
    return lines[::-1]


def _leaf(leaf: Leaf) -> str:
    own = f', "probabilities": {_pairs(leaf.probabilities)}' if leaf.probabilities else ""
    return f'{{"leaf": {_cell(leaf.prediction)}{own}{_stats(leaf.stats)}}}'


def _condition(condition: Condition) -> str:
    match condition:
        case AtMost(threshold, missing):
            return f'"at_most": {_cell(threshold)}, "missing": "{"left" if missing else "right"}"'
        case Equals(value):
            return f'"equals": {_cell(value)}'
        case OneOf(values):
            return f'"one_of": {_cells(in_order(values))}'


def _stats(stats: Stats | None) -> str:
    if stats is None:
        return ""
    if isinstance(stats, Counts):
        return f', "counts": {_pairs(stats.per_class)}'
    quantile = "" if stats.quantile is None else f', "quantile": {stats.quantile}'
    loss = "" if stats.loss is None else f', "loss": {stats.loss}'
    return (
        f', "moments": {{"weight": {tidy(stats.weight)}, '
        f'"mean": {stats.mean}, "variance": {stats.variance}{quantile}{loss}}}'
    )


def _pairs(numbers: Mapping[Cell, float]) -> str:
    return f"[{', '.join([f'[{_cell(key)}, {tidy(n)}]' for key, n in numbers.items()])}]"


def _cells(cells: Iterable[Cell]) -> str:
    return f"[{', '.join(map(_cell, cells))}]"


def _cell(cell: Cell) -> str:
    if type(cell) is str:
        return _text(cell)
    if type(cell) is float:
        return repr(cell) if math.isfinite(cell) else f'{{"float": "{cell}"}}'
    if type(cell) is int:
        return repr(cell) if abs(cell) <= EXACT_INTEGERS else f'{{"int": "{cell}"}}'
    if isinstance(cell, date):
        return f'{{"{HOLDS[type(cell)]}": "{cell.isoformat()}"}}'
    if cell is None:
        return "null"
    return "true" if cell else "false"


@lru_cache(maxsize=4096)
def _text(text: str) -> str:
    if _SURROGATE_PAIR.search(text):
        raise FormatError(
            f"JSON would read the two surrogates in {shown(text)} as one character. "
            "Decode the text properly before growing the tree."
        )
    # A lone surrogate has no UTF-8 form, but its Python escape is also its JSON escape.
    return json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()
