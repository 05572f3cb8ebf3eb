"""The words of a model, and those that counted in one row, for the terminal and the page."""

from collections.abc import Mapping
from itertools import zip_longest

from rnb_sql.report.text.tables import printable, text_table
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.words import Vocabulary

_SHOWN = 20  # words on each side
WORDS_HEADER = ("Word for", "Score", "Word against", "Score")


def vocabularies_text(card: Scorecard) -> str:
    """The strongest words of each column of words. It is empty if there is no such column."""
    return "\n\n".join(
        f"{printable(vocabulary_text(name, words))}\n"
        + text_table(WORDS_HEADER, word_rows(words), (0, 2))
        for name, words in card.vocabularies().items()
    )


def vocabulary_text(column: str, words: Vocabulary) -> str:
    """What the word score on the card is."""
    kind = "codes" if words.separator else "words"
    return (
        f"The word score of {column} adds up the scores of the {kind} in it, each counted once. "
        "Those are not points: a row gets the points of the range that its word score is in. "
        f"Of the {len(words.scores):,} {kind} that have a score, these are the strongest."
    )


def word_rows(words: Vocabulary) -> list[tuple[str, ...]]:
    """The words that raise the outcome most, beside those that lower it most."""
    scores = words.by_strength().items()
    raising = [(word, f"{score:+d}") for word, score in scores if score > 0][:_SHOWN]
    lowering = [(word, f"{score:+d}") for word, score in scores if score < 0][:_SHOWN]
    return [(*left, *right) for left, right in zip_longest(raising, lowering, fillvalue=("", ""))]


def counted_text(column: str, scores: Mapping[str, int]) -> str:
    """How one row's word score adds up."""
    if not scores:
        return f"No word in {column} has a score."
    terms = ", ".join(f"{word} {score:+d}" for word, score in scores.items())
    return printable(
        f"The word score of {column} is {sum(scores.values())}, and its range gives the points: "
        f"{terms}"
    )
