"""What a regression tree minimises."""

from typing import Literal, TypeAlias, final

import attrs

from frozentree._model.errors import OptionError
from frozentree._model.messages import shown
from frozentree._model.stats import finite


def _level(level: float) -> float:
    if not 0 < finite(level) < 1:
        raise OptionError(f"A quantile is above 0 and below 1, such as 0.9; got {shown(level)}.")
    return float(level)


@final
@attrs.frozen
class Quantile:
    """The pinball loss, which the quantile at this `level` minimises: 0.5 is the median."""

    level: float = attrs.field(converter=_level)


Loss: TypeAlias = Literal["squared_error", "poisson", "absolute_error"] | Quantile

LOSS_NAMES = ("squared_error", "poisson", "absolute_error")


def quantile_level(loss: Loss) -> float | None:
    """The quantile that minimises the loss, or `None` if the mean does."""
    match loss:
        case Quantile(level):
            return level
        case "absolute_error":
            return 0.5
    return None


def named_score(loss: Loss, mean: float) -> dict[str, float]:
    """A mean loss as the score that it is usually reported as."""
    match loss:
        case "squared_error":
            return {"rmse": mean**0.5}
        case "poisson":
            return {"poisson_deviance": 2 * mean}
        case "absolute_error":
            return {"mae": mean}
    return {"pinball_loss": mean}
