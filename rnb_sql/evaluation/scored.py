"""Scored rows in the one layout that every figure is computed from, whoever scored them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from msgspec.structs import replace as with_fields

from rnb_sql.arguments import check_share
from rnb_sql.data.ids import any_repeated, id_value
from rnb_sql.data.outcome import Labelled
from rnb_sql.engines.table import Table
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.scorecard.card import Scale, Scorecard
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.templates import render, subquery

USUAL_THRESHOLD = 0.5  # for accuracy and its kin only: an audit never assumes one
_SCORE_DIGITS = 6  # so that whole points come back whole from their probability

Direction = Literal["rising", "falling"]  # how the outcome's chance moves as a score grows


@dataclass(frozen=True)
class Reading:
    """How to read a score that comes with no scale."""

    name: str
    direction: Direction
    is_probability: bool  # of the outcome itself

    def risk(self, value: Sql) -> Sql:
        """What rises with the outcome's chance."""
        return value if self.direction == "rising" else fill("(0 - {})", value)


@dataclass(frozen=True)
class Design:
    """How the rows were drawn, which decides their evidence. A flag adds columns to `Scored`."""

    weighted: bool = False  # by sampling weights: w
    repeated: bool = False  # by frequencies: f, and w, which includes it
    has_ids: bool = False  # cluster_id

    @classmethod
    def of(cls, rows: Labelled) -> "Design":
        """The design of the columns that `carried` gives for these rows."""
        return cls(rows.weight != rows.frequency, rows.frequency is not None, rows.id is not None)


class Weighed:
    """Rows with the columns that `carried` gives. The properties that are SQL are over `s`."""

    table: Table
    design: Design

    @property
    def has_weight(self) -> bool:
        return self.design.weighted or self.design.repeated

    @property
    def weight(self) -> Sql:
        return Sql("s.w") if self.has_weight else self.table.dialect.literal(1.0)

    @property
    def squared_weight(self) -> Sql:
        """The same as `Labelled.squared_weight`."""
        if not self.design.weighted:
            return self.weight
        return fill("s.w * s.w{}", " / s.f" if self.design.repeated else "")

    @property
    def frequency(self) -> Sql:
        return Sql("s.f") if self.design.repeated else self.table.dialect.literal(1.0)


@dataclass(frozen=True)
class Scored(Weighed):
    """Scored rows.

    `table` has y (NULL where unknown), grp, score, decision, and the columns that the flags add.
    The properties that are SQL are expressions over `s`.
    """

    table: Table
    grouping: Grouping
    threshold: float
    design: Design
    scale: Scale | None  # that of the model which scored the rows, if one did
    marked: bool = False  # mark, 1 for the rows of a subset
    reading: Reading = Reading("score", "rising", is_probability=False)  # if there is no scale
    is_held: bool = False

    @property
    def has_probability(self) -> bool:
        """Whether there is also a column probability."""
        return self.scale is not None or self.reading.is_probability

    @property
    def risk(self) -> Sql:
        """What the rows are ranked by."""
        return Sql("s.probability") if self.has_probability else self.reading.risk(Sql("s.score"))

    def score_at(self, risk: float) -> float | None:
        """From what the rows are ranked by: their probability, or else their score."""
        if self.scale is None:
            return risk if self.reading.direction == "rising" else 0.0 - risk
        return round(score_at(self.scale, risk), _SCORE_DIGITS) if 0 < risk < 1 else None

    @contextmanager
    def held(self) -> Iterator["Scored"]:
        """The same rows, scored once for several queries."""
        if self.is_held:
            yield self
            return
        query = render(self.table.dialect, "data/stacked", relations=[self.table.relation])
        with narrow_snapshot(self.table, query) as table:
            yield replace(self, table=table, is_held=True)

    def with_columns(self, **expressions: Sql) -> "Scored":
        """With these expressions over `t` in place of the columns of the same names."""
        present = {
            "probability": self.has_probability,
            "w": self.has_weight,
            "f": self.design.repeated,
            "cluster_id": self.design.has_ids,
            "mark": self.marked,
        }
        names = ["y", "grp", "score", "decision", *filter(present.get, present)]
        columns = [(expressions.get(name, fill("t.{}", name)), name) for name in names]
        return replace(self, table=projected(self.table, columns))


@contextmanager
def narrow_snapshot(table: Table, query: Sql) -> Iterator[Table]:
    """A query's few columns, computed once for the block where the table's engine can keep them.

    DuckDB's memory limit is lifted by a snapshot's width, to make room for writing wide rows. These
    need none, and a sort or a join in the query would fill it.
    """
    with table.engine.snapshot(query, width=1) as relation:
        yield replace(table, relation=relation)


def projected(table: Table, columns: Sequence[tuple[Sql, str]]) -> Table:
    """Only these expressions over `t`, each under its alias."""
    aliased = [(expression, Sql(alias)) for expression, alias in columns]
    query = render(table.dialect, "data/projection", source=table, columns=aliased)
    return replace(table, relation=subquery(query))


def score_at(scale: Scale, probability: float) -> float:
    """Not rounded to whole points, since a threshold can lie between two."""
    return scale.offset + scale.factor * math.log(probability / (1 - probability))


def deciding_at(card: Scorecard, threshold: float) -> Scorecard:
    """The model with this threshold, and no longer the record of how another was chosen."""
    check_share("A model's threshold", threshold, "a probability")
    if threshold != card.spec.threshold:
        card = card.with_history(with_fields(card.training.history, cutoff=None))
    return with_fields(card, spec=with_fields(card.spec, threshold=float(threshold)))


def without_unique_id(rows: Labelled) -> Labelled:
    """The rows, with no id unless one repeats. That spares every later query a grouping by id."""
    if rows.id is None or any_repeated(rows.table, id_value(rows.table, rows.id)):
        return rows
    return replace(rows, id=None)


def carried(rows: Labelled, grouping: Grouping, mark: Sql | None = None) -> list[tuple[Sql, str]]:
    """The columns of `Scored` that do not depend on the scores, as expressions over `t`."""
    columns = [
        (rows.y, "y"),
        (grouping.code(rows.table), "grp"),
        (rows.weight, "w"),
        (rows.frequency, "f"),
        (id_value(rows.table, rows.id) if rows.id else None, "cluster_id"),
        (mark, "mark"),
    ]
    return [(expression, alias) for expression, alias in columns if expression is not None]


def score_rows(
    card: Scorecard, rows: Labelled, grouping: Grouping, threshold: float, mark: Sql | None = None
) -> Scored:
    """The rows as the model scores them. No query is run yet."""
    query = brief_scores_query(
        deciding_at(card, threshold), rows.table, carried(rows, grouping, mark)
    )
    table = replace(rows.table, relation=subquery(query))
    return Scored(table, grouping, threshold, Design.of(rows), card.scale, marked=mark is not None)


def pooled(parts: Sequence[Scored]) -> Scored:
    """The rows of several parts, such as folds, as one."""
    return replace(parts[0], table=stacked([part.table for part in parts]))


def stacked(tables: Sequence[Table]) -> Table:
    """All the rows of tables that have the same columns."""
    relations = [table.relation for table in tables]
    query = render(tables[0].dialect, "data/stacked", relations=relations)
    return replace(tables[0], relation=subquery(query))
