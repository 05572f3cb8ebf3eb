"""What a word is, and the score of each word that a model knows.

The rule needs no Unicode tables in an engine: it is ranges of code points, and a list of capitals.
"""

import re
import string
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from rnb_sql.errors import RnbError, listing
from rnb_sql.options import option
from rnb_sql.scorecard.record import Record, require

if TYPE_CHECKING:
    from rnb_sql.scorecard.spec import Spec

MAX_WORDS = 3_000  # of one column
MAX_SCORE = 50  # of the strongest word, for or against
LIST_SEPARATOR = "\x1f"  # ASCII's unit separator, which the items of a list are joined with
Separator = Literal["", ";", ",", "|", "/", ":", "+", " "]  # "" is for prose
# Why a fit leaves out a column that could be read as words
FREE_TEXT, A_LIST, CODES = "free text", "a list, or nested or binary", "several codes in each row"
MAY_BE_WORDS = (FREE_TEXT, A_LIST, CODES)

# A run of these is a word. They are ranges of code points, with both ends included.
LETTERS = (
    (0x30, 0x39),  # digits
    (0x41, 0x5A),
    (0x61, 0x7A),
    (0xC0, 0xD6),  # Latin with accents, less the signs for times and divided by
    (0xD8, 0xF6),
    (0xF8, 0x5EA),  # on through Greek, Cyrillic, Armenian and Hebrew
    (0x621, 0x669),  # Arabic, less its punctuation
    (0x66E, 0x6D3),
    (0x6D5, 0x963),  # on to Devanagari's full stops
    (0x966, 0x1FFC),  # the other scripts of India and South-East Asia, and more Latin and Greek
    (0x3041, 0x30FE),  # kana
    (0xAC00, 0xD7A3),  # Hangul
)
# Each of these is a word alone.
SIGNS = (
    (0x24, 0x24),  # currencies
    (0xA3, 0xA5),
    (0x20A0, 0x20BF),
    (0x2600, 0x27BF),  # pictographs
    (0x3400, 0x9FA5),  # Chinese characters, which have no spaces between them
    (0x1F300, 0x1F9FF),  # emoji
)


def character_set(ranges: Iterable[tuple[int, int]]) -> str:
    """The ranges as a regular expression, without any escape that engines could differ on."""
    spelled = (chr(low) if low == high else f"{chr(low)}-{chr(high)}" for low, high in ranges)
    return f"[{''.join(spelled)}]"


WORD_PATTERN = f"{character_set(LETTERS)}+|{character_set(SIGNS)}"


class Vocabulary(Record, frozen=True):
    """A text's word score is the sum of the scores of its words, each counted once."""

    scores: Annotated[
        dict[str, Annotated[int, Meta(ge=-MAX_SCORE, le=MAX_SCORE)]], Meta(max_length=MAX_WORDS)
    ]
    # What stands between codes, which stay whole and keep their case. It is "" for prose.
    separator: Separator | Literal["\x1f"] = ""

    def __post_init__(self) -> None:
        require(all(self.scores.values()), "a word has a score of 0")
        require(
            all(words_of(word, self.separator) == {word} for word in self.scores),
            "a word is not one that a text can hold",
        )

    def __hash__(self) -> int:
        return hash((frozenset(self.scores.items()), self.separator))

    def counted(self, text: str) -> dict[str, int]:
        """The text's words that have a score, the strongest first."""
        return _strongest_first(self.scores, words_of(text, self.separator) & self.scores.keys())

    def by_strength(self) -> dict[str, int]:
        """All the words, the strongest first."""
        return _strongest_first(self.scores, self.scores)

    def by_score(self) -> dict[int, list[str]]:
        """The words that have each score, the highest score first."""
        in_order = sorted(self.scores, key=lambda word: (-self.scores[word], word))
        return {score: list(words) for score, words in groupby(in_order, self.scores.__getitem__)}

    def text_of(self, words: Iterable[str]) -> str:
        """A text that holds just these words."""
        return (self.separator or " ").join(words)


def _strongest_first(scores: dict[str, int], words: Iterable[str]) -> dict[str, int]:
    in_order = sorted(words, key=lambda word: (-abs(scores[word]), word))
    return {word: scores[word] for word in in_order}


def words_of(text: str, separator: str = "") -> set[str]:
    """The words that SQL finds in the text.

    >>> sorted(words_of("WIN £5 at the Café, win!"))
    ['5', 'at', 'café', 'the', 'win', '£']
    >>> sorted(words_of("E11.9; I10", ";"))
    ['E11.9', 'I10']
    """
    if separator:
        return {code.strip(" ") for code in text.split(separator)} - {""}
    return set(re.findall(WORD_PATTERN, text.translate(small_letters())))


@cache
def small_letters() -> dict[int, str]:
    """The small letter of each capital, by Unicode 3.2, which no version of Python changes."""
    frozen = unicodedata.ucd_3_2_0
    capitals = (chr(code) for code in range(0x2000) if frozen.category(chr(code)) == "Lu")
    small = {
        ord(capital): letter
        for capital in capitals
        if len(letter := capital.lower()) == 1
        and letter != capital
        and frozen.category(letter) == "Ll"
    }
    # Greek has one capital for its two sigmas, and Turkish a capital for the dotted i.
    return small | {0x3C2: "\u03c3", 0x130: "i"}


def capitals_for(letters: Iterable[str]) -> dict[str, str]:
    """The part of `small_letters` that can change whether a word of these letters is found."""
    wanted = {*letters, *string.ascii_lowercase}
    return {chr(code): small for code, small in sorted(small_letters().items()) if small in wanted}


def check_words_suit(spec: "Spec") -> None:
    """Refuse the options that a column of words does not go with."""
    columns = spec.word_columns
    unsuited = {
        "An outcome with classes": spec.outcome == "classes",
        option("segment"): spec.segment is not None,
        option("rejects"): spec.rejects is not None,
        option("plain", True): spec.plain,
    }
    for what, is_given in unsuited.items():
        refuse_words(columns if is_given else (), what)
    paired = {name for pair in spec.named_pairs for name in pair}
    refuse_words(filter(paired.__contains__, columns), "A pair")
    tested = {condition.column for rule in spec.rules for condition in rule.when}
    refuse_words(filter(tested.__contains__, columns), "A rule")


def refuse_words(columns: Iterable[str], what: str) -> None:
    """Stop if there are any of these columns of words. `what` is the subject of the message."""
    if names := list(columns):
        raise RnbError(f'{what} cannot take a column with kind = "words": {listing(names, 4)}.')
