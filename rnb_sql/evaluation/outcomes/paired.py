"""Two models of one outcome on the same rows: the difference in their deviance."""

from rnb_sql.errors import RnbError, listing
from rnb_sql.evaluation.incumbent import Incumbent
from rnb_sql.evaluation.outcomes.predicted import OTHER_DEVIANCE, Predicted, indicator
from rnb_sql.evaluation.outcomes.ratios import Ratio, measure_ratios
from rnb_sql.evaluation.outcomes.results import OutcomeAgainst
from rnb_sql.evaluation.outcomes.totals import explained
from rnb_sql.evaluation.ranking import Z_95
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.outcome_options import KIND_IN_WORDS
from rnb_sql.scorecard.version import model_version
from rnb_sql.sql.dialect import fill

_ROUNDING = 1e-12  # of the deviance: two models that differ by less agree


def require_suitable(card: Scorecard, incumbent: Incumbent) -> None:
    """Refuse an incumbent, or an option about one, that the model's kind of outcome cannot take."""
    if incumbent.card:
        require_comparable(card, incumbent.card)
    if incumbent.column and (card.outcome.classes or card.outcome.periods):
        raise RnbError(
            f"One column cannot predict {KIND_IN_WORDS[card.outcome.kind]}, so compare with a "
            f"model, through {option('against')}."
        )
    if incumbent.direction is not None:
        card.require_binary(option("against_direction"))
    if incumbent.approve is not None:
        card.require_binary(option("approve"))


def require_comparable(card: Scorecard, other: Scorecard) -> None:
    """Refuse two models whose deviances are not of the same thing."""
    own, others = card.outcome, other.outcome
    if own.kind != others.kind:
        raise RnbError(
            f"This model predicts {KIND_IN_WORDS[own.kind]} and the other "
            f"{KIND_IN_WORDS[others.kind]}, so they cannot be compared."
        )
    for what, names, other_names in (
        ("classes", own.classes, others.classes),
        ("periods", own.period_names, others.period_names),
    ):
        if names != other_names:
            raise RnbError(
                f"This model's {what} are {listing(names)} and the other's are "
                f"{listing(other_names)}, so they cannot be compared."
            )


def paired_deviance(
    predicted: Predicted, other: Scorecard | str, null_deviance: float | None = None
) -> OutcomeAgainst:
    """The rows were predicted with `other` beside their own model."""
    gap = fill("(s.deviance - s.{})", OTHER_DEVIANCE)
    ratios = {
        "other": Ratio(fill("COALESCE(s.{}, 0)", OTHER_DEVIANCE)),
        "gap": Ratio(fill("COALESCE({}, 0)", gap)),
        "undefined": Ratio(indicator(f"{gap} IS NULL")),
    }
    (everyone,) = measure_ratios(predicted, ratios, by_group=False).values()
    if share := everyone.measured["undefined"].value:
        raise RnbError(
            f"The models cannot be compared, since the {predicted.card.outcome.distribution} "
            f"deviance is undefined in {100 * share:.2g}% of the rows. There the outcome is one "
            "that this distribution cannot give, or the other model predicts nothing above 0."
        )
    other_deviance = everyone.measured["other"].value
    difference, error, _ = everyone.measured["gap"]
    if error is not None and abs(difference) + error < _ROUNDING * other_deviance:
        difference = error = 0.0
    return OutcomeAgainst(
        name=other if isinstance(other, str) else f"model {model_version(other)}",
        mean_deviance=other_deviance,
        deviance_explained=explained(other_deviance, null_deviance),
        deviance_difference=difference,
        low=None if error is None else difference - Z_95 * error,
        high=None if error is None else difference + Z_95 * error,
    )
