"""Laws 7 to 11, which hold for any tree or function, however the tree was made."""

import gc
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from frozentree._model.cells import Cell
from frozentree._model.checks import tested_values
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
from frozentree.testing._comparing import answer_at
from frozentree.testing._learner_runs import fail

T = TypeVar("T")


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
        if answer := answer_at(node):
            groups.append([answer.prediction])
        if not isinstance(node, Leaf):
            groups.append(tested_values(node))
        if isinstance(node.stats, Counts):
            groups.append(node.stats.per_class)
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
