"""Observed and predicted totals of an outcome that is not binary, with their variances.

They all come from one scan of the predicted rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rnb_sql.evaluation.outcomes.predicted import Predicted, indicator, numbered, while_at_risk
from rnb_sql.evaluation.outcomes.totals import Totals, add_up
from rnb_sql.scorecard.card import VARIANCE_POWER, Scorecard
from rnb_sql.scorecard.segments import cards_of, training_mean_score
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, nth


class _Terms(NamedTuple):
    """What one row brings to a tally. The expressions are over `s`."""

    observed: Sql
    predicted: Sql
    size: Sql  # 1, its exposure, or its periods at risk
    variance: Sql  # of the outcome, by the model
    risk: Sql  # what the model ranks the rows by
    # How much more, and how much less, may be due from a row that was censored within a period
    more: Sql = Sql("0")
    less: Sql = Sql("0")

    def to_sum(self) -> dict[str, Sql]:
        squared_error = fill("({0} - {1}) * ({0} - {1})", self.observed, self.predicted)
        terms = {**self._asdict(), "error": squared_error}
        del terms["risk"]
        for name in ("observed", "predicted", "size", "variance", "error"):
            terms[f"{name}_by_risk"] = fill("{} * {}", terms[name], self.risk)
        for name in ("variance", "error"):
            terms[f"{name}_by_squared_risk"] = fill("{0} * {1} * {1}", terms[name], self.risk)
        return terms


@dataclass(frozen=True)
class Tally:
    """The weighted sums of some rows, for the whole model or for one of its classes.

    A variance is the model's or the rows' own, whichever is larger. The model's holds where a large
    outcome failed to occur, and the rows' own where one did.
    """

    card: Scorecard  # with classes, that of the class
    sums: Mapping[str, float]

    @property
    def observed(self) -> float:
        return self.sums["observed"]

    @property
    def predicted(self) -> float:
        return self.sums["predicted"]

    @property
    def size(self) -> float:
        return self.sums["size"]

    @property
    def variance(self) -> float:
        return max(self.sums["variance"], self.sums["error"])

    @property
    def observed_lift(self) -> float:
        """How far the outcome lies with the rows that the model ranks high."""
        return self._by_centred_risk("observed")

    @property
    def predicted_lift(self) -> float:
        """The same for the predictions, were their overall level right."""
        distribution = self.card.outcome.distribution
        lift = self._by_centred_risk("predicted")
        if distribution == "normal":
            return lift
        observed, predicted = self.observed, self.predicted
        if distribution is None:  # a share responds least to its log odds near 0 and near 1
            observed *= self.size - self.observed
            predicted *= self.size - self.predicted
        return lift * observed / predicted if predicted > 0 else 0.0

    @property
    def lift_variance(self) -> float:
        return max(0.0, *map(self._by_squared_centred_risk, ("variance", "error")))

    @property
    def _mean_risk(self) -> float:
        return self.sums["size_by_risk"] / self.size

    def _by_centred_risk(self, name: str) -> float:
        return self.sums[f"{name}_by_risk"] - self._mean_risk * self.sums[name]

    def _by_squared_centred_risk(self, name: str) -> float:
        crossed = self.sums[f"{name}_by_risk"] + self._by_centred_risk(name)
        return self.sums[f"{name}_by_squared_risk"] - self._mean_risk * crossed


def tally_sums(predicted: Predicted) -> Totals:
    """The sums that `tallies_of` reads, for each group of the rows."""
    terms = {
        f"{place} {name}": term
        for place, each in enumerate(_terms(predicted.card, predicted.table.dialect))
        for name, term in each.to_sum().items()
    }
    return add_up(predicted, (), terms)


def tallies_of(card: Scorecard, sums: Totals) -> list[Tally]:
    """One for each class, or the only one."""
    tallies = []
    for place, own_card in enumerate(cards_of(card)):
        prefix = f"{place} "
        names = [name for name in sums.cells[0].sums if name.startswith(prefix)]
        tallies.append(Tally(own_card, {name.removeprefix(prefix): sums[name] for name in names}))
    return tallies


def _terms(card: Scorecard, dialect: Dialect) -> list[_Terms]:
    if classes := card.outcome.classes:
        return [
            _Terms(indicator(f"s.y = {place}"), each, Sql("1"), fill("{0} * (1 - {0})", each), each)
            for place, each in enumerate(numbered("probability", len(classes)))
        ]
    centre, factor = map(dialect.literal, (training_mean_score(card), card.scale.factor))
    risk = fill("((s.score - ({})) / {})", centre, factor)
    if card.outcome.periods:
        return [_time_terms(card, dialect, risk)]
    variance = _amount_variance(card, dialect)
    return [_Terms(Sql("s.y"), Sql("s.prediction"), Sql("s.exposed"), variance, risk)]


def _amount_variance(card: Scorecard, dialect: Dialect) -> Sql:
    assert card.outcome.distribution
    power = VARIANCE_POWER[card.outcome.distribution]
    factors = ["s.exposed", *["s.rate"] * int(power), *["SQRT(s.rate)"] * bool(power % 1)]
    return fill("{} * {}", dialect.literal(card.training.dispersion or 1.0), " * ".join(factors))


def _time_terms(card: Scorecard, dialect: Dialect, risk: Sql) -> _Terms:
    """A young cohort is seen part of the way through a period, which its rows may count or not."""
    hazards = numbered("hazard", len(card.outcome.periods))
    expected, is_censored = while_at_risk(hazards), f"s.y = 0 AND s.at_risk < {len(hazards)}"
    following, last = (
        case([(is_censored, nth(dialect, Sql(place), hazards))], Sql("0"))
        for place in ("(s.at_risk + 1)", "s.at_risk")
    )
    return _Terms(Sql("s.y"), expected, Sql("s.at_risk"), expected, risk, following, last)
