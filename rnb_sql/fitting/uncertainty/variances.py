"""Give a fitted card the variances that its intervals are made of."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace as with_fields

from rnb_sql.fitting.assembly import columns_of
from rnb_sql.fitting.binning.tally import Floats, summed
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.uncertainty.levels import TermErrors, squared_misfits
from rnb_sql.fitting.uncertainty.priors import TINY
from rnb_sql.fitting.uncertainty.ranges import Ranges
from rnb_sql.fitting.uncertainty.rows import FittedRows, recalibration
from rnb_sql.fitting.weights import Weights, sample_rows
from rnb_sql.scorecard.card import Scorecard, Uncertainty
from rnb_sql.scorecard.intervals import KINDS_WITH_INTERVALS

_WEAK_PAIR = 4.0  # the parameters' worth of error in a pair that a search was too weak to find
# Levels whose variances differ by less than this share of a usual row's get one, for quicker SQL.
_ALIKE = 0.1


def with_uncertainty(
    card: Scorecard, terms: Sequence[Term], weights: Weights, sample: Sample
) -> Scorecard:
    """The card with what its intervals need, if such a model has them."""
    if card.outcome.kind not in KINDS_WITH_INTERVALS or card.vocabularies():
        return card
    total_effect = sample_rows(terms, sample).linear_predictor(0.0, weights.effects)
    start = float(weights.likeliest_intercept + sample.intercept_shift)
    shift, slope = 0.0, 1.0
    if card.spec.method == "naive":
        shift, slope = recalibration(sample, start, total_effect)
    fit = FittedRows(sample, start + shift + slope * total_effect)

    errors = _squared_errors(terms, weights, slope, fit, card.spec.method == "per-bin")
    shares = {
        columns_of(term): summed(term.bins, sample.table_weights, term.size)
        / sample.table_weights.sum()
        for term in terms
    }
    usual = {name: float(shares[name] @ errors[name]) for name in errors}
    tolerance = _ALIKE * (sum(usual.values()) + fit.intercept_variance)

    fitted = dict(zip(errors, weights.effects))
    features = []
    for feature in card.features:
        name = columns_of(feature)
        # Points differ from the fitted effects where they are rounded, or set by a rule.
        imposed = slope * (np.array(feature.bin_points()) / card.scale.factor - fitted[name])
        variances = _merged(errors[name] + imposed**2, shares[name], tolerance)
        features.append(with_fields(feature, variances=tuple(map(_rounded, variances))))
        del usual[name]
    # Rounding and the off-balance correction move every row from the likelihood's maximum.
    rounding = card.scale.log_odds(card.initial_score) - card.intercept
    shared = fit.intercept_variance + (rounding + weights.off_balance) ** 2
    # A feature that was left out for want of points may still have a small effect.
    shared += sum(usual.values())
    if card.spec.pairs and all(len(term.binnings) == 1 for term in terms):
        shared += _WEAK_PAIR * fit.intercept_variance
    uncertainty = Uncertainty(_rounded(shared), round(shift, 4), round(slope, 4))
    training = with_fields(card.training, uncertainty=uncertainty)
    return with_fields(card, features=tuple(features), training=training)


def _squared_errors(
    terms: Sequence[Term], weights: Weights, slope: float, fit: FittedRows, is_per_bin: bool
) -> dict[tuple[str, ...], Floats]:
    """What to expect in each bin of each term, by the term's columns."""
    blocks = weights.design.blocks if weights.design and is_per_bin else None
    parts = [
        TermErrors(term, slope * effects, fit, blocks[place] if blocks else None)
        for place, (term, effects) in enumerate(zip(terms, weights.effects))
    ]
    codes = {term.name: term.codes for term in terms if term.codes is not None}
    errors = {}
    for part, misfit in zip(parts, squared_misfits(parts, fit)):
        ranges = Ranges(part.term, part.effects, fit, bool(part.is_smoothed.any()))
        of_levels = part.by_bin(part.sampling_variance + misfit)
        errors[columns_of(part.term)] = of_levels + ranges.missed(codes)
    return errors


def _merged(variances: Floats, shares: Floats, tolerance: float) -> Floats:
    """With each run of variances that are nearly alike replaced by its mean."""
    merged = variances.copy()
    order = np.argsort(variances, kind="stable")
    rising, start = variances[order], 0
    while start < len(order):
        limit = rising[start] * (1 + 2 * _ALIKE) + 2 * tolerance
        end = int(np.searchsorted(rising, limit, side="right"))
        run = order[start:end]
        merged[run] = np.average(variances[run], weights=shares[run] + TINY)
        start = end
    return merged


def _rounded(variance: float) -> float:
    return float(f"{variance:.3g}")
