"""Empirical Bayes for normal estimates, over a grid of prior variances."""

from typing import NamedTuple

import numpy as np

from rnb_sql.fitting.binning.tally import Floats

TINY = 1e-12  # keeps the information of an empty cell above 0


class Posterior(NamedTuple):
    """What the chosen prior makes of the estimates."""

    kept: Floats  # the share of each estimate that is no noise
    prior_variance: float


def empirical_bayes(estimates: Floats, noise: Floats, variances: Floats) -> Posterior:
    """For estimates of effects that have a normal prior about 0, with one of these variances."""
    chances = chances_of(estimates, variances[:, None] + noise)
    variance = float(np.exp(chances @ np.log(variances)))
    return Posterior(variance / (variance + noise), variance)


def chances_of(estimates: Floats, variances: Floats, prior: Floats | float = 1.0) -> Floats:
    """The posterior probability of each row of variances, for normal estimates about 0."""
    log_likelihood = -(np.log(variances) + estimates**2 / variances).sum(axis=1) / 2
    chances = prior * np.exp(log_likelihood - log_likelihood.max())
    return np.asarray(chances / chances.sum())
