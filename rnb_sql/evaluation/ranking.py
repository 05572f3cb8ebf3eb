"""The figures that need the rows in order: AUC, KS, the ROC curve and bands of equal size."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import NamedTuple, cast

from rnb_sql.evaluation.cells import Cells, ratio
from rnb_sql.evaluation.design_effect import Squares, design_effect
from rnb_sql.evaluation.placements import placements
from rnb_sql.evaluation.results import Band
from rnb_sql.evaluation.scored import Scored
from rnb_sql.sql.dialect import fill

Z_95 = 1.959964
_SLICES = 100
_BANDS = 10
_ROUNDING = 1e-14


class NearTies(NamedTuple):
    """How a large table's closest probabilities are ranked as ties, to spare a sort of all rows.

    The slices and the KS distance stay exact, and the AUC is within the tolerance.
    """

    min_rows: int = 1_000_000  # for each part, on average
    spans_per_log_unit: int = 2**15
    auc_tolerance: float = 1e-5  # if every tie erred the same way. It is usually under 1e-7.


_NEAR_TIES = NearTies()


class Slice(NamedTuple):
    """About a hundredth of the rows. Tied rows are never parted."""

    place: float
    low: float
    high: float
    positives: float
    negatives: float
    total: float  # of the ranked value
    ordered_pairs: float  # of a positive here and a lower negative, a tie counting half
    separation: float
    positive_squares: float  # each positive's count of lower negatives, squared
    negative_squares: float  # each negative's count of lower positives, squared


@dataclass(frozen=True)
class Ranking:
    """Some rows in order of risk."""

    slices: Sequence[Slice] = ()  # highest first
    design_effect: float = 1.0  # on the AUC, of rows that share an id

    @property
    def _classes(self) -> tuple[float, float]:
        """The weight of the negatives and of the positives."""
        negatives = math.fsum(each.negatives for each in self.slices)
        positives = math.fsum(each.positives for each in self.slices)
        return negatives, positives

    @property
    def auc(self) -> float | None:
        """The chance that a positive is ranked above a negative, a tie counting half."""
        return ratio(
            math.fsum(each.ordered_pairs for each in self.slices), math.prod(self._classes)
        )

    def auc_interval(
        self, negative_rows: float, positive_rows: float
    ) -> tuple[float | None, float | None]:
        """DeLong's, given each class's effective number of rows. A perfect order has none."""
        negatives, positives = self._classes
        negatives_seen, positives_seen = (
            negative_rows / self.design_effect,
            positive_rows / self.design_effect,
        )
        if (auc := self.auc) is None or min(negatives_seen, positives_seen) < 2:
            return None, None
        among_positives = (
            math.fsum(each.positive_squares for each in self.slices) / positives / negatives**2
        )
        among_negatives = (
            math.fsum(each.negative_squares for each in self.slices) / negatives / positives**2
        )
        variance = (among_positives - auc**2) / (positives_seen - 1)
        variance += (among_negatives - (1 - auc) ** 2) / (negatives_seen - 1)
        if variance < _ROUNDING:
            return None, None
        margin = Z_95 * math.sqrt(variance)
        return max(auc - margin, 0.0), min(auc + margin, 1.0)

    @property
    def ks(self) -> float | None:
        """The Kolmogorov-Smirnov distance between the two classes."""
        return ratio(
            max((each.separation for each in self.slices), default=0), math.prod(self._classes)
        )

    @property
    def roc(self) -> tuple[tuple[float, float], ...]:
        """The false and the true positive rate after each slice."""
        negatives, positives = self._classes
        if not negatives or not positives:
            return ()
        false = accumulate((each.negatives for each in self.slices), initial=0.0)
        true = accumulate((each.positives for each in self.slices), initial=0.0)
        return tuple((across / negatives, up / positives) for across, up in zip(false, true))

    def bands(self, score_at: Callable[[float], float | None]) -> tuple[Band, ...]:
        """Tenths of the rows, highest first. `score_at` turns a risk into a score."""
        negatives, positives = self._classes
        bands, reached, captured = [], 0.0, 0.0
        for _, members in groupby(self.slices, lambda each: each.place * _BANDS // _SLICES):
            slices = list(members)
            band_positives = sum(each.positives for each in slices)
            weight = band_positives + sum(each.negatives for each in slices)
            reached, captured = reached + weight, captured + band_positives
            ends = [score_at(slices[-1].low), score_at(slices[0].high)]
            low_score, high_score = (
                sorted(cast(list[float], ends)) if None not in ends else (None, None)
            )
            bands.append(
                Band(
                    low=slices[-1].low,
                    high=slices[0].high,
                    low_score=low_score,
                    high_score=high_score,
                    weight=weight,
                    mean=sum(each.total for each in slices) / weight,
                    outcome_rate=band_positives / weight,
                    lift=ratio(band_positives / weight, positives / (positives + negatives)),
                    cumulative_share=reached / (positives + negatives),
                    captured=ratio(captured, positives),
                )
            )
        return tuple(bands)


def rank(scored: Scored, parts: Mapping[int, Cells], stride: int) -> dict[int, Ranking]:
    """Rank within each part, which holds the `stride` group codes from its own up."""
    totals = [
        (code, cells.having(y=1).weight, cells.having(y=0).weight)
        for code, cells in parts.items()
        if cells.labelled.cells
    ]
    slices: dict[int, list[Slice]] = {code: [] for code in parts}
    if totals:
        for code, *figures in scored.table.rows(
            "evaluate/ranks",
            scored=scored,
            totals=totals,
            stride=stride,
            parted=len(parts) > 1,
            slices=_SLICES,
            near_ties=_near_ties(scored, parts),
        ):
            slices[int(code)].append(Slice._make(map(float, figures)))
    rankings = {
        code: Ranking(sorted(group_slices, reverse=True)) for code, group_slices in slices.items()
    }
    with_auc = [
        (code, *classes, auc)
        for code, *classes in totals
        if (auc := rankings[code].auc) is not None
    ]
    if with_auc and any(cells.id_pairs for cells in parts.values()):
        for code, effect in _design_effects(scored, with_auc, stride).items():
            rankings[code] = replace(rankings[code], design_effect=effect)
    return rankings


def _near_ties(scored: Scored, parts: Mapping[int, Cells]) -> NearTies | None:
    """They take a second pass over the rows, which is cheap only where DuckDB holds them."""
    rows = sum(cells.labelled.sum("rows") for cells in parts.values())
    # A table of counts stands for many rows, but has few to sort.
    is_large = rows >= _NEAR_TIES.min_rows * len(parts) and not scored.design.repeated
    is_held = scored.is_held and scored.table.engine.has_cheap_snapshots
    return _NEAR_TIES if is_large and is_held and scored.has_probability else None


def _design_effects(
    scored: Scored, totals: Sequence[tuple[float, ...]], stride: int
) -> dict[int, float]:
    """Obuchowski's extension of DeLong's variance, in which an id may have rows in both classes."""
    part = fill("s.grp - {}", scored.table.dialect.modulo("s.grp", stride))
    with placements(scored, {"own": scored.risk}, part) as placed:
        sums_by_part = scored.table.rows("evaluate/id_ranks", placements=placed, totals=totals)
    effects = {}
    for code, *sums in sums_by_part:
        influence, shares = Squares._make(map(float, sums[:2])), Squares._make(map(float, sums[2:]))
        # Each class's shares add up to 1.
        effects[int(code)] = design_effect(influence, shares, total_weight=2)
    return effects
