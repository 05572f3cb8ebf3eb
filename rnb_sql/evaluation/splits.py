"""Repeatable ways to set rows aside for testing. The rows of one id stay together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rnb_sql.engines.table import Table
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.evaluation.arguments import check_share, check_whole
from rnb_sql.evaluation.results import Basis
from rnb_sql.evaluation.scored import snapshot
from rnb_sql.scoring.lots import Lots, lots_by_content, lots_by_id
from rnb_sql.scoring.outcome import Labelled, totals
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.names import enclosed
from rnb_sql.sql.templates import render, subquery

_MOST_FOLDS = 50


@dataclass(frozen=True)
class Split:
    training: Labelled
    test: Labelled


@dataclass(frozen=True)
class Plan:
    """At most one is given."""

    holdout: float | None = None
    folds: int | None = None
    test_where: str | None = None

    def __post_init__(self) -> None:
        if sum(choice is not None for choice in vars(self).values()) > 1:
            raise RnbError("Give only one of --holdout, --folds and --test-where.")
        if self.holdout is not None:
            check_share("--holdout", self.holdout)
        if self.folds is not None:
            check_whole("--folds", self.folds, 2, _MOST_FOLDS)
        if self.test_where is not None and not self.test_where.strip():
            raise RnbError("--test-where is empty. Give the condition that the held-out rows meet.")

    def __bool__(self) -> bool:
        return any(choice is not None for choice in vars(self).values())

    @property
    def basis(self) -> Basis:
        return "cross-validated" if self.folds else "held out"

    def __str__(self) -> str:
        if self.folds:
            return f"Cross-validated in {self.folds} folds, each with its own bins and weights"
        if self.holdout:
            return f"Measured on a held-out {100 * self.holdout:g}% of the rows"
        return f"Measured on the held-out rows where {self.test_where}"

    @contextmanager
    def splits(self, rows: Labelled, id: str | None) -> Iterator[list[Split]]:
        """The splits can be read inside the block. An empty plan has none."""
        if self.test_where is not None:
            condition = enclosed(rows.table.dialect, self.test_where, "--test-where")
            yield self._divided(rows, rows.table, [fill("{} = 1", case([(condition, Sql("1"))], Sql("0")))])
        elif self:
            folds = self.folds or 0
            ranges = [(fold / folds, (fold + 1) / folds) for fold in range(folds)] or [(0, self.holdout or 0)]
            with drawn_lots(rows.table, id) as lots:
                yield self._divided(rows, lots.table, [lots.between("split", low, high) for low, high in ranges])
        else:
            yield []

    def _divided(self, rows: Labelled, table: Table, tests: Sequence[Sql]) -> list[Split]:
        splits = [
            Split(replace(rows, table=part(table, fill("NOT ({})", test))), replace(rows, table=part(table, test)))
            for test in tests
        ]
        if not self.folds:
            self._check(splits[0])
        return splits

    def _check(self, split: Split) -> None:
        flag = "--holdout" if self.holdout else "--test-where"
        try:
            split.test.table.engine.columns(split.test.table.relation)
        except QueryError as error:
            raise RnbError(f"{flag} is not a valid condition on {split.test.table.name}. {error}") from error
        for rows, problem in ((split.test, "No row is held out"), (split.training, "Every row is held out")):
            if not any(totals(rows).rows):
                raise RnbError(f"{problem}. Change {flag}.")


@contextmanager
def drawn_lots(table: Table, id: str | None) -> Iterator[Lots]:
    """Without an id the rows are sorted to number their copies, so the result is kept for every query in the block."""
    if id:
        yield lots_by_id(table, id)
        return
    lots = lots_by_content(table, table.names, copies_apart=True)
    # A copy cannot hold every type, such as a negative interval, and a column that changed type could change levels.
    if "other" in table.columns.values():
        yield lots
        return
    with snapshot(lots.table) as kept:
        is_faithful = table.engine.columns(kept.relation) == table.engine.columns(lots.table.relation)
        yield replace(lots, table=kept) if is_faithful else lots


def part(table: Table, condition: Sql) -> Table:
    """The rows that meet the condition, without any column that was added to draw lots."""
    names = [table.dialect.exact_name(name) for name in table.columns]
    columns = [(fill("t.{}", name), name) for name in names]
    query = render(table.dialect, "projection", source=table, columns=columns, condition=condition)
    return replace(table, relation=subquery(query))
