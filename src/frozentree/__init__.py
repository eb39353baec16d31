"""Decision trees as immutable values."""

from frozentree._model.cells import Cell
from frozentree._model.columns import Feature, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import (
    DataError,
    FormatError,
    FrozenTreeError,
    FrozenTreeWarning,
    MissingExtraError,
    OptionError,
    TreeError,
    WrongTypeError,
)
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.routing import predict, predict_proba
from frozentree._model.stats import TOLERANCE, Counts, Moments, Stats
from frozentree._model.tree import Tree
from frozentree._model.walking import DEFAULT, LEFT, RIGHT, Path, depth, leaves, walk

__all__ = [
    "DEFAULT",
    "LEFT",
    "RIGHT",
    "TOLERANCE",
    "AtMost",
    "BinarySplit",
    "Cell",
    "Condition",
    "Counts",
    "DataError",
    "Equals",
    "Feature",
    "FormatError",
    "FrozenTreeError",
    "FrozenTreeWarning",
    "Leaf",
    "MissingExtraError",
    "Moments",
    "MultiwaySplit",
    "Node",
    "OneOf",
    "OptionError",
    "Path",
    "Stats",
    "Target",
    "Tree",
    "TreeError",
    "WrongTypeError",
    "depth",
    "leaves",
    "predict",
    "predict_proba",
    "walk",
]
