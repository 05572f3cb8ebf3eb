"""Which values of one column form which level."""

import math
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from msgspec.structs import replace

from rnb_sql.scorecard.look_alikes import look_alikes
from rnb_sql.scorecard.record import Record, require
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import (
    TRUTH_TEXTS,
    ColumnType,
    as_single,
    bare_code,
    day,
    number_text,
    parse_boolean,
    parse_code,
)
from rnb_sql.scorecard.words import Vocabulary

MISSING_LABEL = "(missing)"
UNSEEN_LABEL = "(unseen)"
MANY_VALUES = 64  # a category with more is grouped by its outcome rates
_LABEL_VALUES = 4
_ROUND_DIGITS = 12


class Binning(Record, frozen=True):
    """Every value falls in one bin: the ranges, then the groups, then missing, then unseen.

    The bins that training saw are the levels, so a level's index is its bin.
    """

    column: str
    column_type: ColumnType  # how training found the column, and so what an export expects
    cuts: tuple[float, ...] | None = None  # None for a category; days since 1970 for a date
    groups: tuple[tuple[str, ...], ...] = ()  # categories, or a number's special codes
    has_missing: bool = False
    unit: Unit | None = None  # how a number is written, where a table holds it as text
    # The group that missing values join, if they are not a level of their own.
    missing_group: int | None = None
    # As in another tool's card: the cuts leave no room for a 32-bit column's rounding.
    exact_cuts: bool = False
    # How many of the first groups hold values that a spec put in order. They are in that order.
    ordered_groups: int = 0
    # Of a column of words, whose cuts are of a text's word score
    words: Vocabulary | None = None

    def __post_init__(self) -> None:
        require(all(map(math.isfinite, self.cuts or ())), "cuts must be finite")
        require(all(low < high for low, high in pairwise(self.cuts or ())), "cuts must rise")
        values = [value for group in self.groups for value in group]
        require(all(self.groups) and all(values), "a group or a value is empty")
        require(len(set(values)) == len(values), "a value is in two groups")
        require(
            self.missing_group in (None, *range(len(self.groups))),
            "missing joins a group that does not exist",
        )
        require(0 <= self.ordered_groups <= len(self.groups), "an ordered group does not exist")
        require(
            self.words is None or (self.cuts is not None and not self.groups and not self.unit),
            "words have only cuts",
        )

    @property
    def exported_type(self) -> ColumnType:
        """What an export, which cannot see the table, takes the column to be.

        A file's '83.7%' may be loaded as text or as a number, and reading it as text suits both.
        Bare decimal commas are left to `column_type`, since the number 1.234 as text would be 1234.
        """
        unit = self.unit
        return (
            "text"
            if unit and (unit.before or unit.after or unit.decimal == ".")
            else self.column_type
        )

    @property
    def ranges(self) -> int:
        return 0 if self.cuts is None else len(self.cuts) + 1

    @property
    def ordered_levels(self) -> int:
        """How many of the first levels have an order, and so can have a trend."""
        return self.ranges or self.ordered_groups

    @property
    def missing_bin(self) -> int:
        return self.ranges + len(self.groups)

    @property
    def bin_of_missing(self) -> int:
        """Where a missing value goes. If it joins a group, the missing bin stays empty."""
        return self.missing_bin if self.missing_group is None else self.ranges + self.missing_group

    @property
    def unseen_bin(self) -> int:
        return self.missing_bin + 1

    @property
    def bin_count(self) -> int:
        return self.missing_bin + 2

    @property
    def levels(self) -> int:
        return self.missing_bin + self.has_missing

    @property
    def has_many_values(self) -> bool:
        return sum(map(len, self.groups)) > MANY_VALUES

    @property
    def bounds(self) -> tuple[float, ...]:
        """What values are compared with: a value at or above a bound is in the upper range."""
        cuts = self.cuts or ()
        return cuts if self.exact_cuts else tuple(map(bound, cuts))

    def bin_of_value(self) -> dict[str, int]:
        """The bin of each value that a group lists."""
        return {
            value: bin_index
            for bin_index, group in enumerate(self.groups, self.ranges)
            for value in group
        }

    def value_of_code(self) -> dict[float, str]:
        """The value that each number stands for: of '7' and '07', '7'; of '07' and '007', none."""
        values: dict[float, str] = {}
        keys = self.key_of_value()
        for text in sorted(keys, key=len):
            is_in_doubt = bare_code(text) not in (None, keys[text])
            if (code := parse_code(text)) is not None and not is_in_doubt:
                values.setdefault(code, text)
        return values

    def key_of_value(self) -> dict[str, str]:
        """What text is matched with.

        Loaders drop leading zeros, so '02134' is '2134' unless two values would be.
        """
        trimmed = self.trimmed_values()
        bare = {text: bare_code(short) or short for text, short in trimmed.items()}
        spellings = Counter(bare.values())
        return {text: key if spellings[key] == 1 else trimmed[text] for text, key in bare.items()}

    def trimmed_values(self) -> dict[str, str]:
        """Each value without the spaces around it, unless only they tell it from another.

        A fit trims its values, but a format 1 model may have both 'own' and 'own '.
        """
        trimmed = {text: text.strip(" ") for text in self.bin_of_value()}
        spellings = Counter([*trimmed.values(), ""])  # empty text is a missing value
        return {text: short if spellings[short] == 1 else text for text, short in trimmed.items()}

    def trimmed(self) -> "Binning":
        """With only values that a fit can find, which have no spaces around them."""
        keys = {text: key for text, key in self.trimmed_values().items() if key == key.strip(" ")}
        groups = (tuple(keys[text] for text in group if text in keys) for group in self.groups)
        return replace(self, groups=tuple(filter(None, groups)))

    def truth_synonyms(self) -> dict[str, str]:
        """For a category of just Yes and No, or the like, the value that '1' or 'true' stands for.

        Loaders turn such a column into a boolean, or into 1 and 0.
        """
        values = self.bin_of_value()
        if self.column_type != "text" or len(values) != 2:
            return {}
        by_truth = {parse_boolean(text): text for text in values}
        if by_truth.keys() != {True, False}:
            return {}
        known = self.trimmed_values().values()
        return {
            synonym: by_truth[truth]
            for truth, synonyms in TRUTH_TEXTS.items()
            for synonym in synonyms
            if synonym not in known
        }

    def synonyms(self) -> dict[str, str]:
        """Other text that matches, with the value that each stands for."""
        keys = self.trimmed_values()
        alike = {other: text for text, key in keys.items() for other in look_alikes(key)}
        taken = set(keys.values())
        return self.truth_synonyms() | {
            other: text for other, text in alike.items() if other not in taken
        }

    def bins_of_texts(self, texts: Iterable[str]) -> list[int]:
        """The bin that the level rule gives each trimmed text, in a category."""
        bin_of_value = self.bin_of_value()
        bins = {key: bin_of_value[text] for text, key in self.key_of_value().items()}
        synonyms = {word: bin_of_value[text] for word, text in self.synonyms().items()}

        def bin_of(text: str) -> int:
            key = text if text in bins else bare_code(text) or text
            return bins.get(key, synonyms.get(text, self.unseen_bin))

        return list(map(bin_of, texts))

    def labels(self) -> list[str]:
        """A distinct label for every bin."""
        taken = {MISSING_LABEL, UNSEEN_LABEL}
        labels = []
        runs, others = self.groups[: self.ordered_groups], self.groups[self.ordered_groups :]
        for label in [*self._range_labels(), *map(_run_label, runs), *map(_group_label, others)]:
            while label in taken:
                label = f'"{label}"'
            taken.add(label)
            labels.append(label)
        return [*labels, MISSING_LABEL, UNSEEN_LABEL]

    def _range_labels(self) -> list[str]:
        if not self.cuts:
            return ["any value"] * self.ranges
        ends, starts = zip(*map(self._sides_of, self.cuts))
        between = [f"{low.removeprefix('>= ')} to {high}" for low, high in zip(starts, ends[1:])]
        labels = [ends[0], *between, starts[-1]]
        return [f"word score {label}" for label in labels] if self.words else labels

    def _sides_of(self, cut: float) -> tuple[str, str]:
        """In words, the values below a cut and the rest."""
        if (end := included_end(cut)) is not None:
            return f"<= {number_text(end)}", f"> {number_text(end)}"
        text = day(cut).isoformat() if self.column_type == "date" else number_text(cut)
        return f"< {text}", f">= {text}"


def just_above(end: float) -> float:
    """The cut that leaves `end` itself in the lower range. Some engines lack subnormals."""
    return math.nextafter(end, math.inf) if end else sys.float_info.min


def included_end(cut: float) -> float | None:
    """The round number that the cut is just above, if there is one.

    >>> included_end(just_above(18.0)), included_end(18.0)
    (18.0, None)
    """
    end = 0.0 if cut == sys.float_info.min else math.nextafter(cut, -math.inf)
    is_round = float(f"{end:.{_ROUND_DIGITS}g}") == end and (end == 0 or 1e-300 < abs(end) < 1e300)
    return end if is_round and just_above(end) == cut else None


def bound(cut: float) -> float:
    """A 32-bit column holds 0.7 as slightly less, and that must still reach a cut at 0.7."""
    return min(cut, as_single(cut))


def _run_label(values: tuple[str, ...]) -> str:
    if len(values) <= _LABEL_VALUES or MISSING_LABEL in values:
        return _group_label(values)
    return f"{values[0]} to {values[-1]}"


def _group_label(values: tuple[str, ...]) -> str:
    if len(values) <= _LABEL_VALUES:
        return ", ".join(values)
    return f"{', '.join(values[: _LABEL_VALUES - 1])} and {len(values) - _LABEL_VALUES + 1:,} more"
