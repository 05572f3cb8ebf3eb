"""What changed from one model to the next, on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rnb_sql import display
from rnb_sql.data.outcome import Labelled
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.columns import score_value
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import Columns, compare_models, scored_first
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.paired import OTHER_SCORE
from rnb_sql.evaluation.results import Against, Figures
from rnb_sql.evaluation.scored import (
    USUAL_THRESHOLD,
    Design,
    Scored,
    carried,
    deciding_at,
    score_rows,
)
from rnb_sql.options import option
from rnb_sql.scorecard.card import Feature, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.segments import SegmentedCard, all_features, in_segment
from rnb_sql.scorecard.version import model_version
from rnb_sql.scoring.columns import can_score, needed_columns, unbinned_columns
from rnb_sql.scoring.copying import copy_bins
from rnb_sql.scoring.derived import for_card
from rnb_sql.scoring.scores import brief_scores_query, on_copy_for
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.templates import subquery

_FIGURES = ("brier", "log_loss", "auc", "accuracy", "mean_probability")


@dataclass(frozen=True)
class Change:
    """A side is None where that model lacks the feature, level or figure, or was not measured."""

    name: str
    before: float | None
    after: float | None


@dataclass(frozen=True)
class FeatureChange:
    weight: Change
    points: tuple[Change, ...]


@dataclass(frozen=True)
class Changes:
    """How a refitted model differs from the earlier one, in its points and on the same rows."""

    before: str  # the models' versions
    after: str
    intercept: Change
    features: tuple[FeatureChange, ...]
    figures: tuple[Change, ...]  # none where the rows have no outcome
    threshold: float | None  # None, like those selected, unless the model is binary
    # None, like the next two, where the rows lack a column that the earlier model needs
    rows: int | None
    newly_selected: int | None
    no_longer_selected: int | None
    # what the new model has kept of a mitigation or a base rate, and how it was made
    steps: tuple[str, ...]
    held_out: str | None = None  # in words, the rows that the figures are from, if held out
    # Paired differences from the earlier model, on those rows. Unless the model is binary, this is
    # an `OutcomeAgainst`.
    against: "Against | Any | None" = None
    remarks: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()  # each way in which the new model is surely worse
    passed: bool = True  # whether there are none

    def __repr__(self) -> str:
        return display.changes_text(self)


class WorseModelError(RnbError):
    """`refit` gave no model, because the new one is surely worse than the earlier one.

    Attributes:
        changes: The comparison of the two, with its `problems`.

    Example:
        >>> try:
        ...     model.refit(loans.assign(bad=~loans["bad"]))
        ... except rnb_sql.WorseModelError as error:
        ...     print(error.changes.passed)
        False
    """

    def __init__(self, changes: Changes) -> None:
        remedy = f"If this is meant, give {option('allow_worse', True)}."
        super().__init__(" ".join(["The refitted model was not kept.", *changes.problems, remedy]))
        self.changes = changes

    def __reduce__(self) -> tuple[Any, ...]:
        """Schedulers pickle an error to pass it between processes."""
        return type(self), (self.changes,)


def figures_on(card: Scorecard, rows: Labelled, threshold: float | None) -> Figures | None:
    """None if the rows lack one of the model's columns."""
    if not can_score(card, rows.table):
        return None
    scored = score_rows(card, rows, Grouping(), threshold or USUAL_THRESHOLD)
    return measure(scored, card.spec.favourable, "other")


def paired_figures(
    before: Scorecard, after: Scorecard, rows: Labelled
) -> tuple[Figures, Figures, Against | None]:
    """Each model's figures, and their differences if the rows have both classes, from one scan."""
    threshold = after.spec.threshold or USUAL_THRESHOLD
    earlier = {"probability": OTHER_SCORE, "score": "other_points", "decision": "other_decision"}
    deciding = deciding_at(before, threshold), deciding_at(after, threshold)
    both = _scored_in_turn(*deciding, rows.table, carried(rows, Grouping()), earlier)
    with Scored(both, Grouping(), threshold, Design.of(rows), after.scale).held() as held:
        as_before = held.with_columns(**{name: Sql(f"t.{own}") for name, own in earlier.items()})
        old = measure(replace(as_before, scale=before.scale), before.spec.favourable, "other")
        new = measure(held, after.spec.favourable, "other")
        return old, new, None if new.auc is None else compare_models(after, before, held)


def changes(
    before: Scorecard,
    after: Scorecard,
    table: Table,
    frequency: str | None,
    figures: tuple[Figures | None, Figures | None],
) -> Changes:
    """How the points and the table's decisions change, beside each model's `figures`."""
    threshold = after.spec.threshold or USUAL_THRESHOLD
    rows = newly_selected = no_longer_selected = None
    if can_score(before, table) and can_score(after, table):
        copy_bins(table, [before, after], reading=[table.ref(frequency) if frequency else None])
        deciding = deciding_at(before, threshold), deciding_at(after, threshold)
        both = scored_by_both(*deciding, table, frequency, "decision")
        rows, newly_selected, no_longer_selected = crossings(both)
    figure_changes = [
        Change(name, *(getattr(each, name, None) for each in figures)) for name in _FIGURES
    ]
    intercept, features = feature_changes(before, after)
    return Changes(
        before=model_version(before),
        after=model_version(after),
        intercept=intercept,
        features=features,
        figures=tuple(figure_changes) if any(figures) else (),
        threshold=threshold,
        rows=rows,
        newly_selected=newly_selected,
        no_longer_selected=no_longer_selected,
        steps=after.training.steps,
    )


def feature_changes(
    before: Scorecard, after: Scorecard
) -> tuple[Change, tuple[FeatureChange, ...]]:
    """The first card's intercept, and then those of any other cards and every feature."""
    old, new = ({each.name: each for each in all_features(card)} for card in (before, after))
    intercept, *other_intercepts = _intercept_changes(before, after)
    return intercept, (
        *(FeatureChange(each, ()) for each in other_intercepts),
        *(_feature_change(name, old.get(name), new.get(name)) for name in old | new),
    )


def _intercept_changes(before: Scorecard, after: Scorecard) -> list[Change]:
    """One for each card, the pooled card's first."""

    def intercepts(card: Scorecard) -> dict[str, float]:
        if isinstance(card, ClassesCard):
            return {
                in_segment(name, "intercept"): each.intercept for name, each in card.cards.items()
            }
        if not isinstance(card, SegmentedCard):
            return {"intercept": card.intercept}
        *segment_cards, pooled = card.cards.items()
        return {
            in_segment(name, "intercept"): each.intercept for name, each in (pooled, *segment_cards)
        }

    old, new = intercepts(before), intercepts(after)
    return [Change(name, old.get(name), new.get(name)) for name in old | new]


def _feature_change(name: str, before: Feature | None, after: Feature | None) -> FeatureChange:
    old, new = _points_by_level(before), _points_by_level(after)
    weight = Change(name, before.weight if before else None, after.weight if after else None)
    points = tuple(Change(label, old.get(label), new.get(label)) for label in new | old)
    return FeatureChange(weight, points)


def _points_by_level(feature: Feature | None) -> dict[str, float]:
    if feature is None:
        return {}
    return {label: level.points for label, level in zip(feature.labels(), feature.levels)}


def scored_by_both(
    before: Scorecard, after: Scorecard, table: Table, frequency: str | None, column: str
) -> Table:
    """The later model's brief scores, with `copies`, and this column of the `earlier` model's."""
    copies = score_value(table, frequency) if frequency else Sql("1")
    return _scored_in_turn(before, after, table, [(copies, "copies")], {column: "earlier"})


def _scored_in_turn(
    before: Scorecard, after: Scorecard, table: Table, columns: Columns, kept: Mapping[str, str]
) -> Table:
    """The later model's brief scores, with `columns` and the earlier one's `kept` columns."""
    source = table
    if all(for_card(table, card) is table for card in (before, after)):
        source = on_copy_for([before, after], table, [value for value, _ in columns])
    if (copy := source.copy) is None:
        scored, passed = scored_first(before, table, columns, needed_columns(after), *kept.items())
    else:  # the bins are passed on in place of the features
        names = [column.name for column in copy.binned.values()]
        bins = [(fill("t.{}", table.spelled(name)), name) for name in names]
        scored, passed = scored_first(
            before, source, [*columns, *bins], unbinned_columns(after), *kept.items()
        )
        passed = [(value, name) for value, name in passed if name not in names]
        binned = {name: table.column_type(name) for name in needed_columns(after)}
        scored = replace(scored, columns={**binned, **scored.columns})
    return replace(table, relation=subquery(brief_scores_query(after, scored, passed)))


def crossings(decisions: Table) -> tuple[int, int, int]:
    """How many rows there are, and in how many `decision` is above `earlier`, and below it."""
    ((rows, above, below),) = decisions.rows("evaluate/crossings", decisions=decisions.relation)
    return int(rows), int(above), int(below)
