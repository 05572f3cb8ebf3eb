"""Parquet files and partitioned folders, which are read in place."""

import re
from collections.abc import Sequence

from rnb_sql.data.files.cells import require_same_columns
from rnb_sql.data.files.pandas_index import saved_indexes, without_unnamed_index
from rnb_sql.data.files.paths import File
from rnb_sql.data.files.request import Request
from rnb_sql.data.files.typed import with_text_typed
from rnb_sql.engines.duck import DuckEngine, exact_path, parquet_relation
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB
from rnb_sql.sql.templates import subquery

_PARTITION_TYPES = {
    "BIGINT": "0|-?[1-9][0-9]{0,17}",
    "DOUBLE": r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?",
    "BOOLEAN": "(?i)true|false",
    "DATE": r"\d{4}-\d\d-\d\d",
}


def read_parquet(engine: DuckEngine, files: Sequence[File], request: Request) -> Sql:
    """The files' columns, with those of a saved pandas index as the frame would give them."""
    relation = _all_columns(engine, files, request)
    column_type = engine.columns(relation)
    columns = [DUCKDB.exact_name(name) for name in without_unnamed_index(column_type, request)]
    is_changed = len(columns) < len(column_type)
    path = exact_path(files[0].path)
    metadata = engine.rows(f"SELECT value FROM parquet_kv_metadata({path}) WHERE key = 'pandas'")
    for name, labels in saved_indexes(metadata[0][0] if metadata else None).items():
        if labels is None:
            request.indexes.add(name)
        # A part of a larger frame carries the range of the whole.
        elif (
            name not in column_type
            and len(files) == 1
            and _row_count(engine, relation) == len(labels)
        ):
            request.indexes.add(name)
            label = fill(
                "{} + {} * file_row_number AS {}",
                labels.start,
                labels.step,
                DUCKDB.exact_name(name),
            )
            columns, is_changed = [label, *columns], True
    if is_changed:
        relation = subquery(fill("SELECT {} FROM {}", ", ".join(columns), relation))
    return with_text_typed(engine, relation, files[0].name, request)


def _row_count(engine: DuckEngine, relation: Sql) -> int:
    return int(engine.rows(f"SELECT COUNT(*) FROM {relation}")[0][0])


def _all_columns(engine: DuckEngine, files: Sequence[File], request: Request) -> Sql:
    def wanted(file: File) -> list[str]:
        stored_columns = engine.columns(parquet_relation(file.path))
        return request.wanted([*without_unnamed_index(stored_columns, request), *file.partition])

    names = wanted(files[0])
    for file in files[1:]:
        require_same_columns(files[0].name, names, file.name, wanted(file))
    # Without union_by_name, later files are cast to the types of the first, which rounds fractions.
    options = ["union_by_name = true"] if len(files) > 1 else []
    types = [
        f"{DUCKDB.literal(key)}: '{_partition_type(files, key, request)}'"
        for key in files[0].partition
    ]
    options.append(f"hive_types = {{{', '.join(types)}}}" if types else "hive_partitioning = false")
    return fill(
        "read_parquet([{}], {})",
        ", ".join(exact_path(file.path) for file in files),
        ", ".join(options),
    )


def _partition_type(files: Sequence[File], key: str, request: Request) -> str:
    values = {value for file in files if (value := file.partition.get(key))}
    fitting = (
        name
        for name, pattern in _PARTITION_TYPES.items()
        if all(re.fullmatch(pattern, each) for each in values)
    )
    return "VARCHAR" if request.expects(key) == "text" else next(fitting, "VARCHAR")
