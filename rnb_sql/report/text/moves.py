"""Every feature that has drifted: when, how far and which way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rnb_sql.drift.expected import PREDICTED, SCORE
from rnb_sql.drift.measure import STATUSES, Drift, PeriodDrift, Shift
from rnb_sql.drift.periods import ALL_ROWS
from rnb_sql.drift.query import Status
from rnb_sql.report.text.wording import in_words

_SHORTEST_RANGE = 3  # of periods in a row that are written as "first to last"
_IN_WORDS = {SCORE: "the score", PREDICTED: "the predicted class"}


@dataclass(frozen=True)
class Move:
    """The periods in which one feature, or the score, has moved one way with one status."""

    name: str
    is_score: bool
    status: Status
    direction: str  # in words
    when: str  # empty if it shows only over all the rows
    furthest: Shift  # of the period with the highest PSI

    @property
    def how(self) -> str:
        """Such as "lower in 2025-Q4"."""
        return f"{self.direction} in {self.when}" if self.when else self.direction


def moves(drift: Drift) -> list[Move]:
    """Alarms first, and within each status the score and then the highest PSI."""
    found: dict[tuple[str, bool, Status, str], dict[str, Shift]] = {}
    for period in (*drift.periods, drift):
        in_periods = {key[:3] for key in found} if period is drift else set()
        for shift in (period.score, *period.features):
            subject = (shift.feature, shift is period.score)
            as_bad = STATUSES[STATUSES.index(shift.status) :]
            is_told = any((*subject, status) in in_periods for status in as_bad)
            if shift.status != "stable" and not is_told:
                key = (*subject, shift.status, direction_text(shift))
                found.setdefault(key, {})[period.period] = shift
    listed = [
        Move(*key, when_text(drift, list(shifts)), max(shifts.values(), key=lambda each: each.psi))
        for key, shifts in found.items()
    ]
    return sorted(
        listed, key=lambda move: (move.status != "alarm", not move.is_score, -move.furthest.psi)
    )


def moved_phrases(drift: Drift, status: Status) -> list[str]:
    """One for the score and for each feature with this status, such as "income (lower in May)"."""
    ways: dict[str, list[str]] = {}
    for move in moves(drift):
        if move.status == status:
            ways.setdefault(_IN_WORDS.get(move.name, move.name), []).append(move.how)
    return [f"{name} ({'; '.join(hows)})" for name, hows in ways.items()]


def direction_text(shift: Shift) -> str:
    """Which way the values went or, without an order, what the level that moved most did."""
    if shift.direction:
        return shift.direction
    level = shift.most_moved
    is_commoner = level.actual > level.expected
    if level.level in ("(missing)", "(unseen)"):
        return f"{'more' if is_commoner else 'fewer'} {level.level.strip('()')} values"
    return f"{'more' if is_commoner else 'less'} often {level.level}"


def when_text(drift: Drift, periods: Sequence[str]) -> str:
    """All of these periods, with dates that follow each other as a range."""

    def is_wanted(period: PeriodDrift) -> bool:
        return period.period in periods and period.period != ALL_ROWS

    parts = []
    for wanted, run in groupby(drift.periods, is_wanted):
        if not wanted:
            continue
        # Only dates and numbers have an order that a reader knows.
        for is_ordered, names in groupby((each.period for each in run), _starts_with_digit):
            first, *others = names
            is_range = is_ordered and 1 + len(others) >= _SHORTEST_RANGE
            parts += [f"{first} to {others[-1]}"] if is_range else [first, *others]
    return in_words(parts)


def _starts_with_digit(name: str) -> bool:
    return name[:1].isdigit()
