import math
from operator import methodcaller

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

import rnb_sql
from rnb_sql import RnbError
from tests import oracle
from tests.tables import loans


def psi(actual, expected, actual_rows, expected_rows):
    total = 0.0
    for now, then in zip(actual, expected):
        if now or then:
            now, then = now or min(then, 0.5 / actual_rows), then or min(now, 0.5 / expected_rows)
            total += (now - then) * math.log(now / then)
    return total


def shares(feature, frame):
    (binning,) = feature.binnings
    levels = pd.Series(
        [str(oracle.level_of(binning, value)) for value in oracle.cells(frame[binning.column])]
    )
    return levels.value_counts(normalize=True)


def shift_of(found, name):
    return next(shift for shift in found.features if shift.feature == name)


@pytest.fixture(scope="module")
def later():
    """Half a year of loans, in whose second quarter incomes fall and a new purpose appears."""
    rows = loans(3000, seed=1)
    rows["opened"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows["id"] % 182, "D")
    is_late = rows["opened"] >= "2024-04-01"
    rows.loc[is_late, "income"] *= 0.6
    rows.loc[is_late & (rows["id"] % 5 == 0), "purpose"] = "boat"
    rows.loc[is_late & (rows["id"] % 50 == 0), "income"] = np.nan
    return rows


def test_the_training_rows_have_not_drifted(loan_model, loan_book):
    found = loan_model.drift(loan_book).to_frame()
    np.testing.assert_allclose(found[["psi", "points_shift"]], 0, atol=1e-9)
    assert set(found["status"]) == {"stable"}


def test_the_score_bands_leave_out_the_features_that_got_no_points():
    rows = loans(800, seed=5)[["income", "owner", "bad"]]
    rows = rows.join(
        pd.DataFrame(np.random.default_rng(0).normal(size=(800, 8)).round(2)).add_prefix("noise_")
    )
    model = rnb_sql.fit(rows, "bad")
    assert model.card.training.left_out
    assert model.drift(rows).score.psi == pytest.approx(0, abs=1e-9)


def test_every_figure_of_every_period_matches_pandas(loan_model, loan_book, later):
    found = loan_model.drift(later, period="opened")
    assert [each.period for each in found.periods] == [f"2024-0{month}" for month in range(1, 7)]
    before, points_before = oracle.score(loan_model.card, loan_book)
    edges = [-np.inf, *loan_model.card.training.scores.cuts, np.inf]
    for period, rows in zip(
        [found, *found.periods],
        [later, *(own for _, own in later.groupby(later["opened"].dt.month))],
    ):
        after, points = oracle.score(loan_model.card, rows)
        bands = [np.histogram(each["score"], edges)[0] / len(each) for each in (after, before)]
        assert period.rows == len(rows)
        assert period.score.psi == pytest.approx(psi(*bands, len(rows), len(loan_book)))
        assert period.score.points_shift == pytest.approx(
            after["score"].mean() - before["score"].mean()
        )
        assert period.outcomes.auc == pytest.approx(
            roc_auc_score(rows["bad"], after["probability"]), abs=1e-4
        )
        assert period.outcomes.brier == pytest.approx(
            brier_score_loss(rows["bad"], after["probability"])
        )
        for feature in loan_model.card.features:
            name, shift = feature.name, shift_of(period, feature.name)
            now, then = shares(feature, rows).align(shares(feature, loan_book), fill_value=0)
            assert shift.psi == pytest.approx(psi(now, then, len(rows), len(loan_book)))
            assert shift.points_shift == pytest.approx(
                points[name].mean() - points_before[name].mean()
            )
            assert shift.missing == pytest.approx(rows[name].isna().mean())
            assert shift.training_missing == pytest.approx(loan_book[name].isna().mean())
            assert shift.unseen == pytest.approx(now.get("unseen", 0))
    assert [each.status for each in found.periods] == ["stable"] * 3 + ["alarm"] * 3


def test_psi_worked_by_hand_with_a_value_on_the_cut():
    training = pd.DataFrame(
        {"x": [0.1] * 500 + [0.9] * 500, "y": [0, 0, 0, 1] * 125 + [0, 1] * 250}
    )
    model = rnb_sql.fit(training, "y", columns={"x": {"cuts": [0.7]}})
    (shift,) = model.drift(pd.DataFrame({"x": np.float32([0.1] * 200 + [0.7] * 800)})).features
    assert shift.psi == pytest.approx(0.3 * math.log(0.8 / 0.5) - 0.3 * math.log(0.2 / 0.5))
    assert [(level.level, level.actual) for level in shift.levels] == [
        ("< 0.7", 0.2),
        (">= 0.7", 0.8),
    ]


@pytest.mark.parametrize(
    ("value", "share", "level"), [(None, "missing", "(missing)"), ("boat", "unseen", "(unseen)")]
)
@pytest.mark.parametrize(("rows", "status"), [(8, "stable"), (400, "alarm"), (4000, "alarm")])
def test_new_nulls_and_categories_get_their_own_bin(
    loan_model, loan_book, value, share, level, rows, status
):
    changed = loan_book.assign(purpose=loan_book["purpose"].mask(loan_book["id"] < rows, value))
    shift = shift_of(loan_model.drift(changed, outcomes=False), "purpose")
    assert 0 < shift.psi < 50
    assert (getattr(shift, share), shift.most_moved.level, shift.status) == (
        rows / 4000,
        level,
        status,
    )


def test_many_unseen_values_are_an_alarm_whatever_the_psi_limit(loan_model, loan_book):
    changed = loan_book.assign(purpose=loan_book["purpose"].mask(loan_book["id"] < 400, "boat"))
    assert not loan_model.drift(changed, max_psi=100).passed
    assert loan_model.drift(changed, max_psi=100, max_unseen=0.1).passed


def test_small_periods_raise_no_alarm_by_chance(loan_model):
    rows = loans(8000, seed=2).assign(batch=lambda frame: frame["id"] // 40)
    found = loan_model.drift(rows, period="batch", outcomes=False)
    assert [each.period for each in found.periods] == [str(batch) for batch in range(200)]
    assert sum(each.score.psi > 0.25 for each in found.periods) > 100
    assert found.passed
    assert not loan_model.drift(rows, period="batch", outcomes=False, max_psi=0.25).passed


@pytest.fixture(scope="module")
def weighted_model(loan_book):
    return rnb_sql.fit(
        loan_book.assign(count=1 + loan_book["id"] % 3), "bad", id="id", weight="count", pairs=1
    )


@settings(max_examples=6)
@given(st.integers(0, 1000))
def test_a_weight_gives_the_shares_of_repeated_rows(weighted_model, loan_book, seed):
    rows = loan_book.sample(300, random_state=seed).assign(count=lambda frame: frame["id"] % 4)
    repeated = rows.loc[rows.index.repeat(rows["count"])]
    first, second = (
        weighted_model.drift(data, outcomes=False, weighted=weighted)
        .to_frame("levels")
        .set_index(["feature", "level"])
        for data, weighted in ((rows, True), (repeated, False))
    )
    pd.testing.assert_series_equal(first["actual"].sort_index(), second["actual"].sort_index())


def test_a_pair_drifts_though_neither_of_its_columns_does():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.choice(["p", "q"], 4000), "b": rng.choice(["p", "q"], 4000)})
    rows["y"] = rng.random(4000) < np.where((rows["a"] == "p") | (rows["b"] == "p"), 0.7, 0.1)
    found = rnb_sql.fit(rows, "y", pairs=1).drift(rows.assign(b=rows["a"]))
    assert [shift.status for shift in found.features] == ["alarm", "stable", "stable"]


@pytest.mark.parametrize(
    ("every", "periods"),
    [
        ("day", ["2023-12-31", "2024-04-01", "2024-06-30"]),
        (None, ["2023-12", "2024-04", "2024-06"]),
        ("quarter", ["2023-Q4", "2024-Q2"]),
        ("year", ["2023", "2024"]),
    ],
)
@pytest.mark.parametrize("convert", [pd.to_datetime, list])
def test_dates_and_their_text_fall_in_calendar_periods(
    loan_model, loan_book, every, periods, convert
):
    days = convert(["2023-12-31 23:59:59", "2024-04-01 00:00:00", "2024-06-30 12:00:00", None] * 10)
    found = loan_model.drift(
        loan_book[:40].assign(day=days), period="day", every=every, outcomes=False
    )
    assert [each.period for each in found.periods] == [*periods, "(missing)"]
    assert sum(each.rows for each in found.periods) == found.rows == 40


MONTHS = pd.date_range("2023-09-01", periods=14, freq="MS")


@pytest.mark.parametrize(
    "labels",
    [
        *(
            MONTHS.strftime(form)
            for form in ("%b-%y", "%B %Y", "%b%Y", "%y-%b", "%Y %b", "%m/%Y", "%Y%m", "%YM%m")
        ),
        [f"{month.year}-{month.month}" for month in MONTHS],
        [int(f"{month:%Y%m}") for month in MONTHS],
        ["Q3 2023", "Q4 2023", "Q1 2024"],
        ["4Q23", "1Q24", "2Q24"],
        ["H2 2023", "H1 2024"],
        ["W52 2023", "W1 2024", "W10 2024"],
        ["Jan", "Feb", "Mar", "Apr"],
        ["wave 2", "wave 9", "wave 10"],
    ],
)
def test_named_periods_come_in_time_order(loan_model, loan_book, labels):
    rows = loan_book[:140].assign(when=np.resize(labels[::-1], 140))
    found = loan_model.drift(rows, period="when", outcomes=False)
    assert [each.period for each in found.periods] == list(map(str, labels))


@pytest.mark.parametrize(
    "write",
    [
        lambda days: days.strftime("%Y%m%d").astype(int),
        lambda days: days.strftime("%Y%m%d").astype(float),
        *(
            methodcaller("strftime", form)
            for form in ("%Y%m%d", "%Y/%m/%d", "%d/%m/%Y", "%d %b %Y")
        ),
    ],
)
def test_days_go_by_month_however_they_are_written(loan_model, loan_book, write):
    days = pd.date_range("2021-11-01", periods=1200)
    rows = loan_book[:1200].assign(when=write(days))
    for every, length in ((None, "M"), ("year", "Y")):
        found = loan_model.drift(rows, period="when", every=every, outcomes=False)
        expected = days.to_period(length).astype(str).value_counts().sort_index()
        assert [(each.period, each.rows) for each in found.periods] == list(expected.items())


def test_named_months_can_go_by_quarter(loan_model, loan_book):
    found = loan_model.drift(
        loan_book[:14].assign(when=MONTHS.strftime("%b-%y")), period="when", every="quarter"
    )
    assert [(each.period, each.rows) for each in found.periods[:2]] == [
        ("2023-Q3", 1),
        ("2023-Q4", 3),
    ]


def test_a_period_may_be_named_like_the_total(loan_model, loan_book):
    found = loan_model.drift(loan_book.assign(batch=["(all)", "x"] * 2000), period="batch")
    assert [(each.rows, each.outcomes.rows) for each in (found, *found.periods)] == [
        (4000, 4000),
        *[(2000, 2000)] * 2,
    ]


def test_outcomes_are_measured_only_where_they_have_arrived(loan_model, later):
    rows = later.assign(bad=later["bad"].where(later["opened"] < "2024-04-01"))
    first, second = loan_model.drift(rows, period="opened", every="quarter").periods
    assert (first.outcomes.rows, second.outcomes) == (first.rows, None)
    assert loan_model.drift(later.assign(bad=np.nan)).outcomes is None
    assert loan_model.drift(later.drop(columns="bad")).outcomes is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": "month"}, "period="),
        ({"period": "opened", "every": "week"}, "every= cannot be 'week'"),
        ({"period": "purpose", "every": "month"}, "needs dates"),
        ({"period": "id"}, "over 1,000 periods"),
        ({"period": "opend"}, "Did you mean 'opened'"),
        ({"max_psi": math.nan}, "max_psi="),
        ({"max_unseen": 5}, "max_unseen="),
        ({"where": "id < 0"}, "no rows where id < 0"),
        ({"target": "defaulted"}, "defaulted"),
    ],
)
def test_bad_options_are_named(loan_model, later, options, message):
    with pytest.raises(RnbError, match=message):
        loan_model.drift(later, **options)


def test_the_command_gates_and_exports(rnb, loan_model, later, tmp_path):
    loan_model.save(model := tmp_path / "model.json")
    later.to_csv(data := tmp_path / "later.csv", index=False)
    assert "Stable" in rnb("drift", model, data, "--where", "opened < DATE '2024-04-01'").stdout
    assert (
        "income (lower in 2024-04 to 2024-06)"
        in rnb("drift", model, data, "--period", "opened", status=3).stdout
    )
    found = rnb.json("drift", model, data, status=3)
    assert (found["rows"], found["status"], found["features"][0]["feature"]) == (
        3000,
        "alarm",
        "purpose",
    )
    with duckdb.connect() as connection:
        connection.from_df(later).create("loans")
        connection.execute(
            rnb("drift", model, "loans", "--dialect", "duckdb", "--name", "risk").stdout
        )
        view = dict(connection.execute("SELECT feature, psi FROM risk_drift").fetchall())
    assert view == pytest.approx(
        {shift["feature"]: shift["psi"] for shift in [found["score"], *found["features"]]}
    )
    assert "--name needs --dialect" in rnb("drift", model, data, "--name", "risk", status=2).stderr
    assert (
        "--db does not apply"
        in rnb("drift", model, "t", "--dialect", "duckdb", "--db", "x", status=2).stderr
    )


def test_no_missing_share_is_given_where_missing_values_share_a_level(loan_book):
    rows = loan_book.assign(home=np.resize(["own", "rent", None, "rent"], len(loan_book)))
    groups = {"home": {"groups": [["own"], ["rent", "(missing)"]]}}
    rows["bad"] = rows.bad.astype(bool) | ((rows.home == "own") & (rows.index % 8 == 0))
    model = rnb_sql.fit(rows, "bad", features=["home", "income"], columns=groups)
    shares = {shift.feature: shift.missing for shift in model.drift(rows).features}
    assert shares == {"home": None, "income": pytest.approx(rows.income.isna().mean())}
