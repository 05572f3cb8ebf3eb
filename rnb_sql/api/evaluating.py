"""Measuring a model, or a score that is already in the data."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from msgspec.structs import replace

from rnb_sql.api.keywords import Names
from rnb_sql.api.opening import open_for_model
from rnb_sql.arguments import listed
from rnb_sql.data.opening import DataOptions, open_table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.evaluate import evaluate
from rnb_sql.evaluation.incumbent import Incumbent as Incumbent
from rnb_sql.evaluation.outcomes.evaluate import evaluate_outcome
from rnb_sql.evaluation.outcomes.paired import require_suitable
from rnb_sql.evaluation.outcomes.results import AnyEvaluation
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.evaluation.scored import Direction
from rnb_sql.evaluation.stored import evaluate_score
from rnb_sql.options import option
from rnb_sql.scorecard import file
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.derived import expanded
from rnb_sql.scorecard.segments import SegmentedCard
from rnb_sql.scorecard.values import ColumnType


def evaluate_model(
    card: Scorecard,
    data: Any,
    by: Names | None,
    threshold: float | None,
    allow_mismatch: bool,
    outcome: Mapping[str, Any],
    options: DataOptions,
    incumbent: Incumbent | None = None,
) -> AnyEvaluation:
    """The model's figures on `data`, against the outcome that the `outcome` keywords define."""
    incumbent = incumbent or Incumbent()
    other = incumbent.card
    require_suitable(card, incumbent)
    if threshold is not None:
        card.require_binary(option("threshold"))
    reader = reading_both(card, other) if other else card
    with open_for_model(reader, data, id=outcome["id"], **options) as table:
        if card.outcome.kind != "binary":
            return evaluate_outcome(card, table, by, allow_mismatch, incumbent, **outcome)
        return evaluate(card, table, by, threshold, allow_mismatch, incumbent, **outcome)


def evaluate_column(
    data: Any,
    score: str,
    by: Names | None,
    threshold: float | None,
    direction: Direction | None,
    favourable: bool,
    incumbent: Incumbent,
    allow_mismatch: bool,
    outcome: Mapping[str, Any],
    options: DataOptions,
) -> Evaluation:
    """The figures of the column `score`."""
    if incumbent.card:
        incumbent.card.require_binary(f"Beside {option('score')}, {option('against')}")
        opened = open_for_model(incumbent.card, data, id=outcome["id"], **options)
    else:
        types: dict[str, ColumnType] = dict.fromkeys([score, *listed(incumbent.column)], "number")
        opened = open_table(data, types, key=outcome["id"], **options)
    with opened as table:
        return evaluate_score(
            table, score, by, threshold, direction, favourable, incumbent, allow_mismatch, **outcome
        )


def incumbent_of(
    against: Any, column: str | None, direction: Direction | None, approve: float | None
) -> Incumbent:
    """`against` is a model, a model file or None."""
    if isinstance(against, str | PathLike):
        return Incumbent(file.load(against), column, direction, approve)
    card = getattr(against, "card", None)
    if against is not None and not isinstance(card, Scorecard):
        raise RnbError(
            f"{option('against')} is a model or a model file, not a {type(against).__name__}. "
            f"Name a column of scores with {option('against_score')}."
        )
    return Incumbent(card, column, direction, approve)


def _reading_all(card: Scorecard) -> Scorecard:
    """A single card that reads every column of the model, even one with segments or classes."""
    if isinstance(card, ClassesCard):
        return card.first
    if not isinstance(card, SegmentedCard):
        return card
    blank = card.mix.features[0]
    features = (
        replace(blank, name=column, binnings=(binning,), levels=blank.levels[:1] * binning.levels)
        for column, binning in card.binnings().items()
    )
    return replace(card.mix, features=tuple(features))


def reading_both(card: Scorecard, other: Scorecard) -> Scorecard:
    """A card that is good only for opening a file: it reads the columns of both models."""
    card, other = _reading_all(card), _reading_all(other)
    names = {feature.name for feature in card.features}
    added = [feature for feature in other.features if feature.name not in names]
    # The other's derived columns take names of their own, since the two may differ in meaning.
    theirs = {f"{name} (incumbent)": expanded(other.derived, name) for name in other.used_derived}
    rules, derived = (*other.spec.rules, *card.spec.rules), {**card.derived, **theirs}
    spec = replace(card.spec, rules=rules, derived=derived)
    return replace(card, spec=spec, features=(*card.features, *added))
