"""Adjust each level's relative mean for the other features.

Part-timers earn little and many are young, so one-way means blame their age for it, and no single
weight on age can take that back. So a level's outcomes are compared with what a first model expects
of its rows, and its effect is moved by as much of the difference as is credible. Actuaries call
this the adjusted pure premium method.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.family import Tweedie
from rnb_sql.fitting.passes import Residuals
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.spec import Spec

# The prior is centred on this share of the first model's effects, which have seen the same noise.
_PRIOR_CENTRE = 0.7
_PRIOR_VARIANCES = np.geomspace(1e-7, 10, 50)
_LARGEST_STEP = 2.0


def is_adjusted(spec: Spec) -> bool:
    """Per-bin frees every level anyway, and the other recipes are one-way by definition."""
    is_yes_or_no = spec.outcome in ("binary", "time")
    return not is_yes_or_no and spec.method == "relaxed" and not spec.plain


def adjusted_sums(
    terms: Sequence[Term], counts: Sequence[Floats], first: Residuals
) -> list[Floats]:
    """For each of the first model's effects: every bin's exposure, and its adjusted total."""
    family = terms[0].family
    has_log_link = not isinstance(family, Tweedie) or family.has_log_link
    # The classes all move at once, and what one gains the others lose.
    step_share = family.freedom / family.predictors
    adjusted = []
    for term, sums, effect, gradient, information in zip(
        cycle(terms), cycle(counts), first.predictor.effects, first.by_bin, first.information
    ):
        step = _step(effect, gradient / term.design_effect, information / term.design_effect)
        moved = effect + np.clip(step_share * step, -_LARGEST_STEP, _LARGEST_STEP)
        # Without the last digits, which depend on the order in which an engine added the rows
        moved = np.round(moved, 8)
        exposure = family.sizes(sums)
        adjusted.append(
            np.column_stack([exposure, exposure * (np.exp(moved) if has_log_link else moved)])
        )
    return adjusted


def _step(effect: Floats, gradient: Floats, information: Floats) -> Floats:
    """A Newton step on each bin's effect, under a normal prior whose variance the bins choose."""
    from_centre = (1 - _PRIOR_CENTRE) * effect
    is_filled = information > 1e-9
    # Each bin's own estimate lies this far from the centre, with a sampling variance of `noise`.
    noise = 1 / information[is_filled]
    distances = from_centre[is_filled] + gradient[is_filled] * noise
    spreads = _PRIOR_VARIANCES[:, None] + noise
    deviances = (np.log(spreads) + distances**2 / spreads).sum(axis=1)
    variance = _PRIOR_VARIANCES[np.round(deviances, 6).argmin()]
    return np.asarray((gradient - from_centre / variance) / (information + 1 / variance))
