"""Fit a model again under a remedy."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from rnb_sql.errors import RnbError, listing
from rnb_sql.evaluation.cells import Cells, count_cells
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.scored import score_rows
from rnb_sql.evaluation.truth import as_fitted
from rnb_sql.fairness.frontier import Goal
from rnb_sql.fairness.remedy import Remedy, on_same_features
from rnb_sql.fairness.resampling import reweighed, undersampled
from rnb_sql.fairness.restating import Census
from rnb_sql.fairness.results import FrontierPoint
from rnb_sql.fitting.candidates import in_table_terms
from rnb_sql.fitting.fit import counted, pose, scorecard
from rnb_sql.fitting.risks import Risks
from rnb_sql.fitting.weights import Weights, fit_weights
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.outcome import Labelled, totals
from rnb_sql.sql.dialect import fill


@dataclass(frozen=True)
class Remaking:
    """The rows carry the original labels."""

    card: Scorecard
    training: Labelled
    test: Labelled | None
    key: str | None  # the id column, where these rows have it
    skipped: int
    grouping: Grouping
    threshold: float

    def cells(self, rows: Labelled) -> Cells:
        return count_cells(score_rows(self.card, rows, self.grouping, self.threshold), bars=False)

    def rule_steps(self, spec: Spec) -> list[str]:
        steps = []
        if names := [rule.name for rule in spec.rules if rule.action == "relabel"]:
            moved = totals(self.training.where(fill("{} <> {}", self.training.y, as_fitted(self.training, spec).y)))
            steps.append(f"{sum(moved.rows):,} training rows were relabelled by {listing(names)}.")
        if names := [rule.name for rule in spec.rules if rule.action == "override"]:
            steps.append(f"decisions are overridden by {listing(names)}.")
        return steps

    def refitted(self, spec: Spec, remedy: Remedy) -> tuple[Scorecard, list[str]]:
        spec = self._in_table_terms(on_same_features(self.card, spec, ()))
        labelled, steps = as_fitted(self.training, spec), []
        with undersampled(labelled, spec) if remedy.balance else nullcontext((labelled, 0.0)) as (rows, shift):
            if remedy.balance:
                odds = self.threshold / (1 - self.threshold) * math.exp(shift)
                spec = with_fields(spec, threshold=odds / (1 + odds))
                steps.append(
                    f"the larger class was undersampled, leaving {sum(totals(rows).rows):,} rows. "
                    f"The intercept was then corrected, so the balanced model's threshold of {self.threshold:g} "
                    f"is now {spec.threshold:.4g}."
                )
            if remedy.reweigh:
                rows = reweighed(rows, self.grouping, self.cells(rows))
                steps.append(f"the rows were reweighed by {' & '.join(self.grouping.columns)} and outcome.")
            card, risks, weights, census = self._fit(rows, spec)
        return census.restated(card, risks, replace(weights, intercept=weights.intercept + shift), spec, True), steps

    def searched(
        self, spec: Spec, goal: Goal, pick: int | None
    ) -> tuple[Scorecard, list[str], tuple[FrontierPoint, ...]]:
        table = self.training.table
        grouped = {table.actual(column) for column in self.grouping.columns}
        for rule in spec.rules:
            if rule.action == "override" and any(table.find(each.column) in grouped for each in rule.when):
                raise RnbError(f"The rule {rule.name!r} reads the group column as it scores. Remove it, then search.")
        barred = [name for name in (*self.card.binnings(), *table.names) if table.find(name) in grouped]
        spec = self._in_table_terms(on_same_features(self.card, spec, barred))
        spec = with_fields(spec, method="relaxed") if spec.method == "naive" else spec
        card, risks, weights, census = self._fit(as_fitted(self.training, spec), spec)
        cards = [census.restated(card, risks, own, spec, own is weights) for own in goal.narrowed(weights, census)]
        standings = [goal.standing(each, self.training) for each in cards]
        chosen = goal.choice(standings, pick)
        frontier = tuple(
            FrontierPoint(place + 1, place == chosen, standing, goal.standing(each, self.test) if self.test else None)
            for place, (each, standing) in enumerate(zip(cards, standings))
        )
        step = (
            f"the {spec.method} weights were fitted without {' & '.join(self.grouping.columns)}, and this is model "
            f"{chosen + 1} of {len(cards)} under a rising penalty on the {goal.measure} gap."
        )
        return cards[chosen], [step], frontier

    def _in_table_terms(self, spec: Spec) -> Spec:
        """A column that the first fit only left out need not be in these rows."""
        table = self.training.table
        exclude, protected = (tuple(filter(table.find, names)) for names in (spec.exclude, spec.protected))
        columns = {name: own for name, own in spec.columns.items() if name in spec.features or table.find(name)}
        return in_table_terms(
            with_fields(spec, id=self.key, exclude=exclude, protected=protected, columns=columns), table
        )

    def _fit(self, rows: Labelled, spec: Spec) -> tuple[Scorecard, list[Risks], Weights, Census]:
        problem = pose(rows, spec, self.skipped)
        with counted(problem) as (risks, passes):
            weights = fit_weights(problem.terms, risks, problem.sample, spec, passes)
        extra = [self.grouping.code(self.training.table), self.training.y]
        census = Census.of(as_fitted(self.training, spec), problem.terms, spec.id, extra)
        return scorecard(problem, risks, weights), risks, weights, census
