"""Plain wording: clauses about the values that training saw, and notes on all other values.

An exact clause such as `owns != yes and (age <= 30 or missing)` is mostly about values that may
never occur. Where such values go wherever some ordinary value goes, one note can say so for the
whole tree, and the clause becomes `owns = no and age <= 30`. Otherwise it stays exact.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from frozentree._explain.clauses import (
    Clause,
    intersection,
    is_inclusive,
    present_words,
    without_or_missing,
)
from frozentree._explain.outline import Entry, outline
from frozentree._model.cells import Cell
from frozentree._model.checks import splits_by_feature, tested_values
from frozentree._model.columns import Feature
from frozentree._model.conditions import AtMost
from frozentree._model.nodes import BinarySplit, Split, weight_of
from frozentree._model.stats import outweighs
from frozentree._model.tree import Tree, derived

_LONGER_BY = 4
"""How many more categories a list may name than the exclusion that it replaces."""


class PlainWording(NamedTuple):
    """For some features, the ordinary cells that a missing or an unseen one always goes with."""

    missing: Mapping[str, Clause]
    unseen: Mapping[str, Clause]
    categories: Mapping[str, frozenset[Cell]]
    """The categories of each feature in `unseen`."""

    def shortened(self, clause: Clause) -> Clause:
        """The clause without what the notes say."""
        clause = self._as_list(clause)
        return without_or_missing(clause) if clause.feature in self.missing else clause

    def notes(self) -> list[str]:
        notes = []
        for kind, clauses in ("Missing values", self.missing), ("Unseen categories", self.unseen):
            if words := [present_words(self._as_list(clause)) for clause in clauses.values()]:
                notes.append(f"{kind} count as {'; '.join(words)}.")
        return notes

    def _as_list(self, clause: Clause) -> Clause:
        return as_list(clause, self.categories.get(clause.feature, frozenset()))


def as_list(clause: Clause, categories: frozenset[Cell]) -> Clause:
    """A clause that lists the categories that pass, in place of one that excludes the others.

    The clause is returned as it is if the list would be much longer.
    """
    if not clause.excluded or len(categories) > len(clause.excluded) * 2 + _LONGER_BY:
        return clause
    passing = categories - clause.excluded
    return Clause(clause.feature, values=passing, missing=clause.missing) if passing else clause


def plain_wording(tree: Tree) -> PlainWording:
    """The wording of the whole tree, which its rules share."""
    return derived(tree, _whole_wording)


def _whole_wording(tree: Tree) -> PlainWording:
    return wording_of(tree, list(outline(tree, None)))


def wording_of(tree: Tree, entries: Sequence[Entry]) -> PlainWording:
    """The wording of the branches in an outline."""
    splits = splits_by_feature(entry.node for entry in entries if not entry.hidden)
    branches: dict[str, list[Clause]] = {}
    for clause in filter(None, (entry.cells for entry in entries)):
        branches.setdefault(clause.feature, []).append(clause)
    features = {feature.name: feature for feature in tree.features}
    missing, unseen, categories = {}, {}, {}
    for name, own in splits.items():
        feature, known = features[name], frozenset(features[name].categories)
        if not _is_plain(feature, own):
            continue
        if known and feature.holds != "bool":
            # An unseen category takes every branch that does not list its categories.
            with_unseen = _common_cells([c for c in branches[name] if c.values is None], known)
            if with_unseen is None:
                continue
            unseen[name], categories[name] = with_unseen, known
        if not any(map(_shows_missing_values, own)):
            with_missing = _common_cells([c for c in branches[name] if c.missing], known)
            if with_missing is not None:
                missing[name] = with_missing
    return PlainWording(missing, unseen, categories)


def _is_plain(feature: Feature, splits: Sequence[Split]) -> bool:
    """Whether all the splits are thresholds, or all divide known categories in two."""
    binary = [split for split in splits if isinstance(split, BinarySplit)]
    if len(binary) < len(splits):
        return False
    if feature.kind == "numeric":
        return all(isinstance(split.condition, AtMost) for split in binary)
    known = {*feature.categories, None}
    return feature.holds == "bool" or all(known.issuperset(tested_values(s)) for s in binary)


def _common_cells(branches: Sequence[Clause], known: frozenset[Cell]) -> Clause | None:
    """The ordinary cells that take all these branches, if there are any."""
    common = intersection(branches)
    if is_inclusive(common) or (common.excluded and known - common.excluded):
        return common
    return None


def _shows_missing_values(split: Split) -> bool:
    """Whether a split shows that training saw missing values, which its clauses should then name.

    A threshold that saw none sends them to its heavier side, or to the right on a tie.
    """
    match split:
        case BinarySplit(_, AtMost(_, missing_goes_left), left, right):
            return missing_goes_left != outweighs(weight_of(left), weight_of(right))
    return None in tested_values(split)
