"""Building an ONNX graph, one operator at a time."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"


class Graph:
    """Collects operators. Each method returns the name of the value that it adds.

    Those names are numbers after a `prefix`, which must keep them apart from the inputs' names.
    """

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[NodeProto] = []

    def op(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, values: Any, dtype: Any = None) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def cast(self, value: str, to: int = TensorProto.INT64) -> str:
        return self.op("Cast", value, to=to)

    def equals(self, value: str, number: float, dtype: Any = np.float64) -> str:
        return self.op("Equal", value, self.constant(number, dtype))

    def unique(self, value: str) -> tuple[str, str]:
        """The distinct values, and the position of each row's value among them."""
        distinct = self.op("Unique", value)
        self.nodes[-1].output.extend([f"{distinct}_first", f"{distinct}_inverse"])
        return distinct, f"{distinct}_inverse"

    def fail_if(self, faulty: str, value: str, dtype: Any, message: str) -> str:
        """The value, unless a row is faulty.

        ONNX cannot raise an error, so this indexes out of range in a node named by the message.
        """
        zero = self.op("Gather", self.constant([0], dtype), self.cast(faulty), name=message)
        return self.op("Add", value, zero)
