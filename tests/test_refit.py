import numpy as np
import pytest

import rnb_sql
from tests import tables


@pytest.fixture(scope="module")
def newer():
    return tables.loans(5000, seed=7, intercept=-0.4)


@pytest.mark.parametrize("options", [{}, {"method": "per-bin", "pairs": 2}])
def test_refitting_on_the_same_rows_changes_nothing(options):
    frame, spec = tables.awkward()
    model = rnb_sql.fit(frame, spec=spec, **options)
    again = model.refit(frame)
    np.testing.assert_allclose(again.levels.points, model.levels.points, atol=1e-6)
    assert (again.changes.newly_selected, again.changes.no_longer_selected) == (0, 0)


def test_newer_rows_keep_the_bins_unless_asked(loan_model, newer):
    refitted = loan_model.refit(newer, threshold=0.3)
    assert refitted.levels.level.tolist() == loan_model.levels.level.tolist()
    assert refitted.card.training.rows == 5000
    old, new = (model.score(newer).probability for model in (loan_model, refitted))
    changes = refitted.changes
    assert (changes.newly_selected, changes.no_longer_selected) == (
        ((new > 0.3) & (old <= 0.3)).sum(),
        ((old > 0.3) & (new <= 0.3)).sum(),
    )
    brier = changes.figures[0]
    assert [brier.before, brier.after] == pytest.approx([((p - newer.bad) ** 2).mean() for p in (old, new)])
    assert loan_model.refit(newer, new_bins=True).levels.equals(rnb_sql.fit(newer, "bad", id="id").levels)


def test_a_new_category_becomes_a_level(loan_model, newer):
    frame = newer.assign(purpose=newer.purpose.mask(newer.id % 5 == 0, "boat"))
    assert loan_model.refit(frame).score(frame).unseen.sum() == 0


def test_a_dropped_feature_need_not_be_in_the_data(rnb, loan_model, newer, tmp_path):
    loan_model.save(old := tmp_path / "old.json")
    newer.drop(columns="owner").to_csv(data := tmp_path / "rows.csv", index=False)
    printed = rnb("refit", old, data, "--drop", "owner", "-o", new := tmp_path / "new.json").stdout
    assert "owner" not in rnb_sql.load(new).card.binnings() and "cannot be compared" in printed
    assert "Did you mean 'owner'" in rnb.error("refit", old, data, "--drop", "ownr", "-o", new)


def test_only_the_intercept_moves_to_a_new_base_rate(loan_model, newer):
    for model, rate in (
        (loan_model.refit(newer, intercept_only=True), newer.bad.mean()),
        (loan_model.refit(newer.drop(columns="bad"), base_rate=0.02), 0.02),
    ):
        assert model.levels.equals(loan_model.levels)
        assert model.score(newer).probability.mean() == pytest.approx(rate, abs=1e-9)


@pytest.mark.parametrize("weight", [-999, np.nan, np.inf, "x"])
def test_moving_the_intercept_refuses_bad_weights(loan_book, weight):
    model = rnb_sql.fit(loan_book.assign(w=2), "bad", id="id", weight="w")
    with pytest.raises(rnb_sql.RnbError, match="in 1 rows"):
        model.refit(loan_book.assign(w=[weight, *[2] * (len(loan_book) - 1)]), base_rate=0.1)
    with pytest.raises(rnb_sql.RnbError, match="has no rows"):
        model.refit(loan_book, base_rate=0.1, where="id < 0")


def test_a_category_that_is_now_held_in_another_type_keeps_its_levels(loan_book):
    numbers = loan_book.assign(code=loan_book.late.clip(upper=2))[["code", "owner", "bad"]]
    texts = numbers.assign(code="0" + numbers.code.astype(str), owner=np.where(numbers.owner, "yes", "no"))
    model = rnb_sql.fit(texts, "bad", columns={"code": {"groups": [["00", "01"]]}})
    assert model.refit(numbers).levels.equals(model.levels)
    booleans = rnb_sql.fit(numbers, "bad", features=["owner"])
    assert all(booleans.refit(frame).levels.equals(booleans.levels) for frame in (texts, numbers * 1))


@pytest.mark.parametrize("broken", [str.upper, lambda _: None])
def test_a_broken_column_stops_a_refit(loan_model, newer, broken):
    frame = newer.assign(purpose=newer.purpose.map(broken, na_action="ignore"))
    with pytest.raises(rnb_sql.RnbError, match=r"(?s)purpose .*--drop the feature"):
        loan_model.refit(frame)
    assert "purpose" not in loan_model.refit(frame, drop="purpose").card.binnings()
    assert loan_model.refit(frame, allow_mismatch=True).score(frame).unseen.sum() == 0


@pytest.mark.parametrize("intercept_only", [False, True])
def test_rows_without_the_outcome_get_a_remedy_that_refit_has(loan_model, newer, intercept_only):
    with pytest.raises(rnb_sql.RnbError, match=r"--rename.*--base-rate"):
        loan_model.refit(newer.drop(columns="bad"), intercept_only=intercept_only)


def test_moving_the_intercept_keeps_the_relabel_rules(loan_book):
    rule = {"name": "spared", "action": "relabel", "to": 0, "when": [{"column": "id", "below": 2000}]}
    model = rnb_sql.fit(loan_book, "bad", id="id", rules=[rule])
    moved = model.refit(loan_book, intercept_only=True)
    assert moved.score(loan_book).probability.mean() == pytest.approx((loan_book.bad * (loan_book.id >= 2000)).mean())


def test_moving_the_intercept_says_when_the_weights_are_absent(loan_book, caplog):
    model = rnb_sql.fit(loan_book.assign(w=3 - 2 * loan_book.bad), "bad", id="id", weight="w")
    model.refit(loan_book, intercept_only=True)
    assert "no weight column 'w'" in caplog.text
