"""The search for a less discriminatory model: a scorecard for each of several limits on a gap,
measured in SQL.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.fairness.goals import Goal
from rnb_sql.fairness.penalised import Constraints, Contrasts, Cutoff, Search
from rnb_sql.fairness.remembered import START_AFRESH
from rnb_sql.fairness.restating import PopulationCounts
from rnb_sql.fairness.results import FrontierFigures
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.threads import blas_threads_for
from rnb_sql.fitting.weights import Weights
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard

_LIMITS = 8  # evenly spaced, from the ordinary model's gap down to 0


def narrowed(
    goals: Sequence[Goal], weights: Weights, population_counts: PopulationCounts, cutoff: Cutoff
) -> list[Weights]:
    """The ordinary weights, then weights for ever smaller gaps in the last goal, each within the
    other goals.

    `population_counts.extra` has each row's original outcome, and then its group under each goal.
    """
    design, start = weights.design, weights.solution
    assert design and start, "naive Bayes has no weights to search among"
    rows = Rows(
        [term.bins for term in population_counts.terms],
        population_counts.sample.y,
        population_counts.sample.table_weights,
    )
    outcomes, *groups = population_counts.extra
    sets = []
    for goal, codes in zip(goals, groups):
        measure = goal.limit.measure
        contrasts = Contrasts.of(
            measure, codes, outcomes, rows.weights, goal.reference, goal.has_enough_rows
        )
        if not len(contrasts):
            raise RnbError(
                f"The groups have too few rows to measure {measure}. "
                "Use more rows, or fewer groups."
            )
        sets.append(contrasts)
    constraints = Constraints(sets, fixed_limits=[goal.max_gap for goal in goals[:-1]])
    search = Search(design, start, rows, constraints, cutoff)

    ordinary_gap = search.first_gap()
    limits = {ordinary_gap * step / _LIMITS for step in range(_LIMITS)} | {goals[-1].max_gap}
    # With other goals to meet, even a limit that the ordinary weights are within needs a search.
    if len(goals) == 1:
        limits = {limit for limit in limits if limit < ordinary_gap}
    progress.info("Searching for a smaller gap")
    with blas_threads_for(population_counts.terms):
        solutions = search.frontier(sorted(limits, reverse=True))
    candidates = [weights]
    for solution in solutions:
        intercept, effects = float(solution.parameters[0]), design.effects(solution.parameters)
        candidates.append(replace(weights, intercept=intercept, effects=effects, solution=solution))
    return candidates


@dataclass(frozen=True)
class Frontier:
    """The models that a search found, measured on the training rows against each goal."""

    goals: Sequence[Goal]
    figures: Sequence[Sequence[FrontierFigures]]  # by model, then by goal

    @classmethod
    def of(cls, goals: Sequence[Goal], cards: Sequence[Scorecard], rows: Labelled) -> "Frontier":
        """Measure the cards on all the rows."""
        return cls(goals, list(zip(*(goal.figures_of(cards, rows) for goal in goals))))

    def choice(self, pick: int | None) -> int:
        """The place of the model picked, or else of the least changed one that meets the goals, or
        else the nearest.
        """
        if pick is not None:
            if pick > len(self.figures):
                raise RnbError(
                    f"The frontier has models 1 to {len(self.figures)}, so {option('pick')} "
                    f"cannot be {pick}."
                )
            return pick - 1
        misses = [self._misses(figures) for figures in self.figures]
        return misses.index(min(misses))

    def require_kept(self, place: int, earlier_goals: int) -> None:
        """Refuse a model that would undo any of the first so many goals."""
        for goal, figures in zip(self.goals[:earlier_goals], self.figures[place]):
            if not goal.is_kept(figures):
                finding = "it cannot be measured"
                if figures.gap is not None:
                    finding = f"it would be {figures.gap:.4f}"
                raise RnbError(
                    f"The model was mitigated to keep {goal.limit} within "
                    f"{goal.max_gap:g}, and {finding}. "
                    f"Mitigate it with another {option('max_gap')}. {START_AFRESH}"
                )
            goal.note_excess(figures)

    def _misses(self, by_goal: Sequence[FrontierFigures]) -> tuple[float, float]:
        """By how much a model misses the earlier goals, which counts first, and the last one."""
        *earlier, last = (
            math.inf if figures.gap is None else max(figures.gap - goal.max_gap, 0)
            for goal, figures in zip(self.goals, by_goal)
        )
        return sum(earlier), last
