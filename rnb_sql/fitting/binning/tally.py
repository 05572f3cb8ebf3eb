"""A column's distinct values, with the sums of the outcome at each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.values import ColumnType, as_single, level_text, parse_number

if TYPE_CHECKING:
    from rnb_sql.fitting.family import Family

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Tally:
    """`values` are sorted numbers or text.

    The family's sums are in observations, with one more entry for missing.
    """

    values: NDArray[Any]
    sums: Floats
    family: "Family"
    # The row weight of one observation in each of the sums, since the sample may favour a class
    weight_per_count: Floats

    def __post_init__(self) -> None:
        # A number may have an entry for each row, and numpy is slow along a short last axis.
        object.__setattr__(self, "sums", np.asfortranarray(self.sums))

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype != object

    @cached_property
    def counts(self) -> Floats:
        return self.family.sizes(self.sums)

    @cached_property
    def shares(self) -> Floats:
        """Of the population."""
        rows = self.family.sizes(self.sums * self.weight_per_count)
        return rows / float(rows.sum())

    @cached_property
    def texts(self) -> list[str]:
        return [str(level_text(value)) for value in self.values.tolist()]

    def deflated(self, design_effect: float) -> "Tally":
        """In independent observations."""
        if design_effect == 1:
            return self
        return replace(self, sums=self.sums / design_effect)

    def regrouped(self, values: NDArray[Any], places: Ints) -> "Tally":
        """The counts after moving each entry, missing included, to its place among new values."""
        return replace(self, values=values, sums=summed_rows(places, self.sums, len(values) + 1))

    def bins(self, binning: Binning) -> Ints:
        """The bin of each entry.

        It mirrors the level rule for the sample, and fitting checks the two agree.
        """
        if binning.cuts is None:
            bins = np.array(binning.bins_of_texts(self.texts), dtype=np.int32)
        else:
            bins = np.searchsorted(np.array(binning.bounds), self.values, side="right").astype(
                np.int32
            )
            for text, bin_index in binning.bin_of_value().items():
                bins[self.matches(text, binning.column_type)] = bin_index
        return np.append(bins, np.int32(binning.bin_of_missing))

    def matches(self, code: str, column_type: ColumnType) -> NDArray[np.bool_]:
        """Which of the numbers are this special code."""
        number = float(parse_number(code) or 0)
        return np.isin(self.values, [number, as_single(number, surely=column_type == "single")])


def summed(places: Ints, amounts: Floats, length: int) -> Floats:
    """The total of the amounts at each place, for at least `length` places."""
    return np.bincount(places, amounts, length).astype(np.float64, copy=False)


def summed_rows(places: Ints, sums: Floats, length: int) -> Floats:
    """Like `summed`, for each column of a matrix."""
    return np.column_stack([summed(places, column, length) for column in sums.T])
