"""The evidence that the weights are fitted on: one-way, or adjusted for the other features."""

from collections.abc import Sequence

import numpy as np

from rnb_sql.fitting.adjusting import adjusted_sums, is_adjusted
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.passes import Predictor, Residuals
from rnb_sql.fitting.risks import Risks, estimate_risks
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import fit_as_counted, leave_one_out, sample_rows
from rnb_sql.scorecard.spec import Spec

_ADJUSTING_ROUNDS = 3  # more change little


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
    observation_weight = sample.observation_weight
    if not is_adjusted(spec):
        return estimate_risks(terms, counts, spec, observation_weight)
    if first:
        adjusted = adjusted_sums(terms, counts, first)
        return estimate_risks(terms, counts, spec, observation_weight, adjusted)
    risks = estimate_risks(terms, counts, spec, observation_weight)
    rows = leave_one_out(sample_rows(terms, sample), terms)
    for _ in range(_ADJUSTING_ROUNDS):
        latest = fit_as_counted(terms, risks, sample, spec)
        risks = risks_of(terms, counts, sample, spec, _residuals_of(latest, rows))
    return risks


def _residuals_of(model: Predictor, rows: Rows) -> Residuals:
    """What a pass would find, of rows in memory."""
    by_row = rows.family.information(rows.fitted(model.intercept, model.effects), rows.weights)
    residuals = rows.residuals(model.intercept, model.effects)
    return Residuals(model, residuals, rows.by_bin(by_row, model.effects), np.zeros(0))
