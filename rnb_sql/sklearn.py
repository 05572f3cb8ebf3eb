"""scikit-learn estimators over `rnb_sql.fit`, for pipelines, cross-validation and searches."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rnb_sql.api.functions import fit
from rnb_sql.arguments import listed
from rnb_sql.errors import RnbError
from rnb_sql.scorecard.spec import SpecSource, read_spec
from rnb_sql.scorecard.values import MISSING_WORDS, parse_boolean
from rnb_sql.scoring.predictions import Predictions
from rnb_sql.sql.dialects import DUCKDB
from rnb_sql.sql.names import Aliases

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "rnb_sql.sklearn needs scikit-learn: pip install 'rnb-sql[sklearn]'"
    ) from error

__all__ = ["RelaxedNaiveBayesClassifier", "RelaxedNaiveBayesRegressor"]

# The keys of a spec that `y` and `sample_weight` settle
_FROM_ARGUMENTS = ("target", "positive", "negative", "above", "weight")
# The keys of a spec that name columns which cannot be features
_NOT_FEATURES = ("id", "frequency", "exposure", "protected")
_PLAIN_CLASS = re.compile(r"[^\W\d][\w-]*( [\w-]+)*|0|-?[1-9]\d{0,14}")  # words, or a whole number


class InputError(RnbError, ValueError):
    """scikit-learn's callers expect a ValueError."""


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """How both estimators turn their arguments into a fit, and then score rows."""

    spec: SpecSource
    allow_mismatch: bool

    def _frame_and_target(self, X: Any, y: Any) -> tuple[pd.DataFrame, NDArray[Any]]:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        frame = self._frame(X, reset=True)
        values = column_or_1d(y, warn=True)
        check_consistent_length(frame, values)
        return frame, values

    def _fit_model(
        self, frame: pd.DataFrame, y: Any, outcomes: Any, sample_weight: Any, **options: Any
    ) -> None:
        """`outcomes` are the values of `y` as the fit takes them. `options` are spec keys."""
        check_consistent_length(frame, sample_weight)
        columns = list(frame.columns)
        unused_names = Aliases(DUCKDB, columns)
        y_name = getattr(y, "name", None)
        target = unused_names.claim(y_name if isinstance(y_name, str) and y_name else "outcome")
        frame[target] = outcomes
        weight = None if sample_weight is None else unused_names.claim("sample_weight")
        if weight:
            frame[weight] = column_or_1d(sample_weight, dtype=np.float64)
            if not frame[weight].any():
                raise InputError("Every sample weight is zero.")
        parameters = self.get_params()
        del parameters["spec"], parameters["allow_mismatch"]
        with _as_value_error():
            given = read_spec(self.spec)
            spec = {key: value for key, value in given.items() if key not in _FROM_ARGUMENTS}
            spec |= {key: value for key, value in parameters.items() if value is not None}
            spec |= options
            if not hasattr(self, "feature_names_in_"):
                spec.setdefault("features", _array_features(columns, spec))
            self.model_ = fit(frame, target, spec=spec, weight=weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _scores(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        with _as_value_error():
            return self.model_.score(
                self._frame(X, reset=False), allow_mismatch=self.allow_mismatch
            )

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A frame keeps the type of each column. Columns without names are x0, x1 and so on."""
        if hasattr(X, "to_pandas"):
            X = X.to_pandas()
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        numbered = [f"x{place}" for place in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", numbered)
        return pd.DataFrame(X).set_axis(list(names), axis="columns").infer_objects()


class RelaxedNaiveBayesClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """The parameters are those of `rnb_sql.fit`.

    One left at None takes its value from `spec`, or else its default.

    After `fit`, `model_` is an `rnb_sql.Model`. With two classes, it predicts `classes_[1]`.
    """

    def __init__(
        self,
        *,
        method: str | None = None,
        plain: bool | None = None,
        pairs: int | None = None,
        select: int | None = None,
        non_negative: bool | None = None,
        missing: str | None = None,
        max_bins: int | None = None,
        threshold: float | None = None,
        spec: SpecSource = None,
        allow_mismatch: bool = False,
    ) -> None:
        self.method = method
        self.plain = plain
        self.pairs = pairs
        self.select = select
        self.non_negative = non_negative
        self.missing = missing
        self.max_bins = max_bins
        self.threshold = threshold
        self.spec = spec
        self.allow_mismatch = allow_mismatch

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a scorecard, and return the classifier.

        Args:
            X: A frame, whose columns keep their names and types, or an array.
            y: Each row's class. There may be from 2 to 20.
            sample_weight: Sampling weights, whose scale does not matter.
        """
        frame, labels = self._frame_and_target(X, y)
        check_classification_targets(labels)
        classes, places = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise InputError("A classifier needs two classes or more, and y has 1 class.")
        if len(classes) == 2:
            self._fit_model(frame, y, places, sample_weight, outcome="binary")
        else:
            names = _class_names(classes)
            self._fit_model(
                frame, y, np.array(names, object)[places], sample_weight, outcome="classes"
            )
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probabilities of `classes_`, with a row for each row of `X`."""
        scores, card = self._scores(X), self.model_.card
        if len(self.classes_) == 2:
            probability = scores["probability"].to_numpy(np.float64)
            return np.column_stack([1 - probability, probability])
        by_class = scores[Predictions.of(card, DUCKDB).numbers].set_axis(
            list(card.outcome.classes), axis="columns"
        )
        # A class whose rows all had a weight of 0 is not in the model.
        in_order = by_class.reindex(columns=_class_names(self.classes_), fill_value=0.0)
        return in_order.to_numpy(np.float64)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The log odds of `classes_[1]` or, with more classes, the log probability of each."""
        check_is_fitted(self)
        if len(self.classes_) > 2:
            return np.asarray(np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny)))
        scores = self._scores(X)["score"]
        return np.asarray(scores.map(self.model_.card.scale.log_odds), dtype=np.float64)

    def predict(self, X: Any) -> NDArray[Any]:
        """By the model's threshold and rules, or without a threshold, the likeliest class."""
        check_is_fitted(self)
        if len(self.classes_) > 2:
            return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
        scores = self._scores(X)
        decisions = scores.get("decision", scores["probability"] > 0.5)
        return np.asarray(self.classes_[decisions.to_numpy(int)])


class RelaxedNaiveBayesRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A scorecard of an amount, or with `outcome="count"` of a count.

    The parameters are those of `rnb_sql.fit`. One left at None takes its value from `spec`, or else
    its default. `exposure` names a column of `X`, so that it is split and shuffled with the rows.

    After `fit`, `model_` is an `rnb_sql.Model`.
    """

    def __init__(
        self,
        *,
        outcome: str | None = None,
        exposure: str | None = None,
        method: str | None = None,
        plain: bool | None = None,
        pairs: int | None = None,
        select: int | None = None,
        non_negative: bool | None = None,
        missing: str | None = None,
        max_bins: int | None = None,
        spec: SpecSource = None,
        allow_mismatch: bool = False,
    ) -> None:
        self.outcome = outcome
        self.exposure = exposure
        self.method = method
        self.plain = plain
        self.pairs = pairs
        self.select = select
        self.non_negative = non_negative
        self.missing = missing
        self.max_bins = max_bins
        self.spec = spec
        self.allow_mismatch = allow_mismatch

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a scorecard, and return the regressor.

        Args:
            X: A frame, whose columns keep their names and types, or an array.
            y: Each row's count or amount: the total over any exposure, and not the rate.
            sample_weight: Sampling weights, whose scale does not matter.
        """
        frame, values = self._frame_and_target(X, y)
        amounts = check_array(
            values, ensure_2d=False, dtype=np.float64, ensure_min_samples=2, input_name="y"
        )
        with _as_value_error():
            outcome = self.outcome or read_spec(self.spec).get("outcome", "amount")
        if outcome not in ("count", "amount"):
            raise InputError(f"A regressor's outcome is 'count' or 'amount', not {outcome!r}.")
        self._fit_model(frame, y, amounts, sample_weight, outcome=outcome)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The expected count or amount. It is NaN where the exposure is missing or negative."""
        return self._scores(X)["prediction"].to_numpy(np.float64, na_value=np.nan)


def _array_features(columns: list[str], spec: Mapping[str, Any]) -> list[str]:
    """No column of an array is screened as a key or a leak. The spec may give it another role."""
    other_roles = {name for key in _NOT_FEATURES for name in listed(spec.get(key))}
    derived = listed(spec.get("derived"))
    return [name for name in (*columns, *derived) if name not in other_roles]


def _class_names(classes: NDArray[Any]) -> list[str]:
    """What the model calls each class: its own text if a fit keeps that as it is, or its place."""
    names = [str(each) for each in classes]
    words = [name.casefold() for name in names]
    truths = [truth for truth in map(parse_boolean, words) if truth is not None]
    are_distinct = len(set(words)) == len(words) and len(set(truths)) == len(truths)
    if (
        are_distinct
        and all(map(_PLAIN_CLASS.fullmatch, names))
        and set(words).isdisjoint(MISSING_WORDS)
    ):
        return names
    return [str(place) for place in range(len(classes))]


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except RnbError as error:
        raise InputError(str(error)) from error
