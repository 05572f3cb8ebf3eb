"""Each group's gaps from the reference group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast, get_args

from rnb_sql.arguments import check_choice
from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.evaluation.cells import Cells, Kind
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcomes.ratios import GroupRatios
from rnb_sql.fairness.intervals import (
    CONFIDENCE,
    Estimate,
    Rate,
    difference,
    magnitude,
    mean,
    quotient,
)
from rnb_sql.fairness.results import Gap, Measure, Verdict
from rnb_sql.scorecard.values import level_text

MEASURES: tuple[Measure, ...] = get_args(Measure)
# The outcomes within which a measure compares selection rates. None stands for all the rows.
OUTCOMES: dict[Measure, tuple[int | None, ...]] = {
    "demographic_parity": (None,),
    "equal_opportunity": (1,),
    "average_odds": (1, 0),
    "equalized_odds": (1, 0),
    "four_fifths": (None,),
}
FOUR_FIFTHS = 0.8
FEW = 30  # observations
_ROUNDING = 1e-12  # a gap exactly on the band's edge is inside it


def measure_named(name: str, known: Sequence[Measure] = MEASURES) -> Measure:
    """The measure with this name, in which `-` may stand for `_`."""
    check_choice("measure", measure := str(name).replace("-", "_"), known)
    return cast(Measure, measure)


def reference_code(
    groups: Mapping[int, Cells | GroupRatios], grouping: Grouping, wanted: object
) -> int:
    """The code of the group that `wanted` names, or else of the largest."""
    names = {code: grouping.name(code) for code in groups}
    if len(groups) < 2:
        only_group = next(iter(names.values()), "")
        raise RnbError(f"Every row is in the group {only_group!r}, so there is nothing to compare.")
    if wanted is None:
        return max(groups, key=lambda code: groups[code].weight)
    values = wanted if isinstance(wanted, list | tuple) else [wanted]
    text = " & ".join(level_text(value) or "" for value in values)
    for spelling in (str, _loose_spelling):  # an exact match comes first
        matches = [code for code, name in names.items() if spelling(name) == spelling(text)]
        if len(matches) == 1:
            return matches[0]
    raise RnbError(
        f"There is no group {text!r} to be the reference. {did_you_mean(text, names.values())}"
    )


def _loose_spelling(name: str) -> str:
    """Under this, "Black & Female" is the same as "black,female"."""
    return name.casefold().replace(" ", "").replace("&", ",")


def selection(cells: Cells, y: int | None = None) -> Rate | None:
    """The selection rate among the rows with outcome `y`, or among all. None if there are none."""
    among = cells if y is None else cells.having(y=y)
    value = among.share(selected=1)
    return None if value is None else Rate(value, among.observations)


def gap(
    name: str, group: Cells, reference: Cells, measure: Measure, band: float, favourable: bool
) -> Gap:
    """One group's gap from the reference, with its interval and its verdict."""
    pairs = []  # the group's rate and the reference's, within each outcome that both have
    for y in OUTCOMES[measure]:
        group_rate, reference_rate = selection(group, y), selection(reference, y)
        if group_rate and reference_rate:
            pairs.append((group_rate, reference_rate))
    if len(pairs) < len(OUTCOMES[measure]):
        return Gap(name, measure, None, None, None, small=True, verdict="not judged")

    small = any(rate.observations < FEW for pair in pairs for rate in pair)
    if measure == "average_odds":
        pairs = list(zip(_averaged_rates(group), _averaged_rates(reference)))
    estimate = _estimate(measure, pairs, favourable)
    if estimate is None:
        # The reference never gets the favourable decision, so there is no ratio. There is still a
        # disparity if the group does get it.
        group_rate, reference_rate = pairs[0]
        is_apart = not small and abs(group_rate.value - reference_rate.value) > band
        return Gap(name, measure, None, None, None, small, "fail" if is_apart else "not judged")
    return Gap(name, measure, *estimate, small, _verdict(estimate, measure, band, small))


def _verdict(estimate: Estimate, measure: Measure, band: float, small: bool) -> Verdict:
    """A gap is judged by its value. On few rows, it fails only if its whole interval does."""
    lowest, highest = (FOUR_FIFTHS, 1 / FOUR_FIFTHS) if measure == "four_fifths" else (-band, band)
    low, high = (estimate.low, estimate.high) if small else (estimate.value, estimate.value)
    if high < lowest - _ROUNDING or low > highest + _ROUNDING:
        return "fail"
    return "not judged" if small else "pass"


def _averaged_rates(cells: Cells) -> list[Rate]:
    """The true and false positive rates, for taking their mean.

    Where the same ids are behind both, their errors are correlated, so each counts for fewer
    observations.
    """
    classes: dict[int | None, Cells] = {y: cells.having(y=y) for y in (1, 0)}
    rates = {y: rate for y in classes if (rate := selection(cells, y))}
    weights = {y: class_cells.weight for y, class_cells in classes.items()}

    def influence(kind: Kind) -> float:
        return (kind.selected - rates[kind.y].value) / weights[kind.y]

    apart = sum(class_cells.squares(influence).by_id for class_cells in classes.values())
    together = cells.labelled.squares(influence).by_id
    overlap = max(together / apart, 1.0) if apart > 0 else 1.0
    return [replace(rate, observations=rate.observations / overlap) for rate in rates.values()]


def _estimate(
    measure: Measure, pairs: Sequence[tuple[Rate, Rate]], favourable: bool
) -> Estimate | None:
    """The measure's value and interval. Only a ratio can be undefined."""
    if measure == "four_fifths":  # compares the rates of the favourable decision
        group, reference = pairs[0]
        if favourable:
            return quotient(group, reference)
        return quotient(group.complement, reference.complement)
    if measure == "equalized_odds":
        # It is the larger of two gaps, so each interval takes half of the risk (Bonferroni).
        confidence = (1 + CONFIDENCE) / 2
        tpr_gap, fpr_gap = (magnitude(difference(*pair, confidence)) for pair in pairs)
        return Estimate._make(map(max, tpr_gap, fpr_gap))
    return mean([difference(*pair) for pair in pairs])
