"""What every export starts from, with no database at hand."""

from collections.abc import Iterable, Mapping

from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import used_by
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.scoring.derived import with_derived
from rnb_sql.sql import names
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.source import Source


def assumed_source(
    card: Scorecard,
    dialect: Dialect,
    relation: Sql,
    where: str | None,
    rename: Mapping[str, str] | None,
    also: Iterable[str | None] = (),
) -> Source:
    """A source whose columns are taken to be as training found them.

    Of its columns, raw or derived, a query may read those that the card needs and any that
    `also` names.
    """
    renamed = {ours: theirs for theirs, ours in (rename or {}).items()}
    source = Source(dialect=dialect, relation=relation, name="the table", renamed=renamed)
    if where:
        source = source.where(names.enclosed(dialect, where, option("where")))
    wanted = list(filter(None, [*needed_columns(card), *also]))
    return with_derived(source, used_by(card.derived, wanted), only=wanted)
