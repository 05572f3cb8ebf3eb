"""Send each row to its own card. For a model without segments, all of this adds nothing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import SegmentedCard, cards_of
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.comments import label_comment
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import Labelled, case, total, typed
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.steps import titled

_NEWLINE = "\n    "  # expressions are laid out for a SELECT list inside a CTE


def card_number(card: SegmentedCard, source: Source) -> Sql:
    """Over `t`, the place of the row's card among the model's, from 1."""
    segmentation = card.segmentation
    binning, names = segmentation.binning, list(card.cards)
    numbers = [
        Labelled.integer(source.dialect, place + 1, names[place])
        for place in segmentation.card_of_bin
    ]
    return typed(LevelRule(source, binning, cleans=True).direct(numbers))


def card_conditions(card: SegmentedCard, source: Source) -> dict[str, Sql]:
    """For each card by name, the condition over `t` that its rows meet."""
    number = card_number(card, source)
    return {name: fill("{} = {}", number, place) for place, name in enumerate(card.cards, 1)}


def inline_score(card: SegmentedCard, source: Source) -> Sql:
    """The score as one expression over `t`, for a query that has no steps to put it in."""
    inputs = _InlineInputs(source, Aliases(source.dialect))
    scores = []
    for subcard in cards_of(card):
        points = [inputs.lookup(each.binnings, each.bin_points()) for each in subcard.features]
        scores.append(total([*points, source.dialect.literal(subcard.initial_score)]))
    branches = [(str(number), score) for number, score in enumerate(scores[:-1], 1)]
    return case(branches, scores[-1], card_number(card, source))


class Router:
    """A model's cards, each with the inputs that it reads, and the choice among them.

    Attributes:
        number: The column of the first step that says which card is the row's, if there are
            several. A query must carry it to each step that calls `choose`.
    """

    def __init__(self, card: Scorecard, inputs: Inputs) -> None:
        self.model = card
        self.cards = cards_of(card)
        self.inputs = [inputs]
        self.number: Sql | None = None
        self._dialect = inputs.source.dialect
        if isinstance(card, SegmentedCard):
            title = f"the card that scores the row, by its {card.spec.segment}"
            number = titled(self._dialect, title, card_number(card, inputs.source))
            self.number = inputs.read(number, "card_number")
            conditions = card_conditions(card, inputs.source).values()
            self.inputs = [_GatedInputs(inputs, condition) for condition in conditions]
            self._names = list(card.cards)

    def route_by(self, number: Sql, names: list[str]) -> None:
        """From now on, a row's card is the one whose place, from 1, a later step has given."""
        self.number, self._names = number, names

    def choose(self, by_card: Sequence[Sql]) -> Sql:
        """The expression of the row's card. An engine computes no other branch of the CASE."""
        if self.number is None or len(by_card) == 1:
            return by_card[0]
        tests = [*(f"WHEN {number} THEN" for number in range(1, len(by_card))), "ELSE"]
        lines = []
        for test, expression, name in zip(tests, by_card, self._names, strict=True):
            comment = label_comment(name, self._dialect)
            if "\n" not in expression:
                lines.append(f"  {test} {expression}  {comment}")
                continue
            lines += [f"  {test}  {comment}", f"    {self.indented(expression, 4)}"]
        return Sql(_NEWLINE.join([f"CASE {self.number}", *lines, "END"]))

    def constant(self, by_card: Sequence[object]) -> Sql:
        """The constant of the row's card."""
        return self.choose([self._dialect.literal(each) for each in by_card])

    def indented(self, expression: Sql, spaces: int) -> Sql:
        """A look-up with its later lines moved right, unless that could change a name or value."""
        if "\n" not in expression or self._has_line_break:
            return expression
        return Sql(expression.replace("\n", "\n" + " " * spaces))

    @cached_property
    def _has_line_break(self) -> bool:
        features = [feature for card in self.cards for feature in card.features]
        binnings = [binning for feature in features for binning in feature.binnings]
        if isinstance(self.model, SegmentedCard):
            binnings.append(self.model.segmentation.binning)
        texts = [*self.model.outcome.classes, *(feature.name for feature in features)]
        for binning in binnings:
            texts += [binning.column, *binning.bin_of_value()]
        return any("\n" in text for text in texts)


class _GatedInputs(Inputs):
    """Reads into another's step. A long list of values is searched only for one card's rows."""

    def __init__(self, shared: Inputs, condition: Sql) -> None:
        super().__init__(shared.source, Aliases(shared.source.dialect), cleans=True)
        self._shared, self._condition = shared, condition

    def read(self, expression: Sql, name: str) -> Sql:
        return self._shared.read(expression, name)

    def _new_rule(self, binning: Binning, rows: Sequence[float] = ()) -> LevelRule:
        """Text is left to the look-up, since the first step would search it for every card."""
        rule = super()._new_rule(binning, rows)
        return replace(rule, only_for_lookups=binning.cuts is not None)

    def _value(self, rule: LevelRule) -> Sql:
        value = rule.prepared
        if rule.binning.has_many_values:
            value = case([(self._condition, value)], Sql("NULL"))
        return self.read(value, rule.binning.column)


class _InlineInputs(Inputs):
    """Leaves each expression where it is used."""

    def read(self, expression: Sql, name: str) -> Sql:
        return expression
