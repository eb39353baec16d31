"""A table that does not fit in memory: its cells, labels and weights in SQL, routed down a tree."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

import numpy as np

from frozentree._database.remote_table import RemoteTable
from frozentree._database.sources import Source
from frozentree._export.sql import column_sql, routing_sql
from frozentree._model.cell_reader import BOOLS, CellReader
from frozentree._model.cells import EXACT_INTEGERS
from frozentree._model.columns import Feature
from frozentree._model.errors import DataError
from frozentree._model.reading import RowReader
from frozentree._model.tree import Tree, derived
from frozentree._table.typed_columns import LARGEST, amounts
from frozentree._table.typed_table import ColumnReader

MOST_GROUPS = 2**22
"""The most rows that one query should return."""

PREFIX = "_ft_"
"""It starts the name of every column that a query adds."""
LEAF, LABEL, WEIGHT, ROWS = (PREFIX + name for name in ("leaf", "label", "weight", "rows"))


class LargeTable:
    """`source` has the columns that are read, without the rows that are empty or weigh nothing.

    `types` and `places` give each such column's Arrow type and position. `label` and `weight` are
    SQL over them.
    """

    def __init__(self, remote: RemoteTable, regression: bool) -> None:
        self.remote, source = remote, remote.source
        if remote.has_gaps:
            source = source.where(f"NOT ({' AND '.join(map(remote.is_empty, remote.names))})")
        # A feature's name may differ from its column's, as by padding.
        columns = {name: name for name in remote.types} | dict(remote.features)
        if taken := [name for name in columns if name.lower().startswith(PREFIX)]:
            raise DataError(f"Names that start with {PREFIX} are reserved. Rename {taken[0]!r}.")
        self.source = source.select({name: remote.exact(own) for name, own in columns.items()})
        self.types = {name: remote.types[own] for name, own in columns.items()}
        self.places = {name: at for at, name in enumerate(columns)}
        self.rows = self._counted("The table has no rows that are not empty.")
        factors = [
            self._amounts(name, option.removesuffix("s"), 0)
            for option, name in remote.per_row.items()
        ]
        self.weight = " * ".join(factors) or "1e0"
        if factors:
            self.source = self.source.where(f"{self.weight} > 0")
            self.rows = self._counted("Every weight is zero, so the table has no rows.")
        self.label = source.quoted(remote.target)
        if regression:
            self.label = self._amounts(remote.target, "target", -LARGEST)

    def _counted(self, if_none: str) -> int:
        is_filtered = self.remote.has_gaps or self.remote.per_row
        rows = self.source.totals("COUNT(*)")[0] if is_filtered else self.remote.rows
        if not rows:
            raise DataError(if_none)
        return int(rows)

    def _amounts(self, name: str, what: str, least: float) -> str:
        """Weights or regression targets as doubles. Their extremes are checked as in memory."""
        number = self.read(CellReader(Feature(name, "numeric", holds="number")))
        if "string" in self.types[name]:
            word = f"LOWER({self.source.unpadded(self.source.quoted(name))})"
            bools = " ".join(f"WHEN '{text}' THEN {int(truth)}" for text, truth in BOOLS.items())
            number = f"CASE {word} {bools} ELSE {number} END"
        number = f"CAST({number} AS DOUBLE)"
        *ends, filled = self.source.totals(f"MIN({number})", f"MAX({number})", f"COUNT({number})")
        extremes = np.array([*ends, 0.0 if filled == self.rows else math.nan], dtype=float)
        reader = ColumnReader(len(extremes))
        reader.check(name, extremes, partial(amounts, what=what, least=least))
        with without_row_numbers():
            reader.finish()
        return number

    def read(self, cell: CellReader) -> str:
        """The SQL that reads a feature as `predict` would. The usual types need no parsing."""
        source, kind = self.source, self.types[cell.name]
        column = source.quoted(cell.name)
        match cell.holds, re.split(r"[\d\[]", kind)[0]:
            case ("number", "int" | "uint") | ("bool", "bool") | ("date", "date"):
                return column
            case "number", "float" | "double":
                return f"NULLIF(CAST({column} AS DOUBLE), CAST('NaN' AS DOUBLE))"
            case "number", "decimal":  # DuckDB's own cast is exact only up to 15 digits.
                cast, parsed = (f"CAST({x} AS DOUBLE)" for x in (column, source.text(column)))
                decimals = int(kind.removesuffix(")").split()[1])  # As in "decimal128(38, 20)".
                return f"IF(ABS({cast}) < 1e{15 - decimals}, {cast}, {parsed})"
            case "date" | "datetime", "timestamp" if "[ns" not in kind:
                in_utc = source.dialect.syntax.compared["datetime"].format(x=column)
                return f"CAST({in_utc} AS DATE)" if cell.holds == "date" else in_utc
        return column_sql(cell, source.dialect).read()

    def routed(self, tree: Tree, more: Mapping[str, str]) -> Source:
        """Each row's prediction as `LEAF`, beside its `LABEL`, its `WEIGHT` and more columns."""
        tested, source = derived(tree, RowReader).cells, self.source
        carried = {LABEL: self.label, WEIGHT: self.weight, **more}
        numbers = (value for cell in tested for value in cell.tested)
        clean = all(abs(n) < EXACT_INTEGERS for n in numbers if isinstance(n, int | float))
        if clean:  # Spark compiles the bare CASE, but interprets the one that reads its own cells.
            source = source.select({cell.name: self.read(cell) for cell in tested} | carried)
            carried = {name: name for name in carried}
        leaf = routing_sql(
            tree, source.dialect.name, lambda ends: [end.prediction for end in ends], clean=clean
        )
        return source.select(carried | {LEAF: source.sql.fence.format(leaf) if tested else leaf})


@contextmanager
def without_row_numbers() -> Iterator[None]:
    """Take row numbers out of errors about a small table that stands in for the large one."""
    try:
        yield
    except DataError as error:
        message = re.sub(r"\brow \d+ \(counting from 0\)", "a row", str(error))
        raise DataError(re.sub(r"\bRow \d+ \(counting from 0\)", "In a row", message)) from None
