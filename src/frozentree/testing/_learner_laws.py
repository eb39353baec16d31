"""Laws 1 to 6 and 12, which hold a learner to its recipe on one table."""

import math
from fractions import Fraction
from typing import Any

from frozentree._model.cells import Cell
from frozentree._model.columns import Feature
from frozentree._model.conditions import Equals, OneOf
from frozentree._model.nodes import Leaf
from frozentree._model.walking import Path, leaves
from frozentree.reference.brute_force import best_tree, leaf_loss
from frozentree.reference.candidates import (
    CART,
    CandidateSplit,
    Conditions,
    Recipe,
    allowed_splits,
    conditions,
    constrained,
)
from frozentree.reference.examples import (
    TIE,
    Exact,
    Example,
    Examples,
    at_least,
    by_label,
    partition,
    values,
    weight,
)
from frozentree.reference.impurity import leaf, mean, tie_slack, total_loss
from frozentree.testing._comparing import (
    answers_close,
    column_difference,
    describe,
    first_difference,
    nodes_close,
    nodes_equal,
    rounding_error,
    stats_close,
)
from frozentree.testing._learner_runs import Learner, LearnerRun, fail, grow
from frozentree.testing._table_strategies import Table

_EXACT_SUBSETS = 10
"""Up to this many categories, a learner must find the best of all subsets."""
_CONCAVE = ("gini", "entropy", "gain_ratio")
_MOST_COPIES = 5
"""Law 4 lowers a greater weight to this, so that the table of copies stays small."""


def error_is_least(learner: Learner, table: Table, recipe: Recipe = CART) -> None:
    """Law 1: no tree fits the training rows better. It asks nothing of a monotonic recipe.

    Under limits, each leaf gives the best answer for its rows. A node may not be left as a leaf if
    the limits allow some splits of it, and every one of them would lower the error.
    """
    run = LearnerRun.of(1, learner, table, recipe)
    if recipe.monotonic:
        return
    for path, node, examples in run.reached():
        if not isinstance(node, Leaf):
            continue
        least = sum(leaf_loss(group, recipe) for group in _finest_groups(examples, recipe))
        error, slack = _error(examples, node.prediction, recipe)
        must_be_exact = not least and not _has_limits(recipe)
        if error > least + (0 if must_be_exact else slack):
            problem = f"has an error of {float(error):g}, where {float(least):g} is possible"
            run.fail(path, node, problem)
        splits = _splits_that_fit(run, path, examples)
        errors = [sum(leaf_loss(part, recipe) for part in split.parts) for split in splits]
        if errors and max(errors) + slack < error:
            better = f"{describe(splits[0])} is allowed, and leaves {float(errors[0]):g}"
            run.fail(path, node, f"has an error of {float(error):g}, but {better}")


def _has_limits(recipe: Recipe) -> bool:
    return recipe != Recipe(recipe.criterion, recipe.splits)


def _finest_groups(examples: Examples, recipe: Recipe) -> list[Examples]:
    """The groups of equal rows, if the recipe lets each have a leaf, and otherwise one group."""
    groups: dict[tuple[Cell, ...], list[Example]] = {}
    for example in examples:
        groups.setdefault(tuple(example.cells.values()), []).append(example)
    has_zero_rate = recipe.loss == "poisson" and not all(map(mean, groups.values()))
    return [examples] if _has_limits(recipe) or has_zero_rate else list(groups.values())


def _splits_that_fit(run: LearnerRun, path: Path, examples: Examples) -> list[CandidateSplit]:
    """The splits that could replace a leaf, or none if a learner may have reason to make none."""
    recipe, most = run.recipe, run.recipe.max_leaves
    # A learner may pass over a multiway split that has too many branches for `max_leaves`.
    is_full = most is not None and (recipe.splits == "multiway" or len(leaves(run.tree)) >= most)
    if is_full or len(path) == recipe.max_depth:
        return []
    splits = [s for f in run.features.values() for s in _required_splits(run, examples, f)]
    enough = recipe.min_gain + 2 * tie_slack(examples, recipe.criterion)
    return splits if any(split.gain > enough for split in splits) else []


def _error(examples: Examples, answer: Any, recipe: Recipe) -> tuple[Exact, Fraction]:
    """The answer's error, and how much of it ties and rounding can explain."""
    if not (loss := recipe.loss):
        return weight([e for e in examples if e.target != answer]), TIE * weight(examples)
    given, noise = Fraction(answer), Fraction(rounding_error(answer))
    error = total_loss(examples, given, loss)
    rounding = total_loss([Example({}, given, weight(examples))], given + noise, loss)
    return error, TIE * error + rounding


def splits_are_best(learner: Learner, table: Table, recipe: Recipe = CART) -> None:
    """Law 2: no allowed split scores higher than the one made. Any of the tied best will do."""
    run = LearnerRun.of(2, learner, table, recipe)
    criterion = run.recipe.criterion
    for path, node, examples in run.reached():
        if isinstance(node, Leaf):
            continue
        made = run.scored(node, examples)
        if len(made.parts) < 2:
            run.fail(path, node, "separates no rows")
        if criterion == "poisson" and not all(map(mean, made.parts)):
            run.fail(path, node, "has a branch whose targets are all 0")
        # Ties are broken twice, within a column and then between columns, so the slack doubles.
        slack = 2 * tie_slack(examples, criterion)
        for feature in run.features.values():
            if not (rival := _column_best(run, examples, feature, slack)):
                continue
            if feature.name == node.feature:  # Within a column gain decides, even under gain ratio.
                own, other = made.gain, rival.gain
            elif _has_many_subsets(examples, feature, recipe):
                # A search may find more gain than the rival, at a lower ratio. But two branches
                # have at most one bit of split information, so its score is at least this gain.
                own, other = made.score(criterion), rival.gain
            else:
                own, other = made.score(criterion), rival.score(criterion)
            if other > own + slack:
                scores = f"scores {float(own):.12g}, but {describe(rival)} scores"
                run.fail(path, node, f"{scores} {float(other):.12g}")


def _column_best(
    run: LearnerRun, examples: Examples, feature: Feature, slack: Fraction
) -> CandidateSplit | None:
    """A column's split of greatest gain. Of several that tie, it is the one that scores lowest."""
    recipe = run.recipe
    options = _required_splits(run, examples, feature)
    best = max(options, key=lambda split: split.gain, default=None)
    if best is None or recipe.criterion != "gain_ratio":
        return best
    tied = [split for split in options if split.gain >= best.gain - slack / 2]
    return min(tied, key=lambda split: split.score(recipe.criterion))


def _required_splits(run: LearnerRun, examples: Examples, feature: Feature) -> list[CandidateSplit]:
    """The splits of one column that the recipe allows, and that a learner must try."""
    tried = _required_conditions(examples, feature, run.recipe)
    allowed = allowed_splits(examples, feature.name, tried, run.recipe)
    return list(constrained(allowed, feature, run.tree.target))


def _has_many_subsets(examples: Examples, feature: Feature, recipe: Recipe) -> bool:
    is_grouped = (recipe.splits, feature.kind) == ("subsets", "categorical")
    return is_grouped and len(values(examples, feature.name)) > _EXACT_SUBSETS


def _required_conditions(examples: Examples, feature: Feature, recipe: Recipe) -> Conditions:
    """The conditions that a learner must try: all, unless a column has too many subsets."""
    if not _has_many_subsets(examples, feature, recipe):
        return conditions(examples, feature, recipe.splits)
    seen = values(examples, feature.name)
    groups = dict(zip(seen, partition(examples, feature.name, None), strict=True))
    sortable = (
        recipe.criterion == "squared_error"
        or (recipe.criterion == "poisson" and all(map(mean, groups.values())))
        or (recipe.criterion in _CONCAVE and len(by_label(examples, weight)) <= 2)
    )
    if not (sortable and at_least(min(map(weight, groups.values())), recipe.min_leaf)):
        return map(Equals, seen)

    # Breiman's theorem: some best group is a run of the categories, sorted by mean or class share.
    def sort_key(value: Cell) -> Fraction:
        if recipe.regression:
            return mean(groups[value])
        share = by_label(groups[value], weight).get(examples[0].target, 0)
        return Fraction(share, weight(groups[value]))

    seen.sort(key=sort_key)
    return (OneOf(seen[:size]) for size in range(1, len(seen)))


def tree_is_repeatable(learner: Learner, table: Table, **others: Learner) -> None:
    """Law 3: the tree is `==` whatever the order of the rows, and from each of the `others`.

    The others are the same learner by another route: a dataframe, say, or more threads.
    """
    first = grow(learner, table)
    trees = {f"With {name}": grow(other, table) for name, other in others.items()}
    places = range(len(table.rows))
    orders = {
        "reversed": places[::-1],
        "interleaved": [*places[1::2], *places[::2]],
        "sorted": sorted(places, key=lambda at: repr(table.rows[at])),
    }
    for name, order in orders.items():
        weights = None if table.weights is None else [table.weights[at] for at in order]
        reordered = Table([table.rows[at] for at in order], weights)
        trees[f"With the rows {name}"] = grow(learner, reordered)
    for change, tree in trees.items():
        if tree == first:
            continue
        where = first_difference(first, tree, nodes_equal)
        if where and not first_difference(first, tree, nodes_close):
            where += " That is only rounding, which statistics.mean and math.fsum avoid."
        fail(3, f"{change}: {where or column_difference(first, tree)}", table)


def weights_are_repeats(learner: Learner, table: Table, recipe: Recipe = CART) -> None:
    """Law 4: a weight of k is k copies, and scale changes no split. It needs a table's weights."""
    if table.weights is None:
        return
    times = [min(math.ceil(each), _MOST_COPIES) for each in table.weights]
    whole = Table(table.rows, times)
    copies = Table([row for row, k in zip(table.rows, times, strict=True) for _ in range(k)])
    if where := first_difference(grow(learner, whole), grow(learner, copies), nodes_close):
        fail(4, f"With copies in place of weights: {where}", whole)
    if recipe.min_leaf:  # That limit is a weight, so scale matters.
        return
    for factor in 0.1, 3:
        scaled = Table(table.rows, [each * factor for each in table.weights])
        if where := first_difference(grow(learner, table), grow(learner, scaled), answers_close):
            fail(4, f"With every weight times {factor}: {where}", table)


def only_order_matters(learner: Learner, table: Table, recipe: Recipe = CART) -> None:
    """Law 5: stretching the numeric columns, in order, moves no row to another node."""
    before = LearnerRun.of(5, learner, table, recipe)
    columns = [list(column) for column in zip(*table.rows, strict=True)]
    for feature, column in zip(before.tree.features, columns, strict=False):
        if feature.kind == "numeric":
            # Adding a half keeps the column from being read as whole-number categories.
            stretched = {v: rank**3 + 0.5 for rank, v in enumerate(sorted(set(column) - {None}))}
            column[:] = map(stretched.get, column)
    changed = Table(list(zip(*columns, strict=True)), table.weights)
    after = LearnerRun.of(5, learner, changed, recipe)
    old, new = _rows_by_node(before), _rows_by_node(after)
    for reached, (path, node, _) in zip(old, before.reached(), strict=True):
        if set(filter(reached.issuperset, old)) != set(filter(reached.issuperset, new)):
            problem = "partitions its rows differently once the values are rank**3 + 0.5"
            before.fail(path, node, problem)


def _rows_by_node(run: LearnerRun) -> list[frozenset[int]]:
    """The indices of the rows that reach each node."""
    # Equal rows are told apart by identity. New bounds copy an example, but not its cells.
    numbers = {id(example.cells): number for number, example in enumerate(run.examples)}
    return [frozenset(numbers[id(e.cells)] for e in examples) for _, _, examples in run.reached()]


def stats_and_limits_hold(learner: Learner, table: Table, recipe: Recipe = CART) -> None:
    """Law 6: any stats are those of the node's rows, so they add up, and no limit is passed."""
    run = LearnerRun.of(6, learner, table, recipe)
    if recipe.max_leaves is not None and (count := len(leaves(run.tree))) > recipe.max_leaves:
        run.fail((), run.tree.root, f"has {count} leaves, over max_leaves")
    for path, node, examples in run.reached():
        true = leaf(examples, recipe.loss).stats
        if node.stats is not None and not stats_close(true, node.stats):
            run.fail(path, node, f"has {node.stats}, but its rows give {true}")
        if recipe.max_depth is not None and len(path) > recipe.max_depth:
            run.fail(path, node, "is deeper than max_depth")
        if path and not at_least(weight(examples), recipe.min_leaf):
            run.fail(path, node, f"has a weight of {float(weight(examples)):g}, under min_leaf")
        made = None if isinstance(node, Leaf) else run.scored(node, examples)
        if made and made.gain + tie_slack(examples, run.recipe.criterion) < recipe.min_gain:
            run.fail(path, node, f"gains {float(made.gain):g}, under min_gain")


def tree_is_optimal(learner: Learner, table: Table, recipe: Recipe) -> None:
    """Law 12: the tree is within the recipe's limits, and no binary tree within them has less loss.

    Every tree is tried, so keep the table small and `max_depth` or `max_leaves` low.
    """
    stats_and_limits_hold(learner, table, recipe)
    run = LearnerRun.of(12, learner, table, recipe)
    errors = [
        _error(examples, node.prediction, recipe)
        for _, node, examples in run.reached()
        if isinstance(node, Leaf)
    ]
    error, slack = map(sum, zip(*errors, strict=True))
    best = best_tree(run.examples, list(run.features.values()), recipe)
    if error > best.loss + slack + TIE * leaf_loss(run.examples, recipe):
        problem = f"The loss is {float(error):g}, but {best.root} has {float(best.loss):g}."
        fail(12, problem, table)
