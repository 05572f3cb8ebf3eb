"""The level rule for a column of words: a text's level is the range that its word score is in."""

import math
from collections.abc import Mapping

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.words import LIST_SEPARATOR, Vocabulary, capitals_for
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.source import Source
from rnb_sql.sql.word_forms import WordForm, word_form

WORDS_COMMENT = (
    "A column of words is read as its level, from 0. Its text is split into words, the scores of "
    "the distinct words are added up, and the level is the range that the sum is in."
)


def word_bin(source: Source, binning: Binning) -> Sql:
    """The index of the row's bin, as an expression over `t`. A blank text is a missing one."""
    form, text = _form_and_text(source, binning)
    cuts = [math.ceil(cut) for cut in binning.cuts or ()]
    in_range = form.range_index(text, cuts) if cuts else Sql("0")
    return case([(_is_present(source.dialect, text), in_range)], Sql(binning.missing_bin))


def counted_words(source: Source, binning: Binning) -> Sql:
    """The row's words that have a score, as one text over `t`. It is NULL if there are none."""
    form, text = _form_and_text(source, binning)
    known = fill("NULLIF({}, '')", form.known(text)) if form.scores else Sql("NULL")
    return case([(_is_present(source.dialect, text), known)], source.dialect.to_text("NULL"))


def text_of(source: Source, column: str, separator: str, is_list: bool) -> Sql:
    """The column as text, in which the items of a list have the separator between them."""
    dialect, value = source.dialect, source.ref(column)
    if is_list:
        value = form_of(dialect, column, separator).joined(value)
    return dialect.case_sensitive(dialect.to_text(value))


def form_of(
    dialect: Dialect, column: str, separator: str, scores: Mapping[str, int] | None = None
) -> WordForm:
    """How the dialect finds these words in the column."""
    scores = scores or {}
    return word_form(dialect, column)(dialect, separator, capitals_for("".join(scores)), scores)


def column_text(source: Source, binning: Binning) -> Sql:
    """The text whose words are scored, as an expression over `t`."""
    return _form_and_text(source, binning)[1]


def _form_and_text(source: Source, binning: Binning) -> tuple[WordForm, Sql]:
    column, words = binning.column, binning.words or Vocabulary({})
    actual = source.column_type(column, binning.column_type)
    if words.separator == LIST_SEPARATOR and actual != "other":
        raise RnbError(
            f"The model reads {column!r} as a list, but in {source.name} it is of type {actual}. "
            "Make it a list in a SELECT."
        )
    form = form_of(source.dialect, column, words.separator, words.by_strength())
    return form, text_of(source, column, words.separator, is_list=actual == "other")


def _is_present(dialect: Dialect, text: Sql) -> Sql:
    return fill("LENGTH({}) > 0", dialect.trimmed(text))
