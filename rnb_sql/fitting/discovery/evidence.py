"""How strongly a model's residuals speak for the ranges of a new column.

It is a score test that allows for the controls, put as a Bayes factor under a smooth prior. A ratio
shares most of what it says with its two columns, and a test blind to that would have little power.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from rnb_sql.fitting.backfitting import RowResiduals
from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.discovery.proposals import Ranges

_PRIOR_VARIANCES = np.array([0.01, 0.1, 1.0, 10.0])  # of the step from the first range to the last
_BUMP = 0.02  # the variance of one range's own effect, as a share of that
_CONTROL_RIDGE = 1.0
_LARGEST_MOVE = 2.0


@dataclass(frozen=True)
class Evidence:
    log_bayes_factor: float
    partitions: Sequence[Ranges]  # the controls, and then the new column
    effects: Floats  # for each linear predictor, on the cells of each partition in turn

    @property
    def move(self) -> Floats:
        """What the new column would add to each row's linear predictors."""
        starts = np.cumsum([0, *(each.size for each in self.partitions)])
        parts = (
            self.effects[:, start:][:, each.cells] for start, each in zip(starts, self.partitions)
        )
        return np.asarray(np.clip(sum(parts), -_LARGEST_MOVE, _LARGEST_MOVE))


def evidence_for(
    ranges: Ranges,
    controls: Sequence[Ranges],
    residuals: Sequence[RowResiduals],
    design_effect: float = 1.0,
) -> Evidence:
    """For effects of these ranges, beyond any that the controls could have."""
    partitions, shapes = [*controls, ranges], _shapes(ranges.size)
    cells = [each.cells.astype(np.intp) for each in partitions]
    sizes = [each.size for each in partitions]
    old, new = slice(0, sum(sizes[:-1])), slice(sum(sizes[:-1]), None)
    log_factors, effects = np.zeros(len(_PRIOR_VARIANCES)), []
    for share, by_row, information in residuals:
        sums = [summed(each, by_row, size) for each, size in zip(cells, sizes)]
        gradient = np.concatenate(sums) / design_effect
        curvature = _curvature(cells, sizes, information) / design_effect

        # What is left of the new cells, once they are regressed on the controls'
        of_controls = curvature[old, old] + _CONTROL_RIDGE * np.eye(old.stop)
        overlap = np.linalg.solve(of_controls, curvature[old, new])
        own_gradient = gradient[new] - gradient[old] @ overlap
        own_curvature = curvature[new, new] - curvature[new, old] @ overlap

        # Along these axes both the prior and the likelihood are independent normals.
        precisions, rotation = np.linalg.eigh(shapes.T @ own_curvature @ shapes)
        axes, precisions = shapes @ rotation, np.maximum(precisions, 0)
        scores, variances = own_gradient @ axes, _PRIOR_VARIANCES[:, None]
        means = scores / (precisions + 1 / variances)
        log_factors += share * (scores * means - np.log1p(precisions * variances)).sum(axis=1) / 2
        own_effects = share * means @ axes.T
        effects.append(np.hstack([-own_effects @ overlap.T, own_effects]))
    best = int(np.argmax(log_factors))
    averaged = np.logaddexp.reduce(log_factors) - np.log(len(log_factors))
    return Evidence(round(float(averaged), 6), partitions, np.array(effects)[:, best])


def _curvature(cells: Sequence[Ints], sizes: Sequence[int], information: Floats) -> Floats:
    """The information that each cell of each partition shares with every other."""
    joint = cells[0]
    for each, size in zip(cells[1:], sizes[1:]):
        joint = joint * size + each
    table = summed(joint, information, int(np.prod(sizes))).reshape(sizes)
    axes, starts = list(range(len(sizes))), np.cumsum([0, *sizes])

    def margin(*kept: int) -> Floats:
        return np.asarray(table.sum(axis=tuple(axis for axis in axes if axis not in kept)))

    curvature = np.diag(np.concatenate([margin(axis) for axis in axes]))
    for first, second in combinations(axes, 2):
        one, other = (slice(starts[axis], starts[axis + 1]) for axis in (first, second))
        curvature[one, other] = margin(first, second)
        curvature[other, one] = curvature[one, other].T
    return curvature


@cache
def _shapes(size: int) -> Floats:
    """A square root of the prior's covariance: a random walk with bumps, and missing apart."""
    places = np.linspace(0, 1, size - 1)
    walk = np.minimum.outer(places, places)
    centred = walk - walk.mean(axis=0) - walk.mean(axis=1)[:, None] + walk.mean()
    covariance = np.eye(size)
    covariance[:-1, :-1] = centred + _BUMP * np.eye(size - 1)
    return np.asarray(np.linalg.cholesky(covariance))
