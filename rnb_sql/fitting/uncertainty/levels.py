"""The sampling error and the misfit of each level of a term."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.design import Block
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.uncertainty.priors import TINY, Posterior, empirical_bayes
from rnb_sql.fitting.uncertainty.rows import FittedRows

# The prior variances to choose among, in squared log odds
_OF_LEVELS = np.geomspace(0.25, 3, 25) ** 2
_OF_MISFIT = np.geomspace(1e-4, 3, 40) ** 2
_SWEEPS = 3


@dataclass(frozen=True)
class TermErrors:
    """One term, in cells: the values of a category, which a level may group, or else its bins."""

    term: Term
    effects: Floats  # by bin
    fit: FittedRows
    block: Block | None  # under per-bin

    @cached_property
    def cells(self) -> Ints:
        term = self.term
        is_category = term.codes is not None and term.binnings[0].cuts is None
        return term.codes if term.codes is not None and is_category else term.bins

    @cached_property
    def _bin_of_cell(self) -> Ints:
        bins = np.zeros(len(self.information), dtype=int)
        bins[self.cells] = self.term.bins
        return bins

    @cached_property
    def information(self) -> Floats:
        return summed(self.cells, self.fit.information, 0) + TINY

    @cached_property
    def _table_information(self) -> Floats:
        if self.fit.sample.is_whole:
            return self.information
        return summed(self.cells, self.fit.table_information, 0) + TINY

    @cached_property
    def _noise(self) -> Floats:
        """The variance of each cell's own estimate, on all rows."""
        return np.asarray(self.term.design_effect / self._table_information)

    def _centred(self, by_cell: Floats) -> Floats:
        return np.asarray(by_cell - self.information @ by_cell / self.information.sum())

    @cached_property
    def _fitted(self) -> Floats:
        return self._centred(self.effects[self._bin_of_cell])

    @cached_property
    def _residuals(self) -> Floats:
        return self._centred(summed(self.cells, self.fit.gradient, 0) / self.information)

    @cached_property
    def _seen(self) -> Floats:
        """How much of each cell's residual in the sample holds for all rows."""
        if self.fit.sample.is_whole:
            return np.ones(len(self.information))
        from_sampling = np.maximum(self.term.design_effect / self.information - self._noise, TINY)
        return empirical_bayes(self._residuals, from_sampling, _OF_MISFIT).kept

    @cached_property
    def _levels(self) -> Posterior:
        """The prior is judged on the sample, and on all rows as far as those are known."""
        in_sample = self.term.design_effect / self.information
        views = [(self._residuals, in_sample), (self._seen * self._residuals, self._noise)]
        variance = max(
            empirical_bayes(self._fitted + residuals, noise, _OF_LEVELS).prior_variance
            for residuals, noise in views[: 1 if self.fit.sample.is_whole else 2]
        )
        return Posterior(variance / (variance + self._noise), variance)

    @cached_property
    def is_smoothed(self) -> np.ndarray:
        """The ranges whose effects per-bin has drawn from their neighbours' rows too."""
        is_free = self.block is not None and self.block.basis.shape[1] > 1
        ranges = self.term.binnings[0].ranges if is_free and len(self.term.binnings) == 1 else 0
        return self._bin_of_cell < ranges

    @cached_property
    def sampling_variance(self) -> Floats:
        """Of each cell's effect about their mean, which is the intercept's business."""
        shares = self._table_information / self._table_information.sum()
        variance = self._levels.kept * self._noise * (1 - shares)
        if self.block and self.is_smoothed.any():
            basis = self._centred(self.block.basis[self._bin_of_cell])
            precision = basis.T * self._table_information @ basis
            precision += self.block.ridge * np.eye(len(precision))
            smoothed = (basis * np.linalg.solve(precision, basis.T).T).sum(axis=1)
            smoothed *= self.term.design_effect
            return np.asarray(np.where(self.is_smoothed, smoothed, variance))
        # A pair's rows and columns are its two features' parameters
        if len(self.term.binnings) > 1:
            sides = np.divmod(self.term.bins, self.term.binnings[1].bin_count)
            for side in sides:
                variance *= 1 - 1 / np.count_nonzero(np.bincount(side))
        return np.asarray(variance)

    def misfit(self, residuals: Floats) -> Floats:
        """What each cell's effect lacks of its posterior mean, given its residual in the sample."""
        posterior_mean = self._levels.kept * (self._fitted + self._seen * self._centred(residuals))
        return np.where(self.is_smoothed, 0.0, self._centred(posterior_mean - self._fitted))

    def by_bin(self, by_cell: Floats) -> Floats:
        """The mean over each bin's cells. A bin without rows is as unsure as the prior."""
        information = summed(self._bin_of_cell, self.information - TINY, self.term.size)
        sums = summed(self._bin_of_cell, (self.information - TINY) * by_cell, self.term.size)
        unknown = self._levels.prior_variance + self.effects**2
        return np.where(information > TINY, sums / np.maximum(information, TINY), unknown)


def squared_misfits(parts: Sequence[TermErrors], fit: FittedRows) -> list[Floats]:
    """By cell of each term, scaled so that they add up to the mean square of a row's misfit.

    Backfitting finds them together, so that correlated features do not each claim the same one.
    """
    misfits = [np.zeros(len(part.information)) for part in parts]
    of_rows = np.zeros(len(fit.gradient))
    for _ in range(_SWEEPS):
        for place, part in enumerate(parts):
            left = summed(part.cells, fit.gradient - fit.information * of_rows, 0)
            misfit = part.misfit(misfits[place] + left / part.information)
            of_rows += (misfit - misfits[place])[part.cells]
            misfits[place] = misfit
    if_unrelated = sum(part.information @ misfit**2 for part, misfit in zip(parts, misfits))
    scale = fit.information @ of_rows**2 / max(if_unrelated, TINY)
    return [scale * misfit**2 for misfit in misfits]
