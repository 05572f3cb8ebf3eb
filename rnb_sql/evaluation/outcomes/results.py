"""What an evaluation finds for an outcome that is not yes or no. An undefined figure is None."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias

from rnb_sql import display
from rnb_sql.arguments import check_choice
from rnb_sql.evaluation.results import Basis, Evaluation, frame
from rnb_sql.lazy import pd
from rnb_sql.scorecard.card import Distribution
from rnb_sql.scorecard.spec import OutcomeKind

# What is returned for a model of any kind. A type checker takes it for a binary model's, so that
# a program can read `auc` without a test, and `isinstance` narrows it to any other kind's.
AnyEvaluation: TypeAlias = "Evaluation | Any"
_Table = Literal["groups", "bands", "classes", "confusion", "periods"]


@dataclass(frozen=True)
class PredictionBand:
    """About a tenth of the rows, or of the exposure, in order of prediction."""

    low: float
    high: float
    weight: float  # times the exposure, if the model has one
    predicted: float
    observed: float | None
    lift: float | None  # `observed` over that of all the rows

    @property
    def observed_to_predicted(self) -> float | None:
        """Actual over expected. Like the lift, it is undefined where amounts can cancel."""
        if self.lift is None or self.observed is None or not self.predicted:
            return None
        return self.observed / self.predicted


@dataclass(frozen=True)
class ClassFigures:
    """One class against the rest."""

    name: str
    weight: float  # of the rows that are of this class
    share: float
    mean_probability: float
    predicted_share: float  # of the rows, for which it is the likeliest class
    precision: float | None
    recall: float | None
    auc: float | None
    bands: tuple[PredictionBand, ...]  # by this class's probability, highest first


@dataclass(frozen=True)
class PeriodFigures:
    """The calibration and accuracy of one period."""

    period: str
    at_risk: float
    events: float
    observed_hazard: float | None
    predicted_hazard: float | None  # the mean of those at risk
    observed_cumulative: float | None  # Kaplan and Meier's estimate
    predicted_cumulative: float  # the mean of all the rows
    brier: float | None  # of the hazard, among those at risk


@dataclass(frozen=True)
class OutcomeAgainst:
    """Another model's deviance on the same rows.

    The difference is the evaluated model's mean deviance less the other's, so below 0 the evaluated
    model is better. `low` and `high` bound its paired 95% interval.
    """

    name: str
    mean_deviance: float
    deviance_explained: float | None
    deviance_difference: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class OutcomeFigures:
    """What is measured for every kind of outcome, on all the rows or on one group."""

    group: str
    values: tuple[str, ...]  # one for each group column
    rows: int  # each counted as often as its frequency says
    weight: float
    weighted: bool  # by sampling weights. If not, every sum of weights is a number of rows.
    mean_deviance: float | None
    null_deviance: float | None  # the same for the best model of these rows that has no features
    deviance_explained: float | None


@dataclass(frozen=True, kw_only=True)
class AmountFigures(OutcomeFigures):
    """The figures of a count or an amount."""

    distribution: Distribution  # whose deviance is measured
    exposure: float | None  # in all, if the model has one. The two means are then for one unit.
    mean_observed: float
    mean_predicted: float
    observed_to_predicted: float | None
    mae: float
    rmse: float
    gini: float | None
    normalised_gini: float | None
    bands: tuple[PredictionBand, ...]  # highest first


@dataclass(frozen=True, kw_only=True)
class ClassesFigures(OutcomeFigures):
    """The figures of an outcome with classes."""

    log_loss: float
    accuracy: float
    balanced_accuracy: float  # the mean recall of the classes that occur
    classes: tuple[ClassFigures, ...]
    confusion: tuple[tuple[float, ...], ...]  # a row for each actual class, in their order


@dataclass(frozen=True, kw_only=True)
class TimeFigures(OutcomeFigures):
    """The figures of a time to event."""

    events: float
    predicted_events: float  # the sum of the rows' hazards, in the periods when they were at risk
    observed_to_predicted: float | None
    concordance: float | None  # Harrell's
    periods: tuple[PeriodFigures, ...]
    bands: tuple[PredictionBand, ...]  # by the probability of the event by the last period


@dataclass(frozen=True, kw_only=True, repr=False)
class OutcomeEvaluation(OutcomeFigures):
    """What `evaluate` finds for classes, a count, an amount or a time to event.

    It is an `AmountEvaluation`, a `ClassesEvaluation` or a `TimeEvaluation`, each of which adds the
    figures of its kind. `groups` has the same figures for each group.
    """

    kind: OutcomeKind
    by: tuple[str, ...]
    groups: Sequence[OutcomeFigures]
    basis: Basis
    remarks: tuple[str, ...]  # to be shown wherever the figures are
    against: OutcomeAgainst | None = None

    def to_frame(self, table: _Table = "groups") -> "pd.DataFrame":
        """One of the evaluation's tables, as a pandas frame.

        Args:
            table: `groups` has a row for all the rows, and then one for each group. The others are
                of all the rows: `bands`, `classes` and `confusion` for classes, and `periods` for a
                time to event.

        Example:
            >>> incomes = rnb_sql.fit(loans, "income", outcome="amount", features=["bad"])
            >>> incomes.evaluate(loans, by="sex").to_frame()["group"].tolist()
            ['all', 'f', 'm']
        """
        tables = self._tables()
        check_choice("table", table, ["groups", *tables])
        if table != "groups":
            return frame(tables[table])
        shared = {field.name for field in fields(OutcomeFigures)}
        omitted = {field.name for field in fields(OutcomeEvaluation)} - shared
        overall = {name: value for name, value in vars(self).items() if name not in omitted}
        return frame([overall, *map(vars, self.groups)])

    def _tables(self) -> dict[str, list[dict[str, Any]]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return display.evaluation_text(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class AmountEvaluation(OutcomeEvaluation, AmountFigures):
    """What `evaluate` finds for a count or an amount."""

    groups: tuple[AmountFigures, ...]

    def _tables(self) -> dict[str, list[dict[str, Any]]]:
        return {"bands": list(map(vars, self.bands))}


@dataclass(frozen=True, kw_only=True, repr=False)
class ClassesEvaluation(OutcomeEvaluation, ClassesFigures):
    """What `evaluate` finds for an outcome with classes."""

    groups: tuple[ClassesFigures, ...]

    def _tables(self) -> dict[str, list[dict[str, Any]]]:
        bands = [{"name": each.name, **vars(band)} for each in self.classes for band in each.bands]
        confusion = [
            {"actual": actual.name, "predicted": predicted.name, "weight": weight}
            for actual, row in zip(self.classes, self.confusion)
            for predicted, weight in zip(self.classes, row)
        ]
        return {"bands": bands, "classes": list(map(vars, self.classes)), "confusion": confusion}


@dataclass(frozen=True, kw_only=True, repr=False)
class TimeEvaluation(OutcomeEvaluation, TimeFigures):
    """What `evaluate` finds for a time to event."""

    groups: tuple[TimeFigures, ...]

    def _tables(self) -> dict[str, list[dict[str, Any]]]:
        return {"bands": list(map(vars, self.bands)), "periods": list(map(vars, self.periods))}
