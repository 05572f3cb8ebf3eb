"""The manual's examples run, and it covers every command and flag."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import rnb_sql
from rnb_sql.cli.main import main
from rnb_sql.scorecard.spec import ColumnSpec, ScaleSpec, Spec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.S | re.M)


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def run(script):
        done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_readme_and_the_bi_queries(run):
    _make, shell = blocks("README.md", "sh")
    (shown,) = blocks("README.md", "text")
    assert set(shown.splitlines()) <= set(run(shell).splitlines())
    (python,) = blocks("README.md", "python")
    exec(python, {})
    with duckdb.connect("bank.duckdb") as connection:
        for block in (*blocks("README.md", "sql"), *blocks("docs/views.md", "sql")):
            assert all(
                connection.execute(query).fetchall()
                for query in connection.extract_statements(block)
            )


def test_the_tutorial_and_the_pages_that_build_on_it(run):
    for block in blocks("docs/tutorial.md", "sh"):
        run(block)
    assert "Late payments" in Path("risk.sql").read_text() and Path("report.html").stat().st_size
    exec(blocks("docs/python.md", "python")[0], {})
    Path("example.toml").write_text(blocks("docs/spec.md", "toml")[0])
    assert rnb_sql.fit("loans.csv", spec="example.toml").card.scale.whole_points


def test_the_page_of_other_outcomes(run):
    printed = run("".join(blocks("docs/outcomes.md", "sh")))
    assert "Multiplier" in printed and "Concordance" in printed
    premiums, book = (duckdb.read_csv(name).df() for name in ("premiums.csv", "motor.csv"))
    assert premiums.prediction.sum() == pytest.approx(book.cost.sum(), rel=1e-5)
    exec("".join(blocks("docs/outcomes.md", "python")), rating := {})
    assert rating["premium"] @ book.years == pytest.approx(book.cost.sum(), rel=0.02)
    relativities = rating["table"].set_index(["feature", "level"]).relativity
    assert relativities["area", "city"] == pytest.approx(1.42, rel=0.1)


def test_the_worked_project(run):
    script = page("examples/project.sh")
    commands = [line for line in script.splitlines() if line.startswith(("rnb", "python"))]
    assert "".join(blocks("docs/project.md", "sh")).splitlines() == commands
    assert blocks("docs/project.md", "toml") == [page("examples/project.toml")]
    printed = run(script)
    assert "do not clearly beat a single card" in printed
    assert re.findall(r"^Gate: (\w+)", printed, re.M) == ["fail", "pass"]
    final = rnb_sql.load("final.json")
    assert rnb_sql.import_card("final.xlsx").version == final.version
    scores = final.score("recent.parquet")
    assert scores.decision.mean() == pytest.approx(0.2, abs=0.02)
    assert scores.score.between(300, 850).all() and scores.grade.nunique() == 6


@pytest.mark.parametrize("name", main.commands)
def test_every_command_and_flag_is_documented(name):
    assert f"`rnb {name} " in page("docs/commands.md")
    manual = "\n".join(path.read_text() for path in PAGES)
    flags = [
        flag
        for parameter in main.commands[name].params
        for flag in parameter.opts
        if flag.startswith("--")
    ]
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []


def test_every_spec_key_and_python_name_is_documented():
    keys = [key for record in (Spec, ColumnSpec, ScaleSpec) for key in record.__struct_fields__]
    assert [key for key in keys if f"`{key}`" not in page("docs/spec.md")] == []
    manual = "\n".join(path.read_text() for path in PAGES)
    assert [
        name
        for name in dir(rnb_sql.Model)
        if name[0] != "_" and not re.search(rf"[`.]{name}\b", manual)
    ] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ], anchor
    assert path.name == "README.md" or f"docs/{path.name}" in page("README.md")


def test_the_help_lists_every_command_under_a_stage(rnb):
    stages = rnb("--help").stdout.split("Build a card:")[1]
    assert sorted(re.findall(r"^  (\w+)  ", stages, re.MULTILINE)) == sorted(main.commands)
