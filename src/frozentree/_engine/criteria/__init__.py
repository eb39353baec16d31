"""The split criteria. Each is one module, and nothing outside it knows its formula.

A criterion has:

- `NAME`, which is what its impurity is called in a printed table;
- `statistics`, the module that accumulates what it scores, such as `class_weights` or `moments`;
- `loss(stats, tallies)`, a kernel function that gives impurity times weight for a histogram row.

For classification, that is enough for every learner. It may add:

- `sweep` (for rows without weights) and `weighted_sweep`, which stand in for `general_sweep`;
- kernels that stand in for those of the same name in `kernels.categories`;
- `lookup_table(target, costed, size)`, which its functions then get as `lookup`;
- `EXHAUSTIVE = True`, if its impurity need not be concave or some groups are forbidden;
- `HALVES = True`, if it is common for no threshold to gain anything. The middle one is then taken,
  since taking the first would peel off a row at a time.

A regression criterion also has `losses`, the loss of each prediction. Except for squared error, it
has `leaf`, the best prediction for some rows and its total loss. One that accumulates `moments` has
`scales`, `row_loss` and `loss_of_sums`, and unless it is squared error, `slopes`.
"""

from importlib import import_module
from typing import Any

from frozentree._engine.criteria import entropy, gini
from frozentree._engine.jit.signatures import Floats
from frozentree._engine.kernels.structs import Criterion
from frozentree._model.columns import Target
from frozentree._model.losses import Loss, quantile_level

CLASS_CRITERIA: dict[str, Criterion] = {"entropy": entropy, "gini": gini}


def regression_criterion(loss: Loss) -> Any:
    """These are imported on first use, because they need NumPy and explaining a tree does not."""
    return import_module(f"{__name__}.{'quantile' if quantile_level(loss) else loss}")


def lookup_of(criterion: Criterion, target: Target, costed: Floats, size: int) -> Floats:
    """`costed` has the cost-weighted count of each of `size` rows, or is empty if all are 1."""
    make = getattr(criterion, "lookup_table", None)
    table: Floats = make(target, costed, size) if make else costed[:0]
    return table


def row_losses(target: Target, targets: Floats, predictions: Floats) -> Floats:
    """The loss of each of a regression tree's predictions."""
    criterion = regression_criterion(target.loss)
    lookup = lookup_of(criterion, target, targets[:0], 0)
    each: Floats = criterion.losses(targets, predictions, lookup)
    return each
