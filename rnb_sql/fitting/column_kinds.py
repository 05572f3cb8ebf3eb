"""Read each sampled column as what it is: a category, or a number with any special codes."""

from collections.abc import Sequence
from dataclasses import replace

from rnb_sql.errors import RnbError, listing
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.screening import codes, dates, names
from rnb_sql.fitting.screening.sentinels import sentinels
from rnb_sql.fitting.screening.text_numbers import StrayText, read_numbers, words_among_numbers
from rnb_sql.fitting.terms import choice_for, independent_tally
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scorecard.values import NUMERIC


def with_text_read(columns: Sequence[Column], sample: Sample, decisions: Decisions) -> list[Column]:
    """Without those that hold dates, and with text read as numbers where that is what it holds.

    Every column that cannot be read is named at once.
    """
    spec, read = decisions.spec, []
    refusals: dict[str, str] = {}
    for column in columns:
        kind = _kind_in(spec, column)
        _require_possible(kind, column)
        objection = dates.A_DATE if dates.holds_dates(column) else None
        if not decisions.allows(column.name, objection):
            continue
        may_be_number = kind == "number" or (kind is None and not spec.plain)
        if column.column_type == "text" and may_be_number:
            try:
                column = _numbers_from_text(column, sample, decisions, insist=kind == "number")
            except StrayText as error:
                refusals |= error.examples
        read.append(column)
    if refusals:
        raise StrayText(refusals)
    return read


def with_kind(column: Column, sample: Sample, decisions: Decisions) -> tuple[Column, bool]:
    """The column with any special codes among its numbers, and whether it is a category."""
    if column.column_type == "date" or column.words:
        return column, False
    spec, name = decisions.spec, column.name
    kind, choice = _kind_in(spec, column), choice_for(column, spec)
    if not column.tally.is_numeric or kind == "category" or (spec.plain and kind is None):
        if choice.column_spec.direction not in (None, "free") and not choice.column_spec.order:
            raise RnbError(
                f"{name!r} is a category, which has no order, so it takes no direction. "
                "To give it one, list its values under the key order."
            )
        return column, True
    if choice.special is None and choice.column_spec.cuts is None:
        column = replace(column, special=sentinels(column.tally))
    is_open = kind is None and choice.direction == "free" and not choice.column_spec.special
    if is_open and _holds_codes(column, sample, spec):
        reason = "its values predict held-out rows better than ranges of them"
        decisions.note(name, f"Read {name} as a category: {reason}", "number_as_category")
        return replace(column, special=()), True
    if column.special:
        found = ", ".join(column.special)
        text = f"Read {found} in {name} as a code: it is common, and apart from the rest"
        decisions.note(name, text, "special_codes")
    return column, False


def _kind_in(spec: Spec, column: Column) -> str | None:
    """What the spec says that the column is."""
    column_spec = spec.for_column(column.name)
    if column_spec.kind:
        return column_spec.kind
    if column_spec.cuts is not None:
        return "number"
    return "category" if column_spec.groups is not None or column_spec.order else None


def _require_possible(kind: str | None, column: Column) -> None:
    if column.column_type == "date" and kind == "category":
        raise RnbError(
            f"{column.name!r} is a date. To use it as a category, cast it to text in a SELECT."
        )
    if column.column_type in ("boolean", "other") and kind == "number":
        raise RnbError(f"{column.name!r} does not hold numbers, so its kind cannot be number.")


def _numbers_from_text(
    column: Column, sample: Sample, decisions: Decisions, insist: bool
) -> Column:
    name = column.name
    is_screened = not insist and not decisions.is_settled(name)
    if is_screened and names.personal(column, sample.rows_with_value(column)):
        return column  # such as telephone numbers
    numbers = read_numbers(column, insist)
    if numbers is column and (words := words_among_numbers(column)):
        text = (
            f"{name} is mostly numbers, but {listing(words, 3)} makes it a category, "
            "which has no order"
        )
        decisions.note("", text, "words_among_numbers")
    if numbers.unit and not insist:
        unit = numbers.unit.before or next(iter(numbers.unit.after), "")
        how = f"in {unit!r}" if unit else "with separators"
        decisions.note(name, f"Read {name} as a number, written {how}", "text_as_number")
    return numbers


def _holds_codes(column: Column, sample: Sample, spec: Spec) -> bool:
    """Whether the order of its whole numbers means nothing, as with branch numbers."""
    if column.column_type not in NUMERIC or not codes.may_be_codes(column.tally):
        return False
    return codes.are_codes(choice_for(column, spec), independent_tally(column, True, sample))
