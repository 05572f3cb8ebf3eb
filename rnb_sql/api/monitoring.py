"""Watching a model in production."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from rnb_sql.api.opening import open_for_model
from rnb_sql.atomic import StrPath
from rnb_sql.data.opening import DataOptions
from rnb_sql.drift.counting import Counting
from rnb_sql.drift.limits import Limits
from rnb_sql.drift.measure import Drift, measure_drift
from rnb_sql.drift.periods import Every, Period
from rnb_sql.drift.query import drift_query
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql import names
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.dialects import get_dialect
from rnb_sql.warehouse.command import Command
from rnb_sql.warehouse.dbt import DbtModels
from rnb_sql.warehouse.dbt_project import DbtProject
from rnb_sql.warehouse.drift_view import drift_view
from rnb_sql.warehouse.offline import assumed_source
from rnb_sql.warehouse.script import header, script
from rnb_sql.warehouse.views import View, default_name


def drift_of(
    card: Scorecard,
    data: Any,
    period: str | None,
    every: Every | None,
    limits: Limits,
    weighted: bool,
    outcomes: bool,
    target: str | None,
    id: str | None,
    options: DataOptions,
) -> Drift:
    """How far `data` has moved from the training rows."""
    with open_for_model(card, data, id=id, **options) as table:
        periods = Period.for_table(table, period, every)
        return measure_drift(card, table, periods, limits, weighted, outcomes, target, id)


class ViewOptions(TypedDict):
    """What the drift view measures, and how it reads the table."""

    period: str | None
    every: Every | None
    max_psi: float | None
    max_unseen: float
    weighted: bool
    id: str | None
    name_case: str | None
    where: str | None
    rename: Mapping[str, str] | None


def drift_script(
    card: Scorecard, table: str, dialect: str, *, name: str | None, **options: Unpack[ViewOptions]
) -> str:
    """The script of the drift view, under a header with the command that makes it again."""
    sql_dialect = get_dialect(dialect, options["name_case"])
    command = _command(table, dialect, name, options)
    relation = names.relation(sql_dialect, table)
    view = _view(card, sql_dialect, relation, name or default_name(table), options)
    return script(card, [view], command)


def drift_dbt(
    card: Scorecard,
    folder: StrPath,
    table: str,
    dialect: str,
    *,
    name: str | None,
    **options: Unpack[ViewOptions],
) -> list[Path]:
    """Write the drift view and its test into a dbt project, and list the files."""
    sql_dialect, models = get_dialect(dialect, options["name_case"]), DbtModels(table, name)
    command = _command(table, dialect, models.name, options, folder=".")
    view = _view(card, sql_dialect, models.placeholder, models.name, options)
    project = DbtProject.open(folder)
    return project.write(models.drift_files(project, header(card, command, sql_dialect), view))


def _view(
    card: Scorecard, dialect: Dialect, relation: Sql, name: str, options: ViewOptions
) -> View:
    weights = [card.spec.weight, card.spec.frequency] if options["weighted"] else []
    also = [options["period"], options["id"], *weights]
    source = assumed_source(card, dialect, relation, options["where"], options["rename"], also)
    counting = Counting.assumed(card, source, options["weighted"], options["id"])
    period = Period.of(options["period"], options["every"])
    limits = Limits(options["max_psi"], options["max_unseen"])
    query = drift_query(card, source, counting, period, limits)
    return drift_view(card, names.TableName.parse(dialect, name), query)


def _command(
    table: str, dialect: str, name: str | None, options: ViewOptions, **more: str
) -> Command:
    keywords: dict[str, object] = {"dialect": dialect, "name": name, **options}
    keywords["unweighted"] = not keywords.pop("weighted")
    return Command(["drift", "MODEL", table], {**keywords, **more})
