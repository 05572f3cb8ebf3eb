"""Columns whose values only tell rows or people apart."""

from itertools import islice

import numpy as np

from rnb_sql.fitting.binning.tally import Ints
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.screening.dates import holds_dates
from rnb_sql.fitting.screening.headings import Heading

KEY = "a key"
REPEATED_KEY = "a key that repeats"
_MIN_VALUES = 20  # to judge by
_MANY_CASES = 100  # fewer values that repeat may well be a count, an age or a code
_FEW_ROWS = 20  # for each value: with more, a key is a code for something that many rows share
_LONG_NUMBER = 10**7
_SURE_TREND = 4.0  # standard errors
_MORE_THAN_A_FLAG = 0.6  # a flag differs between at most half of all pairs of rows
_COMPARED_ROWS = 400
_COMPARED_COLUMNS = 60
# Distinct values, as a share of the rows
_NUMBERS_NEVER_REPEAT = 0.995
_TEXTS_HARDLY_REPEAT = 0.9
_MANY_UNDER_KEY_HEADING = 0.25
_REPEATS_PER_NEIGHBOUR = 0.05  # a counter has fewer, and chance gives ten times as many
_SEVERAL_ROWS = 1.5  # for each value, on average
_SOME_REPEATS = 1.2  # likewise
_EVEN_DISPERSION = 0.2  # the variance of each value's rows over their mean, which chance makes 1
_MIN_DIFFERENCES = 30  # between unrelated rows, for a column's agreement to mean something
_STRAY_DIFFERENCES = 0.01  # of those, that a fixed column may still show within a value
_MIN_FIXED_COLUMNS = 2


def key(column: Column, sample: Sample) -> str | None:
    """Why the column is taken for a key, if it is."""
    heading, values = Heading.of(column.name), column.tally.values
    if not column.tally.is_numeric:
        return _text_key(column, heading, sample)
    if not len(values) or (values != np.round(values)).any():
        return None
    if len(values) < _MIN_VALUES:
        return KEY if heading.is_a_persons_id and len(values) == len(column.codes) else None
    repeats = np.bincount(column.codes, minlength=len(values) + 1)[:-1]
    if len(values) >= _NUMBERS_NEVER_REPEAT * repeats.sum():
        return KEY if _numbers_the_rows(column, heading, repeats) else None
    if heading.is_a_persons_id:
        return REPEATED_KEY
    may_number_cases = _may_number_cases(column, heading, repeats) or _fixes_other_columns(
        column, heading, sample
    )
    if may_number_cases and not _has_trend(column) and not holds_dates(column):
        return REPEATED_KEY
    return None


def _text_key(column: Column, heading: Heading, sample: Sample) -> str | None:
    distinct = len(column.tally.values)
    if distinct < _MIN_VALUES:
        return None
    rows = sample.rows_with_value(column)
    if distinct > _TEXTS_HARDLY_REPEAT * rows:
        return "a key or a name: its values hardly repeat"
    if heading.is_a_persons_key or (heading.is_a_key and distinct > _MANY_UNDER_KEY_HEADING * rows):
        return REPEATED_KEY
    if _fixes_other_columns(column, heading, sample) and not holds_dates(column):
        return REPEATED_KEY
    return None


def _numbers_the_rows(column: Column, heading: Heading, repeats: Ints) -> bool:
    """For whole numbers that all but never repeat, which amounts can be too."""
    values = column.tally.values
    # Chance repeats a value half as often as it gives two that differ by 1. Only a counter avoids
    # all repeats.
    neighbours = np.count_nonzero(np.diff(values) == 1)
    is_counter = (
        neighbours >= _MIN_VALUES - 1
        and repeats.sum() - len(values) < _REPEATS_PER_NEIGHBOUR * neighbours
    )
    if is_counter or heading.is_a_persons_id or (heading.may_be_a_key and _has_one_width(column)):
        return True
    return (heading.may_be_a_key or _has_one_width(column)) and not _has_trend(column)


def _may_number_cases(column: Column, heading: Heading, repeats: Ints) -> bool:
    """For whole numbers that repeat."""
    values = column.tally.values
    if len(values) < _MANY_CASES:
        return False
    has_few_rows = _SEVERAL_ROWS < repeats.mean() < _FEW_ROWS
    # Chance would give the values uneven numbers of rows. A panel gives each of its people about as
    # many.
    is_even = repeats.var() < _EVEN_DISPERSION * repeats.mean()
    is_panel = is_even and not (heading.is_of_a_thing or heading.is_a_code)
    is_long = values[0] >= _LONG_NUMBER and _has_one_width(column)  # as a tax number is
    is_person = heading.is_a_persons_key or heading.is_only_a_person
    return bool(
        (is_long and repeats.mean() > _SEVERAL_ROWS)
        or is_person
        or (has_few_rows and (is_panel or heading.is_a_key))
    )


def _fixes_other_columns(column: Column, heading: Heading, sample: Sample) -> bool:
    """Whether the few rows that share a value agree in several other columns, as one person's rows
    do."""
    distinct = len(column.tally.values)
    present = np.flatnonzero(column.has_value)
    if distinct < _MANY_CASES or not _SOME_REPEATS < len(present) / distinct < 2 * _FEW_ROWS:
        return False
    # A postcode fixes its town too.
    if heading.is_of_a_thing or (heading.is_a_code and not heading.is_a_key):
        return False
    # Each of some rows is compared with the first row that has its value, and with an unrelated
    # one.
    first_rows = column.first_rows()
    later = present[first_rows[present] != present]
    later = later[:: max(1, len(later) // _COMPARED_ROWS)]
    earlier, unrelated = first_rows[later], np.roll(later, len(later) // 3)
    fixed = []  # for each column that is fixed, how often it differs between unrelated rows
    others = (each for each in sample.columns.values() if each is not column)
    for other in islice(others, _COMPARED_COLUMNS):
        by_chance = np.count_nonzero(other.codes[later] != other.codes[unrelated])
        within_value = np.count_nonzero(other.codes[later] != other.codes[earlier])
        if by_chance >= _MIN_DIFFERENCES and within_value <= _STRAY_DIFFERENCES * by_chance:
            fixed.append(by_chance / len(later))
    # Flags alone prove little, since they are often worked out from a number.
    return len(fixed) >= _MIN_FIXED_COLUMNS and bool(max(fixed) > _MORE_THAN_A_FLAG)


def _has_one_width(column: Column) -> bool:
    """Whether all but the lowest twentieth of the values have the same number of digits."""
    values = column.tally.values
    return len(str(int(values[len(values) // 20]))) == len(str(int(values[-1])))


def _has_trend(column: Column) -> bool:
    """Whether the outcome follows the values' order, as a line or a bend.

    Each value counts once.
    """
    tally = column.tally
    filled = tally.counts[:-1] > 0
    sums = tally.sums[:-1][filled]
    rates = sums @ tally.family.risk_axis(sums) / tally.counts[:-1][filled]
    if rates.std() == 0:
        return False
    rank = np.linspace(-1, 1, len(rates))
    return any(
        abs(np.corrcoef(shape, rates)[0, 1]) * len(rates) ** 0.5 > _SURE_TREND
        for shape in (rank, rank**2)
    )
