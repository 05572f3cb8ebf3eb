import json

import numpy as np
import pytest
from msgspec.structs import replace

import rnb_sql
from tests import made_cards, oracle

ROWS = made_cards.new_rows()


def explained(card, row=7):
    """The explanation, its text on one line, and the oracle's scores of that row."""
    result = rnb_sql.Model(card).explain(ROWS, row, id="id")
    points = sum(line.points for line in result.evidence)
    assert result.initial_score + points == pytest.approx(result.score)
    return result, " ".join(str(result).split()), oracle.score(card, ROWS)[0].iloc[row]


def test_classes_give_each_probability_and_the_evidence_of_the_likeliest(loan_model):
    card = made_cards.classes(loan_model.card, ("a", "b", "c", "d"))
    results = [explained(card, row) for row in range(5)]
    assert len({result.predicted for result, _, _ in results}) > 1
    for result, text, expected in results:
        assert result.probabilities == pytest.approx(
            dict(zip("abcd", expected.filter(like="probability_")))
        )
        assert result.probability == max(result.probabilities.values())
        assert f"The likeliest bad is {expected.predicted}," in text


def test_a_count_is_a_base_rate_times_multipliers_times_the_exposure(rnb, loan_model, tmp_path):
    card = made_cards.count(loan_model.card)
    result, text, expected = explained(card)
    assert f"Base rate {np.exp(card.intercept):.4g}" in text
    assert (
        f"{result.evidence[0].points:+.1f} x{np.exp(result.evidence[0].points / 100):.2f}" in text
    )
    assert f"years {ROWS.years[7]:.4g} Predicted bad {expected.prediction:.4g}" in text
    assert "no prediction, since years is missing" in explained(card, 1)[1]
    rnb_sql.Model(card).save(model := tmp_path / "model.json")
    ROWS.to_csv(data := tmp_path / "rows.csv", index=False)
    command = ("explain", model, data, "--row", 7)
    printed = json.loads(rnb(*command, "--json", "-o", tmp_path / "row.svg").stdout)
    assert [printed["prediction"], printed["rate"]] == pytest.approx(
        [expected.prediction, expected.rate]
    )
    assert "predicts a count" in rnb(*command, "--recourse", status=1).stderr


def test_amounts_and_times_are_in_their_own_words(loan_model):
    _, text, expected = explained(made_cards.amount(loan_model.card))
    assert f"The prediction of bad is {expected.prediction:.4g}." in text and "Multi" not in text
    result, text, expected = explained(made_cards.time(loan_model.card, (1, 2, 3)))
    assert list(result.probabilities.values()) == pytest.approx(list(expected.filter(like="_by_")))
    assert f"by month 3 is {expected.probability_by_3:.1%}." in text


def test_a_probability_beside_the_threshold_is_told_from_it(loan_model):
    probability = loan_model.explain(ROWS, 7).probability
    spec = replace(loan_model.card.spec, threshold=probability - 2e-7)
    text = str(rnb_sql.Model(replace(loan_model.card, spec=spec)).explain(ROWS, 7))
    (verdict,) = (line for line in text.splitlines() if line.startswith("Decision"))
    shown, threshold = (float(part.split()[-1]) for part in verdict.split("%")[:2])
    assert "which is above" in text and shown > threshold
    assert [shown, threshold] == pytest.approx([100 * probability] * 2, abs=1e-3)
