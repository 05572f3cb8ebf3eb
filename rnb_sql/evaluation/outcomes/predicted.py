"""Rows with a model's predictions, in the one layout that the figures of each kind read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rnb_sql.data.outcome import Labelled
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.cells import CERTAIN
from rnb_sql.evaluation.columns import score_value
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import Columns, scored_first
from rnb_sql.evaluation.outcomes.deviance import deviance_sql
from rnb_sql.evaluation.scored import Design, Weighed, carried, projected
from rnb_sql.scorecard.card import Outcome, Scorecard
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.scoring.predictions import Predictions
from rnb_sql.scoring.score_steps import capped, largest_log_odds
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, nth, total
from rnb_sql.sql.templates import subquery

OTHER_DEVIANCE = "other_deviance"  # the column of the model that the rows' own is compared with
OTHER_PREDICTION = "other_prediction"  # likewise, if a column of the table stands for that model
_LARGEST_LOG_ODDS = 36.0  # of a hazard, which is then about as far from certain as `CERTAIN`


@dataclass(frozen=True)
class Predicted(Weighed):
    """`table` has y, grp, score, deviance, the columns of its design, and these.

    - A count or an amount: exposed, prediction and rate.
    - Classes: chosen, which is the likeliest class's place, and probability_0 and so on.
    - A time to event: at_risk, cumulative_hazard, and hazard_0, probability_0 and so on.
    """

    table: Table
    grouping: Grouping
    design: Design
    card: Scorecard

    @contextmanager
    def held(self) -> Iterator["Predicted"]:
        """The same rows, scored once for several queries."""
        with self.table.snapshot() as table:
            yield replace(self, table=table)


def predict(
    card: Scorecard, rows: Labelled, grouping: Grouping, other: Scorecard | str | None = None
) -> Predicted:
    """Score the rows. With an `other` model of the same outcome, they also get `OTHER_DEVIANCE`.

    For a count or an amount, `other` may name a column that holds each row's prediction.
    """
    table, dialect = rows.table, rows.table.dialect
    kept = carried(rows, grouping)
    if card.outcome.distribution:
        kept.append((rows.exposure or dialect.literal(1.0), "exposed"))
    if card.outcome.periods:
        kept.append((rows.periods_at_risk or Sql("1"), "at_risk"))
    if isinstance(other, str):
        kept.append((score_value(table, other), OTHER_PREDICTION))
    elif other:
        table, passed_on = scored_first(other, table, kept, needed_columns(card))
        kept = [*passed_on, (_deviance(other, card.outcome, dialect), OTHER_DEVIANCE)]
    scores = replace(rows.table, relation=subquery(brief_scores_query(card, table, kept)))
    columns = [
        *((fill("t.{}", alias), alias) for _, alias in kept),
        (_deviance(card, card.outcome, dialect), "deviance"),
        *_predictions(card, dialect),
    ]
    if isinstance(other, str):
        prediction = fill("t.{}", OTHER_PREDICTION)
        columns.append((_amount_deviance(prediction, card.outcome, dialect), OTHER_DEVIANCE))
    return Predicted(projected(scores, columns), grouping, Design.of(rows), card)


def numbered(prefix: str, count: int) -> list[Sql]:
    """The columns of each class or each period, over `s`."""
    return [fill("s.{}_{}", prefix, place) for place in range(count)]


def indicator(condition: str) -> Sql:
    """1 where the condition holds, and otherwise 0."""
    return case([(condition, Sql("1"))], Sql("0"))


def while_at_risk(terms: list[Sql], alias: str = "s") -> Sql:
    """The sum of a term for each period, over the periods in which the row was at risk."""
    counted = [
        case([(f"{alias}.at_risk > {place}", term)], Sql("0")) for place, term in enumerate(terms)
    ]
    return fill("({})", total(counted))


# The expressions below are over `t`, which holds the model's brief scores.


def _predictions(card: Scorecard, dialect: Dialect) -> Columns:
    score = Sql("t.score")
    if card.outcome.distribution:
        rate = Sql("t.rate" if card.spec.exposure else "t.prediction")
        return [(score, "score"), (Sql("t.prediction"), "prediction"), (rate, "rate")]
    probabilities = _probabilities(card)
    columns = [(each, f"probability_{place}") for place, each in enumerate(probabilities)]
    if card.outcome.classes:
        # The second class's score less the first's, whose mean in training is known
        first, second = (_log(dialect, each) for each in probabilities[:2])
        score = fill("{} * ({} - {})", dialect.literal(card.scale.factor), second, first)
        return [*columns, (score, "score"), (Sql("t.predicted_index"), "chosen")]
    log_odds = _hazard_log_odds(card, dialect)
    for place, each in enumerate(log_odds):
        columns.append((fill("1 / (1 + EXP(-{}))", each), f"hazard_{place}"))
    # This orders the rows where a probability would round to 1, and compares between folds.
    cumulative_hazard = total([_log_survival_lost(dialect, each) for each in log_odds])
    return [*columns, (score, "score"), (cumulative_hazard, "cumulative_hazard")]


def _deviance(card: Scorecard, outcome: Outcome, dialect: Dialect) -> Sql:
    """The row's deviance under the card's predictions, and the outcome's distribution."""
    if outcome.distribution:
        return _amount_deviance(Sql("t.prediction"), outcome, dialect)
    if outcome.classes:
        logs = [_log(dialect, each) for each in _probabilities(card)]
        return fill("-2 * {}", nth(dialect, Sql("(t.y + 1)"), logs))
    log_odds = _hazard_log_odds(card, dialect)
    surviving = while_at_risk([_log_survival_lost(dialect, each) for each in log_odds], "t")
    return fill("2 * ({} - t.y * {})", surviving, nth(dialect, Sql("t.at_risk"), log_odds))


def _amount_deviance(prediction: Sql, outcome: Outcome, dialect: Dialect) -> Sql:
    """That of the row's rate, times its exposure."""
    assert outcome.distribution
    observed, mean = Sql("(t.y / t.exposed)"), fill("({} / t.exposed)", prediction)
    return fill("t.exposed * {}", deviance_sql(dialect, outcome.distribution, observed, mean))


def _probabilities(card: Scorecard) -> list[Sql]:
    """Of each class, or of the event by each period."""
    return [fill("t.{}", name) for name in Predictions.numbered(card).numbers]


def _log(dialect: Dialect, probability: Sql) -> Sql:
    least = dialect.literal(CERTAIN)
    bounded = case([(f"{probability} < {least}", least)], probability)
    return fill("{}({})", dialect.logarithm, bounded)


def _hazard_log_odds(card: Scorecard, dialect: Dialect) -> list[Sql]:
    factor, at_no_score = dialect.literal(card.scale.factor), card.scale.log_odds(0.0)
    log_odds = []
    for effect in card.period_effects:
        exact = fill("t.score / {} + {}", factor, dialect.literal(at_no_score + effect))
        may_be_extreme = largest_log_odds(card) + abs(effect) > _LARGEST_LOG_ODDS
        bounded = capped(dialect, exact, _LARGEST_LOG_ODDS) if may_be_extreme else exact
        log_odds.append(fill("({})", bounded))
    return log_odds


def _log_survival_lost(dialect: Dialect, log_odds: Sql) -> Sql:
    """Minus the log of 1 less the hazard."""
    return fill("{}(1 + EXP({}))", dialect.logarithm, log_odds)
