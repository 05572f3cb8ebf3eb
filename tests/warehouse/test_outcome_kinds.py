"""Deploying models of classes, counts, amounts and times to event."""

import duckdb
import numpy as np
import pytest
from msgspec.structs import replace

from rnb_sql import Model, RnbError, ShiftError
from rnb_sql.warehouse.moves import SIZE, mean_problems
from tests import made_cards, oracle
from tests.warehouse.conftest import on

EXPOSED = "SELECT *, NULLIF(id % 4, 0) * 0.5 AS years FROM loans"
POSTGRES = pytest.mark.xdist_group("postgres")
TABLES = {"materialize": "latest", "history": "past", "registry": "models", "stable_view": True}


@pytest.fixture(scope="module")
def base(lineup):
    return replace(lineup.third.card, spec=replace(lineup.third.card.spec, threshold=None))


def moved(card, log_odds):
    """With another intercept, which for classes is the last one's."""
    if not card.outcome.classes:
        return Model(replace(card, intercept=card.intercept + log_odds))
    *others, last = card.cards.values()
    return Model(type(card).of([*others, replace(last, intercept=last.intercept + log_odds)]))


@pytest.mark.parametrize(
    ("bank", "kind"),
    [
        ("duckdb", "classes"),
        *(pytest.param("postgres", kind, marks=POSTGRES) for kind in ("count", "time")),
    ],
    indirect=["bank"],
)
def test_from_a_first_deployment_to_a_rollback(bank, base, kind):
    first = Model(card := made_cards.KINDS[kind](base))
    second = moved(card, 0.05)
    bank.deploy(first, EXPOSED, **TABLES)
    bank.deploy(second, EXPOSED, challenger=True)
    shift = bank.deploy(second, EXPOSED, **TABLES).shift

    rows = bank.rows.assign(years=(bank.rows.id % 4).replace(0, np.nan) * 0.5)
    before, after = (oracle.score(each.card, rows)[0] for each in (first, second))
    column = {"classes": "probability_a", "time": "probability_by_13"}.get(kind, "prediction")
    assert shift.old.means[column] == pytest.approx(before[column].mean())
    assert shift.new.means[column] == pytest.approx(after[column].mean())
    if kind == "classes":
        assert shift.decisions_changed == (before.predicted != after.predicted).sum()
    with pytest.raises(ShiftError, match=r"The mean .* would (at least double|fall by half)"):
        bank.deploy(moved(card, -4), EXPOSED, **TABLES)

    bank.rollback()
    assert bank.verify(first, EXPOSED) and not bank.verify(second, EXPOSED)
    for name, table, expected in [
        (column, "latest", before),
        (column, "risk_stable", before),
        (column, f"past WHERE model_version = '{second.version}'", after),
        (f"champion_{column}", "risk_comparison", before),
        (f"challenger_{column}", "risk_comparison", after),
    ]:
        held = np.array(bank.column(f'SELECT "{name}" FROM {table} ORDER BY id'), dtype=float)
        np.testing.assert_allclose(held, expected[column])


@on("duckdb")
def test_a_history_records_a_new_exposure_though_the_score_is_the_same(bank, base):
    model = Model(made_cards.count(base))
    bank.deploy(model, EXPOSED, history="past")
    changed = EXPOSED.replace("* 0.5", "* CASE WHEN id < 8 THEN 0.6 ELSE 0.5 END")
    assert bank.deploy(model, changed, history="past")[-1].rows == 6


@pytest.mark.parametrize(
    ("mean", "size", "problem"),
    [
        (0.3, 1.2, None),
        (0.1, 100, "absolute prediction would at least double"),
        (-1.2, 1.2, "sign"),
    ],
)
def test_amounts_near_zero_are_judged_by_their_size(mean, size, problem):
    found = mean_problems({"prediction": 0.1, SIZE: 1}, {"prediction": mean, SIZE: size}, 1000)
    assert [problem in each for each in found] == ([True] if problem else [])


@pytest.mark.parametrize("bank", [pytest.param("postgres", marks=POSTGRES)], indirect=True)
def test_a_model_with_other_columns_needs_consent_and_its_own_history(bank, base):
    old, new = (Model(made_cards.classes(base, names)) for names in ("abc", "abd"))
    bank.deploy(old, **TABLES)
    with pytest.raises(ShiftError, match="does not give 'probability_c'"):
        bank.deploy(new, **TABLES)
    with pytest.raises(RnbError, match=r"past was begun .* not give 'probability_d'"):
        bank.deploy(new, **TABLES, allow_shift=True)
    bank.deploy(new, **TABLES | {"history": None}, allow_shift=True)
    assert len(bank.column("SELECT probability_d FROM latest")) == len(bank.rows)
    bank.rollback()
    assert bank.verify(old)


@pytest.mark.parametrize(
    ("bank", "change"),
    [("duckdb", "key"), pytest.param("postgres", "kind", marks=POSTGRES)],
    indirect=["bank"],
)
def test_a_later_models_own_history_does_not_stop_a_rollback(bank, base, change, caplog):
    old = Model(base)
    new, key = (Model(made_cards.count(base)), "id") if change == "kind" else (old, "k")
    bank.deploy(old, **TABLES)
    source = EXPOSED.replace("*, ", "*, id + 1 AS k, ", 1)
    bank.deploy(new, source, id=key, **TABLES | {"history": "later"}, allow_shift=True)
    before = bank.query("SELECT * FROM later ORDER BY 1")
    bank.rollback()
    assert "later is left as it is" in caplog.text
    assert bank.query("SELECT * FROM later ORDER BY 1") == before
    verification = bank.verify(old)
    assert verification and verification.checked[-2:] == ("latest", "past")


@on("duckdb")
def test_a_challenger_of_another_kind_says_why_it_was_not_compared(bank, base, caplog):
    bank.deploy(Model(base))
    bank.deploy(Model(made_cards.count(base)), EXPOSED, challenger=True)
    assert "would need allow_shift=True. It does not give 'probability'" in caplog.text


@on("duckdb")
def test_verify_notices_a_wrong_prediction(bank, base):
    model = Model(made_cards.time(base, (1, 2)))
    bank.deploy(model, materialize="latest")
    bank.query("UPDATE latest SET probability_by_1 = probability_by_1 + 1e-9 WHERE id = 7")
    (problem,) = bank.verify(model, materialize="latest").problems
    assert "where id is '7'" in problem


@pytest.mark.parametrize("kind", made_cards.KINDS)
def test_the_self_check_notices_an_engine_that_predicts_wrongly(base, kind):
    query = Model(made_cards.KINDS[kind](base)).to_sql("t", "duckdb", query="self-check")
    right, wrong = ('s."score" AS "prediction"', 's."score" + 1e-5 AS "prediction"')
    if kind != "amount":
        right, wrong = "EXP(", "EXP(0.999999 * "
    assert not duckdb.sql(query).fetchall() and duckdb.sql(query.replace(right, wrong)).fetchall()
