"""Whether to worry: a verdict on each thing that a report measures, and one on them all."""

import math
from dataclasses import dataclass

from rnb_sql.data.overlap import names_no_source
from rnb_sql.drift.measure import Drift
from rnb_sql.evaluation.backtest import SIGNIFICANCE
from rnb_sql.evaluation.outcomes.results import AnyEvaluation, OutcomeEvaluation
from rnb_sql.evaluation.ranking import Z_95
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.fairness.outcome_results import OutcomeAudit
from rnb_sql.fairness.results import Audit, Gap
from rnb_sql.report import outcome_concerns
from rnb_sql.report.figures import Verdict, share_text
from rnb_sql.report.findings import Findings, Sample
from rnb_sql.report.segments import side_by_side
from rnb_sql.report.text.disparity import disparity_sentences
from rnb_sql.report.text.drift import (
    calibration_failure,
    movement_sentence,
    ranking_failure,
    worst_status,
)
from rnb_sql.report.text.wording import MAX_NAMED, capitalised, in_words
from rnb_sql.scorecard.card import Scorecard

_WORST_FIRST: tuple[Verdict, ...] = ("concern", "check", "not measured", "fine")

_USEFUL_AUC = 0.6  # an interval that holds both this and 0.5 settles nothing
_ODDS_MISSED = 1.5  # the ratio of observed to predicted odds that is worth a look
_FINDING_TOPICS = {"suspect": "Possible leak", "proxy_with_points": "Proxy for a protected group"}


@dataclass(frozen=True)
class Check:
    """The verdict on one topic, with the reason for it."""

    topic: str
    verdict: Verdict
    text: str
    section: str | None = None  # the one that has the figures


def checks(findings: Findings) -> list[Check]:
    """The worst first. Accuracy, fairness and drift are always there, measured or not."""
    found = _accuracy_checks(findings)
    found += [_fairness(findings), _drift(findings), *_noticed_by_the_fit(findings.card)]
    for sample in _judged_samples(findings):
        found += [*_grades(sample), *_incumbent(sample)]
    topics = [check.topic for check in found]
    return sorted(
        found, key=lambda check: (_WORST_FIRST.index(check.verdict), topics.index(check.topic))
    )


def headline(found: list[Check]) -> tuple[Verdict, str]:
    """The verdict on the whole, and a sentence or two that say it."""

    def topics(verdict: Verdict) -> list[str]:
        return [check.topic.lower() for check in found if check.verdict == verdict]

    def said(verdict: Verdict) -> str:
        return in_words(dict.fromkeys(topics(verdict)))

    is_unknown = "accuracy" in topics("not measured")
    unknown = " Accuracy on new rows is not measured." if is_unknown else ""
    if topics("concern"):
        return "concern", f"There is cause for concern: {said('concern')}.{unknown}"
    if topics("check"):
        return "check", f"Check before relying on this model: {said('check')}.{unknown}"
    if is_unknown:
        return "not measured", f"This report cannot say whether the model works.{unknown}"
    rest = f" Not measured: {said('not measured')}." if topics("not measured") else ""
    return "fine", f"Nothing that was measured is a cause for concern.{rest}"


def _judged_samples(findings: Findings) -> list[Sample]:
    """Those with outcomes, without the training rows if there are any others."""
    measured = findings.measured_samples
    new = [each for each in measured if each.evaluation and each.evaluation.basis != "training"]
    return new or measured


def _accuracy_checks(findings: Findings) -> list[Check]:
    if not findings.measured_samples:
        why = "These rows have no outcomes." if findings.source else "The report has no data."
        advice = "Give it rows with outcomes that the model was not fitted on."
        return [Check("Accuracy", "not measured", f"{why} {advice}{_held_out(findings.card)}")]
    found = []
    for sample in _judged_samples(findings):
        assert sample.evaluation
        measured = (findings.card, sample.evaluation, sample.drift)
        found.append(_about(sample, "Accuracy", *_accuracy(*measured)))
        if sample.evaluation.basis != "training":
            found.append(_about(sample, "Calibration", *_calibration(*measured)))
    return found


def _held_out(card: Scorecard) -> str:
    """What the fit measured on rows that it held out, if any, to follow another sentence."""
    at_fit = card.training.history.validation
    return f" The fit recorded this: {' '.join(at_fit)}" if at_fit else ""


def _about(sample: Sample, topic: str, verdict: Verdict, text: str, section: str = "") -> Check:
    if sample.name is None:
        return Check(topic, verdict, text, section or "accuracy")
    return Check(topic, verdict, f"{sample.name}: {text}", section or "samples")


def _accuracy(
    card: Scorecard, evaluation: AnyEvaluation, drift: Drift | None
) -> tuple[Verdict, str]:
    if isinstance(evaluation, OutcomeEvaluation):
        verdict, text = outcome_concerns.accuracy(card, evaluation)
    else:
        verdict, text = _ranking(evaluation)
    if verdict != "fine":
        return verdict, text
    if drift and (failure := ranking_failure(drift)):
        return "concern", f"{capitalised(failure)} {text}"
    if evaluation.basis == "training":
        doubt = "These are the training rows, which flatter the model."
        return "not measured", f"{doubt} {text}{_held_out(card)}"
    if evaluation.basis == "same source":
        if names_no_source(card):  # as with any two frames, so this alone is no cause for doubt
            return "fine", f"{text} That holds only if none of these rows were training rows."
        doubt = "Some of these rows may be training rows, which flatter it."
        return "check", f"{text} {doubt}{_held_out(card)}"
    return "fine", text


def _ranking(evaluation: Evaluation) -> tuple[Verdict, str]:
    auc, low, high = evaluation.auc, evaluation.auc_low, evaluation.auc_high
    if auc is None:
        return "not measured", "These rows all have one outcome, so no ranking can be judged."
    order = (
        f"On {evaluation.rows:,} rows, it ranks a person who had the outcome above one who did not "
        f"{auc:.0%} of the time (AUC {auc:.3f}), where a coin would manage 50%."
    )
    if high is not None and high < 0.5:
        return "concern", (
            f"The model ranks people backwards. {order} "
            "Check that the outcome is coded as it was in training."
        )
    if low is None or high is None or low <= 0.5:
        if high is not None and high < _USEFUL_AUC:
            return "concern", f"The model does no better than chance. {order}"
        return "check", f"These rows are too few to show that the model beats chance. {order}"
    return "fine", order


def _calibration(
    card: Scorecard, evaluation: AnyEvaluation, drift: Drift | None
) -> tuple[Verdict, str]:
    if drift and (failure := calibration_failure(drift)):
        return "concern", capitalised(failure)
    if isinstance(evaluation, OutcomeEvaluation):
        return outcome_concerns.calibration(card, evaluation)
    verdict, text = _rate(evaluation, outcome_concerns.observations_in(card, evaluation))
    if _is_at_base_rate(card, evaluation):
        return "not measured" if verdict == "fine" else verdict, (
            "These rows are an enriched sample, and were weighted to the base rate, so they "
            f"cannot show whether that rate is right. {text}"
        )
    return verdict, text


def _is_at_base_rate(card: Scorecard, evaluation: Evaluation) -> bool:
    base_rate, observed = card.spec.base_rate, evaluation.outcome_rate or 0.0
    return base_rate is not None and evaluation.weighted and math.isclose(observed, base_rate)


def _rate(evaluation: Evaluation, observations: float) -> tuple[Verdict, str]:
    predicted, observed = evaluation.mean_probability or 0.0, evaluation.outcome_rate or 0.0
    text = (
        f"It predicted an outcome rate of {share_text(predicted)}, "
        f"and the rate was {share_text(observed)}."
    )
    over, under = predicted * (1 - observed), observed * (1 - predicted)
    is_wide = max(over, under) > _ODDS_MISSED * min(over, under)
    standard_error = math.sqrt(predicted * (1 - predicted) / observations)
    half_a_row = 0.5 / observations  # the correction for continuity
    if is_wide and abs(observed - predicted) > Z_95 * standard_error + half_a_row:
        return "check", text
    if _misses_by_band(evaluation, observations):
        return "check", (
            f"{text} But as probabilities, its scores do worse than giving everyone that rate."
        )
    return "fine", text + " On so few rows, chance could explain that." * is_wide


def _misses_by_band(evaluation: Evaluation, observations: float) -> bool:
    """Whether the Brier score is surely worse than that of one guess for all.

    A mean can be right while the probabilities behind it are wrong.
    """
    rate = evaluation.outcome_rate or 0.0
    # Of a row's squared error less that of the guess, if the probabilities are true
    variance = sum(
        band.weight / evaluation.weight * 4 * (band.mean - rate) ** 2 * band.mean * (1 - band.mean)
        for band in evaluation.bands
    )
    # The guess was made from these very rows, which flatters it.
    guess_on_new_rows = rate * (1 - rate) * (1 + 1 / observations)
    return (evaluation.brier or 0.0) - guess_on_new_rows > Z_95 * math.sqrt(variance / observations)


def _fairness(findings: Findings) -> Check:
    if isinstance(findings.audit, OutcomeAudit):
        verdict, text = outcome_concerns.fairness(findings.card, findings.audit)
        return Check("Fairness", verdict, text, "fairness")
    if audit := findings.audit:
        verdicts: dict[str, Verdict] = {"fail": "concern", "not judged": "check", "pass": "fine"}
        text = " ".join(disparity_sentences(audit))
        if audit.verdict == "fail" and _may_fail_by_chance(audit):
            doubt = "On so few rows, chance could explain each gap that fails."
            return Check("Fairness", "check", f"{text} {doubt}", "fairness")
        return Check("Fairness", verdicts[audit.verdict], text, "fairness")
    if findings.groups:
        text = "The groups' scores are compared, but with no threshold no decision is audited."
        return Check("Fairness", "not measured", text, "fairness")
    return Check("Fairness", "not measured", "The report was given no groups to compare.")


def _may_fail_by_chance(audit: Audit) -> bool:
    """The gate judges a gap by its value, though its interval may hold equality."""

    def may_be_equal(gap: Gap) -> bool:
        equality = 1 if gap.measure == "four_fifths" else 0
        return gap.low is not None and gap.high is not None and gap.low <= equality <= gap.high

    return all(may_be_equal(gap) for gap in audit.gaps if gap.verdict == "fail")


def _drift(findings: Findings) -> Check:
    """Of the inputs and the score alone, since the outcomes have their own checks."""
    verdicts: dict[str, Verdict] = {"alarm": "concern", "watch": "check", "stable": "fine"}
    if findings.drift is None:
        text = "It needs new rows." if findings.card.has_counts else "The card has no counts."
        return Check("Drift", "not measured", text)
    # Among all the rows, the training rows would hide a sample that has moved.
    worst = Check(
        "Drift", verdicts[worst_status(findings.drift)], movement_sentence(findings.drift), "drift"
    )
    for sample in findings.samples:
        if sample.drift:
            verdict = verdicts[worst_status(sample.drift)]
            if _WORST_FIRST.index(verdict) < _WORST_FIRST.index(worst.verdict):
                worst = _about(sample, "Drift", verdict, movement_sentence(sample.drift))
    return worst


def _noticed_by_the_fit(card: Scorecard) -> list[Check]:
    findings = side_by_side(card).training.findings
    found = []
    for kind, topic in _FINDING_TOPICS.items():
        if sentences := [f"{each.text}." for each in findings if each.kind == kind]:
            found.append(Check(topic, "check", " ".join(sentences), "making"))
    return found


def _grades(sample: Sample) -> list[Check]:
    tests = sample.evaluation.grades if isinstance(sample.evaluation, Evaluation) else ()
    if not tests:
        return []
    worse = [test for test in tests if test.verdict == "worse"]
    if not worse:
        text = "No grade has clearly more bad outcomes than expected."
        return [_about(sample, "Grades", "fine", text, "grades")]
    names = in_words((test.grade for test in worse), MAX_NAMED)
    text = f"There are more bad outcomes than expected in grade{'s' * bool(worse[1:])} {names}."
    # Among many grades, one is often called worse by chance (Bonferroni).
    if all((test.p_value or 0.0) >= SIGNIFICANCE / len(tests) for test in worse):
        text += f" Among {len(tests)} grades, chance could explain that."
        return [_about(sample, "Grades", "fine", text, "grades")]
    return [_about(sample, "Grades", "check", text, "grades")]


def _incumbent(sample: Sample) -> list[Check]:
    evaluation = sample.with_incumbent
    if evaluation is None or (against := evaluation.against) is None:
        return []
    if isinstance(evaluation, OutcomeEvaluation):
        return [_about(sample, "Incumbent", *outcome_concerns.incumbent(evaluation), "incumbent")]
    verdict: Verdict = "fine"
    opening = "The rows cannot tell this model from"
    if against.low is not None and against.low > 0:
        opening = "This model ranks better than"
    elif against.high is not None and against.high < 0:
        verdict, opening = "check", "This model ranks worse than"
    text = f"{opening} {against.name}: its AUC is {evaluation.auc:.3f}, against {against.auc:.3f}."
    return [_about(sample, "Incumbent", verdict, text, "incumbent")]
