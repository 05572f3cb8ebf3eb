"""What shaped a model beyond its spec. It is data, never SQL, so a later fit can apply it again."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from rnb_sql.errors import listing
from rnb_sql.scorecard.record import Record
from rnb_sql.scorecard.spec import Infer, Method, Probability

MITIGATED = "Mitigated: "  # opens each sentence about a mitigation
_LISTED_EDITS = 20
Measure = Literal[
    "demographic_parity", "equal_opportunity", "average_odds", "equalized_odds", "four_fifths"
]


class Refit(Record, frozen=True):
    """The model that this one was made from, and how."""

    parent: str  # its version
    kind: Literal["same_bins", "new_bins", "intercept"]


class BaseRate(Record, frozen=True):
    """The mean probability that the intercept was moved to."""

    rate: Probability
    # It was some rows' own outcome rate, which a refit on newer rows replaces.
    is_observed: bool = False
    whole_points: bool = False


class Inference(Record, frozen=True):
    """Outcomes were inferred for the applicants who were declined."""

    where: str  # kept for the reader, and never run again
    method: Infer
    odds: float  # the multiplier on their odds of the outcome
    rows: int
    observed_rate: float  # of the outcome, among the accepted
    inferred_rate: float  # among the rejects

    def sentence(self) -> str:
        """What was done, in words."""
        method = "fuzzy augmentation" if self.method == "fuzzy" else "parcelling"
        odds = "the same odds as" if self.odds == 1 else f"{self.odds:g} times the odds of"
        return (
            f"Outcomes were inferred by {method} for {self.rows:,} rejects, where {self.where}. "
            f"They are assumed to have {odds} accepted rows with their score, which gives them an "
            f"outcome rate of {self.inferred_rate:.2%} against the {self.observed_rate:.2%} "
            "observed. Counts and points include them; p-values and standard errors do not."
        )


class Groups(Record, frozen=True):
    """The groups of people that a mitigation compares."""

    columns: Annotated[tuple[str, ...], Meta(min_length=1)]
    # As a group is given, such as "age:30". Format 1 did not record them.
    terms: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " & ".join(self.columns)


class Balancing(Record, frozen=True):
    """The larger class was undersampled."""

    rows: int  # that were left
    # From and to; None once another threshold is set.
    threshold_move: tuple[Probability, Probability] | None = None

    def sentence(self) -> str:
        """What was done, in words."""
        text = (
            f"the larger class was undersampled, leaving {self.rows:,} rows. "
            "The intercept was then corrected"
        )
        if self.threshold_move is None:
            return f"{text}."
        before, after = self.threshold_move
        return f"{text}, so the balanced model's threshold of {before:g} is now {after:.4g}."


class GapLimit(Record, frozen=True):
    """What a search was to achieve. Format 1 recorded neither the limit nor the reference."""

    groups: Groups
    measure: Measure
    # Of a model that was picked, or was only the nearest, this is its own gap.
    max_gap: Annotated[float, Meta(ge=0)] | None = None
    reference: str | None = None  # the group's name

    def __str__(self) -> str:
        return f"the {self.measure} gap by {' & '.join(self.groups.terms or self.groups.columns)}"


class Search(Record, frozen=True):
    """The weights were fitted under these limits, and the frontier ran along the last."""

    limits: Annotated[tuple[GapLimit, ...], Meta(min_length=1)]
    # The group columns that are protected only because of the search.
    # A level that identifies one may give points.
    barred: tuple[str, ...] = ()
    method: Method = "relaxed"
    chosen: int = 1  # the model's number on the frontier
    models: int = 1

    def sentence(self) -> str:
        """What was done, in words."""
        columns = dict.fromkeys(column for limit in self.limits for column in limit.groups.columns)
        sentences = [
            f"the {self.method} weights were fitted without {' & '.join(columns)}, "
            f"and this is model {self.chosen} of {self.models} under a tightening limit on the "
            f"{self.limits[-1].measure} gap."
        ]
        for limit in self.limits:
            if limit.max_gap is not None:
                sentences.append(
                    f"The limit on {limit} is {limit.max_gap:g}, "
                    f"from the group {limit.reference!r}."
                )
        return " ".join(sentences)


class Remedies(Record, frozen=True):
    """All that mitigation has done to a model. The rules themselves are in the spec."""

    relabelled_by: tuple[str, ...] = ()
    relabelled_rows: int = 0
    overridden_by: tuple[str, ...] = ()
    balancing: Balancing | None = None
    reweighing: Groups | None = None
    search: Search | None = None

    @property
    def limits(self) -> tuple[GapLimit, ...]:
        """The gaps that a search keeps narrow."""
        return self.search.limits if self.search else ()

    def sentences(self) -> tuple[str, ...]:
        """What was done, in words."""
        parts = []
        if self.relabelled_by:
            parts.append(
                f"{self.relabelled_rows:,} training rows were relabelled by "
                f"{listing(self.relabelled_by)}."
            )
        if self.overridden_by:
            parts.append(f"decisions are overridden by {listing(self.overridden_by)}.")
        if self.balancing:
            parts.append(self.balancing.sentence())
        if self.reweighing:
            parts.append(f"the rows were reweighed by {self.reweighing} and outcome.")
        if self.search:
            parts.append(self.search.sentence())
        return tuple(MITIGATED + part for part in parts or ["fitted again."])


class ChosenCutoff(Record, frozen=True):
    """How the threshold was chosen."""

    goal: str  # words that follow "The cut-off was chosen"
    cut_score: float  # the worst score that is approved
    approval_rate: float
    source: str  # the rows, in words
    is_inherited: bool = False  # it was chosen for a model that this one was made from

    def sentence(self) -> str:
        """What was done, in words."""
        text = (
            f"The cut-off was chosen {self.goal}: {self.cut_score:z.15g} is the worst score "
            f"approved. It approved {self.approval_rate:.2%} of {self.source}"
        )
        if self.is_inherited:
            return f"{text} under an earlier model, and may approve another share now."
        return f"{text}."


class Grading(Record, frozen=True):
    """Where the rating grades came from."""

    source: str | None = None  # the rows that they were made on, or None for a master scale
    is_inherited: bool = False

    def sentence(self) -> str:
        """What was done, in words."""
        if self.source is None:
            return "The grades are those of a master scale."
        kept = " for an earlier model, and keep their ranges of probability" * self.is_inherited
        return f"The grades were made on {self.source}{kept}."


class Edit(Record, frozen=True):
    """One change that was made by hand to an exported card."""

    part: str  # such as "points", "levels" or "threshold"
    feature: str | None = None
    level: str | None = None
    before: float | None = None
    after: float | None = None

    def __str__(self) -> str:
        text = f"the {self.part}"
        if self.feature is not None:
            text += f" of {self.feature}"
        if self.level is not None:
            text += f" at {self.level}"
        if self.before is not None and self.after is not None:
            text += f", from {self.before:.8g} to {self.after:.8g}"
        return text


class Imported(Record, frozen=True):
    """The card that the model was made of."""

    source: str  # its name
    format: str  # in words
    parent: str | None = None  # the version of our own model that it was exported from
    edits: tuple[Edit, ...] = ()  # since then
    scale: Literal["card", "options", "data"] = "card"  # what says how scores become probabilities
    # Reasons compare a row with other rows, with points that the card states, or with the best.
    baselines: Literal["rows", "stated", "best"] = "rows"
    remarks: tuple[str, ...] = ()  # where the model may differ from the tool that made the card
    # The features whose (unseen) means "all others", so that they list only some of their values.
    catch_alls: tuple[str, ...] = ()

    def sentences(self) -> tuple[str, ...]:
        """What was done, in words."""
        exported = f" of model {self.parent}" if self.parent else ""
        sentences = [f"Imported from {self.source}, {self.format}{exported}."]
        if self.edits:
            listed = "; ".join(map(str, self.edits[:_LISTED_EDITS]))
            if (more := len(self.edits) - _LISTED_EDITS) > 0:
                listed += f"; and {more:,} more, which the model file lists"
            sentences.append(f"Edited by hand: {listed}.")
        if self.scale == "options":
            sentences.append("Its probabilities follow the scale that was given at import.")
        if self.scale == "data":
            sentences.append(
                "Its probabilities come from a logistic regression of the outcome on its score."
            )
        if self.baselines == "best":
            sentences.append("Its reasons compare a row with each feature's best level.")
        return (*sentences, *self.remarks)


class History(Record, frozen=True):
    """Only what still describes the model: a step that a later one replaced is gone."""

    # The last fit of the points if it was a refit, then any move of the intercept.
    refits: tuple[Refit, ...] = ()
    remedies: Remedies | None = None
    base_rate: BaseRate | None = None
    validation: tuple[str, ...] = ()  # this very model's figures on unseen rows, in words
    cutoff: ChosenCutoff | None = None
    grading: Grading | None = None
    imported: Imported | None = None  # the points are a card's, until they are fitted again
    inference: Inference | None = None
    holdout: Probability | None = None  # the share of the rows that this very model never saw

    @property
    def without_validation(self) -> "History":
        """What a model that is made from this one starts from."""
        return replace(self, validation=(), holdout=None)

    @property
    def refits_of_points(self) -> tuple[Refit, ...]:
        """The refits that a move of the intercept leaves standing."""
        return tuple(refit for refit in self.refits if refit.kind != "intercept")

    def sentences(self) -> tuple[str, ...]:
        """Where the points came from, and then the steps in the order in which they apply."""
        sentences = []
        for refit in self.refits_of_points:
            bins = "new bins" if refit.kind == "new_bins" else "its bins"
            sentences.append(f"Refitted from model {refit.parent}, with {bins}.")
        if self.inference:
            sentences.append(self.inference.sentence())
        if self.remedies:
            sentences += self.remedies.sentences()
        if self.remedies and self.imported and self.imported.edits:
            sentences.append("The mitigation came before the edits, which may have undone it.")
        parents = [refit.parent for refit in self.refits if refit.kind == "intercept"]
        if parents and not self.base_rate:
            sentences.append(
                f"Refitted from model {parents[-1]}: the points were kept, and the overall level "
                "was moved to that of the newer rows."
            )
        if self.base_rate:
            opening = f"Refitted from model {parents[-1]}: the" if parents else "The"
            nearly = " as nearly as whole points allow" if self.base_rate.whole_points else ""
            sentences.append(
                f"{opening} intercept was moved{nearly} to a base rate of "
                f"{self.base_rate.rate:.4%}."
            )
            if self.imported and self.imported.edits and not parents:
                sentences.append("That came before the edits, which may have undone it.")
        policy = [step.sentence() for step in (self.cutoff, self.grading) if step]
        origin = self.imported.sentences() if self.imported else ()
        return (*origin, *sentences, *self.validation, *policy)
