"""Values that have gone missing, or have been replaced by a default."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rnb_sql.data.feed.finding import MATERIAL, MIN_ROWS, MOSTLY, Mismatch
from rnb_sql.data.feed.limit import ANY_COUNT, Limit
from rnb_sql.data.feed.out_of_range import may_be_latest_period
from rnb_sql.data.feed.scan import Counts
from rnb_sql.data.feed.usual import SURE, Usual
from rnb_sql.scorecard.values import number_text

_ORDINARY_ODDS_RATIO = 3.0  # by which a share may grow as the population shifts
_ORDINARY_GROWTH = 0.03  # of the rows, besides, which matters for a share near 0
_DEFAULT_GROWTH = 0.2  # the least that counts for a value such as 0, which may well be real
# A state that was common in training comes in runs, as one office or one day fills the table.
_RUN_ROWS = 1_000  # times the state's share in training
_LONGEST_RUN = 120
_COLLAPSED_ROWS = 50  # fewer may share a value because the table is sorted


def surge_limit(usual: Usual, bin_index: int) -> Limit:
    """The bin surely holds more rows than an ordinary shift would bring."""
    share = usual.highest_shares[bin_index]
    ordinary = _ORDINARY_ODDS_RATIO * share / (1 + (_ORDINARY_ODDS_RATIO - 1) * share)
    return Limit(min_rows=MIN_ROWS, chance_share=ordinary + _ORDINARY_GROWTH * (1 - ordinary))


def missing_stop_limits(usual: Usual) -> list[Limit]:
    """A surge stops a run if it moves the scores materially, or else loses most of the values."""
    bin_index = usual.binning.missing_bin
    material = _harmful(usual, bin_index, surge_limit(usual, bin_index))
    share = usual.highest_shares[bin_index]
    with_value = 1 - share - usual.unseen
    share_if_half_lost = share + MOSTLY * (1 - share)
    if with_value <= 0 or share_if_half_lost >= material.min_share:
        return [material]
    return [
        material,
        replace(material, min_rows=MIN_ROWS / with_value, min_share=share_if_half_lost),
    ]


def default_stop_limit(usual: Usual, bin_index: int) -> Limit:
    """A date that stands for none stops a run, whatever it does to the scores."""
    limit = _default_limit(usual, bin_index)
    return limit if usual.is_date else _harmful(usual, bin_index, limit)


def missing_values(counts: Counts) -> Mismatch | None:
    """A stop or a note for a surge, and a note for any missing value if training had none."""
    usual, missing, rows = counts.usual, counts.missing, counts.rows
    if not missing:
        return None
    bin_index = usual.binning.missing_bin
    has_surged = surge_limit(usual, bin_index).is_passed(usual, missing, rows)
    if usual.binning.has_missing and not has_surged:
        return None
    is_severe = any(limit.is_passed(usual, missing, rows) for limit in missing_stop_limits(usual))
    in_training = f"{usual.shares[bin_index]:.1%}" if usual.binning.has_missing else "none"
    description = (
        f"{usual.column} is missing in {missing:,} of {rows:,} rows, "
        f"against {in_training} in training."
    )
    return Mismatch(usual.column, description, is_severe)


def default_values(counts: Counts) -> Iterator[Mismatch]:
    """A surge of 0, of a special code, of 'unknown', or of a date that stands for none."""
    usual, rows = counts.usual, counts.rows
    hint = ", as a spreadsheet's serial number may be read," if usual.is_date else ""
    for default, count in counts.defaults.items():
        if count and _default_limit(usual, default.bin_index).is_passed(usual, count, rows):
            description = (
                f"{usual.column} is {default.words}{hint} in {count:,} of {rows:,} rows, "
                f"against at most {usual.shares[default.bin_index]:.1%} in training."
            )
            is_severe = default_stop_limit(usual, default.bin_index).is_passed(usual, count, rows)
            yield Mismatch(usual.column, description, is_severe)


def collapsed_column(columns: Sequence[Counts]) -> list[Mismatch]:
    """The one column that has a single value, where it used to vary.

    If several have, the rows share a circumstance: the rates and indices of one month, say. A
    category or a flag gets only a note, since a batch may be one segment, and so does a year.
    A raw column and those derived from it count as one.
    """
    collapsed = [counts for counts in columns if _has_collapsed(counts)]
    sources = [counts.usual.raw_columns for counts in collapsed]
    if len(collapsed) > 1 and not frozenset.intersection(*sources):
        return []
    return list(map(_collapse, collapsed))


def _collapse(counts: Counts) -> Mismatch:
    usual, bin_index = counts.usual, _single_bin(counts)
    if usual.is_number:
        value = number_text(counts.single_value or 0)
    else:
        value = repr(usual.binning.labels()[bin_index])
    description = (
        f"{usual.column} is {value} in all {counts.present:,} rows that have a value, "
        f"against at most {usual.shares[bin_index]:.1%} in training."
    )
    if not usual.is_number or may_be_latest_period(usual, counts.single_value or 0.0):
        return Mismatch(usual.column, description, False)
    distinct = len(set(usual.percentiles)) or usual.binning.ranges - 1
    used_to_vary = distinct >= 2 if counts.single_value == 0 else distinct >= 4
    limit = _harmful(usual, bin_index, Limit(certainty=ANY_COUNT))
    is_material = limit.is_passed(usual, counts.present, counts.rows)
    return Mismatch(usual.column, description, used_to_vary and is_material)


def _single_bin(counts: Counts) -> int:
    value = counts.single_value or 0
    return counts.usual.bin_of(value) if counts.usual.is_number else int(value)


def _has_collapsed(counts: Counts) -> bool:
    if counts.single_value is None or counts.present < _COLLAPSED_ROWS:
        return False
    usual = counts.usual
    if usual.is_date or usual.binning.words:
        return False
    share_present = 1 - usual.shares[usual.binning.missing_bin]
    share = usual.highest_shares[_single_bin(counts)] / (share_present or 1)
    return share < 1 and usual.surprise(counts.present, counts.present, share) > SURE


def _default_limit(usual: Usual, bin_index: int) -> Limit:
    grown_share = usual.highest_shares[bin_index] + _DEFAULT_GROWTH
    return replace(surge_limit(usual, bin_index), min_count=MIN_ROWS, min_share=grown_share)


def _harmful(usual: Usual, bin_index: int, limit: Limit) -> Limit:
    """The limit, with more rows in the bin than a run would put there, and a material effect."""
    highest = usual.highest_shares[bin_index]
    return replace(
        limit,
        min_share=max(limit.min_share, _material_share(usual, bin_index)),
        usual_share=highest,
        run=min(_RUN_ROWS * highest, _LONGEST_RUN),
    )


def _material_share(usual: Usual, bin_index: int) -> float:
    """The share of rows in the bin at which scores move materially. Above 1, they never do."""
    share, change = usual.shares[bin_index], usual.mean_score_change(bin_index)
    if share >= 1 or not change:
        return math.inf
    return share + (1 - share) * MATERIAL / change
