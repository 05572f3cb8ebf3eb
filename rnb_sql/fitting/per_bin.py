"""The per-bin method's design: an effect for each level, under a prior whose strength is learned
from the rows.

Each shape has a normal prior. The variances climb the marginal likelihood by MacKay's update, with
a shape's pulled toward its family's and a family's toward that of its kind, so that a smooth column
stays smooth and a real spike stays.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from rnb_sql.errors import RnbError
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.design import Block, Design
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.likelihood import Indicators, LevelLikelihood
from rnb_sql.fitting.newton import inverse
from rnb_sql.fitting.relaxed import weight_block
from rnb_sql.fitting.risks import Risks
from rnb_sql.fitting.shapes import first_variances, shape_families
from rnb_sql.fitting.terms import Term
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.spec import Spec

_ROUNDS = 9
_ROUNDS_FROM_SMALL = 13  # the other outcomes' variances start lower, and may have further to go
_ROUNDS_PER_CURVATURE = 2
_LARGEST_MOVE = 4.0
# How hard a variance is pulled toward the one above it, in parameters' worth of evidence
_SHAPE_PULL = 2.5
_FAMILY_PULL = 1.0
_KIND_PULL = 3.0


class _ShapeFamily:
    def __init__(self, kind: str, shapes: Floats, variance: float) -> None:
        self.kind, self.shapes, self.variance = kind, shapes, variance
        self.variances = np.full(shapes.shape[1], self.variance)
        # The square of each shape's estimate, and how far the rows set it
        self.squares = self.freedom = np.zeros(shapes.shape[1])

    @property
    def evidence(self) -> tuple[float, float]:
        squares = self.squares * self.variance / self.variances
        return float(squares.sum()), float(self.freedom.sum())

    def update(self, typical: float) -> None:
        squares, freedom = self.evidence
        self.variance = (squares + _FAMILY_PULL * typical) / (freedom + _FAMILY_PULL)
        self.variances = (self.squares + _SHAPE_PULL * self.variance) / (self.freedom + _SHAPE_PULL)


class _Prior:
    """One term's prior.

    Its block has a standard normal prior on as few parameters as span the shapes.
    """

    def __init__(self, term: Term, shapes: dict[str, Floats]) -> None:
        first = first_variances(term.family)
        self.families = [
            _ShapeFamily(kind, of_kind, first[kind]) for kind, of_kind in shapes.items()
        ]
        # The likelihood overstates the term's evidence by its design effect, so the prior is
        # tightened to match.
        self._bins, self._tightening = term.size, term.design_effect

    def block(self) -> Block:
        scaled = np.hstack(
            [
                np.zeros((self._bins, 0)),
                *(
                    family.shapes * np.sqrt(family.variances / self._tightening)
                    for family in self.families
                ),
            ]
        )
        values, vectors = np.linalg.eigh(scaled @ scaled.T)
        kept = values > 1e-10
        self._to_shapes = scaled.T @ (vectors[:, kept] / np.sqrt(values[kept]))
        return Block(scaled @ self._to_shapes, ridge=1.0)

    def observe(self, parameters: Floats, covariance: Floats) -> None:
        start = 0
        for family in self.families:
            to_shapes = self._to_shapes[start : (start := start + len(family.variances))]
            family.squares = family.variances / self._tightening * (to_shapes @ parameters) ** 2
            family.freedom = np.clip(
                ((to_shapes - to_shapes @ covariance) * to_shapes).sum(axis=1), 0, 1
            )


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
    family = terms[0].family
    bins = family.predictors * sum(term.size for term in terms)
    if bins > limits.PER_BIN_LEVELS:
        counted = ", counted once for each class" if family.predictors > 1 else ""
        raise RnbError(
            f"per-bin takes at most {limits.PER_BIN_LEVELS:,} levels{counted}. Use "
            f"{option('select')}, or lower {option('pairs')} or {option('max_bins')}."
        )
    # Levels that were grouped or ordered by their outcomes keep that form, under a single weight.
    priors = [
        weight_block(term, term_risks, spec, penalised=True)
        if term.grouping or term.offset or term.is_baseline or term.trend != "free"
        else _Prior(term, shape_families(term, term_risks.rows, spec))
        for term, term_risks in zip(cycle(terms), risks)
    ]
    effects = np.append(family.intercept(risks[0].counts.sum(axis=0)), np.zeros(bins))
    rounds = _ROUNDS if family is BINOMIAL else _ROUNDS_FROM_SMALL
    for number in range(rounds):
        blocks = [prior.block() if isinstance(prior, _Prior) else prior for prior in priors]
        design = Design(blocks, family.predictors)
        levels = LevelLikelihood(design, indicators)
        if number < 2 or number % _ROUNDS_PER_CURVATURE:
            curvature = indicators.curvature(effects) * evidence
        target = indicators.gradient(effects) * evidence + curvature @ effects
        covariance = inverse(levels.projected(curvature) + np.diag(design.ridge))
        parameters = covariance @ (levels.to_parameters(target) + design.ridge * design.centre)
        move = levels.to_effects(parameters) - effects
        effects = effects + move * _LARGEST_MOVE / max(np.abs(move).max(), _LARGEST_MOVE)
        if 0 < number < rounds - 1:
            learning = [
                (prior, span)
                for prior, span in zip(priors, design.spans)
                if isinstance(prior, _Prior)
            ]
            for prior, span in learning:
                prior.observe(parameters[span], covariance[span, span])
            shapes = [each for prior, _ in learning for each in prior.families]
            _update_variances(shapes, first_variances(family))
    return design, np.where(design.non_negative, np.maximum(parameters, 0), parameters)


def _update_variances(families: Sequence[_ShapeFamily], at_first: dict[str, float]) -> None:
    for kind, first in at_first.items():
        if of_kind := [family for family in families if family.kind == kind]:
            squares, freedom = np.array([family.evidence for family in of_kind]).T
            logs = np.log([first, *(squares / np.maximum(freedom, 1e-12) + 0.1 * first)])
            typical = float(
                np.exp(np.average(logs, weights=[_KIND_PULL, *(freedom / (freedom + 1))]))
            )
            for family in of_kind:
                family.update(typical)
