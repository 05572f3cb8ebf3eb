"""Whether to worry about a model of classes, a count, an amount or a time to event."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

from rnb_sql.evaluation.backtest import SIGNIFICANCE
from rnb_sql.evaluation.outcomes.results import (
    AmountEvaluation,
    AnyEvaluation,
    ClassesEvaluation,
    OutcomeEvaluation,
    TimeEvaluation,
)
from rnb_sql.evaluation.ranking import Z_95
from rnb_sql.fairness.gaps import FOUR_FIFTHS
from rnb_sql.fairness.outcome_results import MeasureGap, OutcomeAudit
from rnb_sql.report.figures import Verdict, share_text
from rnb_sql.report.text.wording import MAX_NAMED, in_words
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.points_text import amount_text

# By Markov's inequality, a likelihood ratio on new rows passes 1/p by chance at most p of the time.
_DECISIVE_LOG_RATIO = -math.log(SIGNIFICANCE)
_MISSED = 0.1  # of what was predicted: a miss that is worth a look
_LEAST_SHARE = 0.02  # a gap in the share that gets a class is slight below it, whatever its ratio
_WIDE_GAP = 0.2  # of the outcome's standard deviation, where there is no ratio (Cohen's small d)


def accuracy(card: Scorecard, evaluation: OutcomeEvaluation) -> tuple[Verdict, str]:
    """Whether the model beats the best single prediction for all these rows."""
    deviance, null_deviance = evaluation.mean_deviance, evaluation.null_deviance
    if deviance is None or null_deviance is None:
        return "check", (
            "Some of these outcomes are impossible under the model's distribution, so its "
            f"deviance is undefined. {_order_text(evaluation)}"
        )
    if evaluation.deviance_explained is None:
        return "not measured", "These rows all have one outcome, so there is nothing to explain."
    text = (
        f"On {evaluation.rows:,} rows, it explains {evaluation.deviance_explained:z.1%} of the "
        f"deviance, where one prediction for all would explain none. {_order_text(evaluation)}"
    )
    dispersion = card.training.dispersion or 1.0
    log_ratio = observations_in(card, evaluation) * (null_deviance - deviance) / (2 * dispersion)
    if log_ratio > _DECISIVE_LOG_RATIO:
        return "fine", text
    # The single prediction was fitted to these very rows, and each of its parameters flatters it.
    parameters = len(card.outcome.classes or card.outcome.periods) or 1
    if log_ratio < -_DECISIVE_LOG_RATIO - parameters:
        return "concern", (
            f"The model does worse than one prediction for all. {text} "
            "Check that the outcome is recorded as it was in training."
        )
    return "check", f"These rows do not show that the model beats one prediction for all. {text}"


def observations_in(card: Scorecard, evaluation: AnyEvaluation) -> float:
    """The effective sample size, if weights and repeated ids cost what they did in training."""
    training = card.training
    if not training.observations:  # a card that was imported without rows
        return evaluation.rows
    return evaluation.rows * (training.id_observations or training.observations) / training.rows


def _order_text(evaluation: OutcomeEvaluation) -> str:
    if isinstance(evaluation, ClassesEvaluation):
        commonest = max(each.share for each in evaluation.classes)
        return (
            f"It names the right class for {share_text(evaluation.accuracy)} of rows, and always "
            f"naming the commonest would for {share_text(commonest)}."
        )
    if isinstance(evaluation, TimeEvaluation) and evaluation.concordance is not None:
        return (
            f"Of two rows, it picks the one with the earlier event {evaluation.concordance:.0%} of "
            "the time, where a coin would manage 50%."
        )
    if isinstance(evaluation, AmountEvaluation) and evaluation.normalised_gini is not None:
        return (
            f"Its normalised Gini is {evaluation.normalised_gini:z.3f}, where 0 is chance and 1 a "
            "perfect order."
        )
    return ""


class _Forecast(NamedTuple):
    """One mean that the model predicted, and what it came to."""

    what: str
    predicted: float
    observed: float
    standard_error: float
    size: float  # that a miss is large or small beside
    written: Callable[[float], str] = share_text

    @property
    def miss(self) -> float:
        return abs(self.observed - self.predicted)

    @property
    def text(self) -> str:
        predicted, observed = self.written(self.predicted), self.written(self.observed)
        return f"It predicted {predicted} for {self.what}, and {observed} was observed."


def calibration(card: Scorecard, evaluation: OutcomeEvaluation) -> tuple[Verdict, str]:
    """Whether the mean, a class's share or a hazard is missed by much, and by more than chance."""
    forecasts = _forecasts(evaluation, observations_in(card, evaluation))
    by_chance = _errors_by_chance(len(forecasts))
    large = [each for each in forecasts if each.miss > _MISSED * each.size]
    if sure := [each for each in large if each.miss > by_chance * each.standard_error]:
        return "check", max(sure, key=lambda each: each.miss / (each.standard_error or 1)).text
    shown = forecasts[0]
    if isinstance(evaluation, ClassesEvaluation):
        shown = max(forecasts, key=lambda each: each.miss)
    if shown in large:
        return "fine", f"{shown.text} On so few rows, chance could explain that."
    return "fine", shown.text + " No class is missed by more." * bool(card.outcome.classes)


def _errors_by_chance(comparisons: int) -> float:
    """How many standard errors chance may put any of so many figures out by (Bonferroni)."""
    return NormalDist().inv_cdf(1 - SIGNIFICANCE / 2 / comparisons)


def _forecasts(evaluation: OutcomeEvaluation, observations: float) -> list[_Forecast]:
    def of_share(what: str, predicted: float, observed: float, weight: float) -> _Forecast:
        trials = observations * weight / evaluation.weight
        error = math.sqrt(max(predicted * (1 - predicted), 0) / trials)
        return _Forecast(what, predicted, observed, error, predicted)

    if isinstance(evaluation, ClassesEvaluation):
        return [
            of_share(f"the share of {one.name}", one.mean_probability, one.share, evaluation.weight)
            for one in evaluation.classes
        ]
    if isinstance(evaluation, TimeEvaluation):
        at_risk = sum(each.at_risk for each in evaluation.periods)
        hazards = (evaluation.predicted_events / at_risk, evaluation.events / at_risk)
        forecasts = [of_share("the hazard over all periods", *hazards, at_risk)]
        for each in evaluation.periods:
            if each.predicted_hazard is not None and each.observed_hazard is not None:
                hazards = (each.predicted_hazard, each.observed_hazard)
                forecast = of_share(f"the hazard in period {each.period}", *hazards, each.at_risk)
                # With fewer events expected, the normal approximation raises false alarms.
                if forecast.standard_error < forecast.predicted / 3:
                    forecasts.append(forecast)
        return forecasts
    assert isinstance(evaluation, AmountEvaluation)
    mean_exposure = (evaluation.exposure or evaluation.weight) / evaluation.weight
    spread = evaluation.rmse / mean_exposure
    predicted, observed = evaluation.mean_predicted, evaluation.mean_observed
    size = spread if evaluation.observed_to_predicted is None else predicted
    what = "the mean" if evaluation.exposure is None else "the rate"
    error = spread / math.sqrt(observations)
    return [_Forecast(what, predicted, observed, error, size, amount_text)]


def incumbent(evaluation: OutcomeEvaluation) -> tuple[Verdict, str]:
    """By the paired interval of the difference in deviance."""
    against = evaluation.against
    assert against
    verdict: Verdict = "fine"
    opening = "The rows cannot tell this model from"
    if against.high is not None and against.high < 0:
        opening = "This model predicts better than"
    elif against.low is not None and against.low > 0:
        verdict, opening = "check", "This model predicts worse than"
    return verdict, (
        f"{opening} {against.name}: its mean deviance is {amount_text(evaluation.mean_deviance)}, "
        f"against {amount_text(against.mean_deviance)}."
    )


def fairness(card: Scorecard, audit: OutcomeAudit) -> tuple[Verdict, str]:
    """The widest gap in predictions and in errors. With no decision made, neither is a fail."""
    judged = [gap for gap in audit.gaps if not gap.small]
    of_predictions = [gap for gap in judged if gap.measure.startswith("predict")]
    of_errors = [gap for gap in judged if gap.measure == error_measure(audit)]
    compared = [*of_predictions, *of_errors]
    wide = [gap for gap in compared if _is_sure(gap, len(compared)) and _width(card, gap) > 1]
    by = in_words(audit.by)
    if not of_predictions:
        sentences = [f"No two groups of {by} are large enough to compare."]
    elif wide:
        names = in_words(dict.fromkeys(gap.group for gap in wide), MAX_NAMED)
        sentences = [
            f"By {by}, predictions or errors for {names} are far from {audit.reference}'s."
        ]
    else:
        sentences = [f"By {by}, no group is clearly far from {audit.reference}."]
    for gaps in filter(None, (of_predictions, of_errors)):
        widest = max(gaps, key=lambda gap: (gap in wide, _width(card, gap)))
        sentences.append(_gap_text(audit, widest))
        if widest in wide:
            sentences += _causes(audit, widest)
    if tiny := small_groups(audit):
        sentences.append(f"Too small to judge: {in_words(tiny, MAX_NAMED)}.")
    return "check" if wide or not of_predictions else "fine", " ".join(sentences)


def error_measure(audit: OutcomeAudit) -> str | None:
    """The measure that best shows whom the model is wrong about, if there are outcomes."""
    preferred = ("observed_to_predicted", "accuracy", "mean_error")
    return next((measure for measure in preferred if measure in audit.meanings), None)


def small_groups(audit: OutcomeAudit) -> list[str]:
    """Those with too few rows for even their predictions to be relied on."""
    first = next(iter(audit.meanings))
    return [each.group for each in audit.groups if each.measure == first and each.small]


def _is_sure(gap: MeasureGap, comparisons: int) -> bool:
    """Whether its interval leaves out 0, once widened for the number of gaps looked at."""
    if gap.low is None or gap.high is None:  # as where a group's outcomes are all 0
        return False
    margin = gap.value - gap.low if gap.value > 0 else gap.high - gap.value
    return abs(gap.value) > margin * _errors_by_chance(comparisons) / Z_95


def _width(card: Scorecard, gap: MeasureGap) -> float:
    """1 at the edge of the four-fifths rule or, where amounts can be negative, of a small gap."""
    if card.outcome.classes and abs(gap.value) < _LEAST_SHARE:
        return abs(gap.value) / _LEAST_SHARE
    if gap.ratio is not None:
        return abs(math.log(gap.ratio) / math.log(FOUR_FIFTHS)) if gap.ratio else math.inf
    if card.outcome.distribution:
        return abs(gap.value) / (_WIDE_GAP * card.scale.factor)
    return math.inf if gap.value else 0.0  # the reference has none at all


def _gap_text(audit: OutcomeAudit, gap: MeasureGap) -> str:
    values = {each.group: each.value for each in audit.groups if each.measure == gap.measure}
    is_share = audit.kind == "classes" or (audit.kind, gap.measure) == ("time", "prediction")
    written = share_text if is_share else amount_text
    own, reference = written(values[gap.group]), written(values[audit.reference])
    meaning = audit.meanings[gap.measure]
    return f"{meaning}: {own} for {gap.group}, and {reference} for {audit.reference}."


def _causes(audit: OutcomeAudit, gap: MeasureGap) -> Sequence[str]:
    for each in audit.score_gaps if gap.measure == "prediction" else ():
        same_way = [part for part in each.features if part.points * each.points > 0]
        if each.group == gap.group and same_way:
            largest = max(same_way, key=lambda part: abs(part.points))
            return [f"The largest part of that comes from {largest.feature}."]
    return []
