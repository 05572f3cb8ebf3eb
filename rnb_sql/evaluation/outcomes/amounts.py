"""The figures of a count or an amount."""

import math
from collections.abc import Sequence
from typing import Any

from rnb_sql.evaluation.cells import ratio
from rnb_sql.evaluation.outcomes.deviance import deviance, deviance_sql
from rnb_sql.evaluation.outcomes.ordering import Contrast, Ordered, Ordering
from rnb_sql.evaluation.outcomes.predicted import Predicted, indicator
from rnb_sql.evaluation.outcomes.results import AmountFigures
from rnb_sql.evaluation.outcomes.totals import Totals, add_up
from rnb_sql.scorecard.card import Distribution, Scorecard
from rnb_sql.sql.dialect import Sql, fill

ERROR = Sql("(s.prediction - s.y)")
_OBSERVED_RATE = Sql("(s.y / s.exposed)")
_ROUNDING = 1e-11  # of a difference between two sums


def totals(predicted: Predicted) -> Totals:
    """The sums of the outcomes, the predictions and their errors."""
    dialect, card = predicted.table.dialect, predicted.card
    initial_rate = fill("({})", dialect.literal(_initial_rate(card)))
    initial_deviance = deviance_sql(dialect, _distribution(card), _OBSERVED_RATE, initial_rate)
    terms = {
        "observed": Sql("s.y"),
        "predicted": Sql("s.prediction"),
        "exposure": Sql("s.exposed"),
        "absolute_error": fill("ABS({})", ERROR),
        "squared_error": fill("{0} * {0}", ERROR),
        "negative": indicator("s.y < 0"),
        "initial_deviance": fill("s.exposed * {}", initial_deviance),
    }
    return add_up(predicted, (), terms)


def ordering(_card: Scorecard) -> Ordering:
    """The Lorenz curves of the model, and of one that knew each outcome."""
    exposure = Sql("s.exposed")
    return Ordering([Sql("s.rate"), _OBSERVED_RATE], lambda _: [(Sql("s.y"), exposure)], exposure)


def figures(
    card: Scorecard, sums: Totals, orders: Sequence[Ordered], **group: Any
) -> AmountFigures:
    """Of one group, from its sums and its rows in order."""
    by_prediction, by_outcome = orders
    # A share of a total means nothing where amounts can cancel.
    has_shares = not sums["negative"] and _distribution(card) != "normal"
    all_pairs = sums["observed"] * sums["exposure"]
    lead, best_lead = (_lead_over_chance(order) for order in orders)
    can_be_ordered = by_outcome.parts[-1].low < by_outcome.parts[0].high
    return AmountFigures(
        **group,
        **sums.deviances(_null_deviance(card, sums)),
        distribution=_distribution(card),
        exposure=sums["exposure"] if card.spec.exposure else None,
        mean_observed=sums["observed"] / sums["exposure"],
        mean_predicted=sums["predicted"] / sums["exposure"],
        observed_to_predicted=ratio(sums["observed"], sums["predicted"]) if has_shares else None,
        mae=sums.mean("absolute_error"),
        rmse=math.sqrt(sums.mean("squared_error")),
        gini=ratio(lead, all_pairs) if has_shares else None,
        normalised_gini=ratio(lead, best_lead) if can_be_ordered else None,
        bands=by_prediction.bands(_observed_rate, has_shares),
    )


def remarks(card: Scorecard, sums: Totals) -> list[str]:
    """What a reader must know about the figures of these rows."""
    sentences = []
    if card.spec.exposure:
        sentences.append(f"Means and bands are for one unit of {card.spec.exposure}.")
    if sums["without_deviance"]:
        values = "0 or less" if _distribution(card) == "gamma" else "negative"
        sentences.append(
            f"The outcome is {values} in {100 * sums.mean('without_deviance'):.2g}% of the rows, "
            f"which the model's {_distribution(card)} distribution cannot give, so the deviance is "
            "undefined. If such rows belong here, fit a new model on rows that include them."
        )
    return sentences


def _distribution(card: Scorecard) -> Distribution:
    assert card.outcome.distribution
    return card.outcome.distribution


def _initial_rate(card: Scorecard) -> float:
    """What the model predicts without evidence."""
    return card.initial_score if _distribution(card) == "normal" else math.exp(card.intercept)


def _null_deviance(card: Scorecard, sums: Totals) -> float | None:
    """The deviance about the rows' own mean rate.

    That about any other rate exceeds it by the deviance of the mean, as for a sum of squares, so
    the mean need not be known before the rows are read.
    """
    if sums["without_deviance"]:
        return None
    mean_rate = sums["observed"] / sums["exposure"]
    excess = sums["exposure"] * deviance(_distribution(card), mean_rate, _initial_rate(card))
    null_deviance = sums["initial_deviance"] - excess
    return null_deviance if null_deviance > _ROUNDING * excess else 0.0


def _lead_over_chance(order: Ordered) -> float:
    """The Gini coefficient, times the total outcome and the total exposure."""
    ((outcome, exposure, ordered_pairs),) = order.contrasts
    return 2 * ordered_pairs - outcome * exposure


def _observed_rate(contrasts: Sequence[Contrast]) -> float:
    ((outcome, exposure, _),) = contrasts
    return outcome / exposure
