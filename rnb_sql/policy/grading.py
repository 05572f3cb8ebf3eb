"""Automatic rating grades: the split of the scores that keeps most of what they tell."""

from collections.abc import Sequence
from itertools import pairwise
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from rnb_sql.errors import RnbError
from rnb_sql.evaluation.cuts import Cut, CutScore
from rnb_sql.scorecard.card import Grade, Scorecard

MAX_GRADES = len(ascii_uppercase)
STEPS = 100  # a grade ends at one of about this many cuts
_Z_DISTINCT = 1.645  # a one-sided test at 5%, that a grade is worse than the one before
_TINY = 1e-12

Floats = NDArray[np.float64]


def automatic_grades(
    card: Scorecard, cuts: Sequence[Cut], max_grades: int, design_effect: float
) -> tuple[Grade, ...]:
    """As many grades as the rows can tell apart, up to `max_grades`. A is the best.

    `cuts` run from the best score to the worst, and know nothing of override rules.
    """
    spans = _Spans(cuts, design_effect)
    for grades in range(min(max_grades, len(cuts)), 1, -1):
        if edges := spans.best_split(grades):
            return _named(card, cuts, spans, edges)
    raise RnbError(
        "These rows cannot tell even two grades apart. Give more rows, or a master scale."
    )


class _Spans:
    """Figures of each possible grade. Entry [i, j] is of the rows between edge i and edge j.

    Edge 0 is before the first row, and edge k is cut k - 1.
    """

    def __init__(self, cuts: Sequence[Cut], design_effect: float) -> None:
        def between_edges(field: str) -> Floats:
            running: Floats = np.array([0.0, *(getattr(cut, field) for cut in cuts)])
            return running[np.newaxis, :] - running[:, np.newaxis]

        weight = between_edges("taken")
        self.share = weight / cuts[-1].taken
        weight = np.where(weight > 0, weight, np.nan)
        self.bad_rate = between_edges("bad") / weight
        self.probability = between_edges("probability") / weight

        squared_bad = between_edges("squared_bad")
        squared_good = between_edges("squared") - squared_bad
        # Two more rows, one good and one bad, so that a grade without a bad row has a variance.
        per_row = between_edges("squared") / weight
        rate = (between_edges("bad") + per_row) / (weight + 2 * per_row)
        squares = (squared_bad + per_row**2) * (1 - rate) ** 2
        squares += (squared_good + per_row**2) * rate**2
        self.variance = design_effect * squares / weight**2

        # The expected log likelihood, if each row is given its grade's mean probability.
        chance = np.clip(self.probability, _TINY, 1 - _TINY)
        self.merit = self.share * (chance * np.log(chance) + (1 - chance) * np.log1p(-chance))

    def best_split(self, grades: int) -> list[int] | None:
        """The edges of the best grades that keep every rule, by dynamic programming."""
        merit = np.where(self._is_well_sized(grades), self.merit, -np.inf)
        edges = len(merit)
        # best[i, j] is the merit of the best grades so far whose last runs from i to j.
        best = np.full_like(merit, -np.inf)
        best[0] = merit[0]
        earlier_starts = []
        for _ in range(grades - 1):
            longer, starts = np.empty_like(best), np.empty(best.shape, dtype=int)
            for edge in range(edges):
                options = np.where(self._is_distinct(edge), best[:, [edge]], -np.inf)
                starts[edge] = options.argmax(axis=0)
                longer[edge] = options.max(axis=0) + merit[edge]
            best = longer
            earlier_starts.append(starts)
        if best[:, -1].max() == -np.inf:
            return None
        path = [int(best[:, -1].argmax()), edges - 1]
        for starts in reversed(earlier_starts):
            path.insert(0, int(starts[path[0], path[1]]))
        return path

    def _is_well_sized(self, grades: int) -> NDArray[np.bool_]:
        """From a quarter of an even share to twice one, but up to 25% always and never past 80%."""
        min_share = 0.25 / grades
        largest_tie = np.diagonal(self.share, 1).max()
        max_share = max(min(2 / grades, 0.8), 0.25, largest_tie + min_share)
        return np.asarray((self.share >= min_share - _TINY) & (self.share <= max_share + _TINY))

    def _is_distinct(self, edge: int) -> NDArray[np.bool_]:
        """Entry [i, j] says whether rows `edge` to j are surely worse than rows i to `edge`."""
        rise = self.bad_rate[[edge], :] - self.bad_rate[:, [edge]]
        error = np.sqrt(self.variance[[edge], :] + self.variance[:, [edge]])
        return np.asarray(rise > _Z_DISTINCT * error)


def _named(
    card: Scorecard, cuts: Sequence[Cut], spans: _Spans, edges: Sequence[int]
) -> tuple[Grade, ...]:
    rates = [float(spans.probability[start, end]) for start, end in pairwise(edges)]
    names = list(ascii_uppercase[: len(rates)])
    bounds = [
        CutScore.at(cuts[edge - 1], card.scale, card.harm_sign).threshold for edge in edges[1:-1]
    ]
    if card.spec.favourable:  # a model lists its grades by rising probability
        names, rates, bounds = names[::-1], rates[::-1], bounds[::-1]
    return tuple(map(Grade, names, [*bounds, 1.0], rates))
