"""How a cell's value is written as a level, so that 7, 7.0 and '7' are one thing."""

import math
import re
import struct
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

# How an engine holds a column. "single" is a 32-bit float, and "other" anything that is only
# usable as text, such as a list.
ColumnType = Literal["integer", "single", "number", "text", "boolean", "date", "other"]
NUMERIC: tuple[ColumnType, ...] = ("integer", "single", "number")

TRUE_WORDS = ("true", "t", "yes", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "0", "0.0")
# What engines write when they cast a boolean, or a 1 or a 0, to text.
TRUTH_TEXTS = {True: ("true", "TRUE", "1", "1.0"), False: ("false", "FALSE", "0", "0.0")}
# What stands for a missing value among numbers or booleans, in lower case. In a text column these
# are real levels.
MISSING_WORDS: tuple[str, ...] = (
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "\\n", "?", "-", "--", "."),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
# Among numbers, these are missing too.
INFINITY_WORDS = ("inf", "-inf", "+inf", "infinity", "-infinity")

EPOCH = date(1970, 1, 1)
_FIRST_DAY, _LAST_DAY = (date.min - EPOCH).days, (date.max - EPOCH).days
# How text spells a number, with and without an exponent. Python and every engine read these alike.
DECIMAL_PATTERN = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)"
FLOAT_PATTERN = f"{DECIMAL_PATTERN}([eE][+-]?[0-9]+)?"
_NUMBER = re.compile(FLOAT_PATTERN)
CODE_DIGITS = 15  # which a double holds exactly
_SINGLE_DIGITS = 6  # every decimal of this many digits survives a 32-bit float
_SINGLE_WHOLE = 2**24  # and so does every whole number below this


def as_single(number: float, surely: bool = False) -> float:
    """What a 32-bit column holds for the number.

    Unless the column is `surely` one, that goes only for a short decimal such as 0.7, whose 32-bit
    form no other column would hold by chance.
    """
    is_short = abs(number) < _SINGLE_WHOLE and float(f"{number:.{_SINGLE_DIGITS}g}") == number
    if 1e-30 < abs(number) < 1e38 and (surely or is_short):
        return float(struct.unpack("f", struct.pack("f", number))[0])
    return number


def level_text(value: object) -> str | None:
    """The text that stands for a value in a model, or None if the value is missing."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        if value.is_finite() and value == value.to_integral_value():
            value = int(value)
        elif value.is_finite() and Decimal(repr(float(value))) != value:
            return f"{value:f}".rstrip("0")  # more digits than a double holds
        else:
            value = float(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        short = float(f"{value:.{_SINGLE_DIGITS}g}")
        return number_text(short if as_single(short) == value else value)
    return None if value is None else str(value) or None


def number_text(number: float) -> str:
    """The shortest text that gives the number back, with no point if it is whole."""
    return (
        str(int(number)) if number == int(number) and abs(number) < 2**63 else repr(float(number))
    )


def parse_number(text: str) -> int | float | None:
    """The finite number that the text spells. Whole numbers stay exact."""
    text = text.strip()
    if len(text) > 400 or not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
        return None
    if text.lstrip("+-").isdigit():
        return int(text)
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def parse_boolean(text: str) -> bool | None:
    """The truth that a word such as yes or 0 stands for, or None for other text."""
    word = text.strip().lower()
    if word in TRUE_WORDS:
        return True
    return False if word in FALSE_WORDS else None


def parse_answer(text: str) -> bool | None:
    """Also y and n, which in a feature could be two codes, and so are not true and false there."""
    return {"y": True, "n": False}.get(text.strip().lower(), parse_boolean(text))


def parse_code(text: str) -> int | float | None:
    """The number that a numeric column would hold for this level: 1 and 0 for true and false."""
    number, truth = parse_number(text), parse_boolean(text)
    return int(truth) if number is None and truth is not None else number


def code_pattern(digits: int = CODE_DIGITS) -> str:
    """A regular expression for a code such as 02134, which may have been a float on its way."""
    return f"^0*[0-9]{{1,{digits}}}([.]0+)?$"


def bare_code(text: str) -> str | None:
    """A code of digits as a column of integers would hold it, or None for other text.

    >>> bare_code("02134"), bare_code("2134.0"), bare_code("860xx")
    ('2134', '2134', None)
    """
    return str(int(float(text))) if re.fullmatch(code_pattern(), text) else None


def is_day(days: float) -> bool:
    """Whether so many days from 1970 fall within the years 1 to 9999."""
    return _FIRST_DAY <= days <= _LAST_DAY


def day(days: float) -> date:
    """The date that is so many days from 1970, or else the first or the last that there is.

    A cut can lie beside a placeholder such as 9999-12-31, and checks look beyond the cuts.
    """
    return EPOCH + timedelta(days=min(max(days, _FIRST_DAY), _LAST_DAY))
