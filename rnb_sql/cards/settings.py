"""All that one of our cards says besides its levels and points."""

import json
from typing import Any

import msgspec

from rnb_sql.scorecard.card import Feature, Grade, InheritedVersion, Outcome, Scale, Scorecard
from rnb_sql.scorecard.expression import Expression
from rnb_sql.scorecard.history import History
from rnb_sql.scorecard.record import Record
from rnb_sql.scorecard.rules import Rule
from rnb_sql.scorecard.spec import Probability
from rnb_sql.scorecard.units import Unit
from rnb_sql.scorecard.values import ColumnType
from rnb_sql.scorecard.version import content_hash, model_version

DERIVED = "derived columns"  # their name among the checksums


class Column(Record, frozen=True):
    """How a feature reads one column."""

    name: str
    type: ColumnType
    unit: Unit | None = None
    exact_cuts: bool = False


class FeatureSettings(Record, frozen=True):
    """Without `columns`, the feature reads the column of its own name."""

    reason: str | None = None
    baseline: float | None = None
    columns: tuple[Column, ...] = ()
    proxy_levels: tuple[str, ...] = ()  # the labels of `Feature.proxy_bins`


class Checksums(Record, frozen=True):
    """Of each part as it was exported, so that an import can name what was edited."""

    model: dict[str, str]
    features: dict[str, dict[str, str]]


class Settings(Record, frozen=True, kw_only=True):
    """Those of the whole model. `options` is the rest of its spec, which a refit follows."""

    model_version: str
    target: str
    threshold: Probability | None = None
    scale: Scale
    intercept: float  # which whole points do not give back exactly
    outcome: Outcome
    rules: tuple[Rule, ...] = ()
    grades: tuple[Grade, ...] = ()
    derived: dict[str, Expression] = {}  # noqa: RUF012 (msgspec copies an empty default)
    options: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies an empty default)
    history: History = History()
    inherited_version: InheritedVersion | None = None
    checksums: Checksums  # comes last, so that a file that is cut short lacks it


def settings_of(card: Scorecard) -> Settings:
    """Nothing here names the training data, or gives a figure that was measured on it."""
    options = msgspec.to_builtins(card.spec)
    for name in ("target", "threshold", "rules", "derived"):
        options.pop(name, None)
    return Settings(
        model_version=model_version(card),
        target=card.spec.target,
        threshold=card.spec.threshold,
        scale=card.scale,
        intercept=card.intercept,
        outcome=card.outcome,
        rules=card.spec.rules,
        grades=card.grades,
        derived=dict(card.derived),
        options=options,
        history=card.training.history.without_validation,
        inherited_version=card.inherited_version,
        checksums=Checksums(
            model_checksums(card), {each.name: feature_checksums(each) for each in card.features}
        ),
    )


def feature_settings(feature: Feature) -> FeatureSettings:
    """What a feature's lines do not say."""
    labels = feature.bin_labels()
    return FeatureSettings(
        feature.reason,
        feature.baseline,
        tuple(
            Column(each.column, each.column_type, each.unit, each.exact_cuts)
            for each in feature.binnings
        ),
        tuple(labels[bin_index] for bin_index in feature.proxy_bins),
    )


def model_checksums(card: Scorecard) -> dict[str, str]:
    """By the words that name each part in a list of edits."""
    parts = {
        "outcome": (card.spec.target, card.outcome, card.spec.favourable),
        "scale": card.scale,
        "initial score": round(card.initial_score, 7),
        "threshold": card.spec.threshold,
        "rules": card.spec.rules,
        "grades": card.grades,
        DERIVED: card.derived,
    }
    return {name: _checksum(part) for name, part in parts.items()}


def feature_checksums(feature: Feature) -> dict[str, str]:
    """They do not depend on the order of a category's levels, which a sort would change."""
    labels = feature.bin_labels()
    levels = [
        (each.column, each.cuts, each.exact_cuts, each.unit, each.has_missing, sorted(each.groups))
        for each in feature.binnings
    ]
    joined_by_missing = [
        each.groups[each.missing_group]
        for each in feature.binnings
        if each.missing_group is not None
    ]
    parts = {
        "levels": (levels, joined_by_missing),
        "points": sorted(zip(labels, feature.bin_points())),
        "reason": feature.reason,
        "baseline": feature.baseline,
    }
    return {name: _checksum(part) for name, part in parts.items()}


def _checksum(part: object) -> str:
    # Through JSON and back as floats, since a spec made in Python may hold 5 where a file has 5.0.
    plain = json.loads(msgspec.json.encode(part), parse_int=float)
    return content_hash(plain)[:8]
