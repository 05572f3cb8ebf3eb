"""Exploring where the table lies."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from tests import tables
from tests.engines.conftest import on_engines, variation


@pytest.mark.parametrize(
    "warehouse",
    on_engines("duckdb", "sqlite", "postgres", "mysql", "mariadb", "trino", "spark"),
    indirect=True,
)
@pytest.mark.parametrize("options", [variation({}), {"weight": "w", "frequency": "n"}])
def test_an_engine_gives_duckdbs_figures(warehouse, options):
    rows = tables.loans(1200).drop(columns="owner")
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.id % 360, unit="D")
    rows = rows.assign(
        applied=days.dt.date,
        email=np.where(rows.id % 7, "person" + rows.id.astype(str) + "@example.com", None),
        recovered=rows.bad * (100.5 + rows.id),
        w=0.5 + rows.id % 3,
        n=1 + rows.id % 2,
        id=rows.id // 2,
    )
    warehouse.load("explored", rows)
    options = {"target": "bad", "id": "id", "period": "applied", "every": "quarter", **options}
    ours = rnb_sql.explore(
        "explored", db=warehouse.connection, dialect=warehouse.dialect, **options
    )
    reference = rnb_sql.explore(rows, **options)
    for table in ("columns", "bins", "periods", "period_bins"):
        pd.testing.assert_frame_equal(ours.to_frame(table), reference.to_frame(table))


@pytest.mark.parametrize(
    "warehouse", on_engines("sqlite", "postgres", "mysql", "trino"), indirect=True
)
@pytest.mark.parametrize(
    "options",
    [
        {"target": "claims", "outcome": "count", "exposure": "w", "frequency": "n"},
        {"target": "tier", "outcome": "classes", "weight": "w"},
    ],
)
def test_an_engine_gives_duckdbs_means(warehouse, options):
    rows = tables.loans(600)
    rows = rows[["income"]].assign(
        home=np.where(rows.owner, "own", "rent"),
        claims=rows.bad * (rows.id % 4),
        tier=rows.bad + rows.id % 2,
        w=0.5 + rows.id % 3,
        n=2,
    )
    warehouse.load("explored_means", rows)
    options = {"features": ["income", "home"], **options}
    ours = rnb_sql.explore(
        "explored_means", db=warehouse.connection, dialect=warehouse.dialect, **options
    )
    reference = rnb_sql.explore(rows, **options)
    for table in ("columns", "bins"):
        pd.testing.assert_frame_equal(ours.to_frame(table), reference.to_frame(table))
