"""The model as the page's calculator reads it. Its scripts are the other half."""

from typing import Any

import msgspec

from rnb_sql.errors import RnbError
from rnb_sql.evaluation.decision_names import decision_names
from rnb_sql.evaluation.explain import row_values as row_values
from rnb_sql.evaluation.formulas import Formulas
from rnb_sql.evaluation.recourse import factors, goals, levers, search, sweeps, ways
from rnb_sql.evaluation.typed_card import UNSEEN, Reader, TypedRule
from rnb_sql.evaluation.typed_card import Values as Values
from rnb_sql.report.figures import WATERFALL_STEPS
from rnb_sql.report.text.model import outcome_text
from rnb_sql.report.text.results import SPANS_THRESHOLD, evidence_words, multiplies, period_labels
from rnb_sql.report.web.calculator_form import commonest_values, fields_of
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.derived import as_raw
from rnb_sql.scorecard.intervals import (
    KINDS_WITH_INTERVALS,
    STANDARD_ERRORS,
    bin_variances,
    centre_line,
    uncertainty_of,
    why_no_interval,
)
from rnb_sql.scorecard.points_text import points_text
from rnb_sql.scorecard.segments import SegmentedCard, cards_of
from rnb_sql.scorecard.values import FALSE_WORDS, MISSING_WORDS, TRUE_WORDS, code_pattern
from rnb_sql.scoring.reasons import REASONS, material_steps, possible_reasons, steps_per_point

_PARTS = (
    *("formulas", "words", "predictions", "typing", "wording", "fields", "evidence", "result"),
    *("search", "factors", "sweeps", "ways", "advice"),
)
# They run as one module, in this order.
CALCULATOR_SCRIPTS = (
    "calculator_parts/model.js",
    "scorer.js",
    "derived.js",
    *(f"calculator_parts/{part}.js" for part in _PARTS),
    "calculator.js",
)


def calculator_data(
    card: Scorecard, row: tuple[str, Values] | None, threshold: float | None
) -> dict[str, Any]:
    """`row` is the id and the values that the calculator opens on, if it opens on a row."""
    binnings = card.binnings()
    may_have_interval = card.outcome.kind in KINDS_WITH_INTERVALS
    data = {
        "row": row[0] if row else None,
        "cards": _cards(card, row[1] if row else None),
        "segment": card.spec.segment,
        # How text is read
        "digit_code": code_pattern(),
        "unseen": UNSEEN,
        "spellings": {"true": TRUE_WORDS, "false": FALSE_WORDS, "missing": MISSING_WORDS},
        "formulas": list(Formulas.of(card).by_name.values()),
        # From the score to the prediction
        "kind": card.outcome.kind,
        "scale": card.scale,
        "multiplies": multiplies(card),
        "exposure": card.spec.exposure,
        "period_effects": card.period_effects,
        # How sure it is
        "has_interval": not why_no_interval(card),
        "interval_note": why_no_interval(card) if may_have_interval else None,
        "standard_errors": STANDARD_ERRORS,
        "spans_threshold": SPANS_THRESHOLD,
        # The policy
        "threshold": threshold,
        "rules": [TypedRule.of(rule, binnings) for rule in card.overrides],
        "grades": card.grades,
        "decisions": decision_names(card.spec),
        "adverse_decision": int(not card.spec.favourable),
        **_recourse(card, threshold),
        # The reasons
        "harm_sign": card.harm_sign,
        "max_reasons": REASONS,
        "steps_per_point": steps_per_point(card),
        "material_steps": material_steps(card),
        # How the result is written
        "outcome": outcome_text(card),
        "outcomes": card.outcome.classes or period_labels(card),
        "words": evidence_words(card)._asdict(),
        "decimals": len(points_text(card, 0.0).partition(".")[2]),
        "waterfall_steps": WATERFALL_STEPS,
    }
    return dict(msgspec.to_builtins(data))


def _cards(card: Scorecard, start: Values | None) -> list[dict[str, Any]]:
    """With segments, each card's first fields are those that choose among them."""
    tests = [condition for rule in card.overrides for condition in rule.when]
    if isinstance(card, ClassesCard):
        fields = fields_of(card.first, tests, start or commonest_values(card.first))
        return [_card(cards_of(card)) | {"columns": fields, "conditions": []}]
    if not isinstance(card, SegmentedCard):
        fields = fields_of(card, tests, start or commonest_values(card))
        return [_card([card]) | {"columns": fields, "conditions": []}]

    if start is None:
        start = _commonest_in_segments(card)
    choosing = as_raw(card.derived, [card.segmentation.binning.column])
    choosers = [field for field in fields_of(card.mix, tests, start) if field.name in choosing]
    cards = []
    for (name, own), conditions in zip(card.cards.items(), ways.card_conditions(card)):
        others = [field for field in fields_of(own, tests, start) if field.name not in choosing]
        place = {"segment": name, "columns": [*choosers, *others], "conditions": conditions}
        cards.append(_card([own]) | place)
    return cards


def _commonest_in_segments(card: SegmentedCard) -> Values:
    """Those of the largest segment, and of the other cards for any column that its card lacks."""
    sizes = [segment.rows for segment in card.segmentation.segments]
    largest = cards_of(card)[card.segmentation.card_of_bin[sizes.index(max(sizes))]]
    values: Values = {}
    for each in (*cards_of(card), largest, card.mix):
        values |= commonest_values(each)
    return values


def _card(scorings: list[Scorecard]) -> dict[str, Any]:
    """The levels, which all the classes share, and the points and reasons of each."""
    return {
        "features": [
            {
                "name": feature.name,
                "readers": [Reader.of(binning) for binning in feature.binnings],
                "labels": [binning.labels() for binning in feature.binnings],
            }
            for feature in scorings[0].features
        ],
        "scorings": [
            {
                "initial_score": card.initial_score,
                "points": [feature.bin_points() for feature in card.features],
                "reasons": possible_reasons(card),
                "uncertainty": _uncertainty(card),
            }
            for card in scorings
        ],
    }


def _uncertainty(card: Scorecard) -> dict[str, Any] | None:
    """What a row's interval is made of, if the card gives one."""
    if why_no_interval(card):
        return None
    return {
        "shared": uncertainty_of(card).variance,
        "variances": [bin_variances(card, feature) for feature in card.features],
        "centre_line": centre_line(card),
    }


def _recourse(card: Scorecard, threshold: float | None) -> dict[str, Any]:
    """What the search needs that does not depend on the row, or else why there is no search."""
    if card.outcome.kind != "binary":
        return {"recourse": None, "why_no_recourse": None}
    if threshold is None:
        return {"recourse": None, "why_no_recourse": ways.NO_THRESHOLD}
    try:
        allowed = levers.levers_of(card)
    except RnbError as error:  # a fault in the spec's `change` should not cost the whole report
        return {"recourse": None, "why_no_recourse": str(error)}
    if not allowed:
        return {"recourse": None, "why_no_recourse": ways.NO_LEVERS}
    recourse = {
        "levers": allowed,
        "goals": [goals.goals_for(card, threshold, decision) for decision in (0, 1)],
        "steps_per_point": goals.STEPS_PER_POINT,
        "full_distance": levers.FULL_DISTANCE,
        "unordered_distance": levers.UNORDERED_DISTANCE,
        "formula_cost": factors.FORMULA_COST,
        "rungs": sweeps.RUNGS,
        "max_ratio": sweeps.MAX_RATIO,
        "ways": search.WAYS,
        "max_work": search.MAX_WORK,
        "max_partial_ways": search.MAX_PARTIAL_WAYS,
        "no_way": ways.no_way_text([lever.reader.column for lever in allowed]),
        "gave_up": ways.GAVE_UP,
    }
    return {"recourse": recourse, "why_no_recourse": None}
