"""What an audit and a mitigation find."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from rnb_sql import display
from rnb_sql.arguments import check_choice
from rnb_sql.evaluation.results import Basis, Figures, Group, frame
from rnb_sql.scorecard.history import Measure as Measure

if TYPE_CHECKING:
    import pandas as pd

Verdict = Literal["pass", "fail", "not judged"]
_Table = Literal["groups", "gaps", "score_gaps"]


@dataclass(frozen=True)
class CleanRecord:
    """The people with a clean record, and those of them who still get the adverse decision."""

    weight: float
    adverse: float
    adverse_rate: float | None
    share_of_adverse: float | None  # of all who get the adverse decision


@dataclass(frozen=True, kw_only=True)
class AuditedGroup(Group):
    """One group's figures. It is `small` if it has too few observations to be judged."""

    small: bool
    clean_record: CleanRecord | None


@dataclass(frozen=True)
class Gap:
    """A group against the reference, with a 95% interval: a signed difference, or for four_fifths a
    ratio.
    """

    group: str
    measure: Measure
    value: float | None
    low: float | None
    high: float | None
    small: bool  # a rate in it rests on few rows
    verdict: Verdict


@dataclass(frozen=True)
class FeatureGap:
    """One feature's part of a group's gap in mean score."""

    feature: str
    points: float  # the group's mean points, less the reference's
    is_group_column: bool


@dataclass(frozen=True)
class ScoreGap:
    """A group's mean score less the reference's, and the features' gaps, largest first."""

    group: str
    points: float
    features: tuple[FeatureGap, ...]


def score_gaps_frame(gaps: Iterable[ScoreGap]) -> "pd.DataFrame":
    """A row for each group and feature."""
    return frame({"group": gap.group, **vars(each)} for gap in gaps for each in gap.features)


@dataclass(frozen=True, kw_only=True)
class Audit:
    """What an audit finds: each group's rates, its gaps from the reference, and a verdict."""

    by: tuple[str, ...]
    reference: str
    threshold: float
    band: float
    favourable: bool  # whether being selected is good for the person
    decision: str | None = None  # the model's name for being selected; None for a score column
    gate: tuple[Measure, ...]  # the measures that the verdict rests on
    verdict: Verdict
    reasons: tuple[str, ...]  # for the verdict
    overall: Figures
    groups: tuple[AuditedGroup, ...]
    gaps: tuple[Gap, ...]
    score_gaps: tuple[ScoreGap, ...]  # empty for a score column, which has no features
    basis: Basis
    remarks: tuple[str, ...]  # to be shown wherever the figures are

    @property
    def passed(self) -> bool:
        """Whether the verdict is "pass".

        Example:
            >>> model.audit(loans, "sex", band=0.001).passed
            False
        """
        return self.verdict == "pass"

    def widest(self, measure: Measure) -> Gap | None:
        """The gap that is furthest from equality, leaving out small groups unless all are.

        Args:
            measure: The fairness measure, such as `demographic_parity` or `four_fifths`.

        Example:
            >>> model.audit(loans, "sex", reference="m").widest("demographic_parity").group
            'f'
        """

        def distance(gap: Gap) -> float:
            value = gap.value or 0.0
            return 1 - min(value, 1 / max(value, 1)) if measure == "four_fifths" else abs(value)

        defined = (gap for gap in self.gaps if gap.measure == measure and gap.value is not None)
        return max(defined, key=lambda gap: (not gap.small, distance(gap)), default=None)

    def to_frame(self, table: _Table = "groups") -> "pd.DataFrame":
        """One of the audit's tables, as a pandas frame.

        Args:
            table: `groups` has each group's rates, `gaps` has a row for each group and measure,
                and `score_gaps` has each feature's part of a group's gap in mean score.

        Example:
            >>> sorted(model.audit(loans, "sex").to_frame()["group"])
            ['f', 'm']
        """
        check_choice("table", table, get_args(_Table))
        if table == "score_gaps":
            return score_gaps_frame(self.score_gaps)
        records = [dict(vars(each)) for each in getattr(self, table)]
        for record in records:
            if clean := record.pop("clean_record", None):
                record |= {f"clean_{name}": value for name, value in vars(clean).items()}
        return frame(records)

    def __repr__(self) -> str:
        return display.audit_text(self)


@dataclass(frozen=True)
class FrontierFigures:
    """One model on one set of rows."""

    gap: float | None  # the widest of any group, unsigned
    accuracy: float | None
    brier: float | None
    selection_rate: float | None


@dataclass(frozen=True)
class FrontierPoint:
    """One of the models that a search found."""

    number: int  # from 1, which is the ordinary fit
    chosen: bool
    training: FrontierFigures
    held_out: FrontierFigures | None


@dataclass(frozen=True, kw_only=True)
class Mitigation:
    """What `Model.mitigate` did, with an audit from `before` it and one from `after`."""

    steps: tuple[str, ...]
    before: Audit  # against the original labels, like `after`
    after: Audit
    before_relabelled: Audit | None  # where a rule changed the labels
    after_relabelled: Audit | None
    gap: Measure | None  # that the search narrowed
    max_gap: float | None
    reached: bool  # False if the search found no model within `max_gap`
    frontier: tuple[FrontierPoint, ...]
    remarks: tuple[str, ...]

    def to_frame(self) -> "pd.DataFrame":
        """The frontier of a search, as a pandas frame: each model, on the training rows and on any
        held out.

        Example:
            >>> frontier = model.mitigate(loans, "sex", max_gap=0.5).mitigation.to_frame()
            >>> frontier.columns.tolist()
            ['number', 'chosen', 'rows', 'gap', 'accuracy', 'brier', 'selection_rate']
        """
        return frame(
            {"number": point.number, "chosen": point.chosen, "rows": rows, **vars(figures)}
            for point in self.frontier
            for rows, figures in (("training", point.training), ("held out", point.held_out))
            if figures
        )

    def __repr__(self) -> str:
        return display.mitigation_text(self)
