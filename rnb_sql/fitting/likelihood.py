"""The likelihood of rows in memory, as a function of a design's parameters."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Design, Rows
from rnb_sql.fitting.loading import sparse

DESIGN_CELLS = 4_000_000  # of a dense design matrix, held at once
_CACHED_ROWS = 2_048  # of a design, which fit in the processor's cache


class Likelihood(Protocol):
    """What Newton's method needs of a log likelihood."""

    def gradient(self, parameters: Floats) -> Floats: ...

    def curvature(self, parameters: Floats) -> Floats:
        """Minus the Hessian."""


class WeightLikelihood:
    """One weight for each term: a GLM on the log relative risks, with statsmodels' family.

    Its GLM class would also import the formula parsers, and copy the design for each Hessian.
    """

    def __init__(self, design: Design, rows: Rows) -> None:
        self._family, scale = rows.family.in_statsmodels()
        self._outcome, self._weights = rows.y, rows.weights / scale
        self._columns = design.columns(rows.bins).T

    def gradient(self, parameters: Floats) -> Floats:
        family = self._family
        with np.errstate(over="ignore"):
            means = family.fitted(parameters @ self._columns)
            scores = (self._outcome - means) / family.link.deriv(means) / family.variance(means)
        return np.asarray(self._columns @ (self._weights * scores))

    def curvature(self, parameters: Floats) -> Floats:
        family = self._family
        with np.errstate(over="ignore"):
            information = family.weights(family.fitted(parameters @ self._columns))
        roots = np.sqrt(self._weights * information)
        curvature = np.zeros((len(parameters), len(parameters)))
        for start in range(0, len(roots), _CACHED_ROWS):
            batch = slice(start, start + _CACHED_ROWS)
            scaled = self._columns[:, batch] * roots[batch]
            curvature += scaled @ scaled.T
        return curvature


def indicator_matrix(rows: Rows, sizes: Sequence[int]) -> Any:
    """A sparse matrix with a column for the intercept and for each bin of each term."""
    starts = np.cumsum([1, *sizes])
    columns = [
        np.zeros(len(rows.y), np.int32),
        *(bins + int(start) for bins, start in zip(rows.bins, starts)),
    ]
    places = np.column_stack(columns).astype(np.int32, copy=False).ravel()
    ends = np.arange(0, len(places) + 1, len(columns), dtype=np.int32)
    return sparse.csr_array((np.ones(len(places)), places, ends), (len(rows.y), starts[-1]))


class ClassWeightLikelihood:
    """One weight for each term in each class: a multinomial logit, which is no GLM family."""

    def __init__(self, design: Design, rows: Rows) -> None:
        self._design, self._rows = design, rows

    def gradient(self, parameters: Floats) -> Floats:
        design = self._design
        residuals = self._rows.residuals(design.intercept(parameters), design.effects(parameters))
        return design.gradient(residuals)

    def curvature(self, parameters: Floats) -> Floats:
        """Each class's own term, less the outer product by which the classes compete."""
        design, rows = self._design, self._rows
        fitted = rows.fitted(design.intercept(parameters), design.effects(parameters))
        classes = [design.of_predictor(place) for place in range(design.predictors)]
        curvature = np.zeros((len(parameters), len(parameters)))
        batch_rows = DESIGN_CELLS // len(parameters)
        for batch in (slice(row, row + batch_rows) for row in range(0, len(rows.y), batch_rows)):
            bins, roots = [each[batch] for each in rows.bins], np.sqrt(rows.weights[batch])
            competing = np.zeros((len(parameters), len(roots)))
            for (of_class, places), probabilities in zip(classes, fitted[:, batch]):
                columns = of_class.columns(bins).T * roots
                competing[places] = columns * probabilities
                curvature[np.ix_(places, places)] += competing[places] @ columns.T
            curvature -= competing @ competing.T
        return curvature
