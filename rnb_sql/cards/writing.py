"""Write a model as a card, once it is known that the card gives the same model back."""

import csv
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, get_args

from rnb_sql.atomic import StrPath
from rnb_sql.cards.assembly import assemble, exported_spec
from rnb_sql.cards.draft import CardError, Draft
from rnb_sql.cards.grid import MAX_BYTES, csv_rows
from rnb_sql.cards.listing import listing_headings, listing_rows
from rnb_sql.cards.pmml.reading import read_pmml
from rnb_sql.cards.pmml.writing import pmml_bytes
from rnb_sql.cards.table import (
    LEVEL_HEADINGS,
    SETTING_HEADINGS,
    Cells,
    check_cells,
    level_rows,
    read_table,
    setting_rows,
)
from rnb_sql.cards.workbook import listing_workbook_bytes, workbook_bytes
from rnb_sql.errors import RnbError, did_you_mean, listing
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.values import number_text
from rnb_sql.scorecard.version import model_version

CardFormat = Literal["csv", "xlsx", "pmml"]
_FORMAT_OF = {".csv": "csv", ".xlsx": "xlsx", ".pmml": "pmml", ".xml": "pmml"}


def card_format(path: StrPath, format: str | None) -> str:
    """The format that is asked for, or else the one that the file's name implies."""
    implied = _FORMAT_OF.get(Path(path).suffix.lower())
    if format is None and implied is None:
        raise RnbError(f"End the name with .csv, .xlsx or .pmml, or give {option('format')}.")
    if format not in (None, *get_args(CardFormat)):
        raise RnbError(
            f"There is no format {format!r}. {did_you_mean(str(format), get_args(CardFormat))}"
        )
    if format and implied not in (None, format):
        raise RnbError(f"{path} is not the name of a {format} file. End it with .{format}.")
    return str(format or implied)


def card_bytes(card: Scorecard, format: str, about: Sequence[str]) -> bytes:
    """The file's content. `about` has the sentences that describe the model."""
    if card.used_derived and format == "pmml":
        raise RnbError(
            f"A PMML card cannot carry the derived columns {listing(card.used_derived)}, so "
            "write CSV or xlsx, or export the model's SQL."
        )
    if card.outcome.kind != "binary":
        return _listing_bytes(card, format, about)
    levels, settings = level_rows(card), setting_rows(card)
    content = _csv_bytes([*LEVEL_HEADINGS, *SETTING_HEADINGS], [*levels, *settings])
    _check_round_trip(card, lambda: read_table(csv_rows(content), ""))
    if format == "pmml":
        content = pmml_bytes(card, about)
        _check_round_trip(card, lambda: read_pmml(content))
    else:
        check_cells(levels)
    if format == "xlsx":
        content = workbook_bytes(levels, settings, about, card.scale.whole_points)
    if len(content) > MAX_BYTES:
        raise RnbError(f"The card would be over the limit of {MAX_BYTES >> 20} MB.")
    return content


def _listing_bytes(card: Scorecard, format: str, about: Sequence[str]) -> bytes:
    if format == "pmml":
        card.require_binary("PMML")
    headings, rows = listing_headings(card), listing_rows(card)
    check_cells(rows)
    if format == "xlsx":
        return listing_workbook_bytes(headings, rows, about)
    return _csv_bytes(headings, rows)


def _csv_bytes(headings: Sequence[str], rows: Sequence[Cells]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(headings)))
    writer.writeheader()
    for row in rows:
        numbers = {key: number_text(cell) for key, cell in row.items() if isinstance(cell, float)}
        writer.writerow(row | numbers)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes a local encoding


def _check_round_trip(card: Scorecard, read: Callable[[], Draft]) -> None:
    """Whatever a card cannot hold changes the version, so nothing that scores is lost unnoticed."""
    refusal = "A card is one table of points, and this model is more than that"
    try:
        draft = read()
        assert draft.settings is not None
        spec = exported_spec(draft.settings)
        again = assemble(draft, "", spec, card.outcome, card.scale).card
    except CardError as error:
        raise RnbError(f"{refusal} ({error}) Keep the model file, or export its SQL.") from error
    if model_version(again) != model_version(card):
        raise RnbError(f"{refusal}. Keep the model file, or export its SQL.")
