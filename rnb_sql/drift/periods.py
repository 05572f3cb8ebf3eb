"""The period that a row belongs to, and the order of periods in time."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, get_args

from rnb_sql.data.files.dates import date_formats
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, did_you_mean, listing
from rnb_sql.options import option
from rnb_sql.scorecard.binning import MISSING_LABEL
from rnb_sql.scorecard.text_order import natural_order
from rnb_sql.scoring.period_labels import names_day, period_start
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case, is_among
from rnb_sql.sql.source import Source

Every = Literal["day", "month", "quarter", "year", "value"]
ALL_ROWS = "(all)"
_MAX_PERIODS = 1_000
# That are read in Python, where SQL cannot read the column's way of writing them
_MAX_DAYS = 20_000
_YEAR_FIRST = re.compile(r"\d{4}-\d\d-\d\d|\d{8}(\.0)?$")  # which SQL can cut up
_FORMATS = {"day": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


@dataclass(frozen=True)
class Period:
    """A date column cut into calendar periods or, with "value", a column that names them."""

    column: str
    every: Every = "month"
    # Each period's values, for dates that are not written year first
    texts: Mapping[str, list[str]] | None = None

    def __post_init__(self) -> None:
        if self.every not in get_args(Every):
            raise RnbError(
                f"{option('every')} cannot be {self.every!r}. "
                f"{did_you_mean(str(self.every), get_args(Every))}"
            )

    @classmethod
    def of(cls, column: str | None, every: Every | None) -> "Period | None":
        """None without a column. It does not look at the table."""
        if column is None and every is not None:
            raise RnbError(
                f"{option('every')} needs a date column. Name it with {option('period')}."
            )
        return None if column is None else cls(column, every or "month")

    @classmethod
    def for_table(cls, table: Table, column: str | None, every: Every | None) -> "Period | None":
        """Days go by month unless told otherwise, and anything else by value."""
        if cls.of(column, every) is None or column is None:
            return None
        table.require_dates_in_order(column)
        values = []
        if table.column_type(column) != "date":
            values = _distinct(
                table, table.dialect.to_text(table.ref(column)), max_values=_MAX_DAYS
            )
        period = cls._for_values(column, every, values)
        labels = _distinct(table, period.label(table), exact_text=True)
        if len(labels) > _MAX_PERIODS:
            raise RnbError(
                f"{column!r} makes over {_MAX_PERIODS:,} periods. "
                f"Give {option('period')} a date column, a longer {option('every')}, or fewer "
                f"rows with {option('where')}."
            )
        if period.every == "value" and values and len(set(labels) - {MISSING_LABEL}) > len(values):
            raise RnbError(
                f"Some values of {column!r} differ only in case, accents or spaces, which this "
                "database would take "
                "for one period. Spell them alike in a SELECT."
            )
        return period

    @classmethod
    def _for_values(cls, column: str, every: Every | None, values: Collection[str]) -> "Period":
        if every == "value" or all(
            _YEAR_FIRST.match(text) and period_start(text[:10]) for text in values
        ):
            return cls(column, every or "month")
        starts = _starts(values)
        are_days = bool(starts) and all(
            names_day(text) or period_start(text) is None for text in values
        )
        if every is None and not are_days:
            return cls(column, "value")
        if not starts or len(values) > _MAX_DAYS:
            strays = sorted(text for text in values if period_start(text) is None) or sorted(values)
            raise RnbError(
                f"{option('every', every or 'month')} needs dates, but {column!r} holds "
                f"{listing(strays, 3)}. "
                f"Convert the column, or give {option('every', 'value')}."
            )
        texts: dict[str, list[str]] = {}
        for text, start in sorted(starts.items()):
            texts.setdefault(_name(start, every or "month"), []).append(text)
        return cls(column, every or "month", texts)

    def label(self, source: Source) -> Sql:
        """An expression over `t` that is never NULL."""
        dialect, literal = source.dialect, source.dialect.literal
        text = dialect.to_text(source.ref(self.column))
        if self.texts:
            tests = {
                name: is_among(dialect, text, list(map(literal, period_texts)))
                for name, period_texts in self.texts.items()
            }
            text = case([(test, literal(name)) for name, test in tests.items()], Sql("NULL"))
        elif self.every == "value":
            text = case([(f"{text} = {literal(ALL_ROWS)}", literal(f'"{ALL_ROWS}"'))], text)
        else:
            text = self._calendar_label(source)
        return fill("COALESCE(NULLIF({}, {}), {})", text, literal(""), literal(MISSING_LABEL))

    def _calendar_label(self, source: Source) -> Sql:
        """From a date, or from text or a number that begins 2024-01-31 or 20240131."""
        dialect, literal = source.dialect, source.dialect.literal
        text = dialect.iso_date(source.ref(self.column))
        digits = fill("REPLACE({}, {}, {})", text, literal("-"), literal(""))
        year, month, day = (dialect.substring(digits, *span) for span in ((1, 4), (5, 2), (7, 2)))
        # The same, and quicker
        if source.column_type(self.column) == "date" and self.every != "quarter":
            return dialect.substring(text, 1, len(_name(date(2000, 1, 1), self.every)))
        parts = [year]
        if self.every == "quarter":
            ends = ("03", "06", "09", "12")
            quarters = [
                (f"{month} <= {literal(end)}", literal(f"-Q{place}"))
                for place, end in enumerate(ends, 1)
            ]
            parts.append(case(quarters, Sql("NULL")))
        elif self.every != "year":
            parts += [literal("-"), month, *([literal("-"), day] if self.every == "day" else [])]
        return case(
            [
                (
                    f"{month} BETWEEN {literal('01')} AND {literal('12')}",
                    dialect.concatenated(parts),
                )
            ],
            Sql("NULL"),
        )


def in_time_order(names: Collection[str]) -> list[str]:
    """By date if all name one, and else with their numbers in order.

    Names of our own, in brackets, come last.
    """
    reserved = sorted(name for name in names if name in (ALL_ROWS, MISSING_LABEL))
    others = sorted(sorted(set(names) - set(reserved)), key=natural_order)
    starts = _starts(others)
    return [*(sorted(others, key=starts.__getitem__) if starts else others), *reserved]


def _starts(texts: Collection[str]) -> dict[str, date]:
    """The first day of what each text names, or nothing unless one format reads them all."""
    starts = {text: start for text in texts if (start := period_start(text))}
    if len(starts) == len(texts):
        return starts
    readings = [
        {text: datetime.strptime(text.strip(), date_format).date() for text in texts}
        for date_format in date_formats(texts)
    ]
    if len(readings) > 1:  # 01/02/2024 and 01/03/2024 stand for months
        readings = [days for days in readings if all(day.day == 1 for day in days.values())]
    return readings[0] if readings else {}


def _name(start: date, every: Every) -> str:
    return (
        f"{start.year}-Q{(start.month + 2) // 3}"
        if every == "quarter"
        else start.strftime(_FORMATS[every])
    )


def _distinct(
    table: Table, value: Sql, exact_text: bool = False, max_values: int = _MAX_PERIODS
) -> list[str]:
    return [text for text in table.distinct(value, max_values + 1, exact_text) if text]
