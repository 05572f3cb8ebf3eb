import json

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import rnb_sql
from rnb_sql.evaluation.recourse import search
from rnb_sql.evaluation.recourse.ways import GAVE_UP, Adviser
from tests.recourse import EVERY_DERIVED_ROW, EVERY_ROW, VALUES, derived_model, random_model, typed
from tests.tables import loans, outcomes

POSITIONS = EVERY_ROW.apply(lambda column: column.map(list(VALUES[column.name]).index))
# From the 1st to the 99th percentile of a number's values other than 0, or a category's steps
SPREADS = pd.Series({"late": 4, "years": 4, "cards": 3, "savings": 2, "owner": 1, "purpose": 1})


def by_brute_force(model, decisions, place):
    """The least distance of each set of columns that can change the row's decision."""
    moves = POSITIONS - POSITIONS.loc[place]
    is_way = decisions != decisions[place]
    for name in VALUES:
        allowed = {None: [0], "up": [0, 1], "down": [0, -1], "any": [0, 1, -1]}
        is_way &= np.sign(moves[name]).isin(allowed[model.card.spec.for_column(name).change])
    moves = moves[is_way]
    distances = (moves.abs() / SPREADS).assign(purpose=0.5 * (moves.purpose != 0)).sum(axis=1)
    sets = [frozenset(moves.columns[row]) for row in moves.to_numpy() != 0]
    least = distances.groupby(pd.Series(sets, moves.index, dtype=object), sort=False).min()
    smallest = {each: far for each, far in least.items() if not any(map(each.__gt__, least.index))}
    return smallest, distances


@pytest.mark.parametrize("seed", range(16))
def test_the_ways_are_those_that_brute_force_finds_in_sql(seed):
    model = random_model(seed)
    scores, adviser = model.score(EVERY_ROW, allow_mismatch=True), Adviser(model.card)
    place_of = {tuple(row): place for place, *row in EVERY_ROW.itertuples()}
    for place, row in EVERY_ROW.sample(10, random_state=seed).iterrows():
        smallest, distances = by_brute_force(model, scores.decision, place)
        ways, note = adviser.recourse(typed(row))
        found = []
        for way in ways:
            changes = {change.column: change.value for change in way.changes}
            reached = place_of[tuple((dict(row) | changes).values())]
            assert way.probability == pytest.approx(scores.probability[reached], abs=1e-12)
            assert frozenset(changes) in smallest
            found.append((len(changes), round(distances[reached], 4)))
        assert found == sorted((len(each), round(far, 4)) for each, far in smallest.items())[:3]
        assert len({tuple(change.column for change in way.changes) for way in ways}) == len(ways)
        assert (note is None) == bool(ways) and note != GAVE_UP


@pytest.fixture(scope="module")
def book():
    """Each column's best level is one that must never be asked for, or has an awkward edge."""
    rng, rows = np.random.default_rng(0), loans(4000)
    rows["usage"] = rows["usage"].mask(rows["id"] % 9 == 0, 0.29)
    rows["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows["id"] % 700, "D")
    rows["purpose"] = rows["purpose"].replace({"study": "N/A"})
    is_safe = (rows["usage"] == 0.29) | rows["usage"].isna() | (rows["purpose"] == "N/A")
    log_odds = 4 * (rows["usage"] >= 0.3) + 4 * (rows["opened"] < "2021-01-01") - 10
    rows["bad"] = outcomes(rng, log_odds + 4 * (rows["purpose"] != "home") - 2 * is_safe)
    columns = {
        "usage": {"cuts": [0.3], "special": [0.29], "change": "down"},
        "opened": {"cuts": [pd.Timestamp("2021-01-01").date()], "change": "up"},
        "purpose": {"change": "any"},
    }
    names = {"above": "Decline", "below": "Approve"}
    model = rnb_sql.fit(
        rows,
        "bad",
        id="id",
        features=list(columns),
        columns=columns,
        threshold=0.5,
        decisions=names,
    )
    return rows[:1].assign(usage=0.8, purpose="debt"), model


def with_spec(model, **keys):
    return rnb_sql.Model(replace(model.card, spec=replace(model.card.spec, **keys)))


def test_the_command_asks_for_the_nearest_ordinary_values(rnb, book, tmp_path):
    row, model = book
    model.save(path := tmp_path / "model.json")
    row.to_csv(data := tmp_path / "row.csv", index=False)
    result = json.loads(rnb("explain", path, data, "--recourse", "--json").stdout)
    changes = [way["changes"] for way in result["recourse"]]
    asked = {change["column"]: change["value"] for (change,) in changes}
    assert asked == {"usage": 0.28, "opened": "2021-01-01", "purpose": "home"}
    for way, (column, value) in zip(result["recourse"], asked.items()):
        changed = model.explain(row.assign(**{column: value}))
        assert (changed.decision_name, changed.probability) == ("Approve", way["probability"])
    assert (result["decision"], result["decision_name"]) == (1, "Decline")
    text = " ".join(rnb("explain", path, data, "--recourse").stdout.split())
    assert "Decision: Decline. The probability that bad = 1 is" in text
    assert "which is above the threshold of 50%." in text
    assert 'to "Approve": 1. Change' in text and "usage from 0.8 to 0.28." in text


def test_names_for_the_decisions_change_no_score(book):
    row, model = book
    unnamed = with_spec(model, decisions=None)
    pd.testing.assert_frame_equal(unnamed.score(row), model.score(row))
    assert "Decision: Flagged as high risk." in str(unnamed.explain(row))
    with pytest.raises(rnb_sql.RnbError, match="two different names"):
        rnb_sql.fit(row, "bad", decisions={"above": "Refer", "below": "refer "})


def test_it_says_why_there_is_no_way(book):
    row, model = book
    protected = with_spec(model, protected=("usage", "opened"), threshold=1e-4)
    result = protected.explain(row, recourse=True)
    assert result.recourse == ()
    assert result.recourse_note.endswith("It allows changes to 'purpose'.")
    assert 'write change = "up"' in str(with_spec(model, columns={}).explain(row, recourse=True))
    with pytest.raises(rnb_sql.RnbError, match="no threshold"):
        with_spec(model, threshold=None).explain(row, recourse=True)
    unordered = {"purpose": replace(model.card.spec.columns["purpose"], change="up")}
    with pytest.raises(rnb_sql.RnbError, match="'purpose', whose values have no order"):
        with_spec(model, columns=unordered).explain(row, recourse=True)


def test_a_search_that_is_cut_short_does_not_say_that_there_is_no_way(book, monkeypatch):
    row, model = book
    monkeypatch.setattr(search, "MAX_WORK", 3)
    assert model.explain(row, recourse=True).recourse_note == GAVE_UP


def test_derived_columns_follow_the_raw_ones_that_change():
    model, every = derived_model(), EVERY_DERIVED_ROW
    scores, adviser = model.score(every, allow_mismatch=True), Adviser(model.card)
    place_of = {tuple(row): place for place, *row in every.itertuples()}
    numbers, sizes = ["loan", "value", "late"], set()
    for place, row in every.sample(60, random_state=0).iterrows():
        is_way = scores.decision != scores.decision[place]
        is_way &= (every[numbers] <= row[numbers]).all(axis=1)
        is_way &= (every.job == row.job) | (every.job == "full")  # the only job that it names
        sets = {frozenset(every.columns[each]) for each in (every[is_way] != row).to_numpy()}
        smallest = [each for each in sets if not any(map(each.__gt__, sets))]
        ways = adviser.recourse(typed(row)).ways
        assert [len(way.changes) for way in ways] == sorted(map(len, smallest))[:3]
        for way in ways:
            changes = {change.column: change.value for change in way.changes}
            reached = place_of[tuple((dict(row) | changes).values())]
            assert frozenset(changes) in smallest and is_way[reached]
            assert way.probability == pytest.approx(scores.probability[reached], abs=1e-12)
            for name in changes.keys() & numbers:
                nearer = dict(row) | changes | {name: changes[name] + 1}
                assert not is_way[place_of[tuple(nearer.values())]]
            sizes.add(len(changes))
    assert {1, 2} <= sizes
    assert model.explain(every.loc[[place]], recourse=True).recourse == ways


def test_stray_text_in_a_raw_column_leaves_its_derived_ones_unseen():
    model = with_spec(derived_model(), threshold=0.3)
    rows = EVERY_DERIVED_ROW.query("loan > 15 and late == 4").sample(4, random_state=0)
    rows["value"] = "refused"
    ways = 0
    for place in rows.index:
        row = rows.loc[[place]]
        explanation = model.explain(row, recourse=True)
        assert explanation.unseen
        for way in explanation.recourse:
            changed = row.assign(**{change.column: change.value for change in way.changes})
            assert way.probability == pytest.approx(model.explain(changed).probability, abs=1e-12)
            ways += 1
    assert ways
