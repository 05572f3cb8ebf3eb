"""The rows in order of risk, which gives AUC, Gini, concordance and bands of equal size.

All three figures count pairs of a positive and a negative that are in the right order. They differ
in how much of a positive and of a negative each row is.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rnb_sql.evaluation.cells import ratio
from rnb_sql.evaluation.outcomes.predicted import Predicted
from rnb_sql.evaluation.outcomes.results import PredictionBand
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import chunks

_BANDS = 10


class Ordering(NamedTuple):
    """What to order the rows by, and what to count. The expressions are over `s`."""

    risks: Sequence[Sql]  # the rows are put in the order of each
    # Given a risk's number from 1, any number of (positive, negative) pairs of a row's amounts
    contrasts: Callable[[Sql], Sequence[tuple[Sql, Sql]]]
    size: Sql = Sql("1")  # the bands have equal shares of it
    prediction: Sql | None = None  # what the bands show, if that is not the risk itself


class Contrast(NamedTuple):
    """The sums from which one share of pairs in the right order follows."""

    positives: float
    negatives: float
    ordered_pairs: float  # of a positive here and a lower negative, a tie counting half


class _Band(NamedTuple):
    low: float
    high: float
    size: float
    predicted: float  # times the size
    contrasts: Sequence[Contrast]


@dataclass(frozen=True)
class Ordered:
    """Some rows in the order of one risk."""

    parts: Sequence[_Band]  # highest first

    @property
    def contrasts(self) -> list[Contrast]:
        """Over all the bands."""
        by_contrast = zip(*(band.contrasts for band in self.parts))
        return [Contrast._make(map(math.fsum, zip(*bands))) for bands in by_contrast]

    @property
    def concordance(self) -> float | None:
        """The share of the pairs that are in the right order."""
        contrasts = self.contrasts
        pairs = math.fsum(each.positives * each.negatives for each in contrasts)
        return ratio(math.fsum(each.ordered_pairs for each in contrasts), pairs)

    def bands(
        self, observed: Callable[[Sequence[Contrast]], float | None], has_lift: bool = True
    ) -> tuple[PredictionBand, ...]:
        """`observed` works out what the prediction stands for from some rows' contrasts."""
        overall = observed(self.contrasts)
        bands = []
        for band in self.parts:
            value = observed(band.contrasts)
            lift = value / overall if has_lift and overall and value is not None else None
            mean = band.predicted / band.size
            bands.append(PredictionBand(band.low, band.high, band.size, mean, value, lift))
        return tuple(bands)


def put_in_order(
    predicted: Predicted, ordering: Ordering, by_group: bool
) -> dict[int, list[Ordered]]:
    """For each group's code, or else for 0, the rows in the order of each risk."""
    found = predicted.table.rows(
        "evaluate/ordered_bands",
        predicted=predicted,
        ordering=ordering,
        by_group=by_group,
        bands=_BANDS,
    )
    bands: dict[int, list[list[_Band]]] = {}
    for code, number, _, *sums in sorted(found, key=lambda row: -row[2]):
        low, high, size, prediction, *counts = map(float, sums)
        contrasts = list(map(Contrast._make, chunks(counts, len(Contrast._fields))))
        by_risk = bands.setdefault(int(code), [[] for _ in ordering.risks])
        by_risk[int(number) - 1].append(_Band(low, high, size, prediction, contrasts))
    return {code: list(map(Ordered, by_risk)) for code, by_risk in bands.items()}
