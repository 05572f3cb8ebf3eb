"""The words that counted in one row."""

from rnb_sql.engines.table import Table
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.words import column_text


def words_of_row(card: Scorecard, row: Table) -> dict[str, dict[str, int]]:
    """For each column of words, the scores of those in the table's only row."""
    counted = {}
    for name, words in card.vocabularies().items():
        (text,) = row.distinct(column_text(row, card.binnings()[name]), 1)
        counted[name] = words.counted(text or "")
    return counted
