"""Two scores on the same rows, against plain implementations, a published value and simulation."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import rnb_sql
from rnb_sql.data.opening import open_table
from rnb_sql.data.outcome import label
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import Incumbent, compare_models, score_beside
from rnb_sql.evaluation.paired import OTHER_SCORE, compare_scores
from rnb_sql.evaluation.scored import Design, Reading, Scored
from rnb_sql.evaluation.stored import evaluate_score
from rnb_sql.sql.dialect import Sql
from tests.people import FEATURES, figures_in, people

Z = NormalDist().inv_cdf(0.975)


def against(rows, approve=None, favourable=False, **outcome):
    incumbent = Incumbent(column="b", direction="rising", approve=approve)
    with open_table(rows) as table:
        return evaluate_score(
            table, "a", None, None, "rising", favourable, incumbent, target="y", **outcome
        ).against


def two_scores(rows, seed, decimals=1):
    rng = np.random.default_rng(seed)
    y, shared = (rng.random(rows) < 0.3).astype(int), rng.normal(size=rows)
    a, b = (shift * y + 0.8 * shared + 0.6 * rng.normal(size=rows) for shift in (1.0, 0.7))
    chances = {"a": 1 / (1 + np.exp(1.35 - a)), "b": 1 / (1 + np.exp(1.1 - 0.7 * b))}
    return pd.DataFrame({"y": y, **chances}).round(decimals)


def plain_delong(rows):
    """Every positive against every negative, as in DeLong, DeLong and Clarke-Pearson (1988)."""
    positives, negatives = rows[rows.y == 1], rows[rows.y == 0]
    wins = [np.sign(np.subtract.outer(positives[s].values, negatives[s].values)) for s in "ab"]
    gaps = (wins[0] - wins[1]) / 2
    variance = sum(gaps.mean(axis).var(ddof=1) / gaps.shape[1 - axis] for axis in (0, 1))
    return gaps.mean(), Z * variance**0.5


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_differences_equal_plain_implementations(decimals):
    rows = two_scores(400, 0, decimals).clip(lower=[0, 0.01, 0.01], upper=[1, 0.99, 0.99])
    found = against(rows)
    mean, margin = plain_delong(rows)
    assert (found.low, found.auc_difference, found.high) == pytest.approx(
        (mean - margin, mean, mean + margin)
    )
    assert found.auc == pytest.approx(metrics.roc_auc_score(rows.y, rows.b))
    assert found.brier == pytest.approx(metrics.brier_score_loss(rows.y, rows.b))
    assert found.log_loss == pytest.approx(metrics.log_loss(rows.y, rows.b))
    losses = {
        "brier": lambda p: (p - rows.y) ** 2,
        "log_loss": lambda p: -np.log(np.where(rows.y, p, 1 - p)),
    }
    for name, loss in losses.items():
        gaps = loss(rows.a) - loss(rows.b)
        expected = stats.norm.interval(0.95, gaps.mean(), stats.sem(gaps))
        interval = [getattr(found, f"{name}_{end}") for end in ("low", "high")]
        assert interval == pytest.approx(expected, rel=1e-5)


def test_frequencies_expand_and_copies_of_an_id_add_nothing():
    rows = two_scores(300, 1).assign(n=lambda rows: 1 + rows.index % 4, key=range(300))
    expanded = rows.loc[rows.index.repeat(rows.n)]
    pd.testing.assert_series_equal(
        figures_in(against(rows, frequency="n", id="key")), figures_in(against(expanded))
    )
    once, copied = against(rows), against(rows.loc[rows.index.repeat(5)], id="key")
    for end in ("low", "high", "brier_low", "brier_high"):
        assert getattr(copied, end) == pytest.approx(getattr(once, end))


def test_the_scale_of_the_weights_never_matters():
    rows = two_scores(300, 2).assign(w=lambda rows: 1 + rows.index % 7)
    small, large = (against(rows.assign(w=rows.w * k), weight="w") for k in (1e-6, 1e6))
    assert small.auc == pytest.approx(metrics.roc_auc_score(rows.y, rows.b, sample_weight=rows.w))
    assert (small.low, small.brier_high, small.swap_set.swap_in.share) == pytest.approx(
        (large.low, large.brier_high, large.swap_set.swap_in.share)
    )


@pytest.mark.parametrize("favourable", [False, True])
def test_the_swap_set_is_the_mean_over_lotteries_for_the_ties(favourable):
    rows, rng = two_scores(500, 3), np.random.default_rng(0)
    sign, sums = (-1 if favourable else 1), []
    for _ in range(300):
        lottery = rng.random(500)
        own, other = (np.lexsort((lottery, sign * rows[s])).argsort() < 350 for s in "ab")
        parts = (own & other, own & ~other, ~own & other)
        sums.append([(part.sum(), rows.y.values[part].sum()) for part in parts])
    found = against(rows, 0.7, favourable).swap_set
    for part, (size, positives) in zip(
        (found.both, found.swap_in, found.swap_out), np.mean(sums, axis=0)
    ):
        assert part.weight == pytest.approx(size, abs=1)
        assert part.outcome_rate == pytest.approx(positives / size, abs=0.01)
    assert found.swap_in.weight == pytest.approx(found.swap_out.weight)
    assert found.both.weight + found.swap_in.weight == pytest.approx(350)


def test_a_score_against_itself_swaps_nobody():
    found = against(two_scores(300, 4).assign(b=lambda rows: rows.a), 0.55)
    assert (found.low, found.high, found.brier_low, found.swap_set.swap_in.weight) == (0, 0, 0, 0)


def test_models_are_compared_in_both_orders():
    train, rows = people(2000), people(2000, 1)
    full, poor = (rnb_sql.fit(train, "y", features=each) for each in (FEATURES, ["job"]))
    with open_table(rows) as table:
        labelled, _ = label(table, full.card.spec)
        better, worse = (
            compare_models(
                card, other, score_beside(card, labelled, Grouping(), 0.5, Incumbent(other))
            )
            for card, other in [(full.card, poor.card), (poor.card, full.card)]
        )
    assert worse.high < 0 < better.low
    scores = rows[["y"]].assign(a=full.score(rows).probability, b=poor.score(rows).probability)
    mean, margin = plain_delong(scores)
    assert (better.low, worse.high) == pytest.approx((mean - margin, margin - mean))


def sample_of(design, seed):
    rows, rng = two_scores(600, seed, decimals=2), np.random.default_rng([seed, 1])
    rows = rows.assign(key=rows.index, w=1.0)
    if design == "weighted":
        rows["w"] = rng.integers(50, 900, len(rows))
    if design == "undersampled":
        rows = rows[(rows.y == 1) | (rng.random(len(rows)) < 0.25)]
        rows = rows.assign(w=np.where(rows.y == 1, 1, 4))
    if design == "panel":
        rows = rows.loc[rows.index[:200].repeat(rng.integers(1, 8, 200))]
    return rows


@pytest.mark.parametrize("design", ["weighted", "undersampled", "panel"])
def test_the_intervals_cover_the_truth_95_times_in_100(design, samples=100):
    everyone = two_scores(300_000, 999, decimals=2)
    truth = {
        name: measure(everyone.y, everyone.a) - measure(everyone.y, everyone.b)
        for name, measure in (("auc", metrics.roc_auc_score), ("brier", metrics.brier_score_loss))
    }
    stacked = pd.concat(sample_of(design, seed).assign(grp=seed) for seed in range(samples))
    stacked = stacked.rename(columns={"a": "probability", "b": OTHER_SCORE, "key": "cluster_id"})
    reading, covered = Reading("", "rising", is_probability=True), []
    with open_table(stacked.reset_index(drop=True)) as table, table.snapshot() as held:
        for seed in range(samples):
            own = held.where(Sql(f"t.grp = {seed}"))
            layout = Design(weighted=True, has_ids=design == "panel")
            scored = Scored(own, Grouping(), 0.5, layout, None, reading=reading)
            found = compare_scores(scored, reading, favourable=False)
            covered.append(
                (
                    found.low <= truth["auc"] <= found.high,
                    found.brier_low <= truth["brier"] <= found.brier_high,
                )
            )
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.045)
