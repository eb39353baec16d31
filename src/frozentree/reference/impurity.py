"""How mixed some examples are, what a split gains, and the best single answer for them."""

from collections.abc import Callable, Collection, Sequence
from decimal import Context
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from frozentree._model.cells import Cell
from frozentree._model.losses import LOSS_NAMES, Loss, Quantile, quantile_level
from frozentree._model.nodes import Leaf
from frozentree._model.stats import Counts, Moments
from frozentree.reference.examples import (
    TIE,
    Exact,
    Examples,
    at_least,
    by_label,
    cost,
    first_best,
    weight,
)

ClassImpurity: TypeAlias = Callable[[NDArray[np.float64]], float]


class UserCriterion(NamedTuple):
    """A user's impurity, and the classes whose cost-weighted counts it is given."""

    function: ClassImpurity
    classes: Sequence[Cell]


ClassCriterion: TypeAlias = Literal["entropy", "gini", "gain_ratio"]
Criterion: TypeAlias = ClassCriterion | Loss | ClassImpurity | UserCriterion


def loss_in(criterion: Criterion) -> Loss | None:
    """The criterion if it is a loss for regression, or `None` if it is for classes."""
    if isinstance(criterion, Quantile):
        return criterion
    return cast("Loss", criterion) if criterion in LOSS_NAMES else None


def impurity(examples: Examples, criterion: Criterion) -> Fraction:
    """How mixed the targets are. In a regression it is the mean loss of the best answer."""
    if criterion == "squared_error":  # The same as below, but quicker.
        return mean(examples, power=2) - mean(examples) ** 2
    if loss := loss_in(criterion):
        total = total_loss(examples, best_answer(examples, loss), loss)
        return Fraction(total, weight(examples))
    costs = by_label(examples, cost)
    if isinstance(criterion, UserCriterion):
        counts = np.array([costs.get(label, 0) for label in criterion.classes], dtype=float)
        return Fraction(float(criterion.function(counts)))
    return gini(costs.values()) if criterion == "gini" else entropy(costs.values())


def total_loss(examples: Examples, answer: Exact, loss: Loss) -> Exact:
    """The weighted sum of the losses of giving every example this answer."""

    def loss_at(y: Exact) -> Exact:
        match loss:
            case "squared_error":
                return (y - answer) ** 2
            case "poisson":  # Half the deviance.
                return y * (ln(y) - ln(answer)) - y + answer if y else answer
            case "absolute_error":
                return max(y - answer, answer - y)
            case Quantile(level):
                above, below = Fraction(level), 1 - Fraction(level)
                return above * (y - answer) if y > answer else below * (answer - y)

    return sum(e.weight * loss_at(e.target) for e in examples)


def best_answer(examples: Examples, loss: Loss) -> Exact:
    """The number whose loss is least."""
    level = quantile_level(loss)
    return mean(examples) if level is None else quantile(examples, level)


def quantile(examples: Examples, level: float) -> Exact:
    """The least target to bring the weight up to the level. On a tie, go halfway to the next."""
    weights = by_label(examples, weight)  # Each distinct target, in rising order.
    targets: list[Any] = list(weights)
    wanted, so_far = Fraction(level) * weight(examples), list(accumulate(weights.values()))
    at = next(at for at, total in enumerate(so_far) if at_least(total, wanted))
    tied = targets[at : at + 2] if at_least(wanted, so_far[at]) else [targets[at]]
    return Fraction(sum(tied), len(tied))


def impurity_after(parts: Sequence[Examples], criterion: Criterion) -> Fraction:
    """The impurity that a split leaves, which is the weighted mean of that of its parts."""
    total = sum(cost(part) * impurity(part, criterion) for part in parts)
    return Fraction(total, sum(map(cost, parts)))


def tie_slack(examples: Examples, criterion: Criterion) -> Fraction:
    """How far apart two gains at a node can be and still tie."""
    return TIE * abs(impurity(examples, criterion))


def gain_of(before: Fraction, parts: Sequence[Examples], criterion: Criterion) -> Fraction:
    """How far a split lowers the impurity. A user's criterion may rise, which counts as 0."""
    return max(before - impurity_after(parts, criterion), Fraction(0))


def mean(examples: Examples, power: int = 1) -> Fraction:
    """The weighted mean of the targets, or of a power of them."""
    return Fraction(sum(e.weight * e.target**power for e in examples), weight(examples))


def gini(amounts: Collection[Exact]) -> Fraction:
    """The Gini index of the distribution that is in proportion to these amounts."""
    return 1 - Fraction(sum(amount**2 for amount in amounts), sum(amounts) ** 2)


def entropy(amounts: Collection[Exact]) -> Fraction:
    """The entropy, in bits, of the distribution that is in proportion to these amounts."""
    total = sum(amounts)
    return Fraction(sum(amount * (ln(total) - ln(amount)) for amount in amounts), total) / ln(2)


@lru_cache(maxsize=100_000)
def ln(number: Exact) -> Fraction:
    """The natural logarithm to 60 digits, since it is seldom a fraction."""
    digits = Context(prec=62)
    return Fraction(digits.ln(digits.divide(number.numerator, number.denominator)))


def leaf(examples: Examples, loss: Loss | None = None) -> Leaf:
    """The leaf that predicts the number of least loss, or the label that it costs most to miss."""
    if loss:
        answer, variance = float(best_answer(examples, loss)), impurity(examples, "squared_error")
        stats = Moments(
            float(weight(examples)),
            float(mean(examples)),
            float(variance),
            quantile=answer if quantile_level(loss) else None,
            loss=None if loss == "squared_error" else float(impurity(examples, loss)),
        )
        return Leaf(answer, stats=stats)
    costs, weights = by_label(examples, cost), by_label(examples, weight)
    label = first_best(list(costs), costs.__getitem__, TIE * max(costs.values()))
    return Leaf(label, stats=Counts({label: float(n) for label, n in weights.items()}))
