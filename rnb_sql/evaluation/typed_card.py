"""A card that scores values as a person would type them, with no engine.

Recourse tries thousands of rows with it, and the report's calculator is given it as JSON.
report/web/scorer.js mirrors this file, and both are tested against the scores view.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Feature, Scale, Scorecard
from rnb_sql.scorecard.rules import Condition, Rule
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import (
    INFINITY_WORDS,
    MISSING_WORDS,
    NUMERIC,
    as_single,
    bare_code,
    parse_boolean,
    parse_number,
)
from rnb_sql.scorecard.words import LIST_SEPARATOR, WORD_PATTERN, Vocabulary, capitals_for, words_of
from rnb_sql.scoring.comparison_types import ComparisonType
from rnb_sql.scoring.conditions import condition_binning, holds_by_bin

Values = dict[str, str]  # what is typed for each column; empty text is missing
UNSEEN = "\0"  # stands for any value that training never saw, since no level holds a NUL character
MIDNIGHT_1970 = datetime(1970, 1, 1)
_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\d)?)?")


class UnitReader(Struct, frozen=True):
    """A unit, with what the page needs to read it."""

    unit: Unit
    pattern: str
    ignored: str
    example: str
    has_marks: bool  # whether it says what a comma means

    @classmethod
    def of(cls, unit: Unit) -> "UnitReader":
        """From the unit of a binning."""
        has_marks = bool(unit.thousands) or unit.decimal == ","
        return cls(unit, unit.pattern, unit.ignored_pattern, unit.write(1234.5), has_marks)


class WordsReader(Struct, frozen=True):
    """A vocabulary, with what the page needs to find its words, and the cuts of the word score."""

    scores: list[tuple[str, int]]
    separator: str
    pattern: str
    small_letters: list[tuple[str, str]]
    cuts: tuple[float, ...]

    @classmethod
    def of(cls, words: Vocabulary, cuts: tuple[float, ...]) -> "WordsReader":
        """Nobody can type a list's separator, so its items are typed on lines of their own."""
        separator = "\n" if words.separator == LIST_SEPARATOR else words.separator
        small_letters = list(capitals_for("".join(words.scores)).items())
        return cls(list(words.scores.items()), separator, WORD_PATTERN, small_letters, cuts)

    def range_of(self, text: str) -> int:
        """The range that the text's word score is in."""
        found = words_of(text, self.separator)
        return bisect_right(self.cuts, sum(score for word, score in self.scores if word in found))


class Reader(Struct, frozen=True, dict=True):
    """How typed text finds its bin in one binning."""

    column: str
    form: ComparisonType
    unit: UnitReader | None
    bounds: tuple[float, ...] | None
    # Each value that has a bin of its own, as the form reads it, with that bin
    keys: list[tuple[object, int]]
    bins: int
    missing_bin: int
    levels: int
    words: WordsReader | None

    @classmethod
    def of(
        cls, binning: Binning, form: ComparisonType | None = None, exact_cuts: bool = False
    ) -> "Reader":
        """By default in the form that the binning's own column has."""
        form = form or form_of(binning)
        is_exact = binning.cuts is None or form == "date" or exact_cuts
        bounds = binning.cuts if is_exact else binning.bounds
        return cls(
            column=binning.column,
            form=form,
            unit=UnitReader.of(binning.unit) if binning.unit else None,
            bounds=None if binning.words else bounds,
            keys=_keys(binning, form),
            bins=binning.bin_count,
            missing_bin=binning.bin_of_missing,
            levels=binning.levels,
            words=WordsReader.of(binning.words, binning.cuts or ()) if binning.words else None,
        )

    def number(self, text: str) -> float | None:
        """Days for a date, and 1 or 0 for true or false. None if the text is no such thing."""
        if self.form == "word":
            truth = parse_boolean(text)
            return None if truth is None else int(truth)
        if self.form == "date" and _DATE.fullmatch(text):
            with suppress(ValueError):
                return (datetime.fromisoformat(text) - MIDNIGHT_1970) / timedelta(days=1)
        if self.form == "number":
            return self.unit.unit.read(text) if self.unit else parse_number(text)
        return None

    def bin_of(self, text: str) -> int:
        """The bin that the level rule gives the text."""
        listed, unseen = self._bin_of_key, self.bins - 1
        if self.words and text.strip(" "):
            return self.words.range_of(text)
        if self.form == "text":
            trimmed = text.strip(" ")
            spellings = (text, trimmed, bare_code(trimmed))
            otherwise = unseen if trimmed else self.missing_bin
            return next((listed[key] for key in spellings if key in listed), otherwise)
        if text.strip().lower() in (*MISSING_WORDS, *INFINITY_WORDS):
            return self.missing_bin
        if (number := self.number(text)) is None:
            return unseen
        otherwise = unseen if self.bounds is None else bisect_right(self.bounds, number)
        return listed.get(number, listed.get(str(number), otherwise))

    @cached_property
    def _bin_of_key(self) -> dict[object, int]:
        return dict(self.keys)


class TypedFeature(Struct, frozen=True):
    """A feature's points for each bin of its readers' crossing."""

    name: str
    readers: list[Reader]
    points: list[float]

    @classmethod
    def of(cls, feature: Feature) -> "TypedFeature":
        """From a feature of a scorecard."""
        return cls(feature.name, list(map(Reader.of, feature.binnings)), feature.bin_points())

    def points_of(self, values: Values) -> float:
        """What the feature gives a row with these values."""
        bin_index = 0
        for reader in self.readers:
            bin_index = bin_index * reader.bins + reader.bin_of(values[reader.column])
        return self.points[bin_index]


class TypedCondition(Struct, frozen=True):
    """A test on one column, and whether it holds in each bin of its reader."""

    reader: Reader
    holds: list[bool]

    @classmethod
    def of(cls, condition: Condition, features: Mapping[str, Binning]) -> "TypedCondition":
        """`features` has the model's binning of each column."""
        feature = features.get(condition.column)
        binning = condition_binning(condition, feature=feature)
        form = form_of(binning)
        if form == "text" and feature and form_of(feature) in ("number", "word"):
            form = form_of(feature)  # a file's column would be read by the feature's type
        return cls(Reader.of(binning, form, exact_cuts=True), holds_by_bin(condition, binning))

    def is_met(self, values: Values) -> bool:
        """Whether a row with these values passes the test."""
        return self.holds[self.reader.bin_of(values[self.reader.column])]


class TypedRule(Struct, frozen=True):
    """A rule that overrides the decision."""

    name: str
    to: int
    band: tuple[float, float] | None
    when: list[TypedCondition]

    @classmethod
    def of(cls, rule: Rule, features: Mapping[str, Binning]) -> "TypedRule":
        """`features` has the model's binning of each column."""
        when = [TypedCondition.of(condition, features) for condition in rule.when]
        return cls(rule.name, rule.to, rule.band, when)

    def fires(self, values: Values, score: float) -> bool:
        """Whether the rule applies to a row with these values and this score."""
        is_in_band = self.band is None or self.band[0] <= score <= self.band[1]
        return is_in_band and all(condition.is_met(values) for condition in self.when)


class Result(NamedTuple):
    """What a model of a yes or no outcome makes of a row."""

    score: float
    probability: float
    decision: int
    rule: str | None


class TypedCard(Struct, frozen=True):
    """One card: the model's, a segment's or a class's."""

    initial_score: float
    scale: Scale
    features: list[TypedFeature]
    rules: list[TypedRule]

    @classmethod
    def of(cls, card: Scorecard, binnings: Mapping[str, Binning]) -> "TypedCard":
        """`binnings` are those of the whole model, by which its rules read their columns."""
        rules = [TypedRule.of(rule, binnings) for rule in card.overrides]
        return cls(card.initial_score, card.scale, list(map(TypedFeature.of, card.features)), rules)

    def result(self, values: Values, threshold: float) -> Result:
        """The first rule that fires decides, and otherwise the threshold does."""
        score = self.initial_score + sum(feature.points_of(values) for feature in self.features)
        probability = probability_at(self.scale, score)
        for rule in self.rules:
            if rule.fires(values, score):
                return Result(score, probability, rule.to, rule.name)
        return Result(score, probability, int(probability > threshold), None)


def probability_at(scale: Scale, score: float) -> float:
    """The logistic function of the log odds, which are capped where it would overflow."""
    return 1 / (1 + math.exp(min(-scale.log_odds(score), 700)))


def form_of(binning: Binning) -> ComparisonType:
    """How typed text is compared with the binning's cuts and values."""
    if binning.words:
        return "text"
    if binning.column_type == "date" and binning.cuts is not None:
        return "date"
    if binning.column_type in NUMERIC or binning.cuts is not None or binning.unit:
        return "number"
    return "word" if binning.column_type == "boolean" else "text"


def as_typed(binning: Binning, text: str) -> str:
    """With the column's unit, under which a bare 1.234 might be read as 1234."""
    number = parse_number(text)
    return binning.unit.write(number) if binning.unit and number is not None else text


def _keys(binning: Binning, form: ComparisonType) -> list[tuple[object, int]]:
    bin_of_value = binning.bin_of_value()
    if form == "text":
        keys = [(key, text) for text, key in binning.key_of_value().items()]
        keys += binning.synonyms().items()
        return [(key, bin_of_value[text]) for key, text in keys]
    codes = [(code, bin_of_value[text]) for code, text in binning.value_of_code().items()]
    singles = [
        (single, bin_index) for code, bin_index in codes if (single := as_single(code)) != code
    ]
    # Long codes would collide as JavaScript's numbers, so they stay text.
    return [
        (str(code) if isinstance(code, int) and abs(code) >= 2**53 else code, bin_index)
        for code, bin_index in singles + codes
    ]
