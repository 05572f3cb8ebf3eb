"""The other methods, from scikit-learn, each with the preparation that a careful user would give
it.
"""

from typing import Any

from scipy.sparse import issparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    QuantileTransformer,
    StandardScaler,
)

_MAX_INDICATORS = 60  # of one category; its rarer values share one


def preparation(numbers: list[int], categories: list[int], method: str, rows: int) -> Any:
    """The transformer that prepares the columns at these places for a method.

    Trees take numbers as they are. The smooth methods get them standardized, and as ranks to tame
    any skew.
    """
    indicators = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=5,
        max_categories=_MAX_INDICATORS,
        sparse_output=method == "adaboost",
        dtype="uint8",  # until they join the numbers, so that they are held as doubles only once
    )
    steps: list[tuple[str, Any, list[int]]] = [("categories", indicators, categories)]
    if method in ("forest", "boosting"):
        return ColumnTransformer([*steps, ("numbers", "passthrough", numbers)])
    ranks = QuantileTransformer(n_quantiles=min(200, rows), random_state=0)
    standardized = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    # These are one step, since a sparse result cannot take a step without columns, as when no
    # number is missing.
    steps.append(
        ("numbers", make_union(MissingIndicator(error_on_new=False), standardized), numbers)
    )
    if method == "adaboost":
        return make_pipeline(ColumnTransformer(steps), FunctionTransformer(_as_trees_read))
    steps.append(
        ("ranks", make_pipeline(SimpleImputer(strategy="median"), ranks, StandardScaler()), numbers)
    )
    return ColumnTransformer(steps)


def _as_trees_read(x: Any) -> Any:
    """Each of hundreds of stumps would otherwise make this copy for itself."""
    return (x.tocsc() if issparse(x) else x).astype("float32")


def learner(method: str, rows: int) -> Any:
    """The unfitted estimator of a method, with settings that suit this many training rows."""
    match method:
        case "logistic":
            return LogisticRegression(C=0.3, max_iter=1000)
        # Its own probabilities crowd around a half, which the Brier score would punish
        case "adaboost":
            return CalibratedClassifierCV(
                AdaBoostClassifier(n_estimators=100, random_state=0), cv=3
            )
        # A penalty, since stopping early on accuracy would stop at once on a rare outcome
        case "mlp":
            network = MLPClassifier((32, 16), learning_rate_init=0.002, random_state=0)
            penalties = {"alpha": [min(1.0, 2_000 / rows), min(10.0, 18_000 / rows)]}
            quarter = StratifiedShuffleSplit(1, test_size=0.25, random_state=0)
            return GridSearchCV(network, penalties, scoring="neg_brier_score", cv=quarter)
        case "forest":
            return RandomForestClassifier(
                200, min_samples_leaf=max(5, rows // 4000), n_jobs=-1, random_state=0
            )
        case _:
            return HistGradientBoostingClassifier(
                learning_rate=0.05,
                max_iter=1000,
                max_leaf_nodes=15,
                early_stopping=True,
                random_state=0,
            )
