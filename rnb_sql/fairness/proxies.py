"""The gap in mean score between groups, split exactly by feature.

A feature with a large share is a proxy.
"""

from rnb_sql.data.outcome import Labelled
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.scored import carried
from rnb_sql.fairness.results import FeatureGap, ScoreGap
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.columns import needed_columns
from rnb_sql.scoring.scores import brief_scores_query, score_parts
from rnb_sql.sql.templates import subquery


def score_gaps(
    card: Scorecard, rows: Labelled, grouping: Grouping, reference: int
) -> tuple[ScoreGap, ...]:
    points = subquery(brief_scores_query(card, rows.table, carried(rows, grouping), points=True))
    parts = score_parts(card)
    found = rows.table.rows(
        "evaluate/group_points",
        points=points,
        features=len(parts),
        weighted=bool(rows.weight),
    )
    means = {
        int(code): [float(each) / float(weight) for each in sums] for code, weight, *sums in found
    }
    read = group_columns_read(card, rows, grouping)
    gaps = []
    for code in sorted(means.keys() - {reference}):
        features = [
            FeatureGap(name, own - base, any(column in read for column in columns))
            for (name, columns), own, base in zip(parts.items(), means[code], means[reference])
        ]
        features.sort(key=lambda each: -abs(each.points))
        gaps.append(
            ScoreGap(grouping.name(code), sum(each.points for each in features), tuple(features))
        )
    return tuple(gaps)


def group_columns_read(card: Scorecard, rows: Labelled, grouping: Grouping) -> list[str]:
    """The group columns that the model reads as it scores, under the model's names for them."""
    grouped = {each for column in grouping.columns for each in rows.table.reads(column)}
    return [column for column in needed_columns(card) if rows.table.reads(column) & grouped]
