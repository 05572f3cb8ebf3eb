"""The calculator's words, its recourse and the other outcomes. Its levels are in test_browser."""

import json

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import rnb_sql
from rnb_sql.evaluation.recourse.ways import Adviser
from rnb_sql.report.web.calculator import CALCULATOR_SCRIPTS, calculator_data
from rnb_sql.report.web.html import joined_files, render_html
from rnb_sql.scorecard.card import Grade
from rnb_sql.scorecard.values import level_text
from tests import made_cards
from tests.recourse import EVERY_DERIVED_ROW, EVERY_ROW, derived_model, random_model, typed
from tests.tables import loans, outcomes

# Enters each row through the form, and reads every figure and way that the page then gives.
ENTER_ROWS = """rows => rows.map(row => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  // The first field may change which others there are.
  for (let place = 0; place < all("#fields label").length; place++) {
    const { textContent: name, control } = all("#fields label")[place];
    control.value = row[name];
    if (control.selectedIndex < 0) control.value = "(unseen)";
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return {
    figures: all(".result data, #probabilities data").map(each => parseFloat(each.value)),
    predicted: all("#predicted")[0]?.textContent,
    reasons: all("#reasons li").map(each => each.textContent),
    ways: all("#ways > li").map(way => [
      all("li", way).map(each => [each.firstChild.textContent, each.lastChild.textContent]),
      Number(way.querySelector("data").value),
    ]),
  };
})"""


def section_html(card):
    """The calculator alone, which is far quicker to make than a whole report."""
    data = calculator_data(card, None, card.spec.threshold)
    section = render_html(
        "sections/calculator", card=card, row=None, threshold=card.spec.threshold, calculator=data
    )
    script = joined_files(CALCULATOR_SCRIPTS)
    return (
        f'<meta charset="utf-8">{section}<script type="application/json" id="scorecard">'
        f'{json.dumps(data)}</script><script type="module">{script}</script>'
    )


def assert_same_ways(page, card, rows):
    adviser = Adviser(card)
    sizes = []
    for row, shown in zip(rows, page.evaluate(ENTER_ROWS, rows)):
        ways = adviser.recourse(row).ways
        changes = [[[each.column, level_text(each.value)] for each in way.changes] for way in ways]
        assert [way[0] for way in shown["ways"]] == changes
        assert [way[1] for way in shown["ways"]] == pytest.approx([way.probability for way in ways])
        sizes += map(len, changes)
    return sizes


def test_the_page_finds_the_ways_that_python_does(open_page):
    sizes = []
    for seed in range(4):
        card = random_model(seed).card
        rows = [typed(row) for _, row in EVERY_ROW.sample(12, random_state=seed).iterrows()]
        sizes += assert_same_ways(open_page(section_html(card)), card, rows)
    assert {1, 2, 3} <= set(sizes)


def test_both_thin_a_wide_search_alike(open_page):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(100, size=(3000, 16)), columns=list("abcdefghijklmnop"))
    model = rnb_sql.fit(
        rows.assign(bad=rows.sum(axis=1) + rng.normal(0, 90, 3000) > 800),
        "bad",
        method="naive",
        threshold=0.02,
        columns={"*": {"change": "any", "cuts": list(range(8, 100, 8))}},
    )
    riskiest = [typed(rows.loc[place]) for place in rows.sum(axis=1).nlargest(2).index]
    assert min(assert_same_ways(open_page(section_html(model.card)), model.card, riskiest)) > 5


@pytest.mark.parametrize("kind", made_cards.KINDS)
def test_other_outcomes_agree_with_the_view(open_page, loan_model, kind):
    card = made_cards.KINDS[kind](loan_model.card)
    rows = made_cards.new_rows(20).drop(index=2)  # whose negative exposure the form refuses
    scores = rnb_sql.Model(card).score(rows, allow_mismatch=True)
    page = open_page(section_html(card))
    texts = [{name: level_text(cell) or "" for name, cell in row.items()} for row in records(rows)]
    shown = pd.DataFrame(page.evaluate(ENTER_ROWS, texts))
    each = scores.filter(like="probability_")
    headline = scores.filter(["prediction", "rate"]) if each.empty else each.max(axis=1)
    expected = pd.concat([headline, scores.score, each], axis=1).astype(float)
    np.testing.assert_allclose(list(shown.figures), expected, rtol=1e-9)
    assert list(shown.reasons.str[0]) == list(scores.reason_1.fillna("None"))
    if kind == "classes":
        assert list(shown.predicted) == list(scores.predicted)
    assert "decision" not in page.inner_text("body").lower()


def records(rows):
    return rows.astype(object).to_dict("records")


@pytest.fixture(scope="module")
def applicant():
    """A model with a pair, named decisions and grades, and its report on a row that it declines."""
    rows = loans(3000).rename(columns={"late": "التأخير"})
    card = rnb_sql.fit(
        rows,
        "bad",
        id="id",
        pairs=[["income", "التأخير"]],
        columns={"income": {"change": "up"}, "usage": {"change": "down"}},
        threshold=0.3,
        decisions={"above": "Decline", "below": "Approve"},
    ).card
    model = rnb_sql.Model(replace(card, grades=(Grade("A", 0.3, 0.1), Grade("B", 1.0, 0.5))))
    row = int((model.score(rows).probability - 0.45).abs().idxmin())
    html = model.report(rows.drop(columns="bad"), row=row).html
    return model.explain(rows, row, recourse=True), html


def test_the_decision_is_in_words_and_the_points_add_up(open_page, applicant):
    result, html = applicant
    page = open_page(html)
    assert page.inner_text("#verdict") in " ".join(str(result).split())
    assert (page.inner_text("#decision"), page.inner_text("#grade")) == ("Decline", "B")
    *parts, total = (
        float(text.replace("−", "-")) for text in page.locator("#fields .points").all_inner_texts()
    )
    assert sum(parts) == pytest.approx(total, abs=0.05 * (len(parts) + 1))
    (pair,) = (line.label for line in result.evidence if " x " in line.feature)
    assert "income: " in pair and "التأخير: " in pair and pair in page.inner_text("#sums")


def test_a_way_can_be_tried_by_keyboard_and_is_not_the_applicants_result(open_page, applicant):
    result, html = applicant
    page, way = open_page(html, width=390), result.recourse[0]
    own = page.inner_text("#probability")
    assert page.inner_text("#subject") == f"The result of row {result.id}."
    page.get_by_label("Try it: way 1").press("Enter")
    assert page.inner_text("#decision") == "Approve"
    assert float(page.get_attribute("#probability", "value")) == pytest.approx(way.probability)
    changed = page.locator(".changed label").all_inner_texts()
    assert sorted(changed) == sorted(change.column for change in way.changes)
    assert page.evaluate("document.activeElement.labels[0].textContent") in changed
    assert f"not the result of row {result.id}, which is {own}, Decline" in page.inner_text(
        "#subject"
    )
    assert page.inner_text("#verdict").startswith("The decision would be: Approve")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for change in way.changes:
        page.get_by_label(change.column, exact=True).fill(f"{change.present:.10f}")
    assert page.locator(".changed, .what-if").count() == 0


def test_thousands_are_read_and_doubtful_numbers_are_not(open_page, applicant):
    page = open_page(applicant[1])

    def score_with(name, text):
        page.dispatch_event("#reset", "click")
        page.get_by_label(name, exact=True).fill(text)
        return page.get_attribute("#score", "value")

    plain = score_with("income", "45000")
    assert plain != score_with("income", "45")
    for text in ("45,000", "45 000", "45,000.00", "٤٥٠٠٠"):
        assert score_with("income", text) == plain and "Far" not in page.inner_text(".calculator")
    for text in ("45.000", "45,00", "4,5000", "0,500", "45.000,5", "45,000 000"):
        assert score_with("income", text) is None
    assert score_with("usage", "1,200") is None
    assert "could be 1200 or 1.2" in page.inner_text("#fields")
    for name, text in [
        ("income", "4,500,000"),
        ("income", "45"),
        ("usage", "45"),
        ("التأخير", "-1"),
    ]:
        assert score_with(name, text) is not None
        assert f"Far outside training: {name}" in page.inner_text("#subject")


def test_derived_columns_are_worked_out_from_the_fields(open_page):
    model, rows = derived_model(), EVERY_DERIVED_ROW.sample(15, random_state=1)
    page, texts = open_page(section_html(model.card)), [typed(row) for row in records(rows)]
    assert sorted(page.locator("#fields label").all_inner_texts()) == sorted(rows)
    shown = [each["figures"] for each in page.evaluate(ENTER_ROWS, texts)]
    np.testing.assert_allclose(shown, model.score(rows)[["probability", "score"]], rtol=1e-9)
    assert max(assert_same_ways(page, model.card, texts)) > 1


def test_words_are_scored_as_the_view_scores_them(open_page):
    rng = np.random.default_rng(0)
    pool = ["WIN", "Café", "ПРИЗ", "£5", "lunch", "today,", "constructor", "😀", "see\nyou"]
    drawn = [list(rng.choice(pool, 3)) for _ in range(1500)]
    codes = [list(rng.choice(["E11.9", "I10", "a;b", "Z00"], 2)) for _ in drawn]
    rows = pd.DataFrame(
        {"note": map(" ".join, drawn), "codes": codes, "late": rng.poisson(1, 1500)}
    )
    log_odds = rows.note.str.count("WIN|Café|ПРИЗ|😀") + rows.late - 3
    rows["bad"] = outcomes(rng, log_odds + rows.codes.map(lambda each: "a;b" in each))
    columns = {"note": {"kind": "words"}, "codes": {"kind": "words"}, "late": {"change": "any"}}
    model = rnb_sql.fit(rows, "bad", columns=columns, threshold=0.5)
    new = rows[:12].assign(note=["", "  ", "nothing known", "win CAFÉ приз", *rows.note[4:12]])
    texts = records(new.assign(codes=new.codes.str.join("\n"), late=new.late.astype(str)))
    page = open_page(section_html(model.card))
    shown = [each["figures"] for each in page.evaluate(ENTER_ROWS, texts)]
    scores = model.score(new, allow_mismatch=True)
    np.testing.assert_allclose(shown, scores[["probability", "score"]], rtol=1e-9)
    # Recourse stops unless the row, as it would be typed, gets the score that SQL gave it.
    result = model.explain(new[3:4], recourse=True)
    assert set(result.words["note"]) == {"win", "café", "приз"} and result.words["codes"]
    assert "The word score of note is" in str(result)


def test_the_interval_is_that_of_the_view(open_page):
    model = rnb_sql.fit(loans(1500), "bad", id="id", method="naive", threshold=0.3)
    rows = loans(12, seed=1)
    scores = model.score(rows, interval=True, allow_mismatch=True)
    page = open_page(section_html(model.card))
    spanning = set()
    for row, low, high in zip(records(rows), scores.probability_low, scores.probability_high):
        page.evaluate(ENTER_ROWS, [{name: level_text(cell) or "" for name, cell in row.items()}])
        shown = [float(page.get_attribute(end, "value")) for end in ("#low", "#high")]
        assert shown == pytest.approx([low, high])
        spanning.add(spans := "spans the threshold" in page.inner_text("#interval"))
        assert spans == (low <= 0.3 < high)
    assert spanning == {True, False}
