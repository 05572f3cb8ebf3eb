import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rnb_sql import RnbError
from rnb_sql.sklearn import RelaxedNaiveBayesClassifier, RelaxedNaiveBayesRegressor


@pytest.fixture
def X(loan_book):
    return loan_book.drop(columns=["id", "bad"])


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@parametrize_with_checks(
    [RelaxedNaiveBayesClassifier(), RelaxedNaiveBayesRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": (
            "a sampling weight is not a count of repeated rows"
        )
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "convert", [lambda frame: frame, pl.from_pandas, lambda frame: frame.to_numpy(object)]
)
def test_it_is_the_same_fit(X, loan_book, loan_model, convert):
    fitted = RelaxedNaiveBayesClassifier().fit(convert(X), loan_book["bad"])
    np.testing.assert_allclose(
        fitted.predict_proba(convert(X))[:, 1], loan_model.score(loan_book)["probability"]
    )


def test_it_predicts_by_the_threshold_in_the_callers_labels(X, loan_book):
    scale = {"points_to_double": 20, "base_score": 600, "base_odds": 50}
    fitted = RelaxedNaiveBayesClassifier(
        threshold=0.2, spec={"scale": scale, "target": "other", "positive": "a"}
    )
    probability = fitted.fit(X, np.array(["current", "late"])[loan_book["bad"]]).predict_proba(X)[
        :, 1
    ]
    assert probability.mean() == pytest.approx(loan_book["bad"].mean(), abs=0.005)
    assert list(fitted.predict(X)) == list(np.where(probability > 0.2, "late", "current"))
    np.testing.assert_allclose(
        fitted.decision_function(X), np.log(probability / (1 - probability)), atol=1e-9
    )


def test_the_scale_of_sample_weights_does_not_matter(X, loan_book):
    weights = np.where(loan_book["bad"], 1, 10)
    whole, scaled = (
        RelaxedNaiveBayesClassifier().fit(X, loan_book["bad"], weights * by) for by in (1, 0.037)
    )
    np.testing.assert_allclose(whole.predict_proba(X), scaled.predict_proba(X), atol=1e-8)


def test_pipelines_cross_validation_and_searches(X, loan_book):
    columns = make_column_transformer(("drop", ["owner"]), remainder="passthrough").set_output(
        transform="pandas"
    )
    pipeline = make_pipeline(columns, RelaxedNaiveBayesClassifier())
    assert cross_val_score(pipeline, X, loan_book["bad"], cv=2, scoring="roc_auc").min() > 0.7
    search = GridSearchCV(
        RelaxedNaiveBayesClassifier(), {"select": [1, 5]}, cv=2, scoring="neg_brier_score"
    )
    assert search.fit(X, loan_book["bad"]).best_params_ == {"select": 5}


def test_a_frame_is_screened_and_left_unchanged(X, loan_book):
    X["outcome"] = loan_book["bad"]
    before = X.copy()
    fitted = RelaxedNaiveBayesClassifier().fit(
        X, loan_book["bad"].to_numpy(), sample_weight=np.ones(len(X))
    )
    assert [each.column for each in fitted.model_.card.training.left_out] == ["outcome"]
    assert X.equals(before)


def test_data_that_does_not_match_is_refused(X, loan_book):
    fitted, recoded = (
        RelaxedNaiveBayesClassifier().fit(X, loan_book["bad"]),
        X.assign(purpose=X["purpose"].str.upper()),
    )
    with pytest.raises(ValueError, match="does not match the model") as caught:
        fitted.predict(recoded)
    assert isinstance(caught.value, RnbError)
    assert len(fitted.set_params(allow_mismatch=True).predict(recoded)) == len(X)


@pytest.mark.parametrize("names", [["low", "mid", "high"], ["NA", "yes", "Yes"], [10, 9, 1.0]])
def test_several_classes_keep_the_callers_labels(X, loan_book, names):
    X, bands = X[["late", "purpose"]][:1000], np.minimum(loan_book["late"][:1000], 2)
    labels = np.array(names)[np.where(X.index % 10, bands, X.index % 3)]
    fitted = RelaxedNaiveBayesClassifier(spec={"features": ["late"]}).fit(X, labels)
    assert list(fitted.predict(X)) == list(np.array(names)[bands])
    shares = [np.mean(labels == each) for each in fitted.classes_]
    np.testing.assert_allclose(fitted.predict_proba(X).mean(axis=0), shares, atol=0.005)


def test_the_regressor_finds_a_rate_per_unit_of_exposure():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"urban": rng.random(4000) < 0.5, "years": rng.uniform(0.2, 3, 4000)})
    expected = np.where(X.urban, 1.5, 0.5) * X.years
    regressor = RelaxedNaiveBayesRegressor(outcome="count", exposure="years")
    predicted = regressor.fit(X, rng.poisson(expected)).predict(X)
    np.testing.assert_allclose(predicted, expected, rtol=0.06)


def test_a_spec_gives_roles_to_the_columns_of_an_array():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(1, 2, (600, 3)), rng.integers(1, 4, 600)])
    y = rng.random(600) < X[:, 0] / X[:, 1] - 0.5
    spec = {"derived": {"ratio": "x0 / x1"}, "protected": "x2", "frequency": "x3"}
    model = RelaxedNaiveBayesClassifier(spec=spec).fit(X, y).model_
    assert {"ratio"} <= set(model.features["name"]) <= {"ratio", "x0", "x1"}
