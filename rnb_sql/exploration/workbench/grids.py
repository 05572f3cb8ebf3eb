"""A column's fine bins, which the page joins into the bins that a spec asks for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from rnb_sql.exploration.subjects import RARE_LABEL, Subject, common_values
from rnb_sql.fitting.binning.choosing import as_cuts, category_binning
from rnb_sql.fitting.binning.cuts import round_starts
from rnb_sql.fitting.binning.tally import Ints, summed
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import choice_for
from rnb_sql.scorecard.binning import MISSING_LABEL, Binning
from rnb_sql.scorecard.spec import MIN_PEOPLE

_MAX_VALUES = 200  # of a category that can be grouped on the page
_MAX_TEXT = 200  # characters in a value

# A fixed column can only be kept or dropped. Its fine bins are the fit's own.
Editing = Literal["cuts", "groups", "fixed"]


@dataclass(frozen=True)
class Grid:
    """The fine bins of one column. The fit's own bins are unions of them."""

    editing: Editing
    binning: Binning
    labels: list[str]
    min_people: int = MIN_PEOPLE  # who hold each value that it lists, unless the spec names it


def grid_of(subject: Subject, problem: Problem, ranges: int) -> Grid:
    """A number gets about so many `ranges`, and a category a bin for each common value."""
    column, binning = subject.column, subject.binning
    assert column, "the column's values must stay unseen"
    min_people = max(column.min_people, MIN_PEOPLE)
    if binning.cuts is not None:
        cuts = _fine_cuts(column, binning, problem.sample.people, ranges, min_people)
        fine = replace(binning, cuts=cuts)
        return Grid("cuts", fine, fine.labels())

    is_category = binning.column in _categories(problem)
    shown = common_values(column) | _named_by_spec(column, problem) if is_category else set()
    values = [text for text in binning.bin_of_value() if text in shown and text != MISSING_LABEL]
    is_editable = (
        is_category
        and len(values) <= _MAX_VALUES
        and all(len(text) <= _MAX_TEXT for text in values)
        and MISSING_LABEL not in column.tally.texts  # a spec cannot tell it from a missing value
    )
    if not is_editable:
        return Grid(
            "fixed", binning, [text[:_MAX_TEXT] for text in subject.labels], column.min_people
        )
    fine = Binning(binning.column, binning.column_type, groups=tuple((text,) for text in values))
    return Grid("groups", fine, [*values, MISSING_LABEL, RARE_LABEL], min_people)


def _categories(problem: Problem) -> set[str]:
    """A number that holds nothing but special codes has no cuts, and yet is no category."""
    assert problem.candidates, "the problem was prepared on an earlier model's bins"
    return problem.candidates.categories


def _named_by_spec(column: Column, problem: Problem) -> set[str]:
    """A fit gives these values a level however few hold them, and the spec shows them anyway."""
    nothing_listed = np.zeros(len(column.tally.values), dtype=bool)
    named = category_binning(choice_for(column, problem.spec), column.tally, nothing_listed)
    return set(named.bin_of_value())


def _fine_cuts(
    column: Column, binning: Binning, sample: Sample, ranges: int, min_people: int
) -> tuple[float, ...]:
    """The fit's cuts, and round ones between them wherever each side keeps enough people."""
    own_cuts, tally = binning.cuts or (), column.tally
    is_ordinary = tally.bins(binning)[:-1] < binning.ranges
    if not is_ordinary.any():
        return own_cuts
    values, shares = tally.values[is_ordinary].astype(np.float64), tally.shares[:-1][is_ordinary]
    _, even_cuts = round_starts(values, shares, ranges)
    cuts = tuple(sorted({*own_cuts, *as_cuts(even_cuts, binning.column_type)}))
    people = _some_people(
        column.bins(replace(binning, cuts=cuts)), len(cuts) + 1, sample, min_people
    )

    def has_enough(first: int, last: int) -> bool:
        return len(set().union(*people[first : last + 1])) >= min_people

    own_places = [place for place, cut in enumerate(cuts) if cut in own_cuts]
    kept, start = [], 0
    for place, cut in enumerate(cuts):
        end = next((own for own in own_places if own > place), len(cuts))
        if place in own_places or (has_enough(start, place) and has_enough(place + 1, end)):
            kept.append(cut)
            start = place + 1
    return tuple(kept)


def _some_people(bins: Ints, ranges: int, sample: Sample, at_most: int) -> list[set[int]]:
    """A number for each of a few people in each range.

    The sample's people are some of the table's, so counting these errs on the safe side.
    """
    if sample.ids is None:
        sizes = np.minimum(summed(bins, sample.frequencies, ranges)[:ranges], at_most).astype(int)
        return [set(range(end - size, end)) for size, end in zip(sizes, np.cumsum(sizes))]
    return [set(np.unique(sample.ids[bins == place])[:at_most].tolist()) for place in range(ranges)]
