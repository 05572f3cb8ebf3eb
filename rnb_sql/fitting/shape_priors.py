"""The priors of the per-bin method, whose strength is learned from the rows.

Each shape has a normal prior. The variances climb the marginal likelihood by MacKay's update, with
a shape's pulled toward its family's and a family's toward that of its kind, so that a smooth column
stays smooth and a real spike stays.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Block
from rnb_sql.fitting.family import Family
from rnb_sql.fitting.shapes import first_variances
from rnb_sql.fitting.terms import Term

# How hard a variance is pulled toward the one above it, in parameters' worth of evidence
_SHAPE_PULL = 2.5
_FAMILY_PULL = 1.0
_KIND_PULL = 3.0
# A pair has hundreds of cells, and the rows say next to nothing of most contrasts between them. One
# is left at 0 if they would add less than this share to its prior's precision, which gives up at
# most a quarter of the square of that in expected log likelihood.
_WEAK_CONTRAST = 0.03
_WEAK_BESIDE_STRONGEST = 0.1  # a pair always keeps its strongest contrasts


class _ShapeFamily:
    """One term's shapes of one kind, with a prior variance for the family and for each shape."""

    def __init__(self, kind: str, shapes: Floats, variance: float) -> None:
        self.kind, self.shapes, self.variance = kind, shapes, variance
        self.variances = np.full(shapes.shape[1], self.variance)
        # The square of each shape's estimate, and how far the rows set it
        self.squares = self.freedom = np.zeros(shapes.shape[1])

    @property
    def evidence(self) -> tuple[float, float]:
        """The shapes' squares, on the family's scale, and their effective degrees of freedom."""
        squares = self.squares * self.variance / self.variances
        return float(squares.sum()), float(self.freedom.sum())

    def update(self, typical: float) -> None:
        """MacKay's update, with a pull toward the variance that is `typical` of this kind."""
        squares, freedom = self.evidence
        self.variance = (squares + _FAMILY_PULL * typical) / (freedom + _FAMILY_PULL)
        self.variances = (self.squares + _SHAPE_PULL * self.variance) / (self.freedom + _SHAPE_PULL)


class ShapePrior:
    """One term's prior.

    Its block has a standard normal prior on as few parameters as span the shapes.
    """

    def __init__(self, term: Term, shapes: dict[str, Floats]) -> None:
        first = first_variances(term.family)
        self.families = [
            _ShapeFamily(kind, of_kind, first[kind]) for kind, of_kind in shapes.items()
        ]
        # The likelihood overstates the term's evidence by its design effect, so the prior is
        # tightened to match.
        self._tightening = term.design_effect
        # Only the differences between classes can be learned.
        self._learnable = term.family.freedom / term.family.predictors
        self._bins, self._is_pair = term.size, len(term.binnings) > 1

    def block(self, information: Floats) -> Block:
        """Under the variances so far. `information` is what all rows hold about each bin."""
        scaled = [
            family.shapes * np.sqrt(family.variances / self._tightening) for family in self.families
        ]
        shapes = np.hstack([np.zeros((self._bins, 0)), *scaled])
        if self._is_pair:
            is_filled = information > 0
            as_seen = shapes[is_filled] * np.sqrt(information[is_filled, None])
            self._to_shapes = _principal_axes(as_seen, _WEAK_CONTRAST)
        else:
            self._to_shapes = _principal_axes(shapes, 0.0)
        return Block(shapes @ self._to_shapes, ridge=1.0)

    def observe(self, parameters: Floats, covariance: Floats) -> None:
        """Take each shape's estimate and freedom from the posterior of the latest block."""
        estimates = self._to_shapes @ parameters
        explained = self._to_shapes - self._to_shapes @ covariance
        freedom = self._learnable * np.clip((explained * self._to_shapes).sum(axis=1), 0, 1)
        ends = np.cumsum([0, *(len(family.variances) for family in self.families)])
        for family, (start, end) in zip(self.families, pairwise(ends)):
            family.squares = family.variances / self._tightening * estimates[start:end] ** 2
            family.freedom = freedom[start:end]


def _principal_axes(matrix: Floats, weak: float) -> Floats:
    """The right singular vectors, without those whose squared singular values are `weak`."""
    squares, left = np.linalg.eigh(matrix @ matrix.T)
    least = min(weak, _WEAK_BESIDE_STRONGEST * squares.max(initial=0.0))
    is_kept = squares > max(least, 1e-10)
    return np.asarray(matrix.T @ (left[:, is_kept] / np.sqrt(squares[is_kept])))


def update_variances(priors: Sequence[ShapePrior], outcome_family: Family) -> None:
    """Each kind's typical variance is a geometric mean of its first one and its families' own."""
    families = [family for prior in priors for family in prior.families]
    for kind, first in first_variances(outcome_family).items():
        if of_kind := [family for family in families if family.kind == kind]:
            squares, freedom = np.array([family.evidence for family in of_kind]).T
            estimates = squares / np.maximum(freedom, 1e-12) + 0.1 * first  # never 0
            weights = [_KIND_PULL, *(freedom / (freedom + 1))]
            typical = float(np.exp(np.average(np.log([first, *estimates]), weights=weights)))
            for family in of_kind:
                family.update(typical)
