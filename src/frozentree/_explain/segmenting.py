"""The segment table: a row for each leaf, with its figures in training and on new rows."""

import dataclasses
import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar, final, overload

import attrs

from frozentree._apply.intervals import Estimate, from_mean, from_rate
from frozentree._apply.leaf_totals import LeafTotals
from frozentree._explain.clauses import as_tuple
from frozentree._explain.notes import centre_words
from frozentree._explain.rules import Rule, rules
from frozentree._explain.wording import figure, table, value_words
from frozentree._model.cells import Cell
from frozentree._model.columns import Target
from frozentree._model.errors import OptionError, TreeError
from frozentree._model.losses import Loss, quantile_level
from frozentree._model.nodes import MultiwaySplit
from frozentree._model.routing import known_class
from frozentree._model.stats import Counts, Stats, centre_of, lacking_stats
from frozentree._model.tree import Tree, require_tree
from frozentree._model.walking import DEFAULT, walk
from frozentree._table.containers import Data

_LEAST_SHARE = 1e-4


@dataclasses.dataclass(frozen=True, slots=True)  # pandas and Polars read dataclasses as rows.
class Segment:
    """One leaf in training. `leaf` is its id, and `share` is its part of all the weight.

    `observed` is its rows' rate of a class, or their mean or quantile. `low` and `high` are the
    ends of a 95% confidence interval, and `lift` is `observed` over the same figure for all rows.
    A figure that the rows cannot give is `None`.
    """

    leaf: int
    rule: str
    weight: float
    share: float
    prediction: Cell
    observed: float | None
    low: float | None
    high: float | None
    lift: float | None

    def __str__(self) -> str:
        return f"leaf {self.leaf}, {self.share:.1%} of training: {self.rule}"


@final
@dataclasses.dataclass(frozen=True, slots=True)
class ComparedSegment(Segment):
    """A `Segment` with the same figures for new rows, and its part of the stability index."""

    new_weight: float
    new_share: float
    new_observed: float | None
    new_low: float | None
    new_high: float | None
    new_lift: float | None
    psi: float


S = TypeVar("S", bound=Segment, covariant=True)


@final
@attrs.frozen
class Segments(Sequence[S]):
    """A sequence of segments in order of id, of which pandas and Polars make a dataframe.

    `measure` says what is `observed`. `notes` are sentences that go with the rules and intervals.
    """

    rows: tuple[S, ...] = attrs.field(converter=as_tuple)
    measure: str
    notes: tuple[str, ...] = attrs.field(converter=as_tuple)

    @overload
    def __getitem__(self, at: int) -> S: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[S]: ...
    def __getitem__(self, at: int | slice) -> S | Sequence[S]:
        return self.rows[at]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def psi(self) -> float:
        """The population stability index of the new rows. Under 0.1 is usually called stable.

        An empty segment would make it infinite, so it counts as half a row, and at least 0.01%.
        """
        if not (parts := [row.psi for row in self.rows if isinstance(row, ComparedSegment)]):
            raise OptionError("The stability index needs new rows. Use segments(tree, data).")
        return math.fsum(parts)

    def __str__(self) -> str:
        notes = list(self.notes)
        if compared := [row for row in self.rows if isinstance(row, ComparedSegment)]:
            heading = ["leaf", "share", "new share", "PSI", self.measure]
            if any(row.new_observed is not None for row in compared):
                heading += ["new", "its 95% interval"]
            lines = [_compared_words(row)[: len(heading)] for row in compared]
            notes.append(f"The population stability index is {self.psi:.3f}.")
        else:
            heading = ["leaf", "weight", "share", "predicts", self.measure, "95% interval", "lift"]
            lines = [_training_words(row) for row in self.rows]
        body = [[*line, row.rule] for line, row in zip(lines, self.rows, strict=True)]
        return "\n".join([table([[*heading, "rule"], *body], ">" * len(heading) + "<"), *notes])


def _training_words(row: Segment) -> list[str]:
    predicts = row.prediction
    answer = _number(predicts) if type(predicts) is float else value_words(predicts)
    lift = "" if row.lift is None else f"{row.lift:.2f}"
    size = str(row.leaf), figure(row.weight), f"{row.share:.1%}"
    return [*size, answer, _number(row.observed), _interval(row.low, row.high), lift]


def _compared_words(row: ComparedSegment) -> list[str]:
    size = str(row.leaf), f"{row.share:.1%}", f"{row.new_share:.1%}", f"{row.psi:.3f}"
    observed = _number(row.observed), _number(row.new_observed)
    return [*size, *observed, _interval(row.new_low, row.new_high)]


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if value == 0 or 0.005 <= abs(value) < 10 else figure(value, 4)


def _interval(low: float | None, high: float | None) -> str:
    if low is None and high is None:
        return ""
    if low is not None and high is not None and 0 <= low < 0.005 <= high < 10:
        return f"{low:.3f} to {high:.3f}"  # Both ends have the same precision.
    return f"{_number(low) or '-inf'} to {_number(high) or 'inf'}"


@overload
def segments(tree: Tree, *, label: object = None) -> Segments[Segment]: ...
@overload
def segments(
    tree: Tree,
    data: Data,
    y: Any = None,
    *,
    label: object = None,
    target: str | int | None = None,
    weights: Any = None,
    repeats: Any = None,
) -> Segments[ComparedSegment]: ...
def segments(
    tree: Tree,
    data: Data = None,
    y: Any = None,
    *,
    label: object = None,
    target: str | int | None = None,
    weights: Any = None,
    repeats: Any = None,
) -> Segments[Segment]:
    """A row for each leaf. Given new rows, with labels or without, it compares them with training.

    label:    the class whose rate is shown. By default it is the last of two, and among more
              it is the one that each leaf predicts.
    weights:  how much each new row matters. Their scale is no evidence, unless they are the
              exposures of a Poisson tree, and unequal ones widen the intervals.
    repeats:  how many identical rows each new row stands for.

    Training's intervals count a weight of k as k rows, and ignore that the splits were chosen on
    the same rows. The tree's stats give none if its weights are not whole, or for a quantile; pass
    the training rows to get those. A default has a row only if a new row takes it.

    >>> from frozentree import cart
    >>> print(segments(cart([(25, "no")] * 9 + [(25, "yes")] + [(41, "yes")] * 10)))
    leaf  weight  share  predicts  rate of yes    95% interval  lift  rule
       0      10  50.0%        no        0.100  0.018 to 0.404  0.18  x0 <= 33
       1      10  50.0%       yes        1.000  0.722 to 1.000  1.82  x0 > 33
    Missing values count as x0 > 33.
    """
    training = _Training(require_tree(tree), label)
    measure, notes = _measure_words(tree.target, training.label), training.rules.notes
    if data is not None:
        new = LeafTotals(tree, data, y, target, weights, repeats)
        return Segments(_compared(training, new), measure, notes)
    if any(given is not None for given in (y, target, weights, repeats)):
        raise OptionError("y, target, weights and repeats describe new rows. Give those too.")
    if not training.weights_are_rows or quantile_level(tree.target.loss):
        notes += ("The stats give no intervals. For those, pass the rows to segments.",)
    rows = [training.segment(at, rule) for at, rule in enumerate(training.leaf_rules)]
    return Segments(rows, measure, notes)


class _Training:
    """What a tree's stats say of its segments."""

    def __init__(self, tree: Tree, label: object) -> None:
        self.tree, self.rules = tree, rules(tree)
        self.leaf_rules = [rule for rule in self.rules if DEFAULT not in rule.path]
        stats = [rule.leaf.stats for rule in self.leaf_rules]
        if tree.root.stats is None or any(own is None for own in stats):
            raise lacking_stats("Segments")
        self.label: Cell = None
        if label is not None:
            self.label = known_class(tree, label)
        elif len(tree.target.classes) == 2:
            self.label = tree.target.classes[1]
        try:
            self.weight = math.fsum(own.weight for own in stats) or 1.0
        except OverflowError:
            raise TreeError("The leaves' weights add up to more than a float can hold.") from None
        self.weights_are_rows = all(map(_is_whole, stats))
        self._overall = cache(lambda label: _from_stats(tree.root.stats, label, tree.target.loss))

    def label_for(self, rule: Rule) -> Cell:
        """The class whose rate is shown for a segment, or `None` in a regression."""
        return rule.prediction if self.tree.target.classes and self.label is None else self.label

    def segment(self, leaf_id: int, rule: Rule) -> Segment:
        label, weight, found = self.label_for(rule), 0.0, Estimate()
        if leaf_id < len(self.leaf_rules):  # No training row reached a default.
            weight = rule.leaf.stats.weight
            found = _from_stats(rule.leaf.stats, label, self.tree.target.loss)
        return Segment(
            leaf=leaf_id,
            rule=rule.condition or "always",
            weight=weight,
            share=weight / self.weight,
            prediction=rule.prediction,
            observed=found.observed,
            low=found.low if self.weights_are_rows else None,
            high=found.high if self.weights_are_rows else None,
            lift=_ratio(found.observed, self._overall(label).observed),
        )

    def rules_by_id(self, reached: Collection[int]) -> dict[int, Rule]:
        """The rule of every leaf, and of each default whose id is among those `reached`."""
        by_id, first = dict(enumerate(self.leaf_rules)), len(self.leaf_rules)
        if defaults := [at for at in reached if at >= first]:
            splits = [p for p, n in walk(self.tree) if isinstance(n, MultiwaySplit) and n.default]
            by_path = {rule.path: rule for rule in self.rules}
            by_id |= {at: by_path[*splits[at - first], DEFAULT] for at in defaults}
        return by_id


def _compared(training: _Training, new: LeafTotals) -> Iterator[ComparedSegment]:
    by_id = training.rules_by_id(new.weights)
    estimates = new.estimates(lambda at: training.label_for(by_id[at])) if new.is_labelled else {}
    new_weight, overall = math.fsum(new.weights.values()), cache(new.overall)
    old_rows = training.weight if training.weights_are_rows else math.inf
    for at, rule in by_id.items():
        old, found = training.segment(at, rule), estimates.get(at, Estimate())
        weight = new.weights.get(at, 0.0)
        share = weight / new_weight
        lift = _ratio(found.observed, overall(training.label_for(rule))) if estimates else None
        yield ComparedSegment(
            **{name: getattr(old, name) for name in Segment.__match_args__},
            new_weight=weight,
            new_share=share,
            new_observed=found.observed,
            new_low=found.low,
            new_high=found.high,
            new_lift=lift,
            psi=_psi_term(old.share, share, new.rows if old.share else old_rows),
        )


def _from_stats(stats: Stats, label: Cell, loss: Loss) -> Estimate:
    if not (weight := stats.weight):
        return Estimate()
    if isinstance(stats, Counts):
        return from_rate(stats.per_class.get(label, 0.0) / weight, weight)
    if quantile_level(loss):
        return Estimate(centre_of(stats))
    return from_mean(stats.mean, math.sqrt(stats.variance / weight), weight, weight, loss)


def _is_whole(stats: Stats) -> bool:
    weights = stats.per_class.values() if isinstance(stats, Counts) else [stats.weight]
    return all(math.isclose(weight, round(weight)) for weight in weights)


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def _psi_term(old: float, new: float, rows: float) -> float:
    """One segment's term of the stability index, from its two shares.

    A share of 0 counts as half a row out of `rows`, but as no more than the other share.
    """
    if not (old or new):
        return 0.0
    floor = min(max(0.5 / rows, _LEAST_SHARE), max(old, new))
    return (new - old) * math.log((new or floor) / (old or floor)) + 0.0  # This avoids -0.0.


def _measure_words(target: Target, label: Cell) -> str:
    if not target.classes:
        return centre_words(target.loss)
    return "precision" if label is None else f"rate of {value_words(label)}"
