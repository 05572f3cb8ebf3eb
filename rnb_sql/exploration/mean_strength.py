"""How much of the deviance each column explains alone: for classes, counts, amounts and times."""

from dataclasses import dataclass, replace

import numpy as np

from rnb_sql.exploration.strength import BEYOND_DOUBT, CHANCE
from rnb_sql.exploration.subjects import Subject
from rnb_sql.exploration.sums import Sums
from rnb_sql.exploration.variation import Variation
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.loading import special
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.review import suspicion
from rnb_sql.fitting.risks import estimate_risks
from rnb_sql.fitting.screening.strength import SUSPECT_SHARE, explained_share
from rnb_sql.fitting.significance import cell_test
from rnb_sql.fitting.weights import sample_counts

# A cut that was put where the outcomes differ uses about this many degrees of freedom, as Friedman
# found for the knots of adaptive splines.
_FREEDOM_OF_A_CUT = 3


@dataclass(frozen=True)
class MeanStrength:
    """Of one column."""

    effects: Floats  # one figure for each bin, by which columns are correlated
    deviance_explained: float | None = None
    unshrunk_deviance_explained: float | None = None
    may_be_chance: bool = False
    suspect: str | None = None


def mean_strength(
    subject: Subject, sums: Sums, variation: Variation, problem: Problem
) -> MeanStrength:
    """`sums` are those of the subject's bins, over all periods."""
    bins, term = int(np.count_nonzero(sums.rows)), subject.term
    if bins < 2:
        nothing = None if subject.kind == "presence" else 0.0
        return MeanStrength(np.zeros(term.size), nothing, nothing)
    explained = variation.explained(sums)
    noise = variation.dispersion * term.design_effect
    predictors = max(len(variation.mean) - 1, 1)
    statistic, freedom = explained / noise, predictors * _freedom(subject, bins)

    # With a degree of freedom for every cell that the bins were chosen from, this errs high.
    p_value = float(special.chdtrc(predictors * max(term.searched - 1, 1), statistic))
    if p_value >= BEYOND_DOUBT and len(term.cells):
        sample = replace(problem.sample, family=problem.sample.marginal_family)
        p_value = cell_test(term.cells, sample.overall_mean, sample).p_value
    # James and Stein's shrinkage leaves what the bins can be expected to explain of new rows.
    shrinkage = max(1 - freedom / statistic, 0.0) if statistic else 0.0
    share = explained / variation.null_deviance
    return MeanStrength(
        _effects(sums, variation),
        deviance_explained=shrinkage**2 * share,
        unshrunk_deviance_explained=share,
        may_be_chance=p_value > CHANCE,
        suspect=None if subject.kind == "presence" else _suspicion(subject, problem),
    )


def _freedom(subject: Subject, bins: int) -> int:
    """What one mean for each bin has learned from the outcomes, beyond the overall mean."""
    searched = subject.term.searched - 1
    if subject.kind == "number":
        cuts = subject.binning.ranges - 1
        return max(min(bins - 1 + (_FREEDOM_OF_A_CUT - 1) * cuts, searched), bins - 1)
    # Values that were grouped by their outcomes count singly.
    binning = subject.binning
    return bins - 1 + min(sum(map(len, binning.groups)) - len(binning.groups), searched - bins + 1)


def _effects(sums: Sums, variation: Variation) -> Floats:
    """On the scale of the link. Classes are reduced to their strongest contrast."""
    means = variation.shrunken_means(sums, observations=1)
    effects = variation.linked(means) - variation.linked(variation.mean)
    effects[-1] = 0  # rare values get no points
    contrast = np.linalg.svd(effects * np.sqrt(sums.weights)[:, None], full_matrices=False).Vh[0]
    return np.asarray(effects @ (contrast if contrast[0] >= 0 else -contrast))


def _suspicion(subject: Subject, problem: Problem) -> str | None:
    term, sample = subject.term, problem.sample
    if problem.spec.outcome == "time":
        (risks,) = estimate_risks([term], sample_counts([term], sample), problem.spec)
        doubt = suspicion(term, risks, sample)
        return doubt[1] if doubt else None
    share = explained_share(term.leave_one_out_bins, sample)
    if share < SUSPECT_SHARE:
        return None
    return f"alone it explains {share:.0%} of how the outcome varies"
