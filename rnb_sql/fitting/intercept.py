"""Move a model's intercept, and with it all that follows from the intercept."""

from functools import cache

import numpy as np
from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.loading import optimize
from rnb_sql.fitting.missing import as_estimated
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import POOLED, SegmentedCard
from rnb_sql.scorecard.spec import NEAR_SHARE
from rnb_sql.scoring.routing import card_conditions
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.templates import subquery

_MAX_SHIFT = 300.0  # in log odds
_TOLERANCE = 1e-10  # likewise


def at_base_rate(card: Scorecard, rows: Labelled, rate: float) -> Scorecard:
    """The model with the same points whose mean probability on the rows is `rate`.

    What the rule "riskiest" adds comes on top, or the rows that have their values would offset it.
    """
    if isinstance(card, SegmentedCard):
        return _with_segment_baselines(card.shifted(_shift(card, rows, rate)), rows)
    card = with_intercept_moved(card, _shift(card, rows, rate))
    return card if card.spec.reasons_near is None else with_near_baselines(card, rows)


def with_intercept_moved(card: Scorecard, shift: float) -> Scorecard:
    """With the bands of the training scores moved along, so that drift does not show the move."""
    intercept = card.intercept + shift
    if card.spec.scale.range:  # the scores must stay on it, so what they stand for moves instead
        offset = card.initial_score - card.scale.factor * intercept
        card = replace(card, scale=replace(card.scale, offset=offset), intercept=intercept)
    moved = card.scale.score(intercept) - card.initial_score
    bands = replace(
        card.training.scores, cuts=tuple(cut + moved for cut in card.training.scores.cuts)
    )
    return replace(card, intercept=intercept, training=replace(card.training, scores=bands))


def _scores(card: Scorecard, rows: Labelled, points: bool = False) -> Sql:
    weight = rows.weight or rows.table.dialect.literal(1.0)
    return brief_scores_query(card, rows.table, [(weight, "w")], points)


def _shift(card: Scorecard, rows: Labelled, rate: float) -> float:
    """In log odds. Each trial is a query, so the root is sought on the scale where the mean is
    nearly a line."""
    with rows.table.engine.snapshot(_scores(as_estimated(card), rows)) as scores:

        @cache
        def excess(shift: float) -> float:
            ((mean,),) = rows.table.rows(
                "fit/shifted_mean", scores=scores, scale=card.scale, shift=shift
            )
            return BINOMIAL.link(min(max(float(mean), 1e-300), 1 - 1e-16)) - BINOMIAL.link(rate)

        # Were all scores alike, this would be the shift. The more they spread, the further it lies.
        near, far = 0.0, -excess(0.0)
        while excess(near) * excess(far) > 0 and abs(excess(far)) > _TOLERANCE:
            if abs(far) > _MAX_SHIFT:
                raise RnbError(f"No intercept gives these rows a mean probability of {rate:g}.")
            near, far = far, 2 * far
        if abs(excess(far)) > _TOLERANCE:
            far = optimize.brentq(excess, near, far, xtol=_TOLERANCE)
        return round(float(far), 10)


def _with_segment_baselines(card: SegmentedCard, rows: Labelled) -> Scorecard:
    """A card that has none of these rows keeps its baselines."""
    if card.spec.reasons_near is None:
        return card
    cards = []
    for name, condition in card_conditions(card, rows.table).items():
        segment_card, its_rows = card.cards[name], rows if name == POOLED else rows.where(condition)
        has_rows = its_rows.table.distinct(Sql("1"), 1)
        cards.append(with_near_baselines(segment_card, its_rows) if has_rows else segment_card)
    return card.with_cards(cards)


def with_near_baselines(card: Scorecard, rows: Labelled) -> Scorecard:
    """Reasons compare a row with those near a probability, which are now other rows."""
    scores = subquery(_scores(card, rows, points=True))
    by_distance = rows.table.rows(
        "fit/points_by_distance",
        scores=scores,
        near=card.spec.reasons_near,
        features=len(card.features),
    )
    sums = np.cumsum(np.array(by_distance, dtype=np.float64), axis=0)
    weight, *points = sums[np.searchsorted(sums[:, 0], NEAR_SHARE * sums[-1, 0])].tolist()
    features = (
        replace(each, baseline=round(total / weight, 6))
        for each, total in zip(card.features, points)
    )
    return replace(card, features=tuple(features))
