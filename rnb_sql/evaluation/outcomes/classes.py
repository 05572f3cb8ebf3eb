"""The figures of an outcome with classes."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rnb_sql.evaluation.cells import ratio
from rnb_sql.evaluation.outcomes.deviance import multinomial_deviance
from rnb_sql.evaluation.outcomes.ordering import Contrast, Ordered, Ordering
from rnb_sql.evaluation.outcomes.predicted import Predicted, indicator, numbered
from rnb_sql.evaluation.outcomes.results import ClassesFigures, ClassFigures
from rnb_sql.evaluation.outcomes.totals import Totals, add_up
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.sql.dialect import Sql


def totals(predicted: Predicted) -> Totals:
    """The sums of each class's probability, by the actual and the predicted class."""
    probabilities = numbered("probability", len(predicted.card.outcome.classes))
    terms = {f"probability_{place}": each for place, each in enumerate(probabilities)}
    return add_up(predicted, ("y", "chosen"), terms)


def ordering(card: Scorecard) -> Ordering:
    """Each class against the rest, by its own probability."""

    def against_rest(number: Sql) -> list[tuple[Sql, Sql]]:
        return [(indicator(f"s.y + 1 = {number}"), indicator(f"s.y + 1 <> {number}"))]

    return Ordering(numbered("probability", len(card.outcome.classes)), against_rest)


def figures(
    card: Scorecard, sums: Totals, orders: Sequence[Ordered], **group: Any
) -> ClassesFigures:
    """Of one group, from its sums and its rows in order."""
    places, weight = range(len(card.outcome.classes)), sums["weight"]
    confusion = tuple(
        tuple(cell["weight"] for cell in actual.by_place("chosen", places))
        for actual in sums.by_place("y", places)
    )
    classes = []
    for place, (name, order) in enumerate(zip(card.outcome.classes, orders)):
        actual, chosen = math.fsum(confusion[place]), math.fsum(row[place] for row in confusion)
        correct = confusion[place][place]
        classes.append(
            ClassFigures(
                name=name,
                weight=actual,
                share=actual / weight,
                mean_probability=sums.mean(f"probability_{place}"),
                predicted_share=chosen / weight,
                precision=ratio(correct, chosen),
                recall=ratio(correct, actual),
                auc=order.concordance,
                bands=order.bands(_share),
            )
        )
    return ClassesFigures(
        **group,
        **sums.deviances(multinomial_deviance([each.weight for each in classes])),
        log_loss=sums.mean("deviance") / 2,
        accuracy=math.fsum(confusion[place][place] for place in places) / weight,
        balanced_accuracy=fmean(each.recall for each in classes if each.recall is not None),
        classes=tuple(classes),
        confusion=confusion,
    )


def _share(contrasts: Sequence[Contrast]) -> float:
    ((in_class, others, _),) = contrasts
    return in_class / (in_class + others)
