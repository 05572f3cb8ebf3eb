"""Which words each sampled row holds. Our own DuckDB finds them, by the SQL that scores them."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rnb_sql.engines.duck import DuckEngine
from rnb_sql.fitting.binning.tally import summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.loading import sparse
from rnb_sql.fitting.sample import Sample
from rnb_sql.scorecard.words import CODES, FREE_TEXT, capitals_for, small_letters
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.templates import render
from rnb_sql.sql.word_forms import DuckDBWords

_LONGEST_WORD = 100  # characters
_EXAMINED = 1_000  # texts, for a separator
_USUAL_SEPARATORS = ";|,"
_SEVERAL_CODES = 0.2  # of the texts, which must hold a separator
_WITHOUT_SPACES = 0.95  # of the pieces between separators
_PHRASE = 3  # words in the mean text, which is more than a name has

Matrix = Any  # one of scipy's sparse arrays


class Presence(NamedTuple):
    """The words that enough people hold, in order."""

    words: list[str]
    matrix: Matrix  # with a 1 where a sampled row holds a word

    def only(self, is_kept: np.ndarray) -> "Presence":
        """With just some of the words."""
        places = np.flatnonzero(is_kept)
        return Presence([self.words[place] for place in places], self.matrix[:, places])


def presence_in(column: Column, separator: str, min_people: int, sample: Sample) -> Presence:
    """A person is an id or, where no id repeats, a row."""
    texts = column.tally.values.tolist()
    rows_of_text = summed(column.codes, sample.frequencies, len(texts) + 1)[:-1]
    numbered = {
        "number": np.arange(len(texts), dtype=np.int32),
        "text": pa.array(texts, pa.large_string()),
        "rows": rows_of_text,
    }
    with closing(DuckEngine.open()) as local:
        local.bound_memory(len(numbered))
        form = DuckDBWords(local.dialect, separator, _capitals_in(texts), {})
        query = render(
            local.dialect,
            "fit/words",
            texts=local.register(pa.table(numbered)),
            words=form.words(Sql("t.text")),
            longest=_LONGEST_WORD,
            min_rows=min_people,
        )
        counted = local.arrow(query)
    holders = counted["numbers"].combine_chunks()
    numbers = holders.flatten().to_numpy()
    # The last row is for a missing text.
    by_text = sparse.csc_array(
        (np.ones(len(numbers)), numbers, holders.offsets.to_numpy()),
        shape=(len(texts) + 1, len(counted)),
    )
    presence = Presence(counted["word"].to_pylist(), by_text.tocsr()[column.codes])
    if sample.ids is None:
        return presence
    rows = np.arange(len(sample.ids))
    by_id = sparse.csr_array((np.ones(len(rows)), (sample.ids, rows))) @ presence.matrix
    return presence.only((by_id > 0).sum(axis=0) >= min_people)


def likely_separator(texts: Sequence[str]) -> str:
    """What stands between codes, if the texts are like 'E11.9; I10', or else ''."""
    examined = _examined(texts)
    for separator in _USUAL_SEPARATORS if len(examined) else "":
        has_several = np.mean([separator in text for text in examined]) >= _SEVERAL_CODES
        pieces = [piece.strip() for text in examined for piece in text.split(separator)]
        if has_several and np.mean([" " not in piece for piece in pieces]) >= _WITHOUT_SPACES:
            return separator
    return ""


def as_words(column: Column, objection: str | None) -> str | None:
    """An objection to values that hardly repeat, restated if they are codes or phrases."""
    if objection is None or column.tally.is_numeric:
        return objection
    texts = column.tally.values.tolist()
    if likely_separator(texts):
        return CODES
    is_phrases = np.mean([len(text.split()) for text in _examined(texts)]) > _PHRASE
    return FREE_TEXT if is_phrases else objection


def _examined(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: max(1, len(texts) // _EXAMINED)]


def _capitals_in(texts: Sequence[str]) -> dict[str, str]:
    beyond_ascii = set().union(*(text for text in texts if not text.isascii()))
    return capitals_for("".join(beyond_ascii).translate(small_letters()))
