"""The statistics for classification: the cost-weighted count of each class at the node.

The node's majority class comes first. A criterion can then keep it apart from the others, subtract
no two large numbers, and score a nearly pure node as precisely as any.
"""

from collections.abc import Iterable
from typing import Any

from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.structs import (
    Criterion,
    Rows,
    Summary,
    Tallies,
    at_least,
    class_of,
    run_end,
    weight_of,
)

_NO_TALLIES = Tallies._make([()] * len(Tallies._fields))


def summarise(criterion: Criterion, rows: Rows, tallies: Tallies, cells: Ints) -> Summary:
    """The cells are in order of class. This also fills `tallies.places` and `tallies.totals`."""
    totals, places = tallies.totals, tallies.places
    first = majority = class_of(rows, cells[0])
    width = at = 0
    costed = 0.0
    while at < len(cells):
        end, label = run_end(cells, at, rows.class_shift), class_of(rows, cells[at])
        totals[width], places[label] = weight_of(rows, rows.costed, cells[at:end]), width
        tallies.counts[width] = label
        if not at_least(totals[places[majority]], totals[width]):
            majority = label
        costed, width, at = costed + totals[width], width + 1, end
    place = places[majority]  # It now changes places with the first class.
    totals[0], totals[place] = totals[place], totals[0]
    places[first], places[majority] = place, 0
    tallies.counts[place], tallies.counts[0] = first, majority
    weight, loss = weight_of(rows, rows.weights, cells), 0.0
    if width > 1:
        loss = criterion.loss(totals[:width], tallies)
    return Summary(
        width < 2, weight, costed, width, majority, 0.0, 1.0, 1.0, loss, abs(loss), costed / weight
    )


def accumulate(rows: Rows, node: Summary, tallies: Tallies, cells: Ints, stats: Floats) -> None:
    """Add cells, all of one class, to a histogram row."""
    stats[tallies.places[class_of(rows, cells[0])]] += weight_of(rows, rows.costed, cells)


def loss_of_weights(criterion: Criterion, weights: Iterable[float]) -> float:
    """For callers in Python. Of shares that add up to 1, the loss is the impurity."""
    stats: Any = sorted(weights, reverse=True)
    return float(criterion.loss(stats, _NO_TALLIES)) if len(stats) > 1 and stats[1] else 0.0
