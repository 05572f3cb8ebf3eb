"""Made-up texts for the self-check, on which an engine that found other words would disagree."""

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.words import Vocabulary
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.expressions import commas

_TRIED = 3  # words on each side, and as many that are not ASCII


def word_cases(words: Vocabulary) -> list[object]:
    """The strongest words alone, together, repeated, in capitals, and run into other characters."""
    strongest = words.by_strength()
    raising = [word for word, score in strongest.items() if score > 0][:_TRIED]
    lowering = [word for word, score in strongest.items() if score < 0][:_TRIED]
    foreign = [word for word in strongest if not word.isascii()][:_TRIED]
    texts = [*raising, *lowering, *foreign, *(word.upper() for word in foreign)]
    for side in (raising, lowering):
        texts += [words.text_of(side), words.text_of(side[:1] * 3), words.text_of(side).upper()]
        texts += [words.text_of(f"{word}{end}" for word in side) for end in " _é…"]
    return [*dict.fromkeys(texts), "", None]


def list_literal(dialect: Dialect, binning: Binning, text: object) -> Sql:
    """A made-up text as a list. A blank one stands for NULL, which not every engine's can be."""
    separator = binning.words and binning.words.separator
    return dialect.array(commas(dialect, str(text or "").split(separator or " ")))
