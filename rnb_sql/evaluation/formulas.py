"""Derived columns, worked out from typed values. calculator_parts/formulas.js mirrors this."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from rnb_sql.evaluation.typed_card import UNSEEN, Reader, Values
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import expanded, raw_columns
from rnb_sql.scorecard.expression import SECONDS_IN, Expression, columns_in
from rnb_sql.scorecard.expression_types import value_type
from rnb_sql.scorecard.values import day, number_text
from rnb_sql.scorecard.working_out import Worked, worked_out
from rnb_sql.scoring.columns import needed_columns


class Formula(Struct, frozen=True):
    """A derived column's tree over raw columns, and how each of those is read."""

    name: str
    tree: Expression
    sources: list[Reader]
    is_date: bool

    def text(self, values: Values) -> str:
        """Its value as it would be typed. As in SQL, stray text in a raw column makes it unseen."""
        if any(_is_stray(reader, values[reader.column]) for reader in self.sources):
            return UNSEEN
        row = {reader.column: _read(reader, values[reader.column]) for reader in self.sources}
        value = worked_out(self.tree, row)
        if value is None or isinstance(value, str):
            return value or ""
        return day(value // SECONDS_IN["day"]).isoformat() if self.is_date else number_text(value)


@dataclass(frozen=True)
class Formulas:
    """Those of the derived columns that a model's features and rules read."""

    by_name: dict[str, Formula]

    @classmethod
    def of(cls, card: Scorecard) -> "Formulas":
        """There are none if the model reads only raw columns."""
        readers = {name: Reader.of(binning) for name, binning in source_binnings(card).items()}
        by_name = {}
        for name in filter(card.derived.__contains__, needed_columns(card)):
            tree = expanded(card.derived, name)
            sources = [readers[column] for column in columns_in(tree)]
            by_name[name] = Formula(name, tree, sources, value_type(tree) == "date")
        return cls(by_name)

    def sources(self, columns: Iterable[str]) -> list[str]:
        """The columns, with its raw ones in place of each that is derived."""
        raw: list[str] = []
        for column in columns:
            formula = self.by_name.get(column)
            raw += [reader.column for reader in formula.sources] if formula else [column]
        return list(dict.fromkeys(raw))

    def completed(self, values: Values, columns: Iterable[str]) -> Values:
        """The raw values, and those of any derived columns among `columns`."""
        derived = filter(None, map(self.by_name.get, columns))
        return values | {formula.name: formula.text(values) for formula in derived}


def source_binnings(card: Scorecard) -> dict[str, Binning]:
    """How to read each raw column that the model's derived columns are worked out from."""
    binnings = {}
    for name, column in raw_columns(card.derived, needed_columns(card)).items():
        truths = (("false",), ("true",)) if column.column_type == "boolean" else ()
        binnings[name] = replace(column.binning, groups=truths)
    return binnings


def _is_stray(reader: Reader, text: str) -> bool:
    """Whether a number, or true or false, is something else, and is not simply missing."""
    return reader.form in ("number", "word") and reader.bin_of(text) == reader.bins - 1


def _read(reader: Reader, text: str) -> Worked:
    if reader.form == "text":
        return None if text == UNSEEN else text
    number = reader.number(text)
    if number is not None and reader.form == "date":
        return round(number * SECONDS_IN["day"])
    return number
