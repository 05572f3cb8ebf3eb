"""What every export starts from, with no database at hand."""

from collections.abc import Iterable, Mapping

from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.derived import for_card
from rnb_sql.sql import names
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.source import Source


def assumed_source(
    card: Scorecard,
    dialect: Dialect,
    relation: Sql,
    where: str | None,
    rename: Mapping[str, str] | None,
    also: Iterable[str] = (),
) -> Source:
    """A source whose columns are taken to be as training found them.

    It has the derived columns that the card scores by, and any that `also` names.
    """
    renamed = {ours: theirs for theirs, ours in (rename or {}).items()}
    source = Source(dialect=dialect, relation=relation, name="the table", renamed=renamed)
    if where:
        source = source.where(names.enclosed(dialect, where, option("where")))
    return for_card(source, card, also)
