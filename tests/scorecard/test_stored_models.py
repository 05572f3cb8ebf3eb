"""Every release opens the files in models/, and gives the scores that were saved with them.

Never regenerate one that a release wrote. models/make_stored_models.py made those of format 2.
"""

import json
from pathlib import Path

import msgspec
import pandas as pd
import pytest

import rnb_sql
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scorecard.file import to_text
from rnb_sql.scorecard.segments import SegmentedCard

MODELS = sorted((Path(__file__).parents[1] / "models").glob("format_*/*.json"))


def each_of(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda at: f"{at.parent.name}/{at.stem}")


each_model = each_of(MODELS)
each_of_format_1 = each_of([path for path in MODELS if path.parent.name == "format_1"])
each_of_format_2 = each_of([path for path in MODELS if path.parent.name == "format_2"])


def rows_for(path):
    own = path.with_name(f"{path.stem}_rows.parquet")
    return own if own.exists() else path.with_name("rows.parquet")


@each_of_format_2
def test_a_stored_model_opens_whole_and_gives_every_column_that_it_did(path):
    model = rnb_sql.load(path)
    assert_holds(json.loads(to_text(model.card))["scorecard"], scorecard_in(path))
    assert str(model) and model.to_spec() and json.dumps(model.to_dict())
    expected = pd.read_parquet(path.with_name(f"{path.stem}_scores.parquet"))
    has_interval = any(name.endswith("_low") for name in expected)
    scores = model.score(rows_for(path), interval=has_interval, allow_mismatch=True)
    pd.testing.assert_frame_equal(
        with_none(scores[expected.columns]), with_none(expected), rtol=1e-12, atol=1e-9
    )


def scorecard_in(path):
    return json.loads(path.read_text("utf-8"))["scorecard"]


def assert_holds(saved_again, stored):
    """A later release may add fields, but must lose and change none."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(saved_again[key], value)
    elif isinstance(stored, list):
        for item_again, item in zip(saved_again, stored, strict=True):
            assert_holds(item_again, item)
    else:
        assert saved_again == stored


def with_none(frame):
    """Versions of pandas differ in how they hold missing text."""
    return frame.astype(object).where(frame.notna(), None)


@each_of_format_1
def test_a_model_of_format_1_opens_and_scores_as_it_did(path):
    expected = pd.read_parquet(path.with_name(f"{path.stem}_scores.parquet"))
    model = rnb_sql.load(path)
    scores = model.score(rows_for(path))
    reasons = list(expected.filter(like="reason_"))
    figures = expected.drop(columns=reasons)
    pd.testing.assert_frame_equal(
        scores[figures.columns], figures, check_dtype=False, rtol=0, atol=1e-12
    )
    for (_, saved), (_, given) in zip(expected.iterrows(), scores.iterrows()):
        material = [
            text
            for text in saved[reasons].dropna()
            if gap_in_log_odds(model.card, saved, text) >= 0.02
        ]
        assert given[reasons].dropna().tolist() == material


def gap_in_log_odds(card, saved, reason):
    """The scores were saved when any gap was a reason, however trifling."""
    (feature,) = (feature for feature in card.features if feature.reason == reason)
    return abs((saved[f"points_{feature.name}"] - feature.baseline) / card.scale.factor)


@each_model
def test_a_stored_model_keeps_its_version_when_it_is_saved_again(path, tmp_path):
    model = rnb_sql.load(path)
    model.save(tmp_path / "again.json")
    again = rnb_sql.load(tmp_path / "again.json")
    assert again.card == model.card
    assert again.version == model.version == json.loads(path.read_text("utf-8"))["model_version"]


@each_model
def test_an_edited_stored_model_is_refused(path, tmp_path):
    content = json.loads(path.read_text("utf-8"))
    content["scorecard"]["intercept"] += 1
    (tmp_path / "edited.json").write_text(json.dumps(content))
    with pytest.raises(rnb_sql.RnbError, match="edited after it was saved"):
        rnb_sql.load(tmp_path / "edited.json")


def test_every_field_of_the_file_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text("utf-8")
    _, records = msgspec.json.schema_components([SegmentedCard, ClassesCard])
    of_the_spec = ("Spec", "Like", "DecisionNames", "Rule", "Condition")  # which has its own page
    fields = {
        field
        for name, record in records.items()
        if not name.endswith(of_the_spec)
        for field in record["properties"]
    }
    assert "points" in fields and {each for each in fields if f"`{each}`" not in manual} == set()


def test_a_saved_file_spells_out_its_defaults(loan_model, tmp_path):
    loan_model.save(tmp_path / "model.json")
    spec = json.loads((tmp_path / "model.json").read_text("utf-8"))["scorecard"]["spec"]
    assert (spec["method"], spec["favourable"], spec["scale"]["whole_points"]) == (
        "relaxed",
        False,
        False,
    )
