"""Whether a column's bins keep their shares and their order over time.

Each period is compared with all the others. The later half of the periods is also compared with
the earlier half, which shows a slow or lasting change that no small period could show alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, get_args

import numpy as np

from rnb_sql.drift.limits import ALARM_PSI, CHANCE_Z, WATCH_PSI, chance_statistic
from rnb_sql.drift.query import Status
from rnb_sql.exploration.counting import Counts, rows_per_id_by_period
from rnb_sql.exploration.order import interaction_statistics, order_given_a_difference
from rnb_sql.exploration.results import Bin, ColumnPeriod, MeanBin, Order, Stability
from rnb_sql.exploration.strength import plain_evidence
from rnb_sql.exploration.subjects import Subject, Survey, rows_per_id
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.binning import MISSING_LABEL, Binning

_MIN_PERIODS_TO_HALVE = 4
_FALSE_FLAGS = 0.002  # the most that chance may flag a column, however many periods there are
_MIN_OF_A_CLASS = 3  # observations on each side, to judge the order


@dataclass(frozen=True)
class Comparisons:
    """The sets of periods that are compared, the same for every column."""

    names: list[str]
    # By comparison, side and period: 1 if the period is on that side. The first side is the named.
    members: Floats
    rows_per_id: Floats  # by comparison and side
    periods: int  # the comparisons after so many are of the halves

    @classmethod
    def of(cls, periods: Sequence[str], rows_per_id: Floats, overall: float) -> "Comparisons":
        """An id holds `rows_per_id` observations in each period, and `overall` in the table."""
        names, in_period = list(periods), np.eye(len(periods))
        members = np.stack([in_period, 1 - in_period], axis=1)
        repeats = np.column_stack([rows_per_id, np.full(len(periods), overall)])
        dated = [name for name in periods if name != MISSING_LABEL]  # which comes last
        if len(dated) >= _MIN_PERIODS_TO_HALVE:
            middle = len(dated) // 2
            halves = [in_period[middle : len(dated)].sum(axis=0), in_period[:middle].sum(axis=0)]
            names.append(f"{dated[middle]} to {dated[-1]}")
            members = np.concatenate([members, [halves]])
            repeats = np.concatenate([repeats, [[overall, overall]]])
        return cls(names, members, repeats, len(periods))

    def chance_z_among(self, tests: int = 1) -> float:
        """The limit that drift uses, raised by Bonferroni's rule where there are many periods.

        Each comparison is put to so many `tests`.
        """
        return max(CHANCE_Z, -NormalDist().inv_cdf(_FALSE_FLAGS / len(self.names) / tests))


class Sides(NamedTuple):
    """Sums over rows, by comparison, side and bin."""

    weights: Floats
    squared_weights: Floats


def comparisons_of(survey: Survey, periods: Sequence[str]) -> Comparisons | None:
    """There are none without two periods."""
    if survey.period is None or len(periods) < 2:
        return None
    repeats = rows_per_id_by_period(survey.problem, survey.period, periods)
    return Comparisons.of(periods, repeats, rows_per_id(survey.problem))


def followed_subjects(survey: Survey) -> Iterator[tuple[Subject, Binning, list[str]]]:
    """Each column other than the period's own, with the bins to follow and their labels."""
    table = survey.problem.rows.table
    for subject in survey.subjects:
        if survey.period and table.actual(subject.name) != table.actual(survey.period.column):
            labels = subject.finer.labels() if subject.finer else subject.labels
            yield subject, subject.finer or subject.binning, labels


def stability_of(
    term: Term, labels: Sequence[str], by_period: Counts, comparisons: Comparisons
) -> Stability:
    """`labels` name the bins that were counted, which may be finer than the term's."""
    filled = np.flatnonzero(by_period.total().rows)
    labels = [labels[place] for place in filled.tolist()]
    sides = Counts(np.tensordot(comparisons.members, by_period.sums[:, filled], 1))
    chance = chance_statistic(len(filled), comparisons.chance_z_among())

    observations = _observations(sides)
    independent = observations / term.design_effect
    differences = interaction_statistics(independent)
    orders = list(map(_order, independent, differences > chance))
    bins = [
        Counts(sums).bins(labels, _evidence(own_observations), range(len(filled)))
        for sums, own_observations in zip(sides.sums[:, 0], observations[:, 0])
    ]
    weighed = Sides(sides.weights.sum(axis=3), sides.squared_weights.sum(axis=3))
    return judged(term, comparisons, weighed, orders, differences, bins)


def judged(
    term: Term,
    comparisons: Comparisons,
    sides: Sides,
    orders: Sequence[Order | None],
    differences: Floats,
    bins: Sequence[tuple[Bin | MeanBin, ...]],
) -> Stability:
    """Judge the bins' shares, and set that beside each comparison's verdict on their order."""
    kish_sizes = sides.weights.sum(axis=2) ** 2 / sides.squared_weights.sum(axis=2)
    sizes = kish_sizes / (1 + term.id_correlation * (comparisons.rows_per_id - 1))
    psi = _psi(sides.weights, sizes)
    chance = chance_statistic(sides.weights.shape[2], comparisons.chance_z_among())
    chance_psi = chance * (1 / sizes).sum(axis=1)
    found = [
        ColumnPeriod(
            period=name,
            psi=float(psi[place]),
            chance_psi=float(chance_psi[place]),
            shares=_status(psi[place], chance_psi[place]),
            order=orders[place],
            bins=bins[place],
        )
        for place, name in enumerate(comparisons.names)
    ]
    return _at_the_worst(found, differences, comparisons.periods)


def _at_the_worst(
    by_period: Sequence[ColumnPeriod], differences: Floats, periods: int
) -> Stability:
    """Of equal verdicts, the one furthest beyond chance is named."""
    statuses, orders = get_args(Status), (None, *get_args(Order))
    moved = max(
        by_period, key=lambda each: (statuses.index(each.shares), each.psi / each.chance_psi)
    )
    reordered, _ = max(
        zip(by_period, differences), key=lambda pair: (orders.index(pair[0].order), pair[1])
    )
    return Stability(
        shares=moved.shares,
        psi=moved.psi,
        shares_period=moved.period,
        order=reordered.order,
        order_period=None if reordered.order in (None, "kept") else reordered.period,
        periods=tuple(by_period[:periods]),
        later_half=by_period[periods] if len(by_period) > periods else None,
    )


def _observations(sides: Counts) -> Floats:
    """The weights, scaled to Kish's effective sample size within each side and class."""
    weights, squares = (
        part.sum(axis=2, keepdims=True) for part in (sides.weights, sides.squared_weights)
    )
    return np.asarray(sides.weights * (weights / np.maximum(squares, 1e-300)))


def _psi(weights: Floats, sizes: Floats) -> Floats:
    """The population stability index of each comparison, from its weights by side and bin.

    As in drift, a bin that is empty on one side counts there as half an observation, but never as
    more than the other side's share.
    """
    shares = weights / weights.sum(axis=2, keepdims=True)
    if_empty = np.minimum(0.5 / sizes[..., None], shares[:, ::-1])
    shares = np.maximum(np.where(shares > 0, shares, if_empty), 1e-300)
    in_period, others = shares[:, 0], shares[:, 1]
    return np.asarray(((in_period - others) * np.log(in_period / others)).sum(axis=1))


def _status(psi: float, chance_psi: float) -> Status:
    if psi <= max(WATCH_PSI, chance_psi):
        return "stable"
    return "alarm" if psi > ALARM_PSI else "watch"


def _order(table: Floats, surely_differs: bool) -> Order | None:
    if table.sum(axis=1).min() < _MIN_OF_A_CLASS:
        return None
    return order_given_a_difference(table) if surely_differs else "kept"


def _evidence(counts: Floats) -> list[float | None]:
    """An empty bin has no weight of evidence, and nor has any bin of a period with one class."""
    if not counts.sum(axis=0).all():
        return [None] * len(counts)
    evidence = plain_evidence(counts).tolist()
    return [value if size else None for value, size in zip(evidence, counts.sum(axis=1))]
