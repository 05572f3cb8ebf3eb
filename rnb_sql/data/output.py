"""Write a query's result to a file or to standard output, without holding it in memory."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from rnb_sql.atomic import StrPath, check_writable, replacing
from rnb_sql.data.exact import exact_query
from rnb_sql.data.files.paths import STANDARD_INPUT, matching_paths
from rnb_sql.engines.connect import database_file
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.scorecard.values import FLOAT_PATTERN, ColumnType
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB

STANDARD_OUTPUT = "-"
_BLOCK_BYTES = 1 << 20
_FORMULA = r"\s*[-+=@]|[\t\r]"  # how text starts that a spreadsheet would run


def check_output(output: StrPath, inputs: Iterable[object]) -> None:
    """Before any long work, refuse an output that cannot be written or is one of `inputs`."""
    if output == STANDARD_OUTPUT:
        return
    check_writable(output)
    if (path := Path(os.path.expanduser(output))).exists():  # noqa: PTH111
        written = path.stat()
        sources = map(database_file, inputs)
        for source in (os.fspath(each) for each in sources if isinstance(each, str | os.PathLike)):
            if any(os.path.samestat(written, read) for read in _files_read(source)):
                raise RnbError(
                    f"The output {output} is also an input, and would be lost. Choose another name."
                )


def result_format(output: StrPath) -> str:
    """The output's suffix, which must be .parquet or .csv."""
    suffix = ".csv" if output == STANDARD_OUTPUT else Path(output).suffix.lower()
    if suffix not in (".parquet", ".csv"):
        raise RnbError(f"Cannot tell the format of {output}. End its name with .parquet or .csv.")
    return suffix


def write_result(
    table: Table, query: Sql, columns: Mapping[str, ColumnType], output: StrPath
) -> None:
    """Run a query over the table, and write its `columns`. A file appears whole or not at all."""
    suffix = result_format(output)
    query = exact_query(table, query, "parquet" if suffix == ".parquet" else "csv")
    with table.engine.result_in_duckdb(query, columns) as (duck, local_query):
        if output == STANDARD_OUTPUT:
            _write_csv(duck, local_query, columns, path := duck.scratch.path(".csv"))
            _print_file(path)
            return
        with replacing(output) as draft:
            if suffix == ".parquet":
                duck.write_parquet(local_query, draft, width=len(columns))
            else:
                _write_csv(duck, local_query, columns, draft)


def _print_file(path: Path) -> None:
    """Under `python -u` a write may take only a part, and report no error until the next."""
    with path.open("rb") as file:
        while unwritten := file.read(_BLOCK_BYTES):
            while unwritten:
                unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
    sys.stdout.buffer.flush()


def _files_read(source: str) -> Iterator[os.stat_result]:
    with suppress(OSError, ValueError):  # what cannot be found is reported when it is read
        if source == STANDARD_INPUT:
            yield os.fstat(sys.stdin.fileno())
        quoted_files = re.findall(r"'([^']+\.\w+)'", source)  # a SELECT may name files too
        for pattern in (source, *quoted_files):
            yield from (path.stat() for path in matching_paths(pattern))


def _write_csv(duck: DuckEngine, query: Sql, types: Mapping[str, ColumnType], path: Path) -> None:
    """Text that would run as a formula gets a leading apostrophe, in the header too."""
    relation = fill("({}\n)", query)
    formula, number = DUCKDB.literal(f"^({_FORMULA})"), DUCKDB.literal(FLOAT_PATTERN)
    columns = []
    for name, column_type in types.items():
        value = fill("t.{}", DUCKDB.exact_name(name))
        if column_type in ("text", "other"):
            text = DUCKDB.to_text(value)
            runs = (
                f"{text} < 'A' AND regexp_matches({text}, {formula}) "
                f"AND NOT regexp_full_match({text}, {number})"
            )
            value = fill("CASE WHEN {0} THEN '''' || {1} ELSE {1} END", runs, text)
        heading = f"'{name}" if re.match(_FORMULA, name) else name
        columns.append(f"{value} AS {DUCKDB.exact_name(heading)}")
    duck.copy(
        fill("SELECT {} FROM {} AS t", ", ".join(columns), relation),
        path,
        "FORMAT csv, HEADER",
        len(types),
    )
