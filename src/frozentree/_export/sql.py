"""A tree as one SQL expression."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

from frozentree._export.chains import (
    CellTest,
    Chains,
    NoBranch,
    Relation,
    free_name,
    is_double,
    predictions,
)
from frozentree._export.sql_cells import MISSING_WORDS, ColumnSql, Names
from frozentree._export.sql_dialects import Dialect
from frozentree._export.sql_engines import ENGINES, MYSQL_TYPES
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import EXACT_INTEGERS, Cell, listed, shown
from frozentree._model.errors import FormatError, OptionError
from frozentree._model.nodes import Leaf, probabilities_of
from frozentree._model.reading import RowReader
from frozentree._model.routing import known_class
from frozentree._model.tree import Tree, derived

Output: TypeAlias = Literal["prediction", "probability", "leaf"]


def to_sql(
    tree: Tree,
    dialect: str = "duckdb",
    *,
    output: Output = "prediction",
    label: object = None,
    clean: bool = False,
) -> str:
    """One SQL expression over columns named as the features, which agrees with `predict`.

    `dialect` is "duckdb", "mariadb", "mysql", "postgres", "spark" or "sqlite". `output` is
    "prediction", the "probability" of the class `label`, or the number of the "leaf": its position
    in `leaves(tree)`, with the defaults numbered after those.

    The expression reads each column as `predict` would, whatever its type, and stops the query at
    a cell that it cannot read. `clean=True` promises that the columns have the types and the
    spellings of training and that only NULL is missing. It gives the bare CASE, and also takes the
    other SQL dialects that sqlglot knows.

    >>> from frozentree import AtMost, BinarySplit
    >>> tree = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"])
    >>> print(to_sql(tree, "postgres", clean=True))
    CASE
      WHEN "age" <= 30 THEN 'no'
      ELSE 'yes'
    END
    """
    if output not in ("prediction", "probability", "leaf"):
        raise OptionError(f"output is 'prediction', 'probability' or 'leaf'; got {shown(output)}.")
    if (output == "probability") != (label is not None):
        raise OptionError("output='probability' and label= go together: give both or neither.")

    def values(answers: list[Leaf]) -> Sequence[Cell]:
        if output == "probability":
            known = known_class(tree, label)
            return [probabilities_of(leaf).get(known, 0.0) for leaf in answers]
        return range(len(answers)) if output == "leaf" else predictions(tree, answers)

    return routing_sql(tree, dialect, values, clean=clean)


def routing_sql(
    tree: Tree, dialect: str, values: Callable[[list[Leaf]], Sequence[Cell]], *, clean: bool = False
) -> str:
    """The expression for any value of the leaf that a row reaches.

    `values` is given the leaves from left to right, then the defaults, and returns a cell for
    each: all of one type, or `None` for NULL.
    """
    chains, writer = Chains(tree), Dialect(dialect)
    readers = derived(tree, RowReader).cells
    _require_distinct_names(tree, writer)
    results = values(chains.answers)
    if clean:
        return _case(chains, results, writer, {r.name: _clean(r, writer) for r in readers})
    row, engine = free_name("_cell", tree), writer.engine
    names = Names(*(free_name(name, tree) for name in ("w", "zone", "padding", "markers")))
    fields, operands = _fields(tree, writer, names._replace(padding="", markers=""), row)
    body = _case(chains, results, writer, operands)
    if not fields:
        return body
    sql = _bound(row, fields, body, writer)
    if not engine.share:
        return sql
    shared = engine.share.format(
        body=_bound(row, _fields(tree, writer, names, row)[0], body, writer),
        items=writer.literals(MISSING_WORDS),
        rows=", ".join(f"({writer.literal(word)})" for word in MISSING_WORDS),
        characters=engine.padding,
        **names._asdict(),
    )
    return min(sql, shared, key=len)


class _Field(NamedTuple):
    """A value that is worked out once for each row."""

    name: str
    kind: str  # What its feature holds, "integer", or "word" for one that other fields read.
    sql: str


class _Operand(NamedTuple):
    """What the tests of a feature compare, and how they write the values to compare it with."""

    sql: str
    literal: Callable[[Any], str]
    integer: str = ""  # The cell's exact integer, which tests of large numbers try first.
    finite: bool = False


def _fields(
    tree: Tree, dialect: Dialect, names: Names, row: str
) -> tuple[list[_Field], dict[str, _Operand]]:
    """The fields of the row, and for each feature the operand that refers to them."""
    fields, operands = [], {}
    for reader in derived(tree, RowReader).cells:
        if dialect.name == "mysql":
            names = Names(word=free_name(f"w{reader.position}", tree))
            fields.append(_Field(names.word, "word", ColumnSql(reader, dialect).word()))
        column, name, integer = ColumnSql(reader, dialect, names), reader.name, ""
        if name.lower() in ("true", "false"):  # SQLite renames such a column of a subquery.
            name = free_name(name.lower(), tree)
        fields.append(_Field(name, reader.holds, column.read()))
        if dialect.name != "sqlite" and any(map(_is_wide, reader.tested)):  # SQLite needs no help.
            integer = free_name(f"integer_{reader.position}", tree)
            fields.append(_Field(integer, "integer", column.integer()))
        operands[reader.name] = _Operand(
            f"{row}.{dialect.identifier(name)}", column.value, integer and f"{row}.{integer}"
        )
    return fields, operands


def _bound(row: str, fields: Sequence[_Field], body: str, dialect: Dialect) -> str:
    """The body, in which `row.name` stands for each of the fields."""
    engine = dialect.engine
    if dialect.name == "mysql":
        words = _json_table([field for field in fields if field.kind == "word"], dialect)
        cells = _json_table([field for field in fields if field.kind != "word"], dialect)
        return engine.bind.format(row=row, body=body, cells=cells, words=words)
    lines = (engine.field.format(name=dialect.identifier(f.name), value=f.sql) for f in fields)
    return engine.bind.format(row=row, body=body, cells="  " + ",\n  ".join(lines))


def _json_table(fields: Sequence[_Field], dialect: Dialect) -> str:
    values = ",\n  ".join(field.sql for field in fields)
    columns = ",\n  ".join(
        f"{dialect.identifier(field.name)} {MYSQL_TYPES[field.kind]} PATH '$[{at}]'"
        for at, field in enumerate(fields)
    )
    return f"JSON_TABLE(JSON_ARRAY(\n  {values}\n), '$' COLUMNS (\n  {columns}\n))"


def _clean(reader: CellReader, dialect: Dialect) -> _Operand:
    syntax, name = dialect.syntax, dialect.identifier(reader.name)
    if dialect.name == "sqlite" and reader.holds in ("date", "datetime"):  # It stores them as text.
        return _Operand(ColumnSql(reader, dialect).read(), dialect.literal)
    unpadded = {text.rstrip(" ") for text in reader.known}
    if dialect.name not in ENGINES and len(unpadded) < len(reader.known):
        raise FormatError(
            f"{reader.name!r} has categories that differ only in trailing spaces, "
            f"which {dialect.name} may ignore."
        )
    zoned = reader.holds == "datetime" and syntax.instant
    sql = syntax.compared.get(reader.holds, "{x}").format(x=name)
    return _Operand(sql, syntax.instant.format if zoned else dialect.literal, finite=syntax.finite)


def _require_distinct_names(tree: Tree, dialect: Dialect) -> None:
    alike: dict[bytes, list[str]] = {}
    for feature in tree.features:
        alike.setdefault(dialect.folded(feature.name), []).append(feature.name)
    for tested in derived(tree, RowReader).cells:
        if len(names := alike[dialect.folded(tested.name)]) > 1:
            raise FormatError(f"{dialect.name} cannot tell {listed(names)} apart. Rename one.")


def _is_wide(value: Cell) -> bool:
    """Whether an integer might compare otherwise with the value once rounded to a double."""
    if isinstance(value, float):
        return EXACT_INTEGERS <= abs(value) < math.inf
    return isinstance(value, int) and abs(value) >= EXACT_INTEGERS


def _condition(test: CellTest, operand: _Operand, dialect: Dialect) -> str:
    cell, relation, values = operand.sql, test.relation, test.values
    if not values:
        return f"{cell} IS NULL" if test.missing else f"{cell} IS NOT NULL"
    if len(values) > dialect.syntax.items:
        raise FormatError(
            f"A split on {test.feature!r} lists {len(values):,} values, "
            f"and {dialect.name} allows {dialect.syntax.items:,}."
        )
    if operand.finite:  # A test against infinity has the same outcome for every number.
        values = tuple(value for value in values if value not in (math.inf, -math.inf))
        if not values and relation in ("<=", ">"):
            relation = "not in" if (relation == "<=") == (test.values == (math.inf,)) else "in"
    if operand.integer and any(map(_is_wide, values)):
        compared = _wide(operand, relation, values)
    else:
        compared = _compare(cell, relation, list(map(operand.literal, values)))
    return f"{compared} OR {cell} IS NULL" if test.missing else compared


def _compare(cell: str, relation: Relation, literals: Sequence[str]) -> str:
    if not literals:
        return f"{cell} {'<>' if relation == 'in' else '='} {cell}"
    if len(literals) > 1:
        return f"{cell} {relation.upper()} ({', '.join(literals)})"
    operator = {"in": "=", "not in": "<>"}.get(relation, relation)
    return f"{cell} {operator} {literals[0]}"


def _wide(operand: _Operand, relation: Relation, values: Sequence[Cell]) -> str:
    """Integers are compared with integers, and doubles with doubles."""
    numbers = [value for value in values if isinstance(value, int | float)]
    most = 10**38 - 1
    if relation in ("<=", ">"):
        integers, doubles = [int(max(-most, min(numbers[0], most)))], [_at_most(numbers[0])]
    else:
        integers = [int(n) for n in numbers if abs(n) <= most and n == int(n)]
        doubles = [float(n) for n in numbers if is_double(n)]
    exact = _compare(operand.integer, relation, list(map(operand.literal, integers)))
    rounded = _compare(operand.sql, relation, list(map(operand.literal, doubles)))
    return f"COALESCE({exact}, {rounded})"


def _at_most(number: int | float) -> float:
    """The greatest double that is not above the number."""
    nearest = float(max(-sys.float_info.max, min(number, sys.float_info.max)))
    return nearest if nearest <= number else math.nextafter(nearest, -math.inf)


def _case(
    chains: Chains, results: Sequence[Cell], dialect: Dialect, operands: Mapping[str, _Operand]
) -> str:
    literal = cache(dialect.literal)
    condition = cache(lambda test: _condition(test, operands[test.feature], dialect))
    example = next((result for result in results if result is not None), "")
    lines = ["CASE"]
    for depth, test, then in chains:
        if depth >= dialect.syntax.nesting:
            raise FormatError(
                f"{dialect.name} allows {dialect.syntax.nesting} levels of CASE, "
                "and this tree needs more. Grow it with fewer leaves."
            )
        if isinstance(then, NoBranch):
            result = _no_branch(then.feature, operands[then.feature].sql, dialect, example)
        else:
            result = "CASE" if then is None else literal(results[then])
        indent = "  " * depth
        if test:
            lines.append(f"{indent}  WHEN {condition(test)} THEN {result}")
        else:
            lines.append(f"{indent}  ELSE {result}\n{indent}END")
    case = "\n".join(lines) if len(lines) > 2 else result
    if dialect.name == "postgres" and isinstance(example, float):  # Its 0.5e0 is NUMERIC.
        return f"CAST({case} AS DOUBLE PRECISION)"
    return case


def _no_branch(feature: str, cell: str, dialect: Dialect, example: Cell) -> str:
    if dialect.name not in ENGINES:
        raise FormatError(
            f"A query in {dialect.name} cannot be made to fail where a split has no branch. "
            "Give each multiway split a default."
        )
    text = f"COALESCE({dialect.engine.text.format(x=cell)}, 'NULL')"
    message = f"A split on {feature!r} has no default, and no branch for: "
    return dialect.failure(message, text, example)
