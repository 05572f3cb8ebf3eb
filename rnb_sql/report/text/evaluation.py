"""An evaluation, for a terminal."""

from collections.abc import Sequence

from rnb_sql.evaluation.backtest import SIGNIFICANCE
from rnb_sql.evaluation.outcomes.results import OutcomeEvaluation
from rnb_sql.evaluation.results import Evaluation, Figures
from rnb_sql.report.metrics import METRICS, figures_table
from rnb_sql.report.text.against import against_paragraphs
from rnb_sql.report.text.outcomes import outcome_paragraphs
from rnb_sql.report.text.tables import printable, text_table

Paragraph = str | Sequence[str]  # a table, or sentences

_PROBABILITIES = (
    "outcome_rate",
    "mean_probability",
    "brier",
    "log_loss",
    "auc",
    "auc_low",
    "auc_high",
    "gini",
    "ks",
)
_DECISIONS = (
    "selection_rate",
    "accuracy",
    "precision",
    "recall",
    "f1",
    "fpr",
    "tp",
    "fp",
    "fn",
    "tn",
)
_FAIRNESS = ("fairness_penalty", "fair_accuracy")
_NEED_PROBABILITY = ("mean_probability", "brier", "log_loss")
_BAND = ("weight", "mean", "outcome_rate", "lift", "cumulative_share", "captured")
_CUTOFF = (
    "score",
    "selection_rate",
    "approval_rate",
    "tpr",
    "fpr",
    "outcome_rate_selected",
    "outcome_rate_others",
)


def size_fields(figures: Figures) -> tuple[str, ...]:
    """The columns for a group's size. Its weight is shown only if the rows have weights."""
    return ("rows", "weight") if figures.weighted else ("rows",)


def paragraphs(*parts: Paragraph) -> str:
    """Tables as they are, and each sequence of sentences as one paragraph."""
    return "\n\n".join(
        part if isinstance(part, str) else "\n".join(map(printable, part)) for part in parts if part
    )


def evaluation_text(evaluation: Evaluation | OutcomeEvaluation, tables: bool = True) -> str:
    """What `rnb evaluate` prints. With `tables`, it has the score bands and the cut-offs."""
    if isinstance(evaluation, OutcomeEvaluation):
        return paragraphs(*outcome_paragraphs(evaluation, tables))
    lines: list[tuple[str, Figures]] = [("all", evaluation)]
    lines += [(group.group, group) for group in (*evaluation.subtotals, *evaluation.groups)]
    has_probability = evaluation.mean_probability is not None
    fields = (*size_fields(evaluation), *_PROBABILITIES)
    if not has_probability:
        fields = tuple(field for field in fields if field not in _NEED_PROBABILITY)
    parts: list[Paragraph] = [
        evaluation.remarks,
        figures_table(" & ".join(evaluation.by), fields, lines),
    ]
    parts += _decisions(evaluation, lines)
    if tables:
        parts.append(_bands(evaluation) if has_probability else _score_bands(evaluation))
    if tables and evaluation.cutoffs:
        cutoffs = [(f"{cutoff.threshold:g}", cutoff) for cutoff in evaluation.cutoffs]
        fields = tuple(field for field in _CUTOFF if not (evaluation.score and field == "score"))
        parts.append(figures_table("Cut-off", fields, cutoffs))
    if evaluation.grades:
        parts += _grades(evaluation)
    if evaluation.against:
        parts += against_paragraphs(evaluation, evaluation.against)
    return paragraphs(*parts)


def _decisions(evaluation: Evaluation, lines: Sequence[tuple[str, Figures]]) -> list[Paragraph]:
    if evaluation.threshold is None:
        return []
    side = "above" if evaluation.direction == "rising" else "below"
    measured = "score" if evaluation.mean_probability is None else "probability"
    parts: list[Paragraph] = [
        [f"Selecting {side} a {measured} of {evaluation.threshold:g}:"],
        figures_table(" & ".join(evaluation.by), _DECISIONS, lines),
    ]
    if evaluation.by and evaluation.by[-1] != "model_version":
        totals = lines[: 1 + len(evaluation.subtotals)]
        parts += [
            [f"The false positive rate compared across {evaluation.by[-1]}:"],
            figures_table(" & ".join(evaluation.by[:-1]), _FAIRNESS, totals),
        ]
    return parts


def _size_headings(evaluation: Evaluation) -> dict[str, str]:
    size = "Weight" if evaluation.weighted else "Rows"
    return {"weight": size, "cumulative_share": f"{size} so far"}


def _bands(evaluation: Evaluation) -> str:
    """A column of probabilities has no other score to show."""
    bands = [(f"{band.low:.4f} to {band.high:.4f}", band) for band in evaluation.bands]
    fields = _BAND if evaluation.score else ("low_score", "high_score", *_BAND)
    return figures_table("Band", fields, bands, **_size_headings(evaluation))


def _score_bands(evaluation: Evaluation) -> str:
    bands = [(f"{band.low:.6g} to {band.high:.6g}", band) for band in evaluation.bands]
    fields = [field for field in _BAND if field != "mean"]
    return figures_table("Scores", fields, bands, **_size_headings(evaluation))


def _grades(evaluation: Evaluation) -> list[Paragraph]:
    fields = [*size_fields(evaluation), "expected_rate", "outcome_rate", "p_value"]
    header = ("Grade", *(METRICS[field].heading for field in fields), "Verdict")
    rows = [
        (test.grade, *(METRICS[field].text(getattr(test, field)) for field in fields), test.verdict)
        for test in evaluation.grades
    ]
    return [
        ["The Jeffreys test of each grade. A small p-value means more bad outcomes than expected:"],
        text_table(header, rows, (0, len(header) - 1)),
        [f"By chance, about 1 sound grade in {1 / SIGNIFICANCE:.0f} is called worse."],
    ]
