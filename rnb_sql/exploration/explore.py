"""Exploring a prepared table, in order: count every bin, and work out the figures."""

from collections.abc import Mapping

from rnb_sql.exploration.correlation import Overlap, overlaps
from rnb_sql.exploration.means import Means
from rnb_sql.exploration.measures import Measured, Measures
from rnb_sql.exploration.rates import Rates
from rnb_sql.exploration.results import Exploration, Stability
from rnb_sql.exploration.stability import comparisons_of, followed_subjects
from rnb_sql.exploration.subjects import Subject, Survey
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.threads import blas_threads_for
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.binning import Binning


def explore(survey: Survey) -> Exploration:
    """The figures of every column, the strongest first."""
    problem, subjects = survey.problem, survey.subjects
    progress.info("Counting the levels")
    family = Rates if problem.spec.outcome == "binary" else Means
    measures: Measures = family(survey, _features_to_count(survey))

    progress.info("Comparing the columns")
    left_out = measures.left_out()
    measured = {each.name: alone for each, alone in zip(subjects, measures.measured(subjects))}
    overlap_of = _overlaps(survey, measured, left_out)
    stability_of = _stabilities(survey, measures)
    columns = []
    for subject in sorted(subjects, key=lambda subject: _rank(measured[subject.name])):
        name = subject.name
        alone, overlap = measured[name], overlap_of.get(name, Overlap())
        columns.append(
            measures.column_figures(
                name=name,
                kind=subject.kind,
                may_be_chance=alone.may_be_chance,
                missing=_missing_share(subject, alone),
                variance_inflation=overlap.variance_inflation,
                correlated=overlap.correlated,
                left_out=left_out.get(name),
                suspect=None if left_out.get(name) else alone.suspect,
                stability=stability_of.get(name),
                bins=alone.bins,
                **alone.figures,
            )
        )
    return measures.exploration(
        source=problem.rows.table.name,
        rows=sum(problem.totals.repeated_rows),
        sampled_rows=None if problem.sample.is_whole else len(problem.sample.people.y),
        columns=tuple(columns),
        notes=_notes(problem, left_out),
    )


def _features_to_count(survey: Survey) -> list[tuple[Binning, ...]]:
    """Each once, and the fit's own terms first."""
    terms = [term for term in survey.problem.terms if not term.is_baseline]
    features = [term.binnings for term in (*terms, *(each.term for each in survey.subjects))]
    if survey.period:
        features += [(each.finer,) for each in survey.subjects if each.finer]
    return list(dict.fromkeys(features))


def _overlaps(
    survey: Survey, measured: Mapping[str, Measured], left_out: Mapping[str, str]
) -> dict[str, Overlap]:
    """How much the columns repeat each other."""
    terms = [subject.term for subject in survey.subjects if subject.kind != "presence"]
    effects = {name: alone.effects for name, alone in measured.items()}
    with blas_threads_for(terms):
        return overlaps(terms, effects, effects.keys() - left_out.keys(), survey.problem.sample)


def _stabilities(survey: Survey, measures: Measures) -> dict[str, Stability | None]:
    if (comparisons := comparisons_of(survey, measures.periods)) is None:
        return {}
    return {
        subject.name: measures.stability(subject, binning, labels, comparisons)
        for subject, binning, labels in followed_subjects(survey)
    }


def _missing_share(subject: Subject, alone: Measured) -> float:
    if subject.pooled_missing is not None:
        return subject.pooled_missing
    return float(alone.weights[subject.binning.missing_bin] / alone.weights.sum())


def _rank(alone: Measured) -> tuple[bool, float]:
    """The highest merit first, and columns without one last."""
    return alone.merit is None, -round(alone.merit or 0, 9)


def _notes(problem: Problem, left_out: Mapping[str, str]) -> tuple[str, ...]:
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
