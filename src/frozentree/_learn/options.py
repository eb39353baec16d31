"""The options that all learners share, declared and checked once."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from frozentree._model.errors import OptionError, WrongTypeError
from frozentree._model.losses import LOSS_NAMES, Loss, Quantile
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import Node
from frozentree._model.tree import Tree

T = TypeVar("T")

CriterionName: TypeAlias = Literal["entropy", "gini", "gain_ratio"] | str
Impurity: TypeAlias = Callable[[Any], float]
Task: TypeAlias = Literal["classification", "regression"]
Splits: TypeAlias = Literal["multiway", "one_vs_rest", "subsets"]


class Options(TypedDict, total=False):
    """The keyword options of every learner. `None` is the same as leaving one out.

    features:     names for unnamed columns.
    target:       the name or position of the column to predict; by default the last.
    categorical:  columns to read as categories, or `True` for all features.
    numeric:      columns to read as numbers or dates.
    ignore:       columns never to split on.
    weights:      how much each row matters, or the name of the column that says so.
    repeats:      how many identical rows each row stands for, or the name of that column.
    costs:        the cost of missing each label, where it is not 1.
    classes:      every class, including any that these rows lack. A tree keeps them sorted.
    monotonic:    for some features, 1 if the prediction may only rise with it, or -1 if only fall.
    max_depth:    the root is at depth 0.
    max_leaves:   the best splits are made first.
    min_leaf:     the least weight of each child of a split.
    min_gain:     the least gain of a split, at its own node.
    start:        a node or tree whose splits are kept and whose leaves are grown further.
    threads:      by default one for each core. The tree does not depend on it.
    progress:     show a bar.
    bins:         in DuckDB or Spark, a column of over this many values (1,024) is cut at quantiles.
    memory:       in DuckDB or Spark, fetch the rows left once they fit in this many bytes (2**29).
    """

    features: str | Iterable[str] | None
    target: str | int | None
    categorical: str | Iterable[str] | bool | None
    numeric: str | Iterable[str] | None
    ignore: str | Iterable[str] | None
    weights: str | Iterable[float] | None
    repeats: str | Iterable[float] | None
    costs: Mapping[Any, float] | None
    classes: Iterable[Any] | None
    monotonic: Mapping[str, int] | None
    max_depth: int | None
    max_leaves: int | None
    min_leaf: float | None
    min_gain: float | None
    start: Node | Tree | None
    threads: int | None
    progress: bool | None
    bins: int | None
    memory: int | None


_OTHER_NAMES = {
    "class_weight": "costs",
    "exposure": "weights",
    "max_leaf_nodes": "max_leaves",
    "min_impurity_decrease": "min_gain",
    "min_samples_leaf": "min_leaf",
    "min_samples_split": "min_leaf",
    "monotonic_cst": "monotonic",
    "n_jobs": "threads",
    "sample_weight": "weights",
}
"""The nearest option to each of those that other libraries have."""


def _instead(name: str) -> str:
    if name in ("random_state", "seed"):
        return "Nothing is random, so leave it out."
    close = get_close_matches(name, Options.__annotations__, 1, cutoff=0.7)
    if nearest := _OTHER_NAMES.get(name, "".join(close)):
        return f"The nearest is {nearest}=, which help(frozentree.Options) describes."
    return (
        "See the function's own options in its help. "
        f"The shared ones are {', '.join(Options.__annotations__)}."
    )


def check_options(options: Options) -> None:
    if unknown := [name for name in options if name not in Options.__annotations__]:
        raise WrongTypeError(f"There is no option {listed(unknown)} here. {_instead(unknown[0])}")
    wholes = {"max_depth": 0, "max_leaves": 1, "threads": 1, "bins": 2, "memory": 0}
    for name, least in wholes.items():
        check_number(name, options.get(name), least, whole=True)
    for name in "min_leaf", "min_gain":
        check_number(name, options.get(name), 0)
    if not isinstance(start := options.get("start"), Node | Tree | None):
        raise WrongTypeError(
            f"start is a node or a tree; got {shown(start)}. "
            "To force a first split on a column, pass start=best_split(data, its name), which "
            "reads the column as id3 does."
        )


def check_number(name: str, value: Any, least: float, *, whole: bool = False) -> None:
    """`None` passes: it is no limit."""
    if value is None:
        return
    rule = f"{name} is a {'whole' if whole else 'finite'} number of at least {least}"
    if isinstance(value, bool) or not issubclass(type(value), Integral if whole else Real):
        raise WrongTypeError(f"{rule}; got {shown(value)}.")
    if not least <= value < 1e300:
        raise OptionError(f"{rule}; got {shown(value)}.")


def refuse_options(options: Options, job: str, *names: str) -> None:
    if given := [name for name in names if options.get(name) is not None]:
        raise OptionError(f"{listed(given)} cannot be used for {job}. Leave it out.")


def checked_loss(loss: Loss) -> Loss:
    if not isinstance(loss, Quantile) and not (isinstance(loss, str) and loss in LOSS_NAMES):
        raise OptionError(
            f"For regression, criterion is one of {listed(LOSS_NAMES)}, or a quantile such as "
            f"Quantile(0.9); got {shown(loss)}."
        )
    return loss


def chosen(name: str, value: str, choices: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} is one of {listed(choices)}; got {shown(value)}.")
    return choices[value]
