"""Which views and stored columns we wrote. When in doubt, they are the user's."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from rnb_sql.engines.table import Table
from rnb_sql.errors import QueryError
from rnb_sql.scoring.columns import FIXED_COLUMNS, PREDICTION_ENDS, PROBABILITY_ENDS
from rnb_sql.scoring.predictions import held_predictions
from rnb_sql.sql.names import TableName
from rnb_sql.warehouse.views import LABELS, View

_OPTIONAL = {"decision", "rule"}  # names that a user might well choose for a table that lacks them
_ALWAYS = {"probability", *FIXED_COLUMNS} - _OPTIONAL
_BEFORE_LABEL = {"model_version", *_OPTIONAL, "grade"}
_INTERVALS = (PROBABILITY_ENDS, PREDICTION_ENDS)
_PREDICTION = re.compile(r"predicted|prediction|rate|probability_.*", re.DOTALL)
# Each of our views defines one of these steps.
_OUR_STEP = re.compile(r"\brnb_(inputs|card|stable|comparison|deployments)\W? +AS\b", re.IGNORECASE)


def is_our_view(definition: str | None) -> bool:
    """Whether this is the definition of a view that a deployment or an export made."""
    return bool(definition and _OUR_STEP.search(definition))


def users_columns(source: Table, scores: View, name: TableName, time_column: str) -> list[str]:
    """The columns that a user added to the table.

    We create it with the columns of the scores view and then the time, so a column's place says
    whose it is. `scores` is the view about to be deployed. The one that it replaces knows what an
    earlier model kept.
    """
    engine = source.engine
    held = {column.casefold(): column for column in engine.columns(name.sql)}
    order = list(held)
    time_place = order.index(time_column)
    created, appended = order[:time_place], order[time_place + 1 :]
    ours = _ALWAYS | _created_by_us(created, source, scores)
    if appended and engine.is_server:  # where a new model's columns are appended too
        ours |= _folded(engine.added_columns(name))
        ours |= _deployed_columns(source, scores)
        ours |= _folded(f"points_{column}" for column in source.names)
    return [held[column] for column in (*created, *appended) if column not in ours]


def _created_by_us(columns: list[str], source: Table, scores: View) -> set[str]:
    """Being before the time is not enough, since anyone can rebuild a table in another order."""
    last_total = (
        columns.index("evidence_against") if "evidence_against" in columns else len(columns)
    )
    first_reason = columns.index("reason_1") if "reason_1" in columns else 0
    points = {column for column in columns[last_total:first_reason] if column.startswith("points_")}
    can_be_kept = _folded(
        [*source.names, *(f"input_{name}" for name in source.names), *scores.columns]
    )
    # The earlier view is searched as text, since it fails once the source has lost a column.
    definition = (source.engine.view_definition(scores.name) or "").casefold()
    was_kept = {column for column in columns if _is_alias_in(definition, column)}
    after_the_policy = {column for before, column in pairwise(columns) if before in _BEFORE_LABEL}
    labels = after_the_policy & set(LABELS)
    predictions = {name for name in held_predictions(columns) if _PREDICTION.fullmatch(name)}
    predictions.update(*(ends for ends in pairwise(columns) if list(ends) in _INTERVALS))
    return set(columns) & (_OPTIONAL | predictions | points | labels | can_be_kept | was_kept)


def _is_alias_in(definition: str, column: str) -> bool:
    return bool(re.search(rf'\bas ["`\[]?{re.escape(column)}(["`\],]|\s+from\b)', definition))


def _deployed_columns(source: Table, scores: View) -> set[str]:
    with suppress(QueryError):  # there may be no such view
        return _folded(source.engine.columns(scores.name.sql))
    return set()


def _folded(names: Iterable[str]) -> set[str]:
    return {name.casefold() for name in names}
