"""Choose the best few terms, one at a time, by what each adds to those already chosen."""

from collections.abc import Collection, Sequence

import numpy as np

from rnb_sql.errors import RnbError, listing
from rnb_sql.fitting.assembly import first_scale
from rnb_sql.fitting.backfitting import Backfit
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.review import NO_POINTS
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.significance import cell_test, cell_tests
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import Weights, evidence_share, sample_weights
from rnb_sql.options import option
from rnb_sql.scorecard.spec import Spec

_FALSE_PICKS = 0.05  # the chance, at each step, that any pure noise column is good enough
_SURE_STANDARD_ERRORS = 2.5
_SURE_ALONE = 0.01  # a p-value


def selected(
    terms: Sequence[Term], sample: Sample, decisions: Decisions, places: int
) -> list[Term]:
    """The required terms and the best others. The decisions account for the rest.

    A column can predict and still get no weight, as when its weight may not be negative or its
    evidence is barred. Its place then goes to the next best.
    """
    required = [term.name for term in terms if term.name in decisions.required]
    if len(required) > places:
        raise RnbError(
            f"{option('select', places)} leaves no room for the {len(required)} columns that are "
            f"required or in pairs: {listing(required)}."
        )
    weightless: set[str] = set()
    while True:
        chosen = _forward_selection(terms, sample, places, required, weightless)
        features = {term.name for term in chosen if not term.is_baseline}
        wasted = _without_points(chosen, sample, decisions.spec) & features.difference(required)
        if not wasted:
            break
        weightless |= wasted

    names = {term.name for term in chosen}
    is_full = len(features) == places
    reason = f"not among the best {places}" if is_full else "adds no more than noise would"
    weightless_reason = f"it {'would' if sample.is_whole else 'might'} get no weight"
    for term in terms:
        if term.name in weightless:
            decisions.leave_out(term.name, weightless_reason, "not_selected")
        elif term.name not in names:
            decisions.leave_out(term.name, reason, "not_selected")
    decisions.require_some(features)
    return chosen


def _forward_selection(
    terms: Sequence[Term],
    sample: Sample,
    places: int,
    required: Collection[str],
    barred: Collection[str],
) -> list[Term]:
    """Cells that were chosen without the outcome judge a term, so cuts that happen to fit noise
    earn nothing."""
    model = Backfit(sample.family.intercept(sample.overall_sums), sample)
    chosen = [
        place for place, term in enumerate(terms) if term.name in required or term.is_baseline
    ]
    model.adjust([terms[index] for index in chosen * 2])  # one step each falls short
    eligible = {index for index, term in enumerate(terms) if term.name not in barred}
    while sum(not terms[index].is_baseline for index in chosen) < places:
        others = sorted(eligible.difference(chosen))  # so that a tie goes to the first
        tests = cell_tests([terms[index].cells for index in others], model.fitted, sample)
        gains = {
            index: round(test.statistic - test.freedom, 6)
            for index, test in zip(others, tests)
            if test.p_value < _FALSE_PICKS / len(terms)
        }
        if not gains:
            break
        chosen.append(max(gains, key=gains.__getitem__))
        model.adjust([terms[index] for index in (chosen[-1], *chosen)])
    return [terms[index] for index in sorted(chosen)]


def _without_points(terms: Sequence[Term], sample: Sample, spec: Spec) -> set[str]:
    """The names of the terms that a fit of all of these would, or might, leave without points."""
    if not terms:
        return set()
    scale = first_scale(spec)
    weights = sample_weights(terms, sample, spec)
    largest = [np.abs(weights.effects[place :: len(terms)]).max() for place in range(len(terms))]
    without = {
        term.name
        for term, effect in zip(terms, largest)
        if abs(scale.points(float(effect)) / scale.factor) < NO_POINTS
    }
    return without if sample.is_whole else without | _near_their_bound(terms, weights, sample)


def _near_their_bound(terms: Sequence[Term], weights: Weights, sample: Sample) -> set[str]:
    """The terms whose weight may not be negative, and on all rows could well be 0.

    Either the sample leaves the sign of the weight in doubt, or that of the evidence it multiplies.
    """
    design, solution = weights.design, weights.solution
    if design is None or solution is None:
        return set()
    std_errors = solution.std_errors / np.sqrt(evidence_share(sample))
    is_sure = solution.parameters > _SURE_STANDARD_ERRORS * std_errors

    def is_safe(place: int, term: Term) -> bool:
        own = is_sure[design.of_term(place)]
        is_weighed = own.any() or not len(own)
        return bool(
            is_weighed and cell_test(term.cells, sample.overall_mean, sample).p_value < _SURE_ALONE
        )

    return {
        term.name
        for place, term in enumerate(terms)
        if design.blocks[place].non_negative and not is_safe(place, term)
    }
