"""What the caller says about a file or a frame before it is read."""

import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypedDict

from rnb_sql.engines.table import placeholder
from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import NUMERIC, ColumnType


class FileOptions(TypedDict, total=False):
    """The keywords that say how a file is written."""

    encoding: str | None
    delimiter: str | None
    header: int | None  # the line that holds the names, or 0 for none
    decimal: str | None
    date_format: str | None
    sheet: str | None


_OPTIONS_OF = {
    "text": {"encoding", "delimiter", "header", "decimal", "date_format"},
    "a workbook": {"sheet", "header", "decimal", "date_format"},
    **{
        form: {"encoding", "date_format"}
        for form in ("JSON", "SAS", "SAS transport", "SPSS", "Stata", "ARFF")
    },
    **{form: {"decimal", "date_format"} for form in ("Parquet", "not a file")},
}


def folded(name: str) -> str:
    """Equal for two spellings of one column's name."""
    return name.strip().casefold()


def is_placeholder(name: str) -> bool:
    """Whether this is a name that a column without one is given."""
    return bool(re.fullmatch("column[1-9][0-9]*", name))


@dataclass
class Request:
    """Names are as the data has them, in any letter case."""

    options: FileOptions = field(default_factory=FileOptions)
    # Types that a model or a spec has settled
    expected: Mapping[str, ColumnType] = field(default_factory=dict)
    named: Collection[str] = ()  # other columns that the caller asks for
    only: bool = False  # whether the rest may be skipped
    key: str | None = None  # a column that must come back as it is written
    spare_columns: int | None = None  # if all the others are to be features
    # How a model's training data wrote its numbers
    expected_units: Mapping[str, Unit] = field(default_factory=dict)
    # If given, any column that is neither here nor expected is only passed along.
    computed_on: Collection[str] | None = None
    derived_from: Collection[str] = ()  # the raw columns of derived ones
    any_order: bool = False  # whether the rows may come in another order, which is quicker

    # Found while reading:
    repeats: dict[str, str] = field(default_factory=dict, init=False)  # name_2, to name
    units: dict[str, Unit] = field(default_factory=dict, init=False)
    unordered_dates: dict[str, str] = field(default_factory=dict, init=False)  # to the message
    indexes: set[str] = field(default_factory=set, init=False)  # columns from a pandas index

    @cached_property
    def known(self) -> set[str]:
        """The folded names of the columns that are expected or named."""
        return set(map(folded, [*self.expected, *self.named]))

    def expects(self, name: str) -> ColumnType | None:
        """The column's type, if a model or a spec has settled it."""
        return self._expected.get(folded(name))

    def expected_unit(self, name: str) -> Unit | None:
        """How the column was written when the model was fitted."""
        return self._expected_units.get(folded(name))

    def may_retype(self, name: str) -> bool:
        """Whether text in a frame or a Parquet file may be read as numbers or dates."""
        if expected := self.expects(name):
            return expected in (*NUMERIC, "date")
        return not self.is_key(name) and (
            self.computed_on is None or folded(name) in map(folded, self.computed_on)
        )

    def asks_for(self, name: str) -> bool:
        """Whether the caller mentioned the column at all."""
        return folded(name) in self.known or self.is_key(name)

    def is_key(self, name: str) -> bool:
        return self.key is not None and folded(name) == folded(self.key)

    def distinct_names(self, headings: Iterable[str], source: str) -> list[str]:
        """A blank name becomes its placeholder, and a name's second use becomes name_2."""
        names = [
            heading.replace("\0", "").strip() or placeholder(place)
            for place, heading in enumerate(headings)
        ]
        if len(names) > limits.COLUMNS:
            raise RnbError(
                f"{source} has {len(names):,} columns, over the limit of {limits.COLUMNS:,}. "
                "Select fewer."
            )
        if self.spare_columns is not None:
            limits.check_features(len(names) - self.spare_columns)
        written = set(map(folded, names))
        uses: Counter[str] = Counter()
        for place, name in enumerate(names):
            key = folded(name)
            uses[key] += 1
            if uses[key] > 1:
                while f"{key}_{uses[key]}" in written:
                    uses[key] += 1
                names[place] = f"{name}_{uses[key]}"
                self.repeats[names[place]] = name
        return names

    def wanted(self, names: Iterable[str]) -> list[str]:
        """All are read if a known one is absent, so that the error can list them."""
        names = list(names)
        if self.only and self.known and self.known <= set(map(folded, names)):
            return [
                name
                for name in names
                if self.asks_for(name) or self.asks_for(self.repeats.get(name, name))
            ]
        return names

    def check_options(self, file_format: str) -> None:
        """Refuse an option that is not valid, or that does not apply to this format."""
        given = {name: self.options.get(name) for name in FileOptions.__annotations__}
        for name, value in given.items():
            if value is None:
                continue
            if name not in _OPTIONS_OF.get(file_format, ()):
                raise RnbError(
                    f"{option(name)} does not apply, because the data is {file_format}. "
                    "Leave it out."
                )
            kind, description = (int, "a line number") if name == "header" else (str, "text")
            if not isinstance(value, kind):
                raise RnbError(f"{name} must be {description}, not {value!r}.")
        if given["decimal"] not in (None, ".", ","):
            raise RnbError(f"{option('decimal')} is '.' or ',', not {given['decimal']!r}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.options.get("encoding") or "utf-8")
        except (LookupError, ValueError) as error:
            raise RnbError(
                f"There is no encoding {given['encoding']!r}. Try cp1252, latin-1 or utf-16."
            ) from error

    @cached_property
    def _expected(self) -> dict[str, ColumnType]:
        return {folded(name): column_type for name, column_type in self.expected.items()}

    @cached_property
    def _expected_units(self) -> dict[str, Unit]:
        return {folded(name): unit for name, unit in self.expected_units.items()}
