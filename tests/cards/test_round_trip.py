"""Our own cards: written, opened in a spreadsheet, edited, and read back."""

import csv
import io
import math
import re
import shutil
import subprocess
import zipfile
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.cards.draft import Bin
from rnb_sql.cards.notation import level_cell, read_level, read_text, text_cell
from rnb_sql.scorecard.binning import just_above
from tests.tables import outcomes

STORED = Path(__file__).parents[1] / "models"
FORMATS = ["csv", "xlsx", "pmml"]
SCALE = {"points_to_double": 20, "base_score": 600, "base_odds": 50}
TYPED = """feature,level,points
(initial score),,500
age,"(-inf, 25)",-10
age,"[25, 60]",5
age,"(60, inf)",20
home,"{""own""}",15
home,"{""rent"", ""other""} or (missing)",-5
"""


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edited(model, path, edit):
    """The path of the model's CSV card, after `edit` has changed its rows in place."""
    model.save_card(path)
    rows = read_rows(path)
    edit(rows)
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def row_of(rows, **cells):
    return next(row for row in rows if cells.items() <= row.items())


@pytest.mark.parametrize("format", FORMATS)
def test_a_card_comes_back_as_the_same_model(case, format, tmp_path):
    model, _, new = case
    model.save_card(tmp_path / f"card.{format}")
    again = rnb_sql.import_card(tmp_path / f"card.{format}")
    assert again.card.spec == model.card.spec
    assert "Edited" not in str(again)
    pd.testing.assert_frame_equal(
        again.score(new, allow_mismatch=True),
        model.score(new, allow_mismatch=True),
        check_exact=True,
    )


@pytest.mark.parametrize(
    "path",
    sorted(STORED.glob("format_1/*.json")),
    ids=lambda path: path.stem,
)
def test_a_stored_model_keeps_its_version(path, tmp_path):
    model = rnb_sql.load(path)
    model.save_card(tmp_path / "card.csv")
    assert rnb_sql.import_card(tmp_path / "card.csv").version == model.version


def test_data_gives_back_the_counts_of_the_fit(case, tmp_path):
    model, rows, _ = case
    model.save_card(tmp_path / "card.csv")
    again = rnb_sql.import_card(tmp_path / "card.csv", rows)
    assert again.version == model.version
    counts = ["feature", "level", "positives", "negatives", "points"]
    pd.testing.assert_frame_equal(again.levels[counts], model.levels[counts])
    assert again.features["p_value"].isna().all()
    assert again.drift(rows, outcomes=False).status == "stable"


@pytest.mark.skipif(shutil.which("soffice") is None, reason="needs LibreOffice")
def test_a_spreadsheet_opens_and_saves_a_card_unchanged(credit, odd, tmp_path):
    models = {"credit": credit[0], "odd": odd[0]}
    names = [f"{name}.{format}" for name in models for format in ("csv", "xlsx")]
    for name in names:
        models[Path(name).stem].save_card(tmp_path / name)
    office = ["soffice", "--headless", f"-env:UserInstallation={(tmp_path / 'user').as_uri()}"]
    eager = "44,34,76,1,,1033,false,true"  # UTF-8, and dates and the like are detected
    for arguments in (
        [f"--infilter=CSV:{eager}", "--convert-to", f"csv:Text - txt - csv (StarCalc):{eager}"],
        ["--convert-to", "xlsx"],
    ):
        files = [name for name in names if name.endswith(arguments[-1].partition(":")[0])]
        subprocess.run([*office, *arguments, "--outdir", "saved", *files], cwd=tmp_path, check=True)
    for name in names:
        again = rnb_sql.import_card(tmp_path / "saved" / name)
        assert again.version == models[Path(name).stem].version, again.card.training.steps


def test_no_cell_can_be_taken_for_a_formula(credit, tmp_path):
    credit[0].save_card(tmp_path / "card.csv")
    for row in read_rows(tmp_path / "card.csv"):
        for cell in row.values():
            assert not re.match(r"\s*[=+@]|-[^\d]", cell) and ";=" not in cell
    credit[0].save_card(tmp_path / "card.xlsx")
    with zipfile.ZipFile(tmp_path / "card.xlsx") as book:
        assert not any(b"<f>" in book.read(part) for part in book.namelist())


@given(st.lists(st.text(min_size=1), min_size=1, max_size=3, unique=True), st.booleans())
def test_any_text_is_read_as_it_was_written(values, missing):
    bins = (Bin(values=tuple(values), missing=missing),) * 2
    assert read_level(level_cell(bins), "") == bins
    assert read_text(text_cell(values[0]).strip(), "") == values[0]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=3), st.integers(-9, 9))
def test_any_range_is_read_as_it_was_written(cuts, end):
    for span in pairwise(sorted({-math.inf, *cuts, just_above(end / 10), math.inf})):
        assert read_level(level_cell((Bin(span),)), "") == (Bin(span),)


def test_edited_points_score_and_are_on_record(loan_book, tmp_path):
    model = rnb_sql.fit(loan_book, "bad", id="id", holdout=0.2, threshold=0.4)
    before = model.levels.set_index(["feature", "level"])["points"]["purpose", "debt"]

    def edit(rows):
        row_of(rows, level='{"debt"}')["points"] = "30"
        row_of(rows, setting="threshold")["value"] = "0.3"

    again = rnb_sql.import_card(edited(model, tmp_path / "card.csv", edit))
    moved = again.score(loan_book)["score"] - model.score(loan_book)["score"]
    np.testing.assert_allclose(moved, (loan_book["purpose"] == "debt") * (30 - before), atol=1e-9)
    said = f"Edited by hand: the threshold; the points of purpose at debt, from {before:.8g} to 30."
    assert said in " ".join(str(again).split()) and said in again.report().html
    assert model.card.training.history.validation and not again.card.training.history.validation
    purpose = next(each for each in model.card.features if each.name == "purpose")
    share = purpose.levels[purpose.labels().index("debt")].rows / purpose.rows
    baseline = again.features.set_index("name")["baseline"]["purpose"]
    assert baseline == pytest.approx(purpose.baseline + share * (30 - before))

    again.save(tmp_path / "model.json")
    rnb_sql.load(tmp_path / "model.json").save_card(tmp_path / "card.xlsx")
    assert said in rnb_sql.import_card(tmp_path / "card.xlsx", loan_book).card.training.steps
    assert said in again.refit(loan_book, intercept_only=True).card.training.steps
    assert "Edited" not in str(again.refit(loan_book))


def test_an_edit_keeps_the_base_rate_and_the_policy_on_record(loan_model, loan_book, tmp_path):
    model = loan_model.refit(loan_book, base_rate=0.05).policy(loan_book, approve=0.8, grades=3)
    path = tmp_path / "card.csv"

    def history_after(edit):
        return rnb_sql.import_card(edited(model, path, edit)).card.training.history

    before = model.card.training.history
    sorted_ = history_after(lambda rows: rows.sort(key=lambda row: row["feature"]))
    assert (sorted_.cutoff, sorted_.grading) == (before.cutoff, before.grading)
    moved = history_after(lambda rows: row_of(rows, setting="threshold").update(value="0.3"))
    assert moved.cutoff is None and moved.grading
    pointed = history_after(lambda rows: row_of(rows, level='{"debt"}').update(points="30"))
    assert pointed.cutoff == replace(before.cutoff, is_inherited=True)
    assert "That came before the edits, which may have undone it." in pointed.sentences()
    refitted = rnb_sql.import_card(path).refit(loan_book)
    assert refitted.score(loan_book)["probability"].mean() == pytest.approx(0.05, abs=1e-4)


def test_an_edit_of_the_intercept_is_not_passed_over(loan_model, tmp_path):
    def edit(rows):
        row_of(rows, setting="intercept")["value"] = "-4"

    with pytest.raises(RnbError, match=r"change the points of the \(initial score\) instead"):
        rnb_sql.import_card(edited(loan_model, tmp_path / "card.csv", edit))


def test_rows_that_were_counted_do_not_drift_from_themselves(tmp_path):
    rng = np.random.default_rng(0)
    ages = rng.choice([20, 40, 70, np.nan], 800)
    rows = pd.DataFrame({"age": ages, "home": rng.choice(["own", "rent"], 800)})
    rows["bad"] = outcomes(rng, -1.0 * (rows["home"] == "own"))
    (path := tmp_path / "card.csv").write_text(TYPED + "age,(unseen),7\n")
    counted = rnb_sql.import_card(path, rows, "bad", **SCALE)
    uncounted = rnb_sql.import_card(path, **SCALE).score(rows, allow_mismatch=True)
    assert list(counted.score(rows)["score"]) == list(uncounted["score"])
    missing = counted.levels.set_index(["feature", "level"]).loc["age", "(missing)"]
    assert missing["positives"] == rows["bad"][rows["age"].isna()].sum()
    assert counted.drift(rows, outcomes=False).status == "stable"

    ours = rnb_sql.import_card(path, target="bad", **SCALE)
    ours.save_card(path)
    assert rnb_sql.import_card(path, rows).version == ours.version


def test_spaces_round_another_tools_values_are_dropped(tmp_path):
    (plain := tmp_path / "plain.csv").write_text(TYPED)
    (padded := tmp_path / "padded.csv").write_text(TYPED.replace("own", " own"))
    versions = {rnb_sql.import_card(path, **SCALE).version for path in (plain, padded)}
    assert len(versions) == 1


def test_other_edits_are_named_and_no_outdated_baseline_stays(loan_model, loan_book, tmp_path):
    def edit(rows):
        rows[:] = [row for row in rows if row["feature"] != "owner"]
        row_of(rows, level='{"debt"}')["level"] = '{"debt", "boat"}'
        row_of(rows, feature="late", setting="reason")["value"] = "Late payments"
        rows.append({"feature": "id", "level": "(-inf, inf)", "points": "1"})

    path = edited(loan_model, tmp_path / "card.csv", edit)
    card = rnb_sql.import_card(path).card
    assert sorted(map(str, card.training.history.imported.edits)) == [
        "the addition of id",
        "the levels of purpose",
        "the reason of late",
        "the removal of owner",
    ]
    assert all(each.baseline == min(v.points for v in each.levels) for each in card.features)
    counted = rnb_sql.import_card(path, loan_book).card
    assert all(each.baseline == pytest.approx(each.mean_points) for each in counted.features)


def test_reasons_near_a_probability_follow_an_edit(loan_book, tmp_path):
    model = rnb_sql.fit(loan_book, "bad", id="id", spec={"reasons_near": 0.3})
    path = edited(model, tmp_path / "card.csv", lambda rows: rows[0].update(points="0"))
    again = rnb_sql.import_card(path, loan_book)
    scores = again.score(loan_book)
    distances = abs(scores["probability"] - 0.3)
    near = scores.loc[distances.nsmallest(len(scores) // 10, keep="all").index]  # ties stay whole
    for feature in again.card.features:
        assert feature.baseline == pytest.approx(near[f"points_{feature.name}"].mean(), abs=1)


@pytest.mark.parametrize("format", FORMATS)
def test_levels_and_settings_too_long_for_a_cell_come_back(loan_model, format, tmp_path):
    card = loan_model.card
    feature = next(each for each in card.features if each.name == "purpose")
    first, *others = feature.binnings[0].groups
    many = tuple(f"purpose {number}" for number in range(4000))
    binning = replace(feature.binnings[0], groups=((*first, *many), *others))
    features = (replace(feature, binnings=(binning,)),)
    model = rnb_sql.Model(replace(card, features=features, spec=replace(card.spec, exclude=many)))
    model.save_card(tmp_path / f"card.{format}")
    again = rnb_sql.import_card(tmp_path / f"card.{format}")
    assert (again.version, again.card.spec) == (model.version, model.card.spec)


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_card_can_be_typed_from_scratch(delimiter, tmp_path):
    rows = list(csv.reader(io.StringIO(TYPED)))
    rows[2][2] = "-10.5" if delimiter == "," else "-10,5"
    with (tmp_path / "card.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["Our card"], [], *rows])
    model = rnb_sql.import_card(tmp_path / "card.csv", **SCALE)
    people = pd.DataFrame({"age": [24, 25, 60, 61], "home": ["own", None, "other", "boat"]})
    scores = model.score(people)
    assert list(scores["score"]) == [504.5, 500, 500, 520]
    assert scores["probability"][3] == pytest.approx(1 / (1 + 50 / 16))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[25, 60]", "[30, 60]", r"row 4: age has a gap: no level holds \[25, 30\)"),
        ("[25, 60]", "[25, 60)", r"row 5: age has a gap: no level holds \[60, 60\]"),
        ("[25, 60]", "[20, 60]", r"row 4: age has an overlap: \[20, 25\) is in row 3 too"),
        ("(60, inf)", "(60, 99)", "row 5: age has a gap: no level holds values from 99 up"),
        ("(60, inf)", "[25, 60]", "row 5: age has the level .* in row 4 too"),
        ('""other""', '""own""', "row 7: the value 'own' of home is in row 6 too"),
        ('""own""}', '""own""} or (missing)', "row 7: missing values of home are in row 6 too"),
        (",15", ",1O", "row 6: the points must be a number"),
        (",15", ",nan", "row 6: the points must be a number"),
        (",15", ",", "row 6: the points must be a number"),
        (",15", ",1,5", "row 6: it has more cells"),
        (",15", ',"1,500"', "row 6: the points must be a number"),
        ('"{""own""}"', "own", "row 6: 'own' is not a level"),
        ("[25, 60]", "[60, 25]", "row 4: the range .* holds no value"),
        ("[25, 60]", "[25, 2020-01-01]", "row 4: .* mixes a date and a number"),
        ('home,"{""own', 'Home,"{""own', "row 6: 'Home' looks like a part .* mean 'home'"),
        ('home,"{""own', 'hoem,"{""own', "row 6: 'hoem' looks like a part .* mean 'home'"),
        ("500\n", "500\naeg,(missing),0\n", "row 3: 'aeg' looks like a part .* mean 'age'"),
        ("500\n", '500\nAge,"(-inf, inf)",1\n', "row 4: 'age' reads the same column as 'Age'"),
    ],
)
def test_a_faulty_card_is_refused_with_its_row(old, new, message, tmp_path):
    (tmp_path / "card.csv").write_text(TYPED.replace(old, new))
    with pytest.raises(RnbError, match=f"Cannot import card.csv: {message}"):
        rnb_sql.import_card(tmp_path / "card.csv", **SCALE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('feature,level,points,note\na,(missing),1,"see\nb,(missing),2,', "check its quotes"),
        ("feature;level;points\n(initial score);;1.500\na;(missing);1", "Write 1500 or 1.5000"),
        ("feature;level;points\na;(-inf, 30.000);1\na;[30.000, inf);2", "row 2: .* 30000 or"),
        ("feature,level,points,setting,value\na,(missing),1,reason,Low", "level and a setting"),
        ("feature,level,points,setting,value\nage,(missing),1\nAge,,,reason,Low", "mean 'age'"),
        ("feature,level,points,setting,value\na,(missing),1\na,,,baseline,1e300", "within ±1e9"),
    ],
    ids=range(6),
)
def test_a_slip_that_would_be_misread_is_refused(text, message, tmp_path):
    (tmp_path / "card.csv").write_text(text)
    with pytest.raises(RnbError, match=message):
        rnb_sql.import_card(tmp_path / "card.csv", **SCALE)


@pytest.mark.parametrize("misspelled", [1, 2])
def test_exported_rows_under_a_misspelled_name_are_refused(loan_model, misspelled, tmp_path):
    def edit(rows):
        for _ in range(misspelled):
            row_of(rows, feature="purpose")["feature"] = "purpsoe"

    with pytest.raises(RnbError, match=r"'purpsoe' looks like a part .* mean 'purpose'"):
        rnb_sql.import_card(edited(loan_model, tmp_path / "card.csv", edit))


def test_flags_with_like_names_are_features_once_they_have_a_second_row(tmp_path):
    flags = 'flag_1,"{""y""}",3\nflag_1,(unseen),0\nflag_2,"{""y""}",4\nflag_2,"{""n""}",0\n'
    (tmp_path / "card.csv").write_text(TYPED + flags)
    card = rnb_sql.import_card(tmp_path / "card.csv", **SCALE).card
    assert [feature.name for feature in card.features] == ["age", "home", "flag_1", "flag_2"]


def test_a_range_of_scores_comes_back_for_a_refit(loan_book, tmp_path):
    rnb_sql.fit(loan_book, "bad", id="id", scale={"range": [300, 850]}).save_card(
        tmp_path / "a.csv"
    )
    card = rnb_sql.import_card(tmp_path / "a.csv").refit(loan_book[:2000], allow_worse=True).card
    best = card.initial_score + sum(max(feature.bin_points()) for feature in card.features)
    assert best == pytest.approx(850)


@settings(max_examples=60)
@given(st.data(), st.sampled_from(["", "0", "-1", "1e308", "1e-320", "nan", "null", "date", "[]"]))
def test_any_edit_of_a_word_is_refused_or_gives_a_model_that_saves(tmp_path_factory, data, new):
    folder = tmp_path_factory.mktemp("edited")
    rnb_sql.load(STORED / "format_2" / "policy.json").save_card(path := folder / "card.csv")
    text = path.read_text("utf-8-sig")
    word = data.draw(st.sampled_from(list(re.finditer(r"[\w.-]+", text))))
    path.write_text(text[: word.start()] + new + text[word.end() :], "utf-8")
    try:
        model = rnb_sql.import_card(path)
    except RnbError:
        return
    model.save(folder / "model.json")
    assert rnb_sql.load(folder / "model.json").card == model.card
    assert str(model) and model.to_sql("loans", id="id")


def test_a_card_that_is_cut_short_is_refused(credit, tmp_path):
    credit[0].save_card(path := tmp_path / "card.csv")
    lines = path.read_bytes().splitlines(keepends=True)
    for kept in range(0, len(lines), 3):
        path.write_bytes(b"".join(lines[:kept]))
        with pytest.raises(RnbError):
            rnb_sql.import_card(path, **SCALE if kept < 10 else {})


def test_a_workbook_with_a_far_cell_is_refused_before_it_is_laid_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "card.xlsx") as book:
        book.add_worksheet().write_string("XFD1048576", "x")
    with pytest.raises(RnbError, match="too far for a card"):
        rnb_sql.import_card(tmp_path / "card.xlsx")


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_card_is_read_or_refused_and_never_passes_for_the_original(odd, format, tmp_path):
    model, rng = odd[0], np.random.default_rng(0)
    model.save_card(path := tmp_path / f"card.{format}")
    content = path.read_bytes()
    for place in rng.integers(len(content), size=40):
        path.write_bytes(
            content[:place] + bytes([rng.choice(list(b'7,"{(<'))]) + content[place + 1 :]
        )
        try:
            again = rnb_sql.import_card(path)
        except RnbError:
            continue
        assert again.version == model.version or again.card.training.history.imported.edits


@pytest.mark.parametrize(("rows", "baseline"), [("3000", 2.5), ("3.000", 10), ("3,000", 10)])
def test_a_count_that_is_in_doubt_gives_no_baseline(rows, baseline, tmp_path):
    levels = {"level": ["(-inf, 1)", "[1, inf)"], "points": [0, 10], "rows": [rows, "1000"]}
    pd.DataFrame({"feature": "x", **levels}).to_csv(path := tmp_path / "card.csv", index=False)
    assert rnb_sql.import_card(path, **SCALE).card.features[0].baseline == baseline


def test_a_level_for_all_other_values_is_no_mismatch(tmp_path):
    rows = pd.DataFrame({"age": 30, "home": ["boat", "tent"] * 100})
    (path := tmp_path / "card.csv").write_text(TYPED)
    with pytest.raises(RnbError, match="does not match the model"):
        rnb_sql.import_card(path, **SCALE).score(rows)
    path.write_text(TYPED + "home,(unseen),0\n")
    typed = rnb_sql.import_card(path, **SCALE)
    typed.save_card(path)
    for model in (typed, rnb_sql.import_card(path)):
        assert set(model.score(rows)["score"]) == {505}
        with duckdb.connect() as connection:
            connection.register("t", rows)
            assert connection.sql(model.to_sql("t", query="feed-check")).fetchall() == []
