"""The one query that measures drift. The command runs it, and the exported view is it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from rnb_sql.drift.counting import Counting
from rnb_sql.drift.expected import PREDICTED, SCORE, Bin, feature_bins, score_bins, training_size
from rnb_sql.drift.limits import (
    ALARM_PSI,
    CHANCE_Z,
    ORDINARY_UNSEEN,
    WATCH_PSI,
    Limits,
    chance_statistic,
)
from rnb_sql.drift.periods import ALL_ROWS, Period
from rnb_sql.fitting.counts import Packing
from rnb_sql.scorecard.card import Scorecard, bin_count
from rnb_sql.scorecard.classes import TIE, shared_card
from rnb_sql.scorecard.segments import cards_of, require_single_card
from rnb_sql.scorecard.version import model_version
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.expressions import case, first_passing, pick, total
from rnb_sql.sql.source import Source
from rnb_sql.sql.templates import render

Status = Literal["stable", "watch", "alarm"]


class LevelRow(NamedTuple):
    """A row of the query by level. Up to `status`, it is the view's row for the feature."""

    period: str
    feature: str
    rows: int
    psi: float
    psi_limit: float
    points_shift: float | None  # None with classes
    missing: float | None
    training_missing: float | None
    unseen: float | None
    status: Status
    feature_number: int  # 0 is the score
    bin_index: int
    total_weight: float  # of the period
    id_observations: float
    level: str
    expected: float
    actual: float
    level_psi: float


class _Tracked(NamedTuple):
    """The score or a feature, as a row of constants in the query."""

    number: int
    name: str
    code: int  # which packed code holds its bin
    stride: int  # what the bin is multiplied by in that code
    bin_count: int
    chance: float
    id_correlation: float
    training_size: float


def drift_query(
    card: Scorecard,
    source: Source,
    counting: Counting,
    period: Period | None,
    limits: Limits,
    by_level: bool = False,
    score: Sql | None = None,
) -> Sql:
    """A row for the score and for each feature, over all rows and in each period.

    With `by_level`, each of those becomes a `LevelRow` for every bin. A `score` over `t` takes
    the place of the sum of the card's points.
    """
    card.require_counts("Drift")
    require_single_card(card, "The drift view")
    source.require(card.binnings())
    dialect, shared = source.dialect, shared_card(card)
    carried = [
        (period and period.label(source), "span"),
        (counting.weight, "weight"),
        (counting.frequency, "copies"),
        (score, "own_score"),
    ]
    extra = [(expression, alias) for expression, alias in carried if expression]
    packing = Packing.of([feature.binnings for feature in shared.features], source)
    scores = [_score(each, packing, dialect) for each in cards_of(card)]
    if card.outcome.classes:
        names = [fill("score_{}", place) for place in range(len(scores))]
        band = _likeliest(names, dialect)
    else:
        names, band = [Sql("score")], _band(card, dialect)
    bins = [score_bins(card), *(feature_bins(shared, feature) for feature in shared.features)]
    return render(
        dialect,
        "evaluate/drift",
        coded=packing.coded_query(source, extra),
        scores=list(zip([Sql("s.own_score")] if score else scores, names)),
        band=band,
        codes=len(packing.packs) + 1,
        features=_tracked(shared, packing, bins),
        bins=[
            (number, place, *each)
            for number, its_bins in enumerate(bins)
            for place, each in enumerate(its_bins)
        ],
        missing_not_apart=_sharing_missing(shared),
        has_points=not card.outcome.classes,
        has_turnover=any(each.turnover for its_bins in bins for each in its_bins),
        source=source,
        extra=extra,
        counting=counting,
        periods=period is not None,
        by_level=by_level,
        all_rows=ALL_ROWS,
        limits=limits,
        chance_z=CHANCE_Z,
        ordinary_unseen=ORDINARY_UNSEEN,
        watch_psi=WATCH_PSI,
        alarm_psi=ALARM_PSI,
        ln=Sql(dialect.logarithm),
        version=model_version(card),
    )


def _score(card: Scorecard, packing: Packing, dialect: Dialect) -> Sql:
    """Over the coded rows."""
    tables = packing.by_code([np.array(feature.bin_points()) for feature in card.features])
    points = [
        pick(dialect, Sql(f"s.code_{number}"), table.tolist())
        for number, table in enumerate(tables, 1)
    ]
    return total([dialect.literal(card.initial_score), *points])


def _band(card: Scorecard, dialect: Dialect) -> Sql:
    bands = card.training.scores
    tests = [f"s.score < {dialect.literal(cut)}" for cut in bands.cuts]
    places = [dialect.literal(band) for band in range(len(bands.shares))]
    return first_passing(dialect, tests, places)


def _likeliest(names: Sequence[Sql], dialect: Dialect) -> Sql:
    """The place of the first class whose score no later one beats."""
    branches = []
    for place, name in enumerate(names[:-1]):
        tests = (f"s.{name} >= s.{later} - {dialect.literal(TIE)}" for later in names[place + 1 :])
        branches.append((" AND ".join(tests), dialect.literal(place)))
    return case(branches, dialect.literal(len(names) - 1))


def _tracked(card: Scorecard, packing: Packing, bins: list[list[Bin]]) -> list[_Tracked]:
    names = [PREDICTED if card.outcome.classes else SCORE, *(each.name for each in card.features)]
    correlations = [float(feature.id_correlation) for feature in card.features]
    correlations.insert(0, max(correlations))  # the score's
    places = _codes_and_strides(packing)
    tracked = []
    for number, (name, its_bins, correlation) in enumerate(zip(names, bins, correlations)):
        chance = chance_statistic(sum(each.trained + each.turnover > 0 for each in its_bins))
        size = training_size(card, correlation)
        code, stride = places[number]
        tracked.append(
            _Tracked(number, name, code, stride, len(its_bins), chance, correlation, size)
        )
    return tracked


def _sharing_missing(card: Scorecard) -> list[int]:
    """The features whose missing values share a level, so that their share is not known."""
    return [
        number
        for number, feature in enumerate(card.features, 1)
        if any(binning.missing_group is not None for binning in feature.binnings)
    ]


def _codes_and_strides(packing: Packing) -> dict[int, tuple[int, int]]:
    """Where each feature's bin is packed. The score's band has a last code to itself."""
    places = {0: (len(packing.packs) + 1, 1)}
    for code, pack in enumerate(packing.packs, 1):
        stride = 1
        for index in reversed(pack):
            places[index + 1] = code, stride
            stride *= bin_count(packing.features[index])
    return places
