"""The columns to explore, each with its bins: the fit's own, and bins for what it leaves out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import replace as with_changes

import numpy as np
from msgspec.structs import replace

from rnb_sql.data.outcome import label
from rnb_sql.drift.periods import Every, Period
from rnb_sql.engines.table import Table
from rnb_sql.exploration.results import Kind
from rnb_sql.fitting.binning.choosing import as_cuts
from rnb_sql.fitting.binning.cuts import round_starts
from rnb_sql.fitting.binning.tally import summed
from rnb_sql.fitting.candidates import Candidates
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.fit import choose_terms
from rnb_sql.fitting.patterns import in_table_terms
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.risk_sets import column_in
from rnb_sql.fitting.sample_size import effective_size
from rnb_sql.fitting.screening.redundancy import scattered
from rnb_sql.fitting.screening.text_numbers import StrayText
from rnb_sql.fitting.terms import Term, binned_term, choice_for, independent_tally
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.binning import MISSING_LABEL, Binning
from rnb_sql.scorecard.spec import MIN_PEOPLE, Spec
from rnb_sql.scorecard.values import NUMERIC

RARE_LABEL = "(rare values)"
_PRESENT_LABEL = "(any value)"
_WIDE_RANGE = 0.6  # of a number's rows: one range with more could hide a change inside it
_EVEN_RANGES = 5


@dataclass(frozen=True)
class Subject:
    """A column to explore."""

    term: Term
    kind: Kind
    labels: list[str]  # of its bins, fit to be printed
    # The share of the rows that have no value, where the bins do not keep those apart
    pooled_missing: float | None = None
    finer: Binning | None = None  # to follow over time, where the term's own bins are too coarse
    column: Column | None = None  # as it was read, unless its values must stay unseen

    @property
    def name(self) -> str:
        """As the fit names it."""
        return self.term.name

    @property
    def binning(self) -> Binning:
        """The term's only binning."""
        return self.term.binnings[0]


@dataclass(frozen=True)
class Survey:
    """A table that is prepared as for a fit, with its columns binned and not yet counted."""

    problem: Problem
    subjects: list[Subject]
    period: Period | None

    @classmethod
    def of(
        cls, table: Table, spec: Spec, period_column: str | None, every: Every | None
    ) -> "Survey":
        """Of every column that a fit with this spec would judge."""
        spec = in_table_terms(spec, table)
        rows, skipped = label(table, spec)
        period = Period.for_table(rows.table, period_column, every)
        problem = choose_terms(rows, spec, skipped)
        return cls(problem, _subjects_of(problem), period)


def _subjects_of(problem: Problem) -> list[Subject]:
    """Every column that the fit judged, in the table's order."""
    singles = (term for term in problem.terms if len(term.binnings) == 1)
    terms = {term.name: term for term in singles if not term.is_baseline}
    subjects = {}
    for column, is_category in _readable_columns(problem):
        if column.words:
            # Counted on the rows that its words were learned from, even noise would look strong.
            subjects[column.name] = _by_presence(column.name, problem)
            continue
        if is_category and (not column.complete or len(column.tally.values) > limits.VALUES):
            continue
        term, is_private = terms.get(column.name), False
        if term is None:
            at_risk = column_in(problem.sample, column)
            term = binned_term(at_risk, is_category, problem.sample, problem.spec, smooth_cells=0)
            # Scattered values may be names, however many people share some of them.
            tally = independent_tally(column, is_category, problem.sample.people)
            is_private = is_category and scattered(column, tally) is not None
        subjects[column.name] = _binned(column, term, is_private, problem)
    for left_out in problem.decisions.left_out:
        if left_out.column not in subjects:
            subjects[left_out.column] = _by_presence(left_out.column, problem)
    return [subjects[name] for name in problem.rows.table.names if name in subjects]


def rows_per_id(problem: Problem) -> float:
    """How many of the table's observations an id holds, on average over the observations."""
    size = effective_size(problem.totals)
    return size / (problem.sample.people.id_observations or size)


def _readable_columns(problem: Problem) -> Iterator[tuple[Column, bool]]:
    """Each column that is no key, name or date, and whether it is a category."""
    assert problem.candidates, "the problem was prepared on an earlier model's bins"
    yield from _as_read(problem.candidates)
    if protected := {column.name: column for column in problem.candidates.protected}:
        # They are read as if they could be features. A fit never stops for stray text in them.
        sample = with_changes(problem.sample.people, columns=protected)
        decisions = Decisions(replace(problem.spec, protected=()))
        with suppress(StrayText):
            yield from _as_read(Candidates(problem.rows, sample, decisions))


def _as_read(candidates: Candidates) -> Iterator[tuple[Column, bool]]:
    columns = candidates.readable
    # A copy takes the notes about rare values, which the fit has made already.
    unheard = with_changes(candidates, decisions=with_changes(candidates.decisions, findings=[]))
    for column in columns:
        yield unheard.with_privacy(column), column.name in candidates.categories


def _binned(column: Column, term: Term, is_private: bool, problem: Problem) -> Subject:
    binning = term.binnings[0]
    is_pooled = binning.bin_of_missing != binning.missing_bin
    pooled_missing = float(column.tally.shares[-1]) if is_pooled else None
    if binning.cuts is None:
        labels = _category_labels(binning, set() if is_private else common_values(column))
        shown = None if is_private else column
        return Subject(term, "category", labels, pooled_missing, column=shown)
    has_own_cuts = choice_for(column, problem.spec).column_spec.cuts is not None
    finer = None if has_own_cuts else _with_even_cuts(column, binning)
    return Subject(term, "number", binning.labels(), pooled_missing, finer, column)


def common_values(column: Column) -> set[str]:
    """A model lists the rare values of a column that was asked for by name. Exploring does not."""
    if column.people is None or column.column_type == "boolean":
        return set(column.tally.texts)
    holders = zip(column.tally.texts, column.people)
    return {MISSING_LABEL, *(text for text, people in holders if people >= MIN_PEOPLE)}


def _category_labels(binning: Binning, printable: set[str]) -> list[str]:
    """A group with a value that may not be printed is known by its number."""
    labels = [
        text if printable.issuperset(group) else f"(group {number})"
        for number, (text, group) in enumerate(zip(binning.labels(), binning.groups), 1)
    ]
    return [*labels, MISSING_LABEL, RARE_LABEL]


def _with_even_cuts(column: Column, binning: Binning) -> Binning | None:
    """A number whose effect reverses halfway has none on average, and so gets next to no cuts."""
    tally = column.tally
    bins = tally.bins(binning)[:-1]
    is_ordinary = bins < binning.ranges
    shares = tally.shares[:-1][is_ordinary]
    if not shares.any() or summed(bins[is_ordinary], shares, 0).max() <= _WIDE_RANGE * shares.sum():
        return None
    _, even = round_starts(tally.values[is_ordinary].astype(np.float64), shares, _EVEN_RANGES)
    cuts = tuple(sorted({*(binning.cuts or ()), *as_cuts(even, binning.column_type)}))
    finer = replace(binning, cuts=cuts)
    parts_more_rows = len(np.unique(tally.bins(finer))) > len(np.unique(tally.bins(binning)))
    return finer if parts_more_rows else None


def _by_presence(name: str, problem: Problem) -> Subject:
    """One bin for any value and one for none, since a date that only bad loans have is a leak."""
    column_type = problem.rows.table.column_type(name)
    has_order = column_type in (*NUMERIC, "date")
    binning = Binning(name, column_type, () if has_order else None)
    unsampled = np.zeros(0, dtype=np.int32)
    term = Term(
        name,
        (binning,),
        bins=unsampled,
        cells=unsampled,
        searched=2,
        design_effect=rows_per_id(problem),
        id_correlation=1.0,
    )
    labels = [
        MISSING_LABEL if place == binning.missing_bin else _PRESENT_LABEL
        for place in range(binning.bin_count)
    ]
    return Subject(term, "presence", labels)
