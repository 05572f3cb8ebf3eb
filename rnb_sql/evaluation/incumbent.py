"""The model or score that another is compared with, and how it joins the scored rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from rnb_sql.arguments import check_choice, check_share
from rnb_sql.data.outcome import Labelled
from rnb_sql.data.overlap import may_hold_training_rows
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.columns import read_score, score_value
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcome_definition import outcome_words
from rnb_sql.evaluation.paired import OTHER_SCORE, USUAL_APPROVAL, compare_scores
from rnb_sql.evaluation.results import Against
from rnb_sql.evaluation.scored import (
    Design,
    Direction,
    Reading,
    Scored,
    carried,
    deciding_at,
)
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.version import model_version
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.templates import subquery

Columns = Sequence[tuple[Sql, str]]  # expressions over `t`, each with its alias


@dataclass(frozen=True)
class Incumbent:
    """What to compare with: a model, a column, or nothing, in which case it is false."""

    card: Scorecard | None = None
    column: str | None = None
    direction: Direction | None = None
    approve: float | None = None  # the share of rows, for the swap set

    def __post_init__(self) -> None:
        either = f"{option('against')} or {option('against_score')}"
        if self.card and self.column:
            raise RnbError(f"Give {either}, not both.")
        if self.direction is not None:
            check_choice("direction", self.direction, get_args(Direction))
        if self.approve is not None:
            check_share(option("approve"), self.approve)
        for name, value in (("against_direction", self.direction), ("approve", self.approve)):
            if value is not None and not self:
                raise RnbError(f"{option(name)} needs {either}.")

    def __bool__(self) -> bool:
        return bool(self.card or self.column)

    def beside(
        self, table: Table, columns: Columns, inputs: Sequence[str]
    ) -> tuple[Table, Columns]:
        """A table that still has `inputs`, and over it the `columns` and the incumbent's score."""
        if self.column:
            return table, [*columns, (score_value(table, self.column), OTHER_SCORE)]
        if self.card:
            return scored_first(self.card, table, columns, inputs, ("probability", OTHER_SCORE))
        return table, columns

    def compared(
        self, scored: Scored, card: Scorecard | None, favourable: bool, threshold: float | None
    ) -> tuple[Against, list[str]]:
        """The comparison and remarks on it. `card` scored the rows, and selects at `threshold`."""
        reading, remarks = self._reading(scored, card)
        if self.card:
            remarks += flattery_remarks(self.card, scored.table)
        approve = self.approval(scored, reading, favourable, threshold)
        return compare_scores(scored, reading, favourable, approve), remarks

    def _reading(self, scored: Scored, card: Scorecard | None) -> tuple[Reading, list[str]]:
        value = fill("s.{}", OTHER_SCORE)
        if self.card is None:
            name = str(self.column)
            reading, remark = read_score(scored, value, name, self.direction, "against_direction")
            return reading, [remark]
        name = f"model {model_version(self.card)}"
        if card and _predict_alike(card, self.card) and self.direction != "falling":
            return Reading(name, "rising", is_probability=True), []
        reading, remark = read_score(
            scored,
            value,
            f"The probability from {name}",
            self.direction,
            "against_direction",
            may_be_probability=card is None,
            why_ranked=f"is that of {outcome_words(self.card.spec, self.card.outcome)}",
        )
        return replace(reading, name=name), [remark]

    def approval(
        self, scored: Scored, reading: Reading, favourable: bool, threshold: float | None
    ) -> float | Sql:
        """The share that was asked for, or else as many as either side's threshold approves."""
        if self.approve is not None:
            return float(self.approve)
        if threshold is not None:
            return fill("s.decision = {}", int(favourable))
        if self.card and self.card.spec.threshold and reading.is_probability:
            limit = scored.table.dialect.literal(self.card.spec.threshold)
            return fill("s.{} {} {}", OTHER_SCORE, ">" if favourable else "<=", limit)
        return USUAL_APPROVAL


def flattery_remarks(other: Scorecard, table: Table) -> list[str]:
    """A warning, if the model that is compared with may have been fitted on these rows."""
    if other.method == "imported":
        return [
            "The other model was imported, so it is not known whether it was built on these "
            "rows. If it was, they flatter it."
        ]
    if may_hold_training_rows(other, table):
        return [
            f"The other model was fitted on rows of {table.name}. "
            "Any of them among these flatter it."
        ]
    return []


def compare_models(card: Scorecard, other: Scorecard, scored: Scored) -> Against:
    """Compare two models of one outcome on rows that both have scored, and neither has seen.

    Each difference is `card`'s figure less `other`'s.
    """
    reading = Reading(f"model {model_version(other)}", "rising", is_probability=True)
    favourable = card.spec.favourable
    with scored.held() as held:
        approve = Incumbent(card=other).approval(held, reading, favourable, card.spec.threshold)
        return compare_scores(held, reading, favourable, approve)


def score_beside(
    card: Scorecard, rows: Labelled, grouping: Grouping, threshold: float, incumbent: Incumbent
) -> Scored:
    """As `score_rows`, with the incumbent's score as one more column."""
    table, columns = incumbent.beside(rows.table, carried(rows, grouping), needed_columns(card))
    query = brief_scores_query(deciding_at(card, threshold), table, columns)
    scored_table = replace(rows.table, relation=subquery(query))
    return Scored(scored_table, grouping, threshold, Design.of(rows), card.scale)


def scored_first(
    card: Scorecard, table: Table, columns: Columns, inputs: Sequence[str], *kept: tuple[str, str]
) -> tuple[Table, Columns]:
    """Score the rows with `card`, so that a second model can score them again in the same scan.

    The table that is returned still has `inputs`. The columns over it are `columns`, and those
    of the card's scores that `kept` names, each under the alias that `kept` gives it.
    """
    aliases = {name: f"input_{place}" for place, name in enumerate(inputs)}
    passed_on = [(table.ref(name), alias) for name, alias in aliases.items()]
    relation = subquery(brief_scores_query(card, table, [*passed_on, *columns]))
    # The warehouse may have changed the aliases' letter case.
    scored = replace(table, relation=relation, columns=table.engine.columns(relation), renamed={})
    over_scored = [(scored.ref(alias), alias) for _, alias in columns]
    over_scored += [(scored.ref(name), alias) for name, alias in kept]
    # A driver that tells types from values would otherwise judge by other rows than before.
    types = {scored.actual(alias): table.column_type(name) for name, alias in aliases.items()}
    return replace(scored, columns={**scored.columns, **types}, renamed=aliases), over_scored


def _predict_alike(card: Scorecard, other: Scorecard) -> bool:
    def outcome(each: Scorecard) -> tuple[object, ...]:
        return each.spec.target.casefold(), each.spec.above, set(each.outcome.positive)

    return outcome(card) == outcome(other)
