"""Tell what kind of card was given, and read it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rnb_sql.cards.draft import CardError, Draft
from rnb_sql.cards.grid import MAX_BYTES, Row, csv_rows, no_headings, under_headings, workbook_rows
from rnb_sql.cards.listing import is_of_listing
from rnb_sql.cards.optbinning import is_fitted_scorecard, read_fitted, read_optbinning
from rnb_sql.cards.peers import Hints
from rnb_sql.cards.pmml.reading import read_pmml
from rnb_sql.cards.scorecardpy import BASE_POINTS, read_scorecardpy
from rnb_sql.cards.strays import refuse_stray_lines
from rnb_sql.cards.table import read_table
from rnb_sql.errors import RnbError, refuse_connection_text
from rnb_sql.options import option


def card_name(card: object) -> str:
    """A file's name without its folder, which is no business of the model's readers."""
    return Path(card).name if isinstance(card, str | os.PathLike) else "a Python object"


def read_card(card: Any, hints: Hints) -> Draft:
    """From a file, a frame, scorecardpy's dict of frames, or optbinning's fitted scorecard."""
    if is_fitted_scorecard(card):
        _refuse_hints(hints)
        return read_fitted(card)
    if not isinstance(card, str | os.PathLike):
        return _from_rows(_frame_rows(card), "a table", hints)
    content = _content(card)
    if content.startswith(b"PK"):
        return _from_rows(workbook_rows(content), "a workbook", hints)
    opening = content[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if opening.startswith(b"<"):
        _refuse_hints(hints)
        return read_pmml(content)
    if opening.startswith(b"{"):
        raise CardError(None, "it is JSON. A model file needs no import: use it as it is.")
    if opening.startswith((b"\x80", b"\xd0\xcf")):
        raise CardError(None, "it is a pickle or an old workbook. Save the table as CSV or .xlsx.")
    return _from_rows(csv_rows(content), "a CSV file", hints)


def _content(path: str | os.PathLike[str]) -> bytes:
    refuse_connection_text(path)
    try:
        with open(os.path.expanduser(path), "rb") as file:  # noqa: PTH111, PTH123 (as in limits.py)
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CardError(None, f"{error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise CardError(None, f"it is over the limit of {MAX_BYTES >> 20} MB for a card.")
    return content


def _frame_rows(card: Any) -> list[Row]:
    frames = card if isinstance(card, Mapping) else {None: card}
    rows = []
    for name, frame in frames.items():
        if not hasattr(frame, "itertuples"):
            raise RnbError(
                "A card is a file's path, a pandas frame, scorecardpy's dict of frames or a fitted "
                f"optbinning Scorecard, and not a {type(frame).__name__}."
            )
        lines = [frame.columns, *frame.itertuples(index=False)]
        rows += under_headings(lines, "" if name is None else f"{name}, ")
    if not rows:
        raise no_headings()
    return rows


def _from_rows(rows: list[Row], format: str, hints: Hints) -> Draft:
    draft = _in_its_layout(rows, format, hints)
    refuse_stray_lines(draft)
    return draft


def _in_its_layout(rows: list[Row], format: str, hints: Hints) -> Draft:
    if not any("variable" in row.cells for row in rows):
        _refuse_hints(hints)
        if any(map(is_of_listing, rows)):
            raise CardError(
                None,
                "it is the card of classes, a count, an amount or a time to event, and only one "
                "of a yes or no outcome can be imported. Keep the model file.",
            )
        return read_table(rows, format)
    if any(row["variable"] == BASE_POINTS for row in rows):
        _refuse_hints(Hints({}, hints.initial_score, hints.printed_cuts))
        return read_scorecardpy(rows, hints)
    if any(row["bin"] == "Missing" for row in rows):
        return read_optbinning(rows, hints)
    raise CardError(
        None, f"it has neither scorecardpy's row {BASE_POINTS} nor optbinning's rows Missing."
    )


def _refuse_hints(hints: Hints) -> None:
    for name, value in vars(hints).items():
        if value != getattr(Hints(), name):
            raise CardError(
                None, f"it needs no {option(name)}, which is for other libraries' tables."
            )
