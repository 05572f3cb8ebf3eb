"""Up to three smallest sets of changes that change a row's decision."""

import math
from collections.abc import Iterator, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rnb_sql.errors import RnbError, listing
from rnb_sql.evaluation.formulas import Formulas, source_binnings
from rnb_sql.evaluation.recourse.factors import Problem, Row
from rnb_sql.evaluation.recourse.goals import goals_for
from rnb_sql.evaluation.recourse.levers import Lever, levers_of
from rnb_sql.evaluation.recourse.search import WAYS, OutOfWorkError, Work
from rnb_sql.evaluation.recourse.sweeps import RUNGS, nearest_where, swept
from rnb_sql.evaluation.typed_card import (
    UNSEEN,
    Reader,
    Result,
    TypedCard,
    TypedCondition,
    Values,
    form_of,
)
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.rules import Value
from rnb_sql.scorecard.segments import SegmentedCard, cards_of

NO_LEVERS = (
    'The spec lets none of the model\'s columns change. To allow one, write change = "up", "down" '
    'or "any" under its [columns.NAME], and fit the model again. A derived column changes only '
    "through the columns that it is worked out from."
)
NO_THRESHOLD = "The model has no threshold, so there is no decision to change."
GAVE_UP = (
    "The pairs and rules allow too many combinations to try them all, so a way may have been "
    "missed. Let fewer columns change."
)


@dataclass(frozen=True)
class Change:
    """The value that one column would have to take. Dates are text, as in 2024-01-31."""

    column: str
    value: Value
    present: Value | None


@dataclass(frozen=True)
class Way:
    """Changes that together change the decision, and what the row would then get."""

    changes: tuple[Change, ...]
    probability: float
    score: float
    rule: str | None  # the one that would decide, if the threshold would not


class Recourse(NamedTuple):
    """The ways, and a note if there is none or the search was cut short."""

    ways: tuple[Way, ...]
    note: str | None


def require_decision(card: Scorecard) -> float:
    """The threshold, without which there is no decision to change."""
    card.require_binary("Recourse")
    if card.spec.threshold is None:
        raise RnbError(
            f"{NO_THRESHOLD} Fit it with {option('threshold')}, or choose a cut-off with the "
            "policy command."
        )
    return card.spec.threshold


class Adviser:
    """Finds recourse for the rows of one model."""

    def __init__(self, card: Scorecard) -> None:
        self._threshold = require_decision(card)
        self._binnings = source_binnings(card) | card.binnings()
        self._formulas = Formulas.of(card)
        self._levers = {lever.reader.column: lever for lever in levers_of(card)}
        self._goals = [goals_for(card, self._threshold, decision) for decision in (0, 1)]
        self._cards = [
            (TypedCard.of(each, card.binnings()), on_card)
            for each, on_card in zip(cards_of(card), card_conditions(card))
        ]

    @cached_property
    def _derived_readers(self) -> list[Reader]:
        readers = []
        for card, on_card in self._cards:
            conditions = [*on_card, *(each for rule in card.rules for each in rule.when)]
            readers += [reader for feature in card.features for reader in feature.readers]
            readers += [condition.reader for condition in conditions]
        return [reader for reader in readers if reader.column in self._formulas.by_name]

    def result(self, values: Values) -> Result:
        """What the model makes of a row with these values."""
        values = self._formulas.completed(values, self._formulas.by_name)
        for card, on_card in self._cards:
            if all(condition.is_met(values) for condition in on_card):
                return card.result(values, self._threshold)
        raise AssertionError("every row has a card")

    def recourse(self, present: Values) -> Recourse:
        """The ways with the fewest changes, and among those the nearest. None holds another."""
        if not self._levers:
            return Recourse((), NO_LEVERS)
        wanted = 1 - self.result(present).decision
        present = self._formulas.completed(present, self._formulas.by_name)
        options = {
            column: lever.options(present[column], list(self._swept(lever, present)))
            for column, lever in self._levers.items()
        }
        row = Row(present, options, self._formulas)
        problems = [
            Problem(card, goal, on_card, row)
            for card, on_card in self._cards
            if all(each.is_met(present) or self._levers_in(each.reader) for each in on_card)
            for goal in self._goals[wanted]
        ]
        work = Work()
        ways = []
        for changes in _smallest([each for each in problems if each.is_possible], options, work):
            # The search rounds points to steps, so the scorer has the last word.
            if self.result(present | changes).decision == wanted:
                nearest = self._drawn_in(changes, present, wanted)
                result, listed = self.result(present | nearest), self._listed(nearest, present)
                ways.append(Way(listed, result.probability, result.score, result.rule))
        if not work.is_exhaustive:
            return Recourse(tuple(ways), GAVE_UP)
        if ways:
            return Recourse(tuple(ways), None)
        return Recourse((), no_way_text(list(self._levers)))

    def _levers_in(self, reader: Reader) -> list[str]:
        """The columns that may change, among those that the reader depends on."""
        return [each for each in self._formulas.sources([reader.column]) if each in self._levers]

    def _swept(self, lever: Lever, present: Values) -> Iterator[tuple[str, float]]:
        """The values of a number at which a derived column would change its level."""
        column, sweep = lever.reader.column, lever.sweep
        if sweep is None or (start := lever.position(present[column])) is None:
            return
        readers = [each for each in self._derived_readers if column in self._levers_in(each)]
        partners = max((len(self._levers_in(reader)) - 1 for reader in readers), default=0)

        def effect(ticks: int) -> list[int]:
            changed = present | {column: sweep.written(ticks, start)}
            values = self._formulas.completed(changed, [reader.column for reader in readers])
            return [reader.bin_of(values[reader.column]) for reader in readers]

        # Where others can help, any rung may be enough. The more there are, the fewer each gets.
        count = math.ceil(RUNGS / max(partners, 1))
        for direction in (1, -1):
            for ticks in swept(sweep.rungs(start, direction, count), effect, partners > 0):
                text = sweep.written(ticks, start)
                if (position := lever.position(text)) is not None:
                    yield text, position

    def _drawn_in(self, changes: Values, present: Values, wanted: int) -> Values:
        """With each swept number moved back from its rung, as far as the decision allows."""
        for column, lever in self._levers.items():
            if column in changes:
                changes = changes | {column: self._nearest(lever, present, changes, wanted)}
        return changes

    def _nearest(self, lever: Lever, present: Values, changes: Values, wanted: int) -> str:
        column, sweep = lever.reader.column, lever.sweep
        start, end = lever.position(present[column]), lever.position(changes[column])
        if sweep is None or start is None or end is None:
            return changes[column]

        def is_enough(ticks: int) -> bool:
            text = sweep.written(ticks, start)
            changed = present | changes | {column: text}
            return lever.position(text) is not None and self.result(changed).decision == wanted

        direction = 1 if end > start else -1
        near = direction * math.floor(direction * start * sweep.ticks_in_one(start))
        far = direction * math.ceil(direction * end * sweep.ticks_in_one(start) - 1e-6)
        ticks = nearest_where(near, far, is_enough)
        return changes[column] if ticks == far else sweep.written(ticks, start)

    def _listed(self, changes: Values, present: Values) -> tuple[Change, ...]:
        return tuple(
            Change(
                column,
                self._value(lever, changes[column]),
                None if present[column] in ("", UNSEEN) else self._value(lever, present[column]),
            )
            for column, lever in self._levers.items()
            if column in changes
        )

    def _value(self, lever: Lever, text: str) -> Value:
        """As the column would hold it."""
        reader, binning = lever.reader, self._binnings.get(lever.reader.column)
        is_text = binning and (form_of(binning) == "date" or binning.column_type == "text")
        if is_text or (number := reader.number(text)) is None:
            return text
        return bool(number) if reader.form == "word" else number


def no_way_text(columns: Sequence[str]) -> str:
    """What to say if the columns that may change are not enough."""
    return (
        "No change that the spec allows would change the decision. "
        f"It allows changes to {listing(columns, 20)}."
    )


def card_conditions(card: Scorecard) -> list[list[TypedCondition]]:
    """For each of the model's cards, what a row must meet to be scored by it."""
    if not isinstance(card, SegmentedCard):
        return [[] for _ in cards_of(card)]
    reader, card_of_bin = Reader.of(card.segmentation.binning), card.segmentation.card_of_bin
    return [
        [TypedCondition(reader, [chosen == place for chosen in card_of_bin])]
        for place in range(len(card.cards))
    ]


def _smallest(problems: Sequence[Problem], columns: Sized, work: Work) -> list[Values]:
    """Try one change, then two, and so on. Whenever ways are found, look for others like them."""
    found: list[Values] = []
    searches = [problem.search(found, work) for problem in problems]
    size = 1
    with suppress(OutOfWorkError):
        while size <= len(columns):
            candidates = [
                (way.distance, problem.changes(way))
                for problem, search in zip(problems, searches)
                for way in search.ways(size)
            ]
            if not candidates:
                size += 1
                continue
            for _, changes in sorted(candidates, key=lambda candidate: candidate[0]):
                if not any(way.keys() <= changes.keys() for way in found):
                    found.append(changes)
            if len(found) >= WAYS:
                break
            searches = [problem.search(found, work) for problem in problems]
    return found[:WAYS]
