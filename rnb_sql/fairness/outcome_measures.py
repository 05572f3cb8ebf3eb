"""What an audit compares between groups, for each kind of outcome that is not yes or no."""

import math
from typing import Literal, NamedTuple

from rnb_sql.evaluation.outcomes.amounts import ERROR
from rnb_sql.evaluation.outcomes.predicted import indicator, numbered, while_at_risk
from rnb_sql.evaluation.outcomes.ratios import Measured, Ratio
from rnb_sql.evaluation.outcomes.results import AmountEvaluation, OutcomeEvaluation
from rnb_sql.evaluation.outcomes.times import squared_error
from rnb_sql.evaluation.ranking import Z_95
from rnb_sql.fairness.intervals import Estimate, Rate
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql.dialect import Sql, fill

_LARGEST_LOG_MARGIN = 100.0


class Definition(NamedTuple):
    """A measure of the predicted rows."""

    meaning: str
    ratio: Ratio
    # "share" is of rows that are each 0 or 1, and "size" is anything else that cannot be negative.
    values: Literal["share", "size", "signed"]

    def estimate(self, measured: Measured) -> Estimate | None:
        """Its 95% interval: Wilson's for a share, and for a size one on the log scale."""
        value, error, observations = measured
        if self.values == "share":
            return Rate(value, observations).estimate()
        if error is None:
            return None
        if self.values == "signed":
            return Estimate(value, value - Z_95 * error, value + Z_95 * error)
        if not value:  # rows that are all 0 show nothing of how they might vary
            return None
        factor = math.exp(min(Z_95 * error / value, _LARGEST_LOG_MARGIN))
        return Estimate(value, value / factor, value * factor)


def of_predictions(card: Scorecard) -> dict[str, Definition]:
    """The measures that need no outcome."""
    outcome = card.outcome
    if outcome.classes:
        return {
            f"predicted_{name}": Definition(
                f"The share of rows whose predicted class is {name}",
                Ratio(indicator(f"s.chosen = {place}")),
                "share",
            )
            for place, name in enumerate(outcome.classes)
        }
    if outcome.periods:
        meaning = f"The mean probability of the event by period {outcome.period_names[-1]}"
        by_last_period = numbered("probability", len(outcome.periods))[-1]
        return {"prediction": Definition(meaning, Ratio(by_last_period), "size")}
    unit = f", for one unit of {card.spec.exposure}" if card.spec.exposure else ""
    values: Literal["size", "signed"] = "signed" if outcome.distribution == "normal" else "size"
    return {"prediction": Definition(f"The mean prediction{unit}", Ratio(Sql("s.rate")), values)}


def of_errors(evaluation: OutcomeEvaluation, card: Scorecard) -> dict[str, Definition]:
    """The measures that compare the predictions with the outcome."""
    outcome, observed = card.outcome, Sql("s.y")
    if outcome.classes:
        meaning = "The share of rows whose class is predicted rightly"
        return {
            "accuracy": Definition(meaning, Ratio(indicator("s.chosen = s.y")), "share"),
            "log_loss": Definition("The log loss", Ratio(Sql("(s.deviance / 2)")), "size"),
        }
    if outcome.periods:
        hazards = numbered("hazard", len(outcome.periods))
        squared_errors = [squared_error(place) for place in range(len(hazards))]
        return {
            "observed_to_predicted": Definition(
                "The events over those predicted while the rows were at risk",
                Ratio(observed, while_at_risk(hazards)),
                "size",
            ),
            "brier": Definition(
                "The mean squared error of the hazard, in a period at risk",
                Ratio(while_at_risk(squared_errors), Sql("s.at_risk")),
                "size",
            ),
        }
    measures = {}
    if isinstance(evaluation, AmountEvaluation) and evaluation.observed_to_predicted is not None:
        measures["observed_to_predicted"] = Definition(
            "The total observed over the total predicted",
            Ratio(observed, Sql("s.prediction")),
            "size",
        )
    return measures | {
        "mean_error": Definition("The mean of predicted less observed", Ratio(ERROR), "signed"),
        "mae": Definition("The mean absolute error", Ratio(fill("ABS({})", ERROR)), "size"),
    }
