"""From a driver's batches of rows to Arrow. Types are settled once all values have been seen."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

from rnb_sql.engines.engine import Row
from rnb_sql.scorecard.values import ColumnType

_DIGITS = 38  # DuckDB reads a wider decimal as a double
_INTEGER_DIGITS = 19
_WITHOUT_VALUES = {
    "integer": pa.int64(),
    "single": pa.float64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.timestamp("us"),
}


def parts_of(batches: Iterable[Sequence[Row]], names: Sequence[str]) -> Iterator[pa.Table]:
    """A table for each batch, after an empty one."""
    yield pa.table([pa.nulls(0)] * len(names), names)
    for rows in batches:
        yield pa.table([array_of(cells) for cells in zip(*rows)], names)


def arrow_parts(
    batches: Iterable[pa.Table | pa.RecordBatch], names: Sequence[str]
) -> Iterator[pa.Table]:
    """Like `parts_of`, for a driver that gives Arrow, and with the same types."""
    yield from parts_of([], names)
    for batch in batches:
        yield pa.table([_widened(column) for column in batch.columns], names)


def joined(parts: Iterable[pa.Table], columns: Mapping[str, ColumnType] | None = None) -> pa.Table:
    """One table. `columns` gives the type of any column that holds no values."""
    held = list(parts)
    schema = _common_schema([part.schema for part in held], columns or {})
    return pa.concat_tables(part.cast(schema) for part in held)


def write_joined(parts: Iterable[pa.Table], columns: Mapping[str, ColumnType], path: Path) -> None:
    """As Parquet, in flat memory. The parts wait in a file until their types are known."""
    import pyarrow.parquet as pq

    waiting, schemas = path.with_suffix(".arrows"), []
    with pa.OSFile(str(waiting), "w") as file:
        for part in parts:
            schemas.append(part.schema)
            with pa.ipc.new_stream(file, part.schema) as stream:
                stream.write_table(part)
    schema = _common_schema(schemas, columns)
    with pa.OSFile(str(waiting)) as file, pq.ParquetWriter(path, schema) as writer:
        for _ in schemas:
            writer.write_table(pa.ipc.open_stream(file).read_all().cast(schema))
    waiting.unlink()


def _common_schema(schemas: Sequence[pa.Schema], columns: Mapping[str, ColumnType]) -> pa.Schema:
    fields = []
    for name, types in zip(schemas[0].names, zip(*(schema.types for schema in schemas))):
        if seen := set(types) - {pa.null()}:
            fields.append((name, _common_type(seen)))
        else:
            fields.append((name, _WITHOUT_VALUES.get(columns.get(name, ""), pa.string())))
    return pa.schema(fields)


def _common_type(types: Collection[pa.DataType]) -> pa.DataType:
    """Text, where nothing else holds every value."""
    decimals = [each for each in types if pa.types.is_decimal(each)]
    if decimals and all(each == pa.int64() for each in types if each not in decimals):
        places = max(0, *(each.scale for each in decimals))
        whole = max(
            each.precision - each.scale if each in decimals else _INTEGER_DIGITS for each in types
        )
        return pa.decimal128(_DIGITS, places) if whole + places <= _DIGITS else pa.string()
    if set(types) == {pa.int64(), pa.float64()}:
        return pa.float64()
    return next(iter(types)) if len(types) == 1 else pa.string()


def _widened(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A driver may choose the narrowest type for each batch."""
    kind = column.type
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if kind in (pa.string(), pa.bool_(), pa.date32()):
        return column
    return array_of(column.to_pylist())


def array_of(cells: Sequence[object]) -> pa.Array:
    """Python's values in Arrow, as text where no other type holds them exactly."""
    first = next((cell for cell in cells if cell is not None), None)
    try:
        array = pa.array(cells)
    except (pa.ArrowException, OverflowError, TypeError):
        # Past 63 bits, mixed, or a decimal that is NaN or very long
        if all(cell is None or type(cell) is int for cell in cells):
            return array_of([Decimal(cell) if isinstance(cell, int) else cell for cell in cells])
        return _texts(cells)
    if pa.types.is_timestamp(array.type) and array.type.tz:
        return array.cast(pa.timestamp("us", "UTC"))
    # Arrow would drop a time's zone, and Parquet a duration's unit.
    is_odd = isinstance(array.type, pa.BaseExtensionType) or pa.types.is_nested(array.type)
    return _texts(cells) if is_odd or isinstance(first, time | timedelta) else array


def _texts(cells: Sequence[object]) -> pa.Array:
    return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())


def _text(cell: object) -> str:
    """A decimal is written without an exponent."""
    return f"{cell:f}" if isinstance(cell, Decimal) else str(cell)
