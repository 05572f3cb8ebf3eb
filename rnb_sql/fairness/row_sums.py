"""Products with the indicator matrix of rows in memory, which a search takes a thousand times."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Rows
from rnb_sql.fitting.likelihood import indicator_matrix
from rnb_sql.fitting.loading import sparse

_ROWS_PER_CELL = 30  # with fewer, the cells would cost more than they save


class RowSums:
    """From each bin's effect to each row's sum of effects, and back.

    A few terms at a time are crossed into cells, so that a row has fewer things to add up.
    """

    def __init__(self, rows: Rows, sizes: Sequence[int]) -> None:
        self._starts = np.cumsum([1, *sizes])  # of each term's bins, which follow the intercept
        cell_of_row, cell_counts = [], []
        bins_of_cells = [sparse.csr_array(([1.0], ([0], [0])), (1, self._starts[-1]))]
        for terms in _crossings(sizes, max_cells=len(rows.y) // _ROWS_PER_CELL):
            shape = [sizes[term] for term in terms]
            cell_of_row.append(np.ravel_multi_index([rows.bins[term] for term in terms], shape))
            cell_counts.append(math.prod(shape))
            bins = np.indices(shape).reshape(len(terms), -1) + self._starts[terms, None]
            cells = np.tile(np.arange(cell_counts[-1]), len(terms))
            entries = (np.ones(bins.size), (cells, bins.ravel()))
            bins_of_cells.append(sparse.csr_array(entries, (cell_counts[-1], self._starts[-1])))
        self._cells_of_rows = indicator_matrix(replace(rows, bins=cell_of_row), cell_counts)
        self._bins_of_cells = sparse.vstack(bins_of_cells, format="csr")

    def by_row(self, intercept: float, effects: Sequence[Floats]) -> Floats:
        """Each row's linear predictor."""
        by_cell = self._bins_of_cells @ np.concatenate([[intercept], *effects])
        return np.asarray(self._cells_of_rows @ by_cell)

    def by_bin(self, by_row: Floats) -> list[Floats]:
        """For each term, the sum of these amounts in each of its bins."""
        sums = self._bins_of_cells.T @ (self._cells_of_rows.T @ by_row)
        return np.split(sums, self._starts[:-1])[1:]


def _crossings(sizes: Sequence[int], max_cells: int) -> list[list[int]]:
    """The terms, in runs whose crossing has at most so many cells, unless it is of one term."""
    runs: list[list[int]] = []
    for term, size in enumerate(sizes):
        if runs and size * math.prod(sizes[each] for each in runs[-1]) <= max_cells:
            runs[-1].append(term)
        else:
            runs.append([term])
    return runs
