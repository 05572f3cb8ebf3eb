"""A sample of a count or an amount: its units, and how noisy each of its observations is."""

from dataclasses import replace

import numpy as np

from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.errors import RnbError
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.family import Tweedie
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.sample_size import steady
from rnb_sql.fitting.units import Units
from rnb_sql.scorecard.card import VARIANCE_POWER

# Of the dispersion about the overall mean, for an outcome that is fitted exactly
_LEAST_SHARE = 1e-6
# Most rows of these may be 0, so their samples favour the rest.
DISTRIBUTIONS_WITH_ZEROS = ("poisson", "tweedie")


def of_amounts(
    sample: Sample, amounts: Floats, exposures: Floats | None, rows: Labelled, totals: Totals
) -> Sample:
    """The sample with these outcomes, in place of its strata."""
    assert rows.outcome.distribution
    family = Tweedie(VARIANCE_POWER[rows.outcome.distribution])
    exposures = np.ones(len(amounts)) if exposures is None else exposures
    rates = amounts / exposures
    if np.ptp(rates) <= 1e-12 * np.abs(rates).max():
        raise RnbError(
            f"The outcome is {rates[0]:g} in every row of {rows.table.name} that the fit drew"
            f"{', for one unit of exposure' if rows.exposure else ''}, so there is "
            "nothing to predict."
        )
    units = Units.of(rates, exposures, sample.table_weights, is_signed=not family.has_log_link)

    # Only log odds can be fitted on strata of different densities. Here a row of the thinner
    # stratum stands for those that were not drawn, as if it had their exposure too.
    has_zeros = rows.outcome.distribution in DISTRIBUTIONS_WITH_ZEROS
    expansion = sample.expansion[1 if has_zeros else np.bincount(sample.strata).argmax()]
    row_exposures = exposures / units.exposure
    exposures = row_exposures * sample.expansion[sample.strata] / expansion
    observations = sample.observations * exposures
    if has_zeros:
        exposures = exposures * _thinning(totals, sample)[sample.strata]
    sample = replace(
        sample,
        y=rates / units.rate,
        family=family,
        observations=observations,
        expansion=np.full(2, expansion),
        exposures=exposures,
        row_exposures=row_exposures,
        units=units,
    )
    sample = with_dispersion(sample, sample.overall_mean)
    return replace(sample, marginal_family=sample.family)


def _thinning(totals: Totals, sample: Sample) -> Floats:
    """How many observations a typical row of each stratum is worth.

    It is 1 unless the table kept only some of its zeros, and weighted them up. Those weights, like
    the draw's, add little noise, since the zeros hold little of the outcome's variance.
    """
    weights, squares = np.array(totals.weights), np.array(totals.squared_weights)
    unit = sample.observation_weight
    return steady(np.divide(squares, weights * unit, out=np.ones(len(unit)), where=weights > 0))


def with_dispersion(sample: Sample, fitted: Floats, parameters: float = 1.0) -> Sample:
    """With Pearson's estimate from the residuals of a model that has so many parameters.

    A count is never taken to vary less than a Poisson does.
    """
    family = sample.family
    if not isinstance(family, Tweedie):
        return sample
    squares = sample.observations @ ((sample.y - fitted) ** 2 / fitted**family.power)
    rows = sample.table_weights.sum() / sample.expansion[0]
    estimate = squares / max(rows - parameters, rows / 2)
    least = 1 / sample.units.total if family.power == 1 else _LEAST_SHARE * family.dispersion
    return replace(sample, family=replace(family, dispersion=float(steady(max(estimate, least)))))


def in_own_units(sample: Sample) -> float | None:
    """The dispersion of the outcome as the table holds it, if it has one."""
    if not isinstance(sample.family, Tweedie):
        return None
    units, family = sample.units, sample.family
    return float(f"{family.dispersion * units.exposure * units.rate ** (2 - family.power):.6g}")
