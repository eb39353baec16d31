"""The part of an ONNX graph that finds the category which a text cell spells.

A table finds the cells that are spelt as in training. ONNX has no portable way to strip or fold
text, so regular expressions made from the tables of `CellReader` find the others.
"""

from collections.abc import Callable, Mapping

import numpy as np
from onnx import numpy_helper

from frozentree._export.onnx_graph import ML_DOMAIN, Graph
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import MARKERS, PADDING, Cell, folded, other_cases
from frozentree._model.errors import FormatError
from frozentree._model.messages import shown

_UNSEEN, _MISSING, _UNTESTED, _FIRST_TESTED = 0.0, 1.0, 2.0, 3.0
"""The codes of text. The categories that the tree tests are numbered from the last of these."""
_MAX_ALTERNATIVES = 255
"""The most keys that are looked up together, which takes eight regular expressions."""
_MAX_CHARACTERS = 50_000
"""The most text in one regular expression. RE2 refuses to compile a much longer one."""


def category_codes(graph: Graph, reader: CellReader) -> tuple[str, Mapping[Cell, float]]:
    """A column of codes that is NaN where a cell is missing, and the code of each tested value."""
    tested = sorted(text for text in reader.known if text in reader.tested)
    codes: dict[Cell, float] = {text: _FIRST_TESTED + at for at, text in enumerate(tested)}
    codes |= {None: _MISSING} | dict.fromkeys(reader.known - codes.keys(), _UNTESTED)
    exact = {"": _MISSING} | {text: codes[text] for text in sorted(reader.known)}
    column = graph.op(
        "LabelEncoder",
        reader.name,
        domain=ML_DOMAIN,
        keys_strings=list(exact),
        values_tensor=numpy_helper.from_array(np.array(list(exact.values()))),
        default_tensor=numpy_helper.from_array(np.array([_UNSEEN])),
    )
    if reader.tested:  # Regular expressions are slow, so they see each other spelling only once.
        inexact = graph.equals(column, _UNSEEN)
        others, rows = graph.unique(
            graph.op("Where", inexact, reader.name, graph.constant("", object))
        )
        found = graph.op("Gather", _other_spellings(graph, others, reader, codes), rows)
        column = graph.op("Where", inexact, found, column)
        if reader.has_intervals:
            message = f"{reader.name!r} is none of the intervals that are its categories"
            column = graph.fail_if(graph.equals(column, _UNSEEN), column, np.float64, message)
    return graph.op("Where", graph.equals(column, _MISSING), graph.constant(np.nan), column), codes


def _other_spellings(
    graph: Graph, cells: str, reader: CellReader, codes: Mapping[Cell, float]
) -> str:
    """The codes of cells that are not exactly a known category."""
    any_case = dict.fromkeys(["", *sorted(MARKERS)], _MISSING)
    any_case |= {key: codes[text] for key, text in reader.spellings.items()}
    # A match in the same case wins. It needs a pattern only where `any_case` gives another code.
    bare = {text: text for text in sorted(reader.known) if text == text.strip(PADDING)}
    bare = {text: text for text in bare if folded(text) not in any_case} | dict(reader.unpadded)
    same_case = {k: codes[v] for k, v in bare.items() if any_case.get(folded(k)) != codes[v]}
    if not reader.has_intervals:  # An untested category takes the same path as an unseen one.
        any_case = {key: code for key, code in any_case.items() if code != _UNTESTED}
    found = _look_up(graph, cells, any_case, _in_any_case, graph.constant(_UNSEEN))
    return _look_up(graph, cells, same_case, _escaped, found)


def _look_up(
    graph: Graph, cells: str, table: Mapping[str, float], pattern: Callable[[str], str], found: str
) -> str:
    """The code of the key that each cell matches apart from padding, or else `found`.

    The keys are numbered from 1 in small groups. One expression finds each bit of the number.
    """
    keys, padding = list(table), f"[{_escaped(PADDING)}]*"
    if len(longest := max(keys, key=len, default="")) > _MAX_CHARACTERS:
        raise FormatError(
            f"An ONNX model can match text of up to {_MAX_CHARACTERS:,} characters, "
            f"and the category {shown(longest)} is longer."
        )
    size = min(_MAX_ALTERNATIVES, _MAX_CHARACTERS // (len(longest) or 1))
    for group in (keys[start : start + size] for start in range(0, len(keys), size)):
        patterns, number = list(map(pattern, group)), graph.constant(0, np.int64)
        for bit in reversed(range(len(group).bit_length())):
            either = "|".join(each for n, each in enumerate(patterns, 1) if n >> bit & 1)
            match = graph.op("RegexFullMatch", cells, pattern=f"{padding}(?:{either}){padding}")
            number = graph.op("Add", graph.op("Add", number, number), graph.cast(match))
        code = graph.op("Gather", graph.constant([_UNSEEN, *map(table.get, group)]), number)
        found = graph.op("Where", graph.equals(code, _UNSEEN), found, code)
    return found


def _escaped(text: str) -> str:
    return "".join(char if char.isalnum() else rf"\x{{{ord(char):x}}}" for char in text)


def _in_any_case(text: str) -> str:
    """A pattern for whatever folds to this text. RE2's own `(?i)` follows other rules."""
    return "".join(map(_letter_in_any_case, text))


def _letter_in_any_case(letter: str) -> str:
    cases = letter + other_cases().get(letter, "")
    if letter == "s":
        # RE2 rewrites [sS] as (?i:s), which may take a long s too. A third member prevents that,
        # and a lone surrogate is in no text. It rewrites only ASCII pairs, and no other gains one.
        cases += "\ud800"
    return f"[{_escaped(cases)}]" if cases != letter else _escaped(letter)
