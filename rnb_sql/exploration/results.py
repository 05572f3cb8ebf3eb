"""What exploring a table finds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from rnb_sql import display
from rnb_sql.arguments import check_choice
from rnb_sql.drift.query import Status
from rnb_sql.errors import RnbError, did_you_mean
from rnb_sql.evaluation.results import frame
from rnb_sql.scorecard.spec import OutcomeKind

if TYPE_CHECKING:
    import pandas as pd

Order = Literal["kept", "changed", "reversed"]  # from best to worst
# A column of the last kind, such as a key or a date, is read only as present or missing.
Kind = Literal["number", "category", "presence"]
_Table = Literal["columns", "bins", "correlations", "periods", "period_bins"]
MAX_INFLATION = 1000.0  # a copy's variance inflation would be infinite


@dataclass(frozen=True)
class Bin:
    """One of a column's bins, over all rows or in one period."""

    label: str
    rows: int  # each counted as often as its frequency says
    positives: float  # under the rows' weights, like all that follows
    negatives: float
    share: float
    outcome_rate: float | None
    weight_of_evidence: float | None  # above 0 where the outcome is likelier than on average


@dataclass(frozen=True)
class MeanBin:
    """A bin of a column, where the outcome has classes, or is a count, an amount or a time."""

    label: str
    rows: int  # each counted as often as its frequency says
    share: float  # under the rows' weights, like all that follows
    exposure: float  # the rows' weight, times any exposure or periods at risk
    mean: float | None  # for one unit of exposure. Of a time to event, it is the hazard.
    class_shares: dict[str, float] | None


@dataclass(frozen=True)
class Correlation:
    """Pearson's correlation with another column, of the two weights of evidence."""

    name: str
    correlation: float


@dataclass(frozen=True)
class ColumnPeriod:
    """A column in one period, against the other periods."""

    period: str
    psi: float
    chance_psi: float  # what chance alone could give on so few rows
    shares: Status
    order: Order | None  # None where there are too few positives or negatives to tell
    bins: tuple[Bin | MeanBin, ...]


@dataclass(frozen=True)
class Stability:
    """Whether a column's bins keep their shares and their order of risk, at the worst."""

    shares: Status
    psi: float
    shares_period: str  # where that PSI was found
    order: Order | None
    order_period: str | None  # where the order most clearly differs, if it does
    periods: tuple[ColumnPeriod, ...]
    later_half: ColumnPeriod | None  # against the earlier half, if there are four periods or more


@dataclass(frozen=True)
class ColumnFigures:
    """What one column says about the outcome. A figure that makes no sense for it is None."""

    name: str
    kind: Kind
    information_value: float | None
    # By the textbook's formula on the same bins, as other tools give it. Chance adds to this one.
    unshrunk_information_value: float | None
    auc: float | None
    may_be_chance: bool  # whether noise could well show as much
    missing: float
    variance_inflation: float | None
    correlated: tuple[Correlation, ...]  # the strongest first
    left_out: str | None  # why a fit would leave it out
    suspect: str | None  # why it may be a leak, though a fit would use it
    stability: Stability | None
    bins: tuple[Bin | MeanBin, ...]


@dataclass(frozen=True)
class MeanFigures(ColumnFigures):
    """For any outcome but yes or no. It has no information value or AUC."""

    deviance_explained: float | None  # as a share, by the column alone, as expected on new rows
    unshrunk_deviance_explained: float | None  # on these rows. Chance adds to this one.


@dataclass(frozen=True)
class PeriodSize:
    """The rows of one period."""

    period: str
    rows: int
    outcome_rate: float | None  # as in `Exploration`


@dataclass(frozen=True)
class MeanPeriodSize(PeriodSize):
    """For any outcome but yes or no."""

    class_shares: dict[str, float] | None


@dataclass(frozen=True)
class Exploration:
    """What `explore` finds. `exploration["age"]` is the entry of `columns` with that name.

    Attributes:
        source: The name of the data.
        outcome: What is predicted, such as `bad = 1`.
        rows: How many rows have an outcome.
        outcome_rate: The share of them that are positive. For a count or an amount it is the mean,
            for a time to event the hazard, and for classes None.
        sampled_rows: On a large table, the size of the sample that gave the cuts, the correlations
            and the variance inflation. It is None if all rows were used.
        columns: Each column's figures and bins, the strongest first.
        periods: The rows and the outcome rate of each period, in time order.
        notes: What a fit would remark on, such as a number that it reads as a code.
    """

    source: str
    outcome: str
    rows: int
    outcome_rate: float | None
    sampled_rows: int | None
    columns: tuple[ColumnFigures, ...]
    periods: tuple[PeriodSize, ...]
    notes: tuple[str, ...]

    def __getitem__(self, name: str) -> ColumnFigures:
        by_name = {column.name: column for column in self.columns}
        if name not in by_name:
            raise RnbError(f"No column {name!r} was explored. {did_you_mean(str(name), by_name)}")
        return by_name[name]

    def to_frame(self, table: _Table = "columns") -> "pd.DataFrame":
        """One of the tables as a pandas frame.

        Args:
            table: `columns` has a row for each column, `bins` for each of its bins, and
                `correlations` for each column that it is most correlated with. With a period,
                `periods` has a row for each column in each period, and `period_bins` for each bin.

        Example:
            >>> columns = rnb_sql.explore(loans, "bad", id="id").to_frame()
            >>> list(columns["name"])
            ['income', 'home', 'sex']
        """
        check_choice("table", table, get_args(_Table))
        if table == "columns":
            return frame(map(_flat, self.columns))
        if table == "bins":
            return frame(
                {"name": column.name, **_bin_cells(each)}
                for column in self.columns
                for each in column.bins
            )
        if table == "correlations":
            return frame(
                {"name": column.name, "other": each.name, "correlation": each.correlation}
                for column in self.columns
                for each in column.correlated
            )
        periods = [
            (column.name, period)
            for column in self.columns
            if column.stability
            for period in column.stability.periods
        ]
        if table == "periods":
            return frame({"name": name, **vars(period)} for name, period in periods)
        return frame(
            {"name": name, "period": period.period, **_bin_cells(each)}
            for name, period in periods
            for each in period.bins
        )

    def __str__(self) -> str:
        return display.exploration_text(self)

    __repr__ = __str__


@dataclass(frozen=True, repr=False)
class MeanExploration(Exploration):
    """What `explore` finds for any outcome but yes or no. Its columns are `MeanFigures`."""

    kind: OutcomeKind
    class_shares: dict[str, float] | None


def _bin_cells(one_bin: Bin | MeanBin) -> dict[str, object]:
    """With each class's share as a cell of its own."""
    cells = dict(vars(one_bin))
    shares = cells.pop("class_shares", None) or {}
    return cells | {f"share_{name}": share for name, share in shares.items()}


def _flat(column: ColumnFigures) -> dict[str, object]:
    """With its closest correlation and any stability as plain cells."""
    closest = column.correlated[0] if column.correlated else None
    cells = {
        **vars(column),
        "most_correlated": closest and closest.name,
        "correlation": closest and closest.correlation,
        **(vars(column.stability) if column.stability else {}),
    }
    return {key: cell for key, cell in cells.items() if key not in ("stability", "later_half")}
