"""A tree as one SQL expression.

The expression reads each tested column once, into a field of a row, and a CASE then tests those
fields. With `clean=True` there is no such row, and the CASE tests the columns themselves.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

from frozentree._export.if_chains import IfChains, NoBranch
from frozentree._export.output_columns import free_name, predictions
from frozentree._export.sql_categories import CategorySql
from frozentree._export.sql_cells import MISSING_WORDS, ColumnSql, Variables
from frozentree._export.sql_conditions import Operand, condition_sql, is_large
from frozentree._export.sql_dialects import Dialect
from frozentree._export.sql_engines import ENGINES, MYSQL_TYPES
from frozentree._model.cell_reader import CellReader
from frozentree._model.cells import Cell
from frozentree._model.errors import FormatError, OptionError
from frozentree._model.messages import listed, shown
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
        classes = f" The classes are {listed(tree.target.classes)}." if tree.target.classes else ""
        raise OptionError(
            f"output='probability' and label= go together: give both or neither.{classes}"
        )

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
    chains, writer = IfChains(tree), Dialect(dialect)
    readers = derived(tree, RowReader).cells
    _require_distinct_names(tree, writer)
    results = values(chains.answers)
    if clean:
        return _case(chains, results, writer, {r.name: _clean_operand(r, writer) for r in readers})
    row, engine = free_name("_cell", tree), writer.engine
    variables = Variables(word=free_name("w", tree), zone=free_name("zone", tree))
    fields, operands = _fields(tree, writer, variables, row)
    body = _case(chains, results, writer, operands)
    if not fields:
        return body
    repeating = _with_row(row, fields, body, writer)
    if not engine.share:
        return repeating
    # With many columns it is shorter to write the padding and the markers once, as variables.
    padding, markers = free_name("padding", tree), free_name("markers", tree)
    fields, _ = _fields(tree, writer, variables._replace(padding=padding, markers=markers), row)
    sharing = engine.share.format(
        body=_with_row(row, fields, body, writer),
        padding=padding,
        characters=engine.padding,
        markers=markers,
        items=writer.literals(MISSING_WORDS),
        rows=", ".join(f"({writer.literal(word)})" for word in MISSING_WORDS),
    )
    return min(repeating, sharing, key=len)


def column_sql(
    reader: CellReader, dialect: Dialect, variables: Variables | None = None
) -> ColumnSql:
    """The writer of the SQL that reads one feature."""
    kind = CategorySql if reader.holds == "text" else ColumnSql
    return kind(reader, dialect, variables or Variables())


class _Field(NamedTuple):
    """A value that is worked out once for each row."""

    name: str
    kind: str  # What its feature holds, "integer", or "word" for one that other fields read.
    sql: str


def _fields(
    tree: Tree, dialect: Dialect, variables: Variables, row: str
) -> tuple[list[_Field], dict[str, Operand]]:
    """The fields of the row, and for each feature the operand that refers to them."""
    fields, operands = [], {}
    for reader in derived(tree, RowReader).cells:
        if dialect.name == "mysql":  # It has no variables, so each column's word is a field too.
            variables = Variables(word=free_name(f"w{reader.position}", tree))
            fields.append(_Field(variables.word, "word", column_sql(reader, dialect).word()))
        column, name = column_sql(reader, dialect, variables), reader.name
        if name.lower() in ("true", "false"):  # SQLite renames such a column of a subquery.
            name = free_name(name.lower(), tree)
        fields.append(_Field(name, reader.holds, column.read()))
        operand = Operand(f"{row}.{dialect.identifier(name)}", column.value)
        # SQLite compares an integer with a double exactly. The others need the integer apart.
        if dialect.name != "sqlite" and any(map(is_large, reader.tested)):
            integer = free_name(f"integer_{reader.position}", tree)
            fields.append(_Field(integer, "integer", column.read_integer()))
            operand = operand._replace(integer=f"{row}.{integer}")
        operands[reader.name] = operand
    return fields, operands


def _with_row(row: str, fields: Sequence[_Field], body: str, dialect: Dialect) -> str:
    """The body, in which `row.name` stands for each of the fields."""
    engine = dialect.engine
    if dialect.name == "mysql":
        words = _json_table([field for field in fields if field.kind == "word"], dialect)
        cells = _json_table([field for field in fields if field.kind != "word"], dialect)
        return engine.bind.format(row=row, body=body, cells=cells, words=words)
    lines = (engine.field.format(name=dialect.identifier(f.name), value=f.sql) for f in fields)
    return engine.bind.format(row=row, body=body, cells="  " + ",\n  ".join(lines))


def _json_table(fields: Sequence[_Field], dialect: Dialect) -> str:
    """The fields as a MySQL table of one row."""
    values = ",\n  ".join(field.sql for field in fields)
    columns = ",\n  ".join(
        f"{dialect.identifier(field.name)} {MYSQL_TYPES[field.kind]} PATH '$[{at}]'"
        for at, field in enumerate(fields)
    )
    return f"JSON_TABLE(JSON_ARRAY(\n  {values}\n), '$' COLUMNS (\n  {columns}\n))"


def _clean_operand(reader: CellReader, dialect: Dialect) -> Operand:
    """The column itself, made to compare exactly and in UTC where the dialect needs that."""
    syntax, name = dialect.syntax, dialect.identifier(reader.name)
    if dialect.name == "sqlite" and reader.holds in ("date", "datetime"):  # It stores them as text.
        return Operand(column_sql(reader, dialect).read_clean_time(), dialect.literal)
    unpadded = {text.rstrip(" ") for text in reader.known}
    if dialect.name not in ENGINES and len(unpadded) < len(reader.known):
        raise FormatError(
            f"{reader.name!r} has categories that differ only in trailing spaces, "
            f"which {dialect.name} may ignore."
        )
    is_instant = reader.holds == "datetime" and syntax.instant
    literal = syntax.instant.format if is_instant else dialect.literal
    sql = syntax.compared.get(reader.holds, "{x}").format(x=name)
    return Operand(sql, literal, finite=syntax.finite)


def _require_distinct_names(tree: Tree, dialect: Dialect) -> None:
    alike: dict[bytes, list[str]] = {}
    for feature in tree.features:
        alike.setdefault(dialect.folded(feature.name), []).append(feature.name)
    for tested in derived(tree, RowReader).cells:
        if len(names := alike[dialect.folded(tested.name)]) > 1:
            raise FormatError(f"{dialect.name} cannot tell {listed(names)} apart. Rename one.")


def _case(
    chains: IfChains, results: Sequence[Cell], dialect: Dialect, operands: Mapping[str, Operand]
) -> str:
    """The CASE that holds the tree, and gives each answer's result."""
    literal = cache(dialect.literal)
    condition = cache(lambda test: condition_sql(test, operands[test.feature], dialect))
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
    case = result if isinstance(chains.nodes[0], Leaf) else "\n".join(lines)
    if dialect.name == "postgres" and isinstance(example, float):  # Its 0.5e0 is NUMERIC.
        return f"CAST({case} AS DOUBLE PRECISION)"
    return case


def _no_branch(feature: str, cell: str, dialect: Dialect, example: Cell) -> str:
    """An expression of the example's type that stops the query."""
    if dialect.name not in ENGINES:
        raise FormatError(
            f"A query in {dialect.name} cannot be made to fail where a split has no branch. "
            "Give each multiway split a default."
        )
    text = f"COALESCE({dialect.engine.text.format(x=cell)}, 'NULL')"
    message = f"A split on {feature!r} has no default, and no branch for: "
    return dialect.failure(message, text, example)
