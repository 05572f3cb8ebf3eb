"""Do the deployed views give this model's numbers on the table's own rows?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from rnb_sql.data.mismatch import mismatches
from rnb_sql.engines.table import Table
from rnb_sql.errors import QueryError, listing
from rnb_sql.messages import notes, progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.intervals import why_no_interval
from rnb_sql.scorecard.version import model_version
from rnb_sql.scoring.evidence import EVIDENCE_COLUMNS, LEVEL_FIGURES
from rnb_sql.scoring.interval_steps import INTERVAL_STEP
from rnb_sql.scoring.reasons import REASON_COLUMNS
from rnb_sql.sql.dialect import fill
from rnb_sql.sql.expressions import total
from rnb_sql.sql.templates import subquery
from rnb_sql.warehouse.checksum import is_as_deployed
from rnb_sql.warehouse.derived_views import derived_views
from rnb_sql.warehouse.registry import Registry
from rnb_sql.warehouse.settings import Settings
from rnb_sql.warehouse.shift import held_version
from rnb_sql.warehouse.stored_scores import History, StoredScores, stored_scores
from rnb_sql.warehouse.versions import disagreements, stale_scores
from rnb_sql.warehouse.views import View

_POINTS = 1e-8
_PROBABILITY = 1e-12
_FIGURES = ("score", "evidence_for", "evidence_against", *LEVEL_FIGURES)


@dataclass(frozen=True)
class Verification:
    """The result of `Model.verify`, which is true if it passed.

    Attributes:
        passed: Whether there are no problems.
        model_version: The model that was looked for.
        problems: A sentence for each.
        checked: The views and tables that were compared with the model.

    Example:
        >>> import duckdb
        >>> bank = duckdb.connect()
        >>> bank.from_df(loans).create("loans")
        >>> changes = model.deploy("loans", db=bank, name="risk")
        >>> model.verify("loans", db=bank, name="risk").checked
        ('risk_scores', 'risk_evidence', 'risk_card')
    """

    passed: bool
    model_version: str
    problems: tuple[str, ...]
    checked: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if not self.passed:
            return "\n  ".join([f"Model {self.model_version} is not verified:", *self.problems])
        return (
            f"The views give the numbers of model {self.model_version}, and the data matches it.\n"
            f"Checked: {', '.join(self.checked)}."
        )


def verify(
    card: Scorecard, table: Table, views: Sequence[View], settings: Settings
) -> Verification:
    """Check the views, the stored scores, the registry and the data."""
    version, scores = model_version(card), views[0]
    registry = Registry.find(table.engine, scores.stem, None)
    recorded = registry.latest.settings if registry and registry.latest else None
    # The tables that the user names, or else those that the latest deployment wrote.
    named = recorded if recorded and not any(settings.for_tables) else settings
    stored = stored_scores(table, scores, [named.materialize], [named.history])
    problem_of: dict[str, str | None] = {}
    for view in views:
        progress.info("Comparing %s", view.name)
        problem_of[str(view.name)] = _problem(table, view, version)
    # Otherwise the views that read it are wrong in the same way
    if not problem_of[str(scores.name)]:
        for derived in derived_views(table.engine, scores):
            problem_of[str(derived.view.name)] = _problem(table, derived.view, version)
    for each in stored:
        progress.info("Comparing %s", each.name)
        problem_of[str(each.name)] = _stored_problem(each, version)
    problems = list(filter(None, problem_of.values()))
    if recorded and problem_of[str(scores.name)]:
        problems += _other_options(settings, recorded)
    if registry:
        problems += disagreements(registry)
        is_live = registry.is_live(version)
        if is_live and not named.materialize and (stale := stale_scores(registry, version)):
            problems.append(stale)
    for mismatch in mismatches(card, table):
        if mismatch.is_severe:
            problems.append(mismatch.description)
        else:
            notes.warning("%s", mismatch.description)
    return Verification(not problems, version, tuple(problems), tuple(problem_of))


def has_deployed_interval(card: Scorecard, table: Table, scores: View) -> bool:
    """Whether the view in the database has an interval, which this model must then give too."""
    definition = table.engine.view_definition(scores.name)
    if not definition or INTERVAL_STEP not in definition.casefold():
        return False
    if reason := why_no_interval(card):
        notes.warning("The intervals in %s were not checked. %s", scores.name, reason)
    return reason is None


def _other_options(given: Settings, recorded: Settings) -> list[str]:
    """Sound views differ from the model too, if it is asked about other rows than they score."""
    differing = [
        option(name)
        for name in ("id", "where", "rename")
        if getattr(given, name) != getattr(recorded, name)
    ]
    if given.table != recorded.table:
        differing.insert(0, "source")
    if not differing:
        return []
    return [
        f"This check and the latest deployment differ in their {' and '.join(differing)}, which "
        f"may be the cause. `rnb versions` lists what that was given."
    ]


def _stored_problem(stored: StoredScores, version: str) -> str | None:
    if not stored.is_ours():
        return f"{stored.name} is not a table of stored scores. Create it with `rnb deploy`."
    try:
        if isinstance(stored, History):
            problem = _history_problem(stored)
        elif (held := held_version(stored.engine, stored.name)) not in (None, version):
            return f"{stored.name} holds model {held}."
        else:
            problem = _difference(stored.source, replace(stored.scores, name=stored.name))
    except QueryError as error:  # as when it has another key
        return f"{stored.name} cannot be compared with the model: {error}"
    return problem and f"{problem} If the rows have changed since it was written, deploy again."


def _history_problem(history: History) -> str | None:
    unrecorded = subquery(history.unrecorded(datetime.now(UTC)))
    alias = history.name.dialect.table_alias
    ((count,),) = history.engine.rows(f"SELECT COUNT(*) FROM {unrecorded} {alias}u")
    return f"{history.name} lacks the present score of {count:,} of the rows." if count else None


def _problem(table: Table, view: View, version: str) -> str | None:
    if table.engine.view_definition(view.name) is None:
        return f"{view.name} does not exist. Create it with `rnb deploy`."
    try:
        if is_as_deployed(table.engine, view):
            _read_through(table, view)
            return None
        deployed = {name.casefold() for name in table.engine.columns(view.name.sql)}
    except QueryError as error:
        return f"{view.name} cannot be read: {error}"
    if view.kind == "scores" and "model_version" in deployed:
        held = held_version(table.engine, view.name)
        if held is None:
            notes.warning("%s has no rows.", view.name)
        elif held != version:
            return f"{view.name} holds model {held}."
    if absent := [name for name in view.columns if name.casefold() not in deployed]:
        return (
            f"{view.name} lacks {listing(absent, 4)}: "
            f"it holds another model, or has another {option('id')}."
        )
    difference = _difference(table, view)
    return _explained(table, view, difference) if difference else None


def _read_through(table: Table, view: View) -> None:
    """The very same query needs no comparing, but a row may still make it fail."""
    if view.kind == "scores":
        score = table.dialect.identifier("score")
        if table.engine.rows(f"SELECT MAX({score}) FROM {view.name.sql}") == [(None,)]:
            notes.warning("%s has no rows.", view.name)


def _explained(table: Table, view: View, difference: str) -> str | None:
    """A version follows only a row's numbers, so a view with the right one can be out of date."""
    of_evidence = [name for name in view.columns if name in (*EVIDENCE_COLUMNS, "class")]
    if view.kind == "card" and not _difference(table, _only(view, of_evidence)):
        return (
            f"{view.name} has this model's points, but the training figures of another fit. "
            "Deploy again."
        )
    numbers = [name for name in view.columns if name not in REASON_COLUMNS]
    if view.kind != "scores" or _difference(table, _only(view, numbers)):
        return difference
    ((lost,),) = table.rows("warehouse/lost_reasons", view=view, reasons=REASON_COLUMNS)
    if lost:
        return f"{difference} Only the reasons differ, as they may after an upgrade. Deploy again."
    notes.warning(
        "%s also gives reasons that are too small for the model to list. Deploy again.", view.name
    )
    return None


def _only(view: View, columns: Sequence[str]) -> View:
    return replace(view, columns={name: view.columns[name] for name in columns})


def _difference(table: Table, view: View) -> str | None:
    _, *others = view.columns
    points = [name for name in others if name.startswith("points_")]
    tolerances = {name: _POINTS for name in others if name in _FIGURES}
    for name in (*view.predictions.numbers, *view.interval):
        if name in others:
            tolerances[name] = _PROBABILITY if name.startswith("probability") else _POINTS
    # A row for each key and feature is too many to hold, and the scores have the points by key.
    keys = [
        name
        for name in (others if view.kind == "evidence" else view.columns)
        if name not in (*points, *tolerances)
    ]
    quoted = table.dialect.identifier
    figures = [(fill("v.{}", quoted(name)), tolerance) for name, tolerance in tolerances.items()]
    if points:
        weighted = total(
            [fill("{} * v.{}", place, quoted(name)) for place, name in enumerate(points, 1)]
        )
        figures.append((weighted, _POINTS * len(points)))
    ((count, example),) = table.rows("warehouse/differences", view=view, keys=keys, figures=figures)
    if not count:
        return None
    among = f", and at {count - 1:,} more" if count > 1 else ""
    return f"{view.name} differs from the model where {keys[0]} is {example!r}{among}."
