"""How each database writes names and values, and what it cannot express."""

import math
import re
import sys
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from frozentree._export.sql_engines import ENGINES, SPARK_UTC, Engine
from frozentree._model.cells import EXACT_INTEGERS, Cell, Holds
from frozentree._model.errors import FormatError, OptionError, needs_extra
from frozentree._model.messages import listed, shown


class Syntax(NamedTuple):
    """A dialect's literals and limits. A value whose template is empty is refused.

    The defaults are what the databases that sqlglot knows have in common.
    """

    date: str = "CAST('{}' AS DATE)"
    datetime: str = ""
    instant: str = ""  # Replaces `datetime` beside a clean column, which may have a time zone.
    infinity: str = ""
    bools: tuple[str, ...] = ("FALSE", "TRUE")
    unwritable: str = r"[\0-\x1f\\]|\$\{"  # Text that matches this is refused.
    unnameable: str = r"\A\Z|\$\{"  # So is a name that matches this. Hive fills in ${variables}.
    compared: Mapping[Holds, str] = {}  # Makes a clean column compare exactly, and in UTC.
    finite: bool = False  # Whether no column can hold an infinity.
    integers: int = 2**63  # The size of every integer is below this.
    smallest: float = sys.float_info.min  # No double but 0 is smaller in size.
    nesting: float = math.inf  # The most levels of CASE.
    items: float = math.inf  # The most values after IN.


_TESTED = Syntax(
    date="DATE '{}'",
    datetime="TIMESTAMP '{}'",
    infinity="CAST('{}' AS DOUBLE)",
    unwritable="\0",
    unnameable=r"\A\Z",
    integers=10**38,
    smallest=0,
)
"""What the databases that the tests run on have in common."""
_SPARK = _TESTED._replace(
    datetime="TIMESTAMP_NTZ '{}'",
    unnameable=Syntax().unnameable,
    compared={"datetime": f"IF(TYPEOF({{x}}) = 'timestamp', {SPARK_UTC}, TO_TIMESTAMP_NTZ({{x}}))"},
)
_TSQL = Syntax(
    datetime="CAST('{}' AS DATETIME2(6))",
    bools=("0", "1"),
    unwritable=r"\0|\\[\r\n]",  # A backslash at the end of a line joins it to the next.
    compared={"text": "CAST({x} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2"},
    finite=True,
    nesting=10,
)
_NOT_ASCII = r"[^ -~]"  # The database's character set may lack it.
_SYNTAXES = {
    "duckdb": _TESTED._replace(compared={"datetime": "MAKE_TIMESTAMP(EPOCH_US({x}))"}),
    "mysql": _TESTED._replace(
        infinity="",
        unnameable=r"(?as)\A\Z|\s\Z|[^\0-\uffff]|.{65}",
        bools=("0", "1"),
        compared={"text": "CAST(CONVERT({x} USING utf8mb4) AS BINARY)"},
        finite=True,
    ),
    # A literal without a type takes the column's, and a column without a zone ignores the offset.
    "postgres": _TESTED._replace(infinity="CAST('{}' AS FLOAT8)", instant="'{}+00'"),
    "spark": _SPARK,
    # SQLite reads TRUE as a column if there is one of that name.
    "sqlite": _TESTED._replace(date="'{}'", datetime="'{}'", bools=("0", "1"), integers=2**63),
    "bigquery": Syntax(
        datetime="DATETIME '{}'", instant="'{}'", infinity="CAST('{}' AS FLOAT64)", unwritable="\0"
    ),
    "databricks": _SPARK,
    "drill": Syntax(unwritable=_NOT_ASCII),
    "fabric": _TSQL,
    "oracle": Syntax(
        date="DATE '{}'",
        bools=(),
        unwritable=_NOT_ASCII,
        compared={"date": "TRUNC({x})"},  # Its DATE has a time of day.
        items=1000,
    ),
    "snowflake": Syntax(unwritable="\0"),
    "teradata": Syntax(
        date="DATE '{}'", bools=(), unwritable=_NOT_ASCII, compared={"text": "({x} (CASESPECIFIC))"}
    ),
    "tsql": _TSQL,
}
_NOT_SQL = ("", "dax", "prql", "solr", "tableau")


class Dialect:
    """Writes names and values, so that the database reads back exactly what was meant."""

    def __init__(self, name: str) -> None:
        with needs_extra("sql"):
            import sqlglot
        self.name = "mysql" if name == "mariadb" else name
        known = [dialect.value for dialect in sqlglot.Dialects if dialect.value not in _NOT_SQL]
        if self.name not in known:
            others = ", ".join(sorted(set(known).difference(ENGINES)))
            raise OptionError(
                f"dialect is one of {listed([*ENGINES, 'mariadb'])}; got {shown(name)}. "
                f"These can be written too, but are not tested: {others}."
            )
        self.syntax = _SYNTAXES.get(self.name, Syntax())
        self._exp = sqlglot.exp
        self._write = sqlglot.Dialect.get_or_raise(self.name).generator().sql

    @property
    def engine(self) -> Engine:
        """The templates for reading cells, which only the databases that are tested have."""
        if self.name not in ENGINES:
            raise OptionError(
                f"Cells can be read as predict reads them only in {listed(ENGINES)}. "
                f"For {self.name!r}, clean the columns first and pass clean=True."
            )
        return ENGINES[self.name]

    def identifier(self, name: str) -> str:
        if re.search(self.syntax.unnameable, name):
            raise FormatError(f"{self.name} cannot name a column {shown(name)}. Rename it.")
        self._require_writable(name)
        if self.name == "sqlite":  # It reads "name" as text when there is no such column.
            return f"`{name.replace('`', '``')}`"
        return self._write(self._exp.to_identifier(name, quoted=True))

    def folded(self, name: str) -> bytes:
        """What the database compares when it looks for a column."""
        if self.name == "postgres":
            return name.encode(errors="replace")[:63]
        ascii_only = self.name in ("duckdb", "sqlite")
        return (name if ascii_only else name.lower()).encode(errors="replace").lower()

    def literal(self, value: Cell) -> str:
        """The value in SQL. One that the dialect cannot write exactly is refused."""
        match value:
            case None:
                return "NULL"
            case str():
                return self._string(value)
            case bool():
                if self.syntax.bools:
                    return self.syntax.bools[value]
            case int() if -self.syntax.integers < value < self.syntax.integers:
                return str(value)
            case int():
                raise FormatError(f"{self.name} has no integer as large as {shown(value)}.")
            case float() if self.name == "sqlite":
                return _sqlite_double(value)
            case float() if math.isinf(value) and self.syntax.infinity:
                return self.syntax.infinity.format("Infinity" if value > 0 else "-Infinity")
            case float() if not value or self.syntax.smallest <= abs(value) < math.inf:
                text = repr(value)  # Without an exponent or a suffix it would be a decimal.
                if self.name == "oracle":
                    return f"{text}d"
                return text if "e" in text else f"{text}e0"
            case datetime() if self.syntax.datetime:
                return self.syntax.datetime.format(value)
            case date() if type(value) is date:
                return self.syntax.date.format(value)
        raise FormatError(f"There is no exact way to write {shown(value)} for {self.name}.")

    def literals(self, values: Iterable[Cell]) -> str:
        return ", ".join(map(self.literal, values))

    def _string(self, text: str) -> str:
        self._require_writable(text)
        if self.name == "mysql" and re.search(r"[\0-\x1f\\]", text):  # Right in any sql_mode.
            return f"_utf8mb4 X'{text.encode().hex()}'"
        quoted = self._write(self._exp.Literal.string(text))
        if self.name == "mysql" and not text.isascii():
            return "_utf8mb4" + quoted
        if self.name == "postgres" and "\\" in text:  # Right under any standard_conforming_strings.
            return "E" + quoted.replace("\\", "\\\\")
        if self.syntax is _TSQL:
            return "N" + quoted
        return quoted.replace("${", r"$\{") if self.syntax is _SPARK else quoted

    def _require_writable(self, text: str) -> None:
        if found := re.search(self.syntax.unwritable + "|[\ud800-\udfff]", text):
            raise FormatError(
                f"There is no exact way to write {shown(text)} for {self.name}: "
                f"it has {found[0]!r}."
            )

    def failure(self, message: str, text: str, example: Cell) -> str:
        """An expression of the example's type that stops the query, with the message and text."""
        joined = "CONCAT({}, {})" if self.name == "mysql" else "{} || {}"
        message = joined.format(self._string(message), text)
        return self.engine.fail.format(message=message, example=self.literal(example))


def _sqlite_double(number: float) -> str:
    """SQLite's parser can miss a decimal by one bit, but its arithmetic rounds correctly."""
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    decimal = Decimal(repr(number))
    places = -int(decimal.as_tuple().exponent)
    digits = int(repr(number).partition("e")[0].replace(".", ""))  # Decimal arithmetic may round.
    if abs(digits) < EXACT_INTEGERS and 0 <= places <= 22:
        return repr(number) if decimal == number else f"{digits} / 1e{places}"
    # Any other double is its 53-bit mantissa, scaled by powers of two that fit in an integer.
    fraction, exponent = math.frexp(number)
    times, rest = divmod(abs(exponent - 53), 62)
    scale = " * " if exponent > 53 else " / "
    return scale.join([f"{int(fraction * 2**53)} * 1.0", *[str(2**62)] * times, str(2**rest)])
