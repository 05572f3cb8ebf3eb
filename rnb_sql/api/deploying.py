"""Creating a model's views in a database, checking them, and going back to earlier ones."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rnb_sql.api.opening import open_for_model
from rnb_sql.data.mismatch import check_match
from rnb_sql.data.opening import DatabaseOptions
from rnb_sql.data.sql_file import is_sql_file, sql_file_relation
from rnb_sql.engines.connect import connect
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, refuse_connection_text
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import TableName
from rnb_sql.warehouse.change import Deployment
from rnb_sql.warehouse.deploy import Plan, Rollback, deploy
from rnb_sql.warehouse.derived_views import CHALLENGER
from rnb_sql.warehouse.naming import quoted_text
from rnb_sql.warehouse.registry import Registry
from rnb_sql.warehouse.rollback import (
    by_hand,
    tables_to_restore,
    to_restore,
    without_unsuited_histories,
)
from rnb_sql.warehouse.settings import Settings
from rnb_sql.warehouse.stored_scores import History, stored_scores
from rnb_sql.warehouse.verify import Verification, has_deployed_interval, verify
from rnb_sql.warehouse.versions import Versions, list_versions, stored_model
from rnb_sql.warehouse.views import View, default_name, model_views


def deploy_views(
    card: Scorecard,
    table: str,
    name: str | None,
    keep: Sequence[str],
    options: DatabaseOptions,
    **keywords: Any,
) -> Deployment:
    """Create or replace the views, and fill any tables. `keywords` are those of `Settings`."""
    settings = _settings(table, name, options, **keywords)
    settings = replace(settings, keep=tuple(keep))
    if settings.challenger and settings.materialize:
        raise RnbError(
            f"A challenger takes no {option('materialize')}, which could replace the champion's "
            f"stored scores. Keep its scores with {option('history')}."
        )
    with _opened(card, settings, True, options) as source:
        settings = _without_file(settings, source)
        needs_key = bool(settings.history or settings.challenger or settings.stable_view)
        views = _views_in(card, source, settings, needs_key)
        check_match(card, source, settings.allow_mismatch)
        tables = stored_scores(source, views[0], [settings.materialize], [settings.history])
        return deploy(Plan(source.engine, card, settings, views, tables))


def verify_views(
    card: Scorecard, table: str, name: str | None, options: DatabaseOptions, **keywords: Any
) -> Verification:
    """Compare what is deployed with what the model would be given now."""
    settings = _settings(table, name, options, **keywords)
    with _opened(card, settings, False, options) as source:
        views = _views_in(card, source, settings, needs_key=bool(settings.history))
        if has_deployed_interval(card, source, views[0]):
            settings = replace(settings, interval=True)
            views = _views_in(card, source, settings, needs_key=bool(settings.history))
        return verify(card, source, views, _without_file(settings, source))


def versions(name: str, registry: str | None, **database: Any) -> Versions:
    """List a deployment's entries in its registry."""
    with _opened_registry(name, registry, **database) as opened_registry:
        return list_versions(opened_registry)


def registered_model(
    name: str, version: str | int | None, registry: str | None, **database: Any
) -> Scorecard:
    """Read one model back from a registry."""
    with _opened_registry(name, registry, **database) as opened_registry:
        return stored_model(opened_registry, version)


def roll_back(
    name: str,
    registry: str | None,
    version: str | int | None,
    allow_mismatch: bool,
    **database: Any,
) -> Deployment:
    """Deploy an earlier entry again. `deploy` stops if another job has come in between."""
    with _opened_registry(name, registry, **database) as opened_registry:
        receipt, card, settings = to_restore(opened_registry, version)
        rollback = Rollback(latest=opened_registry.receipts[-1], restored=receipt)
        materialized, histories = tables_to_restore(opened_registry, receipt)
    settings = replace(
        settings,
        name=name,
        registry=registry,
        materialize=next(iter(materialized), None),
        challenger=False,
        stable_view=False,  # it is kept up if it exists
        allow_mismatch=allow_mismatch,
        allow_shift=False,
    )
    reading: Any = {**database, "where": settings.where, "rename": settings.rename}
    with _opened(card, settings, True, reading) as source:
        try:
            views = _views_in(card, source, settings)
        except RnbError as error:  # whose advice is for `deploy`
            raise RnbError(
                f"{error}\nA rollback takes no such options, and nothing was changed. "
                f"{by_hand(receipt.model_version)}"
            ) from error
        check_match(card, source, allow_mismatch)
        if materialized and not source.distinct(Sql("1"), 1):
            raise RnbError(
                "There are no rows to refill the stored scores with, so nothing was changed. "
                f"{by_hand(receipt.model_version)}"
            )
        tables = stored_scores(source, views[0], materialized, histories)
        tables = without_unsuited_histories(tables)
        extended = (quoted_text(table.name) for table in tables if isinstance(table, History))
        settings = replace(settings, history=next(extended, None))
        return deploy(Plan(source.engine, card, settings, views, tables, rollback))


def _settings(table: str, name: str | None, options: DatabaseOptions, **keywords: Any) -> Settings:
    refuse_connection_text(table, name=name, where=options.get("where"), **keywords)
    _require_db(options.get("db"))
    return Settings(
        table=table,
        name=name or default_name(table),
        where=options.get("where") or None,
        rename=dict(options.get("rename") or {}),
        **keywords,
    )


def _opened(
    card: Scorecard, settings: Settings, write: bool, options: DatabaseOptions
) -> AbstractContextManager[Table]:
    """The views must not depend on columns that they do not use."""
    used = [*needed_columns(card), *settings.keep, *filter(None, [settings.id])]
    return open_for_model(card, settings.table, write, id=settings.id, only=used, **options)


def _without_file(settings: Settings, source: Table) -> Settings:
    """A registry keeps a .sql file's query, since the file may change or go before a rollback."""
    if not is_sql_file(settings.table):
        return settings
    query = sql_file_relation(source.dialect, Path(settings.table))
    return replace(settings, table=f"SELECT * FROM {query} {source.dialect.table_alias}t")


def _views_in(
    card: Scorecard, source: Table, settings: Settings, needs_key: bool = False
) -> list[View]:
    """A table without a key gets no evidence view. Replacing one that exists needs the key."""
    stem = TableName.parse(source.dialect, settings.name)
    if settings.challenger:
        stem = stem.suffixed(CHALLENGER)
    if not (settings.id or card.spec.id or needs_key):
        evidence = stem.suffixed("_evidence")
        needs_key = source.engine.view_definition(evidence) is not None
        if not needs_key:
            notes.warning(
                "The model has no key, so the scores carry its columns and there is no %s.",
                evidence,
            )
    return model_views(
        card, source, quoted_text(stem), settings.id, settings.keep, needs_key, settings.interval
    )


@contextmanager
def _opened_registry(
    name: str, registry: str | None, db: Any, dialect: str | None
) -> Iterator[Registry]:
    refuse_connection_text(name=name, registry=registry)
    _require_db(db)
    with closing(connect(db, dialect)) as engine:
        stem = TableName.parse(engine.dialect, name)
        opened_registry = Registry.find(engine, stem, registry)
        if opened_registry is None or not (opened_registry.receipts or opened_registry.entries):
            place = opened_registry.name if opened_registry else "any registry"
            raise RnbError(
                f"{stem} is not recorded in {place}. "
                f"Check {option('name')}, or deploy with {option('registry')} first."
            )
        yield opened_registry


def _require_db(db: Any) -> None:
    if db is None:
        raise RnbError(f"Name the database with {option('db')}.")
