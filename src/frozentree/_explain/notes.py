"""What a tree predicts and what it guarantees, as sentences."""

from collections.abc import Callable

from frozentree._explain.wording import value_words
from frozentree._model.cells import Cell
from frozentree._model.losses import Loss, quantile_level
from frozentree._model.tree import Tree

_ORDINAL_ENDINGS: dict[float, str] = {1: "st", 2: "nd", 3: "rd"}


def notes_on(tree: Tree, words: Callable[[Cell], str] = value_words) -> list[str]:
    """A sentence for a loss other than squared error, and one for each monotonic feature."""
    target, notes = tree.target, []
    if target.loss == "poisson":
        notes.append(f"Each leaf predicts the mean of {words(target.name)}, under Poisson loss.")
    elif target.loss != "squared_error":
        notes.append(f"Each leaf predicts the {centre_words(target.loss)} of {words(target.name)}.")
    score = "prediction"
    if target.classes:
        score = f"probability of {words(target.name)} = {words(target.classes[-1])}"
    for feature in tree.features:
        if feature.monotonic:
            never = "falls" if feature.monotonic > 0 else "rises"
            order = f" ({_order_words(feature.order, words)})" if feature.order else ""
            notes.append(f"The {score} never {never} as {words(feature.name)} rises{order}.")
    return notes


def _order_words(order: tuple[Cell, ...], words: Callable[[Cell], str]) -> str:
    """The categories from the lowest, without the middle ones if there are many."""
    if len(order) > 8:
        return f"{_order_words(order[:3], words)} < ... < {_order_words(order[-2:], words)}"
    return " < ".join(map(words, order))


def centre_words(loss: Loss) -> str:
    """What a leaf predicts under a loss.

    >>> from frozentree import Quantile
    >>> [centre_words(Quantile(level)) for level in (0.5, 0.9, 0.01, 0.12, 0.975)]
    ['median', '90th percentile', '1st percentile', '12th percentile', '97.5th percentile']
    """
    if (level := quantile_level(loss)) is None:
        return "rate" if loss == "poisson" else "mean"
    if level == 0.5:
        return "median"
    percent = float(f"{level * 100:.15g}")  # 0.07 * 100 is not quite 7.
    ending = "th" if 10 < percent < 20 else _ORDINAL_ENDINGS.get(percent % 10, "th")
    return f"{value_words(percent)}{ending} percentile"
