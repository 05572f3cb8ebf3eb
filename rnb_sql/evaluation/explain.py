"""One row's balance of evidence."""

import math
from dataclasses import InitVar, dataclass, replace
from decimal import Decimal
from itertools import product
from typing import TYPE_CHECKING, Any

from rnb_sql import display
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.decision_names import decision_names
from rnb_sql.evaluation.recourse.ways import Adviser, Way
from rnb_sql.evaluation.results import frame
from rnb_sql.evaluation.typed_card import Values
from rnb_sql.evaluation.typed_row import typed_row
from rnb_sql.evaluation.words import words_of_row
from rnb_sql.options import option
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.intervals import why_no_interval
from rnb_sql.scorecard.segments import card_named
from rnb_sql.scorecard.values import NUMERIC, ColumnType, as_single, level_text, parse_number
from rnb_sql.scoring.columns import interval_columns
from rnb_sql.scoring.predictions import PREDICTED, Predictions
from rnb_sql.scoring.reasons import REASON_COLUMNS
from rnb_sql.scoring.scores import row_query
from rnb_sql.sql.dialect import Sql, fill

if TYPE_CHECKING:
    import pandas as pd

    from rnb_sql.report.charts.canvas import Chart


@dataclass(frozen=True)
class Evidence:
    """The points that one feature gave a row."""

    feature: str
    level: str
    points: float
    label: str  # as in "income: < 23000". In a pair, each side names its column.


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """One row's balance of evidence.

    `initial_score`, `evidence_for` and `evidence_against` add up to `score`. With classes, they
    are those of the predicted class. What a kind of outcome does not have is None.
    """

    id: str | None
    evidence: tuple[Evidence, ...]  # the strongest first
    initial_score: float
    evidence_for: float
    evidence_against: float
    score: float
    probability: float | None = None  # of the outcome, the predicted class or the last period
    reasons: tuple[str, ...]
    unseen: int
    decision: int | None
    rule: str | None
    grade: str | None
    segment: str | None  # the name of the card that scored the row, if the model has several
    model_version: str
    threshold: float | None
    decision_name: str | None  # the decision in words
    predicted: str | None = None  # the likeliest class
    probabilities: dict[str, float] | None = None  # of each class, or by each period
    prediction: float | None = None  # of a count or an amount
    rate: float | None = None  # the prediction for one unit of exposure
    # The 95% interval of a yes or no outcome's probability, or of a prediction
    probability_low: float | None = None
    probability_high: float | None = None
    prediction_low: float | None = None
    prediction_high: float | None = None
    spans_threshold: bool | None = None  # whether that interval holds the threshold
    interval_note: str | None = None  # why the model has no interval
    words: dict[str, dict[str, int]]  # for each column of words, the scores of those in the row
    recourse: tuple[Way, ...] | None = None  # None unless it was asked for
    recourse_note: str | None = None  # why there is no way, or why one may have been missed
    # needed to print it, but not a field, so that it stays out of the JSON
    card: InitVar[Scorecard]

    def __post_init__(self, card: Scorecard) -> None:
        self._card: Scorecard
        object.__setattr__(self, "_card", card)

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each feature, the strongest evidence first.

        Example:
            >>> model.explain(loans, 7).to_frame().columns.tolist()
            ['feature', 'level', 'points']
        """
        return frame(map(vars, self.evidence)).drop(columns="label")

    def chart(self) -> "Chart":
        """The waterfall from the initial score to the row's score, as a matplotlib figure.

        Example:
            >>> model.explain(loans, 7).chart().save("waterfall.svg")
        """
        return display.waterfall_chart(self._card, self)

    def __repr__(self) -> str:
        return display.balance_text(self._card, self)

    def _repr_html_(self) -> str:
        return display.balance_html(self._card, self)


def explain(
    card: Scorecard, table: Table, id: str | None, row: object, recourse: bool = False
) -> Explanation:
    """The row whose `id` is `row`, or with no `row`, the table's only row."""
    adviser = Adviser(card) if recourse else None  # which refuses some models, before any query
    explanation, table = _explained(card, table, id, row)
    if adviser is None:
        return explanation
    values = typed_row(card, table, explanation.segment)
    _require_agreement(adviser, values, explanation)
    ways, note = adviser.recourse(values)
    return replace(explanation, card=explanation._card, recourse=ways, recourse_note=note)


def row_values(card: Scorecard, table: Table, id: str | None, row: object) -> Values:
    """One row as it would be typed, so that it falls in the levels that the engine gives it."""
    explanation, table = _explained(card, table, id, row)
    return typed_row(card, table, explanation.segment)


def _explained(
    card: Scorecard, table: Table, id: str | None, row: object
) -> tuple[Explanation, Table]:
    """The row's explanation, and the table with only that row."""
    key = None if row is None else level_text(row) or ""
    if key is not None:
        if id is None:
            raise RnbError(
                "The model has no key column. "
                f"Name the column that holds the row's id with {option('id')}, or pick the row "
                f"with {option('where')} in place of {option('row')}."
            )
        table = with_key(table, id, key)
    query, names = row_query(card, table)
    matching_rows = table.engine.rows(query)
    which = "" if row is None else f" where {id} is {key!r}"
    if not matching_rows:
        raise RnbError(f"{table.name} has no row{which}.")
    if len(matching_rows) > 1:
        raise RnbError(
            f"{table.name} has several rows{which}. "
            f"Choose one with {option('row' if id and not which else 'where')}."
        )
    values: dict[str, Any] = dict(zip(names, matching_rows[0]))
    predictions = _predictions(card, Predictions.of(card, table.dialect), values)
    predictions |= _interval(card, values)
    if isinstance(card, ClassesCard):
        card = card.cards[values[PREDICTED]]
    card = card_named(card, values.get("segment"))
    evidence = [
        _evidence(feature, int(values[f"bin_{place}"]))
        for place, feature in enumerate(card.features)
    ]
    decision = values.get("decision")
    totals = ("evidence_for", "evidence_against", "score", "unseen", "model_version")
    explanation = Explanation(
        card=card,
        id=key,
        evidence=tuple(sorted(evidence, key=lambda line: -abs(line.points))),
        initial_score=card.initial_score,
        reasons=tuple(filter(None, (values[name] for name in REASON_COLUMNS))),
        threshold=card.spec.threshold,
        decision=decision,
        decision_name=None if decision is None else decision_names(card.spec)[int(decision)],
        rule=values.get("rule"),
        grade=values.get("grade"),
        segment=values.get("segment"),
        words=words_of_row(card, table),
        **{name: values[name] for name in totals},
        **predictions,
    )
    return explanation, table


def _predictions(card: Scorecard, columns: Predictions, values: dict[str, Any]) -> dict[str, Any]:
    """The fields of an explanation that depend on the kind of outcome."""
    numbers = [values[name] for name in columns.numbers]
    if card.outcome.classes:
        by_class, likeliest = dict(zip(card.outcome.classes, numbers)), values[PREDICTED]
        return dict(predicted=likeliest, probability=by_class[likeliest], probabilities=by_class)
    if card.outcome.periods:
        by_period = dict(zip(card.outcome.period_names, numbers))
        return dict(probability=numbers[-1], probabilities=by_period)
    return dict(zip(columns.numbers, numbers))


def _interval(card: Scorecard, values: dict[str, Any]) -> dict[str, Any]:
    """The fields of an explanation that say how sure it is."""
    if reason := why_no_interval(card):
        return {"interval_note": reason}
    fields = {name: values[name] for name in interval_columns(card)}
    if card.spec.threshold is not None:
        low, high = fields.values()
        fields["spans_threshold"] = low <= card.spec.threshold < high
    return fields


def _evidence(feature: Feature, bin_index: int) -> Evidence:
    level = feature.bin_labels()[bin_index]
    is_pair = len(feature.binnings) > 1
    label = pair_labels(feature)[bin_index] if is_pair else f"{feature.name}: {level}"
    return Evidence(feature.name, level, feature.bin_points()[bin_index], label)


def pair_labels(feature: Feature) -> list[str]:
    """A label for each bin of a pair, in which each side names its column."""
    sides = ([f"{side.column}: {each}" for each in side.labels()] for side in feature.binnings)
    return [", and ".join(both) for both in product(*sides)]


def _require_agreement(adviser: Adviser, values: Values, explanation: Explanation) -> None:
    """Advice is given only if the search starts from the score and decision that SQL gave."""
    typed = adviser.result(values)
    is_same_score = math.isclose(typed.score, explanation.score, rel_tol=1e-9, abs_tol=1e-6)
    if not is_same_score or (typed.decision, typed.rule) != (
        explanation.decision,
        explanation.rule,
    ):
        raise RnbError(
            "Recourse reads a value of this row otherwise than the database does, so it gives no "
            "advice. Check that each column has the type that it had in training."
        )


def with_key(table: Table, id: str, key: str) -> Table:
    """A plain comparison, which can use an index."""
    if table.column_type(id) in NUMERIC:
        return table.where(
            fill("{} = {}", table.ref(id), _number(table, key, table.column_type(id)))
        )
    sides = table.dialect.to_text(table.ref(id)), table.dialect.literal(key)
    exactly = (table.dialect.exact_text(side) for side in sides)
    return table.where(fill("{} = {} AND {} = {}", *sides, *exactly))


def _number(table: Table, text: str, column_type: ColumnType) -> Sql:
    """With every digit, since two keys can share a double."""
    if (number := parse_number(text)) is None or (number == 0 and Decimal(text)):
        return Sql("NULL")
    if column_type == "single":
        return table.dialect.literal(as_single(float(number), surely=True))
    if (exact := Decimal(text)) == int(exact):
        return table.dialect.literal(int(exact))
    return table.dialect.literal(number) if Decimal(repr(number)) == exact else Sql(f"{exact:f}")
