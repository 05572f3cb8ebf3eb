"""The manual's queries for dashboards give what pandas makes of the oracle's scores."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from tests import oracle
from tests.engines.conftest import on_engines
from tests.engines.engines import statements
from tests.test_docs import blocks


@pytest.mark.parametrize("warehouse", on_engines("duckdb", "postgres"), indirect=True)
def test_the_queries_give_the_oracles_figures(warehouse, loan_model, loan_book):
    rows = loan_book.assign(purpose=loan_book.purpose.mask(loan_book.id % 100 == 0, "boat"))
    warehouse.load("loans", rows)
    loan_model.deploy("loans", db=warehouse.connection, name="risk", keep=["purpose"])
    queries = statements("".join(blocks("docs/views.md", r"sql[^\n]*")), warehouse.dialect)
    waterfall, means, levels, unseen, reasons, in_segment = map(warehouse.run, queries)
    scores, points = oracle.score(loan_model.card, rows)

    ends = (
        loan_model.card.initial_score
        + points.loc[42].sort_values(key=abs, ascending=False).cumsum()
    )
    assert waterfall.feature.tolist() == ends.index.tolist()
    assert waterfall.bar_start.tolist() == pytest.approx(
        [loan_model.card.initial_score, *ends.iloc[:-1]]
    )
    assert waterfall.bar_end.tolist() == pytest.approx([*ends.iloc[:-1], scores.score[42]])
    assert dict(zip(means.feature, means.mean_points)) == pytest.approx(points.mean().to_dict())
    cars = points[rows.purpose == "car"]
    assert dict(zip(in_segment.feature, in_segment.mean_points)) == pytest.approx(
        cars.mean().to_dict()
    )
    assert float(unseen.iloc[0, 0]) == pytest.approx(0.01)
    counts = pd.crosstab(rows.purpose, scores.reason_1).stack()
    assert (
        reasons.set_index(["purpose", "reason_1"]).applicants.to_dict()
        == counts[counts > 0].to_dict()
    )
    cuts = loan_model.card.binnings()["income"].cuts
    in_each_range = np.bincount(np.searchsorted(cuts, rows.income, side="right"))
    assert levels[levels.feature == "income"].rows_now.tolist() == in_each_range.tolist()
    assert levels[levels.feature == "purpose"].level.iloc[-1] == "(unseen)"


@pytest.mark.parametrize("warehouse", on_engines("duckdb"), indirect=True)
def test_a_row_is_counted_once_however_many_cards_have_its_level(warehouse, loan_book):
    rows = loan_book.assign(side=loan_book.id % 2)
    warehouse.load("loans", rows)
    model = rnb_sql.fit(rows, "bad", id="id", features=["purpose"], segment="side")
    model.deploy("loans", db=warehouse.connection, name="risk")
    queries = statements("".join(blocks("docs/views.md", "sql")), warehouse.dialect)
    levels = warehouse.run(queries[2])
    assert levels[levels.feature == "purpose"].rows_now.sum() == len(rows)
