"""Learn the words' scores, and put each sampled row's word score in the place of its text."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rnb_sql.data.outcome import Totals
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.columns import Column, LearnedWords, distinct_numbers
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.risk_sets import in_risk_sets
from rnb_sql.fitting.sample import Sample, tally_of
from rnb_sql.fitting.screening.proxies import identifying_words
from rnb_sql.fitting.words.counting import Presence, likely_separator, presence_in
from rnb_sql.fitting.words.regression import Regression
from rnb_sql.messages import progress
from rnb_sql.scorecard.spec import MIN_PEOPLE, Spec
from rnb_sql.scorecard.words import LIST_SEPARATOR, Vocabulary
from rnb_sql.scoring.words import text_of
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.word_forms import word_form


def lists_as_text(table: Table, spec: Spec, names: Collection[str]) -> dict[str, Sql]:
    """How the sample reads those of these columns that are lists of words.

    This comes before any scan, so it also refuses the columns that can have no words.
    """
    texts = {}
    for name in (name for name in spec.word_columns if name in names):
        word_form(table.dialect, name)
        if (column_type := table.column_type(name)) == "other":
            texts[name] = table.dialect.trimmed(text_of(table, name, _of_list(spec, name), True))
        elif column_type != "text":
            raise RnbError(
                f"{name!r} is of type {column_type}, so its kind cannot be words. That is for "
                "text and for lists."
            )
    return texts


def with_word_scores(sample: Sample, totals: Totals, decisions: Decisions) -> Sample:
    """The sample, in which each column of words has become one of numbers."""
    spec, columns = decisions.spec, dict(sample.columns)
    for name in spec.word_columns:
        if name in columns:
            progress.info("Counting the words of %s", name)
            columns[name] = _scored(columns[name], sample, totals, decisions)
    return replace(sample, columns=columns)


def _scored(column: Column, sample: Sample, totals: Totals, decisions: Decisions) -> Column:
    separator = _separator(column, decisions)
    min_people = decisions.spec.for_column(column.name).min_people or MIN_PEOPLE
    presence = presence_in(column, separator, min_people, sample)
    presence = _without_proxies(presence, column.name, sample, decisions)
    scores, held_out = _cross_fitted(presence, sample, totals)
    by_word = {word: int(score) for word, score in zip(presence.words, scores) if score}
    learned = LearnedWords(
        Vocabulary(by_word, separator),  # type: ignore[arg-type]
        column.column_type,
        np.where(column.has_value, presence.matrix @ scores, np.nan),
    )
    values, codes = distinct_numbers(np.where(column.has_value, held_out, np.nan))
    tally = tally_of(values, codes, sample, column.tally.weight_per_count)
    return Column(column.name, "integer", tally, codes, column.complete, words=learned)


def _cross_fitted(presence: Presence, sample: Sample, totals: Totals) -> tuple[Floats, Floats]:
    """The words' scores, and each sampled row's sum of them in a fit that did not see it."""
    if not presence.words:
        return np.zeros(0), np.zeros(len(sample.y))
    # A time to event is fitted on periods at risk, which may leave some people out altogether.
    rows = in_risk_sets(sample, totals, plain=False)
    person = rows.risk_sets.person if rows.risk_sets else np.arange(len(sample.y))
    regression = Regression(presence.matrix[person], rows.y, rows.observations, rows.family)
    if rows.ids is None:
        scores, by_row = regression.cross_fitted(person, rows.frequencies)
    else:
        scores, by_row = regression.cross_fitted(rows.ids, np.ones(len(person)))
    held_out = presence.matrix @ scores
    held_out[person] = by_row
    return scores, held_out


def _separator(column: Column, decisions: Decisions) -> str:
    if column.column_type == "other":
        return _of_list(decisions.spec, column.name)
    if (given := decisions.spec.for_column(column.name).separator) is not None:
        return given
    if separator := likely_separator(column.tally.values.tolist()):
        text = f"Read {column.name} as codes with {separator!r} between them"
        decisions.note(column.name, text, "words_as_codes")
    return separator


def _of_list(spec: Spec, name: str) -> str:
    """The items of a list are codes, unless the spec says how to split them further."""
    given = spec.for_column(name).separator
    return LIST_SEPARATOR if given is None else given


def _without_proxies(
    presence: Presence, name: str, sample: Sample, decisions: Decisions
) -> Presence:
    """Asking for a column does not vouch for each of its words, such as 'pregnant'."""
    spec = decisions.spec
    if spec.for_column(name).proxy_points:
        return presence
    for protected in filter(sample.columns.__contains__, spec.protected):
        identifies = identifying_words(presence.matrix, sample.columns[protected], sample)
        if identifies.any():
            text = (
                f"Gave no score to {listing(presence.only(identifies).words, 4)} in {name}: nearly "
                f"all of the rows with such a word are of one group of {protected}"
            )
            decisions.note(name, text, "proxy_without_points")
            presence = presence.only(~identifies)
    return presence
