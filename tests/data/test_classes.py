"""Which values are the event, for a model of a time whose training rows all had theirs."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.data.opening import open_table
from rnb_sql.data.outcome import read_outcome

_RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": _RANDOM.normal(size=200), "year": _RANDOM.integers(1, 4, 200)})


def fit(event, **options):
    rows = ROWS.assign(event=event)
    return rnb_sql.fit(rows, target="event", outcome="time", time="year", **options)


def labels(model, events):
    with open_table(pd.DataFrame({"year": 1, "event": events})) as table:
        rows, _ = read_outcome(table, model.card.spec, model.card.outcome)
        return table.engine.rows(f"SELECT {rows.y} FROM {rows.table.relation} AS t")


@pytest.mark.parametrize(
    ("event", "censored", "options"),
    [
        (1, 0, {}),
        ("yes", "no", {}),
        (0, 1, {"positive": 0}),
        ("died", "alive", {"negative": "alive"}),
        ("died", "alive", {"positive": "died", "negative": "alive"}),
    ],
)
def test_new_rows_may_all_be_censored(event, censored, options):
    model = fit(event, **options)
    assert labels(model, [censored, censored]) == [(0,), (0,)]
    assert labels(model, [censored, event]) == [(0,), (1,)]


def test_a_value_that_neither_side_names_is_skipped():
    model = fit("died", positive="died", negative="alive")
    assert labels(model, ["died", "moved", "alive"]) == [(1,), (0,)]


def test_an_unknown_word_alone_may_be_the_event_under_another_name():
    with pytest.raises(RnbError, match="no name for the opposite"):
        labels(fit("died", positive="died"), ["dead", "dead"])


@pytest.mark.parametrize("options", [{"positive": 0}, {"negative": 1}])
def test_a_1_that_means_censored_is_not_taken_for_the_event(options):
    with pytest.raises(RnbError, match="'1'"):
        fit(1, **options)
