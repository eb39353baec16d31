"""Reading a text feature in SQL: finding the category that a cell spells, as `CellReader` does.

Only what the tree's tests can tell apart is written. Each category that matters has a key, which
the tests compare with. Any other category gives some text that is no key.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from frozentree._export.sql_cells import ColumnSql, Variables, When, case
from frozentree._export.sql_dialects import Dialect
from frozentree._model.cell_reader import BOOLS, CellReader
from frozentree._model.cells import (
    EXACT_INTEGERS,
    MARKERS,
    PADDING,
    Cell,
    folded,
    is_marker,
    other_cases,
    parse_date,
    parse_number,
)
from frozentree._model.errors import DataError

_NO_KEY = "''"
"""The SQL for a cell that is present, but is no category that matters."""


class CategorySql(ColumnSql):
    """The SQL that reads a feature of text."""

    def __init__(self, reader: CellReader, dialect: Dialect, variables: Variables) -> None:
        super().__init__(reader, dialect, variables)
        # Whether a missing cell must be told from a category that is new to the tree.
        self._needs_null = None in reader.tested or reader.has_intervals
        words = {
            folded(category)
            for category in reader.known
            if category in reader.tested
            or reader.has_intervals
            or (self._needs_null and is_marker(category))
        }
        # The categories that must be recognised, and those that share a word with one.
        self._wanted = sorted(category for category in reader.known if folded(category) in words)
        self._spellings = {w: c for w, c in reader.spellings.items() if folded(c) in words}

    def read(self) -> str:
        """The key of the cell's category. A missing cell is NULL, if the tree tests for that."""
        return self._with_word(self._category)

    def word(self) -> str:
        return f"LOWER({self._with_capitals_replaced(self._trimmed())})"

    def value(self, tested: Cell) -> str:
        return self.literal(self._key(tested) if isinstance(tested, str) else tested)

    def _key(self, category: str) -> str:
        """What stands for a category: itself, or in an expression with variables, its word."""
        if not self.variables.word:
            return category
        # A word has no capitals, so no cell gives this key by chance.
        return folded(category) if self._owns_word(category) else f"Exactly {category!r}"

    def _owns_word(self, category: str) -> bool:
        """Whether no other category has the same word."""
        return self.reader.spellings.get(folded(category)) == category

    def _text(self) -> str:
        template = self.engine.decoded
        if any(map(parse_date, self._wanted)):
            template = self.engine.iso
        elif self.dialect.name == "duckdb" and all(map(_is_plain, self._wanted)):
            template = "{text}"  # It prints such bytes as they are.
        return self._fill(template) + self.engine.collate

    def _category(self, word: str) -> str:
        whens = [*self._by_float(word), *self._by_datetime(word), *self._by_bool(word)]
        if self.reader.known and not self.variables.word:
            # The word is then worked out at each use, which a cell spelt as in training is spared.
            whens.append((self._is_among(self._text(), sorted(self.reader.known)), self._text()))
        whens += [*self._by_exact_text(), *self._by_word(word)]
        other = word if self.variables.word else _NO_KEY
        if not self._needs_null:
            return case(whens, other)
        unseen = self._failure(word, "") if self.reader.has_intervals else other
        return case([*whens, (self._is_present(word), unseen)])

    def _keys_of(self, values: Iterable[Cell]) -> Iterator[tuple[Cell, str]]:
        """Those of the values that are read as a wanted category, each with that one's key."""
        wanted = set(self._wanted)
        for value in dict.fromkeys(values):
            with suppress(DataError):
                if (category := self.reader.read(value)) in wanted:
                    yield value, self.value(category)

    def _by_float(self, word: str) -> Iterator[When]:
        """A float or a decimal is matched by its value, since it can be printed in many ways."""
        numbers = list(self._keys_of(map(parse_number, [*self._wanted, *self._spellings])))
        if numbers or "nan" in map(folded, self._wanted):
            whens = [(test, key) for number, key in numbers if (test := self._equals(word, number))]
            if self._needs_null:
                whens.append((f"{word} NOT IN ('nan', '-nan')", _NO_KEY))
            yield self._has_type(float, word), case(whens)

    def _equals(self, word: str, number: Cell) -> str | None:
        """The test that a float or a decimal is this number, or `None` if none can be."""
        if isinstance(number, int) and abs(number) > EXACT_INTEGERS:
            exact = self.dialect.name != "sqlite" and abs(number) < self.dialect.syntax.integers
            return f"{self._integer(word)} = {number}" if exact else None
        if self.dialect.syntax.finite and number in (math.inf, -math.inf):
            return None
        return f"{self._fill(self.engine.real, w=word)} = {self.literal(number)}"

    def _by_datetime(self, word: str) -> Iterator[When]:
        """A timestamp is matched by its value, in UTC."""
        if datetime in self.engine.is_type and any(moments := list(map(parse_date, self._wanted))):
            whens = [(self.literal(moment), key) for moment, key in self._keys_of(moments)]
            is_timestamp = f"{self._has_type(datetime, word)} AND {word} <> ''"
            yield is_timestamp, case(whens, _NO_KEY, subject=self._datetime(word))

    def _by_bool(self, word: str) -> Iterator[When]:
        """DuckDB reads a file's Yes and No as bools. They are turned back, if only one way fits."""
        truths = {text: BOOLS[folded(text)] for text in self.reader.known if _is_bool_word(text)}
        # If the categories are just a true and a false one, "true" and "false" already spell them.
        spelt = len(self.reader.known) == len(truths) == len(set(truths.values()))
        if spelt or bool not in self.engine.is_type or truths.keys().isdisjoint(self._wanted):
            return
        whens = []
        for truth, printed in (True, "'true'"), (False, "'false'"):
            try:
                fits = [self.reader.read(truth)]
            except DataError:
                fits = [text for text in truths if truths[text] == truth]
            if len(fits) > 1:
                whens.append((printed, self._failure(word, "")))
            else:
                whens.append((printed, self.value(fits[0]) if fits else _NO_KEY))
        yield self._has_type(bool, word), case(whens, subject=word)

    def _by_exact_text(self) -> list[When]:
        """Categories that share a word are told apart by their case, and then by their padding."""
        trimmed = {c: c.strip(PADDING) for c in self._wanted if not self._owns_word(c)}
        by_padding = {c: self._key(c) for c in trimmed if trimmed[c] not in self.reader.unpadded}
        by_case = {
            text: self._key(category)
            for category, text in trimmed.items()
            if category not in by_padding or (category == text and not is_marker(text))
        }
        # MySQL ignores trailing spaces, unless it compares bytes.
        exact = f"CAST({self._text()} AS BINARY)" if self.dialect.name == "mysql" else self._text()
        return [*self._lookup(exact, by_padding), *self._lookup(self._trimmed(), by_case)]

    def _by_word(self, word: str) -> Iterator[When]:
        """Any other cell is looked up by its word."""
        keys = {spelling: self._key(category) for spelling, category in self._spellings.items()}
        if self.dialect.name == "sqlite":  # It has no TRANSLATE, and cannot nest many a REPLACE.
            for spelling, key in keys.items():
                pattern = "".join(map(_glob_any_case, spelling))
                if pattern != "".join(map(_glob_exactly, spelling)):
                    yield f"{word} GLOB {self.literal(pattern)}", self.literal(key)
        unchanged = [spelling for spelling, key in keys.items() if spelling == key]
        if self.variables.word and not self.reader.has_intervals:
            # Any word but a marker is left as it is.
            unchanged = [text for text in unchanged if self._needs_null and text in MARKERS]
        if unchanged:
            yield self._is_among(word, unchanged), word
        yield from self._lookup(word, {text: key for text, key in keys.items() if text != key})

    def _with_capitals_replaced(self, text: str) -> str:
        """The text, with the capitals that LOWER would miss replaced, if a spelling has them."""
        misfolded = self.engine.misfolded
        pairs = {
            capital: letter
            for letter in sorted(set("".join(self._spellings)))
            for capital in other_cases().get(letter, "")
            if not capital.isascii() and (misfolded is None or capital in misfolded)
        }
        is_ascii = "".join(pairs.values()).isascii()
        if not is_ascii and self.dialect.name not in ("mysql", "sqlite"):
            sides = self.dialect.literals(["".join(pairs), "".join(pairs.values())])
            return f"TRANSLATE({text}, {sides})"
        for capital, letter in pairs.items():
            if letter.isascii() or self.dialect.name == "mysql":
                character = self.engine.character.format(ord(capital))
                text = f"REPLACE({text}, {character}, {self.literal(letter)})"
        return text


def _glob_exactly(character: str) -> str:
    """The GLOB pattern for this character alone."""
    return f"[{character}]" if character in "*?[" else character


def _glob_any_case(letter: str) -> str:
    """The GLOB pattern for a letter, with the capitals that SQLite's LOWER leaves as they are."""
    capitals = "" if letter.isascii() else other_cases().get(letter, "")
    return f"[{letter}{capitals}]" if capitals else _glob_exactly(letter)


def _is_plain(text: str) -> bool:
    """Whether DuckDB prints these bytes without escapes."""
    return text.isascii() and text.isprintable() and not set(text) & set("'\"\\")


def _is_bool_word(text: str) -> bool:
    return folded(text) in BOOLS and folded(text).isalpha()
