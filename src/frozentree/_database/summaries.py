"""A few weighted rows that score and refit a tree just as the whole table would.

A leaf is reached by a range or a set of values in each column, so the least value of each column
among its rows makes a row that reaches it too. That row stands for the leaf.
"""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import attrs
import numpy as np
import pyarrow as pa

from frozentree._apply.evaluation import Evaluation, evaluation_of
from frozentree._apply.labelled import read_labelled
from frozentree._apply.refitting import refitted_tree
from frozentree._database.histograms import MOMENTS, OFFSET, Extent, offset_sql, target_extents
from frozentree._database.large_table import (
    LABEL,
    LEAF,
    MOST_GROUPS,
    PREFIX,
    WEIGHT,
    LargeTable,
    without_row_numbers,
)
from frozentree._database.sources import Arrow
from frozentree._model.cell_reader import CellReader
from frozentree._model.errors import DataError
from frozentree._model.messages import shown
from frozentree._model.nodes import Leaf, MultiwaySplit, Node
from frozentree._model.reading import RowReader
from frozentree._model.rewriting import with_parts
from frozentree._model.tree import Tree, derived, trusted_tree
from frozentree._model.walking import fold, leaves


def evaluate_large(tree: Tree, large: LargeTable) -> Evaluation:
    with without_row_numbers():
        summary = summary_of(large, tree, _unseen_tests(large, tree))
        found = evaluation_of(tree, read_labelled(tree, summary, None, LABEL, WEIGHT))
    if tree.target.classes:
        return found
    # This is the one score that the leaves' means and variances do not give.
    [mae] = large.routed(tree, {}).totals(f"SUM({WEIGHT} * ABS({LABEL} - {LEAF})) / SUM({WEIGHT})")
    return attrs.evolve(found, scores={**found.scores, "mae": mae})


def _unseen_tests(large: LargeTable, tree: Tree) -> list[str]:
    """For each tested feature with categories, the condition that a cell is none of them."""
    tests, literals = [], large.source.dialect.literals
    for cell in derived(tree, RowReader).cells:
        if cell.categories:
            # The SQL tells apart only the values that are tested.
            every = CellReader(tree.features[cell.position], tested={*cell.categories, None})
            tests.append(
                f"COALESCE({large.read(every)} NOT IN ({literals(cell.categories)}), FALSE)"
            )
    return tests


def refit_to_summary(tree: Tree, summary: Arrow, costs: Mapping[Any, float] | None = None) -> Tree:
    with without_row_numbers():
        return refitted_tree(tree, read_labelled(tree, summary, None, LABEL, WEIGHT), costs)


def summary_of(large: LargeTable, tree: Tree, apart: Sequence[str] = ()) -> Arrow:
    """A row for each leaf and label, or if that is too many, two for each leaf.

    It has the tested columns, `LABEL`, `WEIGHT`, and as `LEAF` the leaf's position from the left.
    Rows that differ in any of the conditions `apart` are kept apart.
    """
    source, names = large.source, [cell.name for cell in derived(tree, RowReader).cells]
    aliases = {name: f"{PREFIX}{at}" for at, name in enumerate(names)}
    numbered, defaults, size = _numbered(tree)
    flags = {f"{PREFIX}apart_{at}": test for at, test in enumerate(apart)}
    routed = large.routed(numbered, {aliases[name]: source.quoted(name) for name in names} | flags)
    # Each category that has no branch is kept apart, since refitting gives it one.
    strays = {
        f"{PREFIX}stray_{at}": f"CASE WHEN {LEAF} IN ({', '.join(ends)}) THEN {aliases[name]} END"
        for at, (name, ends) in enumerate(defaults.items())
    } | {name: name for name in flags}
    kept = {name: name for name in (LEAF, LABEL, WEIGHT, *aliases.values())}
    asked = {alias: f"MIN({alias})" for alias in aliases.values()} | {WEIGHT: f"SUM({WEIGHT})"}
    keys = [LEAF, *strays]
    if tree.target.classes or _has_few_targets(large, size):
        groups = routed.select(kept | strays).grouped([*keys, LABEL], asked)
        found = groups.ordered(*keys, LABEL).fetch()
    elif tree.target.loss != "squared_error":
        raise DataError(
            f"A tree with the loss {shown(tree.target.loss)} needs each leaf's different targets, "
            f"and those in {source.name} are too many to fetch. Raise memory=, or round them."
        )
    else:
        extents = target_extents(routed, size)
        rows = routed.select(kept | strays | {OFFSET: offset_sql(routed, extents)})
        found = _in_halves(rows.grouped(keys, asked | MOMENTS).ordered(*keys).fetch(), extents)
    return found.select(list(kept)).rename_columns([LEAF, LABEL, WEIGHT, *names])


def _has_few_targets(large: LargeTable, leaves: int) -> bool:
    """Whether one query can return a row for each leaf and target."""
    if large.rows <= MOST_GROUPS:
        return True
    [targets] = large.source.totals(f"APPROX_COUNT_DISTINCT({large.label})")
    return bool(leaves * targets <= MOST_GROUPS)


def _in_halves(groups: Arrow, extents: Sequence[Extent]) -> Arrow:
    """Each group as two rows of half its weight, a standard deviation either side of its mean."""
    centres, scales = np.array([(e.centre, e.scale) for e in extents])[groups[LEAF].to_numpy()].T
    weight, total, squares = (groups[name].to_numpy() for name in (WEIGHT, "offsets", "squares"))
    mean = total / weight
    deviation = np.sqrt(np.abs(squares / weight - mean**2))
    y = np.concatenate([centres + (mean + side * deviation) / scales for side in (-1, 1)])
    halves = groups.drop(WEIGHT).append_column(WEIGHT, [weight / 2])
    return pa.concat_tables([halves, halves]).append_column(LABEL, [y])


def _numbered(tree: Tree) -> tuple[Tree, dict[str, list[str]], int]:
    """The tree that predicts each leaf's position, with the multiway defaults numbered after those.

    It comes with the defaults' numbers for each feature, and the count of all the numbers.
    """
    ends, others = count(), count(len(leaves(tree)))
    defaults: dict[str, list[str]] = {}

    def numbered(node: Node, below: tuple[Node, ...]) -> Node:
        if isinstance(node, MultiwaySplit):
            defaults.setdefault(node.feature, []).append(str(number := next(others)))
            below += (Leaf(number),)
        return with_parts(node, below, None) if below else Leaf(next(ends))

    return trusted_tree(fold(tree, numbered), tree.features, tree.target), defaults, next(others)
