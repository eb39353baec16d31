"""Decision trees as immutable values."""

from importlib import import_module

from frozentree._model.tree import VIEWS

_HOMES = {
    "_apply.evaluation": "Evaluation",
    "_apply.predicting": "predict_many predict_proba_many",
    "_explain.clauses": "Clause",
    "_explain.diff": "Diff diff",
    "_explain.dot": "to_dot",
    "_explain.importances": "Importances importances",
    "_explain.reasons": "Explanation explain",
    "_explain.rules": "Rule rules",
    "_explain.svg": "to_svg",
    "_explain.text": "to_text",
    "_formats.files": "load save",
    "_formats.json_reader": "from_json",
    "_formats.json_writer": "to_json",
    "_formats.nested": "from_nested_dict to_nested_dict",
    "_formats.onnx": "to_onnx",
    "_formats.python": "to_python",
    "_formats.sklearn_import": "from_sklearn",
    "_formats.sql": "to_sql",
    "_learn.applying": "evaluate refit",
    "_learn.c45": "c45",
    "_learn.learners": "cart id3 regression_tree",
    "_learn.options": "Options",
    "_learn.pruning": "PruningStep prune prune_pessimistic prune_reduced_error pruning_path",
    "_learn.ranking": "RankedSplit Ranking best_split rank_splits",
    "_learn.textbook": "entropy gain_ratio gini information_gain majority partition",
    "_learn.tuning": "Tuning tune tune_report",
    "_model.cells": "Cell",
    "_model.columns": "Feature Target",
    "_model.conditions": "AtMost Condition Equals OneOf",
    "_model.errors": "DataError FormatError FrozenTreeError FrozenTreeWarning MissingExtraError OptionError TreeError WrongTypeError",
    "_model.nodes": "BinarySplit Leaf MultiwaySplit Node",
    "_model.rewriting": "fold replace_at rewrite simplify subtree without_stats",
    "_model.routing": "predict predict_proba",
    "_model.stats": "TOLERANCE Counts Moments Stats",
    "_model.tree": "Tree",
    "_model.walking": "DEFAULT LEFT RIGHT Path depth leaves walk",
}
__all__ = [name for names in _HOMES.values() for name in names.split()]


def __getattr__(name):
    for home, names in _HOMES.items():
        if name in names.split():
            value = globals()[name] = getattr(import_module(f"frozentree.{home}"), name)
            return value
    raise AttributeError(name)


VIEWS.update(
    text=lambda tree: __getattr__("to_text")(tree), svg=lambda tree: __getattr__("to_svg")(tree)
)
