"""The columns in which a model gives its prediction. All code that names them asks here."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql.dialect import Dialect
from rnb_sql.sql.names import Aliases

PREDICTED = "predicted"  # the likeliest class, as text
FIRST_PREDICTIONS = ["probability", "prediction", PREDICTED]  # of each kind but a time to event


@dataclass(frozen=True)
class Predictions:
    """The names of a model's prediction columns.

    Attributes:
        numbers: Those that hold numbers: `probability`; `prediction`, and `rate` if there is an
            exposure; or a probability for each class or period, in the order of the outcome's.
        headline: The one that best stands for them all, such as the last period's probability.
    """

    numbers: list[str]
    headline: str

    @classmethod
    def of(cls, card: Scorecard, dialect: Dialect) -> "Predictions":
        """As users see them, with the names of the classes or periods."""
        outcome = card.outcome
        wanted = [
            *(f"probability_{name}" for name in outcome.classes),
            *(f"probability_by_{name}" for name in outcome.period_names),
        ]
        return cls._with_probabilities(card, _distinct_names(dialect, wanted))

    @classmethod
    def numbered(cls, card: Scorecard) -> "Predictions":
        """For our own queries: the classes or periods are `probability_0` and so on."""
        count = len(card.outcome.classes or card.outcome.periods)
        return cls._with_probabilities(card, [f"probability_{place}" for place in range(count)])

    @classmethod
    def _with_probabilities(cls, card: Scorecard, probabilities: list[str]) -> "Predictions":
        match card.outcome.kind:
            case "binary":
                return BINARY
            case "classes":
                return cls(probabilities, PREDICTED)
            case "time":
                return cls(probabilities, probabilities[-1])
            case _:
                rate = ["rate"] if card.spec.exposure else []
                return cls(["prediction", *rate], "prediction")

    @property
    def columns(self) -> list[str]:
        """All of them, in the order of the scores."""
        return [PREDICTED, *self.numbers] if self.headline == PREDICTED else self.numbers


BINARY = Predictions(["probability"], "probability")


def held_predictions(columns: Iterable[str]) -> list[str]:
    """The prediction columns among those of a view or a table of any model's scores."""
    names = list(takewhile(lambda name: name.casefold() != "score", columns))
    for first in (1, 0):  # after a key, or without one
        if len(names) > first and names[first].casefold() in FIRST_PREDICTIONS:
            return names[first:]
    return [name for name in names if name.casefold().startswith("probability_by_")]


def _distinct_names(dialect: Dialect, wanted: list[str]) -> list[str]:
    """A column name for each. One that must change never takes a name that another could keep."""
    aliases = Aliases(dialect)
    claimed = {}
    seen = set()
    for name in wanted:
        if name.casefold() not in seen and Aliases(dialect).claim(name) == name:
            claimed[name] = aliases.claim(name)
            seen.add(name.casefold())
    return [claimed.get(name) or aliases.claim(name) for name in wanted]
