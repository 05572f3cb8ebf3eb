"""Excel and OpenDocument sheets."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from rnb_sql.data.files.notation import Marks
from rnb_sql.data.files.paths import File
from rnb_sql.data.files.request import Request, folded
from rnb_sql.engines.scratch import Scratch
from rnb_sql.errors import RnbError, did_you_mean, listing
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.values import number_text

_HEAD_ROWS = 1_000


def sheet_as_csv(scratch: Scratch, file: File, request: Request) -> tuple[Path, str]:
    """A scratch copy whose lines are the sheet's rows, and its delimiter."""
    try:
        with file.path.open("rb") as opened, CalamineWorkbook.from_filelike(opened) as book:
            rows = _sheet(book, file.name, request).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise RnbError(
            f"Cannot read {file.name} as a workbook: {error}. "
            "If it has a password, save it without."
        ) from error
    decimal = request.options.get("decimal") or _decimal_in_text(rows)
    delimiter = ";" if decimal == "," else ","
    with (path := scratch.path(".csv")).open("w", encoding="utf-8", newline="") as copy:
        csv.writer(copy, delimiter=delimiter).writerows(
            [_text(cell, decimal) for cell in row] for row in rows
        )
    return path, delimiter


def _decimal_in_text(rows: Sequence[Sequence[object]]) -> str:
    """The mark of the numbers that are typed as text.

    The other numbers are then written with it too.
    """
    texts = {cell for row in rows[:_HEAD_ROWS] for cell in row if isinstance(cell, str)}
    marks = Marks.of({"": texts}, with_strays=[""])
    return "," if marks.comma and not marks.point else "."


def _sheet(book: CalamineWorkbook, name: str, request: Request) -> CalamineSheet:
    """The one that is asked for, or the only one that can hold a table."""
    if (wanted := request.options.get("sheet")) is not None:
        alike = [sheet for sheet in book.sheet_names if folded(sheet) == folded(wanted)]
        if not alike:
            raise RnbError(
                f"{name} has no sheet {wanted!r}. {did_you_mean(wanted, book.sheet_names)}"
            )
        return book.get_sheet_by_name(alike[0], load_merged_cells=False)
    shown = (
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    )
    filled = [sheet for sheet in shown if sheet.height]
    if not filled:
        raise RnbError(f"{name} is empty.")
    if len(filled) == 1:
        return filled[0]
    tables = [sheet for sheet in filled if sheet.width > 1 and sheet.height > 1]
    if len(tables) != 1:
        raise RnbError(
            f"{name} has the sheets {listing(sheet.name for sheet in filled)}. "
            f"Choose one with {option('sheet')}."
        )
    notes.warning(
        f"Reading the sheet %r of %s. Choose another with {option('sheet')}.", tables[0].name, name
    )
    return tables[0]


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return number_text(cell).replace(".", decimal) if math.isfinite(cell) else ""
    return str(cell)
