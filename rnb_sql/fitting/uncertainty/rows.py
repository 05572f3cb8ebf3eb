"""The sample under a fitted model: what each row says, and how much it weighs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, summed
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.uncertainty.priors import TINY

_NEWTON_STEPS = 8


@dataclass(frozen=True)
class FittedRows:
    """The sample's rows under a model. Gradients and information count observations."""

    sample: Sample
    linear_predictor: Floats

    @cached_property
    def _means(self) -> Floats:
        return self.sample.family.mean(self.linear_predictor)

    @cached_property
    def _dispersion(self) -> float:
        """Pearson's, over the one that the family has from before the weights were fitted."""
        sample = self.sample
        if sample.family is BINOMIAL:
            return 1.0
        squares = sample.family.gradient(sample.y, self._means) ** 2 * sample.exposures
        expected = sample.family.information(self._means)
        return max(float(np.average(squares / expected, weights=sample.squared_observations)), TINY)

    @cached_property
    def gradient(self) -> Floats:
        sample = self.sample
        return sample.family.gradient(sample.y, self._means, sample.observations / self._dispersion)

    @cached_property
    def information(self) -> Floats:
        sample = self.sample
        return sample.family.information(self._means, sample.observations / self._dispersion)

    @cached_property
    def table_information(self) -> Floats:
        """That of all the table's rows that each sampled one stands for."""
        sample = self.sample
        if sample.is_whole:
            return self.information
        shift = np.log(sample.expansion[1] / sample.expansion[0])
        means = sample.family.mean(self.linear_predictor + shift)
        return sample.family.information(means, sample.expanded_observations / self._dispersion)

    @cached_property
    def intercept_variance(self) -> float:
        sample, design_effect = self.sample, 1.0
        if sample.ids is not None:
            by_id = summed(sample.ids, self.gradient, 0)
            if_independent = (self.gradient**2 / sample.frequencies).sum()
            ratio = float(by_id @ by_id / (if_independent + TINY))
            design_effect = sample.on_table(max(ratio, 1.0))
        return float(design_effect / self.table_information.sum())


def recalibration(sample: Sample, intercept: float, total_effect: Floats) -> tuple[float, float]:
    """The shift of the intercept and the slope on the evidence that undo naive double counting."""
    columns = np.stack([np.ones(len(total_effect)), total_effect])
    parameters = np.zeros(2)  # from no evidence, since Newton's steps overshoot from too much
    for _ in range(_NEWTON_STEPS):
        fit = FittedRows(sample, intercept + parameters @ columns)
        # A light pull toward the card keeps the slope finite where the classes are separated.
        curvature = columns * fit.information @ columns.T + np.eye(2)
        pull = np.array([0.0, 1.0]) - parameters
        step = np.linalg.solve(curvature, columns @ fit.gradient + pull)
        parameters = parameters + step / max(np.abs(step).max(), 1.0)
    return float(parameters[0]), float(parameters[1])
