"""Our methods and others, fitted and measured on the same rows."""

import importlib.util
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace

import pyarrow as pa

import rnb_sql.fitting.weights  # noqa: F401 (statsmodels takes a second to load, which is no method's fitting time)
from rnb_sql.comparison.results import Comparison, Criterion, Entry
from rnb_sql.comparison.rivals import RIVAL_SCALE, Fetched
from rnb_sql.comparison.validation import plan_remarks, without_notes
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.arguments import check_choice, check_whole, listed
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.results import Basis, Evaluation, Figures
from rnb_sql.evaluation.scored import USUAL_THRESHOLD, Scored, pooled, score_rows
from rnb_sql.evaluation.splits import Plan, Split, drawn_lots, part
from rnb_sql.evaluation.truth import as_fitted
from rnb_sql.fitting.candidates import in_table_terms
from rnb_sql.fitting.fit import pose, solve
from rnb_sql.messages import notes, progress
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec, make_spec
from rnb_sql.scoring.outcome import Labelled, label, totals

OURS = ("relaxed", "per-bin", "naive")
RIVALS = ("logistic", "adaboost", "mlp", "forest", "boosting")
MOST_ROWS = 200_000
_USUAL_PLAN = Plan(holdout=0.3)
# What a method cannot be fitted with
_CLEARED: dict[str, dict[str, object]] = {"naive": {"pairs": 0}, "per-bin": {"plain": False, "non_negative": False}}


def compare(
    table: Table,
    spec: Spec,
    plan: Plan,
    by: str | Sequence[str] | None = None,
    methods: str | Sequence[str] | None = None,
    max_rows: int | None = None,
) -> Comparison:
    plan, chosen, spec = plan or _USUAL_PLAN, _methods(methods), in_table_terms(spec, table)
    if any(rule.action == "override" for rule in spec.rules):
        raise RnbError("The other methods have no scorecard for a rule to override. Compare without override rules.")
    whole, _ = label(table, spec, relabel=False)
    with (
        _bounded(whole, spec, MOST_ROWS if max_rows is None else max_rows) as (rows, count, sampling),
        plan.splits(rows, spec.id) as splits,
    ):
        fitted = [Split(as_fitted(split.training, spec), split.test) for split in splits]
        remarks = (*plan_remarks(plan, spec), *sampling)
        contest = _Contest(spec, fitted, count, Grouping.of(rows.table, by), plan.basis, remarks)
        entries = contest.entries(chosen)
    return Comparison(entries, _criteria([entry.evaluation for entry in entries]), remarks)


@dataclass(frozen=True)
class _Contest:
    spec: Spec
    splits: Sequence[Split]
    rows: int
    grouping: Grouping
    basis: Basis
    remarks: Sequence[str]

    @property
    def threshold(self) -> float:
        return self.spec.threshold or USUAL_THRESHOLD

    def entries(self, methods: Sequence[str]) -> tuple[Entry, ...]:
        fits: dict[str, tuple[list[Scorecard], float]] = {}
        ours, rivals = ([method for method in methods if method in side] for side in (OURS, RIVALS))
        # The others get the columns that these two keep alike, whichever of ours are compared. per-bin may keep others.
        screen = "relaxed" if "relaxed" in ours else "naive"
        for method in dict.fromkeys([*ours, *([screen] if rivals else [])]):
            with without_notes() if fits else nullcontext():
                fits[method] = _fitted(self.splits, make_spec(self.spec, method=method, **_CLEARED.get(method, {})))
        found = [self._ours(method, *fits[method]) for method in ours]
        found += self._rivals(rivals, fits[screen][0]) if rivals else []
        return tuple(sorted(found, key=lambda entry: methods.index(entry.method)))

    def _ours(self, method: str, cards: Sequence[Scorecard], seconds: float) -> Entry:
        parts = [score_rows(card, split.test, self.grouping, self.threshold) for card, split in zip(cards, self.splits)]
        return self._entry(method, seconds, pooled(parts))

    def _rivals(self, methods: Sequence[str], cards: Sequence[Scorecard]) -> Iterator[Entry]:
        runs: dict[str, list[tuple[pa.Table, float]]] = {method: [] for method in methods}
        for split, card in zip(self.splits, cards):
            fetched = Fetched.of(split, card, self.grouping, self.rows)
            for method in methods:
                progress.info("Fitting %s", method)
                runs[method].append(fetched.predictions(method, self.threshold))
        for method, own in runs.items():
            with closing(DuckEngine.open()) as local:
                relation = local.register(pa.concat_tables(predictions for predictions, _ in own))
                table = Table(
                    engine=local, dialect=local.dialect, relation=relation, name=self.splits[0].test.table.name
                )
                scored = Scored(table, self.grouping, self.threshold, weighted=True, scale=RIVAL_SCALE)
                yield self._entry(method, sum(seconds for _, seconds in own), scored)

    def _entry(self, method: str, seconds: float, scored: Scored) -> Entry:
        return Entry(method, seconds, measure(scored, self.spec.favourable, self.basis, self.remarks))


def _methods(wanted: str | Sequence[str] | None) -> list[str]:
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
def _bounded(rows: Labelled, spec: Spec, most: int) -> Iterator[tuple[Labelled, int, list[str]]]:
    """The other methods need the rows in memory, and every method must get the same ones."""
    check_whole("--max-rows", most, 1)
    count = sum(totals(rows).rows)
    if count <= most:
        yield rows, count, []
        return
    with drawn_lots(rows.table, spec.id) as lots:
        drawn = replace(rows, table=part(lots.table, lots.between("thinning", 0, most / count)))
        kept = sum(totals(drawn).rows)
        yield drawn, kept, [f"Every method used the same {kept:,} of the {count:,} rows. For more, raise --max-rows."]


def _fitted(splits: Sequence[Split], spec: Spec) -> tuple[list[Scorecard], float]:
    start, cards = time.perf_counter(), list[Scorecard]()
    for split in splits:
        with without_notes() if cards else nullcontext():
            cards.append(solve(pose(split.training, spec)))
    return cards, time.perf_counter() - start


def _criteria(evaluations: Sequence[Evaluation]) -> tuple[Criterion, ...]:
    def lines(found: Evaluation, name: str) -> dict[str, Figures]:
        groups = found.subtotals if name == "fair_accuracy" else found.groups
        return {**{group.group + " " * (group.group == "all"): group for group in groups}, "all": found}

    return tuple(
        Criterion(name, group, tuple(getattr(lines(each, name)[group], name) for each in evaluations), name == "brier")
        for name in ("brier", "accuracy", *(["fair_accuracy"] if evaluations[0].by else []))
        for group in lines(evaluations[0], name)
    )
