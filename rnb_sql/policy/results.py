"""What choosing a policy finds.

A row is bad if it has the outcome or, where the outcome is favourable, if it lacks it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from rnb_sql import display
from rnb_sql.arguments import check_choice
from rnb_sql.evaluation.results import frame

if TYPE_CHECKING:
    import pandas as pd

_Table = Literal["trade_off", "grades"]


@dataclass(frozen=True)
class TradeOff:
    """What one cut-off does, after any override rules."""

    cut_score: float  # the worst score that is approved
    threshold: float  # the same cut-off, as a probability
    approved: float  # a sum of weights
    approval_rate: float
    bad_rate: float | None  # of those approved
    declined_bad_rate: float | None
    profit: float | None  # over all the rows, if a gain and a loss were given
    is_chosen: bool


@dataclass(frozen=True)
class GradeLine:
    """One rating grade. Its probabilities are those of the model's outcome.

    An open end of its scores is None. On a card of whole points, both ends are in the grade.
    """

    grade: str
    min_score: float | None
    max_score: float | None
    max_probability: float
    share: float
    expected_rate: float
    outcome_rate: float | None


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What `Model.policy` chose, and the cut-offs that it could have chosen."""

    outcome: str  # in words, such as "status = late"
    favourable: bool
    higher_is_better: bool  # for the person scored
    rows: int
    weighted: bool
    goal: str | None  # in words. It is None if the cut-off was left as it was.
    chosen: TradeOff | None
    trade_off: tuple[TradeOff, ...]  # the strictest first
    grades: tuple[GradeLine, ...]  # the best first
    remarks: tuple[str, ...]

    def to_frame(self, table: _Table = "trade_off") -> "pd.DataFrame":
        """One of the policy's tables, as a pandas frame.

        Args:
            table: `trade_off` has a row for each cut-off, and `grades` one for each grade.

        Example:
            >>> int(model.policy(loans, approve=0.8).choice.to_frame()["is_chosen"].sum())
            1
        """
        check_choice("table", table, get_args(_Table))
        return frame(map(vars, getattr(self, table)))

    def __repr__(self) -> str:
        return display.policy_text(self)


def rows_in_words(policy: Policy) -> str:
    """What its shares are shares of."""
    return f"{'the weight of ' if policy.weighted else ''}{policy.rows:,} rows"
