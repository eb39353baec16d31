"""The one array form of a tree. Growth returns it, and all that works on whole tables reads it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from frozentree._engine.class_matrix import ClassMatrix
from frozentree._engine.encoding import Encoding, as_matrix, stacked
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Flags, Floats, Ints
from frozentree._engine.kernels import descent
from frozentree._engine.kernels.cost_complexity import Heaps, find_alphas
from frozentree._engine.kernels.descent import Routes, Splits, link_nodes
from frozentree._engine.level_order import first_children, joined_ranges, levels_of, parents_of
from frozentree._engine.node_stats import ClassStats, NodeStats, measure
from frozentree._model.columns import Target
from frozentree._table.typed_columns import Column
from frozentree._table.typed_table import TypedTable, class_costs

ROUTE = Kernel(descent.route)
_BATCH = 128


def new_splits(size: int) -> Splits:
    """Splits of so many nodes, all zero."""
    kinds = np.int32, np.int32, np.int32, bool, bool, float
    return Splits._make(np.zeros(size, kind) for kind in kinds)


@attrs.frozen(eq=False, slots=False, kw_only=True)
class ArrayTree:
    """Nodes level by level, so that siblings are neighbours. There may be several roots.

    Every array but `keys` has an entry for each node, and all are read-only.
    """

    encodings: tuple[Encoding, ...]
    target: Target
    n_children: Ints
    splits: Splits
    """These mean nothing at a leaf."""
    keys: Floats
    """Each split's codes in order, missing last: those that go left, or one for each branch."""
    stats: NodeStats
    """A node whose stats are not known has a weight of NaN."""
    values: Floats
    """The number, or the index of the class, for a row that stops at the node."""
    probabilities: ClassMatrix | None = None
    """Where a node has a row here, it stands in for the node's class shares."""
    nodes: Any = None
    """The frozen node that each came from, if the tree came from nodes."""

    def __attrs_post_init__(self) -> None:
        pending = list(vars(self).values())
        for value in pending:
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            elif hasattr(value, "_fields"):
                pending += value

    def __len__(self) -> int:
        return len(self.n_children)

    @cached_property
    def first_child(self) -> Ints:
        return first_children(self.n_children)

    @property
    def n_roots(self) -> int:
        return int(self.first_child[0])

    @cached_property
    def parents(self) -> Ints:
        """A root is its own parent."""
        return parents_of(self.n_children)

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes of each level below the roots."""
        return levels_of(self.first_child)[1:]

    @cached_property
    def tested(self) -> list[int]:
        """The features that any split tests, as positions in `encodings`."""
        uses = np.bincount(self.splits.feature[self.n_children > 0]).tolist()
        return [at for at, count in enumerate(uses) if count]

    def shares(self) -> ClassMatrix:
        """For each node: its own probabilities, or else its class shares, or else certainty."""
        assert isinstance(self.stats, ClassStats)
        counts, size = self.stats.counts, len(self)
        shares = counts._replace(values=counts.values / counts.sums()[counts.rows])
        certain = ClassMatrix(np.arange(size + 1), self.values.astype(np.int64), np.ones(size))
        return (self.probabilities or shares).or_else(shares).or_else(certain)

    def subtree_sums(self, amounts: Any, add: np.ufunc = np.add) -> Any:
        """For each node, the sum of the amounts at it and below it, or another such reduction."""
        totals = np.array(amounts)
        for level in reversed(self.levels):
            parents = self.parents[level]
            firsts = np.flatnonzero(np.diff(parents, prepend=-1))
            above = parents[firsts]
            totals[above] = add(totals[above], add.reduceat(totals[level], firsts))
        return totals

    def path_sums(self, amounts: Any) -> Any:
        """For each node, the sum of the amounts at it and above it."""
        totals = np.array(amounts)
        for level in self.levels:
            totals[level] += totals.take(self.parents[level], axis=0)
        return totals

    @property
    def depths(self) -> Ints:
        depths: Ints = self.path_sums((np.arange(len(self)) >= self.n_roots).astype(np.int64))
        return depths

    def preorder(self) -> Ints:
        """Each node's position in preorder."""
        sizes = self.subtree_sums(np.ones(len(self), dtype=np.int64))
        steps = sizes.cumsum() - sizes
        steps[self.n_roots :] += 1 - steps[self.first_child[self.parents[self.n_roots :]]]
        places: Ints = self.path_sums(steps)
        return places

    def leaves_in_order(self) -> Ints:
        """The leaves from left to right."""
        leaves = np.flatnonzero(self.n_children == 0)
        return leaves[self.preorder()[leaves].argsort()]

    @cached_property
    def routes(self) -> Routes:
        is_category = np.array([e.feature.kind == "categorical" for e in self.encodings], bool)
        links = np.empty((len(self) + 1) * descent.LINKS, dtype=np.int32)
        routes = Routes(links, np.empty(len(self)), self.keys, False)
        layout = self.splits, self.first_child, self.n_children, is_category
        return routes._replace(has_keys=Kernel(link_nodes)(5 * len(self), *layout, routes))

    def route(self, cells: Floats, starts: Ints | None = None, columns: Ints | None = None) -> Ints:
        """The leaf that each row of codes reaches, or the multiway split that has no branch for it.

        Rows start from the first root unless `starts` says otherwise. See also `as_matrix`.
        """
        nodes = np.zeros(len(cells), np.int32) if starts is None else starts.astype(np.int32)
        matrix, batch = as_matrix(cells, columns), np.empty(_BATCH, dtype=np.int64)
        ROUTE(self.routing_steps(len(nodes)), self.routes, matrix, batch, nodes)
        return nodes % len(self) if nodes.max(initial=0) >= len(self) else nodes

    def routing_steps(self, rows: int) -> int:
        return rows * len(self).bit_length()

    def encode(self, columns: Sequence[Column], rows: int) -> Floats:
        """The codes of the columns that the tree was grown on, for `route`."""
        return stacked([e.codes(c) for e, c in zip(self.encodings, columns, strict=True)], rows)

    def take(self, nodes: Ints, n_children: Ints) -> Self:
        """A tree of these nodes, which go level by level with so many children each."""
        return attrs.evolve(
            self,
            n_children=n_children,
            splits=self.splits.take(nodes),
            stats=self.stats.take(nodes),
            values=self.values[nodes],
            probabilities=self.probabilities and self.probabilities.take(nodes),
            nodes=None if self.nodes is None else self.nodes[nodes],
        )

    def kept(self, cuts: Flags) -> Ints:
        """The nodes that are not below any of those marked."""
        return np.flatnonzero(self.path_sums(cuts.astype(np.int32)) == cuts)

    def cut(self, cuts: Flags) -> Self:
        """The tree with the marked nodes as leaves."""
        kept = self.kept(cuts)
        return self.take(kept, np.where(cuts, 0, self.n_children)[kept])

    def with_children(self, roots: Iterable[int], children: Callable[[int], Sequence[int]]) -> Self:
        """The same nodes with other children. `~node` means that node made into a leaf."""
        order, n_children = list(roots), []
        for node in order:
            n_children.append(len(below := children(node) if node >= 0 else ()))
            order += below
        nodes = np.array(order)
        return self.take(np.where(nodes < 0, ~nodes, nodes), np.array(n_children))

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def with_new_branches(self, cells: Floats, starts: Ints | None = None) -> tuple[Self, Ints]:
        """The tree with a new leaf wherever a row has no branch, and the leaf of each row."""
        stops = self.route(cells, starts)
        if not len(strays := np.flatnonzero(self.n_children[stops])):
            return self, stops
        codes = cells[strays, self.splits.feature[stops[strays]]]
        branches: dict[int, dict[float, int]] = {}
        for split, code in set(zip(stops[strays].tolist(), _missing_last(codes), strict=True)):
            if split not in branches:
                keys = _missing_last(self.keys_of(np.array([split])))
                branches[split] = dict(zip(keys, self.children(split), strict=True))
            branches[split][code] = ~split
        splits, keys = self.splits.take(np.arange(len(self))), _missing_last(self.keys)
        for split, by_key in branches.items():
            splits.first_key[split] = len(keys)
            keys += sorted(by_key)
            splits.last_key[split] = len(keys)
        wider = attrs.evolve(self, splits=splits, keys=np.where(np.isinf(keys), np.nan, keys))
        below = {
            split: [by_key[key] for key in sorted(by_key)] for split, by_key in branches.items()
        }
        wider = wider.with_children(
            range(self.n_roots), lambda at: below.get(at) or self.children(at)
        )
        return wider, wider.route(cells, starts)

    def keys_of(self, splits: Ints) -> Floats:
        """The keys of these splits, one split after another."""
        first, last = self.splits.first_key[splits], self.splits.last_key[splits]
        keys: Floats = self.keys[joined_ranges(first, last - first)]
        return keys

    def with_stats_of(self, table: TypedTable, leaves: Ints) -> Self:
        """The tree with stats and values from a table's targets, given the leaf of each row."""
        by = (table.y, leaves) if table.weights is None else (table.weights, table.y, leaves)
        sizes = np.bincount(leaves, minlength=len(self))
        starts = sizes.cumsum() - sizes
        stats = measure(table, np.lexsort(by), self.n_children, starts, self.subtree_sums(sizes))
        values = stats.values(table.class_costs())
        return attrs.evolve(
            self, target=table.target, stats=stats, values=values, probabilities=None
        )

    def with_leaf_values(self, which: Flags) -> Self:
        """The tree with what the marked nodes would predict as leaves, by their stats alone.

        A split that had no rows follows its first leaf.
        """
        values = np.where(which, self.stats.values(class_costs(self.target)), self.values)
        for at in np.flatnonzero(which & (self.stats.weights == 0))[::-1]:
            values[at] = values[self.first_child[at]]
        shares = self.probabilities and self.probabilities.without(which)
        return attrs.evolve(self, values=values, probabilities=shares)

    def alphas(self, risks: Floats) -> Floats:
        """For each node, the least cost-complexity alpha at which it is a leaf or is cut away."""
        size = len(self)
        heaps = Heaps(risks.copy(), np.empty(size), *np.empty((3, size), dtype=np.int64))
        alphas = np.empty(size)
        Kernel(find_alphas)(5 * size, self.first_child, self.n_children, heaps, alphas)
        return alphas


def _missing_last(codes: Floats) -> list[float]:
    listed: list[float] = np.where(np.isnan(codes), np.inf, codes).tolist()
    return listed
