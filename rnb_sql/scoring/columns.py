"""The columns that scoring reads, and those that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.segments import SegmentedCard, cards_of, feature_names
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.scoring.predictions import FIRST_PREDICTIONS, PREDICTED, Predictions
from rnb_sql.scoring.reasons import REASON_COLUMNS
from rnb_sql.sql.dialect import Dialect
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source

POINT_TOTALS = ["score", "evidence_for", "evidence_against"]
FIXED_COLUMNS = [*POINT_TOTALS, *REASON_COLUMNS, "unseen", "model_version", "decision", "rule"]
TEXT_COLUMNS = [*REASON_COLUMNS, "model_version", "rule", "grade", "segment", PREDICTED]
PROBABILITY_ENDS = ["probability_low", "probability_high"]
PREDICTION_ENDS = ["prediction_low", "prediction_high"]


@dataclass(frozen=True)
class ScoreColumns:
    """The names in the result. A kept column gives way to one of ours, as `input_<name>`."""

    key: dict[str, str]  # from the name in the source, like `kept`
    kept: dict[str, str]
    points: list[str]
    decisions: list[str]
    predictions: Predictions
    interval: list[str]

    @classmethod
    def of(
        cls,
        card: Scorecard,
        dialect: Dialect,
        id: str | None,
        keep: Sequence[str],
        interval: bool = False,
    ) -> "ScoreColumns":
        """The names for a model's scores, with this key and these kept columns."""
        ends = interval_columns(card) if interval else []
        aliases = Aliases(dialect, [*reserved_columns(card, dialect), *ends])
        points = [aliases.claim(f"points_{name}") for name in feature_names(card)]
        key = {id: aliases.claim_for_input(id)} if id else {}
        kept = {name: aliases.claim_for_input(name) for name in dict.fromkeys(keep) if name != id}
        has = {
            "decision": card.spec.threshold is not None,
            "rule": bool(card.overrides),
            "grade": bool(card.grades),
            "segment": isinstance(card, SegmentedCard),
        }
        decisions = [name for name, is_present in has.items() if is_present]
        return cls(key, kept, points, decisions, Predictions.of(card, dialect), ends)

    @property
    def in_order(self) -> list[str]:
        """Every column of the result."""
        ours = [
            *self.predictions.columns,
            *POINT_TOTALS,
            *self.points,
            *REASON_COLUMNS,
            "unseen",
            "model_version",
            *self.decisions,
            *self.interval,
        ]
        return [*self.key.values(), *ours, *self.kept.values()]

    def types(self, source: Source) -> dict[str, ColumnType]:
        """The type of each, in order."""
        others: dict[str, ColumnType] = dict.fromkeys(TEXT_COLUMNS, "text")
        others |= {
            alias: source.column_type(name) for name, alias in (self.key | self.kept).items()
        }
        return {name: others.get(name, "number") for name in self.in_order}


def reserved_columns(card: Scorecard, dialect: Dialect) -> list[str]:
    """A table's own `grade` or `segment` keeps its name unless the model has grades or segments."""
    has = {"grade": bool(card.grades), "segment": isinstance(card, SegmentedCard)}
    optional = (name for name, is_present in has.items() if is_present)
    # A key must not pass for the first prediction of a later or an earlier model.
    openings = ["probability"] if card.outcome.kind == "binary" else FIRST_PREDICTIONS
    return [*openings, *Predictions.of(card, dialect).columns, *FIXED_COLUMNS, *optional]


def interval_columns(card: Scorecard) -> list[str]:
    """The names of an interval's two ends."""
    return PROBABILITY_ENDS if card.outcome.kind == "binary" else PREDICTION_ENDS


def needed_columns(card: Scorecard) -> list[str]:
    """The columns without which a row cannot be scored."""
    exposure = [card.spec.exposure] if card.spec.exposure else []
    return list(dict.fromkeys([*card.columns_read(), *exposure]))


def can_score(card: Scorecard, source: Source) -> bool:
    """Whether the source has every column that the model reads."""
    return all(map(source.find, needed_columns(card)))


def feature_binnings(card: Scorecard) -> list[Binning]:
    """Those of every feature of every card."""
    features = (feature for each in cards_of(card) for feature in each.features)
    return [binning for feature in features for binning in feature.binnings]


def unbinned_columns(card: Scorecard) -> list[str]:
    """The columns that scoring reads in some other way than by a feature's bins."""
    tested = (condition.column for rule in card.overrides for condition in rule.when)
    segment = card.segmentation.binning.column if isinstance(card, SegmentedCard) else None
    return list(dict.fromkeys(filter(None, [*tested, segment, card.spec.exposure])))
