"""Merge neighbouring cells into the bins that best trade likelihood against their number."""

from dataclasses import dataclass

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.fitting.family import Family
from rnb_sql.fitting.loading import optimize

# Costs are in log likelihood. A cut that may turn the trend is picked from far more chances, and so
# costs more.
FREE_CUT_COST = 4.0
_MONOTONE_CUT_COST = 0.5
_FURTHER_PARAMETER_COST = 2.0
_SAME_RATE = 1e-12  # rates that are closer differ only by rounding
# With plenty of rows, a cut must add this share of all that the column has to give
_GAIN_SHARE = 0.002


@dataclass(frozen=True)
class Cells:
    """Neighbouring cells, with the family's sums in each and its share of the population."""

    sums: Floats
    shares: Floats
    family: Family

    def __len__(self) -> int:
        return len(self.shares)

    def merged(self, starts: Ints) -> "Cells":
        """`starts` is the first cell of each bin, from 0."""
        sums, shares = (np.add.reduceat(part, starts) for part in (self.sums, self.shares))
        return Cells(sums, shares, self.family)

    @property
    def sizes(self) -> Floats:
        return self.family.sizes(self.sums)

    @property
    def log_likelihood(self) -> float:
        return float(self.family.log_likelihood(self.sums).sum())


@dataclass(frozen=True)
class MinimumBin:
    """The least that a bin may hold."""

    share: float  # of the population
    observations: float = 0.0


def merge(cells: Cells, direction: str, max_bins: int, smallest: MinimumBin) -> Ints:
    """The first cell of each bin."""
    runs = [
        (starts, cut_cost(cells, _MONOTONE_CUT_COST)) for starts in monotone_runs(cells, direction)
    ]
    if direction == "free":
        runs.append((np.arange(len(cells)), cut_cost(cells, FREE_CUT_COST)))
    whole = cells.merged(np.array([0])).log_likelihood
    gain_by_chance = cells.family.freedom * len(cells) / 2
    least_cost = _GAIN_SHARE * (cells.log_likelihood - whole - gain_by_chance)
    choices = []
    for starts, cost in runs:
        cost = max(cost, least_cost)
        chosen = starts[partition(cells.merged(starts), cost, max_bins, smallest)]
        penalised = cells.merged(chosen).log_likelihood - cost * (len(chosen) - 1)
        choices.append((round(penalised, 6), chosen))
    return max(choices, key=lambda choice: choice[0])[1]


def cut_cost(cells: Cells, of_one_parameter: float) -> float:
    """With classes a cut adds several parameters, each of which fits some noise."""
    return of_one_parameter + _FURTHER_PARAMETER_COST * (cells.family.freedom - 1)


def partition(cells: Cells, cost: float, max_bins: int, smallest: MinimumBin) -> Ints:
    """The best partition, by dynamic programming over where the last bin starts."""
    family = cells.family
    sums, shares = _between_cells(cells.sums), _between_cells(cells.shares)
    # Rounded, so that the noise of adding in another order cannot break a tie.
    fit = np.round(family.log_likelihood(sums), 7) - cost
    too_small = shares < smallest.share - 1e-12
    too_small |= family.sizes(sums) < smallest.observations - 1e-6
    too_small[-1, 0] = False  # a single bin is always allowed
    fit[~np.tri(len(fit), k=-1, dtype=bool) | too_small] = -np.inf
    best, start_of = np.zeros(len(fit)), np.zeros(len(fit), dtype=int)
    for end in range(1, len(fit)):
        totals = best[:end] + fit[end, :end]
        start_of[end] = start = totals.argmax()
        best[end] = totals[start]
    starts = [start_of[-1]]
    while starts[-1]:
        starts.append(start_of[starts[-1]])
    return np.array(starts[::-1]) if len(starts) <= max_bins else _bounded_partition(fit, max_bins)


def _between_cells(amounts: Floats) -> Floats:
    """For each end and each start, the sum over the cells from that start to before that end."""
    running = np.concatenate([np.zeros_like(amounts[:1]), np.cumsum(amounts, axis=0)]).T.copy()
    # Each of several sums is laid out as a matrix of its own, which is much quicker to work on.
    between = running[..., None] - running[..., None, :]
    return np.asarray(np.moveaxis(between, 0, -1) if amounts.ndim > 1 else between)


def _bounded_partition(fit: Floats, max_bins: int) -> Ints:
    best, layers, totals = fit[:, 0], [], [fit[-1, 0]]
    for _ in range(max_bins - 1):
        extended = fit + best
        layers.append(extended.argmax(axis=1))
        best = extended.max(axis=1)
        totals.append(best[-1])
    starts = [len(fit) - 1]
    for layer in reversed(layers[: int(np.argmax(totals))]):
        starts.append(layer[starts[-1]])
    return np.array([0, *starts[:0:-1]])


def monotone_runs(cells: Cells, direction: str) -> list[Ints]:
    """For each trend that the direction allows, where its runs start.

    Any merging of the runs is monotone too.
    """
    totals = cells.sums @ cells.family.risk_axis(cells.sums)
    trends = {"rising": [1], "falling": [-1]}.get(direction, [1, -1])
    return [_isotonic_runs(totals, cells.sizes, trend) for trend in trends]


def _isotonic_runs(totals: Floats, rows: Floats, trend: int) -> Ints:
    """Where each run starts in the isotonic regression of the outcome rate.

    An empty cell joins the run before it.
    """
    filled = np.flatnonzero(rows > 0)
    if not len(filled):
        return np.array([0])
    rates = totals[filled] / rows[filled]
    fitted = optimize.isotonic_regression(rates, weights=rows[filled], increasing=trend > 0).x
    is_new_run = np.abs(np.diff(fitted)) > _SAME_RATE
    return np.append(0, filled[1:][is_new_run])
