"""The weight fit, against statsmodels on all rows."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import rnb_sql
from rnb_sql.engines.duck import DuckEngine
from rnb_sql.fitting import significance
from rnb_sql.fitting.sampler import MAX_ROWS
from tests import tables


def exact_fit(model, frame, target="bad", weights=None):
    points = model.score(frame).filter(like="points_").to_numpy()
    weight = model.features.weight.to_numpy()
    evidence = points[:, weight != 0] / (100 * weight[weight != 0])
    return sm.GLM(
        frame[target], sm.add_constant(evidence), sm.families.Binomial(), var_weights=weights
    ).fit(tol=1e-12)


def assert_within_a_tenth_of_a_standard_error(model, exact):
    fitted = model.features.query("weight != 0")
    errors = (np.append(model.intercept, fitted.weight) - exact.params) / exact.bse
    assert np.abs(errors).max() < 0.1
    np.testing.assert_allclose(fitted.std_error, exact.bse[1:], rtol=0.15)


def with_rare_strong_level(frame):
    rng = np.random.default_rng(5)
    rare = frame.id % 30_000 == 7
    return frame.assign(
        flagged=np.where(rare, "fraud", "clear"),
        bad=np.where(rare, rng.random(len(frame)) < 0.8, frame.bad).astype(int),
    )


LARGE = {
    "ordinary": lambda: tables.loans(400_000),
    "one outcome in a thousand": lambda: tables.loans(600_000, intercept=-7.3),
    "a rare, strong level": lambda: with_rare_strong_level(tables.loans(600_000, intercept=-2.5)),
    "few patterns and no key": lambda: tables.loans(400_000)[["purpose", "owner", "late", "bad"]],
    "a key with few values": lambda: tables.loans(300_000).assign(id=lambda d: d.id % 7),
    "a text key": lambda: tables.loans(300_000).assign(id=lambda d: "k" + d.id.astype(str)),
}


@pytest.mark.parametrize("case", LARGE)
def test_a_large_table_gets_the_exact_weights_from_a_bounded_sample(case, monkeypatch):
    frame, fetched = LARGE[case](), []
    for method in ("arrow", "rows"):
        run = getattr(DuckEngine, method)
        monkeypatch.setattr(
            DuckEngine,
            method,
            lambda *args, run=run: fetched.append(len(found := run(*args))) or found,
        )
    model = rnb_sql.fit(frame, "bad", id="id" if "id" in frame else None)
    assert max(fetched) <= 2 * MAX_ROWS < len(frame)
    assert_within_a_tenth_of_a_standard_error(model, exact_fit(model, frame))


def test_fractional_row_weights_on_a_large_table():
    frame = tables.loans(300_000).assign(w=np.random.default_rng(1).uniform(0.2, 3, 300_000))
    model = rnb_sql.fit(frame, "bad", id="id", weight="w")
    effective = frame.w * frame.w.sum() / (frame.w**2).sum()
    assert_within_a_tenth_of_a_standard_error(model, exact_fit(model, frame, weights=effective))


def test_a_small_plain_fit_is_statsmodels_own(loan_book):
    model = rnb_sql.fit(loan_book, "bad", features=["purpose", "owner", "late"], plain=True)
    exact = exact_fit(model, loan_book)
    np.testing.assert_allclose([model.intercept, *model.features.weight], exact.params, atol=1e-6)
    np.testing.assert_allclose(model.features.std_error, exact.bse[1:], rtol=1e-4)


def test_naive_weights_are_one_and_the_intercept_is_the_prior(loan_book):
    model = rnb_sql.fit(loan_book, "bad", id="id", method="naive")
    assert set(model.features.weight) == {1}
    assert 1 / (1 + np.exp(-model.intercept)) == pytest.approx(loan_book.bad.mean())


@pytest.mark.parametrize("options", [{"plain": True}, {}, {"method": "per-bin"}])
def test_pure_levels_give_finite_evidence(options):
    frame = pd.DataFrame({"x": list("aaaaabbbbb"), "y": [0] * 5 + [1] * 5})
    model = rnb_sql.fit(frame, "y", features=["x"], **options)
    assert model.levels.log_relative_risk.round(3).tolist() == [-2.398, 2.398]
    assert (
        np.isfinite(model.levels.points).all()
        and model.levels.points[0] < 0 < model.levels.points[1]
    )


@pytest.mark.parametrize("rows", [3000, 150_000])
@pytest.mark.parametrize("options", [{}, {"method": "per-bin"}])
def test_collinear_and_separating_columns_give_a_finite_model(rows, options):
    frame = tables.loans(rows).assign(
        twice=lambda d: 2 * d.income + d.id % 2, tell=lambda d: d.bad * 10 + d.id % 3
    )
    model = rnb_sql.fit(frame, "bad", features=["income", "twice", "tell", "purpose"], **options)
    assert np.isfinite(model.levels.points).all()
    assert ((model.score(frame).probability > 0.5) == frame.bad).all()
    assert model.features.set_index("name").p_value["tell"] < 1e-6


@pytest.mark.parametrize(
    ("rows", "options"),
    [(3000, {}), (3000, {"method": "per-bin", "pairs": 2}), (200_000, {}), (200_000, {"id": None})],
)
def test_row_order_and_threads_change_nothing(rows, options):
    frame, models = tables.loans(rows), []
    for threads, ordered in ((1, frame), (4, frame.sample(frac=1, random_state=1))):
        with duckdb.connect(config={"threads": threads}) as connection:
            connection.from_df(ordered).create("loans")
            models.append(rnb_sql.fit("loans", "bad", db=connection, **{"id": "id", **options}))
    first, second = models
    assert first.levels.level.tolist() == second.levels.level.tolist()
    np.testing.assert_allclose(first.features.weight, second.features.weight, rtol=0, atol=1e-9)
    assert first.version == second.version


@pytest.mark.parametrize(
    "options", [{}, {"plain": True}, {"method": "per-bin"}, {"method": "naive"}]
)
def test_a_noise_column_is_significant_about_one_time_in_twenty(options):
    found = []
    for seed in range(20):
        rng, frame = (
            np.random.default_rng(seed),
            tables.loans(4000, seed + 100)[["purpose", "late", "owner", "bad"]],
        )
        for copy in range(10):
            frame[f"five_{copy}"], frame[f"many_{copy}"] = (
                rng.integers(0, n, 4000).astype(str) for n in (5, 25)
            )
            frame[f"number_{copy}"] = rng.normal(size=4000).round(1 if options.get("plain") else 6)
        p_values = (
            rnb_sql.fit(frame, "bad", features=list(frame.columns.drop("bad")), **options)
            .features.set_index("name")
            .p_value
        )
        assert p_values["purpose"] < 1e-6
        found += list(p_values.iloc[3:])
    assert 0.02 <= np.mean(np.array(found) < 0.05) <= 0.085  # 600 columns


def test_a_table_that_changes_during_the_fit_is_an_error():
    connection = duckdb.connect()
    connection.from_df(tables.loans(2000)).create("loans")
    with pytest.raises(rnb_sql.RnbError, match="changed during the fit"):
        rnb_sql.fit(
            "SELECT income * (0.5 + random()) AS income, purpose, bad FROM loans",
            "bad",
            db=connection,
        )


def test_many_columns_of_many_levels_fit_within_the_memory_limit():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        {f"c{column}": rng.integers(0, 40, 3000).astype(str) for column in range(700)}
    ).radd("v")
    model = rnb_sql.fit(frame.assign(bad=rng.random(3000) < 0.3), target="bad", method="naive")
    last = model.levels.query("feature == 'c699'").set_index("level")
    assert (last.positives + last.negatives).to_dict() == frame.c699.value_counts().to_dict()


def test_p_values_do_not_depend_on_how_they_are_batched(monkeypatch):
    frame, options = tables.wide(900, 12)
    at_once = rnb_sql.fit(frame, **options).features.p_value
    monkeypatch.setattr(significance, "_MODELS_AT_ONCE", 5)
    monkeypatch.setattr(significance, "DESIGN_CELLS", 1_000)
    assert at_once.between(1e-9, 0.99).sum() > 5
    np.testing.assert_allclose(rnb_sql.fit(frame, **options).features.p_value, at_once, rtol=1e-5)
