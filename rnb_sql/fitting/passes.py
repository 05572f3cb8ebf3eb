"""The aggregate queries over all rows: the counts, and the residuals of a model."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.engine import Row
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.counts import Packing
from rnb_sql.fitting.design import Intercept
from rnb_sql.fitting.family import Family, Tweedie
from rnb_sql.fitting.outcome_sums import amounts_to_sum, family_sums, in_observations, indicator
from rnb_sql.fitting.residual_sql import FittedSql, of_amounts, of_many_classes, of_two_classes
from rnb_sql.fitting.sample import Sample, changed
from rnb_sql.fitting.scans import ScanBudget
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.words.moves import moved_rows
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import chunks, pick, total
from rnb_sql.sql.steps import Column
from rnb_sql.sql.templates import render, subquery

_MAX_COPY_PASSES = 30  # over a local copy, which nobody is billed for
_Amounts = dict[str, list[Sql]]  # what to sum over the rows, under a name
# By that name: for each term, an array with a row for each amount and a column for each
# bin
_Sums = dict[str, list[Floats]]


class Predictor(NamedTuple):
    """A model's linear predictor, as an intercept and an effect for each bin of each term."""

    intercept: Intercept
    effects: Sequence[Floats]
    # The intercept that restores the weighted outcome rate, if the fit counts the classes in other
    # proportions
    population_intercept: Intercept | None = None


@dataclass(frozen=True)
class Residuals:
    """How a model fits all rows.

    Each list has an array for each of the model's effects, of sums by bin, in observations.
    """

    predictor: Predictor
    by_bin: list[Floats]  # the gradient of the log likelihood
    information: list[Floats]  # empty unless the pass was asked for it
    # Observed less predicted, under the rows' own weights and any intercept of the population.
    # It has one figure for each linear predictor, or none if the pass did not sum it.
    in_population: Floats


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

    def count(self, predictor: Predictor | None = None, with_information: bool = False) -> Counted:
        """The counts and, if a model is given, how it fits.

        Only adjusting the evidence needs the information.
        """
        rows = self.rows
        amounts = {"outcomes": [Sql("y")] if rows.periods_at_risk else amounts_to_sum(rows)}
        if rows.periods_at_risk:
            amounts["first_periods"] = [indicator(f"s.code_{len(self.packing.packs)} = 0")]
        elif rows.outcome.distribution:
            amounts["above_zero"] = [indicator("s.y > 0")]
        sums = self._sums(amounts, predictor, with_information)
        counts = [
            family_sums(rows, weights, list(outcomes))
            for (weights,), outcomes in zip(sums["rows"], sums["outcomes"])
        ]
        by_stratum = _rows_by_stratum(sums)
        if not np.allclose((by_stratum or counts)[0].sum(axis=0), self.totals.weights, rtol=1e-9):
            raise changed(rows)
        observations = [in_observations(each, self.observation_weight) for each in counts]
        return Counted(observations, by_stratum, predictor and self._residuals(sums, predictor))

    def residuals(self, predictor: Predictor) -> Residuals:
        """How this model fits. With one linear predictor, that includes the information."""
        sums = self._sums({}, predictor, with_information=self.family.predictors == 1)
        return self._residuals(sums, predictor)

    def _residuals(self, sums: _Sums, predictor: Predictor) -> Residuals:
        all_rows = sum((self.totals.at_risk or self.totals).weights)
        if not np.isclose(sums["rows"][0].sum(), all_rows, rtol=1e-9, atol=0):
            raise changed(self.rows)
        unit = self.observation_weight[0]
        if isinstance(self.family, Tweedie):
            unit *= self.family.dispersion
        residuals, population = sums["residuals"], sums.get("population_residuals", [])
        if self.family.predictors > 1:
            residuals = list(map(_with_first_class, residuals))
            population = list(map(_with_first_class, population))

        def by_effect(by_term: list[Floats]) -> list[Floats]:
            return [of_term / unit for of_class in zip(*by_term) for of_term in of_class]

        return Residuals(
            predictor,
            by_bin=by_effect(residuals),
            information=by_effect(sums.get("information", [])),
            in_population=population[0].sum(axis=1) if population else np.zeros(0),
        )

    def _sums(
        self, amounts: _Amounts, predictor: Predictor | None, with_information: bool
    ) -> _Sums:
        """One pass. It sums the rows' weight, these amounts, and those of any model."""
        self.budget.spend()
        amounts, cells = self._cells(amounts, predictor, with_information)
        if not cells:
            raise changed(self.rows)
        if self.moves is not None:
            with self._over_moves() as moves:
                cells += moves._cells(amounts, predictor, with_information)[1]
        widths = {"rows": 1} | {name: len(columns) for name, columns in amounts.items()}
        ends = np.cumsum(list(widths.values()))
        by_term = [np.split(sums.T, ends[:-1]) for sums in self.packing.by_bin(cells)]
        return {name: [parts[place] for parts in by_term] for place, name in enumerate(widths)}

    def _cells(
        self, amounts: _Amounts, predictor: Predictor | None, with_information: bool
    ) -> tuple[_Amounts, list[Row]]:
        """The amounts with the model's added, and their sums for each value of each code."""
        predictors: list[Column] = []
        means: list[Column] = []
        if predictor:
            predictors = _numbered("predictor", self._linear_predictors(predictor))
            fitted = self._fitted(predictor, [fill("s.{}", alias) for _, alias in predictors])
            means, amounts = fitted.means, amounts | {"residuals": fitted.residuals}
            if with_information:
                amounts["information"] = fitted.information
            if fitted.population_residuals:
                amounts["population_residuals"] = fitted.population_residuals

        is_weighted = self.rows.weight is not None
        pattern = "s.w * {}" if is_weighted else "{}"
        columns = _numbered("amount", [fill(pattern, each) for each in chain(*amounts.values())])
        aliases = [alias for _, alias in columns]
        all_rows = Sql("SUM(w)" if is_weighted else "COUNT(*)")
        return amounts, self.rows.table.rows(
            "fit/fit_sums",
            coded=self._at_risk(),
            codes=len(self.packing.packs),
            predictors=predictors,
            means=means,
            amounts=columns,
            sums=[all_rows, *(fill("SUM({})", alias) for alias in aliases)],
            carried=[Sql("w"), *aliases] if is_weighted else aliases,
        )

    def _fitted(self, predictor: Predictor, linear_predictors: Sequence[Sql]) -> FittedSql:
        if self.rows.outcome.distribution:
            return of_amounts(self.rows, linear_predictors[0])
        dialect, shift = self.rows.table.dialect, None
        factors = (self.observation_weight[0] / self.observation_weight).tolist()
        if predictor.population_intercept is not None:
            shift = np.subtract(predictor.population_intercept, predictor.intercept)
        if self.rows.outcome.classes:
            against_first = None if shift is None else (shift[1:] - shift[0]).tolist()
            return of_many_classes(dialect, linear_predictors, factors, against_first)
        of_positives = None if shift is None else float(shift)
        return of_two_classes(dialect, linear_predictors[0], factors[1], of_positives)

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


def _numbered(name: str, expressions: Sequence[Sql]) -> list[Column]:
    return [(each, fill("{}_{}", name, number)) for number, each in enumerate(expressions, 1)]


def _with_first_class(later: Floats) -> Floats:
    """A row's residuals add up to 0, so those of the later classes give the first class's."""
    return np.vstack([-later.sum(axis=0), later])


def _rows_by_stratum(sums: _Sums) -> list[Floats] | None:
    """The row weight of the negatives and of the positives, if the family's sums lack it."""
    if "first_periods" in sums:  # each row has one, and at most one event
        everyone, positives = sums["first_periods"], sums["outcomes"]
    elif "above_zero" in sums:
        everyone, positives = sums["rows"], sums["above_zero"]
    else:
        return None
    return [
        np.column_stack([np.maximum(weights - part, 0), part])
        for (weights,), (part,) in zip(everyone, positives)
    ]


@contextmanager
def passes_over(
    rows: Labelled, totals: Totals, sample: Sample, terms: Sequence[Term], repeatedly: bool = False
) -> Iterator[Passes]:
    """Passes over the rows, in these terms' bins.

    To be read `repeatedly`, each row's bins are copied first, if the engine can keep a copy.
    """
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
