"""Opening the data that a model is applied to."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Unpack

from rnb_sql.data.opening import DataOptions, open_table
from rnb_sql.engines.table import Table
from rnb_sql.errors import refuse_connection_text
from rnb_sql.messages import each_note_once
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import used_by
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.scoring.columns import needed_columns


@contextmanager
def open_for_model(
    card: Scorecard,
    data: Any,
    write: bool = False,
    *,
    id: str | None = None,
    only: Collection[str] | None = None,
    warm: bool = False,
    **options: Unpack[DataOptions],
) -> Iterator[Table]:
    """A file is read by the model's column types, so that no score depends on its other rows."""
    units = {name: binning.unit for name, binning in card.binnings().items() if binning.unit}
    key = id or card.spec.id
    derived = card.derived if only is None else used_by(card.derived, only)
    opening = open_table(
        data,
        _column_types(card),
        write,
        only=only,
        key=key,
        warm=warm,
        units=units,
        derived=derived,
        **options,
    )
    with each_note_once(), opening as table:
        yield table


def open_for_scoring(
    card: Scorecard,
    data: Any,
    id: str | None,
    keep: Sequence[str],
    options: DataOptions,
    warm: bool = False,
) -> AbstractContextManager[Table]:
    """Like `open_for_model`, but columns that the scores do not need may be skipped."""
    refuse_connection_text(data, id=id, keep=keep, where=options.get("where"))
    wanted = [*needed_columns(card), *keep]
    if id:
        wanted.append(id)
    return open_for_model(card, data, id=id, only=wanted, warm=warm, **options)


def _column_types(card: Scorecard) -> dict[str, ColumnType]:
    """The type of each column that a rule or a feature reads. A feature's type wins."""
    conditions = [condition for rule in card.spec.rules for condition in rule.when]
    types: dict[str, ColumnType] = {}
    for condition in conditions:
        if any(isinstance(value, str) for value in condition.values):
            types[condition.column] = "text"
    for condition in conditions:
        if condition.limits:
            types[condition.column] = "number"
    for name, binning in card.binnings().items():
        types[name] = binning.column_type
    return types
