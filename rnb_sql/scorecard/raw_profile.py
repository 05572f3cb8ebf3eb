"""What training found in a column that only expressions read, for the check of a feed."""

from typing import Annotated

from msgspec import Meta

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.record import Record, require

Share = Annotated[float, Meta(ge=0, le=1)]


class RawProfile(Record, frozen=True):
    """It holds no value of a text column, whose present rows are all in the unseen bin."""

    binning: Binning
    shares: tuple[Share, ...]  # of the population, in each bin
    highest_shares: tuple[Share, ...]  # the most in any stratum, if the rows had weights
    percentiles: tuple[float, ...]  # as in a feature
    sampled_rows: Annotated[int, Meta(ge=1)]

    def __post_init__(self) -> None:
        require(
            len(self.shares) == len(self.highest_shares) == self.binning.bin_count,
            "the shares do not match the bins",
        )
        require(len(self.percentiles) in (0, 5), "there must be five percentiles")
