"""Derived columns that the fit finds, on tables whose truth is known."""

import logging

import duckdb
import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql.fitting import sampler
from tests.fitting.test_scans import is_scan
from tests.tables import applications

DATES = ["opened", "applied"]
FROM_DATES = {"days_from_opened_to_applied", "applied_weekday", "applied_month", "applied_hour"}
ROWS = applications(6000)


def found(model):
    return set(model.card.used_derived)


def notes_of(model):
    return "\n".join(finding.text for finding in model.card.training.findings)


def drawn(log_odds, seed=1):
    return np.random.default_rng(seed).random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))


def numbers(seed, count, columns):
    values = np.random.default_rng(seed).lognormal(0, 0.5, (count, columns))
    return pd.DataFrame(values).add_prefix("x")


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ROWS", 3000)
    monkeypatch.setattr(sampler, "_MIN_ROWS", 3000)


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(ROWS, "bad", derive=3)


def test_a_planted_ratio_is_found_among_30_columns():
    rows = numbers(0, 3000, 30)
    rows["y"] = drawn(2.0 * (rows.x7 / rows.x21 > 1.3) - 1.5)
    assert found(rnb_sql.fit(rows, "y", derive=5)) == {"x7_per_x21"}


def test_nothing_is_added_to_noise_or_to_separate_effects():
    for seed in range(6):
        rows = numbers(seed, 1000, 8)
        rows["y"] = drawn(seed % 2 * (np.log(rows.x0) + rows.x1 - 1), seed + 100)
        assert not rnb_sql.fit(rows, "y", derive=5).card.derived


def test_what_is_found_is_worked_out_as_pandas_would(model):
    assert found(model) == {*FROM_DATES, "loan_per_value"}
    expected = {
        "loan_per_value": ROWS.loan / ROWS.value.where(ROWS.value > 0),  # -9 is a code
        "days_from_opened_to_applied": (ROWS.applied.dt.normalize() - ROWS.opened).dt.days,
        "applied_weekday": ROWS.applied.dt.day_of_week + 1,
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(model.derived_columns(ROWS)[name], values)
    assert "points_loan_per_value" in model.score(ROWS.head())


def test_a_refit_and_the_written_spec_carry_what_was_found(model, rnb, tmp_path):
    model.save(tmp_path / "model.json")
    (tmp_path / "spec.toml").write_text(rnb("show", tmp_path / "model.json", "--spec").stdout)
    again = rnb_sql.fit(ROWS, spec=tmp_path / "spec.toml")
    assert again.card.derived == model.card.derived
    assert found(again) == found(model.refit(ROWS.head(4000), new_bins=True)) == found(model)


def test_other_kinds_of_fit_keep_what_was_found():
    rows = ROWS.assign(sex=np.arange(len(ROWS)) % 2, declined=np.arange(len(ROWS)) % 9 == 0)
    options = {"protected": ["sex"], "threshold": 0.3}
    fitted = rnb_sql.fit(rows, "bad", **options)
    assert found(fitted) and fitted.card.training.raw_profiles
    for other in (
        fitted.mitigate(rows, "sex", balance=True),
        rnb_sql.fit(rows, "bad", rejects="declined", **options),
    ):
        assert found(other) and other.card.training.raw_profiles
    compared = rnb_sql.compare(rows, "bad", methods=["naive", "logistic"], **options)
    assert not compared.failures


def test_segments_share_what_all_rows_found():
    rows = ROWS.assign(region=np.arange(len(ROWS)) % 2 == 0)
    segmented = rnb_sql.fit(rows, "bad", segment="region", exclude=DATES, derive=1)
    assert all("loan_per_value" in card.binnings() for card in segmented.card.cards.values())


@pytest.mark.parametrize(
    "options",
    [
        {"exclude": ["value", "applied"]},
        {"protected": ["value", "applied"]},
        {"exclude": ["applied"], "columns": {"value": {"direction": "falling"}}},
    ],
)
def test_a_barred_column_is_never_read(options):
    assert not rnb_sql.fit(ROWS, "bad", derive=3, **options).card.derived


def test_two_columns_that_give_the_outcome_together_are_not_combined():
    rows = numbers(0, 3000, 3).set_axis(["paid", "due", "other"], axis=1)
    model = rnb_sql.fit(rows.assign(y=rows.paid < rows.due), "y", derive=2)
    assert not model.card.derived and "paid / due, which is a likely leak" in notes_of(model)


@pytest.mark.parametrize("outcome", ["count", "amount", "classes", "time"])
def test_a_sum_is_found_for_each_kind_of_outcome(outcome):
    rows, rng = numbers(0, 3000, 4), np.random.default_rng(2)
    effect = 1.2 * (rows.x1 + rows.x3).between(1.8, 2.5)
    year = rng.geometric(0.1 * np.exp(effect))
    outcomes = {
        "count": {"y": rng.poisson(np.exp(effect - 1))},
        "amount": {"y": rng.gamma(1, 100 * np.exp(effect))},
        "classes": {"y": np.where(drawn(1.5 * effect - 1), "a", rng.choice(["b", "c"], len(rows)))},
        "time": {"y": year <= 3, "year": np.minimum(year, 3)},
    }
    time = "year" if outcome == "time" else None
    model = rnb_sql.fit(rows.assign(**outcomes[outcome]), "y", outcome=outcome, time=time, derive=1)
    assert found(model) == {"x1_plus_x3"}


def test_a_large_table_keeps_to_its_scans(small_sample, caplog):
    connection = duckdb.connect()
    connection.from_df(applications(12_000)).create("loan_book")
    with caplog.at_level(logging.DEBUG, "rnb_sql.queries"):
        model = rnb_sql.fit("loan_book", "bad", db=connection, derive=2)
    assert found(model) >= {"loan_per_value", "days_from_opened_to_applied"}
    scans = [record.getMessage() for record in caplog.records if is_scan(record)]
    assert 2 <= sum("applied" in scan for scan in scans) <= 5


@pytest.mark.parametrize("is_large", [False, True])
def test_dates_that_do_not_help_leave_the_model_as_it_was(is_large, request):
    if is_large:
        request.getfixturevalue("small_sample")
    rows = ROWS.assign(bad=drawn(ROWS.loan.fillna(0).to_numpy() / 10_000 - 2))
    model = rnb_sql.fit(rows, "bad")
    assert model.version == rnb_sql.fit(rows.drop(columns=DATES), "bad").version
    assert "none helped on held-out rows" in notes_of(model)


def test_a_single_date_is_tried_only_when_the_spec_asks():
    rows = ROWS.drop(columns="opened")
    assert not found(rnb_sql.fit(rows, "bad"))
    assert "applied_weekday" in found(rnb_sql.fit(rows, "bad", derive=1))


@pytest.mark.parametrize(("days", "is_sudden"), [(360, False), (730, False), (730, True)])
def test_nothing_stands_in_for_the_calendar(days, is_sudden):
    rows = applications(6000, days)
    progress = rows.applied.rank(pct=True).to_numpy()
    unrelated = rows.opened.sample(frac=1, random_state=0).to_numpy()
    rows["opened"] = unrelated - np.timedelta64(days, "D")
    rows["bad"] = drawn(3 * (progress > 0.4 if is_sudden else progress) - 2)
    assert not found(rnb_sql.fit(rows, "bad"))


@pytest.mark.parametrize("otherwise", [pd.NaT, pd.Timestamp("2199-12-31")])
def test_a_date_that_only_some_bad_rows_have_is_a_leak(otherwise):
    is_chased = (ROWS.bad == 1) & (ROWS.index % 4 == 0)
    later = ROWS.applied + pd.to_timedelta(ROWS.index % 90, unit="D")
    model = rnb_sql.fit(ROWS.assign(letter=later.where(is_chased, otherwise), closed=later), "bad")
    assert found(model) == FROM_DATES
    assert "nothing from letter, since it is a likely leak" in notes_of(model)
    assert "nothing from closed, since it is named like" in notes_of(model)


def test_the_time_to_the_event_is_not_a_feature_of_it():
    days = np.random.default_rng(3).exponential(700, len(ROWS)).round()
    seen = np.minimum(days, np.random.default_rng(4).uniform(300, 1400, len(ROWS)).round())
    rows = ROWS[["loan", "opened"]].assign(
        last_seen=ROWS.opened + pd.to_timedelta(seen, unit="D"),
        year=seen // 365 + 1,
        y=days == seen,
    )
    model = rnb_sql.fit(rows, "y", outcome="time", time="year")
    assert not found(model) and "gives the time to the event" in notes_of(model)
