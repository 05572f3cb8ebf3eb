"""Fit a scikit-learn method on one split, for the SQL that measures our methods to measure."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from rnb_sql.data.drawing import Split
from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.scored import carried
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.columns import encode, value_sql
from rnb_sql.lazy import learners, sklearn_errors
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.card import Scale, Scorecard
from rnb_sql.scorecard.spec import ColumnSpec
from rnb_sql.scorecard.values import NUMERIC, parse_number
from rnb_sql.scorecard.words import refuse_words
from rnb_sql.scoring.derived import for_card
from rnb_sql.sql.dialect import Sql

RIVAL_SCALE = Scale(factor=100.0, offset=0.0, whole_points=False)
_WEIGHT_DECIMALS = 9  # so that the scale of the weights leaves no trace in them


@dataclass(frozen=True)
class Fetched:
    """One split in memory. The order of the training rows depends on their content alone."""

    x: Floats  # a row with a frequency is there that many times
    y: Floats
    weights: Floats
    test_x: Floats
    test_columns: pa.Table  # those of `Scored` that do not depend on the scores
    is_number: list[bool]

    @classmethod
    def of(cls, split: Split, card: Scorecard, grouping: Grouping) -> "Fetched":
        """The columns that `card` reads, so that no method gets a key or a leak that it lacks."""
        refuse_words(card.spec.word_columns, "A scikit-learn method")
        binnings = list(card.binnings().values())
        is_number = [_is_number(binning, card) for binning in binnings]
        # The fit may have derived columns of its own.
        training, test = (
            _fetch(replace(rows, table=for_card(rows.table, card)), grouping, binnings)
            for rows in (split.training, split.test)
        )
        both = pa.concat_tables([training, test], promote_options="permissive")
        inputs = both.columns[-len(binnings) :]
        x = np.column_stack([_as_floats(*column) for column in zip(inputs, binnings, is_number)])

        frequency = _floats_or_ones(training, "f")
        sampling_weights = _floats_or_ones(training, "w") / frequency
        matrix = np.column_stack(
            [_floats_or_ones(training, "y"), sampling_weights, x[: len(training)]]
        )
        matrix = np.repeat(matrix, frequency.astype(int), axis=0)
        # Sorting removes the engine's order, and shuffling keeps a learner's own folds mixed.
        sorted_order = np.lexsort(matrix.T)
        matrix = matrix[np.random.default_rng(0).permutation(sorted_order)]
        test_columns = both.select(both.column_names[: -len(binnings)]).slice(len(training))
        return cls(
            x=matrix[:, 2:],
            y=matrix[:, 0],
            weights=matrix[:, 1],
            test_x=x[len(training) :],
            test_columns=test_columns,
            is_number=is_number,
        )

    def predictions(self, method: str, threshold: float) -> tuple[pa.Table, float]:
        """The test rows in the layout of `Scored`, and the seconds that the fit took."""
        numbers = [place for place, is_number in enumerate(self.is_number) if is_number]
        categories = [place for place, is_number in enumerate(self.is_number) if not is_number]
        rows = len(self.y)
        weights = np.round(self.weights / self.weights.mean(), _WEIGHT_DECIMALS)
        prepare = learners.preparation(numbers, categories, method, rows)
        model = learners.learner(method, rows)
        weighing: dict[str, Any] = {"sample_weight": weights} if np.ptp(weights) else {}
        start = time.perf_counter()
        try:
            # On a busy machine, threads that spin while they wait make boosting a hundred times
            # slower.
            with (
                threadpool_limits(1),
                warnings.catch_warnings(
                    action="ignore", category=sklearn_errors.ConvergenceWarning
                ),
            ):
                model.fit(prepare.fit_transform(self.x), self.y, **weighing)
                seconds = time.perf_counter() - start
                probabilities = np.zeros(0)
                if len(self.test_x):
                    probabilities = model.predict_proba(prepare.transform(self.test_x))[:, 1]
        except Exception as error:  # whatever stops another library's method must not stop the rest
            reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise RnbError(f"On {rows:,} training rows, scikit-learn says: {reason}.") from error
        bounded = np.clip(probabilities, 1e-6, 1 - 1e-6)
        columns = {
            **dict(zip(self.test_columns.column_names, self.test_columns.columns)),
            "probability": probabilities,
            "score": RIVAL_SCALE.factor * np.log(bounded / (1 - bounded)),
            "decision": (probabilities > threshold).astype(int),
        }
        return pa.table(columns), seconds


def _fetch(rows: Labelled, grouping: Grouping, binnings: Sequence[Binning]) -> pa.Table:
    """The columns that `Scored` carries, then the inputs."""
    inputs = [
        (value_sql(rows.table, each.column), f"input_{place}")
        for place, each in enumerate(binnings)
    ]
    columns = [(value, Sql(alias)) for value, alias in (*carried(rows, grouping), *inputs)]
    return rows.table.arrow("data/projection", columns=columns).rename_columns(
        [alias for _, alias in columns]
    )


def _floats_or_ones(rows: pa.Table, name: str) -> Floats:
    if name not in rows.column_names:
        return np.ones(len(rows))
    return np.asarray(rows[name].cast(pa.float64()))


def _as_floats(cells: pa.ChunkedArray, binning: Binning, is_number: bool) -> Floats:
    """A number's values, or a category's codes."""
    distinct, codes = encode(cells, binning.column_type)
    if not is_number:
        return codes.astype(np.float64)
    if binning.column_type == "text":
        read = binning.unit.read if binning.unit else parse_number
        distinct = np.array([read(text) for text in distinct], dtype=np.float64)
    return np.append(distinct, np.nan)[codes]


def _is_number(binning: Binning, card: Scorecard) -> bool:
    """In a plain fit every value is a level, but to the other methods a number is a number."""
    is_category = card.spec.columns.get(binning.column, ColumnSpec()).kind == "category"
    return binning.cuts is not None or (binning.column_type in NUMERIC and not is_category)
