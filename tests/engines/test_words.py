"""Every engine finds the same words, whatever its collation and its idea of a letter."""

import random

import pandas as pd
import pytest

import rnb_sql
from tests.engines.conftest import on_engines
from tests.messages import expected_points, words_in

_PIECES = [
    "Café",
    "CAFÉ",
    "cafe",
    "café",
    "ΛΟΓΟΣ",
    "λογος",
    "Долг",
    "ДОЛГ",
    "straße",
    "STRASSE",
    "借",
    "款",
    "😀",
    "مرحبا",
    "नमस्ते",
    "한국어",
    "£",
    "$",
    "42",
    "ok",
    "OK",
]
_BETWEEN = [" ", " ", "", "_", "\\", '"', "'", "\t", "\n", "\u00a0", "…", "%", "{}", "। "]
_CODES = ["E11.9", "e11.9", "I10", "é", "e", 'a"b', "\\", "it's", "two words"]


def _rows(count):
    rng = random.Random(count)
    notes = [
        "".join(rng.choice(_PIECES) + rng.choice(_BETWEEN) for _ in range(5)) for _ in range(count)
    ]
    codes = [rng.choices(_CODES, k=3) for _ in range(count)]
    bad = [
        int(rng.gauss(sum(ord(word[-1]) % 5 - 2 for word in {*words_in(note), *held}), 2) > 0)
        for note, held in zip(notes, codes)
    ]
    joined = [" ; ".join(held) for held in codes]
    return pd.DataFrame({"id": range(count), "note": notes, "codes": joined, "bad": bad})


def _fit(data, **options):
    columns = {"note": {"kind": "words"}, "codes": {"kind": "words", "separator": ";"}}
    return rnb_sql.fit(data, "bad", id="id", columns=columns, **options)


@pytest.fixture(scope="module")
def model():
    return _fit(_rows(600))


def test_the_evidence_has_the_same_words_and_points(warehouse, model):
    rows = _rows(40)
    rows.loc[:2, ["note", "codes"]] = [[None, " "], ["", None], ["?", ";"]]
    warehouse.load("notes", rows)
    evidence = warehouse.query(model, "notes", "evidence")
    evidence = evidence.sort_values("id", key=lambda ids: ids.astype(int))
    splitters = {"note": words_in, "codes": lambda text: set(map(str.strip, text.split(";")))}
    for column, split in splitters.items():
        held = [split(text) if pd.notna(text) and text.strip() else None for text in rows[column]]
        found, known = evidence[evidence.feature == column], model.card.vocabularies()[column]
        expected = expected_points(model, column, held)
        assert len(set(expected)) > 3 and found.points.tolist() == pytest.approx(expected)
        counted = [sorted(known.scores.keys() & (words or ())) for words in held]
        assert found.words.tolist() == [", ".join(words) or None for words in counted]


@pytest.mark.parametrize("name", on_engines("sqlite", "postgres", "mariadb", "clickhouse"))
def test_the_self_check_passes(engines, name, model):
    (warehouse := engines(name)).load("notes", _rows(5))
    assert len(warehouse.query(model, "notes", "self-check")) == 0


@pytest.mark.parametrize("name", on_engines("duckdb", "sqlite", "postgres", "mysql", "clickhouse"))
def test_the_card_view_lists_every_word(engines, name, model):
    card = engines(name).query(model, "notes", "card")
    rows = card[card.feature == "(words of note)"]
    listed = {
        word: int(level.removeprefix("score "))
        for level, words in zip(rows.level, rows.words)
        for word in words.split(", ")
    }
    assert listed == model.card.vocabularies()["note"].scores and rows.points.isna().all()


@pytest.mark.parametrize("name", on_engines("sqlite", "postgres", "mysql"))
def test_a_fit_in_place_gives_the_same_model(engines, name, model):
    (warehouse := engines(name)).load("notes", _rows(600))
    assert _fit("notes", db=warehouse.connection).version == model.version


@pytest.mark.parametrize("dialect", ["snowflake", "redshift", "tsql", "oracle"])
def test_other_dialects_are_refused(model, dialect):
    with pytest.raises(rnb_sql.RnbError, match=f"cannot be scored on {dialect}"):
        model.to_sql("notes", dialect)
