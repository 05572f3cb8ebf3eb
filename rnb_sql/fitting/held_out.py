"""Judge a stepwise search by cross-validation of the whole of it.

The best of many candidates flatters itself, even by a figure that is fair to each one alone. So the
search is run again without each fold of the sample, and that fold says how many steps help.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from rnb_sql.fitting.backfitting import Backfit
from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import Weights

_FOLDS = 5
_ENOUGH_HELD_OUT = 20_000  # rows, after which no further fold is tried
_MARGIN = 1.0  # standard errors, by which the held-out gain must be above 0

Step = TypeVar("Step")
Candidate = TypeVar("Candidate")
# It reads the model's own rows, and yields each step once it has added that to the model.
Search = Callable[[Backfit], Iterator[Step]]


def steps_that_help(
    search: Search[Step], most: int, terms: Sequence[Term], weights: Weights, sample: Sample
) -> list[Step]:
    """The first steps of the search on the whole sample: as many as do best on held-out rows."""
    steps = list(islice(search(model_of(terms, weights, sample)), most))
    if not steps:
        return []
    totals = np.zeros((len(steps) + 1, 2))  # a gain and its variance, for each number of steps
    for held_out in held_out_shares(sample):
        model = _model_without(held_out, terms, weights, sample)
        start, of_fold = model.predictors, np.zeros_like(totals)
        for count, _ in enumerate(islice(search(model), len(steps)), 1):
            # A search that stops early stands as it is for every larger number.
            of_fold[count:] = _total(_row_gains(start, model.predictors, sample), held_out, sample)
        totals += of_fold
    gain, variance = totals.T
    is_clear = gain > _MARGIN * np.sqrt(variance)
    return steps[: int(np.argmax(np.round(gain * is_clear, 6)))]


def best_first(
    candidates: Iterable[Candidate],
    measure: Callable[[Candidate], tuple[float, Step]],
    least_gain: float,
) -> Iterator[Step]:
    """Lazy greedy selection, for a caller that takes each step before it asks for the next.

    A gain seldom rises as others are taken, so only the leader is measured again.
    """
    hopes = dict.fromkeys(candidates, np.inf)
    while hopes:
        measured: dict[Candidate, Step] = {}
        while (leader := max(hopes, key=hopes.__getitem__)) not in measured:
            hopes[leader], measured[leader] = measure(leader)
        if hopes.pop(leader) < least_gain:
            return
        yield measured[leader]


def model_of(terms: Sequence[Term], weights: Weights, sample: Sample) -> Backfit:
    """The fitted terms, as the start of a search."""
    return Backfit(weights.intercept + sample.intercept_shift, sample, terms, weights.effects)


def held_out_shares(sample: Sample) -> list[Floats]:
    """For each fold that is tried, how much of each row is in it.

    An id is in one fold, and so is a person with all of their periods. Rows that are alike are
    dealt out at random, whether they are written out or have a frequency.
    """
    people, random = sample.people, np.random.default_rng(0)
    if people.ids is None:
        units = _sets_of_alike_rows(people)
        sizes = np.ceil(np.round(summed(units, people.frequencies, 0), 6)).astype(np.int64)
    else:
        _, first_rows, units = np.unique(people.ids, return_index=True, return_inverse=True)
        sizes = np.ones(len(first_rows), dtype=np.int64)
    shares = random.multinomial(sizes, [1 / _FOLDS] * _FOLDS) / sizes[:, None]
    if sample.risk_sets:
        units = units[sample.risk_sets.person]
    tried = int(np.ceil(_FOLDS * _ENOUGH_HELD_OUT / len(units)))
    return [of_fold[units] for of_fold in shares.T[:tried]]


def _sets_of_alike_rows(sample: Sample) -> Ints:
    """A number for each row. Those that are alike are neighbours in a sample."""
    weight_of_one = np.round(sample.observations / sample.frequencies, 9)
    is_new = np.zeros(len(sample.y), dtype=bool)
    for values in (sample.y, weight_of_one, *(each.codes for each in sample.columns.values())):
        is_new[1:] |= values[1:] != values[:-1]
    for seconds in map(np.nan_to_num, sample.dates.values()):
        is_new[1:] |= seconds[1:] != seconds[:-1]
    return np.cumsum(is_new)


def _model_without(
    held_out: Floats, terms: Sequence[Term], weights: Weights, sample: Sample
) -> Backfit:
    """The model on the other rows. One Newton step takes the fold back out of its weights."""
    design, solution = weights.design, weights.solution
    assert design is not None and solution is not None, "the weights were not fitted"
    bins = [term.leave_one_out_bins for term in terms]
    fold = Rows(bins, sample.y, sample.expanded_observations * held_out, sample.family)
    intercept = weights.intercept - sample.to_population
    step = solution.covariance @ design.gradient(fold.residuals(intercept, weights.effects))
    effects = [effect - move for effect, move in zip(weights.effects, design.effects(step))]
    training = replace(
        sample,
        observations=sample.observations * (1 - held_out),
        frequencies=sample.frequencies * np.where(held_out < 1, 1 - held_out, 1),
    )
    return model_of(terms, Weights(weights.intercept - design.intercept(step), effects), training)


def _row_gains(start: Floats, end: Floats, sample: Sample) -> Floats:
    """What the move of the linear predictors adds to the log likelihood of each observation.

    It is the integral of the gradient, by Simpson's rule.
    """
    family = sample.family
    first, middle, last = (
        family.gradient(sample.y, family.mean(each)) for each in (start, (start + end) / 2, end)
    )
    return np.asarray(np.atleast_2d((end - start) * (first + 4 * middle + last) / 6).sum(axis=0))


def _total(gains: Floats, held_out: Floats, sample: Sample) -> Floats:
    """The fold's gain, and the variance of that."""
    of_rows = sample.observations * held_out * gains
    if sample.ids is None:
        variance = (sample.observations**2 / sample.frequencies * held_out) @ gains**2
    else:
        variance = (summed(sample.ids, of_rows, 0) ** 2).sum()
    return np.array([of_rows.sum(), variance])
