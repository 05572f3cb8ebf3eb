"""The workbench in a browser: what it shows is what a fit with its spec has."""

import json
import re
import tomllib
from datetime import date
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError
from tests.report.conftest import MARKUP
from tests.tables import outcomes

AWKWARD = 'a "b".c\\</script>'
VALUES = [*MARKUP, "tab\there\x7f", "قرض", "__proto__"]
# Each column that is kept, with its table: the values or the label of each bin, then its cells
READ_TABLES = """() => {
  const tables = [], count = document.querySelectorAll("#columns li").length;
  for (let at = 0; at < count; at++) {
    document.querySelectorAll("#columns button")[at].click();
    if (!document.querySelectorAll("#columns input")[at].checked) continue;
    const texts = (parent, selector) =>
      [...parent.querySelectorAll(selector)].map(each => each.textContent);
    tables.push([
      document.getElementById("name").textContent,
      [...document.querySelectorAll("#bins tbody tr")].map(
        row => [texts(row, ".label"), texts(row, "td")]),
    ]);
  }
  return tables;
}"""
STARTING_SPEC = """
target = "bad"
id = "id"
weight = "w"
protected = ["sex"]
threshold = 0.25
exclude = ["note*"]

[scale]
points_to_double = 20
base_score = 600
base_odds = 50.0

[columns.OPENED]
reason = "Account\\ttoo new"

[columns.grade]
order = ["A", "B", "C", "D", "E"]

[columns.town]
reason = 'Where "you" live'

[[rules]]
name = "policy"
action = "override"
to = 1
when = [{ column = "income", below = 1e3 }]
"""


def applicants(size):
    rng = np.random.default_rng(3)
    income, usage = rng.lognormal(10, 0.5, size).round(2), rng.random(size)
    value, grade, days = (rng.integers(top, size=size) for top in (len(VALUES), 5, 700))
    place, town = rng.integers(70, size=size), rng.integers(4, size=size)
    risk = 2 * usage - np.log(income / 22_000) + value / 8 + grade / 4 - days / 700
    bad = outcomes(rng, risk + place % 2 + town / 3 - 4)
    ids = np.arange(size)
    return pd.DataFrame(
        {
            "id": ids,
            "bad": bad,
            "w": rng.choice([0.5, 1.25, 3], size),
            "sex": rng.choice(["f", "m"], size),
            "month": rng.choice([f"2024-0{month}" for month in range(1, 7)], size),
            "income": np.select([ids % 17 == 0, ids % 13 == 0], [np.nan, -9], income),
            "usage": [f"{100 * each:.1f}%" for each in usage],
            "opened": (pd.Timestamp("2022-01-01") + pd.to_timedelta(days, unit="D")).date,
            AWKWARD: np.where(ids % 19 == 0, None, np.array(VALUES, dtype=object)[value]),
            "grade": np.array(list("ABCDE"))[grade],
            "town": np.where(ids < 3, "Tristan", np.array(["n", "e", "s", "w"])[town]),
            "__proto__": np.where(ids < 4, "Pitcairn", np.where(usage > 0.6, "02134", "x")),
            "place": [f"P{each}" for each in place],
            "owner": income * rng.random(size) > 12_000,
            "copy": np.array(list("abcde"))[grade],
            "recovered": bad * rng.integers(100, 900, size),
            "notes": rng.random(size),
        }
    )


def explored(open_page, folder, rows, width=1280, **options):
    found = rnb_sql.explore(rows, output=folder / "bins.html", **options)
    return found, open_page((folder / "bins.html").read_text(encoding="utf-8"), width)


def choose(page, name):
    page.locator("#columns button").filter(has=page.get_by_text(name, exact=True)).click()


def press(page, name):
    page.locator("#column").get_by_role("button", name=name, exact=True).click()


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / "saved.toml")
    return folder / "saved.toml"


def reopen(page, text):
    page.evaluate("document.getElementById('status').replaceChildren()")
    page.set_input_files("#file", {"name": "a.toml", "mimeType": "", "buffer": text.encode()})
    return page.wait_for_selector("#status:not(:empty)").inner_text()


def number(text):
    return float(re.sub("[,%×]", "", text).replace("−", "-"))


def assert_fit_has_the_bins_shown(page, model, total=lambda level: level.positives, place=2):
    """`place` is that of the outcome's total among a row's cells."""
    shown = dict(page.evaluate(READ_TABLES))
    assert {feature.binnings[0].column for feature in model.card.features} == shown.keys()
    for feature in model.card.features:
        binning = feature.binnings[0]
        rows = {frozenset(labels): cells for labels, cells in shown[binning.column]}
        names = [frozenset([label]) for label in feature.labels()]
        if binning.cuts is None:
            names[: len(binning.groups)] = map(frozenset, binning.groups)
        everyone = sum(level.rows for level in feature.levels) + feature.rare_rows
        for name, level in zip(names, feature.levels):
            cells = rows.pop(name)
            assert number(cells[place]) == pytest.approx(total(level), abs=0.5001)
            assert number(cells[1]) == pytest.approx(100 * level.rows / everyone, abs=0.05001)
            assert model.card.spec.weight or number(cells[0]) == pytest.approx(level.rows)
        assert rows.keys() == ({frozenset(["(rare values)"])} if feature.rare_rows else set())
    return shown


def test_edits_are_saved_fitted_and_reopened(open_page, tmp_path):
    rows = applicants(4000)
    (tmp_path / "start.toml").write_text(STARTING_SPEC)
    found, page = explored(open_page, tmp_path, rows, spec=tmp_path / "start.toml", period="month")
    assert not re.search("Tristan|Pitcairn", page.content())
    assert page.locator("#injected").count() == 0

    choose(page, "income")
    assert page.inner_text("#bins tfoot td:nth-last-child(2)") == (
        f"{found['income'].unshrunk_information_value:.3f}"
    )
    press(page, "Remove all cuts")
    page.locator(".surface").click(position={"x": 200, "y": 100})
    page.locator(".surface").click(position={"x": 500, "y": 100})
    first = page.get_by_role("slider").first
    was_at = int(first.get_attribute("aria-valuenow"))
    first.locator(".grip").drag_to(page.locator(".surface"), target_position={"x": 90, "y": 99})
    dragged_to = int(first.get_attribute("aria-valuenow"))
    page.keyboard.press("ArrowRight")
    assert int(first.get_attribute("aria-valuenow")) == dragged_to + 1 < was_at
    press(page, "Split bin 2")
    page.get_by_role("slider").last.press("Delete")
    page.keyboard.press("Control+z")
    page.get_by_role("slider").last.locator(".grip").dblclick()
    assert page.get_by_role("slider").count() == 2

    choose(page, "usage")
    page.get_by_label("New cut").fill("33.333")
    page.keyboard.press("Enter")
    assert "No fine bin ends at 33.333" in page.inner_text("#status")
    choose(page, "opened")
    press(page, "Split bin 1")
    choose(page, AWKWARD)
    for value in (VALUES[0], "__proto__", "(missing)"):
        press(page, value)
    press(page, "Group")
    page.get_by_role("button", name="قرض").drag_to(page.get_by_role("button", name="$x$"))
    choose(page, "grade")
    for name in ("B", "D", "Group"):
        press(page, name)
    page.get_by_label("Keep owner").uncheck()
    page.get_by_label("Keep recovered").check()

    path = saved(page, tmp_path)
    model = rnb_sql.fit(rows, spec=path)
    shown = assert_fit_has_the_bins_shown(page, model)
    groups = [set(labels) for labels, _ in shown[AWKWARD] + shown["grade"] if len(labels) > 1]
    assert sorted(groups, key=min) == sorted(
        [{VALUES[0], "__proto__", "(missing)"}, {"قرض", "$x$"}, {"B", "C", "D"}], key=min
    )
    assert ["-9"] in [labels for labels, _ in shown["income"]]
    assert "owner" not in shown and "recovered" in shown
    assert not re.search("Tristan|Pitcairn", repr(model.card))

    before, after = tomllib.loads(STARTING_SPEC), tomllib.loads(path.read_text(encoding="utf-8"))
    for key in before.keys() - {"columns", "exclude"}:
        assert after[key] == before[key]
    assert {"note*", "owner", "copy"} <= set(after["exclude"])
    for name, section in before["columns"].items():
        assert section.items() <= after["columns"][name].items()
    assert isinstance(after["columns"]["OPENED"]["cuts"][0], date)

    text = path.read_text(encoding="utf-8")
    page.reload()
    assert reopen(page, text) == "Opened a.toml."
    assert dict(page.evaluate(READ_TABLES)) == shown
    assert tomllib.loads(saved(page, tmp_path).read_text(encoding="utf-8")) == after
    _, again = explored(open_page, tmp_path, rows, spec=path)
    assert dict(again.evaluate(READ_TABLES)) == shown


def test_a_large_table_and_a_spec_that_the_page_cannot_count(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr("rnb_sql.fitting.sampler.MAX_ROWS", 2000)
    monkeypatch.setattr("rnb_sql.fitting.sampler._MIN_ROWS", 2000)
    # The oracle for the PSI counts every row, so the page must too.
    monkeypatch.setattr(
        "rnb_sql.exploration.workbench.bench.without_small_cells", lambda sums, _: sums
    )
    rows = applicants(8000)[["bad", "month", "income", "town", "place"]]
    found, page = explored(open_page, tmp_path, rows, 390, target="bad", period="month")
    assert found.sampled_rows and page.evaluate("document.documentElement.scrollWidth") == 390

    for text, refusal in {
        'weight = "w"': "another weight",
        "[columns.income]\ncuts = [1,": "line 2",
        '[columns.income]\ncuts = "1"': "list of numbers",
        '[derived]\nIncome = "2 * debt"': "derives Income in another way",
        '# From an old Mac\rweight = "w"': "bare carriage return",
    }.items():
        assert refusal in reopen(page, text)
    spec = '[columns."inc*"]\ncuts = [20000.125]\n[columns.town]\ngroups = [["n", "Tristan"]]'
    assert "cannot count its bins for income, town" in reopen(page, spec)
    assert "20000.125" in page.inner_text("#remarks") and page.locator("#bins td").count() == 0
    model = rnb_sql.fit(rows, spec=saved(page, tmp_path))
    assert model.card.binnings()["income"].cuts == (20000.125,)

    for name in ("town", "income"):
        choose(page, name)
        press(page, "Use the nearest bins instead")
    model = rnb_sql.fit(rows, spec=saved(page, tmp_path))
    assert_fit_has_the_bins_shown(page, model)

    choose(page, "income")
    (cut,) = model.card.binnings()["income"].cuts
    bins = np.select([rows.income.isna(), rows.income == -9, rows.income < cut], [0, 1, 2], 3)
    table = pd.crosstab(rows.month, bins)
    own, others = (part.div(part.sum(axis=1), axis=0) for part in (table, table.sum() - table))
    psi = map(number, page.locator("#periods tbody tr:last-child td").all_inner_texts())
    np.testing.assert_allclose(
        list(psi), ((own - others) * np.log(own / others)).sum(axis=1), atol=6e-4
    )


def test_a_section_for_recourse_lets_in_no_leak_and_no_rare_value(open_page, tmp_path):
    rows = applicants(1500)[["bad", "income", "opened", "town", "recovered"]]
    _, page = explored(open_page, tmp_path, rows, target="bad")
    reopen(page, '[columns.recovered]\nchange = "down"\n[columns.town]\nchange = "any"')
    model = rnb_sql.fit(rows, spec=saved(page, tmp_path))
    assert "recovered" not in model.card.binnings() and "Tristan" not in repr(model.card)
    assert reopen(page, '[columns.opened]\ncuts = ["2023-01-01"]').startswith("Opened")


def test_the_page_reads_damaged_toml_as_python_does_or_refuses_it(open_page):
    rng = np.random.default_rng(0)
    slips = [*"\"'\\\n\r#.,[]{}=_0e+- ", '"""', "'''", "\\u00e9", "\\ud800", "0b2", ""]
    texts = []
    for place in rng.integers(len(STARTING_SPEC), size=2000):
        texts.append(STARTING_SPEC[:place] + rng.choice(slips) + STARTING_SPEC[place + 1 :])
    folder = files("rnb_sql.report.web.workbench")
    scripts = [(folder / f"toml_{name}.js").read_text("utf-8") for name in ("reader", "writer")]
    rewrite = """
      return texts.map(text => {
        try { return writeToml(readToml(text), "A copy"); }
        catch (error) { if (error instanceof SpecError) return null; throw error; }
      });"""
    page = open_page("<p>Nothing</p>", 1280)
    copies = page.evaluate("texts => {" + "".join(scripts) + rewrite + "}", texts)
    for text, copy in zip(texts, copies, strict=True):
        try:
            expected = tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            # The page also takes what TOML 1.1 allows, such as a line end in an inline table.
            assert copy is None or tomllib.loads(copy), text
        else:
            assert tomllib.loads(copy) == expected, text


@pytest.mark.parametrize(
    "options", [{"outcome": "count", "exposure": "w"}, {"outcome": "time", "time": "seen"}]
)
def test_counts_and_times_are_banded_too(open_page, tmp_path, options):
    rows = applicants(1500).assign(seen=lambda rows: 1 + rows.id % 3)
    options = {"target": "bad", "features": ["income", "town"], "period": "month", **options}
    found, page = explored(open_page, tmp_path, rows, **options)
    assert page.inner_text("#tiles dd") == f"{found.columns[0].unshrunk_deviance_explained:.2%}"
    choose(page, "income")
    press(page, "Split bin 1")
    model = rnb_sql.fit(rows, spec=saved(page, tmp_path))
    assert_fit_has_the_bins_shown(page, model, lambda level: level.exposure)
    assert_fit_has_the_bins_shown(page, model, lambda level: level.total, place=3)


def counts_in(path):
    return json.loads(re.search('id="counts">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def test_no_small_cell_is_held_or_follows_by_subtraction(tmp_path):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"debt": rng.pareto(0.7, 150).round(), "kids": rng.poisson(1, 150)})
    rows = people.loc[people.index.repeat(4)].rename_axis("id").reset_index()
    rows = rows.assign(bad=outcomes(rng, rows.kids - 1.5), month=rng.integers(3, size=600))
    rnb_sql.explore(rows, "bad", id="id", period="month", output=tmp_path / "bins.html")
    columns = {each["name"]: each for each in counts_in(tmp_path / "bins.html")["columns"]}
    for name in ("debt", "kids"):
        edges = [float(edge["toml"]) for edge in columns[name]["edges"]]
        assert np.bincount(np.searchsorted(edges, people[name], side="right")).min() >= 5
    cells = [cell for column in columns.values() for cell in column["cells"]]
    by_period = np.array([[sums[0] for sums in cell["by_period"]] for cell in cells])
    withheld = np.array([cell["sums"][0] for cell in cells]) - by_period.sum(axis=1)
    assert by_period[by_period > 0].min() >= 20 and withheld[withheld > 0].min() >= 20


def test_a_wide_and_many_valued_table_gives_a_bounded_page(tmp_path, monkeypatch):
    monkeypatch.setattr("rnb_sql.exploration.workbench.bench.MAX_COLUMNS", 3)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(6000, 6))).add_prefix("x")
    shop = rng.integers(400, size=6000)
    rows = rows.assign(shop=[f"S{each}" for each in shop], bad=outcomes(rng, shop % 3 + rows.x4))
    rnb_sql.explore(rows, "bad", output=tmp_path / "bins.html")
    columns = {each["name"]: each for each in counts_in(tmp_path / "bins.html")["columns"]}
    assert len(columns) == 3 and "x4" in columns and len(columns["shop"]["cells"]) <= 18
    assert "4 not on this page" in (tmp_path / "bins.html").read_text(encoding="utf-8")


def test_refusals_come_before_the_data_is_read():
    with pytest.raises(RnbError, match=r"end the name of bins\.toml with \.html"):
        rnb_sql.explore("absent.csv", "bad", output="bins.toml")
    with pytest.raises(RnbError, match="an outcome with classes has several"):
        rnb_sql.explore("absent.csv", "job", outcome="classes", output="bins.html")
