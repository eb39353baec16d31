"""Decision trees as immutable values.

>>> import frozentree as ft
>>> rows = ((1, 1, "yes"), (1, 1, "yes"), (1, 0, "no"), (0, 1, "no"), (0, 1, "no"))
>>> tree = ft.id3(rows, features=("no surfacing", "flippers"))
>>> ft.to_nested_dict(tree)
{'no surfacing': {0: 'no', 1: {'flippers': {0: 'no', 1: 'yes'}}}}
"""

import contextlib as _contextlib
import importlib as _importlib
import typing as _typing

from frozentree._draw.dot import to_dot
from frozentree._draw.svg import to_svg
from frozentree._explain.clauses import Clause
from frozentree._explain.diff import Change, Diff, diff
from frozentree._explain.importances import Importances, importances
from frozentree._explain.reasons import Explanation, explain
from frozentree._explain.rules import Rule, Rules, rules
from frozentree._explain.text import to_text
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
from frozentree._model.losses import Quantile
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.rewriting import replace_at, rewrite, without_stats
from frozentree._model.routing import predict, predict_proba
from frozentree._model.simplifying import simplify
from frozentree._model.stats import TOLERANCE, Counts, Moments, Stats
from frozentree._model.tree import VIEWS as _VIEWS
from frozentree._model.tree import Tree
from frozentree._model.walking import DEFAULT, LEFT, RIGHT, Path, depth, fold, leaves, subtree, walk
from frozentree._storage.files import load, save
from frozentree._storage.json_reader import from_json
from frozentree._storage.json_writer import to_json
from frozentree._storage.nested import from_nested_dict, to_nested_dict

# Numba imports SciPy if it is installed, which needs this module. It cannot be imported once the
# main thread has ended, and another thread may grow its first large tree after that.
with _contextlib.suppress(RuntimeError):
    _importlib.import_module("concurrent.futures.thread")

# What needs NumPy or an extra loads on first use. A type checker sees plain imports.
if _typing.TYPE_CHECKING:
    from frozentree._apply.evaluation import Evaluation
    from frozentree._apply.leaf_ids import leaf_ids
    from frozentree._apply.predicting import predict_many, predict_proba_many
    from frozentree._engine.precompiling import precompile
    from frozentree._explain.segmenting import ComparedSegment, Segment, Segments, segments
    from frozentree._explain.shapley import ShapValues, shap_values
    from frozentree._export.onnx import to_onnx
    from frozentree._export.python import to_python
    from frozentree._export.sql import to_sql
    from frozentree._learn.c45 import c45
    from frozentree._learn.cut_ranking import rank_thresholds
    from frozentree._learn.evaluate_refit import evaluate, refit
    from frozentree._learn.learners import cart, id3, regression_tree
    from frozentree._learn.optimal_trees import Optimality, optimal_report, optimal_tree
    from frozentree._learn.options import Options
    from frozentree._learn.pruning import (
        PruningStep,
        prune,
        prune_pessimistic,
        prune_reduced_error,
        pruning_path,
    )
    from frozentree._learn.ranking import RankedSplit, Ranking, best_split, rank_splits
    from frozentree._learn.textbook import (
        entropy,
        gain_ratio,
        gini,
        information_gain,
        majority,
        partition,
    )
    from frozentree._learn.tune.tuning import Tuning, tune, tune_report
    from frozentree._storage.sklearn_import import from_sklearn
else:
    _LAZY = {
        "_apply.evaluation": ("Evaluation",),
        "_apply.predicting": ("predict_many", "predict_proba_many"),
        "_engine.precompiling": ("precompile",),
        "_apply.leaf_ids": ("leaf_ids",),
        "_explain.shapley": ("ShapValues", "shap_values"),
        "_explain.segmenting": ("ComparedSegment", "Segment", "Segments", "segments"),
        "_learn.cut_ranking": ("rank_thresholds",),
        "_export.onnx": ("to_onnx",),
        "_export.python": ("to_python",),
        "_storage.sklearn_import": ("from_sklearn",),
        "_export.sql": ("to_sql",),
        "_learn.evaluate_refit": ("evaluate", "refit"),
        "_learn.c45": ("c45",),
        "_learn.learners": ("cart", "id3", "regression_tree"),
        "_learn.optimal_trees": ("Optimality", "optimal_report", "optimal_tree"),
        "_learn.options": ("Options",),
        "_learn.pruning": (
            "PruningStep",
            "prune",
            "prune_pessimistic",
            "prune_reduced_error",
            "pruning_path",
        ),
        "_learn.ranking": ("RankedSplit", "Ranking", "best_split", "rank_splits"),
        "_learn.textbook": (
            "entropy",
            "gain_ratio",
            "gini",
            "information_gain",
            "majority",
            "partition",
        ),
        "_learn.tune.tuning": ("Tuning", "tune", "tune_report"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = getattr(_importlib.import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


# A tree prints and displays itself with these, which its own layer cannot import.
_VIEWS.update(text=to_text, svg=to_svg)

__all__ = [
    "DEFAULT",
    "LEFT",
    "RIGHT",
    "TOLERANCE",
    "AtMost",
    "BinarySplit",
    "Cell",
    "Change",
    "Clause",
    "ComparedSegment",
    "Condition",
    "Counts",
    "DataError",
    "Diff",
    "Equals",
    "Evaluation",
    "Explanation",
    "Feature",
    "FormatError",
    "FrozenTreeError",
    "FrozenTreeWarning",
    "Importances",
    "Leaf",
    "MissingExtraError",
    "Moments",
    "MultiwaySplit",
    "Node",
    "OneOf",
    "Optimality",
    "OptionError",
    "Options",
    "Path",
    "PruningStep",
    "Quantile",
    "RankedSplit",
    "Ranking",
    "Rule",
    "Rules",
    "Segment",
    "Segments",
    "ShapValues",
    "Stats",
    "Target",
    "Tree",
    "TreeError",
    "Tuning",
    "WrongTypeError",
    "best_split",
    "c45",
    "cart",
    "depth",
    "diff",
    "entropy",
    "evaluate",
    "explain",
    "fold",
    "from_json",
    "from_nested_dict",
    "from_sklearn",
    "gain_ratio",
    "gini",
    "id3",
    "importances",
    "information_gain",
    "leaf_ids",
    "leaves",
    "load",
    "majority",
    "optimal_report",
    "optimal_tree",
    "partition",
    "precompile",
    "predict",
    "predict_many",
    "predict_proba",
    "predict_proba_many",
    "prune",
    "prune_pessimistic",
    "prune_reduced_error",
    "pruning_path",
    "rank_splits",
    "rank_thresholds",
    "refit",
    "regression_tree",
    "replace_at",
    "rewrite",
    "rules",
    "save",
    "segments",
    "shap_values",
    "simplify",
    "subtree",
    "to_dot",
    "to_json",
    "to_nested_dict",
    "to_onnx",
    "to_python",
    "to_sql",
    "to_svg",
    "to_text",
    "tune",
    "tune_report",
    "walk",
    "without_stats",
]
