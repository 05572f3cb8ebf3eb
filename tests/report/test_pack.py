"""The validator's pack, on one report whose names are as awkward as names get."""

import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import rnb_sql
from tests.report.test_findings import cells
from tests.tables import loans

LONG = "months_since_the_most_recent_delinquency_on_any_revolving_account_held_elsewhere"
INCOME = "الدخل الشهري"
REGIONS = ["المنطقة الشرقية", "منطقة مكة المكرمة", "Yorkshire and the Humber " * 4, "W" * 60]
BRANCHES = [f"b{number}" for number in range(130)]
SAMPLES = {"Development": "id < 2000", "Hold-out": "id >= 2000 AND id < 3000", "خارج": "id >= 3000"}
ABOUT = """# Purpose
<script>alert(1)</script><b id=injected>b</b> [go](javascript:alert(1)) ![x](x.png) {{ 7 * 7 }}

| Role | Name |
|---|---|
| Owner | **Zoë** |
"""


@pytest.fixture(scope="module")
def pack(rnb, tmp_path_factory):
    """The rows, the model, and the page that the command writes."""
    folder, rng = tmp_path_factory.mktemp("pack"), np.random.default_rng(0)
    rows = loans(4000, seed=8).rename(columns={"late": LONG, "income": INCOME})
    rows["region"] = rng.choice(REGIONS, 4000)
    rows["branch"] = rng.choice(BRANCHES, 4000)
    rows["old"] = rows["usage"].fillna(0.5)
    rows["w"] = rng.choice([1.0, 4.0], 4000)
    rows["batch"] = rows["id"] // 1000
    rows.loc[rows["id"] >= 3000, INCOME] *= 0.5
    rows.to_parquet(data := folder / "loans.parquet")
    model = rnb_sql.fit(
        data,
        "bad",
        where=SAMPLES["Development"],
        weight="w",
        features=[INCOME, LONG, "usage", "branch"],
        columns={"branch": {"groups": [*([name] for name in BRANCHES[:124]), BRANCHES[124:]]}},
    ).policy(data, where=SAMPLES["Development"], approve=0.7, grades=4)
    model.save(folder / "model.json")
    (folder / "about.md").write_text(ABOUT, encoding="utf-8-sig")
    arguments = [folder / "model.json", data, "-o", folder / "pack.html", "--allow-mismatch"]
    arguments += ["--about", folder / "about.md", "--against-score", "old"]
    arguments += ["--group", "region", "--period", "batch"]
    arguments += [f"--sample={name}={condition}" for name, condition in SAMPLES.items()]
    rnb("report", *arguments)
    return rows, model, (folder / "pack.html").read_text(encoding="utf-8")


def number(text):
    return float(text.replace("−", "-").replace(",", "").rstrip("%"))


def test_the_figures_are_those_of_pandas(open_page, pack):
    rows, model, html = pack
    page, scores = open_page(html), model.score(rows, allow_mismatch=True)
    parts = [rows.query(condition.replace("AND", "and")) for condition in SAMPLES.values()]
    side_by_side = {row[0]: row[1:] for row in cells(page, "Side by side")}
    assert side_by_side["Training rows"] == ["yes", "none known", "none known"]
    for part, shown in zip(parts, side_by_side["AUC"], strict=True):
        auc = roc_auc_score(part["bad"], scores["probability"][part.index], sample_weight=part["w"])
        assert number(shown) == pytest.approx(auc, abs=6e-4)

    matrix = cells(page, "Correlations of points")
    points = scores[[f"points_{row[0].partition('. ')[2]}" for row in matrix]]
    covariance = np.cov(points.T, aweights=rows["w"])
    expected = covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))
    shown = [number(cell) for row in matrix for cell in row[1:] if cell]
    np.testing.assert_allclose(shown, expected[np.tril_indices(4, -1)], atol=0.0051)

    held_out = parts[1].assign(grade=scores["grade"])
    for grade, _, _, rate, *_ in cells(page, "Back-test: Hold-out"):
        graded = held_out[held_out["grade"] == grade]
        assert rate == f"{np.average(graded['bad'], weights=graded['w']):.2%}"

    first = parts[0]
    old_auc = roc_auc_score(first["bad"], first["old"], sample_weight=first["w"])
    assert cells(page, "Against old")[0][2] == f"{old_auc:.4f}"
    both, swap_in, _ = (number(row[1]) for row in cells(page, "The swap set"))
    assert both + swap_in == pytest.approx(first["w"][scores["decision"] == 0].sum(), abs=1)

    (in_use,) = [row for row in cells(page, "Selecting above") if "(in use)" in row[0]]
    assert in_use[2] == f"{np.average(scores['decision'], weights=rows['w']):.1%}"

    about = page.locator("#about")
    assert ABOUT.splitlines()[1] in about.inner_text()
    assert about.locator("a, img, script, #injected").count() == 0
    assert about.locator("h3, td strong").all_inner_texts() == ["Purpose", "Zoë"]


IS_COVERED = """() => {
  const focused = document.activeElement, box = focused.getBoundingClientRect();
  if (focused === document.body || box.height > innerHeight / 2) return null;
  const top = document.elementFromPoint(box.left + 5, Math.max(box.top, 0) + 5);
  return focused.contains(top) || top.contains(focused) ? null : focused.outerHTML.slice(0, 80);
}"""
SPILLING = """selector => [...document.querySelectorAll(selector)].filter(each => {
  const box = each.getBoundingClientRect(), frame = each.closest("svg")?.getBoundingClientRect();
  const [left, right] = frame ? [frame.left - 4, frame.right + 4] : [0, innerWidth + 1];
  return box.left < left || box.right > right;
}).map(each => each.textContent.slice(0, 60))"""


def test_it_reads_on_a_phone_and_by_keyboard(open_page, pack):
    page = open_page(pack[2], width=390)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(SPILLING, "nav a, svg text") == []
    table = page.get_by_role("region", name="Each group")
    table.evaluate("table => table.scrollLeft = table.scrollWidth")
    assert table.evaluate("table => table.scrollLeft") > 0
    assert table.locator("tbody th").first.bounding_box()["x"] >= 0

    assert page.locator("#weights td small:visible").count() == 8
    branch = page.locator(".card", has_text="The other 25 levels")
    for fold in branch.locator("summary").all():
        fold.press("Enter")
    assert set(re.findall(r"\bb\d+", branch.inner_text())) == set(BRANCHES)

    # Backwards, since that is when the window scrolls a control up to the bars at its top.
    for width in (390, 900):
        page.set_viewport_size({"width": width, "height": 600})
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        page.locator("#correlations .scroll").focus()
        while not page.evaluate("document.activeElement.closest('nav')"):
            page.keyboard.press("Shift+Tab")
            assert page.evaluate(IS_COVERED) is None


def test_it_reads_in_the_dark_and_on_paper(open_page, pack):
    page = open_page(pack[2])

    def brightness(selector, part):
        colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{part}")
        return np.mean([int(each) for each in colour[4:-1].split(",")])

    page.emulate_media(color_scheme="dark")
    assert max(brightness("body", "backgroundColor"), brightness("svg path", "fill")) < 40
    assert min(brightness("body", "color"), brightness("svg text", "fill")) > 150

    # The number of rows that follows an Arabic name is drawn after it, and not before.
    title = page.locator("#fairness svg text", has_text=REGIONS[0]).first
    name, count = (
        title.evaluate("(text, at) => text.getExtentOfChar(text.textContent.search(at)).x", at)
        for at in ("ا", r"\d")
    )
    assert name < count
    assert page.locator("#summary bdi", has_text=INCOME).count() > 0

    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert brightness("body", "backgroundColor") == 255
    assert page.evaluate(SPILLING, "table") == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--sample", "id>=3"], 2, "NAME=SQL"),
        (["--sample", "id=3"], 1, "reads no column"),
        (["--sample", "a=id<0"], 1, "'a' is empty"),
        (["--sample", "a=nothing>0"], 1, "'a' is not a valid condition"),
        (["--sample", "a=id>0", "--sample", "a=id>1"], 2, "two samples are named 'a'"),
        (["--about", "absent.md"], 1, "Cannot read absent.md"),
    ],
)
def test_a_bad_request_is_refused(rnb, loan_model, tmp_path, arguments, status, message):
    loan_model.save(model := tmp_path / "model.json")
    loans(50).to_parquet(data := tmp_path / "loans.parquet")
    with_output = [*arguments, "-o", tmp_path / "report.html"]
    assert message in rnb("report", model, data, *with_output, status=status).output
    assert not (tmp_path / "report.html").exists()
