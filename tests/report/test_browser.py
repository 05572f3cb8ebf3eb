import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import rnb_sql
from rnb_sql.scorecard.units import Unit
from tests.report.conftest import MARKUP
from tests.tables import loans, outcomes

# Enters each row through the form, as a reader would, and reads the result from the page.
ENTER_ROWS = """rows => rows.map(row => {
  for (const { textContent: name, control } of document.querySelectorAll("#fields label")) {
    if (control.tagName === "INPUT") control.value = row[name];
    else {
      const place = [...control.options].findIndex(
        option => option.textContent === (row[name] || "(missing)")
      );
      control.selectedIndex = place < 0 ? control.length - 1 : place;
    }
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const found = id => document.getElementById(id);
  return {
    probability: Number(found("probability").value),
    score: Number(found("score").value),
    evidence_for: Number(found("for-total").textContent),
    reasons: [...found("reasons").children].map(item => item.textContent),
    decision: found("decision")?.textContent,
    rule: found("rule")?.textContent,
  };
})"""


def assert_agrees_with_the_view(page, model, rows, folder):
    """The rows are text, which the engine reads from a CSV file."""
    rows.to_csv(path := folder / "typed.csv", index=False)
    scores = model.score(path, allow_mismatch=True)
    shown = pd.DataFrame(page.evaluate(ENTER_ROWS, rows.to_dict("records")))
    np.testing.assert_allclose(
        shown[["probability", "score"]], scores[["probability", "score"]], rtol=0, atol=1e-9
    )
    np.testing.assert_allclose(shown["evidence_for"], scores["evidence_for"], atol=0.051)
    reasons = scores.filter(like="reason_").itertuples(index=False)
    assert list(shown["reasons"]) == [
        [text for text in row if pd.notna(text)] or ["None"] for row in reasons
    ]
    return shown, scores


def test_the_papers_row_and_random_rows(rnb, open_page, nij_model_file, nij_csv, tmp_path):
    path = tmp_path / "nij.html"
    rnb(
        "report",
        nij_model_file,
        nij_csv,
        "--group",
        "Race",
        "--threshold",
        0.5,
        "--row",
        15612,
        "-o",
        path,
    )
    assert path.stat().st_size < 1_500_000
    page = open_page(path.read_text(encoding="utf-8"))
    totals = [
        page.inner_text(f"#{name}").replace("−", "-")
        for name in ("score", "for-total", "against-total")
    ]
    assert (page.inner_text("#probability"), [round(float(each)) for each in totals]) == (
        "79.7%",
        [137, 252, -28],
    )
    assert page.locator("#waterfall tr").nth(1).inner_text().split()[-1] == "+51.8"
    model = rnb_sql.load(nij_model_file)
    rows = pd.read_csv(nij_csv, dtype=str, keep_default_na=False).sample(25, random_state=0)
    for name, binning in model.card.binnings().items():
        if binning.column_type == "boolean":
            rows[name] = rows[name].str.lower().replace({"yes": "true", "no": "false"})
    assert_agrees_with_the_view(page, model, rows, tmp_path)


@pytest.fixture(scope="module")
def intricate():
    """Pairs, special codes, dates, many levels, a credit scale in whole points, a threshold and
    rules.
    """
    rng, rows = np.random.default_rng(1), loans(3000)
    rows["usage"] = rows["usage"].mask(rows["id"] % 11 == 0, -1)
    rows["branch"] = [f"b{number}" for number in rng.integers(70, size=3000)]
    rows["code"] = rng.integers(70, size=3000)
    rows["born"] = (
        pd.Timestamp("1980-01-01") + pd.to_timedelta(rng.integers(7000, size=3000), "D")
    ).date
    crossed = np.where((rows["late"] > 0) == (rows["purpose"] == "car"), 1, -1)
    rows["bad"] = outcomes(
        rng, rows["bad"] + crossed + (rows["code"] < 30) - rows["branch"].str.len() / 2
    )
    rules = [
        {
            "name": "vip",
            "action": "override",
            "to": 0,
            "when": [{"column": "tier", "one_of": ["gold", "7"]}],
        },
        {
            "name": "rich",
            "action": "override",
            "to": 0,
            "band": [0, 500],
            "when": [{"column": "income", "above": 5e4}],
        },
        {
            "name": "blank",
            "action": "override",
            "to": 1,
            "when": [{"column": "usage", "missing": True}],
        },
        {
            "name": "renter",
            "action": "override",
            "to": 1,
            "when": [{"column": "owner", "equals": False}, {"column": "late", "at_least": 2}],
        },
    ]
    columns = {
        "usage": {"cuts": [0.3, 0.5, 0.7], "special": [-1]},
        "born": {"cuts": [pd.Timestamp("1990-01-01").date()]},
        "branch": {"kind": "category"},
        "code": {"kind": "category"},
    }
    scale = {"points_to_double": 20, "base_score": 600, "base_odds": 50, "whole_points": True}
    rows["tier"] = "plain"
    model = rnb_sql.fit(
        rows,
        "bad",
        id="id",
        exclude="tier",
        pairs=2,
        threshold=0.4,
        scale=scale,
        rules=rules,
        columns=columns,
    )
    assert any(len(feature.binnings) == 2 for feature in model.card.features)
    return rows, model


def test_typed_values_agree_with_the_view_at_every_edge(open_page, intricate, tmp_path):
    _, model = intricate
    cuts = {
        name: [
            repr(cut)
            for feature in model.card.features
            for each in feature.binnings
            if each.column == name
            for cut in each.cuts or ()
        ]
        for name in ("income", "late")
    }
    pool = {
        "income": [
            *cuts["income"],
            "50000",
            "49999.99999999999",
            "50000.01",
            "1e5",
            " 30000 ",
            "",
            "NA",
            "inf",
            "-inf",
        ],
        "usage": ["0.3", "0.7", "0.699999988079071", "0.6999999", "-1", "-1.0", ".5", "", "nan"],
        "late": [*cuts["late"], "0", "1", "2", "2.0", "9"],
        "purpose": ["car", "home", "debt", "study", "boat", ""],
        "owner": ["true", "false", ""],
        "branch": ["b1", "b22", "b69", "B1", " b1 ", " ", ""],
        "code": ["7", "7.0", "45", "700", ""],
        "born": ["1989-12-31", "1990-01-01", ""],
        "tier": ["gold", " gold", "7", "07", "", *["plain"] * 8],
    }
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.choice(values, 200) for name, values in pool.items()})
    shown, scores = assert_agrees_with_the_view(
        open_page(model.report().html), model, rows, tmp_path
    )
    assert list(shown["decision"] == "Flagged as high risk") == list(scores["decision"] == 1)
    assert list(shown["rule"].str.removeprefix("by the rule ")) == list(scores["rule"].fillna(""))
    assert scores["rule"].nunique() == 4


@pytest.mark.parametrize("row", [0, 1, 2])
def test_it_opens_on_a_row_that_is_asked_for(open_page, intricate, row):
    rows, model = intricate
    rows = rows[:3].assign(purpose=["boat", None, "car"], tier=["plain", "plain", "gold"])
    page = open_page(model.report(rows.drop(columns="bad"), row=row).html)
    expected = model.explain(rows, row)
    assert float(page.get_attribute("#score", "value")) == expected.score
    assert page.inner_text("#rule").removeprefix("by the rule ") == (expected.rule or "")


def test_each_listed_level_scores_as_that_level(open_page, intricate):
    _, model = intricate
    page = open_page(model.report().html)
    for name in ("income", "usage", "late", "born"):
        field = page.locator(".field", has=page.get_by_label(f"Level of {name}"))
        for level in model.levels.query("feature == @name").itertuples():
            field.locator("select").select_option(label=level.level)
            assert float(field.locator(".points").inner_text().replace("−", "-")) == level.points


def assert_no_result(page, field):
    assert field in page.inner_text("#problem")
    assert page.get_by_label(field, exact=True).get_attribute("aria-invalid") == "true"
    assert [page.inner_text(f"#{name}") for name in ("probability", "score", "decision")] == [
        "–"
    ] * 3
    assert page.locator("#waterfall tr, #reasons li, #for-lines tr, #against-lines tr").count() == 0


def test_a_value_that_cannot_be_read_gives_no_result(open_page, intricate):
    rows, model = intricate
    rules = [
        {
            "name": "big",
            "action": "override",
            "to": 1,
            "when": [{"column": "amount", "above": 1000}],
        },
        {
            "name": "listed",
            "action": "override",
            "to": 1,
            "when": [{"column": "dealer", "one_of": [45, 46]}],
        },
        {
            "name": "blank",
            "action": "override",
            "to": 1,
            "when": [{"column": "phone", "missing": True}],
        },
    ]
    rows = rows.assign(amount=5, dealer=1, phone="x")
    columns = {"usage": {"special": [-1]}, "code": {"kind": "category"}}
    features = ["income", "usage", "code", "born"]
    model = rnb_sql.fit(rows, "bad", features=features, threshold=0.4, rules=rules, columns=columns)
    page = open_page(model.report().html)
    opening = page.inner_text(".result")
    unreadable = {
        name: ["45,000", "$45,000", "abc", "2024-01-31", "45 km"]
        for name in ("usage", "code", "amount", "dealer")
    }
    for field, texts in (
        unreadable | {"born": ["45", "31/01/2024", "2023-02-29"], "phone": ["NA"]}
    ).items():
        for text in texts:
            page.get_by_label(field, exact=True).fill(text)
            assert_no_result(page, field)
        page.get_by_label(field, exact=True).fill("  ")
        assert page.inner_text("#probability").endswith("%")
        page.click("#reset")
        assert page.inner_text(".result") == opening and page.is_hidden("#problem")


def test_units_codes_rare_values_and_shared_reasons(open_page, tmp_path):
    rows = loans(3000).assign(
        postal=lambda rows: np.where(rows.bad == (rows.id % 3 > 0), "02134", "10001")
    )
    rules = [
        {
            "name": "rich",
            "action": "override",
            "to": 0,
            "when": [{"column": "income", "at_least": 50_000}],
        },
        {
            "name": "boat",
            "action": "override",
            "to": 1,
            "when": [{"column": "purpose", "equals": "boat"}],
        },
        {
            "name": "local",
            "action": "override",
            "to": 1,
            "when": [{"column": "office", "equals": "02134"}],
        },
    ]
    columns = {"income": {"reason": "Means"}, "purpose": {"reason": "Means"}}
    features = ["income", "purpose", "postal"]
    card = rnb_sql.fit(
        rows.assign(office="1"),
        "bad",
        features=features,
        threshold=0.4,
        rules=rules,
        columns=columns,
    ).card
    income, purpose, postal = (
        next(each for each in card.features if each.name == name) for name in features
    )
    euros = Unit(after=("EUR",), thousands=".", decimal=",")
    income = replace(
        income, binnings=(replace(income.binnings[0], column_type="text", unit=euros),)
    )
    model = rnb_sql.Model(replace(card, features=(income, replace(purpose, rare_rows=9.0), postal)))
    pool = {
        "income": ["12.000,5 EUR", "50.000", "49999,99", "90.000EUR", "1.234", ""],
        "purpose": ["car", "debt", "boat", "yacht"],
        "postal": ["02134", "10001"],
        "office": ["2134", "2134.0", "02134", "21340", "x"],
    }
    rng = np.random.default_rng(0)
    typed = pd.DataFrame({name: rng.choice(values, 60) for name, values in pool.items()})
    page = open_page(model.report(typed.reset_index(), id="index", row=0, allow_mismatch=True).html)
    assert float(page.get_attribute("#score", "value")) == pytest.approx(
        model.explain(typed[:1]).score
    )
    shown, scores = assert_agrees_with_the_view(page, model, typed, tmp_path)
    assert list(shown["rule"].str.removeprefix("by the rule ")) == list(scores["rule"].fillna(""))
    assert scores["rule"].nunique() == 3
    page.get_by_label("purpose", exact=True).select_option(label="(other)")
    assert "Rare or not seen in training: no evidence." in page.inner_text("#fields")
    for level in income.labels():
        page.get_by_label("Level of income").select_option(label=level)
        assert page.get_by_label("Level of income").input_value() == level
    page.get_by_label("income", exact=True).fill("50.000 USD")
    assert_no_result(page, "income")
    assert "such as 1.234,5 EUR" in page.inner_text("#fields")


def test_it_works_by_keyboard(open_page, loan_model):
    page = open_page(loan_model.report().html)
    opening = page.inner_text("#probability")
    while page.evaluate("document.activeElement.labels?.[0]?.textContent") != "income":
        page.keyboard.press("Tab")
    page.keyboard.type("1,00")
    assert "Write a number" in page.inner_text("#fields")
    page.keyboard.press("Control+A")
    page.keyboard.type("1000")
    poorest = page.inner_text("#probability")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert poorest != page.inner_text("#probability")
    page.focus("#reset")
    page.keyboard.press("Enter")
    assert opening == page.inner_text("#probability") != poorest


def test_markup_stays_text(open_page, marked_up, tmp_path):
    rows, model = marked_up
    report = model.report(
        rows, title=MARKUP[0], group=MARKUP[1], period=MARKUP[0], row=rows["key"][0]
    )
    page = open_page(report.html)
    assert page.locator("#injected").count() == 0
    assert page.title() == page.inner_text("h1") == MARKUP[0]
    assert sorted(page.locator("#fields label").all_text_contents()) == sorted(MARKUP)
    assert set(MARKUP) - {MARKUP[0]} <= set(page.locator("#fairness svg text").all_text_contents())
    assert_agrees_with_the_view(page, model, rows[:10].astype(str), tmp_path)
    for shown in (model, model.explain(rows[:1]), model.drift(rows, period=MARKUP[0])):
        assert (
            open_page(f"<meta charset=utf-8>{shown._repr_html_()}").locator("#injected").count()
            == 0
        )


def test_it_works_in_a_notebooks_frame(open_page, loan_model):
    frame = open_page(f"<meta charset=utf-8>{loan_model.report()._repr_html_()}").frame_locator(
        "iframe"
    )
    frame.get_by_role("link", name="Weights").click()
    assert frame.locator("#probability").inner_text().endswith("%")


def test_a_wide_model_fits_a_phone_and_unfolds_on_paper(open_page):
    rng = np.random.default_rng(0)
    levels = ["Consolidation_of_existing_unsecured_debts_held_elsewhere", "other"]
    rows = pd.DataFrame(
        {
            f"{'monthssincelastdelinquency' * 3}{place}": rng.choice(levels, 600)
            for place in range(200)
        }
    )
    model = rnb_sql.fit(
        rows.assign(bad=rng.random(600) < 0.3), "bad", features=list(rows), method="naive"
    )
    page = open_page(model.report().html, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.fill("#find", "delinquency199")
    assert page.locator(".field:visible").count() == 1
    assert page.locator(".card:visible").count() < 10
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".card:visible").count() == 200
