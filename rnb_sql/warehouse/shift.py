"""How far a new model would move the scores that a view gives now."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rnb_sql import display
from rnb_sql.engines.engine import Engine
from rnb_sql.errors import QueryError, listing
from rnb_sql.messages import progress
from rnb_sql.scoring.predictions import PREDICTED, held_predictions
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, chunks
from rnb_sql.sql.names import TableName
from rnb_sql.sql.templates import render, subquery
from rnb_sql.warehouse.checksum import is_as_deployed
from rnb_sql.warehouse.moves import MIN_SELECTED, SIZE, Means, large_move, mean_problems
from rnb_sql.warehouse.views import View


@dataclass(frozen=True)
class Figures:
    """One model on the rows that were compared.

    `means` has the mean of each prediction column that was compared. Only a yes or no outcome has
    a `mean_probability`.
    """

    model_version: str
    rows: int
    mean_probability: float | None
    selected: int | None  # None without a threshold
    selection_rate: float | None
    means: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Shift:
    """The model in a view beside a new one. A count of decisions is None where it is unknown."""

    view: str
    old: Figures | None = None
    new: Figures | None = None
    decisions_changed: int | None = None
    newly_selected: int | None = None
    no_longer_selected: int | None = None
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()  # each is a reason to stop

    def __str__(self) -> str:
        if self.old is None or self.new is None:
            return "\n".join(self.notes)
        old, new = self.old, self.new
        rows = f"{new.rows:,}" if old.rows == new.rows else f"{old.rows:,} and {new.rows:,}"
        lines = [
            f"From model {old.model_version} in {self.view} to {new.model_version} ({rows} rows):",
            *(
                f"mean {display.printable(name)}: {old.means[name]:.4g} to {mean:.4g}"
                for name, mean in new.means.items()
            ),
        ]
        if old.selected is not None or new.selected is not None:
            lines.append(f"selected: {_selection(old)} to {_selection(new)}")
        if self.decisions_changed is not None and self.newly_selected is None:
            lines.append(f"rows whose predicted class changes: {self.decisions_changed:,}")
        elif self.decisions_changed is not None:
            lines.append(
                f"decisions that change: {self.decisions_changed:,} ({self.newly_selected:,} "
                f"newly selected, {self.no_longer_selected:,} no longer)"
            )
        return "\n  ".join([*lines, *self.notes])


class _Sums(NamedTuple):
    """The columns of warehouse/shift.sql.j2, over some of the keys."""

    old_rows: float = 0
    old_selected: float = 0
    new_rows: float = 0
    new_selected: float = 0
    repeated_keys: float = 0
    newly_selected: float = 0
    no_longer_selected: float = 0
    of_figures: Sequence[float] = ()  # for each, its sum and its count, old and then new

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]]) -> "_Sums":
        totals = [sum(float(value or 0) for value in column) for column in zip(*rows)]
        if not totals:
            return cls()
        counts = len(cls._fields) - 1
        return cls._make([*totals[:counts], totals[counts:]])


def measure_shift(engine: Engine, old: TableName, new: View, version: str) -> Shift | None:
    """Compare the view `old` with scores that are not deployed yet, if there is any difference."""
    if not engine.view_definition(old) or is_as_deployed(engine, replace(new, name=old)):
        return None
    progress.info("Comparing with %s", old)
    try:
        with engine.transaction():
            return _measured(engine, old, new, version)
    except QueryError as error:
        reason = str(error).splitlines()[0]
    # A server lets no one break a view, so there the cause is another, such as a timeout.
    if engine.is_server or _can_be_planned(engine, old):
        return Shift(str(old), problems=(f"It could not be compared with {old}: {reason}",))
    return Shift(str(old), notes=(f"{old} no longer runs, so nothing was compared: {reason}",))


def _can_be_planned(engine: Engine, view: TableName) -> bool:
    try:
        engine.types(view.sql)
    except QueryError:
        return False
    return True


def _measured(engine: Engine, old: TableName, new: View, version: str) -> Shift | None:
    old_columns = [name.casefold() for name in engine.types(old.sql)]
    old_version = held_version(engine, old)
    if old_version is None:
        return Shift(str(old), notes=(f"{old} has no rows, so nothing was compared.",))
    old_predictions = held_predictions(old_columns)
    given = [name.casefold() for name in new.predictions.columns]
    if lost := [name for name in old_predictions if name not in given]:
        return Shift(str(old), problems=(f"It does not give {listing(lost, 4)}, as {old} does.",))

    key = _shared_key(engine, old, new)
    figures = _averaged(engine.dialect, new, old_predictions)
    old_decides, new_decides = "decision" in old_columns, "decision" in new.columns
    query = render(
        engine.dialect,
        "warehouse/shift",
        old=old.sql,
        new=subquery(new.query),
        old_decision=_decision(engine.dialect, new.classes, old_decides),
        new_decision=_decision(engine.dialect, new.classes, new_decides),
        figures=list(figures.values()),
        key=key,
    )
    parts = engine.rows(query)
    whole = _Sums.of([part for _, *part in parts])
    shared = _Sums.of([part for in_both, *part in parts if in_both])
    if whole.old_rows and not whole.new_rows and old_version != version:
        problem = f"It has no rows to score, where {old} has {int(whole.old_rows):,}."
        return Shift(str(old), problems=(problem,))
    if not whole.old_rows or not whole.new_rows:
        return Shift(str(old), notes=("There are no rows to score, so nothing was compared.",))

    # The rows that both score isolate the model's effect, unless they are a mere few.
    mostly_shared = key is not None and 2 * shared.new_rows >= min(whole.old_rows, whole.new_rows)
    sums = shared if mostly_shared else whole
    old_means, new_means = _means(figures, sums.of_figures)
    before = _figures(old_version, sums.old_rows, old_means, sums.old_selected, old_decides)
    after = _figures(version, sums.new_rows, new_means, sums.new_selected, new_decides)
    shift = Shift(str(old), before, after)
    # One model on other rows is drift, which is not for a deployment to judge.
    if old_version != version or mostly_shared or whole.old_rows == whole.new_rows:
        moves = mean_problems(old_means, new_means, min(before.rows, after.rows))
        shift = replace(shift, problems=(*_selection_problems(before, after), *moves))
    if not (old_decides and new_decides) and not new.classes:
        return shift
    return _with_changed_decisions(shift, sums, mostly_shared, bool(new.classes))


def _with_changed_decisions(shift: Shift, sums: _Sums, is_paired: bool, of_classes: bool) -> Shift:
    if not is_paired or sums.repeated_keys:
        reason = "The rows cannot be paired by a unique key, so changed decisions are not counted."
        return replace(shift, notes=(reason,))
    up, down = int(sums.newly_selected), int(sums.no_longer_selected)
    if of_classes:
        return replace(shift, decisions_changed=up + down)
    return replace(shift, decisions_changed=up + down, newly_selected=up, no_longer_selected=down)


def _averaged(dialect: Dialect, new: View, old_predictions: Sequence[str]) -> dict[str, Sql]:
    """The figures over `v` whose means are compared. Of many periods, a few are enough."""
    names = [name for name in new.predictions.numbers if name.casefold() in old_predictions]
    if not new.classes and len(names) > 3:
        names = [names[0], names[len(names) // 2], names[-1]]
    figures = {name: fill("v.{}", dialect.identifier(name)) for name in names}
    if "prediction" in figures:
        figures[SIZE] = fill("ABS({})", figures.get("rate", figures["prediction"]))
    return figures


def _decision(dialect: Dialect, classes: Sequence[str], decides: bool) -> Sql:
    """Over `v`, as a whole number: the decision, the place of the predicted class, or else 0."""
    if not classes:
        return fill("v.{}", dialect.identifier("decision")) if decides else Sql("0")
    predicted = dialect.exact_text(dialect.to_text(f"v.{dialect.identifier(PREDICTED)}"))
    places = [(dialect.exact_literal(name), Sql(place)) for place, name in enumerate(classes, 1)]
    return case(places, Sql("0"), predicted)


def _means(names: Iterable[str], sums: Sequence[float]) -> tuple[Means, Means]:
    """On the old side and the new. A figure is left out if either side has it for no row."""
    old, new = {}, {}
    for name, (old_sum, old_count, new_sum, new_count) in zip(names, chunks(sums, 4)):
        if old_count and new_count:
            old[name], new[name] = old_sum / old_count, new_sum / new_count
    return old, new


def held_version(engine: Engine, name: TableName) -> str | None:
    """The model of a view or a table of scores, or None if it has no rows."""
    column, first = engine.dialect.identifier("model_version"), engine.dialect.first_rows(1)
    rows = engine.rows(f"SELECT {column} FROM {name.sql} {first}")
    return str(rows[0][0]) if rows else None


def _shared_key(engine: Engine, old: TableName, new: View) -> str | None:
    if not new.has_key:
        return None
    (old_key, old_type), (_, new_type) = (
        next(iter(engine.columns(relation).items())) for relation in (old.sql, subquery(new.query))
    )
    return new.key if (old_key.casefold(), old_type) == (new.key.casefold(), new_type) else None


def _figures(version: str, rows: float, means: Means, selected: float, decides: bool) -> Figures:
    shown = {name: mean for name, mean in means.items() if name != SIZE}
    figures = Figures(version, int(rows), means.get("probability"), None, None, shown)
    if not decides:
        return figures
    return replace(figures, selected=int(selected), selection_rate=selected / rows)


def _selection_problems(old: Figures, new: Figures) -> list[str]:
    problems = []
    rows = min(old.rows, new.rows)
    if old.selection_rate is not None and new.selection_rate is not None:
        moved_rows = round(abs(new.selection_rate - old.selection_rate) * rows)
        move = large_move(old.selection_rate, new.selection_rate)
        if move and moved_rows >= MIN_SELECTED:
            problems.append(
                f"The selection rate would {move}, "
                f"from {_percent(old.selection_rate)} to {_percent(new.selection_rate)}."
            )
    elif old.selected:  # whoever reads `decision` would find it gone, or NULL in the stable view
        problems.append(
            f"It has no threshold, so it would select no one, where {old.selected:,} "
            "are selected now."
        )
    return problems


def _selection(figures: Figures) -> str:
    if figures.selection_rate is None:
        return "no decisions"
    return f"{figures.selected:,} ({_percent(figures.selection_rate)})"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
