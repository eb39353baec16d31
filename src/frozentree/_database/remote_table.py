"""The columns of a DuckDB or Spark table that a job reads, and whether they fit in memory."""

from collections.abc import Mapping
from typing import Any

from frozentree._apply.labelled import place_of
from frozentree._database.sources import Arrow, Source, source_of
from frozentree._model.cells import MARKERS, is_marker, parse_date
from frozentree._model.errors import DataError, OptionError
from frozentree._model.messages import shown
from frozentree._model.reading import RowReader
from frozentree._model.tree import Tree, derived
from frozentree._table.containers import Data, RawTable, raw_table
from frozentree._table.roles import PER_ROW, assign_roles, stated_kinds

MEMORY = 2**29
"""The default for `memory`, in bytes."""


class RemoteTable:
    """`features` and `per_row` give the database's name for each feature, and for each option.

    `room` is how many rows may be fetched at once, and `has_gaps` says if any label is missing.
    """

    def __init__(
        self,
        source: Source,
        features: Mapping[str, str],
        target: str,
        per_row: Mapping[str, str],
        memory: int | None,
        markers_are_gaps: bool,
    ) -> None:
        self.source, self.features, self.target, self.per_row = source, features, target, per_row
        self.names: list[str] = source.native.columns
        self.markers = ["", *sorted(MARKERS - {"none"} if markers_are_gaps else ())]
        used = {own: source.quoted(own) for own in (*features.values(), target, *per_row.values())}
        self.types = {f.name: str(f.type) for f in source.select(used).limit(0).fetch().schema}
        self.rows = self._checked_rows()
        is_text = "string" in self.types[target]  # Testing text is slow, so it is grouped first.
        labels = source.grouped([target], {"_ft_rows": "COUNT(*)"}) if is_text else source
        self.has_gaps = any(labels.totals(f"MAX({self.is_empty(target)})"))
        self.row_bytes = 32 * (len(features) + 4)
        self.room = (MEMORY if memory is None else int(memory)) // self.row_bytes
        self.fits = self.rows <= self.room

    def _checked_rows(self) -> int:
        """Count the rows, and in the same query refuse any date that Python cannot hold."""
        source = self.source
        dated = [name for name, own in self.types.items() if own.startswith(("date", "timestamp"))]
        ends = [(name, f"{end}({source.quoted(name)})") for name in dated for end in ("MIN", "MAX")]
        rows, *days = source.totals("COUNT(*)", *(source.text(end) for _, end in ends))
        for (name, _), day in zip(ends, days, strict=True):
            if day and not parse_date(day):
                raise DataError(
                    f"{name!r} holds {shown(day)}, but years go from 1 to 9999. "
                    "Put NULL or a real date in its place."
                )
        return int(rows)

    def exact(self, name: str) -> str:
        """The SQL for a column. Text is made to compare exactly, whatever its collation."""
        is_text = self.types[name].startswith(("large_string", "string", "extension"))
        column = self.source.quoted(name)
        return self.source.text(column) if is_text and "bool" not in self.types[name] else column

    def is_empty(self, name: str) -> str:
        """The condition that a cell is missing, as those of a wholly empty row are."""
        column, kind = self.source.quoted(name), self.types.get(name, "")
        if kind in ("float", "double"):
            return f"({column} IS NULL OR ISNAN({column}))"
        if kind.startswith(("int", "uint", "bool", "decimal")):
            return f"({column} IS NULL)"
        markers = self.source.dialect.literals(self.markers)
        return f"COALESCE(LOWER({self.source.unpadded(column)}) IN ({markers}), TRUE)"

    def fetch(self) -> Arrow:
        """The rows. An unread column keeps its place, as NULL where it is empty and else FALSE."""
        if not self.fits:
            raise DataError(
                f"The {self.rows:,} rows in {self.source.name} do not fit in memory, and this "
                f"function needs them there. Pass memory={self.rows * self.row_bytes:_}, or a "
                "sample of the rows. Or use id3, cart or regression_tree, which take any size."
            )

        def column(name: str) -> str:
            if name in self.types:
                return self.exact(name)
            return f"NULLIF({self.is_empty(name)}, TRUE)" if self.has_gaps else "FALSE"

        return self.source.select({name: column(name) for name in self.names}).fetch()


def fetched(data: Data, y: Any, options: Mapping[str, Any]) -> Data:
    """A learner's table in memory. One in DuckDB or Spark is fetched, or refused if too large."""
    return table.fetch() if (table := training_table(data, y, options)) else data


def training_table(data: Data, y: Any, options: Mapping[str, Any]) -> RemoteTable | None:
    """What a learner reads of a table, or `None` if the table is in memory."""
    if not (source := source_of(data)):
        return None
    roles, get = assign_roles(_header(source, y, options), None, options), options.get
    kinds = stated_kinds(roles, get("categorical"), get("numeric"), get("ignore"))
    used = {name: own for name, own in roles.features.items() if kinds.get(name) != "unused"}
    markers_are_gaps = kinds.get(roles.target_name) != "categorical"
    return RemoteTable(source, used, roles.target, roles.per_row, get("memory"), markers_are_gaps)


def scoring_table(
    tree: Tree,
    data: Data,
    y: Any,
    target: str | int | None,
    options: Mapping[str, Any],
    memory: int | None,
) -> RemoteTable | None:
    """What a tree reads of a labelled table, or `None` if the table is in memory.

    `options` has `weights` and `repeats`.
    """
    if not (source := source_of(data)):
        return None
    header, reader = _header(source, y, options), derived(tree, RowReader)
    names = header.columns
    target = names[place_of(header, tree.target.name if target is None else target, "target")]
    per_row = {
        option: names[place_of(header, name, option)]
        for option, name in options.items()
        if name is not None
    }
    by_name = reader.require(dict(zip(header.names or (), names, strict=True)))
    tested = {cell.name: by_name[cell.name] for cell in reader.cells}
    markers_are_gaps = not any(is_marker(str(label)) for label in tree.target.classes)
    return RemoteTable(source, tested, target, per_row, memory, markers_are_gaps)


def _header(source: Source, y: Any, options: Mapping[str, Any]) -> RawTable:
    """A raw table in which each column is only its name in the database."""
    import pyarrow as pa

    if y is not None:
        raise OptionError(f"y cannot be used in {source.name}. Name a column with target=.")
    for option in PER_ROW:
        if not isinstance(given := options.get(option), str | None):
            raise OptionError(f"In {source.name}, {option}= names a column; got {shown(given)}.")
    names = source.native.columns
    return raw_table(pa.table([pa.nulls(1)] * len(names), names))._replace(columns=names)
