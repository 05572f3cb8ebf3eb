"""Damaged model and spec files, and the limits."""

import json
import math
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec, make_spec
from rnb_sql.scorecard.version import content_hash, model_version

MODELS = sorted((Path(__file__).parents[1] / "models" / "format_2").glob("*.json"))


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (
            lambda text: text.replace('"points": ', '"points": 1.0, "extra": ', 1),
            "unknown field `extra`",
        ),
        (lambda text: text.replace('"car"', '"van"'), "edited after it was saved"),
        (
            lambda text: text.replace('"format_version": 2', '"format_version": 9'),
            "format version 9.*Upgrade",
        ),
        (lambda text: "[" * 100_000, "not a"),
        (lambda text: '{"a":' * 100_000, "not a"),
        (lambda text: "id,income\n1,2\n", "not a model file"),
    ],
)
def test_a_damaged_model_is_refused(damage, problem, model_file, save):
    with pytest.raises(RnbError, match=problem):
        rnb_sql.load(save(damage(model_file.read_text("utf-8")), "model.json"))


def test_a_model_may_be_reformatted(model, model_file, save):
    text = json.dumps(json.loads(model_file.read_bytes()), indent=1, sort_keys=True).replace(
        "\n", "\r\n"
    )
    assert rnb_sql.load(save("\ufeff" + text, "model.json")).card == model.card


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@given(st.data(), st.sampled_from([None, -1, 0.25, 1e308, "", "x", [], {}, True]))
def test_no_edit_changes_a_model_unnoticed(model, model_file, tmp_path_factory, data, value):
    content = json.loads(model_file.read_bytes())
    found = list(places(content))
    node, key = found[data.draw(st.integers(0, len(found) - 1))]
    node[key] = value
    (path := tmp_path_factory.mktemp("edited") / "model.json").write_text(json.dumps(content))
    try:
        card = rnb_sql.load(path).card
    except RnbError:
        return
    assert card == model.card


def resigned(content, folder):
    """The file as another program, or a later release, would write it."""
    content["checksum"] = content_hash(content["scorecard"])
    (folder / "model.json").write_text(json.dumps(content))
    return folder / "model.json"


def test_a_field_of_a_later_release_asks_for_an_upgrade(model_file, tmp_path):
    content = json.loads(model_file.read_bytes())
    content["scorecard"]["training"]["novelty"] = 1
    with pytest.raises(RnbError, match=r"`novelty`.*Upgrade rnb-sql"):
        rnb_sql.load(resigned(content, tmp_path))


@pytest.mark.parametrize("part", ["spec", "features"])
def test_a_column_must_be_of_words_in_both_the_spec_and_the_bins(part, tmp_path):
    content = json.loads(MODELS[0].with_name("words.json").read_bytes())
    for node, key in list(places(content["scorecard"][part])):
        if "words" in (key, node[key]) or (part, key) == ("spec", "separator"):
            node[key] = None
    content["model_version"] = model_version(msgspec.convert(content["scorecard"], Scorecard))
    with pytest.raises(RnbError, match="disagree on whether 'note' is a column of words"):
        rnb_sql.load(resigned(content, tmp_path))


@settings(max_examples=150)
@given(st.data(), st.sampled_from(MODELS), st.sampled_from([None, -1, 0, 1e308, "", "x", [], {}]))
def test_a_faulty_model_with_a_sound_checksum_is_refused_or_works(
    tmp_path_factory, data, path, value
):
    content = json.loads(path.read_bytes())
    found = list(places(content["scorecard"]))
    node, key = found[data.draw(st.integers(0, len(found) - 1))]
    node[key] = value
    try:
        model = rnb_sql.load(resigned(content, tmp_path_factory.mktemp("faulty")))
    except RnbError:
        return
    assert str(model) and model.to_spec() and model.to_sql("loans", id="id")


@settings(max_examples=150)
@given(
    st.data(),
    st.sampled_from(MODELS),
    st.sampled_from([-1, 0, math.nan, math.inf, 10**400, "", "x", [], {}, True, date.max]),
)
def test_any_edit_of_a_spec_is_refused_or_can_be_stored(data, path, value):
    content = tomllib.loads(rnb_sql.load(path).to_spec())
    found = list(places(content))
    node, key = found[data.draw(st.integers(0, len(found) - 1))]
    node[key] = value
    try:
        spec = make_spec(content)
    except RnbError:
        return
    assert msgspec.json.decode(msgspec.json.encode(spec), type=Spec) == spec


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        (b"target = ", "not valid"),
        (b"target = '\xff'", "not valid"),
        (b"target = " + b"[" * 5000, "not valid"),
        (b"target = 'bad'\nmethd = 'naive'", "Did you mean 'method'"),
        (b"target = 'bad'\nmax_bins = 257", "at most 256"),
        (b"target = 'bad'\npairs = 101", "at most 100"),
        (b"target = 'bad'\n[columns.income]\ncuts = [2, 1]", "cuts must rise"),
        (b"target = 'bad'\n[columns.purpose]\ngroups = [['car', nan]]", "cannot be listed"),
        (b"target = 'bad'\noutcome = 'count'\nexposure = ''", "needs the name of a column"),
        (b"target = 'bad'\nbase_rate = 1e-320", "base_rate is under"),
        (b"target = 'bad'\nselect" + b".a" * 2000 + b" = 1", "not valid"),
    ],
    ids=range(11),
)
def test_a_damaged_spec_is_refused(spec, problem, book, save):
    with pytest.raises(RnbError, match=problem):
        rnb_sql.fit(book, spec=save(spec, "spec.toml"))


def test_cuts_beside_the_first_and_the_last_date_score_and_export():
    days = [date.min, date(2020, 1, 1), date.max]
    rows = pd.DataFrame({"closed": days * 100, "bad": [0, 0, 1] * 70 + [0, 1, 0] * 30})
    model = rnb_sql.fit(rows, "bad", columns={"closed": {"cuts": [date(1, 1, 2), date.max]}})
    points = [level.points for level in model.card.features[0].levels]
    assert list(model.score(rows)["points_closed"][:3]) == pytest.approx(points)
    assert "9999-12-31" in model.to_sql("loans", id="id", self_check=True)


def test_too_many_values_are_refused():
    rows = np.arange(limits.VALUES + 1)
    with pytest.raises(RnbError, match="over the limit of 100,000 values"):
        rnb_sql.fit(
            pd.DataFrame({"code": rows.astype(str), "y": rows % 2}).assign(
                code=lambda f: "c" + f.code
            ),
            "y",
            features="code",
        )


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")
@pytest.mark.parametrize(
    "command",
    [
        ["show", "huge"],
        ["show", "/dev/zero"],
        ["fit", "wide.parquet", "--spec", "huge", "-o", "model.json"],
        ["fit", "wide.parquet", "--target", "0", "-o", "model.json"],
    ],
)
def test_a_refusal_needs_little_memory_or_time(command, save, tmp_path):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(50 << 30)  # sparse
    save(
        pd.DataFrame(np.eye(20, limits.FEATURES + 2)).rename(columns=str).to_parquet(),
        "wide.parquet",
    )
    capped = (
        "from resource import *; setrlimit(RLIMIT_DATA, (2 << 30,) * 2); "
        "setrlimit(RLIMIT_CPU, (60, 60));"
        "from rnb_sql.cli.main import main; main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", capped, *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert "over the limit" in result.stderr
