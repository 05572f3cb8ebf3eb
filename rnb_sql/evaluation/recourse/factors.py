"""A row, a card and a goal, in the terms of the search."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from rnb_sql.evaluation.recourse.goals import Goal, in_steps
from rnb_sql.evaluation.recourse.levers import Option
from rnb_sql.evaluation.recourse.search import Factor, PartialWay, Search, Work, search_order
from rnb_sql.evaluation.typed_card import Reader, TypedCard, TypedCondition, TypedFeature, Values

Options = Mapping[str, Sequence[Option]]  # of each column that may change


class _Term(NamedTuple):
    """What a feature adds to the score in steps, or None where a demand is not met."""

    columns: list[str]
    value: Callable[[Values], int | None]
    # Two values of one column with the same effect make no difference to the term.
    effect: Callable[[str, str], Hashable]


class Problem:
    """How one row can reach one goal on one card."""

    def __init__(
        self,
        card: TypedCard,
        goal: Goal,
        on_card: Sequence[TypedCondition],
        present: Values,
        options: Options,
    ) -> None:
        """`on_card` is what a row must meet to be scored by this card."""
        met = [*on_card, *(() if goal.meets is None else card.rules[goal.meets].when)]
        terms = [
            *map(_points_term, card.features),
            *(_demand_term([condition], True) for condition in met),
            *(_demand_term(card.rules[place].when, False) for place in goal.escapes),
        ]
        self._present = present
        self._options = _distinct_options(options, terms)
        self._factors = []
        fixed: list[int | None] = [in_steps(card.initial_score)]
        for term in terms:
            if any(column in self._options for column in term.columns):
                self._factors.append(self._factor(term))
            else:
                fixed.append(term.value(present))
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
        for column in term.columns:
            if options := self._options.get(column):
                effects = [term.effect(column, option.text) for option in options]
                codes[column] = [stride * effects.index(effect) for effect in effects]
                strides[column], stride = stride, stride * len(options)

        @cache
        def value(state: int) -> int | None:
            values = {column: self._present[column] for column in term.columns}
            for column, column_stride in strides.items():
                options = self._options[column]
                values[column] = options[state // column_stride % len(options)].text
            return term.value(values)

        return Factor(codes, value)

    def _ban(self, way: Values) -> Factor:
        """At least one of the way's columns must stay as it is."""
        stays = {column: [1] + [0] * (len(self._options[column]) - 1) for column in way}
        return Factor(stays, lambda any_stays: 0 if any_stays else None, cap=1)


def _points_term(feature: TypedFeature) -> _Term:
    def effect(column: str, text: str) -> Hashable:
        return tuple(reader.bin_of(text) for reader in feature.readers if reader.column == column)

    def value(values: Values) -> int:
        return in_steps(feature.points_of(values))

    return _Term(_columns_of(feature.readers), value, effect)


def _demand_term(conditions: Sequence[TypedCondition], must_hold: bool) -> _Term:
    def effect(column: str, text: str) -> Hashable:
        tests = (each for each in conditions if each.reader.column == column)
        return all(each.is_met({column: text}) for each in tests)

    def value(values: Values) -> int | None:
        return 0 if all(each.is_met(values) for each in conditions) == must_hold else None

    return _Term(_columns_of([each.reader for each in conditions]), value, effect)


def _columns_of(readers: Sequence[Reader]) -> list[str]:
    return list(dict.fromkeys(reader.column for reader in readers))


def _distinct_options(options: Options, terms: Sequence[_Term]) -> dict[str, list[Option]]:
    """The nearest option with each effect, for the columns in which a change has any."""
    distinct = {}
    for column, all_options in options.items():
        effects = [partial(term.effect, column) for term in terms if column in term.columns]
        nearest: dict[Hashable, Option] = {}
        for option in all_options:
            nearest.setdefault(tuple(effect(option.text) for effect in effects), option)
        if len(nearest) > 1:
            distinct[column] = list(nearest.values())
    return distinct
