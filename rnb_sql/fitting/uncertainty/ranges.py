"""How much the truth varies within a range of a number, where the points do not."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.loading import special
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.uncertainty.priors import TINY, chances_of
from rnb_sql.fitting.uncertainty.rows import FittedRows

# The prior variances to choose among, as multiples of what the steps between ranges suggest
_MULTIPLES = np.geomspace(1e-4, 16, 30)
_MULTIPLES_PRIOR = np.exp(-2 * np.abs(np.log(_MULTIPLES)))
_BEND = 0.25  # the variance of a bend within a range, over that of its slope
_TAKEN_BY_CUTS = 2.5  # what choosing the cuts hides of a clear slope, as simulations show
_BEYOND_CHANCE = 5.0  # in squared standard errors
_NO_VARIANCE = 1e-9  # but for rounding


class _Shape(NamedTuple):
    """A function of a number, with a mean of 0 in each bin, and a variance of 1 if it varies."""

    by_row: Floats
    varies: np.ndarray  # in each bin


@dataclass(frozen=True)
class Ranges:
    """One term's bins, as ranges of its numbers."""

    term: Term
    effects: Floats  # by bin
    fit: FittedRows
    is_smoothed: bool  # whether per-bin cut them evenly, without a look at the outcomes

    def missed(self, codes: Mapping[str, Ints]) -> Floats:
        """For each bin, the variance of the truth within it, along each column of numbers."""
        variance = np.zeros(self.term.size)
        grid = self.effects.reshape([binning.bin_count for binning in self.term.binnings])
        for axis, binning in enumerate(self.term.binnings):
            if binning.ranges and binning.column in codes:
                suggested = np.zeros(grid.shape)
                in_ranges = np.moveaxis(grid, axis, 0)[: binning.ranges]
                np.moveaxis(suggested, axis, 0)[: binning.ranges] = _if_smooth(in_ranges) + TINY
                positions = _normal_scores(codes[binning.column])
                variance += self._within_bins(positions, suggested.ravel())
        return variance

    def _within_bins(self, positions: Floats, suggested: Floats) -> Floats:
        """The variance of the truth in each bin, from a slope and a bend along these positions."""
        line = self._standardised(positions)
        squares = line.by_row**2
        skews = self._bin_means(squares * line.by_row)
        bend = self._standardised(squares - line.by_row * skews[self._bins])
        return self._squared_size(line, suggested) + self._squared_size(bend, suggested * _BEND)

    @cached_property
    def _bins(self) -> Ints:
        return self.term.bins.astype(np.intp)  # which numpy would otherwise do at each use

    @cached_property
    def _bin_information(self) -> Floats:
        return summed(self._bins, self.fit.information, self.term.size) + TINY

    def _bin_means(self, by_row: Floats) -> Floats:
        sums = summed(self._bins, self.fit.information * by_row, self.term.size)
        return np.asarray(sums / self._bin_information)

    def _standardised(self, by_row: Floats) -> _Shape:
        centred = by_row - self._bin_means(by_row)[self._bins]
        variances = self._bin_means(centred**2)
        varies = variances > _NO_VARIANCE
        factors = np.where(varies, (variances + TINY) ** -0.5, 0.0)
        return _Shape(centred * factors[self._bins], varies)

    def _squared_size(self, shape: _Shape, suggested: Floats) -> Floats:
        """How much of a standardised shape the truth has in each bin, as an expected square.

        The steps between bins suggest how much a smooth truth would have, and the residuals say
        what multiple of that there is.
        """
        fit, squares = self.fit, np.zeros(self.term.size)
        varies = shape.varies & (suggested > 0)
        if not varies.any():
            return squares
        information = self._bin_information[varies]
        scores = summed(self._bins, fit.gradient * shape.by_row, self.term.size)
        sizes = scores[varies] / information
        noise = self.term.design_effect / information
        expected = (suggested[varies] + np.average(suggested[varies], weights=information)) / 2
        priors = np.outer(_MULTIPLES, expected)
        chances = chances_of(sizes, priors + noise, _MULTIPLES_PRIOR)
        kept = priors / (priors + noise)
        posterior = chances @ ((kept * sizes) ** 2 + kept * noise)
        if len(self.term.binnings) == 1 and not self.is_smoothed:
            # A range whose rows showed a steep slope was cut again, so those left understate
            # theirs.
            posterior *= 1 + _TAKEN_BY_CUTS * (chances @ kept)
        squares[varies] = np.maximum(posterior, sizes**2 - _BEYOND_CHANCE * noise)
        return squares


def _normal_scores(codes: Ints) -> Floats:
    """Each row's rank, on the scale of a normal variable, so that the tails are stretched."""
    counts = np.bincount(codes)
    ranks = np.cumsum(counts) - counts / 2 + 0.5
    return np.asarray(special.ndtri(ranks / (len(codes) + 1))[codes])


def _if_smooth(effects: Floats) -> Floats:
    """The variance within each range, along the first axis, of a smooth curve through them."""
    if len(effects) == 1:
        return np.zeros(effects.shape)
    steps = np.abs(np.diff(effects, axis=0))
    rises = (np.concatenate([steps[:1], steps]) + np.concatenate([steps, steps[-1:]])) / 2
    # An even spread over a rise has a twelfth of its square as its variance.
    return np.asarray(rises**2 / 12)
