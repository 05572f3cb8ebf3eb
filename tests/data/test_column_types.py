"""What type a column of text gets, and that no other row has a say in a score."""

import csv
from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.data.files.notation import BLANKS
from tests.data.saving import as_csv, read

LATE = 5_000  # rows, well past those that suggest a type


def column(save, cells, expected=None, sep=",", **options):
    path = save(as_csv(pd.DataFrame({"row": range(len(cells)), "x": cells}), sep=sep))
    return read(path, expected and {"x": expected}, **options)["x"]


@pytest.mark.parametrize("rows_before", [1, LATE])
@pytest.mark.parametrize(
    ("usual", "odd", "stored", "values"),
    [
        *(
            ("7", word, "integer", [7, None])
            for word in ("NA", "n/a", " ?", "#DIV/0!", "", " ", "nan")
        ),
        ("1.5", "NaN", "number", [1.5, None]),
        ("1.5", "inf", "number", [1.5, float("inf")]),
        ("7", "7.4", "number", [7, 7.4]),
        ("7", "10 or more", "text", ["7", "10 or more"]),
        ("1.50", "18_24", "text", ["1.50", "18_24"]),
        ("1.50", "+-1", "text", ["1.50", "+-1"]),
        ("1.5", "0000000000000000030", "number", [1.5, 30]),
        ("1.5", "1000000000000000", "text", ["1.5", "1000000000000000"]),
        ("16", "0x10", "text", ["16", "0x10"]),
        ("2134", "02134", "text", ["2134", "02134"]),
        ("1", "+441234567890", "text", ["1", "+441234567890"]),
        ("1", "9223372036854775807", "integer", [1, 2**63 - 1]),
        ("1", "9999999999999999999", "text", ["1", "9" * 19]),
        ("1.5", "1234567890123456789", "text", ["1.5", "1234567890123456789"]),
        ("", "3", "integer", [None, 3]),
        ("NA", "EU", "text", ["NA", "EU"]),
        ("None", "", "text", ["None", None]),
        ("TRUE", " false", "boolean", [True, False]),
        *(("true", word, "text", ["true", word]) for word in ("t", "no", "yes", "0")),
        ("true", "maybe", "text", ["true", "maybe"]),
        ("2024-01-31", "NA", "date", [date(2024, 1, 31), None]),
        ("2024-01-31", "2024-13-45", "text", ["2024-01-31", "2024-13-45"]),
        ("0.5", "(1,234.5)", "number", [0.5, -1234.5]),
        ("\u22122", "1 234-", "integer", [-2, -1234]),
        ("$5", "€5", "text", ["$5", "€5"]),
        ("0.5", "83.7%", "text", ["0.5", "83.7%"]),
    ],
)
def test_one_cell_counts_wherever_it_is(usual, odd, stored, values, rows_before, save):
    found, cells = column(save, [*[usual] * rows_before, odd, usual])
    assert (found, cells[0], cells[-2]) == (stored, *values)


@pytest.mark.parametrize(
    ("cell", "sep", "point", "comma"),
    [("1,234", ",", 1234, 1.234), ("1,234", ";", 1234, 1.234), ("1.234", ";", 1.234, 1234)],
)
def test_an_ambiguous_number_is_not_guessed(cell, sep, point, comma, save):
    cells = [*["5"] * LATE, cell]
    with pytest.raises(RnbError, match=f"Line {LATE + 2} .* has '{cell}' in 'x'.*decimal="):
        column(save, cells, sep=sep)
    assert [column(save, cells, sep=sep, decimal=mark)[1][-1] for mark in ".,"] == [point, comma]


def test_one_clear_number_settles_the_mark(save):
    assert column(save, ["1.234", "1,5"], sep=";")[1] == [1234, 1.5]
    assert column(save, ["1.234", "1.5"], sep=";")[1] == [1.234, 1.5]
    with pytest.raises(RnbError, match="decimal="):
        column(save, [*["1,5"] * LATE, "1.5"], sep=";")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.sampled_from(".,"),
)
def test_numbers_come_back_to_the_bit(tmp_path_factory, numbers, mark):
    path = tmp_path_factory.mktemp("numbers") / "data.csv"
    path.write_text("row;x\n" + "".join(f"1;{number!r}\n".replace(".", mark) for number in numbers))
    assert read(path, decimal=mark)["x"] == ("number", numbers)


@pytest.mark.parametrize("is_varied", [False, True])
def test_a_late_cell_of_text_is_tidied(is_varied, save):
    untidy = [pad.format(blank) for blank in BLANKS for pad in ("{}é b", "é b{}")]
    untidy += ["e\u0301 b", "é\u00a0b", "é \0b"]
    usual = [f"key {row * is_varied}" for row in range(1_100)]
    frame = pd.DataFrame({f"x{place}": [*usual, cell] for place, cell in enumerate(untidy)})
    columns = read(save(as_csv(frame, quoting=csv.QUOTE_ALL)))
    assert [cells[-1] for _, cells in columns.values()] == ["é b"] * len(untidy)


@pytest.mark.parametrize(
    ("odd", "value"),
    [("-1,5e3", -1500), ("1.234", 1234), ("1.234,5", 1234.5), ("1_0", "1_0"), ("1,2,3", "1,2,3")],
)
def test_a_late_cell_among_decimal_commas(odd, value, save):
    assert column(save, [*["0,5"] * LATE, odd], sep=";")[1][-1] == value


def test_a_usual_word_for_missing_hides_no_other_word(save):
    assert column(save, [*["1", "NA"] * LATE, "null"])[1][-3:] == [1, None, None]
    assert column(save, [*["1", "NA"] * LATE, "EU"])[1][-3:] == ["1", "NA", "EU"]


@pytest.mark.parametrize("day", ["2024-01-31", "31/01/2024"])
def test_a_late_date_may_have_blanks_around_it(day, save):
    assert column(save, [*[day] * LATE, f"\u00a0{day}\t"])[1][-1] == date(2024, 1, 31)


def test_dates_in_a_local_order(save):
    assert column(save, ["01/02/2024", "13/02/2024"])[1][0] == date(2024, 2, 1)
    assert column(save, ["01/02/2024", "02/13/2024"])[1][0] == date(2024, 1, 2)
    assert column(save, ["1 Feb 2024"])[1] == [date(2024, 2, 1)]
    with pytest.raises(RnbError, match=r"Line 2 .*'01/02/2024'.*date_format='%d/%m/%Y'"):
        column(save, ["01/02/2024"], "date")
    assert column(save, ["01/02/2024"]) == ("other", ["01/02/2024"])
    assert column(save, [*["01/02/2024"] * LATE, "13/02/2024"])[1][0] == date(2024, 2, 1)
    assert column(save, ["01/02/2024"], date_format="%m/%d/%Y")[1] == [date(2024, 1, 2)]
    with pytest.raises(RnbError, match=r"Line 3 .*'soon'.*needs a date"):
        column(save, ["2024-01-02", "soon"], "date")


@pytest.mark.parametrize("dress", ["{:.1f}%", "{:.0f} %"])
def test_numbers_with_a_percent_sign_never_become_categories(dress, book, save):
    written = (book.income / 500).map(dress.format)
    model = rnb_sql.fit(save(as_csv(book.assign(income=written))), target="bad", id="id")
    numbers = book.assign(income=written.str.rstrip(" %").astype(float))
    expected = rnb_sql.fit(numbers, target="bad", id="id").score(numbers).score
    assert list(model.score(book.assign(income=written)).score) == pytest.approx(
        list(expected), abs=1e-9
    )


def test_a_row_scores_alone_as_in_a_batch(book, save):
    training = book.assign(purpose=book.late.map({0: "6", 1: "06", 2: "true"}).fillna("10 or more"))
    model = rnb_sql.fit(save(as_csv(training)), target="bad", id="id")
    rows = training[:6].astype(object)
    rows["purpose"] = ["6", "06", "true", "10 or more", "NA", "6.0"]
    rows["income"] = ["$41,200.5", "refused", "007", "NA", "(3)", "1e5"]
    rows["owner"] = ["1", "TRUE", "no", "0.0", "?", "maybe"]
    batch = model.score(save(as_csv(rows)))
    alone = pd.concat([model.score(save(as_csv(rows[at : at + 1]))) for at in range(6)])
    assert list(alone.score) == list(batch.score)
    assert list(batch.unseen) == [0, 1, 0, 1, 2, 1]  # 6.0 is the code 6


def test_a_point_is_a_stray_under_a_decimal_comma(book, model, save):
    rows = book[:2].assign(income=["41200,5", "41200.5"], usage=0)
    assert list(model.score(save(as_csv(rows, sep=";")), decimal=",").unseen) == [0, 1]


@pytest.mark.parametrize("cell", ["90_000", "+-900"])
def test_text_that_only_duckdb_takes_for_a_number_scores_as_unseen(cell, book, model):
    rows = book[:1].loc[[0, 0, 0]].assign(id=[0, 1, 2], income=[cell, "refused", "90000"])
    odd, stray, number = model.score(rows, allow_mismatch=True).itertuples()
    assert (
        (odd.probability, odd.unseen)
        == (stray.probability, stray.unseen)
        == (odd.probability, number.unseen + 1)
    )


def test_where_and_keep_on_numbers_with_a_stray(book, model, save):
    path = save(as_csv(book[:4].assign(income=["900", "refused", "10000", "NA"])))
    assert list(model.score(path, where="income > 1000").id) == [2]
    assert list(model.score(path, where="income <> 'refused'").id) == [0, 2, 3]
    assert list(model.score(path, where="id < 2", keep="income").income) == ["900", "refused"]


@pytest.mark.parametrize(
    "ids",
    [["1.10", "1.1"], ["12E4", "7"], ["007", "7"], ["9" * 19, "1"], ["1234567890123456789", "1"]],
)
def test_ids_come_back_unchanged(ids, rnb, book, model_file, save):
    lines = rnb("score", model_file, save(as_csv(book[:2].assign(id=ids)))).stdout.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ids


@pytest.mark.parametrize(
    ("cell", "kept"),
    [("1_000", "1_000"), ("12345678901234567", "12345678901234567"), ("1e20", 1e20), ("NaN", None)],
)
def test_a_late_cell_that_duckdb_would_cast_is_not_taken_on_trust(cell, kept, book, model, save):
    rows = book.sample(3000, replace=True, random_state=0).assign(extra=["0.5"] * 2999 + [cell])
    found = model.score(save(as_csv(rows)), keep="extra").extra
    assert found.isna().iloc[-1] if kept is None else found.iloc[-1] == kept
