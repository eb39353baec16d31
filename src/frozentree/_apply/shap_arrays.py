"""The Shapley values of a whole table, as arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from frozentree._apply.leaf_ids import ids_by_node
from frozentree._apply.predicting import probabilities
from frozentree._apply.routed_rows import (
    arrays_of,
    reader_of,
    stops_of,
    tested_codes,
    tested_columns,
)
from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.encoding import as_matrix, stacked
from frozentree._engine.jit import policy
from frozentree._engine.jit.policy import Kernel
from frozentree._engine.jit.signatures import Floats, Ints
from frozentree._engine.kernels.tree_shap import Branches, PathState, Quadrature, add_shap_values
from frozentree._model.stats import lacking_stats
from frozentree._model.tree import Tree, derived
from frozentree._table.containers import Data, raw_table
from frozentree._threads import ThreadPool

_KERNEL = Kernel(add_shap_values)
_BATCH_ROWS, _TRAIL_CELLS, _JOB_STEPS, _JOB_CELLS = 128, 2**21, 2**23, 2**17


class _Plan(NamedTuple):
    """All that does not depend on the rows. An output is a class's probability, or the number."""

    branches: Branches
    """Every branch, with no values yet."""
    bases: Floats
    outputs: list[tuple[Ints, Floats]]
    """The branches below which each output is not always 0, and their values.

    The first of two classes is left out if it only mirrors the second.
    """
    rule: Quadrature


def attributions(tree: Tree, data: Data) -> tuple[Floats, Floats]:
    """The values by row, feature and output, and the base value of each output."""
    plan, arrays, readers = derived(tree, _plan), arrays_of(tree), reader_of(tree).cells
    table = raw_table(data, keep_blank=True)
    columns, rows = tested_columns(tree, table), table.height
    shape = len(plan.bases), len(tree.features)
    if not readers or not rows:
        return np.zeros((*shape, rows)).T, plan.bases
    if arrays.splits.is_multiway.any():
        stops_of(tree, columns, rows)  # This refuses the rows that the tree has no answer for.
    codes, places = tested_codes(tree, columns)

    levels, points = int(plan.branches.depths.max()) + 1, len(plan.rule.points)
    size = max(min(_BATCH_ROWS, _TRAIL_CELLS // (levels * points), rows), 1)
    row_steps = 1 + 2 * points * sum(len(kept) for kept, _ in plan.outputs)
    job_rows = size * max(min(_JOB_STEPS // row_steps, _JOB_CELLS // len(codes)) // size, 1)
    mirrored, padded = len(plan.bases) - len(plan.outputs), rows + -rows % size
    values = np.zeros((*shape, padded))

    def explain_rows(_: int, first: int) -> None:
        last = min(first + job_rows, padded)
        own_rows = np.arange(first, last).clip(max=rows - 1)  # The last row fills the last batch.
        matrix = as_matrix(stacked([column[own_rows] for column in codes], last - first), places)
        latest, batch = np.zeros(shape[1], dtype=np.int64), np.empty(size, dtype=np.int64)
        common = plan.rule, _trail(levels, size, points), latest, batch, first, last
        for out, (kept, answers) in zip(values[mirrored:], plan.outputs, strict=True):
            branches = Branches._make([*(field[kept] for field in plan.branches[:-1]), answers])
            steps = 2 * points * len(kept) * (last - first)
            _KERNEL(steps, arrays.routes, matrix, branches, *common, out.ravel())

    with ThreadPool(None if policy.prepare([_KERNEL], rows * row_steps) else 1) as pool:
        pool.map(explain_rows, range(0, rows, job_rows))
    if mirrored:
        values[0] -= values[1]
    values.flags.writeable = False
    return values.T[:rows], plan.bases


def _trail(levels: int, rows: int, points: int) -> PathState:
    return PathState(
        branches=np.ones(levels, dtype=np.int64),
        earlier=np.ones(levels, dtype=np.int64),
        shares=np.ones(levels),
        passes=np.ones(levels * rows),
        taken=np.ones(levels * rows, dtype=np.int32),
        products=np.ones(levels * points * rows),
        sums=np.ones(levels * points * rows),
    )


def _plan(tree: Tree) -> _Plan:
    arrays = arrays_of(tree)
    shares, is_split, size = _shares(arrays), arrays.n_children > 0, len(arrays)
    # A default is one more branch of its split, which none of the weight took.
    multiway = np.flatnonzero(is_split & arrays.splits.is_multiway)
    preorder = arrays.preorder()
    order = np.append(2 * preorder[1:], 2 * preorder[multiway] + 1).argsort()
    nodes = np.append(np.arange(1, size), size + multiway)[order]
    sources, is_default = nodes % size, nodes >= size
    parents = np.where(is_default, sources, arrays.parents[sources])
    positions = np.zeros(len(arrays.encodings), dtype=np.int64)
    positions[arrays.tested] = [reader.position for reader in reader_of(tree).cells]
    branches = Branches(
        nodes=nodes,
        depths=arrays.depths[parents] + 1,
        is_split=(is_split[sources] & ~is_default).astype(np.int64),
        features=positions[arrays.splits.feature[parents]],
        shares=shares[sources] * ~is_default,
        values=np.empty(0),
    )
    has_answer, bases, outputs = derived(tree, ids_by_node) >= 0, [], []
    for answers in _answers(tree):
        means = np.where(is_split, 0.0, answers)
        for level in reversed(arrays.levels):
            np.add.at(means, arrays.parents[level], shares[level] * means[level])
        answers = np.where(has_answer, answers, means)
        matters = arrays.subtree_sums(answers != 0, np.logical_or)
        kept = np.flatnonzero(matters[sources])
        bases.append(means[0])
        outputs.append((kept, np.where(branches.is_split, 0.0, answers[sources])[kept]))
    if len(bases) == 2 and np.abs(derived(tree, probabilities).sums() - 1).max() < 1e-15:
        del outputs[0]
    most_features = min(len(arrays.levels), len(arrays.tested))
    points, weights = np.polynomial.legendre.leggauss(max((most_features + 1) // 2, 1))
    return _Plan(branches, np.array(bases), outputs, Quadrature((points + 1) / 2, weights / 2))


def _answers(tree: Tree) -> Iterator[Floats]:
    """For each output, its value for a row that stops at each node."""
    arrays = arrays_of(tree)
    if not tree.target.classes:
        yield arrays.values
        return
    matrix = derived(tree, probabilities)
    nodes = matrix.rows
    for label in range(len(tree.target.classes)):
        entries = matrix.classes == label
        yield np.bincount(nodes[entries], matrix.values[entries], len(arrays))


def _shares(arrays: ArrayTree) -> Floats:
    """Each node's share of its own and its siblings' weight. If they have none, they are equal."""
    weights, parents = arrays.stats.weights[1:], arrays.parents[1:]
    if np.isnan(weights).any():
        raise lacking_stats("SHAP values")
    weights = weights + (np.bincount(parents, weights)[parents] == 0)
    return np.append(1.0, weights / np.bincount(parents, weights)[parents])
