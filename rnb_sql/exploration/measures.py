"""What exploring needs from each family of outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from rnb_sql.exploration.results import Bin, ColumnFigures, Exploration, MeanBin, Stability
from rnb_sql.exploration.stability import Comparisons
from rnb_sql.exploration.subjects import Subject
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.scorecard.binning import Binning


@dataclass(frozen=True)
class Measured:
    """One column over all the rows."""

    bins: tuple[Bin | MeanBin, ...]  # those that have rows
    weights: Floats  # of the rows in each bin
    effects: Floats  # one figure for each bin, by which columns are correlated
    merit: float | None  # by which columns are ranked
    may_be_chance: bool
    suspect: str | None
    figures: Mapping[str, Any]  # the fields of the result that depend on the family


class Measures(Protocol):
    """The sums of every bin in each period, and the figures that a family makes of them."""

    periods: list[str]  # in time order
    column_figures: type[ColumnFigures]

    def left_out(self) -> dict[str, str]:
        """Why a fit leaves out each column that it does."""

    def measured(self, subjects: Sequence[Subject]) -> list[Measured]:
        """Each of the columns, alone."""

    def stability(
        self, subject: Subject, binning: Binning, labels: Sequence[str], comparisons: Comparisons
    ) -> Stability | None:
        """Of the column in these bins, unless its rows are all in one."""

    def exploration(self, **shared: Any) -> Exploration:
        """The result, from the fields that are the same for every family."""
