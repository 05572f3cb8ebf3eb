"""The bounded sample that cuts are chosen from and that starts the weight fit.

A small table is its own sample.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.fitting.binning.tally import Floats, Ints, Tally, summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.family import BINOMIAL, Family, Outcomes
from rnb_sql.fitting.scans import ScanBudget
from rnb_sql.fitting.units import Units
from rnb_sql.options import option


class RiskSets(NamedTuple):
    """Where the rows of a sample of periods at risk came from."""

    people: "Sample"
    person: Ints  # of each row, among the people
    period: Ints  # of each row, from 0
    population: Floats  # as in `Worth`


@dataclass(frozen=True)
class Sample:
    """Rows are in an order that depends on their content alone.

    A count or an amount is here a rate for one unit of exposure, in the sample's `units`.
    """

    y: Outcomes
    strata: Ints  # what the draw was stratified by: the class, or whether the outcome is above 0
    family: Family  # with the dispersion of the latest model
    marginal_family: Family  # with the dispersion about the overall mean
    row_weights: Floats
    observations: Floats  # what each row is worth as evidence
    frequencies: Floats
    # For each stratum: the row weight that the table's counts take for one observation, and how
    # many of the table's observations each of the sample's stands for
    observation_weight: Floats
    expansion: Floats
    # In the population's proportions, and on the scale of the table's observations
    table_weights: Floats
    ids: Ints | None  # a number for each row's id, if any id has several rows
    # The table's effective size with each id as one unit, in that case
    id_observations: float | None
    # How many times more companions under its id a row has in the table than in the sample
    id_growth: float
    columns: dict[str, Column]
    is_whole: bool
    budget: ScanBudget  # what drawing it has left for the rest of the fit
    design_effects: dict[bytes, float] = field(default_factory=dict)  # those worked out so far
    # What multiplies each row's observations without adding noise, as a longer exposure does
    exposures: Floats | float = 1.0
    row_exposures: Floats | float = 1.0  # each row's own, in the `units`
    units: Units = field(default_factory=Units)
    periods_at_risk: Ints | None = None  # of a time to event, while each person has one row
    risk_sets: RiskSets | None = None  # once each has a row for every period
    # The dates that columns may be derived from: each person's, in seconds since 1970 or NaN
    dates: dict[str, Floats] = field(default_factory=dict)

    @property
    def people(self) -> "Sample":
        """The sample with one row for each of the table's, which is how columns are screened."""
        return self.risk_sets.people if self.risk_sets else self

    @cached_property
    def squared_observations(self) -> Floats:
        """What each row adds to a variance. A row with a frequency is so many independent ones."""
        return np.asarray(self.observations**2 / (self.frequencies * self.exposures))

    @cached_property
    def is_simple(self) -> bool:
        """Whether the rows are independent and, within each class, count alike."""
        is_even = np.allclose(self.observations, self.frequencies * self.exposures)
        return self.ids is None and bool(is_even)

    @cached_property
    def centred_ranks(self) -> Floats:
        """Of the amounts, or of the times of the rows with an event. Ties share their mean rank."""
        values = self.y if self.periods_at_risk is None else self.periods_at_risk[self.strata == 1]
        _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
        return np.asarray((np.cumsum(ties) - ties / 2 - len(values) / 2)[places])

    @cached_property
    def overall_sums(self) -> Floats:
        """The family's sums over all rows."""
        one_cell = np.zeros(len(self.y), np.int8)
        return self.family.sums(one_cell, self.y, self.observations, 1).ravel()

    @cached_property
    def overall_mean(self) -> Floats:
        """What a model without features fits to each row."""
        mean = self.family.totals(self.overall_sums) / self.family.sizes(self.overall_sums)
        return np.asarray(np.multiply.outer(mean, np.ones(len(self.y))))

    def by_predictor(self, fitted: Floats) -> list[tuple[float, "Sample", Floats]]:
        """For tests that take one linear predictor at a time: its share, its rows and its means.

        Classes are taken one against the rest. Weighted by these shares, their statistics add up to
        Pearson's for all the classes.
        """
        if self.family.predictors == 1:
            return [(1.0, self, fitted)]
        shares = 1 - self.overall_sums / self.overall_sums.sum()
        return list(zip(shares.tolist(), self._one_against_rest, fitted))

    @cached_property
    def _one_against_rest(self) -> list["Sample"]:
        return [
            replace(self, y=(self.y == place).astype(np.int8), family=BINOMIAL)
            for place in range(self.family.predictors)
        ]

    @property
    def rows_per_id(self) -> float:
        if self.ids is None:
            return 1.0
        return float(
            (summed(self.ids, self.observations, 0) ** 2).sum() / self.squared_observations.sum()
        )

    @property
    def expanded_observations(self) -> Floats:
        """The weights under which the sample adds up to the table's counts."""
        return np.asarray(self.observations * self.expansion[self.strata])

    @property
    def to_population(self) -> Floats | float:
        """What the intercept of the table's counts needs, to be that of the population."""
        if self.family.predictors > 1:
            return np.asarray(np.log(self.observation_weight / self.observation_weight[-1]))
        return math.log(self.observation_weight[1] / self.observation_weight[0])

    @property
    def intercept_shift(self) -> Floats | float:
        """What the population's intercept needs, to suit the strata's shares of the sample."""
        stands_for = self.expansion * self.observation_weight
        if self.family.predictors > 1:
            return np.asarray(-np.log(stands_for))
        return math.log(stands_for[0] / stands_for[1])

    def rows_with_value(self, column: Column) -> float:
        """How many of the sampled rows are not missing in this column."""
        return float(self.frequencies.sum() - self.frequencies[~column.has_value].sum())

    def on_table(self, design_effect: float) -> float:
        """The design effect on all rows, from that on the sample."""
        return round(1 + (design_effect - 1) * self.id_growth, 6)


def changed(rows: Labelled) -> RnbError:
    """The error for two scans that disagree."""
    return RnbError(
        f"{rows.table.name} changed during the fit. Fit on a snapshot, or on rows fixed by "
        f"{option('where')}."
    )


def tally_of(values: np.ndarray, codes: Ints, sample: Sample, population: Floats) -> Tally:
    """The sample's sums at each value. `population` is as in `Worth`."""
    family = sample.marginal_family
    sums = family.sums(codes, sample.y, sample.observations, len(values) + 1)
    return Tally(values, sums, family, population)
