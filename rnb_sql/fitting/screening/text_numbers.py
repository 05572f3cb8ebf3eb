"""Text that holds numbers, perhaps with a unit, told apart from codes that only look like
numbers."""

import re
from collections import Counter
from collections.abc import Sequence

from rnb_sql.errors import RnbError, listing
from rnb_sql.fitting.columns import Column, means_missing
from rnb_sql.options import option
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import parse_number

_MIN_NUMBERS = 20  # distinct values, for text without a unit to be read as a number
# Of the rows: with more words than this among its numbers, a column is a category
_MAX_STRAYS = 0.05
_FEW_WORDS = 4
_EXAMINED = 500  # values
_CURRENCY = "[$€£¥₹]|[A-Z]{1,2}[$]|Rs\\.?|kr\\.?|USD|EUR|GBP|JPY|CHF|CAD|AUD|INR|CNY"
_WRITTEN = re.compile(
    rf"-?(?P<before>{_CURRENCY})? ?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,']|[ ](?=\d\d\d))*+(?:[eE][-+]?\d+)?) ?"
    r"(?P<after>(?:[^\W\d_]|[%$€£¥₹°‰])[^\d]{0,15}(?:(?<=m|t)[23])?)?"
)
_MASK = re.compile(r"[xX*]+")  # as in 860xx
_CAPITAL_UNITS = re.compile(
    rf"{_CURRENCY}|[KMGT]B?|[CFLVW]|HP|KG|KM|CM|LBS?|(?:YEAR|YR|MONTH|MO|WEEK|DAY|HOUR)S?"
)
_MARKS = (
    ("", "."),
    (",", "."),
    ("", ","),
    (".", ","),
    ("'", "."),
    (" ", "."),
    (" ", ","),
)  # thousands, decimal
_DOT_AND_THREE = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


class StrayText(RnbError):
    """A column of numbers holds text that cannot be read as one."""

    def __init__(self, examples: dict[str, str]) -> None:
        self.examples = examples  # by column
        problems = [
            f"{name!r} looks numeric, but holds text that is not a plain number: {text}."
            for name, text in examples.items()
        ]
        remedy = (
            f"Correct those cells, leave the column out with {option('exclude')}, "
            'or give it kind = "category" in a spec.'
        )
        super().__init__((" " if len(problems) == 1 else "\n").join([*problems, remedy]))

    def __reduce__(self) -> tuple[type, tuple[dict[str, str]]]:
        return StrayText, (self.examples,)


def read_numbers(column: Column, insist: bool) -> Column:
    """The column as numbers if that is what it holds, and otherwise as it is.

    With `insist`, it must hold numbers.
    """
    texts = [text.strip() for text in column.tally.texts if not means_missing(text)]
    examined = texts[:: max(1, len(texts) // _EXAMINED)]
    written = [match for text in examined if (match := _WRITTEN.fullmatch(text[:100]))]
    if not insist and (len(written) <= 0.8 * len(examined) or _are_codes(written)):
        return column
    unit = _unit(written)
    strays = column.strays(unit) or _without_the_unit(column, unit)
    if not insist:
        has_unit = unit is not None and bool(unit.before or unit.after)
        if len(texts) <= _MIN_NUMBERS and (strays or not has_unit):
            return column
        words = [
            index
            for index in strays
            if not _WRITTEN.fullmatch(column.tally.texts[index].strip()[:100])
        ]
        if column.tally.counts[words].sum() > _MAX_STRAYS * column.tally.counts[:-1].sum():
            return column
    if strays:
        raise stray_text(column, strays)
    if _has_unclear_dots(written):
        raise StrayText(
            {
                column.name: f"{listing(texts[:2])} and others, "
                "whose dot may or may not separate thousands"
            }
        )
    return column.as_numbers(unit)


def words_among_numbers(column: Column) -> list[str]:
    """The few words, such as 'NH' or '<0.5', that keep a column of many numbers from being read as
    one."""
    if len(column.tally.values) <= 2 * _MIN_NUMBERS:
        return []
    texts = column.tally.texts
    if sum(parse_number(text) is None for text in texts[:: max(1, len(texts) // 40)]) > _FEW_WORDS:
        return []
    words = [texts[index] for index in column.strays() if column.tally.shares[index] > 0.01]
    return words if len(words) <= _FEW_WORDS else []


def stray_text(column: Column, strays: Sequence[int]) -> StrayText:
    """The error that quotes these entries of the column's tally."""
    return StrayText(
        {column.name: listing((column.tally.texts[index][:40] for index in strays), 4)}
    )


def _are_codes(written: Sequence[re.Match[str]]) -> bool:
    """Codes have leading zeros, masked digits, letters that are no unit or, if they are bare
    digits, one width."""
    whole = [match for match in written if match["digits"].isdigit() and not match["before"]]
    if any(re.fullmatch(r"0\d+", match["digits"]) for match in whole):
        return True
    if len(whole) < max(len(written) - 3, 1):
        return False
    endings = {match["after"] for match in whole} - {None}
    has_one_width = len({len(match["digits"]) for match in whole}) == 1
    if not endings:
        return has_one_width and len(whole[0]["digits"]) > 2
    if any(map(_MASK.fullmatch, endings)):
        return True
    letters = [
        ending for ending in endings if ending.isalpha() and not _CAPITAL_UNITS.fullmatch(ending)
    ]
    return len(letters) > 4 or (
        any(ending.isupper() for ending in letters) and (has_one_width or len(endings) > 1)
    )


def _unit(written: Sequence[re.Match[str]]) -> Unit | None:
    """The commonest way in which the numbers are written, or None if they are bare."""
    before, after = _commonest(written, "before"), _commonest(written, "after")
    singular = after.removesuffix("s")
    endings = {after} - {""}
    if len(singular) > 1:  # as in '1 month' and '2 months'
        endings = {match["after"] for match in written} & {singular, f"{singular}s"}
    units = [
        Unit(before, tuple(sorted(endings, key=len, reverse=True)), *marks) for marks in _MARKS
    ]
    best = max(units, key=lambda unit: sum(unit.read(match[0]) is not None for match in written))
    return None if best == Unit() else best


def _commonest(written: Sequence[re.Match[str]], part: str) -> str:
    counts = Counter(match[part] or "" for match in written)
    return max(counts, key=counts.__getitem__, default="")


def _without_the_unit(column: Column, unit: Unit | None) -> list[int]:
    """Beside '50%', a bare 0.5 may be on either scale. Only 0 is the same on both."""
    if unit is None or "%" not in unit.after:
        return []
    return [
        index
        for index, text in enumerate(column.tally.texts)
        if "%" not in text and unit.read(text)
    ]


def _has_unclear_dots(written: Sequence[re.Match[str]]) -> bool:
    """As in '950 €' and '1.200 €'."""
    digits = [match["digits"] for match in written]
    marked = [each for each in digits if not each.lstrip("+-").isdigit()]
    has_hundreds = any(len(each) == 3 and each.isdigit() for each in digits)
    return bool(marked) and has_hundreds and all(map(_DOT_AND_THREE.fullmatch, marked))
