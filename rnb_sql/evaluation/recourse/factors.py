"""A row, a card and a goal, in the terms of the search."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from rnb_sql.evaluation.formulas import Formulas
from rnb_sql.evaluation.recourse.goals import Goal, in_steps
from rnb_sql.evaluation.recourse.levers import Option
from rnb_sql.evaluation.recourse.search import Factor, PartialWay, Search, Work, search_order
from rnb_sql.evaluation.typed_card import Reader, TypedCard, TypedCondition, TypedFeature, Values

Options = Mapping[str, Sequence[Option]]  # of each column that may change


FORMULA_COST = 25  # the work of finding a value that needs a derived column, in options weighed


class _Term(NamedTuple):
    """What a feature adds to the score in steps, or None where a demand is not met."""

    readers: Sequence[Reader]
    value: Callable[[Values], int | None]
    # What the term makes of the bins of some of its readers, given by their places
    effect: Callable[[Mapping[int, int]], Hashable]


@dataclass(frozen=True)
class Row:
    """A row's present values, and what they may be changed to."""

    present: Values
    options: Options
    formulas: Formulas

    def columns(self, term: _Term) -> list[str]:
        """The raw columns that the term depends on."""
        return self.formulas.sources(reader.column for reader in term.readers)

    def value(self, term: _Term, changes: Values) -> int | None:
        """No change may leave a derived column missing, as a divisor of 0 would."""
        read = [reader.column for reader in term.readers]
        raw = {column: self.present[column] for column in self.columns(term)}
        values = self.formulas.completed(raw | changes, read)
        if any(self.present[column] and not values[column] for column in read):
            return None
        return term.value(values)

    def effect(self, term: _Term, column: str, text: str) -> Hashable:
        """Two values of a column with the same effect make no difference to the term."""
        bins, is_left_missing = {}, False
        for place, reader in enumerate(term.readers):
            if reader.column == column:
                bins[place] = reader.bin_of(text)
            elif column in (sources := self.formulas.sources([reader.column])):
                if sum(source in self.options for source in sources) > 1:
                    return text  # its effect depends on another column that may change
                derived = self.formulas.by_name[reader.column].text(self.present | {column: text})
                bins[place] = reader.bin_of(derived)
                is_left_missing |= not derived
        return term.effect(bins), is_left_missing


class Problem:
    """How one row can reach one goal on one card."""

    def __init__(
        self, card: TypedCard, goal: Goal, on_card: Sequence[TypedCondition], row: Row
    ) -> None:
        """`on_card` is what a row must meet to be scored by this card."""
        met = [*on_card, *(() if goal.meets is None else card.rules[goal.meets].when)]
        terms = [
            *map(_points_term, card.features),
            *(_demand_term([condition], True) for condition in met),
            *(_demand_term(card.rules[place].when, False) for place in goal.escapes),
        ]
        self._row = row
        self._options = _distinct_options(row, terms)
        self._factors = []
        fixed: list[int | None] = [in_steps(card.initial_score)]
        for term in terms:
            if any(column in self._options for column in row.columns(term)):
                self._factors.append(self._factor(term))
            else:
                fixed.append(term.value(row.present))
        self.is_possible = bool(self._factors) and None not in fixed
        start = sum(filter(None, fixed))
        self._low = -math.inf if goal.low is None else goal.low - start
        self._high = math.inf if goal.high is None else goal.high - start

    def search(self, found: Sequence[Values], work: Work) -> Search:
        """A search for ways that do not merely add changes to one of those already found."""
        bans = [self._ban(way) for way in found if way.keys() <= self._options.keys()]
        distances = {
            column: [option.distance for option in options]
            for column, options in self._options.items()
        }
        order = search_order(list(self._options), self._factors)
        return Search(order, distances, [*self._factors, *bans], self._low, self._high, work)

    def changes(self, way: PartialWay) -> Values:
        """The new value of each column that the way changes."""
        chosen = zip(way.columns, way.options)
        return {column: self._options[column][option].text for column, option in chosen}

    def _factor(self, term: _Term) -> Factor:
        """Its state has a digit for each column: the first option that has the chosen effect."""
        codes, strides, stride = {}, {}, 1
        for column in self._row.columns(term):
            if options := self._options.get(column):
                effects = [self._row.effect(term, column, option.text) for option in options]
                codes[column] = [stride * effects.index(effect) for effect in effects]
                strides[column], stride = stride, stride * len(options)

        @cache
        def value(state: int) -> int | None:
            changes = {}
            for column, column_stride in strides.items():
                options = self._options[column]
                changes[column] = options[state // column_stride % len(options)].text
            return self._row.value(term, changes)

        is_derived = any(each.column in self._row.formulas.by_name for each in term.readers)
        return Factor(codes, value, cost=FORMULA_COST if is_derived else 1)

    def _ban(self, way: Values) -> Factor:
        """At least one of the way's columns must stay as it is."""
        stays = {column: [1] + [0] * (len(self._options[column]) - 1) for column in way}
        return Factor(stays, lambda any_stays: 0 if any_stays else None, cap=1)


def _points_term(feature: TypedFeature) -> _Term:
    def value(values: Values) -> int:
        return in_steps(feature.points_of(values))

    return _Term(feature.readers, value, lambda bins: tuple(bins.values()))


def _demand_term(conditions: Sequence[TypedCondition], must_hold: bool) -> _Term:
    def value(values: Values) -> int | None:
        return 0 if all(each.is_met(values) for each in conditions) == must_hold else None

    def effect(bins: Mapping[int, int]) -> bool:
        return all(conditions[place].holds[bin_index] for place, bin_index in bins.items())

    return _Term([each.reader for each in conditions], value, effect)


def _distinct_options(row: Row, terms: Sequence[_Term]) -> dict[str, list[Option]]:
    """The nearest option with each effect, for the columns in which a change has any."""
    distinct, columns_of_terms = {}, list(map(row.columns, terms))
    for column, options in row.options.items():
        affected = [term for term, columns in zip(terms, columns_of_terms) if column in columns]
        nearest: dict[Hashable, Option] = {}
        for option in options:
            effects = tuple(row.effect(term, column, option.text) for term in affected)
            nearest.setdefault(effects, option)
        if len(nearest) > 1:
            distinct[column] = list(nearest.values())
    return distinct
