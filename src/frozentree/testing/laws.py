"""The laws of decision trees, as functions that raise an `AssertionError` when one is broken.

Laws 1 to 6 and 12 take a learner, a `Table`, and the `Recipe` that the learner claims to follow.
Laws 7 to 9 and 11 take any tree, and law 10 any function. `check_learner` tries a greedy learner on
drawn tables.
"""

import gc
import inspect
import math
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from frozentree._model.cells import Cell
from frozentree._model.checks import tested_values
from frozentree._model.columns import Feature
from frozentree._model.conditions import Equals, OneOf
from frozentree._model.monotonicity import counterexample, score_of
from frozentree._model.nodes import Leaf, nodes
from frozentree._model.reading import Row
from frozentree._model.routing import leaf_for, predict
from frozentree._model.simplifying import simplify
from frozentree._model.stats import Counts
from frozentree._model.tree import Tree
from frozentree._model.walking import leaves
from frozentree._storage.json_reader import from_json
from frozentree._storage.json_writer import to_json
from frozentree.reference.brute_force import best_tree, leaf_loss
from frozentree.reference.candidates import (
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
from frozentree.testing import strategies
from frozentree.testing._comparing import (
    answer_at,
    answers_close,
    column_difference,
    describe,
    first_difference,
    nodes_close,
    nodes_equal,
    rounding_error,
    stats_close,
)
from frozentree.testing._learner_runs import Learner, LearnerRun, call, fail, grow
from frozentree.testing._table_strategies import Table, targets_of, with_counts, with_weights

__all__ = [
    "Recipe",
    "arguments_are_unchanged",
    "check_learner",
    "check_table",
    "error_is_least",
    "only_order_matters",
    "predictions_agree",
    "pruning_only_shrinks",
    "saving_loses_nothing",
    "splits_are_best",
    "stats_and_limits_hold",
    "tree_is_monotonic",
    "tree_is_optimal",
    "tree_is_repeatable",
    "trees_match",
    "weights_are_repeats",
]

T = TypeVar("T")

_CART = Recipe()
_EXACT_SUBSETS = 10
"""Up to this many categories, a learner must find the best of all subsets."""
_CONCAVE = ("gini", "entropy", "gain_ratio")


def check_learner(
    learner: Learner,
    recipe: Recipe = _CART,
    tables: st.SearchStrategy[Table] | None = None,
    *,
    examples: int | None = None,
) -> None:
    """Run `check_table` on drawn tables, and report the smallest on which a law is broken.

    The learner is a function from rows, with the target last, to a `Tree`. If it takes `weights=`,
    most tables get weights. `examples` tables are drawn, or what the Hypothesis profile says.

    >>> from frozentree import reference
    >>> check_learner(reference.cart, tables=strategies.tables(max_rows=4))
    """
    if tables is None:
        tables = strategies.tables(regression=recipe.regression)
        if recipe.monotonic:
            tables = strategies.tables(
                types=[int, float], regression=recipe.regression, max_classes=2
            )
    drawn = with_weights(tables) if _takes_weights(learner) else tables
    if recipe.loss == "poisson":
        drawn = drawn.map(with_counts)
    if recipe.monotonic and not recipe.regression:
        drawn = drawn.filter(lambda table: len(targets_of(table)) == 2)

    @settings(
        max_examples=examples or settings().max_examples,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(drawn)
    def obeys_the_laws(table: Table) -> None:
        check_table(learner, table, recipe)

    obeys_the_laws()


def _takes_weights(learner: Learner) -> bool:
    try:
        inspect.signature(learner).bind([], weights=[])
    except (TypeError, ValueError):  # A function that is written in C may have no signature.
        return False
    return True


def check_table(learner: Learner, table: Table, recipe: Recipe = _CART) -> None:
    """Check a learner against its laws, which are 1 to 6, 10 and 11, on one table."""
    mutable = [list(row) for row in table.rows], table.weights and list(table.weights)
    arguments_are_unchanged(lambda *given: call(learner, *given), *mutable)
    splits_are_best(learner, table, recipe)
    error_is_least(learner, table, recipe)
    tree_is_repeatable(learner, table)
    weights_are_repeats(learner, table, recipe)
    only_order_matters(learner, table, recipe)
    stats_and_limits_hold(learner, table, recipe)
    tree_is_monotonic(grow(learner, table), recipe.monotonic)


def trees_match(expected: Tree, found: Tree) -> None:
    """Check that two trees are equal, but for rounding in their stats and means."""
    if where := first_difference(expected, found, nodes_close) or column_difference(
        expected, found
    ):
        raise AssertionError(f"The trees differ. {where}")


def error_is_least(learner: Learner, table: Table, recipe: Recipe = _CART) -> None:
    """Law 1: no tree fits the training rows better. It asks nothing under limits or bounds."""
    if recipe != Recipe(recipe.criterion, recipe.splits):
        return
    run = LearnerRun.of(1, learner, table, recipe)
    for path, node, examples in run.reached():
        if not isinstance(node, Leaf):
            continue
        groups: dict[tuple[Cell, ...], list[Example]] = {}
        for example in examples:
            groups.setdefault(tuple(example.cells.values()), []).append(example)
        if recipe.loss == "poisson" and not all(map(mean, groups.values())):
            continue  # Rows whose targets are all 0 may not have a leaf of their own.
        least = sum(leaf_loss(group, recipe) for group in groups.values())
        error, slack = _error(examples, node.prediction, recipe)
        if error > least + (slack if least else 0):
            run.fail(
                path, node, f"has an error of {float(error):g}, where {float(least):g} is possible"
            )


def _error(examples: Examples, answer: Any, recipe: Recipe) -> tuple[Exact, Fraction]:
    """The answer's error, and how much of it ties and rounding can explain."""
    if not (loss := recipe.loss):
        return weight([e for e in examples if e.target != answer]), TIE * weight(examples)
    given, noise = Fraction(answer), Fraction(rounding_error(answer))
    error = total_loss(examples, given, loss)
    rounding = total_loss([Example({}, given, weight(examples))], given + noise, loss)
    return error, TIE * error + rounding


def splits_are_best(learner: Learner, table: Table, recipe: Recipe = _CART) -> None:
    """Law 2: no allowed split scores higher than the one made. Any of the tied best will do."""
    run = LearnerRun.of(2, learner, table, recipe)
    features, criterion = run.features().values(), run.recipe.criterion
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
        for feature in features:
            # Within a column gain decides, whatever the criterion.
            by = "entropy" if feature.name == node.feature else criterion
            rival = _least_offer(run, examples, feature, slack)
            if rival and (better := rival.score(by)) > (own := made.score(by)) + slack:
                scores = f"scores {float(own):.12g}, but {describe(rival)} scores"
                run.fail(path, node, f"{scores} {float(better):.12g}")


def _least_offer(
    run: LearnerRun, examples: Examples, feature: Feature, slack: Fraction
) -> CandidateSplit | None:
    """The lowest-scoring split that a right learner could take for a column's best."""
    recipe = run.recipe
    tried = _required_conditions(examples, feature, recipe)
    allowed = allowed_splits(examples, feature.name, tried, recipe)
    options = list(constrained(allowed, feature, run.tree.target))
    best = max(options, key=lambda split: split.gain, default=None)
    if best is None or recipe.criterion != "gain_ratio":
        return best
    tied = [split for split in options if split.gain >= best.gain - slack / 2]
    return min(tied, key=lambda split: split.score(recipe.criterion))


def _required_conditions(examples: Examples, feature: Feature, recipe: Recipe) -> Conditions:
    """The conditions that a learner must try: all, unless a column has too many subsets."""
    seen = values(examples, feature.name)
    if (recipe.splits, feature.kind) != ("subsets", "categorical") or len(seen) <= _EXACT_SUBSETS:
        return conditions(examples, feature, recipe.splits)
    groups = dict(zip(seen, partition(examples, feature.name, None), strict=True))
    sortable = (
        recipe.criterion == "squared_error"
        or (recipe.criterion == "poisson" and all(map(mean, groups.values())))
        or (recipe.criterion in _CONCAVE and len(by_label(examples, weight)) <= 2)
    )
    if not (sortable and at_least(min(map(weight, groups.values())), recipe.min_leaf)):
        return map(Equals, seen)

    # Breiman's theorem: some best group is a run of the categories, sorted by mean or class share.
    def level(value: Cell) -> Fraction:
        if recipe.regression:
            return mean(groups[value])
        share = by_label(groups[value], weight).get(examples[0].target, 0)
        return Fraction(share, weight(groups[value]))

    seen.sort(key=level)
    return (OneOf(seen[:size]) for size in range(1, len(seen)))


def tree_is_repeatable(learner: Learner, table: Table, **others: Learner) -> None:
    """Law 3: the tree is `==` whatever the order of the rows, and from each of the `others`.

    The others are the same learner by another route: a dataframe, say, or more threads.
    """
    places = range(len(table.rows))
    orders = {
        "reversed": places[::-1],
        "interleaved": [*places[1::2], *places[::2]],
        "sorted": sorted(places, key=lambda at: repr(table.rows[at])),
    }
    trees = {f"With {name}": grow(other, table) for name, other in others.items()}
    for name, order in orders.items():
        weights = table.weights and tuple(table.weights[at] for at in order)
        rows = tuple(table.rows[at] for at in order)
        trees[f"With the rows {name}"] = call(learner, rows, weights)
    first = grow(learner, table)
    for change, tree in trees.items():
        if tree != first:
            where = first_difference(first, tree, nodes_equal)
            fail(3, f"{change}: {where or column_difference(first, tree)}", table)


def weights_are_repeats(learner: Learner, table: Table, recipe: Recipe = _CART) -> None:
    """Law 4: a weight of k is k copies, and scale changes no split. It needs a table's weights."""
    if table.weights is None:
        return

    times = [min(math.ceil(each), 5) for each in table.weights]
    whole = Table(table.rows, times)
    copies = Table([row for row, k in zip(table.rows, times, strict=True) for _ in range(k)])
    if where := first_difference(grow(learner, whole), grow(learner, copies), nodes_close):
        fail(4, f"With copies in place of weights: {where}", whole)
    for factor in () if recipe.min_leaf else (0.1, 3):
        scaled = Table(table.rows, [each * factor for each in table.weights])
        if where := first_difference(grow(learner, table), grow(learner, scaled), answers_close):
            fail(4, f"With every weight times {factor}: {where}", table)


def only_order_matters(learner: Learner, table: Table, recipe: Recipe = _CART) -> None:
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
    for group, (path, node, _) in zip(old, before.reached(), strict=True):
        if {g for g in old if g <= group} != {g for g in new if g <= group}:
            before.fail(
                path, node, "partitions its rows differently once the values are rank**3 + 0.5"
            )


def _rows_by_node(run: LearnerRun) -> list[frozenset[int]]:
    """The indices of the rows that reach each node."""
    numbers = {id(example.cells): number for number, example in enumerate(run.examples)}
    return [frozenset(numbers[id(e.cells)] for e in examples) for _, _, examples in run.reached()]


def stats_and_limits_hold(learner: Learner, table: Table, recipe: Recipe = _CART) -> None:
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


def saving_loses_nothing(
    tree: Tree,
    save: Callable[[Tree], Any] = to_json,
    load: Callable[[Any], Tree] = from_json,
) -> None:
    """Law 7: a saved tree loads equal, types included, and saves again as the same document."""
    saved = save(tree)
    loaded = load(saved)
    if loaded != tree or _types(loaded) != _types(tree):
        fail(7, f"It loads as {loaded!r}.", repr(tree))
    if (again := save(loaded)) != saved:
        fail(7, f"It is saved first as {saved!r}, and then as {again!r}.", repr(tree))


def _types(tree: Tree) -> list[set[tuple[Cell, type]]]:
    """Each cell with its type, since `==` takes 1, 1.0 and True for the same."""
    groups: list[Iterable[Cell]] = [tree.target.classes, *(f.categories for f in tree.features)]
    for node in nodes(tree.root):
        groups.append([answer.prediction] if (answer := answer_at(node)) else [])
        groups.append([] if isinstance(node, Leaf) else tested_values(node))
        groups.append(node.stats.per_class if isinstance(node.stats, Counts) else [])
    return [{(cell, type(cell)) for cell in group} for group in groups]


def predictions_agree(
    tree: Tree, rows: Sequence[Row], **ways: Callable[[Tree, Any], Iterable[Any]]
) -> None:
    """Law 8: each `way(tree, rows)` gives what `predict` gives, row for row."""
    expected = [predict(tree, row) for row in rows]
    for name, way in ways.items():
        if len(answers := list(way(tree, rows))) != len(rows):
            fail(8, f"{name} gives {len(answers)} answers for {len(rows)} rows.", repr(tree))
        for row, right, answer in zip(rows, expected, answers, strict=True):
            if answer != right:
                fail(8, f"For {row}, predict gives {right!r} and {name} {answer!r}.", repr(tree))


def pruning_only_shrinks(
    tree: Tree,
    rows: Sequence[Row],
    simplify: Callable[[Tree], Tree] = simplify,
    **pruners: Callable[[Tree], Tree],
) -> None:
    """Law 9: no pruner adds a leaf. Nor does `simplify`, which is idempotent and keeps answers."""
    for name, prune in {"simplify": simplify, **pruners}.items():
        if (after := len(leaves(prune(tree)))) > (before := len(leaves(tree))):
            fail(9, f"{name} takes {before} leaves to {after}.", repr(tree))
    simple = simplify(tree)
    if (again := simplify(simple)) != simple:
        fail(9, f"simplify gives {simple.root}, and from that {again.root}.", repr(tree))
    for row in rows:
        if (new := predict(simple, row)) != (old := predict(tree, row)):
            fail(9, f"For {row}, simplify changes {old!r} to {new!r}.", repr(tree))


def arguments_are_unchanged(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Law 10: the call changes none of its arguments, which must pickle. Returns its result.

    Nor does it change an array that a tree among the arguments has cached in an earlier call.
    """
    arguments = [*args, *kwargs.values()]
    before = [pickle.dumps(argument) for argument in arguments]
    caches = [tree._derived for tree in _reachable(Tree, arguments)]
    cached = [(array, array.copy()) for array in _reachable(np.ndarray, caches)]
    result = function(*args, **kwargs)
    for argument, pickled in zip(arguments, before, strict=True):
        if pickle.dumps(argument) != pickled:
            fail(10, f"An argument became {argument!r}. It was:", repr(pickle.loads(pickled)))
    for array, copy in cached:
        if (array.shape, array.dtype, array.tobytes()) != (copy.shape, copy.dtype, copy.tobytes()):
            fail(10, f"An array that a tree has cached became {array!r}. It was:", repr(copy))
    return result


def tree_is_monotonic(tree: Tree, directions: Mapping[str, int] | None = None) -> None:
    """Law 11: as one feature rises, no row's answer goes against its direction, 1 or -1.

    The answer is the prediction, or the probability of the last of two classes. The directions
    are by default those that the tree claims. Categories rise in their feature's `order`.
    """
    if directions is None:
        directions = {f.name: f.monotonic for f in tree.features if f.monotonic}
    for name, sign in directions.items():
        if found := counterexample(tree, name, sign):
            lower, upper = (
                f"{score_of(leaf_for(tree, row), tree.target)!r} for {row}"
                for row in (found.lower, found.upper)
            )
            way = "falls" if sign > 0 else "rises"
            fail(11, f"As {name!r} rises, the answer {way} from {lower} to {upper}.", repr(tree))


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
    best = best_tree(run.examples, list(run.features().values()), recipe)
    if error > best.loss + slack + TIE * leaf_loss(run.examples, recipe):
        problem = f"The loss is {float(error):g}, but {best.root} has {float(best.loss):g}."
        fail(12, problem, table)


def _reachable(kind: type[T], root: object) -> list[T]:
    """The objects of one type that `root` holds, in containers and attributes at any depth."""
    seen: dict[int, object] = {}
    pending = [root]
    while pending:
        item = pending.pop()
        # Classes, functions and modules would lead to everything in the process.
        if id(item) not in seen and not isinstance(item, type | FunctionType | ModuleType):
            seen[id(item)] = item
            pending += gc.get_referents(item)
    return [item for item in seen.values() if isinstance(item, kind)]
