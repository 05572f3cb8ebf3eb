"""P-values that allow for the levels and cuts having been estimated from the same outcomes.

The regression's own test would count one degree of freedom for a term. Here the residuals of the
model without the term are tested across cells that were chosen without the outcome, with a degree
of freedom for each cell.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.design import Design
from rnb_sql.fitting.likelihood import DESIGN_CELLS
from rnb_sql.fitting.loading import special
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.sample_size import clustering
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import Weights
from rnb_sql.sql.expressions import chunks

_BEYOND_DOUBT = 1e-12
_MODELS_AT_ONCE = 250
# On a large table the two tests see different rows, so the second gets a tenth of the level
_SECOND_LOOK = 10


def p_values(terms: Sequence[Term], weights: Weights, sample: Sample) -> list[float]:
    """For each term, whether it adds to the others."""
    if weights.design is None or weights.solution is None:
        return [cell_test(term.cells, sample.overall_mean, sample).p_value for term in terms]
    design = weights.design
    parameters, covariance = weights.solution.parameters, weights.solution.covariance
    of_terms, without = [], {}
    for place, term in enumerate(terms):
        own = design.of_term(place)
        pull: np.ndarray = np.zeros(0)
        if len(own):
            pull = np.linalg.lstsq(covariance[np.ix_(own, own)], parameters[own])[0]
        # The Wald statistic on all rows, given a degree of freedom for every cell that was
        # searched, errs high.
        wald = max(float(parameters[own] @ pull), 0.0) / term.design_effect
        freedom = max(term.searched - 1, 1) * sample.family.freedom
        cautious = float(special.chdtrc(freedom, wald))
        cautious *= 1 if sample.is_whole else _SECOND_LOOK
        if design.centre[own].any():  # a weight pulled away from 0 proves nothing
            cautious = 1.0
        # The test below allows for weights and ids more exactly.
        if sample.is_whole and not sample.is_simple:
            cautious = 1.0
        if cautious > _BEYOND_DOUBT:
            without[place] = parameters - covariance[:, own] @ pull
        of_terms.append(cautious)
    for places in chunks(list(without), _MODELS_AT_ONCE // design.predictors):
        models = np.array([without[place] for place in places])
        models[:, : design.predictors] += sample.intercept_shift
        for place, of_others in zip(places, _linear_predictors(design, terms, models)):
            test = cell_test(terms[place].cells, sample.family.mean(of_others), sample)
            of_terms[place] = min(of_terms[place], test.p_value)
    return of_terms


def _linear_predictors(design: Design, terms: Sequence[Term], models: Floats) -> Floats:
    """Of each sampled row, under each row of parameters."""
    if design.predictors > 1:
        classes = map(design.of_predictor, range(design.predictors))
        by_class = [_linear_predictors(own, terms, models[:, places]) for own, places in classes]
        return np.stack(by_class, axis=1)
    step = DESIGN_CELLS // models.shape[1]
    batches = (
        design.columns([term.leave_one_out_bins[start : start + step] for term in terms])
        for start in range(0, len(terms[0].bins), step)
    )
    return np.hstack([models @ columns.T for columns in batches])


class CellTest(NamedTuple):
    """A chi-squared test across cells."""

    freedom: float
    statistic: float
    p_value: float


def cell_test(cells: Ints, fitted: Floats, sample: Sample) -> CellTest:
    """A score test of whether the residuals differ between the cells, allowing for sampling weights
    and for ids."""
    return cell_tests([cells], fitted, sample)[0]


def cell_tests(partitions: Sequence[Ints], fitted: Floats, sample: Sample) -> list[CellTest]:
    """The same for several partitions of the rows, which share most of the work."""
    shares, by_predictor = [], []
    for share, rows, means in sample.by_predictor(fitted):
        moments = _moments(means, rows)
        shares.append(share)
        by_predictor.append([_test_of_one_predictor(cells, moments, rows) for cells in partitions])
    if len(by_predictor) == 1:
        return by_predictor[0]
    tests = []
    for of_classes in zip(*by_predictor):
        freedom = sum(share * test.freedom for share, test in zip(shares, of_classes))
        statistic = sum(share * test.statistic for share, test in zip(shares, of_classes))
        tests.append(CellTest(freedom, statistic, float(special.chdtrc(freedom, statistic))))
    return tests


class _Moments(NamedTuple):
    """Of each row's weighted residual, under one linear predictor's means."""

    fitted: Floats
    information: Floats
    residuals: Floats
    variances: Floats
    fourth_cumulants: Floats
    dispersion: float  # of all the rows: their squared residuals over what the model expects


def _moments(fitted: Floats, sample: Sample) -> _Moments:
    family = sample.family
    errors, variance = family.gradient(sample.y, fitted), family.information(fitted)
    weights, squares = sample.observations, sample.squared_observations
    fourth_powers = squares**2 / (sample.frequencies * sample.exposures)
    information = weights * variance
    return _Moments(
        fitted,
        information,
        residuals=weights * errors,
        variances=squares * variance,
        fourth_cumulants=fourth_powers * family.fourth_cumulant(fitted),
        dispersion=float(weights @ (errors**2 * sample.exposures) / information.sum()),
    )


def _test_of_one_predictor(cells: Ints, moments: _Moments, sample: Sample) -> CellTest:
    information = summed(cells, moments.information, 0)
    filled = information > 0
    freedom = float(filled.sum() - 1)
    if not freedom:
        return CellTest(1.0, 0.0, 1.0)
    parts = (moments.residuals, moments.variances, moments.fourth_cumulants)
    residuals, variances, cumulants = (summed(cells, part, 0)[filled] for part in parts)
    information = information[filled]
    intercept_score = (residuals * information / variances).sum()
    intercept_part = intercept_score**2 / (information**2 / variances).sum()
    statistic = max(float((residuals**2 / variances).sum() - intercept_part), 0.0)

    # A model that is too sure of itself, as an unpenalised weighted one can be, understates every
    # variance.
    statistic /= max(moments.dispersion, 1.0)

    # Satterthwaite's scaling gives the statistic its true variance, which sparse cells and ids both
    # change.
    ids = clustering(cells, moments.fitted, sample)
    excess = float(np.minimum(cumulants / variances**2 * ids.design_effect, 20).sum())
    scale = max(ids.unevenness + excess / (2 * freedom), 0.1)
    freedom, statistic = freedom / scale, statistic / scale / ids.design_effect
    if sample.ids is None:
        return CellTest(freedom, statistic, float(special.chdtrc(freedom, statistic)))
    # The design effect is itself an estimate, from so many ids.
    estimated_on = max(ids.ids - 1 - freedom, 1) * max(freedom, 1)
    return CellTest(
        freedom, statistic, float(special.fdtrc(freedom, estimated_on, statistic / freedom))
    )
