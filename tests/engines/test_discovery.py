"""A fit in place finds the same derived columns as a fit of the frame."""

import pytest

import rnb_sql
from tests.engines.conftest import on_engines
from tests.tables import applications


@pytest.mark.parametrize(
    "warehouse", on_engines("sqlite", "postgres", "mysql", "trino"), indirect=True
)
def test_the_sample_and_the_engine_put_each_row_in_the_same_bin(warehouse):
    """The fit of a table that is its own sample stops if their counts differ."""
    frame = applications(2500).astype({"loan": "float32"})
    frame = frame.assign(opened=frame.opened.dt.date, applied=frame.applied.dt.date)
    if warehouse.dialect == "sqlite":  # which has no dates
        frame = frame.drop(columns=["opened", "applied"])
    warehouse.load("applications", frame)
    options = {"derive": 1, "method": "per-bin"}
    model = rnb_sql.fit(
        "applications", "bad", db=warehouse.connection, dialect=warehouse.dialect, **options
    )
    assert "loan_per_value" in model.card.derived
    assert model.version == rnb_sql.fit(frame, "bad", **options).version
