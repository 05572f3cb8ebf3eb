"""Count rows in an imported card's levels, and find its scale from them. No points change."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.fitting.binning.cuts import even_starts
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.fit import class_totals
from rnb_sql.fitting.passes import passes_over
from rnb_sql.fitting.raw_profiles import raw_profiles
from rnb_sql.fitting.risks import Risks, estimate_risks
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.sample_size import effective_size, sampling_efficiency
from rnb_sql.fitting.sampler import Sampler
from rnb_sql.fitting.terms import Term, term_of
from rnb_sql.messages import notes, progress
from rnb_sql.scorecard.card import Feature, Level, Scale, ScoreBands, Scorecard, level_bins
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scorecard.values import NUMERIC
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.templates import subquery

_CELLS = 20_011  # over the range of possible scores; a prime, so that round scores miss the edges
_BANDS = 20
_MAX_STEPS = 50
_SURE = 3.0  # standard errors by which the outcome must follow the score


@dataclass(frozen=True)
class ScoreCells:
    """The rows in narrow cells of their score, lowest first."""

    weights: Floats
    positives: Floats
    means: Floats
    least: Floats
    greatest: Floats

    @classmethod
    def of(cls, card: Scorecard, rows: Labelled) -> "ScoreCells":
        """One scan, which returns a bounded number of cells."""
        table = rows.table
        points = [feature.bin_points() for feature in card.features]
        width = (
            sum(max(feature_points) - min(feature_points) for feature_points in points) or 1.0
        ) / _CELLS
        lowest = card.initial_score + sum(map(min, points))
        extra = [(rows.y, "y"), (rows.weight or table.dialect.literal(1.0), "w")]
        cells = table.rows(
            "cards/score_cells",
            scores=subquery(brief_scores_query(card, table, extra)),
            start=lowest - width / np.pi,
            width=width,
        )
        return cls(*np.array(cells, dtype=np.float64).T)

    def bands(self) -> ScoreBands:
        """About equal shares of the rows, cut between scores."""
        starts = even_starts(self.weights, _BANDS)
        cuts = (self.greatest[starts[1:] - 1] + self.least[starts[1:]]) / 2
        shares = np.add.reduceat(self.weights, starts) / self.weights.sum()
        return ScoreBands(tuple(np.round(cuts, 9).tolist()), tuple(np.round(shares, 12).tolist()))

    def fitted_scale(self, observations: float) -> Scale | None:
        """By a logistic regression of the outcome on the score, or None if it has no sure slope."""
        if len(self.means) < 2:
            return None
        shares = self.weights / self.weights.sum()
        centre = shares @ self.means
        spread = np.sqrt(shares @ (self.means - centre) ** 2)
        design = np.column_stack([np.ones(len(shares)), (self.means - centre) / spread])
        parameters = np.zeros(2)
        for _ in range(_MAX_STEPS):
            fitted = expit(design @ parameters)
            information = design.T * (shares * fitted * (1 - fitted)) @ design
            covariance = np.linalg.inv(information + 1e-14 * np.eye(2))
            step = covariance @ design.T @ (shares * (self.positives / self.weights - fitted))
            parameters += step / max(1.0, np.abs(step).max())
            if np.abs(step).max() < 1e-11:
                break
        intercept, slope = parameters
        if abs(slope) < _SURE * np.sqrt(covariance[1, 1] / observations):
            return None
        factor = spread / slope
        # Without the last digits, which depend on the order in which an engine added the rows.
        return Scale(float(f"{factor:.8g}"), float(f"{centre - factor * intercept:.8g}"), False)


def with_counts(
    card: Scorecard, rows: Labelled, skipped: int, keeps_version: bool
) -> tuple[Scorecard, ScoreCells]:
    """The model with the counts and the scores of these rows, which drift then compares with."""
    table, spec = rows.table, card.spec
    table.require(card.binnings())
    if table.find(spec.target) in map(table.find, card.binnings()):
        raise RnbError(f"{spec.target!r} is a feature of the card, so it cannot be the outcome.")
    sizes = class_totals(rows, spec)
    sample = Sampler(rows, sizes, list(card.binnings()), spec.plain).draw(rows.id)
    progress.info("Counting the levels")
    terms = [_term(feature, sample, spec) for feature in card.features]
    with passes_over(rows, sizes, sample, terms) as passes:
        counts = passes.counts()
    features = [_placing_missing(*each, keeps_version) for each in zip(card.features, counts)]
    terms = [
        dataclasses.replace(term, binnings=feature.binnings)
        for term, feature in zip(terms, features)
    ]
    risks = estimate_risks(terms, counts, spec)
    features = [_counted(*each, sample.observation_weight) for each in zip(features, terms, risks)]
    cells = ScoreCells.of(card, rows)
    negatives, positives = (risks[0].counts.sum(axis=0) * sample.observation_weight).tolist()
    profiles = raw_profiles(rows, sizes, terms)
    training = replace(
        card.training,
        source=table.name,
        where=table.filter_text,
        rows=sum(sizes.repeated_rows),
        skipped_rows=skipped,
        positives=positives,
        negatives=negatives,
        scores=cells.bands(),
        observations=effective_size(sizes),
        id_observations=sample.id_observations,
        sampling_efficiency=sampling_efficiency(sizes, rows.outcome),
        # A raw column that is a feature too is checked by its levels.
        raw_profiles=tuple(each for each in profiles if each.binning.column not in card.binnings()),
    )
    return replace(card, features=tuple(features), training=training, outcome=rows.outcome), cells


def _term(feature: Feature, sample: Sample, spec: Spec) -> Term:
    """SQL does the counting. The sample only gives a number's percentiles, for the feed check."""
    first = feature.binnings[0]
    column = sample.columns[first.column]
    no_rows = np.zeros(0, dtype=np.int32)
    percentiles: tuple[float, ...] = ()
    if len(feature.binnings) == 1 and first.cuts is not None and column.column_type in NUMERIC:
        percentiles = term_of(column, first, sample, spec).percentiles
    return Term(
        feature.name, feature.binnings, no_rows, no_rows, 0, 1.0, 1.0, percentiles=percentiles
    )


def _placing_missing(feature: Feature, counts: Floats, keeps_version: bool) -> Feature:
    """Missing values that no level holds get one, with the points that they had as unseen.

    Drift and the check of a feed would otherwise take it that these rows had no missing value.
    """
    binning, *others = feature.binnings
    if others or binning.has_missing or not counts[binning.missing_bin].any():
        return feature
    if keeps_version:  # which another level would change
        notes.warning(
            "%s has missing values, and the card has no level for them. They are counted as "
            "unseen, and drift will take them for new.",
            feature.name,
        )
        return feature
    notes.warning(
        "The card has no level for the missing values of %s. They now have one, with the %g "
        "points of an unseen value.",
        feature.name,
        feature.unseen_points,
    )
    levels = (*feature.levels, Level(0.0, 0.0, 0.0, 0.0, 0.0, None, feature.unseen_points))
    return replace(feature, binnings=(replace(binning, has_missing=True),), levels=levels)


def _counted(feature: Feature, term: Term, risks: Risks, unit: Floats) -> Feature:
    negatives, positives = (risks.counts * unit).T
    bins = level_bins(feature.binnings)
    levels = [
        replace(
            level,
            positives=float(positives[bin_index]),
            negatives=float(negatives[bin_index]),
            p_given_positive=float(risks.p_given_positive[bin_index]),
            p_given_negative=float(risks.p_given_negative[bin_index]),
            log_relative_risk=float(risks.log_relative_risk[bin_index]),
        )
        for bin_index, level in zip(bins, feature.levels)
    ]
    rare_rows = float(np.delete(negatives + positives, bins).sum())
    return replace(feature, levels=tuple(levels), rare_rows=rare_rows, percentiles=term.percentiles)


def with_standardized_weights(card: Scorecard) -> Scorecard:
    """Each is the spread of the feature's log odds, and is negative if they oppose its evidence."""
    features = []
    for feature in card.features:
        shares = np.array(feature.by_bin(lambda level: level.rows, 0.0))
        shares[-1] += feature.rare_rows
        shares /= shares.sum()
        effects = (np.array(feature.bin_points()) - feature.mean_points) / card.scale.factor
        evidence = np.array(feature.by_bin(lambda level: level.log_relative_risk, 0.0))
        spread = np.copysign(np.sqrt(shares @ effects**2), shares @ (effects * evidence))
        features.append(replace(feature, standardized_weight=float(spread)))
    return replace(card, features=tuple(features))
