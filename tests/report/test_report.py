import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.image import imread

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.report.charts.canvas import label
from rnb_sql.report.figures import probability_text, weight_lines
from rnb_sql.scorecard.text_order import natural_order
from tests.report.conftest import MARKUP
from tests.tables import loans

ALWAYS = ["summary", "calculator", "weights", "levels"]
WITH_DATA = [*ALWAYS, "correlations"]


def sections(report):
    return re.findall(r'<section id="(\w+)"', report.html)


def words(report):
    return " ".join(re.sub(r"<[^>]*>", " ", report.html.replace("<wbr>", "")).split())


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_sections_appear_with_their_inputs(loan_model, loan_book):
    unlabelled = loan_book.drop(columns="bad")
    assert sections(loan_model.report()) == [*ALWAYS, "making"]
    assert sections(loan_model.report(unlabelled)) == [*WITH_DATA, "drift", "making"]
    assert sections(loan_model.report(unlabelled, group="owner", threshold=0.3)) == [
        *WITH_DATA,
        "fairness",
        "drift",
        "making",
    ]
    undecided = loan_model.report(loan_book, group="owner")
    assert sections(undecided) == [*WITH_DATA, "accuracy", "fairness", "drift", "making"]
    assert "no decision is audited" in words(undecided)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_full_report_has_the_commands_figures(loan_model):
    rows = loans(900, seed=4).assign(half=lambda frame: frame["id"] // 450)
    report = loan_model.report(
        rows, group="owner", threshold=0.3, period="half", mitigate=True, compare=True
    )
    evaluation, audit = loan_model.evaluate(rows), loan_model.audit(rows, "owner", threshold=0.3)
    shown = words(report).replace("−", "-")
    assert f"AUC {evaluation.auc:.3f}" in shown
    assert f"Brier score {evaluation.brier:.4f}" in shown
    assert f"{audit.widest('demographic_parity').value:+.3f}" in shown
    assert "The audit by owner fails" in shown
    assert f"Model {loan_model.version}" in shown
    charts = report.charts
    assert all(isinstance(chart, Figure) for chart in charts.values())
    # The page draws the weights as a table
    assert report.html.count("<svg") == len(charts) - 1 == 9
    np.testing.assert_allclose(charts["roc"].axes[0].lines[0].get_xydata(), evaluation.roc)


def test_rows_of_one_class_still_make_a_report(loan_model, loan_book):
    report = loan_model.report(loan_book, where="bad = 0 AND id < 9", group="owner", threshold=0.3)
    assert "accuracy" in sections(report)
    assert "roc" not in report.charts


def test_it_holds_no_row_and_does_not_grow(loan_model):
    few, many = (
        loans(rows, seed=5).assign(id=lambda frame: frame["id"] + 777_000_000)
        for rows in (2000, 50_000)
    )
    few.loc[0, "income"] = 31415.92
    small = loan_model.report(few).html
    assert "31415" not in re.sub(r"\d*\.\d{3,}", "", small)
    assert "777000" not in re.sub(r"\d*\.\d{3,}", "", small)
    assert '"31415.92"' in loan_model.report(few, row=777_000_000).html
    assert len(loan_model.report(many).html) < 1.03 * len(small)


def test_it_says_what_was_left_out_and_what_the_rules_do(loan_book):
    rule = {
        "name": "Clean",
        "action": "override",
        "to": 0,
        "band": [-50, 50],
        "when": [{"column": "late", "below": 1}],
    }
    rows = loan_book.assign(email=[f"person{row}@example.com" for row in loan_book["id"]])
    shown = words(
        rnb_sql.fit(rows, "bad", id="id", exclude="owner", threshold=0.5, rules=[rule]).report()
    )
    assert (
        "Left out email: e-mail addresses. ask for it Left out owner: excluded by choice." in shown
    )
    assert (
        "Clean sets the decision to no where the score is from -50 to 50, and late is below 1."
        in shown
    )
    assert "example.com" not in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "owner"}, "group= needs DATA"),
        ({"row": 0}, "row= needs DATA"),
        ({"where": "1 = 1"}, "where= needs DATA"),
        ({"mitigate": True}, "mitigate= needs group="),
        ({"threshold": 30}, "between 0 and 1"),
    ],
)
def test_options_that_cannot_apply_are_refused(loan_model, options, message):
    with pytest.raises(RnbError, match=message):
        loan_model.report(**options)


def test_the_commands_write_their_files(rnb, loan_model, loan_book, tmp_path):
    loan_model.save(model := tmp_path / "model.json")
    loan_book.to_parquet(data := tmp_path / "loans.parquet")
    rnb("report", model, "-o", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == loan_model.report().html
    for name in ("row.svg", "row.png"):
        assert (
            "Final score" in rnb("explain", model, data, "--row", 7, "-o", tmp_path / name).stdout
        )
    assert "Final score" in texts((tmp_path / "row.svg").read_text(encoding="utf-8"))
    assert imread(tmp_path / "row.png").std() > 0
    assert ".svg or .png" in rnb.error(
        "explain", model, data, "--row", 7, "-o", tmp_path / "row.gif"
    )


def test_the_waterfall_walks_from_the_initial_score_to_the_final_one(nij_model_file, nij_csv):
    explanation = rnb_sql.load(nij_model_file).explain(nij_csv, 15612)
    bars = explanation.chart().axes[0].patches
    ends = [bar.get_x() + bar.get_width() for bar in bars]
    assert [bar.get_x() for bar in bars] == pytest.approx([-87.01, *ends[:-1]], abs=0.01)
    assert (len(bars), round(ends[-1])) == (13, 137)
    assert explanation.to_frame().iloc[0].tolist() == [
        "Gang_Affiliated",
        "true",
        pytest.approx(51.8, abs=0.05),
    ]


def test_intervals_scale_with_the_weights(loan_model, loan_book):
    points = loan_model.score(loan_book)
    for line in weight_lines(loan_model.card):
        feature = line.feature
        spread = (points[f"points_{feature.name}"] / 100 / feature.weight).std(ddof=0)
        assert line.raw.high - line.raw.low == pytest.approx(2 * 1.96 * feature.std_error, rel=1e-4)
        assert line.standardized.high == pytest.approx(line.raw.high * spread)


def test_each_side_of_a_pair_names_its_column_in_a_chart():
    rows = {"a": ["p", "q"] * 100, "b": ["u", "u", "v", "v"] * 50, "y": [0, 1, 1, 0] * 50}
    for outcome in ("binary", "count"):
        model = rnb_sql.fit(pd.DataFrame(rows), "y", outcome=outcome, pairs=[["a", "b"]])
        assert "a: p, and b: v" in texts(model.chart("a x b").svg())


def test_dollar_signs_are_not_formulas(marked_up, tmp_path):
    rows, model = marked_up
    assert set(MARKUP) <= set(texts(model.chart().svg()))
    assert set(MARKUP) <= set(texts(model.chart("$x$").svg()))
    # A formula that does not parse would raise
    model.explain(rows[:1]).chart().savefig(tmp_path / "drawn.png")
    with pytest.raises(RnbError, match="no feature 'x'"):
        model.chart("x")


@given(st.text("ab_ é", max_size=200))
def test_a_label_fits_its_box(text):
    lines = label(text, 20, 2).split("\n")
    assert len(lines) <= 2
    assert max(map(len, lines)) <= 21
    assert len(text) > 40 or "".join("".join(lines).split()) == "".join(text.split())


def test_figures_read_as_people_write_them():
    assert sorted(["10 or more", "9", "0", "2"], key=natural_order) == ["0", "2", "9", "10 or more"]
    shown = [probability_text(each) for each in (1e-9, 0.00042, 0.797, 0.99999)]
    assert shown == ["under 0.001%", "0.042%", "79.7%", "over 99.9%"]


def test_a_report_is_not_written_over_its_data(loan_model, loan_book, tmp_path):
    loan_book.to_parquet(data := tmp_path / "loans.parquet")
    before = data.read_bytes()
    with pytest.raises(RnbError, match="also an input"):
        loan_model.report(data, data)
    assert data.read_bytes() == before


def test_the_page_has_what_a_validator_looks_for(loan_model, loan_book):
    report = loan_model.report(loan_book)
    found, text = report.findings.evaluation, words(report)
    assert f"95% interval is {found.auc_low:.3f} to {found.auc_high:.3f}" in text
    assert f"Gini {found.gini:.3f}" in text
    assert f"Information value {loan_model.card.features[0].information_value:.3f}" in text
    assert f"{found.bands[0].high_score:.1f}" in text


def test_reasons_say_whom_they_compare_with(loan_model, loan_book):
    assert "worse than the mean row" in str(
        loan_model.explain(loan_book, int(loan_model.score(loan_book).score.idxmax()))
    )
    near = rnb_sql.fit(loan_book, "bad", id="id", reasons_near=0.2)
    assert "worse than rows near a probability of 0.2" in words(near.report())


def test_a_feature_without_weight_is_marked(loan_model, loan_book):
    emptied = loan_model.refit(loan_book.assign(purpose=None), allow_mismatch=True)
    assert re.search(r"(?m)^purpose .* unused$", str(emptied))
    assert "unused" not in str(loan_model)
