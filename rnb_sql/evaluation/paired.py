"""Two scores on the same rows: their differences with paired intervals, and the swap set."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from rnb_sql.errors import RnbError
from rnb_sql.evaluation.cells import CERTAIN, ratio
from rnb_sql.evaluation.design_effect import Squares, design_effect
from rnb_sql.evaluation.placements import placements
from rnb_sql.evaluation.ranking import Z_95
from rnb_sql.evaluation.results import Against, Swapped, SwapSet
from rnb_sql.evaluation.scored import Reading, Scored
from rnb_sql.sql.dialect import Sql, fill

OTHER_SCORE = "other_score"  # the column of the scored rows that they are compared with
USUAL_APPROVAL = 0.8  # for the swap set, where no threshold says how many are approved
_ROUNDING = 1e-12
_ROOM_ROUNDING = 1e-7  # of a row, after running sums over millions of weights


class _Class(NamedTuple):
    """The rows with one outcome."""

    weight: float
    squared_weight: float
    approved: float

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size."""
        return self.weight**2 / self.squared_weight


class _Moments(NamedTuple):
    """Sums for one measure. A row's gap is its term under one score less that under the other."""

    other: float  # the other score's own figure
    negative_gaps: float
    positive_gaps: float
    negative_squares: float
    positive_squares: float
    # Only with ids. A row's share is its part of the weight, and its part is that times its gap.
    share_share_by_row: float = 0.0
    share_share_by_id: float = 0.0
    share_part_by_row: float = 0.0
    share_part_by_id: float = 0.0
    part_part_by_row: float = 0.0
    part_part_by_id: float = 0.0

    def design_effect(self, mean: float, total_share: float) -> float:
        """Of the rows' distances from the mean gap."""
        shares = Squares(self.share_share_by_row, self.share_share_by_id)
        crossed = Squares(self.share_part_by_row, self.share_part_by_id)
        parts = Squares(self.part_part_by_row, self.part_part_by_id)
        residuals = Squares._make(
            part - 2 * mean * cross + mean**2 * share
            for part, cross, share in zip(parts, crossed, shares)
        )
        return design_effect(residuals, shares, total_share)


class _Difference(NamedTuple):
    other: float | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None


def compare_scores(
    scored: Scored, other: Reading, favourable: bool, approve: float | Sql = USUAL_APPROVAL
) -> Against:
    """Compare the rows' own score with their column `OTHER_SCORE`, which reads as `other` says.

    `approve` is the share of the rows to approve for the swap set, or a condition over `s` that
    as many rows meet.
    """
    is_approved = approve if isinstance(approve, Sql) else Sql("1 = 0")
    negatives, positives = classes = _classes(scored, is_approved)
    weight = negatives.weight + positives.weight
    if isinstance(approve, Sql):
        approve = (negatives.approved + positives.approved) / weight

    measures = ["auc"]
    if scored.has_probability and other.is_probability:
        measures += ["brier", "log_loss"]
    risks = {"own": scored.risk, "other": other.risk(fill("s.{}", OTHER_SCORE))}
    with placements(scored, risks) as placed:
        (row,) = scored.table.rows(
            "evaluate/paired",
            placements=placed,
            scored=scored,
            positives=positives.weight,
            negatives=negatives.weight,
            approved=approve * weight,
            favourable=favourable,
            measures=list(map(Sql, measures)),
            certain=CERTAIN,
            rounding=_ROOM_ROUNDING,
        )
    sums = map(float, row)
    swapped = [_swapped(next(sums), next(sums), weight) for _ in range(3)]
    ids_repeat = row[-1] > 1
    differences = dict.fromkeys(("brier", "log_loss"), _Difference())
    for measure in measures:
        moments = _Moments(*islice(sums, len(_Moments._fields) if scored.design.has_ids else 5))
        difference = _auc_difference if measure == "auc" else _loss_difference
        differences[measure] = difference(moments, classes, ids_repeat)

    auc, brier, log_loss = differences["auc"], differences["brier"], differences["log_loss"]
    assert auc.other is not None and auc.value is not None
    return Against(
        name=other.name,
        direction=other.direction,
        auc=auc.other,
        auc_difference=auc.value,
        low=auc.low,
        high=auc.high,
        brier=brier.other,
        brier_difference=brier.value,
        brier_low=brier.low,
        brier_high=brier.high,
        log_loss=log_loss.other,
        log_loss_difference=log_loss.value,
        log_loss_low=log_loss.low,
        log_loss_high=log_loss.high,
        swap_set=_swap_set(approve, favourable, *swapped),
    )


def _classes(scored: Scored, is_approved: Sql) -> tuple[_Class, _Class]:
    """The negatives and the positives."""
    rows = scored.table.rows("evaluate/class_sizes", scored=scored, is_approved=is_approved)
    classes = {int(y): _Class._make(map(float, sums)) for y, *sums in rows}
    if len(classes) < 2:
        raise RnbError(
            f"The rows of {scored.table.name} all have the same outcome, so they cannot tell "
            "which of two scores is better."
        )
    return classes[0], classes[1]


def _auc_difference(moments: _Moments, classes: Sequence[_Class], ids_repeat: bool) -> _Difference:
    """DeLong's paired interval, with Obuchowski's extension to ids that have several rows."""
    mean = moments.positive_gaps / classes[1].weight
    # The placement values of either class average to the AUC, so each sum counts it twice.
    other = moments.other / 2
    effect = moments.design_effect(mean, total_share=2) if ids_repeat else 1.0
    sizes = [each.effective_rows / effect for each in classes]
    if min(sizes) < 2:
        return _Difference(other, mean)
    spreads = _spreads(moments, classes, mean)
    variance = sum(spread / (size - 1) for spread, size in zip(spreads, sizes))
    return _with_interval(other, mean, variance)


def _loss_difference(moments: _Moments, classes: Sequence[_Class], ids_repeat: bool) -> _Difference:
    """The interval of a mean of paired differences, with the effective size taken in each class.

    One size for all rows would overstate the noise of a sample that was drawn by outcome.
    """
    weight = sum(each.weight for each in classes)
    mean = (moments.negative_gaps + moments.positive_gaps) / weight
    effect = moments.design_effect(mean, total_share=1) if ids_repeat else 1.0
    sizes = [each.effective_rows / effect for each in classes]
    if min(sizes) < 2:
        return _Difference(moments.other, mean)
    variance = sum(
        (each.weight / weight) ** 2 * spread / size
        for each, spread, size in zip(classes, _spreads(moments, classes, mean), sizes)
    )
    bessel_correction = sum(sizes) / (sum(sizes) - 1)
    return _with_interval(moments.other, mean, variance * bessel_correction)


def _spreads(moments: _Moments, classes: Sequence[_Class], mean: float) -> list[float]:
    """In each class, the mean squared distance of a row's gap from `mean`."""
    gaps = (moments.negative_gaps, moments.positive_gaps)
    squares = (moments.negative_squares, moments.positive_squares)
    return [
        (square - 2 * mean * gap) / each.weight + mean**2
        for each, gap, square in zip(classes, gaps, squares)
    ]


def _with_interval(other: float, mean: float, variance: float) -> _Difference:
    if variance > (_ROUNDING + 1e-7 * abs(mean)) ** 2:
        margin = Z_95 * math.sqrt(variance)
        return _Difference(other, mean, mean - margin, mean + margin)
    if abs(mean) < _ROUNDING:  # the scores agree on every row
        return _Difference(other, 0.0, 0.0, 0.0)
    return _Difference(other, mean)  # as for a perfect order, there is no spread to go by


def _swapped(weight: float, positives: float, all_weight: float) -> Swapped:
    if weight < _ROUNDING * all_weight:
        return Swapped(0.0, 0.0, None)
    return Swapped(weight, weight / all_weight, positives / weight)


def _swap_set(
    approval_rate: float, favourable: bool, both: Swapped, swap_in: Swapped, swap_out: Swapped
) -> SwapSet:
    def outcome_rate(*parts: Swapped) -> float | None:
        positives = sum(part.weight * (part.outcome_rate or 0) for part in parts)
        return ratio(positives, sum(part.weight for part in parts))

    return SwapSet(
        approval_rate=approval_rate,
        favourable=favourable,
        both=both,
        swap_in=swap_in,
        swap_out=swap_out,
        outcome_rate=outcome_rate(both, swap_in),
        other_outcome_rate=outcome_rate(both, swap_out),
    )
