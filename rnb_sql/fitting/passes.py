"""The aggregate queries over all rows: the counts, and the residuals of a model."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.engine import Row
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.counts import Packing
from rnb_sql.fitting.design import Intercept
from rnb_sql.fitting.family import BINOMIAL, LARGEST_LOG_MEAN, Family, Tweedie
from rnb_sql.fitting.outcome_sums import amounts_to_sum, family_sums, in_observations
from rnb_sql.fitting.sample import Sample, changed
from rnb_sql.fitting.scans import ScanBudget
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.words.moves import moved_rows
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.expressions import chunks, pick, total
from rnb_sql.sql.templates import render, subquery

_MAX_COPY_PASSES = 30  # over a local copy, which nobody is billed for
# By the name of the sum: for each term, an array with a row for each amount and a column for each
# bin
_Sums = dict[str, list[Floats]]


class Predictor(NamedTuple):
    """A model's linear predictor, as an intercept and an effect for each bin of each term."""

    intercept: Intercept
    effects: Sequence[Floats]
    # The intercept that restores the weighted outcome rate, if the fit counts the classes in other
    # proportions
    population_intercept: float | None = None


@dataclass(frozen=True)
class Residuals:
    """How a model fits all rows.

    Each list has an array for each of the model's effects, of sums by bin, in observations.
    """

    predictor: Predictor
    by_bin: list[Floats]  # the gradient of the log likelihood
    information: list[Floats]  # empty unless the pass was asked for it
    # Under the rows' own weights and the population's intercept, if it has one
    in_population: float


class Counted(NamedTuple):
    """Each list has an array for each term, with a row for each bin."""

    sums: list[Floats]  # the family's, in observations
    # The row weight of the negatives and of the positives, where the sums do not give it
    rows: list[Floats] | None
    residuals: Residuals | None


@dataclass(frozen=True)
class Passes:
    """Each method makes one pass over all rows."""

    rows: Labelled
    totals: Totals
    observation_weight: Floats  # in each stratum
    family: Family
    packing: Packing
    coded: Sql
    budget: ScanBudget
    moves: pa.Table | None = None  # coded rows whose sums are added, as words/moves.py explains

    def counts(self) -> list[Floats]:
        """For each term, the family's sums in each bin."""
        return self.count().sums

    def count(self, predictor: Predictor | None = None) -> Counted:
        """The counts and, if a model is given, how it fits."""
        wanted = ["outcomes", *(["residuals"] if predictor else [])]
        if predictor and self.family is not BINOMIAL:  # for adjusting the evidence
            wanted.append("information")
        if self.rows.outcome.distribution or self.rows.periods_at_risk:
            wanted.append("people")
        sums = self._sums(wanted, predictor)
        counts = [
            family_sums(self.rows, weights, list(amounts))
            for (weights,), amounts in zip(sums["rows"], sums["outcomes"])
        ]
        rows = self._rows_by_stratum(sums)
        if not np.allclose((rows or counts)[0].sum(axis=0), self.totals.weights, rtol=1e-9):
            raise changed(self.rows)
        observations = [in_observations(each, self.observation_weight) for each in counts]
        return Counted(observations, rows, predictor and self._residuals(sums, predictor))

    def residuals(self, predictor: Predictor) -> Residuals:
        """How this model fits, with the information in each bin."""
        wanted = ["residuals", *(["information"] if self.family.predictors == 1 else [])]
        return self._residuals(self._sums(wanted, predictor), predictor)

    def _rows_by_stratum(self, sums: _Sums) -> list[Floats] | None:
        """`people` counts those in their first period at risk, or else those above 0."""
        if "people" not in sums:
            return None
        everyone, positives = sums["rows"], sums["people"]
        if self.rows.periods_at_risk:
            everyone, positives = sums["people"], sums["outcomes"]
        return [
            np.column_stack([np.maximum(weights - part, 0), part])
            for (weights,), (part,) in zip(everyone, positives)
        ]

    def _residuals(self, sums: _Sums, predictor: Predictor) -> Residuals:
        all_rows = sum((self.totals.at_risk or self.totals).weights)
        if not np.isclose(sums["rows"][0].sum(), all_rows, rtol=1e-9, atol=0):
            raise changed(self.rows)
        unit = self.observation_weight[0]
        if isinstance(self.family, Tweedie):
            unit *= self.family.dispersion
        residuals = sums["residuals"]
        # A row's residuals add up to 0, which gives the first class's
        if self.family.predictors > 1:
            residuals = [np.vstack([-later.sum(axis=0), later]) for later in residuals]

        def by_effect(by_term: list[Floats]) -> list[Floats]:
            return [of_term / unit for of_class in zip(*by_term) for of_term in of_class]

        population = sums.get("population_residuals")
        return Residuals(
            predictor,
            by_bin=by_effect(residuals),
            information=by_effect(sums.get("information", [])),
            in_population=float(population[0].sum()) if population else 0.0,
        )

    def _sums(self, wanted: list[str], predictor: Predictor | None = None) -> _Sums:
        population_shift = 0.0
        if predictor and predictor.population_intercept is not None:
            wanted = [*wanted, "population_residuals"]
            population_shift = predictor.population_intercept - float(predictor.intercept)
        outcomes = [Sql("y")] if self.rows.periods_at_risk else amounts_to_sum(self.rows)
        self.budget.spend()

        def cells_of(passes: "Passes") -> list[Row]:
            return passes.rows.table.rows(
                "fit/fit_sums",
                coded=passes._at_risk(),
                codes=len(passes.packing.packs),
                rows=passes.rows,
                family=passes.family,
                wanted=wanted,
                outcomes=outcomes,
                predictors=passes._linear_predictors(predictor) if predictor else [],
                largest_log_mean=LARGEST_LOG_MEAN,
                positive_factor=float(passes.observation_weight[0] / passes.observation_weight[1]),
                population_shift=population_shift,
            )

        cells = cells_of(self)
        if not cells:
            raise changed(self.rows)
        if self.moves is not None:
            with self._over_moves() as moves:
                cells = [*cells, *cells_of(moves)]
        names = ["rows", *wanted]
        widths = {  # how many columns a sum has, where that may be more than one
            "outcomes": len(outcomes),
            "residuals": self.family.freedom,
            "information": self.family.predictors,
        }
        ends = np.cumsum([widths.get(name, 1) for name in names])
        by_term = [np.split(sums.T, ends[:-1]) for sums in self.packing.by_bin(cells)]
        return {name: [parts[place] for parts in by_term] for place, name in enumerate(names)}

    @contextmanager
    def _over_moves(self) -> Iterator["Passes"]:
        """The same passes over the `moves`, in our own DuckDB."""
        with closing(DuckEngine.open()) as local:
            coded = local.register(self.moves)
            table = replace(self.rows.table, engine=local, dialect=local.dialect)
            yield replace(self, rows=replace(self.rows, table=table, weight=Sql("w")), coded=coded)

    def _at_risk(self) -> Sql:
        """The coded rows, or their risk sets, which have the period as a last code."""
        if not self.rows.periods_at_risk:
            return self.coded
        query = render(
            self.rows.table.dialect,
            "fit/risk_sets",
            coded=self.coded,
            codes=len(self.packing.packs) - 1,
            weighted=self.rows.weight is not None,
            periods=len(self.rows.outcome.periods),
        )
        return subquery(query)

    def _linear_predictors(self, predictor: Predictor) -> list[Sql]:
        """The only one or, for classes, each later class's less the first's."""
        intercepts, terms = np.atleast_1d(predictor.intercept), len(self.packing.features)
        if len(intercepts) == 1:
            return [self._linear_predictor(float(intercepts[0]), predictor.effects)]
        first, *later = chunks(predictor.effects, terms)
        return [
            self._linear_predictor(
                float(intercept - intercepts[0]), list(map(np.subtract, effects, first))
            )
            for intercept, effects in zip(intercepts[1:], later)
        ]

    def _linear_predictor(self, intercept: float, effects: Sequence[Floats]) -> Sql:
        dialect = self.rows.table.dialect
        lookups = [
            pick(dialect, Sql(f"s.code_{number}"), by_code.tolist())
            for number, by_code in enumerate(self.packing.by_code(effects), 1)
        ]
        return total([dialect.literal(intercept), *lookups])


@contextmanager
def passes_over(
    rows: Labelled, totals: Totals, sample: Sample, terms: Sequence[Term], repeatedly: bool = False
) -> Iterator[Passes]:
    """To be read `repeatedly`, each row's bins are copied first, if the engine can keep a copy."""
    rows = sample.units.applied_to(rows)
    features = [term for term in terms if not term.is_baseline]
    packing = Packing.of([term.binnings for term in features], rows.table, sum(totals.rows))
    likely = [np.bincount(term.bins, minlength=term.size).astype(np.float64) for term in features]
    carried = {"y": rows.y, "w": rows.weight, "e": rows.exposure or rows.periods_at_risk}
    extra = [(expression, alias) for alias, expression in carried.items() if expression]
    query = packing.coded_query(rows.table, extra, likely)
    moves = moved_rows(features, packing.packs, sample)
    if rows.periods_at_risk:  # the baseline is the last term, with a code of its own
        packing = Packing([term.binnings for term in terms], [*packing.packs, [len(features)]])
    passes = Passes(
        rows,
        totals,
        sample.observation_weight,
        sample.family,
        packing,
        subquery(query),
        sample.budget,
        moves,
    )
    if not repeatedly:
        yield passes
        return
    with rows.table.engine.snapshot(query, len(packing.packs) + 2) as coded:
        is_copy = coded != passes.coded
        yield (
            replace(passes, coded=coded, budget=ScanBudget(_MAX_COPY_PASSES)) if is_copy else passes
        )
