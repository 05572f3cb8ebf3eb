"""One row of a table as a person would type it."""

import math
from datetime import timedelta

from rnb_sql.engines.table import Table
from rnb_sql.evaluation.formulas import source_binnings
from rnb_sql.evaluation.typed_card import MIDNIGHT_1970, UNSEEN, Values, as_typed, form_of
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import as_raw
from rnb_sql.scorecard.segments import SegmentedCard, card_named
from rnb_sql.scorecard.values import level_text, parse_number
from rnb_sql.scorecard.words import LIST_SEPARATOR
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.scoring.comparison_types import comparison_type, read_as
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.words import column_text
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import Aliases


def typed_row(card: Scorecard, table: Table, segment: str | None) -> Values:
    """The table's only row, spelled so that it falls in the levels that the engine gives it.

    It has the raw columns of derived ones, in place of those.
    """
    columns, sources = as_raw(card.derived, needed_columns(card)), source_binnings(card)
    known = sources | card.binnings() | card_named(card, segment).binnings()
    if isinstance(card, SegmentedCard):
        known |= card.mix.binnings()
    binnings = {column: known[column] for column in columns if column in known}
    # A derived column may tell apart what a feature does not, such as the time of day.
    timed = [name for name, binning in sources.items() if binning.column_type == "date"]
    cells = [_cell(table, column, binnings.get(column)) for column in columns]
    cells += [table.dialect.epoch_seconds(table.ref(column)) for column in timed]

    inputs = Inputs(table, Aliases(table.dialect))
    names = [f"cell_{place}" for place in range(len(cells))]
    extra = [(inputs.read(cell, name), Sql(name)) for cell, name in zip(cells, names)]
    bins = [inputs.bin_index([binning]) for binning in binnings.values()]
    (coded_row,) = table.rows("fit/coded", extra=extra, codes=bins, inputs=inputs.columns)

    values = {column: level_text(cell) or "" for column, cell in zip(columns, coded_row)}
    for (column, binning), bin_index in zip(binnings.items(), map(int, coded_row[len(cells) :])):
        is_free_text = column in sources and form_of(binning) == "text"
        if binning.words and binning.words.separator == LIST_SEPARATOR:
            values[column] = values[column].replace(LIST_SEPARATOR, "\n")
        elif not (binning.words or is_free_text):
            values[column] = _spelled_as_trained(binning, bin_index, values[column])
    for column, seconds in zip(timed, coded_row[len(columns) :]):
        if seconds is not None:
            moment = MIDNIGHT_1970 + timedelta(seconds=math.floor(seconds))
            values[column] = moment.isoformat(" ").removesuffix(" 00:00:00")
    return values


def _cell(table: Table, column: str, trained: Binning | None) -> Sql:
    actual = table.column_type(column)
    if trained is None:
        return read_as(table.dialect, table.ref(column), actual, "text")
    if trained.words:
        return column_text(table, trained)
    form = comparison_type(table.dialect, trained.column_type, actual, bool(trained.ranges))
    return read_as(
        table.dialect, table.ref(column), actual, form if trained.ranges else "text", trained.unit
    )


def _spelled_as_trained(binning: Binning, bin_index: int, text: str) -> str:
    if bin_index < binning.ranges:
        is_date = binning.column_type == "date"
        return text[: len("2000-01-01")] if is_date else as_typed(binning, text)
    if bin_index < binning.missing_bin:
        group = binning.groups[bin_index - binning.ranges]
        return as_typed(binning, text if text in group else group[0])
    if bin_index == binning.missing_bin:
        return ""
    is_readable = form_of(binning) == "text" or (
        binning.cuts is None and parse_number(text) is not None
    )
    return text if is_readable else UNSEEN
