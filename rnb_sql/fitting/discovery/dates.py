"""Propose the time between each two dates, and the parts of a date that come round again.

None may stand in for the calendar date, whose future values the model has never seen.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import combinations

import numpy as np

from rnb_sql.fitting.backfitting import Backfit
from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.discovery.proposals import Proposal, ranges_of
from rnb_sql.fitting.loading import special
from rnb_sql.scorecard.expression import SECONDS_IN, Column, operation

_DAY = SECONDS_IN["day"]
# For each part: its name, and the days that the dates must span for it to come round often enough
_PARTS = {"isodow": ("weekday", 28), "month": ("month", 660), "hour": ("hour", 7)}
_STEPS_IN_A_GAP = 20  # that a unit should tell apart
_SEASONAL = 0.05  # a p-value


def proposals_of_dates(
    seconds: Mapping[str, Floats], typical_rows: Ints, model: Backfit
) -> Iterator[Proposal]:
    """`seconds` has each date of the sample's people, since 1970."""
    typical = {name: each[typical_rows] for name, each in seconds.items()}
    calendar = {name: ranges_of(each, typical[name]) for name, each in seconds.items()}
    for start, end in combinations(seconds, 2):
        gaps = typical[end] - typical[start]
        if not _spread(gaps):
            continue
        if np.nanmedian(gaps) < 0:
            start, end = end, start
        unit = _unit_of(gaps)
        yield Proposal(
            f"{unit}s_from_{start}_to_{end}",
            operation("date_diff", unit, Column(start), Column(end)),
            (start, end),
            partial(_difference, unit, seconds[start], seconds[end]),
            (calendar[end],),  # so that a drift over time earns it nothing
        )
    for name, times in seconds.items():
        for part, (word, least_days) in _PARTS.items():
            if _spread(typical[name]) < least_days * _DAY:
                continue
            if not _spread(_part(part, typical[name])):
                continue
            if part == "month" and not _is_seasonal(times, model):
                continue
            yield Proposal(
                f"{name}_{word}",
                operation(part, Column(name)),
                (name,),
                partial(_part, part, times),
                () if part == "month" else (calendar[name],),
            )


def _spread(values: Floats) -> float:
    """Without the ends, where placeholders such as the year 9999 are."""
    present = values[np.isfinite(values)]
    return float(np.ptp(np.quantile(present, [0.02, 0.98]))) if len(present) else 0.0


def _unit_of(gaps: Floats) -> str:
    """The longest unit that tells the gaps apart, or that they all are whole numbers of."""
    for unit in ("day", "hour", "minute"):
        length = SECONDS_IN[unit]
        if _spread(gaps) >= _STEPS_IN_A_GAP * length or not np.nansum(gaps % length):
            return unit
    return "second"


def _difference(unit: str, start: Floats, end: Floats) -> Floats:
    return np.asarray(np.floor(end / SECONDS_IN[unit]) - np.floor(start / SECONDS_IN[unit]))


def _part(part: str, seconds: Floats) -> Floats:
    if part == "hour":
        return np.asarray(np.floor(seconds / SECONDS_IN["hour"]) % 24)
    if part == "isodow":  # 1970 began on a Thursday
        return np.asarray((np.floor(seconds / _DAY) + 3) % 7 + 1)
    return _months_since_1970(seconds) % 12 + 1


def _months_since_1970(seconds: Floats) -> Floats:
    days = np.floor(np.nan_to_num(seconds) / _DAY).astype(np.int64).astype("datetime64[D]")
    return np.where(np.isnan(seconds), np.nan, days.astype("datetime64[M]").astype(np.int64))


def _is_seasonal(seconds: Floats, model: Backfit) -> bool:
    """Whether the residuals change from one month to the next in the same way each year.

    Held-out rows cannot tell: they share any trend, and any one bad month. This is an analysis of
    variance of those changes, by the month of the year.
    """
    risk_sets, months = model.sample.risk_sets, _months_since_1970(seconds)
    months = months[risk_sets.person] if risk_sets else months
    is_dated = np.isfinite(months)
    calendar, place = np.unique(months[is_dated].astype(np.int64), return_inverse=True)
    follows = np.diff(calendar) == 1
    _, month = np.unique(calendar[1:][follows] % 12, return_inverse=True)
    between_freedom = int(month.max(initial=0))
    within_freedom = len(month) - between_freedom - 1
    if min(between_freedom, within_freedom) < 1:
        return False
    between = within = 0.0
    for _, gradient, information in model.residuals:
        precisions = summed(place, information[is_dated], 0) + 1e-9
        changes = np.diff(summed(place, gradient[is_dated], 0) / precisions)[follows]
        weights = (1 / (1 / precisions[1:] + 1 / precisions[:-1]))[follows]
        usual = (summed(month, weights * changes, 0) / summed(month, weights, 0))[month]
        between += weights @ (usual - np.average(changes, weights=weights)) ** 2
        within += weights @ (changes - usual) ** 2
    ratio = (between / between_freedom) / max(within / within_freedom, 1e-300)
    return bool(special.fdtrc(between_freedom, within_freedom, ratio) < _SEASONAL)
