"""Choose among proposed columns: those that pass the screens, and help on held-out rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from rnb_sql.fitting.backfitting import Backfit, RowResiduals
from rnb_sql.fitting.binning.tally import Ints
from rnb_sql.fitting.discovery.evidence import Evidence, evidence_for
from rnb_sql.fitting.discovery.proposals import Proposal, Ranges, ranges_of, typical_rows
from rnb_sql.fitting.held_out import best_first, steps_that_help
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.sample_size import design_effect
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import Weights

_RANKING_ROWS = 20_000
_SHORTLIST = 6  # proposals that are measured on all of the sample, for each one wanted
# The Bayes factor that a proposal needs. It grows with their number, as a Bonferroni bound does.
_LEAST_FACTOR, _FACTOR_FOR_EACH = 50, 2


def choose(
    proposals: Sequence[Proposal],
    most: int,
    is_allowed: Callable[[Proposal], bool],
    terms: Sequence[Term],
    weights: Weights,
    sample: Sample,
) -> list[Proposal]:
    """Up to `most` of them, each for what it adds to these fitted terms and to those before it."""
    typical, is_allowed = typical_rows(sample.people), cache(is_allowed)
    least_evidence = math.log(max(_LEAST_FACTOR, _FACTOR_FOR_EACH * len(proposals)))
    person = sample.risk_sets.person if sample.risk_sets else np.arange(len(sample.y))
    ranking_rows = slice(None, None, math.ceil(len(person) / _RANKING_ROWS))

    def ranges_in(proposal: Proposal, people: Ints) -> Ranges:
        values = proposal.values()
        return ranges_of(values[people], values[typical])

    @cache
    def for_ranking(ranges: Ranges) -> Ranges:
        return ranges.of_rows(person[ranking_rows])

    @cache
    def in_full(proposal: Proposal) -> tuple[Ranges, list[Ranges], float]:
        ranges = ranges_in(proposal, person)
        controls = [each.of_rows(person) for each in proposal.controls]
        return ranges, controls, design_effect(ranges.cells.astype(np.int32), sample)

    brief = {each: ranges_in(each, person[ranking_rows]) for each in proposals}

    def shortlist(model: Backfit) -> list[Proposal]:
        residuals = [
            RowResiduals(share, gradient[ranking_rows].copy(), information[ranking_rows].copy())
            for share, gradient, information in model.residuals
        ]

        def promise(proposal: Proposal) -> float:
            controls = list(map(for_ranking, proposal.controls))
            return evidence_for(brief[proposal], controls, residuals).log_bayes_factor

        ranked = sorted(proposals, key=promise, reverse=True)
        return ranked[: _SHORTLIST * most]

    def search(model: Backfit) -> Iterator[Proposal]:
        def measure(proposal: Proposal) -> tuple[float, tuple[Proposal, Evidence]]:
            ranges, controls, effect = in_full(proposal)
            evidence = evidence_for(ranges, controls, model.residuals, effect)
            return evidence.log_bayes_factor, (proposal, evidence)

        for proposal, evidence in best_first(shortlist(model), measure, least_evidence):
            if is_allowed(proposal):  # last, since the screens cost more than the test
                model.move(evidence.move)
                yield proposal

    return steps_that_help(search, most, terms, weights, sample)
