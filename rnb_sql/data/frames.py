"""pandas and Polars frames, Arrow tables and DuckDB relations."""

from typing import Any

import duckdb

from rnb_sql.data.exact import exact_relation
from rnb_sql.data.files import Request
from rnb_sql.data.files.pandas_index import saved_indexes, without_unnamed_index
from rnb_sql.data.files.typed import with_text_typed
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.errors import RnbError
from rnb_sql.lazy import np, pa, pd, polars_errors
from rnb_sql.scorecard.values import level_text
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB

_ONE_TYPE = (
    "string",
    "integer",
    "floating",
    "mixed-integer-float",
    "decimal",
    "boolean",
    "date",
    "datetime",
    "bytes",
)


def read_frame(engine: DuckEngine, data: Any, name: str, request: Request) -> Sql:
    """A relation over the frame. Text that holds numbers or dates is read as a file's would be."""
    return with_text_typed(engine, _registered(engine, data, name, request), name, request)


def _registered(engine: DuckEngine, data: Any, name: str, request: Request) -> Sql:
    """All goes through Arrow: DuckDB types a column of objects by a sample, and casts the rest."""
    try:
        if hasattr(data, "iloc") and hasattr(data, "columns"):
            return engine.register(_from_pandas(data, name, request))
        if type(data).__name__ == "LazyFrame":
            data = _collected(data)
        if not hasattr(data, "__arrow_c_stream__") or hasattr(data, "dtype"):
            raise RnbError(
                f"Cannot read a {type(data).__name__}. Give a file's path, "
                "a pandas or Polars frame, an Arrow table, "
                "a DuckDB relation, or a table's name with db."
            )
        if isinstance(data, duckdb.DuckDBPyRelation):
            data = exact_relation(data)
        stream = pa.RecordBatchReader.from_stream(data)
        names = _names(stream.schema.names, name, request)
        kept = without_unnamed_index(names, request)
        indexes = saved_indexes((stream.schema.metadata or {}).get(b"pandas"))
        request.indexes.update(index for index, labels in indexes.items() if labels is None)
        if hasattr(data, "to_batches") or hasattr(data, "lazy"):  # already in memory
            return engine.register(stream.read_all().rename_columns(names).select(kept))
        # A stream can be read only once, and querying a relation in place would leave a view on
        # its connection.
        schema = pa.schema(field.with_name(column) for field, column in zip(stream.schema, names))
        batches = pa.RecordBatchReader.from_batches(
            schema, (batch.rename_columns(names) for batch in stream)
        )
        engine.bound_memory(len(names))
        query = fill(
            "SELECT {} FROM {}", ", ".join(map(DUCKDB.exact_name, kept)), engine.register(batches)
        )
        return engine.spool(query, engine.scratch.path(".parquet"), len(names))
    except (pa.ArrowException, duckdb.Error, OSError, UnicodeError) as error:
        raise RnbError(f"Cannot read {name}: {error}") from error


def _names(headings: list[str], source: str, request: Request) -> list[str]:
    if not headings:
        raise RnbError(f"{source.capitalize()} has no columns.")
    return request.distinct_names(headings, source)


def _collected(lazy: Any) -> Any:
    try:
        return lazy.collect()
    except polars_errors.PolarsError as error:
        raise RnbError(f"Cannot read the frame: {error}") from error


def _from_pandas(frame: "pd.DataFrame", source: str, request: Request) -> "pa.Table":
    """An index with a name is a column, since that is where a key often is."""
    columns: list[tuple[Any, Any]] = list(frame.items())
    levels = [(place, name) for place, name in enumerate(frame.index.names) if name is not None]
    indexes = [
        (name, frame.index.get_level_values(place))
        for place, name in levels
        if name not in frame.columns
    ]
    request.indexes.update(str(name) for name, _ in indexes)
    columns[:0] = indexes
    headings = [
        "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        for name, _ in columns
    ]
    by_name = dict(zip(_names(headings, source, request), (values for _, values in columns)))
    return pa.table({name: _array(by_name[name]) for name in request.wanted(by_name)})


def _array(values: Any) -> "pa.Array":
    """A pandas column or index in its own type or, if Arrow has none for it, as text."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype != "float16":
        # Arrow takes several times as long to unwrap a Series.
        return _converted(values.to_numpy())
    if dtype.kind in "mM" and values.isna().all():  # a lone NaT says nothing of the column's type
        return pa.nulls(len(values), pa.string())
    if isinstance(dtype, pd.CategoricalDtype):
        codes = values.array.codes
        return _array(dtype.categories).take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype):
        return _as_text(values)
    if isinstance(dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    if values.dtype == "float16":
        values = values.astype("float32")
    if values.dtype == object:
        values = pd.Series(values.to_numpy(), dtype=object)
        values = values.where(values.notna(), None)
        if not _has_one_type(values):
            return _as_text(values)
    return _converted(values)


def _has_one_type(objects: "pd.Series") -> bool:
    first = next((cell for cell in objects if cell is not None), None)
    return isinstance(first, list | dict) or pd.api.types.infer_dtype(objects) in _ONE_TYPE


def _converted(values: Any) -> "pa.Array":
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return _as_text(values)


def _as_text(values: Any) -> "pa.Array":
    texts = []
    for cell, is_missing in zip(values, pd.isna(values)):
        is_numpy = pd.api.types.is_scalar(cell) and hasattr(cell, "item")
        texts.append(None if is_missing else level_text(cell.item() if is_numpy else cell))
    return pa.array(texts, pa.string())
