"""What SQL and ONNX both need: predictions of one type, and names that no feature has."""

from frozentree._model.cells import Cell
from frozentree._model.errors import FormatError
from frozentree._model.messages import shown
from frozentree._model.nodes import Leaf
from frozentree._model.tree import Tree


def predictions(tree: Tree, answers: list[Leaf]) -> list[Cell]:
    """What each answer predicts, all of one type, as a typed column needs them."""
    given = [leaf.prediction for leaf in answers]
    if tree.target.classes and not any(isinstance(label, float) for label in given):
        return given
    for number in given:
        if isinstance(number, int) and not is_double(number):
            raise FormatError(
                f"The predictions must be doubles, and no double equals {shown(number)}."
            )
    return [float(number) if isinstance(number, int) else number for number in given]


def is_double(number: int | float) -> bool:
    """Whether a double holds the number exactly."""
    try:
        return float(number) == number
    except OverflowError:
        return False


def free_name(name: str, tree: Tree) -> str:
    """The name, with as many underscores after it as it takes to differ from every feature."""
    taken = {feature.name.lower() for feature in tree.features}
    while name in taken:
        name += "_"
    return name
