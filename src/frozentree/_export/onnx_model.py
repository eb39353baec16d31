"""Building an ONNX model: TreeEnsemble finds the leaf's number, and tables give its answer."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from frozentree._export.if_chains import CellTest, IfChains, condition_test, set_test
from frozentree._export.onnx_graph import ML_DOMAIN, Graph
from frozentree._export.onnx_inputs import Input, add_input, as_integer
from frozentree._export.output_columns import free_name, predictions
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


class _EnsembleNode(NamedTuple):
    """A node of TreeEnsemble. Each field is named for an attribute, less its prefix "nodes_"."""

    modes: int
    splits: float
    featureids: int
    missing_value_tracks_true: int
    trueleafs: int
    truenodeids: int
    falseleafs: int
    falsenodeids: int


def model(tree: Tree) -> ModelProto:
    """The model that `to_onnx` describes."""
    chains = IfChains(tree)
    features = [feature for feature in tree.features if feature.holds] or tree.features[:1]
    if not features or not all(feature.name.encode() for feature in features):
        raise FormatError("An ONNX model needs at least one feature, and a name for each.")
    # TreeEnsemble needs a test even above a lone leaf.
    steps = list(_steps(chains)) or [_Step(set_test(features[0].name, [], True), 0, 0)]
    graph = Graph(prefix="_" * max(len(feature.name) for feature in tree.features))
    inputs = _inputs(graph, features, steps)
    leaf = _leaf_numbers(graph, steps, inputs, len(chains.answers))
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


def _steps(chains: IfChains) -> Iterator[_Step]:
    """A step for each binary split, and a binary search among the branches of a multiway one."""
    # Each step to be made: a split's position, the split, and the branches left to choose among.
    queue: list[tuple[int, Split, list[tuple[Any, int]]]] = []

    def outcome(at: int, branches: list[tuple[Any, int]] | None = None) -> int:
        """The outcome that leads to a node, or to some of its branches. A split is queued."""
        if isinstance(node := chains.nodes[at], Leaf):
            return chains.numbers[at]
        branches = branches or list(zip(walking.steps(node), chains.children(at), strict=True))
        queue.append((at, node, branches))
        return ~(len(queue) - 1)

    outcome(0)
    for at, split, branches in queue:  # The queue grows as it is read.
        if isinstance(split, BinarySplit):
            test = condition_test(split.feature, split.condition, True)
            yield _Step(test, *(outcome(child) for _, child in branches))
        elif half := len(branches) // 2:
            last_value, _ = branches[half - 1]
            test = CellTest(split.feature, "<=", (last_value,), False)
            yield _Step(test, outcome(at, branches[:half]), outcome(at, branches[half:]))
        else:
            [(value, child)] = branches
            default = chains.numbers.get(at, len(chains.answers))
            yield _Step(set_test(split.feature, [value], True), outcome(child), default)


def _inputs(graph: Graph, features: Sequence[Feature], steps: list[_Step]) -> dict[str, Input]:
    """Each feature's input, which depends on the values that the steps test it for."""
    cuts, members = defaultdict[str, set[Cell]](set), defaultdict[str, set[Cell]](set)
    for test, _, _ in steps:
        (cuts if test.relation == "<=" else members)[test.feature].update(test.values)
        if test.missing and test.relation == "in":
            members[test.feature].add(None)
    return {f.name: add_input(graph, f, cuts[f.name], members[f.name]) for f in features}


def _leaf_numbers(graph: Graph, steps: list[_Step], inputs: Mapping[str, Input], count: int) -> str:
    """The number of each row's answer. `count` itself stands for a value with no branch."""
    axis = graph.constant([1], np.int64)
    columns = (graph.op("Unsqueeze", given.column, axis) for given in inputs.values())
    cells, roots = graph.op("Concat", *columns, axis=1), _piece_roots(steps)
    # Every row starts at step 0. Each piece moves on the rows that have come to its root.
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
        outcomes = steps[at].passed, steps[at].failed
        # A step of the full height starts a piece, so it adds nothing to the height above it.
        below = [heights[~outcome] % _MAX_HEIGHT for outcome in outcomes if outcome < 0]
        heights[at] = 1 + max(below, default=0)
    return {0, *(at for at, height in enumerate(heights) if height == _MAX_HEIGHT)}


def _attributes(
    steps: list[_Step], root: int, roots: set[int], inputs: Mapping[str, Input]
) -> dict[str, Any]:
    """The TreeEnsemble for one piece. Its leaves hold the outcomes that lead out of the piece."""
    positions = {name: position for position, name in enumerate(inputs)}
    piece, exits = [steps[root]], [0] * _FIRST_LEAF

    def link(outcome: int) -> tuple[int, int]:
        """Add the leaf or the node for an outcome. Returns 1 if it is a leaf, and its index."""
        if outcome >= 0 or ~outcome in roots:
            exits.append(outcome)
            return 1, len(exits) - 1
        piece.append(steps[~outcome])
        return 0, len(piece) - 1

    made: list[_EnsembleNode] = []
    members: list[float] = []
    for test, *outcomes in piece:  # The piece grows as it is read.
        passed, failed = map(link, outcomes)
        column, missing = positions[test.feature], int(test.missing)
        codes = list(map(inputs[test.feature].code, test.values))
        if not codes:  # The test is "is missing". Every other cell is at most infinity.
            made.append(_EnsembleNode(_AT_MOST, math.inf, column, 0, *failed, *passed))
        elif test.relation == "<=":
            made.append(_EnsembleNode(_AT_MOST, codes[0], column, missing, *passed, *failed))
        else:
            made.append(_EnsembleNode(_MEMBER, 0.0, column, missing, *passed, *failed))
            members += [*codes, math.nan]  # NaN ends a node's set.
    fields = zip(_EnsembleNode._fields, zip(*made, strict=True), strict=True)
    of_nodes = {f"nodes_{name}": values for name, values in fields}
    return of_nodes | {
        "n_targets": 1,
        "tree_roots": [0],
        "leaf_targetids": [0] * len(exits),
        "leaf_weights": numpy_helper.from_array(np.array(exits, np.float64)),
        "nodes_modes": numpy_helper.from_array(np.array(of_nodes["nodes_modes"], np.uint8)),
        "nodes_splits": numpy_helper.from_array(np.array(of_nodes["nodes_splits"])),
        "membership_values": numpy_helper.from_array(np.array(members)) if members else None,
    }


def _outputs(graph: Graph, tree: Tree, answers: list[Leaf], leaf: str) -> Iterator[ValueInfoProto]:
    """Add the outputs, each of which looks up a row's leaf in a table, and declare them."""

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
    """Each answer's prediction, in a type that ONNX has."""
    labels = [as_integer(p) if isinstance(p, date) else p for p in predictions(tree, answers)]
    dtype = {str: object, int: np.int64}.get(type(labels[0]))
    try:
        return np.array(labels, dtype)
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
