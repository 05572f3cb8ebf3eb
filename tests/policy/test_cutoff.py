"""A chosen cut-off, against the scores that the saved model then gives."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.policy.inheriting import with_policy_of
from tests.people import FEATURES, people

CREDIT = {"points_to_double": 20, "base_score": 600, "base_odds": 50, "whole_points": True}
RULES = [
    {"name": "young", "action": "override", "to": 0, "when": [{"column": "age", "below": 22}]},
    {"name": "many", "action": "override", "to": 1, "when": [{"column": "priors", "above": 3}]},
]
KINDS = {
    "plain": {},
    "credit scale": {"scale": CREDIT},
    "favourable": {"favourable": True},
    "favourable, with rules": {"favourable": True, "scale": CREDIT, "rules": RULES},
    "rules": {"rules": RULES},
}
ROWS = people(1500, 1).assign(w=lambda rows: 0.1 + rows.id % 3)


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return rnb_sql.fit(people(2000), "y", features=FEATURES, threshold=0.5, **KINDS[request.param])


@pytest.fixture(scope="module")
def plain():
    return rnb_sql.fit(people(2000), "y", features=FEATURES)


def every_cut(model):
    """By brute force: for each score, the figures of approving it and all better ones."""
    scores, favourable = model.score(ROWS), model.card.spec.favourable
    harm = (model.card.harm_sign * scores.score).round(8)
    is_ruled = scores.rule.notna() if "rule" in scores else np.zeros(len(ROWS), bool)
    bad_weight = ROWS.w * (ROWS.y != favourable)
    cuts = []
    for limit in np.unique(harm):
        approved = np.where(is_ruled, scores.decision == favourable, harm <= limit)
        cuts.append((ROWS.w[approved].sum(), bad_weight[approved].sum()))
    return pd.DataFrame(cuts, columns=["approved", "bad"])


def assert_reproduced(decided):
    chosen, favourable = decided.choice.chosen, decided.card.spec.favourable
    scores = decided.score(ROWS)
    approved, bad = scores.decision == favourable, ROWS.y != favourable
    assert (chosen.approved, chosen.bad_rate, chosen.declined_bad_rate) == pytest.approx(
        (
            ROWS.w[approved].sum(),
            np.average(bad[approved], weights=ROWS.w[approved]),
            np.average(bad[~approved], weights=ROWS.w[~approved]),
        )
    )
    free = scores[scores.rule.isna()] if "rule" in scores else scores
    better = 1 if decided.choice.higher_is_better else -1
    by_score = better * (free.score - chosen.cut_score) >= -1e-9
    assert (by_score == approved[free.index]).all()


def test_each_goal_finds_the_best_cut_and_the_scores_reproduce_it(model):
    cuts = every_cut(model)
    limit = round((cuts.bad / cuts.approved).median(), 3)
    profit = 2 * (cuts.approved - cuts.bad) - 3 * cuts.bad
    most_approved = 0.6 * ROWS.w.sum() + 1e-9  # a cut at exactly 60% may add up to a little more
    for goal, approved in [
        ({"approve": 0.6}, cuts.approved[cuts.approved <= most_approved].max()),
        ({"max_rate": limit}, cuts.approved[cuts.bad <= limit * cuts.approved].max()),
        ({"gain": 2, "loss": 3}, cuts.approved[profit.idxmax()]),
    ]:
        decided = model.policy(ROWS, weight="w", **goal)
        assert decided.choice.chosen.approved == pytest.approx(approved)
        assert_reproduced(decided)
    again = model.policy(ROWS, weight="w", cut_score=decided.choice.chosen.cut_score)
    assert again.version == decided.version


def test_a_row_exactly_on_the_cut_score_is_approved(model):
    scores = model.score(ROWS)
    free = scores[scores.rule.isna()] if "rule" in scores else scores
    for row in free.index[:3]:
        decided = model.policy(ROWS, weight="w", cut_score=scores.score[row])
        assert decided.score(ROWS).decision[row] == model.card.spec.favourable
        assert_reproduced(decided)


def test_rows_without_an_outcome_are_as_bad_as_the_model_expects(plain):
    p = plain.score(ROWS).probability
    declined_before = ROWS.assign(y=ROWS.y.where(p < 0.4))
    for rows, bad in ((declined_before, declined_before.y.fillna(p)), (ROWS.drop(columns="y"), p)):
        found = plain.policy(rows).choice
        assert found.trade_off[-1].bad_rate == pytest.approx(bad.mean())
        assert found.chosen is None and "the model expects" in found.remarks[-1]


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"approve": 80}, "between 0 and 1"),
        ({"approve": 0.5, "max_rate": 0.1}, "Give only one"),
        ({"gain": 1}, "together"),
        ({"gain": 1, "loss": -5}, "above 0"),
        ({"cut_score": 6000}, "outside the scores"),
        ({"cut_score": float("nan")}, "finite"),
        ({"approve": 1e-6}, "The fewest is"),
        ({"grades": 1}, "from 2 to"),
    ],
)
def test_an_impossible_goal_is_refused(plain, goal, message):
    with pytest.raises(RnbError, match=message):
        plain.policy(ROWS, **goal)


def test_the_command_marks_its_choice_and_the_history_follows_it(rnb, plain, tmp_path):
    old, new, data = (tmp_path / name for name in ("old.json", "new.json", "rows.csv"))
    plain.save(old)
    ROWS.to_csv(data, index=False)
    text = rnb("policy", old, data, "--approve", 0.7, "--grades", 4, "-o", new).stdout
    assert text.count("<- chosen") == 1 and "A lower score is better" in text
    shown = rnb.json("show", new)
    assert [grade["name"] for grade in shown["grades"]] == list("ABCD")
    assert "to approve at most 70% of the rows" in shown["training"]["steps"][0]
    assert "Expected rate" in rnb("show", new).stdout
    rnb("policy", old, data, "-o", new, status=2)

    decided = rnb_sql.load(new)
    assert decided.explain(ROWS[:1]).grade == decided.score(ROWS).grade[0]
    for later in (
        decided.refit(ROWS),
        decided.refit(ROWS, base_rate=0.2),
        decided.mitigate(ROWS, "race", reweigh=True),
    ):
        assert later.card.grades == decided.card.grades
        assert later.card.spec.threshold == decided.card.spec.threshold
        assert "may approve another share now" in str(later)
    moved = decided.refit(ROWS, threshold=0.6)
    assert moved.card.training.history.cutoff is None and moved.changes.after == moved.version


def test_a_cut_off_cannot_undo_a_mitigation(plain):
    rows = people(1500, 2)
    fairer = plain.mitigate(rows, "race", threshold=0.8, max_gap=0.06)
    with pytest.raises(RnbError, match="over the limit"):
        fairer.policy(rows, approve=0.5)


def test_an_audit_selects_the_top_share(model):
    scores = model.score(ROWS)
    if not model.card.overrides:
        above = scores.probability.round(10).rank(method="max", ascending=False)
        expected = (above <= 0.2 * len(ROWS)).mean()
        by_column = rnb_sql.audit(ROWS.assign(p=scores.probability), "p", "race", top=0.2)
        assert by_column.overall.selection_rate == pytest.approx(expected)
        assert model.audit(ROWS, "race", top=0.2).overall.selection_rate == pytest.approx(expected)
    assert 0.18 < model.audit(ROWS, "race", top=0.2, weight="w").overall.selection_rate <= 0.2
    with pytest.raises(RnbError, match="not both"):
        model.audit(ROWS, "race", top=0.2, threshold=0.5)


def test_an_outcome_that_is_coded_the_other_way_is_refused(model):
    rows = ROWS.assign(opposite=1 - ROWS.y)
    with pytest.raises(RnbError, match="rarer where the model finds it likelier"):
        model.policy(rows, target="opposite", approve=0.7)
    turned = model.policy(rows, target="opposite", positive=0, approve=0.7)
    assert turned.choice.chosen == model.policy(rows, approve=0.7).choice.chosen


def test_a_share_of_the_weight_is_not_called_a_share_of_the_rows(plain):
    decided = plain.policy(ROWS, approve=0.7, weight="w")
    said = f"{decided.choice.chosen.approval_rate:.2%} of the weight of 1,500 rows"
    for text in (decided.choice, decided):
        assert said in " ".join(str(text).split())


@pytest.mark.parametrize("base_score", [600, 700])
def test_a_cut_score_is_on_record_only_while_its_scale_is(base_score):
    scale = {**CREDIT, "base_score": base_score}
    old = rnb_sql.fit(ROWS, "y", features=FEATURES, scale=CREDIT).policy(ROWS, approve=0.7)
    threshold = old.card.spec.threshold
    new = rnb_sql.fit(ROWS, "y", features=FEATURES, scale=scale, threshold=threshold)
    cutoff = with_policy_of(old.card, new.card).training.history.cutoff
    assert (cutoff is not None) == (base_score == 600)
