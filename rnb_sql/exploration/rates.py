"""The measures of a yes or no outcome: counts, weights of evidence and information values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnb_sql.evaluation.outcome_definition import outcome_words
from rnb_sql.exploration.counting import count_bins
from rnb_sql.exploration.measures import Measured
from rnb_sql.exploration.results import ColumnFigures, Exploration, PeriodSize, Stability
from rnb_sql.exploration.stability import Comparisons, stability_of
from rnb_sql.exploration.strength import Strength, strengths
from rnb_sql.exploration.subjects import Subject, Survey
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.card_making import assemble
from rnb_sql.fitting.fit import check_counts, solve
from rnb_sql.fitting.problem import Estimates
from rnb_sql.fitting.risks import estimate_risks
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import naive_weights
from rnb_sql.scorecard.binning import Binning


class Rates:
    """`Measures` of a yes or no outcome. Making it scans the table."""

    column_figures = ColumnFigures

    def __init__(self, survey: Survey, features: Sequence[tuple[Binning, ...]]) -> None:
        self._problem, self._has_period = survey.problem, survey.period is not None
        self.periods, counts = count_bins(survey.problem, features, survey.period)
        self._counts = dict(zip(features, counts))

    def left_out(self) -> dict[str, str]:
        """A table that is its own sample is simply fitted.

        On a larger one the weights would take more scans, so a column is said to get no points
        only if it has no evidence for a weight to scale.
        """
        problem, terms = self._problem, self._problem.terms
        undecided: set[str] = set()
        if problem.sample.is_whole:
            card = solve(problem)
        else:
            counts = list(map(self._observations, terms))
            check_counts(problem, counts)
            risks = estimate_risks(terms, counts, problem.spec)
            weights = naive_weights(risks, problem.sample)
            card = assemble(problem, Estimates(risks, weights, [None] * len(terms)))
            for term, its_risks in zip(terms, risks):
                if its_risks.log_relative_risk.any():
                    undecided.update(binning.column for binning in term.binnings)
        left_out = card.training.left_out
        return {each.column: each.reason for each in left_out if each.column not in undecided}

    def measured(self, subjects: Sequence[Subject]) -> list[Measured]:
        """Ranked by information value."""
        observations = [self._observations(subject.term) for subject in subjects]
        by_name = strengths(subjects, observations, self._problem)
        return [self._measured(subject, by_name[subject.name]) for subject in subjects]

    def stability(
        self, subject: Subject, binning: Binning, labels: Sequence[str], comparisons: Comparisons
    ) -> Stability | None:
        """Judged on the bins' odds ratios."""
        counts = self._counts[(binning,)]
        if np.count_nonzero(counts.total().rows) < 2:
            return None
        return stability_of(subject.term, labels, counts, comparisons)

    def exploration(self, **shared: Any) -> Exploration:
        """With the outcome rate, overall and in each period."""
        problem, totals = self._problem, self._problem.totals
        return Exploration(
            **shared,
            outcome=outcome_words(problem.spec, problem.rows.outcome),
            outcome_rate=totals.weights[1] / sum(totals.weights),
            periods=self._period_sizes() if self._has_period else (),
        )

    def _observations(self, term: Term) -> Floats:
        """Sums of fractional weights differ in their last digits from run to run."""
        weights = self._counts[term.binnings].total().weights
        return np.round(weights / self._problem.sample.observation_weight, 6)

    def _measured(self, subject: Subject, strength: Strength) -> Measured:
        counts = self._counts[subject.term.binnings].total()
        filled = np.flatnonzero(counts.rows).tolist()
        return Measured(
            bins=counts.bins(subject.labels, strength.evidence.tolist(), filled),
            weights=counts.weights.sum(axis=1),
            effects=strength.evidence,
            merit=strength.information_value,
            may_be_chance=strength.may_be_chance,
            suspect=strength.suspect,
            figures={
                "information_value": strength.information_value,
                "unshrunk_information_value": strength.unshrunk_information_value,
                "auc": strength.auc,
            },
        )

    def _period_sizes(self) -> tuple[PeriodSize, ...]:
        counts = next(iter(self._counts.values()))  # those of any column will do
        rows, weights = counts.rows.sum(axis=1).tolist(), counts.weights.sum(axis=1).tolist()
        return tuple(
            PeriodSize(name, round(size), positives / (negatives + positives))
            for name, size, (negatives, positives) in zip(self.periods, rows, weights)
        )
