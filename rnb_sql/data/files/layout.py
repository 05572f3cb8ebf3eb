"""Find the table in the first rows of a text file: its delimiter, its header and its width.

DuckDB's sniffer cannot do this for us. It takes a file with one ragged line for a single column,
and it does not know which column names to expect.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from rnb_sql.data.files.request import Request, folded, is_placeholder
from rnb_sql.errors import RnbError, listing
from rnb_sql.options import option
from rnb_sql.scorecard.values import MISSING_WORDS

_DELIMITERS = "\t;|,"  # a tie goes to the first, since commas are also common inside values
ALIGNED = "  "  # stands for any run of blanks, as between columns that are lined up
_EVEN = 0.85  # of the rows, which must have one width before blanks are taken for the delimiter
_MIN_EVENNESS = 0.25  # with less, the file has one column
_HEAD_ROWS = 120
_MAX_TITLE_ROWS = 40
# A number, a date or a boolean, however it is written
_VALUE = re.compile(
    r"[-+−(]?[$€£¥]?\s?[-.,]?\d[\d\s.,:/'+-]*(e[-+]?\d+|t[\d:.+z-]+)?\s?[%$€£¥)]?|true|false"
)


@dataclass(frozen=True)
class Row:
    """A row's cells, and the line on which it starts, counted from 1."""

    line: int
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty, trimmed and in lower case."""
        return [word for cell in self.cells if (word := folded(cell))]


@dataclass(frozen=True)
class Layout:
    """Where a file's table is, and how its fields are separated."""

    delimiter: str
    header: Row | None
    first_line: int  # rows that start before it are not data
    width: int
    titles: Sequence[Row]  # what stands above the header


def rows_of(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Each row with the line that it starts on."""
    if delimiter == ALIGNED:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter[0], skipinitialspace=delimiter != " ")
    line = 1
    for cells in reader:
        yield Row(line, cells)
        line = reader.line_num + 1


def find_layout(name: str, head: Sequence[str], delimiter: str | None, request: Request) -> Layout:
    """The layout of the file with this name and these first lines."""
    header_line = request.options.get("header")
    table_lines = head[max(0, (header_line or 1) - 1) :]
    if delimiter is None:
        delimiter = _likeliest_delimiter(table_lines, request)
    elif delimiter == " ":
        delimiter = _spacing(table_lines)
    filled = (row for row in rows_of(head, delimiter) if not row.is_blank)
    if head and re.fullmatch(r"sep=.\s*", head[0]):  # Excel's hint
        next(filled)
    rows = list(islice(filled, _HEAD_ROWS + (header_line or 0)))
    if not rows:
        raise RnbError(f"{name} is empty.")
    if header_line is None:
        place = _header_place(name, rows, request)
    else:
        place = next((place for place, row in enumerate(rows) if row.line == header_line), None)
        if place is None and header_line:
            raise RnbError(
                f"{option('header')} is {header_line}, but that line of {name} holds no names."
            )
    if place is None:
        return Layout(delimiter, None, rows[0].line, _usual_width(rows), [])
    header, body = rows[place], rows[place + 1 :]
    if delimiter[0] == " " and _has_row_names(header, body):
        header = Row(header.line, ["", *header.cells])
    return Layout(delimiter, header, header.line + 1, _width(header, body), rows[:place])


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """R writes no heading over its row names."""
    width = len(header.cells) + 1
    return bool(body) and all(len(row.cells) == width and row.cells[-1] for row in body)


def _likeliest_delimiter(head: Sequence[str], request: Request) -> str:
    best = max(_DELIMITERS, key=lambda delimiter: _evenness(head, delimiter))
    evenness = _evenness(head, best)
    first_line = next(filter(None, map(folded, head)), "")
    is_convincing = evenness >= _EVEN and best in first_line
    is_lone_name = first_line.strip('"') in request.known
    # Blanks are common inside values, so they come last.
    if not is_convincing and " " in first_line and not is_lone_name:
        spacing = _spacing(head)
        # Where all rows but the header have commas, as in amounts, blanks must fit every row.
        needed = _EVEN if evenness < _EVEN else 1
        if _evenness(head, spacing) >= needed:
            return spacing
    return best if evenness >= _MIN_EVENNESS else ","


def _spacing(head: Sequence[str]) -> str:
    """Two blanks in a row either line the columns up, or stand around an empty cell."""
    is_padded = any(line.startswith(" ") or "  " in line for line in head)
    return ALIGNED if is_padded and _evenness(head, ALIGNED) >= _evenness(head, " ") else " "


def _evenness(head: Sequence[str], delimiter: str) -> float:
    """The share of rows that have the commonest width above 1."""
    try:
        rows = list(islice(rows_of(head, delimiter), _HEAD_ROWS))
    except csv.Error:
        return 0
    widths = Counter(len(row.cells) for row in rows if not row.is_blank)
    best = 0.0
    for width, row_count in widths.items():
        if width > 1:
            # A row that only lacks a separator at its end counts for half.
            one_short = widths[width - 1] if width > 2 else 0
            best = max(best, row_count + one_short / 2)
    return best / max(widths.total(), 1)


def _usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _width(header: Row, body: Sequence[Row]) -> int:
    """The header's, unless it or every row has a spare separator at its end."""
    named = len(header.cells)
    widths = {len(row.cells) for row in body}
    if len(widths) != 1:
        return named
    (width,) = widths
    spare = [*header.cells[width:], *(cell for row in body for cell in row.cells[named:])]
    # A lone long row is more likely shifted by a stray separator.
    return named if any(map(str.strip, spare)) or (width > named and len(body) < 3) else width


class _Likeness(NamedTuple):
    like: int  # cells that are like the rest of their column
    unlike: int  # words in a column of numbers, dates or booleans


class _Body:
    """What the later rows hold in each column, to tell a row of data from a row of names."""

    def __init__(self, rows: Sequence[Row]) -> None:
        later = rows[max(1, min(len(rows) // 2, _MAX_TITLE_ROWS)) :] or rows
        self.width = _usual_width(later)
        self._rows = [row for row in later if len(row.cells) == self.width]
        columns = zip(*(row.cells for row in self._rows))
        self._is_typed = [self._holds_values(column) for column in columns]

    def likeness(self, row: Row) -> _Likeness:
        like = unlike = 0
        for place, (word, is_typed) in enumerate(zip(map(folded, row.cells), self._is_typed)):
            if is_typed and word not in MISSING_WORDS:
                like += bool(_VALUE.fullmatch(word))
                unlike += not _VALUE.fullmatch(word)
            elif word:
                like += any(
                    folded(other.cells[place]) == word for other in self._rows if other is not row
                )
        return _Likeness(like, unlike)

    def is_data(self, row: Row) -> bool:
        like, unlike = self.likeness(row)
        return not unlike and 2 * like >= len(row.filled) and 2 * len(row.filled) > self.width

    def is_second_header(self, row: Row) -> bool:
        """Whether a row holds units, more names, or dashes that rule off the header."""
        if len(row.filled) > 1 and not row.cells[0].strip() and set(row.filled) <= {"-", "--"}:
            return True
        like, unlike = self.likeness(row)
        is_sparse = 2 * len(row.filled) < self.width
        return not like and unlike >= (1 if is_sparse else 2)

    @staticmethod
    def _holds_values(column: Sequence[str]) -> bool:
        words = [word for word in map(folded, column) if word not in MISSING_WORDS]
        return 2 * sum(bool(_VALUE.fullmatch(word)) for word in words) > len(words)


def _header_place(name: str, rows: Sequence[Row], request: Request) -> int | None:
    """The row with most of the names that we expect, or else the fullest row above the data."""
    body, top = _Body(rows), rows[:_MAX_TITLE_ROWS]
    matches = [len(request.known.intersection(row.filled)) for row in top]
    trained_without_header = bool(request.expected) and all(map(is_placeholder, request.expected))
    may_start_with_data = len(rows[0].cells) == body.width and not body.likeness(rows[0]).unlike
    if trained_without_header and may_start_with_data and not any(matches):
        return None
    if len(rows) == 1 or 2 * max(matches) > len(request.expected) > 1:
        place = matches.index(max(matches))
    elif body.is_data(rows[0]) and not matches[0]:
        return None
    else:
        place = _fullest_above_data(top, body)
    for below in rows[place + 1 : place + 2]:
        if body.is_second_header(below):
            raise RnbError(
                f"Line {below.line} of {name} looks like units or a second header: "
                f"{listing(below.filled, 4)}. Delete it, or give "
                f"{option('header', rows[place].line)} to read it as data."
            )
    return place


def _fullest_above_data(rows: Sequence[Row], body: _Body) -> int:
    data_places = (place for place in range(1, len(rows)) if body.is_data(rows[place]))
    first_data = next(data_places, len(rows))

    def merit(place: int) -> tuple[bool, int, int]:
        row = rows[place]
        like, unlike = body.likeness(row)
        is_full_width = len(row.cells) >= body.width - 1
        # Of two full rows of names the header is the one nearer the data, and otherwise the first.
        tie_break = place if unlike > 1 and not like else -place
        return is_full_width, len(set(row.filled)), tie_break

    return max(range(first_data), key=merit)
