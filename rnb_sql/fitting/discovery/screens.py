"""Why a date, or a column that the fit thought of, may not be used.

Nobody asked for these, so they are held to a stricter standard than the table's own columns.
"""

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.candidates import Candidates
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.discovery.proposals import column_of
from rnb_sql.fitting.screening import dates, proxies
from rnb_sql.fitting.screening.headings import Heading, Likeness
from rnb_sql.fitting.screening.strength import SUSPECT_SHARE, explained_share

_RANGES = 64


def objection_to_date(name: str, seconds: Floats, candidates: Candidates) -> str | None:
    """Why nothing may be derived from this date."""
    if len(np.unique(seconds[np.isfinite(seconds)])) < 2:
        return "it never varies"  # so the time since another date would be that date again
    if dates.sounds_later(Heading.of(name), Heading.of(candidates.spec.target)):
        return "it is named like a date that is recorded after the outcome"
    # Where it is missing, or holds a placeholder such as the year 9999
    values, counts = np.unique(seconds, return_counts=True, equal_nan=True)
    is_commonest = np.where(seconds == values[counts.argmax()], 1.0, 0.0)
    presence = column_of(name, np.where(np.isnan(seconds), np.nan, is_commonest), candidates.sample)
    whole = column_of(name, seconds, candidates.sample)
    leak = candidates.leak_in(presence, False, "close") or candidates.leak_in(whole, False, "none")
    return leak and f"it is {leak}"


def objection_to_derived(column: Column, likeness: Likeness, candidates: Candidates) -> str | None:
    """Why this column of the sample's people may not be a feature."""
    people = candidates.sample
    for protected in candidates.protected:
        if proxies.is_copy(column, protected, people):
            return f"a copy of {protected.name}, which is protected"
    # As the days from a start to an end do. Whole periods blur that, so the usual bound is too lax.
    is_timed = people.periods_at_risk is not None
    if is_timed and explained_share(column.cells(_RANGES), people) > SUSPECT_SHARE:
        return "a likely leak: it almost gives the time to the event"
    return candidates.leak_in(column, False, likeness)
