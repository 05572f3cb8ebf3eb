"""The steps of `explore.py`, for classes, counts, amounts and times to event."""

from collections.abc import Mapping, Sequence

import numpy as np

from rnb_sql.evaluation.outcome_definition import outcome_words
from rnb_sql.exploration.correlation import Overlap
from rnb_sql.exploration.explore import features_to_count, notes_of, overlaps_of
from rnb_sql.exploration.mean_stability import mean_stability
from rnb_sql.exploration.mean_strength import MeanStrength, mean_strength
from rnb_sql.exploration.results import MeanExploration, MeanFigures, MeanPeriodSize, Stability
from rnb_sql.exploration.stability import comparisons_of, followed_subjects
from rnb_sql.exploration.subjects import Subject, Survey
from rnb_sql.exploration.sums import Sums, sum_bins
from rnb_sql.exploration.variation import Variation
from rnb_sql.fitting.fit import solve
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.screening.text_numbers import StrayText
from rnb_sql.messages import progress
from rnb_sql.scorecard.binning import Binning


def explore_means(survey: Survey) -> MeanExploration:
    """The figures of every column, the one that explains most deviance first."""
    problem, subjects, classes = (
        survey.problem,
        survey.subjects,
        survey.problem.rows.outcome.classes,
    )
    progress.info("Counting the levels")
    features = features_to_count(survey)
    periods, sums = sum_bins(problem, features, survey.period)
    counted = dict(zip(features, sums))
    by_bin = {each.name: counted[each.term.binnings].total() for each in subjects}
    _check_readable(problem, by_bin)
    everyone = sums[0].total().total()
    variation = Variation.of(problem.rows, everyone)

    progress.info("Comparing the columns")
    left_out = _left_out(problem)
    strength = {
        each.name: mean_strength(each, by_bin[each.name], variation, problem) for each in subjects
    }
    effects = {name: each.effects for name, each in strength.items()}
    overlap = overlaps_of(subjects, effects, left_out, problem)
    stability = _stabilities(survey, counted, periods, variation)
    columns = [
        _figures(
            subject,
            by_bin[subject.name],
            classes,
            strength[subject.name],
            overlap.get(subject.name, Overlap()),
            left_out.get(subject.name),
            stability.get(subject.name),
        )
        for subject in subjects
    ]
    mean, class_shares = everyone.mean_or_shares(classes)
    return MeanExploration(
        source=problem.rows.table.name,
        outcome=_outcome_words(problem),
        rows=round(float(everyone.rows)),
        outcome_rate=mean,
        sampled_rows=None if problem.sample.is_whole else len(problem.sample.people.y),
        columns=tuple(sorted(columns, key=_rank)),
        periods=_period_sizes(periods, sums[0], classes) if survey.period else (),
        notes=notes_of(problem, left_out),
        kind=problem.spec.outcome,
        class_shares=class_shares,
    )


def _check_readable(problem: Problem, by_bin: Mapping[str, Sums]) -> None:
    """As in a fit, text among a column's numbers is an error even if the sample missed it."""
    numbers = [
        term.name for term in problem.terms if term.name in by_bin and term.binnings[0].ranges
    ]
    for name in numbers:
        if unreadable := by_bin[name].rows[-1]:
            raise StrayText({name: f"{unreadable:,.0f} rows"})


def _left_out(problem: Problem) -> dict[str, str]:
    """Only a table that is its own sample is fitted, since the weights would take more scans."""
    is_whole = problem.sample.is_whole
    left_out = solve(problem).training.left_out if is_whole else problem.decisions.left_out
    return {each.column: each.reason for each in left_out}


def _stabilities(
    survey: Survey,
    counted: Mapping[tuple[Binning, ...], Sums],
    periods: Sequence[str],
    variation: Variation,
) -> dict[str, Stability]:
    if (comparisons := comparisons_of(survey, periods)) is None:
        return {}
    classes, by_column = survey.problem.rows.outcome.classes, {}
    for subject, binning, labels in followed_subjects(survey):
        sums = counted[(binning,)]
        if np.count_nonzero(sums.total().rows) > 1:
            by_column[subject.name] = mean_stability(
                subject.term, labels, sums, comparisons, variation, classes
            )
    return by_column


def _figures(
    subject: Subject,
    sums: Sums,
    classes: Sequence[str],
    strength: MeanStrength,
    overlap: Overlap,
    left_out: str | None,
    stability: Stability | None,
) -> MeanFigures:
    missing = subject.pooled_missing
    if missing is None:
        missing = float(sums.weights[subject.binning.missing_bin] / sums.weights.sum())
    return MeanFigures(
        name=subject.name,
        kind=subject.kind,
        information_value=None,
        unshrunk_information_value=None,
        auc=None,
        may_be_chance=strength.may_be_chance,
        missing=missing,
        variance_inflation=overlap.variance_inflation,
        correlated=overlap.correlated,
        left_out=left_out,
        suspect=None if left_out else strength.suspect,
        stability=stability,
        bins=tuple(each for each in sums.bins(subject.labels, classes) if each.rows),
        deviance_explained=strength.deviance_explained,
        unshrunk_deviance_explained=strength.unshrunk_deviance_explained,
    )


def _rank(column: MeanFigures) -> tuple[bool, float]:
    return column.deviance_explained is None, -round(column.deviance_explained or 0, 9)


def _period_sizes(
    periods: Sequence[str], sums: Sums, classes: Sequence[str]
) -> tuple[MeanPeriodSize, ...]:
    """From the sums of any one column."""
    totals = (Sums(by_bin).total() for by_bin in sums.array)
    return tuple(
        MeanPeriodSize(name, round(float(total.rows)), *total.mean_or_shares(classes))
        for name, total in zip(periods, totals)
    )


def _outcome_words(problem: Problem) -> str:
    spec = problem.spec
    if spec.outcome == "time":
        return f"the time to {outcome_words(spec, problem.rows.outcome)}"
    return f"{spec.target} per {spec.exposure}" if spec.exposure else spec.target
