"""The search for the nearest sets of changes that bring a sum into a range.

It knows nothing of scorecards. Each column has options, of which the first is to stay as it is, and
the sum is one of factors, each of which depends on a few columns.

It is dynamic programming over the columns, taken one at a time. All that the later columns need to
know of the earlier ones is the state: a number for each factor that is begun and not yet finished.
`_reach` gives the least and the most that the later columns can add, so `ways` never follows a
choice that leads nowhere. That makes the time grow with how tangled the factors are, and not with
the number of sets of columns.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

WAYS = 3
MAX_WORK = 1_500_000  # options weighed, over all the searches for one row
MAX_PARTIAL_WAYS = 250  # that go on from one column to the next

State = tuple[int, ...]


@dataclass(frozen=True)
class Factor:
    """Its state is the sum of its columns' codes, up to `cap`. A value of None forbids a state."""

    codes: Mapping[str, Sequence[int]]  # for each option of each column
    value: Callable[[int], int | None]
    cap: float = math.inf
    cost: int = 1  # the work of finding one value


class PartialWay(NamedTuple):
    """The options chosen so far, other than staying."""

    distance: int
    total: int
    columns: tuple[str, ...]
    options: tuple[int, ...]


class OutOfWorkError(Exception):
    """The factors are too tangled to try everything."""


class Work:
    """What the searches for one row have spent, and whether they may have missed a way."""

    def __init__(self) -> None:
        self.spent = 0
        self.is_exhaustive = True

    def spend(self, options: int) -> None:
        """Work is counted, and not timed, so that every machine gives the same answer."""
        self.spent += options
        if self.spent > MAX_WORK:
            self.is_exhaustive = False
            raise OutOfWorkError


class _Move(NamedTuple):
    option: int
    gain: int  # the values of the factors that it finishes
    state: State


class Search:
    """For one range, from `low` to `high`. `distances` has those of each column's options."""

    def __init__(
        self,
        order: Sequence[str],
        distances: Mapping[str, Sequence[int]],
        factors: Sequence[Factor],
        low: float,
        high: float,
        work: Work,
    ) -> None:
        self._order, self._distances, self._work = order, distances, work
        self._factors, self._low, self._high = factors, low, high
        depth_of = {column: depth for depth, column in enumerate(order)}
        spans = [[depth_of[column] for column in factor.codes] for factor in factors]
        # For each column, the factors that it is in or that pass over it, and whether they end.
        self._open = [
            [
                (place, depth == max(span))
                for place, span in enumerate(spans)
                if min(span) <= depth <= max(span)
            ]
            for depth in range(len(order))
        ]
        self._known_moves: dict[tuple[int, State, bool], list[_Move]] = {}
        self._known_reach: dict[tuple[int, State, int], tuple[float, float]] = {}

    def ways(self, size: int) -> list[PartialWay]:
        """The nearest ways that change no more than so many columns."""
        # By their state, and by how many more columns they may change
        groups: dict[tuple[State, int], list[PartialWay]] = {((), size): [PartialWay(0, 0, (), ())]}
        for depth in range(len(self._order)):
            groups = self._thinned(self._extended(depth, groups))
        return [way for ways in groups.values() for way in ways]

    def _extended(
        self, depth: int, groups: Mapping[tuple[State, int], list[PartialWay]]
    ) -> dict[tuple[State, int], list[PartialWay]]:
        """With each option of the next column that leaves the range within reach."""
        column = self._order[depth]
        extended: dict[tuple[State, int], list[PartialWay]] = {}
        for (state, spare), ways in groups.items():
            for option, gain, after in self._moves(depth, state, spare):
                still_spare = spare - (option > 0)
                least, most = self._reach(depth + 1, after, still_spare)
                if least > most:
                    continue
                self._work.spend(len(ways))
                low, high = self._low - gain - most, self._high - gain - least
                distance = self._distances[column][option]
                columns, options = ((column,), (option,)) if option else ((), ())
                if hopeful := [way for way in ways if low <= way.total <= high]:
                    extended.setdefault((after, still_spare), []).extend(
                        PartialWay(
                            way.distance + distance,
                            way.total + gain,
                            way.columns + columns,
                            way.options + options,
                        )
                        for way in hopeful
                    )
        return extended

    def _thinned(
        self, groups: Mapping[tuple[State, int], list[PartialWay]]
    ) -> dict[tuple[State, int], list[PartialWay]]:
        """Only ways that could end among the nearest, and of too many an even spread.

        If the range is open at one end, every way that is kept can be finished. So thinning may
        cost a little distance, but never a way.
        """
        kept = [(key, way) for key, ways in groups.items() for way in self._unbeaten(ways)]
        stride = math.ceil(len(kept) / MAX_PARTIAL_WAYS) or 1
        if stride > 1 and self._is_band:
            self._work.is_exhaustive = False
        thinned: dict[tuple[State, int], list[PartialWay]] = {}
        for key, way in kept[::stride]:
            thinned.setdefault(key, []).append(way)
        return thinned

    def _unbeaten(self, ways: list[PartialWay]) -> list[PartialWay]:
        """Drop a way if its own columns, or WAYS other sets, get as far in no more distance."""
        direction = (self._high == math.inf) - (self._low == -math.inf)
        # The sets that have got furthest. Within a band, only equal totals can be compared.
        leaders_by_total: dict[int, dict[tuple[str, ...], int]] = {}
        kept = []
        for way in sorted(ways, key=lambda way: (way.distance, -direction * way.total)):
            leaders = leaders_by_total.setdefault(way.total if self._is_band else 0, {})
            progress = direction * way.total
            displaced = way.columns
            if displaced not in leaders and len(leaders) == WAYS:
                displaced = min(leaders, key=leaders.__getitem__)
            if progress > leaders.get(displaced, -math.inf):
                leaders.pop(displaced, None)
                leaders[way.columns] = progress
                kept.append(way)
        return kept

    @property
    def _is_band(self) -> bool:
        return math.isfinite(self._low) and math.isfinite(self._high)

    def _reach(self, depth: int, state: State, spare: int) -> tuple[float, float]:
        """The least and the most that the columns from here on can add, with so many changes."""
        if depth == len(self._order):
            return 0, 0
        spare = min(spare, len(self._order) - depth)
        if (known := self._known_reach.get((depth, state, spare))) is not None:
            return known
        least, most = math.inf, -math.inf
        moves = self._moves(depth, state, spare)
        self._work.spend(len(moves))
        for option, gain, after in moves:
            later_least, later_most = self._reach(depth + 1, after, spare - (option > 0))
            least, most = min(least, gain + later_least), max(most, gain + later_most)
        self._known_reach[depth, state, spare] = least, most
        return least, most

    def _moves(self, depth: int, state: State, spare: int) -> list[_Move]:
        """The options of a column that no factor forbids. With no change to spare, only staying."""
        if (moves := self._known_moves.get((depth, state, spare > 0))) is None:
            options = range(len(self._distances[self._order[depth]]) if spare else 1)
            cost = sum(self._factors[at].cost if ends else 1 for at, ends in self._open[depth])
            self._work.spend(len(options) * cost)
            begun = [place for place, ends in self._open[depth - 1] if depth and not ends]
            states = dict(zip(begun, state))
            tried = (self._move(depth, states, option) for option in options)
            moves = self._known_moves[depth, state, spare > 0] = [move for move in tried if move]
        return moves

    def _move(self, depth: int, states: Mapping[int, int], option: int) -> _Move | None:
        column, gain, after = self._order[depth], 0, []
        for place, ends in self._open[depth]:
            factor, state = self._factors[place], states.get(place, 0)
            if codes := factor.codes.get(column):
                state = int(min(state + codes[option], factor.cap))
            if not ends:
                after.append(state)
            elif (value := factor.value(state)) is None:
                return None
            else:
                gain += value
        return _Move(option, gain, tuple(after))


def search_order(columns: Sequence[str], factors: Sequence[Factor]) -> list[str]:
    """Columns that share no factor, and then the others, so that few at a time await another."""
    partners: dict[str, set[str]] = {column: set() for column in columns}
    for factor in factors:
        for column in factor.codes:
            partners[column].update(other for other in factor.codes if other != column)
    order = [column for column in columns if not partners[column]]
    left = [column for column in columns if partners[column]]

    def tangle(column: str) -> tuple[int, int]:
        """How many columns would be waiting after this one, and how many partners it awaits."""
        later = set(left) - {column}
        waiting = sum(not partners[each].isdisjoint(later) for each in (*order, column))
        return waiting, len(partners[column] & later)

    while left:
        order.append(min(left, key=tangle))
        left.remove(order[-1])
    return order
