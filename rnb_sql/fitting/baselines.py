"""The baselines of a time to event in a refit, whose rows may be too young for the later periods.

Such a period keeps the distance from the others that it had in the earlier model.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError, listing
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcomes.predicted import indicator, numbered, predict
from rnb_sql.evaluation.outcomes.times import event_in
from rnb_sql.evaluation.outcomes.totals import add_up
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.intercept import with_intercept_moved
from rnb_sql.scorecard.card import Finding, Scorecard
from rnb_sql.sql.dialect import Sql, fill

_FEW = 5  # rows, with the event or without it, from which a period's hazard cannot be told
_LESS_FOLLOW_UP = 0.95  # of the earlier model's periods at risk for each row


@dataclass(frozen=True)
class AtRisk:
    """For each period, the sums over those who were at risk in it."""

    events: Floats
    predicted: Floats
    information: Floats
    is_solid: np.ndarray  # whether there are enough of them

    @classmethod
    def of(cls, card: Scorecard, rows: Labelled) -> "AtRisk":
        predicted = predict(card, rows, Grouping())
        copies = fill("{} / {}", predicted.frequency, predicted.weight)  # to count unweighted
        terms: dict[str, Sql] = {}
        for place, hazard in enumerate(numbered("hazard", len(card.outcome.periods))):
            at_risk, event = indicator(f"s.at_risk > {place}"), event_in(place)
            terms |= {
                f"events {place}": event,
                f"predicted {place}": fill("{} * {}", at_risk, hazard),
                f"information {place}": fill("{0} * {1} * (1 - {1})", at_risk, hazard),
                f"event rows {place}": fill("{} * {}", event, copies),
                f"other rows {place}": fill("({} - {}) * {}", at_risk, event, copies),
            }
        sums = add_up(predicted, (), terms)
        by_period = np.reshape([sums[name] for name in terms], (len(card.outcome.periods), -1))
        events, expected, information, *row_counts = by_period.T
        return cls(events, expected, information, np.round(np.min(row_counts, axis=0)) >= _FEW)

    def newton_step(self) -> Floats:
        """Toward the baselines under which each solid period has the events that are predicted."""
        if not self.is_solid.any():
            raise RnbError(
                f"No period has {_FEW} rows with the event and {_FEW} without, so the rows are too "
                "few to set the model's baselines."
            )
        return self.shared_out((self.events - self.predicted) / (self.information + 1e-300))

    def shared_out(self, shifts: Floats) -> Floats:
        """The shifts of the solid periods, and for the others the mean of those."""
        mean = np.average(shifts[self.is_solid], weights=self.events[self.is_solid])
        return np.where(self.is_solid, shifts, mean)


def with_baselines_moved(card: Scorecard, shifts: Floats) -> Scorecard:
    """Each period's log odds move by its shift. The intercept is the period of no effect."""
    of_intercept = shifts[np.abs(card.period_effects).argmin()]
    effects = np.array(card.period_effects) + (shifts - of_intercept)
    moved = with_intercept_moved(card, float(of_intercept))
    return replace(moved, period_effects=tuple(effects.tolist()))


def with_sparse_periods_filled(card: Scorecard, earlier: Scorecard, rows: Labelled) -> Scorecard:
    """`card` was fitted on the rows, with the earlier model's periods."""
    if not card.outcome.periods or not _has_less_evidence(card, earlier):
        return card
    at_risk = AtRisk.of(card, rows)
    if at_risk.is_solid.all() or not at_risk.is_solid.any():
        return card
    changes = _log_odds(card) - _log_odds(earlier)
    filled = with_baselines_moved(card, at_risk.shared_out(changes) - changes)
    return with_sparse_periods_named(filled, at_risk)


def with_sparse_periods_named(card: Scorecard, at_risk: AtRisk) -> Scorecard:
    """With a finding that lists them, in place of any earlier one."""
    findings = [each for each in card.training.findings if not _is_of_periods(each)]
    if names := np.array(card.outcome.period_names)[~at_risk.is_solid].tolist():
        text = (
            f"Found too few rows to estimate the baseline of period {listing(names, 4)}, "
            "so it keeps the distance from the others that it had in the earlier model"
        )
        findings.append(Finding("", text, "sparse_levels"))
    return replace(card, training=replace(card.training, findings=tuple(findings)))


def _is_of_periods(finding: Finding) -> bool:
    return finding.kind == "sparse_levels" and not finding.column


def _log_odds(card: Scorecard) -> Floats:
    return np.array([card.intercept + effect for effect in card.period_effects])


def _has_less_evidence(card: Scorecard, earlier: Scorecard) -> bool:
    """If not, a period that is sparse now was no better known to the earlier model."""
    if any(map(_is_of_periods, earlier.training.findings)):
        return True
    now, before = (
        (each.exposure or 0) / (each.positives + each.negatives)
        for each in (card.training, earlier.training)
    )
    has_fewer_rows = card.training.observations < earlier.training.observations / 2
    return has_fewer_rows or now < _LESS_FOLLOW_UP * before
