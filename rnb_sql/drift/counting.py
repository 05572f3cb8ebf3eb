"""What each new row counts for, by its sampling weight, its frequency and its id."""

from dataclasses import dataclass, replace

from rnb_sql.data.enrichment import enriched_remark, enriched_rows
from rnb_sql.data.ids import any_repeated, id_value
from rnb_sql.data.outcome import Labelled, case_key, class_weight, totals, with_present_weights
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.outcome_definition import unweighted_remark
from rnb_sql.messages import notes
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.comparison_types import read_as
from rnb_sql.scoring.novelty import rows_per_id
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.source import Source
from rnb_sql.sql.templates import render

_LARGEST = 1e100


@dataclass(frozen=True)
class Counting:
    """The expressions are over `t`. A weight or a frequency is never NULL."""

    weight: Sql | None = None
    frequency: Sql | None = None
    id: Sql | None = None  # only where ids may repeat
    id_column: str | None = None  # that `id` reads
    # Where the ids cannot be read, they are taken to repeat as in training
    assumed_rows_per_id: float = 1.0
    rows_without_weight: int = 0
    rows_with_zero_weight: int = 0

    @classmethod
    def assumed(cls, card: Scorecard, source: Source, weighted: bool, id: str | None) -> "Counting":
        """For a view, which cannot look at its table, and so reads an id only if one is named."""
        spec = card.spec
        counting = cls._weighing(source, spec.weight, spec.frequency) if weighted else cls()
        if id:
            return replace(counting, id=source.ref(id), id_column=id)
        return replace(counting, assumed_rows_per_id=rows_per_id(card))

    @classmethod
    def for_table(cls, card: Scorecard, table: Table, weighted: bool, id: str | None) -> "Counting":
        """By the columns that the table has. It reports the rows that have no weight."""
        counting = cls._checked(card, table) if weighted else cls()
        key = id or case_key(card, table)
        if key is None:
            return replace(counting, assumed_rows_per_id=rows_per_id(card))
        value = id_value(table, key)
        if not any_repeated(table, value):
            return counting
        return replace(counting, id=value, id_column=key)

    @classmethod
    def _weighing(cls, source: Source, weight: str | None, frequency: str | None) -> "Counting":
        sampling, repeats = (_valid(source, name) if name else None for name in (weight, frequency))
        one = source.dialect.literal(1.0)
        repeats = repeats and fill("COALESCE({}, {})", repeats, one)
        if sampling:
            mean = render(
                source.dialect,
                "evaluate/mean_weight",
                source=source,
                weight=sampling,
                frequency=repeats or one,
            )
            sampling = fill("COALESCE({}, ({}), {})", sampling, mean, one)
        return cls(sampling, repeats)

    @classmethod
    def _checked(cls, card: Scorecard, table: Table) -> "Counting":
        spec = with_present_weights(card.spec, table)
        for name in (card.spec.weight, card.spec.frequency):
            if name and name not in (spec.weight, spec.frequency):
                notes.warning("%s", unweighted_remark(table, name))
        counting = cls._weighing(table, spec.weight, spec.frequency)
        lacking = zeros = 0
        if spec.weight:
            lacking, zeros, _ = _odd_weights(table, spec.weight, counting.frequency)
            if lacking:
                notes.warning(
                    f"{lacking:,} rows have no usable weight in {spec.weight!r}. "
                    "Each counts as a row of average weight."
                )
            if zeros:
                notes.warning(
                    f"{zeros:,} rows have a weight of 0 in {spec.weight!r}, "
                    "and so count for nothing."
                )
        if spec.frequency:
            without_frequency, _, fractions = _odd_weights(table, spec.frequency, None)
            if fractions:
                raise RnbError(
                    f"The frequency {spec.frequency!r} is not a whole number in {fractions:,} "
                    "rows. Correct them."
                )
            if without_frequency:
                notes.warning(
                    f"{without_frequency:,} rows have no usable weight in {spec.frequency!r}. "
                    "Each counts once."
                )
            lacking += without_frequency
        if spec.base_rate and (rows := enriched_rows(card, table, spec)):
            notes.warning("%s", enriched_remark(card))
            factor = class_weight(rows, totals(rows), spec.base_rate)
            weight = fill("({} * {})", counting.weight, factor) if counting.weight else factor
            counting = replace(counting, weight=weight)
        return replace(counting, rows_without_weight=lacking, rows_with_zero_weight=zeros)

    @property
    def amount(self) -> Sql | None:
        """What a row adds to any sum."""
        if self.weight and self.frequency:
            return fill("({} * {})", self.weight, self.frequency)
        return self.weight or self.frequency

    def applied_to(self, rows: Labelled) -> Labelled:
        """Rows that were labelled without weights, with these weights and this id."""
        if self.amount:
            rows = rows.where(fill("{} > 0", self.amount))
        return replace(rows, weight=self.amount, frequency=self.frequency, id=self.id_column)


def _odd_weights(table: Table, column: str, frequency: Sql | None) -> list[int]:
    """How many rows have no usable number in the column, a zero, and a fraction."""
    weight = _valid(table, column)
    (counts,) = table.rows("evaluate/weight_check", weight=weight, frequency=frequency or 1)
    return [round(count or 0) for count in counts]


def _valid(source: Source, column: str) -> Sql:
    """The column's number, or NULL where that is missing, negative or unreadable."""
    number = read_as(
        source.dialect, source.ref(column), source.column_type(column, "number"), "number"
    )
    return case(
        [(f"{number} >= 0 AND {number} < {source.dialect.literal(_LARGEST)}", number)], Sql("NULL")
    )
