"""A narrow copy of a source, with each row's bins in place of its features.

Finding the bins is nearly all that scoring costs, so a command that scores the same rows many times
finds them once. `scoring/copying.py` makes the copies, and `Source.on_copy` reads one.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from msgspec.structs import replace

from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.look_alikes import look_alikes
from rnb_sql.scorecard.values import as_single, parse_code
from rnb_sql.sql.dialect import Sql


@dataclass(frozen=True)
class BinColumn:
    """A column of the copy, which holds each row's bin in `binning`."""

    name: str
    binning: Binning

    def bins_in(self, coarser: Binning) -> list[int]:
        """For each value of the column, its bin in a binning of the same kind."""
        ranges = []
        if coarser.cuts is not None:
            ranges = [0, *(bisect_right(coarser.cuts, cut) for cut in self.binning.cuts or ())]
        bin_of_value = coarser.bin_of_value()
        groups = [bin_of_value[group[0]] for group in self.binning.groups]
        return [*ranges, *groups, coarser.bin_of_missing, coarser.unseen_bin]


@dataclass(frozen=True)
class BinCopy:
    """A copy's `relation`, which has the rows of the `original` one."""

    original: Sql
    # The original's, which said whether a binning's column was a raw or a derived one
    renamed: Mapping[str, str]
    relation: Sql
    unbinned: Collection[str]  # the original's columns that it has as they are
    binned: Mapping[Binning, BinColumn]  # by `_kind`

    def column_for(self, binning: Binning) -> BinColumn | None:
        """The column that tells a row's bin in this binning, if there is one."""
        column = self.binned.get(_kind(binning))
        if column and set(binning.cuts or ()).issubset(column.binning.cuts or ()):
            return column
        return None


@dataclass
class BinCopies:
    """Those that one command has made. They are deleted when `stack` closes."""

    stack: ExitStack = field(default_factory=ExitStack)
    made: list[BinCopy] = field(default_factory=list)


def finest(binnings: Iterable[Binning]) -> dict[Binning, Binning]:
    """For each `_kind` among the binnings, one whose bins each lie within a bin of all of them."""
    cuts: dict[Binning, set[float]] = {}
    for binning in binnings:
        cuts.setdefault(_kind(binning), set()).update(binning.cuts or ())
    return {
        kind: kind if kind.cuts is None else replace(kind, cuts=tuple(sorted(its_cuts)))
        for kind, its_cuts in cuts.items()
    }


def _kind(binning: Binning) -> Binning:
    """The binning without what may differ among binnings that share a column of the copy.

    That is their cuts and, if they list the same few values, how those are grouped.
    """
    kind = replace(binning, cuts=None if binning.cuts is None else (), has_missing=False)
    if binning.has_many_values or _depends_on_order(binning):
        return kind
    groups = tuple((value,) for value in sorted(binning.bin_of_value()))
    return replace(kind, groups=groups, missing_group=None, ordered_groups=0)


def _depends_on_order(binning: Binning) -> bool:
    """Whether one cell could match two of the values, so that their order decides its bin.

    They may be one number, at least in 32 bits, or one text once it is tidied.
    """
    values = binning.bin_of_value()
    codes = [code for code in map(parse_code, values) if code is not None]
    singles = [as_single(code, surely=True) for code in codes]
    spellings = [spelling for value in values for spelling in set(look_alikes(value))]
    return len(set(singles)) < len(singles) or len(set(spellings)) < len(spellings)
