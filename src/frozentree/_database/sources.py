"""A DuckDB relation or a Spark DataFrame, behind the few steps that a query here is made of.

Each step derives a new relation from the last. None names a table or a view, caches anything or
changes a setting, so a query that fails leaves nothing to clean up.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from frozentree._export.sql_dialects import Dialect
from frozentree._model.errors import DataError, needs_extra

Arrow: TypeAlias = Any
"""A PyArrow table."""


class Templates(NamedTuple):
    """The SQL that DuckDB and Spark spell differently."""

    array: str
    element: str  # Of an array, counting from 0.
    hash: str
    microseconds: str
    fence: str
    """The same number, in a form that stops the optimiser from pushing a filter through the step.
    Otherwise the SQL that reads a cell would be copied into every test of that cell."""


_DUCKDB = Templates(
    array="[{}]",
    element="{}[{} + 1]",
    hash="CAST(HASH({}) >> 1 AS BIGINT)",
    microseconds="EPOCH_US({})",
    fence="UNNEST([{}])",
)
_SPARK = Templates(
    array="ARRAY({})",
    element="{}[{}]",
    hash="XXHASH64({})",
    microseconds="TIMESTAMPDIFF(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', TO_TIMESTAMP_NTZ({}))",
    # The branch that is never taken has no generated code, so Spark compiles this step as many
    # small methods. As one, it would be too long for Java's compiler, and run several times slower.
    fence="IF(SPARK_PARTITION_ID() < 0, SIZE(ZIP_WITH(ARRAY(0), ARRAY(0), (a, b) -> a)), {})",
)


class Source:
    """`native` is the relation or the DataFrame."""

    def __init__(self, native: Any, dialect: Dialect) -> None:
        self.native, self.dialect, self.quoted = native, dialect, dialect.identifier
        self.is_spark = dialect.name == "spark"
        self.name, self.sql = ("Spark", _SPARK) if self.is_spark else ("DuckDB", _DUCKDB)

    def select(self, columns: Mapping[str, str]) -> "Source":
        """An expression for each name."""
        if self.is_spark:
            return self._then("selectExpr", *self._named(columns))
        return self._then("project", ", ".join(self._named(columns)))

    def where(self, condition: str) -> "Source":
        return self._then("filter", condition)

    def grouped(self, names: Sequence[str], aggregates: Mapping[str, str]) -> "Source":
        keys, asked = list(map(self.quoted, names)), self._named(aggregates)
        if self.is_spark:
            from pyspark.sql.functions import expr

            return self._then("groupBy", *keys)._then("agg", *map(expr, asked))
        return self._then("aggregate", ", ".join(keys + asked), ", ".join(keys))

    def stacked(self, columns: Mapping[int, str]) -> "Source":
        """A row for each cell of these columns of one type, with its column's number as `place`."""
        if len(columns) == 1:  # An array for each row would only cost time.
            [(at, column)] = columns.items()
            return self.select({"place": str(at), "cell": column})
        if self.is_spark:
            pairs = (f"STRUCT({at} AS place, {column} AS cell)" for at, column in columns.items())
            return self._then("selectExpr", f"INLINE({self.array_of(pairs)})")
        places, cells = list(columns), self.array_of(columns.values())
        return self.select({"place": f"UNNEST({places})", "cell": f"UNNEST({cells})"})

    def ordered(self, *names: str) -> "Source":
        return self._then("sort", *names)

    def limit(self, rows: int) -> "Source":
        return self._then("limit", rows)

    def native_types(self) -> dict[str, str]:
        """The database's name for the type of each column."""
        if self.is_spark:
            return dict(self.native.dtypes)
        return dict(zip(self.native.columns, map(str, self.native.types), strict=True))

    def fetch(self) -> Arrow:
        import pyarrow as pa

        with self.explaining_failure():
            table = self.native.toArrow() if self.is_spark else self.native.to_arrow_table()
        # PyArrow cannot pick rows from the views that one of DuckDB's settings asks for.
        plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
        columns = [own.cast(plain[own.type]) if own.type in [*plain] else own for own in table]
        return pa.table(columns, table.column_names)

    def totals(self, *aggregates: str) -> list[Any]:
        """Each aggregate over all the rows."""
        named = {f"_{at}": aggregate for at, aggregate in enumerate(aggregates)}
        return [column[0].as_py() for column in self.grouped([], named).fetch().columns]

    def text(self, value: str) -> str:
        """The value as text that compares exactly, whatever its collation."""
        return self.dialect.engine.text.format(x=value) + self.dialect.engine.collate

    def unpadded(self, value: str) -> str:
        engine = self.dialect.engine
        return engine.trim.format(text=self.text(value), padding=engine.padding)

    def array_of(self, items: Iterable[str]) -> str:
        return self.sql.array.format(", ".join(items))

    def _named(self, columns: Mapping[str, str]) -> list[str]:
        return [f"{value} AS {self.quoted(name)}" for name, value in columns.items()]

    def _then(self, method: str, *arguments: object) -> "Source":
        with self.explaining_failure():
            return Source(getattr(self.native, method)(*arguments), self.dialect)

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        """Turn any error in the block into a `DataError`."""
        try:
            yield
        except Exception as error:  # Spark's come from several packages, with no common base.
            reason = str(error).split("\n\tat ")[0]  # Without Java's stack.
            raise DataError(f"A query failed in {self.name}: {reason[:1000]}") from error


def source_of(data: object) -> Source | None:
    """`None` for a table that is in neither."""
    kinds = {"duckdb": ("duckdb", "DuckDBPyRelation"), "spark": ("pyspark.sql", "DataFrame")}
    for extra, (module, native) in kinds.items():
        if isinstance(data, getattr(sys.modules.get(module), native, ())):
            with needs_extra(extra):
                import pyarrow  # noqa: F401
                import sqlglot  # noqa: F401
            return Source(data, Dialect(extra))
    return None
