"""Columns that give away a class, an amount or the time of an event, or come close to it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rnb_sql.fitting.binning.tally import Ints, Tally, summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.family import BINOMIAL, Tweedie, one_against_rest
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.screening import leaks
from rnb_sql.fitting.screening.headings import Likeness

_RANGES = 64
# Shares of the outcome's variation. An honest column can explain far more of an amount, such as
# last year's, or of which species a flower is, than it can of a yes or no outcome.
_LEAK_SHARE = 0.98
_LEAK_SHARE_IF_ALIKE = 0.9  # under a heading like the outcome's
SUSPECT_SHARE = 0.8
_MIN_ROWS = 30  # more than there are cells
_MIN_IN_CELL = 5  # events of one period, for a cell to give that period away
_PURE_SHARE = 0.95  # of the rows in such a cell
_MOST_EVENTS = 0.9  # of a period


def leak_of_other_outcome(
    column: Column, is_category: bool, sample: Sample, likeness: Likeness
) -> str | None:
    """Why the column is taken for a leak, if it is. A yes or no has its own screen, in `leaks`."""
    if sample.family is BINOMIAL and sample.periods_at_risk is None:
        return None
    cells = column.cells(None if is_category else _RANGES)
    share = explained_share(cells, sample)
    if share > (_LEAK_SHARE_IF_ALIKE if likeness == "close" else _LEAK_SHARE):
        return f"a likely leak: alone it almost gives {what_varies(sample)}"
    if _gives_away_a_period(cells, sample):
        return "a likely leak: it gives away the events of one period"
    for question, tally in _yes_or_no_questions(column, sample, likeness):
        if leaks.leak(tally, likeness):
            return f"a likely leak: it gives away {question}"
    return None


def what_varies(sample: Sample) -> str:
    """What `explained_share` is a share of."""
    return "the outcome" if sample.periods_at_risk is None else "the time of the event"


def explained_share(cells: Ints, sample: Sample) -> float:
    """The adjusted R squared of the cells, for classes or for the ranks of amounts or times."""
    if sample.periods_at_risk is not None:
        # When the others were last seen may follow from an honest column, such as their cohort.
        cells = cells[sample.strata == 1]
    sizes = np.bincount(cells)
    freedom = len(cells) - np.count_nonzero(sizes)
    if sample.family.predictors > 1:
        totals = sample.family.sums(cells, sample.y, np.ones(len(cells)), len(sizes))
        squares, overall = float(len(cells)), (totals.sum(axis=0) ** 2).sum() / len(cells)
    else:
        ranks = sample.centred_ranks
        totals, squares, overall = summed(cells, ranks, 0)[:, None], float(ranks @ ranks), 0.0
    if freedom < _MIN_ROWS or squares == overall:
        return 0.0
    within = squares - ((totals**2).sum(axis=1) / np.maximum(sizes, 1)).sum()
    return float(1 - (within / freedom) / ((squares - overall) / (len(cells) - 1)))


def _gives_away_a_period(cells: Ints, sample: Sample) -> bool:
    """Whether some cells hold most of one period's events and little else.

    A flag such as "arrested in year 2" does, though it may settle few of all the events.
    """
    if sample.periods_at_risk is None:
        return False
    had_event = sample.strata == 1
    periods, counts = sample.periods_at_risk[had_event], sample.frequencies[had_event]
    cell_sizes = summed(cells, sample.frequencies, 0)
    # For each event, how many events share both its cell and its period
    cell_and_period = periods.astype(np.int64) * len(cell_sizes) + cells[had_event]
    _, places = np.unique(cell_and_period, return_inverse=True)
    alike = summed(places, counts, 0)[places]
    is_settled = (alike >= _MIN_IN_CELL) & (alike >= _PURE_SHARE * cell_sizes[cells[had_event]])

    events, settled = summed(periods, counts, 0), summed(periods, counts * is_settled, 0)
    # If most rows have their event in one period, an honest column has such cells too.
    can_tell = (events >= _MIN_ROWS) & (events < cell_sizes.sum() / 2)
    return bool((can_tell & (settled > _MOST_EVENTS * events)).any())


def _yes_or_no_questions(
    column: Column, sample: Sample, likeness: Likeness
) -> Iterator[tuple[str, Tally]]:
    """What a column that was recorded afterwards would settle, each with the column's counts."""
    tally, family = column.tally, sample.family
    if family is BINOMIAL:
        return
    if isinstance(family, Tweedie):
        if family.has_log_link:
            sums = BINOMIAL.sums(column.codes, sample.strata, sample.frequencies, len(tally.counts))
            weights = summed(sample.strata, sample.table_weights, 2)
            per_row = weights / np.maximum(sums.sum(axis=0), 1)
            yield "whether the outcome is 0", Tally(tally.values, sums, BINOMIAL, per_row)
        return
    # A measurement may well tell one class from the rest. Its being recorded at all should not.
    if likeness != "close":
        is_missing = np.arange(len(tally.counts)) == len(tally.values)
        tally = tally.regrouped(np.array(["recorded"], dtype=object), is_missing.astype(np.int32))
    for place in range(family.predictors):
        sums = one_against_rest(tally.sums, place)
        weights = one_against_rest(tally.sums * tally.weight_per_count, place).sum(axis=0)
        per_count = weights / np.maximum(sums.sum(axis=0), 1e-300)
        yield (
            "one of the classes",
            replace(tally, sums=sums, family=BINOMIAL, weight_per_count=per_count),
        )
