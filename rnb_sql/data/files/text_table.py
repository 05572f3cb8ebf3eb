"""One table of delimited text as Python reads it, slowly: to find its layout, or a bad line."""

import csv
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, islice, pairwise

from rnb_sql.data.files.cells import LONGEST_LINE
from rnb_sql.data.files.formats import is_binary, not_read
from rnb_sql.data.files.layout import Layout, Row, find_layout, rows_of
from rnb_sql.data.files.paths import File, first_bytes
from rnb_sql.data.files.request import Request, folded
from rnb_sql.data.files.workbook import sheet_as_csv
from rnb_sql.engines.scratch import Scratch
from rnb_sql.errors import RnbError
from rnb_sql.options import option

_HEAD_LINES = 400
_END_MARK = "\uffff"  # is put after the last line, where a quote that is never closed swallows it
_NAMED_DELIMITERS = {"\\t": "\t", "tab": "\t", "space": " "}


@dataclass(frozen=True)
class TextTable:
    """A file of delimited text whose layout has been found."""

    file: File
    request: Request
    head: list[str]  # the first lines
    layout: Layout

    @classmethod
    def open(cls, scratch: Scratch, file: File, request: Request) -> "TextTable":
        """Read the first lines, and find the table in them."""
        encoding = request.options.get("encoding")
        delimiter = _given_delimiter(request)
        if file.format == "a workbook":
            path, delimiter = sheet_as_csv(scratch, file, request)
            file = replace(file, path=path)
        elif encoding is None and is_binary(first_bytes(file.path)):
            raise not_read(file.name, "a binary file of an unknown format")
        header_line = max(0, request.options.get("header") or 0)
        head = list(islice(_lines(file, encoding), header_line + _HEAD_LINES))
        if head and head[0].count("\0") > 1:
            raise RnbError(
                f"{file.name} is not a table of text. "
                f"If it is UTF-16, give {option('encoding', 'utf-16-le')}."
            )
        try:
            return cls(file, request, head, find_layout(file.name, head, delimiter, request))
        except csv.Error as error:
            raise RnbError(
                f"{file.name} has a quote that is never closed, or a very long cell: {error}."
            ) from error

    @property
    def encoding(self) -> str | None:
        return self.request.options.get("encoding")

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for every column."""
        return self.request.distinct_names(self._headings, self.file.name)

    @cached_property
    def unnamed(self) -> list[str]:
        """The columns whose cell in the header is empty."""
        if self.layout.header is None:
            return []
        return [name for name, heading in zip(self.names, self._headings) if not heading.strip()]

    def holds_values(self, name: str) -> bool:
        """Whether this column has anything in its first rows."""
        place = self.names.index(name)
        return any(row.cells[place].strip() for row in islice(self.rows(), _HEAD_LINES))

    def line_with(self, name: str, value: str) -> int | None:
        """The first line on which this column has this value."""
        places = [place for place, each in enumerate(self.names) if folded(each) == folded(name)]
        for row in self.rows():
            if any(row.cells[place].strip() == value.strip() for place in places):
                return row.line
        return None

    def rows(self) -> Iterator[Row]:
        """The rows of data, each of the table's width."""
        width = self.layout.width
        for row in self._parsed_rows():
            surplus = row.cells[width:]
            if row.line < self.layout.first_line:
                continue
            if len(row.cells) == width:
                yield row
            elif self.layout.delimiter == " " and surplus and not any(surplus):
                yield Row(row.line, row.cells[:width])  # blanks at the end of the line
            elif not row.is_blank:
                raise self._ragged(row)
            elif width == 1:
                yield Row(row.line, [""])  # with one column, an empty line is a missing value

    def _parsed_rows(self) -> Iterator[Row]:
        lines = chain(_lines(self.file, self.encoding), ["\n", _END_MARK])
        line = 1
        try:
            for row, following in pairwise(rows_of(lines, self.layout.delimiter)):
                line = following.line
                if following.cells and following.cells[-1].endswith("\n" + _END_MARK):
                    raise csv.Error
                yield row
        except csv.Error as error:
            raise RnbError(
                f"A quote opens near line {line} of {self.file.name} and is never closed. "
                "Correct the line."
            ) from error

    def _ragged(self, row: Row) -> RnbError:
        fields = "1 field" if len(row.cells) == 1 else f"{len(row.cells)} fields"
        return RnbError(
            f"Line {row.line} of {self.file.name} has {fields}, but the table has "
            f"{self.layout.width} columns. Correct or delete the line, and put quotes around any "
            f"value that holds {self.layout.delimiter[0]!r}. If that is not the separator, "
            f"give {option('delimiter')}."
        )

    @cached_property
    def _headings(self) -> list[str]:
        width = self.layout.width
        cells = self.layout.header.cells[:width] if self.layout.header else []
        headings = [unicodedata.normalize("NFC", cell) for cell in cells]
        return headings + [""] * (width - len(headings))


def _lines(file: File, encoding: str | None) -> Iterator[str]:
    with file.text(encoding) as text:
        for number in count(1):
            line = text.readline(LONGEST_LINE)
            if not line:
                return
            if len(line) >= LONGEST_LINE:
                raise RnbError(
                    f"Line {number} of {file.name} is over the limit of {LONGEST_LINE >> 20} MB."
                )
            yield line


def _given_delimiter(request: Request) -> str | None:
    given = request.options.get("delimiter")
    if given is None:
        return None
    delimiter = _NAMED_DELIMITERS.get(given, given)
    if len(delimiter) != 1 or delimiter in '"\r\n\0' or not delimiter.isascii():
        raise RnbError(
            f"{option('delimiter')} is one ASCII character, tab or space, and not {given!r}."
        )
    return delimiter
