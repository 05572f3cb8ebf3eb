"""A card as an Excel workbook: its points, its settings, and a page about it."""

import io
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import xlsxwriter

from rnb_sql.cards.table import LEVEL_HEADINGS, MAX_CELL, SETTING_HEADINGS, Cells

_HOW_TO_EDIT = (
    "To change the model, edit the shaded cells on the sheet Points, save, and run rnb import on "
    "this file. The new model records each edit.",
    "A score is the initial score plus the points of one level of each feature.",
    "[5, 10) is from 5 up to but without 10. Values are listed in braces and straight quotes. "
    "(unseen) is for any value that no other level holds.",
    "The columns rows and outcome_rate describe the model as it was exported, and do not follow "
    "an edit. Leave the column exported as it is: it is how an edit is recognised.",
)
_ONLY_TO_READ = "This card is for reading. Only a card of a yes or no outcome can be imported."
_WIDEST = 70  # characters
_TEXT = {"num_format": "@", "valign": "top"}  # so that what is typed there stays text too
_QUIET = {"font_color": "#6b7280"}
_CREATED = datetime(2000, 1, 1)  # fixed, so that one model always gives the same bytes


def workbook_bytes(
    levels: Sequence[Cells], settings: Sequence[Cells], about: Sequence[str], whole_points: bool
) -> bytes:
    """Text is written as text, and never as a formula, a number or a link."""
    points = "0" if whole_points else "0.00"
    styles: dict[str, dict[str, Any]] = {
        "points": {"num_format": points, "bg_color": "#fff8dc", "align": "right"},
        "rows": {"num_format": "#,##0", "align": "right"},
        "outcome_rate": {"num_format": "0.0%", "align": "right"},
        "value": {**_TEXT, "text_wrap": True},
        "exported": {**_TEXT, **_QUIET, "indent": 1},
    }
    tables = {"Points": (LEVEL_HEADINGS, levels), "Settings": (SETTING_HEADINGS, settings)}
    return _book_bytes(tables, styles, [*about, "", *_HOW_TO_EDIT])


def listing_workbook_bytes(
    headings: Sequence[str], rows: Sequence[Cells], about: Sequence[str]
) -> bytes:
    """A card that is only to be read."""
    formats = {"rows": "#,##0", "multiplier": "0.000", "baseline_hazard": "0.00%"}
    formats |= dict.fromkeys(("points", "total", "exposure"), "General")
    styles = {name: {"num_format": format, "align": "right"} for name, format in formats.items()}
    return _book_bytes({"Points": (headings, rows)}, styles, [*about, "", _ONLY_TO_READ])


def _book_bytes(
    tables: Mapping[str, tuple[Sequence[str], Sequence[Cells]]],
    styles: dict[str, dict[str, Any]],
    about: Sequence[str],
) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"title": "Scorecard", "created": _CREATED})
        for name, (headings, rows) in tables.items():
            _add_table(book, name, headings, rows, styles)
        sheet = book.add_worksheet("About")
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)
        sheet.set_column(0, 0, 110, book.add_format({"text_wrap": True, "valign": "top"}))
        for number, line in enumerate(about):
            sheet.write_string(number, 0, line[:MAX_CELL])
    return content.getvalue()


def _add_table(
    book: Any,
    name: str,
    headings: Sequence[str],
    rows: Sequence[Cells],
    styles: dict[str, dict[str, Any]],
) -> None:
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.fit_to_pages(1, 0)
    sheet.hide_gridlines(2)
    for column, heading in enumerate(headings):
        style = styles.get(heading, _TEXT)
        plain = book.add_format(style)
        ruled = book.add_format({**style, "top": 1, "top_color": "#9ca3af"})
        title = {**style, "bold": True, "font_color": "white", "bg_color": "#1f3a5f"}
        sheet.write_string(0, column, heading, book.add_format(title))
        lengths = [len(cell) for row in rows if isinstance(cell := row.get(heading), str)]
        width = min(max(len(heading), 8, *lengths) + 3, _WIDEST)
        sheet.set_column(
            column, column, width, book.add_format({"num_format": style["num_format"]})
        )
        for number, (row, above) in enumerate(zip(rows, [{}, *rows]), 1):
            cell = row.get(heading)
            look = plain if row.get("feature") == above.get("feature") else ruled
            if cell is None:
                sheet.write_blank(number, column, None, look)
            elif isinstance(cell, str):
                sheet.write_string(number, column, cell, look)
            else:
                sheet.write_number(number, column, cell, look)
