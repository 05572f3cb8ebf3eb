"""The search for a less discriminatory model: a scorecard for each of several limits on a gap, measured in SQL."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rnb_sql.errors import RnbError
from rnb_sql.evaluation.cells import count_cells
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import accuracy
from rnb_sql.evaluation.scored import score_rows
from rnb_sql.fairness import BAND
from rnb_sql.fairness.gaps import gap
from rnb_sql.fairness.penalised import Contrasts, Search
from rnb_sql.fairness.restating import Census
from rnb_sql.fairness.results import Measure, Standing
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.threads import blas_threads_for
from rnb_sql.fitting.weights import Weights
from rnb_sql.messages import progress
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.outcome import Labelled

_LIMITS = 8


@dataclass(frozen=True)
class Goal:
    measure: Measure
    max_gap: float
    grouping: Grouping
    reference: int
    threshold: float

    def narrowed(self, weights: Weights, census: Census) -> list[Weights]:
        """The ordinary weights, then weights for ever smaller gaps. The census has each row's group and outcome."""
        design, start = weights.design, weights.solution
        assert design and start, "naive Bayes has no weights to search among"
        rows = Rows([term.slots for term in census.terms], census.sample.y, census.sample.table_weights)
        contrasts = Contrasts.of(self.measure, census.extra[0], census.extra[1], rows.weights, self.reference)
        if not contrasts.matrix.shape[0]:
            raise RnbError(f"The groups have too few rows to measure {self.measure}. Use fewer, larger groups.")
        search = Search(design, start, rows, contrasts, math.log(self.threshold / (1 - self.threshold)))
        first = search.first_gap()
        limits = {first * step / _LIMITS for step in range(_LIMITS)} | {self.max_gap}
        found = [weights]
        progress.info("Searching for a smaller gap")
        with blas_threads_for(census.terms):
            solutions = search.frontier(sorted((limit for limit in limits if limit < first), reverse=True))
        for solution in solutions:
            intercept, effects = float(solution.parameters[0]), design.effects(solution.parameters)
            found.append(replace(weights, intercept=intercept, effects=effects, solution=solution))
        return found

    def standing(self, card: Scorecard, rows: Labelled) -> Standing:
        cells = count_cells(score_rows(card, rows, self.grouping, self.threshold), bars=False)
        groups = cells.split("code")
        base = groups.pop(self.reference, cells.among([]))
        gaps = [gap("", own, base, self.measure, BAND, card.spec.favourable) for own in groups.values()]
        widest = max((abs(each.value) for each in gaps if each.value is not None and not each.small), default=None)
        return Standing(widest, accuracy(cells), cells.mean("squared_error"), cells.share(selected=1))

    def is_met(self, standing: Standing) -> bool:
        return standing.gap is not None and standing.gap <= self.max_gap

    def choice(self, standings: Sequence[Standing], pick: int | None) -> int:
        """The place of the model picked, or else of the least changed one that meets the goal, or else the nearest."""
        if pick is not None:
            if pick > len(standings):
                raise RnbError(f"The frontier has models 1 to {len(standings)}, so --pick cannot be {pick}.")
            return pick - 1
        gaps = [math.inf if each.gap is None else max(each.gap, self.max_gap) for each in standings]
        return gaps.index(min(gaps))
