"""The groups that figures are broken down by. A missing value is a group too."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import product

from rnb_sql.arguments import listed
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.scorecard.binning import UNSEEN_LABEL, Binning
from rnb_sql.scorecard.card import bin_count
from rnb_sql.scorecard.values import NUMERIC, level_text, parse_boolean, parse_number
from rnb_sql.scoring.comparison_types import comparison_type, read_as
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.source import Source

_MAX_VALUES = 200  # of one column
_MAX_CROSSED = 1_000
_OTHER = "(other)"


@dataclass(frozen=True)
class Grouping:
    """A row's code is its bin in the crossing of the columns, the last running fastest."""

    binnings: tuple[Binning, ...] = ()
    labels: tuple[tuple[str, ...], ...] = ()  # of each column's bins

    @classmethod
    def of(cls, table: Table, terms: str | Sequence[str] | None) -> "Grouping":
        """A term is a column, `COLUMN:CUT` for ranges, or `COLUMN=A|B` for those and the rest."""
        read = [_read(table, term) for term in dict.fromkeys(listed(terms))]
        if math.prod(max(binning.levels, 1) for binning, _ in read) > _MAX_CROSSED:
            raise RnbError(
                f"Crossing these columns gives over {_MAX_CROSSED:,} groups. Cross fewer."
            )
        return cls(
            tuple(binning for binning, _ in read),
            _unambiguous([tuple(labels) for _, labels in read]),
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(binning.column for binning in self.binnings)

    @property
    def size(self) -> int:
        """How many codes there are."""
        return bin_count(self.binnings)

    @cached_property
    def values(self) -> list[tuple[str, ...]]:
        """For each code, its label in each column."""
        return list(product(*self.labels))

    def name(self, code: int) -> str:
        """The group's labels, joined."""
        return " & ".join(self.values[code])

    def require_known(self, codes: Iterable[int]) -> None:
        """The values were read from these same rows, so any other would make the groups wrong."""
        for code in set(codes):
            for binning, label in zip(self.binnings, self.values[code]):
                if binning.cuts is None and label == UNSEEN_LABEL:
                    raise RnbError(
                        f"Some rows match none of the values found in {binning.column!r}. "
                        "Either the table is changing, or its type cannot be compared exactly: "
                        "cast it to text in a SELECT."
                    )

    def code(self, source: Source) -> Sql:
        """An expression over `t`."""
        terms = []
        for place, binning in enumerate(self.binnings, 1):
            rule = LevelRule(source, binning, exact_codes=True)
            terms.append(rule.bin_index(rule.prepared, bin_count(self.binnings[place:])))
        return fill("({})", " + ".join(terms) or "0")


def _unambiguous(labels: list[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    """Groups are known by name, and 'a & b' with 'c' would share one with 'a' and 'b & c'."""
    names = [" & ".join(values) for values in product(*labels)]
    if len(set(names)) == len(names):
        return tuple(labels)
    return tuple(tuple(map(repr, column_labels)) for column_labels in labels)


def _read(table: Table, term: str) -> tuple[Binning, list[str]]:
    if table.find(term) is None:
        for place, mark in enumerate(term):
            if mark in ":=" and table.find(term[:place]) is not None:
                return (_ranges if mark == ":" else _against_rest)(
                    table, term[:place], term[place + 1 :]
                )
    binning = Binning(
        term, table.column_type(term), None, tuple((value,) for value in _values(table, term))
    )
    return binning, binning.labels()


def _ranges(table: Table, column: str, text: str) -> tuple[Binning, list[str]]:
    cuts = [parse_number(cut) for cut in text.split(":")]
    if None in cuts:
        raise RnbError(
            f"Cannot split {column!r} at {text!r}. "
            f"Give numbers, as in {column}:30 or {column}:25:45."
        )
    binning = Binning(
        column, "number", tuple(sorted({float(cut) for cut in cuts if cut is not None}))
    )
    if table.column_type(column) not in (*NUMERIC, "text"):
        raise RnbError(f"{column!r} does not hold numbers, so it cannot be split at {text}.")
    is_text = LevelRule(table, binning).direct(
        [bin_index == binning.unseen_bin for bin_index in range(binning.bin_count)]
    )
    if table.column_type(column) == "text" and 1 in table.distinct(is_text, 2):
        raise RnbError(
            f"{column!r} holds text that is not a number. "
            f"Name one side's values, as in '{column}=A|B'."
        )
    return binning, binning.labels()


def _against_rest(table: Table, column: str, text: str) -> tuple[Binning, list[str]]:
    known = _values(table, column)
    wanted = tuple(dict.fromkeys(value.strip(" ") for value in text.split("|")))
    for value in wanted:
        if value not in known:
            raise RnbError(f"{column!r} has no value {value!r}. {did_you_mean(value, known)}")
    binning = Binning(column, table.column_type(column), None, (wanted,))
    chosen, missing, _ = binning.labels()
    return binning, [f'"{chosen}"' if chosen == _OTHER else chosen, missing, _OTHER]


def _values(table: Table, column: str) -> list[str]:
    column_type = table.column_type(column)
    form = comparison_type(table.dialect, column_type, column_type)
    value = read_as(table.dialect, table.ref(column), column_type, form)
    exactly = table.dialect.exact_text(value) if form == "text" else table.ref(column)
    distinct_rows = table.rows(
        "data/distinct_values", value=value, exactly=exactly, most=_MAX_VALUES + 2
    )
    if len(distinct_rows) > _MAX_VALUES + 1:
        remedy = (
            f"Split it at a value, as in {column}:30."
            if column_type in NUMERIC
            else "Group its values in a SELECT."
        )
        raise RnbError(f"{column!r} has over {_MAX_VALUES} values, too many to be groups. {remedy}")
    cells = (
        exact if form == "number" and _is_whole(exact) else cell for cell, exact in distinct_rows
    )
    texts = {
        level_text(parse_boolean(str(cell)) if column_type == "boolean" else cell) for cell in cells
    }
    return sorted(
        filter(None, texts),
        key=lambda text: ((parse_number(text) or 0) if column_type in NUMERIC else 0, text),
    )


def _is_whole(cell: object) -> bool:
    """Long codes would collide as doubles."""
    return isinstance(cell, int) or (isinstance(cell, Decimal) and cell == cell.to_integral_value())
