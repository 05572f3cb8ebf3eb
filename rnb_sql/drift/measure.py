"""Run the drift query, and gather its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Literal, get_args

from rnb_sql import display
from rnb_sql.arguments import check_choice
from rnb_sql.drift.counting import Counting
from rnb_sql.drift.direction import Direction, direction_of, ordered_levels
from rnb_sql.drift.experience import Experience
from rnb_sql.drift.limits import Limits
from rnb_sql.drift.outcomes import AnyOutcomes, PeriodSize, outcomes_by_period
from rnb_sql.drift.periods import ALL_ROWS, Period, in_time_order
from rnb_sql.drift.query import LevelRow, Status, drift_query
from rnb_sql.drift.segments import level_rows_by_segment
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.results import Figures, frame
from rnb_sql.messages import progress
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.points_text import points_decimals
from rnb_sql.scorecard.segments import SegmentedCard
from rnb_sql.scorecard.version import model_version

if TYPE_CHECKING:
    import pandas as pd

    from rnb_sql.report.charts.canvas import Chart

_Table = Literal["features", "levels", "outcomes"]
STATUSES: tuple[Status, ...] = ("stable", "watch", "alarm")  # from best to worst


@dataclass(frozen=True)
class LevelShare:
    """One level's share of the rows, in training and now."""

    level: str
    expected: float  # its share of the training rows
    actual: float
    psi: float  # its part of the feature's


@dataclass(frozen=True)
class Shift:
    """How one feature, or the score, has moved.

    The score has no shares of missing and unseen values. With classes, the predicted class takes
    its place.
    """

    feature: str
    psi: float
    psi_limit: float
    points_shift: float | None  # None with classes, each of which has points of its own
    missing: float | None
    training_missing: float | None
    unseen: float | None
    status: Status
    direction: Direction | None  # of values that have an order, if they have moved
    levels: tuple[LevelShare, ...]

    @property
    def most_moved(self) -> LevelShare:
        """The level that adds most to the PSI."""
        return max(self.levels, key=lambda level: level.psi)


@dataclass(frozen=True)
class PeriodDrift:
    """The drift of one period, or of all rows."""

    period: str
    rows: int  # each counted as often as its frequency says
    status: Status
    score: Shift
    features: tuple[Shift, ...]  # the worst first
    outcomes: "AnyOutcomes | None"


@dataclass(frozen=True)
class Drift(PeriodDrift):
    """What `Model.drift` finds, for all rows and in each of `periods`.

    `status` is the worst found anywhere.
    """

    periods: tuple[PeriodDrift, ...]
    model_version: str
    rows_without_weight: int  # which count as rows of average weight
    rows_with_zero_weight: int  # which are in no figure
    points_decimals: int = 1  # with which shifts are printed

    @property
    def passed(self) -> bool:
        """Whether nothing raised an alarm.

        Example:
            >>> model.drift(loans).passed
            True
        """
        return self.status != "alarm"

    def to_frame(self, table: _Table = "features") -> "pd.DataFrame":
        """One of the drift tables as a pandas frame, for all rows and then for each period.

        Args:
            table: `features` has a row for the score and each feature, `levels` has a row for each
                level, and `outcomes` has the calibration and ranking.

        Example:
            >>> shifts = model.drift(loans).to_frame()
            >>> bool(shifts["psi"].max() < 0.01)
            True
        """
        check_choice("table", table, get_args(_Table))
        periods = (self, *self.periods)
        if table == "outcomes":
            return frame(
                {"period": each.period, **record}
                for each in periods
                if each.outcomes
                for record in _outcome_records(each.outcomes)
            )
        shifts = [(each, shift) for each in periods for shift in (each.score, *each.features)]
        if table == "features":
            return frame(
                {"period": each.period, "feature": shift.feature, "rows": each.rows, **vars(shift)}
                for each, shift in shifts
            )
        return frame(
            {"period": each.period, "feature": shift.feature, **vars(level)}
            for each, shift in shifts
            for level in shift.levels
        )

    def chart(self) -> "Chart":
        """A matplotlib figure of PSI by period or, without periods, of the scores against those of
        training.

        Example:
            >>> model.drift(loans).chart().save("drift.svg")
        """
        return (
            display.psi_by_period_chart(self) if self.periods else display.score_shift_chart(self)
        )

    def __repr__(self) -> str:
        return display.drift_text(self)

    def _repr_html_(self) -> str:
        return display.drift_html(self)


def measure_drift(
    card: Scorecard,
    table: Table,
    period: Period | None,
    limits: Limits,
    weighted: bool = True,
    outcomes: bool = True,
    target: str | None = None,
    id: str | None = None,
    evaluation: Figures | None = None,
) -> Drift:
    """Compare the table's rows, and any outcomes, with those of training.

    A caller that has evaluated a binary model on these rows gives that `evaluation`.
    """
    table.require(card.binnings())
    counting = Counting.for_table(card, table, weighted, id)
    progress.info("Counting the levels")
    if isinstance(card, SegmentedCard):
        level_rows = list(level_rows_by_segment(card, table, counting, period, limits))
    else:
        query = drift_query(card, table, counting, period, limits, by_level=True)
        level_rows = [LevelRow(*row) for row in table.engine.rows(query)]
    if not level_rows:
        which = f" where {table.filter_text}" if table.filter_text else ""
        if counting.amount:
            which += " with a weight above 0"
        raise RnbError(f"{table.name} has no rows{which}.")
    names = in_time_order({row.period for row in level_rows})
    by_period: dict[str, list[LevelRow]] = {name: [] for name in names}
    for row in sorted(level_rows, key=lambda row: (row.feature_number, row.bin_index)):
        by_period[row.period].append(row)
    sizes = {
        name: PeriodSize(float(first.total_weight), float(first.id_observations))
        for name, (first, *_) in by_period.items()
    }
    arrived: Mapping[str, AnyOutcomes] = {}
    if outcomes:
        arrived = outcomes_by_period(card, table, target, counting, period, sizes, evaluation)
    ordered = ordered_levels(card)
    periods = {name: _period(rows, arrived.get(name), ordered) for name, rows in by_period.items()}
    status = max((each.status for each in periods.values()), key=STATUSES.index)
    overall = replace(periods.pop(ALL_ROWS), status=status)
    return Drift(
        **vars(overall),
        periods=tuple(periods.values()),
        model_version=model_version(card),
        rows_without_weight=counting.rows_without_weight,
        rows_with_zero_weight=counting.rows_with_zero_weight,
        points_decimals=max(points_decimals(card), 1),
    )


def _outcome_records(outcomes: "AnyOutcomes") -> list[dict[str, object]]:
    if isinstance(outcomes, Experience):
        return [{"rows": outcomes.rows, **vars(each)} for each in outcomes.comparisons]
    return [vars(outcomes)]


def _period(
    rows: Sequence[LevelRow], outcomes: "AnyOutcomes | None", ordered: Mapping[str, int]
) -> PeriodDrift:
    by_feature = groupby(rows, lambda row: row.feature_number)
    score, *features = (_shift(list(levels), ordered) for _, levels in by_feature)
    features.sort(key=lambda shift: (-STATUSES.index(shift.status), -round(shift.psi, 12)))
    status = max(score.status, features[0].status, key=STATUSES.index)
    if outcomes and not outcomes.passed:
        status = "alarm"
    first = rows[0]
    return PeriodDrift(first.period, int(first.rows), status, score, tuple(features), outcomes)


def _shift(rows: Sequence[LevelRow], ordered: Mapping[str, int]) -> Shift:
    """Some engines give decimals, so every figure is made a float."""
    first = rows[0]
    ordered_count = ordered.get(first.feature, len(rows))  # all of a score's bands have an order
    return Shift(
        feature=first.feature,
        psi=float(first.psi),
        psi_limit=float(first.psi_limit),
        points_shift=_figure(first.points_shift),
        missing=_figure(first.missing),
        training_missing=_figure(first.training_missing),
        unseen=_figure(first.unseen),
        status=first.status,
        direction=None if first.status == "stable" else direction_of(rows, ordered_count),
        levels=tuple(
            LevelShare(row.level, float(row.expected), float(row.actual), float(row.level_psi))
            for row in rows
        ),
    )


def _figure(value: float | None) -> float | None:
    return None if value is None else float(value)
