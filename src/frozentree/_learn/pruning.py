"""Cutting a grown tree back: by cost-complexity, pessimistically, or against held-out rows."""

import math
from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import Any, Literal, TypeAlias, final

import attrs
import numpy as np

from frozentree._apply.labelled import read_labelled, require_known_labels
from frozentree._apply.routed_rows import arrays_of, stops_of
from frozentree._engine.array_tree import ArrayTree
from frozentree._engine.criteria import CLASS_CRITERIA, row_losses
from frozentree._engine.jit.signatures import Flags, Floats, Ints
from frozentree._engine.kernels.subtree_raising import MARGIN, Confidence, estimated_errors
from frozentree._engine.leaf_values import with_positive_rates
from frozentree._engine.monotonic import constrained_values, is_monotonic, with_constrained_values
from frozentree._engine.node_stats import ClassStats
from frozentree._engine.to_nodes import grafted, nodes_of, to_nodes
from frozentree._learn.evaluate_refit import in_database
from frozentree._learn.options import check_number, chosen
from frozentree._learn.row_sums import ways_up
from frozentree._model.columns import costed
from frozentree._model.errors import OptionError, TreeError
from frozentree._model.nodes import Leaf, Node, probabilities_of
from frozentree._model.rewriting import rewrite
from frozentree._model.stats import TOLERANCE, heaviest
from frozentree._model.tree import Tree, require_tree, trusted_tree, with_true_claims
from frozentree._table.containers import Data
from frozentree._table.typed_table import TypedTable, class_costs

Risk: TypeAlias = Literal["gini", "entropy", "error"] | str
Costs: TypeAlias = Mapping[Any, float] | None


@final
@attrs.frozen
class PruningStep:
    """From `alpha` up to the next step's, `prune` gives a tree of so many leaves and this risk."""

    alpha: float
    leaves: int
    risk: float

    def __str__(self) -> str:
        return f"alpha {self.alpha:.6g}: leaves {self.leaves}, risk {self.risk:.6g}"


def pruning_path(
    tree: Tree, *, risk: Risk = "gini", costs: Costs = None
) -> tuple[PruningStep, ...]:
    """Every tree that `prune` can give, from the largest to a lone leaf.

    >>> from frozentree import cart
    >>> print(*pruning_path(cart([(1, "A"), (2, "A"), (3, "B"), (4, "B")])), sep="\\n")
    alpha 0: leaves 2, risk 0
    alpha 0.5: leaves 1, risk 0.5
    """
    return _path(arrays_of(_prunable(tree, costs)), risk)[0]


def prune(
    tree: Tree,
    alpha: float | None = None,
    *,
    max_leaves: int | None = None,
    risk: Risk = "gini",
    costs: Costs = None,
) -> Tree:
    """The smallest subtree of least `risk + alpha * leaves`, or the largest such within a size.

    Risk is the leaves' mean impurity or error, or their mean loss for regression, so `alpha` is
    scikit-learn's `ccp_alpha`. `costs` defaults to the tree's own.

    >>> from frozentree import cart, leaves
    >>> from frozentree.datasets import penguins
    >>> len(leaves(prune(cart(penguins()), max_leaves=3)))
    3
    """
    check_number("alpha", alpha, 0)
    check_number("max_leaves", max_leaves, 1, whole=True)
    if alpha is None and max_leaves is None:
        raise OptionError("prune needs alpha= or max_leaves=. To choose one from data, use tune.")
    tree = _prunable(tree, costs)
    steps, alphas = _path(arrays_of(tree), risk)
    fitting = next(step.alpha for step in steps if step.leaves <= (max_leaves or math.inf))
    return _cut(tree, alphas <= max(alpha or 0, fitting) * (1 + TOLERANCE))


def prune_pessimistic(tree: Tree, *, confidence: float = 0.25, costs: Costs = None) -> Tree:
    """Cut each split that C4.5's estimate of unseen error says is no better than a leaf.

    A lower `confidence` prunes more. Raising subtrees needs the rows, so only `c45` does that.
    """
    interval, tree = confidence_of(confidence), _prunable(tree, costs)
    if not isinstance(stats := arrays_of(tree).stats, ClassStats):
        raise TreeError("Pessimistic pruning counts errors. For a regression tree, use prune.")
    cost_of_class = class_costs(tree.target)
    counts = stats.counts.costed(cost_of_class)
    nodes = np.column_stack([stats.weights, counts.sums(), counts.greatest()]).tolist()
    errors = [
        estimated_errors(interval, weight, total, total - majority) if total else 0.0
        for weight, total, majority in nodes
    ]
    return _cut_where_no_worse(tree, errors, [0.0] * len(errors), MARGIN * cost_of_class.min())


def prune_reduced_error(
    tree: Tree,
    data: Data,
    y: Any = None,
    *,
    target: str | int | None = None,
    weights: Any = None,
    repeats: Any = None,
    costs: Costs = None,
    memory: int | None = None,
) -> Tree:
    """Cut each split that does no better than a leaf on these rows, which should be held out.

    Stats and predictions stay those of training. A table in DuckDB or Spark must fit in `memory`.
    """
    tree = _prunable(tree, costs)
    if remote := in_database(tree, data, y, target, weights, repeats, memory):
        data = remote.fetch()
    columns, table = read_labelled(tree, data, y, target, weights, repeats)
    require_known_labels(tree, table)
    arrays, stops = arrays_of(tree), stops_of(tree, columns, len(table.y))
    # A row counts at the leaf or default where it stops, and at each split above as if it were cut.
    rows, as_leaf = np.arange(len(stops)), np.zeros(len(arrays))
    loss_of, cut_values = _row_loss(tree, table), _as_leaves(arrays).values
    stopped = np.bincount(stops, loss_of(rows, arrays.values[stops]), len(arrays))
    for nodes, passing in ways_up(arrays, stops, rows):
        np.add.at(as_leaf, nodes, loss_of(passing, cut_values[nodes]))
    return _cut_where_no_worse(tree, as_leaf.tolist(), stopped.tolist(), 0.0)


def _row_loss(tree: Tree, table: TypedTable) -> Callable[[Ints, Floats], Floats]:
    """The function from some of the table's rows and the tree's values for them to their losses."""
    y, weights = table.y, table.row_weights()
    if not (classes := table.target.classes):
        return lambda rows, values: weights[rows] * row_losses(tree.target, y[rows], values)
    costs = weights * table.class_costs()[y]
    in_table = np.array([classes.index(label) for label in tree.target.classes])
    return lambda rows, values: costs[rows] * (y[rows] != in_table[values.astype(np.intp)])


def confidence_of(level: float) -> Confidence:
    check_number("confidence", level, 0)
    if level is None or not 0 < level <= 0.5:
        raise OptionError(f"confidence is above 0 and at most 0.5; got {level}.")
    return Confidence(float(level), -NormalDist().inv_cdf(level))


def _prunable(tree: Tree, costs: Costs) -> Tree:
    """The tree, with the predictions that these costs give if they are new."""
    target = costed(require_tree(tree).target, costs)
    weights = arrays_of(tree).stats.weights
    if np.isnan(weights).any() or not weights[0]:
        raise TreeError("Pruning needs the stats of every node. Count them with refit first.")

    def recosted(node: Node) -> Node:
        if not (isinstance(node, Leaf) and node.stats and node.stats.weight):
            return node
        label = heaviest(probabilities_of(node), target.costs)
        return node if label == node.prediction else attrs.evolve(node, prediction=label)

    if target == tree.target:
        return tree
    edited = rewrite(tree, recosted)
    return trusted_tree(edited.root, edited.features, target)


def _as_leaves(arrays: ArrayTree) -> ArrayTree:
    """What each split predicts once it is cut. If monotonic, it stays within its leaves' range."""
    cut = with_positive_rates(arrays.with_leaf_values(arrays.n_children > 0))
    if not is_monotonic(arrays):
        return cut
    has_answer = (arrays.n_children == 0) | arrays.splits.is_multiway
    values = constrained_values(arrays)
    low = arrays.subtree_sums(np.where(has_answer, values, np.inf), np.minimum)
    high = arrays.subtree_sums(np.where(has_answer, values, -np.inf), np.maximum)
    return with_constrained_values(cut, np.clip(constrained_values(cut), low, high))


def _path(arrays: ArrayTree, risk: Risk) -> tuple[tuple[PruningStep, ...], Floats]:
    """The steps, and the alpha of the step at which each node is cut."""
    criterion = chosen("risk", risk, CLASS_CRITERIA | {"error": None})
    risks = arrays.stats.risks(criterion, class_costs(arrays.target))
    alphas, is_leaf = arrays.alphas(risks), arrays.n_children == 0
    splits = np.flatnonzero(~is_leaf)
    saved = risks[splits] - np.add.reduceat(risks, arrays.first_child[splits])
    order = alphas[splits].argsort(kind="stable")
    steps, alpha, leaves, total = [], 0.0, int(is_leaf.sum()), float(risks[is_leaf].sum())
    for node, gain in zip(splits[order].tolist(), saved[order].tolist(), strict=True):
        if alphas.item(node) > alpha + TOLERANCE * risks.item(node):
            steps.append(PruningStep(alpha, leaves, total))
            alpha = alphas.item(node)
        alphas[node] = alpha
        leaves, total = leaves - arrays.n_children.item(node) + 1, total + gain
    return (*steps, PruningStep(alpha, leaves, total)), alphas


def _cut_where_no_worse(
    tree: Tree, as_leaf: list[float], stopped: list[float], margin: float
) -> Tree:
    """From the leaves up, cut each split whose loss `as_leaf` is within `margin` of its subtree's.

    `stopped` is the loss of the rows that end at each node, as they do at a default.
    """
    arrays, losses, cuts = arrays_of(tree), list(stopped), np.zeros(len(stopped), dtype=bool)
    spans = zip(arrays.first_child.tolist(), arrays.n_children.tolist(), strict=True)
    for at, (first, size) in reversed(list(enumerate(spans))):
        losses[at] += sum(losses[first : first + size])
        if not size or as_leaf[at] <= losses[at] * (1 + TOLERANCE) + margin:
            losses[at], cuts[at] = as_leaf[at], True
    return _cut(tree, cuts)


def _cut(tree: Tree, cuts: Flags) -> Tree:
    """The tree with the marked nodes as leaves. It shares whatever is not cut."""
    arrays = arrays_of(tree)
    kept = arrays.kept(cuts)
    cut = kept[cuts[kept] & (arrays.n_children[kept] > 0)]
    new = to_nodes(_as_leaves(arrays).take(cut, np.zeros_like(cut))) if len(cut) else ()
    root = grafted(arrays, nodes_of(tree), dict(zip(cut.tolist(), new, strict=True)))
    return with_true_claims(trusted_tree(root, tree.features, tree.target))
