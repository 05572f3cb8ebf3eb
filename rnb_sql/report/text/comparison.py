"""A comparison of methods, for a terminal."""

from rnb_sql.comparison.results import Comparison, Criterion
from rnb_sql.report.metrics import METRICS, all_criteria
from rnb_sql.report.text.disparity import tiny_groups
from rnb_sql.report.text.evaluation import paragraphs
from rnb_sql.report.text.tables import figure, text_table


def comparison_text(comparison: Comparison) -> str:
    """What `rnb compare` prints: a column for each method, with the best figures marked."""
    entries, first = comparison.entries, comparison.entries[0].evaluation
    tiny = tiny_groups(comparison)
    rows = [
        (METRICS[each.measure].heading, each.group, *_marked(each, each.group not in tiny))
        for each in all_criteria(comparison)
    ]
    rows.append(("Seconds to fit", "", *(f"{entry.fit_seconds:.2f}" for entry in entries)))
    return paragraphs(
        [
            *comparison.remarks,
            f"{first.rows:,} rows were measured, selecting above {first.threshold:g}. "
            "* marks the best" + (", except in groups that are too small." if tiny else "."),
        ],
        text_table(
            ("Measure", " & ".join(first.by), *(entry.method for entry in entries)), rows, (0, 1)
        ),
    )


def _marked(criterion: Criterion, is_ranked: bool) -> list[str]:
    known = [value for value in criterion.values if value is not None]
    best_of = min if criterion.lower_is_better else max
    best = figure(best_of(known)) if known and is_ranked else ""
    return [f"{'*' if text == best else ' '} {text}" for text in map(figure, criterion.values)]
