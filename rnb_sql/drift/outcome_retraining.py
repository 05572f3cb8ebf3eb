"""Whether a refitted model of classes, a count, an amount or a time to event is surely worse."""

from collections.abc import Sequence
from dataclasses import replace

from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.drift.experience import Evidence
from rnb_sql.drift.strength import strength
from rnb_sql.drift.tallies import tallies_of, tally_sums
from rnb_sql.drift.verdicts import GINI_KEPT
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcomes.measure import measure_outcome
from rnb_sql.evaluation.outcomes.paired import paired_deviance
from rnb_sql.evaluation.outcomes.predicted import predict
from rnb_sql.evaluation.outcomes.results import OutcomeAgainst, OutcomeEvaluation
from rnb_sql.fitting.sample_size import effective_size, sampling_efficiency
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.points_text import amount_text
from rnb_sql.scoring.novelty import rows_per_id

_OTHER_UNIT = 5  # times too large or too small, as no real change is from one fit to the next
# A leak makes the model so much stronger, and leaves under this share of the deviance. Knowing
# only whether something happened leaves more: when it did, or how much it cost.
_STRENGTH_OF_LEAK = 1.25
_LEFT_BY_LEAK, _LEFT_BY_PARTIAL_LEAK = 0.2, 2 / 3
_ROWS_FOR_LEAK = 60


def measured_before(earlier: Scorecard, rows: Labelled) -> tuple[OutcomeEvaluation, list[Evidence]]:
    """The earlier model's figures on the rows, and the evidence of each of its cards."""
    with predict(earlier, rows, Grouping()).held() as held:
        figures, sums = measure_outcome(held, "other"), tally_sums(held)
    sizes = totals(rows)
    observations = effective_size(sizes) / rows_per_id(earlier)
    return figures, [
        Evidence(each, figures.weight, observations * sampling_efficiency(sizes, each.card.outcome))
        for each in tallies_of(earlier, sums)
    ]


def measured_after(
    refitted: Scorecard, rival: Scorecard | None, rows: Labelled
) -> OutcomeEvaluation:
    """The new model's figures on the rows, with its paired difference from any rival."""
    with predict(refitted, rows, Grouping(), rival).held() as held:
        figures = measure_outcome(held, "other")
        against = paired_deviance(held, rival, figures.null_deviance) if rival else None
    return replace(figures, against=against)


def beaten_by_earlier(against: OutcomeAgainst | None) -> list[str]:
    """Whether the earlier model's deviance is lower beyond chance, in words."""
    if against is None or against.low is None or against.low <= 0:
        return []
    return [
        f"Its mean deviance is {amount_text(against.deviance_difference)} higher than the earlier "
        f"model's (95% interval {amount_text(against.low)} to {amount_text(against.high)})."
    ]


def reversed_outcomes(earlier: Sequence[Evidence]) -> list[str]:
    """If values were swapped, the new model beats the earlier one by learning the mistake."""
    backwards = [each.tally.card for each in earlier if each.lift_interval[1] < 0]
    if not backwards:
        return []
    outcome = backwards[0].outcome
    which = f" for the class {outcome.positive[0]}" if outcome.classes else ""
    return [
        f"The earlier model ranks these rows backwards{which}. "
        "Check that the outcome's values have not been swapped or had their sign changed."
    ]


def changed_unit(earlier: Sequence[Evidence]) -> list[str]:
    """The new model would also win by learning cents for dollars, or months for years."""
    evidence, tally = earlier[0], earlier[0].tally
    card = tally.card
    if card.outcome.distribution is None or card.method == "naive":
        return []
    if card.outcome.distribution == "normal":  # a smaller unit shows as a lost ranking
        is_changed = evidence.lift_interval[0] > _OTHER_UNIT
        finding = f"vary over {_OTHER_UNIT} times as much with the earlier score as it predicts"
    else:
        margin = evidence.margin(tally.variance)
        is_larger = tally.observed - margin > tally.predicted * _OTHER_UNIT
        is_changed = is_larger or tally.observed + margin < tally.predicted / _OTHER_UNIT
        ratio = tally.observed / tally.predicted
        finding = f"are {ratio:.3g} times what the earlier model predicts"
    if not is_changed:
        return []
    columns = " or ".join(filter(None, (card.spec.target, card.spec.exposure)))
    return [f"The outcomes {finding}. Check that the unit of {columns} has not changed."]


def lost_ranking(card: Scorecard, refitted: Scorecard, earlier: Sequence[Evidence]) -> list[str]:
    """On outcomes that are noise, the earlier model raises a drift alarm and the new one is weak.

    Where only the first holds, the world has changed and a refit is the cure.
    """
    is_weak = strength(refitted) < GINI_KEPT**2 * strength(card)  # a strength is a variance
    if not is_weak or all(each.ranking == "stable" for each in earlier):
        return []
    return [
        "Neither model tells these rows apart as well as the earlier one did in training. "
        "Check that each outcome is on the right row."
    ]


def suspected_leak(
    earlier: Scorecard, refitted: Scorecard, before: OutcomeEvaluation, after: OutcomeEvaluation
) -> list[str]:
    """The same features do not become nearly perfect, unless one now records the outcome."""
    if before.mean_deviance is None or after.mean_deviance is None or after.rows < _ROWS_FOR_LEAK:
        return []
    has_two_parts = earlier.outcome.periods or earlier.outcome.distribution == "tweedie"
    left = _LEFT_BY_PARTIAL_LEAK if has_two_parts else _LEFT_BY_LEAK
    usual_deviance = min(before.mean_deviance, before.null_deviance or 0.0)
    is_stronger = strength(refitted) > _STRENGTH_OF_LEAK * strength(earlier)
    if not is_stronger or after.mean_deviance >= left * usual_deviance:
        return []
    return [
        f"It explains {after.deviance_explained:.0%} of the deviance, far more than the earlier "
        "model could. Check that no feature was filled in after the outcome was known."
    ]
