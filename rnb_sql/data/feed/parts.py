"""Which rows of a batch are checked against which card's training rows."""

from collections.abc import Collection
from dataclasses import dataclass

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.derived import as_raw
from rnb_sql.scorecard.segments import POOLED, SegmentedCard
from rnb_sql.scoring.routing import card_conditions
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.source import Source


@dataclass(frozen=True)
class Part:
    """Some rows, and the card that says what is usual for them."""

    card: Scorecard
    segment: str | None = None
    condition: Sql | None = None  # over `t`. Without one, the part is all rows.
    skipped: Collection[str] = ()  # columns that another part checks
    selected_on: Collection[str] = ()  # columns by which a batch may well have been chosen

    @property
    def stops_only_on_unseen(self) -> bool:
        """The pooled card scores small and new segments, whose rows may be unlike the rest.

        There, any other fault that would stop a run gives a note, and a lesser one nothing.
        """
        return self.segment == POOLED


def parts_of(card: Scorecard, source: Source) -> list[Part]:
    """All rows or, with segments, the segment column in all rows and then each card's rows."""
    if not isinstance(card, SegmentedCard):
        return [Part(card)]
    column = [card.segmentation.binning.column]
    return [
        Part(card.mix, selected_on=[*column, *as_raw(card.derived, column)]),
        *(
            Part(card.cards[name], name, condition, skipped=column)
            for name, condition in card_conditions(card, source).items()
        ),
    ]
