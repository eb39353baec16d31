"""Building an ONNX model: TreeEnsemble finds the leaf's number, and tables give its answer."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from frozentree._export.chains import (
    CellTest,
    Chains,
    condition_test,
    free_name,
    predictions,
    set_test,
)
from frozentree._export.onnx_graph import ML_DOMAIN, Graph
from frozentree._export.onnx_inputs import Input, add_input, as_integer
from frozentree._model import walking
from frozentree._model.cells import Cell
from frozentree._model.columns import Feature
from frozentree._model.errors import FormatError
from frozentree._model.nodes import BinarySplit, Leaf, Split, probabilities_of
from frozentree._model.tree import Tree

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's BRANCH_LEQ and BRANCH_MEMBER.
_ROWS = "rows"
_MAX_HEIGHT = 100
"""onnxruntime loads a tree by recursion, so a taller one is cut into pieces that fit any stack."""
_FIRST_LEAF = 2
"""onnxruntime takes the root for a leaf if its children are node 1 and leaf 1, so skip that."""


class _Step(NamedTuple):
    """A test with two outcomes. Each is an answer's number, or `~n` to go on to step n."""

    test: CellTest
    passed: int
    failed: int


def model(tree: Tree) -> ModelProto:
    chains = Chains(tree)
    features = [feature for feature in tree.features if feature.holds] or tree.features[:1]
    if not features or not all(feature.name.encode() for feature in features):
        raise FormatError("An ONNX model needs at least one feature, and a name for each.")
    # TreeEnsemble needs a test even above a lone leaf.
    steps = list(_steps(chains)) or [_Step(set_test(features[0].name, [], True), 0, 0)]
    graph = Graph("_" * max(len(feature.name) for feature in tree.features))
    inputs = _inputs(graph, features, steps)
    leaf = _leaf(graph, steps, inputs, len(chains.answers))
    outputs = list(_outputs(graph, tree, chains.answers, leaf))
    declared = [
        helper.make_tensor_value_info(n, i.element_type, [_ROWS]) for n, i in inputs.items()
    ]
    return helper.make_model(
        helper.make_graph(graph.nodes, "tree", declared, outputs),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(ML_DOMAIN, 5)],
        ir_version=10,
        producer_name="frozentree",
    )


def _steps(chains: Chains) -> Iterator[_Step]:
    """A step for each binary split, and a binary search among the branches of a multiway one."""
    jobs: list[tuple[int, Split, list[tuple[Any, int]]]] = []

    def enter(at: int, branches: list[tuple[Any, int]] | None = None) -> int:
        if isinstance(node := chains.nodes[at], Leaf):
            return chains.numbers[at]
        branches = branches or list(zip(walking.steps(node), chains.children(at), strict=True))
        jobs.append((at, node, branches))
        return ~(len(jobs) - 1)

    enter(0)
    for at, split, branches in jobs:
        if isinstance(split, BinarySplit):
            test = condition_test(split.feature, split.condition, True)
            yield _Step(test, *(enter(child) for _, child in branches))
        elif half := len(branches) // 2:
            test = CellTest(split.feature, "<=", (branches[half - 1][0],), False)
            yield _Step(test, enter(at, branches[:half]), enter(at, branches[half:]))
        else:
            [(value, child)] = branches
            default = chains.numbers.get(at, len(chains.answers))
            yield _Step(set_test(split.feature, [value], True), enter(child), default)


def _inputs(graph: Graph, features: Sequence[Feature], steps: list[_Step]) -> dict[str, Input]:
    cuts, members = defaultdict[str, set[Cell]](set), defaultdict[str, set[Cell]](set)
    for test, _, _ in steps:
        (cuts if test.relation == "<=" else members)[test.feature].update(test.values)
        if test.missing and test.relation == "in":
            members[test.feature].add(None)
    return {f.name: add_input(graph, f, cuts[f.name], members[f.name]) for f in features}


def _leaf(graph: Graph, steps: list[_Step], inputs: Mapping[str, Input], count: int) -> str:
    """The number of each row's answer. `count` itself stands for a value with no branch."""
    axis = graph.constant([1], np.int64)
    columns = (graph.op("Unsqueeze", given.column, axis) for given in inputs.values())
    cells, roots = graph.op("Concat", *columns, axis=1), _piece_roots(steps)
    found = graph.constant(float(~0))
    for root in sorted(roots):
        attributes = _attributes(steps, root, roots, inputs)
        outcome = graph.op("TreeEnsemble", cells, domain=ML_DOMAIN, **attributes)
        found = graph.op("Where", graph.equals(found, ~root), outcome, found)
    leaf = graph.cast(graph.op("Squeeze", found, axis))
    if not any(step.failed == count for step in steps):
        return leaf
    message = "A split has no default, and no branch for a value"
    return graph.fail_if(graph.equals(leaf, count, np.int64), leaf, np.int64, message)


def _piece_roots(steps: list[_Step]) -> set[int]:
    """The steps that start a TreeEnsemble of their own, so that none is over `_MAX_HEIGHT`."""
    heights = [0] * len(steps)
    for at in reversed(range(len(steps))):
        below = [heights[~outcome] % _MAX_HEIGHT for outcome in steps[at][1:] if outcome < 0]
        heights[at] = 1 + max(below, default=0)
    return {0, *(at for at, height in enumerate(heights) if height == _MAX_HEIGHT)}


def _attributes(
    steps: list[_Step], root: int, roots: set[int], inputs: Mapping[str, Input]
) -> dict[str, Any]:
    """The TreeEnsemble for one piece. Its leaves hold the outcomes that lead out of the piece."""
    positions = {name: position for position, name in enumerate(inputs)}
    piece, exits = [steps[root]], [0] * _FIRST_LEAF

    def link(outcome: int) -> tuple[bool, int]:
        if outcome >= 0 or ~outcome in roots:
            exits.append(outcome)
            return True, len(exits) - 1
        piece.append(steps[~outcome])
        return False, len(piece) - 1

    rows, members = [], []
    for (feature, relation, values, missing), *outcomes in piece:
        passed, failed = map(link, outcomes)
        codes = list(map(inputs[feature].code, values))
        if not codes:  # The test is "is missing". Every other cell is at most infinity.
            rows.append((_AT_MOST, math.inf, positions[feature], False, *failed, *passed))
        elif relation == "<=":
            rows.append((_AT_MOST, codes[0], positions[feature], missing, *passed, *failed))
        else:
            rows.append((_MEMBER, 0.0, positions[feature], missing, *passed, *failed))
            members += [*codes, math.nan]
    modes, splits, *others = zip(*rows, strict=True)
    names = "featureids missing_value_tracks_true trueleafs truenodeids falseleafs falsenodeids"
    return {
        "n_targets": 1,
        "tree_roots": [0],
        "leaf_targetids": [0] * len(exits),
        "leaf_weights": numpy_helper.from_array(np.array(exits, np.float64)),
        "nodes_modes": numpy_helper.from_array(np.array(modes, np.uint8)),
        "nodes_splits": numpy_helper.from_array(np.array(splits)),
        "membership_values": numpy_helper.from_array(np.array(members)) if members else None,
        **{f"nodes_{n}": list(map(int, o)) for n, o in zip(names.split(), others, strict=True)},
    }


def _outputs(graph: Graph, tree: Tree, answers: list[Leaf], leaf: str) -> Iterator[ValueInfoProto]:
    def output(name: str, table: str, element_type: int, *shape: int) -> ValueInfoProto:
        name = graph.op("Gather", table, leaf, output=free_name(name, tree))
        return helper.make_tensor_value_info(name, element_type, [_ROWS, *shape])

    labels = _labels(tree, answers)
    yield output(
        "prediction", graph.constant(labels), helper.np_dtype_to_tensor_dtype(labels.dtype)
    )
    if classes := tree.target.classes:
        table = _probabilities(graph, answers, classes)
        yield output("probabilities", table, TensorProto.DOUBLE, len(classes))
    yield output("leaf", graph.constant(range(len(answers)), np.int64), TensorProto.INT64)


def _labels(tree: Tree, answers: list[Leaf]) -> np.ndarray[Any, Any]:
    labels = [as_integer(p) if isinstance(p, date) else p for p in predictions(tree, answers)]
    try:
        return np.array(labels, {str: object, int: np.int64}.get(type(labels[0])))
    except OverflowError:
        raise FormatError("ONNX has no integers past 2**63, and one of the labels is.") from None


def _probabilities(graph: Graph, answers: list[Leaf], classes: Sequence[Cell]) -> str:
    """A table of answers by classes. The file holds only the entries that are not 0."""
    columns = {label: at for at, label in enumerate(classes)}
    entries = {
        (row, columns[label]): share
        for row, answer in enumerate(answers)
        for label, share in probabilities_of(answer).items()
    }
    shape = graph.constant([len(answers), len(classes)], np.int64)
    zeros = graph.op("ConstantOfShape", shape, value=numpy_helper.from_array(np.zeros(1)))
    places = graph.cast(graph.constant(list(entries), np.int32))
    return graph.op("ScatterND", zeros, places, graph.constant(list(entries.values())))
