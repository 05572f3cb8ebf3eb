"""How much an outcome varies, and how much of that a set of bins explains."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.evaluation.outcomes.deviance import deviance, deviance_sql
from rnb_sql.exploration.sums import Sums
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.loading import special
from rnb_sql.fitting.sample_size import sampling_efficiency
from rnb_sql.scorecard.card import VARIANCE_POWER, Distribution, Outcome
from rnb_sql.sql.dialect import Sql


@dataclass(frozen=True)
class Variation:
    """Of all rows around their one mean. Arrays of means end with the axis of `Sums.outcomes`."""

    mean: Floats
    distribution: Distribution | None  # None if the means are probabilities
    null_deviance: float
    # A mean's variance is this, times the variance function, over its exposure. It allows for
    # overdispersion and for unequal weights.
    dispersion: float

    @classmethod
    def of(cls, rows: Labelled, sizes: Totals, total: Sums) -> "Variation":
        """`total` is over all rows. A count or an amount takes a scan of the outcome."""
        mean, exposure = total.means, float(total.exposures)
        if rows.outcome.distribution is None:
            entropy = float(special.entr(_with_complement(mean)).sum())
            unevenness = float(total.squared_weights / total.weights)
            unevenness /= _sampling_efficiency(sizes, rows.outcome, mean)
            return cls(mean, None, 2 * exposure * entropy, unevenness)
        dialect, distribution = rows.table.dialect, rows.outcome.distribution
        overall = dialect.to_double(dialect.literal(float(mean[0])))
        ((null_deviance, variance),) = rows.table.rows(
            "explore/spread",
            rows=rows,
            mean=overall,
            deviance=deviance_sql(dialect, distribution, Sql("rate"), Sql("mean_rate")),
        )
        expected = exposure * float(mean[0]) ** VARIANCE_POWER[distribution]
        return cls(mean, distribution, float(null_deviance), float(variance) / expected)

    @property
    def power(self) -> float | None:
        """Of the mean, to which the variance of a count or an amount is proportional."""
        return VARIANCE_POWER[self.distribution] if self.distribution else None

    def explained(self, sums: Sums) -> float:
        """How far the deviance falls when each bin has its own mean."""
        filled = Sums(sums.array[sums.rows > 0])
        return float(filled.exposures @ self._unit_deviance(filled.means))

    def linked(self, means: Floats) -> Floats:
        """The log odds of a probability, and else the log of a mean that cannot be negative."""
        if self.power is None:
            return np.asarray(special.logit(means))
        return np.log(means) if self.power else means

    def information(self, means: Floats) -> Floats:
        """One over the variance of a linked mean, from one unit of exposure."""
        if self.power is None:
            return means * (1 - means) / self.dispersion
        scale = means ** (2 - self.power) if self.power else np.ones_like(means)
        return scale / self.dispersion

    def shrunken_means(self, sums: Sums, observations: float) -> Floats:
        """With so many observations at the overall mean added to each bin.

        An observation here is a unit of information, such as one event if events are rare.
        """
        if self.power == 0:
            added = np.full(1, observations * self.dispersion / self.linked_spread**2)
        else:
            added = observations / self.information(self.mean)
        return np.asarray((sums.outcomes + added * self.mean) / (sums.exposures[..., None] + added))

    @property
    def linked_spread(self) -> float:
        """What counts as a difference of 1 between linked means."""
        return self.dispersion**0.5 if self.power == 0 else 1.0

    def _unit_deviance(self, means: Floats) -> Floats:
        if self.distribution is None:
            shares, overall = _with_complement(means), _with_complement(self.mean)
            return np.asarray(2 * special.rel_entr(shares, overall).sum(axis=-1))
        mean = float(self.mean[0])
        return np.array([deviance(self.distribution, own, mean) for own in means[:, 0].tolist()])


def _sampling_efficiency(sizes: Totals, outcome: Outcome, shares: Floats) -> float:
    """Of a time to event, or of all classes, each counted by its part in Pearson's statistic."""
    if not outcome.classes:
        return sampling_efficiency(sizes, outcome)
    each_against_rest = (replace(outcome, positive=(name,)) for name in outcome.classes)
    efficiencies = np.array([sampling_efficiency(sizes, each) for each in each_against_rest])
    return float(1 / np.average(1 / efficiencies, weights=1 - shares))


def _with_complement(shares: Floats) -> Floats:
    """Shares of classes add up to 1 already. A single rate gets the rest beside it."""
    if shares.shape[-1] > 1:
        return shares
    return np.concatenate([shares, np.maximum(1 - shares, 0)], axis=-1)
