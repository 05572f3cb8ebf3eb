"""The periods of a time to event, and in how many of them each row was at risk."""

from typing import NamedTuple

from rnb_sql.data.amounts import number_in
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.card import Outcome
from rnb_sql.scorecard.values import number_text
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case

_MAX_NEW_TIMES = 10_000  # distinct times in rows that a fitted model is measured on
# Of the periods at risk, which is about the most by which they can overstate a hazard
_MAX_UNFINISHED = 0.02
# Beyond these, it is no chance that every row followed past some time had the event.
_MIN_ROWS = 10  # last seen at that time without the event, and as many with a later event
_MAX_LAST_CENSORED = 0.25  # the weight of the former over that of the latter


class _Seen(NamedTuple):
    """The rows whose follow-up ended at one time. A censored row ended without the event."""

    time: float
    event_rows: float
    event_weight: float
    censored_rows: float
    censored_weight: float


def read_times(
    table: Table,
    column: str,
    event: Sql,
    weight: Sql | None,
    known: Outcome | None,
    allow_rounding: bool,
) -> tuple[Table, tuple[float, ...], Sql, Sql]:
    """The rows at risk, the periods, whether the event fell within them, and the periods at risk.

    A fit's periods are the column's values. Under a fitted model's, an event belongs to the first
    period that it is not after, and a row without one was at risk in the periods that it completed.
    """
    time = number_in(table, column)
    max_times = _MAX_NEW_TIMES if known else limits.PERIODS
    seen = _times_seen(table, column, event, weight, max_times)
    times = [each.time for each in seen]
    periods = known.periods if known else tuple(times)
    if not allow_rounding:
        _check_survivors(column, seen, periods[-1])
    number = table.dialect.number
    # The place of the first period that a time is not after
    reached = case(
        [(f"{time} <= {number(end)}", Sql(str(place))) for place, end in enumerate(periods, 1)],
        Sql(str(len(periods))),
    )
    if set(times) <= set(periods):
        return table, periods, event, reached

    within = case([(f"{time} > {number(periods[-1])}", Sql("0"))], event)
    ends = reversed(list(enumerate(periods, 1)))
    completed = case(
        [(f"{time} >= {number(end)}", Sql(str(place))) for place, end in ends], Sql("0")
    )
    at_risk = case([(f"({within}) = 1", reached)], completed)
    if any(0 < each < periods[-1] for each in set(times).difference(periods)):
        listed = ", ".join(map(number, periods))
        is_unfinished = fill(
            "({0}) = 0 AND {1} > 0 AND {1} < {2} AND {1} NOT IN ({3})",
            *(event, time, number(periods[-1]), listed),
        )
        (sums,) = table.rows(
            "data/unfinished_periods", weight=weight, periods=at_risk, is_unfinished=is_unfinished
        )
        _check_unfinished(column, periods, *map(float, sums))
    if times[0] < periods[0]:
        notes.warning(
            "Skipped any rows that were last seen before the model's first period, %s.",
            number_text(periods[0]),
        )
        table = table.where(fill("({}) > 0", at_risk))
    return table, periods, within, at_risk


def _check_survivors(column: str, seen: list[_Seen], last_period: float) -> None:
    """Refuse events that come after the follow-up of every row without one.

    Rounding the survivors' times down, while keeping the events of the unfinished period, leaves
    this trace in the oldest cohort. It overstates the hazard of every younger one too.
    """
    censored = [each for each in seen if each.censored_rows]
    if not censored or censored[-1].time >= last_period:
        return
    last = censored[-1]
    later = [each for each in seen if last.time < each.time <= last_period]
    event_rows = sum(each.event_rows for each in later)
    event_weight = sum(each.event_weight for each in later)
    are_many = min(last.censored_rows, event_rows) >= _MIN_ROWS
    if are_many and last.censored_weight > _MAX_LAST_CENSORED * event_weight:
        raise RnbError(
            f"No row without the event was seen after {column!r} was {number_text(last.time)}, yet "
            f"{event_rows:,.0f} rows had the event later, so the hazard would be overstated. Give "
            "each row without the event the last period that it completed, and count an event in "
            "a period that its row has not had time to complete as none."
        )


def _check_unfinished(
    column: str, periods: tuple[float, ...], rows: float, weight: float, weight_at_risk: float
) -> None:
    """A period's events count even if it is unfinished, while its survivors cannot.

    Nor can those events be left out, as nothing says how long their rows would have been followed.
    """
    problem = f"{rows:,.0f} rows without the event were last seen part of the way through a period"
    if weight > _MAX_UNFINISHED * weight_at_risk:
        raise RnbError(
            f"{problem}, so counting that period's events would overstate the hazard. The model's "
            f"periods end where {column!r} is {listing(map(number_text, periods), 4)}. Cut each "
            "row's follow-up at the last period that it has had time to complete, and count an "
            "event after that as none."
        )
    if rows:
        notes.warning("%s, and count as at risk only in the periods before it.", problem)


def _times_seen(
    table: Table, column: str, event: Sql, weight: Sql | None, max_times: int
) -> list[_Seen]:
    time = number_in(table, column)
    rows = table.rows("data/times_seen", time=time, event=event, weight=weight, most=max_times + 1)
    seen = sorted(_Seen(*map(float, row)) for row in rows if row[0] is not None)
    if len(seen) < len(rows) or seen[0].time < 0:
        raise RnbError(
            f"The time {column!r} is missing, negative or not a number in some rows that have an "
            "outcome. A row without the event needs the last period in which it was seen."
        )
    if len(seen) > max_times:
        examples = listing(number_text(each.time) for each in seen[:4])
        raise RnbError(
            f"The time {column!r} has more than {max_times:,} different values, such as "
            f"{examples}, and each would be a period. Give {option('time')} a coarser column, "
            "such as CEIL(days / 30.0) from a SELECT."
        )
    return seen
