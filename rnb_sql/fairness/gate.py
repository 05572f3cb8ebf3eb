"""The audit's one verdict. A check that could not have failed does not pass."""

from collections.abc import Callable, Mapping, Sequence

from rnb_sql.errors import listing
from rnb_sql.evaluation.cells import Cells
from rnb_sql.evaluation.results import Group
from rnb_sql.fairness.gaps import selection
from rnb_sql.fairness.intervals import quotient
from rnb_sql.fairness.results import Gap, Measure, Verdict
from rnb_sql.options import option

_MIN_DECIDED = 10  # observations on the rarer side of the threshold
_RARE = 0.1  # of the band: the least share of the rows on that side
_MULTIPLE = 2  # one low rate that is surely this many times another is not passed


def side_worse_off(gap: Gap, groups: Sequence[Group], reference: str, favourable: bool) -> str:
    """Which side a gap goes against: its own group, or the reference."""
    if gap.measure == "four_fifths":  # undefined if the reference never gets a favourable decision
        return gap.group if gap.value is not None and gap.value < 1 else reference
    more_selected = gap.value or 0.0
    if gap.measure == "equalized_odds":  # has no sign, so take that of the wider of its two gaps
        by_name = {group.group: group for group in groups}
        own, other = by_name[gap.group], by_name[reference]
        pairs = ((own.tpr, other.tpr), (own.fpr, other.fpr))
        more_selected = max(((first or 0.0) - (second or 0.0) for first, second in pairs), key=abs)
    return reference if (more_selected > 0) == favourable else gap.group


def judge(
    cells: Cells,
    groups: Mapping[str, Cells],
    reference: str,
    gaps: Sequence[Gap],
    gate: Sequence[Measure],
    band: float,
    worse_off: Callable[[Gap], str],
) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict on the measures in the gate, and the reasons for it."""
    if not gate:
        return "not judged", ("No measure is in the gate.",)

    def groups_with(measure: Measure, verdict: Verdict) -> list[str]:
        return [gap.group for gap in gaps if gap.measure == measure and gap.verdict == verdict]

    failures = []
    for measure in gate:
        if failed := [gap for gap in gaps if gap.measure == measure and gap.verdict == "fail"]:
            failures.append(f"{measure} is outside its band: {_who(failed, reference, worse_off)}.")
    if failures:
        return "fail", tuple(failures)
    if doubts := _too_rare(cells, band) or _hidden_multiples(groups, reference, band):
        return "not judged", doubts
    if unjudged := [measure for measure in gate if not groups_with(measure, "pass")]:
        return "not judged", (f"No group has enough rows to judge {', '.join(unjudged)}.",)
    skipped = dict.fromkeys(name for measure in gate for name in groups_with(measure, "not judged"))
    if skipped:
        return "pass", (f"Some gaps of {listing(skipped)} rest on too few rows to be judged.",)
    return "pass", ()


def _who(failed: Sequence[Gap], reference: str, worse_off: Callable[[Gap], str]) -> str:
    """A gap is named after its group, though it may be the reference that suffers."""
    worse = [gap.group for gap in failed if worse_off(gap) != reference]
    better = [gap.group for gap in failed if worse_off(gap) == reference]
    clauses = []
    if worse:
        verb = "are" if worse[1:] else "is"
        clauses.append(f"{listing(worse)} {verb} worse off than {reference!r}")
    if better:
        clauses.append(f"{reference!r} is worse off than {listing(better)}")
    return ", and ".join(clauses)


def _too_rare(cells: Cells, band: float) -> tuple[str, ...]:
    """A doubt, if so few rows are on one side of the threshold that no gap could be wide."""
    for selected, who in ((1, "nobody"), (0, "everybody")):
        side = cells.having(selected=selected)
        if side.observations < _MIN_DECIDED or side.weight < _RARE * band * cells.weight:
            return (
                f"Almost {who} is selected ({cells.share(selected=1):.2%}), "
                "so no gap could leave the band. "
                f"Audit at the threshold that is used in practice, or narrow {option('band')}.",
            )
    return ()


def _hidden_multiples(groups: Mapping[str, Cells], reference: str, band: float) -> tuple[str, ...]:
    """Two low rates are within the band of each other, even if one is many times the other."""
    reference_rate = selection(groups[reference])
    doubts = []
    for name, cells in groups.items():
        rate = selection(cells)
        if not rate or not reference_rate or max(rate.value, reference_rate.value) > 2 * band:
            continue
        ratios = (quotient(rate, reference_rate), quotient(reference_rate, rate))
        if any(ratio and ratio.high < 1 / _MULTIPLE for ratio in ratios):
            doubts.append(
                f"{name!r} is selected at a rate of {rate.value:.2%} "
                f"and {reference!r} at {reference_rate.value:.2%}. "
                f"A band of {band:g} is too wide to judge rates this low: narrow {option('band')}."
            )
    return tuple(doubts)
