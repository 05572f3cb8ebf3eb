"""Calibration and ranking on the rows whose outcome has arrived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.drift.counting import Counting
from rnb_sql.drift.experience import Evidence, Experience, comparisons_by_period
from rnb_sql.drift.performance import Promise
from rnb_sql.drift.periods import ALL_ROWS, Period
from rnb_sql.drift.tallies import tallies_of, tally_sums
from rnb_sql.drift.verdicts import (
    Arrived,
    Calibration,
    Ranking,
    calibration_verdicts,
    ranking_verdict,
)
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition, as_fitted, relabels
from rnb_sql.evaluation.outcomes.predicted import predict
from rnb_sql.evaluation.results import Figures
from rnb_sql.evaluation.scored import USUAL_THRESHOLD, score_rows
from rnb_sql.fitting.sample_size import sampling_efficiency
from rnb_sql.messages import notes
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import cards_of
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import case
from rnb_sql.sql.source import Source


@dataclass(frozen=True)
class Outcomes:
    """What the yes or no outcomes of one period show."""

    rows: int
    mean_probability: float | None
    outcome_rate: float | None
    calibration_error: float | None
    brier: float | None
    auc: float | None
    expected_auc: float | None  # by training, less its optimism, on rows with these probabilities
    ranking: Ranking
    calibration: Calibration | None  # None where the rows' weights are ignored

    @property
    def passed(self) -> bool:
        """Whether nothing raised an alarm."""
        return "alarm" not in (self.ranking, self.calibration)


# An `Experience` unless the model is binary. A type checker takes it for a binary model's.
AnyOutcomes: TypeAlias = "Outcomes | Any"


class PeriodSize(NamedTuple):
    """Of all the rows of a period, with an outcome or without."""

    weight: float
    observations: float  # with each id as one unit


@dataclass(frozen=True, kw_only=True)
class _ByPeriod(Grouping):
    period: Period

    def code(self, source: Source) -> Sql:
        literal, names = source.dialect.literal, self.labels[0]
        branches = [(literal(name), literal(code)) for code, name in enumerate(names)]
        return case(branches, literal(0), self.period.label(source))


def with_outcomes(
    card: Scorecard, table: Table, target: str | None, allow_rounding: bool = False
) -> Labelled | None:
    """New rows often have no outcome yet, which is an error only if `target` asks for one."""
    if target is None and table.find(card.spec.target) is None:
        return None
    try:
        return OutcomeDefinition.of(card, table, target=target).label(table, allow_rounding)[0]
    except RnbError as error:
        if target is not None:
            raise
        notes.warning("Outcomes are not measured. %s", error)
        return None


def outcomes_by_period(
    card: Scorecard,
    table: Table,
    target: str | None,
    counting: Counting,
    period: Period | None,
    sizes: Mapping[str, PeriodSize],
    evaluation: Figures | None = None,
) -> Mapping[str, "AnyOutcomes"]:
    """For all rows and for each period that has any outcome. `sizes` is in time order.

    An `evaluation` of the same rows against the model's own target saves scoring them again.
    """
    unweighted = replace(card, spec=replace(card.spec, weight=None, frequency=None))
    # The verdicts on a time to event allow a censored row one period more or fewer.
    if (rows := with_outcomes(unweighted, table, target, allow_rounding=True)) is None:
        return {}
    rows = counting.applied_to(rows)
    if counting.amount and not rows.table.distinct(Sql("1"), 1):
        return {}
    names = [name for name in sizes if name != ALL_ROWS]
    # Without its weights, a sample has another outcome rate by design.
    are_weights_ignored = not counting.amount and any(
        map(table.find, filter(None, (card.spec.weight, card.spec.frequency)))
    )
    if card.outcome.kind != "binary":
        return _experience(card, rows, _grouping(period, names), sizes, not are_weights_ignored)
    if evaluation and period is None and target is None:
        shown = judged = {ALL_ROWS: evaluation}
    else:
        shown = judged = _figures(card, rows, period, names)
    # Training says nothing of the labels before the rules changed them
    if target is None and relabels(card.spec):
        judged = _figures(card, as_fitted(rows, card.spec), period, names)
    efficiency = _efficiencies(card, rows)[card.outcome.positive]
    arrived = {name: _arrived(each, sizes[name], efficiency) for name, each in judged.items()}
    promise = Promise.of(card)
    calibration = {} if are_weights_ignored else calibration_verdicts(promise, arrived, names)
    return {
        name: Outcomes(
            rows=figures.rows,
            mean_probability=figures.mean_probability,
            outcome_rate=figures.outcome_rate,
            calibration_error=figures.calibration_error,
            brier=figures.brier,
            auc=figures.auc,
            expected_auc=None if figures.auc is None else promise.expected_auc(figures.bands),
            ranking=ranking_verdict(promise, arrived[name]),
            calibration=calibration.get(name),
        )
        for name, figures in shown.items()
    }


def _experience(
    card: Scorecard,
    rows: Labelled,
    grouping: Grouping,
    sizes: Mapping[str, PeriodSize],
    judges_level: bool,
) -> dict[str, Experience]:
    by_period = {ALL_ROWS: tally_sums(predict(card, rows, grouping))}
    if not by_period[ALL_ROWS].cells:  # as when nobody has yet completed a period
        return {}
    if grouping.columns:
        by_code = by_period[ALL_ROWS].split("grp")
        by_period |= {grouping.values[code][0]: sums for code, sums in by_code.items()}

    efficiencies = _efficiencies(card, rows)
    evidence = []  # for each period, that of each class
    for name, sums in by_period.items():
        weight = sums["weight"]
        share = min(weight / sizes[name].weight, 1.0)
        observations = share * sizes[name].observations
        of_period = [
            Evidence(each, weight, observations * efficiencies[each.card.outcome.positive], share)
            for each in tallies_of(card, sums)
        ]
        evidence.append(of_period)
    periods = [name for name in sizes if name != ALL_ROWS]
    by_class = [
        comparisons_by_period(dict(zip(by_period, of_class)), periods, judges_level)
        for of_class in zip(*evidence)
    ]
    return {
        name: Experience.of(
            card.outcome.kind, round(sums["rows"]), [of_class[name] for of_class in by_class]
        )
        for name, sums in by_period.items()
    }


def _grouping(period: Period | None, names: Sequence[str]) -> Grouping:
    if period is None:
        return Grouping()
    binning = Binning(period.column, "text", None, tuple((name,) for name in names))
    return _ByPeriod((binning,), (tuple(names),), period=period)


def _figures(
    card: Scorecard, rows: Labelled, period: Period | None, names: Sequence[str]
) -> dict[str, Figures]:
    grouping = _grouping(period, names)
    evaluation = measure(
        score_rows(card, rows, grouping, USUAL_THRESHOLD), card.spec.favourable, "other"
    )
    return {ALL_ROWS: evaluation, **{group.group: group for group in evaluation.groups}}


def _efficiencies(card: Scorecard, rows: Labelled) -> dict[tuple[str, ...], float]:
    """The rows' sampling efficiency, by each card's positive values. Only weights take a scan."""
    outcomes = [each.outcome for each in cards_of(card)]
    sizes = None if rows.weight in (None, rows.frequency) else totals(rows)
    return {each.positive: sampling_efficiency(sizes, each) if sizes else 1.0 for each in outcomes}


def _arrived(figures: Figures, size: PeriodSize, efficiency: float) -> Arrived:
    share = min(figures.weight / size.weight, 1.0)
    return Arrived(figures, share, share * size.observations * efficiency)
