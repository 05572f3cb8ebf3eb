"""Notice data that does not match the model, and would otherwise get wrong scores in silence."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rnb_sql.data.feed.finding import MIN_ROWS, Mismatch
from rnb_sql.data.feed.numbers import changed_numbers
from rnb_sql.data.feed.parts import Part, parts_of
from rnb_sql.data.feed.scan import count_columns, filtered_columns
from rnb_sql.data.feed.surges import collapsed_column, default_values, missing_values
from rnb_sql.data.feed.unseen import unseen_values
from rnb_sql.engines.engine import Engine
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.messages import notes, progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.derived import for_card
from rnb_sql.scoring.prediction_steps import exposure_of


def may_mismatch(rows: int, unseen_values: int) -> bool:
    """Whether a check could find anything in a batch that has been scored."""
    return unseen_values > 0 or rows >= MIN_ROWS


def check_match(card: Scorecard, table: Table, allow_mismatch: bool) -> None:
    """Stop on a broken feed, and report lesser mismatches."""
    progress.info("Checking the data against the model")
    _report(card, table, mismatches(card, table), allow_mismatch)


@contextmanager
def checking_meanwhile(card: Scorecard, table: Table, allow_mismatch: bool) -> Iterator[None]:
    """Like `check_match` after the block, but its queries run on another thread during it."""
    progress.info("Checking the data against the model")

    def check(engine: Engine) -> Sequence[Mismatch]:
        return mismatches(card, replace(table, engine=engine))

    with table.engine.meanwhile(check) as findings:
        yield
        _report(card, table, findings(), allow_mismatch)


def _report(
    card: Scorecard, table: Table, findings: Sequence[Mismatch], allow_mismatch: bool
) -> None:
    if not card.has_counts:
        notes.warning("The model has no counts, so the data was checked only for unseen values.")
    broken_columns = {each.column for each in findings if each.is_severe}
    if broken_columns and not allow_mismatch:
        descriptions = [each.description for each in findings if each.column in broken_columns]
        remedy = f"Correct the data, or give {option('allow_mismatch', True)} to score it as it is."
        raise mismatch_error(table, descriptions, remedy)
    for each in findings:
        notes.warning("%s", each.description)


def mismatch_error(table: Table, descriptions: Sequence[str], remedy: str) -> RnbError:
    """The error that lists what is wrong with the table."""
    return RnbError(
        "\n  ".join([f"{table.name} does not match the model:", *descriptions]) + f"\n{remedy}"
    )


def mismatches(card: Scorecard, table: Table) -> list[Mismatch]:
    """All that is amiss. It takes a scan for each card, and a query for each suspect column."""
    table = for_card(table, card)
    table.require(card.binnings())
    findings = []
    for part in parts_of(card, table):
        rows = table.where(part.condition) if part.condition else table
        opening = f"In the segment {part.segment}, " if part.segment else ""
        for mismatch in _mismatches(part, rows):
            findings.append(replace(mismatch, description=opening + mismatch.description))
    return [*findings, *_without_exposure(card, table)]


def _without_exposure(card: Scorecard, table: Table) -> list[Mismatch]:
    """Only a note, since such rows still have a rate, and their prediction is plainly NULL."""
    column = card.spec.exposure
    if column is None:
        return []
    counting = f"SELECT COUNT(*), COUNT({exposure_of(table, column)})"
    ((rows, exposed),) = table.engine.rows(
        f"{counting} FROM {table.relation} {table.dialect.table_alias}t"
    )
    if rows == exposed:
        return []
    description = (
        f"The exposure {column} is missing, negative or not a number in {rows - exposed:,} of "
        f"{rows:,} rows, which have a rate but no prediction."
    )
    return [Mismatch(column, description, is_severe=False)]


def _mismatches(part: Part, table: Table) -> list[Mismatch]:
    columns = [
        each for each in count_columns(part.card, table) if each.usual.column not in part.skipped
    ]
    if not columns or not columns[0].rows:
        return []
    if not part.card.has_counts:  # every other check compares with the training rows
        return unseen_values(table, columns)
    filtered = {*filtered_columns(part.card, table, table.filter_text), *part.selected_on}
    unfiltered = [counts for counts in columns if counts.usual.column not in filtered]
    changes = [
        *changed_numbers(table, columns, filtered),
        *(each for counts in unfiltered for each in default_values(counts)),
        *collapsed_column(unfiltered),
    ]
    worst_change: dict[str, Mismatch] = {}
    for change in sorted(changes, key=lambda each: not each.is_severe):
        worst_change.setdefault(change.column, change)
    others = [*filter(None, map(missing_values, columns)), *worst_change.values()]
    if part.stops_only_on_unseen:
        others = [replace(each, is_severe=False) for each in others if each.is_severe]
    return [*unseen_values(table, columns), *others]
