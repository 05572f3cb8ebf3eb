"""Which level a value falls in, wherever it is asked."""

import datetime
import decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnb_sql
from tests import oracle, tables


def repeated(values, rates, copies=20):
    """`copies` rows of each value, of which the given shares are positive."""
    x = pd.Series(values).repeat(copies).reset_index(drop=True)
    y = [int(copy < rate * copies) for rate in rates for copy in range(copies)]
    return pd.DataFrame({"id": range(len(y)), "x": x, "y": y})


def counts(model):
    return dict(zip(model.levels.level, model.levels.positives + model.levels.negatives))


def level(model, value, type=None):
    return model.explain(pa.table({"x": pa.array([value], type)})).evidence[0].level


def test_a_value_on_a_cut_is_in_the_upper_bin():
    model = rnb_sql.fit(
        repeated([9, 10, 10, 11], [0.1, 0.5, 0.5, 0.9]), "y", id="id", columns={"x": {"cuts": [10]}}
    )
    assert counts(model) == {"< 10": 20, ">= 10": 60}
    assert [
        level(model, value) for value in (9.999999, 10, 10.0, "10", decimal.Decimal("10.00"))
    ] == [
        "< 10",
        *[">= 10"] * 4,
    ]


def test_close_cuts_have_different_labels():
    model = rnb_sql.fit(
        repeated([0.001, 0.0012, 0.002], [0.1, 0.5, 0.9]),
        "y",
        columns={"x": {"cuts": [0.0011, 0.0014]}},
    )
    assert list(counts(model)) == ["< 0.0011", "0.0011 to < 0.0014", ">= 0.0014"]


@pytest.mark.parametrize("columns", [{"x": {"cuts": [0.7]}}, {}])
def test_a_32_bit_float_on_a_cut_is_in_the_upper_bin(columns):
    model = rnb_sql.fit(repeated(np.float32([0.6, 0.7]), [0.1, 0.9]), "y", id="id", columns=columns)
    assert counts(model) == {"< 0.7": 20, ">= 0.7": 20}
    assert level(model, 0.7, pa.float32()) == level(model, 0.7) == ">= 0.7"
    assert level(model, 0.6999999) == "< 0.7"


def test_zero_one_and_two_are_three_levels():
    assert list(counts(rnb_sql.fit(repeated([0, 1, 2], [0.2, 0.7, 0.4], 100), "y", id="id"))) == [
        "< 1",
        "1 to < 2",
        ">= 2",
    ]


def test_a_column_of_only_special_codes_and_nulls():
    model = rnb_sql.fit(
        repeated([-9, 999, None], [0.2, 0.5, 0.8]),
        "y",
        id="id",
        columns={"x": {"special": [-9, 999]}},
    )
    assert counts(model) == {"-9": 20, "999": 20, "(missing)": 20}
    assert level(model, 5) == "(unseen)"


def test_special_code_0_matches_0_point_0():
    rows = repeated([0.0, -0.0, -1.5, 2.5], [0.9, 0.9, 0.1, 0.1])
    model = rnb_sql.fit(rows, "y", id="id", columns={"x": {"special": [0]}})
    assert counts(model) == {"any value": 40, "0": 40}
    assert level(model, 0.0) == level(model, 0) == "0"


def test_every_kind_of_missing_is_missing():
    numbers = rnb_sql.fit(
        repeated([1.0, 5.0, np.nan, np.inf, -np.inf], [0.1, 0.9, 0.5, 0.5, 0.5]), "y", id="id"
    )
    assert counts(numbers)["(missing)"] == 60
    assert {level(numbers, value) for value in (None, np.nan, np.inf, -np.inf, "", "NA")} == {
        "(missing)"
    }
    texts = rnb_sql.fit(repeated(["a", "NA", "", None], [0.1, 0.9, 0.5, 0.5]), "y", id="id")
    assert counts(texts) == {"NA": 20, "a": 20, "(missing)": 40}
    dates = repeated(
        pd.to_datetime(["2020-01-01 23:00", "2020-01-02 00:00", None]), [0.1, 0.9, 0.5]
    )
    assert counts(rnb_sql.fit(dates, "y", features=["x"])) == {
        "< 2020-01-02": 20,
        ">= 2020-01-02": 20,
        "(missing)": 20,
    }


def test_a_date_is_read_from_text_too():
    days = [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]
    model = rnb_sql.fit(
        repeated(days, [0.1, 0.9]),
        "y",
        columns={"x": {"cuts": [datetime.date(2020, 6, 1)]}},
        id="id",
    )
    assert [level(model, value) for value in ("2020-05-31", "2020-06-01", "")] == [
        "< 2020-06-01",
        ">= 2020-06-01",
        "(missing)",
    ]


def test_unseen_and_newly_missing_values_give_no_evidence_and_are_counted(loan_model, loan_book):
    rows = loan_book.head(20).assign(
        purpose=lambda d: d.purpose.mask(d.id == 0, "yacht"),
        income=lambda d: d.income.mask(d.id < 2),
    )
    scores = loan_model.score(rows)
    assert scores.unseen.tolist() == [2, 1, *[0] * 18]
    assert scores.points_purpose[0] == scores.points_income[1] == 0
    np.testing.assert_allclose(
        scores.filter(like="points_").sum(axis=1) + 100 * loan_model.intercept, scores.score
    )


def test_missing_can_give_no_evidence_always(loan_book):
    model = rnb_sql.fit(loan_book, "bad", id="id", missing="no-evidence")
    scores = model.score(loan_book)[loan_book.usage.isna()]
    assert (scores.points_usage == 0).all() and (scores.unseen == 0).all()


@pytest.mark.parametrize("trained", [[7, 8], [7.0, 8.0], ["7", "8"]])
@pytest.mark.parametrize("scored", [7, 7.0, "7"])
def test_seven_is_one_level_however_it_is_held(trained, scored):
    assert (
        level(rnb_sql.fit(repeated(trained, [0.1, 0.9]), "y", id="id", plain=True), scored) == "7"
    )


@pytest.mark.parametrize(
    "trained", [["02134", "10001"], ["2134", "10001"], [2134, 10001], ["02134", "SW1A"]]
)
def test_a_code_is_one_level_with_or_without_its_leading_zeros(trained, tmp_path):
    model = rnb_sql.fit(
        repeated(trained, [0.1, 0.9]), "y", id="id", columns={"x": {"kind": "category"}}
    )
    for value in (2134, 2134.0, "2134", "2134.0", "02134", "002134.00"):
        assert level(model, value) == str(trained[0])
        (path := tmp_path / "row.csv").write_text(f"id,x\n1,{value}\n")
        assert model.explain(path).evidence[0].level == str(trained[0])
    assert {level(model, value) for value in ("21340", "2134.5", "-2134", "02134x")} == {"(unseen)"}


def test_codes_that_differ_only_in_zeros_stay_apart():
    codes = ["02134", "2134", "07", "007", "0501"]
    model = rnb_sql.fit(repeated(codes, [0.1, 0.9, 0.3, 0.7, 0.5]), "y", id="id", plain=True)
    assert counts(model) == dict.fromkeys(codes, 20)
    assert [level(model, value) for value in (*codes, 2134, "501", 501)] == [
        *codes,
        "2134",
        "0501",
        "0501",
    ]
    assert level(model, 7) == level(model, "7") == "(unseen)"
    (binning,) = model.card.binnings().values()
    texts = [*codes, "501.0", "7", "x"]
    assert [binning.labels()[bin_index] for bin_index in binning.bins_of_texts(texts)] == [
        level(model, text) for text in texts
    ]


def test_long_codes_stay_apart():
    codes = [2**62 + 1, 2**62 + 2]
    model = rnb_sql.fit(
        repeated(codes, [0.1, 0.9]), "y", id="id", columns={"x": {"kind": "category"}}
    )
    assert [level(model, code) for code in (*codes, str(codes[1]))] == [
        str(codes[0]),
        str(codes[1]),
        str(codes[1]),
    ]


def test_one_row_alone_scores_as_in_a_batch(rnb, tmp_path):
    repeated(["6", "7", "10 or more"], [0.9, 0.5, 0.1]).to_csv(
        batch := tmp_path / "batch.csv", index=False
    )
    (alone := tmp_path / "alone.csv").write_text("id,x\n0,6\n")
    rnb("fit", batch, "--target", "y", "--id", "id", "-o", model := tmp_path / "model.json")
    assert (
        rnb("score", model, alone).stdout.splitlines()
        == rnb("score", model, batch).stdout.splitlines()[:2]
    )


def test_booleans_match_their_other_spellings():
    model = rnb_sql.fit(repeated([True, False], [0.1, 0.9]), "y", id="id")
    assert [level(model, value) for value in (1, 0.0, "TRUE", "no", "maybe")] == [
        "true",
        "false",
        "true",
        "false",
        "(unseen)",
    ]
    assert level(rnb_sql.fit(repeated(["Yes", "No"], [0.1, 0.9]), "y", id="id"), True) == "Yes"


def test_a_collation_does_not_merge_levels():
    connection = duckdb.connect()
    connection.from_df(repeated(["a", "A"], [0.1, 0.9])).create("raw")
    connection.sql(
        "CREATE TABLE t (x VARCHAR COLLATE NOCASE, y INT); INSERT INTO t SELECT x, y FROM raw"
    )
    assert counts(rnb_sql.fit("t", "y", db=connection)) == {"A": 20, "a": 20}


def test_no_output_column_collides():
    frame, spec = tables.awkward()
    model = rnb_sql.fit(frame, spec=spec)
    scores = model.score(frame, keep=["probability", "net pay"])
    assert scores.columns.is_unique
    assert scores.input_score.equals(frame.score) and scores.input_probability.equals(
        frame.probability
    )
    assert {f"points_{name}" for name in frame.columns[1:-1]} <= set(scores.columns)
    oracle.assert_scores_match(model.card, frame, scores)


COLUMNS = [
    st.sampled_from([-2.5, 0.0, 0.1, 0.7, 3.0, 1e9, np.nan, np.inf]),
    st.integers(-3, 3),
    st.sampled_from(["a", "A", "b c", "", None, "(missing)"]),
    st.sampled_from([True, False, None]),
]


@st.composite
def small_tables(draw):
    rows = draw(st.integers(6, 40))
    kinds = draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=4))
    columns = {
        f"x{place}": draw(st.lists(kind, min_size=rows, max_size=rows))
        for place, kind in enumerate(kinds)
    }
    y = [0, 1, *draw(st.lists(st.integers(0, 1), min_size=rows - 2, max_size=rows - 2))]
    return pd.DataFrame({"anchor": ["p", "q", "q"] + ["p"] * (rows - 3), **columns, "y": y})


@given(
    small_tables(),
    st.sampled_from(
        [
            {},
            {"plain": True},
            {"method": "naive"},
            {"method": "per-bin"},
            {"missing": "no-evidence"},
        ]
    ),
)
def test_the_sql_agrees_with_pandas(frame, options):
    model = rnb_sql.fit(frame, "y", features=list(frame.columns[:-1]), **options)
    oracle.assert_scores_match(model.card, frame, model.score(frame, allow_mismatch=True))
    for feature in model.card.features:
        table = pd.crosstab(np.array(oracle.levels(feature, frame)), frame.y)
        assert [
            [each.negatives, each.positives] for each in feature.levels
        ] == table.to_numpy().tolist()
        if options.get("plain"):
            smoothed = table.add(0.5 * (table == 0).any(axis=1), axis=0) / table.sum()
            np.testing.assert_allclose(
                [each.p_given_positive for each in feature.levels], smoothed[1]
            )
            np.testing.assert_allclose(
                [each.log_relative_risk for each in feature.levels],
                np.log(smoothed[1] / smoothed[0]),
                atol=1e-12,
            )


def test_a_long_special_code_matches_in_a_32_bit_column():
    rows = repeated([1.0, 5.0, 99999999.0], [0.1, 0.9, 0.5])
    for frame in (rows, rows.astype({"x": "float32"})):
        model = rnb_sql.fit(frame, "y", id="id", columns={"x": {"special": [99999999]}})
        assert counts(model)["99999999"] == 20
        assert level(model, 99999999.0, pa.float32()) == "99999999" != level(model, 1e8)


def test_a_lone_nat_is_missing(loan_model, loan_book):
    assert loan_model.score(loan_book[:1].assign(usage=pd.NaT)).equals(
        loan_model.score(loan_book[:1].assign(usage=np.nan))
    )


def test_a_prepared_query_assumes_nothing_from_earlier_frames(loan_model):
    rows = tables.loans(14_000, seed=8)
    narrow = rows.dropna().sort_values("income")[:5_500]
    for frame in (narrow, rows[:6_000], rows[:3], narrow[:1], rows[6_000:]):
        oracle.assert_scores_match(
            loan_model.card, frame, loan_model.score(frame, allow_mismatch=True)
        )


@pytest.mark.parametrize("groups", [None, [["own", "rent"], ["it's"], ["other"]]])
@pytest.mark.parametrize("collation", ["", "COLLATE nocase"])
def test_a_stored_column_of_text_is_matched_exactly(groups, collation):
    """A file compresses the column to a dictionary, whose entries DuckDB looks up once."""
    rows = repeated(["own", "rent", "it's", "other", None], [0.1, 0.3, 0.5, 0.7, 0.9], copies=60)
    model = rnb_sql.fit(rows, "y", id="id", columns={"x": {"groups": groups} if groups else {}})
    texts = ["own", " own ", "OWN", "\town", "rent", "it's", "other", "new", "", "  ", None]
    new = pd.DataFrame({"id": range(30 * len(texts)), "x": 30 * texts})
    with duckdb.connect() as connection:
        connection.execute("ATTACH ':memory:' AS stored (COMPRESS); USE stored")
        connection.execute(f"CREATE TABLE t (id INTEGER, x VARCHAR {collation})")
        connection.from_df(new).insert_into("t")
        connection.execute("CHECKPOINT stored")
        scores = model.score("t", db=connection, allow_mismatch=True)
    oracle.assert_scores_match(model.card, new, scores)
    oracle.assert_scores_match(model.card, new, model.score(new, allow_mismatch=True))


def test_models_and_layouts_can_take_turns_on_the_warm_engine(loan_model):
    rows = repeated(["a", "b", "c"], [0.1, 0.5, 0.9])
    other = rnb_sql.fit(rows, "y", id="id")
    loans = tables.loans(50, seed=4)
    turns = [(loan_model, loans), (other, rows), (loan_model, loans[loans.columns[::-1]])]
    for model, frame in 2 * turns:
        oracle.assert_scores_match(model.card, frame, model.score(frame, allow_mismatch=True))
