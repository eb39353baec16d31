"""Strategies for trees that no learner grew, and for rows to send down them."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import attrs
from hypothesis import assume
from hypothesis import strategies as st

from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import Cell, Holds, in_order
from frozentree._model.columns import Feature, Kind, Target
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import DataError, OptionError
from frozentree._model.losses import Loss, Quantile
from frozentree._model.monotonicity import counterexample
from frozentree._model.nodes import BinarySplit, Leaf, MultiwaySplit, Node
from frozentree._model.reading import RowReader
from frozentree._model.routing import follow
from frozentree._model.stats import Stats
from frozentree._model.tree import Tree, derived
from frozentree.reference.examples import Example, Examples, by_label, exact, weight
from frozentree.reference.impurity import leaf
from frozentree.testing._cell_strategies import CELLS, TEXT, WEIGHTS, Cells, one_in

StatsKind: TypeAlias = Literal["none", "consistent", "arbitrary"]

_COMMON: Sequence[tuple[Kind, Holds]] = (("numeric", "number"), ("categorical", "text"))
_TARGETS = st.integers(-3, 3) | st.floats(-1e12, 1e12)
_RATES = st.integers(1, 3) | st.floats(1e-6, 1e12)
_LOSSES: Sequence[Loss] = ("poisson", "absolute_error", Quantile(0.9), Quantile(1 / 3))


class _TreeSettings(NamedTuple):
    """The choices that are drawn once and hold for every node of a tree."""

    columns: Sequence[tuple[Feature, Sequence[Any]]]
    classes: Sequence[Cell]
    stats: StatsKind
    defaults: bool | None
    loss: Loss | None = None

    @property
    def numbers(self) -> st.SearchStrategy[float]:
        """The targets and predictions of a regression."""
        return _RATES if self.loss == "poisson" else _TARGETS


@st.composite
def trees(
    draw: st.DrawFn,
    *,
    regression: bool | None = None,
    stats: StatsKind | None = None,
    defaults: bool | None = None,
    max_depth: int = 4,
    names: st.SearchStrategy[str] = TEXT,
    cells: Cells = CELLS,
) -> Tree:
    """Valid trees of every shape, with awkward names and values. An option left at `None` varies.

    `stats` is "none", "consistent" (as if grown: sums add up, and leaves predict their majority or
    mean) or "arbitrary" (any, on some nodes). `defaults=True` gives every multiway split a default;
    otherwise only those on a feature tested further up are sure to have one. `cells` maps each type
    that a feature or label may hold to a strategy for its values. A regression may have any loss,
    and a feature in which the tree is monotonic may say so.
    """
    if stats not in (None, *get_args(StatsKind)):
        raise OptionError(f"stats is one of {get_args(StatsKind)} or None; got {stats!r}.")
    *feature_names, target_name = draw(st.lists(names, min_size=2, max_size=5, unique=True))
    columns = [draw(_columns(name, cells)) for name in feature_names]
    classes: list[Cell] = []
    loss: Loss | None = None
    if draw(st.booleans()) if regression is None else regression:
        loss = draw(st.sampled_from(_LOSSES)) if draw(st.booleans()) else "squared_error"
    else:
        text_first = sorted(cells, key=lambda holds: holds != "text")  # Labels shrink to text.
        labels = cells[draw(st.sampled_from(text_first))]
        classes = draw(st.lists(labels, min_size=1, max_size=4, unique=True))
    settings = _TreeSettings(
        columns, classes, stats or draw(st.sampled_from(get_args(StatsKind))), defaults, loss
    )
    root, _ = _node(draw, settings, max_depth, above=frozenset())
    costly = classes[:1] if settings.stats == "arbitrary" and draw(st.booleans()) else []
    costs = {label: draw(WEIGHTS) for label in costly}
    target = Target(target_name, classes, costs=costs, loss=loss or "squared_error")
    tree = Tree(root, [feature for feature, _ in columns], target)
    if len(classes) in (0, 2) and draw(st.booleans()):
        return Tree(root, [_with_true_claim(draw, tree, *column) for column in columns], target)
    return tree


def _with_true_claim(draw: st.DrawFn, tree: Tree, feature: Feature, values: list[Any]) -> Feature:
    """The feature, marked as monotonic if the tree happens to be so in either direction."""
    if feature.kind == "unused":
        return feature
    order = values if feature.kind == "categorical" else []
    if feature.holds == "bool":
        order = [False, True]
    for sign in draw(st.permutations([1, -1])):
        if not counterexample(tree, feature.name, sign, order):
            return attrs.evolve(feature, monotonic=sign, order=order)
    return feature


def tree_over(
    draw: st.DrawFn, columns: Sequence[tuple[Feature, Sequence[Any]]], labels: Sequence[Cell]
) -> Tree:
    """A small tree that tests these features against these values, and answers for any row."""
    root, _ = _node(draw, _TreeSettings(columns, labels, "none", True), 3, above=frozenset())
    return Tree(root, [feature for feature, _ in columns], Target("y", labels))


@st.composite
def _columns(draw: st.DrawFn, name: str, cells: Cells) -> tuple[Feature, list[Any]]:
    """A feature, and the few values that the tree may compare it with."""
    ordered = [holds for holds in cells if holds not in ("text", "bool")]
    choices: list[tuple[Kind, Holds | None]] = [("numeric", holds) for holds in ordered]
    choices += [("categorical", holds) for holds in cells]
    common = [choice for choice in choices if choice in _COMMON]
    choices = [*common, *common, *choices, ("unused", None)]
    kind, holds = draw(st.sampled_from(choices))
    values = draw(st.lists(cells[holds], min_size=1, max_size=5, unique=True)) if holds else []
    known = values if kind == "categorical" and draw(st.booleans()) else []
    return Feature(name, kind, holds=holds, categories=known), values


def _node(
    draw: st.DrawFn, settings: _TreeSettings, depth: int, above: frozenset[str]
) -> tuple[Node, Examples]:
    """A node, and the imagined rows from which its stats come.

    `depth` is the most levels below it, and `above` has the features tested on the way to it.
    """
    # Splits grow rarer with depth, which keeps trees small without making most of them a leaf.
    stop = draw(st.integers(0, depth)) == 0 if above else one_in(draw, 16)
    testable = [(feature, values) for feature, values in settings.columns if values]
    if stop or not depth or not testable:
        examples = _examples(draw, settings)
        return _leaf(draw, settings, examples), examples
    feature, values = draw(st.sampled_from(testable))
    groups = st.lists(st.sampled_from([*values, None]), min_size=1, max_size=4, unique=True)
    # A test is the condition of a binary split, or the values of a multiway split's branches.
    tests: list[st.SearchStrategy[Condition | list[Cell]]] = [
        st.builds(Equals, st.sampled_from([*values, None])),
        st.builds(OneOf, groups),
        groups,
    ]
    if feature.kind == "numeric":
        tests = [st.builds(AtMost, st.sampled_from(values), st.booleans())] * 5 + tests
    test = draw(draw(st.sampled_from(tests)))
    width = len(test) if isinstance(test, list) else 2
    drawn = [_node(draw, settings, depth - 1, above | {feature.name}) for _ in range(width)]
    below, examples = [node for node, _ in drawn], [e for _, part in drawn for e in part]
    stats = _stats(draw, settings, examples)
    if not isinstance(test, list):
        return BinarySplit(feature.name, test, below[0], below[1], stats=stats), examples
    wanted = draw(st.booleans()) if settings.defaults is None else settings.defaults
    default = _leaf(draw, settings, examples) if wanted or feature.name in above else None
    branches = dict(zip(test, below, strict=True))
    return MultiwaySplit(feature.name, branches, default, stats=stats), examples


def _examples(draw: st.DrawFn, settings: _TreeSettings) -> Examples:
    """A few imagined rows, which have targets and weights but no cells."""
    targets = st.sampled_from(settings.classes) if settings.classes else settings.numbers.map(exact)
    pairs = draw(st.lists(st.tuples(targets, WEIGHTS), min_size=1, max_size=3))
    return [Example({}, target, exact(times)) for target, times in pairs]


def _stats(draw: st.DrawFn, settings: _TreeSettings, examples: Examples) -> Stats | None:
    """The stats of these rows, of other rows, or none, as the settings say."""
    if settings.stats == "arbitrary":
        examples = _examples(draw, settings) if draw(st.booleans()) else []
    if settings.stats == "none" or not examples:
        return None
    return leaf(examples, settings.loss).stats


def _leaf(draw: st.DrawFn, settings: _TreeSettings, examples: Examples) -> Leaf:
    """A leaf for these rows. Some have a prediction or probabilities of their own."""
    answer = attrs.evolve(leaf(examples, settings.loss), stats=_stats(draw, settings, examples))
    if not settings.classes and settings.stats != "consistent":
        return attrs.evolve(answer, prediction=draw(settings.numbers))
    if settings.classes and draw(st.integers(0, 4)) == 4:
        seen, total = by_label(examples, weight), weight(examples) + len(settings.classes)
        smoothed = {label: float((seen.get(label, 0) + 1) / total) for label in settings.classes}
        return attrs.evolve(answer, probabilities=smoothed)
    return answer


@st.composite
def rows(draw: st.DrawFn, tree: Tree, *, cells: Cells = CELLS) -> tuple[Cell, ...]:
    """Rows that `predict` accepts, as tuples in the order of the tree's features.

    A cell is a value that the tree tests, the nearest value on either side of one, missing, or
    anything else from `cells`. The path is chosen first, so deep leaves are reached too.
    """
    readers = {reader.name: reader for reader in derived(tree, RowReader).cells}
    possible = {}  # For each feature, the cells that fit the path so far.
    for feature in tree.features:
        other = draw(cells.get(feature.holds or "text", st.none()))
        reader = readers.get(feature.name)
        possible[feature.name] = _boundary_cells(reader, other) if reader else [None, other]
    node = tree.root
    while not isinstance(node, Leaf):
        by_child: dict[int, list[Cell]] = {}
        for cell in possible[node.feature]:
            with suppress(DataError):
                by_child.setdefault(id(follow(node, cell)), []).append(cell)
        assume(by_child)  # A split may have no branch for any value that can reach it.
        possible[node.feature] = draw(st.sampled_from(list(by_child.values())))
        node = follow(node, possible[node.feature][0])
    return tuple(draw(st.sampled_from(fitting)) for fitting in possible.values())


def _boundary_cells(reader: CellReader, other: Cell) -> list[Cell]:
    """Each tested value, its neighbours, a missing value and `other`, as the tree reads them."""
    tested = in_order(reader.tested - {None})
    accepted = []
    for cell in [*tested, None, other, *(near for value in tested for near in _neighbours(value))]:
        with suppress(DataError):  # The tree may refuse a neighbour, or `other`.
            accepted.append(reader.read(cell))
    return accepted


def _neighbours(value: Cell) -> Iterable[Cell]:
    """The values that are most easily mistaken for this one."""
    with suppress(OverflowError):
        match value:
            case bool():
                yield not value
            case str():
                yield value.swapcase()
            case int() | float():
                yield from (value - 1, value + 1)
                yield from (math.nextafter(value, way) + 0.0 for way in (-math.inf, math.inf))
            case date():
                step = timedelta.resolution if isinstance(value, datetime) else timedelta(days=1)
                yield from (value + sign * step for sign in (-1, 1))
