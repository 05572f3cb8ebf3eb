"""A candidate column as the fit sees it: its counts, and the value of each sampled row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rnb_sql.engines.table import Table
from rnb_sql.fitting.binning.cuts import even_starts
from rnb_sql.fitting.binning.tally import Floats, Ints, Tally, summed
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import (
    INFINITY_WORDS,
    MISSING_WORDS,
    NUMERIC,
    ColumnType,
    level_text,
    parse_number,
)
from rnb_sql.scorecard.words import Vocabulary
from rnb_sql.scoring.comparison_types import comparison_type, read_as
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import case


@dataclass(frozen=True)
class LearnedWords:
    """What turned a column of words into the word scores of held-out rows."""

    vocabulary: Vocabulary
    column_type: ColumnType  # of the table's column
    totals: Floats  # each sampled person's word score under the vocabulary, or NaN

    def bins(self, binning: Binning) -> Ints:
        """Where SQL counts each of them."""
        in_range = np.searchsorted(binning.bounds, self.totals, side="right")
        return np.where(np.isnan(self.totals), binning.missing_bin, in_range)


@dataclass(frozen=True)
class Column:
    """One column of the sample."""

    name: str
    column_type: ColumnType
    tally: Tally
    codes: Ints  # each sampled row's entry in the tally
    complete: bool  # whether the tally has every value in the table
    unit: Unit | None = None  # how its numbers were written
    people: Floats | None = None  # who hold each entry of a category's tally
    special: tuple[str, ...] = ()  # codes that were found among its numbers
    min_people: int = 1  # who must hold a value for it to be written out
    # Of a time to event: the row weight of all periods at risk at each entry, if that is known
    at_risk: Floats | None = None
    words: LearnedWords | None = None

    @property
    def listed(self) -> NDArray[np.bool_]:
        """Which of the values may be written out."""
        if self.people is None:
            return np.ones(len(self.tally.values), dtype=bool)
        return self.people[:-1] >= self.min_people

    @property
    def has_value(self) -> NDArray[np.bool_]:
        """Which of the sampled rows are not missing."""
        return self.codes < len(self.tally.values)

    def first_rows(self) -> Ints:
        """For each sampled row, the first one that has the same value."""
        rows = np.arange(len(self.codes), dtype=np.int32)
        first_row = np.zeros(len(self.tally.counts), dtype=np.int32)
        first_row[self.codes[::-1]] = rows[::-1]  # of several writes to one place, the last stands
        return first_row[self.codes]

    def cells(self, ranges: int | None) -> Ints:
        """A partition of the sampled rows that ignores the outcome: so many ranges of a number, or
        else the values."""
        if ranges is None:
            is_listed = np.append(self.listed, True)
            cell_of_value = np.where(is_listed, np.cumsum(is_listed), 0)  # rare values share cell 0
            return cell_of_value[self.codes]
        starts = np.zeros(len(self.tally.counts), dtype=np.int32)
        starts[even_starts(self.tally.counts[:-1], ranges)[1:]] = starts[-1] = 1
        return np.cumsum(starts)[self.codes]

    def bins(self, binning: Binning) -> Ints:
        return self.tally.bins(binning)[self.codes]

    def as_numbers(self, unit: Unit | None = None) -> "Column":
        """Text read as numbers. Whatever is not one becomes missing."""
        parsed = list(map(unit.read if unit else parse_number, self.tally.texts))
        values, places = distinct_numbers(np.array([*parsed, None], dtype=np.float64))
        return replace(self.moved(values, places), unit=unit)

    def as_categories(self) -> "Column":
        """Numbers that are written alike, such as 0.7 in 32 and in 64 bits, become one value."""
        if len(set(self.tally.texts)) == len(self.tally.texts):
            return self
        return self.moved(*distinct_numbers(np.array([*map(float, self.tally.texts), np.nan])))

    def moved(self, values: NDArray[Any], places: Ints) -> "Column":
        """With each entry of the tally, missing included, at its place among new values."""
        people, at_risk = (
            None if amounts is None else summed(places, amounts, len(values) + 1)
            for amounts in (self.people, self.at_risk)
        )
        return replace(
            self,
            tally=self.tally.regrouped(values, places),
            codes=places[self.codes],
            people=people,
            at_risk=at_risk,
        )

    def strays(self, unit: Unit | None = None) -> list[int]:
        """The entries of a text column that are neither numbers nor words for missing."""
        read = unit.read if unit else parse_number
        return [
            index
            for index, text in enumerate(self.tally.texts)
            if read(text) is None and not means_missing(text)
        ]


_NO_NUMBER = frozenset((*MISSING_WORDS, *INFINITY_WORDS))


def means_missing(text: str) -> bool:
    """Whether the text stands for a missing value, in a column of numbers."""
    return text.strip().lower() in _NO_NUMBER


def value_sql(table: Table, name: str) -> Sql:
    """The column as the level rule compares it, in a type that every driver returns plainly."""
    column_type, column = table.column_type(name), table.ref(name)
    if column_type == "date":
        return read_as(table.dialect, column, column_type, "date")
    if column_type == "integer" and table.dialect.typed_columns:
        return column
    form = comparison_type(table.dialect, column_type, column_type)
    value = read_as(table.dialect, column, column_type, form)
    if form == "boolean":
        return case([(value, Sql("1")), (f"NOT {value}", Sql("0"))], Sql("NULL"))
    return value


def encode(cells: pa.ChunkedArray, column_type: ColumnType) -> tuple[NDArray[Any], Ints]:
    """The sorted distinct values, and each cell's place among them, which for a missing cell is one
    past the last."""
    if column_type in NUMERIC or column_type == "date":
        return _encode_numbers(cells, column_type)
    encoded = pc.dictionary_encode(cells.combine_chunks(), null_encoding="encode")
    if column_type == "boolean":
        texts = [
            None if cell is None else level_text(str(cell).lower() in ("1", "true"))
            for cell in encoded.dictionary.to_pylist()
        ]
    else:
        texts = [cell or None for cell in encoded.dictionary.to_pylist()]
    values, places = distinct_texts(texts)
    return values, places[encoded.indices.to_numpy()]


def distinct_texts(texts: Sequence[str | None]) -> tuple[NDArray[Any], Ints]:
    """As `encode`, of texts that are None where missing."""
    values = sorted({text for text in texts if text is not None})
    place_of: dict[str | None, int] = {text: place for place, text in enumerate([*values, None])}
    places = np.array([place_of[text] for text in texts], dtype=np.int32)
    return np.array(values, dtype=object), places


def distinct_numbers(
    numbers: NDArray[Any], missing: NDArray[np.bool_] | None = None
) -> tuple[NDArray[Any], Ints]:
    """As `encode`. Unless it is told which are `missing`, those that are not finite are."""
    present = np.isfinite(numbers) if missing is None else ~missing
    # Adding 0 turns -0.0 into 0.0.
    values, inverse = np.unique(numbers[present] + 0, return_inverse=True)
    places = np.full(len(numbers), len(values), dtype=np.int32)
    places[present] = inverse
    return values, places


def _encode_numbers(cells: pa.ChunkedArray, column_type: ColumnType) -> tuple[NDArray[Any], Ints]:
    if column_type == "date":
        cells = cells.cast(pa.date32(), safe=False).cast(pa.int32())
    if column_type in ("integer", "date"):
        try:
            whole = cells.cast(pa.int64())
            return distinct_numbers(whole.fill_null(0).to_numpy(), whole.is_null().to_numpy())
        except pa.ArrowInvalid:  # wider than 64 bits
            pass
    return distinct_numbers(cells.cast(pa.float64(), safe=False).to_numpy())
