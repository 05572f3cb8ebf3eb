"""How much evidence the rows hold, given their sampling weights and their ids.

Weights are scaled to Kish's effective sample size within each class, because a log relative risk
compares the two classes' distributions, and a class that was sampled whole loses nothing by the
other being thinned. What a column's levels lose beyond that, mostly because the rows of one id
resemble each other, is its design effect.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rnb_sql.data.outcome import Totals
from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.scorecard.card import Outcome

if TYPE_CHECKING:
    from rnb_sql.fitting.sample import Sample

# Over more cells than this, the spread of their design effects hardly matters
_MAX_DENSE_CELLS = 32


class Worth(NamedTuple):
    """What sampled rows are worth. The last two are for each stratum."""

    observations: Floats  # of each row, as evidence
    table_weights: Floats  # of each row, in the population's proportions
    observation_weight: Floats  # the row weight that the table's counts take for one observation
    population: Floats  # the table's row weight that an observation of the sample stands for


def worth_of_rows(
    strata: Ints,
    row_weights: Floats,
    totals: Totals,
    is_whole: bool,
    by_class: bool,
    plain: bool,
    efficiency: float = 1.0,
) -> Worth:
    """Classes, such as yes and no, are counted `by_class`, with an effective size for each.

    Otherwise the rows share one effective size, which is multiplied by their sampling `efficiency`.
    """
    weights, squares = np.array(totals.weights), np.array(totals.squared_weights)
    common = float(steady(squares.sum() / weights.sum() / efficiency))
    per_observation = steady(squares / weights) if by_class else np.full(len(weights), common)
    if by_class and len(weights) == 2:
        # One weight for both classes, under which a log odds ratio has its true variance
        common = float(steady(np.average(per_observation, weights=1 / weights)))
    observations = np.maximum(np.round(row_weights / per_observation[strata], 9), 1e-9)
    population = per_observation
    if not is_whole:
        sampled = summed(strata, row_weights, len(weights))
        growth = np.divide(weights, sampled, out=np.ones(len(weights)), where=sampled > 0)
        population = population * steady(growth)
    return Worth(
        observations,
        table_weights=observations * population[strata] / common,
        observation_weight=np.full(len(weights), common) if plain else per_observation,
        population=population,
    )


def effective_size(totals: Totals) -> float:
    """Kish's effective sample size of all the rows together."""
    return float(steady(sum(totals.weights) ** 2 / sum(totals.squared_weights)))


def sampling_efficiency(totals: Totals, outcome: Outcome) -> float:
    """How many times more the rows say about the outcome than their effective size suggests.

    Kish's size takes the weights to be unrelated to the outcome. If the common class was thinned,
    the heavy weights are on the rows that carry little of the outcome's variance.
    """
    totals = totals.at_risk or totals
    weights, squares = np.array(totals.weights), np.array(totals.squared_weights)
    positive = outcome.classes.index(outcome.positive[0]) if outcome.classes else 1
    is_positive = np.arange(len(weights)) == positive
    positives, negatives = weights[is_positive].sum(), weights[~is_positive].sum()
    if not positives or not negatives:
        return 1.0
    rate = positives / weights.sum()
    # The negatives' share of the variance. For a count or an amount it is a Poisson's zeros'.
    share = (1 - rate) * np.log(weights.sum() / negatives) if outcome.distribution else rate
    positive_weight = squares[is_positive].sum() / positives
    negative_weight = squares[~is_positive].sum() / negatives
    by_rows = rate * positive_weight + (1 - rate) * negative_weight
    by_variance = (1 - share) * positive_weight + share * negative_weight
    return float(f"{by_rows / by_variance:.6g}")


def steady(sums: Floats | float) -> Floats:
    """Without the last digits, which depend on the order in which an engine added the rows."""
    return np.asarray(np.vectorize(lambda value: float(f"{value:.10g}"))(sums))


@dataclass(frozen=True)
class Clustering:
    """Rao and Scott's corrections to a test across cells, for rows that share an id."""

    design_effect: float = 1.0  # the variance with ids as the units, over that of independent rows
    # How much the design effect differs between contrasts: it divides the degrees of freedom
    unevenness: float = 1.0
    ids: float = np.inf


def design_effect(cells: Ints, sample: "Sample") -> float:
    """How many of the sample's observations are worth one independent one, for comparing the
    outcome across cells."""
    if sample.is_simple:
        return 1.0
    weights, squares = (
        summed(cells, sample.observations, 0),
        summed(cells, sample.squared_observations, 0),
    )
    filled = weights > 0
    if filled.sum() < 2:
        return 1.0
    # Kish's size is an average over the rows. Small cells count most, and may have heavier weights
    # than the rest.
    from_weights = np.average(
        squares[filled] / weights[filled], weights=1 - weights[filled] / weights.sum()
    )
    parts = [
        (share, clustering(cells, fitted, rows))
        for share, rows, fitted in sample.by_predictor(sample.overall_mean)
    ]
    shares, effects = zip(*((share, part.design_effect) for share, part in parts))
    ids = Clustering(float(np.average(effects, weights=shares)), ids=parts[0][1].ids)
    # From a handful of ids, chance alone gives a design effect well above 1.
    chance = 1 + 2 * (2 / max((ids.ids - 1) * (filled.sum() - 1), 1)) ** 0.5
    from_ids = ids.design_effect if ids.design_effect > chance else 1.0
    return round(max(float(from_weights), 1.0) * from_ids, 6)


def clustering(cells: Ints, fitted: Floats, sample: "Sample") -> Clustering:
    """From the residuals of one predictor's `fitted` means, summed for each id within each cell."""
    if sample.ids is None:
        return Clustering()
    cell_count = int(cells.max()) + 1
    visits, visit = np.unique(sample.ids * cell_count + cells, return_inverse=True)
    visit_id, visit_cell = np.divmod(visits, cell_count)
    variance = sample.family.information(fitted)
    information = np.maximum(summed(cells, sample.observations * variance, cell_count), 1e-300)
    spread = np.sqrt(
        np.maximum(summed(cells, sample.squared_observations * variance, cell_count), 1e-300)
    )

    # A cell's real effect is no sign of clustering, so it is fitted first, and each id's leverage
    # allowed for.
    # A cell that one id has to itself keeps its residuals.
    errors = sample.family.gradient(sample.y, fitted)
    leverage = (summed(visit, sample.observations * variance, 0) / information[visit_cell])[visit]
    cell_effect = summed(cells, sample.observations * errors, cell_count) / information
    adjusted = (errors - cell_effect[cells] * variance) / np.sqrt(np.maximum(1 - leverage, 1e-9))
    residuals = np.where(leverage > 0.99, errors, adjusted) / spread[cells]

    # What shifts all cells alike is the intercept's, and no contrast between them.
    intercept = information / spread / np.linalg.norm(information / spread)
    by_visit = summed(visit, sample.observations * residuals, 0)
    along_intercept = summed(visit_id, by_visit * intercept[visit_cell], 0)
    by_id = summed(visit_id, by_visit**2, 0) - along_intercept**2
    if_independent = float(
        sample.squared_observations @ (residuals**2 * (1 - intercept[cells] ** 2))
    )
    # Cells that separate the classes leave no residual to judge by.
    if if_independent < 1e-9:
        return Clustering(sample.rows_per_id, 1.0, len(by_id))
    unevenness = 1.0
    if 2 < cell_count <= _MAX_DENSE_CELLS:
        contrasts = -np.outer(along_intercept, intercept)
        contrasts[visit_id, visit_cell] += by_visit
        unevenness = _unevenness(contrasts, int(np.count_nonzero(np.bincount(cells))) - 1)
    return Clustering(max(float(by_id.sum()) / if_independent, 1.0), unevenness, len(by_id))


def id_correlation(bins: Ints, sample: "Sample") -> float:
    """The intraclass correlation of the levels: 1 if an id's rows always share one, and 0 if only
    by chance."""
    shares = summed(bins, sample.table_weights, 0) / sample.table_weights.sum()
    contrasts = np.count_nonzero(shares) - 1
    if sample.ids is None or not contrasts:
        return 1.0
    weights, shares = sample.table_weights, np.maximum(shares, 1e-300)
    visits, visit = np.unique(sample.ids * len(shares) + bins, return_inverse=True)
    all_pairs = (summed(sample.ids, weights, 0) ** 2).sum() - (weights**2).sum()
    within_levels = (summed(visit, weights, 0) ** 2 / shares[visits % len(shares)]).sum()
    agreeing = within_levels - weights**2 @ (1 / shares[bins])  # less each row with itself
    return round(float(np.clip((agreeing / max(all_pairs, 1e-300) - 1) / contrasts, 0, 1)), 4)


def _unevenness(contrasts: Floats, freedom: int) -> float:
    """One plus the squared coefficient of variation of the eigenvalues of the ids' covariance
    matrix."""
    sizes = (contrasts**2).sum(axis=1)
    own_products = (sizes**2).sum()  # of each id with itself, which would bias both sums
    squared_trace = sizes.sum() ** 2 - own_products
    trace_of_square = ((contrasts.T @ contrasts) ** 2).sum() - own_products
    return float(
        np.clip(freedom * trace_of_square / max(squared_trace, 1e-300), 1, max(freedom, 1))
    )
