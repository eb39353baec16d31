"""Importing a fitted scikit-learn tree."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from frozentree._model.cells import EXACT_INTEGERS, Cell, to_cell
from frozentree._model.checks import features_in_order
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import FormatError, OptionError, WrongTypeError, needs_extra
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import BinarySplit, Leaf, Node, probabilities_of
from frozentree._model.stats import Stats
from frozentree._model.tree import Tree, trusted_tree, with_true_claims
from frozentree._storage.sklearn_stats import directions_of, loss_of, stats_of

_NUMERIC, _BITSET, _HASH = 0, 1, 2
"""The values of a node's `split_kind`. Before scikit-learn 1.10, every split is numeric."""
_NODE_FIELDS = {"left_child", "right_child", "feature", "threshold", "missing_go_to_left"}
_NODE_FIELDS |= {"impurity", "n_node_samples", "weighted_n_node_samples"}
_NODE_FIELDS |= {"left_cat_bitset", "split_kind"}


def from_sklearn(estimator: Any, features: Iterable[str] | None = None, target: str = "y") -> Tree:
    """The tree of a fitted `DecisionTreeClassifier` or `DecisionTreeRegressor`.

    It predicts exactly as the original. That rounds its input to float32, so each threshold
    becomes the greatest number that still goes left once rounded. A categorical split becomes a
    `OneOf`. `features` names the columns of a tree that was fitted without names. The tree records
    a regression's criterion, and each of `monotonic_cst` that the original really obeys.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> fitted = DecisionTreeClassifier().fit([[1], [2]], ["no", "yes"])
    >>> from_sklearn(fitted, ["age"]).root.condition.threshold
    1.5000000596046448
    """
    _require_convertible(estimator)
    names = _names(estimator, features)
    fitted, classes = estimator.tree_, list(getattr(estimator, "classes_", ()))
    columns, values = fitted.feature.tolist(), fitted.value[:, 0].tolist()
    stats, categories = stats_of(estimator, classes, values), _categories(estimator)
    conditions = dict(_conditions(fitted, categories, names))
    built: dict[int, Node] = {}
    for at in reversed(range(fitted.node_count)):  # A child always comes after its parent.
        if at in conditions:
            condition, left, right = conditions[at]
            below = built.pop(left), built.pop(right)
            built[at] = BinarySplit(names[columns[at]], condition, *below, stats=stats[at])
        else:
            built[at] = _leaf(classes, values[at], stats[at])
    features_of_tree = [
        Feature(name, "categorical", categories=[c for c in categories[at] if c is not None])
        if at in categories
        else Feature(name, "numeric")
        for at, name in enumerate(names)
    ]
    tree = Tree(built[0], features_of_tree, Target(target, classes, loss=loss_of(estimator)))
    claimed = tuple(
        attrs.evolve(feature, monotonic=direction) if feature.kind == "numeric" else feature
        for feature, direction in zip(tree.features, directions_of(estimator), strict=True)
    )
    return with_true_claims(trusted_tree(tree.root, claimed, tree.target))


def _require_convertible(estimator: Any) -> None:
    with needs_extra("sklearn"):
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
    if not isinstance(estimator, DecisionTreeClassifier | DecisionTreeRegressor):
        raise WrongTypeError(
            f"Expected a DecisionTreeClassifier or DecisionTreeRegressor; got {shown(estimator)}. "
            "Take the tree out of a pipeline, a search or a forest first."
        )
    if not hasattr(estimator, "tree_"):
        raise FormatError("The estimator has no tree yet. Call its fit first.")
    if estimator.n_outputs_ != 1:
        raise FormatError(
            f"A tree predicts one column, but this one predicts {estimator.n_outputs_}. "
            "Fit one for each."
        )
    nodes = estimator.tree_.__getstate__()["nodes"]
    unknown = set(nodes.dtype.names) - _NODE_FIELDS
    if "split_kind" in nodes.dtype.names:
        kinds = set(nodes["split_kind"][nodes["left_child"] >= 0].tolist())
        unknown |= {f"split_kind {kind}" for kind in kinds - {_NUMERIC, _BITSET, _HASH}}
    if unknown:
        raise FormatError(
            f"The tree has nodes of a kind that cannot be imported ({listed(sorted(unknown))}). "
            "Upgrade frozentree."
        )


def _names(estimator: Any, features: Iterable[str] | None) -> list[str]:
    count, own = estimator.n_features_in_, list(getattr(estimator, "feature_names_in_", ()))
    if features is None:
        return own or [f"x{position}" for position in range(count)]
    names = features_in_order(features)
    if own and names != own:
        raise OptionError(f"The columns already have names ({listed(own)}). Leave out features.")
    if len(names) != count:
        raise OptionError(f"features must name {count} columns; got ({listed(names)}).")
    return names


def _categories(estimator: Any) -> dict[int, list[Cell]]:
    """For each categorical column, the category of each code. NaN is last, if it was seen."""
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    encoder, counts = estimator._categorical_encoder, estimator.tree_._n_categories
    columns = np.flatnonzero(estimator.is_categorical_).tolist()
    # A forest keeps the encoder to itself, and gives its trees the codes.
    seen = encoder.categories_ if encoder else [range(counts[column]) for column in columns]
    return {column: list(map(to_cell, own)) for column, own in zip(columns, seen, strict=True)}


def _conditions(
    fitted: Any, categories: Mapping[int, list[Cell]], names: list[str]
) -> Iterator[tuple[int, tuple[Condition, int, int]]]:
    """For each split: its condition, the child where that holds, and the other child."""
    lefts, rights = fitted.children_left.tolist(), fitted.children_right.tolist()
    columns, thresholds = fitted.feature.tolist(), _thresholds(fitted.threshold)
    missing_left = fitted.missing_go_to_left.astype(bool).tolist()
    pending = [(0, {column: set(range(len(own))) for column, own in categories.items()})]
    while pending:
        at, codes = pending.pop()  # The codes that can reach the node, for each column.
        left, right, column = lefts[at], rights[at], columns[at]
        if left < 0:
            continue
        if column in categories:
            to_left = {code for code in codes[column] if _goes_left(fitted, at, code)}
            sides = {left: to_left, right: codes[column] - to_left}
            pending += [(child, codes | {column: own}) for child, own in sides.items()]
            # The original sends an unseen category with the missing values. `OneOf` sends it
            # right, so it lists the categories of the side that missing values do not take.
            yes, no = (right, left) if missing_left[at] else (left, right)
            yield at, (_one_of(sides[yes], sides[no], categories[column], names[column]), yes, no)
        else:
            pending += [(left, codes), (right, codes)]
            if thresholds[at] == math.inf and not missing_left[at]:  # Only missing values go right.
                yield at, (Equals(None), right, left)
            else:
                yield at, (AtMost(thresholds[at], missing_left[at]), left, right)


def _one_of(codes: set[int], other_codes: set[int], categories: list[Cell], name: str) -> OneOf:
    cells = {categories[code] for code in codes}
    if any(categories[code] in cells for code in other_codes):
        raise FormatError(
            f"The tree tells apart values of {name!r} that are read here as one, "
            "such as None and blank text. Make them the same, and fit it again."
        )
    return OneOf(cells)


def _goes_left(fitted: Any, at: int, code: int) -> bool:
    """Whether a categorical split sends this code left."""
    if code == fitted._n_categories[fitted.feature[at]]:  # This is the code of NaN.
        return bool(fitted.missing_go_to_left[at])
    bits = fitted._left_cat_bitset[at]
    if fitted.split_kind[at] == _HASH:
        from sklearn.tree._utils import _py_mix_uint32

        return bool(_py_mix_uint32(int(bits[0]) ^ code) & 1)
    if fitted.split_kind[at] == _BITSET:
        return bool(int(bits[code // 32]) >> code % 32 & 1)
    return bool(code <= fitted.threshold[at])


def _thresholds(given: np.ndarray[Any, Any]) -> list[int | float]:
    """For each threshold, the greatest number whose nearest float32 is not above it."""
    with np.errstate(over="ignore"):
        low = given.astype(np.float32)
        low = np.where(low > given, np.nextafter(low, np.float32(-np.inf)), low)
        halfway = (low.astype(np.float64) + np.nextafter(low, np.float32(np.inf))) / 2
        rounds_down = halfway.astype(np.float32) == low
    pairs = zip(halfway.tolist(), rounds_down.tolist(), strict=True)
    return [middle if down else _just_below(middle) for middle, down in pairs]


def _just_below(number: float) -> int | float:
    # Past 2**53, there are integers between one double and the next.
    if EXACT_INTEGERS < abs(number) < 2**64:
        return int(number) - 1
    return math.nextafter(number, -math.inf)


def _leaf(classes: list[Any], value: list[float], stats: Stats | None) -> Leaf:
    if not classes:
        return Leaf(value[0], stats=stats)
    leaf = Leaf(classes[value.index(max(value))], stats=stats)
    shares = {label: share for label, share in zip(classes, value, strict=True) if share}
    return leaf if probabilities_of(leaf) == shares else attrs.evolve(leaf, probabilities=shares)
