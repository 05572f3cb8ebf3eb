"""The sums that give every bin's mean outcome in each period, for any kind of outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rnb_sql.drift.periods import Period
from rnb_sql.exploration.counting import sums_by_period
from rnb_sql.exploration.results import MeanBin
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.sample import changed
from rnb_sql.scorecard.binning import Binning


@dataclass(frozen=True)
class Sums:
    """Of one column. The last axes of `array` are the bins, and the sums of the query."""

    array: Floats

    @property
    def rows(self) -> Floats:
        """Each counted as often as its frequency says."""
        return self.array[..., 0]

    @property
    def weights(self) -> Floats:
        """Of the rows."""
        return self.array[..., 1]

    @property
    def squared_weights(self) -> Floats:
        """Of the rows."""
        return self.array[..., 2]

    @property
    def exposures(self) -> Floats:
        """What the means are taken over: the weights, times any exposure or periods at risk."""
        return self.array[..., 3]

    @property
    def outcomes(self) -> Floats:
        """Along one more axis: the total of the outcome, or the weight of each class."""
        return self.array[..., 4:]

    @property
    def means(self) -> Floats:
        """Like `outcomes`, for one unit of exposure. An empty bin has 0."""
        return self.outcomes / np.maximum(self.exposures, 1e-300)[..., None]

    def total(self) -> "Sums":
        """Over the first axis, which is the periods and then the bins."""
        return Sums(self.array.sum(axis=0))

    def mean_or_shares(
        self, classes: Sequence[str]
    ) -> tuple[float | None, dict[str, float] | None]:
        """Of one set of rows: its mean, or else the share of each class."""
        if not self.rows:
            return None, None
        means = self.means.tolist()
        return (None, dict(zip(classes, means))) if classes else (means[0], None)

    def bins(self, labels: Sequence[str], classes: Sequence[str]) -> tuple[MeanBin, ...]:
        """The bins as results. The sums are of one period, or of all together."""
        weight = float(self.weights.sum())
        return tuple(
            MeanBin(
                label,
                round(float(own.rows)),
                float(own.weights) / weight,
                float(own.exposures),
                *own.mean_or_shares(classes),
            )
            for label, own in zip(labels, map(Sums, self.array))
        )


def sum_bins(
    problem: Problem, features: Sequence[Sequence[Binning]], period: Period | None
) -> tuple[list[str], list[Sums]]:
    """The periods in time order, and each feature's sums by period, from one scan."""
    rows = problem.rows
    exposure = rows.exposure or rows.periods_at_risk
    periods, sums = sums_by_period(
        problem,
        features,
        period,
        "explore/mean_sums",
        {"y": rows.y, "copies": rows.frequency, "w": rows.weight, "exposure": exposure},
        classes=len(rows.outcome.classes),
    )
    by_feature = list(map(Sums, sums))
    if round(by_feature[0].rows.sum()) != sum(problem.totals.repeated_rows):
        raise changed(rows)
    return periods, by_feature
