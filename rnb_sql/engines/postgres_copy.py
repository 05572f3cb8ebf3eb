"""A query's result through COPY, which spares making a Python object of every cell."""

from collections.abc import Sequence
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv

from rnb_sql.engines.batches import array_of

_ARROW_TYPES = {
    psycopg.postgres.types[name].oid: arrow_type
    for names, arrow_type in [
        (("int2", "int4", "int8"), pa.int64()),
        (("float4", "float8"), pa.float64()),
        (("bool",), pa.bool_()),
        (("text", "varchar"), pa.string()),
    ]
    for name in names
}
_MAX_BLOCK_BYTES = 2**30  # Arrow needs a block that holds any row, and PostgreSQL's are smaller


def copied(cursor: Any, query: str, description: Sequence[Any]) -> pa.Table:
    """The result, whose columns a cursor has described."""
    places = [str(place) for place in range(len(description))]
    # A header of our own, since the columns' names may repeat.
    text = bytearray(f"{','.join(places)}\n".encode())
    with cursor.copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv)") as copy:
        for row in copy:
            text += row

    oids = [column.type_code for column in description]
    encoding = cursor.connection.info.encoding
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(encoding=encoding, block_size=min(len(text), _MAX_BLOCK_BYTES)),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types={
                place: _ARROW_TYPES.get(oid, pa.string()) for place, oid in zip(places, oids)
            },
            # COPY writes NULL as nothing, and empty text as a pair of quotes.
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t"],
            false_values=["f"],
        ),
    )
    columns = [
        cells if oid in _ARROW_TYPES else _loaded(cursor, cells, oid, encoding)
        for cells, oid in zip(table.columns, oids)
    ]
    return pa.table(columns, [column.name for column in description])


def _loaded(cursor: Any, texts: pa.ChunkedArray, oid: int, encoding: str) -> pa.Array:
    """A column of any other type, as the driver reads it."""
    loader = psycopg.adapt.Transformer(cursor).get_loader(oid, psycopg.pq.Format.TEXT)
    return array_of(
        [None if text is None else loader.load(text.encode(encoding)) for text in texts.to_pylist()]
    )
