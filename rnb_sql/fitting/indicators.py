"""The likelihood of rows in memory when every bin has its own effect, as under per-bin.

Effects have a row for each linear predictor: its intercept, and then every bin of every term.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Design, Rows
from rnb_sql.fitting.likelihood import indicator_matrix

# A row's weight in the curvature is brought up to date once it is off by this share, so a standard
# error is off by at most half of it. The gradient, which says where the steps end, is always exact.
_STALE = 0.05


class _CrossTable:
    """The weight of the rows in each two bins, kept up to date as the rows' weights change."""

    def __init__(self, places: np.ndarray, size: int) -> None:
        self._places = places  # for the intercept and each term, every row's place in the effects
        self._weights = np.zeros(places.shape[1])
        self._table = np.zeros((size, size))

    def under(self, weights: Floats) -> Floats:
        """The table under these weights of the rows. Late in a fit, few of them are stale."""
        changes = weights - self._weights
        stale = np.flatnonzero(np.abs(changes) > _STALE * weights)
        if len(stale):
            self._table = self._table + self._crossed(stale, changes[stale])
            self._weights[stale] = weights[stale]
        return self._table

    def _crossed(self, rows: np.ndarray, weights: Floats) -> Floats:
        """Counting each two terms once is several times quicker than a sparse product."""
        places, size = self._places.take(rows, axis=1), len(self._table)
        lower = np.zeros(size * size)
        for count, of_term in enumerate(places, 1):
            line_starts = of_term * size
            for of_other in places[:count]:
                np.add.at(lower, line_starts + of_other, weights)
        triangle = lower.reshape(size, size)
        table = triangle + triangle.T
        np.fill_diagonal(table, triangle.diagonal())
        return table


class Indicators:
    """The likelihood as a function of the effects.

    Its curvature is minus the Hessian, and comes as a bins-by-bins matrix for two predictors.
    """

    def __init__(self, rows: Rows, sizes: Sequence[int]) -> None:
        self._rows = rows
        self._matrix = indicator_matrix(rows, sizes)
        self._places = np.ascontiguousarray(self._matrix.indices.reshape(len(rows.y), -1).T)
        self._tables = [self._new_table() for _ in range(rows.family.predictors)]

    def fitted(self, effects: Floats) -> Floats:
        """Each row's mean, which the other methods take."""
        predictors = self._by_row(effects)
        return self._rows.family.mean(predictors if len(predictors) > 1 else predictors[0])

    def gradient(self, fitted: Floats) -> Floats:
        """Of the log likelihood, laid out like the effects."""
        rows = self._rows
        return self._by_bin(rows.family.gradient(rows.y, fitted, rows.weights))

    def own_curvatures(self, fitted: Floats) -> list[Floats]:
        """Of each linear predictor with itself."""
        information = np.atleast_2d(self._rows.family.information(fitted, self._rows.weights))
        return [table.under(weights) for table, weights in zip(self._tables, information)]

    def curvatures(self, fitted: Floats) -> Iterator[tuple[int, int, Floats]]:
        """Each two linear predictors, and the curvature between them."""
        if len(self._tables) == 1:
            yield 0, 0, self.own_curvatures(fitted)[0]
            return
        # Probabilities sum to 1, so a class's own curvature is what it shares with all the others.
        # It is summed from those, as a stale one could leave the whole short of positive.
        own = np.zeros((len(fitted), self._matrix.shape[1], self._matrix.shape[1]))
        for first, second in combinations(range(len(fitted)), 2):
            shared = self._new_table().under(self._rows.weights * fitted[first] * fitted[second])
            own[first] += shared
            own[second] += shared
            yield first, second, -shared
        for place, curvature in enumerate(own):
            yield place, place, curvature

    def curvature_times(self, fitted: Floats, effects: Floats) -> Floats:
        """The product of the whole curvature and these effects, without forming it."""
        rows, moves = self._rows, self._by_row(effects)
        if len(effects) == 1:
            return self._by_bin(rows.family.information(fitted, rows.weights) * moves)
        return self._by_bin(rows.weights * fitted * (moves - (fitted * moves).sum(axis=0)))

    def _new_table(self) -> _CrossTable:
        return _CrossTable(self._places, self._matrix.shape[1])

    def _by_row(self, effects: Floats) -> Floats:
        return np.ascontiguousarray((self._matrix @ effects.T).T)

    def _by_bin(self, by_row: Floats) -> Floats:
        return np.asarray(np.atleast_2d(by_row) @ self._matrix)


class LevelLikelihood:
    """The same likelihood as a function of a design's parameters, of which a term has many."""

    def __init__(self, design: Design, indicators: Indicators) -> None:
        self._design, self._indicators = design, indicators
        predictors = [design.of_predictor(place) for place in range(design.predictors)]
        self._designs = [own_design for own_design, _ in predictors]
        self.places = [places for _, places in predictors]  # of each one's parameters
        ends = np.cumsum([1, *(len(block.basis) for block in self._designs[0].blocks)])
        self._bins = [slice(start, end) for start, end in pairwise(ends)]  # of each term

    def gradient(self, parameters: Floats) -> Floats:
        """Of the log likelihood."""
        fitted = self._indicators.fitted(self.to_effects(parameters))
        return self.to_parameters(self._indicators.gradient(fitted))

    def curvature(self, parameters: Floats) -> Floats:
        """Minus the Hessian."""
        fitted = self._indicators.fitted(self.to_effects(parameters))
        curvature = np.zeros((len(parameters), len(parameters)))
        for first, second, by_bin in self._indicators.curvatures(fitted):
            block = self.projected(by_bin, first, second)
            curvature[np.ix_(self.places[first], self.places[second])] = block
            if first != second:
                curvature[np.ix_(self.places[second], self.places[first])] = block.T
        return curvature

    def to_effects(self, parameters: Floats) -> Floats:
        """The effects that these parameters give."""
        return np.array(
            [
                np.concatenate([parameters[places[:1]], *design.effects(parameters[places])])
                for design, places in zip(self._designs, self.places)
            ]
        )

    def to_parameters(self, gradient: Floats) -> Floats:
        """A gradient by the effects, as one by the parameters."""
        by_parameter = np.zeros(len(self._design.ridge))
        for predictor, places in enumerate(self.places):
            by_parameter[places] = self._by_parameter(predictor, gradient[predictor])
        return by_parameter

    def projected(self, curvature: Floats, first: int, second: int) -> Floats:
        """A curvature between two predictors' effects, as one between their parameters."""
        return self._by_parameter(first, self._by_parameter(second, curvature).T)

    def _by_parameter(self, predictor: int, by_bin: Floats) -> Floats:
        """Along the first axis, for one linear predictor."""
        blocks = self._designs[predictor].blocks
        of_terms = (block.basis.T @ by_bin[bins] for block, bins in zip(blocks, self._bins))
        return np.concatenate([by_bin[:1], *of_terms])
