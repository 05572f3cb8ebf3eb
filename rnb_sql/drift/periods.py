"""The period that a row belongs to, as text that sorts in time order."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, did_you_mean, listing
from rnb_sql.scorecard.binning import MISSING_LABEL
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.source import Source

Every = Literal["day", "month", "quarter", "year", "value"]
ALL_ROWS = "(all)"
_MOST_PERIODS = 1_000
_ISO_LENGTH = {"day": 10, "month": 7, "year": 4}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Period:
    """A date column cut into calendar periods or, with "value", a column that already names them."""

    column: str
    every: Every = "month"

    def __post_init__(self) -> None:
        if self.every not in get_args(Every):
            raise RnbError(f"--every cannot be {self.every!r}. {did_you_mean(str(self.every), get_args(Every))}")

    @classmethod
    def of(cls, column: str | None, every: Every | None) -> "Period | None":
        if column is None and every is not None:
            raise RnbError("--every needs a date column. Name it with --period.")
        return None if column is None else cls(column, every or "month")

    @classmethod
    def found_in(cls, table: Table, column: str | None, every: Every | None) -> "Period | None":
        """Dates go by month unless told otherwise, and anything else by value."""
        if cls.of(column, every) is None or column is None:
            return None
        values, strays = [], []
        if table.stored(column) != "date":
            values = _distinct(table, fill(table.dialect.to_text, table.ref(column)))
            strays = sorted(text for text in values if not _ISO_DATE.match(text))
        period = cls(column, every or ("value" if strays else "month"))
        if strays and period.every != "value":
            raise RnbError(
                f"--every {every} needs dates, but {column!r} holds {listing(strays, 3)}. "
                "Convert the column, or give --every value."
            )
        labels = _distinct(table, period.label(table), exact_text=True)
        if len(labels) > _MOST_PERIODS:
            raise RnbError(
                f"{column!r} makes over {_MOST_PERIODS:,} periods. "
                "Give --period a date column, a longer --every, or fewer rows with --where."
            )
        if period.every == "value" and strays and len(set(labels) - {MISSING_LABEL}) > len(values):
            raise RnbError(
                f"Some values of {column!r} differ only in case, accents or spaces, which this database would take "
                "for one period. Spell them alike in a SELECT."
            )
        return period

    def label(self, source: Source) -> Sql:
        """An expression over `t` that is never NULL."""
        dialect, literal = source.dialect, source.dialect.literal
        text = fill((self.every != "value" and dialect.iso_date) or dialect.to_text, source.ref(self.column))
        if self.every == "quarter":
            year, month = fill(dialect.substring, text, 1, 4), fill(dialect.substring, text, 6, 2)
            joined, joint = dialect.concatenation
            names = [fill(joined, joint.join([year, literal(f"-Q{quarter}")])) for quarter in range(1, 5)]
            tests = [f"{month} BETWEEN {literal('01')} AND {literal(last)}" for last in ("03", "06", "09", "12")]
            text = case(list(zip(tests, names)), Sql("NULL"))
        elif self.every == "value":
            text = case([(f"{text} = {literal(ALL_ROWS)}", literal(f'"{ALL_ROWS}"'))], text)
        else:
            text = fill(dialect.substring, text, 1, _ISO_LENGTH[self.every])
        return fill("COALESCE(NULLIF({}, {}), {})", text, literal(""), literal(MISSING_LABEL))


def _distinct(table: Table, value: Sql, exact_text: bool = False) -> list[str]:
    return [text for text in table.distinct(value, _MOST_PERIODS + 1, exact_text) if text]
