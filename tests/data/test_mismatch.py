import numpy as np
import pytest

import rnb_sql
from rnb_sql import RnbError
from tests.data.saving import as_csv


@pytest.fixture(params=["frame", "file"])
def given(request, save):
    return (
        (lambda frame: frame) if request.param == "frame" else (lambda frame: save(as_csv(frame)))
    )


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        (
            {"purpose": lambda frame: frame.purpose.str.title()},
            r"purpose .* 600 of 600 .*'(\w)(\w+)'.*nearest known level is '\w\2'",
        ),
        (
            {"purpose": lambda frame: frame.purpose.replace("car", "Car")},
            "'Car'.*nearest known level is 'car'",
        ),
        ({"purpose": 1}, "purpose .* '1'.*known levels are"),
        (
            {"owner": lambda frame: frame.owner.map({True: "Y", False: "N"})},
            "owner .*'Y'.*nearest known level is '(true|false)'",
        ),
        ({"income": "high"}, "income .*'high'.*not a number"),
        ({"income": None}, "income is missing in 600 of 600 rows, against none"),
        ({"usage": np.nan}, r"usage is missing in 600 of 600 rows, against \d+\.\d%"),
        ({"purpose": None}, "purpose is missing"),
        ({"owner": np.nan}, "owner is missing"),
        (
            {"income": lambda frame: np.resize(["?", "high", "?", "high", "5"], len(frame))},
            "income .*'high'",
        ),
    ],
)
def test_data_that_does_not_match_stops(change, shown, given, book, model, caplog):
    data = given(book.assign(**change))
    with pytest.raises(RnbError, match=f"(?s){shown}.*allow_mismatch="):
        model.score(data)
    assert len(model.score(data, allow_mismatch=True)) == len(book)
    assert next(iter(change)) in caplog.text


def test_a_few_unseen_values_are_counted(given, book, model, caplog):
    scores = model.score(given(book.assign(purpose=book.purpose.mask(book.id < 7, "boat"))))
    assert scores.unseen.sum() == 7
    assert "in 7 of 600 rows: 'boat'" in caplog.text


def test_matching_data_gets_no_note(given, book, model, caplog):
    model.score(given(book))
    assert len(model.score(given(book[:0]))) == 0
    assert not caplog.text


def test_one_applicant_may_have_a_new_value_but_not_a_respelt_one(given, book, model):
    assert list(model.score(given(book[:1].assign(purpose="boat", usage=None))).points_purpose) == [
        0
    ]
    with pytest.raises(RnbError, match="nearest known level is 'car'"):
        model.score(given(book[:1].assign(purpose="CAR")))


def test_a_column_that_was_always_mostly_missing_passes(book):
    sparse = book.assign(income=book.income.where(book.id % 5 == 0))
    assert len(rnb_sql.fit(sparse, target="bad", id="id").score(sparse)) == len(book)


def test_nothing_is_written_on_a_mismatch(rnb, book, model_file, save):
    output = save("earlier", "scores.csv")
    assert "does not match" in rnb.error(
        "score", model_file, save(as_csv(book.assign(income=None))), "-o", output
    )
    assert output.read_text() == "earlier"


@pytest.mark.parametrize("is_file", [False, True])
def test_padded_text_counts_as_its_level(is_file, book, model, tmp_path, caplog):
    purpose = book.purpose.mask(book.id % 2 == 0, " " + book.purpose + " ")
    data = book.assign(purpose=purpose.mask(book.id < 7, "boat ").mask(book.id >= 597, " "))
    data.to_parquet(path := tmp_path / "padded.parquet")
    model.score(path if is_file else data)
    assert "purpose has a value that training never saw in 7 of 600 rows" in caplog.text
    assert "purpose is missing in 3 of 600 rows" in caplog.text
