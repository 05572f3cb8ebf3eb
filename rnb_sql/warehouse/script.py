"""Views as a script that can be reviewed and run in another warehouse."""

from collections.abc import Sequence

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import feature_names
from rnb_sql.scorecard.version import model_version
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.sql.comments import inert
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.names import view_statements
from rnb_sql.version import __version__
from rnb_sql.warehouse.command import Command
from rnb_sql.warehouse.views import View

WRITTEN_BY = "Written by rnb-sql"
_OPENING_BYTES = 1_000  # room for the header and CREATE VIEW
_PREDICTS = {
    "binary": "the probability of",
    "classes": "the probability of each class of",
    "count": "the expected",
    "amount": "the expected",
    "time": "the probability by each period of",
}


def script(
    card: Scorecard, views: Sequence[View], command: Command, ending: Sequence[Sql] = ()
) -> str:
    """`command` is what makes the script again."""
    dialect = views[0].name.dialect
    statements = []
    for view in views:
        if dialect.view_needs_schema and len(view.name.parts) < 2:
            raise RnbError(
                f"On {dialect.name}, a view is named with its dataset, "
                f"as in {option('name', 'dataset.risk')}."
            )
        check_size(dialect, view.query, f"The view {view.name}", is_view=True)
        statements += [*view_statements(view.name, view.query), *view.comments()]
    lines = [header(card, command, dialect), dialect.script_start]
    for statement in (*statements, *ending):
        blank_line = "\n" if "\n" in statement else ""
        lines.append(statement + dialect.statement_end + blank_line)
    return "\n".join(filter(None, lines)).rstrip() + "\n"


def header(card: Scorecard, command: Command, dialect: Dialect) -> str:
    """The comment that says which model this is, and how to make the script again."""
    segments = f", with a card for each {card.spec.segment}" if card.spec.segment else ""
    title = (
        f"Model {model_version(card)}: {_PREDICTS[card.outcome.kind]} {card.spec.target}, "
        f"from {len(feature_names(card))} features{segments}."
    )
    lines = [
        inert(title, dialect),
        f"{WRITTEN_BY} {__version__}. Do not edit it, but generate it again:",
        f"  {command.line(dialect, needed_columns(card))}",
    ]
    return "".join(f"-- {line}\n" for line in lines)


def check_size(dialect: Dialect, query: str, what: str, is_view: bool = False) -> None:
    """Refuse a query that is past the dialect's limits. `what` names it in the message."""
    longest_line = max(map(len, query.encode().splitlines()))
    if dialect.max_line_bytes and longest_line > dialect.max_line_bytes:
        raise RnbError(
            f"{what} has a level or a name too long for a line of {dialect.name}'s client. "
            "Shorten it."
        )
    size = len(query.encode())
    limit = (is_view and dialect.max_view_bytes) or dialect.max_statement_bytes
    if not limit or size <= limit - _OPENING_BYTES:
        return
    remedy = "Fit"
    if is_view and size < (dialect.max_statement_bytes or 0):
        remedy = f"Export it with {option('query', True)} and write the result to a table, or fit"
    raise RnbError(
        f"{what} takes {size:,} bytes, and {dialect.name} allows {limit:,}. {remedy} a smaller "
        f"model with {option('select')}, {option('max_bins')} or {option('exclude')}."
    )
