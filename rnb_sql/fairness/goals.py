"""A limit on a gap, as it applies to one table, and how a model measures up to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rnb_sql.data.outcome import Labelled
from rnb_sql.errors import RnbError
from rnb_sql.evaluation.cells import Cells, count_cells
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.measure import accuracy
from rnb_sql.evaluation.scored import score_rows, without_unique_id
from rnb_sql.fairness import BAND
from rnb_sql.fairness.audit import threshold_of
from rnb_sql.fairness.gaps import FEW, gap, reference_code
from rnb_sql.fairness.remembered import START_AFRESH, group_cells, terms_of
from rnb_sql.fairness.results import FrontierFigures
from rnb_sql.messages import notes
from rnb_sql.options import flag
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.history import GapLimit
from rnb_sql.scoring.copying import copy_bins

# Beyond an earlier limit, since rows that share a score cross the threshold together
_LEEWAY = 0.01


@dataclass(frozen=True)
class Goal:
    """A stored limit, with its groups found in the training rows."""

    limit: GapLimit
    max_gap: float
    grouping: Grouping
    reference: int
    groups: dict[int, Cells]  # the training rows, by code

    @classmethod
    def of(cls, limit: GapLimit, rows: Labelled) -> "Goal":
        """Find the limit's groups in the rows. It is an error if it cannot be applied to them."""
        if limit.max_gap is None:
            raise RnbError(
                f"The model came from a search on {limit}, but its file is too old to "
                "hold the limit. "
                f"Run `rnb mitigate MODEL DATA {flag('group')} {','.join(limit.groups.columns)} "
                f"{flag('gap')} {limit.measure}` with the {flag('max_gap')}, {flag('reference')} "
                "and any cuts that it had, and use that model."
            )
        grouping = Grouping.of(rows.table, terms_of(limit.groups, rows.table))
        groups = group_cells(rows, grouping).split("code")
        try:
            reference = reference_code(groups, grouping, limit.reference)
        except RnbError as error:
            raise RnbError(
                f"These rows cannot keep {limit} narrow. {error} {START_AFRESH}"
            ) from error
        return cls(limit, limit.max_gap, grouping, reference, groups)

    def has_enough_rows(self, code: int, outcome: int | None) -> bool:
        """Whether an audit would judge the group's selection rate, among its rows with this outcome
        or with any.
        """
        cells = self.groups[code]
        return (cells if outcome is None else cells.having(y=outcome)).effective_rows >= FEW

    def figures_of(self, cards: Sequence[Scorecard], rows: Labelled) -> list[FrontierFigures]:
        """Each card's widest gap and its accuracy on the rows, at its own threshold."""
        rows = without_unique_id(rows)
        if len(cards) > 1:
            reading = [*rows.expressions, self.grouping.code(rows.table)]
            copy_bins(rows.table, cards, reading=reading)
        return [self._figures(card, rows) for card in cards]

    def _figures(self, card: Scorecard, rows: Labelled) -> FrontierFigures:
        scored = score_rows(card, rows, self.grouping, threshold_of(card, None))
        cells = count_cells(scored, bars=False)
        groups = cells.split("code")
        reference = groups.pop(self.reference, cells.among([]))
        sizes = []
        for group in groups.values():
            measured = gap("", group, reference, self.limit.measure, BAND, card.spec.favourable)
            if measured.value is not None and not measured.small:
                sizes.append(abs(measured.value))
        return FrontierFigures(
            gap=max(sizes, default=None),
            accuracy=accuracy(cells),
            brier=cells.mean("squared_error"),
            selection_rate=cells.share(selected=1),
        )

    def is_met(self, figures: FrontierFigures) -> bool:
        """Whether the gap is within the limit."""
        return figures.gap is not None and figures.gap <= self.max_gap

    def is_kept(self, figures: FrontierFigures) -> bool:
        """Whether a limit from an earlier mitigation still holds, near enough."""
        return figures.gap is not None and figures.gap <= self.max_gap + _LEEWAY

    def note_excess(self, figures: FrontierFigures) -> None:
        """Say so if a limit that counts as kept is not quite met."""
        if not self.is_met(figures):
            notes.warning(
                "The limit on %s is %g, and the new model has %.4f.",
                self.limit,
                self.max_gap,
                figures.gap,
            )
