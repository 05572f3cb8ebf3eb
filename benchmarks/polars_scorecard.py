"""A scorecard written by hand in Polars, and tuned for speed alone.

It cuts numbers at their deciles, takes each bin's weight of evidence from a group-by, and weighs
the features by Newton's method on all rows. It checks nothing, and gives only a probability.
"""

import numpy as np
import polars as pl

_DECILES = np.arange(1, 10) / 10
_SAMPLE_ROWS = 100_000  # for the deciles, and for the Newton steps' start and curvature
_TOLERANCE = 0.1  # in standard errors, as for rnb-sql
_MAX_STEPS = 25


class PolarsScorecard:
    """It has scikit-learn's `fit` and `predict_proba`, over Polars frames."""

    def fit(self, rows, y):
        stride = max(len(rows) // _SAMPLE_ROWS, 1)
        sample = rows.gather_every(stride)
        self.cuts, self.levels = {}, {}
        for name, kind in rows.schema.items():
            if kind.is_numeric():
                self.cuts[name] = _deciles(sample[name])
            elif kind == pl.String:
                self.levels[name] = pl.Enum(sample[name].drop_nulls().unique())
        self.bins = {name: self._bin_count(name) for name in rows.columns}

        indexes = {name: np.arange(count, dtype=np.uint16) for name, count in self.bins.items()}
        binned = rows.select(self._look_up(name, indexes[name]) for name in rows.columns)
        evidence = {name: _evidence(binned[name], y, count) for name, count in self.bins.items()}

        # Single precision halves the memory that each Newton step reads.
        design = np.empty((1 + rows.width, len(rows)), np.float32)
        design[0] = 1
        for line, name in zip(design[1:], rows.columns):
            evidence[name].astype(np.float32).take(binned[name].to_numpy(), out=line, mode="clip")
        self.intercept, *weights = _logistic_weights(design, y.to_numpy(), stride)
        self.points = {name: weight * evidence[name] for name, weight in zip(evidence, weights)}
        return self

    def predict_proba(self, rows):
        """Only the last of scikit-learn's columns: the positive class's probability."""
        points = pl.sum_horizontal(self._look_up(name, each) for name, each in self.points.items())
        probability = 1 / (1 + (-self.intercept - points).exp())
        scored = rows.lazy().select(probability).collect(engine="streaming")
        return scored.to_numpy()

    def _bin_count(self, name):
        """The last bin is for missing and unseen values."""
        if name in self.cuts:
            return len(self.cuts[name]) + 2
        return len(self.levels[name].categories) + 1 if name in self.levels else 3

    def _look_up(self, name, by_bin):
        """Of `cut`, `search_sorted`, `replace_strict` and these forms, these were the quickest."""
        column, values = pl.col(name), pl.Series(by_bin)
        if name in self.levels:
            codes = column.cast(self.levels[name], strict=False).to_physical()
            return pl.lit(values).gather(codes).fill_null(values[-1]).alias(name)
        *ranges, last, missing = (pl.lit(value, values.dtype) for value in values)
        tests = [column < cut for cut in self.cuts[name]] if name in self.cuts else [column]
        chain = pl.when(column.is_null()).then(missing)
        for test, value in zip(tests, ranges):
            chain = chain.when(test).then(value)
        return chain.otherwise(last).alias(name)


def _deciles(column):
    """Each is a value of the column, so that integers are compared as integers."""
    return np.unique(np.quantile(column.drop_nulls(), _DECILES, method="lower")).tolist()


def _evidence(bins, y, count):
    """Each bin's weight of evidence, with half a row added to each class."""
    groups = pl.DataFrame({"bin": bins, "y": y}).group_by("bin").agg(pl.len(), pl.col("y").sum())
    positives, negatives = np.full((2, count), 0.5)
    positives[groups["bin"]] += groups["y"].to_numpy()
    negatives[groups["bin"]] += (groups["len"] - groups["y"]).to_numpy()
    evidence = np.log(positives / positives.sum()) - np.log(negatives / negatives.sum())
    return np.where(positives + negatives > 1, evidence, 0.0)


def _logistic_weights(design, y, stride):
    """Fit a sample, and go on from there with the gradient of all rows."""
    sample = np.ascontiguousarray(design[:, ::stride])
    weights = np.zeros(len(design))
    for columns, outcomes in ((sample, y[::stride]), (design, y)):
        for _ in range(_MAX_STEPS):
            chance = _chance(weights, sample)
            curvature = (sample * (chance * (1 - chance))) @ sample.T * len(outcomes) / len(chance)
            covariance = np.linalg.inv(curvature + 1e-3 * np.eye(len(weights)))
            residuals = np.subtract(outcomes, _chance(weights, columns), dtype=np.float32)
            step = covariance @ (columns @ residuals)
            weights += step
            if np.abs(step / np.sqrt(np.diag(covariance))).max() < _TOLERANCE:
                break
    return weights.tolist()


def _chance(weights, columns):
    return 1 / (1 + np.exp(-weights.astype(np.float32) @ columns))
