"""Our PMML against two independent evaluators, and other tools' PMML against our scores."""

import json
import operator
import os
import re
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnb_sql
from rnb_sql import RnbError

pytestmark = pytest.mark.xdist_group("pmml")
SCALE = {"points_to_double": 20, "base_score": 60, "base_odds": 5}
REASONS = [f"reason_{rank}" for rank in range(1, 5)]


def plain(value):
    if pd.isna(value):
        return None
    return value.isoformat() if hasattr(value, "isoformat") else value


def needs(module):
    if not os.environ.get("RNB_REQUIRE_ENGINES"):
        if shutil.which("java") is None:
            pytest.skip("PMML evaluators need Java")
        return pytest.importorskip(module)
    return __import__(module)


@pytest.fixture(scope="module")
def jpmml():
    module = needs("jpmml_evaluator")
    backend = module.make_backend("py4j")

    def evaluate(path, rows):
        evaluator = module.make_evaluator(str(path), backend=backend)
        cells = {name: pd.Series(texts(rows[name]), dtype=object) for name in rows}
        found = evaluator.evaluateAll(pd.DataFrame(cells))
        assert "errors" not in found, found["errors"].dropna().iloc[0]
        return found

    yield evaluate
    backend.destroyGateway()  # or Java outlives the tests


@pytest.fixture(scope="module")
def pypmml():
    module = needs("pypmml")

    def evaluate(path, rows):
        model = module.Model.fromFile(str(path))
        # As JSON, all the rows go to Java in one call.
        records = list(zip(*(texts(rows[name]) for name in model.inputNames)))
        table = json.dumps({"columns": model.inputNames, "data": records})
        found = model.predict(table.replace("Infinity", "1e999"))
        return pd.DataFrame(**json.loads(found))

    yield evaluate
    module.Model.close()


def texts(column):
    return [plain(value) for value in column]


@pytest.mark.parametrize("evaluator", ["jpmml", "pypmml"])
def test_an_evaluator_gives_our_scores_and_reasons(case, evaluator, request, tmp_path):
    model, _, rows = case
    model.save_card(tmp_path / "card.pmml")
    ours = model.score(rows, allow_mismatch=True)
    theirs = request.getfixturevalue(evaluator)(tmp_path / "card.pmml", rows)
    probability = "probability_2" if "probability" in model.card.binnings() else "probability"
    np.testing.assert_allclose(theirs["score"], ours["score"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(theirs[probability], ours["probability"], rtol=0, atol=1e-12)
    for name in ours.columns.intersection([*REASONS, "decision", "rule", "grade", "model_version"]):
        assert texts(theirs[name]) == texts(ours[name]), name
    assert ours["unseen"].any() and ours["reason_4"].isna().any() and ours["reason_4"].notna().any()
    assert "rule" not in ours or ours["rule"].nunique() == 3


SPACED = """feature,level,points
home,"{""own""}",1
home,"{"" rent"", ""let (out)""}",2
home,"{""let (out) ""}",3
home,(missing),4
phone,"{""Yes""}",10
phone,"{""No""}",20
zip,"{""007""}",100
zip,"{""12""}",200
"""


@pytest.mark.parametrize("evaluator", ["jpmml", "pypmml"])
def test_an_evaluator_ignores_spaces_and_takes_true_for_yes(evaluator, request, tmp_path):
    (card := tmp_path / "card.csv").write_text(SPACED)
    model = rnb_sql.import_card(card, **SCALE)
    model.save_card(tmp_path / "card.pmml")
    cases = [
        ("own  ", "Yes ", " 007", 111),
        (" own", "true", "7 ", 111),
        ("rent", "0", " 012.0 ", 222),
        ("let (out) ", "FALSE", "12", 223),
        (" let (out)", "1.0", "1 2", 12),
        ("   ", "yes", None, 4),
        ("own\t", "2", "", 0),
    ]
    rows = pd.DataFrame(cases, columns=["home", "phone", "zip", "wanted"])
    wanted = list(rows.pop("wanted"))
    assert list(model.score(rows, allow_mismatch=True)["score"]) == wanted
    assert list(request.getfixturevalue(evaluator)(tmp_path / "card.pmml", rows)["score"]) == wanted


def test_points_can_be_edited_in_our_pmml_and_nothing_else(credit, tmp_path):
    model, path = credit[0], tmp_path / "card.pmml"
    model.save_card(path)
    text, initial = path.read_text(), int(model.card.initial_score)
    path.write_text(text.replace(f'initialScore="{initial}"', f'initialScore="{initial + 5}"'))
    assert f"the initial score, from {initial} to {initial + 5}" in str(rnb_sql.import_card(path))
    path.write_text(text.replace('operator="lessThan"', 'operator="lessOrEqual"', 1))
    with pytest.raises(RnbError, match="more than its partialScore"):
        rnb_sql.import_card(path)


def simple(field, operator, value=None):
    given = "" if value is None else f' value="{value}"'
    return f'<SimplePredicate field="{field}" operator="{operator}"{given}/>'


def both(*predicates):
    return f'<CompoundPredicate booleanOperator="and">{"".join(predicates)}</CompoundPredicate>'


def characteristic(name, baseline, *attributes):
    body = "".join(f'<Attribute partialScore="{n}">{test}</Attribute>' for n, test in attributes)
    return (
        f'<Characteristic name="{name}" reasonCode="R {name}" baselineScore="{baseline}">'
        f"{body}</Characteristic>"
    )


AGE = characteristic(
    "age",
    11,
    (-1, simple("age", "isMissing")),
    (-3, simple("age", "lessOrEqual", 18)),
    (0, both(simple("age", "greaterOrEqual", 19), simple("age", "lessOrEqual", 29))),
    (18, simple("age", "greaterThan", 29)),
)
DEBT = characteristic(
    "debt",
    9.5,
    (7, simple("debt", "equal", -9)),
    (26, simple("debt", "lessOrEqual", 0)),
    (12, simple("debt", "lessThan", 0.7)),
    (5, simple("debt", "lessOrEqual", 2.5)),
    (-3, "<True/>"),
)
JOB = characteristic(
    "job",
    8.25,
    (-9, simple("job", "isMissing")),
    (19, '<SimpleSetPredicate field="job" booleanOperator="isIn"><Array type="string">'
     'cook "ship mate"</Array></SimpleSetPredicate>'),
    (3, "<True/>"),
)  # fmt: skip
FOREIGN = f"""<PMML xmlns="http://www.dmg.org/PMML-4_2" version="4.2"><Header/>
<DataDictionary>
<DataField name="age" optype="continuous" dataType="integer"/>
<DataField name="debt" optype="continuous" dataType="double"/>
<DataField name="job" optype="categorical" dataType="string">
<Value value="?" property="missing"/></DataField>
<DataField name="total" optype="continuous" dataType="double"/>
</DataDictionary>
<Scorecard functionName="regression" initialScore="20">
<MiningSchema><MiningField name="age"/><MiningField name="debt" missingValueReplacement="1"/>
<MiningField name="job"/><MiningField name="total" usageType="target"/></MiningSchema>
<Output><OutputField name="reason_1" feature="reasonCode" rank="1" dataType="string"/></Output>
<Characteristics>{AGE}{DEBT}{JOB}</Characteristics></Scorecard></PMML>"""


def test_another_tools_pmml_scores_as_its_evaluator_does(jpmml, tmp_path):
    (path := tmp_path / "bank.pmml").write_text(FOREIGN)
    ages = [None, 18, 19, 29, 30]
    debts = [None, -9, -8.5, 0, 1e-9, 0.69999999, 0.7, 2.5, 2.5000000000000004]
    jobs = [None, "?", "cook", "ship mate", "spy"]
    rows = pd.DataFrame(product(ages, debts, jobs), columns=["age", "debt", "job"])
    model = rnb_sql.import_card(path, **SCALE)
    ours, theirs = model.score(rows), jpmml(path, rows)
    assert list(ours["score"]) == list(theirs["total"])
    assert texts(ours["reason_1"]) == texts(theirs["reason_1"])
    assert "0.7 to <= 2.5" in str(model)

    model.save_card(path)
    assert list(jpmml(path, rows)["score"]) == list(ours["score"])
    assert rnb_sql.import_card(path).version == model.version


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('value="19"', 'value="21"', r"attribute 3: age has a gap: no level holds \[19, 21\)"),
        ('value="19"', 'value="15"', "attribute 3: age has an overlap with .* attribute 2"),
        ('value="0.7"', 'value="-1"', "debt, attribute 3: earlier attributes hold all"),
        ('partialScore="26"', 'partialScore="NaN"', "attribute 2: the points must be a number"),
        ('partialScore="26"', 'partialScore="26" reasonCode="X"', "different reason codes"),
        ('field="debt" operator="equal"', 'field="age" operator="equal"', "reads 'age', 'debt'"),
        ("<True/>", "<True/><ComplexPartialScore/>", "no formula"),
        ("<Output>", '<Targets><Target rescaleFactor="2"/></Targets><Output>', "rescales"),
        ('initialScore="20"', 'reasonCodeAlgorithm="pointsAbove"', "says the opposite"),
        ("<PMML", '<!DOCTYPE PMML [<!ENTITY a "aaaa">]><PMML', "DOCTYPE"),
        ("initialScore", "initalScore", "no attribute 'initalScore'. Did you mean 'initialScore'"),
        (DEBT, DEBT.replace("Characteristic", "Caracteristic"), "no element 'Caracteristic'"),
        ('property="missing"', 'property="Missing"', "a Value has no property 'Missing'"),
        ('<MiningField name="job"/>', '<MiningField name="debt"/>', "debt: it is defined twice"),
        ('"ship mate"', '"ship mate', "a stray quote"),
        ('<Array type="string">', '<Array n="3" type="string">', "not its n values"),
        ("</PMML>", "", "not well-formed"),
        ("Scorecard", "TreeModel", "one Scorecard"),
    ],
)
def test_pmml_that_a_model_cannot_follow_is_refused(old, new, message, tmp_path):
    (path := tmp_path / "bank.pmml").write_text(FOREIGN.replace(old, new))
    with pytest.raises(RnbError, match=message):
        rnb_sql.import_card(path, **SCALE)


COMPARISONS = {
    **{"lessThan": operator.lt, "lessOrEqual": operator.le, "equal": operator.eq},
    **{"greaterThan": operator.gt, "greaterOrEqual": operator.ge, "notEqual": operator.ne},
}
COMPARISON = st.tuples(st.sampled_from(list(COMPARISONS)), st.sampled_from([-9, 0, 1, 2, 2.5]))


@settings(max_examples=60)
@given(
    st.lists(st.lists(COMPARISON, min_size=1, max_size=2), min_size=1, max_size=3),
    st.sampled_from(["age", "debt"]),
)
def test_any_attributes_are_refused_or_the_first_that_passes_scores(tmp_path_factory, tests, name):
    attributes = [
        (number, both(*(simple(name, *comparison) for comparison in test), "<True/>"))
        for number, test in enumerate(tests, 1)
    ]
    only = characteristic(name, 0, *attributes, (9, "<True/>"))
    path = tmp_path_factory.mktemp("pmml") / "bank.pmml"
    path.write_text(FOREIGN.replace(AGE + DEBT + JOB, only))
    try:
        model = rnb_sql.import_card(path, **SCALE)
    except RnbError as error:
        assert re.search("overlap|earlier attributes|has no level", str(error))
        return

    def points(value):
        for number, test in enumerate(tests, 1):
            if all(COMPARISONS[comparison](value, end) for comparison, end in test):
                return number
        return 9

    values = [-10, -9, -8, -1, 0, 1, 2, 3, 4] + ([] if name == "age" else [0.5, 2.25, 2.5, 2.75])
    scores = model.score(pd.DataFrame({name: values}), allow_mismatch=True)
    assert list(scores["score"]) == [20 + points(value) for value in values]


def test_text_that_xml_cannot_hold_is_refused(tmp_path):
    (card := tmp_path / "card.csv").write_text('feature,level,points\nx,"{""\\u0007""}",1\n')
    with pytest.raises(RnbError, match="XML cannot hold"):
        rnb_sql.import_card(card, **SCALE).save_card(tmp_path / "card.pmml")
    assert not (tmp_path / "card.pmml").exists()
