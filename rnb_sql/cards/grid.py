"""A card's rows, from a CSV file, a workbook or a frame, under the headings that tell its kind."""

import csv
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook

from rnb_sql.cards.draft import CardError
from rnb_sql.scorecard.values import number_text, parse_number

MAX_BYTES = 64 << 20  # of a card, and of a workbook once it is unpacked
MAX_ROWS = 500_000
MAX_POINTS = 1e9
_MAX_COLUMNS = 52  # to AZ
_MAX_CELLS = 20_000_000
_TITLE_ROWS = 30  # that may stand above the headings
_HEADINGS = ({"feature", "level", "points"}, {"variable", "bin", "points"}, {"setting", "value"})
_CELL_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]*)(\d{1,12})["']""")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


@dataclass(frozen=True)
class Row:
    """The cells are under their headings in lower case."""

    place: str
    cells: dict[str, str]
    has_decimal_comma: bool = False
    point_may_part_thousands: bool = False  # as in 30.000, where the decimal mark may be a comma

    def __getitem__(self, heading: str) -> str:
        return self.cells.get(heading, "").strip()

    def optional_number(self, heading: str) -> float | None:
        """The cell's number, if it holds one."""
        text = self[heading].replace(",", ".") if self.has_decimal_comma else self[heading]
        number = parse_number(text.replace("\N{MINUS SIGN}", "-"))
        return None if number is None else float(number)

    def count(self, heading: str) -> float | None:
        """The cell's number of rows, unless it has a mark that may part thousands, as in 1.234."""
        is_in_doubt = _MAYBE_THOUSANDS.fullmatch(self[heading])
        return None if is_in_doubt else self.optional_number(heading)

    def points(self) -> float:
        """The row's points, which it must have."""
        self.check_unambiguous(self["points"])
        return checked_points(self.optional_number("points"), self["points"], self.place)

    def check_unambiguous(self, number: str) -> None:
        """Refuse a number such as 30.000 where it may be thirty thousand."""
        is_ours = self["exported"] and not number.endswith("0")  # we write no trailing zero
        is_in_doubt = "." in number and _MAYBE_THOUSANDS.fullmatch(number) and not is_ours
        if self.point_may_part_thousands and is_in_doubt:
            raise CardError(
                self.place,
                f"the point in {number} may part thousands or decimals. "
                f"Write {number.replace('.', '')} or {number}0.",
            )


def checked_points(number: float | None, text: str, place: str) -> float:
    """The number that was read from the text, if it can be points."""
    if number is None or abs(number) > MAX_POINTS:
        shown = repr(text[:40]) if text else "empty"
        raise CardError(place, f"the points must be a number within ±1e9, but are {shown}.")
    return number + 0.0


def csv_rows(content: bytes) -> list[Row]:
    """With whichever separator shows the headings, since that follows a spreadsheet's language."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CardError(None, "it is not UTF-8 text. Save it as CSV UTF-8 or as .xlsx.") from error
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    for delimiter in ",;\t|":
        # A category may open with a space, so only the headings can show that spaces are padding.
        is_padded = f"{delimiter} points" in text.partition("\n")[0].lower()
        reader = partial(csv.reader, delimiter=delimiter, skipinitialspace=is_padded)
        if not _find_headings(enumerate(reader(io.StringIO(text, newline="")), 1), ""):
            continue
        # Without `strict`, a quote that is not closed would take in all the rows below it.
        lines = reader(io.StringIO(text, newline=""), strict=True)
        try:
            rows = under_headings(lines, has_semicolons=delimiter == ";")
        except csv.Error as error:
            raise CardError(
                f"line {lines.line_num}", f"it is not valid CSV, so check its quotes: {error}."
            ) from error
        if rows:
            return rows
    raise no_headings()


def workbook_rows(content: bytes) -> list[Row]:
    """From every sheet that has a card's headings."""
    rows = []
    try:
        _check_size(content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                rows += under_headings(sheet.to_python(skip_empty_area=False), f"sheet {name}, ")
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise CardError(None, f"it cannot be read as a workbook: {error}.") from error
    except (EOFError, KeyError, RuntimeError, ValueError) as error:  # zipfile's other complaints
        raise CardError(None, "it is not an intact .xlsx workbook.") from error
    if not rows:
        raise no_headings()
    return rows


def _check_size(content: bytes) -> None:
    """A small file can unpack to a huge one, and a sheet is held in full out to its last cell."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        archive.getinfo("xl/workbook.xml")
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise CardError(None, f"unpacked, it is over the limit of {MAX_BYTES >> 20} MB.")
        for part in archive.infolist():
            references = _CELL_REFERENCE.findall(archive.read(part))
            height = max((int(row) for _, row in references), default=0)
            width = max(map(_column_number, {letters for letters, _ in references}), default=0)
            if height > MAX_ROWS or width > _MAX_COLUMNS or height * width > _MAX_CELLS:
                raise CardError(
                    None,
                    f"a sheet reaches row {height:,} and column {width:,}, which is too far for a "
                    "card. Delete the stray cells.",
                )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper()[:4]:
        number = number * 26 + letter - ord("A") + 1
    return number


def under_headings(
    lines: Iterable[Sequence[object]], prefix: str = "", has_semicolons: bool = False
) -> list[Row]:
    """The filled rows below a card's headings, numbered as a spreadsheet shows them."""
    numbered = enumerate(lines, 1)
    headings = _find_headings(numbered, prefix)
    if not headings:
        return []
    rows = []
    for number, line in numbered:
        place, cells = f"{prefix}row {number}", [_text(cell) for cell in line]
        if number > MAX_ROWS:
            raise CardError(place, f"the card is over the limit of {MAX_ROWS:,} rows.")
        if any(map(str.strip, cells[len(headings) :])):
            raise CardError(place, "it has more cells than there are headings.")
        if any(map(str.strip, cells)):
            rows.append(Row(place, dict(zip(headings, cells))))
    return _with_decimal_mark(rows, has_semicolons)


def _find_headings(numbered: Iterator[tuple[int, Sequence[object]]], prefix: str) -> list[str]:
    """Read up to the first line that has a card's headings, and give those, or none."""
    for number, line in islice(numbered, _TITLE_ROWS):
        headings = [_text(cell).strip().lower() for cell in line]
        if needed := next((each for each in _HEADINGS if each.issubset(headings)), None):
            if any(headings.count(name) > 1 for name in needed):
                raise CardError(f"{prefix}row {number}", "two columns have the same heading.")
            return headings
    return []


def _with_decimal_mark(rows: Sequence[Row], has_semicolons: bool) -> list[Row]:
    """A comma is the mark only if some points prove it, and none have a point."""
    points = [row["points"] for row in rows]
    telling = [text for text in points if not _MAYBE_THOUSANDS.fullmatch(text)]
    has_comma = any(map(_DECIMAL_COMMA.fullmatch, telling)) and "." not in "".join(points)
    is_point_in_doubt = (has_comma or has_semicolons) and "." not in "".join(telling)
    return [
        replace(row, has_decimal_comma=has_comma, point_may_part_thousands=is_point_in_doubt)
        for row in rows
    ]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return number_text(cell) if math.isfinite(cell) else ""
    if hasattr(cell, "tolist"):  # an array of categories, in a frame
        return str(cell.tolist())
    return "" if cell is None else str(cell)


def no_headings() -> CardError:
    """For a table that is no card."""
    return CardError(
        None,
        "it has no rows under a card's headings, which are feature, level and points, or "
        "variable, bin and points as optbinning and scorecardpy write them.",
    )
