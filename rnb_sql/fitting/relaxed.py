"""The relaxed method's design: one weight on each term's log relative risk."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from rnb_sql.fitting.design import Block, Design
from rnb_sql.fitting.risks import Risks
from rnb_sql.fitting.terms import Term
from rnb_sql.scorecard.spec import Spec

UNPENALISED_ROWS = 100_000  # from here a weight has too much evidence for a penalty to help
_FINITE = 1e-6  # a ridge that only keeps the weights of collinear or separating columns finite
_RIDGE = 6.0
_CENTRE = 0.5
_ADJUSTED_CENTRE = 1.0  # such evidence no longer overlaps with that of the other features
_BASELINE_RIDGE = 0.002  # only keeps the hazard of a period without events above 0
_PINNING_RIDGE = 1e4  # for each observation, which keeps an offset's weight where it was


def relaxed_design(terms: Sequence[Term], risks: Sequence[Risks], spec: Spec) -> Design:
    """With classes, `risks` has those of every term for each class in turn."""
    observations = risks[0].rows.sum()
    blocks = []
    for term, term_risks in zip(cycle(terms), risks):
        is_penalised = not spec.plain and observations / term.design_effect < UNPENALISED_ROWS
        blocks.append(weight_block(term, term_risks, spec, is_penalised))
    return Design(blocks, len(risks) // len(terms))


def _baseline_block(risks: Risks) -> Block:
    """Each period has a free effect, but for the one with most events, which is the intercept."""
    events = risks.counts[:, 1]
    is_free = (risks.rows > 0) & (np.arange(len(events)) != events.argmax())
    return Block(np.eye(len(events))[:, is_free], _BASELINE_RIDGE)


def weight_block(term: Term, risks: Risks, spec: Spec, penalised: bool) -> Block:
    """Risks that were estimated from the same rows look better than they are, by one unit of slope
    for each parameter they hold. A free weight would thus undo their shrinkage.

    A penalty takes that back, as fitting on out-of-fold risks would. For a pair it is linear, so
    that a weak pair drops out. For a number it is a ridge toward 0, since a linear penalty could
    make the weight negative and so reverse the evidence.
    """
    if term.is_baseline:
        return _baseline_block(risks)
    evidence = risks.log_relative_risk
    basis = evidence[:, None] if np.abs(evidence).max() > 1e-12 else np.zeros((term.size, 0))
    if term.offset:
        if not term.offset.weight:
            return Block(np.zeros((term.size, 0)), ridge=0.0)
        return Block(basis, _PINNING_RIDGE * risks.rows.sum(), centre=term.offset.weight)
    linear_penalty = risks.optimism if len(term.binnings) > 1 else 0.0
    non_negative = (
        spec.non_negative or linear_penalty > 0 or term.grouping is not None or term.trend != "free"
    )
    ridge, centre = _ridge_and_centre(term, risks) if penalised else (_FINITE, 0.0)
    # The likelihood overstates the term's evidence by its design effect, so the penalties grow to
    # match.
    return Block(
        basis, ridge * term.design_effect, centre, linear_penalty * term.design_effect, non_negative
    )


def _ridge_and_centre(term: Term, risks: Risks) -> tuple[float, float]:
    """Two ridges as one: their strengths add up, and their centres are averaged by strength."""
    usual_weight = _ADJUSTED_CENTRE if risks.is_adjusted else _CENTRE
    ridge = _RIDGE + _ridge_toward_zero(term, risks)
    return ridge, usual_weight * _RIDGE / ridge


def _ridge_toward_zero(term: Term, risks: Risks) -> float:
    """The degrees of freedom that a number's levels and cuts took from the outcomes.

    Other columns have no such ridge: in simulation it made some tables of categories worse.
    """
    if not term.has_chosen_cuts:
        return 0.0
    # A level has its own risk and the position of its cut, which all classes share.
    share_of_cut = 1 / term.family.freedom
    return risks.optimism * (1 + share_of_cut)
