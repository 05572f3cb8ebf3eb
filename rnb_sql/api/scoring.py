"""Scoring rows, into a frame or a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from rnb_sql.api.opening import open_for_scoring
from rnb_sql.atomic import StrPath
from rnb_sql.data.exact import exact_frame, exact_query
from rnb_sql.data.mismatch import check_match, checking_meanwhile, may_mismatch
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.output import check_output, result_format, write_result
from rnb_sql.data.positions import POSITION, indexed_like, is_pandas_frame, with_positions
from rnb_sql.engines.table import Table
from rnb_sql.engines.warm import is_frame
from rnb_sql.messages import notes, progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.columns import ScoreColumns, needed_columns
from rnb_sql.scoring.scores import scores_query
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects.duck import DuckDBOverFrames

if TYPE_CHECKING:
    import pandas as pd

_MAX_QUERIES = 8
_OVER_FRAMES = DuckDBOverFrames()


class QueryCache:
    """One model's latest scores queries, since writing one costs more than scoring a few rows."""

    def __init__(self) -> None:
        # Replaced whole and never changed, so that threads can share it without a lock.
        self._queries: Mapping[object, Sql] = {}

    def scores_query(
        self, card: Scorecard, table: Table, id: str | None, keep: Sequence[str], interval: bool
    ) -> Sql:
        """The query for a table of this layout, written only if it is not remembered."""
        columns = (*table.columns.items(), *table.renamed.items())
        layout = (table.relation, *columns, id, interval, *keep)
        query = self._queries.get(layout)
        if query is None:
            query = scores_query(card, table, id, keep, interval)
            latest = dict(islice(self._queries.items(), _MAX_QUERIES - 1))
            self._queries = {layout: query, **latest}
        return query


def score_to_file(
    card: Scorecard,
    data: Any,
    output: StrPath,
    id: str | None,
    keep: Sequence[str],
    allow_mismatch: bool,
    options: DataOptions,
    interval: bool = False,
) -> None:
    """Check the data against the model, and then stream its scores to `output`."""
    check_output(output, [data, options.get("db")])
    result_format(output)  # refuses an unknown suffix before any data is read
    with open_for_scoring(card, data, id, keep, options) as table:
        key = id or _key_in(card, table)
        table = _in_quickest_dialect(table, data)
        query = scores_query(card, table, key, keep, interval, reads_all=True)
        check_match(card, table, allow_mismatch)
        progress.info("Scoring")
        columns = ScoreColumns.of(card, table.dialect, key, keep, interval).types(table)
        write_result(table, query, columns, output)


def score_to_frame(
    card: Scorecard,
    data: Any,
    cache: QueryCache,
    id: str | None,
    keep: Sequence[str],
    allow_mismatch: bool,
    options: DataOptions,
    interval: bool = False,
) -> "pd.DataFrame":
    """The scores as a frame, which has the index of `data` if that is a pandas frame."""
    is_pandas = is_pandas_frame(data)
    # A filter drops rows, so each row carries its position, by which its index is found again.
    needs_positions = is_pandas and bool(options.get("where"))
    rows = with_positions(data) if needs_positions else data
    with open_for_scoring(card, rows, id, keep, options, warm=True) as table:
        key = id or _key_in(card, table)
        if needs_positions:
            _without_positions(table).require(needed_columns(card))
            keep = [*keep, POSITION]
        is_warm = table.engine.is_warm
        if is_warm:
            query = cache.scores_query(card, table, key, keep, interval)
        else:
            table = _in_quickest_dialect(table, data)
            query = scores_query(card, table, key, keep, interval, reads_all=True)
            query = exact_query(table, query, "arrow")
        columns = ScoreColumns.of(card, table.dialect, key, keep, interval).types(table)
        engine = table.engine
        if is_warm and may_mismatch(len(data), unseen_values=0):
            # A warm query uses one core, which leaves another for the check.
            with checking_meanwhile(card, table, allow_mismatch):
                scores = exact_frame(engine.result(query, columns), use_threads=False)
        else:
            scores = exact_frame(engine.result(query, columns), use_threads=not is_warm)
            if may_mismatch(len(scores), int(scores["unseen"].sum() or 0)):
                check_match(card, table, allow_mismatch)
    if needs_positions:
        return indexed_like(data, scores)
    if is_pandas:
        scores.index = data.index
    return scores


def _in_quickest_dialect(table: Table, data: Any) -> Table:
    return replace(table, dialect=_OVER_FRAMES) if is_frame(data) else table


def _key_in(card: Scorecard, table: Table) -> str | None:
    """The model's key column, if the table has it."""
    key = card.spec.id
    if key is None or table.find(key) is not None:
        return key
    notes.warning(
        f"%s has no key column %r, so the scores carry none. Name another with {option('id')}.",
        table.name,
        key,
    )
    return None


def _without_positions(table: Table) -> Table:
    """For messages that list the caller's columns."""
    columns = {name: kind for name, kind in table.columns.items() if name != POSITION}
    return replace(table, columns=columns)
