"""The keywords are explicit, and the results are the public classes."""

import inspect
import pickle

import pytest

import rnb_sql
from rnb_sql.scorecard.spec import Spec
from tests.people import FEATURES, people

ROWS = people(600)
VALIDATION = {"holdout", "folds", "test_where", "by"}


@pytest.fixture(scope="module")
def model():
    return rnb_sql.fit(ROWS, "y", id="id", features=FEATURES, threshold=0.5)


def keywords(function):
    return inspect.signature(function).parameters.keys() - {"data", "spec", "options"} - VALIDATION


def test_the_keywords_of_fit_and_compare_are_the_specs_keys():
    assert keywords(rnb_sql.fit) == set(Spec.__struct_fields__)
    only_in_fit = {"method", "base_rate", "rejects", "infer", "reject_odds", "segment"}
    only_in_fit |= {"outcome", "exposure", "time"}
    compared = keywords(rnb_sql.compare) - {"methods", "max_rows"}
    assert compared == keywords(rnb_sql.fit) - only_in_fit


def test_a_keyword_wins_over_the_spec_only_when_it_is_given():
    spec = {"target": "y", "features": FEATURES, "favourable": True, "non_negative": True}
    fitted = rnb_sql.fit(ROWS, spec=spec, non_negative=False).card.spec
    assert (fitted.favourable, fitted.non_negative) == (True, False)


@pytest.mark.parametrize("function", [rnb_sql.fit, rnb_sql.compare])
def test_a_misspelt_keyword_gets_a_suggestion(function):
    with pytest.raises(rnb_sql.RnbError, match="Did you mean 'protected'"):
        function(ROWS, "y", protcted=["race"])


RESULTS = {
    "Explanation": lambda model: model.explain(ROWS[:1]),
    "Evaluation": lambda model: model.evaluate(ROWS),
    "Comparison": lambda _: rnb_sql.compare(ROWS, "y", features=FEATURES, methods="naive"),
    "Audit": lambda model: model.audit(ROWS, "race"),
    "Mitigation": lambda model: model.mitigate(ROWS, "race", reweigh=True).mitigation,
    "Drift": lambda model: model.drift(ROWS),
    "Changes": lambda model: model.refit(ROWS).changes,
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_the_public_class_and_prints_as_text(model, name):
    result = RESULTS[name](model)
    assert type(result) is getattr(rnb_sql, name)
    assert "\n" in repr(result) and not repr(result).startswith(f"{name}(")
    assert str(pickle.loads(pickle.dumps(result))) == repr(result)


def test_an_explanations_json_leaves_out_the_model(rnb, model, tmp_path):
    model.save(tmp_path / "model.json")
    ROWS[:1].to_csv(tmp_path / "row.csv", index=False)
    printed = rnb.json("explain", tmp_path / "model.json", tmp_path / "row.csv")
    assert "score" in printed and not {"card", "_card"} & set(printed)


def test_an_error_names_the_keyword_in_python_and_the_flag_at_the_command_line(rnb):
    printed = rnb.error("fit", "rows.csv", "--target", "y", "--test-where", " ", "-o", "model.json")
    assert "--test-where is empty" in printed
    with pytest.raises(rnb_sql.RnbError, match=r"^test_where= is empty"):
        rnb_sql.fit("rows.csv", "y", test_where=" ")


def test_derived_columns_keep_the_index_of_the_rows_that_a_filter_keeps():
    rows = ROWS.assign(number=ROWS["id"] % 7 + 10 * ROWS["y"] * (ROWS["id"] % 2))
    rows.index = rows.index[::-1]
    model = rnb_sql.fit(rows, "y", derived={"half": "number / 2"}, features=["half"])
    found = model.derived_columns(rows, where="id >= 300")
    assert found["half"].to_dict() == (rows["number"] / 2)[rows["id"] >= 300].to_dict()


def test_a_report_finds_a_row_by_a_key_as_it_is_written(model, tmp_path):
    rows = ROWS.assign(code=[f"4.{number}" for number in range(len(ROWS))])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model.report(
        tmp_path / "rows.csv", tmp_path / "report.html", id="code", row="4.170"
    )  # not 4.17
    assert "4.170" in (tmp_path / "report.html").read_text("utf-8")


def test_a_frames_columns_serve_as_a_list_of_names(model):
    names = ROWS[["y"]].columns
    assert model.to_sql("people", keep=names) == model.to_sql("people", keep=["y"])
    fitted = rnb_sql.fit(ROWS, "y", features=FEATURES, by=names, holdout=0.3)
    assert fitted.validation.by == ("y",)
