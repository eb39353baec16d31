"""What every learner does: read the table, keep the splits of `start`, and finish the tree."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from frozentree._apply.refitting import refitted
from frozentree._database.remote_table import fetched
from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.criteria import CLASS_CRITERIA
from frozentree._engine.from_nodes import from_nodes
from frozentree._engine.growing import Grower
from frozentree._engine.jit.signatures import Ints
from frozentree._engine.jit.user_function import UserFunction
from frozentree._engine.kernels.structs import (
    MULTIWAY,
    ONE_VS_REST,
    SUBSETS,
    Criterion,
    SearchOptions,
)
from frozentree._engine.leaf_values import constrained, is_constrained
from frozentree._engine.packing import pack, ranges_of
from frozentree._engine.to_nodes import grafted, to_nodes, to_tree
from frozentree._learn.constraining import require_sorted_classes, with_classes, with_constraints
from frozentree._learn.options import Options, check_options, chosen
from frozentree._model.cell_reader import CellReader
from frozentree._model.checks import checked_features, distinct_nodes
from frozentree._model.columns import Target
from frozentree._model.errors import DataError, OptionError
from frozentree._model.losses import LOSS_NAMES, Quantile
from frozentree._model.nodes import Node
from frozentree._model.reading import RowReader
from frozentree._model.stats import TOLERANCE
from frozentree._model.tree import Tree, trusted_tree
from frozentree._model.walking import depth, root_of
from frozentree._table.containers import Data, raw_table
from frozentree._table.raw_columns import Coded
from frozentree._table.review import warn_of_reversed_directions
from frozentree._table.roles import assign_roles, column_name, stated_kinds
from frozentree._table.typed_columns import ReadOptions
from frozentree._table.typed_table import TypedTable, read_table
from frozentree._threads import ThreadPool

SPLITS = {"multiway": MULTIWAY, "one_vs_rest": ONE_VS_REST, "subsets": SUBSETS}


def scoring(name: str, **others: Criterion) -> tuple[Criterion, SearchOptions]:
    """What `criterion=` names. Gain ratio is entropy, with another way to rank the columns."""
    criteria = CLASS_CRITERIA | {"gain_ratio": CLASS_CRITERIA["entropy"], **others}
    if name not in tuple(criteria) and (name in LOSS_NAMES or isinstance(name, Quantile)):
        raise OptionError(f"criterion={name!r} is for amounts, not classes. Use regression_tree.")
    search = SearchOptions(ratio_power=float(name == "gain_ratio"))
    return chosen("criterion", name, criteria), search


def table_for(
    data: Data,
    y: Any,
    options: Options,
    reading: ReadOptions,
    only: str | int | None = None,
    *,
    step: bool = False,
    **per_row: Any,
) -> TypedTable:
    """`only` is a feature to read without the others. A textbook `step` may be given pure rows.

    `per_row` is `tune`'s groups and time.
    """
    check_options(options)
    table, get = raw_table(fetched(data, y, {**options, **per_row})), options.get
    roles = assign_roles(table, y, {**options, **per_row})
    if 0 < (options.get("min_leaf") or 0) < 1 and not {"weights", "repeats"} & roles.per_row.keys():
        raise OptionError(
            f"min_leaf={get('min_leaf')} would have no effect: it is a weight, not a share, and "
            "each of these rows weighs 1. Give a number of rows."
        )
    kinds = stated_kinds(roles, get("categorical"), get("numeric"), get("ignore"))
    if only is not None:
        only = column_name("column", only, list(roles.features))
        kinds |= {name: "unused" for name in roles.features if name != only}
    roles = roles._replace(target_is_assumed=roles.target_is_assumed and not step, only=only)
    start = {
        reader.name: reader
        for reader in _readers_of(options.get("start"), roles.features)
        if kinds.get(reader.name, reader.kind) == reader.kind
    }
    typed = read_table(table, roles, kinds, reading, start, options.get("threads"))
    typed = with_classes(typed, options.get("classes"))
    if options.get("monotonic") and len(typed.target.classes) == 2:
        require_sorted_classes(typed.target, roles.target, options.get("classes"))
    typed = typed.with_costs(options.get("costs"))
    typed = with_constraints(typed, options.get("monotonic"), get("categorical"))
    warn_of_reversed_directions(typed.columns, typed.target, typed.y, typed.weights, typed.repeats)
    return typed


def _readers_of(start: Node | Tree | None, names: Iterable[str]) -> list[CellReader]:
    """How `start` reads each column whose type it settles."""
    if start is None:
        return []
    root = root_of(start)
    features = checked_features(distinct_nodes(root), names)
    if isinstance(start, Tree):
        return RowReader(start).cells
    readers = RowReader(trusted_tree(root, features, Target(""))).cells
    return [reader for reader in readers if reader.tested - {None}]


def limited(search: SearchOptions, options: Options) -> SearchOptions:
    max_depth, min_leaf = options.get("max_depth"), options.get("min_leaf")
    return search._replace(
        max_depth=search.max_depth if max_depth is None else min(int(max_depth), search.max_depth),
        min_leaf=search.min_leaf if min_leaf is None else float(min_leaf),
        min_gain=float(options.get("min_gain") or 0),
    )


def with_relative_weights(table: TypedTable) -> TypedTable:
    """The weights scaled to average 1, so that only rows and their repeats count as evidence."""
    if table.weights is None:
        return table
    repeats = np.ones(len(table.y)) if table.repeats is None else table.repeats
    if (mean := repeats.mean()) < 0.25:
        raise DataError(
            f"repeats= counts rows, but these average {mean:.3g}, which is too little evidence to "
            "split on. To say how much each row matters, use weights=."
        )
    weights = table.weights / math.fsum(table.weights) * math.fsum(repeats)
    if np.allclose(weights, repeats, rtol=TOLERANCE, atol=0):
        return table._replace(weights=table.repeats)
    return table._replace(weights=np.maximum(weights, 1e-100))


@contextmanager
def progress_bar(options: Options, total: int, unit: str) -> Iterator[Callable[[int], Any] | None]:
    if not options.get("progress"):
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=unit) as bar:
        yield bar.update
        bar.update(total - bar.n)


class Start:
    """Where growth starts: at one root, or at each leaf of `start=` that any row reaches.

    `root_of_row` and `depths` number those roots from left to right. `kept` is `start` refitted to
    the table, and `reached` has the nodes of those leaves in it.
    """

    def __init__(self, table: TypedTable, options: Options) -> None:
        self.table, self.kept = table, None
        self.root_of_row: Ints = np.zeros(len(table.y), dtype=np.int64)
        self.depths: Ints = np.zeros(1, dtype=np.int64)
        self.reached: Ints = np.zeros(1, dtype=np.int64)
        leaves, most = 1, options.get("max_leaves")
        if (start := options.get("start")) is not None:
            self.kept, stops = _refitted_start(root_of(start), table, options.get("max_depth"))
            ends = self.kept.leaves_in_order()
            leaves, self.reached = len(ends), ends[self.kept.stats.weights[ends] > 0]
            numbers = np.zeros(len(self.kept), dtype=np.int64)
            numbers[self.reached] = range(len(self.reached))
            self.root_of_row, self.depths = numbers[stops], self.kept.depths[self.reached]
        if most is not None and leaves > most:
            raise OptionError(f"start has {leaves} leaves on this table, over max_leaves={most}.")
        self.spare_leaves = None if most is None else int(most) - leaves

    def finished(self, grown: ArrayTree) -> Tree:
        """The whole tree, given what grew from each root."""
        if self.kept is None:
            return to_tree(constrained(grown), self.table.features)
        new = dict(zip(self.reached.tolist(), to_nodes(grown), strict=False))
        root = grafted(self.kept, to_nodes(self.kept), new)
        tree = trusted_tree(root, self.table.features, self.table.target)
        if not is_constrained(grown):
            return tree
        whole = from_nodes(tree)
        return to_tree(constrained(whole.with_leaf_values(whole.n_children > 0)), tree.features)


def _refitted_start(
    start: Node, table: TypedTable, max_depth: int | None
) -> tuple[ArrayTree, Ints]:
    if max_depth is not None and depth(start) > max_depth:
        raise OptionError(f"start has depth {depth(start)}, over max_depth={max_depth}.")
    features = checked_features(distinct_nodes(start), table.features)
    return refitted_to(trusted_tree(start, features, table.target), table)


def refitted_to(tree: Tree, table: TypedTable) -> tuple[ArrayTree, Ints]:
    """The tree's splits with the stats of a training table, and the leaf of each row."""
    columns = {
        c.feature.name: Coded(list(c.levels), c.values) if c.levels else c.values
        for c in table.columns
    }
    return refitted(tree, columns, table)


def grow(
    start: Start,
    criterion: Criterion,
    splits: int,
    search: SearchOptions,
    options: Options,
    averaged: Ints | None = None,
    impurity: UserFunction | None = None,
) -> ArrayTree:
    """A tree from each root. `averaged` marks the columns in C4.5's average gain, if not all."""
    table, roots = start.table, ranges_of(start.root_of_row, start.depths)[1]
    with (
        ThreadPool(options.get("threads")) as pool,
        progress_bar(options, len(table.y), "row") as report,
    ):
        packed = pack(table, splits, pool, start.root_of_row)
        packed = packed if averaged is None else packed._replace(averaged=averaged)
        grower = Grower(packed, criterion, limited(search, options), pool, report, impurity)
        return grower.grow(roots, start.spare_leaves)
