"""Our methods and others, fitted and measured on the same rows."""

import importlib.util
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa

from rnb_sql.arguments import check_choice, check_whole, listed
from rnb_sql.comparison.results import Comparison, Criterion, Entry, Failure
from rnb_sql.comparison.rivals import RIVAL_SCALE, Fetched
from rnb_sql.data.drawing import Split, drawn_splits
from rnb_sql.data.outcome import Labelled, label, totals
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.outcome_definition import as_fitted
from rnb_sql.evaluation.results import Basis, Evaluation, Figures
from rnb_sql.evaluation.scored import USUAL_THRESHOLD, Design, Scored, pooled, score_rows
from rnb_sql.fitting.fit import choose_terms, prepare, solve
from rnb_sql.fitting.loading import load_libraries
from rnb_sql.fitting.patterns import in_table_terms
from rnb_sql.fitting.validation import plan_remarks
from rnb_sql.messages import notes, progress, without_notes
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec, make_spec

OURS = ("relaxed", "per-bin", "naive")
RIVALS = ("logistic", "adaboost", "mlp", "forest", "boosting")
MAX_ROWS = 100_000  # which keeps the other methods within a gigabyte on a few dozen columns
_USUAL_PLAN = ValidationPlan(holdout=0.3)
# What a method cannot be fitted with
_CLEARED: dict[str, dict[str, object]] = {
    "naive": {"pairs": 0, "derive": 0},
    "per-bin": {"plain": False, "non_negative": False},
}


def compare(
    table: Table,
    spec: Spec,
    plan: ValidationPlan,
    by: str | Sequence[str] | None = None,
    methods: str | Sequence[str] | None = None,
    max_rows: int | None = None,
) -> Comparison:
    """Fit each method on the same training rows, and measure it on the same unseen ones.

    A method that cannot be fitted is listed as a failure. It is an error only if none can be.
    """
    plan, chosen, spec = plan or _USUAL_PLAN, _methods(methods), in_table_terms(spec, table)
    if spec.segment is not None:
        raise RnbError("The methods are compared as single cards. Compare without a segment.")
    if any(rule.action == "override" for rule in spec.rules):
        raise RnbError(
            "The other methods have no scorecard for a rule to override. "
            "Compare without override rules."
        )
    if spec.rejects is not None or spec.infer:
        raise RnbError(
            "Methods are compared on observed outcomes only. Take rejects and infer out of the "
            f"spec, and leave the declined rows out with {option('where')}."
        )
    whole, _ = label(table, spec, relabel=False)
    if whole.id is None:  # a key that the fit finds to repeat must keep its rows on one side
        with without_notes():
            whole = replace(whole, id=choose_terms(as_fitted(whole, spec), spec).rows.id)
    with (
        _bounded(whole, MAX_ROWS if max_rows is None else max_rows) as (rows, sampling),
        plan.splits(rows, rows.id) as splits,
    ):
        fitted = [Split(as_fitted(split.training, spec), split.test) for split in splits]
        remarks = (*plan_remarks(plan, spec), *sampling)
        comparer = _Comparer(spec, fitted, Grouping.of(rows.table, by), plan.basis, remarks)
        results = [comparer.result(method) for method in chosen]
    entries = tuple(each for each in results if isinstance(each, Entry))
    failures = tuple(each for each in results if isinstance(each, Failure))
    if not entries:
        reasons = {failure.reason for failure in failures}
        raise RnbError(reasons.pop() if len(reasons) == 1 else " ".join(map(str, failures)))
    criteria = _criteria([entry.evaluation for entry in entries])
    return Comparison(entries, criteria, (*remarks, *map(str, failures)), failures)


@dataclass
class _Comparer:
    """Fits and measures one method at a time, and shares the work that they have in common."""

    spec: Spec
    splits: Sequence[Split]
    grouping: Grouping
    basis: Basis
    remarks: Sequence[str]
    _fits: dict[str, tuple[list[Scorecard], float]] = field(default_factory=dict)

    @property
    def threshold(self) -> float:
        """The one at which every method decides."""
        return self.spec.threshold or USUAL_THRESHOLD

    def result(self, method: str) -> Entry | Failure:
        """One method's figures, or why it has none."""
        try:
            return self._ours(method) if method in OURS else self._rival(method)
        except RnbError as error:
            return Failure(method, str(error))

    def _fit(self, method: str) -> tuple[list[Scorecard], float]:
        if method not in self._fits:
            spec = make_spec(self.spec, method=method, **_CLEARED.get(method, {}))
            with without_notes() if self._fits else nullcontext():
                self._fits[method] = _fitted(self.splits, spec)
        return self._fits[method]

    @cached_property
    def _fetched(self) -> list[Fetched]:
        """The others get the columns that naive keeps, whichever of ours are compared.

        It judges each column alone.
        """
        cards, _ = self._fit("naive")
        return [Fetched.of(split, card, self.grouping) for split, card in zip(self.splits, cards)]

    def _ours(self, method: str) -> Entry:
        cards, seconds = self._fit(method)
        parts = [
            score_rows(card, split.test, self.grouping, self.threshold)
            for card, split in zip(cards, self.splits)
        ]
        return self._entry(method, seconds, pooled(parts))

    def _rival(self, method: str) -> Entry:
        progress.info("Fitting %s", method)
        predictions, seconds = zip(
            *(fetched.predictions(method, self.threshold) for fetched in self._fetched)
        )
        test = self.splits[0].test
        with closing(DuckEngine.open()) as local:
            relation = local.register(pa.concat_tables(predictions, promote_options="permissive"))
            table = Table(
                engine=local, dialect=local.dialect, relation=relation, name=test.table.name
            )
            scored = Scored(table, self.grouping, self.threshold, Design.of(test), RIVAL_SCALE)
            return self._entry(method, sum(seconds), scored)

    def _entry(self, method: str, seconds: float, scored: Scored) -> Entry:
        return Entry(
            method, seconds, measure(scored, self.spec.favourable, self.basis, self.remarks)
        )


def _methods(wanted: str | Sequence[str] | None) -> list[str]:
    """The methods asked for, or by default all that can run here."""
    methods = list(dict.fromkeys(listed(wanted) or [*OURS, *RIVALS]))
    for method in methods:
        check_choice("method", method, [*OURS, *RIVALS])
    if set(methods) <= set(OURS) or importlib.util.find_spec("sklearn"):
        return methods
    lack = "The other methods need scikit-learn: pip install 'rnb-sql[sklearn]'."
    if listed(wanted):
        raise RnbError(lack)
    notes.warning(lack)
    return list(OURS)


@contextmanager
def _bounded(rows: Labelled, max_rows: int) -> Iterator[tuple[Labelled, list[str]]]:
    """The other methods need the rows in memory, and every method must get the same ones."""
    check_whole(option("max_rows"), max_rows, 1)
    count = sum(totals(rows).repeated_rows)
    if count <= max_rows:
        yield rows, []
        return
    with drawn_splits(rows, rows.id, "thinning", [(0, max_rows / count)]) as (split,):
        kept = sum(totals(split.test).repeated_rows)
        remark = (
            f"Every method used the same {kept:,} of the {count:,} rows. "
            f"For more, raise {option('max_rows')}."
        )
        yield split.test, [remark]


def _fitted(splits: Sequence[Split], spec: Spec) -> tuple[list[Scorecard], float]:
    """A scorecard for each split, and the seconds that they took in all."""
    load_libraries()  # which takes a second, and is no method's fitting time
    start, cards = time.perf_counter(), list[Scorecard]()
    for split in splits:
        with without_notes() if cards else nullcontext():
            cards.append(solve(prepare(split.training, spec)))
    return cards, time.perf_counter() - start


def _criteria(evaluations: Sequence[Evaluation]) -> tuple[Criterion, ...]:
    """Each metric in each group, with a figure for every method."""
    metrics = ["brier", "accuracy"]
    if evaluations[0].by:
        metrics.append("fair_accuracy")
    criteria = []
    for metric in metrics:
        by_method = [_figures_by_group(evaluation, metric) for evaluation in evaluations]
        for group in by_method[0]:
            values = tuple(getattr(figures[group], metric) for figures in by_method)
            criteria.append(Criterion(metric, group, values, metric == "brier"))
    return tuple(criteria)


def _figures_by_group(evaluation: Evaluation, metric: str) -> dict[str, Figures]:
    groups = evaluation.subtotals if metric == "fair_accuracy" else evaluation.groups
    figures: dict[str, Figures] = {}
    for group in groups:
        # A blank keeps a group that is really called "all" apart from the total.
        figures["all " if group.group == "all" else group.group] = group
    return figures | {"all": evaluation}
