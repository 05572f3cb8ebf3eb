"""The report on classes, counts, amounts and times to event, against pandas and the commands."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.report.concerns import checks
from tests.fitting.test_other_outcomes import FEATURES, population
from tests.report.conftest import MARKUP

OPTIONS = {
    "poisson": {"outcome": "count", "exposure": "years"},
    "normal": {"outcome": "amount"},
    "kind": {"outcome": "classes"},
    "event": {"outcome": "time", "time": "year"},
}
# Each table's cells by its heading
TABLES = """() => Object.fromEntries([...document.querySelectorAll(".titled, .card")].map(part => [
  part.querySelector("h3").textContent,
  [...part.querySelector("table").rows].map(row => [...row.cells].map(cell => cell.textContent)),
]))"""


def people(seed):
    """With classes and groups whose names would be markup, and a group of five."""
    rows = population(4_000, seed)
    rows["poisson"] = np.random.default_rng(seed).poisson(rows.years * (1 + (rows.a == "v3")))
    rows["kind"] = rows.kind.map(dict(zip("xyz", MARKUP)))
    rows["side"] = np.where(rows.index < 5, "few", np.where(rows.a == "v3", MARKUP[0], "rest"))
    return rows.assign(half=rows.index % 2)


TRAINING, NEW = people(0), people(1)


@cache
def model_of(target, features=tuple(FEATURES)):
    return rnb_sql.fit(TRAINING, target, features=features, **OPTIONS[target])


def verdicts(target, rows, **options):
    found = checks(model_of(target).report(rows, **options).findings)
    return {check.topic: check.verdict for check in found}


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


def column(table, heading):
    header, *rows = table
    return [number(row[header.index(heading) - len(header)]) for row in rows]


@pytest.mark.parametrize("target", OPTIONS)
def test_the_page_fits_a_phone_and_has_the_figures_of_the_commands(open_page, target):
    model, incumbent = model_of(target), model_of(target, ("b",))
    report = model.report(NEW, group="side", period="half", against=incumbent)
    page = open_page(report.html, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert not page.locator("#injected").count()
    assert "Too small to judge: few" in page.inner_text("#disparity")
    assert "predicts better than" in page.inner_text("#summary")

    tables, printed = page.evaluate(TABLES), repr(model.audit(NEW, "side"))
    assert [row[0] for row in tables["Each group"]].count("few *") == 1
    for row in tables["Each group"][1:]:
        assert " ".join(row[1:]).replace("−", "-").replace("–", "-") in " ".join(printed.split())
    scores, by_level = model.score(NEW), TRAINING.groupby("a")
    if target == "poisson":
        assert column(tables["a"], "Exposure") == pytest.approx(by_level.years.sum(), abs=0.5)
        assert column(tables["a"], "Multiplier")[3] == pytest.approx(1.6, abs=0.1)
    elif target == "normal":
        means = column(tables["a"], "Observed mean")
        assert means == pytest.approx(by_level.normal.mean(), rel=1e-3)
        assert "lorenz" not in report.findings.chart_makers
    elif target == "kind":
        header, *rows = tables["The confusion matrix: actual classes, by the predicted ones"]
        crossed = pd.crosstab(NEW.kind, scores.predicted)
        crossed = crossed.reindex(index=header[1:], columns=header[1:], fill_value=0)
        assert [list(map(number, row[1:])) for row in rows] == crossed.to_numpy().tolist()
        shown = np.array([column(tables["a"], name) for name in header[1:]])
        points = scores.points_a.to_numpy()
        places = scores.predicted.map(header[1:].index), NEW.a.str[1].astype(int)
        assert shown[places] == pytest.approx(points, abs=0.051)
    else:
        hazards = [(NEW.event & (NEW.year == j)).sum() / (NEW.year >= j).sum() for j in (1, 2, 3)]
        kaplan_meier = 1 - np.cumprod(1 - np.array(hazards))
        shown = column(tables["Calibration by period"], "Observed so far")
        assert shown == pytest.approx(kaplan_meier, abs=1e-4)


@pytest.mark.parametrize("target", OPTIONS)
def test_the_summary_says_whether_to_worry(target):
    found = verdicts(target, NEW, group="c" if target == "event" else "side")
    assert (found["Accuracy"], found["Calibration"], found["Fairness"]) == ("fine", "fine", "check")
    outcome = [target, "year"] + ["years"] * (target == "poisson")
    shuffled = NEW.assign(**NEW[outcome].sample(frac=1, random_state=0).reset_index(drop=True))
    found = verdicts(target, shuffled, group="half")
    assert (found["Accuracy"], found["Fairness"]) == ("concern", "fine")
    assert verdicts(target, NEW.drop(columns=target), group="half")["Accuracy"] == "not measured"


def test_samples_show_training_rows_and_a_missed_level():
    later = NEW.assign(poisson=NEW.poisson + (NEW.index % 4 == 0))
    rows = pd.concat([TRAINING.assign(half=0), later.assign(half=1)], ignore_index=True)
    report = model_of("poisson").report(rows, sample={"then": "half = 0", "now": "half = 1"})
    (check,) = (each for each in checks(report.findings) if each.topic == "Calibration")
    assert check.verdict in ("check", "concern") and check.text.startswith("now:")
    assert f"{later.poisson.sum() / later.years.sum():.4g}" in report.html


def test_the_lorenz_curve_is_that_of_the_rows():
    model = model_of("poisson")
    curve = model.report(NEW).charts["lorenz"].axes[0].lines[0].get_xydata()
    totals = NEW.groupby(model.score(NEW).rate)[["years", "poisson"]].sum().cumsum()
    exposure, claims = (np.append(0, totals[name] / totals[name].max()) for name in totals)
    assert curve[:, 1] == pytest.approx(np.interp(curve[:, 0], exposure, claims), abs=1e-6)


@pytest.mark.parametrize("target", OPTIONS)
def test_the_model_shows_itself_in_a_notebook(target):
    model = model_of(target)
    heading = {"poisson": "Multiplier", "normal": "Observed mean", "event": "Baseline hazard"}
    html = model._repr_html_()
    assert heading.get(target, "Initial score") in html and "<b id=injected>" not in html
    assert "v3" in model.chart("a").svg()


@pytest.mark.parametrize(
    "options",
    [{"threshold": 0.5}, {"compare": True}, {"mitigate": True, "group": "side"}],
    ids=lambda options: next(iter(options)),
)
def test_what_rests_on_a_decision_is_refused(options):
    with pytest.raises(RnbError, match=f"{next(iter(options))}.* this one predicts a count"):
        model_of("poisson").report(NEW, **options)


def test_a_derived_column_is_shown_with_its_expression(open_page, tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('[derived]\nmonths = "years * 12"\n')
    model = rnb_sql.fit(TRAINING, "poisson", outcome="count", features=["months"], spec=spec)
    page = open_page(model.report().html)
    for section in ("#levels", "#making"):
        assert "months is years * 12" in page.inner_text(section)
