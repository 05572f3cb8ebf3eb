"""The values worth trying in a number that derived columns are worked out from.

Where a derived column crosses a cut depends on the row's other values. So the number is moved away
from its present value in rungs, and each crossing between two rungs is found by bisection.
"""

import math
from collections.abc import Callable, Iterator

from msgspec import Struct

from rnb_sql.scorecard.values import day, number_text

RUNGS = 12
MAX_RATIO = 10  # a number moves by no more than so many times its size, or else twice its spread


class Sweep(Struct, frozen=True):
    """What is known of the number. It is moved in ticks: whole numbers, or decimal places."""

    is_whole: bool
    is_date: bool
    spread: float | None  # unknown unless the column is a feature too
    has_negatives: bool
    decimal_mark: str

    def size(self, start: float) -> float:
        """What a change is measured against."""
        return self.spread or abs(start) or 1

    def ticks_in_one(self, start: float) -> int:
        """Enough for a tick to be small beside the number."""
        if self.is_whole or self.size(start) >= 100:
            return 1
        return 100 if self.size(start) >= 0.1 else 10_000

    def written(self, ticks: int, start: float) -> str:
        """As it would be typed."""
        if self.is_date:
            return day(ticks).isoformat()
        return number_text(ticks / self.ticks_in_one(start)).replace(".", self.decimal_mark)

    def rungs(self, start: float, direction: int, count: int) -> list[int]:
        """In ticks, from the nearest to the furthest that may be asked for. The near are closer."""
        scale = self.ticks_in_one(start)
        if self.is_date:
            reach = MAX_RATIO * self.size(start)
        else:
            reach = max(MAX_RATIO * (abs(start) or 1), 2 * self.size(start))
        origin = direction * math.floor(direction * start * scale)
        length = math.ceil(reach * scale)
        if direction < 0 and start >= 0 and not (self.has_negatives or self.is_date):
            length = min(length, origin)
        offsets = (max(rung, math.ceil(length * rung**2 / count**2)) for rung in range(count + 1))
        return [origin + direction * offset for offset in offsets if offset <= length]


def swept(rungs: list[int], effect: Callable[[int], object], keeps_rungs: bool) -> Iterator[int]:
    """After the first rung, each tick at which the effect changes, and if asked the other rungs."""
    near = rungs[0]
    for rung in rungs[1:]:
        while (before := effect(near)) != effect(rung):
            near = nearest_where(near, rung, lambda ticks: effect(ticks) != before)
            yield near
        if keeps_rungs and near != rung:
            yield rung
        near = rung


def nearest_where(near: int, far: int, holds: Callable[[int], bool]) -> int:
    """By bisection, for a test that holds at `far` and not at `near`."""
    while abs(far - near) > 1:
        middle = (near + far) // 2
        if holds(middle):
            far = middle
        else:
            near = middle
    return far
