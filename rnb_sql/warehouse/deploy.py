"""Create a model's views in a database, replacing our own and no one else's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile

from rnb_sql.engines.engine import Engine
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.messages import notes, progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.version import model_version
from rnb_sql.sql.names import TableName
from rnb_sql.sql.templates import subquery
from rnb_sql.warehouse.change import Change, Deployment, ShiftError
from rnb_sql.warehouse.checksum import is_as_deployed, with_checksum
from rnb_sql.warehouse.derived_views import (
    DerivedView,
    champion_of,
    derived_views,
    has_derived_view,
)
from rnb_sql.warehouse.locks import lock_out_jobs, lock_out_readers
from rnb_sql.warehouse.naming import check_distinct
from rnb_sql.warehouse.ownership import is_our_view
from rnb_sql.warehouse.receipts import Receipt, receipts_name
from rnb_sql.warehouse.registry import Registry
from rnb_sql.warehouse.settings import Settings
from rnb_sql.warehouse.shift import Shift, measure_shift
from rnb_sql.warehouse.stored_scores import StoredScores, count_unique_keys
from rnb_sql.warehouse.versions import stale_scores
from rnb_sql.warehouse.views import View


@dataclass(frozen=True)
class Rollback:
    """What makes a deployment a rollback."""

    latest: Receipt  # when it was planned
    restored: Receipt


@dataclass(frozen=True)
class Plan:
    """A model, and the views and tables that it is to be given."""

    engine: Engine
    card: Scorecard
    settings: Settings
    views: Sequence[View]  # the scores come first
    tables: Sequence[StoredScores]
    rollback: Rollback | None = None

    @property
    def scores(self) -> View:
        return self.views[0]

    @property
    def rival(self) -> TableName:
        """The view to compare with: the one to be replaced, or a challenger's champion."""
        if self.settings.challenger:
            return champion_of(self.scores.stem).suffixed("_scores")
        return self.scores.name

    def derived_views(self) -> list[DerivedView]:
        """The views that will read the new scores."""
        settings = self.settings
        return derived_views(self.engine, self.scores, settings.stable_view, settings.challenger)


def deploy(plan: Plan) -> Deployment:
    """All is checked before anything is changed, since not every database can roll back."""
    engine, version = plan.engine, model_version(plan.card)
    for view in plan.views:
        _check_name_is_ours(engine, view.name)
        engine.columns(subquery(view.query))
    if plan.settings.challenger:
        _check_challenger(plan)

    # These read views that may fail, which on DuckDB would spoil a transaction around them.
    derived = plan.derived_views()
    compared = engine.view_definition(plan.rival)
    shift = measure_shift(engine, plan.rival, plan.scores, version)
    progress.info("Deploying")
    with _one_transaction(engine) as changes:
        # A challenger takes turns with its champion, since one view reads both.
        champion = champion_of(plan.scores.stem).suffixed("_scores")
        lock_out_jobs(engine, [champion, *(view.name for view in plan.views)])
        lock_out_jobs(engine, [table.name for table in plan.tables])
        if engine.view_definition(plan.rival) != compared:  # another job came first
            shift = measure_shift(engine, plan.rival, plan.scores, version)
        if engine.is_server:
            derived = plan.derived_views()
        registry = _registry(plan)
        _check_may_replace(plan, shift, registry)
        _write(plan, derived, registry, changes)
        if registry and (stale := stale_scores(registry, version)):
            notes.warning("%s", stale)
    return Deployment(changes, version, shift)


def _write(
    plan: Plan, derived: Sequence[DerivedView], registry: Registry | None, changes: list[Change]
) -> None:
    """Each change is listed as it is made, so that a failure can tell what it left behind."""
    engine, settings = plan.engine, plan.settings
    views = [*plan.views, *(each.view for each in derived)]
    view_names, table_names = _names_to_write(plan, views, registry)
    existing = {name for name in view_names if _check_name_is_ours(engine, name)}
    for table in plan.tables:
        table.check()

    # Readers wait from the lock until the commit, so all that can be written before it is.
    now = datetime.now(UTC).replace(tzinfo=None)
    altered = [table for table in plan.tables if _will_be_altered(table, now)]
    # The tables keep their order, since the source may look keys up in a history.
    early = list(takewhile(lambda table: table not in altered, plan.tables))
    for table in early:
        changes.append(table.write(now))
    if engine.is_server and all(is_as_deployed(engine, view) for view in views):
        # Replacing each view with itself, as a nightly run would, is not worth a reader's wait.
        changes += [Change(str(view.name), "replaced") for view in views]
        views, derived = [], []
    restored = plan.rollback.restored if plan.rollback else None
    if registry and (recorded := registry.record(plan.card, settings, now, restored)):
        new_entry, receipts = recorded
        changes.append(new_entry)
        views.append(receipts)

    replaced = [view.name for view in views if view.name in existing]
    lock_out_readers(engine, replaced, [table.name for table in altered])
    for table in plan.tables[len(early) :]:
        changes.append(table.write(now))
    if engine.is_server:
        _detach(engine, [each for each in derived if each.view.name in existing])
    for view in views:
        _replace(engine, view)
        changes.append(Change(str(view.name), "replaced" if view.name in existing else "created"))
        for comment in with_checksum(engine, view).comments():
            engine.rows(comment)
    order = [str(name) for name in (*view_names, *table_names)]
    changes.sort(key=lambda change: order.index(change.name))


def _names_to_write(
    plan: Plan, views: Sequence[View], registry: Registry | None
) -> tuple[list[TableName], list[TableName]]:
    """The views and the tables, which must all differ, in the order in which they are reported."""
    view_names = [view.name for view in views]
    table_names = [table.name for table in plan.tables]
    if registry:
        view_names.append(receipts_name(registry.stem))
        table_names.append(registry.name)
    check_distinct(plan.engine, [*view_names, *table_names])
    return view_names, table_names


def _will_be_altered(table: StoredScores, now: datetime) -> bool:
    """Only on a server does that hold up anyone else."""
    return table.engine.is_server and table.exists() and table.needs_other_columns(now)


@contextmanager
def _one_transaction(engine: Engine) -> Iterator[list[Change]]:
    """Gives a list for the changes. Where they cannot be undone, an error names them."""
    changes: list[Change] = []
    try:
        with engine.transaction():
            yield changes
    except RnbError as error:
        if changes and not engine.transactional_ddl:
            done = ", ".join(f"{change.name} was {change.action}" for change in changes)
            raise RnbError(
                f"{error}\nThis database cannot roll back, and {done}. Deploy again."
            ) from error
        raise


def _registry(plan: Plan) -> Registry | None:
    """A challenger is recorded wherever its champion is."""
    engine, stem = plan.engine, plan.scores.stem
    registry = Registry.find(engine, stem, plan.settings.registry)
    if registry is None and plan.settings.challenger:
        champions = Registry.find(engine, champion_of(stem), None)
        registry = champions and Registry(engine, champions.name, stem, [])
    if registry:
        registry.exists()  # which refuses a table that is not ours
    return registry


def _check_may_replace(plan: Plan, shift: Shift | None, registry: Registry | None) -> None:
    """A rollback is meant to move the scores, and a challenger decides nothing."""
    version = model_version(plan.card)
    if plan.rollback:
        if registry is None or registry.receipts[-1:] != [plan.rollback.latest]:
            raise RnbError(
                f"Another job changed {plan.scores.name} while this rollback waited, so nothing "
                "was changed. See what is live with `rnb versions`."
            )
        return
    shift = shift or Shift(str(plan.scores.name))
    if plan.settings.challenger:
        for problem in shift.problems:
            flag = option("allow_shift", True)
            notes.warning("Promoting model %s would need %s. %s", version, flag, problem)
        return
    if registry and registry.was_withdrawn(version):  # or the next scheduled run would undo that
        shift = replace(shift, problems=(*shift.problems, "It was withdrawn by a rollback."))
    if shift.problems and not plan.settings.allow_shift:
        raise ShiftError(version, shift)
    for problem in shift.problems:
        notes.warning("Going on with model %s as asked. %s", version, problem)
    if registry and shift.old:
        kept = {version, *(receipt.model_version for receipt in registry.receipts)}
        if shift.old.model_version not in kept:
            notes.warning(
                "Model %s is not in %s, so going back to it will need its file.",
                shift.old.model_version,
                registry.name,
            )


def _check_challenger(plan: Plan) -> None:
    engine = plan.engine
    if not is_our_view(engine.view_definition(plan.rival)):
        raise RnbError(
            f"There is no champion in {plan.rival} to challenge. "
            f"Deploy a model without {option('challenger', True)} first."
        )
    count_unique_keys(engine, plan.scores, "A challenger")


def _check_name_is_ours(engine: Engine, name: TableName) -> bool:
    """Refuse a name that someone else has taken, and tell whether we have."""
    definition = engine.view_definition(name)
    if definition is not None and not is_our_view(definition):
        raise RnbError(
            f"{name} exists and was not made by rnb-sql, so nothing was changed. "
            f"Choose another {option('name')}."
        )
    return definition is not None


def _detach(engine: Engine, derived: Sequence[DerivedView]) -> None:
    """A server drops no view that another reads. No one sees this state, which is not committed."""
    for each in derived:
        engine.replace_view(each.view.name, each.detached_query)


def _replace(engine: Engine, view: View) -> None:
    try:
        engine.replace_view(view.name, view.query)
    except RnbError as error:
        is_blocked = engine.is_server and isinstance(error.__cause__, QueryError)
        if view.kind != "scores" or not view.has_key or not is_blocked:
            raise
        advice = f"Views that read {view.stem}_stable instead survive any model."
        if not has_derived_view(engine, view.stem, "_stable"):
            flag = option("stable_view", True)
            advice += f" Create it by deploying the present model with {flag}."
        raise RnbError(f"{error} {advice}") from error
