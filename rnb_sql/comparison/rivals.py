"""Fit a scikit-learn method on one split, and hand its predictions to the SQL that measures ours."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rnb_sql.binning.tally import Floats
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.splits import Split
from rnb_sql.fitting.columns import encode, value_sql
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scale, Scorecard
from rnb_sql.scorecard.spec import ColumnSpec
from rnb_sql.scorecard.values import NUMERIC, parse_number

RIVAL_SCALE = Scale(factor=100.0, offset=0.0, whole_points=False)


@dataclass(frozen=True)
class Fetched:
    """One split in memory, in an order that depends on the rows' content alone."""

    x: Floats
    y: Floats
    weights: Floats
    groups: Floats
    is_test: NDArray[np.bool_]
    is_number: list[bool]

    @classmethod
    def of(cls, split: Split, card: Scorecard, grouping: Grouping, most: int) -> "Fetched":
        """The columns that `card` reads, so that no method gets a key or a leak that ours left out."""
        table, binnings = split.training.table, list(card.binnings().values())
        values = [grouping.code(table), *(value_sql(table, binning.column) for binning in binnings)]
        parts = [
            rows.table.arrow("sample", rows=rows, values=values, most=most, lots=None, below=())
            for rows in (split.training, split.test)
        ]
        cells = pa.concat_tables(parts, promote_options="permissive")
        is_number = [_is_number(binning, card) for binning in binnings]
        columns = [each.cast(pa.float64()).to_numpy() for each in cells.columns[:3]]
        for own, binning, as_number in zip(cells.columns[3:], binnings, is_number):
            distinct, codes = encode(own, binning.stored)
            if as_number and binning.stored == "text":
                distinct = np.array([parse_number(text) for text in distinct], dtype=np.float64)
            columns.append(np.append(distinct, np.nan)[codes] if as_number else codes)
        order = np.random.default_rng(0).permutation(np.lexsort(columns))  # a learner's own folds must not be sorted
        matrix = np.column_stack(columns)[order]
        return cls(matrix[:, 3:], matrix[:, 0], matrix[:, 1], matrix[:, 2], order >= len(parts[0]), is_number)

    def predictions(self, method: str, threshold: float) -> tuple[pa.Table, float]:
        """The test rows in the layout of `Scored`, and the seconds that the fit took."""
        from sklearn.exceptions import ConvergenceWarning
        from threadpoolctl import threadpool_limits

        from rnb_sql.comparison.learners import learner, preparation

        training, test = ~self.is_test, self.is_test
        numbers, categories = ([place for place, own in enumerate(self.is_number) if own == kind] for kind in (1, 0))
        rows, weights = int(training.sum()), self.weights[training]
        prepare, model = preparation(numbers, categories, method, rows), learner(method, rows)
        weighing: dict[str, Any] = {"sample_weight": weights / weights.mean()} if np.ptp(weights) else {}
        start = time.perf_counter()
        try:
            # On a busy machine, threads that spin while they wait make boosting a hundred times slower.
            with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(prepare.fit_transform(self.x[training]), self.y[training], **weighing)
        except ValueError as error:
            raise RnbError(
                f"{method} cannot be fitted on these {rows:,} rows: {str(error).strip().rstrip('.')}. "
                "Give more rows, or run rnb compare without it in --methods."
            ) from error
        seconds = time.perf_counter() - start
        with threadpool_limits(1):
            chances = model.predict_proba(prepare.transform(self.x[test]))[:, 1] if test.any() else np.zeros(0)
        bounded = np.clip(chances, 1e-6, 1 - 1e-6)
        columns = {
            "y": self.y[test].astype(int),
            "grp": self.groups[test].astype(int),
            "w": self.weights[test],
            "probability": chances,
            "score": RIVAL_SCALE.factor * np.log(bounded / (1 - bounded)),
            "decision": (chances > threshold).astype(int),
        }
        return pa.table(columns), seconds


def _is_number(binning: Binning, card: Scorecard) -> bool:
    """`--plain` makes every value a level for our methods, but to the others a number is still a number."""
    is_category = card.spec.columns.get(binning.column, ColumnSpec()).kind == "category"
    return binning.cuts is not None or (binning.stored in NUMERIC and not is_category)
