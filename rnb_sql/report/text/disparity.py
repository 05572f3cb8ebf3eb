"""Who is worse off in an audit, by how much and why, and what a mitigation costs, in sentences."""

from collections.abc import Sequence

from rnb_sql.comparison.results import Comparison
from rnb_sql.evaluation.results import Group
from rnb_sql.fairness.gaps import FEW
from rnb_sql.fairness.gate import side_worse_off
from rnb_sql.fairness.results import Audit, AuditedGroup, Gap, Mitigation
from rnb_sql.report.figures import share_text
from rnb_sql.report.text.wording import MAX_NAMED, in_words

_MAX_CAUSES = 3  # features that are named for a gap in score
_LEAST_CAUSE = 0.1  # of that gap


def is_tiny(group: Group) -> bool:
    """Whether the group has too few rows for its figures to lead, be drawn or be ranked."""
    return group.small if isinstance(group, AuditedGroup) else group.rows < FEW


def tiny_groups(comparison: Comparison) -> set[str]:
    """The names of the groups in which no method can be called the best."""
    evaluation = comparison.entries[0].evaluation
    return {each.group for each in (*evaluation.subtotals, *evaluation.groups) if is_tiny(each)}


def worse_off(audit: Audit, gap: Gap) -> str:
    """Which side a gap goes against: its own group, or the reference."""
    return side_worse_off(gap, audit.groups, audit.reference, audit.favourable)


def disadvantages(audit: Audit) -> dict[str, list[str]]:
    """Each group that a failed gap in the gate goes against, with those that do better."""
    better_off: dict[str, list[str]] = {}
    for gap in audit.gaps:
        if gap.verdict == "fail" and gap.measure in audit.gate:
            worse = worse_off(audit, gap)
            better = audit.reference if worse == gap.group else gap.group
            if better not in better_off.setdefault(worse, []):
                better_off[worse].append(better)
    return better_off


def disparity_sentences(audit: Audit) -> list[str]:
    """The verdict, then who is worse off, by how much and why, then who was not judged."""
    sentences = _verdict(audit)
    if pair := _leading_pair(audit):
        sentences += [_rates(audit, *pair), *_errors(audit, *pair), *_causes(audit, *pair)]
    return sentences + _not_judged(audit)


def cost_sentences(mitigation: Mitigation) -> list[str]:
    """What a mitigation gains, and what it costs in right decisions."""
    before, after = mitigation.before.overall, mitigation.after.overall
    sentences = []
    if mitigation.before.passed:
        sentences.append("The model passed the audit on these rows before it was mitigated.")
    measure = mitigation.gap or "demographic_parity"
    old_gap, new_gap = (each.widest(measure) for each in (mitigation.before, mitigation.after))
    if old_gap and new_gap:
        sentences.append(
            f"The widest gap in {measure.replace('_', ' ')} goes from "
            f"{100 * abs(old_gap.value or 0):.1f} to {100 * abs(new_gap.value or 0):.1f} "
            "percentage points."
        )
    if mitigation.frontier and mitigation.frontier[0].chosen:
        return [
            *sentences,
            "The limit on the gap costs nothing, since the ordinary fit was chosen. Any change in "
            f"accuracy comes from fitting again, without {in_words(mitigation.after.by)}.",
        ]
    if before.accuracy is None or after.accuracy is None:
        return sentences
    lost = round(1000 * (before.accuracy - after.accuracy))
    cost = "That costs no right decisions"
    if lost > 0:
        cost = f"The cost is {lost:,} more wrong decision{'s' * (lost > 1)} in every 1,000"
    if before.auc is not None and after.auc is not None:
        cost += f", and the AUC goes from {before.auc:.3f} to {after.auc:.3f}"
    return [
        *sentences,
        f"{cost}.",
        *_cost_of_fitting_again(mitigation, lost),
        f'The share with the decision "{mitigation.after.decision}" goes from '
        f"{share_text(before.selection_rate or 0)} to {share_text(after.selection_rate or 0)}.",
    ]


def _cost_of_fitting_again(mitigation: Mitigation, lost: int) -> list[str]:
    """The part of the cost that the frontier's first model, which has no limit, has too."""
    ordinary = mitigation.frontier[0].held_out if mitigation.frontier else None
    accuracy = mitigation.before.overall.accuracy
    if ordinary is None or ordinary.accuracy is None or accuracy is None:
        return []
    part = min(round(1000 * (accuracy - ordinary.accuracy)), lost)
    if part <= 0:
        return []
    return [
        f"Fitting again on these rows, with no limit on the gap, accounts for {part:,} of them."
    ]


def _group(audit: Audit, name: str) -> AuditedGroup:
    return next(group for group in audit.groups if group.group == name)


def _adverse_rate(audit: Audit, group: Group) -> float:
    selected = group.selection_rate or 0.0
    return 1 - selected if audit.favourable else selected


def _verdict(audit: Audit) -> list[str]:
    by = in_words(audit.by)
    if audit.verdict == "fail":
        groups = [_group(audit, name) for name in disadvantages(audit)]
        # A tiny group is named here only if the verdict rests on it alone.
        names = [group.group for group in groups if not group.small] or _with_sizes(groups)
        return [f"The audit by {by} fails, to the disadvantage of {in_words(names, MAX_NAMED)}."]
    if audit.passed:
        is_whole = all(gap.verdict == "pass" for gap in audit.gaps if gap.measure in audit.gate)
        return [f"The audit by {by} passes{'' if is_whole else ' where it can be judged'}."]
    return [f"The audit by {by} is not judged.", *audit.reasons]


def _leading_pair(audit: Audit) -> tuple[AuditedGroup, AuditedGroup] | None:
    """The group that is worst off and one to compare it with, neither of them tiny.

    If the audit fails, they are the two sides of a failed gap, and the better is the largest such.
    """
    ranked = [group for group in audit.groups if not group.small]
    ranked.sort(key=lambda group: -_adverse_rate(audit, group))
    better_off = disadvantages(audit)
    for worse in ranked:
        if better := [group for group in ranked if group.group in better_off.get(worse.group, ())]:
            return worse, max(better, key=lambda group: group.weight)
    return (ranked[0], ranked[-1]) if len(ranked) > 1 else None


def _rates(audit: Audit, worse: Group, better: Group) -> str:
    high, low = _adverse_rate(audit, worse), _adverse_rate(audit, better)
    text = (
        f"The adverse decision goes to {share_text(high)} of the group {worse.group} "
        f"and {share_text(low)} of the group {better.group}"
    )
    if high - low < 0.0005:
        return f"{text}."
    times = f", or {high / low:.1f} times as often" if low and high / low > 1.05 else ""
    return f"{text}, which is {100 * (high - low):.1f} percentage points more{times}."


def _errors(audit: Audit, worse: Group, better: Group) -> list[str]:
    """How far the outcomes explain the gap, and who bears the mistakes."""
    if worse.outcome_rate is None or better.outcome_rate is None:
        return []
    sentences = [
        f"Their outcome rates are {share_text(worse.outcome_rate)} "
        f"and {share_text(better.outcome_rate)}."
    ]
    names = (worse.group, better.group)
    if any(gap.small for gap in audit.gaps if gap.group in names):
        return sentences
    for had, field in (("did not have", "fpr"), ("had", "tpr")):
        selected = [getattr(group, field) for group in (worse, better)]
        high, low = (1 - rate if audit.favourable else rate for rate in selected)
        is_mistake = (field == "tpr") == audit.favourable
        if is_mistake or high - low > audit.band >= _gap_in_adverse(audit, worse, better):
            sentences.append(
                f"Among those who {had} the outcome, {share_text(high)} and {share_text(low)} "
                "get the adverse decision."
            )
    return sentences


def _gap_in_adverse(audit: Audit, worse: Group, better: Group) -> float:
    return _adverse_rate(audit, worse) - _adverse_rate(audit, better)


def _causes(audit: Audit, worse: Group, better: Group) -> list[str]:
    """The features behind the gap in mean score, if that goes the way of the decisions."""
    riskier = (worse.mean_probability or 0.0) - (better.mean_probability or 0.0)
    if not audit.score_gaps or (riskier > 0) == audit.favourable:
        return []
    parts: dict[str, float] = {}  # the reference has no gap from itself
    for gap in audit.score_gaps:
        if sign := {worse.group: 1, better.group: -1}.get(gap.group):
            for each in gap.features:
                parts[each.feature] = parts.get(each.feature, 0.0) + sign * each.points
    total = sum(parts.values())
    if abs(total) < 0.05:
        return []
    largest = sorted(parts, key=lambda name: -parts[name] / total)[:_MAX_CAUSES]
    named = [name for name in largest if parts[name] / total >= _LEAST_CAUSE] or largest
    causes = in_words(f"{name} ({abs(parts[name]):.1f})" for name in named)
    is_offset = sum(parts[name] for name in named) / total > 1 + _LEAST_CAUSE
    return [
        f"Their mean scores are {abs(total):.1f} points apart, "
        f"and the largest {'parts come' if named[1:] else 'part comes'} from {causes}"
        f"{', which other features partly offset' * is_offset}."
    ]


def _not_judged(audit: Audit) -> list[str]:
    failed = {gap.group for gap in audit.gaps if gap.verdict == "fail"}
    tiny = [group for group in audit.groups if group.small]
    sentences = []
    if skipped := [group for group in tiny if group.group not in failed]:
        sentences.append(f"Too small to judge: {in_words(_with_sizes(skipped), MAX_NAMED)}.")
    if sure := [group for group in tiny if group.group in failed]:
        sentences.append(
            "Small, but with a gap whose whole interval is outside the limit: "
            f"{in_words(_with_sizes(sure), MAX_NAMED)}."
        )
    tiny_names = {group.group for group in tiny}
    partly = dict.fromkeys(
        gap.group
        for gap in audit.gaps
        if gap.verdict == "not judged" and gap.group not in tiny_names
    )
    if partly and audit.reference not in tiny_names:
        sentences.append(f"Some gaps of {in_words(partly, MAX_NAMED)} could not be judged.")
    return sentences


def _with_sizes(groups: Sequence[Group]) -> list[str]:
    return [f"{group.group} ({group.rows:,} row{'s' * (group.rows != 1)})" for group in groups]
