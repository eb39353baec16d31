"""The part of an ONNX graph that turns each input into the doubles that TreeEnsemble tests."""

from collections.abc import Callable, Set
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from frozentree._export.onnx_graph import Graph
from frozentree._export.onnx_text import category_codes
from frozentree._export.output_columns import is_double
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import EXACT_INTEGERS, Cell
from frozentree._model.columns import Feature
from frozentree._model.errors import FormatError
from frozentree._model.messages import listed

_NOT_A_TIME = -(2**63)
"""NumPy's NaT as an int64, which stands for missing in every int64 input."""

_EPOCH = datetime(1970, 1, 1)


class Input(NamedTuple):
    """A feature in the graph. `column` names its doubles, which are NaN where it is missing."""

    element_type: int
    column: str
    code: Callable[[Cell], float]  # What `column` is for a value that the tree tests.


def add_input(graph: Graph, feature: Feature, cuts: Set[Cell], members: Set[Cell]) -> Input:
    """Read a feature that is tested against these thresholds, and for these values."""
    if feature.holds == "text":
        column, codes = category_codes(graph, CellReader(feature, tested=cuts | members))
        return Input(TensorProto.STRING, column, codes.__getitem__)
    members = members - {None}
    name, tested = feature.name, cuts | members
    if feature.holds in ("date", "datetime") or _needs_integers(name, tested, members):
        return _ranked(graph, name, tested, as_integer, np.int64)
    cells = name
    if feature.holds == "bool" and members:
        # (x - 1) * x is 0 only for 0 and 1, and NaN is not greater than anything.
        product = graph.op("Mul", graph.op("Sub", name, graph.constant(1.0)), name)
        neither = graph.op("Greater", graph.op("Abs", product), graph.constant(0.0))
        cells = graph.fail_if(neither, name, np.float64, f"{name!r} must be 1, 0 or NaN")
    if members:
        return _ranked(graph, cells, tested, _as_double, np.float64)
    return Input(TensorProto.DOUBLE, cells, _as_double)


def as_integer(value: Any) -> int:
    """Days or microseconds since 1970, or a number rounded down."""
    if isinstance(value, datetime):
        return (value - _EPOCH) // timedelta(microseconds=1)
    return (value - _EPOCH.date()).days if isinstance(value, date) else int(value // 1)


def _as_double(value: Any) -> float:
    """`float`, for a cell that is known to be a number or a bool."""
    return float(value)


def _needs_integers(name: str, tested: Set[Any], members: Set[Any]) -> bool:
    """Whether the input must be int64, because doubles would round cells near these values."""
    if not any(type(value) is int and abs(value) >= EXACT_INTEGERS for value in tested):
        return False
    if all(abs(value) < 2**63 for value in tested) and all(v == int(v) for v in members):
        return True
    if inexact := sorted(value for value in tested if not is_double(value)):
        raise FormatError(
            f"An ONNX input is double or int64, and neither holds all the values that {name!r} "
            f"is tested for, such as {listed(inexact, 3)}."
        )
    return False


def _ranked(
    graph: Graph, cells: str, tested: Set[Cell], key: Callable[[Any], float], dtype: Any
) -> Input:
    """Rank cells by binary search: odd for a tested value, and even for one between two.

    TreeEnsemble takes only doubles, which would round large integers and microseconds. ONNX has no
    operator for the search, so each halving is written out.
    """
    keys = sorted(set(map(key, tested)))
    halvings = len(keys).bit_length()
    top = np.iinfo(np.int64).max if dtype is np.int64 else np.inf
    table = graph.constant(keys + [top] * (2**halvings - len(keys)), dtype)
    below = graph.constant(0, np.int64)  # How many of the keys are below each cell.
    for step in (2**power for power in reversed(range(halvings))):
        probe = graph.op("Add", below, graph.constant(step - 1, np.int64))
        passed = graph.op("Less", graph.op("Gather", table, probe), cells)
        below = graph.op(
            "Where", passed, graph.op("Add", probe, graph.constant(1, np.int64)), below
        )
    equal = graph.cast(graph.op("Equal", graph.op("Gather", table, below), cells))
    code = graph.cast(graph.op("Add", graph.op("Add", below, below), equal), TensorProto.DOUBLE)
    if dtype is np.int64:
        missing = graph.op("Equal", cells, graph.constant(_NOT_A_TIME, dtype))
    else:
        missing = graph.op("IsNaN", cells)
    codes = {value: 2.0 * rank + 1 for rank, value in enumerate(keys)}
    return Input(
        helper.np_dtype_to_tensor_dtype(np.dtype(dtype)),
        graph.op("Where", missing, graph.constant(np.nan), code),
        lambda value: codes[key(value)],
    )
