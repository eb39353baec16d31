"""Reading a column in SQL as `predict` reads its cells, whatever type the database gave it.

A cell first becomes a word, which is its text without padding and in lower case. The word is a
marker of a missing value, or else is parsed. `sql_categories` reads the features that hold text.
"""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from frozentree._export.sql_dialects import Dialect
from frozentree._model.cell_reader import BOOLS, CellReader
from frozentree._model.cells import MARKERS, Cell
from frozentree._model.errors import FormatError
from frozentree._model.messages import shown

When: TypeAlias = tuple[str, str]
"""A condition, and the result if it holds."""

MISSING_WORDS = ("", *sorted(MARKERS))

_LARGE = math.nextafter(sys.float_info.max, 0)
"""MySQL has no infinity. Its largest double stands for one, and this is the largest left over."""


class Variables(NamedTuple):
    """The names of the variables that an expression may use. Without one, a value is repeated."""

    word: str = ""
    zone: str = ""
    padding: str = ""
    markers: str = ""


class ColumnSql:
    """The SQL that reads a feature of numbers, bools, dates or datetimes.

    Each `word` parameter is an SQL expression for the cell's word.
    """

    def __init__(self, reader: CellReader, dialect: Dialect, variables: Variables) -> None:
        self.reader, self.dialect, self.variables = reader, dialect, variables
        self.engine, self.literal = dialect.engine, dialect.literal
        self.column = dialect.identifier(reader.name)

    def read(self) -> str:
        """The cell as the feature's type, or NULL if it is missing. An unreadable one fails."""
        match self.reader.holds:
            case "number":
                return self._fill(self.engine.number, parsed=self._unless_missing(self._number))
            case "bool":
                return self._unless_missing(self._bool)
        return self._as_held(self._unless_missing(self._datetime))

    def read_clean_time(self) -> str:
        """As `read`, for ISO text or NULL. It checks less, to leave SQLite's parser room."""
        text = f"TRIM({self.column})"
        return self._as_held(self._in_utc(text, self.engine.zone.format(w=text)))

    def read_integer(self) -> str:
        """The cell in full if it is an integer, and otherwise NULL. A double would round it."""
        return self._with_word(self._integer)

    def word(self) -> str:
        """The cell as text, without padding and in lower case."""
        return f"LOWER({self._trimmed()})"

    def value(self, tested: Cell) -> str:
        """The literal that `read` gives for a value that the tree tests."""
        if self.dialect.syntax.finite and isinstance(tested, int | float) and abs(tested) >= _LARGE:
            if abs(tested) < math.inf:
                raise FormatError(f"{shown(tested)} is too near infinity for {self.dialect.name}.")
            tested = math.copysign(sys.float_info.max, tested)
        return self.literal(tested)

    def _text(self) -> str:
        """The cell as text."""
        is_time = self.reader.holds in ("date", "datetime")
        return self._fill(self.engine.iso if is_time else "{text}")

    def _trimmed(self) -> str:
        padding = self.variables.padding or self.engine.padding
        return self.engine.trim.format(text=self._text(), padding=padding)

    def _fill(self, template: str, **parts: str) -> str:
        """One of the engine's templates, for this column."""
        text = self.engine.text.format(x=self.column)
        return template.format(x=self.column, text=text, **parts)

    def _let(self, name: str, value: str, body: Callable[[str], str]) -> str:
        """`body(value)`, with the value worked out only once if it has a variable's name."""
        if not name:
            return body(value)
        sql = body(name)
        if not self.engine.let:  # MySQL has no such form, so the caller gives the name its value.
            return sql
        return value if sql == name else self.engine.let.format(name=name, value=value, body=sql)

    def _with_word(self, body: Callable[[str], str]) -> str:
        return self._let(self.variables.word, self.word(), body)

    def _unless_missing(self, parse: Callable[[str], str]) -> str:
        return self._with_word(lambda word: case([(self._is_present(word), parse(word))]))

    def _is_present(self, word: str) -> str:
        markers = self.engine.markers.format(items=self.dialect.literals(MISSING_WORDS))
        return self.engine.unmarked.format(w=word, markers=self.variables.markers or markers)

    def _has_type(self, kind: type, word: str) -> str:
        return self._fill(self.engine.is_type[kind], w=word)

    def _is_among(self, subject: str, texts: list[str]) -> str:
        values = self.dialect.literals(texts)
        return f"{subject} = {values}" if len(texts) == 1 else f"{subject} IN ({values})"

    def _lookup(self, subject: str, table: Mapping[str, Cell]) -> list[When]:
        """The arms of a CASE that gives the table's value for the subject's text."""
        grouped: dict[str, list[str]] = {}
        for text, value in table.items():
            grouped.setdefault(self.literal(value), []).append(text)
        return [(self._is_among(subject, texts), value) for value, texts in grouped.items()]

    def _failure(self, word: str, example: Cell) -> str:
        return self.dialect.failure(f"Cannot read {self.reader.name!r}: ", word, example)

    def _parsed_number(self, word: str) -> str:
        """The database's own reading of a number, which `_number` corrects."""
        return self.engine.parse.format(w=word, fail=self._failure(word, 0))

    def _number(self, word: str) -> str:
        tested = [n for n in self.reader.tested if isinstance(n, int | float)]
        whens, parsed = self._lookup(word, self.engine.number_words), self._parsed_number(word)
        if self.dialect.syntax.finite and any(abs(n) >= _LARGE for n in tested):
            parsed = f"GREATEST(-{_LARGE}, LEAST({parsed}, {_LARGE}))"
        if self.dialect.name == "sqlite":  # Text that it might misparse is known by its digits.
            mantissa = f"SUBSTR({word}, 1, INSTR({word} || 'e', 'e') - 1)"
            digits = f"TRIM(REPLACE({mantissa}, '.', ''), '+-0')"
            for number in _easily_misparsed(tested):
                own = repr(number).partition("e")[0].replace(".", "").strip("-0")
                same = f"{word} = CAST('{number!r}' AS REAL) AND {digits} = '{own}'"
                whens.append((same, self.literal(number)))
        return case(whens, parsed)

    def _integer(self, word: str) -> str:
        def digits_then(ending: str) -> str:
            return self.engine.matches.format(w=word, pattern=f"'^[+-]?[0-9]{{1,38}}{ending}$'")

        whole = f"{digits_then('')} OR {digits_then('[.]0+')} AND {self._has_type(float, word)}"
        return case([(whole, f"CAST({word} AS DECIMAL(38, 0))")])

    def _bool(self, word: str) -> str:
        spelt = self._lookup(word, {text: truth for text, truth in BOOLS.items() if text.isalpha()})
        numbers = [("1", self.literal(True)), ("0", self.literal(False))]
        by_number = case(numbers, self._failure(word, True), subject=self._parsed_number(word))
        return case(spelt, by_number)

    def _datetime(self, word: str) -> str:
        def if_iso(zone: str) -> str:
            return case([(f"SUBSTR({word}, 1, 10) LIKE '____-__-__'", self._in_utc(word, zone))])

        moment = self._let(self.variables.zone, self.engine.zone.format(w=word), if_iso)
        return f"COALESCE({moment}, {self._failure(word, datetime(2000, 1, 1))})"

    def _in_utc(self, word: str, zone: str) -> str:
        # The first 26 characters reach to the microseconds. The rest would be rounded.
        clock = f"SUBSTR(SUBSTR({word}, 1, LENGTH({word}) - LENGTH({zone})), 1, 26)"
        return self.engine.moment.format(w=word, zone=zone, clock=f"REPLACE({clock}, ',', '.')")

    def _as_held(self, moment: str) -> str:
        """The datetime, or its day if the feature holds dates."""
        day = "SUBSTR({}, 1, 10)" if self.dialect.name == "sqlite" else "CAST({} AS DATE)"
        return day.format(moment) if self.reader.holds == "date" else moment


def case(whens: Iterable[When], otherwise: str = "", subject: str = "") -> str:
    """A CASE on one line. With a subject, each condition is a value to compare it with."""
    arms = [f"WHEN {condition} THEN {result}" for condition, result in whens]
    if not arms:
        return otherwise or "NULL"
    parts = ["CASE", subject, *arms, otherwise and f"ELSE {otherwise}", "END"]
    return " ".join(filter(None, parts))


def _easily_misparsed(tested: Iterable[int | float]) -> list[float]:
    """The doubles at or beside these numbers whose text SQLite might read as a neighbour.

    It rounds twice, which matters only for text that is almost halfway between two doubles. With
    a large exponent it is less exact.
    """
    near = {
        math.nextafter(number, toward)
        for number in tested
        for toward in (-math.inf, number, math.inf)
        if 0 < abs(number) <= sys.float_info.max
    }

    def at_risk(number: float) -> bool:
        text = Fraction(repr(number))
        gap = math.ulp(math.nextafter(number, 0) if abs(text) < abs(number) else number)
        return abs(text - Fraction(number)) / Fraction(gap) > 0.497 or not 1e-30 < abs(text) < 1e30

    return sorted(
        number for number in near if 0 < abs(number) <= sys.float_info.max and at_risk(number)
    )
