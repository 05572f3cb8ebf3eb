"""An audit and a mitigation, for a terminal."""

from collections.abc import Callable, Iterable, Sequence

from rnb_sql.fairness.gaps import FEW, FOUR_FIFTHS, MEASURES
from rnb_sql.fairness.results import Audit, FrontierFigures, Gap, Mitigation, ScoreGap
from rnb_sql.options import option
from rnb_sql.report.metrics import METRICS, figures_table
from rnb_sql.report.text.disparity import cost_sentences, disparity_sentences, worse_off
from rnb_sql.report.text.evaluation import paragraphs, size_fields
from rnb_sql.report.text.tables import figure, text_table

FEW_ROWS = f"* rests on fewer than {FEW} rows, allowing for weights and repeated ids."
_RATES = ("outcome_rate", "selection_rate", "tpr", "fpr", "precision")
_SCORES = ("mean_score", "mean_probability", "calibration_error", "auc")
_CLEAN = ("weight", "adverse", "adverse_rate", "share_of_adverse")
_COMPARED = ("accuracy", "f1", "brier", "auc", "selection_rate")
_SHOWN_FEATURES = 8
_BLOCKS = " ▁▂▃▄▅▆▇█"


def audit_text(audit: Audit) -> str:
    """What `rnb audit` prints: each group's rates, the gaps, and the verdict."""
    title = " & ".join(audit.by)
    groups = [(group.group + " *" * group.small, group) for group in audit.groups]
    fields = [*size_fields(audit.overall), *_RATES, *_SCORES]
    columns = [field for field in fields if getattr(audit.overall, field) is not None]
    parts: list[str | Sequence[str]] = [
        [*audit.remarks, _what_selected_means(audit)],
        figures_table(title, columns, [*groups, ("all", audit.overall)]),
        _distributions(audit),
        [
            f"Gaps from {audit.reference}. Differences must be within {audit.band:g}, "
            f"and the ratio of favourable decisions from {FOUR_FIFTHS:g} to {1 / FOUR_FIFTHS:g}."
        ],
        text_table(
            (title, "Measure", "Gap", "95% interval", "Verdict", "Worse off"),
            (_gap_row(audit, gap) for gap in audit.gaps),
            (0, 1, 4, 5),
        ),
        _footnote(audit.gaps),
    ]
    parts += score_gaps_paragraphs(audit.score_gaps, audit.reference)
    if clean := [(name, group.clean_record) for name, group in groups if group.clean_record]:
        table = figures_table(title, _CLEAN, clean, weight="Clean record")
        parts += [["The adverse decision despite a clean record:"], table]
    if audit.gate:
        said = [each for each in disparity_sentences(audit) if each not in audit.reasons]
        parts += [said, [f"Gate: {audit.verdict}.", *audit.reasons]]
    return paragraphs(*parts)


def mitigation_text(mitigation: Mitigation) -> str:
    """What `rnb mitigate` prints: the steps, any frontier, and the figures before and after."""
    audits = {"Before": mitigation.before, "After": mitigation.after}
    if mitigation.before_relabelled and mitigation.after_relabelled:
        audits = {f"{name}, original labels": audit for name, audit in audits.items()}
        audits |= {
            "Before, new labels": mitigation.before_relabelled,
            "After, new labels": mitigation.after_relabelled,
        }
    rows = [
        (
            METRICS[field].heading,
            *(figure(getattr(each.overall, field)) for each in audits.values()),
        )
        for field in _COMPARED
    ]
    widest = {measure: [each.widest(measure) for each in audits.values()] for measure in MEASURES}
    rows += [
        (name, *("* " * bool(gap and gap.small) + _value(gap) for gap in gaps))
        for name, gaps in widest.items()
    ]
    rows += [("Threshold", *(f"{each.threshold:.4g}" for each in audits.values()))]
    rows += [("Gate", *(each.verdict for each in audits.values()))]
    return paragraphs(
        mitigation.steps,
        _frontier(mitigation) if mitigation.frontier else "",
        [
            *mitigation.remarks,
            _what_selected_means(mitigation.after),
            f"Each gap is the widest of any group from {mitigation.after.reference}.",
        ],
        text_table(("", *audits), rows),
        _footnote(gap for gaps in widest.values() for gap in gaps),
        cost_sentences(mitigation),
    )


def _what_selected_means(audit: Audit) -> str:
    """The tables keep the short heading, so it is defined in the model's own words."""
    effect = f"which is {'good' if audit.favourable else 'bad'} for the person"
    if audit.decision is None:
        return f"A row is selected above {audit.threshold:g}, {effect}."
    return (
        f'"Selected" means the decision "{audit.decision}", {effect}. '
        f"The threshold is {audit.threshold:g}."
    )


def _frontier(mitigation: Mitigation) -> str:
    def cells(figures: FrontierFigures | None) -> list[str]:
        return [figure(value) for value in vars(figures).values()] if figures else []

    header = ["Model", str(mitigation.gap), "Accuracy", "Brier", "Selected"]
    header += ["Held out: gap", *header[2:]] if mitigation.frontier[0].held_out else []
    rows = [
        (
            f"{point.number}{' (chosen)' * point.chosen}",
            *cells(point.training),
            *cells(point.held_out),
        )
        for point in mitigation.frontier
    ]
    return paragraphs(
        [f"The frontier on the training rows. Take another model with {option('pick')}."],
        text_table(header, rows),
    )


def _footnote(gaps: Iterable[Gap | None]) -> str:
    return FEW_ROWS if any(gap and gap.small for gap in gaps) else ""


def _value(gap: Gap | None) -> str:
    if gap is None:
        return "-"
    return figure(gap.value, ".4f" if gap.measure == "four_fifths" else "+z.4f")


def _gap_row(audit: Audit, gap: Gap) -> tuple[str, ...]:
    interval = "-" if gap.low is None else f"{gap.low:z.4f} to {gap.high:z.4f}"
    verdict = gap.verdict + " *" * gap.small
    worse = worse_off(audit, gap) if gap.verdict == "fail" else ""
    return gap.group, gap.measure, _value(gap), interval, verdict, worse


def _distributions(audit: Audit) -> str:
    """A line of bars for each group, on one axis."""
    first, last = audit.overall.distribution[0], audit.overall.distribution[-1]
    width = first.high - first.low
    rows = []
    for group in (group for group in audit.groups if not group.small):
        line = [" "] * round((last.high - first.low) / width)
        tallest = max(bar.weight for bar in group.distribution)
        for bar in group.distribution:
            place = round((bar.low - first.low) / width)
            height = max(1, round(bar.weight / tallest * (len(_BLOCKS) - 1)))
            line[place] = _BLOCKS[height]
        rows.append((group.group, f"|{''.join(line)}|"))
    header = (" & ".join(audit.by), f"Scores from {first.low:g} to < {last.high:g}")
    return text_table(header, rows, (0, 1)) if rows else ""


def score_gaps_paragraphs(
    gaps: Sequence[ScoreGap], reference: str, text: Callable[[float], str] = "{:+z.1f}".format
) -> list[str | Sequence[str]]:
    """Each feature's part of the gaps in mean score under a heading, if there are any."""
    if not gaps:
        return []
    return [[f"Mean points less those of {reference}, by feature:"], _score_gaps(gaps, text)]


def _score_gaps(gaps: Sequence[ScoreGap], text: Callable[[float], str]) -> str:
    """A column for each group. The group's own column comes first, and then the widest gaps."""
    by_group = [{each.feature: each.points for each in gap.features} for gap in gaps]
    group_columns = {each.feature for each in gaps[0].features if each.is_group_column}

    def rank(name: str) -> tuple[bool, float]:
        return name not in group_columns, -max(abs(points[name]) for points in by_group)

    def row(title: str, names: Sequence[str]) -> tuple[str, ...]:
        totals = (sum(points[name] for name in names) for points in by_group)
        return title, *map(text, totals)

    ranked = sorted(by_group[0], key=rank)
    rows = [
        row(f"{name} (the group column)" if name in group_columns else name, [name])
        for name in ranked[:_SHOWN_FEATURES]
    ]
    if rest := ranked[_SHOWN_FEATURES:]:
        rows.append(row(f"{len(rest)} more", rest))
    rows.append(row("Total", ranked))
    return text_table(("Feature", *(gap.group for gap in gaps)), rows)
