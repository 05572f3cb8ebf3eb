"""Settle which of the sampled columns are predictors, and which of their values get points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as with_changes
from functools import cached_property

from msgspec.structs import replace as with_fields

from rnb_sql.data.derived import define_derived
from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError, listing
from rnb_sql.fitting.column_kinds import with_kind, with_text_read
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.rare_values import count_values
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.screening import keys, leaks, names, proxies, redundancy
from rnb_sql.fitting.screening.headings import Likeness, likeness_to_outcome
from rnb_sql.fitting.screening.strength import leak_of_other_outcome
from rnb_sql.fitting.terms import Term, independent_tally
from rnb_sql.fitting.words.counting import as_words
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.expression import Expression
from rnb_sql.scorecard.spec import MIN_PEOPLE, Spec
from rnb_sql.scorecard.values import NUMERIC

_MANY_COPIES = 0.2  # of the rows


@dataclass
class Candidates:
    """The sampled columns, on their way to being features."""

    rows: Labelled
    sample: Sample
    decisions: Decisions
    categories: set[str] = field(default_factory=set)

    @property
    def spec(self) -> Spec:
        return self.decisions.spec

    @property
    def protected(self) -> list[Column]:
        return [
            column for name, column in self.sample.columns.items() if name in self.spec.protected
        ]

    @cached_property
    def key_objections(self) -> dict[str, str | None]:
        return {name: keys.key(column, self.sample) for name, column in self.sample.columns.items()}

    @cached_property
    def likeness(self) -> dict[str, Likeness]:
        return likeness_to_outcome(self.spec.target, list(self.sample.columns))

    def repeated_key(self) -> str | None:
        """A column that shows the rows to be of the same cases several times, though no id says
        so."""
        repeated = [
            name
            for name, objection in self.key_objections.items()
            if objection == keys.REPEATED_KEY
        ]
        unasked = [name for name in repeated if not self.decisions.is_settled(name)]
        return max(
            unasked, key=lambda name: len(self.sample.columns[name].tally.values), default=None
        )

    @cached_property
    def readable(self) -> list[Column]:
        """The columns that are not keys, names or dates, each read as what it is."""
        columns = [
            column
            for name, column in self.sample.columns.items()
            if name not in self.spec.protected
        ]
        columns = self._without_identifiers(with_text_read(columns, self.sample, self.decisions))
        for place, column in enumerate(columns):
            columns[place], is_category = with_kind(column, self.sample, self.decisions)
            if is_category:
                self.categories.add(column.name)
        # Text that was read as numbers keeps the sample's tally.
        countable = [
            column
            for column in columns
            if column.column_type in (*NUMERIC, "date") or not column.tally.is_numeric
        ]
        counted = {
            column.name: column
            for column in count_values(self.rows, self.sample, countable, self.categories)
        }
        return [counted.get(column.name, column) for column in columns]

    def screened(self) -> list[Column]:
        """The columns to use."""
        kept = self._without_copies([self.with_privacy(column) for column in self.readable])
        self.decisions.require_some(kept)
        for column in kept:
            self._note_spellings(column)
        if (share := redundancy.copied_share(self.sample)) > _MANY_COPIES:
            text = (
                f"About {share:.0%} of the rows are exact copies of others, and each counts as "
                "new evidence"
            )
            self.decisions.note("", text, "copied_rows")
        return kept

    def admit(self, columns: Sequence[Column], expressions: Mapping[str, Expression]) -> None:
        """Add derived columns that the fit has found, to the table, the spec and the sample."""
        table = define_derived(self.rows.table, expressions)
        self.readable.extend(columns)
        self.rows = with_changes(self.rows, table=table)
        self.decisions.spec = with_fields(self.spec, derived=dict(table.derived))
        added = {column.name: column for column in columns}
        self.sample = with_changes(self.sample, columns=self.sample.columns | added)

    def leak_in(self, column: Column, is_category: bool, likeness: Likeness) -> str | None:
        """Why the column is taken for a leak, if it is."""
        tally = independent_tally(column, is_category, self.sample)
        objection = leaks.leak(tally, likeness) if tally.family is BINOMIAL else None
        return objection or leak_of_other_outcome(column, is_category, self.sample, likeness)

    def _without_copies(self, columns: Sequence[Column]) -> list[Column]:
        """The useful columns. Of several copies, the required ones stay, or else the first."""
        required = self.decisions.required

        def fingerprint(column: Column) -> bytes:
            return redundancy.fingerprint(column, column.name in self.categories)

        originals = {fingerprint(each): each.name for each in columns if each.name in required}
        kept = []
        for column in filter(self._is_useful, columns):
            original = originals.setdefault(fingerprint(column), column.name)
            if original == column.name or column.name in required:
                kept.append(column)
            else:
                self.decisions.leave_out(column.name, f"a copy of {original}", "redundant")
        return kept

    def with_privacy(self, column: Column) -> Column:
        """A category's value that very few people hold would point to them, so it is not written
        out."""
        if column.name not in self.categories:
            return column
        column = column.as_categories()
        is_open = (
            self.spec.plain
            or self.decisions.is_asked_for(column.name)
            or column.column_type == "boolean"
        )
        min_people = self.spec.for_column(column.name).min_people or (1 if is_open else MIN_PEOPLE)
        column = with_changes(column, min_people=min_people)
        if rare := len(column.listed) - int(column.listed.sum()):
            share = column.tally.shares[:-1][~column.listed].sum()
            text = (
                f"Did not list {rare:,} of the values of {column.name}, in {share:.1%} of the "
                f"rows: fewer than {column.min_people} people hold each, and they get no points"
            )
            self.decisions.note(column.name, text, "rare_values")
        return column

    def without_proxies(self, term: Term) -> Term:
        """The term, with no points for a level that all but identifies a protected group."""
        allowed = self.spec.for_column(term.name).proxy_points
        allowed = self.decisions.is_asked_for(term.name) if allowed is None else allowed
        labels, bins = term.binnings[0].labels(), set(term.proxy_bins)
        for protected in self.protected:
            if identifying := proxies.identifying_bins(term.bins, protected, self.sample):
                named = listing((labels[bin_index] for bin_index in identifying), 4)
                levels = f"{named} in {term.name}"
                reason = f"nearly all of the rows there are of one group of {protected.name}"
                if allowed:
                    self.decisions.note(
                        term.name, f"Gave points to {levels}, though {reason}", "proxy_with_points"
                    )
                else:
                    self.decisions.note(
                        term.name, f"Gave no points to {levels}: {reason}", "proxy_without_points"
                    )
                    bins.update(identifying)
        return with_changes(term, proxy_bins=tuple(sorted(bins)))

    def _without_identifiers(self, columns: Sequence[Column]) -> list[Column]:
        objections = {
            column.name: names.personal(column, self.sample.rows_with_value(column))
            or as_words(column, self._key_objection(column))
            for column in columns
        }
        for whole in [column for column in columns if objections[column.name] == names.NAMES]:
            objections |= {
                column.name: names.NAMES for column in columns if names.is_part_of(column, whole)
            }
        return [
            column
            for column in columns
            if self.decisions.allows(column.name, objections[column.name])
        ]

    def _key_objection(self, column: Column) -> str | None:
        if column is self.sample.columns[column.name]:
            return self.key_objections[column.name]
        return keys.key(column, self.sample)  # text that has since been read as numbers

    def _is_useful(self, column: Column) -> bool:
        name, is_category = column.name, column.name in self.categories
        if is_category and (not column.complete or len(column.tally.values) > limits.VALUES):
            if self.decisions.allows(name, f"more than {limits.VALUES:,} different values"):
                raise RnbError(
                    f"{name!r} is over the limit of {limits.VALUES:,} values for a category. "
                    "Group it first."
                )
            return False
        if name in self.decisions.required:
            return True
        if reason := redundancy.uninformative(column):
            self.decisions.leave_out(name, reason, "redundant")
            return False
        copied = next(
            (each.name for each in self.protected if proxies.is_copy(column, each, self.sample)),
            None,
        )
        if copied and not self.decisions.is_asked_for(name):
            self.decisions.leave_out(name, f"a copy of {copied}, which is protected", "unsuitable")
            return False
        if self.decisions.is_settled(name):
            return True
        objection = self.leak_in(column, is_category, self.likeness[name])
        if is_category and not self.spec.plain:
            tally = independent_tally(column, is_category, self.sample)
            objection = objection or as_words(column, redundancy.scattered(column, tally))
        return self.decisions.allows(name, objection)

    def _note_spellings(self, column: Column) -> None:
        """Letter case may be meant, as in codes, so levels that differ only in it stay apart."""
        first: dict[str, str] = {}
        for text in () if column.tally.is_numeric else column.tally.values[column.listed]:
            if (other := first.setdefault(text.strip().casefold(), text)) != text:
                remark = f"{column.name} has both {other!r} and {text!r}, which are kept apart"
                self.decisions.note(column.name, remark, "similar_spellings")
                return
