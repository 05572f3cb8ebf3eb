"""Parquet files and partitioned folders, which are read in place."""

import re
from collections.abc import Sequence

from rnb_sql.engines.duck import DuckEngine, exact_path, parquet_relation
from rnb_sql.engines.files.cells import require_same_columns
from rnb_sql.engines.files.paths import File
from rnb_sql.engines.files.request import Request
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB

_PARTITION_TYPES = {
    "BIGINT": "0|-?[1-9][0-9]{0,17}",
    "DOUBLE": r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?",
    "BOOLEAN": "(?i)true|false",
    "DATE": r"\d{4}-\d\d-\d\d",
}


def read_parquet(engine: DuckEngine, files: Sequence[File], request: Request) -> Sql:
    def wanted(file: File) -> list[str]:
        own = engine.columns(parquet_relation(file.path))
        return request.wanted([*own, *file.partition])

    names = wanted(files[0])
    for file in files[1:]:
        require_same_columns(files[0].name, names, file.name, wanted(file))
    # Without union_by_name, later files are cast to the types of the first, which rounds fractions.
    options = ["union_by_name = true"] * (len(files) > 1)
    types = [f"{DUCKDB.literal(key)}: '{_partition_type(files, key, request)}'" for key in files[0].partition]
    options.append(f"hive_types = {{{', '.join(types)}}}" if types else "hive_partitioning = false")
    return fill("read_parquet([{}], {})", ", ".join(exact_path(file.path) for file in files), ", ".join(options))


def _partition_type(files: Sequence[File], key: str, request: Request) -> str:
    values = {value for file in files if (value := file.partition.get(key))}
    fitting = (
        name for name, pattern in _PARTITION_TYPES.items() if all(re.fullmatch(pattern, each) for each in values)
    )
    return "VARCHAR" if request.expects(key) == "text" else next(fitting, "VARCHAR")
