"""The columns of pandas, Polars and PyArrow tables, with their types and missing values intact.

narwhals is slow to import, so it is imported only for a table that needs it.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from frozentree._model.errors import WrongTypeError
from frozentree._table.raw_columns import Coded, RawColumn, coded, from_array, from_sequence

_SHORT = 4000
"""Under this many rows, Python codes a text column sooner than Polars has planned the query."""


def _is_pandas(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def is_pandas_column(value: Any) -> bool:
    """Whether it is a series, an index or an extension array."""
    if not (pandas := sys.modules.get("pandas")):
        return False
    return isinstance(value, (pandas.api.extensions.ExtensionArray, pandas.Series, pandas.Index))


def pandas_index(value: Any) -> Any:
    """The row labels of a pandas dataframe or series; `None` for anything else."""
    return value.index if _is_pandas(value, "Series") or _is_pandas(value, "DataFrame") else None


def frame_columns(data: Any) -> tuple[list[Any], list[Any], int] | None:
    """The labels, the columns and the number of rows of a dataframe; `None` for anything else."""
    if _is_pandas(data, "DataFrame"):
        # Making a series of each column is a tenth of a small job. The shorter way is private to
        # pandas, so it may go away.
        arrays = getattr(data, "_iter_column_arrays", None)
        columns = list(arrays()) if arrays else [series for _, series in data.items()]
        return data.columns.tolist(), columns, len(data)
    if hasattr(data, "itercolumns"):  # PyArrow, by position, since its names may repeat.
        return data.column_names, data.columns, len(data)
    if isinstance(data, Iterator):
        return None
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise WrongTypeError(
            "This table is lazy. Fetch its rows first (in Polars, with .collect()). Or leave them "
            "where they are: the learners, evaluate and refit take a DuckDB relation, such as "
            "duckdb.read_parquet(path), or a Spark dataframe, and to_sql predicts there."
        )
    if isinstance(frame, nw.DataFrame):
        return frame.columns, [series.to_native() for series in frame.iter_columns()], len(frame)
    return None


def is_native_text(column: Any) -> bool:
    """Whether a dataframe's column has a type for text, as opposed to holding Python objects."""
    kind = getattr(column, "dtype", getattr(column, "type", None))
    return not isinstance(kind, np.dtype) and "str" in str(kind).lower()


def from_series(native: Any) -> RawColumn:
    """The column of a series, or of anything else that yields cells."""
    if hasattr(native, "dictionary_encode") and (column := _from_arrow(native)):
        return column
    import narwhals as nw

    series = nw.from_native(native, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return from_sequence(native.to_pylist() if hasattr(native, "to_pylist") else list(native))
    dtype = series.dtype
    if dtype.is_float() or dtype == nw.Datetime:
        return from_array(series.to_numpy())
    fits_numpy = dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)
    if (fits_numpy or dtype == nw.Boolean) and not series.null_count():
        return from_array(series.to_numpy())
    if isinstance(dtype, nw.Enum):
        levels = list(dtype.categories)
        return _text(series.cast(nw.String), levels)._replace(declared=True, ordered=True)
    if dtype == nw.Categorical or (dtype == nw.String and len(series) >= _SHORT):
        texts = series.drop_nulls().unique(maintain_order=True).to_list()
        return _text(series.cast(nw.String), texts)._replace(declared=dtype == nw.Categorical)
    return from_sequence(series.to_list())


def _from_arrow(array: Any) -> Coded | None:
    """Arrow's text and categories, which it can code without making a Python string a row."""
    kind = array.type
    if hasattr(kind, "ordered"):
        # Chunks may have more categories between them than their own codes can count.
        wide = sys.modules["pyarrow"].dictionary("int32", kind.value_type, kind.ordered)
        return _arrow_coded(array.cast(wide))._replace(declared=True, ordered=kind.ordered)
    if (name := str(kind)) == "string_view":
        array = array.cast("large_string")
    elif name not in ("string", "large_string"):
        return None
    return _arrow_coded(array, all_occur=True)


def _arrow_coded(array: Any, all_occur: bool = False) -> Coded:
    encoded = array.dictionary_encode("encode")  # A null is one more value.
    if hasattr(encoded, "chunks"):
        encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
    codes = encoded.indices.cast("int64").fill_null(-1) if encoded.null_count else encoded.indices
    return coded(encoded.dictionary.to_pylist(), codes.to_numpy(), all_occur)


def _text(series: Any, texts: list[str]) -> Coded:
    import narwhals as nw

    if not texts:
        return coded([], np.zeros(len(series), dtype=np.intp))
    codes = series.replace_strict([*texts, None], range(len(texts) + 1), return_dtype=nw.Int64)
    return coded(texts, codes.to_numpy())


def from_pandas(values: Any) -> RawColumn:
    """The column of a pandas series, index or extension array.

    narwhals would type an object column from its first values, and turn nullable integers into
    floats, so this does without it.
    """
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return from_array(np.asarray(values))
    array = getattr(values, "array", values)
    if getattr(dtype, "storage", None) == "pyarrow" and (
        arrow := _from_arrow(array.__arrow_array__())
    ):
        return arrow
    if dtype.name == "category":
        column = coded(dtype.categories.tolist(), array.codes)
        return column._replace(declared=True, ordered=bool(dtype.ordered))
    if dtype.kind == "f":
        return from_array(array.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.type in (list, dict):  # Arrow cannot factorise these; they are refused as cells.
        return from_sequence(array.tolist())
    codes, distinct = array.factorize()
    return coded(distinct.tolist(), codes, all_occur=True)
