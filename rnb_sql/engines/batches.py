"""From a driver's batches of rows to Arrow."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain

import pyarrow as pa

from rnb_sql.engines.engine import Row
from rnb_sql.scorecard.values import Stored

_TYPES = {
    "integer": pa.int64(),
    "single": pa.float64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.timestamp("us"),
}


def arrow_table(batches: Iterable[Sequence[Row]], names: Sequence[str]) -> pa.Table:
    """Types follow the values, and a column with none is text."""
    parts = [pa.table([_array(cells) for cells in zip(*rows)], names) for rows in batches]
    table = pa.concat_tables(parts or [pa.table([pa.nulls(0)] * len(names), names)], promote_options="permissive")
    return pa.table(
        [column.cast(pa.string()) if column.type == pa.null() else column for column in table.columns], names
    )


def batch_reader(batches: Iterable[Sequence[Row]], columns: Mapping[str, Stored]) -> pa.RecordBatchReader:
    """A stream needs its types at the start, so they follow the columns and the first batch."""
    rest = iter(batches)
    first = next(rest, [])
    seen = [_array(cells).type for cells in zip(*first)] or [pa.null()] * len(columns)
    schema = pa.schema({name: _stream_type(stored, found) for (name, stored), found in zip(columns.items(), seen)})
    converted = (
        pa.record_batch([_array(cells, field.type) for cells, field in zip(zip(*rows), schema)], schema)
        for rows in chain([first] if first else [], rest)
    )
    return pa.RecordBatchReader.from_batches(schema, converted)


def _stream_type(stored: Stored, seen: pa.DataType) -> pa.DataType:
    if pa.types.is_decimal(seen):  # a later row may have more places, and a double would round a long key
        return pa.decimal128(38, 0) if stored == "integer" else pa.string()
    return seen if pa.types.is_temporal(seen) else _TYPES.get(stored, pa.string())


def _array(cells: Sequence[object], wanted: pa.DataType | None = None) -> pa.Array:
    if wanted == pa.string():
        cells = [f"{cell:f}" if isinstance(cell, Decimal) else cell for cell in cells]
    try:
        array = pa.array(cells)
        is_usable = not isinstance(array.type, pa.BaseExtensionType) and not pa.types.is_nested(array.type)
    except (pa.ArrowException, OverflowError):
        is_usable = False
    if not is_usable:  # UUIDs, JSON, or mixed types
        array = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    return array if wanted is None else array.cast(wanted)
