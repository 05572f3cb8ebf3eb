"""All that a report shows. Each part that is present makes a section."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from rnb_sql.comparison.results import Comparison
from rnb_sql.drift.measure import Drift
from rnb_sql.evaluation.outcomes.results import AnyEvaluation
from rnb_sql.evaluation.results import Group
from rnb_sql.evaluation.scored import score_at
from rnb_sql.fairness.outcome_results import AnyAudit
from rnb_sql.fairness.results import Mitigation
from rnb_sql.report.charts import comparison as comparison_charts
from rnb_sql.report.charts import drift as drift_charts
from rnb_sql.report.charts import evaluation as evaluation_charts
from rnb_sql.report.charts import model as model_charts
from rnb_sql.report.charts import outcomes as outcome_charts
from rnb_sql.report.charts.canvas import Chart
from rnb_sql.report.correlations import Correlations
from rnb_sql.report.text.disparity import is_tiny
from rnb_sql.report.web.calculator import Values
from rnb_sql.scorecard.card import Scorecard


@dataclass(frozen=True, kw_only=True, repr=False)
class Sample:
    """The results on one named part of the rows or, without a name, on them all."""

    name: str | None = None
    condition: str | None = None
    evaluation: "AnyEvaluation | None" = None
    # Apart from `evaluation`, since it leaves out any rows that the incumbent did not score
    with_incumbent: "AnyEvaluation | None" = None
    drift: Drift | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Findings:
    """The model, and whichever results the report has of it."""

    card: Scorecard
    title: str
    threshold: float | None
    source: str | None = None  # the rows that were measured, in words
    row: tuple[str, Values] | None = None  # the id and values that the calculator opens on
    evaluation: "AnyEvaluation | None" = None
    audit: "AnyAudit | None" = None
    mitigation: Mitigation | None = None
    needs_no_mitigation: bool = False  # one was asked for, but the model passes
    drift: Drift | None = None
    comparison: Comparison | None = None
    correlations: Correlations | None = None
    with_incumbent: "AnyEvaluation | None" = None  # of all the rows, unless there are samples
    samples: tuple[Sample, ...] = ()
    about: str | None = None  # Markdown

    @property
    def is_binary(self) -> bool:
        """Whether the outcome is a yes or no. Any other has its own evaluation and audit."""
        return self.card.outcome.kind == "binary"

    @property
    def measured_samples(self) -> list[Sample]:
        """The samples that have outcomes or, if none does, all the rows as one sample."""
        whole = Sample(
            evaluation=self.evaluation, with_incumbent=self.with_incumbent, drift=self.drift
        )
        named = [sample for sample in self.samples if sample.evaluation]
        return named or ([whole] if self.evaluation else [])

    @property
    def groups(self) -> Sequence[Group]:
        """Without a threshold there is no audit, but the groups' scores can still be compared."""
        if self.audit:
            return self.audit.groups
        return self.evaluation.groups if self.evaluation else ()

    @cached_property
    def chart_makers(self) -> dict[str, Callable[[], Chart]]:
        """A function for each chart that these findings allow, by name."""
        makers: dict[str, Callable[[], Chart]] = {}
        if self.card.method != "imported":
            makers["weights"] = partial(model_charts.weights_chart, self.card)
        if self.is_binary:
            makers |= self._binary_chart_makers()
        else:
            makers |= outcome_charts.chart_makers(
                self.card, self.evaluation, self.audit, self._evaluated_samples
            )
        if self.drift:
            makers["score_shift"] = partial(drift_charts.score_shift_chart, self.drift)
            if self.drift.periods:
                makers["psi_by_period"] = partial(drift_charts.psi_by_period_chart, self.drift)
        return makers

    @property
    def _evaluated_samples(self) -> list[tuple[str, AnyEvaluation]]:
        return [(str(each.name), each.evaluation) for each in self.samples if each.evaluation]

    def _binary_chart_makers(self) -> dict[str, Callable[[], Chart]]:
        makers: dict[str, Callable[[], Chart]] = {}
        drawn_groups = [group for group in self.groups if not is_tiny(group)]
        if evaluation := self.evaluation:
            makers["calibration"] = partial(evaluation_charts.calibration_chart, evaluation)
            makers["scores"] = partial(evaluation_charts.scores_chart, self.card, evaluation)
            if evaluation.roc:
                makers["roc"] = partial(evaluation_charts.roc_chart, evaluation)
            if with_outcomes := [group for group in drawn_groups if group.bands]:
                makers["group_calibration"] = partial(
                    evaluation_charts.calibration_chart, evaluation, with_outcomes
                )
        if samples := self._evaluated_samples:
            makers["sample_calibration"] = partial(
                evaluation_charts.samples_calibration_chart, samples
            )
            if any(figures.roc for _, figures in samples):
                makers["sample_roc"] = partial(evaluation_charts.samples_roc_chart, samples)
        if drawn_groups:
            makers["group_scores"] = partial(
                evaluation_charts.group_scores_chart, drawn_groups, self.cutoff
            )
        if self.mitigation and self.mitigation.frontier:
            makers["frontier"] = partial(evaluation_charts.frontier_chart, self.mitigation)
        if self.comparison:
            makers["radar"] = partial(
                comparison_charts.radar_chart, self.comparison, self.card.spec.method
            )
        return makers

    @property
    def cutoff(self) -> float | None:
        """The score at the threshold."""
        return None if self.threshold is None else score_at(self.card.scale, self.threshold)
