"""A model as SQL text or dbt models, made without a database."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rnb_sql.atomic import StrPath
from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql import names
from rnb_sql.sql.dialects import get_dialect
from rnb_sql.sql.hoisting import hoisted
from rnb_sql.warehouse.command import Command
from rnb_sql.warehouse.dbt import DbtModels
from rnb_sql.warehouse.dbt_project import DbtProject
from rnb_sql.warehouse.feed_check import feed_check
from rnb_sql.warehouse.offline import assumed_source
from rnb_sql.warehouse.script import check_size, header, script
from rnb_sql.warehouse.self_check import self_check_query
from rnb_sql.warehouse.views import default_name, model_views

QUERIES = ("scores", "evidence", "card", "self-check", "feed-check")


def export_sql(
    card: Scorecard,
    table: str,
    dialect: str,
    *,
    name: str | None,
    id: str | None,
    keep: Sequence[str],
    query: str | None,
    self_check: bool,
    name_case: str | None,
    where: str | None,
    rename: Mapping[str, str] | None,
    interval: bool = False,
) -> str:
    """A script that creates the three views, or the one bare SELECT that `query` names."""
    if query is not None and query not in QUERIES:
        raise RnbError(f"There is no query {query!r}. {did_you_mean(query, QUERIES)}")
    sql_dialect = get_dialect(dialect, name_case)
    flags = dict(table=table, dialect=dialect, name=name, id=id, keep=keep, query=query)
    reading = dict(name_case=name_case, where=where, rename=rename, interval=interval)
    command = Command(
        ["export", "MODEL"], dict(flags, self_check=self_check and not query, **reading)
    )
    opening = header(card, command, sql_dialect)
    if query == "self-check":
        return f"{opening}{self_check_query(card, sql_dialect, interval)}\n"
    if sql_dialect.view_needs_schema and not query and "." not in table:
        raise RnbError(
            f"On {sql_dialect.name}, a view must name its table's dataset, "
            f"as in {option('table', 'dataset.' + table)}."
        )
    kept = [id or card.spec.id, *keep]
    source = assumed_source(
        card, sql_dialect, names.relation(sql_dialect, table), where, rename, kept
    )
    if query == "feed-check":
        return f"{opening}{feed_check(card, source, where)}\n"
    views = model_views(
        card,
        source,
        name or ("query" if query else default_name(table)),
        id,
        keep,
        interval=interval,
    )
    if query is None:
        checks = []
        if self_check:
            checks = [
                feed_check(card, source, where),
                self_check_query(card, sql_dialect, interval),
            ]
        return script(card, views, command, checks)
    (select,) = (view.query for view in views if view.kind == query)
    select = hoisted(sql_dialect, select)
    check_size(sql_dialect, select, f"The {query} query")
    return f"{opening}{select}\n"


def export_dbt(
    card: Scorecard,
    folder: StrPath,
    table: str,
    dialect: str,
    *,
    name: str | None,
    id: str | None,
    keep: Sequence[str],
    name_case: str | None,
    where: str | None,
    rename: Mapping[str, str] | None,
    interval: bool = False,
) -> list[Path]:
    """Write the views and their tests into a dbt project, and list the files."""
    sql_dialect, models = get_dialect(dialect, name_case), DbtModels(table, name)
    kept = [id or card.spec.id, *keep]
    source = assumed_source(card, sql_dialect, models.placeholder, where, rename, kept)
    views = model_views(card, source, models.name, id, keep, interval=interval)
    flags = dict(
        table=table, dialect=dialect, name=models.name, id=id, keep=keep, name_case=name_case
    )
    command = Command(
        ["export", "MODEL"], dict(flags, where=where, rename=rename, interval=interval, folder=".")
    )
    project = DbtProject.open(folder)
    checks = self_check_query(card, sql_dialect, interval), feed_check(card, source, where)
    opening = header(card, command, sql_dialect)
    return project.write(models.scoring_files(project, opening, views, *checks))
