"""A raw table with no options: what is left out, and how the outcome is read."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from tests import tables


def left_out(model):
    return {each.column: each.reason for each in model.card.training.left_out}


def brier(model, frame, target="bad"):
    return ((model.score(frame).probability - frame[target]) ** 2).mean()


@pytest.fixture(scope="module")
def raw(loan_book):
    rng, n = np.random.default_rng(0), len(loan_book)

    def words(count):
        return ["".join(rng.choice(list("bcdklmrst"), 5)).title() for _ in range(count)]

    return loan_book.assign(
        account=[f"A-{number}" for number in rng.permutation(n)],
        customer_id=rng.integers(10**8, 10**9, n),
        who=[
            f"{first} {last}"
            for first, last in zip(rng.choice(words(40), n), rng.choice(words(60), n))
        ],
        first_name=rng.choice(words(50), n),
        contact=[f"{word}@example.org" for word in rng.choice(words(200), n)],
        remarks=[" ".join(words(9)) for _ in range(n)],
        country="NL",
        nothing=None,
        opened=pd.to_datetime("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        tags=[[1, int(number)] for number in rng.integers(0, 3, n)],
        income_again=loan_book.income,
        purpose_code=loan_book.purpose.str.upper(),
        written_off=np.where(loan_book.bad ^ (rng.random(n) < 0.01), "y", "n"),
        recovered=np.where(loan_book.bad, rng.random(n), np.nan),
    )


def test_unsuitable_columns_are_left_out_and_named(raw, loan_model, tmp_path, caplog):
    model = rnb_sql.fit(raw, "bad")
    expected = dict(
        id="key",
        account="key",
        customer_id="key",
        who="names",
        first_name="names",
        contact="e-mail",
        remarks="free text",
    )
    expected |= dict(
        country="constant",
        nothing="empty",
        opened="date",
        tags="nested",
        written_off="leak",
        recovered="leak",
    )
    expected |= dict(income_again="copy of income", purpose_code="copy of purpose")
    assert left_out(model).keys() == expected.keys()
    for column, word in expected.items():
        assert word in left_out(model)[column] and f"Left out {column}" in caplog.text
    np.testing.assert_allclose(
        model.score(raw).probability, loan_model.score(raw).probability, atol=1e-9
    )
    model.save(path := tmp_path / "model.json")
    published = path.read_text() + model.to_sql("t", id="id")
    assert not any(
        value in published for column in ("who", "contact", "first_name") for value in raw[column]
    )


def test_they_are_used_if_asked_for(raw):
    asked = ["id", "who", "opened", "tags", "written_off"]
    assert list(rnb_sql.fit(raw, "bad", features=asked).features.name) == asked


def test_a_merely_strong_predictor_stays():
    rng = np.random.default_rng(0)
    x, grade = rng.normal(size=20_000), rng.integers(0, 5, 20_000)
    frame = pd.DataFrame(
        {"x": x, "grade": np.array(list("ABCDE"))[grade], "y": tables.outcomes(rng, 6 * x)}
    )
    assert not left_out(rnb_sql.fit(frame, "y"))
    assert not left_out(rnb_sql.fit(frame.assign(y=tables.outcomes(rng, 2.5 * grade - 9)), "y"))


def test_nijs_later_outcomes_are_leaks(nij_csv):
    found = left_out(
        rnb_sql.fit(nij_csv, "Recidivism_Arrest_Year1", id="ID", where="Training_Sample = 1")
    )
    assert {name for name, reason in found.items() if "leak" in reason} == {
        "Recidivism_Within_3years",
        "Recidivism_Arrest_Year2",
        "Recidivism_Arrest_Year3",
    }


@pytest.mark.parametrize("options", [{}, {"method": "per-bin"}])
@pytest.mark.parametrize("asked", [False, True])
def test_five_thousand_noise_levels_cost_nothing(options, asked):
    rng = np.random.default_rng(0)
    train, test = (
        tables.loans(20_000, seed)
        .assign(noise=rng.integers(0, 5000, 20_000).astype(str))
        .assign(noise=lambda d: "n" + d.noise)
        for seed in (1, 2)
    )
    noisy = rnb_sql.fit(
        train, "bad", id="id", columns={"noise": {"kind": "category"}} if asked else None, **options
    )
    assert brier(noisy, test) < 1.005 * brier(
        rnb_sql.fit(train, "bad", id="id", exclude=["noise"], **options), test
    )


@pytest.mark.parametrize("rows", [40_000, 300_000])
@pytest.mark.parametrize("options", [{}, {"method": "per-bin"}])
def test_ten_thousand_real_levels_help_and_stay_calibrated(rows, options):
    (train, spec), (test, _) = tables.many_levels(rows), tables.many_levels(seed=9)
    model = rnb_sql.fit(train, spec=spec, features=["zone", "x"], **options)
    assert brier(model, test, "y") < 0.95 * brier(
        rnb_sql.fit(train, "y", features=["x"]), test, "y"
    )
    test, _ = tables.many_levels(300_000, seed=9)  # on fewer rows, the slope's error is 0.02
    evidence = model.score(test).points_zone / 100
    import statsmodels.api as sm

    slope = (
        sm.Logit(test.y, sm.add_constant(np.column_stack([evidence, test.x])))
        .fit(disp=0)
        .params.iloc[1]
    )
    assert 0.9 < slope < 1.1
    assert len(model.levels) < 60 and model.to_sql("t", query="scores").count("'z00042'") == 1


def test_skewed_and_mostly_zero_columns_get_few_round_cuts():
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(30_000) < 0.93, 0, np.exp(rng.normal(8, 1.5, 30_000)))
    frame = pd.DataFrame(
        {
            "amount": amount,
            "y": tables.outcomes(rng, np.where(amount > 0, 0.8 * np.log1p(amount) - 6.5, -2)),
        }
    )
    cuts = rnb_sql.fit(frame, "y").card.features[0].binnings[0].cuts
    assert 3 <= len(cuts) <= 14
    assert all(float(f"{cut:.3g}") == cut for cut in cuts)


def test_amounts_that_a_warehouse_keeps_as_text_are_numbers(loan_book, loan_model):
    as_text = loan_book.assign(
        usage=loan_book.usage.map(lambda value: " " if np.isnan(value) else str(value))
    )
    model = rnb_sql.fit(as_text, "bad", id="id")
    np.testing.assert_allclose(
        model.score(as_text).probability, loan_model.score(loan_book).probability, atol=1e-9
    )
    with pytest.raises(rnb_sql.RnbError, match=r"'usage' looks numeric.*'ask'"):
        rnb_sql.fit(
            as_text.assign(usage=as_text.usage.mask(as_text.id == 5, "ask")), "bad", id="id"
        )


@pytest.mark.parametrize(
    ("yes", "no"),
    [(True, False), (1.0, 0.0), ("Yes", "no"), ("TRUE", "False"), ("Y", "N"), ("1", "0")],
)
def test_the_usual_outcomes_need_no_option(loan_book, loan_model, yes, no):
    model = rnb_sql.fit(
        loan_book.assign(bad=[yes if bad else no for bad in loan_book.bad]), "bad", id="id"
    )
    assert model.intercept == pytest.approx(loan_model.intercept)


def test_any_other_outcome_is_asked_about(loan_book, loan_model):
    for yes, no in (("bad", "good"), (2, 1), (1, -1)):
        frame = loan_book.assign(bad=np.where(loan_book.bad, yes, no))
        with pytest.raises(rnb_sql.RnbError, match="positive="):
            rnb_sql.fit(frame, "bad", id="id")
        assert rnb_sql.fit(frame, "bad", id="id", positive=str(yes)).intercept == pytest.approx(
            loan_model.intercept
        )


@pytest.mark.parametrize(
    ("values", "message"),
    [([1], "it has '1'"), ([0, 1, 2], "it has '0', '1', '2'"), ([None], "No row")],
)
def test_an_outcome_without_two_classes_lists_its_values(loan_book, values, message):
    with pytest.raises(rnb_sql.RnbError, match=message):
        rnb_sql.fit(loan_book.assign(bad=np.resize(values, len(loan_book))), "bad")


def test_rows_without_an_outcome_are_skipped_and_counted(loan_book, caplog):
    model = rnb_sql.fit(
        loan_book.assign(bad=loan_book.bad.mask(loan_book.id < 100)), "bad", id="id"
    )
    assert (model.card.training.rows, model.card.training.skipped_rows) == (3900, 100)
    assert "Skipped 100 rows" in caplog.text
    assert model.intercept == pytest.approx(rnb_sql.fit(loan_book[100:], "bad", id="id").intercept)


def test_a_misspelt_column_suggests_the_near_one(rnb, loan_book, tmp_path):
    loan_book.to_parquet(data := tmp_path / "loans.parquet")
    for flags in (
        ["--target", "badd"],
        ["--target", "bad", "--exclude", "incom"],
        ["--target", "bad", "--id", "idd"],
    ):
        assert "Did you mean" in rnb.error("fit", data, *flags, "-o", tmp_path / "model.json")


def test_none_is_an_outcome_and_na_is_not(loan_book, loan_model):
    words = np.where(loan_book.bad, "yes", "none")
    assert rnb_sql.fit(loan_book.assign(bad=words), "bad", id="id", positive="yes").levels.equals(
        loan_model.levels
    )
    with pytest.raises(rnb_sql.RnbError, match="'no', 'none', 'yes'"):
        rnb_sql.fit(loan_book.assign(bad=np.where(loan_book.id < 9, "no", words)), "bad")
    unknown = loan_book.assign(bad=np.where(loan_book.id < 9, "NA", loan_book.bad.astype(str)))
    assert rnb_sql.fit(unknown, "bad").card.training.skipped_rows == 9


def test_levels_that_differ_only_in_case_are_pointed_out(loan_book, caplog):
    rnb_sql.fit(
        loan_book.assign(purpose=loan_book.purpose.mask(loan_book.id < 50, "Debt")), "bad", id="id"
    )
    assert "both 'Debt' and 'debt'" in caplog.text


def test_a_file_with_too_many_features_is_refused_before_it_is_read(rnb, tmp_path):
    names = ",".join(f"x{number}" for number in range(2001))
    (path := tmp_path / "wide.csv").write_text(f"y,{names}\n" + f"1{',2' * 2001}\n" * 3)
    message = rnb.error("fit", path, "--target", "y", "--show-sql", "-o", tmp_path / "model.json")
    assert "2,001 features are over the limit" in message and "COPY" not in message


def test_plain_takes_no_two_continuous_columns_for_copies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(40), "b": rng.random(40), "bad": rng.random(40) < 0.5})
    model = rnb_sql.fit(frame.assign(twice=2 * frame.a), "bad", plain=True, method="naive")
    assert [(each.column, each.reason) for each in model.card.training.left_out] == [
        ("twice", "a copy of a")
    ]
