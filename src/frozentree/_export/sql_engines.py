"""The SQL that reading a cell takes, for each database that the tests run on.

In the templates, `x` is the column, `text` is the cell as text, and `w` is its word: that text
without padding and in lower case. `fail` stops the query.
"""

import math
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from frozentree._model.cells import PADDING


class Engine(NamedTuple):
    """Templates for what no two databases spell alike."""

    bind: str  # Evaluates {cells} once for each row, and {body} with them as the fields of {row}.
    field: str  # One of the {cells}, which has a {name} and a {value}.
    let: str  # Evaluates {value} once, and {body} with it as {name}.
    share: str  # Like `let`, for the padding and the markers. MySQL has neither.
    fail: str  # Stops the query with a {message}. Its type is that of the {example}.
    padding: str  # The characters of `PADDING`, as `trim` takes them.
    text: str  # The cell as text.
    number: str  # The cell if it is of a numeric type, and otherwise {parsed}.
    parse: str  # The number that a word spells. Any other word fails.
    real: str  # The value of a float or decimal cell.
    moment: str  # The time in UTC from its {clock} and its {zone}, which may be empty.
    is_type: Mapping[type, str]  # Tests for the types that print otherwise than in Python.
    number_words: Mapping[str, float] = {}  # The words for numbers that `parse` does not know.
    iso: str = "{text}"  # Like `text`, but a date or time is in ISO 8601 with any offset.
    decoded: str = "{text}"  # Like `text`, but bytes are read as UTF-8.
    collate: str = ""  # Makes text compare exactly, whatever its column does.
    trim: str = "TRIM({text}, {padding})"
    zone: str = "LTRIM(SUBSTR({w}, 12), ':.,0123456789')"  # What follows the time of day.
    markers: str = "({items})"  # The words that mean "missing", as `unmarked` takes them.
    unmarked: str = "{w} NOT IN {markers}"
    matches: str = ""  # Whether the word matches a regular expression, the {pattern}.
    character: str = "CHR({0})"  # The character with this code point.
    misfolded: str | None = None  # The letters that LOWER gets wrong. `None` is all outside ASCII.


_INFINITIES = {s + word: float(s + word) for s in ("", "+", "-") for word in ("inf", "infinity")}
SPARK_UTC = (
    "TIMESTAMP_NTZ '1970-01-01' + "
    "UNIX_MICROS(CAST({x} AS TIMESTAMP_LTZ)) * INTERVAL '0.000001' SECOND"
)
"""The time in UTC of Spark's TIMESTAMP, which is an instant but prints no offset."""

_DUCKDB = Engine(
    bind="[{body} FOR {row} IN [{{\n{cells}\n}}]][1]",
    field="{name}: {value}",
    let="[{body} FOR {name} IN [{value}]][1]",
    share="[[{body}\nFOR {markers} IN [[{items}]]][1]\nFOR {padding} IN [{characters}]][1]",
    fail="ERROR({message})",
    padding=r"E' \t\n\r' || CHR(160) || CHR(12288)",
    text="{x}::TEXT",
    number="NULLIF(IFNULL(TRY_CAST({x} AS DOUBLE), {parsed}), 'NaN')",
    parse="{w}::DOUBLE",
    real="TRY_CAST({x} AS DOUBLE)",
    moment="IF({zone} = '', UPPER({clock})::TIMESTAMP, "
    "MAKE_TIMESTAMP(EPOCH_US(UPPER({clock} || TRIM({zone}))::TIMESTAMPTZ)))",
    is_type={
        float: "TYPEOF({x})[:5] IN ('FLOAT', 'DOUBL', 'DECIM')",
        bool: "TYPEOF({x}) = 'BOOLEAN'",
        datetime: "TYPEOF({x})[:9] = 'TIMESTAMP'",
    },
    decoded="IF(TYPEOF({x}) = 'BLOB', DECODE({text}::BLOB), {text})",
    collate=" COLLATE C",
    matches="REGEXP_MATCHES({w}, {pattern})",
    misfolded="\u03c2",
)
_POSTGRES = Engine(
    # OFFSET keeps the planner from copying a value into each use of it, and from evaluating the
    # branches that a constant does not take.
    bind="(SELECT {body} FROM (SELECT\n{cells}\nOFFSET 0) {row})",
    field="{value} AS {name}",
    let="(SELECT {body} FROM (SELECT {value} {name} OFFSET 0) _)",
    share="(SELECT {body}\nFROM (SELECT ARRAY[{items}] {markers}, {characters} {padding}) _)",
    fail="CASE WHEN ({message})::INTEGER = 0 THEN {example} END",
    padding=r"E' \t\n\r\u00a0\u3000'",
    text="{x}::TEXT",
    number="{parsed}",
    parse="NULLIF({w}::FLOAT8, 'NaN')",
    real="{w}::FLOAT8",
    moment="CASE WHEN {zone} = '' THEN {clock}::TIMESTAMP WHEN {zone} ~ '^ ?[z+-]' "
    "THEN ({clock} || {zone})::TIMESTAMPTZ AT TIME ZONE 'UTC' END",
    is_type={
        float: "PG_TYPEOF({x}) IN ('real', 'float8', 'numeric')",
        bool: "PG_TYPEOF({x}) = 'bool'::REGTYPE",
        datetime: "PG_TYPEOF({x}) IN ('timestamp', 'timestamptz')",
    },
    number_words={"true": 1, "false": 0},
    iso="(TO_JSONB({x}) #>> '{{}}')",
    decoded="CASE WHEN PG_TYPEOF({x}) = 'bytea'::REGTYPE "
    "THEN CONVERT_FROM(CONCAT({x})::BYTEA, 'UTF8') ELSE {text} END",
    collate=' COLLATE "C"',
    markers="ARRAY[{items}]",
    unmarked="{w} <> ALL({markers})",
    matches="{w} ~ {pattern}",
)
_SPARK = Engine(
    bind="TRANSFORM(ARRAY(STRUCT(\n{cells}\n)), {row} -> {body})[0]",
    field="{value} AS {name}",
    let="TRANSFORM(ARRAY({value}), {name} -> {body})[0]",
    share="TRANSFORM(ARRAY(ARRAY({items})), {markers} ->\n"
    "TRANSFORM(ARRAY({characters}), {padding} ->\n{body})[0])[0]",
    fail="RAISE_ERROR({message})",
    padding=r"' \t\n\r\u00a0\u3000'",
    text="STRING({x})",
    number="NANVL(IFNULL(IF(TYPEOF({x}) = 'timestamp', NULL, TRY_CAST({x} AS DOUBLE)), {parsed}), "
    "NULL)",
    parse="IFNULL(TRY_CAST({w} AS DOUBLE), {fail})",
    real="TRY_CAST({x} AS DOUBLE)",
    moment="CONVERT_TIMEZONE(IF({zone} = '', 'Z', UPPER(TRIM({zone}))), 'UTC', "
    "TRY_CAST(UPPER({clock}) AS TIMESTAMP_NTZ))",
    is_type={
        float: "LEFT(TYPEOF({x}), 5) IN ('float', 'doubl', 'decim')",
        bool: "TYPEOF({x}) = 'boolean'",
        datetime: "LEFT(TYPEOF({x}), 9) = 'timestamp'",
    },
    iso=f"IF(TYPEOF({{x}}) = 'timestamp', STRING({SPARK_UTC}), {{text}})",
    collate=" COLLATE UTF8_BINARY",
    trim="BTRIM({text}, {padding})",
    zone="TRIM(LEADING ':.,0123456789' FROM SUBSTR({w}, 12))",
    markers="ARRAY({items})",
    unmarked="NOT ARRAY_CONTAINS({markers}, {w})",
    matches="{w} RLIKE {pattern}",
    character=r"'\u{0:04x}'",
    misfolded="\u0130\u03a3\u03c2",
)
_SQLITE = Engine(
    bind="(SELECT {body} FROM (SELECT\n{cells}\n) {row})",
    field="{value} AS {name}",
    let="(SELECT {body} FROM (SELECT {value} {name}))",
    share="(WITH {markers} AS (VALUES {rows})\nSELECT {body} FROM (SELECT {characters} {padding}))",
    fail="JSON_EXTRACT('0', {message})",
    padding=f"CHAR({', '.join(str(ord(space)) for space in PADDING)})",
    text="CAST({x} AS TEXT)",
    number="IIF(TYPEOF({x}) IN ('integer', 'real'), {x}, {parsed})",
    parse="IIF({w} = CAST({w} AS NUMERIC), {w} + 0, {fail})",  # Equal only if all of it is read.
    real="{x}",
    # The result is in the form of `str(datetime)`. The fraction bypasses DATETIME, which rounds it.
    moment="IIF(DATE(SUBSTR({w}, 1, 10), '+0 days') = SUBSTR({w}, 1, 10), "
    "DATETIME(UPPER(SUBSTR({clock}, 1, 19)) || CASE LENGTH(TRIM({zone})) WHEN 3 THEN {zone} || "
    "':00' WHEN 5 THEN SUBSTR(TRIM({zone}), 1, 3) || ':' || SUBSTR({zone}, -2) ELSE {zone} END, "
    "'+0 days') || REPLACE('.' || SUBSTR(SUBSTR({clock}, 21) || '000000', 1, 6), '.000000', ''), "
    "NULL)",
    is_type={float: "TYPEOF({x}) = 'real'"},
    number_words=_INFINITIES,
    collate=" COLLATE BINARY",
    character="CHAR({0})",
)
_MYSQL = Engine(
    # JSON_TABLE is the only table in MariaDB that can refer to the columns of an outer query, and
    # in MySQL it cannot hold a subquery that does. So the words have a table of their own.
    # RAND stops MariaDB from reusing the answer for a cell that its collation takes for the same.
    bind="(SELECT {body} FROM {words} _word, {cells} {row} WHERE RAND() < 1)",
    field="",
    let="",
    share="",
    fail="CASE WHEN EXP(710 + LENGTH({message})) THEN {example} END",
    padding="_utf8mb4'^[ \\t\\n\\r\xa0\u3000]+|[ \\t\\n\\r\xa0\u3000]+$'",
    text="CONVERT({x} USING utf8mb4)",
    number="{parsed}",
    parse="IF({w} REGEXP '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?$', {w} + 0, {fail})",
    real="{w} + 0",
    moment="IF({zone} REGEXP '^ ?(z|[+-][0-9:]+)?$', CAST(UPPER({clock}) AS DATETIME(6)) "
    "- INTERVAL TIME_TO_SEC(RPAD(REGEXP_REPLACE({zone}, '[ :z]', ''), 7, '0') + 0) SECOND, NULL)",
    is_type={
        float: "COERCIBILITY({x}) > 4 AND {w} REGEXP '^-?[0-9]+[.e]'",
        datetime: "COERCIBILITY({x}) > 4 AND {w} REGEXP '^[0-9-]+ '",
    },
    number_words={word: math.copysign(sys.float_info.max, n) for word, n in _INFINITIES.items()},
    collate=" COLLATE utf8mb4_bin",
    trim="REGEXP_REPLACE({text}, {padding}, '')",
    zone="REGEXP_REPLACE(SUBSTR({w}, 12), '^[:.,0-9]+', '')",
    matches="{w} REGEXP {pattern}",
    character="_utf8mb4'{0:c}'",
)

ENGINES = {
    "duckdb": _DUCKDB,
    "mysql": _MYSQL,
    "postgres": _POSTGRES,
    "spark": _SPARK,
    "sqlite": _SQLITE,
}

MYSQL_TYPES = {
    "number": "DOUBLE",
    "integer": "DECIMAL(38, 0)",
    **dict.fromkeys(("text", "word"), "LONGTEXT CHARSET utf8mb4 COLLATE utf8mb4_bin"),
    "bool": "INTEGER",
    "date": "DATE",
    "datetime": "DATETIME(6)",
}
"""The type that JSON_TABLE must be given for each kind of field."""
