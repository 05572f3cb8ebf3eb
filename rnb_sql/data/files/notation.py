"""How a file writes its numbers. The patterns mean the same to Python and to DuckDB."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from rnb_sql.scorecard.units import Unit
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB

BLANKS = " \t\r\n\u00a0\u202f\u2009\u3000"
CURRENCIES = "$€£¥₹"
_NEGATIVE = f"^[^0-9]*[-−(]|-[{BLANKS}]*$"
_ONLY_BARE = re.compile("[-+.0-9eE]*")  # no currency sign, and no mark for thousands


@dataclass(frozen=True)
class Notation:
    """One way to write numbers, such as 1.234,5 €."""

    decimal: str
    currency: str  # the one symbol that may stand beside a number, or none

    def pattern(self, whole: bool, zeros: bool = True) -> str:
        """Thousands may be grouped, and a negative may have brackets or a minus on either side."""
        other = "," if self.decimal == "." else "[.]"
        groups = "|".join(
            f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (other, f"[{BLANKS}'’]")
        )
        digits = f"(?:{groups}|{'[0-9]+' if zeros else '0|[1-9][0-9]*'})"
        if not whole:
            mark = f"[{self.decimal}]"
            digits = f"(?:{digits}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?"
        gap = f"[{BLANKS}]*"
        before = after = ""
        if self.currency:
            before, after = f"(?:[{self.currency}]{gap})?", f"(?:{gap}[{self.currency}])?"
        amount = f"{before}{digits}{after}"
        return f"{gap}(?:[-+−]?{amount}|{before}[-−]{digits}|[(]{amount}[)]|{amount}-){gap}"

    def plain(self, cell: Sql) -> Sql:
        """SQL that spells a cell which has the pattern as a bare number."""
        negative, decoration, mark = map(
            DUCKDB.literal, (_NEGATIVE, self._decoration, self.decimal)
        )
        sign = fill("CASE WHEN regexp_matches({}, {}) THEN '-' ELSE '' END", cell, negative)
        return fill(
            "{} || replace(regexp_replace({}, {}, '', 'g'), {}, '.')", sign, cell, decoration, mark
        )

    def parse(self, cell: str) -> float | None:
        """The cell's number, with any currency sign, or None if it is not written this way."""
        notation = Notation(self.decimal, currency_in([cell]))
        if not re.fullmatch(notation.pattern(whole=False), cell):
            return None
        magnitude = float(re.sub(self._decoration, "", cell).replace(self.decimal, "."))
        return -magnitude if re.search(_NEGATIVE, cell) else magnitude

    @cached_property
    def _decoration(self) -> str:
        """A pattern for signs, symbols and separators: all but the digits and the decimal mark."""
        return f"^[^0-9{self.decimal}]+|[^0-9{self.decimal}]+$|[^-+0-9eE{self.decimal}]"


def currency_in(cells: Iterable[str]) -> str:
    """Amounts in two currencies are not one column of numbers."""
    text = "".join(cells)
    symbols = [symbol for symbol in CURRENCIES if symbol in text]
    return symbols[0] if len(symbols) == 1 else ""


def unit_of(cells: Collection[str], decimal: str) -> Unit | None:
    """How the cells write their numbers, if they are numbers with a currency sign or separators."""
    if decimal == "." and _ONLY_BARE.fullmatch("".join(cells)):
        return None
    currency = currency_in(cells)
    is_number = re.compile(Notation(decimal, currency).pattern(whole=False)).fullmatch
    numbers = [cell.strip(BLANKS) for cell in cells if is_number(cell)]
    between_digits = Counter(re.findall(f"(?<=[0-9])[.,'’{BLANKS}](?=[0-9])", "x".join(numbers)))
    if not numbers or not (currency or between_digits.keys() - {decimal} or "," in between_digits):
        return None
    # Larger amounts may come later, so the usual mark for thousands is allowed even if unseen.
    marks = [mark for mark, _ in between_digits.most_common()]
    thousands = next(mark for mark in (*marks, ",", ".") if mark != decimal)
    if currency and any(re.search(f"[0-9][^0-9]*[{currency}]", number) for number in numbers):
        return Unit(after=(currency,), thousands=thousands, decimal=decimal)
    return Unit(before=currency, thousands=thousands, decimal=decimal)


@dataclass(frozen=True)
class Marks:
    """Examples, as a column and a cell, that need a decimal point, a decimal comma, or either."""

    point: tuple[str, str] | None
    comma: tuple[str, str] | None
    either: dict[str, tuple[str, str]]  # by the mark in the cell

    @classmethod
    def of(cls, columns: Mapping[str, Iterable[str]], with_strays: Iterable[str]) -> "Marks":
        """Only columns of numbers count, and those in `with_strays`, which are known to be."""
        point, comma = (
            re.compile(Notation(mark, CURRENCIES).pattern(whole=False)).fullmatch for mark in ".,"
        )
        lenient = set(with_strays)
        examples: dict[str, tuple[str, str]] = {}
        for name, cells in columns.items():
            in_column: dict[str, tuple[str, str]] = {}
            for cell in cells:
                match bool(point(cell)), bool(comma(cell)):
                    case False, False if name not in lenient:
                        in_column = {}
                        break
                    case True, False:
                        in_column.setdefault("point", (name, cell))
                    case False, True:
                        in_column.setdefault("comma", (name, cell))
                    # Nobody writes $1.20 as $1,200.
                    case True, True if "," in cell and re.search("[$£¥₹]", cell):
                        in_column.setdefault("point", (name, cell))
                    case True, True if "," in cell or "." in cell:
                        in_column.setdefault("," if "," in cell else ".", (name, cell))
            examples = in_column | examples
        return cls(examples.pop("point", None), examples.pop("comma", None), examples)
