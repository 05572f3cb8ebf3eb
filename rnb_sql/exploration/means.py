"""The measures of classes, counts, amounts and times to event: means and deviance explained."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnb_sql.evaluation.outcome_definition import outcome_words
from rnb_sql.exploration.mean_stability import mean_stability
from rnb_sql.exploration.mean_strength import mean_strength
from rnb_sql.exploration.measures import Measured
from rnb_sql.exploration.results import (
    ColumnFigures,
    MeanExploration,
    MeanFigures,
    MeanPeriodSize,
    Stability,
)
from rnb_sql.exploration.stability import Comparisons
from rnb_sql.exploration.subjects import Subject, Survey
from rnb_sql.exploration.sums import Sums, sum_bins
from rnb_sql.exploration.variation import Variation
from rnb_sql.fitting.fit import solve
from rnb_sql.fitting.screening.text_numbers import StrayText
from rnb_sql.scorecard.binning import Binning

_OF_YES_OR_NO = ("information_value", "unshrunk_information_value", "auc")


class Means:
    """`Measures` of any outcome but yes or no. Making it scans the table."""

    column_figures: type[ColumnFigures] = MeanFigures

    def __init__(self, survey: Survey, features: Sequence[tuple[Binning, ...]]) -> None:
        self._problem, self._has_period = survey.problem, survey.period is not None
        self._classes = survey.problem.rows.outcome.classes
        self.periods, sums = sum_bins(survey.problem, features, survey.period)
        self._sums = dict(zip(features, sums))
        self._check_readable(survey.subjects)
        self._any_column = sums[0]  # whose bins add up to the rows of each period
        self._everyone = sums[0].total().total()
        self._variation = Variation.of(survey.problem.rows, survey.problem.totals, self._everyone)

    def left_out(self) -> dict[str, str]:
        """Only a table that is its own sample is fitted, as the weights would take more scans."""
        problem = self._problem
        is_whole = problem.sample.is_whole
        left_out = solve(problem).training.left_out if is_whole else problem.decisions.left_out
        return {each.column: each.reason for each in left_out}

    def measured(self, subjects: Sequence[Subject]) -> list[Measured]:
        """Ranked by the deviance that they explain."""
        return list(map(self._measured, subjects))

    def stability(
        self, subject: Subject, binning: Binning, labels: Sequence[str], comparisons: Comparisons
    ) -> Stability | None:
        """Judged on the bins' means."""
        sums, variation = self._sums[(binning,)], self._variation
        if np.count_nonzero(sums.total().rows) < 2:
            return None
        return mean_stability(subject.term, labels, sums, comparisons, variation, self._classes)

    def exploration(self, **shared: Any) -> MeanExploration:
        """With the mean or the classes' shares, overall and in each period."""
        mean, class_shares = self._everyone.mean_or_shares(self._classes)
        return MeanExploration(
            **shared,
            outcome=self._outcome_words(),
            outcome_rate=mean,
            periods=self._period_sizes() if self._has_period else (),
            kind=self._problem.spec.outcome,
            class_shares=class_shares,
        )

    def _check_readable(self, subjects: Sequence[Subject]) -> None:
        """As in a fit, text among a column's numbers is an error even if the sample missed it."""
        numbers = {term.name for term in self._problem.terms if term.binnings[0].ranges}
        for subject in subjects:
            unreadable = self._sums[subject.term.binnings].total().rows[-1]
            if unreadable and subject.name in numbers:
                raise StrayText({subject.name: f"{unreadable:,.0f} rows"})

    def _measured(self, subject: Subject) -> Measured:
        sums = self._sums[subject.term.binnings].total()
        strength = mean_strength(subject, sums, self._variation, self._problem)
        return Measured(
            bins=tuple(each for each in sums.bins(subject.labels, self._classes) if each.rows),
            weights=sums.weights,
            effects=strength.effects,
            merit=strength.deviance_explained,
            may_be_chance=strength.may_be_chance,
            suspect=strength.suspect,
            figures={
                **dict.fromkeys(_OF_YES_OR_NO),
                "deviance_explained": strength.deviance_explained,
                "unshrunk_deviance_explained": strength.unshrunk_deviance_explained,
            },
        )

    def _period_sizes(self) -> tuple[MeanPeriodSize, ...]:
        totals = (Sums(by_bin).total() for by_bin in self._any_column.array)
        return tuple(
            MeanPeriodSize(name, round(float(total.rows)), *total.mean_or_shares(self._classes))
            for name, total in zip(self.periods, totals)
        )

    def _outcome_words(self) -> str:
        spec = self._problem.spec
        if spec.outcome == "time":
            return f"the time to {outcome_words(spec, self._problem.rows.outcome)}"
        return f"{spec.target} per {spec.exposure}" if spec.exposure else spec.target
