"""The columns that recourse may change, and the values that it may ask for."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from rnb_sql.errors import RnbError
from rnb_sql.evaluation.formulas import source_binnings
from rnb_sql.evaluation.recourse.sweeps import Sweep
from rnb_sql.evaluation.typed_card import Reader, as_typed, form_of
from rnb_sql.scorecard.binning import MISSING_LABEL, Binning, included_end, just_above
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import as_raw
from rnb_sql.scorecard.expression import Column, Constant, Operation, nodes
from rnb_sql.scorecard.rules import Condition, Value
from rnb_sql.scorecard.segments import SegmentedCard, all_features
from rnb_sql.scorecard.values import (
    MISSING_WORDS,
    day,
    level_text,
    number_text,
    parse_answer,
    parse_code,
    parse_number,
)
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.scoring.conditions import condition_binning

MAX_LEVERS = 200
# A distance is a share of the column's spread, counted in this many parts.
FULL_DISTANCE = 1_000_000
# To a category that has no order, or from a value that is missing or special
UNORDERED_DISTANCE = FULL_DISTANCE // 2
_YEAR = 365  # the spread of a date, if training did not record one
_STEPS_IN_SPREAD = 50  # at least, for a number with decimals
_EXTRA_PLACES = 2  # decimal places beyond those, if the cuts are written with them
# Text that is no answer to give a person. "none" often is one.
_NO_ANSWER = {*MISSING_WORDS, MISSING_LABEL, "missing", "unknown"} - {"none"}


class Option(NamedTuple):
    """A value to ask for, and how far it is from the present one."""

    text: str
    distance: int


class Lever(Struct, frozen=True):
    """The values worth asking for in one column. Those with an order come with their position."""

    reader: Reader
    change: str
    rising: list[tuple[str, float]]  # for a number, the first value of each range
    falling: list[tuple[str, float]]  # and the last
    unordered: list[str]
    special: list[float]
    spread: float
    sweep: Sweep | None  # for a number that derived columns are worked out from

    def position(self, text: str) -> float | None:
        """None for a value that is in no order, such as a missing one or a special code."""
        if self.reader.form == "text":
            return dict(self.rising).get(text)
        number = self.reader.number(text)
        return None if number in self.special else number

    def options(self, present: str, swept: Sequence[tuple[str, float]] = ()) -> list[Option]:
        """To stay, and then the values in the allowed directions, the nearest first.

        `swept` has more values with their positions, which are worth trying for this row only.
        """
        start = self.position(present)
        options = []
        if start is not None:
            rising, falling = [*self.rising, *swept], [*self.falling, *swept]
            above = [each for each in rising if each[1] > start and self.change != "down"]
            below = [each for each in falling if each[1] < start and self.change != "up"]
            spread = self.sweep.size(start) if self.sweep else self.spread
            for text, position in (*above, *below):
                share = abs(position - start) / spread
                options.append(Option(text, math.ceil(min(share, FULL_DISTANCE) * FULL_DISTANCE)))
        if self.change == "any":
            ordered = [text for text, _ in (*self.rising, *self.falling) if start is None]
            options += [Option(text, UNORDERED_DISTANCE) for text in (*self.unordered, *ordered)]
        return [Option(present, 0), *sorted(options, key=lambda option: option.distance)]


def levers_of(card: Scorecard) -> list[Lever]:
    """One for each raw column that the model reads and the spec lets change, unless protected."""
    spec = card.spec
    columns = [
        column
        for column in as_raw(card.derived, needed_columns(card))
        if spec.for_column(column).change and column not in spec.protected
    ]
    if len(columns) > MAX_LEVERS:
        raise RnbError(
            f"The spec lets {len(columns):,} columns change, and recourse takes at most "
            f"{MAX_LEVERS}. Keep the key change for those that a person can act on."
        )
    return [_Column(card, column).lever() for column in columns]


def training_percentiles(card: Scorecard) -> dict[str, tuple[float, ...]]:
    """Of each number that is a feature by itself. With segments, they are the pooled card's."""
    return {
        feature.binnings[0].column: feature.percentiles
        for feature in all_features(card)
        if feature.percentiles
    }


class _Column:
    """All that the model knows of one column."""

    def __init__(self, card: Scorecard, name: str) -> None:
        self.name, self.spec = name, card.spec.for_column(name)
        features = all_features(card)
        self.percentiles = training_percentiles(card).get(name, ())
        binnings = [binning for feature in features for binning in feature.binnings]
        if isinstance(card, SegmentedCard):
            binnings.insert(0, card.segmentation.binning)
        self.binnings = [binning for binning in binnings if binning.column == name]
        self.conditions: list[Condition] = [
            condition
            for rule in card.overrides
            for condition in rule.when
            if condition.column == name
        ]
        by_rules = sorted(map(condition_binning, self.conditions), key=lambda each: not each.ranges)
        self.as_source = source_binnings(card).get(name)
        self.binning: Binning = card.binnings().get(name) or self.as_source or by_rules[0]
        # The values that a rule or a derived column treats in a way of its own
        named = [value for each in self.conditions for value in each.values]
        self.named = [str(level_text(value)) for value in (*named, *_compared_with(card, name))]
        listed = card.spec.special if self.spec.special is None else self.spec.special
        self.special = {str(level_text(code)) for code in listed or ()}
        for binning in self.binnings:
            if binning.ranges:
                self.special.update(binning.bin_of_value())

    def lever(self) -> Lever:
        unordered: list[str] = []
        if self.binning.ranges:
            rising, falling = self._range_ends()
        else:
            rising, unordered = self._categories()
            falling = rising
        positions = [position for _, position in (*rising, *falling)]
        special = [code for code in map(parse_number, sorted(self.special)) if code is not None]
        reader, spread = Reader.of(self.binning), _spread(self.percentiles or positions)
        change = str(self.spec.change)
        return Lever(reader, change, rising, falling, unordered, special, spread, self._sweep())

    def _sweep(self) -> Sweep | None:
        if not (self.as_source and self.binning.ranges):
            return None
        is_date, unit = self.binning.column_type == "date", self.binning.unit
        return Sweep(
            is_whole=self._is_whole,
            is_date=is_date,
            spread=_spread(self.percentiles) if self.percentiles else _YEAR if is_date else None,
            has_negatives=min(self.percentiles, default=0) < 0,
            decimal_mark=unit.decimal if unit else ".",
        )

    @property
    def _is_whole(self) -> bool:
        looks_whole = bool(self.percentiles) and all(each % 1 == 0 for each in self.percentiles)
        return looks_whole or self.binning.column_type in ("integer", "date")

    def _range_ends(self) -> tuple[list[tuple[str, float]], list[tuple[str, float]]]:
        """The round values on either side of every cut, in a feature or in a rule."""
        cuts = {cut for binning in self.binnings for cut in binning.cuts or ()}
        # Nobody is asked for a negative number unless training is known to have had some.
        known = [*self.percentiles[:1], *(cut for cut in cuts if cut <= 0)]
        lowest = 0 if known and min(known) > 0 else -math.inf
        for condition in self.conditions:
            named = (parse_number(str(value)) for value in condition.values)
            for limit in (*condition.limits, *(each for each in named if each is not None)):
                cuts |= {limit, just_above(limit)}
        step = self._step(cuts)
        rising, falling = [], []
        for cut in sorted(cuts):
            first = math.ceil(Decimal(repr(cut)) / step) * step
            rising.append(self._ordinary(first, step))
            falling.append(self._ordinary(first - step, -step))
        return (
            [(self._written(number), number) for number in rising if number >= lowest],
            [(self._written(number), number) for number in falling if number >= lowest],
        )

    def _step(self, cuts: set[float]) -> Decimal:
        """The smallest change worth asking for: 1, or a power of ten below that."""
        if self._is_whole or not cuts:
            return Decimal(1)
        ends = sorted({cut if (end := included_end(cut)) is None else end for cut in cuts})
        gaps = [high - low for low, high in pairwise(ends)]
        largest = min(1, _spread(self.percentiles or ends) / _STEPS_IN_SPREAD, *gaps)
        places = -math.floor(math.log10(largest))
        written = max(-int(Decimal(number_text(end)).as_tuple().exponent) for end in ends)
        return Decimal(10) ** -max(places, min(written, places + _EXTRA_PLACES))

    def _ordinary(self, number: Decimal, step: Decimal) -> float:
        """The number, or the first one on from it that is no special code."""
        for _ in self.special:
            if number_text(float(number)) in self.special:
                number += step
        return float(number)

    def _written(self, number: float) -> str:
        if self.binning.column_type == "date":
            return day(number).isoformat()
        return as_typed(self.binning, number_text(number))

    def _categories(self) -> tuple[list[tuple[str, float]], list[str]]:
        """The values that have an order, with their positions, and the others."""
        named = self.named
        known = [value for binning in self.binnings for value in binning.bin_of_value()]
        if form_of(self.binning) == "word":
            known, named = ["false", "true"], []
        values = [
            value
            for value in dict.fromkeys([*known, *named])
            if value not in self.special and value.strip().lower() not in _NO_ANSWER
        ]
        positions = self._positions(values)
        if values and not positions and self.spec.change != "any":
            raise RnbError(
                f'The spec has change = "{self.spec.change}" for {self.name!r}, whose values have '
                'no order. List them with the key order, or write change = "any".'
            )
        # Of values that nothing tells apart, one is enough.
        bins = [binning.bin_of_value() for binning in self.binnings]
        by_effect: dict[object, str] = {}
        for value in values:
            if value not in positions:
                is_apart = self.as_source or value in named
                effect = value if is_apart else tuple(each.get(value) for each in bins)
                by_effect.setdefault(effect, as_typed(self.binning, value))
        ordered = [(as_typed(self.binning, value), at) for value, at in positions.items()]
        return ordered, list(by_effect.values())

    def _positions(self, values: Sequence[str]) -> dict[str, float]:
        if form_of(self.binning) != "text":
            if self.binning.has_many_values and self.spec.change == "any":
                return {}  # codes, of which none is nearer than another
            return {value: code for value in values if (code := parse_code(value)) is not None}
        if self.spec.order:
            order = (str(level_text(value)) for value in self.spec.order)
            return {value: place for place, value in enumerate(order) if value in values}
        answers = {value: parse_answer(value) for value in values}
        is_yes_or_no = set(answers.values()) == {True, False}
        return {value: float(bool(answer)) for value, answer in answers.items() if is_yes_or_no}


def _compared_with(card: Scorecard, column: str) -> Iterator[Value]:
    """The constants that the derived columns test the column for."""
    for tree in card.used_derived.values():
        for node in nodes(tree):
            if isinstance(node, Operation) and node.name in ("=", "<>", "in"):
                sides = node.arguments
                if any(isinstance(side, Column) and side.name == column for side in sides):
                    constants = (side.value for side in sides if isinstance(side, Constant))
                    yield from (value for value in constants if value is not None and value != "")


def _spread(positions: Sequence[float]) -> float:
    """From the lowest to the highest, or else their size."""
    low, high = min(positions, default=0), max(positions, default=0)
    return high - low or abs(high) or 1.0
