"""How far the features repeat each other: the correlations of their points."""

import math
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

from rnb_sql.engines.table import Table
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.outcome_definition import OutcomeDefinition
from rnb_sql.evaluation.scored import carried
from rnb_sql.fairness.gaps import FEW
from rnb_sql.fairness.population import population
from rnb_sql.messages import progress
from rnb_sql.report.classes import commonest_class, lone_card
from rnb_sql.report.figures import strongest_names
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.classes import ClassesCard
from rnb_sql.scoring.scores import brief_scores_query, score_parts
from rnb_sql.sql.templates import subquery

MAX_FEATURES = 20  # which makes 210 sums of products, and a table that fits a page
_NO_VARIANCE = 1e-10  # of the mean square: what rounding leaves of constant points


@dataclass(frozen=True)
class Correlations:
    """Pearson's correlations of points, for the strongest features whose points vary."""

    features: tuple[str, ...]  # the strongest first
    matrix: tuple[tuple[float, ...], ...]
    of_class: str | None = None  # whose points they are, if the model has classes

    @property
    def pairs(self) -> list[tuple[str, str, float]]:
        """Each pair of features with its correlation, the strongest first."""
        pairs = [
            (self.features[row], self.features[column], self.matrix[row][column])
            for row, column in combinations(range(len(self.features)), 2)
        ]
        return sorted(pairs, key=lambda pair: -abs(pair[2]))


def correlations(card: Scorecard, table: Table) -> Correlations | None:
    """Over all the rows, with their weights. It takes enough rows, and two features that vary."""
    places = {name: place for place, name in enumerate(score_parts(card))}
    names = strongest_names(card)[:MAX_FEATURES]
    if len(names) < 2:
        return None
    progress.info("Correlating the features")
    rows, _ = population(table, OutcomeDefinition.of(card, table).spec, None)
    of_class = None
    if isinstance(card, ClassesCard):
        # A row's own points are its predicted class's, which would mix the classes' cards.
        of_class = commonest_class(card)
        card = lone_card(card, of_class)
    points = brief_scores_query(card, rows.table, carried(rows, Grouping()), points=True)
    pairs = list(combinations_with_replacement(names, 2))
    ((row_count, weight, *sums),) = rows.table.rows(
        "evaluate/points_products",
        points=subquery(points),
        places=[places[name] for name in names],
        pairs=[(places[first], places[second]) for first, second in pairs],
        weighted=bool(rows.weight),
    )
    if not weight or (row_count < FEW and not rows.frequency):
        return None
    moments = [float(total) / float(weight) for total in sums]
    means, products = dict(zip(names, moments)), dict(zip(pairs, moments[len(names) :]))
    products |= {(second, first): product for (first, second), product in products.items()}

    def covariance(first: str, second: str) -> float:
        return products[first, second] - means[first] * means[second]

    def correlation(first: str, second: str) -> float:
        spread = math.sqrt(covariance(first, first) * covariance(second, second))
        return max(-1.0, min(1.0, covariance(first, second) / spread))

    varied = [
        each for each in names if covariance(each, each) > _NO_VARIANCE * products[each, each]
    ]
    if len(varied) < 2:
        return None
    matrix = tuple(tuple(correlation(row, column) for column in varied) for row in varied)
    return Correlations(tuple(varied), matrix, of_class)
