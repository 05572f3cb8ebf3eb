"""Columns that hold people's names, their contact details or free text, none of which may reach a
model."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.screening.common_names import CHINESE_NAME, COMMON_NAMES
from rnb_sql.fitting.screening.headings import Heading
from rnb_sql.scorecard.words import FREE_TEXT

NAMES = "people's names"
_EXAMINED = 200  # values of a column
_LONGEST_EXAMINED = 300  # characters of a value
_MANY_VALUES = 20  # fewer are more likely to be kinds of something than people
_EMAIL = re.compile(r"[^@\s]@[^@\s.]+\.\w")
_PHONE_OR_SSN = re.compile(r"(\+\d{1,3}[ .-]?)?\(?\d{2,4}\)?[ .-]\d{2,4}[ .-]\d{3,4}|\+\d[\d ]{8,}")
_STREET = re.compile(
    r"\d+\w? .*\b(st|street|ave|avenue|rd|road|lane|ln|drive|dr|blvd|way)\b", re.IGNORECASE
)
_NAME_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_NAME = re.compile(r"[^\W\d_]+(?:[ _,.'’()\"-]+[^\W\d_]+){0,7}[.)\"]*")


def personal(column: Column, rows: float) -> str | None:
    """What the column gives away about people, if anything. `rows` have a value in it."""
    heading, values = Heading.of(column.name), column.tally.values
    if column.tally.is_numeric:
        is_contact = (
            heading.is_a_contact and len(values) >= _MANY_VALUES and values[len(values) // 2] >= 1e7
        )
        return "contact details" if is_contact and (values == np.round(values)).all() else None
    if not len(values):
        return None
    texts = _examined(column)

    def share(test: Callable[[str], object]) -> float:
        return sum(bool(test(text)) for text in texts) / len(texts)

    if share(_EMAIL.search) > 0.5:
        return "e-mail addresses"
    if len(values) >= _MANY_VALUES:
        if len(values) > 0.1 * rows and np.mean([len(text.split()) for text in texts]) > 6:
            return FREE_TEXT
        is_long_code = share(lambda text: len(text) >= 7 and re.search(r"\d", text)) > 0.7
        if (
            share(_PHONE_OR_SSN.fullmatch) > 0.7
            or share(_STREET.match) > 0.5
            or (heading.is_a_contact and is_long_code)
        ):
            return "contact details"
    familiar = share(
        lambda text: not COMMON_NAMES.isdisjoint(_words(text)) or CHINESE_NAME.fullmatch(text)
    )
    is_likely = not heading.is_of_a_thing and (
        len(values) >= _MANY_VALUES or heading.is_of_a_person
    )
    if len(values) >= 5 and familiar >= (0.25 if is_likely else 0.6):
        return NAMES
    if share(_NAME.fullmatch) > 0.7 and _look_like_names(texts, len(values), rows, heading):
        return NAMES
    return None


def is_part_of(column: Column, names: Column) -> bool:
    """Whether the column's values are words of the names in the same rows, as a first name is of a
    full one."""
    if column.tally.is_numeric or len(column.tally.values) < _MANY_VALUES / 2:
        return False
    present = np.flatnonzero(column.has_value & names.has_value)
    rows = present[:_EXAMINED]
    pairs = zip(column.tally.values[column.codes[rows]], names.tally.values[names.codes[rows]])
    return sum(part.casefold() in _words(whole) for part, whole in pairs) > 0.7 * len(rows)


def _look_like_names(texts: Sequence[str], distinct: int, rows: float, heading: Heading) -> bool:
    if heading.is_of_a_thing:
        return False
    words = [_words(text) for text in texts]
    if heading.is_a_persons_name:
        return distinct >= 4
    # A few values under 'owner' or 'customer' are kinds of owner or customer, unless they hardly
    # repeat.
    if (heading.is_a_name or heading.is_of_a_person) and (
        distinct >= _MANY_VALUES or distinct > rows / 2
    ):
        return True
    return distinct >= (5 if heading.is_of_a_person else _MANY_VALUES) and _are_full_names(
        texts, words
    )


def _are_full_names(texts: Sequence[str], words: Sequence[Sequence[str]]) -> bool:
    """Two or three capitalised words.

    Titles and places share a few words, such as 'Manager', where names do not.
    """
    have_few_words = [2 <= len(parts) <= 3 for parts in words]
    start_in_capitals = [text[0].isupper() for text in texts]
    if np.mean(np.logical_and(have_few_words, start_in_capitals)) < 0.9:
        return False
    if np.mean([text.split()[-1][0].isupper() for text in texts]) < 0.9:
        return False
    ends = [[parts[place] for parts in words if parts] for place in (0, -1)]
    return all(len(set(end)) >= min(_MANY_VALUES, 0.7 * len(end)) for end in ends)


def _examined(column: Column) -> list[str]:
    values = column.tally.values
    return [
        text[:_LONGEST_EXAMINED].strip() or "-"
        for text in values[:: max(1, len(values) // _EXAMINED)]
    ]


def _words(text: str) -> list[str]:
    return _NAME_WORD.findall(text[:_LONGEST_EXAMINED].casefold())
