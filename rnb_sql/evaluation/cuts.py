"""Where ordered rows can be cut in two, and what each cut takes. Ties are never parted."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.scored import Scored, narrow_snapshot
from rnb_sql.scorecard.card import Scale
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.templates import render

# In log odds. Engines differ in a probability's last digits, so a threshold keeps this far from
# every score, and scores that are nearer together than a few times this are ties.
_CLEARANCE = 1e-9
_LOG_ODDS_RANGE = (-700, 14)  # outside it, a probability has too few digits to keep that clear
_ROUNDING = 1e-10  # of a running sum of weights, as a share of it


class Cut(NamedTuple):
    """The sums are over the rows that are taken, which override rules add to and take from."""

    last_value_taken: float
    first_value_left: float  # infinite after the last row
    passed: float  # the weight of the rows before the cut, whatever the rules make of them
    passed_bad: float
    taken: float
    bad: float
    probability: float
    squared: float  # of the weights
    squared_bad: float


@dataclass(frozen=True)
class Curve:
    """Every cut, as a table that stays in the engine."""

    table: Table

    def best(self, merit: Sql, condition: Sql | None = None) -> Cut | None:
        """The cut with the highest merit that meets the condition. Both are over `c`."""
        rows = self.table.rows(
            "evaluate/best_cut", columns=_COLUMNS, merit=merit, condition=condition or Sql("1 = 1")
        )
        return _cut(rows[0]) if rows else None

    def last(self, condition: Sql | None = None) -> Cut | None:
        """The furthest cut that meets the condition."""
        return self.best(Sql("c.last_value_taken"), condition)

    def end(self) -> Cut:
        """The cut after the last row."""
        return self._end

    @cached_property
    def _end(self) -> Cut:
        end = self.last()
        assert end is not None  # there are rows
        return end

    def within(self, share: float) -> Cut | None:
        """The furthest cut that takes at most this share of the rows."""
        max_taken = share * self.end().passed * (1 + _ROUNDING)
        return self.last(fill("c.taken <= {}", self.table.dialect.literal(max_taken)))

    def spaced(self, steps: int) -> list[Cut]:
        """About this many cuts, evenly spread over the rows, up to the end."""
        end = self.end()
        rows = self.table.rows("evaluate/spaced_cuts", columns=_COLUMNS, step=end.passed / steps)
        cuts = sorted(map(_cut, rows))
        if cuts and cuts[-1].passed > end.passed * (1 - 0.5 / steps):
            cuts.pop()  # it is next to the end
        return [*cuts, end]


_COLUMNS = [Sql(name) for name in Cut._fields]


def _cut(row: Sequence[Any]) -> Cut:
    return Cut._make(math.inf if cell is None else float(cell) for cell in row)


@contextmanager
def cut_curve(
    scored: Scored, sign: int, decision: int, has_rules: bool = False, bad_chance: Sql | None = None
) -> Iterator[Curve]:
    """The cuts of the rows in order of `sign` times their score. Those taken get `decision`."""
    table = scored.table
    query = render(
        table.dialect,
        "evaluate/cut_curve",
        source=table,
        scored=scored,
        value=Sql("s.score" if sign > 0 else "(0 - s.score)"),
        decision=decision,
        has_rules=has_rules,
        bad_chance=bad_chance or Sql("0"),
        gap=4 * clearance(scored.scale) if scored.scale else 0.0,
    )
    with narrow_snapshot(table, query) as curve:
        yield Curve(curve)


@dataclass(frozen=True)
class CutScore:
    """A model's score that is the last to be taken. A row exactly on it is taken."""

    scale: Scale
    sign: int  # 1 if lower scores are taken, and -1 if higher ones are
    score: float

    @classmethod
    def at(cls, cut: Cut, scale: Scale, sign: int) -> "CutScore":
        """The score with the fewest decimals that makes this cut."""
        margin = clearance(scale)
        for decimals in count():
            value = math.ceil((cut.last_value_taken - margin / 2) * 10**decimals) / 10**decimals
            if value < cut.first_value_left - 2 * margin:
                break
        return cls(scale, sign, sign * value + 0.0)  # adding 0.0 clears a -0.0

    @property
    def limit(self) -> float:
        """Just past the score, in the order of taking. No row on the score lies near it."""
        value = self.sign * self.score
        return math.floor(value) + 0.5 if self.scale.whole_points else value + clearance(self.scale)

    @property
    def has_threshold(self) -> bool:
        """Whether a probability can stand for this cut."""
        lowest, highest = _LOG_ODDS_RANGE
        return lowest < self.scale.log_odds(self.sign * self.limit) < highest

    @property
    def threshold(self) -> float:
        """The probability at the limit."""
        if not self.has_threshold:
            raise RnbError(f"A score of {self.score:g} is too near certainty to be a threshold.")
        return 1 / (1 + math.exp(-self.scale.log_odds(self.sign * self.limit)))


def clearance(scale: Scale) -> float:
    """In points."""
    return _CLEARANCE * abs(scale.factor)
