"""A column of words, against simulations with a known truth."""

import json

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql.fitting import sampler
from rnb_sql.fitting.binning.tally import Tally
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.words.choices import as_number
from rnb_sql.scorecard.spec import ColumnSpec, Spec
from tests.messages import EFFECTS, WORDS, expected_points, messages, words_in

ROWS, NEW = messages(3000), messages(3000, seed=1)


def fit(rows, target="bad", **options):
    return rnb_sql.fit(rows, target, **{"id": "id", "exclude": ["truth"], **WORDS, **options})


def excess_brier(model, rows):
    """Over that of the true probabilities."""
    return ((model.score(rows).probability - 1 / (1 + np.exp(-rows.truth))) ** 2).mean()


def spread(model, rows):
    return model.score(rows).points_note.std()


@pytest.fixture(scope="module")
def model():
    return fit(ROWS)


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ROWS", 2000)
    monkeypatch.setattr(sampler, "_MIN_ROWS", 2000)


def test_it_finds_the_words_that_matter_in_any_case(model):
    strongest = list(model.card.vocabularies()["note"].by_strength().items())[: len(EFFECTS)]
    assert {word: score > 0 for word, score in strongest} == {
        word: effect > 0 for word, effect in EFFECTS.items()
    }
    assert excess_brier(model, NEW) < 0.012 < 0.04 < excess_brier(fit(ROWS, columns={}), NEW)
    expected = expected_points(model, "note", map(words_in, NEW.note))
    assert model.score(NEW).points_note.tolist() == pytest.approx(expected)


def test_a_word_counts_once_in_a_text_of_any_length(model):
    rows = NEW[:50]
    for times in (2, 9):
        repeated = rows.assign(note=(rows.note + " ") * times)
        assert model.score(repeated).points_note.tolist() == model.score(rows).points_note.tolist()


@pytest.mark.parametrize("method", ["relaxed", "per-bin", "naive"])
def test_words_of_noise_get_next_to_no_points(method):
    noise = messages(1500, strength=0)
    assert spread(fit(noise, method=method), NEW) < 15


def test_the_rows_of_an_id_are_held_out_together():
    noise = messages(500, strength=0, fillers=300)
    assert spread(fit(pd.concat([noise] * 5)), NEW) < 15


def test_a_table_larger_than_its_sample_has_the_counts_of_new_rows(small_sample):
    model = fit(ROWS.assign(w=1 + ROWS.id % 3), weight="w")
    scored = model.score(NEW)
    feature = next(each for each in model.card.features if each.name == "note")
    assert feature.rows == pytest.approx(6000)
    on_new_rows = NEW.bad.groupby(scored.points_note).transform("mean")
    on_card = scored.points_note.map({each.points: each.outcome_rate for each in feature.levels})
    assert np.polyfit(on_card, on_new_rows, 1)[0] == pytest.approx(1, abs=0.12)
    assert excess_brier(model, NEW) < 0.015


@pytest.mark.parametrize("outcome", ["count", "amount", "time"])
def test_other_outcomes_on_a_table_larger_than_its_sample(outcome, small_sample):
    rng, mean = np.random.default_rng(0), np.exp(ROWS.truth / 2)
    years = 1 + ROWS.id % 4
    wait = np.ceil(rng.exponential(4 / mean))
    columns = {
        "count": {"y": rng.poisson(mean * years), "years": years},
        "amount": {"y": rng.gamma(2, 50 * mean)},
        "time": {"y": (wait <= 6).astype(int), "month": np.minimum(wait, 6)},
    }[outcome]
    roles = {"count": {"exposure": "years"}, "time": {"time": "month"}}.get(outcome, {})
    model = fit(ROWS.drop(columns="bad").assign(**columns), "y", outcome=outcome, **roles)
    effects, truth = (
        model.score(NEW.assign(years=1)).points_note / 100,
        (NEW.truth + NEW.income) / 2,
    )
    assert np.corrcoef(effects, truth)[0, 1] > 0.85
    assert np.polyfit(effects, truth, 1)[0] == pytest.approx(1, abs=0.2)


def test_rare_words_and_proxies_are_never_written_out(tmp_path):
    rows = ROWS.assign(sex=np.where(ROWS.id % 2, "F", "M"))
    bad = rows.index[rows.bad == 1]
    rows.loc[bad[:4], "note"] += " rumpelstiltskin"
    rows.loc[bad[:40].union(bad[:5]), "note"] += " common"
    rows.loc[bad[rows.sex[bad] == "F"][:60], "note"] += " pregnant"
    rows.loc[bad[-9:], ["id", "note"]] = [bad[-1], "solitary"]
    fit(rows, protected=["sex"]).save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    words = rnb_sql.load(tmp_path / "model.json").card.vocabularies()["note"].scores
    assert "rumpelstiltskin" not in text and "solitary" not in text
    assert words["common"] > 0 and "pregnant" not in words


def test_codes_stay_whole_and_a_list_gives_the_same_points():
    lists = [[f"{word[:2].upper()}.1" for word in sorted(words_in(note))] for note in ROWS.note]
    as_text, as_list = ROWS.assign(note=list(map("; ".join, lists))), ROWS.assign(note=lists)
    of_text, of_list = fit(as_text), fit(as_list)
    assert next(iter(of_text.card.vocabularies()["note"].by_strength())) in ("OV.1", "PA.1")
    assert np.corrcoef(of_text.score(as_text).score, of_list.score(as_list).score)[0, 1] > 0.99
    with pytest.raises(rnb_sql.RnbError, match="reads 'note' as a list"):
        of_list.score(as_text)
    for rows in (as_list, as_text, ROWS):
        assert 'kind = "words"' in str(fit(rows[:400], columns={}))


def test_the_commands(rnb, model, tmp_path):
    data, saved = tmp_path / "notes.csv", tmp_path / "model.json"
    NEW[:1500].to_csv(data, index=False)
    model.save(saved)
    assert "overdue" in rnb("show", saved).stdout
    rnb("drift", saved, data)
    rnb("refit", saved, data, "-o", tmp_path / "new.json")
    assert excess_brier(rnb_sql.load(tmp_path / "new.json"), ROWS) < 0.012
    rnb("report", saved, data, "-o", tmp_path / "report.html")
    assert "overdue" in (tmp_path / "report.html").read_text()
    assert "cannot take a column" in rnb.error("show", saved, "-o", tmp_path / "card.pmml")

    edited = json.loads(saved.read_text().replace('"overdue"', '"Overdue"'))
    saved.write_text(json.dumps(edited))
    assert "not one that a text can hold" in rnb.error("show", saved)


def test_drift_sees_a_change_of_words(model):
    def drift(rows):
        return model.drift(rows, outcomes=False).to_frame().set_index("feature").psi["note"]

    assert drift(NEW) < 0.1 and drift(NEW.assign(note=NEW.note + " overdue")) > 0.25


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_share_one_strong_word_raise_no_false_drift(seed):
    def notes(rng):
        is_late, is_calm = rng.random((2, 2000)) < [[0.2], [0.3]]
        idle = (" ".join(f"w{each}" for each in row) for row in rng.integers(200, size=(2000, 6)))
        note = pd.Series(idle) + np.where(is_late, " late", "") + np.where(is_calm, " calm", "")
        risk = 1 / (1 + np.exp(is_calm - 1.5 * is_late))
        return pd.DataFrame({"note": note, "bad": (rng.random(2000) < risk).astype(int)})

    rng = np.random.default_rng(seed)
    drift = rnb_sql.fit(notes(rng), "bad", **WORDS).drift(notes(rng), outcomes=False)
    assert drift.to_frame().set_index("feature").psi["note"] < 0.06


def test_the_ranges_of_a_strong_score_lie_where_the_outcome_is_in_doubt():
    scores = np.arange(-300.0, 301)
    risks = 1 / (1 + np.exp(-scores / 5))
    sums = np.vstack([200 * np.column_stack([1 - risks, risks]), [0, 0]])
    tally = Tally(scores, sums, BINOMIAL, np.ones(2))
    cuts = as_number(ColumnSpec(), Spec(target="bad"), tally).cuts
    assert len(cuts) > 20 and max(map(abs, cuts)) < 40


def test_exploring_ranks_the_other_columns_and_not_the_words():
    found = rnb_sql.explore(ROWS[:600], "bad", id="id", exclude=["truth"], **WORDS)
    assert found["income"].auc > 0.6 and found["note"].auc is None
    assert "Read note as words" in str(found)


@pytest.mark.parametrize(
    "options",
    [{"outcome": "classes"}, {"segment": "income"}, {"plain": True}, {"pairs": [["note", "id"]]}],
)
def test_what_words_do_not_go_with_is_refused(options):
    with pytest.raises(rnb_sql.RnbError, match='cannot take a column with kind = "words"'):
        fit(ROWS, **options)


def test_it_matches_tfidf_on_text_messages(public_data):
    rows = pd.read_parquet(public_data / "outcomes" / "words_sms.parquet")
    errors = []
    for fold, test in rows.groupby("fold"):
        training = rows[rows.fold != fold].drop(columns="fold")
        model = rnb_sql.fit(training, "y", columns={"message": {"kind": "words"}})
        errors += list(model.score(test).probability - test.y)
    assert 1 - np.mean(np.square(errors)) / rows.y.var(ddof=0) > 0.90
