"""Scores kept in a table: the latest, or their history."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from rnb_sql.engines.engine import Engine
from rnb_sql.engines.server import Server
from rnb_sql.errors import RnbError
from rnb_sql.export.change import Action, Change
from rnb_sql.export.views import View
from rnb_sql.messages import notes
from rnb_sql.scoring.columns import TOTAL_COLUMNS
from rnb_sql.scoring.reasons import REASON_COLUMNS
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import TableName
from rnb_sql.sql.templates import render, subquery

# The same for every model, so that one history can hold them all.
_HISTORY = [*TOTAL_COLUMNS, *REASON_COLUMNS, "unseen", "decision", "rule", "model_version"]


@dataclass(frozen=True)
class StoredScores(ABC):
    engine: Engine
    name: TableName
    scores: View
    time_column: ClassVar[str]  # also what marks the table as ours

    def check(self) -> None:
        definition = self.engine.view_definition(self.name)
        if definition is None:
            return
        marks = {"evidence_for", "model_version", self.time_column}
        if definition or not marks <= {name.lower() for name in self.engine.columns(self.name.sql)}:
            raise RnbError(
                f"{self.name} exists and is not such a table of ours, so nothing was changed. Choose another name."
            )

    def write(self, now: datetime) -> Change:
        query = render(self.name.dialect, "stamped_scores", table=self, now=now)
        if self._exists():
            change = self._update(query)
        else:
            self._create(self.name, query)
            change = self._filled("created")
        if change.rows == 0 and change.action != "extended":
            notes.warning("%s is empty, because there were no rows to score.", self.name)
        return change

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """All but the time."""

    @abstractmethod
    def _update(self, query: Sql) -> Change: ...

    def _exists(self) -> bool:
        return self.engine.view_definition(self.name) is not None

    def _create(self, name: TableName, query: Sql) -> None:
        self.engine.rows(f"CREATE TABLE {name.sql} AS\n{query}")

    def _count(self) -> int:
        return int(self.engine.rows(f"SELECT COUNT(*) FROM {self.name.sql}")[0][0])

    def _filled(self, action: Action) -> Change:
        return Change(str(self.name), action, self._count())


class Materialized(StoredScores):
    time_column = "materialized_at"

    @property
    def columns(self) -> list[str]:
        return list(self.scores.columns)

    def _update(self, query: Sql) -> Change:
        engine, name = self.engine, self.name
        if isinstance(engine, Server) or (engine.transactional_ddl and self._has_columns_of(query)):
            engine.rows(f"DELETE FROM {name.sql}")  # keeps its grants, indexes and dependent views
            if isinstance(engine, Server):
                engine.reshape(name, query)
            engine.rows(render(name.dialect, "refill_scores", table=self, scores=query))
            return self._filled("refilled")
        draft = name.suffixed("_rnb_new")
        self._create(draft, query)
        engine.rows(f"DROP TABLE {name.sql}")
        final = name.dialect.exact_name(name.parts[-1]) if engine.transactional_ddl else name.sql
        engine.rows(f"ALTER TABLE {draft.sql} RENAME TO {final}")
        return self._filled("replaced")

    def _has_columns_of(self, query: Sql) -> bool:
        """To the precision, since an INSERT rounds a value to its column's type without a word."""
        held, wanted = (
            self.engine.arrow(f"SELECT * FROM {relation} AS t WHERE 1 = 0").schema
            for relation in (self.name.sql, subquery(query))
        )
        return bool(held == wanted)


class History(StoredScores):
    time_column = "scored_at"

    @property
    def columns(self) -> list[str]:
        return [self.scores.key, *_HISTORY]

    def check(self) -> None:
        super().check()
        if self._exists():
            relations = (self.name.sql, subquery(self.scores.query))
            (held, held_type), (key, key_type) = map(self._key_of, relations)
            if (held.casefold(), held_type) != (key.casefold(), key_type):
                raise RnbError(
                    f"{self.name} is keyed by {held} ({held_type}), not {key} ({key_type}), so nothing was changed. "
                    "Use the same --id, give the two columns one type, or name another history."
                )
        ((rows, keys),) = self.engine.rows(render(self.name.dialect, "distinct_keys", view=self.scores))
        if rows != keys:
            raise RnbError(
                f"A history needs a different {self.scores.key} in every row, but {rows:,} rows have {keys:,}. "
                "Choose another --id."
            )

    def _key_of(self, relation: Sql) -> tuple[str, str]:
        """Its name and its type: the exact one, where an INSERT could round to it without a word."""
        name, stored = next(iter(self.engine.columns(relation).items()))
        return name, stored if stored in ("integer", "text") else f"{stored}, {self.engine.types(relation)[name]}"

    def _update(self, query: Sql) -> Change:
        before = self._count()
        self.engine.rows(render(self.name.dialect, "append_history", table=self, scores=query))
        return Change(str(self.name), "extended", self._count() - before)
