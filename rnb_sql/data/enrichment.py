"""Recognise rows that were drawn like the enriched sample that a model was fitted on.

Such rows must be weighted to the base rate before they are measured. The population's own rows
must not be, since that would hide a change in their outcome rate.
"""

import math

from rnb_sql.data.outcome import Labelled, Totals, read_outcome, totals
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec

_STANDARD_ERRORS = 3.3  # chance passes this once in 1,000 times
# With the sample's odds nearer than this to the population's, drift could pass for enrichment.
_CLEAR_ODDS_RATIO = 3.0


def enriched_rows(card: Scorecard, table: Table, spec: Spec) -> Labelled | None:
    """The rows as `spec` reads them, if they have the outcome rate of the model's sample."""
    if card.training.sample_rate is None or card.spec.base_rate is None:
        return None
    try:
        rows, _ = read_outcome(table, spec, card.outcome)
    except RnbError:  # whoever needs the outcome reports what is wrong with it
        return None
    sizes = totals(rows)
    if not all(sizes.rows):
        return None
    sample, population = _logit(card.training.sample_rate), _logit(card.spec.base_rate)
    observed = math.log(sizes.weights[1] / sizes.weights[0])
    if sum(sizes.repeated_rows) == card.training.rows and abs(observed - sample) < 1e-8:
        return rows
    variance = _log_odds_variance(sizes)
    training_variance = variance * sum(sizes.repeated_rows) / card.training.rows
    is_like_sample = (observed - sample) ** 2 < _STANDARD_ERRORS**2 * (variance + training_variance)
    is_unlike_population = (observed - population) ** 2 > _STANDARD_ERRORS**2 * variance
    is_clear = abs(sample - population) >= math.log(_CLEAR_ODDS_RATIO)
    if is_like_sample and is_unlike_population and is_clear:
        return rows
    if is_unlike_population and abs(observed - sample) < abs(observed - population):
        notes.warning(
            "These rows have an outcome rate of %.2f%%, which is nearer to the %.2f%% of the "
            "model's enriched sample than to its base rate of %.2f%%. They are taken as they are. "
            "If they were drawn by their outcome too, the figures are not the population's, so "
            "give sampling weights with %s.",
            100 * sizes.weights[1] / sum(sizes.weights),
            100 * card.training.sample_rate,
            100 * card.spec.base_rate,
            option("weight"),
        )
    return None


def enriched_remark(card: Scorecard) -> str:
    """What a reader must know about figures on rows that `enriched_rows` recognised."""
    return (
        f"These rows have about the outcome rate of the sample that the model was fitted on, "
        f"{card.training.sample_rate:.2%}, so they are taken for such a sample and weighted to the "
        f"base rate of {card.spec.base_rate:.2%}."
    )


def _logit(rate: float) -> float:
    return math.log(rate / (1 - rate))


def _log_odds_variance(sizes: Totals) -> float:
    """One over each class's effective size, summed."""
    return sum(squares / weight**2 for weight, squares in zip(sizes.weights, sizes.squared_weights))
