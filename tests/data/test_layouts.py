"""A table gives the same model and scores however it was saved."""

import bz2
import csv
import gzip
import lzma
import os
import threading
import unicodedata

import duckdb
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnb_sql
from rnb_sql import RnbError
from tests.data.saving import as_csv, as_rows, as_workbook, as_zip, read


def with_line(frame, place, line):
    lines = as_csv(frame).splitlines()
    lines.insert(place, line)
    return "\n".join(lines) + "\n"


def totals(frame, label):
    return (
        as_csv(frame)
        + f"{label},{frame.income.sum():.2f},,{frame.late.sum()},,,{frame.bad.sum()}\n"
    )


def spaced(frame):
    return as_csv(
        frame.map(lambda cell: f" {cell}\u00a0" if cell == cell else "").rename(
            columns=" {} ".format
        )
    )


SAVED = {
    "plain": as_csv,
    "semicolons": lambda frame: as_csv(frame, sep=";"),
    "tabs": lambda frame: as_csv(frame, sep="\t"),
    "bars": lambda frame: as_csv(frame, sep="|"),
    "blanks": lambda frame: as_csv(frame, sep=" "),
    "blanks, and one at the end of a line": lambda frame: (
        as_csv(frame, sep=" ").rstrip("\n") + " \n"
    ),
    "decimal comma": lambda frame: as_csv(frame, sep=";", decimal=","),
    "separator hint": lambda frame: "sep=;\n" + as_csv(frame, sep=";"),
    "all quoted": lambda frame: "\ufeff" + as_csv(frame, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda frame: "\ufeff" + as_csv(frame),
    "windows": lambda frame: as_csv(frame, lineterminator="\r\n"),
    "old mac": lambda frame: as_csv(frame, lineterminator="\r"),
    "mixed line ends": lambda frame: as_csv(frame).replace("\n", "\r\n", 300),
    "no last line end": lambda frame: as_csv(frame).rstrip(),
    "blank rows": lambda frame: "\n" + with_line(frame, 5, "\n   \n,,") + "\n\n",
    "bare separators": lambda frame: with_line(frame, 5, ",,,,,,") + ",,,,,,\n" * 3,
    "title": lambda frame: "Loans, by purpose\n\n" + as_csv(frame),
    "padded title": lambda frame: "Loans,,,,,,\nRows,600,,,,,\n,,,,,,\n" + as_csv(frame),
    "second header": lambda frame: "A,B,C,D,E,F,G\n" + as_csv(frame),
    "totals": lambda frame: totals(frame, "Total"),
    "totals with no label": lambda frame: totals(frame, ""),
    "spaces": spaced,
    "decomposed accents": lambda frame: unicodedata.normalize("NFD", as_csv(frame)),
    "saved index": lambda frame: as_csv(frame, index=True),
    "separator after every row": lambda frame: as_csv(frame, lineterminator=",\n"),
    "separator after the data": lambda frame: as_csv(frame, lineterminator=",\n").replace(
        ",\n", "\n", 1
    ),
    "words for missing": lambda frame: as_csv(frame, na_rep="#DIV/0!"),
    "thousands": lambda frame: as_csv(frame.assign(income=frame.income.map("${:,.2f}".format))),
    "gzip": lambda frame: gzip.compress(as_csv(frame).encode()),
    "bzip2": lambda frame: bz2.compress(as_csv(frame).encode()),
    "xz": lambda frame: lzma.compress(as_csv(frame).encode()),
    "zip": lambda frame: as_zip(
        {"a/loans.csv": as_csv(frame), "README.txt": "Hello", "__MACOSX/._loans.csv": "x"}
    ),
    "zipped workbook": lambda frame: as_zip({"loans.xlsx": as_workbook(Loans=as_rows(frame))}),
    "json lines": lambda frame: frame.to_json(orient="records", lines=True),
    "json array": lambda frame: "\ufeff" + frame.to_json(orient="records"),
    "parquet": lambda frame: frame.to_parquet(),
    "workbook": lambda frame: as_workbook(
        Notes=[["Read me"]], Loans=[["Title"], [], *as_rows(frame)]
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_table_is_the_table(way, book, model, scores, save):
    path = save(SAVED[way](book), "my [data] é/表 (2).dat")
    assert read(path) == read(book)
    pd.testing.assert_frame_equal(model.score(path), scores)


def test_a_file_gives_the_model_of_its_frame(book, model, save):
    from_file = rnb_sql.fit(save(SAVED["decimal comma"](book)), target="bad", id="id")
    assert from_file.version == model.version and from_file.levels.equals(model.levels)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.rename(columns=str.upper),
        lambda frame: frame[frame.columns[::-1]],
        lambda frame: frame.assign(note="1,234", when="01/02/2024"),
        lambda frame: pd.concat([frame, frame.income], axis=1),
        lambda frame: frame.assign(**{"two\r\nlines": 1}),
    ],
)
def test_other_columns_do_not_change_scores(change, book, model, scores, save):
    pd.testing.assert_frame_equal(model.score(save(as_csv(change(book)))), scores)


def test_two_different_columns_of_one_name_need_a_choice(book, model, scores, save):
    path = save(as_csv(pd.concat([book.income * 2, book], axis=1)))
    with pytest.raises(
        RnbError, match=r"two different columns named 'income'.*rename={'income_2': 'income'}"
    ):
        model.score(path)
    pd.testing.assert_frame_equal(model.score(path, rename={"income_2": "income"}), scores)


def test_standard_input(rnb, book, model_file, save):
    expected = rnb("score", model_file, save(as_csv(book))).stdout
    assert rnb("score", model_file, "-", input=SAVED["gzip"](book)).stdout == expected


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(book, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[as_csv(book).encode()], daemon=True).start()
    assert read(pipe) == read(book)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for(encoding, book, save):
    path = save(as_csv(book).encode(encoding))
    with pytest.raises(RnbError, match="encoding="):
        read(path)
    assert read(path, encoding=encoding) == read(book)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"1,2,3,\n", "Line 3002 .* has 4 fields"),  # shifted, with an empty last field
        (b"1,2\n", "Line 3002 .* has 2 fields"),
        (b'1,2,"3\n', "quote opens near line 3002"),
        (b"1,2,caf\xe9\n", "encoding="),
    ],
)
def test_a_late_broken_line_is_named(line, problem, save):
    with pytest.raises(RnbError, match=problem):
        read(save(b"a,b,c\n" + b"1,2,some text\n" * 3000 + line + b"1,2,x\n" * 10))


def test_a_level_called_total_is_data(save):
    assert read(save("cover,amount\ntotal,1\npart,2\ntotal,3\n"))["amount"][1] == [1, 2, 3]
    assert read(save("cover,amount\npart,1\npart,2\ntotal,7\n"))["amount"][1] == [1, 2, 7]
    assert read(save("cover,amount\ntotal,7\n"))["amount"][1] == [7]


def test_every_skipped_row_is_reported(book, save, caplog):
    read(save("Title\n" + totals(book, "Total").replace("\n", "\n,,,,,,\n", 1)))
    assert all(
        text in caplog.text for text in ("is on line 2", "Skipped line 604", "Skipped 1 rows")
    )


def test_a_row_of_units_is_not_taken_for_a_person(book, save):
    with pytest.raises(RnbError, match=r"Line 2 .* units"):
        read(save(with_line(book, 1, ",USD,share,count,,,")))


def test_no_header(save, caplog):
    assert read(save("1, a\n2, b\n3, a\n")) == {
        "column1": ("integer", [1, 2, 3]),
        "column2": ("text", ["a", "b", "a"]),
    }
    assert "header=1" in caplog.text
    assert read(save("2019,2020\n1,2\n"), header=1) == {
        "2019": ("integer", [1]),
        "2020": ("integer", [2]),
    }
    assert read(save("a,b\nc,d\n"), header=0)["column1"][1] == ["a", "c"]


def test_a_model_of_a_file_with_no_header(book, scores, save):
    wide = book.assign(**dict.fromkeys("abcd", 0))
    wide["purpose"] = " " + wide.purpose
    path = save(as_csv(wide, header=False))
    with pytest.raises(
        RnbError, match=r"no column 'bad'.* column1 to column11.*rename={'column11': 'bad'}"
    ):
        rnb_sql.fit(path, target="bad")
    model = rnb_sql.fit(path, target="column7", id="column1")
    expected = pytest.approx(list(scores.score))
    connection = duckdb.connect()
    connection.execute(
        f"CREATE TABLE loans AS SELECT 1 AS batch, * FROM read_csv('{path}', header = false)"
    )
    model.deploy("loans", db=connection, name="risk")
    assert connection.sql("FROM risk_scores").df().score.tolist() == expected
    assert list(model.score(pd.read_csv(path, header=None)).score) == expected
    assert list(model.score(save(as_csv(wide[:1], header=False))).score) == pytest.approx(
        [scores.score[0]]
    )


@pytest.mark.parametrize(
    "text",
    [
        '  n  town\n  1  Leeds \n 20  "New York"\n300  Leeds\n',
        '"n" "town"\n"1" 1 "Leeds"\n"2" 20 "New York"\n"3" 300 "Leeds"\n',  # with R's row names
    ],
)
def test_columns_between_blanks(text, save):
    assert read(save(text)) == {
        "n": ("integer", [1, 20, 300]),
        "town": ("text", ["Leeds", "New York", "Leeds"]),
    }


def test_commas_between_blanks_are_part_of_the_numbers(save):
    assert read(save("n share\n" + "1 0,5\n" * 30)) == {
        "n": ("integer", [1] * 30),
        "share": ("number", [0.5] * 30),
    }


def test_blanks_in_a_lone_column_do_not_split_it(save):
    assert list(read(save("town\n" + "New York\n" * 30))) == ["town"]
    assert list(read(save("home town\n" + "New York\n" * 30), {"home town": "text"})) == [
        "home town"
    ]


def test_an_empty_line_in_one_column_is_a_missing_value(save):
    assert read(save('x\n1\n\n""\n2\n\n')) == {"x": ("integer", [1, None, None, 2])}


def test_an_unnamed_column_can_be_named(book, save):
    assert read(save(as_csv(book, index=True)), rename={"column1": "row"})["column1"][1] == list(
        book.index
    )


@given(
    st.lists(
        st.tuples(*[st.text("ab,;|\t\"'\n\r #\\", max_size=5).map("x{}y".format)] * 2),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_text_comes_back(tmp_path_factory, rows, delimiter, line_end):
    with (path := tmp_path_factory.mktemp("text") / "data.csv").open("w", newline="") as file:
        writer = csv.writer(
            file, delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_NONNUMERIC
        )
        writer.writerows([("n", "p", "q"), *((number, *row) for number, row in enumerate(rows))])
    found = read(path)
    assert list(zip(found["p"][1], found["q"][1])) == rows


LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])


@given(
    titles=st.lists(
        st.sampled_from(["", " ", "Loans", '5" disks', '"Two\nlines"', "#"]), max_size=3
    ),
    ends=st.tuples(LINE_ENDS, LINE_ENDS, LINE_ENDS),
    gap=st.sampled_from(["", " ", "  "]),
    under_header=st.sampled_from([[], [""], [",,"]]),
    start=st.sampled_from(["", "\ufeff"]),
)
def test_no_row_is_lost_under_any_title(tmp_path_factory, titles, ends, gap, under_header, start):
    words = ["a", "b,c", "d", "e"]
    rows = [f'{number},{gap}"{word}",{number}' for number, word in enumerate(words)]
    parts = (titles, ["n,word,m", *under_header], rows)
    text = "".join(line + end for lines, end in zip(parts, ends) for line in lines)
    path = tmp_path_factory.mktemp("text") / "data.csv"
    path.write_text(start + text, newline="")
    found = read(path)
    assert (found["n"][1], found["word"][1]) == ([0, 1, 2, 3], words)


def test_a_glob_is_read_by_name(book, save, tmp_path):
    save(as_csv(book[:200]), "1.csv")
    save(as_csv(book[200:].rename(columns=str.upper).iloc[:, ::-1], sep=";"), "2.csv")
    assert read(tmp_path / "*.csv") == read(book)


@pytest.mark.parametrize("form", ["plain", "parquet"])
def test_a_file_of_a_glob_may_not_lack_a_column(form, book, save, tmp_path):
    save(SAVED[form](book), "1")
    save(SAVED[form](book.drop(columns="late")), "2")
    with pytest.raises(RnbError, match=r"2 lacks columns .* 'late'"):
        read(tmp_path / "*")


def test_a_later_parquet_file_is_not_rounded(save, tmp_path):
    save(pd.DataFrame({"x": [1]}).to_parquet(), "1.parquet")
    save(pd.DataFrame({"x": [1.4]}).to_parquet(), "2.parquet")
    assert read(tmp_path)["x"][1] == [1, 1.4]


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_partitioned_folder(form, book, model, scores, save, tmp_path):
    duckdb.sql(f"COPY book TO '{tmp_path}/parts' (FORMAT {form}, PARTITION_BY (purpose, owner))")
    save("", "parts/_SUCCESS")
    pd.testing.assert_frame_equal(
        model.score(tmp_path / "parts").sort_values("id", ignore_index=True), scores
    )


def test_a_partition_keeps_its_leading_zero(save, tmp_path):
    for code in ("02134", "2134"):
        save(pd.DataFrame({"x": [1]}).to_parquet(), f"zip={code}/0.parquet")
    assert read(tmp_path)["zip"] == ("text", ["02134", "2134"])


def test_a_choice_of_sheet(book, save):
    path = save(as_workbook(Old=as_rows(book[:5]), New=as_rows(book)), "book.xlsx")
    with pytest.raises(RnbError, match=r"'Old', 'New'.*sheet="):
        read(path)
    assert read(path, sheet="new") == read(book)


def test_a_late_json_key_is_read(save):
    found = read(
        save('{"a": 1}\n' * 30_000 + '{"a": 1.5, "b": "x", "c": {"d": 1}}\n', "data.jsonl")
    )
    assert [(stored, values[-1]) for stored, values in found.values()] == [
        ("number", 1.5),
        ("text", "x"),
        ("other", '{"d":1}'),
    ]


@pytest.mark.parametrize(
    ("content", "name", "problem"),
    [
        (b"", "data.csv", "is empty"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "data.gz", "cut short"),
        (b"PAR1", "data.parquet", "as Parquet"),
        (b"PK\x03\x04", "data.xlsx", "as a workbook"),
        (b'{"a": 1}\n{"a"', "data.jsonl", "as JSON"),
        (b"SQLite format 3\0", "data.db", "db="),
        (b"a,b\n" + b"x" * (3 << 20), "data.csv", "Line 2 .* over the limit"),
        (b"x," * 30_000 + b"\n", "data.csv", "columns, over the limit"),
    ],
    ids=range(8),
)
def test_what_is_not_a_table_is_refused(content, name, problem, save):
    with pytest.raises(RnbError, match=problem):
        read(save(content, name))


def test_a_misspelt_path_gets_a_suggestion(save):
    with pytest.raises(RnbError, match=r"Did you mean .*loans\.csv"):
        read(save("a\n1\n", "loans.csv").with_name("laons.csv"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("padded", ['own,  "rent"', '   "own",rent'])
def test_a_padded_quote_far_down_is_still_a_quote(padded, line_end, save):
    lines = ["before,now", *["own,rent"] * 40_000, padded, "own,rent", ""]
    plain = ["before,now", *["own,rent"] * 40_002, ""]
    expected = read(save(line_end.join(plain).encode(), "plain.csv"))
    assert read(save(line_end.join(lines).encode(), "padded.csv")) == expected
