"""Repeatable ways to set rows aside for testing. The rows of one id stay together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from rnb_sql.arguments import check_share, check_whole
from rnb_sql.data.drawing import Split, drawn_splits
from rnb_sql.data.drawing import part as part
from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.data.overlap import described_as
from rnb_sql.engines.table import words_in
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.options import option
from rnb_sql.passwords import hidden_in_sql
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case
from rnb_sql.sql.names import enclosed

_MAX_FOLDS = 50


@dataclass(frozen=True)
class ValidationPlan:
    """At most one is given."""

    holdout: float | None = None
    folds: int | None = None
    test_where: str | None = None

    def __post_init__(self) -> None:
        if sum(choice is not None for choice in vars(self).values()) > 1:
            raise RnbError(
                f"Give only one of {option('holdout')}, {option('folds')} and "
                f"{option('test_where')}."
            )
        if self.holdout is not None:
            check_share(option("holdout"), self.holdout)
        if self.folds is not None:
            check_whole(option("folds"), self.folds, 2, _MAX_FOLDS)
        if self.test_where is not None and not self.test_where.strip():
            raise RnbError(
                f"{option('test_where')} is empty. Give the condition that the held-out rows meet."
            )

    def __bool__(self) -> bool:
        return any(choice is not None for choice in vars(self).values())

    @property
    def basis(self) -> Literal["cross-validated", "held out"]:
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
            rows.table.require_dates_in_order(*words_in(self.test_where))
            condition = enclosed(rows.table.dialect, self.test_where, option("test_where"))
            is_held_out = fill("{} = 1", case([(condition, Sql("1"))], Sql("0")))
            split = self._checked(Split.where(rows, is_held_out))
            # On record, so that the held-out rows are later known to be no training rows
            kept = described_as(split.training.table, f"NOT ({hidden_in_sql(self.test_where)})")
            yield [replace(split, training=replace(split.training, table=kept))]
        elif self.folds:
            ranges = [(fold / self.folds, (fold + 1) / self.folds) for fold in range(self.folds)]
            with drawn_splits(rows, id, "split", ranges) as splits:
                yield splits
        elif self.holdout:
            with drawn_splits(rows, id, "split", [(0, self.holdout)]) as (split,):
                yield [self._checked(split)]
        else:
            yield []

    def _checked(self, split: Split) -> Split:
        flag = option("holdout") if self.holdout else option("test_where")
        try:
            split.test.table.engine.columns(split.test.table.relation)
        except QueryError as error:
            raise RnbError(
                f"{flag} is not a valid condition on {split.test.table.name}. {error}"
            ) from error
        for rows, problem in (
            (split.test, "No row is held out"),
            (split.training, "Every row is held out"),
        ):
            if not any(totals(rows).rows):
                raise RnbError(f"{problem}. Change {flag}.")
        return split
