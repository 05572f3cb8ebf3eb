"""How well each column tells the classes apart alone.

The information value and the AUC come from the fit's shrunken shares of each class in each bin.
Those are what to expect of new rows, so many levels earn a column nothing by themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as with_changes

import numpy as np
from msgspec.structs import replace

from rnb_sql.exploration.subjects import Subject
from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.fitting.loading import special
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.review import auc_of, suspicion
from rnb_sql.fitting.risks import Risks, estimate_risks
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.significance import CellTest, cell_test
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.binning import Binning

CHANCE = 0.01  # a larger p-value may be chance
BEYOND_DOUBT = 1e-6


@dataclass(frozen=True)
class Strength:
    """Of one column."""

    evidence: Floats  # the weight of evidence of each bin
    information_value: float | None = None
    unshrunk_information_value: float | None = None
    auc: float | None = None
    may_be_chance: bool = False
    suspect: str | None = None


def strengths(
    subjects: Sequence[Subject], counts: Sequence[Floats], problem: Problem
) -> dict[str, Strength]:
    """`counts` are the observations of negatives and of positives in each bin of each subject."""
    terms, places = zip(*map(_as_measured, subjects))
    moved = [np.zeros((term.size, 2)) for term in terms]
    for by_place, own_places, by_bin in zip(moved, places, counts):
        np.add.at(by_place, own_places, by_bin)
    # A rule for missing values says how to score them, and not what they show.
    risks = estimate_risks(terms, moved, replace(problem.spec, missing="level", columns={}))
    return {
        subject.name: _strength(
            subject, its_risks, its_risks.log_relative_risk[own_places], problem.sample
        )
        for subject, its_risks, own_places in zip(subjects, risks, places)
    }


def _as_measured(subject: Subject) -> tuple[Term, Ints]:
    """The term to estimate, and the place in it of each of the subject's bins."""
    bins = np.arange(subject.term.size)
    if subject.kind != "presence":
        # A level to which a fit gives no points, as a proxy, is still part of the column.
        return with_changes(subject.term, proxy_bins=()), bins
    # Any text is in the bin of unseen values, which gives no evidence, so it moves to a range.
    one_range = Binning(subject.name, "number", ())
    places = np.where(bins == subject.binning.missing_bin, one_range.missing_bin, 0)
    return with_changes(subject.term, binnings=(one_range,)), places


def _strength(subject: Subject, risks: Risks, evidence: Floats, sample: Sample) -> Strength:
    if subject.kind == "presence" and np.count_nonzero(risks.rows) < 2:
        return Strength(evidence)
    differences = risks.p_given_positive - risks.p_given_negative
    information_value, auc = float(differences @ risks.log_relative_risk), _expected_auc(risks)
    test = _test(subject.term, risks, sample)
    may_be_chance = test.p_value > CHANCE
    # Most of a large table's rows had no say in the cuts, and so are a fair check of them.
    if may_be_chance and subject.kind == "number" and sample.is_whole and information_value > 0:
        kept = min(_beyond_chance(test, subject.term, risks) / information_value, 1.0)
        # For a weak column, the AUC's lead over a coin goes as the root of the information value.
        information_value, auc = kept * information_value, 0.5 + kept**0.5 * (auc - 0.5)
    doubt = subject.kind != "presence" and suspicion(subject.term, risks, sample)
    return Strength(
        evidence,
        information_value,
        _unshrunk_information_value(risks.counts),
        auc,
        may_be_chance,
        suspect=doubt[1] if doubt else None,
    )


def _beyond_chance(test: CellTest, term: Term, risks: Risks) -> float:
    """The information value of the tested cells, under James and Stein's shrinkage.

    Cuts are put where the outcomes differ, so they find something even in noise. These cells were
    chosen without the outcome.
    """
    if test.statistic <= test.freedom:
        return 0.0
    shrinkage = 1 - test.freedom / test.statistic
    class_sizes = risks.counts.sum(axis=0) / term.design_effect
    return float(shrinkage**2 * test.statistic * (1 / class_sizes).sum())


def plain_evidence(counts: Floats) -> Floats:
    """Each bin's unshrunken weight of evidence, with a half added to both counts where one is 0."""
    padded = counts + 0.5 * (counts == 0).any(axis=1, keepdims=True)
    negatives, positives = (padded / counts.sum(axis=0)).T
    return np.asarray(np.log(positives / negatives))


def _unshrunk_information_value(counts: Floats) -> float:
    negatives, positives = (counts / counts.sum(axis=0)).T
    return float((positives - negatives) @ plain_evidence(counts))


def _expected_auc(risks: Risks) -> float:
    """Rare values have no share of their own. They are the rest of each class, with no evidence."""
    negatives, positives = (
        np.append(shares, max(1 - shares.sum(), 0))
        for shares in (risks.p_given_negative, risks.p_given_positive)
    )
    return auc_of(np.append(risks.log_relative_risk, 0), negatives, positives)


def _test(term: Term, risks: Risks, sample: Sample) -> CellTest:
    """Of whether the outcome rate is the same throughout the column."""
    counts = risks.counts[risks.rows > 0] / term.design_effect
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    pearson = float(((counts - expected) ** 2 / expected).sum())
    # With a degree of freedom for every cell that the bins were chosen from, this errs high.
    freedom = max(term.searched - 1, 1)
    cautious = CellTest(freedom, pearson, float(special.chdtrc(freedom, pearson)))
    if cautious.p_value < BEYOND_DOUBT or not len(term.cells):
        return cautious
    return cell_test(term.cells, sample.overall_mean, sample)
