"""Fit a model again, and apply each step of a history: balancing, reweighing, a search, and a base
rate."""

import math
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from rnb_sql.data.outcome import Labelled, totals
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcome_definition import as_fitted
from rnb_sql.fairness.audit import threshold_of
from rnb_sql.fairness.frontier import Frontier, narrowed
from rnb_sql.fairness.goals import Goal
from rnb_sql.fairness.penalised import Cutoff
from rnb_sql.fairness.remembered import terms_of
from rnb_sql.fairness.resampling import Undersampled, reweighed, undersampled
from rnb_sql.fairness.restating import PopulationCounts, Restatement
from rnb_sql.fairness.results import FrontierPoint
from rnb_sql.fitting.card_making import assemble
from rnb_sql.fitting.fit import estimate, solve, suspect_features
from rnb_sql.fitting.intercept import at_base_rate
from rnb_sql.fitting.loading import load_libraries
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.refit import prepare_again
from rnb_sql.fitting.sparse_levels import with_sparse_levels_filled
from rnb_sql.fitting.weights import Weights
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.history import Balancing, History, Remedies, Search
from rnb_sql.scorecard.spec import Spec
from rnb_sql.scoring.copying import copy_bins, keeping_bins
from rnb_sql.sql.dialect import fill


@dataclass(frozen=True)
class Mitigated:
    """The new model, and what a search for a new goal found."""

    card: Scorecard
    frontier: tuple[FrontierPoint, ...] = ()
    reached: bool = True


@dataclass(frozen=True)
class MitigationFit:
    """A new fit from `card`, under `spec`, with the steps of `history`.

    The rows carry the original labels.
    """

    card: Scorecard
    spec: Spec
    history: History
    training: Labelled
    skipped: int
    dropped: Collection[str] = ()
    new_bins: bool = True
    test: Labelled | None = None
    # Balancing does so when it is asked for, and not when it is repeated
    moves_threshold: bool = False
    has_new_goal: bool = False  # the search's last limit is being asked for, so it may be missed
    pick: int | None = None

    @property
    def remedies(self) -> Remedies:
        """Those of the history, which may be none."""
        return self.history.remedies or Remedies()

    def fitted(self) -> Mitigated:
        """The new model, whose history has this fit's figures."""
        goals = [Goal.of(limit, self.training) for limit in self.remedies.limits]
        spec = self._without_group_columns(goals) if goals else self.spec
        remedies = self._with_rules(self.remedies)
        if not (goals or remedies.balancing or remedies.reweighing):
            problem = self._prepared(as_fitted(self.training, spec), spec)
            self._copy_bins(problem, goals)
            return Mitigated(self._with_history(self._finished(solve(problem), problem), remedies))

        with keeping_bins(self.training.table) as table:
            keeping = replace(self, training=replace(self.training, table=table))
            return keeping._remedied(spec, goals, remedies)

    def _remedied(self, spec: Spec, goals: Sequence[Goal], remedies: Remedies) -> Mitigated:
        """The new model, where there is any resampling or search to do."""
        restatement, weights, balancing = self._resampled_fit(spec, goals)
        search = None
        if goals:
            mitigated, search = self._searched(restatement, weights, goals)
        else:
            card = restatement.with_suspects(restatement.card(weights, tested=True), weights)
            mitigated = Mitigated(self._finished(card, restatement.population_counts))
        remedies = with_fields(remedies, balancing=balancing, search=search)
        return replace(mitigated, card=self._with_history(mitigated.card, remedies))

    def _resampled_fit(
        self, spec: Spec, goals: Sequence[Goal]
    ) -> tuple[Restatement, Weights, Balancing | None]:
        """Fit on balanced or reweighed rows. The weights come back corrected to the real rows."""
        real = rows = as_fitted(self.training, spec)
        balancing, reweighing = self.remedies.balancing, self.remedies.reweighing
        shift = 0.0  # of the intercept, back to the real outcome rate
        with ExitStack() as stack:
            if balancing:
                thinned = stack.enter_context(undersampled(rows, spec))
                rows, shift = thinned.rows, thinned.intercept_shift
                balancing = with_fields(balancing, rows=thinned.size)
                if self.moves_threshold:
                    move = self._threshold_move(thinned)
                    balancing = with_fields(balancing, threshold_move=move)
                    spec = with_fields(spec, threshold=move[1])
            if reweighing:
                rows = reweighed(rows, Grouping.of(real.table, terms_of(reweighing, real.table)))
            problem = self._prepared(rows, spec)
            self._copy_bins(problem, goals)
            estimates = estimate(problem)
        groups = [goal.grouping.code(real.table) for goal in goals]
        known_counts = (
            None if balancing or reweighing else [each.counts for each in estimates.risks]
        )
        population_counts = PopulationCounts.of(
            real, problem, shift, [self.training.y, *groups], known_counts
        )
        card = assemble(problem, estimates, suspect_features(problem, estimates))
        restatement = Restatement(problem, estimates, card, population_counts)
        return restatement, _shifted(estimates.weights, shift), balancing

    def _copy_bins(self, problem: Problem, goals: Sequence[Goal]) -> None:
        """The fit counts the training rows, and then the old model and the new ones score them."""
        table = self.training.table
        tested = [each.column for rule in self.spec.rules for each in rule.when]
        reading = [
            *self.training.expressions,
            *problem.rows.expressions,
            *(goal.grouping.code(table) for goal in goals),
            *map(table.ref, filter(table.find, tested)),
        ]
        with ThreadPoolExecutor(1) as background:
            background.submit(load_libraries)  # which a plain fit does during its own copy
            copy_bins(table, [self.card], problem.binnings, reading)

    def _searched(
        self, restatement: Restatement, ordinary: Weights, goals: Sequence[Goal]
    ) -> tuple[Mitigated, Search]:
        """The model chosen from the frontier, and the record of the search for its history."""
        population_counts, base_rate = restatement.population_counts, self.history.base_rate
        threshold = threshold_of(restatement.fitted, None)
        cutoff = Cutoff(threshold, base_rate.rate if base_rate else None)
        candidates = narrowed(goals, ordinary, population_counts, cutoff)
        cards = [
            self._finished(restatement.card(weights, tested=weights is ordinary), population_counts)
            for weights in candidates
        ]
        frontier = Frontier.of(goals, cards, self.training)
        chosen = frontier.choice(self.pick)
        earlier_goals = len(goals) - 1 if self.has_new_goal else len(goals)
        frontier.require_kept(chosen, earlier_goals)
        mitigated = Mitigated(restatement.with_suspects(cards[chosen], candidates[chosen]))

        limits = [goal.limit for goal in goals]
        if self.has_new_goal:
            goal, figures = goals[-1], frontier.figures[chosen][-1]
            is_met, is_picked = goal.is_met(figures), self.pick is not None
            points = self._frontier_points(frontier, cards, chosen)
            mitigated = Mitigated(mitigated.card, points, reached=is_met or is_picked)
            if figures.gap is not None and (is_picked or not is_met):
                # A refit must keep the gap that this model has, and not the one that was asked for.
                rounded_up = math.ceil(figures.gap * 10_000) / 10_000
                limits[-1] = with_fields(goal.limit, max_gap=rounded_up)
        spec = restatement.problem.spec
        search = Search(tuple(limits), self._barred(spec), spec.method, chosen + 1, len(cards))
        return mitigated, search

    def _frontier_points(
        self, frontier: Frontier, cards: Sequence[Scorecard], chosen: int
    ) -> tuple[FrontierPoint, ...]:
        """Each model against the new goal, on the training rows and on any that are held out."""
        goal = frontier.goals[-1]
        held_out = goal.figures_of(cards, self.test) if self.test else [None] * len(cards)
        return tuple(
            FrontierPoint(place + 1, place == chosen, by_goal[-1], held_out[place])
            for place, by_goal in enumerate(frontier.figures)
        )

    def _prepared(self, rows: Labelled, spec: Spec) -> Problem:
        return prepare_again(
            self.card, rows, spec, self.skipped, self.dropped, self.new_bins, self._barred(spec)
        )

    def _barred(self, spec: Spec) -> tuple[str, ...]:
        """The protected columns that a search added to the user's own."""
        earlier = self.remedies.search.barred if self.remedies.search else ()
        added = {*map(self.training.table.find, earlier)} - {None}
        declared = {*map(self.training.table.find, self.spec.protected)} - added
        return tuple(
            name
            for name in spec.protected
            if self.training.table.find(name) not in {None, *declared}
        )

    def _finished(self, card: Scorecard, sampled: Problem | PopulationCounts) -> Scorecard:
        if not self.new_bins:
            card = with_sparse_levels_filled(card, self.card, sampled.terms, sampled.sample)
        if self.history.base_rate:
            card = at_base_rate(card, self.training, self.history.base_rate.rate)
        return card

    def _threshold_move(self, thinned: Undersampled) -> tuple[float, float]:
        """The threshold as it was given, and the one that makes the balanced model's decisions."""
        threshold = threshold_of(self.card, self.spec.threshold)
        odds = threshold / (1 - threshold) * math.exp(thinned.threshold_shift)
        return threshold, odds / (1 + odds)

    def _without_group_columns(self, goals: Sequence[Goal]) -> Spec:
        """The spec of a search, which needs weights to move, and whose model never reads a group
        column."""
        table, spec = self.training.table, self.spec
        grouped = {
            each
            for goal in goals
            for column in goal.grouping.columns
            for each in table.reads(column)
        }
        for rule in spec.rules:
            if rule.action == "override" and any(
                table.reads(each.column) & grouped for each in rule.when
            ):
                raise RnbError(
                    f"The rule {rule.name!r} reads the group column as it scores. Remove it, then "
                    "search."
                )
        barred = [name for name in table.names if table.reads(name) & grouped]
        method = "relaxed" if spec.method == "naive" else spec.method
        return with_fields(
            spec, method=method, protected=tuple(dict.fromkeys([*spec.protected, *barred]))
        )

    def _with_rules(self, remedies: Remedies) -> Remedies:
        """The remedies, with a record of what the spec's rules do to these rows."""
        names = {
            action: tuple(rule.name for rule in self.spec.rules if rule.action == action)
            for action in ("relabel", "override")
        }
        moved = 0
        if names["relabel"] and self.history.remedies:
            is_moved = fill("{} <> {}", self.training.y, as_fitted(self.training, self.spec).y)
            moved = sum(totals(self.training.where(is_moved)).repeated_rows)
        return with_fields(
            remedies,
            relabelled_by=names["relabel"],
            relabelled_rows=moved,
            overridden_by=names["override"],
        )

    def _with_history(self, card: Scorecard, remedies: Remedies) -> Scorecard:
        """The model also keeps its key, and what it must never read, even if these rows lack those
        columns."""
        table, asked = self.training.table, self.spec
        protected = (
            *card.spec.protected,
            *(name for name in asked.protected if table.find(name) is None),
        )
        spec = with_fields(
            card.spec, id=card.spec.id or asked.id, protected=tuple(dict.fromkeys(protected))
        )
        base_rate = self.history.base_rate
        history = History(
            remedies=remedies if self.history.remedies else None,
            base_rate=base_rate and with_fields(base_rate, whole_points=card.scale.whole_points),
        )
        return with_fields(card, spec=spec).with_history(history)


def _shifted(weights: Weights, shift: float) -> Weights:
    """The weights, with `shift` added to the intercept."""
    solution = weights.solution
    if solution:
        parameters = solution.parameters.copy()
        parameters[0] += shift
        solution = replace(solution, parameters=parameters)
    return replace(weights, intercept=weights.intercept + shift, solution=solution)
