"""A model with a card for each segment of the population, and a pooled card for all other rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NoReturn

from msgspec.structs import asdict, replace

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Count, Feature, Level, OwnCard, ScoreBands, Scorecard, Training
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.record import Record, require

POOLED = "(pooled)"  # the name of the card that was fitted on the rows of all segments
MAX_CARDS = 20  # besides the pooled one. Each adds its look-ups to the text of every query.
MIN_CLASS_SIZE = 50  # observations with the outcome, and without, that earn a segment its own card


class Segment(Record, frozen=True):
    """The training rows with one value in the segment column."""

    positives: Count
    negatives: Count
    mean_score: float
    card: OwnCard | None = None  # without one, the pooled card scores them

    @property
    def rows(self) -> float:
        return self.positives + self.negatives


class Difference(Record, frozen=True):
    """The segments' figure less the single card's, with a paired 95% interval."""

    single_card: float
    difference: float
    low: float | None
    high: float | None


class SegmentGain(Record, frozen=True):
    """The segments' cards against the pooled card alone, on rows that neither was fitted on."""

    verdict: Literal["better", "no clear difference", "worse"]  # by the log loss
    rows: int
    log_loss: Difference
    auc: Difference


class Segmentation(Record, frozen=True):
    """Which rows get which card."""

    binning: Binning  # a level for each value that enough people hold
    segments: tuple[Segment, ...]  # one for each level
    rare: Segment  # the rows of all values that are not written out
    pooled_scores: ScoreBands  # of all training rows, under the pooled card
    gain: SegmentGain | None = None

    def __post_init__(self) -> None:
        require(len(self.segments) == self.binning.levels, "the segments do not match the bins")
        require(self.rare.card is None, "rare values cannot have a card")
        require(len(self.own_bins) <= MAX_CARDS, "too many segments have a card")

    @property
    def own_bins(self) -> list[int]:
        """The bins of the segments that have their own card."""
        return [bin_index for bin_index, segment in enumerate(self.segments) if segment.card]

    @property
    def card_of_bin(self) -> list[int]:
        """For each bin, the place of its card. The pooled card comes last."""
        places = {bin_index: place for place, bin_index in enumerate(self.own_bins)}
        return [places.get(bin_index, len(places)) for bin_index in range(self.binning.bin_count)]

    @property
    def labels(self) -> list[str]:
        """The name of each segment, which is never that of the pooled card."""
        labels = self.binning.labels()[: self.binning.levels]
        stand_in = POOLED
        while stand_in in labels:
            stand_in = f'"{stand_in}"'
        return [stand_in if label == POOLED else label for label in labels]


class SegmentedCard(Scorecard, frozen=True, kw_only=True, dict=True):
    """Its spec, outcome, scale, grades and training figures are those of the whole model.

    It has no features or intercept of its own, so reading either is an error: code that knows
    nothing of segments then stops, and cannot use the pooled card in silence. Code that does know
    goes through `cards_of`. The two fields hold the pooled card's, which only `pooled` reads.
    """

    segmentation: Segmentation

    def __post_init__(self) -> None:
        require(
            self.spec.segment == self.segmentation.binning.column,
            "the spec names another segment column",
        )
        require(self.cards, "there is no card")  # making them checks each

    @property  # type: ignore[misc]
    def features(self) -> NoReturn:
        raise _needs_single_card(self, "This")

    @property  # type: ignore[misc]
    def intercept(self) -> NoReturn:
        raise _needs_single_card(self, "This")

    @cached_property
    def pooled(self) -> Scorecard:
        """The single card, fitted on all rows, with the segment column as one more feature."""
        fields = asdict(self)
        del fields["segmentation"]
        fields["spec"] = replace(self.spec, segment=None)
        fields["training"] = replace(self.training, scores=self.segmentation.pooled_scores)
        return Scorecard(**fields)

    @cached_property
    def cards(self) -> dict[str, Scorecard]:
        """Every card by name, each a whole model in itself. The pooled card comes last."""
        labelled = zip(self.segmentation.labels, self.segmentation.segments)
        by_segment = {
            label: replace(self.pooled, **asdict(segment.card))
            for label, segment in labelled
            if segment.card
        }
        return {**by_segment, POOLED: self.pooled}

    @cached_property
    def mix(self) -> Scorecard:
        """For monitoring only: a card of the segment column alone, whose points are mean scores."""
        segmentation, mean = self.segmentation, training_mean_score(self)
        levels = tuple(
            Level(each.positives, each.negatives, 0.0, 0.0, 0.0, None, each.mean_score - mean)
            for each in segmentation.segments
        )
        column = segmentation.binning.column
        feature = Feature(
            name=column,
            binnings=(segmentation.binning,),
            levels=levels,
            weight=None,
            standardized_weight=0.0,
            std_error=None,
            p_value=None,
            baseline=0.0,
            reason=column,
            rare_rows=segmentation.rare.rows,
        )
        intercept = self.scale.log_odds(mean)
        return replace(
            self.pooled, intercept=intercept, features=(feature,), training=self.training
        )

    def binnings(self) -> dict[str, Binning]:
        """For each column that any card reads, a binning that says how to read it.

        Its levels may not be those of a row's own card.
        """
        by_column = {self.segmentation.binning.column: self.segmentation.binning}
        for card in reversed(self.cards.values()):
            for column, binning in card.binnings().items():
                # Text can be read as numbers by one card and as a category by another.
                if _is_text(binning) and column in by_column and not _is_text(by_column[column]):
                    by_column[column] = binning
                by_column.setdefault(column, binning)
        return by_column

    def with_cards(self, cards: Sequence[Scorecard]) -> "SegmentedCard":
        """With the intercepts and features of these cards, which are in the order of `cards`."""
        *segment_cards, pooled = cards
        segments = list(self.segmentation.segments)
        for bin_index, card in zip(self.segmentation.own_bins, segment_cards, strict=True):
            own_card = OwnCard(card.intercept, card.features, card.training)
            segments[bin_index] = replace(segments[bin_index], card=own_card)
        segmentation = replace(
            self.segmentation, segments=tuple(segments), pooled_scores=pooled.training.scores
        )
        return replace(
            self, intercept=pooled.intercept, features=pooled.features, segmentation=segmentation
        )

    def shifted(self, log_odds: float) -> "SegmentedCard":
        """With every intercept moved alike, so that no two rows change places."""
        points = self.scale.points(log_odds)

        def with_moved_bands(training: Training) -> Training:
            cuts = tuple(cut + points for cut in training.scores.cuts)
            return replace(training, scores=replace(training.scores, cuts=cuts))

        cards = [
            replace(
                card,
                intercept=card.intercept + points / self.scale.factor,
                training=with_moved_bands(card.training),
            )
            for card in self.cards.values()
        ]
        segmentation = self.with_cards(cards).segmentation
        *segments, rare = (
            replace(each, mean_score=each.mean_score + points)
            for each in (*segmentation.segments, segmentation.rare)
        )
        return replace(
            self,
            intercept=cards[-1].intercept,
            training=with_moved_bands(self.training),
            segmentation=replace(segmentation, segments=tuple(segments), rare=rare),
        )


def cards_of(card: Scorecard) -> list[Scorecard]:
    """A model's cards: itself, each class's, or each segment's and then the pooled one."""
    return list(card.cards.values()) if isinstance(card, SegmentedCard | ClassesCard) else [card]


def card_named(card: Scorecard, segment: str | None) -> Scorecard:
    """The card that scored a row, from the `segment` of its scores, if they have one."""
    return card.cards[str(segment)] if isinstance(card, SegmentedCard) else card


def feature_names(card: Scorecard) -> list[str]:
    """The features of any of the model's cards, in the order of the scores' columns."""
    *segment_cards, pooled = cards_of(card)
    return list(
        dict.fromkeys(
            feature.name for each in (pooled, *segment_cards) for feature in each.features
        )
    )


def all_features(card: Scorecard) -> list[Feature]:
    """The features of every card. With several, each is named as in 'retail: income'."""
    if not isinstance(card, SegmentedCard | ClassesCard):
        return list(card.features)
    return [
        replace(feature, name=in_segment(segment, feature.name))
        for segment, segment_card in card.cards.items()
        for feature in segment_card.features
    ]


def in_segment(segment: str, name: str) -> str:
    """The name of something on one segment's card, in a list for the whole model."""
    return f"{segment}: {name}"


def training_mean_score(card: Scorecard) -> float:
    """Of the rows that the model was fitted on."""
    if not isinstance(card, SegmentedCard):
        return card.initial_score + sum(feature.mean_points for feature in card.features)
    segments = (*card.segmentation.segments, card.segmentation.rare)
    all_rows = sum(each.rows for each in segments)
    return sum(each.rows * each.mean_score for each in segments) / all_rows


def require_single_card(card: Scorecard, what: str) -> None:
    """Refuse a model with segments. `what` is the subject of the message."""
    if isinstance(card, SegmentedCard):
        raise _needs_single_card(card, what)


def _needs_single_card(card: SegmentedCard, what: str) -> RnbError:
    return RnbError(
        f"{what} needs a model with a single card, and this one has a card for each segment of "
        f"{card.spec.segment!r}."
    )


def _is_text(binning: Binning) -> bool:
    return binning.column_type == "text" and binning.cuts is None and binning.unit is None
