"""How often a fit may read a table's features, since warehouses bill by the scan.

| Step | Scans |
|---|---|
| The sample | One, and another if the first is lumpy or reveals a key that repeats |
| The values of the discrete columns | One for each hundred of them |
| The levels' counts, and Newton steps | What is left, which is at least two |
"""

import math
from dataclasses import dataclass

MAX_DRAWS = 2
COLUMNS_PER_SCAN = 100  # whose values are counted by one query
# These read no feature: the outcome's values, the check of the rows, the classes' totals, and the
# ids' totals. A count or an amount checks its values in place of listing them.
MAX_OUTCOME_SCANS = 4
_MIN_PASSES = 2


def max_feature_scans(columns: int) -> int:
    """For a fit with this many candidate columns."""
    return MAX_DRAWS + max(math.ceil(columns / COLUMNS_PER_SCAN), 1) + _MIN_PASSES


@dataclass
class ScanBudget:
    """The scans of the features that one fit has left."""

    left: int

    def spend(self) -> None:
        """Count one scan."""
        self.left -= 1
