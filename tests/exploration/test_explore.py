"""Exploring beside a fit, what it may print, and the command."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError
from tests.tables import awkward, loans
from tests.test_docs import ROOT, blocks

OPTIONS = {"id": "id", "protected": ["sex"]}


@pytest.fixture(scope="module")
def messy():
    rows, rng = loans(6000), np.random.default_rng(1)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.id % 360, unit="D")
    return rows.assign(
        recovered=rows.bad * rng.integers(100, 900, len(rows)),
        applied=days.dt.date,
        written_off=days.dt.date.where(rows.bad == 1, None),
        email=[f"person{n}@example.com" for n in rows.id],
        sex=np.where(rows.owner ^ (rng.random(len(rows)) < 0.2), "f", "m"),
        region=np.where(rows.id < 3, "Tristan", rng.choice(["north", "south"], len(rows))),
        surname_code=[f"Xq{n}" for n in rng.integers(900, size=len(rows))],
        currency="EUR",
        blank=np.nan,
        noise=rng.random(len(rows)),
    )


@pytest.fixture(scope="module")
def found(messy):
    return rnb_sql.explore(messy, "bad", period="applied", **OPTIONS)


def left_out(found):
    return {column.name: column.left_out for column in found.columns if column.left_out}


def left_out_of(model):
    return {each.column: each.reason for each in model.card.training.left_out}


def assert_same_features(found, model):
    for feature in model.card.features:
        column = found[feature.name]
        if not column.may_be_chance:
            assert column.information_value == pytest.approx(feature.information_value)
        bins = {each.label: each for each in column.bins}
        for label, level in zip(feature.labels(), feature.levels):
            assert bins[label].positives == pytest.approx(level.positives)
            assert bins[label].weight_of_evidence == pytest.approx(level.log_relative_risk)


@pytest.mark.parametrize("options", [{}, {"select": 2, "max_bins": 3}])
def test_it_agrees_with_a_fit(messy, options):
    found, model = (
        step(messy, "bad", **OPTIONS, **options) for step in (rnb_sql.explore, rnb_sql.fit)
    )
    assert {column.name for column in found.columns} == set(messy) - {"id", "bad"}
    assert left_out(found) == left_out_of(model)
    assert_same_features(found, model)


def test_a_large_table_is_counted_in_full(messy, monkeypatch):
    for name in ("MAX_ROWS", "_MIN_ROWS"):
        monkeypatch.setattr(f"rnb_sql.fitting.sampler.{name}", 2500)
    found, model = (step(messy, "bad", **OPTIONS) for step in (rnb_sql.explore, rnb_sql.fit))
    assert found.sampled_rows < 3000 and "sample of" in str(found)
    assert left_out(found).items() <= left_out_of(model).items()
    assert left_out_of(model).keys() - left_out(found).keys() <= {"noise", "region"}
    assert_same_features(found, model)
    assert {sum(each.rows for each in column.bins) for column in found.columns} == {len(messy)}


def test_a_spec_shapes_the_bins_but_hides_no_evidence(loan_book):
    order = ["home", "car", "study", "debt"]
    columns = {"purpose": {"order": order}, "usage": {"missing": "no-evidence"}}
    shaped = rnb_sql.explore(loan_book, "bad", id="id", columns=columns, exclude=["inc*"])
    plain = rnb_sql.explore(loan_book, "bad", id="id")
    assert ", ".join(each.label for each in shaped["purpose"].bins) == ", ".join(order)
    assert shaped["usage"].information_value == plain["usage"].information_value
    assert "income" not in list(shaped.to_frame()["name"])


def test_an_awkward_table_and_its_spec():
    rows, spec = awkward()
    found = rnb_sql.explore(rows, spec=spec)
    assert left_out(found) == left_out_of(rnb_sql.fit(rows, spec=spec))
    assert str(found)


def test_columns_that_are_left_out_have_the_figures_that_make_sense(messy, found):
    assert {column.name for column in found.columns[:2]} == {"recovered", "written_off"}
    assert "leak" in found["recovered"].left_out and found["recovered"].auc > 0.99
    assert found["written_off"].kind == "presence" and found["written_off"].auc > 0.99
    assert found["written_off"].missing == pytest.approx(1 - messy.bad.mean())
    assert found["sex"].correlated[0].name == "owner"
    assert (found["email"].information_value, found["email"].missing) == (None, 0)
    assert (found["currency"].information_value, found["blank"].missing) == (0, 1)


@pytest.mark.parametrize("options", [{}, {"features": ["region", "email", "income"]}])
def test_no_rare_value_or_name_is_printed(rnb, messy, tmp_path, options):
    messy[:1500].to_parquet(path := tmp_path / "messy.parquet")
    flags = ["--features", ",".join(options["features"])] if options else []
    for form in ([], ["--json"]):
        printed = rnb("explore", path, "--target", "bad", "--period", "applied", *flags, *form)
        assert not [word for word in ("Tristan", "example.com", "Xq") if word in printed.output]
    assert "north" in printed.output


def test_the_command(rnb, messy, found, tmp_path, monkeypatch):
    messy.to_parquet(path := tmp_path / "messy.parquet")
    flags = ("--target", "bad", "--id", "id", "--protected", "sex", "--period", "applied")
    columns = rnb.json("explore", path, *flags)["columns"]
    keys = ["name", "information_value", "auc", "missing", "left_out"]
    pd.testing.assert_frame_equal(pd.DataFrame(columns)[keys], found.to_frame()[keys])
    monkeypatch.setenv("COLUMNS", "100")
    lines = rnb("explore", path, *flags).stdout.splitlines()
    assert max(map(len, lines)) <= 100
    assert any(line.startswith("sex ") and line.endswith("protected") for line in lines)


def test_long_names_stay_whole(loan_book, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    rows = loan_book.assign(near=loan_book.income.round(-4)).rename(
        columns=lambda name: name if name in ("id", "bad") else f"{name}_of_the_first_applicant"
    )
    lines = [line.split() for line in str(rnb_sql.explore(rows, "bad", id="id")).splitlines()]
    pair = {"income_of_the_first_applicant", "near_of_the_first_applicant"}
    assert any(len(words) == 3 and pair < set(words) for words in lines)


def test_the_frames(found):
    assert len(found.to_frame("periods").query("name == 'income'")) == 12
    assert found.to_frame("period_bins").query("name == 'income'").rows.sum() == found.rows
    assert found.to_frame("bins").query("name == 'income'").share.sum() == pytest.approx(1)
    assert len(found.to_frame("correlations").query("name == 'income'")) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": "aplied"}, "applied"),
        ({"spec": {"rejects": "late > 2"}}, "infers none"),
        ({"every": "month"}, "needs a date column"),
        ({"period": "income"}, "over 1,000 periods"),
        ({"where": "bad = 0"}, "must have two values"),
    ],
)
def test_bad_input_is_refused(messy, options, message):
    with pytest.raises(RnbError, match=message):
        rnb_sql.explore(messy, "bad", **options)


def test_the_manuals_page(tmp_path, monkeypatch, rnb):
    monkeypatch.chdir(tmp_path)
    (shell, workbench), (shown,), (python,) = (
        blocks("docs/explore.md", language) for language in ("sh", "text", "python")
    )
    (_, script, *size_and_file), (_, *arguments) = map(str.split, shell.splitlines())
    subprocess.run([sys.executable, ROOT / script, *size_and_file], check=True)
    monkeypatch.setenv("COLUMNS", "100")
    assert shown in rnb(*arguments).stdout
    rnb(*workbench.split()[1:])
    assert "Binning workbench" in (tmp_path / "bins.html").read_text(encoding="utf-8")
    exec(python, {})
