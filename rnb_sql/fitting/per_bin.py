"""The per-bin method's design: an effect for each level, under priors learned from the rows.

Each round takes a Newton step on the effects, and then moves the priors' variances.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from rnb_sql.errors import RnbError
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Block, Design
from rnb_sql.fitting.family import BINOMIAL, Family
from rnb_sql.fitting.indicators import Indicators, LevelLikelihood
from rnb_sql.fitting.newton import conjugate_gradients, inverse
from rnb_sql.fitting.relaxed import weight_block
from rnb_sql.fitting.risks import Risks
from rnb_sql.fitting.shape_priors import ShapePrior, update_variances
from rnb_sql.fitting.shapes import shape_families
from rnb_sql.fitting.terms import Term
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.spec import Spec
from rnb_sql.sql.expressions import chunks

_ROUNDS = 9
_ROUNDS_FROM_SMALL = 13  # the other outcomes' variances start lower, and may have further to go
_ROUNDS_PER_CURVATURE = 2
_LARGEST_MOVE = 4.0
_ROUGHLY = 0.1  # how closely a round's equations are solved, where there are classes


def per_bin_design(
    terms: Sequence[Term],
    risks: Sequence[Risks],
    spec: Spec,
    indicators: Indicators,
    evidence: float,
) -> tuple[Design, Floats]:
    """The design, and a start for its parameters.

    The sample holds the share `evidence` of the table's information.
    """
    family, sizes = terms[0].family, [term.size for term in terms]
    _check_levels(sum(sizes), family.predictors)
    priors = [_prior_of(term, term_risks, spec) for term, term_risks in zip(cycle(terms), risks)]
    effects = np.zeros((family.predictors, 1 + sum(sizes)))
    effects[:, 0] = family.intercept(risks[0].counts.sum(axis=0))
    rounds = _ROUNDS if family is BINOMIAL else _ROUNDS_FROM_SMALL
    for number in range(rounds):
        fitted = indicators.fitted(effects)
        # The curvature is costly and soon settles, so after two rounds every other one reuses it.
        if number < 2 or number % _ROUNDS_PER_CURVATURE:
            curvatures = indicators.own_curvatures(fitted)
        design = _design(priors, curvatures, sizes)
        posterior = _Posterior(design, indicators, curvatures, evidence, family)
        parameters = posterior.mode(effects, fitted)
        move = posterior.levels.to_effects(parameters) - effects
        effects = effects + move * _LARGEST_MOVE / max(np.abs(move).max(), _LARGEST_MOVE)
        if 0 < number < rounds - 1:
            posterior.inform(priors, parameters)
            update_variances([prior for prior in priors if isinstance(prior, ShapePrior)], family)
    return design, np.where(design.non_negative, np.maximum(parameters, 0), parameters)


class _Posterior:
    """One round's normal approximation, with a covariance for each linear predictor alone.

    One for all of k classes would cost k squared times as much. Only the differences between
    classes can be learned, so each class's curvature is scaled to that of a difference. That is
    exact where the classes are alike.
    """

    def __init__(
        self,
        design: Design,
        indicators: Indicators,
        curvatures: Sequence[Floats],
        evidence: float,
        family: Family,
    ) -> None:
        self.levels = LevelLikelihood(design, indicators)
        self._design, self._indicators, self._evidence = design, indicators, evidence
        self._curvatures, self._of_difference = curvatures, family.predictors / family.freedom
        self._covariances = []
        for predictor, places in enumerate(self.levels.places):
            projected = self.levels.projected(curvatures[predictor], predictor, predictor)
            information = evidence * self._of_difference * projected
            self._covariances.append(inverse(information + np.diag(design.ridge[places])))

    def mode(self, effects: Floats, fitted: Floats) -> Floats:
        """The parameters after a Newton step from these effects, which gave these means.

        The effects are not in the new basis, so it solves for the step's end, not its length.
        """
        gradient = self._indicators.gradient(fitted)
        own = np.array([curvature @ each for curvature, each in zip(self._curvatures, effects)])
        parameters = self._covariance_times(self._pull(gradient + self._of_difference * own))
        if len(effects) == 1:
            return parameters

        def information_times(step: Floats) -> Floats:
            by_bin = self._indicators.curvature_times(fitted, self.levels.to_effects(step))
            return self._evidence * self.levels.to_parameters(by_bin) + self._design.ridge * step

        # Each class has stepped by itself, so what they do to each other is still to be solved.
        pull = self._pull(gradient + self._indicators.curvature_times(fitted, effects))
        ascent = pull - information_times(parameters)
        rest = conjugate_gradients(information_times, self._covariance_times, ascent, _ROUGHLY)
        return parameters + rest

    def inform(self, priors: Sequence[ShapePrior | Block], parameters: Floats) -> None:
        """Show each prior its term's estimates and their covariance."""
        for predictor, of_predictor in enumerate(chunks(priors, self._design.terms)):
            design, places = self._design.of_predictor(predictor)
            estimates, covariance = parameters[places], self._covariances[predictor]
            for prior, span in zip(of_predictor, design.spans):
                if isinstance(prior, ShapePrior):
                    prior.observe(estimates[span], covariance[span, span])

    def _pull(self, by_bin: Floats) -> Floats:
        """The right-hand side of the Newton equations, from the likelihood's part of it."""
        design = self._design
        return self._evidence * self.levels.to_parameters(by_bin) + design.ridge * design.centre

    def _covariance_times(self, vector: Floats) -> Floats:
        product = np.zeros(len(vector))
        for covariance, places in zip(self._covariances, self.levels.places):
            product[places] = covariance @ vector[places]
        return product


def _check_levels(levels: int, predictors: int) -> None:
    if levels * predictors > limits.PER_BIN_LEVELS:
        counted = ", counted once for each class" if predictors > 1 else ""
        raise RnbError(
            f"per-bin takes at most {limits.PER_BIN_LEVELS:,} levels{counted}. Use "
            f"{option('select')}, or lower {option('pairs')} or {option('max_bins')}."
        )


def _prior_of(term: Term, risks: Risks, spec: Spec) -> ShapePrior | Block:
    """Levels that were grouped or ordered by their outcomes keep that form, under one weight."""
    if term.grouping or term.offset or term.is_baseline or term.trend != "free":
        return weight_block(term, risks, spec, penalised=True)
    return ShapePrior(term, shape_families(term, risks.rows, spec))


def _design(
    priors: Sequence[ShapePrior | Block], curvatures: Sequence[Floats], sizes: Sequence[int]
) -> Design:
    """Under the priors' variances so far."""
    of_terms = [
        information
        for curvature in curvatures
        for information in np.split(curvature.diagonal()[1:], np.cumsum(sizes)[:-1])
    ]
    blocks = [
        prior.block(information) if isinstance(prior, ShapePrior) else prior
        for prior, information in zip(priors, of_terms)
    ]
    return Design(blocks, len(curvatures))
