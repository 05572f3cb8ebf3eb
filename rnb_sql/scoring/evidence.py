"""The queries that itemize a model: each row's evidence, and the card of all levels."""

from rnb_sql.scorecard.card import COUNTED, Scorecard, bin_count
from rnb_sql.scorecard.segments import SegmentedCard, cards_of, feature_names
from rnb_sql.scoring.class_steps import labelled_bin
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.routing import Router
from rnb_sql.scoring.score_steps import cuts_comment, inputs_comment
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
CARD_COLUMNS = ("feature", "level", *LEVEL_FIGURES)
_NO_BIN = Sql("-1")  # of a feature that is not on the row's card, so that it has no line


def segment_column(card: Scorecard) -> list[str]:
    """The column that the evidence and card views gain in a model with segments, or none."""
    return ["segment"] if isinstance(card, SegmentedCard) else []


def evidence_id(card: Scorecard, dialect: Dialect, id: str) -> str:
    """What the key column is called in the evidence view."""
    return Aliases(dialect, [*EVIDENCE_COLUMNS, *segment_column(card)]).claim_for_input(id)


def evidence_query(card: Scorecard, source: Source, id: str) -> Sql:
    """A row for each input row and each feature of its card."""
    source.require(card.binnings())
    inputs = Inputs(source, Aliases(source.dialect, ["row_id"]), cleans=True)
    key = inputs.read(source.ref(id), "row_key")
    router, names = Router(card, inputs), feature_names(card)
    features_by_card = [{each.name: each for each in subcard.features} for subcard in router.cards]
    bins, lines = [], []
    for number, name in enumerate(names, 1):
        # A feature's bins are numbered on from one card to the next.
        indexes, first_bin = [], 0
        for features, its_inputs, segment in zip(features_by_card, router.inputs, _segments(card)):
            feature = features.get(name)
            indexes.append(labelled_bin(its_inputs, feature, first_bin) if feature else _NO_BIN)
            if feature:
                levels = enumerate(zip(feature.bin_labels(), feature.bin_points()), first_bin)
                lines += [(number, index, name, *level, *segment) for index, level in levels]
                first_bin += bin_count(feature.binnings)
        bins.append(titled(source.dialect, name, router.choose(indexes)))
    return render(
        source.dialect,
        "score/evidence",
        source=source,
        inputs=inputs.columns,
        key=key,
        id=evidence_id(card, source.dialect, id),
        bins=bins,
        names=names,
        segment_column=segment_column(card),
        lines=lines,
        inputs_comment=prose_comment(f"Step 2: {inputs_comment(card, source.dialect)}"),
        bins_comment=prose_comment(
            f"Step 3: Find the bin of the row in each feature. {cuts_comment(card)}"
        ),
    )


def _segments(card: Scorecard) -> list[tuple[str, ...]]:
    """For each card, its value in the `segment_column`."""
    return [(name,) for name in card.cards] if isinstance(card, SegmentedCard) else [()]


def card_rows(card: Scorecard) -> list[tuple[object, ...]]:
    """The `CARD_COLUMNS` of each level, and then any `segment_column`."""
    cards = zip(cards_of(card), _segments(card))
    return [(*row, *segment) for subcard, segment in cards for row in _level_rows(subcard)]


def _level_rows(card: Scorecard) -> list[tuple[object, ...]]:
    unknown = () if card.has_counts else COUNTED
    return [
        (
            feature.name,
            label,
            *(None if name in unknown else getattr(level, name) for name in LEVEL_FIGURES),
        )
        for feature in card.features
        for label, level in zip(feature.labels(), feature.levels)
    ]


def card_query(card: Scorecard, dialect: Dialect) -> Sql:
    """A row for each level, with its place in its feature."""
    no_number = dialect.to_double("NULL")
    features = (feature for subcard in cards_of(card) for feature in subcard.features)
    places = (place for feature in features for place in range(1, len(feature.levels) + 1))
    rows = [
        [*(no_number if value is None else value for value in row), place]
        for row, place in zip(card_rows(card), places)
    ]
    names = [*CARD_COLUMNS, *segment_column(card), "level_order"]
    comment = prose_comment(", ".join(names))
    return render(dialect, "score/card", names=names, rows=rows, columns_comment=comment)
