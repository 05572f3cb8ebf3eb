"""CSV, TSV and the sheets of a workbook, read by DuckDB.

DuckDB reads in strict mode. Its lenient mode drops surplus fields, and lets an unclosed quote
swallow the rows after it, both in silence. A file that strict mode would refuse or misread is
first copied as standard CSV.
"""

import csv
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import duckdb

from rnb_sql.data.files.cells import LONGEST_LINE, Cells, CsvFile, csv_cells, require_same_columns
from rnb_sql.data.files.layout import ALIGNED, rows_of
from rnb_sql.data.files.paths import File
from rnb_sql.data.files.request import Request, folded
from rnb_sql.data.files.text_table import TextTable
from rnb_sql.data.files.totals import may_end_in_totals, without_totals
from rnb_sql.data.files.typed import typed_relation
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.scratch import Scratch
from rnb_sql.engines.table import placeholder
from rnb_sql.errors import QueryError, RnbError, listing
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.sql.dialect import Sql

_BLOCK_BYTES = 1 << 18


def read_delimited(engine: DuckEngine, files: Sequence[File], request: Request) -> Sql:
    """A relation with the typed columns that the request wants from these files."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    tables = [TextTable.open(engine.scratch, file, request) for file in files]
    names = _wanted(tables[0], request)
    for table in tables[1:]:
        require_same_columns(files[0].name, names, table.file.name, _wanted(table, request))
    _report_layout(tables[0], request)
    decimal = "." if all(table.layout.delimiter == "," for table in tables) else None

    def read(csv_files: Sequence[CsvFile]) -> Sql:
        cells = Cells(csv_cells(csv_files, names), names, partial(_locate, tables), decimal)
        return typed_relation(engine, cells, request)

    try:
        return read([_in_place(table) or _copied(engine.scratch, table) for table in tables])
    except QueryError as error:
        if not isinstance(error.__cause__, duckdb.InvalidInputException):
            raise
    # Only a whole read finds a fault far down. Copying either mends it, as it does mixed line
    # ends, or stops at the line and says what is wrong.
    return read([_copied(engine.scratch, table) for table in tables])


def _in_place(table: TextTable) -> CsvFile | None:
    """The file as it is, unless DuckDB would misread it."""
    layout = table.layout
    if table.encoding or layout.width == 1 or layout.delimiter == ALIGNED:
        return None
    # DuckDB can find no rows at all if the lines that it skips end unlike the first row of data,
    # or have a line break inside quotes.
    opening = table.head[: layout.first_line]
    line_ends = {line[len(line.rstrip("\r\n")) :] for line in opening}
    row_count = len(list(rows_of(opening, layout.delimiter)))
    if len(line_ends) > 1 or row_count != layout.first_line:
        return None
    if may_end_in_totals(table.file.path, layout.delimiter):
        return None
    if _has_padded_quote(table.file.path, layout.delimiter):
        return None
    skipped_lines = layout.first_line - 1
    return CsvFile(
        table.file.path, table.names, table.file.partition, layout.delimiter, skipped_lines
    )


def _has_padded_quote(path: Path, delimiter: str) -> bool:
    """DuckDB takes a quote for text if two blanks stand before it, and gives no sign of that."""
    padded_quote = re.compile(rf'[\r\n{re.escape(delimiter)}]  +"'.encode())
    with path.open("rb") as file:
        while lines := file.read(_BLOCK_BYTES) + file.readline(LONGEST_LINE):
            # Each test is much quicker than the next.
            if b'"' in lines and b'  "' in lines and padded_quote.search(b"\n" + lines):
                return True
    return False


def _copied(scratch: Scratch, table: TextTable) -> CsvFile:
    """A copy with only the rows of data, as standard CSV in UTF-8."""
    path = scratch.path(".csv")
    with path.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerow(range(table.layout.width))  # DuckDB learns the line end from this line
        writer.writerows(row.cells for row in without_totals(table.file.name, table.rows))
    return CsvFile(path, table.names, table.file.partition)


def _wanted(table: TextTable, request: Request) -> list[str]:
    """A column without a name, such as a saved index, is read only if it is asked for."""
    named = [name for name in table.names if name not in table.unnamed or request.asks_for(name)]
    taken = set(map(folded, table.names))
    from_folders = [key for key in table.file.partition if folded(key) not in taken]
    wanted = request.wanted([*named, *from_folders])
    if not wanted:
        raise RnbError(
            f"No column of {table.file.name} has a name. "
            f"Give the line that holds the names with {option('header')}."
        )
    return wanted


def _report_layout(table: TextTable, request: Request) -> None:
    name, layout = table.file.name, table.layout
    if request.options.get("header") is None:
        if layout.header is None:
            notes.warning(
                f"{name} seems to have no header, so its columns are {placeholder(0)} to "
                f"{placeholder(layout.width - 1)}. If line {layout.first_line} holds names, "
                f"give {option('header', layout.first_line)}."
            )
        elif layout.titles:
            line = layout.header.line
            notes.warning(f"The header of {name} is on line {line}. What is above it was skipped.")
    skipped = [
        each for each in table.unnamed if table.holds_values(each) and not request.asks_for(each)
    ]
    if skipped and not request.only:
        notes.warning(
            f"Skipped columns with no name: {listing(skipped)}. "
            f"To use one, give {option('rename', {skipped[0]: 'NAME'})}."
        )


def _locate(tables: Sequence[TextTable], name: str, value: str) -> str:
    for table in tables:
        if line := table.line_with(name, value):
            return f"Line {line} of {table.file.name}"
    return tables[0].file.name
