"""What the charts and the page show of a model, apart from how they draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rnb_sql.evaluation.cells import ratio
from rnb_sql.evaluation.explain import pair_labels
from rnb_sql.evaluation.ranking import Z_95
from rnb_sql.evaluation.results import Cutoff, Evaluation
from rnb_sql.evaluation.scored import score_at
from rnb_sql.scorecard.card import Feature, Level, Scorecard, level_bins
from rnb_sql.scorecard.rules import Condition, Rule
from rnb_sql.scorecard.segments import cards_of, feature_names
from rnb_sql.scorecard.text_order import natural_order
from rnb_sql.scorecard.values import level_text, number_text

Verdict = Literal["concern", "check", "not measured", "fine"]

WATERFALL_STEPS = 12  # the rest of the evidence is one more step


class Grid(NamedTuple):
    """A table of text, in the order of the arguments of `text_table`."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Sequence[int] = (0,)


@dataclass(frozen=True)
class Estimate:
    """Without a standard error, `low` and `high` are the value."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class WeightLine:
    """One feature's row in the table and the chart of weights."""

    feature: Feature
    raw: Estimate
    standardized: Estimate


def weight_lines(card: Scorecard) -> list[WeightLine]:
    """The strongest feature first, with 95% intervals."""
    lines = []
    for feature in sorted(card.features, key=lambda feature: -abs(feature.standardized_weight)):
        margin = Z_95 * (feature.std_error or 0.0)
        spread = feature.standardized_weight / feature.weight if feature.weight else 0.0
        raw = _around(feature.weight or 0.0, margin)
        standardized = _around(feature.standardized_weight, margin * spread)
        lines.append(WeightLine(feature, raw, standardized))
    return lines


def strongest_names(card: Scorecard) -> list[str]:
    """The features by their largest standardized weight on any of the model's cards."""
    strength = dict.fromkeys(feature_names(card), 0.0)
    for each in cards_of(card):
        for feature in each.features:
            strength[feature.name] = max(strength[feature.name], abs(feature.standardized_weight))
    return sorted(strength, key=lambda name: -strength[name])


def largest_levels(feature: Feature, max_levels: int) -> list[tuple[str, Level]]:
    """The levels with most rows, labelled: those with an order, others by name, then missing."""
    labels = feature.labels()
    levels = list(zip(labels, feature.levels))
    kept = sorted(range(len(levels)), key=lambda index: -feature.levels[index].rows)[:max_levels]
    unordered = range(0)  # a pair's levels all keep their order
    if len(feature.binnings) == 1:
        (binning,) = feature.binnings
        unordered = range(binning.ordered_levels, binning.missing_bin)

    def position(index: int) -> tuple[int, list[tuple[int, str]]]:
        if index in unordered:
            return unordered.start, natural_order(labels[index])
        return index, []

    return [levels[index] for index in sorted(kept, key=position)]


def smaller_levels(feature: Feature, max_levels: int) -> list[tuple[str, Level]]:
    """All that `largest_levels` leaves out, in the same order."""
    shown = {name for name, _ in largest_levels(feature, max_levels)}
    every_level = largest_levels(feature, len(feature.levels))
    return [(name, level) for name, level in every_level if name not in shown]


def with_sides_named(
    feature: Feature, levels: Sequence[tuple[str, Level]]
) -> Sequence[tuple[str, Level]]:
    """Some labelled levels of a feature. If it is a pair, each side then names its column."""
    if len(feature.binnings) == 1:
        return levels
    by_bin = pair_labels(feature)
    # Two levels may have equal figures, so each is known by its identity.
    bins = dict(zip(map(id, feature.levels), level_bins(feature.binnings)))
    return [(by_bin[bins[id(level)]], level) for _, level in levels]


def abridged_groups(feature: Feature) -> list[tuple[str, list[str]]]:
    """Each group whose label, such as "a, b, c and 9 more", leaves values out, with them all."""
    groups = []
    for binning in feature.binnings:
        column = f"{binning.column}: " if len(feature.binnings) > 1 else ""
        for label, values in zip(binning.labels()[binning.ranges :], binning.groups):
            if len(values) > 1 and ", ".join(values) not in label:
                groups.append((column + label, sorted(values, key=natural_order)))
    return groups


def cutoff_lines(
    card: Scorecard, evaluation: Evaluation, threshold: float | None
) -> list[tuple[Cutoff, bool]]:
    """The usual cut-offs and the threshold in use, each with whether it is that one.

    The figures of that one are of the model's decisions, and so come after any override rule.
    """
    if threshold is None:
        return [(cutoff, False) for cutoff in evaluation.cutoffs]
    selected, missed = evaluation.selection_rate or 0.0, evaluation.fn or 0.0
    in_use = Cutoff(
        threshold=threshold,
        score=score_at(card.scale, threshold),
        selection_rate=selected,
        approval_rate=selected if card.spec.favourable else 1 - selected,
        outcome_rate_selected=evaluation.precision,
        outcome_rate_others=ratio(missed, missed + (evaluation.tn or 0.0)),
        tpr=evaluation.tpr,
        fpr=evaluation.fpr,
    )
    # A usual cut-off that would be shown as the same probability would look like a repeat.
    others = [
        each
        for each in evaluation.cutoffs
        if share_text(each.threshold) != share_text(threshold) or card.overrides
    ]
    lines = [*((cutoff, False) for cutoff in others), (in_use, True)]
    return sorted(lines, key=lambda line: line[0].threshold)


def probability_text(probability: float) -> str:
    """A rare outcome keeps two digits, and nothing rounds to certainty."""
    if probability < 1e-5 or probability > 0.999:
        return "under 0.001%" if probability < 0.5 else "over 99.9%"
    return f"{100 * probability:#.2g}%" if probability < 0.01 else f"{probability:.1%}"


def share_text(share: float) -> str:
    """A share as a percentage. Unlike a probability, it may be exactly 0% or 100%."""
    return f"{share:.0%}" if share in (0, 1) else probability_text(share)


def rule_text(card: Scorecard, rule: Rule) -> str:
    """The rows that a rule applies to, in words."""
    tests = []
    if rule.band:
        banded = card.spec.target if rule.action == "relabel" else "the score"
        low, high = rule.band
        tests.append(f"{banded} is from {number_text(low)} to {number_text(high)}")
    tests += [f"{condition.column} is {_condition_text(condition)}" for condition in rule.when]
    return ", and ".join(tests)


def _condition_text(condition: Condition) -> str:
    """Such as "at least 18 and below 65", "own or rent" or "missing"."""
    limits = []
    for name in ("at_least", "above", "at_most", "below"):
        if (limit := getattr(condition, name)) is not None:
            limits.append(f"{name.replace('_', ' ')} {number_text(limit)}")
    if limits:
        return " and ".join(limits)
    if values := " or ".join(str(level_text(value)) for value in condition.values):
        return values
    return "missing" if condition.missing else "not missing"


def _around(value: float, margin: float) -> Estimate:
    return Estimate(value, value - margin, value + margin)
