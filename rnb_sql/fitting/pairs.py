"""Cross the pairs of columns that a spec names, or find those that add to the single columns."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np
import pyarrow as pa

from rnb_sql.errors import RnbError
from rnb_sql.fitting.backfitting import Backfit, RowResiduals
from rnb_sql.fitting.binning.tally import summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.held_out import best_first, model_of, steps_that_help
from rnb_sql.fitting.pair_sides import Side, coarse_side, given_side
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term, crossed_term
from rnb_sql.fitting.weights import Weights
from rnb_sql.messages import notes
from rnb_sql.scorecard.spec import WILDCARD, Spec

_STRONGEST = 40  # columns that are tried in pairs
_SIDES = (3, 6, 16)  # the levels that a column may have in a pair
_SHORTLIST = 4  # pairs that are checked on held-out rows, for each one wanted
_PRIOR_ROWS = (0.5, 2.0, 8.0, 32.0, 128.0)  # strengths of shrinkage to try, in units of variance
_RANKING_PRIOR = 4.0  # likewise
_LEAST_GAIN = 0.5  # in leave-one-out log likelihood, for a pair to be put to the held-out rows


def find_pairs(
    terms: Sequence[Term],
    columns: Mapping[str, Column],
    weights: Weights,
    sample: Sample,
    spec: Spec,
) -> list[Term]:
    """Up to `spec.pairs` pairs: as many as help rows that the search has not seen."""
    usable = [term for term in by_strength(terms, weights) if _objection(term) is None][:_STRONGEST]
    sides = [
        [coarse_side(term, columns[term.name], spec, max_levels) for max_levels in _SIDES]
        for term in usable
    ]
    middling = [of_column[1] for of_column in sides]

    @cache
    def crossings(pair: tuple[int, int]) -> list[Term]:
        return _crossings(sides[pair[0]], sides[pair[1]], sample)

    def search(model: Backfit) -> Iterator[Term]:
        def measure(pair: tuple[int, int]) -> tuple[float, tuple[float, Term]]:
            gain, prior, term = _best(crossings(pair), model)
            return gain, (prior, term)

        shortlist = _ranked(middling, model.residuals)[: _SHORTLIST * spec.max_pairs]
        for prior, term in best_first(shortlist, measure, _LEAST_GAIN):
            _add(model, term, prior, terms, weights)
            yield term

    return steps_that_help(search, spec.max_pairs, terms, weights, sample)


def by_strength(terms: Sequence[Term], weights: Weights) -> list[Term]:
    """The features, from the one whose effects vary most."""
    strength = {
        term.name: sum(
            float(effect[term.bins].std()) for effect in weights.effects[place :: len(terms)]
        )
        for place, term in enumerate(terms)
    }
    features = [term for term in terms if not term.is_baseline]
    return sorted(features, key=lambda term: -round(strength[term.name], 9))


def named_pairs(
    terms: Sequence[Term],
    columns: Mapping[str, Column],
    weights: Weights,
    sample: Sample,
    decisions: Decisions,
) -> list[Term]:
    """The spec's pairs, each on the bins that it gives, or else on those that help most."""
    spec, singles = decisions.spec, {term.name: term for term in terms}
    model = model_of(terms, weights, sample)

    def sides(name: str, other: str) -> list[Side]:
        term, column = singles[name], columns[name]
        if side_spec := spec.for_column(name).paired.get(other):
            return [given_side(term, column, spec, side_spec)]
        return [coarse_side(term, column, spec, max_levels) for max_levels in _SIDES]

    crossed: dict[frozenset[str], Term] = {}
    for first, second in spec.named_pairs:
        pair, problem = frozenset((first, second)), f"Cannot pair {first!r} with {second!r}"
        if len(pair) == 1:
            raise RnbError(f"{problem}: a pair is two different columns.")
        if pair in crossed:
            raise RnbError(f"{problem} twice.")
        if not pair <= singles.keys():  # a refit has dropped one
            continue
        if objection := _objection(singles[first]) or _objection(singles[second]):
            if decisions.kept:
                notes.warning("%s: %s.", problem, objection)
                continue
            raise RnbError(f"{problem}: {objection}.")
        crossings = _crossings(sides(first, second), sides(second, first), sample)
        _, prior, crossed[pair] = _best(crossings, model)
        _add(model, crossed[pair], prior, terms, weights)
    return list(crossed.values())


def check_paired_sections(spec: Spec) -> None:
    """Stop if a section gives the bins of a pair that is not named, which would do nothing."""

    def folded(*names: str) -> frozenset[str]:
        return frozenset(name.strip().casefold() for name in names)

    named = {folded(*pair) for pair in spec.named_pairs}
    for name, section in spec.columns.items():
        for other in section.paired:
            if WILDCARD not in name and folded(name, other) not in named:
                raise RnbError(
                    f"[columns.{name}.paired.{other}] gives bins for a pair that the key pairs "
                    f'does not name. Add ["{name}", "{other}"] to it, or remove the section.'
                )


def _objection(term: Term) -> str | None:
    """Why the column cannot be in a pair."""
    if term.binnings[0].words:
        return f"{term.name} is a column of words"
    if term.trend != "free":
        return f'a pair could undo the direction of {term.name}, so give it direction = "free"'
    if term.grouping:
        return f"{term.name} has too many values for a pair, so give it groups"
    if term.proxy_bins:
        return f"a level of {term.name} all but identifies a protected group, and would get points"
    return None


def _add(
    model: Backfit, pair: Term, prior: float, singles: Sequence[Term], weights: Weights
) -> None:
    """Add the pair to the model, and rescale the single columns' effects.

    Left as they were, those would be too weak, and the next pair would make up for that.
    """
    for _ in range(2):
        model.adjust([pair], prior)
        model.rescale(singles, weights.effects)


def _crossings(firsts: Sequence[Side], seconds: Sequence[Side], sample: Sample) -> list[Term]:
    return [
        crossed_term((first.binning, second.binning), (first.bins, second.bins), sample)
        for first in _distinct(firsts)
        for second in _distinct(seconds)
    ]


def _best(crossings: Sequence[Term], model: Backfit) -> tuple[float, float, Term]:
    """The gain, the strength of shrinkage and the term of the crossing that gains most."""
    trials = [(*_leave_one_out_gain(term, model), term) for term in crossings]
    return max(trials, key=lambda trial: trial[0])


def _distinct(sides: Sequence[Side]) -> list[Side]:
    return list({side.binning: side for side in sides}.values())


def _ranked(sides: Sequence[Side], residuals: Sequence[RowResiduals]) -> list[tuple[int, int]]:
    """All pairs, by what their cells' shrunken effects add to the likelihood beyond chance."""
    gains = {}
    for (first, one), (second, other) in combinations(enumerate(sides), 2):
        cells = one.bins * np.int64(other.binning.bin_count) + other.bins
        gain = 0.0
        for _, gradient, information in residuals:
            sums, variances = summed(cells, gradient, 0), summed(cells, information, 0)
            gain += float(((sums**2 - variances) / (variances + _RANKING_PRIOR)).sum())
        gains[first, second] = round(gain, 6)
    return sorted(gains, key=lambda pair: -gains[pair])


def _leave_one_out_gain(term: Term, model: Backfit) -> tuple[float, float]:
    """What the pair's shrunken effects add to the log likelihood of each row, or id, when they are
    fitted without it; and the strength of shrinkage that adds most."""
    sample, size, bins = model.sample, term.size, term.bins.astype(np.intp)
    # A unit is what is left out at once: a row with its whole exposure, or an id's rows in a cell.
    if sample.ids is None:
        unit_of_row, unit_bins = None, bins
        unit_counts = sample.observations / sample.exposures
    else:
        visits = pa.array(sample.ids * size + bins).dictionary_encode()
        unit_of_row, unit_bins = visits.indices.to_numpy(), visits.dictionary.to_numpy() % size
        unit_counts = np.sign(summed(unit_of_row, sample.observations, 0))
    units = np.maximum(summed(unit_bins, unit_counts, size), 1)
    priors = np.array(_PRIOR_ROWS)[:, None] * term.design_effect

    gains = np.zeros(len(priors))
    for share, gradient, information in model.residuals:
        if unit_of_row is None:
            unit_squares = gradient**2 / sample.frequencies
        else:
            unit_squares = summed(unit_of_row, gradient, 0) ** 2
        squares = summed(unit_bins, unit_squares, size)
        residuals, variances = summed(bins, gradient, size), summed(bins, information, size)
        # Of a cell's effect without one unit: its precision, and its mean square over the units
        precisions = variances * (1 - 1 / units) + priors
        mean_squares = (residuals**2 * (1 - 2 / units) + squares / units) / precisions**2
        by_cell = (residuals**2 - squares) / precisions - variances * mean_squares / 2
        gains += share * by_cell.sum(axis=1) / term.design_effect
    return max(zip(np.round(gains, 6).tolist(), _PRIOR_ROWS))
