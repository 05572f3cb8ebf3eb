"""Means and ratios of sums, with standard errors that allow for weights, frequencies and ids."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rnb_sql.evaluation.cells import SIZE_DECIMALS
from rnb_sql.evaluation.design_effect import Squares, design_effect
from rnb_sql.evaluation.outcomes.predicted import Predicted
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import chunks

_SUMS = 8  # that the query gives for each ratio
_ROUNDING = 1e-13  # of a sum of squares from which another was taken


class Ratio(NamedTuple):
    """The weighted sum of one expression over `s`, over that of another. By default, a mean."""

    top: Sql
    bottom: Sql = Sql("1")


class Measured(NamedTuple):
    """A ratio, and how sure it is."""

    value: float
    standard_error: float | None  # None on fewer than 2 observations
    observations: float  # the effective sample size


@dataclass(frozen=True)
class GroupRatios:
    """The size of one group, and each ratio that was asked for."""

    rows: int
    weight: float
    measured: Mapping[str, Measured]


def measure_ratios(
    predicted: Predicted, ratios: Mapping[str, Ratio], by_group: bool
) -> dict[int, GroupRatios]:
    """For each group's code, or else for 0. Every bottom must be above 0."""
    found = predicted.table.rows(
        "evaluate/ratios", predicted=predicted, ratios=list(ratios.values()), by_group=by_group
    )
    ids_repeat = any(most_id_rows > 1 for _, _, _, most_id_rows, *_ in found)
    groups = {}
    for code, rows, weight, _, *sums in sorted(found):
        by_ratio = chunks([float(each) for each in sums], _SUMS)
        measured = {name: _measured(ids_repeat, *each) for name, each in zip(ratios, by_ratio)}
        groups[int(code)] = GroupRatios(round(rows), float(weight), measured)
    predicted.grouping.require_known(groups if by_group else ())
    return groups


def _measured(ids_repeat: bool, top: float, bottom: float, *products: float) -> Measured:
    """The delta method, in which a row's residual is its top less the ratio times its bottom."""
    value = top / bottom
    tops, crossed, bottoms = map(Squares._make, chunks(products, 2))
    squares = []
    for top_square, cross, bottom_square in zip(tops, crossed, bottoms):
        square = top_square - 2 * value * cross + value**2 * bottom_square
        squares.append(square if square > _ROUNDING * top_square else 0.0)
    residuals = Squares._make(squares)
    effect = design_effect(residuals, bottoms, bottom) if ids_repeat else 1.0
    observations = round(bottom**2 / bottoms.by_row / effect, SIZE_DECIMALS)
    if observations < 2:
        return Measured(value, None, observations)
    bessel_correction = observations / (observations - 1)
    variance = residuals.by_row * effect * bessel_correction / bottom**2
    return Measured(value, math.sqrt(variance), observations)
