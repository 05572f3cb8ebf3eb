"""What a report is asked to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rnb_sql.arguments import listed
from rnb_sql.drift.periods import Every
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.incumbent import Incumbent
from rnb_sql.evaluation.outcomes.paired import require_suitable
from rnb_sql.options import option
from rnb_sql.passwords import hidden_in_sql
from rnb_sql.scorecard.card import Scorecard

MAX_SAMPLES = 8  # as many as a chart has colours
_NEED_NO_DATA = ("title", "threshold", "about")


@dataclass(frozen=True)
class Request:
    """The options of `Model.report`."""

    title: str | None
    target: str | None
    threshold: float | None
    group: str | Sequence[str] | None
    reference: object
    mitigate: bool
    compare: bool
    period: str | None
    every: Every | None
    row: object
    id: str | None
    allow_mismatch: bool
    sample: Mapping[str, str] = field(default_factory=dict)  # each name's condition
    incumbent: Incumbent = field(default_factory=Incumbent)
    about: str | None = None  # the text, and not its file

    def __post_init__(self) -> None:
        if (self.mitigate or self.reference is not None) and not listed(self.group):
            raise RnbError(
                f"{option('mitigate' if self.mitigate else 'reference')} needs {option('group')}."
            )
        if (self.mitigate or self.compare) and self.target:
            raise RnbError(
                f"{option('mitigate')} and {option('compare')} fit the model's own outcome. "
                f"Map its column with {option('rename')}."
            )
        if not isinstance(self.sample, Mapping) or not all(
            isinstance(text, str) and text.strip() for pair in self.sample.items() for text in pair
        ):
            example = option("sample", {"hold-out": "fold = 1"})
            raise RnbError(f"Each sample needs a name and a condition, as in {example}.")
        if len(self.sample) > MAX_SAMPLES:
            raise RnbError(
                f"A report takes at most {MAX_SAMPLES} samples. To follow more periods than that, "
                f"use {option('period')}."
            )

    def sample_text(self, name: str) -> str:
        """A sample's condition, as it may be shown."""
        return hidden_in_sql(self.sample[name])

    def refuse_for(self, card: Scorecard) -> None:
        """Stop at any option that makes no sense for the model's kind of outcome."""
        of_decisions = {
            "threshold": self.threshold,
            "mitigate": self.mitigate or None,
            "compare": self.compare or None,
        }
        for name, value in of_decisions.items():
            if value is not None:
                card.require_binary(option(name))
        require_suitable(card, self.incumbent)

    def refuse_without_data(self, reading: Mapping[str, object]) -> None:
        """Stop at any option that says what to do with rows."""
        given = {
            **vars(self),
            "sample": self.sample or None,
            "incumbent": None,
            "against": self.incumbent.card,
            "against_score": self.incumbent.column,
            **reading,
        }
        for name, value in given.items():
            if name not in _NEED_NO_DATA and value is not None and value is not False:
                raise RnbError(f"{option(name)} needs DATA.")
