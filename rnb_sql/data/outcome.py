"""Rows with a known outcome and a weight, as fitting and evaluation read them."""

from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from rnb_sql.data.amounts import number_in, read_amounts
from rnb_sql.data.classes import read_classes, read_many_classes
from rnb_sql.data.times import read_times
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.messages import notes
from rnb_sql.options import option
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Outcome, Scorecard
from rnb_sql.scorecard.rules import Condition
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scorecard.values import number_text
from rnb_sql.scoring.comparison_types import UNREADABLE, read_as
from rnb_sql.scoring.conditions import all_hold, require_numbers
from rnb_sql.scoring.levels import LevelRule
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.expressions import case


@dataclass(frozen=True)
class Labelled:
    """`table` holds only rows with an outcome and a positive weight.

    The expressions are over `t`.
    """

    table: Table
    y: Sql  # 0 or 1; a class's place from 0; or a count or an amount
    weight: Sql | None  # what a row adds to any sum: its sampling weight times its frequency
    outcome: Outcome
    frequency: Sql | None = None  # how many identical rows it stands for
    # The key column, if the table has it. Rows that share an id are not independent.
    id: str | None = None
    # The rows' own outcome rate, if `weight` has since brought it to a base rate
    sample_rate: float | None = None
    exposure: Sql | None = None  # what a count or an amount is a rate of. It is above 0.
    # Of a time to event: in how many of the outcome's periods the row was at risk, from 1. If `y`
    # is 1, the event was in the last of them.
    periods_at_risk: Sql | None = None

    @property
    def squared_weight(self) -> Sql | None:
        """What a row adds to the sum of squared weights: each of its copies adds its sampling
        weight, squared."""
        if self.weight is None or self.weight == self.frequency:
            return self.weight
        squared = fill("{0} * {0}", self.weight)
        if self.frequency:
            return fill("({} / {})", squared, self.frequency)
        return fill("({})", squared)

    @property
    def stratum(self) -> Sql:
        """The row's class. For a count or an amount, it is 1 if that is above 0, and else 0."""
        if self.outcome.distribution is None:
            return self.y
        return case([(f"{self.y} > 0", Sql("1"))], Sql("0"))

    @property
    def expressions(self) -> list[Sql]:
        """All that these rows read of their table."""
        key = self.table.ref(self.id) if self.id else None
        read = (self.y, self.weight, self.frequency, self.exposure, self.periods_at_risk, key)
        return [expression for expression in read if expression]

    def where(self, condition: Sql) -> "Labelled":
        """Those of the rows that meet a condition over `t`."""
        return replace(self, table=self.table.where(condition))


@dataclass(frozen=True)
class Totals:
    """By stratum: negatives and then positives, or else each class."""

    rows: tuple[int, ...]  # as the table holds them
    weights: tuple[float, ...]
    squared_weights: tuple[float, ...]
    repeated_rows: tuple[int, ...]  # each counted as often as its frequency says
    # Of a time to event: the same with a row for each period at risk
    at_risk: "Totals | None" = None


def label(
    table: Table,
    spec: Spec,
    known: Outcome | None = None,
    relabel: bool = True,
    allow_rounding: bool = False,
) -> tuple[Labelled, int]:
    """Read the target, and count the rows that have none.

    `known` is what a fitted model found its two values to be. With a base rate in the spec, the
    rows are weighted to it. `allow_rounding` is for a caller whose figures hold even if the times
    of the rows without an event were rounded down.
    """
    rows, skipped = read_outcome(table, spec, known, allow_rounding)
    if skipped:
        lacking = "neither a positive nor a negative" if rows.outcome.others == "skipped" else "no"
        notes.warning("Skipped %s rows with %s %s.", f"{skipped:,}", lacking, spec.target)
    if spec.base_rate is not None:
        rows = _weighted_to(rows, spec.base_rate)
    if relabel:
        rows = replace(rows, y=with_rules(rows.table, spec, rows.y))
    return rows, skipped


def read_outcome(
    table: Table, spec: Spec, known: Outcome | None, allow_rounding: bool = False
) -> tuple[Labelled, int]:
    """The labels and the weights as the table has them, and how many rows have no outcome."""
    if spec.outcome in ("count", "amount"):
        rows, skipped = _checked(table, spec, number_in(table, spec.target), Outcome())
        table, distribution, exposure = read_amounts(rows.table, spec, rows.y, known)
        outcome = Outcome(distribution=distribution)
        return replace(rows, table=table, outcome=outcome, exposure=exposure), skipped
    if spec.outcome == "classes":
        outcome, y = read_many_classes(table, spec, known)
    elif spec.above is not None:
        outcome, y = Outcome(), _above(table, spec.target, spec.above)
    else:
        outcome, y = read_classes(table, spec, known)
    rows, skipped = _checked(table, spec, y, outcome)
    if spec.time is None:
        return rows, skipped
    table, periods, y, at_risk = read_times(
        rows.table, spec.time, y, rows.weight, known, allow_rounding
    )
    outcome = with_fields(outcome, periods=periods)
    return replace(rows, table=table, y=y, outcome=outcome, periods_at_risk=at_risk), skipped


def class_weight(rows: Labelled, sizes: Totals, base_rate: float) -> Sql:
    """The factor on a row's weight that gives the base rate, and leaves the total as it is.

    It is 1 for a row without an outcome.
    """
    total, literal = sum(sizes.weights), rows.table.dialect.literal
    # Without the last digits, which depend on the order in which an engine added the rows
    factors = [
        float(f"{share * total / weight:.12g}")
        for share, weight in zip((1 - base_rate, base_rate), sizes.weights)
    ]
    branches = [(str(y), literal(factor)) for y, factor in enumerate(factors)]
    return rows.table.dialect.to_double(case(branches, literal(1.0), fill("({})", rows.y)))


def _weighted_to(rows: Labelled, base_rate: float) -> Labelled:
    """A fit counts each class at its own effective size, so these weights move only its intercept.

    That is King and Zeng's prior correction. They also make every count that of the population.
    """
    sizes = totals(rows)
    if not all(sizes.rows):
        raise RnbError(
            f"{rows.table.name} holds only one class of the outcome, so no weights give it a base "
            f"rate of {base_rate:g}."
        )
    factor = class_weight(rows, sizes, base_rate)
    return replace(
        rows,
        weight=fill("({} * {})", rows.weight, factor) if rows.weight else factor,
        sample_rate=float(f"{sizes.weights[1] / sum(sizes.weights):.12g}"),
    )


def unlabelled(table: Table, spec: Spec) -> Labelled:
    """Every row, as if none had the outcome, with the spec's weight and frequency."""
    return _checked(table, spec, Sql("0"), Outcome())[0]


def case_key(card: Scorecard, table: Table) -> str | None:
    """The column whose rows the model counts as one case, if the table has it."""
    return next(
        (name for name in (card.training.repeated_key, card.spec.id) if name and table.find(name)),
        None,
    )


def with_present_weights(spec: Spec, table: Table) -> Spec:
    """Without a weight or a frequency that the table lacks, as new rows often do."""
    weight, frequency = (
        name if name and table.find(name) else None for name in (spec.weight, spec.frequency)
    )
    return with_fields(spec, weight=weight, frequency=frequency)


def totals(rows: Labelled) -> Totals:
    """The size of each stratum."""
    found = {int(y): sums for y, *sums in rows.table.rows("fit/class_totals", rows=rows)}
    no_rows = [0] * (8 if rows.periods_at_risk else 4)
    strata = range(len(rows.outcome.classes) or 2)
    sums = [[float(each) for each in found.get(stratum, no_rows)] for stratum in strata]
    if not rows.periods_at_risk:
        return _totals_of(sums)
    # Every period at risk is a negative, but for the one in which the event happened.
    censored, events = sums
    survived = [censored[4 + place] + events[4 + place] - events[place] for place in range(4)]
    by_row = _totals_of([censored[:4], events[:4]])
    return replace(by_row, at_risk=_totals_of([survived, events[:4]]))


def _totals_of(by_stratum: list[list[float]]) -> Totals:
    rows, weights, squares, repeated = zip(*by_stratum)
    return Totals(tuple(map(round, rows)), weights, squares, tuple(map(round, repeated)))


def _checked(table: Table, spec: Spec, y: Sql, outcome: Outcome) -> tuple[Labelled, int]:
    sampling, frequency = (
        read_as(table.dialect, table.ref(name), table.column_type(name), "number") if name else None
        for name in (spec.weight, spec.frequency)
    )
    is_number = spec.outcome in ("count", "amount")
    (counts,) = table.rows(
        "data/outcome_check",
        y=y,
        unreadable=UNREADABLE if is_number else -1,
        weight=sampling,
        frequency=frequency,
    )
    rows, labelled, unreadable, bad_weights, bad_frequencies, weightless, skipped = (
        int(n or 0) for n in counts
    )
    if unreadable:
        role = "must hold numbers" if is_number else "is compared with a number"
        raise RnbError(f"{spec.target!r} {role}, but {unreadable:,} of its values are not numbers.")
    if bad_weights:
        raise RnbError(
            f"The weight {spec.weight!r} is missing, negative or not a number in {bad_weights:,} "
            "rows, or is outside 1e-100 to 1e100. Correct them, or leave them out with "
            f"{option('where')}."
        )
    if bad_frequencies:
        raise RnbError(
            f"The frequency {spec.frequency!r} is not a whole number from 0 up in "
            f"{bad_frequencies:,} rows. Correct them or, if the column holds sampling weights, "
            f"give it as {option('weight')}."
        )
    if not labelled or labelled == weightless:
        raise RnbError(_no_rows(table, spec, rows))
    if labelled < rows:
        table = table.where(fill("{} IS NOT NULL", y))
    weight = sampling or frequency
    if sampling and frequency:
        weight = fill("({} * {})", sampling, frequency)
    if weightless:
        table = table.where(fill("{} > 0", weight))
    key = spec.id if spec.id and table.find(spec.id) else None
    return Labelled(table, y, weight, outcome, frequency, key), skipped


def _no_rows(table: Table, spec: Spec, rows: int) -> str:
    if not rows:
        where = f" where {table.filter_text}" if table.filter_text else ""
        return f"{table.name} has no rows{where}."
    weights = " and ".join(repr(name) for name in (spec.weight, spec.frequency) if name)
    weighted = f" and a weight above 0 in {weights}" if weights else ""
    return f"No row of {table.name} has a value in {spec.target!r}{weighted}."


def _above(table: Table, target: str, limit: float) -> Sql:
    binning = Binning(target, "number", (limit,), ((number_text(limit),),))
    return LevelRule(table, binning, exact_cuts=True).direct([0, 1, 0, None, -1])


def with_rules(table: Table, spec: Spec, y: Sql) -> Sql:
    """The outcome `y` after the spec's relabelling rules."""
    branches = []
    for rule in spec.rules:
        if rule.action == "relabel":
            require_numbers(table, rule)
            band = []
            if rule.band:
                band = [Condition(spec.target, at_least=rule.band[0], at_most=rule.band[1])]
            branches.append((all_hold(table, [*band, *rule.when]), table.dialect.literal(rule.to)))
    return case(branches, y)
