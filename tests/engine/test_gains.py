"""Each criterion's kernels give the gains of its formula, for every split and not only the best.

Their memory starts as junk, since a thread's is left over from other nodes.
"""

import decimal
import math
from itertools import pairwise, permutations, product
from typing import Any, NamedTuple

import numpy as np
import pytest

import frozentree as ft
from frozentree._engine import criteria
from frozentree._engine.criteria import entropy, gini, poisson, user_impurity
from frozentree._engine.growing import Grower
from frozentree._engine.jit import policy
from frozentree._engine.jit.user_function import UserFunction
from frozentree._engine.kernels.structs import (
    MULTIWAY,
    NO_GAIN,
    SUBSETS,
    THRESHOLD,
    SearchOptions,
)
from frozentree._engine.packing import pack
from frozentree._engine.tallies import new_tallies
from frozentree._engine.workspace import kernels_for
from frozentree._learn.constraining import with_loss
from frozentree._learn.job import table_for
from frozentree._table.typed_columns import ReadOptions
from frozentree._threads import ThreadPool

pytestmark = pytest.mark.filterwarnings("ignore::frozentree.FrozenTreeWarning")


def lopsided(counts):
    return (
        np.arange(1, len(counts) + 1) * counts * (counts.sum() - counts)
    ).sum() / counts.sum() ** 2


def of_classes(impurity):
    return lambda y, w: w.sum() * impurity(np.bincount(y, w))


def deviance(y, w):
    mean, some = np.average(y, weights=w), y > 0
    return (w * y)[some] @ np.log(y[some] / mean) if mean else math.inf


def pinball(level, factor=1):
    def loss(y, w):
        misses = y - y[:, None]
        return factor * (np.maximum(level * misses, (level - 1) * misses) @ w).min()

    return loss


def bits(counts):
    shares = counts[counts > 0] / counts.sum()
    return -shares @ np.log2(shares)


CLASSES = {
    gini: of_classes(lambda counts: 1 - counts @ counts / counts.sum() ** 2),
    entropy: of_classes(bits),
    user_impurity: of_classes(lopsided),
}
LOSSES = {
    "squared_error": lambda y, w: w @ (y - np.average(y, weights=w)) ** 2,
    "poisson": deviance,
    "absolute_error": pinball(0.5, 2),
    ft.Quantile(0.9): pinball(0.9),
    ft.Quantile(0.25): pinball(0.25),
}
EVERY = pytest.mark.parametrize(
    "criterion", [*CLASSES, *LOSSES], ids=lambda each: getattr(each, "NAME", str(each))
)
WEIGHINGS = pytest.mark.parametrize("weighing", ["none", "whole", "fractions"])


def run(kernel, *arguments):
    return policy.call(kernel, False, *arguments)


class Node(NamedTuple):
    """A table of one column, which the kernels have summarised."""

    x: Any
    y: Any
    weights: Any
    costed: Any
    loss: Any
    stages: Any
    packed: Any
    space: Any
    summary: Any

    def gain(self, *sides):
        """By the formula, on the kernels' scale. A side of infinite loss is forbidden."""
        remaining = sum(self.loss(self.y[side], self.costed[side]) for side in sides)
        gain = max(self.loss(self.y, self.costed) - remaining, 0)
        return (
            NO_GAIN if remaining == math.inf else gain * self.summary.scale * self.summary.rescale
        )

    def gain_of_group(self, left, min_leaf):
        lighter = min(self.weights[left].sum(), self.weights[~left].sum())
        return self.gain(left, ~left) if lighter >= max(min_leaf, 0.01) else NO_GAIN


def node_of(criterion, weighing, rows, values, classes=2, categorical=False, shift=0):
    random, options = np.random.default_rng([rows, values, classes]), {"categorical": categorical}
    x = random.permutation(np.arange(rows) % values)
    if criterion in CLASSES:
        y = random.permutation(
            np.append(range(classes), random.integers(0, classes, rows - classes))
        )
    else:
        y = np.append(random.poisson(1.5, rows - 1) * random.choice([1, 2.75], rows - 1), 9)
    sizes = {"none": [1], "whole": [1, 2, 3], "fractions": [0.25, 0.625, 1.5]}[weighing]
    weights = random.choice(sizes, rows)
    if weighing == "fractions" and criterion in CLASSES:
        options["costs"] = {1: 2.5}
    costed = weights * np.where(y == 1, options.get("costs", {1: 1})[1], 1)
    reading = ReadOptions(regression=criterion in LOSSES)
    table = table_for(x[:, None], y + shift, options | {"weights": weights}, reading)
    module = criterion
    if criterion in LOSSES:
        table, module = with_loss(table, criterion), criteria.regression_criterion(criterion)
    packed, pool = pack(table, SUBSETS, ThreadPool(1)), ThreadPool(1)
    space = Grower(packed, module, SearchOptions(), pool, None, UserFunction(lopsided)).spaces[0]
    for memory in *space.tallies[1:5], *space.histogram, *space.groupings[1:], *space.buffers:
        memory[:] = random.integers(3, 99, len(memory))
    kinds = THRESHOLD, MULTIWAY, SUBSETS
    stages = kernels_for(module, SearchOptions(min_leaf=1), kinds, weighing != "none", classes)
    summary = run(stages.summarise, packed.rows, space.tallies, packed.cells[-1])
    loss = (CLASSES | LOSSES)[criterion]
    return Node(x, y, weights, costed, loss, stages, packed, space, summary)


def swept(node):
    cells, gains = node.packed.cells[0], node.space.buffers.gains[: len(node.x)]
    run(node.stages.sweep, node.packed.rows, node.summary, node.space.tallies, cells, gains)
    return gains[:-1].tolist()


@EVERY
@WEIGHINGS
@pytest.mark.parametrize(("rows", "classes"), [(2, 2), (9, 2), (14, 4)])
def test_a_node_is_summarised_by_its_weights_and_its_loss(criterion, weighing, rows, classes):
    node = node_of(criterion, weighing, rows, 2, classes)
    summary, impurity = node.summary, node.gain()
    assert not summary.is_pure
    assert summary.weight == node.weights.sum()
    assert summary.costed == node.costed.sum()
    assert summary.impurity == pytest.approx(impurity)
    if criterion in CLASSES:
        assert summary.majority == np.bincount(node.y, node.costed).argmax()
        assert summary.gain_per_bit * summary.weight == pytest.approx(summary.costed)
    else:
        nats = 2 if criterion in ("squared_error", "poisson") else 1
        assert summary.gain_per_bit * summary.weight == pytest.approx(
            nats * math.log(2) * impurity, 1e-3
        )


@EVERY
def test_a_node_of_one_target_has_no_loss(criterion):
    node = node_of(criterion, "fractions", 9, 2)
    cells = node.packed.cells[-1][-1:]
    summary = run(node.stages.summarise, node.packed.rows, node.space.tallies, cells)
    assert (summary.is_pure, summary.loss, summary.impurity) == (True, 0, 0)


@EVERY
@WEIGHINGS
@pytest.mark.parametrize(
    ("rows", "values", "classes"),
    [(2, 2, 2), (3, 3, 3), (8, 8, 2), (17, 17, 3), (20, 6, 2), (33, 9, 5), (70, 2, 2), (70, 3, 2)],
)
def test_a_sweep_gives_the_gain_of_every_threshold(criterion, weighing, rows, values, classes):
    node = node_of(criterion, weighing, rows, values, classes)
    expected = [
        node.gain(node.x <= low, node.x > low) if low < high else NO_GAIN
        for low, high in pairwise(np.sort(node.x))
    ]
    assert swept(node) == pytest.approx(expected, rel=1e-11, abs=1e-12)


@EVERY
@WEIGHINGS
@pytest.mark.parametrize(
    ("rows", "bins", "min_leaf"), [(4, 4, 0), (13, 4, 4), (16, 5, 0), (9, 2, 2)]
)
def test_every_grouping_of_categories_gets_its_gain(criterion, weighing, rows, bins, min_leaf):
    node = node_of(criterion, weighing, rows, bins, 3, categorical=True)
    space, scorers, x = node.space, node.stages.scorers, node.x
    histogram = node.summary, space.histogram, space.groupings
    filling = node.packed.rows, node.summary, space.tallies, node.packed.cells[0], space.histogram
    assert run(node.stages.fill_histogram, *filling) == bins
    assert space.histogram.codes[:bins].tolist() == [*range(bins)]
    assert space.histogram.weights[:bins].tolist() == np.bincount(x, node.weights).tolist()

    run(scorers.subsets, min_leaf, *histogram, bins)
    groups = [np.array([1, *held[::-1]], bool)[x] for held in product([0, 1], repeat=bins - 1)]
    expected = [node.gain_of_group(left, min_leaf) for left in groups[:-1]]
    assert space.groupings.gains[: len(expected)].tolist() == pytest.approx(expected)

    assert run(scorers.bins, *histogram, bins) == pytest.approx(
        node.gain(*(x == at for at in range(bins)))
    )

    order = space.groupings.order[:bins] = np.roll(range(bins), 1)
    for alone in False, True:
        run(scorers.in_order, min_leaf, *histogram, alone, gains := np.full(bins, 7.0))
        groups = [np.isin(x, order[at * alone : at + 1]) for at in range(bins)]
        assert gains.tolist() == pytest.approx([node.gain_of_group(g, min_leaf) for g in groups])


@WEIGHINGS
@pytest.mark.parametrize("loss", ["absolute_error", ft.Quantile(0.9), ft.Quantile(0.25)], ids=str)
def test_the_bins_of_a_quantile_loss_are_sorted_by_their_quantiles(loss, weighing):
    node, level = node_of(loss, weighing, 40, 4, categorical=True), getattr(loss, "level", 0.5)
    space, summary = node.space, node.summary
    filling = node.packed.rows, summary, space.tallies, node.packed.cells[0], space.histogram
    run(node.stages.fill_histogram, *filling)
    for at, (weight, offset) in enumerate(space.histogram.stats[:8].reshape(4, summary.width)):
        y, weights = node.y[node.x == at], node.weights[node.x == at]
        lowest = min(t for t in y if weights[y <= t].sum() >= level * weights.sum() - 1e-9)
        assert offset / weight / summary.scale + summary.centre == pytest.approx(lowest)


@WEIGHINGS
def test_squared_error_keeps_its_digits_where_the_mean_is_rounded(weighing):
    near, far = (node_of("squared_error", weighing, 13, 13, shift=shift) for shift in (0, 2**49))
    assert far.summary.impurity == pytest.approx(near.summary.impurity, rel=1e-11)
    assert swept(far) == pytest.approx(swept(near), rel=1e-11)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_tiny_targets_split_as_ordinary_ones_do(loss):
    X, y = np.arange(6.0)[:, None] / 4, np.array([1, 2, 1, 7, 9, 8])
    for monotonic in None, {"x0": 1}:
        tree = ft.regression_tree(X, y * 1e-200, criterion=loss, monotonic=monotonic)
        assert tree.root.condition.threshold == 0.625


def test_a_quantile_of_nearly_one_is_the_greatest_target():
    tree = ft.regression_tree([(0, 1.0), (0, 5.0)], criterion=ft.Quantile(1 - 1e-12))
    assert tree.root.prediction == 5


def test_a_side_whose_weight_is_lost_in_rounding_still_has_a_quantile():
    X, weights = np.arange(5.0)[:, None] / 4, [0.1, 0.2, 0.3, 0.7, 1e-30]
    for y in permutations([1.0, 2.0, 3.0, 4.0, 5.0]):
        tree = ft.regression_tree(X, y, criterion="absolute_error", weights=weights)
        assert ft.predict_many(tree, X).tolist() == list(y)


def test_the_poisson_series_is_as_precise_as_a_float():
    for offset in *np.arange(-255, 800) / 256, 1e-9, -1e-5, 1e6:
        with decimal.localcontext(prec=60):
            ratio = 1 + decimal.Decimal(offset)
            exact = float(ratio * ratio.ln() - ratio + 1)
        assert poisson.row_loss(offset) == pytest.approx(exact, rel=2e-15, abs=0)


def test_the_poisson_loss_of_no_event_is_the_prediction():
    target = ft.Target("claims", loss="poisson")
    losses = criteria.row_losses(target, np.array([0.0, 2.0]), np.array([0.25, 1.0]))
    assert losses.tolist() == pytest.approx([0.25, 2 * math.log(2) - 1])


def test_entropy_keeps_its_digits_beside_an_overwhelming_majority():
    expected = 1e-20 * (math.log2(1e20) + 1 / math.log(2))
    assert ft.entropy({"a": 1, "b": 1e20}) == pytest.approx(expected, rel=1e-12, abs=0)
    assert ft.entropy(["a", "a"]) == ft.gini(["a"]) == 0


def test_categories_without_events_join_the_one_that_costs_least_even_out_of_order():
    rows = list(zip("abcde", [0, 0, 1, 1.5, 2], strict=True))
    tree = ft.regression_tree(rows, criterion="poisson", weights=[10, 10, 50, 50, 1], max_depth=1)
    assert tree.root.condition == ft.OneOf(["a", "b", "e"])


def test_a_users_impurity_may_prefer_a_group_that_no_sorting_gives():
    rows = list(zip("abcd", "xxyy", strict=True))
    tree = ft.cart(rows, criterion=lambda w: float(w[0] != w[1]), weights=[3, 2, 1, 3], max_depth=1)
    assert tree.root.condition == ft.OneOf(["b", "c"])


def users_loss(impurity):
    """The loss of two whole class weights, in a table of 2,000 rows."""
    lookup = user_impurity.lookup_table(ft.Target("y", [0, 1]), np.empty(0), 2000)
    tallies = new_tallies(user_impurity, 2, 2000, lookup, impurity)
    tallies.counts[:2] = 0, 1
    return lambda *weights: user_impurity.loss(np.array(weights, dtype=float), tallies)


def test_remembering_a_users_impurity_mixes_up_no_weights():
    loss = users_loss(lambda weights: weights[0] + weights[1] / 1024)
    for one, two in 2 * list(product([0, 1, 2, 511, 512, 513], repeat=2)):
        assert loss(one, two) == (one + two) * (one + two / 1024)


def test_a_users_impurity_is_asked_once_about_small_weights():
    asked = []
    loss = users_loss(lambda weights: asked.append(weights.tolist()) or 1.0)
    assert [loss(3, 4), loss(3, 4)] == [7, 7]
    assert asked == [[3, 4]]


@pytest.mark.parametrize("result", [math.inf, -math.inf, math.nan])
def test_a_users_impurity_that_is_not_finite_stops_the_kernel(result):
    with pytest.raises(FloatingPointError):
        users_loss(lambda _: result)(3, 4)
