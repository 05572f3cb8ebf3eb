"""The queries that itemize a model: each row's evidence, and the card of all levels."""

from msgspec.structs import asdict

from rnb_sql.scorecard.card import COUNTED, Feature, Level, Scorecard, bin_count
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.readings import baselines, multiplier
from rnb_sql.scorecard.segments import SegmentedCard, cards_of, feature_names
from rnb_sql.scoring.class_steps import labelled_bin
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.routing import Router
from rnb_sql.scoring.score_steps import cuts_comment, inputs_comment
from rnb_sql.scoring.words import counted_words
from rnb_sql.sql.comments import prose_comment
from rnb_sql.sql.dialect import Dialect, Sql
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.steps import titled
from rnb_sql.sql.templates import render

EVIDENCE_COLUMNS = ("feature", "level", "points")
LEVEL_FIGURES = (
    "positives",
    "negatives",
    "p_given_positive",
    "p_given_negative",
    "log_relative_risk",
    "weight",
    "points",
)
PERIOD_FEATURE = "(period)"  # in the card view, the rows of the baselines
_Line = tuple[object, ...]
_NO_BIN = Sql("-1")  # of a feature that is not on the row's card, so that it has no line


def card_name_column(card: Scorecard) -> list[str]:
    """The column that the evidence and card views gain in a model with several cards, or none."""
    if isinstance(card, ClassesCard):
        return ["class"]
    return ["segment"] if isinstance(card, SegmentedCard) else []


def words_column(card: Scorecard) -> list[str]:
    """The column that the evidence and card views gain in a model with words, or none."""
    return ["words"] if card.vocabularies() else []


def outcome_figures(card: Scorecard) -> list[str]:
    """The columns that the card view gains for a count, an amount or a time to event."""
    if card.outcome.kind == "time":
        return ["total", "exposure", "baseline_hazard"]
    if card.outcome.distribution == "normal":
        return ["total", "exposure"]
    return ["total", "exposure", "multiplier"] if card.outcome.distribution else []


def card_columns(card: Scorecard) -> list[str]:
    """The columns of `card_rows`."""
    return ["feature", "level", *LEVEL_FIGURES, *outcome_figures(card), *card_name_column(card)]


def evidence_id(card: Scorecard, dialect: Dialect, id: str) -> str:
    """What the key column is called in the evidence view."""
    ours = [*EVIDENCE_COLUMNS, *card_name_column(card), *words_column(card)]
    return Aliases(dialect, ours).claim_for_input(id)


def evidence_query(card: Scorecard, source: Source, id: str) -> Sql:
    """A row for each input row and each feature of its card, or of every class's card."""
    source.require(card.binnings())
    inputs = Inputs(source, Aliases(source.dialect, ["row_id"]), cleans=True)
    key = inputs.read(source.ref(id), "row_key")
    if isinstance(card, ClassesCard):
        bins, lines = _lines_of_every_class(card, inputs)
    else:
        bins, lines = _lines_of_own_card(card, inputs)
    names = feature_names(card)
    words = {
        number: inputs.read(counted_words(source, binning), f"words_{number}")
        for number, feature in enumerate(card.features if words_column(card) else (), 1)
        if (binning := feature.binnings[0]).words
    }
    return render(
        source.dialect,
        "score/evidence",
        source=source,
        inputs=inputs.columns,
        key=key,
        id=evidence_id(card, source.dialect, id),
        bins=[titled(source.dialect, name, index) for name, index in zip(names, bins)],
        names=names,
        card_name_column=card_name_column(card),
        lines=lines,
        words=words,
        inputs_comment=prose_comment(f"Step 2: {inputs_comment(card, source.dialect)}"),
        bins_comment=prose_comment(
            f"Step 3: Find the bin of the row in each feature. {cuts_comment(card)}"
        ),
    )


def _lines_of_own_card(card: Scorecard, inputs: Inputs) -> tuple[list[Sql], list[_Line]]:
    router = Router(card, inputs)
    features_by_card = [{each.name: each for each in subcard.features} for subcard in router.cards]
    bins, lines = [], []
    for number, name in enumerate(feature_names(card), 1):
        # A feature's bins are numbered on from one card to the next.
        indexes, first_bin = [], 0
        for features, its_inputs, segment in zip(features_by_card, router.inputs, _names(card)):
            feature = features.get(name)
            indexes.append(labelled_bin(its_inputs, feature, first_bin) if feature else _NO_BIN)
            if feature:
                lines += _lines(number, feature, first_bin, segment)
                first_bin += bin_count(feature.binnings)
        bins.append(router.choose(indexes))
    return bins, lines


def _lines_of_every_class(card: ClassesCard, inputs: Inputs) -> tuple[list[Sql], list[_Line]]:
    """The classes share their bins, so one bin joins to a line of each."""
    lines = []
    for name, class_card in card.cards.items():
        for number, feature in enumerate(class_card.features, 1):
            lines += _lines(number, feature, 0, (name,))
    return [labelled_bin(inputs, feature) for feature in card.first.features], lines


def _lines(number: int, feature: Feature, first_bin: int, card_name: _Line) -> list[_Line]:
    levels = enumerate(zip(feature.bin_labels(), feature.bin_points()), first_bin)
    return [(number, index, feature.name, *level, *card_name) for index, level in levels]


def _names(card: Scorecard) -> list[tuple[str, ...]]:
    """For each card, its value in the `card_name_column`."""
    if isinstance(card, SegmentedCard | ClassesCard):
        return [(name,) for name in card.cards]
    return [()]


def card_rows(card: Scorecard) -> list[_Line]:
    """The `card_columns` of each level, and then of each period of a time to event."""
    return [row for group in _row_groups(card) for row in group]


def _row_groups(card: Scorecard) -> list[list[_Line]]:
    """The rows of each feature, and of the periods."""
    figures = [*LEVEL_FIGURES, *outcome_figures(card)]
    groups = []
    for subcard, card_name in zip(cards_of(card), _names(card)):
        for feature in subcard.features:
            levels = zip(feature.labels(), (_figures(subcard, each) for each in feature.levels))
            groups.append(
                [(feature.name, label, *map(of.get, figures), *card_name) for label, of in levels]
            )
    periods: list[_Line] = [
        (PERIOD_FEATURE, name, *map({"points": points, "baseline_hazard": hazard}.get, figures))
        for name, points, hazard in baselines(card)
    ]
    return [*groups, periods]


def _figures(card: Scorecard, level: Level) -> dict[str, object]:
    figures = asdict(level) | {"multiplier": multiplier(card, level.points)}
    return figures if card.has_counts else figures | dict.fromkeys(COUNTED)


def card_query(card: Scorecard, dialect: Dialect) -> Sql:
    """A row for each level, with its place in its feature, and one for each score of words."""
    no_number = dialect.to_double("NULL")
    no_words = [dialect.to_text("NULL")] * len(words_column(card))
    rows = [
        [*(no_number if value is None else value for value in row), place, *no_words]
        for group in _row_groups(card)
        for place, row in enumerate(group, 1)
    ]
    no_figures = [no_number] * len(card_columns(card)[2:])
    for column, vocabulary in card.vocabularies().items():
        for place, (score, words) in enumerate(vocabulary.by_score().items(), 1):
            labels = [f"(words of {column})", f"score {score:+d}"]
            rows.append([*labels, *no_figures, place, ", ".join(words)])
    names = [*card_columns(card), "level_order", *words_column(card)]
    comment = prose_comment(", ".join(names))
    return render(dialect, "score/card", names=names, rows=rows, columns_comment=comment)
