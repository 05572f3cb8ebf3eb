"""Check that newer rows have the outcome of the model that is refitted, which a refit keeps."""

from rnb_sql.data.amounts import number_in
from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.errors import RnbError, listing
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.spec import Spec
from rnb_sql.sql.dialect import fill


def check_same_outcome(rows: Labelled, spec: Spec) -> None:
    """The rows were labelled with the model's classes, distribution or periods."""
    outcome = rows.outcome
    if outcome.classes:
        _check_classes(rows, spec)
    if outcome.distribution in ("gamma", "tweedie"):
        _check_amounts(rows, spec)
    if spec.time:
        last = rows.table.dialect.number(outcome.periods[-1])
        if later := _count(rows, f"{number_in(rows.table, spec.time)} > {last}"):
            notes.warning(
                "%s rows were followed past the model's last period, %s, and count as having had "
                "no event by then. To add periods, fit a new model.",
                f"{later:,}",
                outcome.period_names[-1],
            )


def _check_classes(rows: Labelled, spec: Spec) -> None:
    sizes = zip(rows.outcome.classes, totals(rows).rows)
    if absent := [name for name, size in sizes if not size]:
        raise RnbError(
            f"The rows hold no {listing(absent)} in {spec.target!r}, and a refit keeps the model's "
            "classes. Give rows of every class, or fit a new model."
        )


def _check_amounts(rows: Labelled, spec: Spec) -> None:
    is_gamma = rows.outcome.distribution == "gamma"
    if impossible := _count(rows, f"{rows.y} {'<=' if is_gamma else '<'} 0"):
        raise RnbError(
            f"{spec.target!r} is {'0 or less' if is_gamma else 'negative'} in {impossible:,} rows, "
            f"which the model's {rows.outcome.distribution} distribution cannot give. Leave them "
            f"out with {option('where')} or, if they belong here, fit a new model."
        )


def _count(rows: Labelled, condition: str) -> int:
    return sum(totals(rows.where(fill("{}", condition))).repeated_rows)
