"""The learners as scikit-learn estimators. A fitted one holds its frozen tree as `tree_`."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

import frozentree
from frozentree._apply.leaf_ids import leaf_ids
from frozentree._apply.predicting import predict_many, predict_proba_many
from frozentree._learn.options import CriterionName, Splits, Task, check_number, chosen
from frozentree._model.cells import to_cell
from frozentree._model.errors import DataError, OptionError, needs_extra
from frozentree._model.losses import Loss
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import Node
from frozentree._model.tree import Tree
from frozentree._table.containers import raw_table, require_same_order
from frozentree._table.frames import pandas_index
from frozentree._table.raw_columns import Array
from frozentree._table.roles import as_names

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import assert_all_finite
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

__all__ = ["TreeClassifier", "TreeRegressor"]

_Names: TypeAlias = str | Iterable[str] | None
_Constraints: TypeAlias = Mapping[str, int] | Iterable[int] | None


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share: their checks, and the call of the learner."""

    _task: ClassVar[Task]
    _learners: ClassVar[tuple[str, ...]]

    tree_: Tree
    _fitted_on_frame = False
    criterion: Any = None  # An older pickle may lack these two parameters.
    monotonic_cst: _Constraints = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the tree's gain, in the order of the columns."""
        check_is_fitted(self)
        shares = frozentree.importances(self.tree_)
        return np.array([shares[feature.name] for feature in self.tree_.features])

    def apply(self, X: Any) -> Array:
        """The number of each row's leaf, as `leaf_ids` gives it. Splits are not counted."""
        return self._for_each_row(leaf_ids, X)

    def _checked_training(self, data: Any, y: Any, weights: Any) -> tuple[Any, Array, str]:
        """The table and the labels, checked as scikit-learn expects, and a name for the labels."""
        require_same_order(*map(pandas_index, (data, y, weights)))
        self._fitted_on_frame = _is_frame(data)
        table = data if _is_frame(data) else _array(data)
        validate_data(self, table, y, skip_check_array=True)
        given, name = list(getattr(self, "feature_names_in_", ())), getattr(y, "name", None)
        if name in given:
            raise DataError(f"The labels, {name!r}, are also among the features. Drop that column.")
        if not isinstance(name, str) or not name:
            name = "y"
        while name in (given or self._default_names()):
            name += "_"
        return table, column_or_1d(y, warn=True), name

    def _grow(self, table: Any, y: Array, weights: Any, **given: Any) -> Self:
        """Call the learner, with the parameters as its options, and prune its tree."""
        options = self.get_params(deep=False) | given
        learner, alpha = options.pop("learner"), options.pop("ccp_alpha")
        check_number("ccp_alpha", alpha, 0)
        if not callable(learner):
            known = {name: getattr(frozentree, name) for name in self._learners}
            learner = chosen("learner", learner, known)
        if "task" in inspect.signature(learner).parameters:
            options["task"] = self._task
        if monotonic := self._monotonic(table, options.pop("monotonic_cst")):
            options["monotonic"] = monotonic
            if self._task == "classification" and len(classes := np.unique(y)) == 2:
                options["classes"] = classes  # One of the two may have no weight.
        if isinstance(weights, Real):
            options["weights"] = np.full(len(y), weights)
        elif weights is not None:
            options["weights"] = column_or_1d(weights, input_name="sample_weight")
        if not _is_frame(table):  # Names say that the first row is data, and no header.
            options["features"] = self._default_names()
        tree = learner(table, y, **{k: value for k, value in options.items() if value is not None})
        if bool(tree.target.classes) != (self._task == "classification"):
            raise OptionError(
                f"{type(self).__name__} needs a learner for {self._task}, "
                f"such as {self._learners[0]!r}; got {shown(self.learner)}."
            )
        self.tree_ = frozentree.prune(tree, alpha=alpha) if alpha else tree
        return self

    def _default_names(self) -> list[str]:
        return [f"x{at}" for at in range(self.n_features_in_)]

    def _names(self, table: Any) -> list[str]:
        """The names that the tree will give to the table's columns."""
        return list(raw_table(table).names or self._default_names())

    def _monotonic(self, table: Any, given: Any) -> dict[str, int]:
        """`monotonic_cst` as the learners take it: by name, and without the zeros."""
        if given is None:
            return {}
        names = self._names(table)
        if not isinstance(given, Mapping):
            if (signs := np.asarray(given, dtype=object)).shape != (len(names),):
                raise OptionError(
                    f"monotonic_cst is a dict by name, or has a value for each of the {len(names)} "
                    f"columns; got {shown(given)}."
                )
            given = dict(zip(names, signs, strict=True))
        if unknown := [name for name in given if name not in names]:
            raise OptionError(
                f"monotonic_cst names {listed(unknown)}, but the columns are ({listed(names)})."
            )
        if wrong := [s for s in given.values() if not isinstance(s, Real) or s not in (-1, 0, 1)]:
            raise OptionError(f"monotonic_cst has the values 1, -1 and 0; got {listed(wrong)}.")
        return {name: int(sign) for name, sign in given.items() if sign}

    def _for_each_row(self, function: Callable[[Tree, Any], Array], data: Any) -> Array:
        """`function(tree_, data)`, once the estimator and the data have been checked."""
        check_is_fitted(self, "tree_")
        return function(self.tree_, self._checked_rows(data))

    def _checked_rows(self, data: Any) -> Any:
        """Columns are read by label if both tables have labels, and otherwise by position."""
        if _is_frame(data) and hasattr(self, "feature_names_in_"):
            return data
        if _is_frame(data) and self._fitted_on_frame and str not in map(type, data.columns):
            return data  # scikit-learn takes only text for names, but pandas has integers too.
        rows = _array(data)
        validate_data(self, data if _is_frame(data) else rows, reset=False, skip_check_array=True)
        return rows


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def _array(data: Any) -> Any:
    # Left to choose, NumPy would turn numbers among text into text, and NaN into "nan".
    dtype = object if isinstance(data, list | tuple) or _is_frame(data) else None
    return check_array(data, dtype=dtype, ensure_all_finite=False, input_name="X")


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A classification tree that takes text columns and missing values as they are.

    `learner` is "cart", "id3", "c45", "optimal_tree", "tune" or a function like them.
    A `ccp_alpha` above 0 prunes its tree.
    The other parameters are the learner's options, where `None` leaves its default.
    `monotonic_cst` is their `monotonic`, and may also have a 1, -1 or 0 for each column.

    >>> model = TreeClassifier(max_depth=1).fit([["red"], ["green"]], ["stop", "go"])
    >>> model.predict([["red"]]).tolist(), model.tree_.root.condition
    (['stop'], Equals(value='green'))
    """

    _task, _learners = "classification", ("cart", "id3", "c45", "optimal_tree", "tune")

    def __init__(
        self,
        learner: str | Callable[..., Tree] = "cart",
        *,
        criterion: CriterionName | Callable[..., float] | None = None,
        splits: Splits | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_leaf: float | None = None,
        min_gain: float | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: _Constraints = None,
        costs: Mapping[Any, float] | None = None,
        categorical: _Names | bool = None,
        numeric: _Names = None,
        ignore: _Names = None,
        start: Node | Tree | None = None,
        threads: int | None = None,
    ) -> None:
        self.learner, self.criterion, self.splits = learner, criterion, splits
        self.max_depth, self.max_leaves = max_depth, max_leaves
        self.min_leaf, self.min_gain, self.ccp_alpha = min_leaf, min_gain, ccp_alpha
        self.categorical, self.numeric, self.ignore = categorical, numeric, ignore
        self.costs, self.start, self.threads = costs, start, threads
        self.monotonic_cst = monotonic_cst

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. `classes_` keeps a label even if all its rows have weight 0."""
        table, labels, name = self._checked_training(X, y, sample_weight)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        # Naming the labels too makes them classes, however many different numbers they are.
        categorical = [name, *self._categorical_features(table)]
        self._grow(table, labels, sample_weight, target=name, categorical=categorical)
        self.classes_ = np.unique(labels)
        # The tree merges labels such as " b" and "b " into "b", which is then a class too.
        if new := set(self.tree_.target.classes) - set(map(to_cell, self.classes_)):
            self.classes_ = np.unique([*self.classes_, *new])
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        require_same_order(*map(pandas_index, (X, y, sample_weight)))
        return float(super().score(X, y, sample_weight))

    def _categorical_features(self, table: Any) -> list[str]:
        """The names of the features that `categorical` stands for."""
        if self.categorical is not True:
            return [] if self.categorical is False else as_names(self.categorical)
        others = as_names(self.numeric) + as_names(self.ignore)
        return [name for name in self._names(table) if name not in others]

    def predict(self, X: Any) -> Array:
        """The label for each row."""
        return self._for_each_row(predict_many, X).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Array:
        """The probabilities for each row, in the order of `classes_`."""
        shares = self._for_each_row(predict_proba_many, X)
        position = {to_cell(label): at for at, label in enumerate(self.classes_)}
        every = np.zeros((len(shares), len(self.classes_)))
        every[:, [position[label] for label in self.tree_.target.classes]] = shares
        return every


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regression tree that takes text columns and missing values as they are.

    `learner` is "regression_tree", "optimal_tree", "tune" or a function like them.
    A `ccp_alpha` above 0 prunes its tree.
    The other parameters are the learner's options, where `None` leaves its default.
    `monotonic_cst` is their `monotonic`, and may also have a 1, -1 or 0 for each column.

    >>> TreeRegressor(max_depth=1).fit([[1], [2], [9]], [10, 12, 30]).predict([[0]]).tolist()
    [11.0]
    """

    _task, _learners = "regression", ("regression_tree", "optimal_tree", "tune")

    def __init__(
        self,
        learner: str | Callable[..., Tree] = "regression_tree",
        *,
        criterion: Loss | None = None,
        splits: Splits | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_leaf: float | None = None,
        min_gain: float | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: _Constraints = None,
        categorical: _Names | bool = None,
        numeric: _Names = None,
        ignore: _Names = None,
        start: Node | Tree | None = None,
        threads: int | None = None,
    ) -> None:
        self.learner, self.criterion, self.splits = learner, criterion, splits
        self.max_depth, self.max_leaves = max_depth, max_leaves
        self.min_leaf, self.min_gain, self.ccp_alpha = min_leaf, min_gain, ccp_alpha
        self.categorical, self.numeric, self.ignore = categorical, numeric, ignore
        self.monotonic_cst, self.start, self.threads = monotonic_cst, start, threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree."""
        table, amounts, name = self._checked_training(X, y, sample_weight)
        return self._grow(table, amounts, sample_weight, target=name)

    def predict(self, X: Any) -> Array:
        """The number for each row."""
        return self._for_each_row(predict_many, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, R squared."""
        require_same_order(*map(pandas_index, (X, y, sample_weight)))
        return float(super().score(X, y, sample_weight))
