"""From predicted rows to their figures, whatever the kind of outcome."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rnb_sql.errors import RnbError
from rnb_sql.evaluation.outcome_definition import basis_of
from rnb_sql.evaluation.outcomes import amounts, classes, times
from rnb_sql.evaluation.outcomes.ordering import Ordered, Ordering, put_in_order
from rnb_sql.evaluation.outcomes.predicted import Predicted
from rnb_sql.evaluation.outcomes.results import (
    AmountEvaluation,
    ClassesEvaluation,
    OutcomeEvaluation,
    OutcomeFigures,
    TimeEvaluation,
)
from rnb_sql.evaluation.outcomes.totals import Totals
from rnb_sql.evaluation.results import Basis
from rnb_sql.messages import progress
from rnb_sql.scorecard.card import Scorecard


class _Kind(NamedTuple):
    """What to add up, how to order the rows, and how those give the figures."""

    totals: Callable[[Predicted], Totals]
    ordering: Callable[[Scorecard], Ordering]
    figures: Callable[..., OutcomeFigures]
    evaluation: type[OutcomeEvaluation]


_AMOUNT = _Kind(amounts.totals, amounts.ordering, amounts.figures, AmountEvaluation)
_KINDS = {
    "count": _AMOUNT,
    "amount": _AMOUNT,
    "classes": _Kind(classes.totals, classes.ordering, classes.figures, ClassesEvaluation),
    "time": _Kind(times.totals, times.ordering, times.figures, TimeEvaluation),
}


def measure_outcome(
    predicted: Predicted, basis: Basis | None = None, remarks: Sequence[str] = ()
) -> OutcomeEvaluation:
    """The figures of all the rows and of each group. It takes several queries, so hold the rows.

    Without a `basis`, the evaluation says so if these are or may be the training rows.
    """
    card, grouping = predicted.card, predicted.grouping
    kind = _KINDS[card.outcome.kind]
    progress.info("Measuring")
    sums = kind.totals(predicted)
    if not sums.cells:
        raise RnbError(f"No row of {predicted.table.name} is left to measure.")

    def figures(part: Totals, orders: list[Ordered], values: tuple[str, ...]) -> OutcomeFigures:
        return kind.figures(
            card,
            part,
            orders,
            group=" & ".join(values) if values else "all",
            values=values,
            rows=round(part["rows"]),
            weight=part["weight"],
            weighted=predicted.design.weighted,
        )

    (orders,) = put_in_order(predicted, kind.ordering(card), by_group=False).values()
    overall = figures(sums, orders, ())
    groups = []
    if grouping.columns:
        by_code = put_in_order(predicted, kind.ordering(card), by_group=True)
        for code, part in sums.split("grp").items():
            groups.append(figures(part, by_code[code], grouping.values[code]))

    if basis is None:
        basis, warnings = basis_of(card, predicted.table, overall.rows, sums.mean("score"))
        remarks = [*warnings, *remarks]
    if card.outcome.distribution:
        remarks = [*remarks, *amounts.remarks(card, sums)]
    return kind.evaluation(
        **vars(overall),
        kind=card.outcome.kind,
        by=grouping.columns,
        groups=tuple(groups),
        basis=basis,
        remarks=tuple(remarks),
    )
