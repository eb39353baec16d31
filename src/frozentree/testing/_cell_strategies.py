"""Strategies for single cells, rich in the values that break parsers, printers and arithmetic."""

import math
from collections.abc import Mapping
from datetime import date, datetime
from types import MappingProxyType
from typing import Any, TypeAlias

from hypothesis import strategies as st

from frozentree._model.cells import Holds

Cells: TypeAlias = Mapping[Holds, st.SearchStrategy[Any]]

WORDS = (
    *("O'Brien", 'R&D <"x">', "back\\slash", "end\\"),
    *("two\nlines", "cr\r.", "tab\t.", "two  spaces"),
    *("class", "lambda", "select", "True", "feature", "left", "A", "a b", "%s", "{x}", "$1", ":a"),
    *("--", "/*", "]]>", "'''", '"""', "`", "é", "木", "🌳", "\u2028.", "\x1b"),
)
"""Text that training takes as it is written, in any combination."""

_LOOKALIKES = (
    *("007", "1", "1.0", "2024-03-03", "?", "NA", "nan", "NULL", "None"),
    *("e\u0301", " padded ", "cr\r"),
)
"""Text that training would change, or take for a twin. A stored tree can still hold it."""

INTEGERS = (20240303, 20240304, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, 10**30)
FLOATS = (
    *(0.1, 0.2, 0.15, 0.1 + 0.2, 0.001, 0.003, 0.0, 5e-8, 5e-324, 1 + 2**-52, 1 + 2**-51),
    *(1e308, 1.7e308, -1.7e308, math.inf, -math.inf),
)
ANY_FLOAT = st.floats(allow_nan=False).map(lambda number: number + 0.0)  # No cell is -0.0.

TEXT = st.one_of(
    st.sampled_from("abcde"),
    st.sampled_from(WORDS + _LOOKALIKES),
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5).map(
        lambda text: text if text.strip() else f"{text}_"  # Blank text is missing.
    ),
)
CELLS: Cells = MappingProxyType(
    {
        "number": st.integers(-5, 5) | st.sampled_from(FLOATS + INTEGERS) | ANY_FLOAT,
        "text": TEXT,
        "bool": st.booleans(),
        "date": st.dates(date(2024, 2, 27), date(2024, 3, 3)) | st.dates(),
        "datetime": st.sampled_from([datetime(2024, 3, 3), datetime(2024, 3, 3, 12)])
        | st.datetimes().map(lambda moment: moment.replace(fold=0)),
    }
)
"""For each type that a feature can hold, the values that `trees` and `rows` draw by default."""

WEIGHTS = st.integers(1, 5) | st.sampled_from([0.1, 0.2, 0.3, 0.5, 2.5, 1 / 3, 1000])


def one_in(draw: st.DrawFn, times: int) -> bool:
    """True about once in so many draws. It shrinks to `False`."""
    # Hypothesis favours the ends of a range, so the rare outcome is in the middle.
    return draw(st.integers(0, times - 1)) == (times - 1) // 2
