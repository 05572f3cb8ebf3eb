"""What the page tells a committee and a compliance officer, read in a browser."""

import re

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql.report.concerns import checks
from rnb_sql.report.findings import Findings
from tests.tables import loans


@pytest.fixture
def read(open_page, monkeypatch):
    """Opens a report without drawing its charts, which takes most of the time."""

    def opened(report):
        with monkeypatch.context() as patched:
            patched.setattr(Findings, "chart_makers", {})
            return open_page(report.html)

    return opened


def cells(page, title):
    """The text of a table's body, by row."""
    rows = page.get_by_role("region", name=title).first.locator("tbody tr")
    return rows.evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.replace(/\\s+/g, ' ')))"
    )


def test_the_summary_leads_with_whether_to_worry(read, loan_model, loan_book):
    rows = loans(1500, seed=9)
    shuffled = np.random.default_rng(0).permutation(rows["bad"])
    cases = [
        (rows, "Nothing that was measured", "Not measured: fairness"),
        (loan_book[:500], "Nothing that was measured", "only if none of these rows were training"),
        (rows.assign(bad=1 - rows["bad"]), "There is cause for concern: accuracy", "backwards"),
        (rows.assign(bad=shuffled), "There is cause for concern: accuracy", "than chance"),
        (loan_book, "This report cannot say", "These are the training rows"),
        (None, "This report cannot say", "Accuracy on new rows is not measured"),
    ]
    for data, opening, reason in cases:
        summary = read(loan_model.report(data)).inner_text("#summary")
        assert summary.removeprefix("Summary").strip().startswith(opening)
        assert reason in summary


def test_points_for_a_proxy_of_a_protected_group_are_marked_to_check():
    rng = np.random.default_rng(0)
    sex = rng.choice(["f", "m"], 2000)
    club = np.where(sex == "f", None, rng.choice(["golf", "chess"], 2000))
    bad = rng.random(2000) < 0.2 + 0.2 * (sex == "f") + 0.3 * (club == "golf")
    rows = pd.DataFrame({"sex": sex, "club": club, "bad": bad})

    def proxies(**options):
        findings = rnb_sql.fit(rows, "bad", protected="sex", **options).report().findings
        return [check for check in checks(findings) if check.topic.startswith("Proxy")]

    assert proxies() == []
    (check,) = proxies(features=["club"])
    assert check.verdict == "check" and "'(missing)' in club" in check.text


def test_chance_on_few_rows_is_no_cause_for_worry(loan_model):
    rows = loans(1200, seed=4).assign(desk=lambda frame: np.where(frame["id"] % 2, "a", "b"))
    verdicts, failed_audits = [], 0
    for start in range(0, 1200, 100):
        findings = loan_model.report(rows[start:][:100], group="desk", threshold=0.25).findings
        verdicts += [(check.topic, check.verdict) for check in checks(findings)]
        failed_audits += findings.audit.verdict == "fail"
    assert verdicts.count(("Calibration", "fine")) >= 11
    assert verdicts.count(("Fairness", "concern")) <= 1 < failed_audits
    too_good = rows[:400].assign(bad=lambda frame: frame["bad"] * (frame["id"] % 2))
    found = {each.topic: each.verdict for each in checks(loan_model.report(too_good).findings)}
    assert found["Calibration"] != "fine"


def test_a_rate_that_the_weights_made_is_not_called_observed(loan_book):
    model = rnb_sql.fit(loan_book, "bad", features=["income", "late"], base_rate=0.02)
    found = {each.topic: each for each in checks(model.report(loans(1500, seed=9)).findings)}
    assert found["Calibration"].verdict == "not measured"
    assert "weighted to the base rate" in found["Calibration"].text


def test_decisions_thresholds_and_the_sides_of_pairs_are_named(read, loan_book):
    spec = {"threshold": 0.3, "decisions": {"above": "<b>Decline", "below": "Approve"}}
    model = rnb_sql.fit(loan_book, "bad", spec=spec, id="id", pairs=[("income", "late")])
    assert 'is "<b>Decline" above a probability of 0.3, and otherwise "Approve"' in str(model)
    page = read(model.report(loans(600, seed=1), threshold=0.2, group="owner"))
    summary = page.inner_text("#summary")
    assert "decision is <b>Decline when the probability is above 20.0%" in summary
    assert "selected" not in summary
    for section in ("#summary", "#calculator"):
        assert "The model itself decides at 30.0%" in page.inner_text(section)
    for section in ("#accuracy", "#fairness"):
        assert "“Selected” means the decision <b>Decline, which is bad" in page.inner_text(section)
    assert "The model itself" not in model.report().html
    # The level that explains a row has the same name and points on the card.
    (line,) = [each for each in model.explain(loan_book, 0).evidence if " x " in each.feature]
    assert re.fullmatch("income: .+, and late: .+", line.label)
    row = page.locator("#levels tr").filter(has=page.get_by_text(line.label, exact=True))
    assert f"{line.points:+z.1f}".replace("-", "−") in row.inner_text()


@pytest.fixture(scope="module")
def tenants():
    """Tenants are the largest group, by a little, and nine lodgers fare worse still."""
    rows = loans(1600, seed=2).sort_values("income", ignore_index=True)
    rows["home"] = np.where(rows.index < 9, "lodger", np.where(rows["owner"], "owner", "tenant"))
    sizes = {"lodger": 9, "tenant": 700, "owner": 699}
    return pd.concat(
        rows[rows["home"] == name].sample(sizes[name], random_state=3) for name in sizes
    )


def test_it_says_who_is_worse_off_and_what_mitigation_costs(read, loan_model, tenants):
    report = loan_model.report(tenants, group="home", threshold=0.3, mitigate=True)
    page = read(report)
    scores = loan_model.score(tenants).set_index(tenants["home"])
    rates = (scores["probability"] > 0.3).groupby("home").mean()
    points = scores.filter(like="points_").groupby("home").mean()
    parts = points.loc["tenant"] - points.loc["owner"]
    said = page.inner_text("#disparity")
    assert "to the disadvantage of tenant." in said
    assert (
        f"{rates.tenant:.1%} of the group tenant and {rates.owner:.1%} of the group owner" in said
    )
    assert f"from {parts.idxmax().removeprefix('points_')} ({parts.max():.1f})" in said
    assert "lodger (9 rows)" in said
    parity = {row[0]: row[1] for row in cells(page, "Gaps from tenant")}
    assert parity["tenant the reference"].startswith("fail")
    assert parity["owner"].startswith("favoured")
    assert "lodger too small to rely on" in parity
    drawn = [axes.get_title(loc="left") for axes in report.charts["group_scores"].axes]
    assert [title.split()[0] for title in drawn] == ["tenant", "owner"]

    before, after = report.findings.mitigation.before, report.findings.mitigation.after
    assert before.reference == after.reference == "tenant"
    # Among the rows that this hold-out leaves for the fit, owners are the largest group.
    alone = loan_model.mitigate(tenants, "home", threshold=0.3, holdout=0.3, reweigh=True)
    assert alone.mitigation.before.reference == "tenant"
    wrong = [(each.overall.fp + each.overall.fn) / each.overall.rows for each in (before, after)]
    cost = f"The cost is {1000 * (wrong[1] - wrong[0]):.0f} more wrong decisions in every 1,000"
    assert cost in page.inner_text("#cost")
    assert "to the disadvantage of tenant." in str(report.findings.audit)
    assert cost in str(report.findings.mitigation)


def test_a_favourable_outcome_turns_the_disadvantage_round(tenants):
    rows = tenants.assign(good=1 - tenants["bad"]).drop(columns="bad")
    model = rnb_sql.fit(rows, "good", id="id", exclude="home", favourable=True, threshold=0.7)
    for reference in ("owner", "tenant"):
        text = str(model.audit(rows, "home", reference=reference))
        assert "to the disadvantage of tenant." in text
        assert not re.search(r"(?m)fail +owner$", text)
        assert re.search("'tenant' (is|are) worse off than 'owner'", text)
        assert "'owner' is worse" not in text


def test_a_model_that_passes_has_no_cost_and_names_who_was_not_judged(read, loan_model):
    rows = loans(3000, seed=6)
    rows["desk"] = np.where(rows["id"] < 5, "tiny", np.where(rows["id"] % 2, "a", "b"))
    page = read(loan_model.report(rows, group="desk", threshold=0.3, mitigate=True))
    assert "passes where it can be judged" in page.inner_text("#summary")
    assert "Too small to judge: tiny (5 rows)" in page.inner_text("#summary")
    assert "already passes" in page.inner_text("#cost")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_method_is_best_in_a_tiny_group(read, loan_model, tenants):
    rows = tenants[(tenants["home"] == "lodger") | (tenants["id"] % 3 == 0)]
    report = loan_model.report(rows, group="home", threshold=0.3, compare=True)
    page = read(report)
    tiny_rows = page.locator("#comparison tr", has_text="lodger")
    assert tiny_rows.count() > 0 and tiny_rows.locator(".best").count() == 0
    assert page.locator("#comparison tr", has_text="tenant").locator(".best").count() > 0
    assert not any("lodger" in text.get_text() for text in report.charts["radar"].axes[0].texts)
    assert not re.search(r"lodger.*\*", str(report.findings.comparison))


def test_every_drifting_feature_is_named_with_its_periods_and_direction(read, loan_model):
    rows = loans(6000, seed=3).drop(columns="bad")
    month = rows["id"] % 12 + 1
    rows["month"] = [f"2026-{each:02}" for each in month]
    rows.loc[month >= 10, "income"] *= 0.6
    rows.loc[month >= 11, "late"] += 1
    rows.loc[month == 10, "usage"] = np.nan
    rows.loc[month == 12, "purpose"] = "study"
    report = loan_model.report(rows, period="month")
    page = read(report)
    expected = [
        ("income", "2026-10 to 2026-12", "lower"),
        ("late", "2026-11 and 2026-12", "higher"),
        ("usage", "2026-10", "more missing values"),
        ("purpose", "2026-12", "more often study"),
    ]
    shown = [row[:4] for row in cells(page, "What moved")]
    for name, when, direction in expected:
        assert [name, "alarm", when, direction] in shown
        for text in (page.inner_text("#summary"), str(report.findings.drift)):
            assert f"{name} ({direction} in {when})" in text
    statuses = {row[0]: row[1] for row in cells(page, "The score, and the features")}
    assert [name for name, status in statuses.items() if status == "stable"] == ["owner"]


def test_statements_stay_true_after_a_refit_on_a_window(read, tmp_path):
    rows = loans(2400, seed=7).assign(year=lambda frame: 2023 + frame["id"] // 800)
    rows.to_parquet(data := tmp_path / "loans.parquet")
    first = rnb_sql.fit(data, "bad", features=["income", "late"], test_where="year > 2023")
    assert first.evaluate(data, where="year = 2024").basis == "other"
    assert first.evaluate(data, where="year < 2025").basis == "same source"
    model = first.refit(data, where="year = 2024")
    text = read(model.report(data, where="year >= 2025", against=first)).inner_text("main")
    assert "flatter" not in text and "no other column was tried" not in text
    assert "fitted again from an earlier one" in text
