"""A time to event is fitted as a yes or no outcome, on a row for each period at risk.

Columns are screened while each person still has one row. The sample is then spread over the periods
here, and all rows are spread in SQL by the passes.
"""

from dataclasses import replace

import numpy as np

from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.fitting.binning.tally import Floats, Ints, Tally
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.outcome_sums import in_observations
from rnb_sql.fitting.sample import RiskSets, Sample, tally_of
from rnb_sql.fitting.sample_size import worth_of_rows
from rnb_sql.fitting.sampler import MAX_ROWS
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.binning import Binning

# Periods without an event that the sample may hold. Below it, a small table needs no further pass.
_MAX_SURVIVED = 2 * MAX_ROWS


def in_risk_sets(people: Sample, totals: Totals, plain: bool) -> Sample:
    """A sample of the periods at risk of these people. Any other outcome's stays as it is."""
    if people.periods_at_risk is None or totals.at_risk is None:
        return people
    survived = people.periods_at_risk - people.strata
    person, period, chances = _survived_periods(people, survived)
    events = np.flatnonzero(people.strata)
    y = np.repeat(np.array([0, 1], dtype=np.int8), [len(person), len(events)])
    person, period = np.append(person, events), np.append(period, survived[events])

    is_whole = people.is_whole and bool(chances.min() == 1)
    row_weights = people.row_weights[person]
    worth = worth_of_rows(y, row_weights, totals.at_risk, is_whole, by_class=True, plain=plain)
    sample = replace(
        people,
        y=y,
        strata=y,
        row_weights=row_weights,
        frequencies=people.frequencies[person],
        observations=worth.observations,
        observation_weight=worth.observation_weight,
        expansion=worth.population / worth.observation_weight,
        table_weights=worth.table_weights * (period == 0),  # each person counts once
        ids=None if people.ids is None else people.ids[person],
        is_whole=is_whole,
        design_effects={},
        periods_at_risk=None,
        risk_sets=RiskSets(people, person, period.astype(np.int32), worth.population),
    )
    columns = {name: column_in(sample, column) for name, column in people.columns.items()}
    return replace(sample, columns=columns)


def _survived_periods(people: Sample, survived: Ints) -> tuple[Ints, Ints, Floats]:
    """The person and the period of each that is kept, and each person's chance of that.

    People with the event may have been drawn more densely, which these chances undo.
    """
    stands_for = people.table_weights / people.row_weights
    chances = (
        np.ones(len(survived)) if people.is_whole else np.round(stands_for / stands_for.max(), 6)
    )
    room = _MAX_SURVIVED if people.is_whole else MAX_ROWS * 2 // 3
    chances *= min(1.0, room / max(float(chances @ survived), 1.0))
    random = np.random.default_rng(0).random
    kept = [
        np.flatnonzero((survived > period) & (random(len(survived)) < chances))
        for period in range(max(survived.max(), 1))
    ]
    return np.concatenate(kept), np.repeat(np.arange(len(kept)), list(map(len, kept))), chances


def column_in(sample: Sample, column: Column) -> Column:
    """A column of `sample.people`, with the sample's own rows and counts."""
    if sample.risk_sets is None:
        return column
    tally, codes = column.tally, column.codes[sample.risk_sets.person]
    if column.at_risk is None:
        population = sample.risk_sets.population
        counted = tally_of(tally.values, codes, sample, population)
    else:
        events = tally.sums[:, 1] * tally.weight_per_count[1]
        sums = np.column_stack([np.maximum(column.at_risk - events, 0), events])
        weight = sample.observation_weight
        counted = Tally(tally.values, in_observations(sums, weight), BINOMIAL, weight)
    return replace(column, tally=counted, codes=codes)


def baseline_terms(rows: Labelled, sample: Sample) -> list[Term]:
    """The term that gives each period its own hazard, if the outcome has periods."""
    if sample.risk_sets is None:
        return []
    names, period = rows.outcome.period_names, sample.risk_sets.period
    binning = Binning("(period)", "text", groups=tuple((name,) for name in names))
    return [Term("(period)", (binning,), period, period, len(names), 1.0, 1.0, is_baseline=True)]
