"""What an audit finds for classes, a count, an amount or a time to event."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from rnb_sql import display
from rnb_sql.arguments import check_choice
from rnb_sql.evaluation.outcomes.results import OutcomeEvaluation
from rnb_sql.evaluation.results import frame
from rnb_sql.fairness.results import Audit, ScoreGap, score_gaps_frame
from rnb_sql.lazy import pd
from rnb_sql.scorecard.spec import OutcomeKind

AnyAudit: TypeAlias = "Audit | Any"  # for the same reason as `AnyEvaluation`
_Table = Literal["groups", "gaps", "score_gaps"]


@dataclass(frozen=True)
class GroupMeasure:
    """One measure of one group, with its 95% interval."""

    group: str
    measure: str
    rows: int
    value: float
    low: float | None
    high: float | None
    small: bool  # it rests on few rows


@dataclass(frozen=True)
class MeasureGap:
    """A group's measure less the reference's, and over it, each with a 95% interval.

    There is no ratio of a measure that can be negative, or to a reference of 0.
    """

    group: str
    measure: str
    value: float
    low: float | None
    high: float | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    small: bool  # either side rests on few rows


@dataclass(frozen=True, kw_only=True)
class OutcomeAudit:
    """What an audit of classes, a count, an amount or a time to event finds.

    It compares predictions and errors by group. It has no verdict, since no decision is made.
    """

    kind: OutcomeKind
    by: tuple[str, ...]
    reference: str
    meanings: dict[str, str]  # of each measure, in words
    groups: tuple[GroupMeasure, ...]
    gaps: tuple[MeasureGap, ...]
    score_gaps: tuple[ScoreGap, ...]  # empty for classes, each of which has a score of its own
    evaluation: OutcomeEvaluation | None  # by group, if any row has an outcome
    remarks: tuple[str, ...]  # to be shown wherever the figures are
    gate: tuple[()] = ()

    def to_frame(self, table: _Table = "groups") -> "pd.DataFrame":
        """One of the audit's tables, as a pandas frame.

        Args:
            table: `groups` and `gaps` have a row for each group and measure, and `score_gaps` has
                each feature's part of a group's gap in mean score.

        Example:
            >>> incomes = rnb_sql.fit(loans, "income", outcome="amount", features=["bad"])
            >>> incomes.audit(loans, "sex").to_frame("gaps")["measure"].tolist()
            ['prediction', 'observed_to_predicted', 'mean_error', 'mae']
        """
        check_choice("table", table, get_args(_Table))
        if table == "score_gaps":
            return score_gaps_frame(self.score_gaps)
        return frame(map(vars, getattr(self, table)))

    def __repr__(self) -> str:
        return display.outcome_audit_text(self)
