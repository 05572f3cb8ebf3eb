"""Copy each row's bins, for a command that goes on to score or count the same rows many times."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rnb_sql.engines.table import Table
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import cards_of
from rnb_sql.scoring.columns import can_score, feature_binnings, unbinned_columns
from rnb_sql.scoring.derived import for_card
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.sql.bin_copy import BinColumn, BinCopies, BinCopy, finest
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.templates import render

_MAX_COLUMNS = 500  # a wider copy takes too much memory to write


@contextmanager
def keeping_bins(table: Table) -> Iterator[Table]:
    """The same table. Inside the block, `copy_bins` works on it and on all that come from it."""
    if table.bin_copies is not None or not table.engine.has_cheap_snapshots:
        yield table  # only DuckDB has somewhere to keep a copy
        return
    copies = BinCopies()
    with copies.stack:
        yield replace(table, bin_copies=copies)


def without_copies(table: Table) -> Table:
    """The same table, for a step that no copy would repay."""
    return replace(table, bin_copies=None)


def copy_bins(
    table: Table,
    cards: Sequence[Scorecard] = (),
    binnings: Iterable[Binning] = (),
    reading: Iterable[Sql | None] = (),
    parts: Mapping[Sql, Sql] | None = None,
) -> None:
    """Make later queries of the table quicker. They give the same results without it.

    Args:
        cards: Models that will score the rows.
        binnings: Any others that the rows will be put in.
        reading: The other expressions over `t` that those queries will have.
        parts: Relations that hold some of the table's rows, each with their condition over `t`.
    """
    if table.bin_copies is None:
        return
    # A card with other derived columns than the table's will read another relation.
    cards = [card for card in cards if can_score(card, table) and for_card(table, card) is table]
    wanted = [*(binning for card in cards for binning in feature_binnings(card)), *binnings]
    expressions = [
        *filter(None, reading),
        *(table.ref(name) for card in cards for name in unbinned_columns(card)),
    ]
    if not wanted or table.on_copy(wanted, expressions) is not table:
        return  # there is nothing to copy, or an earlier copy has it all
    unbinned = table.columns_in(expressions) | set(table.stray_flags.values())
    aliases = Aliases(table.dialect, table.columns)
    binned = {
        key: BinColumn(aliases.claim("rnb_bin"), binning) for key, binning in finest(wanted).items()
    }
    if len(binned) > _MAX_COLUMNS or not _can_copy(table, unbinned):
        return
    flags = {part: aliases.claim("rnb_in_part") for part in parts or ()}
    others = [(fill("t.{}", table.spelled(name)), name) for name in sorted(unbinned)]
    for part, condition in (parts or {}).items():
        others.append((case([(condition, Sql("1"))], Sql("0")), flags[part]))

    query = _bins_query(table, list(binned.values()), others, cards)
    snapshot = table.engine.snapshot(query, len(binned) + len(others))
    copied = replace(table, relation=table.bin_copies.stack.enter_context(snapshot))
    whole = BinCopy(table.relation, table.renamed, copied.relation, unbinned, binned)
    table.bin_copies.made.append(whole)
    for part, flag in flags.items():
        its_rows = copied.where(fill("t.{} = 1", table.spelled(flag)))
        table.bin_copies.made.append(replace(whole, original=part, relation=its_rows.relation))


def _can_copy(table: Table, columns: Iterable[str]) -> bool:
    """Whether a Parquet file gives these columns back as they were."""
    names = sorted(columns)
    if any(table.columns[name] == "other" for name in names):
        return False
    return table.engine.lossless_casts(table.relation, "parquet").keys().isdisjoint(names)


def _bins_query(
    table: Table,
    binned: Sequence[BinColumn],
    others: Sequence[tuple[Sql, str]],
    cards: Sequence[Scorecard],
) -> Sql:
    """The counts on the `cards` say which values to test for first."""
    features = (feature for card in cards for each in cards_of(card) for feature in each.features)
    counts = {
        feature.binnings: feature.by_bin(lambda level: level.rows, 0.0) for feature in features
    }
    inputs = Inputs(table, Aliases(table.dialect))
    columns = [(inputs.read(value, "kept"), table.spelled(name)) for value, name in others]
    for column in binned:
        inputs.expect([column.binning], counts.get((column.binning,), ()))
        columns.append((inputs.bin_index([column.binning]), table.spelled(column.name)))
    return render(
        table.dialect, "fit/coded", source=table, extra=columns, codes=[], inputs=inputs.columns
    )
