"""Values, figures and answers as words, and text set in columns. Conditions are in `clauses`."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from frozentree._model.cells import Cell, tidy
from frozentree._model.nodes import Leaf
from frozentree._model.stats import Counts, Moments, centre_of

# Text that could be mistaken for the words and signs around it, or that has a space at an end.
_AMBIGUOUS = re.compile(
    r"""^(missing|not missing|any other|)$|^['" |]| $|[,{}]|: |(^| )(and|or|except|then) """
)


def value_words(cell: Cell) -> str:
    """A value or a name, in full and on one line. Text is quoted only where it could mislead.

    >>> print(*map(value_words, [84.0, 0.002, None, "None", "missing", " padded", "a\\nb"]))
    84 0.002 missing None 'missing' ' padded' 'a\\nb'
    """
    if isinstance(cell, str):
        return cell if cell.isprintable() and not _AMBIGUOUS.search(cell) else repr(cell)
    return "missing" if cell is None else str(tidy(cell))


def figure(number: float, digits: int = 6) -> str:
    """A weight or a mean, rounded to so many significant digits but never within its whole part.

    >>> figure(3.0), figure(0.1 + 0.2), figure(22 / 7), figure(1e9 + 1)
    ('3', '0.3', '3.14286', '1000000001')
    """
    size = math.floor(math.log10(abs(number))) if number and math.isfinite(number) else 0
    return value_words(round(number, max(digits - 1 - size, 0)))


def prediction_words(leaf: Leaf, number: Callable[[float], str] = figure) -> str:
    """What a leaf predicts: a mean is written by `number`, and anything else in full."""
    if isinstance(leaf.stats, Moments) and isinstance(leaf.prediction, float):
        return number(leaf.prediction)
    return value_words(leaf.prediction)


def support_words(leaf: Leaf) -> str:
    """The weight at a leaf, and how much of it has the predicted label if not all of it does.

    The mean or quantile of a leaf's own rows follows, where the leaf predicts another number.
    """
    if leaf.stats is None:
        return ""
    words = figure(leaf.stats.weight)
    if isinstance(leaf.stats, Moments):
        observed = figure(centre_of(leaf.stats))
        same = observed == figure(leaf.prediction)
        return words if same or not leaf.stats.weight else f"{words}, observed {observed}"
    if leaf.stats.per_class.keys() - {leaf.prediction}:
        return f"{figure(leaf.stats.per_class.get(leaf.prediction, 0))} of {words}"
    return words


def probability_words(shares: Mapping[Cell, float], label: Cell) -> str:
    return f"p = {figure(shares.get(label, 0), 3)}"


def answer_words(leaf: Leaf, *, default: bool = False) -> str:
    """A leaf's prediction and support. A default has none, as no training row reached it.

    The probability of the label is added if it is not the one that the counts suggest.

    >>> from frozentree import Counts
    >>> answer_words(Leaf("yes", stats=Counts({"yes": 4, "no": 1})))
    'yes (4 of 5)'
    """
    support = "default" if default else support_words(leaf)
    if leaf.probabilities and isinstance(leaf.stats, Counts) and not default:
        own = probability_words(leaf.probabilities, leaf.prediction)
        if own != probability_words(leaf.stats.shares, leaf.prediction):
            support += f", {own}"
    return prediction_words(leaf) + (f" ({support})" if support else "")


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def leaf_count_words(number: int) -> str:
    return counted(number, "leaf", "leaves")


def display_width(text: str) -> int:
    """The columns that the text takes in a terminal: two for a CJK character, none for a mark."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me")
    )


def table(rows: Iterable[Sequence[str]], align: str) -> str:
    """Rows of text in columns. `align` has a `<` (left) or a `>` (right) for each column.

    >>> print(table([("feature", "gain"), ("纹理", "0.381")], "<>"))
    feature   gain
    纹理     0.381
    """
    given = list(rows)
    widths = [max(map(display_width, column)) for column in zip(*given, strict=True)]
    return "\n".join("  ".join(map(_padded, row, widths, align)).rstrip() for row in given)


def _padded(text: str, columns: int, side: str) -> str:
    room = " " * (columns - display_width(text))
    return text + room if side == "<" else room + text
