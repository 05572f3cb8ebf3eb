"""Scores kept in a table: the latest, or their history."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import ClassVar

from rnb_sql.engines.engine import Engine
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.names import TableName
from rnb_sql.sql.templates import render, subquery
from rnb_sql.warehouse.change import Action, Change
from rnb_sql.warehouse.fixed_columns import fixed_columns, fixed_value
from rnb_sql.warehouse.naming import label
from rnb_sql.warehouse.ownership import users_columns
from rnb_sql.warehouse.views import LABELS, View

# The columns that a history of release 0.1.0 lacks. They are told from a user's columns of the same
# names by standing side by side, and give way to those by taking a prefix.
_LATER_COLUMNS = [*LABELS, "deployment"]
_PREFIXED_COLUMNS = [f"rnb_{name}" for name in _LATER_COLUMNS]


@dataclass(frozen=True)
class StoredScores(ABC):
    """A table that a deployment fills with the query of its view of scores."""

    source: Table
    name: TableName
    scores: View
    time_column: ClassVar[str]  # also what marks the table as ours

    @property
    def engine(self) -> Engine:
        return self.source.engine

    def check(self) -> None:
        """Refuse a table that is not ours to write. This changes nothing."""
        if self.exists() and not self.is_ours():
            raise self._refusal("exists and is not such a table of ours", "Choose another name.")

    def exists(self) -> bool:
        """Whether anything has the name."""
        return self.engine.view_definition(self.name) is not None

    def is_ours(self) -> bool:
        """Whether the name is that of a table with the columns that mark this kind."""
        if self.engine.view_definition(self.name) != "":
            return False
        return {"evidence_for", "model_version", self.time_column} <= set(self._held_columns())

    def write(self, now: datetime) -> Change:
        """Create the table, or bring it up to date."""
        query = self._stamped(now)
        if self.exists():
            return self._update(query)
        self._create(self.name, query)
        change = self._filled("created")
        if change.rows == 0:
            notes.warning("%s is empty, because there were no rows to score.", self.name)
        return change

    @property
    def columns(self) -> list[str]:
        """All but the time."""
        return [name for _, name in self._values()]

    @abstractmethod
    def needs_other_columns(self, now: datetime) -> bool:
        """Whether writing to the existing table will alter it, which keeps its readers out."""

    @abstractmethod
    def _values(self) -> list[tuple[Sql, str]]:
        """Each column but the time, as its value over the scores `s` and its name."""

    @abstractmethod
    def _update(self, query: Sql) -> Change: ...

    def _stamped(self, now: datetime) -> Sql:
        return render(
            self.name.dialect,
            "warehouse/stamped_scores",
            scores=self.scores.query,
            columns=self._values(),
            now=now,
            time_column=self.time_column,
        )

    def _copied(self, name: str) -> tuple[Sql, str]:
        return fill("s.{}", self.name.dialect.identifier(name)), name

    def _held_columns(self) -> list[str]:
        return [name.casefold() for name in self.engine.columns(self.name.sql)]

    def _insert(self, query: Sql) -> None:
        dialect = self.name.dialect
        self.engine.rows(render(dialect, "warehouse/insert_scores", table=self, scores=query))

    def _is_read_by_source(self) -> bool:
        """A name has many spellings. A table with this last name and these columns counts."""
        read = self.engine.tables_read(
            f"SELECT * FROM {self.source.relation} {self.name.dialect.table_alias}t"
        )
        namesakes = [
            name for name in read if name.parts[-1].casefold() == self.name.parts[-1].casefold()
        ]
        columns = list(self.engine.columns(self.name.sql))
        return any(list(self.engine.columns(name.sql)) == columns for name in namesakes)

    def _refusal(self, problem: str, remedy: str) -> RnbError:
        return RnbError(f"{self.name} {problem}, so nothing was changed. {remedy}")

    def _create(self, name: TableName, query: Sql) -> None:
        self.engine.rows(name.dialect.create_table(name.sql, query))

    def _count(self) -> int:
        return int(self.engine.rows(f"SELECT COUNT(*) FROM {self.name.sql}")[0][0])

    def _filled(self, action: Action) -> Change:
        return Change(str(self.name), action, self._count())


class Materialized(StoredScores):
    """The latest scores, which each run replaces."""

    time_column = "materialized_at"

    def _values(self) -> list[tuple[Sql, str]]:
        return [self._copied(name) for name in self.scores.columns]

    def check(self) -> None:
        super().check()
        if self.exists():
            self._check_source_is_apart()
            self._check_all_is_ours()
            self._check_nothing_else_is_deleted()
        if not self.source.distinct(Sql("1"), 1):
            raise self._no_rows()

    def needs_other_columns(self, now: datetime) -> bool:
        return self.engine.types(self.name.sql) != self.engine.types(subquery(self._stamped(now)))

    def _check_source_is_apart(self) -> None:
        if self._is_read_by_source():
            raise self._refusal(
                "is read by the rows to score, and would be emptied",
                f"Choose another {option('materialize')}.",
            )

    def _check_all_is_ours(self) -> None:
        if theirs := users_columns(self.source, self.scores, self.name, self.time_column):
            raise self._refusal(
                f"has columns that rnb-sql did not write and would delete ({listing(theirs)})",
                "Move them to a table of their own and drop them here, "
                f"or choose another {option('materialize')}.",
            )
        time = self.name.dialect.identifier(self.time_column)
        ((undated, runs),) = self.engine.rows(
            f"SELECT COUNT(*) - COUNT({time}), COUNT(DISTINCT {time}) FROM {self.name.sql}"
        )
        if undated or runs > 1:
            raise self._refusal(
                f"has rows that its last run did not write, going by {self.time_column}, "
                "and they would be deleted",
                f"Move them to a table of their own, or choose another {option('materialize')}.",
            )

    def _check_nothing_else_is_deleted(self) -> None:
        query = render(self.name.dialect, "warehouse/deletion_effects", name=self.name)
        if query and (effects := self.engine.rows(query)):
            through = " and ".join(f"{kind} {name}" for kind, name in effects)
            raise self._refusal(
                f"cannot be emptied without affecting other rows, through {through}",
                f"Remove that, or choose another {option('materialize')}.",
            )

    def _no_rows(self) -> RnbError:
        return self._refusal(
            "would be left empty, because there are no rows to score",
            f"Check the source and any {option('where')}, "
            f"or deploy without {option('materialize')}.",
        )

    def _update(self, query: Sql) -> Change:
        engine, name = self.engine, self.name
        if engine.is_server or (engine.transactional_ddl and self._has_columns_of(query)):
            engine.rows(f"DELETE FROM {name.sql}")  # keeps its grants, indexes and dependent views
            if engine.is_server:
                engine.reshape(name, query)
            self._insert(query)
            change = self._filled("refilled")
        elif engine.transactional_ddl:
            engine.rows(f"DROP TABLE {name.sql}")
            self._create(name, query)
            change = self._filled("replaced")
        else:
            return self._swap(query)
        # The source was emptied meanwhile, or reads this table in a way that no plan shows.
        if change.rows == 0:
            raise self._no_rows()
        return change

    def _swap(self, query: Sql) -> Change:
        """Where nothing can be rolled back, the old table goes only when the new one is whole."""
        draft = self.name.suffixed("_rnb_new")
        self._create(draft, query)
        self.engine.rows(f"DROP TABLE {self.name.sql}")
        self.engine.rename_table(draft, self.name)
        return self._filled("replaced")

    def _has_columns_of(self, query: Sql) -> bool:
        """To the precision, since an INSERT rounds a value to its column's type without a word."""
        held, wanted = map(self.engine.types, (self.name.sql, subquery(query)))
        return list(held.items()) == list(wanted.items())


class History(StoredScores):
    """Every score that a key has had. Each run adds those that have changed."""

    time_column = "scored_at"

    @cached_property
    def deployment(self) -> str:
        """What this deployment's rows are marked with."""
        return label(self.engine, self.scores.stem, self.name)

    @cached_property
    def _later_columns(self) -> list[str]:
        """This table's names for the grade, the segment and the deployment."""
        held = self._held_columns() if self.exists() else [self.scores.key.casefold()]
        neighbours = [held[start : start + len(_LATER_COLUMNS)] for start in range(len(held))]
        choices = (_LATER_COLUMNS, _PREFIXED_COLUMNS)
        ours = [names for names in choices if names in neighbours]
        free = [names for names in choices if not set(names) & set(held)]
        if not ours and not free:
            raise self._refusal(
                "has columns of its own where the grade, the segment and the deployment would go",
                f"Rename {listing([name for name in _PREFIXED_COLUMNS if name in held])}.",
            )
        return (ours or free)[0]

    def _values(self) -> list[tuple[Sql, str]]:
        *labels, deployment = self._later_columns
        marker = render(self.name.dialect, "warehouse/any_text", value=self.deployment)
        stored_as = dict(zip(LABELS, labels))
        scores = [
            (fixed_value(self.scores, name), stored_as.get(name, name))
            for name in fixed_columns(self.scores)
        ]
        return [self._copied(self.scores.key), *scores, (marker, deployment)]

    def needs_other_columns(self, now: datetime) -> bool:
        return bool(self._absent_columns())

    def _absent_columns(self) -> list[str]:
        """Those that a history lacks if an earlier release began it."""
        held = self._held_columns()
        return [column for column in self._later_columns if column not in held]

    def unrecorded(self, now: datetime) -> Sql:
        """The rows that a run at this time would add."""
        return self._unrecorded(self._stamped(now))

    def _unrecorded(self, query: Sql) -> Sql:
        dialect, deployment = self.name.dialect, self._later_columns[-1]
        latest = render(
            dialect,
            "warehouse/latest_history",
            table=self,
            deployment_column=deployment if deployment in self._held_columns() else None,
        )
        return render(
            dialect, "warehouse/unrecorded_scores", table=self, scores=query, latest=latest
        )

    def check(self) -> None:
        super().check()
        rows = count_unique_keys(self.engine, self.scores, "A history")
        if self.exists():
            self._check_it_is_not_the_source()
            self._check_it_holds_the_predictions()
            if rows:  # some drivers tell a type only from values
                self._check_same_key()

    def suits_the_model(self) -> bool:
        """Whether the existing table has the key and the prediction columns of these scores."""
        has_key = self._held_columns()[0] == self.scores.key.casefold()
        return has_key and not self._absent_predictions()

    def _absent_predictions(self) -> list[str]:
        held = self._held_columns()
        return [name for name in self.scores.predictions.columns if name.casefold() not in held]

    def _check_it_holds_the_predictions(self) -> None:
        if absent := self._absent_predictions():
            raise self._refusal(
                f"was begun by a model that did not give {listing(absent, 4)}",
                f"Begin another {option('history')} for this one.",
            )

    def _check_same_key(self) -> None:
        relations = (self.name.sql, subquery(self.scores.query))
        (held, held_type), (key, key_type) = map(self._key_of, relations)
        if (held.casefold(), held_type) != (key.casefold(), key_type):
            raise self._refusal(
                f"is keyed by {held} ({held_type}), not {key} ({key_type})",
                f"Use the same {option('id')}, give the two columns one type, "
                "or name another history.",
            )

    def _check_it_is_not_the_source(self) -> None:
        """A source may look keys up in a history, but a user's columns may be what is scored."""
        ours = {name.casefold() for name in (*self.columns, self.time_column)}
        has_users_columns = any(
            name.casefold() not in ours for name in self.engine.columns(self.name.sql)
        )
        if has_users_columns and self._is_read_by_source():
            raise self._refusal(
                "is read by the rows to score, and would be added to",
                f"Choose another {option('history')}.",
            )

    def _key_of(self, relation: Sql) -> tuple[str, str]:
        """Its name and its type: the exact one, where an INSERT could silently round to it."""
        name, stored = next(iter(self.engine.columns(relation).items()))
        if stored in ("integer", "text"):
            return name, stored
        return name, f"{stored}, {self.engine.types(relation)[name]}"

    def _update(self, query: Sql) -> Change:
        for column in self._absent_columns():
            context = {"table": self.name, "column": column}
            self.engine.rows(render(self.name.dialect, "warehouse/add_text_column", **context))
        before = self._count()
        self._insert(self._unrecorded(query))
        return Change(str(self.name), "extended", self._count() - before)


def stored_scores(
    source: Table, scores: View, materialized: Iterable[str | None], histories: Iterable[str | None]
) -> list[StoredScores]:
    """The tables of these names."""
    return [
        kind(source, TableName.parse(source.dialect, name), scores)
        for kind, names in ((Materialized, materialized), (History, histories))
        for name in filter(None, names)
    ]


def count_unique_keys(engine: Engine, scores: View, needed_by: str) -> int:
    """The number of rows, once each is known to have a key of its own."""
    ((rows, keys),) = engine.rows(render(engine.dialect, "warehouse/distinct_keys", view=scores))
    if rows != keys:
        raise RnbError(
            f"{needed_by} needs a different {scores.key} in every row, "
            f"but {rows:,} rows have {keys:,}. Choose another {option('id')}."
        )
    return int(rows)
