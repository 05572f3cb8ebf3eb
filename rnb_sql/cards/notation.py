"""How a card's cells are written, so that a spreadsheet neither runs nor converts them.

Every level opens with a bracket, and text that could pass for anything else is in double quotes.
"""

import json
import math
import re
from datetime import date
from itertools import pairwise

from rnb_sql.cards.draft import Bin, CardError
from rnb_sql.scorecard.binning import (
    MISSING_LABEL,
    UNSEEN_LABEL,
    Binning,
    included_end,
    just_above,
)
from rnb_sql.scorecard.values import EPOCH, day, number_text, parse_number

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_RANGE = re.compile(r"([\[(])([^,()\[\]]+),([^,()\[\]]+)([\])])")
_VALUES = re.compile(
    rf"\{{\s*(?P<values>{_QUOTED}(?:\s*,\s*{_QUOTED})*+)\s*\}}"
    rf"(?:\s*or\s*(?P<missing>\(missing\))|\s*with\s*(?P<joins>{_QUOTED}))?"
)
_SIDE = rf'((?:{_QUOTED}|[^&"])++)'
_SIDES = re.compile(rf"{_SIDE}(?:&{_SIDE})?")  # a pair's level has two
_WORDS = re.compile(r"[^\W\d][\w .,'/()%-]*")
_CONVERTED = re.compile(r"[^\W\d_]+\W*\d[\d\W]*|true|false|wahr|falsch|vrai|faux", re.IGNORECASE)
_INFINITE = {"-inf": -math.inf, "inf": math.inf, "+inf": math.inf}


def as_json(value: object) -> str:
    """JSON that shows every character, and opens no formula if a program splits it wrongly."""
    text = json.dumps(value, ensure_ascii=False)
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    return re.sub(r"[;,](?=[=+@-])|;(?= +[=+@-])", lambda mark: f"\\u{ord(mark[0]):04x}", text)


def text_cell(text: str) -> str:
    """Plain words as they are, and any other text in double quotes.

    >>> print(text_cell("net pay"), text_cell("007"), text_cell("=A1"), text_cell("Mar-1"))
    net pay "007" "=A1" "Mar-1"
    """
    is_plain = _WORDS.fullmatch(text) and text == text.strip() and ",-" not in text
    return text if is_plain and not _CONVERTED.fullmatch(text) else as_json(text)


def read_text(cell: str, place: str) -> str:
    """The text that `text_cell` wrote."""
    return str(read_json(cell, place)) if cell.startswith('"') else cell


def read_json(cell: str, place: str) -> object:
    """The value that `as_json` wrote."""
    try:
        value = json.loads(cell)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # as a model file must
    except (ValueError, RecursionError) as error:
        raise CardError(place, f"cannot read {cell[:60]!r}: {error}.") from error
    return value


def bins_of(binning: Binning) -> list[Bin]:
    """The bin of each of the column's levels."""
    edges = [] if binning.cuts is None else [-math.inf, *binning.cuts, math.inf]
    has_dates = binning.column_type == "date" and bool(binning.cuts)
    bins = [Bin(span, has_dates) for span in pairwise(edges)]
    for place, group in enumerate(binning.groups):
        bins.append(Bin(values=group, missing=place == binning.missing_group))
    return [*bins, Bin(missing=True)] if binning.has_missing else bins


def level_cell(bins: tuple[Bin, ...]) -> str:
    """A level, with a bin for each of its columns.

    >>> print(level_cell((Bin((5, math.inf)), Bin(values=("1-2", "007")))))
    [5, inf) & {"1-2", "007"}
    """
    return " & ".join(map(_bin_text, bins)) or UNSEEN_LABEL


def _bin_text(bin: Bin) -> str:
    if bin.span:
        low, high = bin.span
        opening = "(" if low == -math.inf or included_end(low) is not None else "["
        closing = ")" if included_end(high) is None else "]"
        return f"{opening}{edge_text(low, bin.is_date)}, {edge_text(high, bin.is_date)}{closing}"
    if not bin.values:
        return MISSING_LABEL
    listed = "{" + as_json(bin.values)[1:-1] + "}"
    if bin.joins is not None:
        return f"{listed} with {as_json(bin.joins)}"
    return f"{listed} or {MISSING_LABEL}" if bin.missing else listed


def edge_text(edge: float, is_date: bool) -> str:
    """One end of a range."""
    if math.isinf(edge):
        return str(edge)
    if is_date:
        return day(edge).isoformat()
    end = included_end(edge)
    return number_text(edge if end is None else end)


def read_level(cell: str, place: str) -> tuple[Bin, ...]:
    """The bins that `level_cell` wrote."""
    if cell == UNSEEN_LABEL:
        return ()
    sides = _SIDES.fullmatch(cell)
    if sides is None:
        raise _unreadable(cell, place)
    return tuple(_read_bin(side.strip(), place) for side in sides.groups() if side)


def _read_bin(text: str, place: str) -> Bin:
    if text == MISSING_LABEL:
        return Bin(missing=True)
    if match := _VALUES.fullmatch(text):
        values = [read_text(each, place) for each in re.findall(_QUOTED, match["values"])]
        joins = match["joins"] and read_text(match["joins"], place)
        return Bin(values=tuple(values), missing=bool(match["missing"]), joins=joins)
    if ranged := read_range(text, place):
        return ranged
    raise _unreadable(text, place)


def read_range(text: str, place: str) -> Bin | None:
    """An interval such as [5, 10) or (2020-01-31, inf), or None for other text."""
    match = _RANGE.fullmatch(text)
    if match is None:
        return None
    opening, first, second, closing = match.groups()
    (low, low_is_date), (high, high_is_date) = _edge(first, place), _edge(second, place)
    if low_is_date != high_is_date and math.isfinite(low) and math.isfinite(high):
        raise CardError(place, f"the range {text} mixes a date and a number.")
    is_date = low_is_date or high_is_date
    if opening == "(" and math.isfinite(low):
        low = low + 1 if is_date else just_above(low)
    if closing == "]" and math.isfinite(high):
        high = high + 1 if is_date else just_above(high)
    if low >= high:
        raise CardError(place, f"the range {text} holds no value.")
    return Bin((low, high), is_date)


def _edge(text: str, place: str) -> tuple[float, bool]:
    """The end of a range, and whether it is a date."""
    text = text.strip()
    if text.lower() in _INFINITE:
        return _INFINITE[text.lower()], False
    if (number := parse_number(text)) is not None:
        return float(number), False
    try:
        end = date.fromisoformat(text)
    except ValueError:
        end = None
    if end is None or end in (date.min, date.max):
        raise CardError(
            place, f"the end of a range must be a number, a date or inf, not {text[:60]!r}."
        )
    return float((end - EPOCH).days), True


def _unreadable(text: str, place: str) -> CardError:
    return CardError(
        place,
        f"{text[:60]!r} is not a level. Write a range as [5, 10), values in straight quotes as "
        f'{{"own", "rent"}}, or {MISSING_LABEL} or {UNSEEN_LABEL}.',
    )
