"""Fits of classes, counts, amounts and times to event, against statsmodels and known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.naive_bayes import CategoricalNB

import rnb_sql
from rnb_sql import RnbError
from rnb_sql.fitting import relaxed, risk_sets, sampler
from rnb_sql.scorecard.segments import cards_of

FEATURES = ["a", "b", "c"]
FAMILIES = {
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
    "normal": sm.families.Gaussian(),
}
# The most rows that a fit samples: all of them, or few enough that SQL must finish the weights
SAMPLES = pytest.mark.parametrize("sampled", [None, 3_000], ids=["whole", "sampled"])


def population(count=20_000, seed=0):
    """Three related categories, and every kind of outcome that they drive."""
    rng = np.random.default_rng(seed)
    a = rng.integers(0, 4, count)
    b = np.where(rng.random(count) < 0.4, a, rng.integers(0, 5, count))
    c = rng.choice(3, count, p=[0.8, 0.18, 0.02])
    effect = 0.25 * a - 0.15 * b + np.array([0, 0.4, -0.6])[c]
    years = rng.uniform(0.1, 3, count)
    claims = rng.poisson(0.03 * years * np.exp(effect) * rng.gamma(2, 0.5, count))
    logits = np.array([0 * effect, effect, 0.5 * (b == 2) - effect - 2.5])
    hazards = 1 / (1 + np.exp(np.array([[1.5], [2.0], [2.6]]) - effect))
    happens = np.vstack([rng.random((3, count)) < hazards, np.ones(count, bool)])
    year, last_seen = happens.argmax(axis=0) + 1, rng.choice([1, 2, 3, 3, 3], count)
    return pd.DataFrame(
        {
            **{name: np.char.add("v", codes.astype(str)) for name, codes in zip("abc", (a, b, c))},
            "years": years,
            "poisson": claims,
            "gamma": rng.gamma(2, 400 * np.exp(effect)),
            "tweedie": claims * rng.gamma(3, 1e-4, count),
            "normal": 1000 * (effect + rng.normal(size=count)),
            "kind": np.array(["x", "y", "z"])[
                (logits + rng.gumbel(size=(3, count))).argmax(axis=0)
            ],
            "event": year <= last_seen,
            "year": np.minimum(year, last_seen),
            "w": rng.lognormal(0, 0.5, count),
        }
    )


ROWS = population()
FEWER = 6_000  # still more than a sample holds


def fit(target, rows=ROWS, **options):
    kind = {"poisson": "count", "kind": "classes", "event": "time"}.get(target, "amount")
    options.setdefault("features", FEATURES)
    time = "year" if kind == "time" else None
    if options["features"] and "db" not in options:  # other columns would only take time
        roles = (target, time, *map(options.get, ("exposure", "weight", "frequency")))
        rows = rows[[*options["features"], *filter(None, roles)]]
    return rnb_sql.fit(rows, target, outcome=kind, time=time, **options).card


@pytest.fixture
def sample_size(monkeypatch, sampled):
    if sampled:
        monkeypatch.setattr(sampler, "MAX_ROWS", sampled)
        monkeypatch.setattr(sampler, "_MIN_ROWS", sampled)
        monkeypatch.setattr(risk_sets, "MAX_ROWS", sampled)


def by_row(card, rows, figure):
    """A column for each feature, with this figure of each row's level."""
    return pd.DataFrame(
        {
            feature.name: rows[feature.name].map(
                dict(zip(feature.labels(), (getattr(level, figure) for level in feature.levels)))
            )
            for feature in card.features
        }
    )


def predictor(card, rows):
    return card.scale.log_odds(card.initial_score + by_row(card, rows, "points").sum(axis=1))


def weights(card):
    return np.array([feature.weight for feature in card.features])


@SAMPLES
@pytest.mark.parametrize(("weight", "plain"), [(None, False), ("w", True)])
@pytest.mark.parametrize("target", FAMILIES)
def test_weights_are_those_of_statsmodels_on_all_rows(
    target, weight, plain, sample_size, monkeypatch
):
    monkeypatch.setattr(relaxed, "UNPENALISED_ROWS", 10_000)
    exposure = "years" if target in ("poisson", "tweedie") else None
    card = fit(target, exposure=exposure, weight=weight, plain=plain)
    assert card.outcome.distribution == target

    years = ROWS.years if exposure else 1 + 0 * ROWS.years
    unit = card.scale.factor if target == "normal" else 1
    evidence = sm.add_constant(by_row(card, ROWS, "log_relative_risk") * unit)
    row_weights = years * (ROWS.w / ROWS.w.mean() if weight else 1)
    exact = sm.GLM(ROWS[target] / years, evidence, FAMILIES[target], var_weights=row_weights)
    exact = exact.fit(scale="X2")
    found, expected = np.append(card.intercept * unit, weights(card)), exact.params.copy()
    if target != "normal":  # the off-balance correction
        totals = row_weights @ (ROWS[target] / years), row_weights @ exact.fittedvalues
        expected["const"] += np.log(totals[0] / totals[1])
    assert (np.abs(found - expected) < 0.1 * exact.bse).all()
    if not weight:
        errors = [feature.std_error for feature in card.features]
        assert errors == pytest.approx(exact.bse.to_numpy()[1:], rel=0.12)
        assert card.training.dispersion == pytest.approx(exact.scale, rel=0.25)


@SAMPLES
@pytest.mark.parametrize(
    ("target", "method"), [*((target, "relaxed") for target in FAMILIES), ("tweedie", "per-bin")]
)
def test_the_predicted_total_is_the_observed_one(target, method, sample_size):
    """The risks add where the model multiplies, and one category is grouped by its outcomes."""
    rows = ROWS.head(FEWER).assign(branch=[f"b{place % 150}" for place in range(FEWER)])
    rows[target] *= 1 + 6 * ((rows.a == "v3") | (rows.c == "v1")) + (rows.index % 150 < 30)
    options = {"exposure": "years", "weight": "w", "features": [*FEATURES, "branch"]}
    model = rnb_sql.Model(fit(target, rows, method=method, **options))
    predicted = model.score(rows).prediction
    assert rows.w @ predicted == pytest.approx(rows.w @ rows[target], rel=5e-4)


@pytest.mark.parametrize("target", ["poisson", "tweedie"])
def test_a_steep_effect_does_not_make_a_number_a_category(target):
    rng = np.random.default_rng(4)
    age = rng.integers(18, 80, 20_000)
    claims = rng.poisson(0.1 + 0.8 * np.exp((18 - age) / 4))
    rows = pd.DataFrame({"age": age, "poisson": claims, "tweedie": rng.gamma(2 * claims, 500)})
    (binning,) = fit(target, rows, features=["age"]).features[0].binnings
    assert binning.cuts


@SAMPLES
def test_levels_hold_the_totals_and_relative_rates_of_a_group_by(sample_size):
    card = fit("poisson", exposure="years", plain=True)
    groups = ROWS.assign(claimed=ROWS.poisson > 0, rows=1).groupby("b").sum(numeric_only=True)
    levels = card.features[1].levels
    assert [level.total for level in levels] == pytest.approx(groups.poisson.tolist())
    assert [level.exposure for level in levels] == pytest.approx(groups.years.tolist())
    assert [level.positives for level in levels] == groups.claimed.tolist()
    assert [level.rows for level in levels] == groups.rows.tolist()
    relative = groups.poisson / groups.years / (ROWS.poisson.sum() / ROWS.years.sum())
    assert [level.log_relative_risk for level in levels] == pytest.approx(np.log(relative).tolist())


@SAMPLES
def test_class_weights_maximise_the_multinomial_likelihood(sample_size):
    """A multinomial logit is a Poisson model with an intercept for each combination of levels."""
    cards = cards_of(fit("kind", plain=True))
    counts = pd.crosstab([ROWS.a, ROWS.b, ROWS.c], ROWS.kind)
    cells = counts.index.to_frame(index=False)
    blocks = [by_row(card, cells, "log_relative_risk").to_numpy() for card in cards]
    design = np.hstack(
        [
            *(np.kron(np.eye(3)[:, [place]], block) for place, block in enumerate(blocks)),
            np.kron(np.eye(3)[:, 1:], np.ones((len(cells), 1))),
            np.tile(np.eye(len(cells)), (3, 1)),
        ]
    )
    exact = sm.GLM(counts.to_numpy().T.ravel(), design, sm.families.Poisson()).fit()
    intercepts = [card.intercept - cards[0].intercept for card in cards[1:]]
    found = np.concatenate([*map(weights, cards), intercepts])
    assert (np.abs(found - exact.params[:11]) < 0.1 * exact.bse[:11]).all()


@SAMPLES
def test_adjusting_the_evidence_recovers_effects_that_one_way_means_miss(sample_size):
    truth = 100 * np.outer([0.25, -0.15], np.arange(4))

    def error(card):
        points = np.array(
            [[level.points for level in each.levels[:4]] for each in card.features[:2]]
        )
        return np.abs(points - points[:, :1] - truth).max()

    assert error(fit("gamma")) < 6 < 20 < error(fit("gamma", plain=True))


def test_naive_classes_are_scikit_learns_naive_bayes():
    cards = cards_of(fit("kind", method="naive", plain=True))
    codes = ROWS[FEATURES].apply(lambda column: column.str[1:].astype(int))
    expected = CategoricalNB(alpha=1e-10).fit(codes, ROWS.kind).predict_proba(codes)
    found = softmax([predictor(card, ROWS) for card in cards], axis=0).T
    np.testing.assert_allclose(found, expected, atol=1e-8)


def person_periods(rows):
    periods = rows.loc[rows.index.repeat(rows.year)]
    periods = periods.assign(period=periods.groupby(level=0).cumcount() + 1).reset_index(drop=True)
    return periods.assign(y=(periods.event & (periods.period == periods.year)).astype(int))


@SAMPLES
def test_the_hazard_model_is_a_logistic_fit_on_person_periods(sample_size):
    card, periods = fit("event", plain=True), person_periods(ROWS)
    later = pd.get_dummies(periods.period, drop_first=True, dtype=float)
    design = sm.add_constant(pd.concat([later, by_row(card, periods, "log_relative_risk")], axis=1))
    exact = sm.Logit(periods.y, design).fit(disp=0)
    found = np.array([card.intercept, *card.period_effects[1:], *weights(card)])
    assert (np.abs(found - exact.params) < 0.1 * exact.bse).all()
    levels = card.features[0].levels
    assert [level.rows for level in levels] == ROWS.groupby("a").size().tolist()
    hazards = periods.groupby("a").y.mean().tolist()
    assert [level.outcome_rate for level in levels] == pytest.approx(hazards)


@SAMPLES
@pytest.mark.parametrize("target", ["gamma", "normal", "kind", "event"])
def test_per_bin_pairs_and_selection_find_the_truth(target, sample_size):
    """Where `left` and `right` agree, the outcome is that of risky rows: a pure pair."""
    rng = np.random.default_rng(1)
    rows = ROWS.head(FEWER).copy()
    rows[["left", "right"]] = rng.random((FEWER, 2)) < 0.5
    donors = rows[(rows.a == "v3") & (rows.b == "v0")].sample(
        len(rows), replace=True, random_state=0
    )
    agree = (rows.left == rows.right) & (rng.random(len(rows)) < 0.7)
    outcome = [target, "year"]
    rows.loc[agree, outcome] = donors.set_axis(rows.index).loc[agree, outcome]

    crossed = fit(target, rows, method="per-bin", pairs=1, features=[*FEATURES, "left", "right"])
    names = [feature.name for feature in cards_of(crossed)[0].features]
    assert {"left x right", "right x left"} & set(names)
    chosen = fit(target, ROWS.head(FEWER), select=2, features=[*FEATURES, "w"])
    assert {feature.name for feature in cards_of(chosen)[0].features} < set(FEATURES)


@pytest.mark.parametrize("target", ["poisson", "gamma", "kind", "event"])
def test_a_frequency_is_so_many_rows(target):
    rows = ROWS.head(1500).assign(copies=np.arange(1500) % 3 + 1)
    repeated = rows.loc[rows.index.repeat(rows.copies)]
    counted, whole = fit(target, rows, frequency="copies"), fit(target, repeated)
    for one, other in zip(cards_of(counted), cards_of(whole)):
        np.testing.assert_allclose(predictor(one, rows), predictor(other, rows), atol=1e-6)


def test_the_unit_of_an_amount_changes_only_the_intercept():
    rows = ROWS.head(2000)
    pounds, pence = fit("gamma", rows), fit("gamma", rows.assign(gamma=rows.gamma * 1e9))
    np.testing.assert_allclose(predictor(pence, rows) - predictor(pounds, rows), np.log(1e9))


def test_a_refit_on_the_same_rows_finds_the_same_dispersion_with_pairs():
    rows = ROWS.head(1000)
    model = rnb_sql.Model(fit("gamma", rows, method="per-bin", pairs=[("a", "b")]))
    assert model.refit(rows).version == model.version


@pytest.mark.parametrize("target", ["overdispersed", "gamma", "kind"])
def test_noise_is_significant_one_time_in_twenty(target):
    rng, noise = np.random.default_rng(2), [f"n{place}" for place in range(60)]
    p_values = []
    for seed in range(4):
        rows = population(1500, seed)
        rows["poisson"] = rng.negative_binomial(0.7, 0.7 / (0.7 + rows.gamma / 300))
        rows[noise] = rng.choice(list("pqrs"), (len(rows), len(noise)))
        card = fit(target.replace("overdispersed", "poisson"), rows, features=[*FEATURES, *noise])
        p_values += [feature.p_value for feature in cards_of(card)[0].features[3:]]
    assert 0.01 < np.mean(np.array(p_values) < 0.05) < 0.09


def test_overdispersion_buys_no_cuts_in_noise():
    rng = np.random.default_rng(3)
    rows = pd.DataFrame(rng.normal(size=(4000, 8))).add_prefix("x")
    rows["poisson"] = rng.negative_binomial(0.3, 0.3 / 20.3, len(rows))
    card = fit("poisson", rows, features=list(rows)[:-1])
    assert card.training.dispersion == pytest.approx(1 + 20 / 0.3, rel=0.2)
    assert np.mean([len(feature.levels) for feature in card.features]) < 3


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("gamma", lambda rows: np.sqrt(rows.gamma)),
        ("poisson", lambda rows: rows.tweedie),
        ("kind", lambda rows: rows.w.where(rows.kind == "y")),
    ],
)
def test_a_column_that_gives_the_outcome_away_is_left_out(target, leak):
    rows = ROWS[[*FEATURES, target]].assign(later=leak(ROWS)).head(FEWER)
    (left_out,) = fit(target, rows, features=None).training.left_out
    assert left_out.column == "later" and "leak" in left_out.reason


def test_a_column_that_gives_the_time_away_is_left_out():
    rows = ROWS[[*FEATURES, "event", "year"]].assign(paid=ROWS.year * 100 + ROWS.years)
    (left_out,) = fit("event", rows.head(FEWER), features=None).training.left_out
    assert left_out.column == "paid" and "time of the event" in left_out.reason


def test_a_time_to_event_needs_no_censored_rows():
    rows = ROWS[ROWS.event]
    card = fit("event", rows, features=None, exclude=["years", *FAMILIES, "kind", "w"])
    hazards = 1 / (1 + np.exp(-np.add.outer(predictor(card, rows).to_numpy(), card.period_effects)))
    assert hazards[:, 0].mean() == pytest.approx((rows.year == 1).mean(), abs=1e-3)
    assert hazards[:, -1].min() > 0.999


def test_a_first_period_without_events_leaves_the_score_as_it_was():
    rows = ROWS.head(2000)
    usual = fit("event", rows, plain=True)
    card = fit("event", pd.concat([rows, rows.head(5).assign(event=False, year=0)]), plain=True)
    assert card.initial_score == pytest.approx(usual.initial_score, abs=3)
    assert card.period_effects[1:] == pytest.approx(usual.period_effects, abs=0.02)
    assert card.period_effects[0] < -6


def test_a_tiny_amount_keeps_its_score_bands_its_version_and_its_shifts():
    rows = ROWS.head(2000)
    large, tiny, twice = (
        fit("normal", rows.assign(normal=rows.normal * unit)) for unit in (1, 1e-12, 2e-12)
    )
    assert rnb_sql.Model(tiny).version != rnb_sql.Model(twice).version
    assert "+0.0000000003" in str(rnb_sql.Model(tiny).drift(rows[FEATURES].assign(a="v3")))
    assert tiny.training.scores.shares == pytest.approx(large.training.scores.shares)


def test_classes_are_in_the_order_of_the_numbers_in_their_names():
    rows = ROWS.head(300).replace({"kind": {"x": "group 10", "y": "group 2", "z": "Other"}})
    assert fit("kind", rows).outcome.classes == ("group 2", "group 10", "Other")


def test_measurements_that_tell_classes_apart_are_no_leak():
    flowers = load_iris(as_frame=True).frame
    card = rnb_sql.fit(flowers, "target", outcome="classes").card
    assert {"petal length (cm)", "petal width (cm)"} <= card.binnings().keys()
    assert rnb_sql.Model(card).evaluate(flowers).deviance_explained > 0.85


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"target": "kind"}, "outcome='classes'"),
        ({}, {"target": "gamma"}, "outcome='amount'"),
        ({}, {"target": "poisson"}, "outcome='count'"),
        ({}, {"target": "gamma", "outcome": "count"}, "not a whole number"),
        ({}, {"target": "gamma", "outcome": "classes"}, "at most 20"),
        ({}, {"target": "kind", "outcome": "amount"}, "must hold numbers"),
        ({}, {"target": "event", "outcome": "time"}, "needs time="),
        ({}, {"target": "event", "outcome": "time", "time": "w"}, "more than 120"),
        ({"year": np.nan}, {"target": "event", "outcome": "time", "time": "year"}, "last period"),
        ({}, {"target": "event", "exposure": "years"}, "goes with outcome='count'"),
        ({}, {"target": "gamma", "outcome": "amount", "threshold": 0.5}, "does not apply"),
        ({}, {"target": "kind", "outcome": "classes", "direction": "rising"}, "lowers another"),
        ({"years": 0}, {"target": "poisson", "outcome": "count", "exposure": "years"}, "no rate"),
        ({"years": -1}, {"target": "poisson", "outcome": "count", "exposure": "years"}, "negative"),
        ({"poisson": 0}, {"target": "poisson", "outcome": "count"}, "never above 0"),
        ({"gamma": 7}, {"target": "gamma", "outcome": "amount"}, "nothing to predict"),
    ],
)
def test_a_target_that_does_not_suit_is_refused(change, options, message):
    with pytest.raises(RnbError, match=message):
        rnb_sql.fit(ROWS.head(2000).assign(**change), features=FEATURES, **options)


@pytest.mark.parametrize("target", ["poisson", "normal", "kind", "event"])
def test_a_saved_model_opens_whole(target, tmp_path):
    model = rnb_sql.Model(fit(target, ROWS.head(2000)))
    model.save(tmp_path / "model.json")
    assert rnb_sql.load(tmp_path / "model.json").card == model.card
