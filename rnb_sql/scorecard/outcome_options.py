"""Which options go with which kind of outcome."""

from typing import TYPE_CHECKING

from rnb_sql.errors import RnbError
from rnb_sql.options import option

if TYPE_CHECKING:
    from rnb_sql.scorecard.spec import Spec

KIND_IN_WORDS = {
    "binary": "a yes or no outcome",
    "classes": "an outcome with classes",
    "count": "a count",
    "amount": "an amount",
    "time": "a time to event",
}
# The kinds that take each key. Every other key goes with all of them.
_KINDS_OF_KEY = {
    "exposure": ("count", "amount"),
    "time": ("time",),
    "positive": ("binary", "time"),
    "negative": ("binary", "time"),
    "favourable": ("binary", "count", "amount", "time"),
    **dict.fromkeys(("above", "base_rate", "rejects", "infer", "segment"), ("binary",)),
    **dict.fromkeys(("threshold", "decisions", "reasons_near", "rules", "scale"), ("binary",)),
}


def check_options_suit(spec: "Spec") -> None:
    """Refuse an option that means nothing for the spec's kind of outcome."""
    defaults = type(spec)(spec.target)
    for key, kinds in _KINDS_OF_KEY.items():
        if spec.outcome not in kinds and getattr(spec, key) != getattr(defaults, key):
            has_flag = key not in ("rules", "scale", "reasons_near", "decisions")
            name = option(key) if has_flag else f"The key {key}"
            wanted = " or ".join(option("outcome", kind) for kind in kinds)
            raise RnbError(
                f"{name} does not apply to {KIND_IN_WORDS[spec.outcome]}. It goes with {wanted}."
            )
    if spec.outcome == "time" and spec.time is None:
        raise RnbError(
            f"{option('outcome', 'time')} needs {option('time')}: the column with the period in "
            "which the event happened, or the row was last seen."
        )
    for key in ("exposure", "time"):
        if getattr(spec, key) == "":
            raise RnbError(f"{option(key)} needs the name of a column.")
        others = (spec.target, spec.id, spec.weight, spec.frequency)
        if (column := getattr(spec, key)) is not None and column in others:
            raise RnbError(f"{column!r} has another role, so it cannot also be the {key}.")
    if spec.outcome == "classes":
        _check_no_order_of_risk(spec)


def require_binary(spec: "Spec", what: str) -> None:
    """Refuse any other kind of outcome. `what` is the subject of the message."""
    if spec.outcome != "binary":
        raise RnbError(
            f"{what} needs a model of {KIND_IN_WORDS['binary']}, and this one predicts "
            f"{KIND_IN_WORDS[spec.outcome]}."
        )


def _check_no_order_of_risk(spec: "Spec") -> None:
    directions = {spec.direction, *(column.direction for column in spec.columns.values())}
    rules = [spec.missing, *(column.missing for column in spec.columns.values())]
    if directions - {None, "free"} or "riskiest" in rules:
        what = 'missing = "riskiest"' if "riskiest" in rules else "A direction"
        raise RnbError(
            f"{what} does not apply to an outcome with classes, since what raises one class "
            "lowers another."
        )
