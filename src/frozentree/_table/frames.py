"""The columns of pandas, Polars and PyArrow tables, with their types and missing values intact."""

from typing import Any

import narwhals as nw
import numpy as np

from frozentree._model.errors import WrongTypeError
from frozentree._table.raw import Coded, Raw, coded, from_array, from_sequence


def frame_columns(data: Any) -> tuple[list[Any], list[Any], int] | None:
    """The labels, the series and the number of rows of a dataframe; `None` for anything else."""
    if nw.dependencies.is_pandas_dataframe(data):
        return data.columns.tolist(), [series for _, series in data.items()], len(data)
    if nw.dependencies.is_pyarrow_table(data):  # By position, since its names may repeat.
        return data.column_names, data.columns, len(data)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise WrongTypeError(
            "This table is lazy. Fetch its rows first (in Polars, with .collect()). Or leave them "
            "where they are: id3, cart, regression_tree, evaluate and refit take a DuckDB "
            "relation, such as duckdb.read_parquet(path), or a Spark dataframe, and to_sql "
            "predicts there."
        )
    if isinstance(frame, nw.DataFrame):
        return frame.columns, [series.to_native() for series in frame.iter_columns()], len(frame)
    return None


def from_series(native: Any) -> Raw:
    """The column of a series, or of anything else that yields cells."""
    if nw.dependencies.is_pandas_series(native):
        return _from_pandas(native)
    if hasattr(native, "to_pylist") and not hasattr(native, "chunks"):
        return from_sequence(native.to_pylist())
    series = nw.from_native(native, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return from_sequence(list(native))
    dtype = series.dtype
    if dtype.is_float() or dtype == nw.Datetime:
        return from_array(series.to_numpy())
    if (dtype.is_integer() or dtype == nw.Boolean) and not series.null_count():
        return from_array(series.to_numpy())
    if dtype == nw.String:
        return _text(series, series.drop_nulls().unique().to_list())
    if dtype not in (nw.Categorical, nw.Enum):
        return from_sequence(series.to_list())
    if series.implementation.is_pyarrow():
        array = series.to_native().combine_chunks()
        column = coded(
            array.dictionary.to_pylist(), array.indices.cast("int64").fill_null(-1).to_numpy()
        )
        return column._replace(declared=True, ordered=array.type.ordered)
    ordered = isinstance(dtype, nw.Enum)
    levels = dtype.categories if isinstance(dtype, nw.Enum) else series.drop_nulls().unique()
    return _text(series.cast(nw.String), list(levels))._replace(declared=True, ordered=ordered)


def _text(series: nw.Series[Any], texts: list[str]) -> Coded:
    if not texts:
        return coded([], np.zeros(len(series), dtype=np.intp))
    codes = series.replace_strict([*texts, None], range(len(texts) + 1), return_dtype=nw.Int64)
    return coded(texts, codes.to_numpy())


def _from_pandas(series: Any) -> Raw:
    # Not through narwhals, which types an object column from its first values and turns nullable
    # integers into floats.
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy())
    if dtype.name == "category":
        column = coded(dtype.categories, series.array.codes)
        return column._replace(declared=True, ordered=bool(dtype.ordered))
    if dtype.kind == "f":
        return from_array(series.to_numpy(dtype=np.float64, na_value=np.nan))
    codes, distinct = series.array.factorize()
    return coded(distinct.tolist(), codes)
