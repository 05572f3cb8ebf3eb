"""The query that scores each row. `_score_rows` shows it whole, and the rest pick its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.intervals import require_interval, why_no_interval
from rnb_sql.scorecard.segments import SegmentedCard, cards_of, feature_names
from rnb_sql.scorecard.version import model_version
from rnb_sql.scoring import decisions, interval_steps, prediction_steps, ranking, score_steps
from rnb_sql.scoring.class_steps import class_scores
from rnb_sql.scoring.columns import (
    TEXT_COLUMNS,
    ScoreColumns,
    feature_binnings,
    interval_columns,
    needed_columns,
    reserved_columns,
    unbinned_columns,
)
from rnb_sql.scoring.derived import S, for_card
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.predictions import Predictions
from rnb_sql.scoring.routing import Router
from rnb_sql.sql.dialect import Dialect, Sql, fill
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.steps import Query, Step
from rnb_sql.sql.templates import render

Named = Sequence[tuple[Sql, str]]  # expressions, each with the name of its column


@dataclass(frozen=True)
class _Scores:
    """The steps of a query, and what its result can select from the last of them, by name."""

    query: Query
    kept: Named
    points: dict[str, Sql]
    columns: dict[str, Sql]
    router: Router

    def select(self, columns: Named, indexed: bool = False) -> Sql:
        dialect = self.query.dialect
        if self.query.width > dialect.max_columns:
            raise RnbError(
                f"With {len(self.points):,} features, the scores pass {dialect.name}'s limit of "
                f"{dialect.max_columns:,} columns in a query. "
                f"Fit a smaller model with {option('select')}."
            )
        return self.query.sql(columns, "Name the columns of the result.", indexed)


def _score_rows(
    card: Scorecard,
    source: Source,
    kept: Named = (),
    point_names: Sequence[str] = (),
    explained: bool = True,
    with_points: bool = True,
    with_bins: bool = False,
    interval: bool = False,
    reuses_points: bool = False,
) -> _Scores:
    """Every step, from top to bottom. To give the scores another column, add its step here."""
    source = for_card(source, card)
    if interval:
        require_interval(card)
    source.require(needed_columns(card))
    dialect = source.dialect
    point_names = point_names or _numbered("points", card)
    predictions = Predictions.of(card, dialect) if explained else Predictions.numbered(card)
    reserved = [*reserved_columns(card, dialect), "rnb_one", *point_names]
    aliases = Aliases(dialect, [*reserved, *(name for _, name in kept)])

    # The first step reads whatever the others ask of `inputs`.
    inputs = Inputs(source, aliases, cleans=True)
    reading = Step("rnb_inputs", score_steps.inputs_comment(card, dialect))
    query = Query(dialect, source.relation, aliases, reading)
    kept = [(inputs.read(value, f"kept_{name}"), name) for value, name in kept]
    router = Router(card, inputs)
    query.carried += [value for value, _ in kept]
    if router.number:
        query.carried.append(router.number)
        query.shared.append(router.number)

    # Values give points, points give the score, and the score gives the prediction.
    if isinstance(card, ClassesCard):
        wanted_points = point_names if with_points else ()
        lookups, bins, points, score, predicted = class_scores(query, card, router, wanted_points)
    else:
        comment = score_steps.points_comment(card, dialect)
        is_costly = dialect.merges_steps and bool(card.vocabularies())
        lookups = query.step("rnb_points", comment, is_reused=is_costly)
        points = score_steps.points(query, lookups, router, point_names)
        score = score_steps.score(query, router, points)
        query.latest.is_reused = reuses_points
        margin = interval_steps.margin(query, lookups, router) if interval else None
        predicted = _predictions(query, card, inputs, score)
        ends = interval_steps.ends(query, router, inputs, score, margin) if margin else []
        bins = []
    columns = dict(zip(predictions.columns, predicted, strict=True)) | {"score": score}
    if interval:
        columns |= zip(interval_columns(card), ends, strict=True)

    # What explains the score.
    if explained:
        columns |= score_steps.evidence_totals(query, points)
        columns |= ranking.reasons(query, router, points)
        columns["unseen"] = score_steps.unseen(query, lookups, router)
        columns["model_version"] = dialect.literal(model_version(card))
        if isinstance(card, SegmentedCard):
            columns["segment"] = router.constant(list(card.cards))

    # What the model's policy makes of it.
    if card.outcome.kind == "binary":
        columns |= decisions.decision(query, card, inputs, score, columns["probability"])
        columns |= decisions.grade(query, card, columns["probability"])

    if with_bins:
        columns |= zip(_numbered("bin", card), bins or score_steps.bins(query, lookups, router))
    reading.columns = inputs.columns
    return _Scores(query, kept, dict(zip(point_names, points)), columns, router)


def _predictions(query: Query, card: Scorecard, inputs: Inputs, score: Sql) -> list[Sql]:
    """The `Predictions` of a model that has one score for each row."""
    match card.outcome.kind:
        case "binary":
            return [score_steps.probability(query, card, score)]
        case "time":
            return prediction_steps.probabilities_by_period(query, card, score)
        case _:
            return prediction_steps.mean(query, card, inputs, score)


def scores_query(
    card: Scorecard,
    source: Source,
    id: str | None = None,
    keep: Sequence[str] = (),
    interval: bool = False,
    reads_all: bool = False,
) -> Sql:
    """A row for each input row, with the columns of the `_scores` view.

    `reads_all` says that the whole result is read, so that no filter needs to reach an index.
    """
    reuses_points = reads_all and source.dialect.window_is_cheap
    names = ScoreColumns.of(card, source.dialect, id, keep, interval)
    kept = [(source.ref(name), alias) for name, alias in (names.key | names.kept).items()]
    scores = _score_rows(
        card, source, kept, names.points, interval=interval, reuses_points=reuses_points
    )
    values = {name: value for value, name in scores.kept} | scores.points | scores.columns
    indexed = id is not None and not reuses_points
    return scores.select([(values[name], name) for name in names.in_order], indexed)


def row_query(card: Scorecard, source: Source) -> tuple[Sql, list[str]]:
    """At most two rows, with `bin_0` and so on in place of the points; and the columns' names."""
    scores = _score_rows(card, source, with_bins=True, interval=not why_no_interval(card))
    query = scores.select(_named(scores.columns))
    return fill("{}\n{}", query, source.dialect.first_rows(2)), list(scores.columns)


def brief_scores_query(
    card: Scorecard, source: Source, extra: Named = (), points: bool = False
) -> Sql:
    """The scores without their explanation, for measuring a model.

    The columns are the `extra` expressions over `t`, those of `Predictions.numbered` and `score`,
    then `decision`, `rule` and `grade` where the model has them, and if asked `points_0`,
    `points_1` and so on: one for each of the `score_parts`. With classes, `predicted_index` is the
    place of the predicted class, from 0.
    """
    source = on_copy_for([card], for_card(source, card), [value for value, _ in extra])
    scores = _score_rows(card, source, extra, explained=False, with_points=points)
    columns = scores.columns | scores.points if points else scores.columns
    if isinstance(card, ClassesCard):
        columns["predicted_index"] = fill("{} - 1", scores.router.number)
    if points and isinstance(card, SegmentedCard):
        columns[f"points_{len(scores.points)}"] = score_steps.initial_score(scores.router)
    return scores.select([*scores.kept, *_named(columns)])


def on_copy_for(cards: Sequence[Scorecard], source: S, reading: Sequence[Sql]) -> S:
    """A copy of bins that the cards can score, with these expressions, or else the source."""
    if source.bin_copies is None:
        return source
    binnings, expressions = [], list(reading)
    for card in cards:
        source.require(needed_columns(card))
        binnings += feature_binnings(card)
        expressions += map(source.ref, unbinned_columns(card))
    return source.on_copy(binnings, expressions)


def score_parts(card: Scorecard) -> dict[str, list[str]]:
    """All that makes one row's score differ from another's, with the columns that each reads."""
    columns = {
        feature.name: [binning.column for binning in feature.binnings]
        for subcard in cards_of(card)
        for feature in subcard.features
    }
    parts = {name: columns[name] for name in feature_names(card)}
    if isinstance(card, SegmentedCard):
        parts[f"(initial score by {card.spec.segment})"] = [card.segmentation.binning.column]
    return parts


def disagreements_query(
    card: Scorecard, source: Source, case: str, expected: Mapping[str, str], interval: bool = False
) -> Sql:
    """The rows where a column of the scores differs from the one that `expected` names for it."""
    kept = [(source.ref(name), name) for name in (case, *expected.values())]
    scores = _score_rows(card, source, kept, interval=interval)
    actual = {name: value for name, value in scores.columns.items() if name in expected}
    wanted = {name: value for value, name in scores.kept}
    return render(
        source.dialect,
        "score/disagreements",
        scores=scores.select([*scores.kept, *_named(actual)]),
        compared=[
            _comparison(card, source.dialect, name, value, wanted[expected[name]])
            for name, value in actual.items()
        ],
        text_columns=TEXT_COLUMNS,
    )


def _comparison(
    card: Scorecard, dialect: Dialect, name: str, actual: Sql, expected: Sql
) -> tuple[str, Sql, Sql, Sql]:
    """A column's name, its two values, and how far apart they may be if they are numbers."""
    tolerance = dialect.literal(1e-12 if name.startswith("probability") else 1e-8)
    if name.startswith("prediction"):  # which is NULL without an exposure
        actual, expected = (fill("COALESCE({}, -1)", each) for each in (actual, expected))
    is_mean = name == "rate" or name.startswith("prediction")
    if (is_mean or name == "score") and card.outcome.distribution == "normal":
        tolerance = dialect.literal(1e-10 * card.scale.factor)
    elif is_mean:
        tolerance = fill("{} * ABS({})", dialect.literal(1e-10), expected)
    return name, actual, expected, tolerance


def _named(columns: Mapping[str, Sql]) -> Named:
    return [(value, name) for name, value in columns.items()]


def _numbered(prefix: str, card: Scorecard) -> list[str]:
    return [f"{prefix}_{index}" for index in range(len(feature_names(card)))]
