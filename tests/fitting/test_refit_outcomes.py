"""Refits of classes, counts, amounts and times to event."""

import numpy as np
import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError, WorseModelError
from rnb_sql.scorecard.segments import cards_of
from tests.drift.outcome_kinds import OPTIONS, TRAINING, model_of, policies, shuffled

NEW = policies(5_000, seed=3)


def points(model, feature):
    """Of each level, for each card."""
    features = (
        next(f for f in card.features if f.name == feature) for card in cards_of(model.card)
    )
    return pd.DataFrame(
        {label: level.points for label, level in zip(each.labels(), each.levels)}
        for each in features
    )


@pytest.mark.parametrize("target", OPTIONS)
def test_the_same_rows_give_the_same_model(target):
    model = model_of(target)
    assert model.refit(TRAINING).version == model.version


@pytest.mark.parametrize("target", ["claims", "kind", "event"])
def test_new_bins_give_what_a_fit_would(target):
    options = {"weight": "w", **OPTIONS[target]}
    new = model_of(target).refit(NEW.drop(columns="c"), drop="c", new_bins=True, weight="w")
    assert new.version == rnb_sql.fit(NEW, target, features=["a", "b"], **options).version
    assert "cannot be compared" in repr(new.changes)


@pytest.mark.parametrize("target", ["cost", "normal", "kind", "event"])
def test_moving_the_level_keeps_the_points_and_matches_the_totals(target):
    model = model_of(target)
    rows = NEW.assign(w=np.where(NEW["event"] | (NEW["kind"] == "z") | (NEW["cost"] > 500), 3, 1))
    rows["normal"] += 700
    new = model.refit(rows, intercept_only=True, weight="w")
    assert points(new, "a").equals(points(model, "a")) and new.version != model.version
    found = new.evaluate(rows, weight="w")
    if target == "kind":
        pairs = [(each.share, each.mean_probability) for each in found.classes]
    elif target == "event":
        pairs = [(each.observed_hazard, each.predicted_hazard) for each in found.periods]
    else:
        pairs = [(found.mean_observed, found.mean_predicted)]
    observed, predicted = zip(*pairs)
    assert predicted == pytest.approx(observed, rel=1e-4)
    assert "the overall level was moved" in repr(new.changes)


@pytest.mark.parametrize("target", ["normal", "kind"])
def test_a_vanished_level_keeps_its_distance(target):
    model, rows = model_of(target), NEW[NEW["c"] != "v2"]
    rows = rows.assign(normal=rows["normal"] + np.random.default_rng(0).normal(0, 2000, len(rows)))
    new = model.refit(rows, allow_mismatch=True)
    assert (new.card.scale != model.card.scale) == (target == "normal")
    change, shares = points(new, "c") - points(model, "c"), rows["c"].value_counts(normalize=True)
    assert change["v2"].tolist() == pytest.approx((change[shares.index] @ shares).tolist())


@pytest.mark.parametrize("options", [{}, {"intercept_only": True}])
def test_a_period_that_no_row_has_reached_keeps_its_distance(options, caplog):
    model = model_of("event")
    young = NEW.assign(event=NEW["event"] & (NEW["year"] < 3), year=NEW["year"].clip(upper=2))
    new = model.refit(young, **options)
    first, second, third = np.subtract(new.card.period_effects, model.card.period_effects)
    assert min(first, second) < third < max(first, second)
    assert "baseline of period '3'" in caplog.text


@pytest.mark.parametrize(
    ("target", "rows", "problem"),
    [
        ("gamma", shuffled(NEW, "gamma"), "on the right row"),
        ("event", NEW.assign(event=~NEW["event"]), "swapped"),
        ("kind", NEW.replace({"kind": {"x": "y", "y": "x"}}), "backwards for the class x"),
        ("claims", NEW.assign(years=NEW["years"] * 12), "unit of claims or years"),
        ("normal", NEW.assign(normal=NEW["normal"] * 100), "unit of normal"),
        ("cost", NEW.assign(b=np.where(NEW["cost"] > 0, "v1", "v0")), "filled in after"),
        ("claims", NEW[:60], "all the rows were loaded"),
    ],
)
def test_a_broken_load_is_refused(target, rows, problem):
    with pytest.raises(WorseModelError, match=problem):
        model_of(target).refit(rows, allow_mismatch=True)


def test_a_model_that_loses_on_held_out_rows_is_not_written(rnb, tmp_path):
    old, data, new = (tmp_path / name for name in ("old.json", "rows.parquet", "new.json"))
    model_of("claims").save(old)
    NEW.to_parquet(data)
    command = ("refit", old, data, "-o", new, "--holdout", "0.4")
    found = rnb.json(*command, "--drop", "a", status=3)
    assert found["against"]["low"] > 0 and not new.exists()
    deviance = found["figures"][0]
    assert found["against"]["deviance_difference"] == pytest.approx(
        deviance["after"] - deviance["before"]
    )
    rnb(*command, "--intercept-only")
    assert rnb_sql.load(new).card.training.history.holdout == 0.4


def test_the_rows_whose_predictions_move_are_counted():
    model = model_of("claims")
    new = model.refit(NEW.assign(claims=NEW["claims"] * np.where(NEW["b"] == "v1", 2, 1)))
    ratio = new.score(NEW)["rate"] / model.score(NEW)["rate"]
    assert (new.changes.risen, new.changes.fallen) == ((ratio > 1.1).sum(), (ratio < 0.9).sum())
    assert new.changes.risen and "multiplier" in repr(new.changes)


@pytest.mark.parametrize(
    ("target", "rows", "options", "message"),
    [
        ("gamma", NEW.assign(gamma=NEW["cost"]), {}, "0 or less in .* gamma"),
        ("cost", NEW.assign(cost=NEW["normal"]), {"intercept_only": True}, "negative in"),
        ("kind", NEW[NEW["kind"] != "z"], {}, "hold no 'z'"),
        ("kind", NEW.replace({"kind": {"z": "w"}}), {}, "holds 'w'"),
        ("claims", NEW, {"base_rate": 0.1}, "base_rate.* predicts a count"),
        ("event", NEW, {"threshold": 0.1}, "threshold.* predicts a time"),
        ("kind", NEW, {"rejects": "a = 'v0'"}, "rejects.* with classes"),
    ],
)
def test_what_does_not_suit_the_outcome_is_refused(target, rows, options, message):
    with pytest.raises(RnbError, match=message):
        model_of(target).refit(rows, **options)
