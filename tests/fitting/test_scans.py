"""A fit in place keeps to the scans that it announces, and still ends at the exact fit."""

import logging
import re

import numpy as np
import pytest
import statsmodels.api as sm

import rnb_sql
from rnb_sql.fitting import refining, sampler
from tests import tables
from tests.engines import engines

ROWS, SAMPLE_ROWS = 20_000, 4_000
FEATURES = ("income", "purpose", "owner", "late", "usage")


def loans():
    frame = tables.loans(ROWS)[["id", *FEATURES, "bad"]]
    return frame.assign(flag=(frame.id % 50 == 0).astype(int))


def with_weights(frame):
    weights = np.random.default_rng(1).uniform(0.5, 2, len(frame))
    return frame.assign(w=weights * np.where(frame.bad, 1, 5))


def with_copied_customers(frame):
    """The first draw is lumpy, and the second shows a key that repeats."""
    customers = frame.head(ROWS // 8).rename(columns={"id": "customer_id"})
    return customers.loc[customers.index.repeat(8)]


CASES = {
    "relaxed": (loans, {"id": "id"}),
    "per-bin": (loans, {"id": "id", "method": "per-bin"}),
    "naive": (loans, {"id": "id", "method": "naive"}),
    "pairs": (loans, {"id": "id", "pairs": 1, "select": 4}),
    "weights": (lambda: with_weights(loans()), {"id": "id", "weight": "w"}),
    "a repeated id": (lambda: loans().assign(id=lambda d: d.id // 4), {"id": "id"}),
    "an id with few values": (lambda: loans().assign(id=lambda d: d.id % 7), {"id": "id"}),
    "no id": (lambda: loans().drop(columns="id"), {}),
    "a key that is found": (
        lambda: loans().assign(customer_id=lambda d: d.id // 4).drop(columns="id"),
        {},
    ),
    "copies and a key that is found": (lambda: with_copied_customers(loans()), {}),
}


@pytest.fixture
def database(monkeypatch):
    """An engine that keeps no copy, so that every pass reads the table."""
    monkeypatch.setattr(sampler, "MAX_ROWS", SAMPLE_ROWS)
    monkeypatch.setattr(sampler, "_MIN_ROWS", SAMPLE_ROWS)
    warehouse = engines.SQLite()
    yield warehouse
    warehouse.close()


def is_scan(record):
    is_probe = re.search(r"LIMIT (0|1000)$|WHERE 1 = 0", record.getMessage())
    return record.name == "rnb_sql.queries" and "loan_book" in record.getMessage() and not is_probe


@pytest.mark.parametrize("case", CASES)
def test_a_fit_keeps_to_the_scans_that_it_announces(case, database, caplog):
    make, options = CASES[case]
    frame = make()
    database.load("loan_book", frame)
    with caplog.at_level(logging.DEBUG, "rnb_sql.queries"):
        model = rnb_sql.fit("loan_book", "bad", db=database.connection, **options)

    first, *scans = [
        record.getMessage()
        for record in caplog.records
        if is_scan(record) or "at most" in record.getMessage()
    ]
    assert "at most 5 scans of loan_book that read features, and 4 that" in first
    of_features = [scan for scan in scans if "purpose" in scan or "income" in scan]
    assert 3 <= len(of_features) <= 5
    assert len(scans) - len(of_features) <= 4
    assert "made all its scans" not in caplog.text
    if "key that is found" in case:
        assert model.card.training.repeated_key == "customer_id"

    if "weight" in options:
        mean = np.average(model.score(frame).probability, weights=frame.w)
        assert mean == pytest.approx(np.average(frame.bad, weights=frame.w), abs=1e-5)


@pytest.mark.parametrize("case", ["relaxed", "no id", "copies and a key that is found"])
def test_the_weights_are_within_a_tenth_of_a_standard_error(case, database, monkeypatch):
    monkeypatch.setattr("rnb_sql.fitting.relaxed.UNPENALISED_ROWS", 0)
    make, options = CASES[case]
    frame = make().drop(columns="flag")  # which is fitted, and then left out for its few points
    database.load("loan_book", frame)
    model = rnb_sql.fit("loan_book", "bad", db=database.connection, **options)

    weights = model.features.weight.to_numpy()
    evidence = model.score(frame).filter(like="points_").to_numpy() / (100 * weights)
    exact = sm.Logit(frame.bad.to_numpy(), sm.add_constant(evidence)).fit(disp=False)
    assert np.abs((np.append(model.intercept, weights) - exact.params) / exact.bse).max() < 0.1


def test_a_fit_that_cannot_settle_stops_at_its_scans_and_says_so(database, monkeypatch, caplog):
    monkeypatch.setattr(refining, "_AIM", 0.0)
    monkeypatch.setattr(refining, "_PROMISED", 0.0)
    database.load("loan_book", loans())
    with caplog.at_level(logging.DEBUG, "rnb_sql.queries"):
        rnb_sql.fit("loan_book", "bad", id="id", db=database.connection)
    assert sum(is_scan(each) and "purpose" in each.getMessage() for each in caplog.records) == 5
    assert "made all its scans" in caplog.text


def test_nearly_as_many_effects_as_sampled_rows_still_settle(monkeypatch, caplog):
    """The sample's curvature is then far too low in some directions, so plain steps diverge."""
    monkeypatch.setattr(sampler, "MAX_ROWS", 1_000)
    monkeypatch.setattr(sampler, "_MIN_ROWS", 1_000)
    frame, options = tables.wide(rows=20_000, features=45)
    model = rnb_sql.fit(frame, method="per-bin", **options)
    assert "made all its scans" not in caplog.text

    # At the best fit, each level's rows are predicted about as many outcomes as they had.
    scores = model.score(frame)
    residuals, variances = (
        frame.y - scores.probability,
        scores.probability * (1 - scores.probability),
    )
    for name in frame.select_dtypes(exclude="number"):
        by_level = frame[name]
        errors = residuals.groupby(by_level).sum() / np.sqrt(variances.groupby(by_level).sum())
        assert errors.abs().max() < 1


def test_a_file_is_not_billed_by_the_scan(loan_book, caplog):
    rnb_sql.fit(loan_book, "bad", id="id")
    assert "scans" not in caplog.text
