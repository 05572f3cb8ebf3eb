"""Make the sample stand for the table, by matching the counts that SQL found for every level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.family import Tweedie

_STAND_INS = 4  # for each level and class that the sample missed
_ROWS_PER_MARGIN = 10  # with fewer, matching the margins adds more noise than it removes


def calibrated(rows: Rows, counts: Sequence[Floats]) -> Rows:
    """With the table's observations in each bin, and with classes in each class of each bin."""
    rows = _with_stand_ins(rows, counts)
    margins = [_margins(rows, sums) for sums in counts]
    if len(rows.y) < _ROWS_PER_MARGIN * sum(map(np.count_nonzero, margins)):
        return rows
    weights, classes = rows.weights.copy(), _classes(rows)
    for bins, by_class in zip(rows.bins, margins):
        cells = by_class.shape[1] * bins + classes
        sampled = np.maximum(summed(cells, weights, by_class.size), 1e-300)
        weights *= (by_class.ravel() / sampled)[cells]
    return replace(rows, weights=np.maximum(weights, 1e-12))


def _classes(rows: Rows) -> Ints:
    """The rows of a count or an amount are all of one class."""
    has_classes = not isinstance(rows.family, Tweedie)
    return rows.y.astype(np.int32) if has_classes else np.zeros(len(rows.y), dtype=np.int32)


def _margins(rows: Rows, sums: Floats) -> Floats:
    return rows.family.sizes(sums)[:, None] if isinstance(rows.family, Tweedie) else sums


def _with_stand_ins(rows: Rows, counts: Sequence[Floats]) -> Rows:
    """A rare level may be absent from the sample.

    Copies of other rows of the same class then take its place. For an amount they have its mean.
    """
    missed = []
    for term, (sums, sampled) in enumerate(zip(counts, rows.counts(list(map(len, counts))))):
        margins = _margins(rows, sums)
        for bin_index, place in np.argwhere((margins > 0) & (_margins(rows, sampled) == 0)):
            size = margins[bin_index, place]
            y = sums[bin_index, 1] / size if isinstance(rows.family, Tweedie) else place
            missed.append((term, bin_index, place, y, size))
    if not missed:
        return rows
    copies = max(1, min(_STAND_INS, len(rows.y) // len(missed)))
    terms, bins, classes, outcomes, weights = (np.repeat(part, copies) for part in zip(*missed))
    donors = np.zeros(len(terms), dtype=int)
    for place in np.unique(classes):
        of_class = np.flatnonzero(_classes(rows) == place)
        donors[classes == place] = np.resize(of_class, np.count_nonzero(classes == place))
    return Rows(
        [
            np.append(term_bins, np.where(terms == term, bins, term_bins[donors])).astype(np.int32)
            for term, term_bins in enumerate(rows.bins)
        ],
        np.append(rows.y, outcomes.astype(rows.y.dtype)),
        np.append(rows.weights, weights / copies),
        rows.family,
    )
