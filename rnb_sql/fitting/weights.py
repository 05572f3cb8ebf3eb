"""The weight fit: statsmodels on the sample, finished on a large table by aggregate queries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as with_fields

from rnb_sql.fitting.adjusting import adjusted_sums, is_adjusted
from rnb_sql.fitting.amounts import with_dispersion
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.calibration import calibrated
from rnb_sql.fitting.design import Design, Intercept, Rows
from rnb_sql.fitting.family import Tweedie
from rnb_sql.fitting.likelihood import (
    ClassWeightLikelihood,
    Indicators,
    LevelLikelihood,
    Likelihood,
    WeightLikelihood,
)
from rnb_sql.fitting.newton import Solution, maximise
from rnb_sql.fitting.passes import Passes, Predictor, Residuals
from rnb_sql.fitting.per_bin import per_bin_design
from rnb_sql.fitting.refining import Refinement, population_intercept, predictor_of
from rnb_sql.fitting.relaxed import relaxed_design
from rnb_sql.fitting.risks import Risks, estimate_risks
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.threads import blas_threads_for
from rnb_sql.scorecard.spec import Spec
from rnb_sql.sql.expressions import chunks

# In standard errors
_EXACT = 1e-9
_PER_BIN = 0.005
_ROUGH = 0.05
_GUESS = 1.0
_ADJUSTING_ROUNDS = 3  # more change little


@dataclass(frozen=True)
class Weights:
    intercept: Intercept
    # On the linear predictor, for each bin of each term. With classes, each has them all in turn.
    effects: list[Floats]
    design: Design | None = None  # None, like the solution, where nothing was fitted
    solution: Solution | None = None

    def of_class(self, place: int, classes: int) -> "Weights":
        """One class's part. The intercepts are moved alike, to be the logs of probabilities."""
        intercepts = np.atleast_1d(self.intercept)
        intercept = float(intercepts[place] - np.logaddexp.reduce(intercepts))
        effects = list(chunks(self.effects, len(self.effects) // classes)[place])
        if self.design is None or self.solution is None:
            return Weights(intercept, effects)
        design, places = self.design.of_predictor(place)
        covariance = self.solution.covariance[np.ix_(places, places)]
        return Weights(
            intercept, effects, design, Solution(self.solution.parameters[places], covariance)
        )


def fit_weights(
    terms: Sequence[Term], risks: Sequence[Risks], sample: Sample, spec: Spec
) -> Weights:
    """A quick fit on the sample alone, for choosing between models."""
    if spec.method == "naive":
        return naive_weights(risks, sample)
    fitted = _fit_sample(terms, risks, sample, spec, sample_rows(terms, sample), _ROUGH)
    return _in_population(fitted, fitted.solution, sample)


def sample_weights(terms: Sequence[Term], sample: Sample, spec: Spec) -> Weights:
    """The quick fit, with the risks too from the sample alone."""
    risks = estimate_risks(terms, sample_counts(terms, sample), spec)
    with blas_threads_for(terms):
        return fit_weights(terms, risks, sample, spec)


def naive_weights(risks: Sequence[Risks], sample: Sample) -> Weights:
    """Every weight is 1, and the intercept is that of the overall mean."""
    intercept = _overall_intercept(risks) + math.log(
        sample.observation_weight[1] / sample.observation_weight[0]
    )
    return Weights(intercept, [each.log_relative_risk for each in risks])


def weights_of_whole_sample(
    terms: Sequence[Term], risks: Sequence[Risks], sample: Sample, spec: Spec
) -> Weights:
    """The exact fit of a table that is its own sample."""
    tolerance = _PER_BIN if spec.method == "per-bin" else _EXACT
    fitted = _fit_sample(terms, risks, sample, spec, sample_rows(terms, sample), tolerance)
    return _in_population(fitted, fitted.solution, sample)


def risks_of(
    terms: Sequence[Term],
    counts: Sequence[Floats],
    sample: Sample,
    spec: Spec,
    first: Residuals | None = None,
) -> list[Risks]:
    """The evidence of these counts. Where it is adjusted, that is by the `first` model.

    Without one, it starts from one-way evidence, and each round adjusts it by the last one's model.
    """
    if not is_adjusted(spec):
        return estimate_risks(terms, counts, spec)
    if first:
        return estimate_risks(terms, counts, spec, adjusted_sums(terms, counts, first))
    risks, rows = estimate_risks(terms, counts, spec), _held_out(sample_rows(terms, sample), terms)
    for _ in range(_ADJUSTING_ROUNDS):
        latest = fit_weights(terms, risks, sample, spec)
        risks = risks_of(terms, counts, sample, spec, _residuals_of(latest, rows))
    return risks


def _residuals_of(weights: Weights, rows: Rows) -> Residuals:
    """What a pass would find, of rows in memory."""
    predictor = Predictor(weights.intercept, weights.effects)
    by_row = rows.family.information(rows.fitted(weights.intercept, weights.effects), rows.weights)
    residuals = rows.residuals(weights.intercept, weights.effects)
    return Residuals(predictor, residuals, rows.by_bin(by_row, weights.effects), 0.0)


def first_guess(terms: Sequence[Term], sample: Sample, spec: Spec) -> Predictor:
    """A relaxed model of the sample alone, whose residuals the pass that counts the levels can sum
    too."""
    spec = with_fields(spec, method="relaxed")
    rows = sample_rows(terms, sample)
    risks = risks_of(terms, sample_counts(terms, sample), sample, spec)
    fitted = _fit_sample(terms, risks, sample, spec, rows, _GUESS)
    parameters = fitted.solution.parameters
    return predictor_of(
        fitted.design.intercept(parameters),
        fitted.design.effects(parameters),
        rows,
        sample.observation_weight,
    )


def weights_of_all_rows(
    terms: Sequence[Term],
    risks: Sequence[Risks],
    sample: Sample,
    spec: Spec,
    passes: Passes,
    residuals: Residuals,
) -> Weights:
    """The fit of a large table. The residuals are those of the first guess."""
    rows = calibrated(sample_rows(terms, sample), [each.counts for each in risks[: len(terms)]])
    fitted = _fit_sample(terms, risks, sample, spec, rows, _ROUGH)

    def reweighted(row_weights: Floats) -> Likelihood:
        held_out = replace(_held_out(rows, terms), weights=row_weights)
        if spec.method == "per-bin":
            return LevelLikelihood(
                fitted.design, Indicators(held_out, [term.size for term in terms])
            )
        return _weight_likelihood(fitted.design, held_out)

    refinement = Refinement(fitted.design, rows, fitted.likelihood, reweighted, passes)
    solution, residuals = refinement.finish(fitted.solution, residuals)
    return _in_population(fitted, solution, sample, residuals)


def sample_rows(terms: Sequence[Term], sample: Sample) -> Rows:
    """The sample, weighted to stand for the table."""
    return Rows(
        [term.bins for term in terms], sample.y, sample.expanded_observations, sample.family
    )


def sample_counts(terms: Sequence[Term], sample: Sample) -> list[Floats]:
    """The table's counts in each bin of each term, as the sample estimates them."""
    return sample_rows(terms, sample).counts([term.size for term in terms])


class _SampleFit(NamedTuple):
    rows: Rows
    design: Design
    likelihood: Likelihood
    solution: Solution


def _fit_sample(
    terms: Sequence[Term],
    risks: Sequence[Risks],
    sample: Sample,
    spec: Spec,
    rows: Rows,
    tolerance: float,
) -> _SampleFit:
    held_out = _held_out(rows, terms)
    likelihood: Likelihood
    if spec.method == "per-bin":
        indicators = Indicators(held_out, [term.size for term in terms])
        design, start = per_bin_design(terms, risks, spec, indicators, evidence_share(sample))
        likelihood = LevelLikelihood(design, indicators)
    else:
        design = relaxed_design(terms, risks, spec)
        first_weights = np.full(len(design.ridge) - design.predictors, min(0.5, 4 / len(terms)))
        start = np.append(_overall_intercept(risks), first_weights)
        likelihood = _weight_likelihood(design, held_out)
    solution = maximise(design, likelihood.gradient, likelihood.curvature, start, tolerance)
    return _SampleFit(rows, design, likelihood, solution)


def _weight_likelihood(design: Design, rows: Rows) -> Likelihood:
    return (WeightLikelihood if design.predictors == 1 else ClassWeightLikelihood)(design, rows)


def _held_out(rows: Rows, terms: Sequence[Term]) -> Rows:
    """With each sampled row in its leave-one-out bins.

    Stand-ins, which follow them, stay where they are.
    """
    bins = [
        np.append(term.leave_one_out_bins, bins[len(term.bins) :])
        for term, bins in zip(terms, rows.bins)
    ]
    return replace(rows, bins=bins)


def _in_population(
    fitted: _SampleFit, solution: Solution, sample: Sample, residuals: Residuals | None = None
) -> Weights:
    """With the intercept of the classes in the population's proportions."""
    intercept = fitted.design.intercept(solution.parameters)
    effects = fitted.design.effects(solution.parameters)
    if sample.observation_weight[0] != sample.observation_weight[1]:
        predictor = Predictor(intercept, effects)
        intercept = population_intercept(
            predictor, fitted.rows, sample.observation_weight, residuals
        )
        solution = replace(solution, parameters=np.append(intercept, solution.parameters[1:]))
    return Weights(intercept, effects, fitted.design, solution)


def _overall_intercept(risks: Sequence[Risks]) -> Intercept:
    return risks[0].family.intercept(risks[0].counts.sum(axis=0))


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
    rows = _held_out(sample_rows(terms, sample), terms)
    levels = sum(int(np.count_nonzero(effect)) for effect in weights.effects)
    parameters = 1 + max(levels - len(terms), 0)
    return with_dispersion(sample, rows.fitted(weights.intercept, weights.effects), parameters)


def evidence_share(sample: Sample) -> float:
    """The information in the sample over that in the table, which for a class ratio goes as 1 /
    (1/n0 + 1/n1)."""
    sampled = np.bincount(sample.strata, sample.observations, len(sample.expansion))
    is_filled = sampled > 0
    sampled, expansion = sampled[is_filled], sample.expansion[is_filled]
    return float((1 / (sampled * expansion)).sum() / (1 / sampled).sum())
