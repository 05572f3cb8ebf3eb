"""Conditional probabilities and log relative risks, computed in SQL from the counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rnb_sql.engines.warm import WarmEngine
from rnb_sql.fitting.binning.merging import Cells, monotone_runs
from rnb_sql.fitting.binning.shrinkage import prior_rows
from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.fitting.family import BINOMIAL, Family, Tweedie
from rnb_sql.fitting.missing import joined_bins, pooled
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.spec import Spec
from rnb_sql.sql.templates import render


@dataclass(frozen=True)
class Risks:
    """For each bin of one term, and with classes for one of them."""

    counts: Floats  # the family's sums, such as the observations of negatives and of positives
    silent: np.ndarray  # bins that give no evidence
    p_given_positive: Floats
    p_given_negative: Floats
    log_relative_risk: Floats
    optimism: float  # how many parameters' worth the risks have learned from the outcomes
    family: Family
    is_adjusted: bool = False  # for the other features

    @property
    def rows(self) -> Floats:
        return self.family.sizes(self.counts)


def estimate_risks(
    terms: Sequence[Term],
    counts: Sequence[Floats],
    spec: Spec,
    observation_weight: Floats | None = None,
    adjusted: Sequence[Floats] = (),
) -> list[Risks]:
    """Each bin's weight of evidence. Missing values that are like a level are estimated with it.

    With classes, every term's risks are given for each class in turn, as is anything `adjusted`.
    They are against all rows, so they need the `observation_weight` of each class's counts.
    """
    joins = [joined_bins(term.binnings, spec, term.proxy_bins) for term in terms]
    joined_counts = list(map(pooled, counts, joins))
    risks: list[Risks] = []
    for predictor in range(terms[0].family.predictors):
        evidence = [_one_way(*each, predictor) for each in zip(terms, joined_counts)]
        for place, sums in enumerate(adjusted[len(risks) :][: len(terms)]):
            if not terms[place].grouping:  # whose groups were chosen by these same outcomes
                evidence[place] = _Evidence(pooled(sums, joins[place]), evidence[place].noise, True)
        together = _estimate(terms, joined_counts, evidence, predictor, spec)
        risks += together
    if terms[0].family.predictors > 1 and observation_weight is not None:
        for place in range(len(terms)):
            of_term = slice(place, None, len(terms))
            risks[of_term] = _against_population(risks[of_term], observation_weight)
    shared_out = map(_shared_out, risks, cycle(counts), cycle(joins))
    return list(map(_with_offset, cycle(terms), shared_out))


def _against_population(by_class: list[Risks], observation_weight: Floats) -> list[Risks]:
    """One term's risks, which compare each class with all the observations, by Bayes' rule.

    A class that was thinned has more of the population than of the observations.
    """
    is_heard = ~by_class[0].silent
    if not np.ptp(observation_weight) or not is_heard.any():
        return by_class
    weighted = by_class[0].counts * observation_weight
    shares = weighted.sum(axis=1) / weighted[is_heard].sum() * is_heard
    class_shares = weighted[is_heard].sum(axis=0) / weighted[is_heard].sum()
    ratios = np.exp([risks.log_relative_risk for risks in by_class])
    ratios /= class_shares @ ratios
    ratios /= (ratios @ shares)[:, None]  # so that each class's shares add up to 1
    return [
        replace(
            risks,
            p_given_positive=shares * ratio,
            p_given_negative=shares,
            log_relative_risk=np.where(is_heard, np.round(np.log(ratio), 12), 0.0),
        )
        for risks, ratio in zip(by_class, ratios)
    ]


class _Evidence(NamedTuple):
    """What one term's risks are taken from."""

    sums: Floats
    noise: Family
    is_shrunken: bool = False


def _one_way(term: Term, counts: Floats, predictor: int) -> _Evidence:
    """The sums that give a term's evidence. Being of a class is taken as a count of 0 or 1."""
    if term.family.predictors == 1:
        return _Evidence(counts, term.family)
    of_class = counts[:, predictor]
    rest = 1 - of_class.sum() / max(counts.sum(), 1e-300)
    return _Evidence(np.column_stack([term.family.sizes(counts), of_class]), Tweedie(1.0, rest))


def _with_offset(term: Term, risks: Risks) -> Risks:
    """A term that is an offset has these rows' counts, and the earlier model's evidence."""
    if (earlier := term.offset) is None:
        return risks
    return replace(
        risks,
        p_given_positive=np.array(earlier.by_bin(lambda level: level.p_given_positive, 0.0)),
        p_given_negative=np.array(earlier.by_bin(lambda level: level.p_given_negative, 0.0)),
        log_relative_risk=np.array(earlier.by_bin(lambda level: level.log_relative_risk, 0.0)),
    )


def _shared_out(together: Risks, counts: Floats, joined: Ints) -> Risks:
    """Joined bins have one log relative risk, and split its probabilities by their rows."""
    all_rows = together.rows[joined]
    rows = together.family.sizes(counts)
    shares = np.divide(rows, all_rows, out=np.ones(len(joined)), where=all_rows > 0)
    return Risks(
        counts,
        together.silent[joined],
        together.p_given_positive[joined] * shares,
        together.p_given_negative[joined] * shares,
        together.log_relative_risk[joined],
        together.optimism,
        together.family,
        together.is_adjusted,
    )


def _estimate(
    terms: Sequence[Term],
    counts: Sequence[Floats],
    evidence: Sequence[_Evidence],
    predictor: int,
    spec: Spec,
) -> list[Risks]:
    family, sizes = terms[0].family, [term.size for term in terms]
    sums, noise, are_shrunken = zip(*evidence)
    independent = [by_bin / term.design_effect for term, by_bin in zip(terms, sums)]
    silent = [_silent(term, by_bin, spec) for term, by_bin in zip(terms, counts)]
    priors = [
        _prior(term, _one_way(term, by_bin / term.design_effect * ~quiet[:, None], predictor), spec)
        for term, by_bin, quiet in zip(terms, counts, silent)
    ]
    stacked = np.concatenate(independent)
    levels = {
        "feature": np.repeat(np.arange(len(terms)), sizes),
        "place": np.arange(len(stacked)),
        "prior": np.concatenate(priors),
        "silent": np.concatenate(silent),
    }
    if family is BINOMIAL:
        levels |= {"negatives": stacked[:, 0], "positives": stacked[:, 1]}
        all_figures = _in_sql("fit/risks", levels, plain=spec.plain)
    else:
        levels |= {
            "size": stacked[:, 0],
            "total": stacked[:, 1],
            "dispersion": np.repeat([each.dispersion for each in noise], sizes),
            "is_shrunken": np.repeat(are_shrunken, sizes),
        }
        all_figures = _in_sql("fit/relative_means", levels, plain=spec.plain, family=noise[0])
    figures = np.split(all_figures, np.cumsum(sizes)[:-1])
    risks = []
    for term, by_bin, quiet, prior, columns, is_adjusted in zip(
        terms, counts, silent, priors, figures, are_shrunken
    ):
        # Rare values count among all rows, but they score as unseen ones do.
        quiet = quiet | _in_any(term, [[binning.unseen_bin] for binning in term.binnings])
        columns[quiet] = 0
        rows = family.sizes(by_bin) * ~quiet / term.design_effect
        learned = float((rows / np.maximum(rows + prior, 1e-300)).sum())
        positive, negative, risk = _in_trend(term, columns, rows).T
        optimism = max(learned - 1, 0.0)
        risks.append(Risks(by_bin, quiet, positive, negative, risk, optimism, family, is_adjusted))
    return risks


def _in_sql(template: str, levels: Mapping[str, np.ndarray], **context: object) -> Floats:
    local = WarmEngine.of_this_thread()  # left open, since it may hold the fit's own frame
    counts = local.register(pa.table(levels))
    return np.array(local.rows(render(local.dialect, template, counts=counts, **context)))


def _silent(term: Term, counts: Floats, spec: Spec) -> np.ndarray:
    """Bins that no training row is in, proxies for a protected group and, by option, those of a
    missing value."""
    silent = term.family.sizes(counts) == 0
    silent[list(term.proxy_bins)] = True
    without_evidence = [
        [binning.missing_bin] if spec.missing_rule(binning) == "no-evidence" else []
        for binning in term.binnings
    ]
    return np.asarray(silent | _in_any(term, without_evidence))


def _in_any(term: Term, bins_of_each: Sequence[list[int]]) -> np.ndarray:
    """The term's bins in which any of its columns is in one of the given bins."""
    grid = np.zeros([binning.bin_count for binning in term.binnings], dtype=bool)
    for axis, bins in enumerate(bins_of_each):
        np.moveaxis(grid, axis, 0)[bins] = True
    return np.ravel(grid)


def _prior(term: Term, one_way: _Evidence, spec: Spec) -> Floats:
    if term.grouping:
        return term.grouping.prior
    is_unshrunken = spec.plain or term.is_baseline
    return np.full(term.size, 0.0 if is_unshrunken else prior_rows(one_way.sums, one_way.noise))


def _in_trend(term: Term, figures: Floats, rows: Floats) -> Floats:
    """Shrinkage, or rows outside the sample, can put neighbouring bins out of order.

    Those then share one risk.
    """
    filled = np.flatnonzero(rows[: term.binnings[0].ordered_levels])
    if term.trend == "free" or len(filled) < 2:
        return figures
    family = term.family
    sums = figures[filled][:, [1, 0]] * rows.sum()
    is_difference = isinstance(family, Tweedie) and not family.has_log_link
    if is_difference:
        sums[:, 1] = sums[:, 0] * figures[filled, 2]
    cells = Cells(sums, rows[filled], family)
    starts = max(
        monotone_runs(cells, term.trend), key=lambda starts: cells.merged(starts).log_likelihood
    )
    figures = figures.copy()
    for run in np.split(filled, starts[1:]):
        if len(run) > 1:
            positive, negative, _ = figures[run].sum(axis=0)
            shares = rows[run] / rows[run].sum()
            risk = shares @ figures[run, 2] if is_difference else np.log(positive / negative)
            figures[run] = np.column_stack(
                [shares * positive, shares * negative, np.full(len(run), risk)]
            )
    return figures
