"""A rough model on the sample that is cheap to extend by a term, for searches over many terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, summed
from rnb_sql.fitting.design import Intercept, Rows
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term

_LARGEST_STEP = 2.0  # of a level's effect
# Of a step that rescales a term's effects: its prior's precision, and its limit
_RESCALING_PRECISION, _LARGEST_RESCALING = 25.0, 0.5


class RowResiduals(NamedTuple):
    """What each row adds to the gradient and the information of one linear predictor."""

    share: float  # as in `Sample.by_predictor`
    gradient: Floats
    information: Floats


class Backfit:
    """The sampled rows' linear predictors, which a search moves by one term at a time."""

    def __init__(
        self,
        intercept: Intercept,
        sample: Sample,
        terms: Sequence[Term] = (),
        effects: Sequence[Floats] = (),
    ) -> None:
        """It starts with these terms' effects, and an intercept that suits the sample."""
        rows = Rows([term.leave_one_out_bins for term in terms], sample.y, sample.observations)
        self._predictors = np.atleast_2d(rows.linear_predictor(intercept, effects))
        self.sample = sample
        self._effects: dict[int, Floats] = {}
        self._residuals: list[RowResiduals] | None = None

    @property
    def predictors(self) -> Floats:
        """Each row's linear predictor. With classes, there is a first axis for the class."""
        return self._predictors if len(self._predictors) > 1 else self._predictors[0]

    @property
    def fitted(self) -> Floats:
        """Each row's mean."""
        return self.sample.family.mean(self.predictors)

    @property
    def residuals(self) -> list[RowResiduals]:
        """For each linear predictor. They are kept until the model moves."""
        if self._residuals is None:
            self._residuals = [
                RowResiduals(
                    share,
                    rows.family.gradient(rows.y, fitted, rows.observations),
                    rows.family.information(fitted, rows.observations),
                )
                for share, rows, fitted in self.sample.by_predictor(self.fitted)
            ]
        return self._residuals

    def move(self, change: Floats) -> None:
        """Add this to the linear predictors."""
        self._predictors = self._predictors + change
        self._residuals = None

    def adjust(self, terms: Sequence[Term], prior: float = 1.0) -> None:
        """A Newton step on each term's levels in turn, under a normal prior of this precision."""
        for term in terms:
            effect = self._effects.setdefault(
                id(term), np.zeros((len(self._predictors), term.size))
            )
            residuals, variances = self._sums(term)
            precision = prior * term.design_effect
            newton_step = (residuals - precision * effect) / (variances + precision)
            step = np.clip(newton_step, -_LARGEST_STEP, _LARGEST_STEP)
            effect += step
            self.move(step[:, term.leave_one_out_bins])

    def rescale(self, terms: Sequence[Term], effects: Sequence[Floats]) -> None:
        """A Newton step on the size of each term's given effects."""
        for place, term in enumerate(terms):
            effect = np.array(effects[place :: len(terms)])
            residuals, variances = self._sums(term)
            precision = (variances * effect**2).sum() + _RESCALING_PRECISION
            change = (residuals * effect).sum() / precision
            step = np.clip(change, -_LARGEST_RESCALING, _LARGEST_RESCALING) * effect
            self.move(step[:, term.leave_one_out_bins])

    def _sums(self, term: Term) -> tuple[Floats, Floats]:
        """For each predictor and bin. Classes all step at once, so each takes only its share."""
        bins, residuals, variances = term.leave_one_out_bins, [], []
        for share, gradient, information in self.residuals:
            residuals.append(summed(bins, gradient, term.size))
            variances.append(summed(bins, information, term.size) / share)
        return np.array(residuals), np.array(variances)
