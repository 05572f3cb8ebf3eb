"""What an evaluation finds. Counts are sums of weights, and an undefined figure is None."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from rnb_sql import display
from rnb_sql.arguments import check_choice
from rnb_sql.lazy import pd

# Which rows the figures come from. "same source" may include training rows, and "other" is not
# known to.
Basis = Literal["training", "same source", "held out", "cross-validated", "other"]
GradeVerdict = Literal["as expected", "worse", "better", "no rows"]
_Table = Literal["groups", "bands", "cutoffs", "distribution", "roc", "grades"]


@dataclass(frozen=True)
class Band:
    """About a tenth of the rows with an outcome, by probability or else by score."""

    low: float
    high: float
    low_score: float | None  # None where the probability is 0 or 1
    high_score: float | None
    weight: float
    mean: float
    outcome_rate: float
    lift: float | None
    cumulative_share: float  # of the rows, in this band and those above
    captured: float | None  # of the positives, likewise


@dataclass(frozen=True)
class Bar:
    """The rows with a score from `low` up to, but not including, `high`."""

    low: float
    high: float
    weight: float
    positives: float
    negatives: float


@dataclass(frozen=True)
class Cutoff:
    """What selecting above a probability would do, before any override rule."""

    threshold: float
    score: float | None  # at that probability
    selection_rate: float
    approval_rate: float  # the share given the favourable decision
    outcome_rate_selected: float | None
    outcome_rate_others: float | None
    tpr: float | None
    fpr: float | None


@dataclass(frozen=True)
class GradeTest:
    """The Jeffreys test of one rating grade. "worse" means more bad outcomes than expected."""

    grade: str
    rows: int
    weight: float
    observations: float  # the effective sample size that the test uses
    expected_rate: float
    mean_probability: float | None
    outcome_rate: float | None
    p_value: float | None  # one-sided: it is small if the grade is worse than expected
    verdict: GradeVerdict


@dataclass(frozen=True)
class Swapped:
    """One part of a swap set."""

    weight: float
    share: float  # of all the rows
    outcome_rate: float | None


@dataclass(frozen=True)
class SwapSet:
    """Whom two scores approve, if each approves the same share of the rows."""

    approval_rate: float
    favourable: bool  # whether those approved are the likeliest to have the outcome
    both: Swapped
    swap_in: Swapped  # approved only by the score that is evaluated
    swap_out: Swapped  # approved only by the other
    outcome_rate: float | None  # among all whom the evaluated score approves
    other_outcome_rate: float | None


@dataclass(frozen=True, kw_only=True)
class Against:
    """Another score's figures on the same rows.

    Each difference is the evaluated score's figure less the other's, with a paired 95% interval.
    The Brier score and the log loss are None unless both scores are probabilities.
    """

    name: str
    direction: str
    auc: float
    auc_difference: float
    low: float | None
    high: float | None
    brier: float | None
    brier_difference: float | None
    brier_low: float | None
    brier_high: float | None
    log_loss: float | None
    log_loss_difference: float | None
    log_loss_low: float | None
    log_loss_high: float | None
    swap_set: SwapSet


@dataclass(frozen=True, kw_only=True)
class Figures:
    """The figures of one set of rows."""

    rows: int  # each counted as often as its frequency says
    weight: float
    weighted: bool  # by sampling weights. If not, every sum of weights is a number of rows.
    outcome_rate: float | None
    mean_probability: float | None
    mean_score: float | None
    brier: float | None
    log_loss: float | None
    # the mean distance of a band's probability from its outcome rate
    calibration_error: float | None
    auc: float | None
    auc_low: float | None  # its 95% interval
    auc_high: float | None
    gini: float | None
    ks: float | None
    selection_rate: float | None
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    tpr: float | None
    fpr: float | None
    tp: float | None
    fp: float | None
    fn: float | None
    tn: float | None
    # 1 minus the range of the false positive rate across the last group column
    fairness_penalty: float | None
    fair_accuracy: float | None  # (1 - brier) * fairness_penalty
    bands: tuple[Band, ...]  # highest first: calibration and gains
    roc: tuple[tuple[float, float], ...]  # (fpr, tpr), from (0, 0) to (1, 1)
    distribution: tuple[Bar, ...]  # bars without rows are left out
    cutoffs: tuple[Cutoff, ...]

    def alone(self) -> "Figures":
        """Without what a subclass adds."""
        return Figures(**{name: getattr(self, name) for name in Figures.__annotations__})


@dataclass(frozen=True, kw_only=True)
class Group(Figures):
    """The figures of one group, or of a subtotal."""

    group: str
    values: tuple[str, ...]  # one for each group column


@dataclass(frozen=True, kw_only=True)
class Evaluation(Figures):
    """What `evaluate` finds: the figures of all the rows, and in `groups` those of each group."""

    threshold: float | None  # None for a score that is no probability, unless one is given
    by: tuple[str, ...]
    groups: tuple[Group, ...]
    subtotals: tuple[Group, ...]  # over the last of several group columns
    basis: Basis
    remarks: tuple[str, ...]  # to be shown wherever the figures are
    score: str | None = None  # the column that was measured, if it was not a model
    direction: str = "rising"  # or "falling", if a lower value of it makes the outcome likelier
    grades: tuple[GradeTest, ...] = ()  # the best first
    against: Against | None = None

    def to_frame(self, table: _Table = "groups") -> "pd.DataFrame":
        """One of the evaluation's tables, as a pandas frame.

        Args:
            table: `groups` has a row for all the rows, and then one for each subtotal and group.
                `bands`, `cutoffs`, `distribution`, `roc` and `grades` are of all the rows.

        Example:
            >>> model.evaluate(loans).to_frame("roc").columns.tolist()
            ['fpr', 'tpr']
        """
        check_choice("table", table, get_args(_Table))
        if table == "roc":
            return frame({"fpr": fpr, "tpr": tpr} for fpr, tpr in self.roc)
        if table != "groups":
            return frame(map(vars, getattr(self, table)))
        overall = {"group": "all", **vars(self.alone())}
        return frame([overall, *map(vars, (*self.subtotals, *self.groups))])

    def __repr__(self) -> str:
        return display.evaluation_text(self)


def frame(records: Iterable[dict[str, object]]) -> "pd.DataFrame":
    """A row for each record, without its nested tables."""
    return pd.DataFrame(
        [
            {key: cell for key, cell in each.items() if not isinstance(cell, tuple)}
            for each in records
        ]
    )
