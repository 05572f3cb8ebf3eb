"""A fitted model: its features, their levels and points, and how it was made."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Annotated, TypeVar

from msgspec import Meta
from msgspec.structs import replace

from rnb_sql.scorecard import limits
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.record import Record, require
from rnb_sql.scorecard.rules import Rule
from rnb_sql.scorecard.spec import ScaleSpec, Spec

T = TypeVar("T")
Count = Annotated[float, Meta(ge=0)]  # a sum of row weights
# Words that mark a training step whose effect a new fit does not keep
MITIGATED = "Mitigated: "
REBASED = "to a base rate"


class Level(Record, frozen=True):
    positives: Count
    negatives: Count
    p_given_positive: float
    p_given_negative: float
    log_relative_risk: float
    weight: float | None  # the feature's, or under per-bin the level's own; None where there is no evidence to weigh
    points: float

    @property
    def rows(self) -> float:
        return self.positives + self.negatives


class Feature(Record, frozen=True):
    """One line of evidence: a column, or a crossed pair whose levels run through the second column fastest."""

    name: str
    binnings: Annotated[tuple[Binning, ...], Meta(min_length=1, max_length=2)]
    levels: tuple[Level, ...]
    weight: float
    standardized_weight: float
    std_error: float | None
    p_value: float | None
    baseline: float  # the points that reason codes compare a row with
    reason: str

    def __post_init__(self) -> None:
        require(len(self.levels) == len(level_slots(self.binnings)), "the levels do not match the bins")

    @property
    def information_value(self) -> float:
        return sum((level.p_given_positive - level.p_given_negative) * level.log_relative_risk for level in self.levels)

    @property
    def mean_points(self) -> float:
        return sum(level.rows * level.points for level in self.levels) / sum(level.rows for level in self.levels)

    def slot_labels(self) -> list[str]:
        return [" & ".join(parts) for parts in product(*(binning.labels() for binning in self.binnings))]

    def labels(self) -> list[str]:
        by_slot = self.slot_labels()
        return [by_slot[slot] for slot in level_slots(self.binnings)]

    def by_slot(self, of_level: Callable[[Level], T], otherwise: T) -> list[T]:
        """Something for every slot: `otherwise` where training saw no such level."""
        values = [otherwise] * slot_count(self.binnings)
        for slot, level in zip(level_slots(self.binnings), self.levels):
            values[slot] = of_level(level)
        return values

    def slot_points(self) -> list[float]:
        return self.by_slot(lambda level: level.points, 0.0)


def slot_count(binnings: Sequence[Binning]) -> int:
    return math.prod(binning.slots for binning in binnings)


def level_slots(binnings: Sequence[Binning]) -> list[int]:
    """The slot of each level of a feature."""
    slots = [0]
    for binning in binnings:
        slots = [slot * binning.slots + level for slot in slots for level in range(binning.levels)]
    return slots


class Scale(Record, frozen=True):
    """score = offset + factor * log odds of the outcome"""

    factor: float
    offset: float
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
        exact = start + self.factor * log_odds
        return float(math.floor(exact + 0.5)) if self.whole_points else exact + 0.0  # adding 0.0 clears a -0.0

    def score(self, log_odds: float) -> float:
        return self.points(log_odds, self.offset)

    def log_odds(self, score: float) -> float:
        return (score - self.offset) / self.factor


class ScoreBands(Record, frozen=True):
    """The training scores' distribution: the share of rows below the first cut, between cuts, and from the last."""

    cuts: tuple[float, ...]
    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        require(len(self.shares) == len(self.cuts) + 1, "the shares do not match the cuts")


class LeftOut(Record, frozen=True):
    column: str
    reason: str


class Outcome(Record, frozen=True):
    """The target's two values as level text. Both are None where the outcome is a number above `Spec.above`."""

    positive: str | None
    negative: str | None


class Training(Record, frozen=True):
    source: str
    where: str | None  # kept for the reader, and never run again
    rows: int
    skipped_rows: int  # without an outcome
    positives: Count
    negatives: Count
    scores: ScoreBands
    left_out: tuple[LeftOut, ...]
    package_version: str
    steps: tuple[str, ...] = ()  # in words, what else shaped the model: a hold-out, a mitigation, a refit


class Scorecard(Record, frozen=True):
    spec: Spec
    outcome: Outcome
    scale: Scale
    intercept: float  # in log odds
    features: Annotated[tuple[Feature, ...], Meta(min_length=1, max_length=limits.FEATURES)]
    training: Training

    def __post_init__(self) -> None:
        require(len({feature.name for feature in self.features}) == len(self.features), "two features share a name")

    @property
    def initial_score(self) -> float:
        return self.scale.score(self.intercept)

    @property
    def harm_sign(self) -> int:
        """1 if more points are worse for the person scored, and -1 if they are better."""
        return 1 if (self.scale.factor > 0) != self.spec.favourable else -1

    @property
    def overrides(self) -> list[Rule]:
        return [rule for rule in self.spec.rules if rule.action == "override"]

    def with_steps(self, *steps: str) -> "Scorecard":
        return replace(self, training=replace(self.training, steps=(*self.training.steps, *steps)))

    def binnings(self) -> dict[str, Binning]:
        """For each column that the features read, its own binning, or else the one it has in a pair."""
        found: dict[str, Binning] = {}
        for feature in self.features:
            for binning in feature.binnings:
                found.setdefault(binning.column, binning)
        return found
