"""Draw the sample, by a hash of each row or of its id."""

import math
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from rnb_sql.data.hash_buckets import BUCKETS, HashBuckets, buckets_by_content, buckets_by_id
from rnb_sql.data.ids import id_value
from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.fitting.amounts import DISTRIBUTIONS_WITH_ZEROS, of_amounts
from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.columns import Column, encode, value_sql
from rnb_sql.fitting.family import BINOMIAL, Multinomial
from rnb_sql.fitting.loading import while_loading_libraries
from rnb_sql.fitting.sample import Sample, changed, tally_of
from rnb_sql.fitting.sample_size import effective_size, sampling_efficiency, steady, worth_of_rows
from rnb_sql.fitting.scans import MAX_DRAWS, ScanBudget, max_feature_scans
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.derived import in_calendar
from rnb_sql.sql.dialect import Sql

MAX_ROWS = 120_000
_MAX_CELLS = 6_000_000
_MIN_ROWS = 20_000
_ROWS_FOR_THREADS = 30_000  # with fewer, threads mostly wait for each other
_FEW_ROWS = 100.0  # that a stratum gets, so that it is sure to be drawn
# How many rows a drawn row may share its hash bucket with, on average, before the draw is lumpy
_MAX_LUMP_OF_IDS = 24
_MAX_LUMP_OF_COPIES = 1.5
_OUTCOME, _WEIGHT, _ID, _FIRST_VALUE = range(4)  # places among the columns that are fetched


def is_always_whole(rows: int) -> bool:
    """Whether a table of so many rows is its own sample, however wide it is."""
    return rows <= _MIN_ROWS


class Sampler:
    """Draws a sample of the rows, in at most `MAX_DRAWS` scans however often it is asked."""

    def __init__(
        self,
        rows: Labelled,
        totals: Totals,
        names: Sequence[str],
        plain: bool,
        texts: Mapping[str, Sql] | None = None,
    ) -> None:
        """With `plain`, the counts keep the classes in the population's proportions, as a weighted
        regression does. `texts` has the SQL for any columns that are read in their own way."""
        self._texts = texts or {}
        self._rows, self._totals, self._names, self._plain = rows, totals, names, plain
        cells = len(names) * max(len(rows.outcome.classes) // 2, 1)
        self._size = max(_MIN_ROWS, min(MAX_ROWS, _MAX_CELLS // cells))
        self._is_whole = sum(totals.rows) <= self._size
        self._budget = ScanBudget(max_feature_scans(len(names)))
        self._draws = 0
        self._dates: dict[str, Sql] = {}

    def also_fetch_dates(self, names: Sequence[str]) -> None:
        """For `Sample.dates`. They change neither which rows are drawn nor how many."""
        table = self._rows.table
        self._dates = {
            name: in_calendar(table.dialect.epoch_seconds(table.ref(name))) for name in names
        }

    def draw(self, id: str | None) -> Sample:
        """The rows of an id are drawn together, unless that makes the draw lumpy."""
        if self._is_whole:
            self._drawn = self._fetch(id)
            if self._sizes(self._drawn).tolist() != list(self._totals.rows):
                raise changed(self._rows)
            return self._sample(id)
        table = self._rows.table
        if id:
            buckets = buckets_by_id(table, id)
        else:
            buckets = buckets_by_content(table, self._names, copies_apart=False)
        self._drawn = self._fetch(id, buckets)
        if self._is_lumpy(self._drawn, id):
            self._drawn = self._fetch(
                id, buckets_by_content(table, table.raw_names, copies_apart=True)
            )
        lacks_stratum = ((self._sizes(self._drawn) == 0) & (self._quotas > 0)).any()
        if len(self._drawn) >= 2 * self._size or lacks_stratum:
            raise changed(self._rows)
        return self._sample(id)

    def redraw(self, key: str) -> Sample:
        """After a draw without an id, which showed this sampled column to be a key that repeats."""
        if not self._is_whole and self._draws < MAX_DRAWS:
            by_key = self._fetch(key, buckets_by_id(self._rows.table, key))
            if not self._is_lumpy(by_key, key):
                self._drawn = by_key
                return self._sample(key)
        values, codes = encode(
            self._drawn.column(_FIRST_VALUE + self._names.index(key)),
            self._rows.table.column_type(key),
        )
        ids = pa.array(codes, mask=codes == len(values))
        self._drawn = self._drawn.set_column(_ID, "id", ids)
        return self._sample(key)

    @cached_property
    def _quotas(self) -> Floats:
        """Each stratum gets at least its share of the sample, and a rare one more.

        That is up to a third for the rarer of two classes.
        """
        rows = np.array(self._totals.rows, dtype=np.float64)
        floors = np.full(len(rows), self._size / (1.5 * len(rows)))
        if distribution := self._rows.outcome.distribution:
            # Rows above 0 get only a tenth, since the zeros that they displace must be weighted up.
            has_zeros = distribution in DISTRIBUTIONS_WITH_ZEROS
            floors = np.array([_FEW_ROWS, self._size / 10 if has_zeros else _FEW_ROWS])
        is_rare = self._size * rows / rows.sum() < floors
        quotas = np.minimum(rows, floors) * is_rare
        shares_of_rest = rows * ~is_rare / rows[~is_rare].sum()
        return np.asarray(quotas + (self._size - quotas.sum()) * shares_of_rest)

    def _strata(self, drawn: pa.Table) -> Ints:
        outcomes = drawn.column(_OUTCOME)
        if self._rows.outcome.distribution:
            return (_floats(outcomes) > 0).astype(np.int8)
        return np.asarray(outcomes.cast(pa.int8()).to_numpy())

    def _sizes(self, drawn: pa.Table) -> Ints:
        return np.bincount(self._strata(drawn), minlength=len(self._totals.rows))

    def _is_lumpy(self, drawn: pa.Table, id: str | None) -> bool:
        """Rows that share a hash bucket are drawn together, which matters where that is common."""
        allowance = 0.1 * self._quotas + 5 * np.sqrt(self._quotas)
        if not len(drawn) or (np.abs(self._sizes(drawn) - self._quotas) > allowance).any():
            return True
        lumps = drawn.columns[-1].value_counts().field("counts").to_numpy()
        return bool(
            (lumps**2).sum() / len(drawn) > (_MAX_LUMP_OF_IDS if id else _MAX_LUMP_OF_COPIES)
        )

    @property
    def _extras(self) -> dict[str, Sql]:
        rows = self._rows
        extras = {
            "frequency": rows.frequency,
            "exposure": rows.exposure,
            "periods": rows.periods_at_risk,
        }
        return {name: value for name, value in extras.items() if value}

    def _fetch(self, id: str | None, buckets: HashBuckets | None = None) -> pa.Table:
        """The outcome, weight, id, columns, `_extras` and dates, and the key of any hash bucket."""
        rows, below, max_rows = self._rows, [], self._size + 1
        if buckets:
            rows, max_rows = replace(rows, table=buckets.table), 2 * self._size
            below = [
                math.ceil(BUCKETS * quota / max(count, 1))
                for quota, count in zip(self._quotas, self._totals.rows)
            ]
        values = [
            id_value(rows.table, id) if id else 0,
            *(self._texts.get(name) or value_sql(rows.table, name) for name in self._names),
            *self._extras.values(),
            *self._dates.values(),
        ]
        self._draws += 1
        self._budget.spend()
        with rows.table.engine.in_any_order(), while_loading_libraries():
            return rows.table.arrow(
                "fit/sample",
                rows=rows,
                values=values,
                max_rows=max_rows,
                buckets=buckets,
                below=below,
            )

    def _sample(self, id: str | None) -> Sample:
        """What was drawn, in an order that its content settles, with what each row is worth."""
        drawn, names, totals, table = self._drawn, self._names, self._totals, self._rows.table
        encoded = _encoded(drawn.columns[_FIRST_VALUE:], list(map(table.column_type, names)))
        strata, row_weights = self._strata(drawn), _floats(drawn.column(_WEIGHT))
        others = map(_floats, drawn.columns[_FIRST_VALUE + len(names) :])
        extras = dict(zip(self._extras, others))
        dates = dict(zip(self._dates, others))
        if self._rows.outcome.distribution:
            extras["amount"] = _floats(drawn.column(_OUTCOME))
        content = _mixed([strata, *(codes for _, codes in encoded)])
        order = np.lexsort((*dates.values(), *extras.values(), row_weights, content))
        strata, row_weights = strata[order], row_weights[order]
        extras = {name: values[order] for name, values in extras.items()}

        classes = len(self._rows.outcome.classes)
        by_class = not self._rows.outcome.distribution and all(totals.rows)
        efficiency = 1.0
        if self._rows.outcome.distribution in DISTRIBUTIONS_WITH_ZEROS:
            efficiency = sampling_efficiency(totals, self._rows.outcome)
        worth = worth_of_rows(
            strata, row_weights, totals, self._is_whole, by_class, self._plain, efficiency
        )
        family = Multinomial(classes) if classes else BINOMIAL
        sample = Sample(
            y=strata,
            strata=strata,
            family=family,
            marginal_family=family,
            row_weights=row_weights,
            observations=worth.observations,
            frequencies=extras.get("frequency", np.ones(len(strata))),
            observation_weight=worth.observation_weight,
            expansion=worth.population / worth.observation_weight,
            table_weights=worth.table_weights,
            ids=_repeated_ids(drawn.column(_ID).take(order)) if id else None,
            id_observations=None,
            id_growth=1.0,
            columns={},
            is_whole=self._is_whole,
            budget=self._budget,
            periods_at_risk=extras["periods"].astype(np.int32) if "periods" in extras else None,
            dates={name: seconds[order] for name, seconds in dates.items()},
        )
        population = worth.population
        if self._rows.outcome.distribution:
            sample = of_amounts(
                sample, extras["amount"], extras.get("exposure"), self._rows, totals
            )
            population = sample.expansion * sample.observation_weight

        columns = {}
        for name, (values, unordered) in zip(names, encoded):
            codes = unordered[order]
            tally = tally_of(values, codes, sample, population)
            unit = table.units.get(table.actual(name))
            columns[name] = Column(
                name, table.column_type(name), tally, codes, self._is_whole, unit
            )
        return self._with_id_sizes(replace(sample, columns=columns), id)

    def _with_id_sizes(self, sample: Sample, id: str | None) -> Sample:
        if not id or sample.ids is None:
            return sample
        id_weights = summed(sample.ids, sample.row_weights, 0)
        squared_id_weights = _squared_id_weights(self._rows, id, id_weights, self._is_whole)
        rows_per_id = squared_id_weights / sum(self._totals.squared_weights)
        return replace(
            sample,
            id_observations=float(steady(effective_size(self._totals) / rows_per_id)),
            id_growth=1.0 if self._is_whole else _id_growth(rows_per_id, sample.ids, sample),
        )


def _encoded(
    columns: Sequence[pa.ChunkedArray], column_types: Sequence[ColumnType]
) -> list[tuple[np.ndarray, Ints]]:
    """The first columns, one for each type. Long ones are sorted side by side."""
    if len(columns[0]) < _ROWS_FOR_THREADS:
        return list(map(encode, columns, column_types))
    with ThreadPoolExecutor(os.cpu_count()) as workers:
        return list(workers.map(encode, columns, column_types))


def _floats(cells: pa.ChunkedArray) -> Floats:
    return np.asarray(cells.cast(pa.float64()).to_numpy())


def _id_growth(rows_per_id: float, ids: Ints, sample: Sample) -> float:
    """The rarer class is drawn more densely, and has the larger residuals, which is what design
    effects sum."""
    sizes = sample.observations / sample.exposures
    if sample.family is BINOMIAL:
        sizes = sizes * np.abs(sample.y - sample.overall_mean)
    sampled_per_id = (summed(ids, sizes, 0) ** 2).sum() / (sizes**2 / sample.frequencies).sum()
    return float(steady(max((rows_per_id - 1) / max(sampled_per_id - 1, 1e-9), 1.0)))


def _repeated_ids(keys: pa.ChunkedArray) -> Ints | None:
    """Ids are numbered in the order of their first rows. A row without an id has one of its own."""
    encoded = keys.combine_chunks().dictionary_encode()
    if len(encoded.dictionary) + keys.null_count == len(keys):
        return None
    ids: Ints = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
    ids[ids < 0] = len(encoded.dictionary) + np.arange(keys.null_count)
    return ids


def _squared_id_weights(rows: Labelled, id: str, in_sample: Floats, is_whole: bool) -> float:
    """The sum over the table's ids of their squared weight."""
    if is_whole:
        return float(in_sample @ in_sample)
    ((squared_total,),) = rows.table.rows("fit/id_totals", rows=rows, key=id_value(rows.table, id))
    return float(squared_total)


def _mixed(columns: Sequence[Ints]) -> np.ndarray:
    """A 64-bit hash of each row."""
    mixed = np.zeros(len(columns[0]), dtype=np.uint64)
    for codes in columns:
        mixed = (mixed + codes.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed
