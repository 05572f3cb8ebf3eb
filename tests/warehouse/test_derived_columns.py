"""Views over a model with derived columns."""

import rnb_sql
from tests.warehouse.conftest import on


@on("postgres")
def test_the_views_leave_other_columns_free_to_be_dropped(bank):
    derived = {"stretch": "usage / income", "unused": "late + 1"}
    model = rnb_sql.fit(bank.rows, "bad", id="id", derived=derived, features=["stretch"])
    bank.deploy(model, keep=["bad"])
    bank.query(model.to_sql("loans", "postgres", name="exported"))
    bank.query(model.drift_sql("loans", "postgres", name="exported"))
    bank.query("ALTER TABLE loans DROP late")
    assert bank.verify(model)
    scores = "SELECT score FROM {}_scores ORDER BY id"
    assert bank.column(scores.format("risk")) == bank.column(scores.format("exported"))
