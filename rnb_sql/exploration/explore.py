"""Exploring a prepared table, in order: count every bin, and work out the figures."""

from collections.abc import Mapping, Sequence

import numpy as np

from rnb_sql.evaluation.outcome_definition import outcome_words
from rnb_sql.exploration.correlation import Overlap, overlaps
from rnb_sql.exploration.counting import Counts, count_bins
from rnb_sql.exploration.results import ColumnFigures, Exploration, PeriodSize, Stability
from rnb_sql.exploration.stability import comparisons_of, followed_subjects, stability_of
from rnb_sql.exploration.strength import Strength, strengths
from rnb_sql.exploration.subjects import Subject, Survey
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.card_making import assemble
from rnb_sql.fitting.fit import check_counts, solve
from rnb_sql.fitting.problem import Estimates, Problem
from rnb_sql.fitting.risks import estimate_risks
from rnb_sql.fitting.threads import blas_threads_for
from rnb_sql.fitting.weights import naive_weights
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.binning import Binning

_Counted = Mapping[tuple[Binning, ...], Counts]  # by period


def explore(survey: Survey) -> Exploration:
    """The figures of every column, for a yes or no outcome."""
    problem, subjects, period = survey.problem, survey.subjects, survey.period
    progress.info("Counting the levels")
    features = features_to_count(survey)
    periods, counts = count_bins(problem, features, period)
    counted = dict(zip(features, counts))

    progress.info("Comparing the columns")
    left_out = _left_out(problem, counted)
    observations = [_observations(counted[each.term.binnings], problem) for each in subjects]
    strength = strengths(subjects, observations, problem)
    evidence = {name: each.evidence for name, each in strength.items()}
    overlap = overlaps_of(subjects, evidence, left_out, problem)
    stability = _stabilities(survey, counted, periods)
    columns = [
        _figures(
            subject,
            counted[subject.term.binnings].total(),
            strength[subject.name],
            overlap.get(subject.name, Overlap()),
            left_out.get(subject.name),
            stability.get(subject.name),
        )
        for subject in subjects
    ]
    return Exploration(
        source=problem.rows.table.name,
        outcome=outcome_words(problem.spec, problem.rows.outcome),
        rows=sum(problem.totals.repeated_rows),
        outcome_rate=problem.totals.weights[1] / sum(problem.totals.weights),
        sampled_rows=None if problem.sample.is_whole else len(problem.sample.y),
        columns=tuple(sorted(columns, key=_rank)),
        periods=_period_sizes(periods, counts[0]) if period else (),
        notes=notes_of(problem, left_out),
    )


def features_to_count(survey: Survey) -> list[tuple[Binning, ...]]:
    """Each once, and the fit's own terms first."""
    terms = [term for term in survey.problem.terms if not term.is_baseline]
    features = [term.binnings for term in (*terms, *(each.term for each in survey.subjects))]
    if survey.period:
        features += [(each.finer,) for each in survey.subjects if each.finer]
    return list(dict.fromkeys(features))


def _observations(counts: Counts, problem: Problem) -> Floats:
    """Sums of fractional weights differ in their last digits from run to run."""
    return np.round(counts.total().weights / problem.sample.observation_weight, 6)


def _left_out(problem: Problem, counted: _Counted) -> dict[str, str]:
    """Why a fit leaves out each column that it does.

    A table that is its own sample is simply fitted. On a larger one the weights would take more
    scans, so a column is said to get no points only if it has no evidence for a weight to scale.
    """
    undecided: set[str] = set()
    if problem.sample.is_whole:
        card = solve(problem)
    else:
        terms = problem.terms
        counts = [_observations(counted[term.binnings], problem) for term in terms]
        check_counts(problem, counts)
        risks = estimate_risks(terms, counts, problem.spec)
        weights = naive_weights(risks, problem.sample)
        card = assemble(problem, Estimates(risks, weights, [None] * len(terms)))
        for term, its_risks in zip(terms, risks):
            if its_risks.log_relative_risk.any():
                undecided.update(binning.column for binning in term.binnings)
    left_out = card.training.left_out
    return {each.column: each.reason for each in left_out if each.column not in undecided}


def overlaps_of(
    subjects: Sequence[Subject],
    evidence: Mapping[str, Floats],
    left_out: Mapping[str, str],
    problem: Problem,
) -> dict[str, Overlap]:
    """How much the columns repeat each other, given the evidence of each of their bins."""
    terms = [subject.term for subject in subjects if subject.kind != "presence"]
    with blas_threads_for(terms):
        return overlaps(terms, evidence, evidence.keys() - left_out.keys(), problem.sample)


def _stabilities(survey: Survey, counted: _Counted, periods: Sequence[str]) -> dict[str, Stability]:
    """For each column that has more than one bin to compare."""
    if (comparisons := comparisons_of(survey, periods)) is None:
        return {}
    by_column = {}
    for subject, binning, labels in followed_subjects(survey):
        counts = counted[(binning,)]
        if np.count_nonzero(counts.total().rows) > 1:
            by_column[subject.name] = stability_of(subject.term, labels, counts, comparisons)
    return by_column


def _figures(
    subject: Subject,
    counts: Counts,
    strength: Strength,
    overlap: Overlap,
    left_out: str | None,
    stability: Stability | None,
) -> ColumnFigures:
    missing = subject.pooled_missing
    if missing is None:
        missing = float(counts.weights[subject.binning.missing_bin].sum() / counts.weights.sum())
    filled = np.flatnonzero(counts.rows).tolist()
    return ColumnFigures(
        name=subject.name,
        kind=subject.kind,
        information_value=strength.information_value,
        unshrunk_information_value=strength.unshrunk_information_value,
        auc=strength.auc,
        may_be_chance=strength.may_be_chance,
        missing=missing,
        variance_inflation=overlap.variance_inflation,
        correlated=overlap.correlated,
        left_out=left_out,
        suspect=None if left_out else strength.suspect,
        stability=stability,
        bins=counts.bins(subject.labels, strength.evidence.tolist(), filled),
    )


def _rank(column: ColumnFigures) -> tuple[bool, float]:
    """The highest information value first, and columns without one last."""
    return column.information_value is None, -round(column.information_value or 0, 9)


def _period_sizes(periods: Sequence[str], counts: Counts) -> tuple[PeriodSize, ...]:
    """From the counts of any one column."""
    rows, weights = counts.rows.sum(axis=1).tolist(), counts.weights.sum(axis=1).tolist()
    return tuple(
        PeriodSize(name, round(size), positives / (negatives + positives))
        for name, size, (negatives, positives) in zip(periods, rows, weights)
    )


def notes_of(problem: Problem, left_out: Mapping[str, str]) -> tuple[str, ...]:
    """The fit's findings on the table and on the columns that it would use."""
    decisions = problem.decisions
    notes = [
        finding.text
        for finding in decisions.findings
        if finding.column not in left_out
        # The spellings may be rare ones, if the column was asked for.
        and not (finding.kind == "similar_spellings" and decisions.is_asked_for(finding.column))
    ]
    notes += [
        f"Read {name} as words, which are not ranked here. Measure them with "
        f"{option('holdout')} or {option('folds')} in a fit"
        for name in problem.spec.word_columns
    ]
    if problem.rows.id != problem.spec.id:
        notes.append(f"Took the rows that share their {problem.rows.id} for one case")
    return tuple(notes)
