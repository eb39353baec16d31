"""A tree as a Python module that needs only the standard library."""

import math
from collections.abc import Iterable, Iterator

from frozentree._export import python_template as template
from frozentree._export.if_chains import CellTest, IfChains, NoBranch
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import Cell
from frozentree._model.nodes import Leaf, probabilities_of
from frozentree._model.reading import RowReader
from frozentree._model.tree import Tree, derived


def to_python(tree: Tree) -> str:
    """The source of a module with no dependencies, whose functions agree with the tree's.

    It defines `predict(row)` and, if there are classes, `predict_proba(row)`. A row is a mapping,
    or a sequence in the order of the module's `FEATURES`.

    >>> from frozentree import AtMost, BinarySplit
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> module = {}
    >>> exec(to_python(tree), module)
    >>> module["predict"]({"age": 25})
    'no'
    """
    readers = derived(tree, RowReader).cells
    constants = f"FEATURES = {_tuple(feature.name for feature in tree.features)}"
    if tree.target.classes:
        constants += f"\nCLASSES = {_tuple(tree.target.classes)}"
    functions = {source for reader in readers for source in template.READERS[reader.holds]}
    table = "".join(f"    {reader.name!r}: {_reading_function(reader)},\n" for reader in readers)
    parts = [
        f"{template.HEADER}\n{constants}",
        template.CLASSIFIER if tree.target.classes else template.REGRESSOR,
        "\n".join(_decision(tree)),
        template.ROW,
        *sorted(functions),
        f"_READERS = {{\n{table}}}",
    ]
    return "\n\n\n".join(part.strip("\n") for part in parts) + "\n"


def _decision(tree: Tree) -> Iterator[str]:
    """The lines of the function that holds the tree."""
    chains = IfChains(tree)
    yield "def _decide(row):"
    for depth, test, then in chains:
        indent = "    " * (depth + 1)
        if test:
            yield f"{indent}if {_condition(test)}:"
            indent += "    "
        if isinstance(then, NoBranch):
            message = f"A split on {then.feature!r} has no default, and no branch for"
            yield f"{indent}raise ValueError({message!r}, row[{then.feature!r}])"
        elif then is not None:
            yield f"{indent}return {_answer(tree, chains.answers[then])}"


def _condition(test: CellTest) -> str:
    cell = f"row[{test.feature!r}]"
    if test.relation in ("<=", ">"):
        present = "is None or" if test.missing else "is not None and"
        return f"{cell} {present} {cell} {test.relation} {_literal(test.values[0])}"
    among = test.relation == "in"
    if not test.values:
        return f"{cell} is None" if among else f"{cell} is not None"
    values = (*test.values, None) if test.missing == among else test.values
    if len(values) == 1:
        return f"{cell} {'==' if among else '!='} {_literal(values[0])}"
    return f"{cell} {test.relation} {{{', '.join(map(_literal, values))}}}"


def _answer(tree: Tree, leaf: Leaf) -> str:
    """What `_decide` returns: the number, or the label and the probabilities."""
    if not tree.target.classes:
        return _literal(leaf.prediction)
    shares = (f"{_literal(label)}: {share!r}" for label, share in probabilities_of(leaf).items())
    return f"{_literal(leaf.prediction)}, {{{', '.join(shares)}}}"


def _reading_function(reader: CellReader) -> str:
    """An expression for the function that reads one feature's cells."""
    if reader.holds != "text":
        return f"_{reader.holds}"
    new_types = () if reader.has_intervals else (kind.__name__ for kind in reader.parsed_types)
    return (
        "_text(\n"
        f"        known=frozenset({sorted(reader.known)}),\n"
        f"        unpadded={dict(reader.unpadded)},\n"
        f"        spellings={dict(reader.spellings)},\n"
        f"        new_types={_tuple(sorted(new_types))},\n"
        "    )"
    )


def _tuple(cells: Iterable[Cell]) -> str:
    literals = list(map(_literal, cells))
    return f"({', '.join(literals)}{',' if len(literals) == 1 else ''})"


def _literal(cell: Cell) -> str:
    return f'float("{cell}")' if isinstance(cell, float) and math.isinf(cell) else repr(cell)
