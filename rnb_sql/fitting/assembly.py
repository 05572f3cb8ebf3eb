"""From the fitted arrays to the scorecard's records."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from rnb_sql.fitting.binning.cuts import even_starts
from rnb_sql.fitting.binning.tally import Floats, summed
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.family import BINOMIAL, Tweedie, one_against_rest
from rnb_sql.fitting.missing import scoring_bins, takes_other_points
from rnb_sql.fitting.risks import Risks
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import Weights
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Feature, Level, Scale, ScoreBands, level_bins
from rnb_sql.scorecard.spec import NEAR_SHARE, Spec
from rnb_sql.sql.dialects import DUCKDB
from rnb_sql.sql.names import Aliases

_SCORE_BANDS = 20
_LARGEST_WEIGHT = 10


def first_scale(spec: Spec) -> Scale:
    """The spec's scale. That of a range follows from the points, so until then they are exact."""
    scale = Scale.of(spec.scale, spec.favourable)
    return replace(scale, whole_points=False) if spec.scale.range else scale


@dataclass(frozen=True)
class Assembly:
    """One card's fitted arrays, from which its features are built."""

    terms: Sequence[Term]
    risks: Sequence[Risks]
    weights: Weights
    sample: Sample
    spec: Spec
    row_counts: Sequence[Floats] | None = None  # as in `Counted.rows`
    place: int = 0  # of the class whose risks and weights these are

    @property
    def scale(self) -> Scale:
        if self._is_in_own_unit:
            return Scale(self.sample.units.rate, 0.0, whole_points=False)
        return first_scale(self.spec)

    @property
    def _is_in_own_unit(self) -> bool:
        family = self.sample.family
        return isinstance(family, Tweedie) and not family.has_log_link

    @property
    def intercept(self) -> float:
        """In the outcome's own units and, for a time to event, in the score's period."""
        intercept = float(self.weights.intercept)
        if self.terms[-1].is_baseline:
            return intercept + float(self.weights.effects[-1][self._period_of_score])
        return intercept if self._is_in_own_unit else intercept + math.log(self.sample.units.rate)

    @property
    def _period_of_score(self) -> int:
        """The first with an event. The log odds of any before it are as good as minus infinity."""
        return int(np.argmax(self.risks[-1].counts[:, 1] > 0))

    @property
    def period_effects(self) -> tuple[float, ...]:
        """What each period adds to the log odds that the score gives."""
        if not self.terms[-1].is_baseline:
            return ()
        effects = self.weights.effects[-1][: len(self.terms[-1].binnings[0].groups)]
        return tuple((effects - effects[self._period_of_score]).tolist())

    def rows(self, index: int) -> Floats:
        """The row weight of the negatives and of the positives in each of a term's bins."""
        if self.row_counts is not None:
            return self.row_counts[index]
        by_class = self.risks[index].counts * self.sample.observation_weight
        return (
            one_against_rest(by_class, self.place)
            if self.sample.family.predictors > 1
            else by_class
        )

    def totals(self, index: int) -> Floats | None:
        """The outcomes' total and the exposure in each of a term's bins, if they have those."""
        if self.row_counts is None:
            return None
        family, units = self.sample.family, self.sample.units
        sums = self.risks[index].counts * self.sample.observation_weight
        totals = np.column_stack(
            [family.totals(sums) * units.total, family.sizes(sums) * units.exposure]
        )
        return _settled(totals)

    @cached_property
    def _effects(self) -> list[Floats]:
        """The fitted effects, after the rules for missing values."""
        return [
            effect[scoring_bins(term.binnings, self.spec, term.proxy_bins, effect)]
            for term, effect in zip(self.terms, self.weights.effects)
        ]

    def features(self, p_values: Sequence[float | None]) -> list[Feature]:
        """One for each term, but for a baseline."""
        points = [
            np.array([self.scale.points(value) for value in effect.tolist()])
            for effect in self._effects
        ]
        baselines = self._baselines(points)
        names = Aliases(DUCKDB)
        return [
            self._feature(
                index, names.claim(term.name), points[index], baselines[index], p_values[index]
            )
            for index, term in enumerate(self.terms)
            if not term.is_baseline
        ]

    def _population(self, index: int) -> Floats:
        """The row weight in each of a term's bins."""
        return np.asarray(self.rows(index).sum(axis=1))

    def _baselines(self, points: Sequence[Floats]) -> list[float]:
        """Each term's mean points among the rows that reasons compare a row with."""
        if self.spec.reasons_near is None:
            return [
                float(np.average(by_bin, weights=self._population(index)))
                for index, by_bin in enumerate(points)
            ]
        rows = Rows([term.bins for term in self.terms], self.sample.y, self.sample.table_weights)
        return near_baselines(rows, points, self.scale, self.intercept, self.spec.reasons_near)

    def _feature(
        self, index: int, name: str, points: Floats, baseline: float, p_value: float | None
    ) -> Feature:
        term, effect = self.terms[index], self._effects[index]
        population = self._population(index)
        weight, std_error = self._weight(index)
        binnings = _with_missing_levels(term.binnings, population, self.spec)
        bins = level_bins(binnings)
        reasons = [
            self.spec.for_column(binning.column).reason or binning.column for binning in binnings
        ]
        sign = 1.0 if weight is None else np.sign(weight)
        return Feature(
            name=name,
            binnings=binnings,
            levels=tuple(self._levels(index, bins, weight, points)),
            weight=weight,
            standardized_weight=float(sign * _covariance(effect, effect, population) ** 0.5),
            std_error=std_error,
            p_value=None if p_value is None else float(f"{p_value:.6g}"),
            baseline=baseline,
            reason=" x ".join(reasons),
            rare_rows=float(np.delete(population, bins).sum()),
            percentiles=term.percentiles,
            id_correlation=term.id_correlation,
            proxy_bins=term.proxy_bins,
        )

    def _levels(
        self, index: int, bins: Sequence[int], weight: float | None, points: Floats
    ) -> Iterator[Level]:
        term, risks, effect = self.terms[index], self.risks[index], self._effects[index]
        # The riskiest points do not come from the level's own evidence, so no weight gives them.
        fitted = self.weights.effects[index]
        is_imposed = np.abs(effect - fitted) > 1e-12
        (negatives, positives), totals = self.rows(index).T, self.totals(index)
        for bin_index in bins:
            evidence = float(risks.log_relative_risk[bin_index])
            if self.spec.method == "per-bin":
                weight = _meaningful(float(effect[bin_index]) / evidence) if evidence else None
            expected_rate = None
            if term.grouping and bin_index < term.binnings[0].missing_bin:
                rate = np.atleast_2d(term.grouping.expected_rates)[self.place, bin_index]
                expected_rate = round(float(rate), 6) * self.sample.units.rate
            yield Level(
                positives=float(positives[bin_index]),
                negatives=float(negatives[bin_index]),
                p_given_positive=float(risks.p_given_positive[bin_index]),
                p_given_negative=float(risks.p_given_negative[bin_index]),
                log_relative_risk=evidence,
                weight=None if is_imposed[bin_index] else weight,
                points=float(points[bin_index]),
                expected_rate=expected_rate,
                fitted_effect=float(fitted[bin_index]) if is_imposed[bin_index] else None,
                total=None if totals is None else float(totals[bin_index, 0]),
                exposure=None if totals is None else float(totals[bin_index, 1]),
            )

    def _weight(self, index: int) -> tuple[float | None, float | None]:
        """Under per-bin, the slope of the effects on the log relative risks sums up the levels' own
        weights."""
        design, solution = self.weights.design, self.weights.solution
        population = self._population(index)
        if design is None or solution is None:
            return 1.0, None
        span, evidence = design.spans[index], self.risks[index].log_relative_risk
        if span.start == span.stop:
            return 0.0, None
        slopes = np.ones(1)
        if self.spec.method == "per-bin":
            if (variance := _covariance(evidence, evidence, population)) < 1e-24:
                return None, None
            shapes = design.blocks[index].basis.T
            slopes = (
                np.array([_covariance(shape, evidence, population) for shape in shapes]) / variance
            )
            if _meaningful(float(slopes @ solution.parameters[span])) is None:
                return None, None
        variance = float(slopes @ solution.covariance[span, span] @ slopes)
        if span.stop - span.start == 1 and design.blocks[index].centre:
            # The ridge pulls toward evidence that came from these same rows, so it adds no
            # precision.
            variance /= max(1 - design.blocks[index].ridge * variance, 1e-9)
        std_error = max(variance * self.terms[index].design_effect, 0.0) ** 0.5
        return float(slopes @ solution.parameters[span]), float(f"{std_error:.6g}")


def _settled(amounts: Floats) -> Floats:
    """To the digits that the fit kept, so that a whole number of events is whole again."""
    return np.asarray(np.vectorize(lambda value: float(f"{value:.9g}"))(amounts))


def _meaningful(ratio: float) -> float | None:
    """A per-bin effect over its evidence is no weight where there is next to no evidence to divide
    by."""
    return ratio if abs(ratio) <= _LARGEST_WEIGHT else None


def sampled_rows(features: Sequence[Feature], terms: Sequence[Term], sample: Sample) -> Rows:
    """The sample's bins in each of these features, weighted to stand for the table."""
    bins = {columns_of(term): term.bins for term in terms}
    return Rows([bins[columns_of(feature)] for feature in features], sample.y, sample.table_weights)


def near_baselines(
    rows: Rows, points: Sequence[Floats], scale: Scale, intercept: float, near: float
) -> list[float]:
    """Each feature's mean points among the rows whose probability is nearest to this one."""
    scores = rows.linear_predictor(scale.score(intercept), points)
    probabilities = BINOMIAL.mean((scores - scale.offset) / scale.factor)
    distance = np.round(np.abs(probabilities - near), 12)
    reach = np.quantile(distance, NEAR_SHARE, weights=rows.weights, method="inverted_cdf")
    near_weights = rows.weights * (distance <= reach)
    return [
        float(np.average(by_bin[bins], weights=near_weights))
        for by_bin, bins in zip(points, rows.bins)
    ]


def score_bands(
    initial_score: float, features: Sequence[Feature], terms: Sequence[Term], sample: Sample
) -> ScoreBands:
    """Cuts lie between scores, so that the last digit of a sum cannot move a row across one."""
    rows = sampled_rows(features, terms, sample)
    scores = rows.linear_predictor(
        initial_score, [np.array(feature.bin_points()) for feature in features]
    )
    decimals = 5
    if isinstance(sample.family, Tweedie) and not sample.family.has_log_link:
        decimals = 7 - round(math.log10(sample.units.rate))  # the points are in the amount's unit
    distinct, places = np.unique(np.round(scores, decimals), return_inverse=True)
    totals = summed(places, rows.weights, 0)
    starts = even_starts(totals, _SCORE_BANDS)
    cuts = (distinct[starts[1:] - 1] + distinct[starts[1:]]) / 2
    shares = np.round(np.add.reduceat(totals, starts) / totals.sum(), 12)
    return ScoreBands(tuple(cuts.tolist()), tuple(shares.tolist()))


def columns_of(feature: Feature | Term) -> tuple[str, ...]:
    """The one or two columns that it reads."""
    return tuple(binning.column for binning in feature.binnings)


def _covariance(first: Floats, second: Floats, rows: Floats) -> float:
    """The covariance over the training rows."""
    shares = rows / rows.sum()
    return float(shares @ ((first - shares @ first) * (second - shares @ second)))


def _with_missing_levels(
    binnings: Sequence[Binning], rows: Floats, spec: Spec
) -> tuple[Binning, ...]:
    """Missing is a level if training had such rows, or if a rule gives it points."""
    grid = rows.reshape([binning.bin_count for binning in binnings])
    with_levels = []
    for axis, binning in enumerate(binnings):
        has_rows = bool(grid.take(binning.missing_bin, axis).sum() > 0)
        has_missing = has_rows or takes_other_points(binning, spec)
        with_levels.append(replace(binning, has_missing=has_missing))
    return tuple(with_levels)
