"""The two searches for derived columns. Each says in the decisions what it tried and kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from rnb_sql.errors import listing
from rnb_sql.fitting.candidates import Candidates
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.discovery.choosing import choose
from rnb_sql.fitting.discovery.dates import proposals_of_dates
from rnb_sql.fitting.discovery.numbers import operand_of, proposals_of_numbers
from rnb_sql.fitting.discovery.proposals import Proposal, typical_rows
from rnb_sql.fitting.discovery.screens import objection_to_date, objection_to_derived
from rnb_sql.fitting.held_out import model_of
from rnb_sql.fitting.pairs import by_strength
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.screening.headings import Likeness
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.threads import blas_threads_for
from rnb_sql.fitting.weights import Weights, sample_weights
from rnb_sql.messages import progress
from rnb_sql.scorecard.expression import as_text

_STRONGEST = 40  # numbers that are combined
_MOST_FROM_DATES = 8


@dataclass
class Start:
    """The model that a search adds to."""

    candidates: Candidates
    terms: Sequence[Term]
    sample: Sample

    @cached_property
    def weights(self) -> Weights:
        spec = self.candidates.spec
        spec = replace(spec, method="relaxed") if spec.method == "naive" else spec
        return sample_weights(self.terms, self.sample, spec)

    def note(self, text: str) -> None:
        """Add a remark about the search to the decisions."""
        self.candidates.decisions.note("", text, "derived")


def from_dates(start: Start) -> list[Column]:
    """The times between the sampled dates, and their parts, that help."""
    people, usable = start.candidates.sample, {}
    for name, seconds in people.dates.items():
        if objection := objection_to_date(name, seconds, start.candidates):
            start.note(f"Derived nothing from {name}, since {objection}")
        else:
            usable[name] = seconds
    if not usable:
        return []
    progress.info("Trying the dates")
    model = model_of(start.terms, start.weights, start.sample)
    proposals = list(proposals_of_dates(usable, typical_rows(people), model))
    tried = "time between them, weekday" if len(usable) > 1 else "weekday"
    what = f"{listing(usable, 8)} for the {tried}, month and hour"
    return _chosen(start, proposals, _MOST_FROM_DATES, what)


def from_numbers(start: Start) -> list[Column]:
    """Up to `spec.derive` ratios, sums and differences that help."""
    candidates, spec = start.candidates, start.candidates.spec
    if not spec.derive:
        return []
    progress.info("Looking for ratios, sums and differences")
    columns = {column.name: column for column in candidates.readable}
    typical = typical_rows(candidates.sample)
    operands = {
        term.name: operand
        for term in by_strength(start.terms, start.weights)
        if (operand := operand_of(term, columns[term.name], spec, typical))
    }
    strongest = list(operands)[:_STRONGEST]
    proposals = proposals_of_numbers([operands[name] for name in columns if name in strongest])
    if len(strongest) < 2:
        start.note("Tried no ratio, sum or difference, since that takes two numbers without limits")
        return []
    what = f"the ratios, sums and differences of {len(strongest)} numbers"
    return _chosen(start, list(proposals), spec.derive, what)


def _chosen(start: Start, proposals: Sequence[Proposal], most: int, what: str) -> list[Column]:
    """The columns of the proposals that help, which the candidates then include."""
    candidates = start.candidates
    proposals = _with_free_names(proposals, candidates)
    objections: dict[Proposal, str | None] = {}

    def is_allowed(proposal: Proposal) -> bool:
        """What leaks in one form nearly leaks in another, so its columns are never combined."""
        siblings = [each for each in proposals if set(each.sources) == set(proposal.sources)]
        is_alike = any(candidates.likeness.get(name) == "close" for name in proposal.sources)
        likeness: Likeness = "close" if is_alike else "none"
        for each in siblings:
            if each not in objections:
                column = each.column(candidates.sample)
                objections[each] = objection_to_derived(column, likeness, candidates)
        return not any(objections[each] for each in siblings)

    chosen = []
    if proposals:
        with blas_threads_for(start.terms):
            chosen = choose(proposals, most, is_allowed, start.terms, start.weights, start.sample)
    for proposal, objection in objections.items():
        if objection:
            start.note(f"Did not derive {as_text(proposal.expression)}, which is {objection}")
    start.note(f"Tried {what}: {len(chosen) or 'none'} helped on held-out rows")
    for proposal in chosen:
        text = f"Derived {proposal.name} as {as_text(proposal.expression)}"
        if not candidates.sample.dates.keys().isdisjoint(proposal.sources):
            text += ". Check that its dates precede the outcome"
        candidates.decisions.note(proposal.name, text, "derived")
    columns = [proposal.column(candidates.sample) for proposal in chosen]
    if chosen:
        candidates.admit(columns, {proposal.name: proposal.expression for proposal in chosen})
    return columns


def _with_free_names(proposals: Sequence[Proposal], candidates: Candidates) -> list[Proposal]:
    """Without any whose name the table, or an earlier proposal, has already."""
    taken = {name.strip().casefold() for name in candidates.rows.table.names}
    by_name: dict[str, Proposal] = {}
    for proposal in proposals:
        by_name.setdefault(proposal.name.strip().casefold(), proposal)
    return [proposal for name, proposal in by_name.items() if name not in taken]
