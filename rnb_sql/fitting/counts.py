"""Sums for every level of every feature, in one scan.

Grouping costs the same for a code of several features as for one, so the bins of a few features are
packed into one code, and the sums are taken apart afterwards.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnb_sql.engines.engine import Row
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import bin_count
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import Aliases
from rnb_sql.sql.source import Source
from rnb_sql.sql.templates import render

Floats = NDArray[np.float64]
_CELLS = 400  # a longer list is slow to index
# A cell costs as much to plan and to return as packing saves on this many rows
_ROWS_PER_CELL = 500


@dataclass(frozen=True)
class Packing:
    """Which features share each code. Within a code, the last feature's bin runs fastest."""

    features: Sequence[Sequence[Binning]]
    packs: list[list[int]]  # the features in each code

    @classmethod
    def of(
        cls, features: Sequence[Sequence[Binning]], source: Source, rows: float = math.inf
    ) -> "Packing":
        """Each feature, from the largest down, joins the first code that has room for it."""
        max_cells = min(_CELLS, rows / _ROWS_PER_CELL) if source.dialect.has_arrays else 0
        sizes = [bin_count(binnings) for binnings in features]
        packs: list[list[int]] = []
        for index in sorted(range(len(features)), key=lambda index: -sizes[index]):
            roomy = (
                pack
                for pack in packs
                if sizes[index] * math.prod(sizes[other] for other in pack) <= max_cells
            )
            if (pack := next(roomy, None)) is None:
                packs.append([index])
            else:
                pack.insert(0, index)  # the last needs no multiplying, which spares a long look-up
        return cls(features, packs)

    def coded_query(
        self, source: Source, extra: Sequence[tuple[Sql, str]], likely: Sequence[Floats] = ()
    ) -> Sql:
        """A row for each row of the source: `extra` expressions over `t`, then `code_1`, `code_2`
        and so on.

        `likely` is how each feature's rows are expected to fall among its bins.
        """
        all_binnings = [binning for binnings in self.features for binning in binnings]
        source = source.on_copy(all_binnings, [expression for expression, _ in extra])
        inputs = Inputs(source, Aliases(source.dialect))
        for binnings, rows in zip(self.features, likely):
            inputs.expect(binnings, rows.tolist())
        columns = [
            (inputs.read(expression, f"extra_{alias}"), Sql(alias)) for expression, alias in extra
        ]
        codes = [
            inputs.bin_index([binning for index in pack for binning in self.features[index]])
            for pack in self.packs
        ]
        return render(
            source.dialect,
            "fit/coded",
            source=source,
            extra=columns,
            codes=codes,
            inputs=inputs.columns,
        )

    def by_code(self, by_bin: Sequence[Floats]) -> list[Floats]:
        """For each code, the sum over its features of what `by_bin` has for their bins."""
        tables = []
        for pack in self.packs:
            table = np.zeros(1)
            for index in pack:
                table = np.add.outer(table, by_bin[index]).ravel()
            tables.append(table)
        return tables

    def by_bin(self, rows: Sequence[Row]) -> list[Floats]:
        """From the rows of the code_sums template: for each feature, a bins-by-sums array."""
        all_sums: NDArray[Any] = np.array(rows, dtype=np.float64)
        sums: dict[int, Floats] = {}
        for number, pack in enumerate(self.packs, 1):
            shape = [bin_count(self.features[index]) for index in pack]
            table = np.zeros((math.prod(shape), all_sums.shape[1] - 2))
            of_pack = all_sums[all_sums[:, 0] == number]
            np.add.at(table, of_pack[:, 1].astype(int), of_pack[:, 2:])
            for axis, index in enumerate(pack):
                others = tuple(other for other in range(len(pack)) if other != axis)
                sums[index] = table.reshape(*shape, -1).sum(axis=others)
        return [sums[index] for index in range(len(self.features))]
