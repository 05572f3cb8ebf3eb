"""An outcome that is a count or an amount, with the exposure that it may be a rate of."""

from typing import NamedTuple

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.card import Distribution, Outcome
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.comparison_types import read_as
from rnb_sql.sql.dialect import Sql, fill

_LARGEST = 1e100  # whose square can still be summed


class _RowCounts(NamedTuple):
    """How many rows there are, and how many have each trait."""

    rows: int
    negative: int
    zero: int
    fractional: int
    huge: int
    bad_exposure: int
    unexposed: int
    unexposed_with_outcome: int


def number_in(table: Table, name: str) -> Sql:
    """The column as a double, which is NULL where it is missing or not finite."""
    column_type = table.column_type(name)
    if column_type in ("date", "other"):
        raise RnbError(f"{name!r} must hold numbers. Work them out from it in a SELECT.")
    value = read_as(table.dialect, table.ref(name), column_type, "number")
    may_be_infinite = table.dialect.has_infinity and column_type != "integer"
    return table.dialect.finite(value) if may_be_infinite else value


def read_amounts(
    table: Table, spec: Spec, y: Sql, known: Outcome | None
) -> tuple[Table, Distribution, Sql | None]:
    """The rows that were exposed, the outcome's distribution, and the exposure.

    Every row of the table has an outcome. `known` is what a fitted model found.
    """
    exposure = number_in(table, spec.exposure) if spec.exposure else None
    (row,) = table.rows("data/amounts_check", y=y, exposure=exposure, largest=_LARGEST)
    counts = _RowCounts(*(int(count or 0) for count in row))
    _check_outcomes(counts, spec)
    _check_exposures(counts, spec)
    if exposure and counts.unexposed:
        notes.warning("Skipped %s rows where %s is 0.", f"{counts.unexposed:,}", spec.exposure)
        table = table.where(fill("{} > 0", exposure))
    return table, (known and known.distribution) or _distribution(counts, spec), exposure


def _distribution(counts: _RowCounts, spec: Spec) -> Distribution:
    if spec.outcome == "count":
        return "poisson"
    if counts.negative:
        return "normal"
    return "tweedie" if counts.zero > counts.unexposed else "gamma"


def _check_outcomes(counts: _RowCounts, spec: Spec) -> None:
    if counts.huge:
        raise RnbError(f"{spec.target!r} is past {_LARGEST:g} in {counts.huge:,} rows.")
    if spec.outcome == "count" and (counts.negative or counts.fractional):
        fault = "negative" if counts.negative else "not a whole number"
        faulty_rows = counts.negative or counts.fractional
        raise RnbError(
            f"The count {spec.target!r} is {fault} in {faulty_rows:,} rows. "
            f"Correct them, leave them out with {option('where')}, or fit with "
            f"{option('outcome', 'amount')}."
        )


def _check_exposures(counts: _RowCounts, spec: Spec) -> None:
    remedy = f"Correct them, or leave them out with {option('where')}."
    if counts.bad_exposure:
        raise RnbError(
            f"The exposure {spec.exposure!r} is missing, negative or not a number in "
            f"{counts.bad_exposure:,} rows. {remedy}"
        )
    if counts.unexposed_with_outcome:
        raise RnbError(
            f"The exposure {spec.exposure!r} is 0 in {counts.unexposed_with_outcome:,} rows where "
            f"{spec.target!r} is not, and no rate gives that. {remedy}"
        )
    if counts.unexposed == counts.rows:
        raise RnbError(f"The exposure {spec.exposure!r} is 0 in every row.")
