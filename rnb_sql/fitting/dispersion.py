"""How noisy a count or an amount still is, once a model has explained what it can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from rnb_sql.fitting.amounts import with_dispersion
from rnb_sql.fitting.family import Tweedie
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import Weights, leave_one_out, sample_rows, sample_weights
from rnb_sql.scorecard.spec import Spec


def with_residual_dispersion(terms: Sequence[Term], sample: Sample, spec: Spec) -> Sample:
    """The sample, with the dispersion that a relaxed model of these terms leaves."""
    if not isinstance(sample.family, Tweedie):
        return sample
    # Always from the same start, so that a refit on the same terms and rows finds the same figure
    sample = replace(sample, family=sample.marginal_family)
    weights = sample_weights(terms, sample, with_fields(spec, method="relaxed"))
    return _with_dispersion_of(weights, terms, sample)


def with_final_dispersion(
    weights: Weights, terms: Sequence[Term], sample: Sample
) -> tuple[Weights, Sample]:
    """Both under the dispersion that these weights leave, which scales their covariance."""
    if not isinstance(sample.family, Tweedie):
        return weights, sample
    final = _with_dispersion_of(weights, terms, sample)
    if weights.solution and isinstance(final.family, Tweedie):
        ratio = final.family.dispersion / sample.family.dispersion
        covariance = weights.solution.covariance * ratio
        weights = replace(weights, solution=replace(weights.solution, covariance=covariance))
    return weights, final


def _with_dispersion_of(weights: Weights, terms: Sequence[Term], sample: Sample) -> Sample:
    """The sample, with the dispersion about this model's means."""
    rows = leave_one_out(sample_rows(terms, sample), terms)
    levels = sum(int(np.count_nonzero(effect)) for effect in weights.effects)
    parameters = 1 + max(levels - len(terms), 0)
    fitted = rows.fitted(weights.likeliest_intercept, weights.effects)
    return with_dispersion(sample, fitted, parameters)
