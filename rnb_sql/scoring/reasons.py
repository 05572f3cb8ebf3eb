"""Reason codes: the features on which a row is furthest from the baseline, on the side that hurts.

A feature's gap and its place in the model are packed into one number, its key. The largest keys then name the
reasons without a sort or a join, and tied gaps go to the earlier feature on every engine.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, greatest, pick

REASONS = 4
REASON_COLUMNS = [f"reason_{rank}" for rank in range(1, REASONS + 1)]
_PLACES = 2048  # above the limit on features
_STEPS_PER_POINT = 2**20  # a gap of less than one step is no gap
NO_REASON = float(_PLACES)  # above the key of no gap, below the key of any gap, and at place 0


@dataclass(frozen=True)
class Reasons:
    dialect: Dialect
    keys: list[Sql]
    texts: list[str]

    @classmethod
    def of(cls, dialect: Dialect, card: Scorecard, points: Sequence[Sql]) -> "Reasons":
        able = [
            (feature, value)
            for feature, value in zip(card.features, points)
            if any(card.harm_sign * (points - feature.baseline) > 0 for points in feature.slot_points())
        ]
        steps = dialect.literal(float(card.harm_sign * _STEPS_PER_POINT))
        keys = [
            fill("FLOOR(({} - {}) * {}) * {} + {}", value, dialect.literal(feature.baseline), steps, _PLACES, place)
            for place, (feature, value) in enumerate(reversed(able), 1)
        ]
        return cls(dialect, keys, [feature.reason for feature, _ in reversed(able)])

    def next_largest(self, keys: Sequence[Sql], below: Sql | None, last: Sql | None) -> Sql:
        """The largest of a group of keys that is below a limit. The group's `last` largest stands if it still is."""
        none = self.dialect.literal(NO_REASON)
        candidates = keys if below is None else [fill(self.dialect.if_less, key, below, none) for key in keys]
        largest = greatest(self.dialect, [none, *candidates])
        return largest if last is None else case([(f"{last} < {below}", last)], largest)

    def text(self, key: Sql) -> Sql:
        if not self.keys:
            return fill(self.dialect.to_text, "NULL")
        place = fill(self.dialect.modulo, fill(self.dialect.to_integer, key), _PLACES)
        return pick(self.dialect, place, [None, *self.texts])
