"""What makes a tree sensible, and what a tree written by hand leaves to be inferred."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, cast

import attrs

from frozentree._model.cells import HOLDS, Cell, Holds
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Equals, OneOf
from frozentree._model.errors import TreeError, WrongTypeError
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node, Split, parts_of
from frozentree._model.stats import Counts, Moments, finite


def distinct_nodes(root: Node) -> list[Node]:
    """Every node and default once, however many places share it."""
    found, seen = [root], {id(root)}
    for node in found:
        for child in parts_of(node):
            if id(child) not in seen:
                seen.add(id(child))
                found.append(child)
    return found


def tested_values(split: Split) -> Iterable[Cell]:
    """The values that a split compares a cell with."""
    if isinstance(split, MultiwaySplit):
        return split.branches
    match split.condition:
        case AtMost(value) | Equals(value):
            return (value,)
        case OneOf(values):
            return values


def splits_by_feature(found: Iterable[Node]) -> dict[str, list[Split]]:
    splits: dict[str, list[Split]] = {}
    for node in found:
        if not isinstance(node, Leaf):
            splits.setdefault(node.feature, []).append(node)
    return splits


def features_in_order(given: Iterable[Any]) -> list[Any]:
    """The argument `features` as a list. A lone string is one name, and a set has no order."""
    if isinstance(given, set | frozenset) or not isinstance(given, Iterable):
        raise WrongTypeError(f"features is a sequence of names or Features; got {shown(given)}.")
    return [given] if isinstance(given, str) else list(given)


def checked_features(found: list[Node], given: Iterable[Feature | str]) -> tuple[Feature, ...]:
    """The features, checked against the splits among these nodes and completed from them."""
    splits = splits_by_feature(found)
    features = tuple(_checked_feature(feature, splits) for feature in features_in_order(given))
    names = Counter(feature.name for feature in features)
    if repeated := [name for name, times in names.items() if times > 1]:
        raise TreeError(f"Each feature needs a name of its own, but {listed(repeated)} repeats.")
    if unknown := [name for name in splits if name not in names]:
        raise TreeError(
            f"The tree splits on {listed(unknown)}, but its features are ({listed(names)})."
        )
    return features


def _checked_feature(given: Feature | str, splits: dict[str, list[Split]]) -> Feature:
    """A bare name is numeric if it has thresholds, categorical if other splits, and else unused."""
    feature = given if isinstance(given, Feature) else Feature(given, "unused")
    name, kind, own = feature.name, feature.kind, splits.get(feature.name, [])
    ordered = any(isinstance(s, BinarySplit) and isinstance(s.condition, AtMost) for s in own)
    if own and not isinstance(given, Feature):
        kind = "numeric" if ordered else "categorical"
    if kind == "unused":
        if own:
            raise TreeError(f"The tree splits on {name!r}, whose kind is 'unused'.")
        return feature
    if ordered and kind == "categorical":
        raise TreeError(f"{name!r} is categorical, so it has no thresholds. Use Equals or OneOf.")
    # One tested value of each type.
    examples = {HOLDS[type(v)]: v for split in own for v in tested_values(split) if v is not None}
    if_untested: Holds = "number" if kind == "numeric" else "text"
    holds = feature.holds or next(iter(examples), if_untested)
    if others := [value for held, value in examples.items() if held != holds]:
        raise TreeError(f"{name!r} holds {holds} values, but a split tests {listed(others)}.")
    return feature if feature.holds else attrs.evolve(feature, kind=kind, holds=holds)


def checked_target(found: list[Node], given: Target | str) -> Target:
    """The target, checked against the labels and stats of these nodes.

    A bare name is a regression target if there are moments, or floats and no counts.
    """
    # Each label is paired with its type, since Python takes 1, 1.0 and True for equal.
    labels = [label for _, label in dict.fromkeys((type(c), c) for c in _labels(found))]
    stats_types = {type(node.stats) for node in found}
    has_moments = Moments in stats_types
    has_shares = Counts in stats_types or any(type(n) is Leaf and n.probabilities for n in found)
    if isinstance(given, Target):
        target = given
    elif has_moments or (not has_shares and float in map(type, labels)):
        target = Target(given)
    else:
        target = Target(given, labels)
    if has_moments if target.classes else has_shares:
        raise TreeError(
            "Counts and probabilities belong to a tree with classes, Moments to one without; "
            f"the classes of {target.name!r} are ({listed(target.classes)})."
        )
    if target.loss == "poisson" and any(map(_has_negative_mean, found)):
        raise TreeError(f"A node has a mean below 0, but {target.name!r} has the Poisson loss.")
    classes = {(type(label), label) for label in target.classes}
    for label in labels:
        if not classes and type(label) in (int, float):
            finite(cast("float", label))
        elif (type(label), label) not in classes:
            wanted = f"one of {listed(target.classes)}" if classes else "a number"
            raise TreeError(f"A node has {shown(label)}, but {target.name!r} is {wanted}.")
    return target


def target_of_bare(found: list[Node]) -> Target | str:
    """The target to show a subtree with. A label too large for a regression must be a class."""
    labels = set(_labels(found))
    sizes = (abs(label) for label in labels if isinstance(label, int | float))
    return Target("y", labels) if max(sizes, default=0) > sys.float_info.max else "y"


def _has_negative_mean(node: Node) -> bool:
    return isinstance(node.stats, Moments) and node.stats.mean < 0


def _labels(found: list[Node]) -> Iterator[Cell]:
    """Every prediction, and every class that has a count or a probability."""
    for node in found:
        if type(node.stats) is Counts:
            yield from node.stats.per_class
        if isinstance(node, Leaf):
            yield node.prediction
            yield from node.probabilities or ()
