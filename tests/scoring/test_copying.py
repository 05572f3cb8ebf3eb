"""Scores from a copy of the rows' bins must be those from the rows themselves, to the last bit."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql.data.opening import open_table
from rnb_sql.evaluation.changes import crossings, scored_by_both
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scoring.copying import copy_bins, keeping_bins
from rnb_sql.scoring.derived import for_card
from rnb_sql.scoring.inputs import Inputs
from rnb_sql.scoring.scores import brief_scores_query
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.names import Aliases
from tests.tables import loans

_RULE = {"name": "late", "when": [{"column": "late", "at_least": 3}], "action": "override", "to": 1}


@pytest.fixture(scope="module")
def models():
    """Their cuts and their groups differ."""
    grouped = {"purpose": {"groups": [["study", "debt"], ["home", "car"]]}}
    roles = {"target": "bad", "id": "id", "threshold": 0.3}
    return [
        rnb_sql.fit(loans(1500, seed=1), **roles),
        rnb_sql.fit(loans(1500, seed=2), **roles, spec={"columns": grouped, "rules": [_RULE]}),
        rnb_sql.fit(loans(1500, seed=3), **roles, pairs=[("usage", "owner")]),
    ]


@pytest.fixture(scope="module")
def rows(models):
    """With values on every cut, and some that are missing or unseen."""
    rows = loans(600, seed=4)
    cuts = [cut for model in models for cut in model.card.binnings()["income"].cuts]
    rows.loc[: len(cuts) + 1, "income"] = [*cuts, np.nan, np.inf]
    rows.loc[:2, "purpose"] = ["boat", None, " car"]
    return rows


def _scores(card, table):
    query = brief_scores_query(card, table, [(table.ref("id"), "id")])
    return query, table.engine.arrow(query).to_pandas().sort_values("id")


def test_models_with_other_cuts_and_groups_score_alike_from_one_copy(models, rows):
    with open_table(rows) as opened, keeping_bins(opened) as table:
        copy_bins(table, [model.card for model in models], reading=[table.ref("id")])
        for model in models:
            query, copied = _scores(model.card, table)
            assert table.relation not in query
            expected = model.score(rows, allow_mismatch=True)
            for name in ("score", "probability", "decision"):
                assert copied[name].tolist() == expected[name].tolist()

        before, after = (model.score(rows, allow_mismatch=True)["decision"] for model in models[:2])
        both = scored_by_both(models[0].card, models[1].card, table, None, "decision")
        assert table.relation not in both.relation
        assert crossings(both) == (len(rows), (after > before).sum(), (after < before).sum())


def test_a_copy_is_read_only_for_its_own_rows_bins_and_columns(models, rows):
    first, other = models[0].card, models[2].card
    with open_table(rows) as opened, keeping_bins(opened) as table:
        is_even = Sql(f"{table.ref('id')} % 2 = 0")
        even, owners = table.where(is_even), table.where(table.ref("owner"))
        copy_bins(table, [first], reading=[table.ref("id")], parts={even.relation: is_even})
        query, scores = _scores(first, even)
        assert table.relation not in query
        assert scores["id"].tolist() == list(range(0, len(rows), 2))
        assert len(_scores(first, owners)[1]) == rows["owner"].sum()
        assert table.relation in _scores(other, table)[0]
        assert table.relation in brief_scores_query(first, table, [(table.ref("bad"), "y")])


def test_a_collation_or_a_type_that_a_copy_loses_changes_no_figure(models):
    rows = loans(900, seed=5)
    with duckdb.connect() as connection:
        connection.register("frame", rows)
        connection.execute(
            "CREATE TABLE loans AS SELECT * REPLACE (id + 100000000000000000000 AS id), "
            "(CASE WHEN bad = 0 THEN 'no' WHEN id % 2 = 0 THEN 'Yes' ELSE 'yes' END) "
            "COLLATE NOCASE AS said, ['a', 'b'][id % 2 + 1]::ENUM('b', 'a') AS side FROM frame"
        )
        outcome = {"target": "said", "positive": ["Yes", "yes"]}
        found = [
            models[0].audit(data, "side", db=connection, **outcome)
            for data in ("loans", "SELECT * REPLACE (id::VARCHAR AS id) FROM loans")
        ]
    expected = rows.groupby(rows["id"] % 2)["bad"].mean().tolist()
    for audit in found:
        assert audit.to_frame().sort_values("group")["outcome_rate"].tolist() == expected


def test_a_raw_column_is_not_read_from_the_copy_of_a_derived_one_of_its_name():
    training = loans(1500, seed=6)
    roles = {"target": "bad", "id": "id", "features": ["wage"]}
    of_derived = rnb_sql.fit(training, **roles, spec={"derived": {"wage": "income * 1"}})
    of_raw = rnb_sql.fit(training.assign(wage=training["income"] * 1.0), **roles)
    rows = training.assign(wage=training["income"].to_numpy()[::-1])
    with open_table(rows) as opened, keeping_bins(for_card(opened, of_derived.card)) as table:
        copy_bins(table, [of_derived.card], reading=[table.ref("id")])
        _, scores = _scores(of_raw.card, table)
    assert scores["score"].tolist() == of_raw.score(rows)["score"].tolist()


@pytest.mark.parametrize(
    ("levels", "values"),
    [
        (["\N{NO-BREAK SPACE}b c", "b\N{NO-BREAK SPACE}c"], ["b c"]),
        (["100000002", "100000001"], np.array([1e8], dtype=np.float32)),
    ],
    ids=["look-alikes", "32 bits"],
)
def test_a_value_that_matches_two_levels_has_the_same_bin_in_a_copy(levels, values):
    binning = Binning("x", "text", groups=tuple((level,) for level in levels))

    def bins(source):
        inputs = Inputs(source, Aliases(source.dialect))
        codes = [inputs.bin_index([binning])]
        return source.rows("fit/coded", extra=[], codes=codes, inputs=inputs.columns)

    with open_table(pd.DataFrame({"x": values})) as opened, keeping_bins(opened) as table:
        copy_bins(table, binnings=[binning])
        copy = table.on_copy([binning], [])
        assert copy.relation != table.relation
        assert bins(copy) == bins(table)
