"""The likelihood of each kind of outcome, as a generalised linear model.

A family works on rows, and on the sums of a cell of rows, such as a bin. Those sums lie along the
last axis of an array, and what they are is the family's own business.

Classes have a linear predictor each, so their predictors, means and gradients have a first axis
for the class. A time to event is a yes or no outcome in each period at risk.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.loading import glm_families

Outcomes = Ints | Floats
# A fit divides a count or an amount by its mean, so no sound linear predictor comes near this.
LARGEST_LOG_MEAN = 50.0
_SMALLEST_MEAN = 1e-9


class Family(ABC):
    """The arithmetic of one kind of outcome."""

    @property
    def predictors(self) -> int:
        """How many linear predictors a row has."""
        return 1

    @property
    def freedom(self) -> int:
        """How many parameters a cell has."""
        return max(self.predictors - 1, 1)

    @abstractmethod
    def mean(self, linear_predictor: Floats) -> Floats:
        """The inverse of the link."""

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """Of one observation's outcome."""

    @abstractmethod
    def gradient(self, outcome: Outcomes, mean: Floats, weights: Floats | float = 1.0) -> Floats:
        """Of each row's log likelihood, by its linear predictor."""

    @abstractmethod
    def information(self, mean: Floats, weights: Floats | float = 1.0) -> Floats:
        """Minus the expected second derivative of each row's log likelihood."""

    @abstractmethod
    def fourth_cumulant(self, mean: Floats) -> Floats:
        """Of the gradient, which says how far a sum over a few rows is from normal."""

    @abstractmethod
    def sums(self, cells: Ints, outcome: Outcomes, weights: Floats, length: int) -> Floats:
        """The sums of each of so many cells, from the cell that each row is in."""

    @abstractmethod
    def sizes(self, sums: Floats) -> Floats:
        """The observations in each cell."""

    def totals(self, sums: Floats) -> Floats:
        """The sum of each cell's outcomes."""
        return sums[..., 1]

    @abstractmethod
    def log_likelihood(self, sums: Floats) -> Floats:
        """Of each cell's rows under the cell's own mean, up to a term that no split changes."""

    @abstractmethod
    def intercept(self, sums: Floats) -> Floats | float:
        """The linear predictor that gives one cell its mean."""

    def risk_axis(self, sums: Floats) -> Floats:
        """What to multiply these cells' sums by, for a total by which they can be ranked."""
        return np.array([0.0, 1.0])

    def along(self, axis: Floats, outcome: Outcomes) -> Outcomes:
        """What each row adds to that total."""
        return outcome

    def in_statsmodels(self) -> tuple[Any, float]:
        """The same family in statsmodels, and its scale."""
        raise NotImplementedError


class _Categorical(Family):
    """A cell's sums are its observations of each class."""

    @property
    @abstractmethod
    def classes(self) -> int: ...

    def variance(self, mean: Floats) -> Floats:
        return np.asarray(np.maximum(mean * (1 - mean), 1e-12))

    def information(self, mean: Floats, weights: Floats | float = 1.0) -> Floats:
        return weights * self.variance(mean)

    def fourth_cumulant(self, mean: Floats) -> Floats:
        variance = self.variance(mean)
        return variance * (1 - 6 * variance)

    def sums(self, cells: Ints, outcome: Outcomes, weights: Floats, length: int) -> Floats:
        places = self.classes * cells + np.asarray(outcome, dtype=np.int8)
        return summed(places, weights, self.classes * length).reshape(-1, self.classes)

    def sizes(self, sums: Floats) -> Floats:
        # Quicker than a sum along so short an axis
        sizes = sums[..., 0] + sums[..., 1]
        for place in range(2, sums.shape[-1]):
            sizes += sums[..., place]
        return np.asarray(sizes)

    def log_likelihood(self, sums: Floats) -> Floats:
        counts = np.maximum(sums, 0)
        return self.sizes(_x_log_x(counts)) - _x_log_x(self.sizes(counts))


class Binomial(_Categorical):
    """A yes or no outcome. The linear predictor is the log odds, and the mean the probability."""

    @property
    def classes(self) -> int:
        return 2

    def mean(self, linear_predictor: Floats) -> Floats:
        return np.asarray(1 / (1 + np.exp(-np.maximum(linear_predictor, -700))))

    def link(self, mean: float) -> float:
        """The log odds of this probability."""
        return math.log(mean / (1 - mean))

    def gradient(self, outcome: Outcomes, mean: Floats, weights: Floats | float = 1.0) -> Floats:
        return np.asarray(weights * (outcome - mean))

    def intercept(self, sums: Floats) -> float:
        negatives, positives = sums
        return math.log(positives / negatives)

    def in_statsmodels(self) -> tuple[Any, float]:
        return glm_families.Binomial(), 1.0


BINOMIAL = Binomial()


@dataclass(frozen=True)
class Multinomial(_Categorical):
    """One of several classes, whose probabilities are the softmax of their linear predictors."""

    count: int

    @property
    def classes(self) -> int:
        return self.count

    @property
    def predictors(self) -> int:
        return self.count

    def mean(self, linear_predictor: Floats) -> Floats:
        odds = np.exp(linear_predictor - linear_predictor.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))

    def gradient(self, outcome: Outcomes, mean: Floats, weights: Floats | float = 1.0) -> Floats:
        is_of_class = outcome == np.arange(self.count)[:, None]
        return np.asarray(weights * (is_of_class - mean))

    def totals(self, sums: Floats) -> Floats:
        return np.moveaxis(sums, -1, 0)

    def intercept(self, sums: Floats) -> Floats:
        return np.asarray(np.log(sums / sums[-1]))

    def risk_axis(self, sums: Floats) -> Floats:
        """Classes have no order, so this is the contrast in which the cells differ most.

        It is the first axis of a correspondence analysis.
        """
        by_class = np.maximum(sums.sum(axis=0), 1e-300)
        expected = np.outer(self.sizes(sums), by_class / by_class.sum())
        surprise = (sums - expected) / np.sqrt(np.maximum(expected, 1e-300))
        _, vectors = np.linalg.eigh(np.round(surprise.T @ surprise, 6))
        axis = vectors[:, -1] / np.sqrt(by_class / by_class.sum())
        return np.asarray(np.round(axis * np.sign(axis[np.abs(axis).argmax()]), 6))

    def along(self, axis: Floats, outcome: Outcomes) -> Outcomes:
        return axis[np.asarray(outcome, dtype=np.int8)]


@dataclass(frozen=True)
class Tweedie(Family):
    """A count or an amount, whose variance is `dispersion * mean ** power`.

    Powers 1 and 2 are the Poisson and the gamma. The link is the log, except for power 0, which is
    least squares. A cell's sums are its observations and the total of their outcomes.
    """

    power: float
    dispersion: float = 1.0

    @property
    def has_log_link(self) -> bool:
        return self.power > 0

    def mean(self, linear_predictor: Floats) -> Floats:
        if not self.has_log_link:
            return linear_predictor
        return np.asarray(np.exp(np.clip(linear_predictor, -LARGEST_LOG_MEAN, LARGEST_LOG_MEAN)))

    def variance(self, mean: Floats) -> Floats:
        return np.asarray(self.dispersion * mean**self.power)

    def gradient(self, outcome: Outcomes, mean: Floats, weights: Floats | float = 1.0) -> Floats:
        return np.asarray(weights * (outcome - mean) * self._slope(mean) / self.variance(mean))

    def information(self, mean: Floats, weights: Floats | float = 1.0) -> Floats:
        return np.asarray(weights * self._slope(mean) ** 2 / self.variance(mean))

    def fourth_cumulant(self, mean: Floats) -> Floats:
        return self.power * (2 * self.power - 1) * self.information(mean)

    def sums(self, cells: Ints, outcome: Outcomes, weights: Floats, length: int) -> Floats:
        return np.column_stack(
            [summed(cells, part, length) for part in (weights, weights * outcome)]
        )

    def sizes(self, sums: Floats) -> Floats:
        return sums[..., 0]

    def log_likelihood(self, sums: Floats) -> Floats:
        sizes = np.maximum(self.sizes(sums), 0)
        mean = np.divide(self.totals(sums), sizes, out=np.ones(sizes.shape), where=sizes > 1e-9)
        if self.has_log_link:
            mean = np.maximum(mean, _SMALLEST_MEAN)
        if self.power == 1:
            of_one = mean * np.log(mean)
        elif self.power == 2:
            of_one = -np.log(mean)
        else:
            of_one = mean ** (2 - self.power) / ((1 - self.power) * (2 - self.power))
        return np.asarray(sizes * of_one / self.dispersion)

    def intercept(self, sums: Floats) -> float:
        size, total = sums
        return math.log(total / size) if self.has_log_link else float(total / size)

    def in_statsmodels(self) -> tuple[Any, float]:
        if not self.has_log_link:
            return glm_families.Gaussian(), self.dispersion
        return glm_families.Tweedie(var_power=self.power), self.dispersion

    def _slope(self, mean: Floats) -> Floats:
        """Of the mean, by the linear predictor."""
        return mean if self.has_log_link else np.ones_like(mean)


def one_against_rest(by_class: Floats, place: int) -> Floats:
    """Cells' counts of each class, as the negatives and positives of the class at this place."""
    rest = np.delete(by_class, place, axis=-1).sum(axis=-1)
    return np.stack([rest, by_class[..., place]], axis=-1)


def _x_log_x(counts: Floats) -> Floats:
    return counts * np.log(np.maximum(counts, 1e-300))
