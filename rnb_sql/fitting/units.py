"""The units in which a count or an amount is fitted.

Priors, tolerances and step limits suit numbers near 1, so a fit divides by typical values.
"""

from dataclasses import dataclass, replace

import numpy as np

from rnb_sql.data.outcome import Labelled
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.sql.dialect import fill


@dataclass(frozen=True)
class Units:
    rate: float = 1.0  # of the outcome, for one unit of exposure
    exposure: float = 1.0

    @classmethod
    def of(cls, rates: Floats, exposures: Floats, weights: Floats, is_signed: bool) -> "Units":
        """The means, or for an outcome that can be negative its standard deviation."""
        mean = np.average(rates, weights=weights * exposures)
        spread = np.sqrt(np.average((rates - mean) ** 2, weights=weights * exposures))
        typical = (spread if is_signed else mean, np.average(exposures, weights=weights))
        return cls(*(float(f"{value:.2g}") for value in typical))

    @property
    def total(self) -> float:
        """Of the outcome itself."""
        return self.rate * self.exposure

    def applied_to(self, rows: Labelled) -> Labelled:
        """The rows, with their outcome and exposure in these units."""
        if rows.outcome.distribution is None:
            return rows
        literal = rows.table.dialect.literal
        return replace(
            rows,
            y=fill("({} / {})", rows.y, literal(self.total)),
            exposure=rows.exposure and fill("({} / {})", rows.exposure, literal(self.exposure)),
        )
