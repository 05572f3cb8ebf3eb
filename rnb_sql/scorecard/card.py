"""A fitted model: its features, their levels and points, and how it was made."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Annotated, Literal, TypeVar, cast

from msgspec import Meta
from msgspec.structs import replace

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.derived import Derived, check_derived, used_by
from rnb_sql.scorecard.history import History
from rnb_sql.scorecard.outcome_options import require_binary
from rnb_sql.scorecard.raw_profile import RawProfile
from rnb_sql.scorecard.record import Record, require
from rnb_sql.scorecard.rules import Rule
from rnb_sql.scorecard.spec import OutcomeKind, Probability, ScaleSpec, Spec
from rnb_sql.scorecard.values import is_day, number_text
from rnb_sql.scorecard.words import Vocabulary

T = TypeVar("T")
Count = Annotated[float, Meta(ge=0)]  # a sum of row weights
# Points, or a term of the linear predictor. Under this limit, no product of two overflows.
Bounded = Annotated[float, Meta(ge=-1e150, le=1e150)]
Distribution = Literal["poisson", "tweedie", "gamma", "normal"]
# Each is a Tweedie distribution, whose variance is proportional to this power of its mean.
VARIANCE_POWER: dict[Distribution, float] = {
    "normal": 0.0,
    "poisson": 1.0,
    "tweedie": 1.5,
    "gamma": 2.0,
}
# The figures of a level that come from counting rows.
COUNTED = ("positives", "negatives", "p_given_positive", "p_given_negative", "log_relative_risk")


class Level(Record, frozen=True):
    """`positives` and `negatives` split its rows, whatever the kind of outcome.

    - Classes: a positive is of the card's class.
    - A count or an amount: a positive has an outcome above 0. `total` is the sum of the outcomes,
      and `exposure` that of the rows' exposures, each of which is 1 if the model has none.
    - A time to event: a positive had the event. `total` is the events, and `exposure` the periods
      at risk.

    For classes, counts and amounts, `p_given_positive` is the level's share of the outcome and
    `p_given_negative` its share of the exposure, so their ratio is its relative mean. The relaxed
    method adjusts the former for the other features.
    """

    positives: Count
    negatives: Count
    p_given_positive: float
    p_given_negative: float
    log_relative_risk: float
    # The feature's, or under per-bin the level's own; None where there is no evidence to weigh
    weight: float | None
    points: Bounded
    # Values that were grouped by their outcomes have counts that flatter the group. This rate
    # allows for that.
    expected_rate: float | None = None
    # A refit had next to no rows here, so the evidence is that of the neighbouring ranges or of the
    # earlier model.
    is_borrowed: bool = False
    # In log odds, where the rule "riskiest" has replaced the points that the fit gave
    fitted_effect: float | None = None
    total: float | None = None
    exposure: Count | None = None

    @property
    def rows(self) -> float:
        return self.positives + self.negatives

    @property
    def outcome_rate(self) -> float | None:
        """What to expect of new rows in this level: a share of positives, a mean or a hazard."""
        if self.expected_rate is not None:
            return self.expected_rate
        if self.total is not None:
            return self.total / self.exposure if self.exposure else None
        return self.positives / self.rows if self.rows else None


class Feature(Record, frozen=True):
    """One line of evidence: a column, or a crossed pair.

    A pair's levels run through the second column fastest.
    """

    name: str
    binnings: Annotated[tuple[Binning, ...], Meta(min_length=1, max_length=2)]
    levels: tuple[Level, ...]
    # None under per-bin, where the points do not come from the feature's evidence alone
    weight: float | None
    standardized_weight: float
    std_error: float | None
    p_value: float | None
    baseline: Bounded  # the points that reason codes compare a row with
    reason: str
    # Training rows whose value too few people hold for it to be written out. They are in no level,
    # and score as unseen.
    rare_rows: Count = 0.0
    # Of a number: the 1st, 25th, 50th, 75th and 99th percentiles of its training values other than
    # 0 and special codes
    percentiles: tuple[float, ...] = ()
    # How much more often than chance two rows of one id share a level, from 0 to 1. It is 1 if no
    # id was seen twice.
    id_correlation: Annotated[float, Meta(ge=0, le=1)] = 1.0
    # Levels that give no points, since they all but identify a protected group
    proxy_bins: tuple[int, ...] = ()
    unseen_points: Bounded = 0.0  # of a value in no level. Only an imported card gives any.
    # For intervals: the expected squared error of each bin's effect on the linear predictor
    variances: tuple[Annotated[float, Meta(ge=0)], ...] = ()

    def __post_init__(self) -> None:
        require(
            len(self.levels) == len(level_bins(self.binnings)), "the levels do not match the bins"
        )
        require(
            len(self.binnings) == 1 or not any(each.words for each in self.binnings),
            "words cannot be in a pair",
        )
        for binning in self.binnings:
            if binning.column_type == "date":
                require(all(map(is_day, binning.cuts or ())), "a cut is not a date")

    @property
    def information_value(self) -> float:
        return sum(
            (level.p_given_positive - level.p_given_negative) * level.log_relative_risk
            for level in self.levels
        )

    @property
    def rows(self) -> float:
        """The weight of all training rows."""
        return sum(level.rows for level in self.levels) + self.rare_rows

    @property
    def mean_points(self) -> float:
        in_levels = sum(level.rows * level.points for level in self.levels)
        return (in_levels + self.rare_rows * self.unseen_points) / self.rows

    def bin_labels(self) -> list[str]:
        """A label for every bin, whether or not training saw it."""
        return [
            " & ".join(parts) for parts in product(*(binning.labels() for binning in self.binnings))
        ]

    def labels(self) -> list[str]:
        """A label for each level."""
        by_bin = self.bin_labels()
        return [by_bin[bin_index] for bin_index in level_bins(self.binnings)]

    def by_bin(self, of_level: Callable[[Level], T], otherwise: T) -> list[T]:
        """Something for every bin: `otherwise` where training saw no such level."""
        values = [otherwise] * bin_count(self.binnings)
        for bin_index, level in zip(level_bins(self.binnings), self.levels):
            values[bin_index] = of_level(level)
        return values

    def bin_points(self) -> list[float]:
        """The points of every bin. One that is no level has those of an unseen value."""
        return self.by_bin(lambda level: level.points, self.unseen_points)


def bin_count(binnings: Sequence[Binning]) -> int:
    """How many bins a feature of these columns has."""
    return math.prod(binning.bin_count for binning in binnings)


def level_bins(binnings: Sequence[Binning]) -> list[int]:
    """The bin of each level of a feature."""
    bins = [0]
    for binning in binnings:
        bins = [
            bin_index * binning.bin_count + level
            for bin_index in bins
            for level in range(binning.levels)
        ]
    return bins


class Scale(Record, frozen=True):
    """score = offset + factor * the linear predictor, which for a binary outcome is the log odds.

    For a count or an amount it is the log of the mean. For an amount that can be negative it is the
    mean over `factor`, so that the score is the mean itself.
    """

    factor: Bounded
    offset: Bounded
    whole_points: bool

    def __post_init__(self) -> None:
        require(self.factor != 0, "the factor cannot be 0")

    @classmethod
    def of(cls, spec: ScaleSpec, favourable: bool) -> "Scale":
        if spec.points_to_double is None or spec.base_score is None or spec.base_odds is None:
            return cls(100.0, 0.0, spec.whole_points)
        factor = spec.points_to_double / math.log(2)
        offset = spec.base_score - factor * math.log(spec.base_odds)
        return cls(factor if favourable else -factor, offset, spec.whole_points)

    def points(self, log_odds: float, start: float = 0.0) -> float:
        """What these log odds come to, added to `start` and rounded if points are whole."""
        exact = start + self.factor * log_odds
        # Adding 0.0 clears a -0.0
        return float(math.floor(exact + 0.5)) if self.whole_points else exact + 0.0

    def score(self, log_odds: float) -> float:
        """The score of a row with these log odds."""
        return self.points(log_odds, self.offset)

    def log_odds(self, score: float) -> float:
        """The log odds of a row with this score."""
        return (score - self.offset) / self.factor


class ScoreBands(Record, frozen=True):
    """The shares of training scores below the first cut, between cuts, and from the last."""

    cuts: tuple[float, ...]
    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        require(len(self.shares) == len(self.cuts) + 1, "the shares do not match the cuts")


# A decision's kind says how it is overruled, which is put into words when the decision is shown.
LeftOutKind = Literal[
    "protected",
    "dropped",  # by a refit or a mitigation
    "redundant",  # a constant, or a copy of another column
    "unsuitable",  # such as a key, a date or a likely leak
    "no_points",
    "needs_per_bin",  # it matters only given the other features
    "not_selected",
    "unrecorded",  # in format 1
]
FindingKind = Literal[
    "text_as_number",
    "number_as_category",
    "words_among_numbers",
    "special_codes",
    "similar_spellings",
    "rare_values",
    "proxy_with_points",
    "proxy_without_points",
    "needs_per_bin",
    "sparse_levels",
    "suspect",
    "copied_rows",
    "words_as_codes",
    "derived",
    "no_points",
]


class LeftOut(Record, frozen=True):
    """A column that the model does not use."""

    column: str
    reason: str
    kind: LeftOutKind


class Finding(Record, frozen=True):
    """What the fit decided or noticed about a column that it uses."""

    column: str  # empty if it is about the table as a whole
    text: str
    kind: FindingKind

    @property
    def is_suspect(self) -> bool:
        """Whether the column is so strong that it may be a leak."""
        return self.kind == "suspect"


class Outcome(Record, frozen=True):
    """The target's values in each class, as level text.

    There are none if the outcome is being above `Spec.above`, or is a count or an amount.
    """

    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    others: Literal["refused", "negative", "skipped"] = "refused"  # what becomes of any other value
    # Of an outcome with classes, in order. On the card of one of them, `positive` names it.
    classes: Annotated[tuple[str, ...], Meta(max_length=limits.CLASSES)] = ()
    # Of a time to event: the values of the time column, rising
    periods: Annotated[tuple[float, ...], Meta(max_length=limits.PERIODS)] = ()
    distribution: Distribution | None = None  # of a count or an amount

    def __post_init__(self) -> None:
        require(len(set(self.classes)) == len(self.classes), "two classes share a name")
        require(all(map(math.isfinite, self.periods)), "the periods must be finite")
        require(list(self.periods) == sorted(set(self.periods)), "the periods must rise")

    @property
    def kind(self) -> OutcomeKind:
        if self.distribution:
            return "count" if self.distribution == "poisson" else "amount"
        return "classes" if self.classes else "time" if self.periods else "binary"

    @property
    def period_names(self) -> list[str]:
        return [number_text(period) for period in self.periods]


class Uncertainty(Record, frozen=True):
    """What a row's interval needs beyond its levels' variances, on the linear predictor."""

    variance: Annotated[float, Meta(ge=0)]  # of the intercept, and of features that were left out
    # An interval's centre has this added to the intercept, and the points times this slope. Only
    # naive Bayes needs them.
    shift: Bounded = 0.0
    slope: Bounded = 1.0


class Training(Record, frozen=True):
    """The rows that a card was fitted on, and what the fit decided."""

    source: str
    where: str | None  # kept for the reader, and never run again
    rows: int  # each counted as often as its frequency says
    skipped_rows: int  # without an outcome
    positives: Count
    negatives: Count
    scores: ScoreBands
    left_out: tuple[LeftOut, ...]
    package_version: str
    # Kish's effective sample size of the rows, which is `rows` if they have no weights
    observations: Count
    # The same with each id as one unit, if any id has several rows
    id_observations: Count | None = None
    # How many times more the rows say about the outcome than those sizes suggest. It is above 1
    # if the weights make up for a sample that thinned the common outcome.
    sampling_efficiency: Annotated[float, Meta(gt=0)] = 1.0
    # A column other than the id that the fit found to tell its cases apart
    repeated_key: str | None = None
    findings: tuple[Finding, ...] = ()
    history: History = History()
    # The rows' own outcome rate, if they were weighted to the spec's base rate
    sample_rate: Probability | None = None
    total: float | None = None  # like `exposure`, as in a level
    exposure: Count | None = None
    # Of a count or an amount: the variance of one unit of exposure, over that power of its mean
    dispersion: Annotated[float, Meta(ge=0)] | None = None
    # On the card of a class: the share of the rows for which it is the likeliest
    predicted_share: Annotated[float, Meta(ge=0, le=1)] = 0.0
    uncertainty: Uncertainty | None = None
    raw_profiles: tuple[RawProfile, ...] = ()  # of the columns that only derived features read

    def __post_init__(self) -> None:
        require(self.observations or not self.rows, "the rows hold no observations")

    @property
    def steps(self) -> tuple[str, ...]:
        """In words, what else shaped the model: a refit, a mitigation, a base rate, a hold-out."""
        if self.sample_rate is None:
            return self.history.sentences()
        weighting = (
            f"The rows' own outcome rate is {self.sample_rate:.2%}. They were weighted to the "
            "population's base rate, and so is every count."
        )
        return (weighting, *self.history.sentences())


class OwnCard(Record, frozen=True):
    """What the card of one segment, or of one class, does not share with the others."""

    intercept: Bounded
    features: Annotated[tuple[Feature, ...], Meta(min_length=1, max_length=limits.FEATURES)]
    training: Training


class InheritedVersion(Record, frozen=True):
    """The version in a format 1 file, and the hash of how that model scores."""

    version: str
    scoring_hash: str


class Grade(Record, frozen=True):
    """A rating grade. A row gets the first grade whose `max_probability` it does not pass."""

    name: Annotated[str, Meta(min_length=1)]
    max_probability: Annotated[float, Meta(gt=0, le=1)]
    expected_rate: Annotated[float, Meta(ge=0, le=1)]  # what a back-test holds the grade to


class Scorecard(Record, frozen=True):
    """A model with one card. A row's score is the initial score plus each feature's points."""

    spec: Spec
    outcome: Outcome
    scale: Scale
    intercept: Bounded  # of the linear predictor
    features: Annotated[tuple[Feature, ...], Meta(min_length=1, max_length=limits.FEATURES)]
    training: Training
    inherited_version: InheritedVersion | None = None
    grades: tuple[Grade, ...] = ()
    # Of a time to event: what each period adds to the log odds of its hazard. The first adds 0.
    period_effects: tuple[Bounded, ...] = ()

    def __post_init__(self) -> None:
        require(self.outcome.kind == self.spec.outcome, "the outcome is not of the spec's kind")
        require(
            len(self.outcome.positive) == 1 or not self.outcome.classes,
            "the card does not name its class",
        )
        require(
            len(self.period_effects) == len(self.outcome.periods),
            "the period effects do not match the periods",
        )
        require(self.spec.rejects is None, "a model holds no SQL, so its spec cannot have rejects")
        require(
            not any(isinstance(each, str) for each in self.spec.derived.values()),
            "a model holds no SQL, so its derived columns must be trees",
        )
        check_derived(self.derived)
        require(self.spec.segment is None, "the spec names a segment column, but there is one card")
        bounds = [grade.max_probability for grade in self.grades]
        require(bounds == sorted(set(bounds)), "the grades' probabilities must rise")
        require(not bounds or bounds[-1] == 1, "the last grade must end at a probability of 1")
        require(
            len({grade.name for grade in self.grades}) == len(bounds), "two grades share a name"
        )
        require(
            len({feature.name for feature in self.features}) == len(self.features),
            "two features share a name",
        )

    @property
    def initial_score(self) -> float:
        return self.scale.score(self.intercept)

    @property
    def method(self) -> str:
        """How the points came about. For an imported card, the spec's method is only a refit's."""
        return "imported" if self.training.history.imported else self.spec.method

    @property
    def has_counts(self) -> bool:
        """Whether any rows were counted, which is not so for a card imported without data."""
        return self.training.rows > 0

    def require_counts(self, what: str) -> None:
        """Refuse what would be made up without counts."""
        if not self.has_counts:
            raise RnbError(
                f"{what} needs the counts of the model's levels, and its card was imported "
                f"without rows. Import it again with {option('data')}."
            )

    def require_binary(self, what: str) -> None:
        """Refuse any other kind of outcome. `what` is the subject of the message."""
        require_binary(self.spec, what)

    @property
    def harm_sign(self) -> int:
        """1 if more points are worse for the person scored, and -1 if they are better."""
        return 1 if (self.scale.factor > 0) != self.spec.favourable else -1

    @property
    def overrides(self) -> list[Rule]:
        return [rule for rule in self.spec.rules if rule.action == "override"]

    @property
    def derived(self) -> Derived:
        """Every derived column of the spec, whether or not it scores a row."""
        return cast(Derived, self.spec.derived)

    @property
    def used_derived(self) -> Derived:
        """The derived columns that scoring works out."""
        return used_by(self.derived, self.columns_read()) if self.derived else {}

    def columns_read(self) -> list[str]:
        """The columns, raw or derived, that the features and the overriding rules read."""
        tested = (condition.column for rule in self.overrides for condition in rule.when)
        return list(dict.fromkeys([*self.binnings(), *tested]))

    def with_steps(self, *steps: str, holdout: float | None = None) -> "Scorecard":
        """With sentences that give this model's figures on unseen rows, and any share held out.

        No model made from it inherits them.
        """
        history = self.training.history
        validation = (*history.validation, *steps)
        return self.with_history(replace(history, validation=validation, holdout=holdout))

    def with_history(self, history: History) -> "Scorecard":
        """With this history in place of its own."""
        return replace(self, training=replace(self.training, history=history))

    def vocabularies(self) -> dict[str, Vocabulary]:
        """For each column of words, the scores of its words."""
        return {name: each.words for name, each in self.binnings().items() if each.words}

    def binnings(self) -> dict[str, Binning]:
        """For each column that is read, its own binning, or else its binning in a pair."""
        by_column: dict[str, Binning] = {}
        for feature in self.features:
            for binning in feature.binnings:
                by_column.setdefault(binning.column, binning)
        return by_column
