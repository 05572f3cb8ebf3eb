"""The per-bin likelihood and Newton's method, against dense matrices."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression

from rnb_sql.fitting.design import Block, Design, Rows
from rnb_sql.fitting.family import BINOMIAL, Multinomial
from rnb_sql.fitting.indicators import Indicators, LevelLikelihood
from rnb_sql.fitting.newton import maximise

SIZES, ROWS = [4, 2, 7], 600


def rows_of(family):
    rng = np.random.default_rng(0)
    bins = [rng.integers(0, size, ROWS).astype(np.int32) for size in SIZES]
    y = (bins[0] // 2 + (rng.random(ROWS) < 0.3) * rng.integers(0, 3, ROWS)) % family.classes
    return Rows(bins, y, rng.uniform(0.5, 2, ROWS), family)


def one_hot(rows):
    of_terms = (np.eye(size)[bins] for size, bins in zip(SIZES, rows.bins))
    return np.column_stack([np.ones(ROWS), *of_terms])


def test_the_curvature_follows_the_rows_as_their_weights_change():
    rows = rows_of(BINOMIAL)
    indicators, columns = Indicators(rows, SIZES), one_hot(rows)
    fitted = np.random.default_rng(1).uniform(0.2, 0.5, ROWS)
    for shrunk in (slice(0), slice(100), slice(50, None)):
        fitted[shrunk] /= 3
        expected = columns.T * (rows.weights * fitted * (1 - fitted)) @ columns
        assert indicators.own_curvatures(fitted)[0] == pytest.approx(expected)
    for _ in range(20):  # each change is too small to act on, but they add up
        fitted *= 0.98
        expected = columns.T * (rows.weights * fitted * (1 - fitted)) @ columns
        assert indicators.own_curvatures(fitted)[0] == pytest.approx(expected, rel=0.05)


def test_the_curvature_of_classes_is_that_of_a_multinomial_logit():
    rows = rows_of(Multinomial(3))
    indicators, columns = Indicators(rows, SIZES), one_hot(rows)
    effects, direction = np.random.default_rng(1).normal(0, 0.5, (2, 3, columns.shape[1]))
    fitted = indicators.fitted(effects)
    expected = sum(
        weight * np.kron(np.diag(of_row) - np.outer(of_row, of_row), np.outer(row, row))
        for weight, of_row, row in zip(rows.weights, fitted.T, columns)
    )
    blocks = {}
    for first, second, block in indicators.curvatures(fitted):
        blocks[first, second] = blocks[second, first] = block
    whole = np.block([[blocks[first, second] for second in range(3)] for first in range(3)])
    assert whole == pytest.approx(expected)
    product = indicators.curvature_times(fitted, direction)
    assert product.ravel() == pytest.approx(expected @ direction.ravel())


def test_the_maximum_for_classes_is_scikit_learns_ridge_fit():
    rows, rng = rows_of(Multinomial(3)), np.random.default_rng(1)
    bases = [rng.normal(size=(size, size - 1)) for size in SIZES]
    design = Design([Block(basis, ridge=1.0) for basis in bases] * 3, 3)
    likelihood = LevelLikelihood(design, Indicators(rows, SIZES))
    start = np.zeros(len(design.ridge))
    solution = maximise(design, likelihood.gradient, likelihood.curvature, start, 1e-6)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    peer.fit(one_hot(rows)[:, 1:] @ block_diag(*bases), rows.y, rows.weights)
    assert solution.parameters[3:] == pytest.approx(peer.coef_.ravel(), abs=1e-5)
