"""The scores of classes, counts, amounts and times to event."""

import numpy as np
import pytest

import rnb_sql
from rnb_sql.scoring.predictions import Predictions
from rnb_sql.sql.dialects import BIGQUERY, DUCKDB
from tests import made_cards, oracle

ROWS = made_cards.new_rows()


@pytest.mark.parametrize("kind", made_cards.KINDS)
def test_scores_equal_the_oracles(loan_model, kind):
    card = made_cards.KINDS[kind](loan_model.card)
    oracle.assert_scores_match(card, ROWS, rnb_sql.Model(card).score(ROWS, allow_mismatch=True))


@pytest.mark.parametrize("size", [1e-9, 1e13])
def test_an_amounts_reasons_do_not_depend_on_its_unit(loan_model, size):
    usual, rescaled = (
        rnb_sql.Model(made_cards.amount(loan_model.card, each)).score(ROWS).filter(like="reason")
        for each in (40.0, size)
    )
    assert usual.reason_2.notna().any() and usual.equals(rescaled)


def test_huge_scores_give_probabilities_that_sum_to_one(loan_model):
    card = made_cards.classes(loan_model.card, size=1e5)
    scores = rnb_sql.Model(card).score(ROWS)
    np.testing.assert_allclose(scores.filter(like="probability_").sum(axis=1), 1, atol=1e-15)
    assert scores.predicted.tolist() == oracle.score(card, ROWS)[0].predicted.tolist()


def test_a_renamed_class_never_takes_the_column_of_another(loan_model):
    card = made_cards.classes(loan_model.card, ("a", "A", "A_2", "b c", "b_c"))
    for dialect, endings in [
        (DUCKDB, ["a", "A_3", "A_2", "b c", "b_c"]),
        (BIGQUERY, ["a", "A_3", "A_2", "b_c_2", "b_c"]),
    ]:
        assert Predictions.of(card, dialect).numbers == [f"probability_{end}" for end in endings]
