"""A model of an outcome with classes: a card for each class, all on the same levels."""

from collections.abc import Sequence
from functools import cached_property
from typing import NoReturn

from msgspec.structs import asdict, replace

from rnb_sql.errors import RnbError
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import OwnCard, Scorecard
from rnb_sql.scorecard.record import require

TIE = 1e-9  # points by which two classes' scores may differ only through the order of a sum


class ClassesCard(Scorecard, frozen=True, kw_only=True, dict=True):
    """Each class's card gives it a score, and the probabilities are the softmax of those scores.

    As with segments, reading its `features` or `intercept` is an error, so that no code takes one
    class for the whole model. Those two fields and `training` hold the first class's.
    """

    later_classes: tuple[OwnCard, ...]

    def __post_init__(self) -> None:
        require(
            len(self.outcome.classes) == len(self.later_classes) + 1 > 1,
            "the cards do not match the classes",
        )
        layouts = {
            tuple((feature.name, feature.binnings) for feature in card.features)
            for card in self.cards.values()
        }
        require(len(layouts) == 1, "the classes' cards differ in their features or levels")

    @classmethod
    def of(cls, cards: Sequence[Scorecard]) -> "ClassesCard":
        """From the card of each class, in order."""
        first, *later = cards
        fields = asdict(first)
        fields["outcome"] = replace(first.outcome, positive=())
        own_cards = tuple(OwnCard(card.intercept, card.features, card.training) for card in later)
        return cls(**fields, later_classes=own_cards)

    @property  # type: ignore[misc]
    def features(self) -> NoReturn:
        raise _needs_single_card()

    @property  # type: ignore[misc]
    def intercept(self) -> NoReturn:
        raise _needs_single_card()

    @cached_property
    def cards(self) -> dict[str, Scorecard]:
        """Each class's card, whose positives are the rows of that class."""
        shared = asdict(self)
        del shared["later_classes"]
        first = OwnCard(shared["intercept"], shared["features"], self.training)
        # How the model was made is recorded once, with the first class.
        history = self.training.history
        cards = {}
        for name, own in zip(self.outcome.classes, (first, *self.later_classes)):
            own = replace(own, training=replace(own.training, history=history))
            fields = shared | asdict(own)
            fields["outcome"] = replace(self.outcome, positive=(name,))
            cards[name] = Scorecard(**fields)
        return cards

    @property
    def first(self) -> Scorecard:
        """The first class's card, for what all share: the levels, and the rows in each."""
        return next(iter(self.cards.values()))

    def binnings(self) -> dict[str, Binning]:
        """Those that the cards of all classes share."""
        return self.first.binnings()


def shared_card(card: Scorecard) -> Scorecard:
    """A card with the model's levels and their rows: the first class's, or the model itself."""
    return card.first if isinstance(card, ClassesCard) else card


def _needs_single_card() -> RnbError:
    return RnbError("This needs a model with a single card, and this one has one for each class.")
