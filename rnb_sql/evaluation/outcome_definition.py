"""The outcome that a model is measured against, and what a reader must know about those rows."""

import math
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

from msgspec.structs import replace as with_fields

from rnb_sql.data.enrichment import enriched_remark, enriched_rows
from rnb_sql.data.outcome import Labelled, case_key, label, with_rules
from rnb_sql.data.overlap import may_hold_training_rows, names_no_source
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.results import Basis, Evaluation
from rnb_sql.options import option
from rnb_sql.scorecard.card import Outcome, Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.segments import training_mean_score
from rnb_sql.scorecard.spec import Spec, Values, make_spec

ON_TRAINING_ROWS = (
    "Measured on the training rows, which flatters the model. Hold rows out for an honest figure."
)
ON_UNKNOWN_ROWS = (
    "The card was imported, so it is not known whether its points or its scale came from these "
    "rows. If they did, the figures flatter it."
)
ON_NAMELESS_ROWS = (
    "Neither these rows nor those of the fit have a name, so it is not known whether they overlap."
)


class OutcomeOptions(TypedDict, total=False):
    """Each replaces the model's own choice."""

    target: str | None
    positive: Values | None
    negative: Values | None
    above: float | None
    weight: str | None
    frequency: str | None
    id: str | None
    relabelled: bool  # measure against the outcome as the model's relabel rules change it


@dataclass(frozen=True)
class OutcomeDefinition:
    """How to read the outcome and the weights of the rows that are measured."""

    spec: Spec
    known: Outcome | None
    relabelled: bool
    remarks: tuple[str, ...]

    @classmethod
    def of(
        cls, card: Scorecard, table: Table, **options: Unpack[OutcomeOptions]
    ) -> "OutcomeDefinition":
        """The model's own definition, but for what the options replace."""
        model_spec, remarks = card.spec, []
        target = options.get("target") or model_spec.target
        is_model_target = target == model_spec.target or table.actual(target) == table.find(
            model_spec.target
        )
        positive, negative = options.get("positive"), options.get("negative")
        above = options.get("above")
        is_redefined = any(choice is not None for choice in (positive, negative, above))
        for name, choice in (("positive", positive), ("negative", negative), ("above", above)):
            if choice is not None:
                card.require_binary(option(name))
        if is_model_target and not is_redefined:
            above = model_spec.above
        known = card.outcome if not is_redefined and model_spec.above is None else None
        if not is_model_target:
            remarks.append(
                f"Measured against {target}, though the model predicts {model_spec.target}."
            )
        if id := options.get("id"):
            table.actual(id)  # the model's own id may be absent, but not one that is asked for
        weight, frequency, absent = _weighting(
            table, model_spec, options.get("weight"), options.get("frequency")
        )
        remarks += [unweighted_remark(table, name) for name in absent]
        relabelled = bool(options.get("relabelled"))
        if relabelled and not (is_model_target and relabels(model_spec)):
            raise RnbError(
                f"The model has no rule that relabels {target!r}. "
                f"Leave out {option('relabelled', True)}."
            )
        if is_model_target and relabels(model_spec):
            remarks.append(labels_remark(relabelled))
        spec = make_spec(
            target=target,
            outcome=model_spec.outcome,
            exposure=model_spec.exposure,
            time=model_spec.time,
            positive=positive,
            negative=negative,
            above=above,
            weight=weight,
            frequency=frequency,
            id=id or case_key(card, table),
            rules=model_spec.rules,
            threshold=model_spec.threshold,
        )
        if is_model_target and not is_redefined and enriched_rows(card, table, spec):
            spec = with_fields(spec, base_rate=model_spec.base_rate)
            remarks.append(enriched_remark(card))
        if is_model_target and (inference := card.training.history.inference):
            remarks.append(
                f"Rows where {inference.where} were rejects in training. If any here have a value "
                f"in {target}, it is taken as observed, so leave them out with {option('where')}."
            )
        return cls(spec, known, relabelled, tuple(remarks))

    def label(self, table: Table, allow_rounding: bool = False) -> tuple[Labelled, int]:
        """The rows that have an outcome, and how many have none."""
        if table.find(self.spec.target) is None:
            raise RnbError(
                f"{table.name} has no outcome column {self.spec.target!r}. "
                f"Name it with {option('target')}."
            )
        return label(table, self.spec, self.known, self.relabelled, allow_rounding)


def _weighting(
    table: Table, model_spec: Spec, weight: str | None, frequency: str | None
) -> tuple[str | None, str | None, list[str]]:
    """The weight and the frequency, each by default the model's, and any that the table lacks."""
    given = {table.actual(name) for name in (weight, frequency) if name}
    defaults = [None if weight else model_spec.weight, None if frequency else model_spec.frequency]
    absent = [name for name in defaults if name and table.find(name) is None]
    # A column that is given in one role does not also keep the other.
    usable = [
        name if name and table.find(name) not in (None, *given) else None for name in defaults
    ]
    return weight or usable[0], frequency or usable[1], absent


def relabels(spec: Spec) -> bool:
    """Whether any rule changes the outcome before a fit."""
    return any(rule.action == "relabel" for rule in spec.rules)


def as_fitted(rows: Labelled, spec: Spec) -> Labelled:
    """Rows that carry the original labels, with the spec's relabel rules applied."""
    return replace(rows, y=with_rules(rows.table, spec, rows.y))


def unweighted_remark(table: Table, weight: str | None) -> str:
    """For rows that lack the model's weight column."""
    return f"{table.name} has no weight column {weight!r}, so each row counts once."


def labels_remark(relabelled: bool) -> str:
    """Which labels a model with relabel rules was measured against."""
    if relabelled:
        return (
            "Measured against the labels as the model's rules change them, not the original ones."
        )
    return (
        "Measured against the original labels. "
        "The model was fitted on labels that its rules changed."
    )


def with_basis(evaluation: Evaluation, card: Scorecard, table: Table) -> Evaluation:
    """The evaluation, saying so if these are or may be the training rows."""
    basis, remarks = basis_of(card, table, evaluation.rows, evaluation.mean_score)
    return (
        replace(evaluation, basis=basis, remarks=(*remarks, *evaluation.remarks))
        if remarks
        else evaluation
    )


def basis_of(
    card: Scorecard, table: Table, rows: int, mean_score: float | None
) -> tuple[Basis, list[str]]:
    """The training rows give themselves away by their number and mean score, under any name."""
    if card.method == "imported":
        return "other", [ON_UNKNOWN_ROWS]
    training = card.training
    training_mean = _training_mean(card)
    tolerance = 1e-7 * abs(card.scale.factor)
    if rows == training.rows and math.isclose(mean_score or 0, training_mean, abs_tol=tolerance):
        return "training", [ON_TRAINING_ROWS]
    if not may_hold_training_rows(card, table):
        return "other", []
    if names_no_source(card):
        return "same source", [ON_NAMELESS_ROWS]
    fitted_on = training.source + (f" where {training.where}" if training.where else "")
    return "same source", [
        f"The model was fitted on rows of {fitted_on}. "
        "Any training rows among these flatter the figures."
    ]


def _training_mean(card: Scorecard) -> float:
    """The training rows' mean score. With classes, it is the second's less the first's."""
    if not isinstance(card, ClassesCard):
        return training_mean_score(card)
    first, second, *_ = map(training_mean_score, card.cards.values())
    return second - first


def outcome_words(spec: Spec, outcome: Outcome) -> str:
    """The outcome as a condition, such as "status = late"."""
    if spec.above is not None:
        return f"{spec.target} > {spec.above:g}"
    return f"{spec.target} = {' or '.join(outcome.positive)}"
