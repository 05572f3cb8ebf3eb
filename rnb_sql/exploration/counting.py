"""The rows in every bin of every column, in each period, from one scan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from rnb_sql.data.ids import id_value
from rnb_sql.drift.periods import ALL_ROWS, Period, in_time_order
from rnb_sql.engines.engine import Row
from rnb_sql.exploration.results import Bin
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.counts import Packing
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.sample import changed
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.binning import Binning
from rnb_sql.sql.dialect import Sql

# Each period has its own cells, so fewer columns are packed into a code, as if for so many periods.
_PLANNED_PERIODS = {"year": 5, "quarter": 12, "month": 24, "day": 365, "value": 100}


@dataclass(frozen=True)
class Counts:
    """Of one column. The last axes of `sums` are the bins, and the five sums of the query."""

    sums: Floats

    @property
    def rows(self) -> Floats:
        """In each bin, each counted as often as its frequency says."""
        return self.sums[..., 0]

    @property
    def weights(self) -> Floats:
        """In each bin, of the negatives and of the positives."""
        return self.sums[..., 1:3]

    @property
    def squared_weights(self) -> Floats:
        """Likewise."""
        return self.sums[..., 3:5]

    def total(self) -> "Counts":
        """Over all periods, which are the first axis."""
        return Counts(self.sums.sum(axis=0))

    def bins(
        self, labels: Sequence[str], evidence: Sequence[float | None], shown: Sequence[int]
    ) -> tuple[Bin, ...]:
        """The `shown` bins as results. The counts are of one period, or of all together."""
        rows, weights, total = self.rows.tolist(), self.weights.tolist(), float(self.weights.sum())
        bins = []
        for place in shown:
            negatives, positives = weights[place]
            size = negatives + positives
            bins.append(
                Bin(
                    label=labels[place],
                    rows=round(rows[place]),
                    positives=positives,
                    negatives=negatives,
                    share=size / total,
                    outcome_rate=positives / size if size else None,
                    weight_of_evidence=evidence[place],
                )
            )
        return tuple(bins)


def count_bins(
    problem: Problem, features: Sequence[Sequence[Binning]], period: Period | None
) -> tuple[list[str], list[Counts]]:
    """The periods in time order, and each feature's counts by period.

    Without a period, all rows are one.
    """
    rows = problem.rows
    is_weighted = rows.weight != rows.frequency
    names, by_feature = sums_by_period(
        problem,
        features,
        period,
        "explore/bin_sums",
        {"y": rows.y, "copies": rows.frequency, "w": rows.weight if is_weighted else None},
    )
    counts = [_counts(sums, is_weighted) for sums in by_feature]
    if not np.allclose(counts[0].weights.sum(axis=(0, 1)), problem.totals.weights, rtol=1e-9):
        raise changed(rows)
    return names, counts


def sums_by_period(
    problem: Problem,
    features: Sequence[Sequence[Binning]],
    period: Period | None,
    template: str,
    expressions: Mapping[str, Sql | None],
    **context: object,
) -> tuple[list[str], list[Floats]]:
    """The periods in time order, and each feature's sums by period and bin.

    The template sums the coded rows, which carry the `expressions` that are not None.
    """
    table, all_rows = problem.rows.table, sum(problem.totals.rows)
    periods = _PLANNED_PERIODS[period.every] if period else 1
    packing = Packing.of(features, table, all_rows / periods)
    carried = {**expressions, "span": period.label(table) if period else None}
    extra = [(expression, alias) for alias, expression in carried.items() if expression]
    # Where the fit's terms come first, the sample says which of their bins to test for first.
    likely = [
        np.bincount(term.bins, minlength=term.size).astype(np.float64)
        for term, _ in takewhile(_is_feature, zip(problem.terms, features))
    ]
    cells = table.rows(
        template,
        coded=packing.coded_query(table, extra, likely),
        codes=len(packing.packs),
        carried=[Sql(alias) for _, alias in extra],
        **context,
    )
    by_period: dict[str, list[Row]] = defaultdict(list)
    for cell in cells:
        by_period[cell[-1] if period else ALL_ROWS].append(cell[:-1] if period else cell)
    if not by_period:
        raise changed(problem.rows)
    names = in_time_order(by_period)
    by_feature = zip(*(packing.by_bin(by_period[name]) for name in names))
    return names, [np.array(sums) for sums in by_feature]


def _is_feature(pair: tuple[Term, Sequence[Binning]]) -> bool:
    term, binnings = pair
    return term.binnings == tuple(binnings)


def _counts(sums: Floats, is_weighted: bool) -> Counts:
    """Without sampling weights, the query sums only the rows and the positives."""
    if is_weighted:
        return Counts(sums)
    rows, positives = sums[..., 0], sums[..., 1]
    negatives = rows - positives
    return Counts(np.stack([rows, negatives, positives, negatives, positives], axis=-1))


def rows_per_id_by_period(problem: Problem, period: Period, names: Sequence[str]) -> Floats:
    """How many of a period's observations an id holds. It takes a scan only if ids repeat."""
    rows = problem.rows
    if rows.id is None or problem.sample.ids is None:
        return np.ones(len(names))
    key, span = id_value(rows.table, rows.id), period.label(rows.table)
    ratios = rows.table.rows("explore/rows_per_id", rows=rows, key=key, span=span)
    ratio_of = {name: float(ratio) for name, ratio in ratios}
    if ratio_of.keys() != set(names):
        raise changed(rows)
    return np.array([ratio_of[name] for name in names])
