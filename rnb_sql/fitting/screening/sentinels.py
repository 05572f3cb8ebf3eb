"""Numbers that stand for something else, such as -9 for "not asked" or 999 for "never"."""

import re
from statistics import median

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Tally
from rnb_sql.scorecard.values import level_text

_MAX_CODES = 5  # at one end
_MIN_ROWS = 5  # of a code
_NEIGHBOURS = 10
_NEAREST = 3  # of the neighbours, whose rows a code's are compared with
_MIN_RUN = 5  # of ordinary values, to tell that they stop short
# A code's rows, over those of the values nearest to it
_RAISED, _HEAVY = 1.5, 5
# The gap before a code, in usual steps between the values next to it
_NEGATIVE_STEPS, _NINES_STEPS, _OTHER_STEPS, _ZERO_STEPS = 2.5, 3, 5, 8
# The same gap, over the range of the other values
_APART, _FAR, _ABSURDLY_FAR = 0.15, 0.5, 1000
_NINES = re.compile(r"9|9+[5-9](0+|\.9+)?|88+|77+")


def sentinels(tally: Tally) -> tuple[str, ...]:
    """The heavy values that lie far from the rest, at either end, as level text."""
    values, counts = tally.values.astype(np.float64), tally.counts[:-1]
    at_top = _outlying(values, counts)
    kept = len(values) - at_top
    at_bottom = _outlying(values[:kept][::-1], counts[:kept][::-1])
    places = [*range(at_bottom), *range(kept, len(values))]
    return tuple(
        str(level_text(tally.values[place].item()))
        for place in places
        if counts[place] >= _MIN_ROWS
    )


def _outlying(values: Floats, counts: Floats) -> int:
    """How many of the last values are codes. The values may rise or fall."""
    for size in range(min(_MAX_CODES, len(values) - 2), 0, -1):
        if _are_codes(values[-size:], counts[-size:], values[:-size], counts[:-size]):
            return size
    return 0


def _are_codes(codes: Floats, code_counts: Floats, rest: Floats, rest_counts: Floats) -> bool:
    if code_counts.max() < _MIN_ROWS:
        return False
    near, near_counts = rest[-_NEIGHBOURS:], rest_counts[-_NEIGHBOURS:]
    gap, spread = abs(codes[0] - rest[-1]), abs(rest[-1] - rest[0])
    step = median(np.abs(np.diff(near)).tolist())
    heaviness = code_counts.max() / max(median(near_counts[-_NEAREST:].tolist()), 1e-9)
    if (codes < 0).all() and (codes == np.round(codes)).all() and rest.min() >= 0:
        # With no gap before it, -1 is a code if a distribution that reached it would have gone on
        # to -2.
        stops_short = (
            len(rest) >= _MIN_RUN
            and len(codes) == 1
            and code_counts[0] ** 2 >= _MIN_ROWS * near_counts[-1]
        )
        if stops_short or (
            gap > _NEGATIVE_STEPS * step and (len(codes) == 1 or len(rest) > _NEIGHBOURS)
        ):
            return True
    if all(_NINES.fullmatch(f"{abs(code):.15g}") for code in codes) and gap >= _NINES_STEPS * step:
        stands_out = heaviness >= _HEAVY or (gap > _APART * spread and heaviness >= _RAISED)
        return bool(gap > _FAR * spread or (len(codes) == 1 and stands_out))
    if len(codes) > 1:
        return False
    if codes[0] == 0 and len(rest) > _NEIGHBOURS:  # as among ages
        return bool(gap > _APART * spread and gap > _ZERO_STEPS * step and heaviness >= _RAISED)
    # Any other value must be further out than a long tail or a short list of round amounts would
    # put it.
    is_far = gap > _FAR * spread and gap > _OTHER_STEPS * step and len(rest) > _NEIGHBOURS
    return bool(gap > _ABSURDLY_FAR * spread or (is_far and heaviness >= _HEAVY))
