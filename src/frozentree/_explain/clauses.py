"""Clauses: for one feature, the cells that pass all its tests on the path to a node."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from operator import sub
from typing import Any, TypeAlias, assert_never, final

import attrs

from frozentree._explain.wording import value_words
from frozentree._model.cells import Cell, Ordered, in_order
from frozentree._model.conditions import AtMost, Condition, Equals, OneOf
from frozentree._model.errors import WrongTypeError
from frozentree._model.messages import shown
from frozentree._model.nodes import BinarySplit, Split
from frozentree._model.tree import Tree, derived
from frozentree._model.walking import LEFT, Side, Step

_EMPTY: frozenset[Cell] = frozenset()


def as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    """`tuple`, with a signature that type checkers accept in a converter."""
    return tuple(items)


def _as_set(cells: Iterable[Cell]) -> frozenset[Cell]:
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        raise WrongTypeError(f"Expected a set of values; got {shown(cells)}.")
    return frozenset(cells)


@final
@attrs.frozen
class Clause:
    """The cells of one feature that pass every test of it on a path.

    A missing cell passes if `missing` is true. Any other must be one of `values`; or, where that
    is `None`, be over `above`, no more than `at_most`, and not `excluded`.

    >>> print(Clause("age", above=30, at_most=45, missing=True))
    30 < age <= 45 or missing
    """

    feature: str
    above: Ordered | None = attrs.field(default=None, kw_only=True)
    at_most: Ordered | None = attrs.field(default=None, kw_only=True)
    values: frozenset[Cell] | None = attrs.field(
        default=None, kw_only=True, converter=attrs.converters.optional(_as_set)
    )
    excluded: frozenset[Cell] = attrs.field(default=_EMPTY, kw_only=True, converter=_as_set)
    missing: bool = attrs.field(default=False, kw_only=True)

    def holds(self, cell: Any) -> bool:
        """Whether this cell passes."""
        if cell is None:
            return self.missing
        if self.values is not None:
            return cell in self.values
        return _within(cell, self.above, self.at_most) and cell not in self.excluded

    def __str__(self) -> str:
        name = value_words(self.feature)
        if self.values == _EMPTY:
            return f"{name} is {'missing' if self.missing else 'impossible'}"
        if is_inclusive(self):
            test = f"{name} {_among(self.values)}" if self.values else _range_words(self, name)
            return test + (" or missing" if self.missing else "")
        if self.excluded:
            test = f"{name} {_among(self.excluded, '!=', 'not in')}"
            return test + ("" if self.missing else " and not missing")
        return f"{name} is {'anything' if self.missing else 'not missing'}"


Region: TypeAlias = Mapping[str, Clause]
"""A clause for each feature tested above a node, in the order in which they were first tested."""


def is_range(clause: Clause) -> bool:
    return clause.above is not None or clause.at_most is not None


def is_inclusive(clause: Clause) -> bool:
    """Whether a clause names the cells that pass, by a list or a range, and not those that fail."""
    return bool(clause.values) or is_range(clause)


def without_or_missing(clause: Clause) -> Clause:
    """A list or range without its "or missing". Any other clause is returned as it is."""
    return attrs.evolve(clause, missing=False) if is_inclusive(clause) else clause


def is_possible(clause: Clause) -> bool:
    """Whether any cell passes."""
    return clause.missing or clause.values != _EMPTY


def _within(cell: Any, above: Ordered | None, at_most: Ordered | None) -> bool:
    return (above is None or cell > above) and (at_most is None or cell <= at_most)


def _all_within(
    cells: frozenset[Cell], above: Ordered | None, at_most: Ordered | None
) -> frozenset[Cell]:
    if not cells or (above is None and at_most is None):
        return cells
    return frozenset(cell for cell in cells if _within(cell, above, at_most))


def _range_words(clause: Clause, name: str) -> str:
    low, high = value_words(clause.above), value_words(clause.at_most)
    if clause.at_most is None:
        words = f"{name} > {low}"
    elif clause.above is None:
        words = f"{name} <= {high}"
    else:
        words = f"{low} < {name} <= {high}"
    return f"{words} except {_set_words(clause.excluded)}" if clause.excluded else words


def _among(values: frozenset[Cell], one: str = "=", many: str = "in") -> str:
    return f"{one if len(values) == 1 else many} {_set_words(values)}"


def _set_words(values: frozenset[Cell]) -> str:
    words = ", ".join(map(value_words, in_order(values)))
    return words if len(values) == 1 else f"{{{words}}}"


def present_words(clause: Clause) -> str:
    """A clause about a cell that is known to be present, so with no word on missing ones."""
    if clause.excluded and not is_inclusive(clause):
        return str(attrs.evolve(clause, missing=True))  # This drops "and not missing".
    return str(without_or_missing(clause))


def conjunction(clauses: Iterable[Clause], worded: Callable[[Clause], str] = str) -> str:
    """Clauses joined by "and", with brackets around any that has an "or"."""
    words = [worded(clause) for clause in clauses]
    if len(words) == 1:
        return words[0]
    return " and ".join(f"({each})" if each.endswith(" or missing") else each for each in words)


def condition_clause(feature: str, condition: Condition, outcome: bool = True) -> Clause:
    """The cells for which a condition has this outcome.

    >>> print(condition_clause("colour", OneOf({"red", "green"}), outcome=False))
    colour not in {green, red}
    """
    match condition:
        case AtMost(threshold, missing):
            if outcome:
                return Clause(feature, at_most=threshold, missing=missing)
            return Clause(feature, above=threshold, missing=not missing)
        case Equals(value):
            return _membership(feature, frozenset({value}), outcome)
        case OneOf(values):
            return _membership(feature, values, outcome)
        case _:
            assert_never(condition)


def step_clause(split: Split, step: Step) -> Clause:
    """The cells that take this step from a split, whatever was tested above it."""
    if isinstance(split, BinarySplit):
        return condition_clause(split.feature, split.condition, step is LEFT)
    if isinstance(step, Side):
        return _membership(split.feature, frozenset(split.branches), False)
    return _membership(split.feature, frozenset({step}), True)


def _membership(feature: str, cells: frozenset[Cell], inside: bool) -> Clause:
    if inside:
        return Clause(feature, values=cells - {None}, missing=None in cells)
    return Clause(feature, excluded=cells - {None}, missing=None not in cells)


def intersection(clauses: Sequence[Clause]) -> Clause:
    """The cells that pass all these clauses on one feature, naming as few values as it can."""
    above: Any = None
    at_most: Any = None
    values, exclusions, missing = None, [], True
    for clause in clauses:
        missing = missing and clause.missing
        if clause.above is not None and (above is None or clause.above > above):
            above = clause.above
        if clause.at_most is not None and (at_most is None or clause.at_most < at_most):
            at_most = clause.at_most
        if clause.values is not None:
            values = clause.values if values is None else values & clause.values
        if clause.excluded:
            exclusions.append(clause.excluded)
    if above is not None and at_most is not None and at_most <= above:
        values = _EMPTY
    feature = clauses[0].feature
    if values is not None:
        values = _all_within(reduce(sub, exclusions, values), above, at_most)
        return Clause(feature, values=values, missing=missing)
    excluded = _all_within(_EMPTY.union(*exclusions), above, at_most)
    return Clause(feature, above=above, at_most=at_most, excluded=excluded, missing=missing)


def merged_by_feature(steps: Iterable[Clause]) -> list[Clause]:
    """A clause for each feature that these steps test, in the order of their first tests."""
    by_feature: dict[str, list[Clause]] = {}
    for clause in steps:
        by_feature.setdefault(clause.feature, []).append(clause)
    return list(map(intersection, by_feature.values()))


def narrowed(tree: Tree, region: Region, split: Split, step: Step) -> Region:
    """The region of the node that this step leads to, given the region of its split."""
    before = clause_in(tree, region, split.feature)
    return {**region, split.feature: intersection([before, step_clause(split, step)])}


def clause_in(tree: Tree, region: Region, feature: str) -> Clause:
    """The cells of a feature that are in a region, whether or not it was tested on the way."""
    return region.get(feature) or derived(tree, _root_region)[feature]


def branch_clause(tree: Tree, split: Split, step: Step) -> Clause:
    """`step_clause`, but listing the values of a bool feature instead of excluding them."""
    any_cell, clause = derived(tree, _root_region)[split.feature], step_clause(split, step)
    return clause if any_cell.values is None else intersection([any_cell, clause])


def _root_region(tree: Tree) -> Region:
    """For each feature, the clause that any cell passes. For a bool, it lists both values."""
    bools = frozenset({False, True})
    return {
        f.name: Clause(f.name, values=bools if f.holds == "bool" else None, missing=True)
        for f in tree.features
    }
