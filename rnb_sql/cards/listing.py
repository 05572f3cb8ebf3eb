"""The card of classes, a count, an amount or a time to event: rows to read, and not to import."""

from typing import Any

from rnb_sql.cards.grid import Row
from rnb_sql.cards.notation import text_cell
from rnb_sql.cards.table import INITIAL_SCORE, Cells
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.readings import multiplier
from rnb_sql.scorecard.segments import cards_of
from rnb_sql.scoring.evidence import (
    PERIOD_FEATURE,
    card_columns,
    card_name_column,
    card_rows,
    outcome_figures,
)


def listing_headings(card: Scorecard) -> list[str]:
    """Those of the card view that a reader needs."""
    return [*card_name_column(card), "feature", "level", "points", *outcome_figures(card), "rows"]


def listing_rows(card: Scorecard) -> list[Cells]:
    """Each initial score, and then the rows of the card view."""
    rows = [
        {
            "class": next(iter(each.outcome.positive), None),
            "feature": INITIAL_SCORE,
            "points": each.initial_score,
            "multiplier": multiplier(each, each.initial_score),
        }
        for each in cards_of(card)
    ]
    for values in card_rows(card):
        row: dict[str, Any] = dict(zip(card_columns(card), values))
        if row["positives"] is not None:
            row["rows"] = row["positives"] + row["negatives"]
        rows.append(row)
    return [{name: _cell(row.get(name)) for name in listing_headings(card)} for row in rows]


def is_of_listing(row: Row) -> bool:
    """Whether a row is from such a card, whose points an import would take for log odds."""
    has_class = row["feature"] == INITIAL_SCORE and bool(row["class"])
    return has_class or {"total", "exposure"} <= row.cells.keys()


def _cell(value: str | float | None) -> str | float | None:
    if value in (None, INITIAL_SCORE, PERIOD_FEATURE):
        return value
    return text_cell(value) if isinstance(value, str) else float(value)
