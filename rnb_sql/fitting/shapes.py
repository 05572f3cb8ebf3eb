"""The shapes that a term's effects are made of under the per-bin method, in families."""

from functools import reduce

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.family import BINOMIAL, Family
from rnb_sql.fitting.missing import joined_bins, pooled
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.spec import Spec

# Where the prior variance of one shape starts: in squared log odds of a yes or no outcome, and for
# any other, whose effects on a log mean or on one class tend to be smaller.
_FIRST_VARIANCES = {
    "level": (0.1, 0.02),  # a category's level
    "slope": (0.1, 0.05),  # across all of a number's bins
    "step": (0.2, 0.04),  # at one cut, scaled so that the number of cuts does not matter
    "bump": (0.01, 0.0004),  # in one bin
    "odd": (0.5, 0.1),  # a number's special code, or missing
    "corner": (0.5, 0.1),  # of a pair: a step or level of one column times one of the other
    "cell": (0.1, 0.02),  # of a pair
}


def first_variances(family: Family) -> dict[str, float]:
    """For each kind of shape."""
    return {kind: both[family is not BINOMIAL] for kind, both in _FIRST_VARIANCES.items()}


def shape_families(term: Term, rows: Floats, spec: Spec) -> dict[str, Floats]:
    """For each family, a bins-by-shapes matrix.

    Every shape averages 0 over the rows, like evidence.
    """
    joined = joined_bins(term.binnings, spec, term.proxy_bins)
    rows = pooled(rows, joined)
    grid = rows.reshape([binning.bin_count for binning in term.binnings])
    margins = [
        np.moveaxis(grid, axis, 0).reshape(size, -1).sum(axis=1)
        for axis, size in enumerate(grid.shape)
    ]
    families, *crossed = (
        _column_shapes(binning, margin) for binning, margin in zip(term.binnings, margins)
    )
    if crossed:
        sides = [
            np.hstack([side[kind] for kind in side if kind not in ("bump", "slope")])
            for side in (families, *crossed)
        ]
        families = {"corner": np.kron(*sides), "cell": np.eye(term.size)[:, rows > 0]}
    of_sides = [_has_evidence(each, margin, spec) for each, margin in zip(term.binnings, margins)]
    has_evidence = reduce(np.multiply.outer, of_sides).ravel()
    has_evidence[list(term.proxy_bins)] = 0
    shares = rows * has_evidence / max(float(rows @ has_evidence), 1e-300)
    centred = {
        kind: ((shapes - shares @ shapes) * has_evidence[:, None])[joined]
        for kind, shapes in families.items()
    }
    return {
        kind: shapes for kind, shapes in centred.items() if np.abs(shapes).max(initial=0) > 1e-9
    }


def _has_evidence(binning: Binning, rows: Floats, spec: Spec) -> Floats:
    """An empty bin takes its effect from its neighbours.

    An empty category, like an unseen one, has none.
    """
    has_evidence = (rows > 0) | (np.arange(binning.bin_count) < binning.ordered_levels)
    has_evidence[binning.missing_bin] &= spec.missing_rule(binning) != "no-evidence"
    has_evidence[binning.unseen_bin] = False
    return has_evidence.astype(np.float64)


def _column_shapes(binning: Binning, rows: Floats) -> dict[str, Floats]:
    """The shapes of one column, before they are centred."""
    each, ranges = np.eye(binning.bin_count), binning.ordered_levels
    others = each[:, ranges:][:, rows[ranges:] > 0]
    if not ranges:
        return {"level": others}
    shares = rows[:ranges] / max(rows[:ranges].sum(), 1e-300)
    rises = np.tril(np.ones((ranges, ranges)))[:, 1:]
    steps = each[:, :ranges] @ (rises - shares @ rises)
    cuts = max(ranges - 1, 1)
    slope = 3 * steps.sum(axis=1, keepdims=True) / cuts  # about one unit to a standard deviation
    return {"step": steps / np.sqrt(cuts), "slope": slope, "bump": each[:, :ranges], "odd": others}
