"""A scorer in plain pandas that shares no logic with the SQL. It reads only the model's data."""

import itertools
import math
import re

import numpy as np
import pandas as pd
from scipy.special import expit, softmax


def is_missing(value):
    return (
        value is None
        or value is pd.NA
        or value is pd.NaT
        or value == ""
        or (isinstance(value, float) and not math.isfinite(value))
    )


def as_digits(text):
    found = re.fullmatch(r"0*([0-9]+)(\.0+)?", text)
    return found and found[1]


def respelled(binning, text):
    """The known value that a code is, but for leading zeros or a '.0'."""
    alike = [
        known
        for group in binning.groups
        for known in group
        if as_digits(known) == (as_digits(text) or "")
    ]
    return alike[0] if len(alike) == 1 else as_digits(text) or text


def as_listed(binning, text):
    """The known value that the text is but for spaces around either, or else the trimmed text."""
    known = [value for group in binning.groups for value in group]
    if text in known:
        return text
    text = text.strip(" ")
    alike = [value for value in known if text and value.strip(" ") == text]
    return alike[0] if len(alike) == 1 else text


def level_of(binning, value):
    """The level's index, or "missing" or "unseen"."""
    ranges = 0 if binning.cuts is None else len(binning.cuts) + 1
    if isinstance(value, str) and binning.column_type == "text" and not binning.unit:
        value = as_listed(binning, value)
    if is_missing(value) and binning.missing_group is not None:
        return binning.missing_group
    if is_missing(value):
        return ranges + len(binning.groups) if binning.has_missing else "missing"
    if binning.unit and isinstance(value, str):
        if value.strip().lower() in ("", "na", "n/a", "nan", "null"):
            return level_of(binning, None)
        if (value := binning.unit.read(value)) is None:
            return "unseen"
    if isinstance(value, np.float32):
        value = float(str(value))
        if not math.isfinite(value):
            return level_of(binning, None)
    if binning.column_type == "date":
        value = (pd.Timestamp(value) - pd.Timestamp(0)).days
    if isinstance(value, str) and not any(value in group for group in binning.groups):
        value = respelled(binning, value)
    for place, group in enumerate(binning.groups):
        if isinstance(value, bool | np.bool_):
            matches = str(value).lower() in group
        else:
            matches = value in group if isinstance(value, str) else value in map(float, group)
        if matches:
            return ranges + place
    return sum(value >= cut for cut in binning.cuts) if ranges else "unseen"


def cells(column):
    return list(column.to_numpy()) if column.dtype == np.float32 else column.astype(object).tolist()


def levels(feature, frame):
    """For each row, the index of its level among the feature's, or None."""
    own = [
        [level_of(binning, value) for value in cells(frame[binning.column])]
        for binning in feature.binnings
    ]
    index = {
        key: place
        for place, key in enumerate(
            itertools.product(*(range(each.levels) for each in feature.binnings))
        )
    }
    return [index.get(key) for key in zip(*own)]


def reason_text(feature):
    return (
        re.sub(r"^(.*) x \1$", r"\1", feature.reason)
        if len(feature.binnings) == 2
        else feature.reason
    )


def score(card, frame):
    """The scores, and each feature's points."""
    if card.outcome.classes:
        return score_classes(card, frame)
    result, points = score_by_one_card(card, frame)
    linear = result.score / card.scale.factor
    if card.outcome.distribution:
        mean = result.score if card.outcome.distribution == "normal" else np.exp(linear)
        if card.spec.exposure:
            exposure = frame[card.spec.exposure].to_numpy(float)
            result["rate"] = mean
            mean = mean * np.where(np.isfinite(exposure) & (exposure >= 0), exposure, np.nan)
        result["prediction"] = mean
    elif card.outcome.periods:
        hazards = expit(linear.to_numpy()[:, None] + card.period_effects)
        names = [f"probability_by_{period:g}" for period in card.outcome.periods]
        by_period = pd.DataFrame(1 - np.cumprod(1 - hazards, axis=1), columns=names)
        result = result.join(by_period)
    else:
        return result, points
    return result.drop(columns="probability"), points


def score_classes(card, frame):
    """Each row's line from the card of its likeliest class, with every class's probability."""
    results, points = zip(*(score_by_one_card(each, frame) for each in card.cards.values()))
    scores = np.column_stack([each.score for each in results])
    best = scores.argmax(axis=1)
    result, points = (
        pd.concat([each[best == place] for place, each in enumerate(frames)]).sort_index()
        for frames in (results, points)
    )
    result["predicted"] = np.array(card.outcome.classes, dtype=object)[best]
    names = [f"probability_{name}" for name in card.outcome.classes]
    result[names] = softmax(scores / 100, axis=1)
    return result.drop(columns="probability"), points


def score_by_one_card(card, frame):
    points = pd.DataFrame(
        {
            feature.name: [
                0.0 if level is None else feature.levels[level].points
                for level in levels(feature, frame)
            ]
            for feature in card.features
        }
    )
    initial = card.scale.offset + card.scale.factor * card.intercept
    total = (round(initial) if card.scale.whole_points else initial) + points.sum(axis=1)
    log_odds = (total - card.scale.offset) / card.scale.factor
    result = pd.DataFrame({"score": total, "probability": (1 + np.tanh(log_odds / 2)) / 2})
    result["evidence_for"], result["evidence_against"] = (
        points.clip(lower=0).sum(axis=1),
        points.clip(upper=0).sum(axis=1),
    )
    singles = [feature for feature in card.features if len(feature.binnings) == 1]
    result["unseen"] = sum(
        np.array([level is None for level in levels(feature, frame)]) for feature in singles
    )
    toward_outcome = np.sign(card.scale.factor) * (
        points - [feature.baseline for feature in card.features]
    )
    by_feature = -toward_outcome if card.spec.favourable else toward_outcome
    by_reason = (
        by_feature.T.groupby(np.array([reason_text(each) for each in card.features]), sort=False)
        .sum()
        .T
    )
    harm, material = by_reason.to_numpy(), 0.02 * abs(card.scale.factor)
    worst_first = np.argsort(-np.round(harm, 7), axis=1, kind="stable")
    for rank in range(4):
        result[f"reason_{rank + 1}"] = pd.Series(
            [
                by_reason.columns[order[rank]]
                if rank < len(order) and row[order[rank]] >= material
                else None
                for row, order in zip(harm, worst_first)
            ],
            dtype=object,
        )
    return result, points


def evidence(card, frame, key):
    """(id, feature) to the label of a known level, or None, and its points."""
    return {
        (id, feature.name): (None, 0.0)
        if level is None
        else (labels[level], feature.levels[level].points)
        for feature in card.features
        for labels in [feature.labels()]
        for id, level in zip(frame[key].tolist(), levels(feature, frame))
    }


def assert_scores_match(card, frame, scores):
    """`scores` has the columns of the scores view, with its rows in the frame's order."""
    expected, points = score(card, frame)
    assert len(scores) == len(frame)
    # By position, since a dialect may have to change the name of a class or a period.
    np.testing.assert_allclose(
        scores.filter(regex="^probability").astype(float),
        expected.filter(regex="^probability"),
        rtol=0,
        atol=1e-12,
    )
    for name in expected.columns.intersection(["prediction", "rate"]):
        np.testing.assert_allclose(scores[name].astype(float), expected[name], rtol=1e-11)
    if "predicted" in expected:
        assert scores["predicted"].tolist() == expected["predicted"].tolist()
    for name in ("score", "evidence_for", "evidence_against", "unseen"):
        np.testing.assert_allclose(
            scores[name].astype(float), expected[name], rtol=0, atol=1e-9, err_msg=name
        )
    own = [name for name in scores.columns if name.startswith("points_")]
    np.testing.assert_allclose(scores[own].astype(float), points, rtol=0, atol=1e-10)
    for name in (f"reason_{rank}" for rank in range(1, 5)):
        assert [None if pd.isna(text) else text for text in scores[name]] == expected[
            name
        ].tolist(), name
