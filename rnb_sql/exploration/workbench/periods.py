"""Fine bins by period, without cells so small that they would give away one person's outcome."""

from collections.abc import Sequence

import numpy as np

from rnb_sql.exploration.sums import Sums
from rnb_sql.fitting.binning.cuts import even_starts
from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.scorecard.binning import MISSING_LABEL


def joined_periods(names: Sequence[str], rows: Floats, at_most: int) -> tuple[list[str], Ints]:
    """The names and the starts of similarly filled runs. Rows without a period stay apart."""
    dated = len(names) - (names[-1] == MISSING_LABEL)  # which comes last
    starts = np.append(even_starts(rows[:dated], at_most), np.arange(dated, len(names)))
    ends = [*(starts[1:] - 1).tolist(), len(names) - 1]
    joined = [
        names[start] if start == end else f"{names[start]} to {names[end]}"
        for start, end in zip(starts.tolist(), ends)
    ]
    return joined, starts


def without_small_cells(by_period: Sums, min_rows: float) -> Sums:
    """With 0 in each small cell.

    A bin's total would give a lone one away by subtraction, so its next smallest cells go too,
    until they are not small together (complementary suppression).
    """
    shown = by_period.array.copy()
    for place, rows in enumerate(by_period.rows.T):
        withheld = 0.0
        for period in np.argsort(rows, kind="stable"):
            if rows[period] >= min_rows and not 0 < withheld < min_rows:
                break
            withheld += rows[period]
            shown[period, place] = 0
    return Sums(shown)
