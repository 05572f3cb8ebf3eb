"""The weight fit: statsmodels on the sample, finished on a large table by aggregate queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rnb_sql.fitting.balancing import balancing_shift
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.calibration import calibrated
from rnb_sql.fitting.design import Design, Intercept, Rows
from rnb_sql.fitting.indicators import Indicators, LevelLikelihood
from rnb_sql.fitting.likelihood import (
    ClassWeightLikelihood,
    Likelihood,
    WeightLikelihood,
)
from rnb_sql.fitting.newton import Solution, maximise
from rnb_sql.fitting.passes import Passes, Predictor, Residuals
from rnb_sql.fitting.per_bin import per_bin_design
from rnb_sql.fitting.population_intercept import (
    counts_classes_alike,
    population_intercept,
    predictor_of,
)
from rnb_sql.fitting.refining import Refinement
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


@dataclass(frozen=True)
class Weights:
    """A fitted model, before it is put on a scale of points."""

    intercept: Intercept
    # On the linear predictor, for each bin of each term. With classes, each has them all in turn.
    effects: list[Floats]
    design: Design | None = None  # None, like the solution, where nothing was fitted
    solution: Solution | None = None
    off_balance: float = 0.0  # the part of the intercept that balancing.py added

    @property
    def likeliest_intercept(self) -> Intercept:
        """That of the likelihood's maximum, before any off-balance correction."""
        return self.intercept - self.off_balance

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


def fit_as_counted(
    terms: Sequence[Term], risks: Sequence[Risks], sample: Sample, spec: Spec
) -> Predictor:
    """The quick fit, with the intercept that suits the table's counts, not the population."""
    fitted = _fit_sample(terms, risks, sample, spec, sample_rows(terms, sample), _ROUGH)
    parameters = fitted.solution.parameters
    return Predictor(fitted.design.intercept(parameters), fitted.design.effects(parameters))


def sample_weights(terms: Sequence[Term], sample: Sample, spec: Spec) -> Weights:
    """The quick fit, with the risks too from the sample alone."""
    risks = estimate_risks(terms, sample_counts(terms, sample), spec, sample.observation_weight)
    with blas_threads_for(terms):
        return fit_weights(terms, risks, sample, spec)


def naive_weights(risks: Sequence[Risks], sample: Sample) -> Weights:
    """Every weight is 1, and the intercept is that of the overall mean."""
    intercept = _overall_intercept(risks) + sample.to_population
    return Weights(intercept, [each.log_relative_risk for each in risks])


def weights_of_whole_sample(
    terms: Sequence[Term], risks: Sequence[Risks], sample: Sample, spec: Spec
) -> Weights:
    """The exact fit of a table that is its own sample."""
    tolerance = _PER_BIN if spec.method == "per-bin" else _EXACT
    fitted = _fit_sample(terms, risks, sample, spec, sample_rows(terms, sample), tolerance)
    return _balanced(_in_population(fitted, fitted.solution, sample), fitted.rows, risks, sample)


def first_guess(
    terms: Sequence[Term], risks: Sequence[Risks], sample: Sample, spec: Spec
) -> Predictor:
    """A model of the sample alone, whose residuals the pass that counts the levels can sum too."""
    rows = sample_rows(terms, sample)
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
        held_out = replace(leave_one_out(rows, terms), weights=row_weights)
        if spec.method == "per-bin":
            return LevelLikelihood(
                fitted.design, Indicators(held_out, [term.size for term in terms])
            )
        return _weight_likelihood(fitted.design, held_out)

    refinement = Refinement(fitted.design, rows, fitted.likelihood, reweighted, passes)
    solution, residuals = refinement.finish(fitted.solution, residuals)
    weights = _in_population(fitted, solution, sample, residuals)
    return _balanced(weights, rows, risks, sample, residuals)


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
    held_out = leave_one_out(rows, terms)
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


def leave_one_out(rows: Rows, terms: Sequence[Term]) -> Rows:
    """With each sampled row in its leave-one-out bins.

    Stand-ins, which follow them, stay where they are.
    """
    bins = [
        np.append(term.leave_one_out_bins, bins[len(term.bins) :]) if term.grouping else bins
        for term, bins in zip(terms, rows.bins)
    ]
    return replace(rows, bins=bins)


def _in_population(
    fitted: _SampleFit, solution: Solution, sample: Sample, residuals: Residuals | None = None
) -> Weights:
    """With the intercept of the classes in the population's proportions."""
    intercept = fitted.design.intercept(solution.parameters)
    effects = fitted.design.effects(solution.parameters)
    if not counts_classes_alike(sample.observation_weight):
        predictor = Predictor(intercept, effects)
        intercept = population_intercept(
            predictor, fitted.rows, sample.observation_weight, residuals
        )
        others = solution.parameters[fitted.design.predictors :]
        solution = replace(solution, parameters=np.append(intercept, others))
    return Weights(intercept, effects, fitted.design, solution)


def _balanced(
    weights: Weights,
    rows: Rows,
    risks: Sequence[Risks],
    sample: Sample,
    residuals: Residuals | None = None,
) -> Weights:
    """With the intercept under which a count's or an amount's total is the observed one."""
    model = Predictor(weights.intercept, weights.effects)
    shift = balancing_shift(model, rows, risks[0].counts, sample.observation_weight[0], residuals)
    return replace(weights, intercept=weights.intercept + shift, off_balance=shift)


def _overall_intercept(risks: Sequence[Risks]) -> Intercept:
    return risks[0].family.intercept(risks[0].counts.sum(axis=0))


def evidence_share(sample: Sample) -> float:
    """The information in the sample over that in the table, which for a class ratio goes as 1 /
    (1/n0 + 1/n1)."""
    sampled = np.bincount(sample.strata, sample.observations, len(sample.expansion))
    is_filled = sampled > 0
    sampled, expansion = sampled[is_filled], sample.expansion[is_filled]
    return float((1 / (sampled * expansion)).sum() / (1 / sampled).sum())
