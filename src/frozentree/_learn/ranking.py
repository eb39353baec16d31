"""The gain table: each feature's best split of one node."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, TypeAlias, Unpack, final, overload

import attrs
import numpy as np

from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.criteria import squared_error
from frozentree._engine.growing import Grower
from frozentree._engine.kernels.column_scores import split_information
from frozentree._engine.kernels.structs import SUBSETS
from frozentree._engine.packing import pack
from frozentree._engine.to_nodes import to_nodes
from frozentree._explain.clauses import Clause, condition_clause
from frozentree._explain.wording import figure, table, value_words
from frozentree._learn.job import SPLITS, limited, scoring, table_for
from frozentree._learn.options import CriterionName, Options, Splits, chosen, refuse_options
from frozentree._model.conditions import AtMost
from frozentree._model.nodes import BinarySplit, Node, Split
from frozentree._model.stats import TOLERANCE
from frozentree._table.containers import Data
from frozentree._table.typed_columns import Column, ReadOptions
from frozentree._threads import ThreadPool

Score: TypeAlias = CriterionName | Literal["squared_error"]

GROWTH_OPTIONS = "max_depth", "max_leaves", "start", "progress", "monotonic"
"""The options that mean nothing for the splits of one node."""


@final
@attrs.frozen
class RankedSplit:
    """A split of a feature, over leaves, or `None` if it has none or the node is pure.

    It has the `feature`, the `split`, its `gain`, `split_information` and `gain_ratio`. `score` is
    whichever the criterion ranks by. `rank` counts from 1, and is shared by splits that tie.
    """

    feature: str
    split: Split | None
    gain: float
    split_information: float
    score: float
    rank: int

    @property
    def gain_ratio(self) -> float:
        """The gain over the split information, or 0 where there is no split."""
        return self.gain / self.split_information if self.split_information else 0.0

    def __str__(self) -> str:
        return f"{_split_text(self)}: {figure(self.score)}"


def _split_text(ranked: RankedSplit, with_missing: bool = True) -> str:
    match ranked.split:
        case BinarySplit(feature, AtMost(threshold)) if not with_missing:
            return str(Clause(feature, at_most=threshold))
        case BinarySplit(feature, condition):
            return str(condition_clause(feature, condition))
    return value_words(ranked.feature)


def _copied(splits: Iterable[RankedSplit]) -> tuple[RankedSplit, ...]:
    return tuple(splits)


@final
@attrs.frozen
class Ranking(Sequence[RankedSplit]):
    """A sequence of `RankedSplit`, best first, with the `impurity` of the node that they split."""

    splits: tuple[RankedSplit, ...] = attrs.field(converter=_copied)
    criterion: Score
    impurity: float

    @overload
    def __getitem__(self, at: int) -> RankedSplit: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[RankedSplit]: ...
    def __getitem__(self, at: int | slice) -> RankedSplit | Sequence[RankedSplit]:
        return self.splits[at]

    def __len__(self) -> int:
        return len(self.splits)

    def __str__(self) -> str:
        name = scoring(self.criterion, squared_error=squared_error)[0].NAME
        digits = ".6g" if self.criterion == "squared_error" else ".6f"
        ranks = Counter(one.rank for one in self if one.split)
        first = "feature" if len({one.feature for one in self}) == len(self) else "split"
        # Gain ratio is defined for entropy alone.
        ratios = ("split info", "gain ratio") if self.criterion in ("entropy", "gain_ratio") else ()
        columns = "gain", f"{name} after", *ratios
        lines = [(first, *columns, "")]
        # Where each threshold is listed once, no value was missing, so gaps need no mention.
        is_plain = first == "split" and len({_split_text(one, False) for one in self}) == len(self)
        for one in filter(lambda one: one.split, self):
            after = max(self.impurity - one.gain, 0)
            figures = (one.gain, after, one.split_information, one.gain_ratio)[: len(columns)]
            test = _split_text(one, with_missing=not is_plain)
            note = "tie" if ranks[one.rank] > 1 else ""
            lines.append((test, *(format(value, digits) for value in figures), note))
        unsplit = ", ".join(value_words(one.feature) for one in self if not one.split)
        parts = [f"{name} {self.impurity:{digits}}"]
        if ranks:
            parts.append(table(lines, f"<{'>' * len(columns)}<"))
        if unsplit:
            parts.append(f"No split: {unsplit}")
        return "\n".join(parts)


def rank_splits(
    data: Data,
    y: Any = None,
    *,
    criterion: Score = "entropy",
    splits: Splits = "multiway",
    **options: Unpack[Options],
) -> Ranking:
    """Each feature's best split of these rows, which are read as `id3` reads them.

    >>> from frozentree.datasets import fish
    >>> print(rank_splits(fish()))
    entropy 0.970951
    feature           gain  entropy after  split info  gain ratio
    no_surfacing  0.419973       0.550978    0.970951    0.432538
    flippers      0.170951       0.800000    0.721928    0.236797
    """
    return ranking_and_leaf(data, y, None, criterion, splits, options)[0]


def best_split(
    data: Data,
    feature: str | int | None = None,
    *,
    y: Any = None,
    criterion: Score = "entropy",
    splits: Splits = "multiway",
    **options: Unpack[Options],
) -> Node:
    """The best split over leaves, on any feature or on this one; a `Leaf` if there is none.

    >>> from frozentree.datasets import play_tennis
    >>> list(best_split(play_tennis(), "Wind").branches)
    ['Strong', 'Weak']
    """
    ranking, leaf = ranking_and_leaf(data, y, feature, criterion, splits, options)
    return (ranking[0].split if ranking else None) or leaf


def ranking_and_leaf(
    data: Data, y: Any, only: str | int | None, criterion: Score, splits: Splits, options: Options
) -> tuple[Ranking, Node]:
    """The ranking, and the leaf that the rows make unsplit."""
    measure, search = scoring(criterion, squared_error=squared_error)
    kind, regression = chosen("splits", splits, SPLITS), measure is squared_error
    refuse_options(options, "one node's splits", *GROWTH_OPTIONS)
    reading = ReadOptions(
        regression, few_numbers_are_categories=not regression, keep_declared_order=kind == SUBSETS
    )
    whole = table_for(data, y, options, reading, only, step=True)
    search, costs = limited(search, options)._replace(max_depth=1), whole.class_costs()

    def stump(*columns: Column) -> tuple[ArrayTree, float]:
        """The tree of depth 1 on these columns, and its gain summed over the rows."""
        packed = pack(whole._replace(columns=list(columns)), kind, ThreadPool(1))
        grower = Grower(packed, measure, search, ThreadPool(1))
        return grower.grow(np.array([[0, len(whole.y), 0]])), float(grower.decided[0].gains[0])

    leaf, found = stump()[0], []
    impurity = float(leaf.stats.risks(measure, costs)[0])
    total = math.fsum(whole.row_weights() * (1 if regression else costs[whole.y]))
    for column in whole.columns:
        arrays, gain = stump(column)
        split = to_nodes(arrays)[0] if len(arrays) > 1 else None
        information = float(split_information(arrays.stats.weights[1:]))
        one = RankedSplit(column.feature.name, split, gain / total, information, gain / total, 0)
        found.append(attrs.evolve(one, score=one.gain_ratio) if search.ratio_power else one)
    return Ranking(in_rank_order(found, impurity), criterion, impurity), to_nodes(leaf)[0]


def in_rank_order(found: list[RankedSplit], impurity: float) -> Iterator[RankedSplit]:
    """The splits with their ranks, best first. Those that tie stay in the order that they came."""
    by_score = sorted(range(len(found)), key=lambda at: (not found[at].split, -found[at].score))
    ranks, leader = {}, None
    for place, at in enumerate(by_score, 1):
        one = found[at]
        if (
            leader is None
            or bool(one.split) != bool(leader.split)
            or leader.score - one.score > TOLERANCE * max(impurity, leader.score)
        ):
            leader = attrs.evolve(one, rank=place)
        ranks[at] = leader.rank
    for at in sorted(ranks, key=lambda at: (ranks[at], at)):
        yield attrs.evolve(found[at], rank=ranks[at])
