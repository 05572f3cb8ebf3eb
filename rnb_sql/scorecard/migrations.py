"""Bring the scorecard of an older model file up to the current format, one format at a time."""

import re
from collections.abc import Callable
from typing import Any

Content = dict[str, Any]  # a scorecard as plain JSON data

# Format 1 left out whatever had its default value. These were the spec's, apart from those that are
# empty.
_FORMAT_1_DEFAULTS: Content = {
    "favourable": False,
    "method": "relaxed",
    "plain": False,
    "pairs": 0,
    "non_negative": False,
    "missing": "level",
    "direction": "free",
    "min_bin": 0.0,
    "scale": {},
}


def migrated(content: Content, format_version: int) -> Content:
    """The content of a file of this format, in the current one."""
    for migrate in _MIGRATIONS[format_version - 1 :]:
        content = migrate(content)
    return content


def _from_format_1(content: Content) -> Content:
    """Format 1 had one value a class, no effective sample size, and its history in sentences."""
    outcome, training = content["outcome"], dict(content["training"])
    classes = {
        name: [] if outcome[name] is None else [outcome[name]] for name in ("positive", "negative")
    }
    training["observations"] = training["rows"]
    training["left_out"] = [_left_out(each) for each in training["left_out"]]
    training["history"] = _history(training.pop("steps", []), content["spec"])
    spec = _FORMAT_1_DEFAULTS | content["spec"]
    spec["scale"] = {"whole_points": False} | spec["scale"]
    features = [
        {**feature, "binnings": list(map(_binning, feature["binnings"]))}
        for feature in content["features"]
    ]
    return {**content, "spec": spec, "outcome": classes, "features": features, "training": training}


def _binning(entry: Content) -> Content:
    binning = dict(entry)
    binning["column_type"] = binning.pop("stored")
    return binning


def _left_out(entry: Content) -> Content:
    kind = entry["reason"] if entry["reason"] in ("protected", "dropped") else "unrecorded"
    return {**entry, "kind": kind}


def _history(sentences: list[str], spec: Content) -> Content:
    refits: dict[bool, Content] = {}  # by whether only the intercept moved
    history: Content = {"validation": []}
    for sentence in sentences:
        if matched := re.fullmatch(
            r"Refitted from model (\w+), with (its bins|new bins)\.", sentence
        ):
            kind = "new_bins" if matched[2] == "new bins" else "same_bins"
            refits[False] = {"parent": matched[1], "kind": kind}
        elif matched := re.fullmatch(
            r"Refitted from model (\w+): .* base rate of ([\d.]+)%\.", sentence
        ):
            refits[True] = {"parent": matched[1], "kind": "intercept"}
            rate = _probability(f"{matched[2]}e-2")
            history["base_rate"] = {"rate": rate, "whole_points": "whole points" in sentence}
        elif sentence.startswith("Mitigated: "):
            history["remedies"] = history.get("remedies", {}) | _remedy(
                sentence.removeprefix("Mitigated: "), spec
            )
        else:
            history["validation"].append(sentence)
            continue
        history["validation"] = []  # those figures were of the model before this step
    for sentence in history["validation"]:
        if matched := re.match(r"Measured on a held-out ([\d.]+)% of the rows:", sentence):
            history["holdout"] = _probability(f"{matched[1]}e-2")
    return {**history, "refits": list(refits.values())}


def _remedy(sentence: str, spec: Content) -> Content:
    def rules(action: str) -> list[str]:
        return [rule["name"] for rule in spec.get("rules", []) if rule["action"] == action]

    def match(pattern: str) -> re.Match[str] | None:
        return re.match(pattern, sentence, re.DOTALL)

    if matched := match(r"([\d,]+) training rows were relabelled by "):
        return {
            "relabelled_by": rules("relabel"),
            "relabelled_rows": int(matched[1].replace(",", "")),
        }
    if match("decisions are overridden by "):
        return {"overridden_by": rules("override")}
    if matched := match(
        r"the larger class was undersampled, leaving ([\d,]+) rows.* of (\S+) is now (\S+)\.$"
    ):
        is_current = f"{spec.get('threshold', 0):.4g}" == matched[3]
        move = [_probability(matched[2]), spec["threshold"]] if is_current else None
        return {"balancing": {"rows": int(matched[1].replace(",", "")), "threshold_move": move}}
    if matched := match(r"the rows were reweighed by (.+) and outcome\.$"):
        return {"reweighing": {"columns": matched[1].split(" & ")}}
    if matched := match(
        r"the (\S+) weights were fitted without (.+), and this is model (\d+) of (\d+) "
        r".* (\w+) gap\.$"
    ):
        method, columns, chosen, models, measure = matched.groups()
        columns = columns.split(" & ")
        limits = [{"groups": {"columns": columns}, "measure": measure}]
        place = {"chosen": int(chosen), "models": int(models)}
        return {"search": {"limits": limits, "barred": columns, "method": method, **place}}
    return {}


def _probability(text: str) -> float:
    """The sentences rounded their figures, which may have left a 0 or a 1."""
    return min(max(float(text), 1e-7), 1 - 1e-7)


_MIGRATIONS: list[Callable[[Content], Content]] = [_from_format_1]
FORMAT_VERSION = len(_MIGRATIONS) + 1
