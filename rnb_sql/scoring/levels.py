"""The one rule for which level a value is. Counting, scoring, explaining and drift all use it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.values import (
    CODE_DIGITS,
    FALSE_WORDS,
    MISSING_WORDS,
    NUMERIC,
    TRUE_WORDS,
    ColumnType,
    as_single,
    day,
    parse_boolean,
    parse_number,
)
from rnb_sql.scoring.codes import CodeSpelling
from rnb_sql.scoring.comparison_types import (
    UNREADABLE,
    ComparisonType,
    comparison_type,
    number_or_truth,
    read_as,
)
from rnb_sql.scoring.text_lookup import FEW_TESTS, TextLookup
from rnb_sql.scoring.words import word_bin
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, commas, first_passing, is_among, pick, pick_by_number
from rnb_sql.sql.source import Source


@dataclass(frozen=True)
class LevelRule:
    """`prepared` reads the column, and `lookup` maps that to something for each bin.

    A value is first brought to a *form* (see comparison_types.py), and each form has its own way
    to match. Whatever is given by bin ends with the missing bin and then the unseen one.
    """

    source: Source
    binning: Binning
    # In each bin, if known, which only makes the SQL quicker.
    rows: Sequence[float] = ()
    # As a rule's limits are. A feature's cuts leave room for 32-bit columns.
    exact_cuts: bool = False
    # Whether '2134' is never '02134', as where the binning lists only some of the values.
    exact_codes: bool = False
    # Whether `prepared` makes NULL of NaN and infinity, which is clearer and a little slower.
    cleans: bool = False
    # Whether only `lookup` reads `prepared`, so that the two may split the work as suits an engine.
    only_for_lookups: bool = False

    @cached_property
    def prepared(self) -> Sql:
        """An expression over `t`, which a query computes once and gives an alias."""
        if self.binning.words:
            return word_bin(self.source, self.binning)
        if self._is_numbered:
            return self._dialect.text_number(self._read, self._text_groups())
        if self._is_coded:
            value = self._match(self._read, range(self.binning.bin_count))
            unseen = Sql(self.binning.unseen_bin)
        else:
            value, unseen = self._read, self._dialect.literal(UNREADABLE)
        return case([(self._is_stray, unseen)], value) if self._is_stray else value

    def lookup(self, value: Sql, by_bin: Sequence[object]) -> Sql:
        """What `by_bin` has for the bin of a `prepared` value."""
        if self._is_numbered:
            return pick_by_number(self._dialect, value, self._results(by_bin))
        return pick(self._dialect, value, by_bin) if self._is_coded else self._match(value, by_bin)

    def direct(self, by_bin: Sequence[object]) -> Sql:
        """The same in one expression over `t`."""
        return self.lookup(self.prepared, by_bin)

    def bin_index(self, value: Sql, stride: int = 1) -> Sql:
        """The index of a `prepared` value's bin, times the stride."""
        return self.lookup(value, [index * stride for index in range(self.binning.bin_count)])

    @cached_property
    def _is_numbered(self) -> bool:
        """Whether `prepared` is the place of a text's bin, from 1, so that it is sought once."""
        if not (self.only_for_lookups and self._dialect.has_text_numbers) or self._is_coded:
            return False
        texts = list(chain(*self._text_groups())) if self._form == "text" else []
        return len(texts) >= FEW_TESTS and "" not in texts

    # ---- Reading the column

    @property
    def _dialect(self) -> Dialect:
        return self.source.dialect

    @property
    def _type_is_known(self) -> bool:
        """An export cannot see the table."""
        return bool(self.source.columns)

    @cached_property
    def _actual(self) -> ColumnType:
        return self.source.column_type(self.binning.column, self.binning.exported_type)

    @cached_property
    def _form(self) -> ComparisonType:
        ranged = self.binning.cuts is not None
        trained = "number" if self.binning.unit else self.binning.column_type
        form = comparison_type(self._dialect, trained, self._actual, ranged)
        has_order = ("date", "text") if form == "date" else (*NUMERIC, "text", "boolean")
        if ranged and self._actual not in has_order:
            raise RnbError(
                f"The model reads {self.binning.column!r} as a {form}, but in {self.source.name} "
                f"it is of type {self._actual}. Convert the column."
            )
        if form == "number" and self._actual == "text" and self._has_long_codes:
            return "text"  # as doubles, they would collide
        if form == "boolean" and not (self._type_is_known or self._dialect.is_truth_takes_numbers):
            return "word"  # which also suits a column of 1 and 0, or of Yes and No
        return form

    @cached_property
    def _has_long_codes(self) -> bool:
        """Whether a category has whole numbers that a double cannot hold."""
        if self.binning.cuts is not None or self.binning.unit:
            return False
        long_values = (text for text in self.binning.bin_of_value() if len(text) > CODE_DIGITS)
        return any(
            isinstance(code, int) and abs(code) > 2**53 for code in map(parse_number, long_values)
        )

    @cached_property
    def _is_stray(self) -> Sql | None:
        """A derived column is unseen where text stands in place of one of its raw numbers."""
        return self.source.has_stray_text(self.binning.column)

    @cached_property
    def _is_coded(self) -> bool:
        """Such a column is turned into its bin once, so that its values are listed once."""
        if self.binning.words or (self._is_stray and self._form != "number"):
            return True
        # Without a look-up table, a code would be respelled again in every branch of a CASE.
        has_table = self._dialect.has_text_index or self._dialect.has_text_hash
        return self.binning.has_many_values and (has_table or not self._spelling)

    @cached_property
    def _read(self) -> Sql:
        dialect, column = self._dialect, self.source.ref(self.binning.column)
        if self._form == "number" and self._has_long_codes:
            return column
        if self._may_be_boolean:
            read = number_or_truth(dialect, column)
        elif self._form == "text" and not self._type_is_known and self.binning.truth_synonyms():
            read = dialect.trimmed(dialect.truth_to_text(column))
        elif self._form == "word" and self._actual == "boolean":
            read = fill("LOWER(TRIM({}))", dialect.truth_to_text(column))
        else:
            read = read_as(dialect, column, self._actual, self._form, self.binning.unit)
        if self._form == "text":
            read = self._sparing_padded_levels(read)
        if self._spelling:
            read = self._spelling.respelled(dialect, read)
        if self._form == "number" and self.cleans and self._may_be_infinite:
            return read if self._lookup_cleans else dialect.finite(read)
        return dialect.exact_text(read) if self._form == "text" else read

    def _sparing_padded_levels(self, trimmed: Sql) -> Sql:
        """The trimmed text, except for levels that differ from another only in their spaces."""
        dialect = self._dialect
        padded = [key for key in self.binning.trimmed_values().values() if key != key.strip(" ")]
        if not padded:
            return trimmed
        text = dialect.to_text(self.source.ref(self.binning.column))
        keys = [dialect.exact_literal(key) for key in padded]
        return case([(is_among(dialect, dialect.exact_text(text), keys), text)], trimmed)

    @property
    def _may_be_boolean(self) -> bool:
        """Whether training found 1 and 0, which an export's table may hold as true and false."""
        if self._type_is_known or self._actual not in NUMERIC or not self._dialect.has_booleans:
            return False
        if self.binning.cuts is None:
            return self.binning.bin_of_value().keys() == {"0", "1"}
        return self.binning.cuts == (1,) and not self.binning.groups

    @property
    def _may_be_infinite(self) -> bool:
        return self._dialect.has_infinity and not (
            self._type_is_known and self._actual == "integer"
        )

    @property
    def _is_clean(self) -> bool:
        """Whether only finite numbers are compared with the cuts."""
        return self.cleans and not self._has_long_codes

    @property
    def _lookup_cleans(self) -> bool:
        """Whether NaN and infinity are left for the first test of a look-up."""
        return self.only_for_lookups and self._dialect.guards_in_lookups and self._may_be_infinite

    @cached_property
    def _spelling(self) -> CodeSpelling | None:
        if self._form != "text" or self.exact_codes:
            return None
        return CodeSpelling.of(self.binning)

    # ---- Matching, for each form

    def _results(self, by_bin: Sequence[object]) -> list[Sql]:
        results = [self._dialect.literal(result) for result in by_bin]
        results[self.binning.missing_bin] = results[self.binning.bin_of_missing]
        return results

    def _match(self, value: Sql, by_bin: Sequence[object]) -> Sql:
        results = self._results(by_bin)
        match self._form:
            case "number":
                return self._match_number(value, results)
            case "text":
                lookup = TextLookup(self._dialect, self.binning.column, self._text_groups())
                return lookup.match(value, results, is_long=self._is_coded)
            case "date":
                return self._match_date(value, results)
            case _:
                return self._match_truth(value, results)

    def _match_date(self, value: Sql, results: list[Sql]) -> Sql:
        days = [self._dialect.literal(day(cut)) for cut in self.binning.cuts or ()]
        tests = [*(f"{value} < {cut}" for cut in days), f"{value} IS NOT NULL"]
        ranges, missing = results[: self.binning.ranges], results[self.binning.missing_bin]
        return first_passing(self._dialect, tests, [*ranges, missing])

    def _match_number(self, value: Sql, results: list[Sql]) -> Sql:
        dialect, binning = self._dialect, self.binning
        missing, unseen = results[-2:]
        codes = self._numbers_by_bin()
        if self._actual == "text" or not dialect.typed_columns or self._is_stray:
            codes[binning.unseen_bin] = [UNREADABLE]
        spell = dialect.number if self._is_clean else dialect.literal
        branches = [
            (is_among(dialect, value, [spell(code) for code in group]), results[bin_index])
            for bin_index, group in codes.items()
        ]
        ranges = results[: binning.ranges] or [unseen]
        if self._is_clean:
            return self._match_clean_range(value, ranges, missing, branches)
        return case(branches, self._match_range(value, ranges, missing, bool(branches)))

    @property
    def _edges(self) -> list[float]:
        edges = self.binning.cuts if self.exact_cuts else self.binning.bounds
        return [float(edge) for edge in edges or ()]

    def _match_clean_range(
        self, value: Sql, ranges: list[Sql], missing: Sql, codes: list[tuple[Sql, Sql]]
    ) -> Sql:
        dialect = self._dialect
        bounds = [dialect.number(edge) for edge in self._edges]
        if dialect.has_range_index and len(set(ranges)) > FEW_TESTS:
            reached = dialect.range_index(value, commas(dialect, bounds))
            place = fill("COALESCE({}, {})", reached, len(ranges))
            return case(codes, pick(dialect, place, [*ranges, missing]))
        tests = [f"{value} < {bound}" for bound in bounds]
        is_missing = dialect.is_not_finite(value) if self._lookup_cleans else f"{value} IS NULL"
        before = [(is_missing, missing), *codes]
        return first_passing(dialect, tests, ranges, rows=self.rows[: len(ranges)], before=before)

    def _match_range(self, value: Sql, ranges: list[Sql], missing: Sql, depth: int) -> Sql:
        dialect = self._dialect
        bounds = [dialect.literal(edge) for edge in self._edges]
        if dialect.has_range_index and len(set(ranges)) > FEW_TESTS:
            lowest = dialect.literal(-sys.float_info.max)
            reached = dialect.range_index(value, ", ".join([lowest, *bounds, "'Infinity'"]))
            return pick(dialect, fill("COALESCE({}, 0)", reached), [missing, *ranges, missing])
        # NULL and NaN fail every ascending test on every engine, and so end as missing.
        tests = [f"{value} < {bound}" for bound in bounds]
        rows = [*self.rows[: len(ranges)], 0] if self.rows else [0] * (len(ranges) + 1)
        if self._may_be_infinite:
            tests = [f"{value} <= -{dialect.infinity}", *tests, f"{value} < {dialect.infinity}"]
            ranges, rows = [missing, *ranges], [0, *rows]
        else:
            tests.append(f"{value} IS NOT NULL")
        if not (self.rows and self.rows[-2]) or len(set(ranges)) <= dialect.flat_cuts:
            return first_passing(dialect, tests, [*ranges, missing], depth, rows)
        # NULLs would otherwise take the longest branch.
        present = first_passing(dialect, tests, [*ranges, missing], depth + 1, rows)
        return case([(f"{value} IS NULL", missing)], present, depth=depth)

    def _numbers_by_bin(self) -> dict[int, list[float]]:
        """The numbers that stand for each group's values, in 64 bits and in 32."""
        bin_of_value = self.binning.bin_of_value()
        bins = {code: bin_of_value[text] for code, text in self.binning.value_of_code().items()}
        for number, bin_index in list(bins.items()):
            bins.setdefault(as_single(number, surely=self._actual == "single"), bin_index)
        by_bin: dict[int, list[float]] = {}
        for number, bin_index in sorted(bins.items(), key=lambda item: item[::-1]):
            by_bin.setdefault(bin_index, []).append(
                number if self._has_long_codes else float(number)
            )
        return by_bin

    def _text_groups(self) -> list[list[str]]:
        """For each group, the texts that `prepared` may make of its values."""
        binning = self.binning
        keys = self._spelling.keys if self._spelling else binning.trimmed_values()
        groups = [[keys[text] for text in group] for group in binning.groups]
        bin_of_value = binning.bin_of_value()
        for synonym, text in binning.synonyms().items():
            groups[bin_of_value[text]].append(synonym)
        return groups

    def _match_truth(self, value: Sql, results: list[Sql]) -> Sql:
        dialect = self._dialect
        missing, unseen = results[-2:]
        by_truth = {
            parse_boolean(text): results[bin_index]
            for text, bin_index in self.binning.bin_of_value().items()
        }
        is_missing = f"{value} IS NULL"
        if self._form == "boolean":
            # Under a view, the column may since have become one of numbers. Then 2 is unseen.
            is_true, is_false = dialect.is_truth(value, True), dialect.is_truth(value, False)
        else:
            is_true = fill("{} IN ({})", value, commas(dialect, TRUE_WORDS))
            is_false = fill("{} IN ({})", value, commas(dialect, FALSE_WORDS))
            is_missing += f" OR {value} IN ({commas(dialect, MISSING_WORDS)})"
        if_true, if_false = by_truth.get(True, unseen), by_truth.get(False, unseen)
        return case([(is_true, if_true), (is_false, if_false), (is_missing, missing)], unseen)
