"""A tree as an ONNX model. This module imports without the extra; those that build do not."""

from typing import TYPE_CHECKING

from frozentree._model.errors import FormatError, needs_extra
from frozentree._model.messages import shown
from frozentree._model.tree import Tree

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(tree: Tree) -> "ModelProto":
    """An ONNX model that agrees with `predict`, in double precision.

    Each feature that is not "unused" is an input of its name, with one cell for each row:

    - numbers are doubles, and bools the doubles 1 and 0, with NaN for missing;
    - text is strings, with "" for missing;
    - dates and datetimes are int64 days and microseconds since 1970, with NumPy's NaT (-2**63)
      for missing. A number that is tested against integers past 2**53 is an int64 too.

    The outputs are "prediction", "probabilities" if there are classes, and "leaf".

    >>> from frozentree import AtMost, BinarySplit, Leaf
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> [output.name for output in to_onnx(tree).graph.output]
    ['prediction', 'probabilities', 'leaf']
    """
    with needs_extra("onnx"):
        from frozentree._export.onnx_model import model
    try:
        return model(tree)
    except UnicodeEncodeError as error:
        raise FormatError(
            f"ONNX holds text as UTF-8, which {shown(error.object)} is not."
        ) from None
