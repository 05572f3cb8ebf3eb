"""The bounded sample that cuts are chosen from and that starts the weight fit. A small table is its own sample."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from rnb_sql.binning.tally import Floats, Ints, Tally, summed
from rnb_sql.errors import RnbError
from rnb_sql.fitting.columns import Column, encode, value_sql
from rnb_sql.fitting.loading import while_importing
from rnb_sql.scoring.lots import LOTS, Lots, lots_by_content, lots_by_id
from rnb_sql.scoring.outcome import Labelled, Totals

MOST_ROWS = 120_000
_MOST_CELLS = 6_000_000
_FEWEST_ROWS = 20_000


@dataclass(frozen=True)
class Sample:
    """Rows are in an order that depends on their content alone."""

    y: Ints
    weights: Floats  # in units of evidence
    unit: float  # the row weight that counts as one observation
    rows_per_count: tuple[float, float]  # how much of the table a unit of each class stands for
    keys: pa.ChunkedArray | None
    columns: dict[str, Column]
    is_whole: bool

    @property
    def table_weights(self) -> Floats:
        return np.asarray(self.weights * np.array(self.rows_per_count)[self.y])

    @cached_property
    def owners(self) -> Ints | None:
        """A number for each row's id, if any id has several rows."""
        if self.keys is None or len(self.keys.unique()) == len(self.y):
            return None
        return np.asarray(self.keys.combine_chunks().dictionary_encode("encode").indices, dtype=np.int64)

    @property
    def log_odds_shift(self) -> float:
        """How much likelier the outcome is in the sample than in the table."""
        return math.log(self.rows_per_count[0] / self.rows_per_count[1])


def draw(rows: Labelled, totals: Totals, names: Sequence[str], id: str | None) -> Sample:
    budget = max(_FEWEST_ROWS, min(MOST_ROWS, _MOST_CELLS // len(names)))
    is_whole = sum(totals.rows) <= budget
    drawn = _fetch(rows, names, id, budget + 1) if is_whole else _fetch_share(rows, totals, names, id, budget)
    y = drawn.column(0).cast(pa.int8()).to_numpy()
    if is_whole and tuple(np.bincount(y, minlength=2)) != totals.rows:
        raise changed(rows)
    weights = drawn.column(1).cast(pa.float64()).to_numpy()
    with ThreadPoolExecutor(os.cpu_count()) as workers:
        encoded = list(workers.map(encode, drawn.columns[3:], map(rows.table.stored, names)))
    content = _mixed([y, *(codes for _, codes in encoded)])
    order = np.lexsort((weights, content))
    y, unit = y[order], _evidence_unit(weights[order])
    weights = np.round(weights[order] / unit, 9)
    sampled = summed(y, weights, 2) * unit
    scale = (1.0, 1.0) if is_whole else (totals.weights[0] / sampled[0], totals.weights[1] / sampled[1])
    columns = {}
    for name, (values, codes) in zip(names, encoded):
        tally = _tally(values, codes := codes[order], y, weights, scale)
        columns[name] = Column(name, rows.table.stored(name), tally, codes, is_whole)
    return Sample(y, weights, unit, scale, drawn.column(2).take(order) if id else None, columns, is_whole)


def changed(rows: Labelled) -> RnbError:
    return RnbError(f"{rows.table.name} changed during the fit. Fit on a snapshot, or on rows fixed by --where.")


def _fetch_share(rows: Labelled, totals: Totals, names: Sequence[str], id: str | None, budget: int) -> pa.Table:
    """The rarer class gets up to a third of the sample, and never less than its share."""
    rare = min(totals.rows)
    rare_quota = min(rare, max(budget / 3, budget * rare / sum(totals.rows)))
    quotas = np.array([rare_quota, budget - rare_quota][:: 1 if totals.rows[0] == rare else -1])
    below = [math.ceil(LOTS * quota / count) for quota, count in zip(quotas, totals.rows)]

    def fetch(lots: Lots) -> pa.Table:
        return _fetch(replace(rows, table=lots.table), names, id, 2 * budget, lots, below)

    drawn = fetch(lots_by_id(rows.table, id) if id else lots_by_content(rows.table, names, copies_apart=False))
    counts = np.bincount(drawn.column(0).cast(pa.int8()).to_numpy(), minlength=2)
    # Rows that share a lot are drawn together, and where that is common the draw is lumpy.
    lumps = drawn.column(drawn.num_columns - 1).value_counts().field("counts").to_numpy() if len(drawn) else np.ones(1)
    if (np.abs(counts - quotas) > 0.1 * quotas + 5 * np.sqrt(quotas)).any() or (lumps**2).sum() > (
        24 if id else 1.5
    ) * len(drawn):
        drawn = fetch(lots_by_content(rows.table, rows.table.names, copies_apart=True))
    if len(drawn) >= 2 * budget or len(drawn.column(0).unique()) < 2:
        raise changed(rows)
    return drawn


def _fetch(
    rows: Labelled, names: Sequence[str], id: str | None, most: int, lots: Lots | None = None, below: Sequence[int] = ()
) -> pa.Table:
    values = [value_sql(rows.table, id) if id else 0, *(value_sql(rows.table, name) for name in names)]
    with rows.table.engine.in_any_order(), while_importing("pandas"):  # which pyarrow wants, to give numpy arrays
        return rows.table.arrow("sample", rows=rows, values=values, most=most, lots=lots, below=below)


def _tally(values: np.ndarray, codes: Ints, y: Ints, weights: Floats, scale: tuple[float, float]) -> Tally:
    by_class = summed(2 * codes + y, weights, 2 * len(values) + 2)
    return Tally(values, by_class[1::2], by_class[::2], scale)


def _mixed(columns: Sequence[Ints]) -> np.ndarray:
    """A 64-bit hash of each row."""
    mixed = np.zeros(len(columns[0]), dtype=np.uint64)
    for codes in columns:
        mixed = (mixed + codes.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def _evidence_unit(weights: Floats) -> float:
    """Whole weights count as repeated rows, and so do multiples of the smallest. Others keep their effective size."""
    for unit in (1.0, float(weights.min())):
        multiples = weights / unit
        if multiples.min() > 0.5 and np.abs(multiples - np.round(multiples)).max() < 1e-6:
            return unit
    return float((weights**2).sum() / weights.sum())
