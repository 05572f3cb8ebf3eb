"""The parameters of the weight fit, and how they set each level's effect on the predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints, summed
from rnb_sql.fitting.family import BINOMIAL, Family, Outcomes

# Adding a constant to every class changes nothing, so the last intercept is held at 0.
_PINNING_RIDGE = 1e8
Intercept = float | Floats  # with classes, one for each


@dataclass(frozen=True)
class Block:
    """One term's effects are `basis @ parameters`.

    Each parameter b costs `ridge * (b - centre)**2 / 2 + linear_penalty * b`.
    """

    basis: Floats  # bins by parameters
    ridge: float
    centre: float = 0.0
    linear_penalty: float = 0.0
    non_negative: bool = False


@dataclass(frozen=True)
class Rows:
    """Rows held in memory, as the bin of each in each term."""

    bins: Sequence[Ints]
    y: Outcomes
    weights: Floats
    family: Family = BINOMIAL

    def linear_predictor(self, intercept: Intercept, effects: Sequence[Floats]) -> Floats:
        """With classes, `effects` has those of the first class, then of the second, and so on."""
        predictors = np.repeat(np.atleast_1d(intercept)[:, None], len(self.y), axis=1).astype(float)
        for place, effect in enumerate(effects):
            predictor, term = divmod(place, len(self.bins))
            predictors[predictor] += effect[self.bins[term]]
        return predictors if np.ndim(intercept) else predictors[0]

    def fitted(self, intercept: Intercept, effects: Sequence[Floats]) -> Floats:
        """Each row's mean."""
        return self.family.mean(self.linear_predictor(intercept, effects))

    def residuals(self, intercept: Intercept, effects: Sequence[Floats]) -> list[Floats]:
        """The gradient of the log likelihood by each of the effects."""
        gradients = self.family.gradient(self.y, self.fitted(intercept, effects), self.weights)
        return self.by_bin(gradients, effects)

    def by_bin(self, amounts: Floats, effects: Sequence[Floats]) -> list[Floats]:
        """The sums of the rows' amounts that go with each of the effects."""
        lines = product(np.atleast_2d(amounts), self.bins)
        return [summed(bins, by_row, len(effect)) for (by_row, bins), effect in zip(lines, effects)]

    def counts(self, sizes: Sequence[int]) -> list[Floats]:
        """The family's sums in each bin of each term."""
        return [
            self.family.sums(bins, self.y, self.weights, size)
            for bins, size in zip(self.bins, sizes)
        ]


@dataclass(frozen=True)
class Design:
    """The first parameters are the intercepts, and the blocks' parameters follow.

    With classes, each has an intercept and a block for every term, class after class.
    """

    blocks: Sequence[Block]
    predictors: int = 1

    @cached_property
    def spans(self) -> list[slice]:
        """Where each block's parameters are."""
        ends = np.cumsum([self.predictors, *(block.basis.shape[1] for block in self.blocks)])
        return [slice(start, end) for start, end in pairwise(ends)]

    @property
    def terms(self) -> int:
        return len(self.blocks) // self.predictors

    def intercept(self, parameters: Floats) -> Intercept:
        return float(parameters[0]) if self.predictors == 1 else parameters[: self.predictors]

    def of_term(self, term: int) -> Ints:
        """The places of a term's parameters, in every class."""
        return np.asarray(np.r_[tuple(self.spans[term :: self.terms])], dtype=int)

    def of_predictor(self, predictor: int) -> tuple["Design", Ints]:
        """The design of one linear predictor, and the places of its parameters."""
        own = slice(predictor * self.terms, (predictor + 1) * self.terms)
        return Design(self.blocks[own]), np.r_[(predictor, *self.spans[own])].astype(int)

    @cached_property
    def ridge(self) -> Floats:
        ridge = self._each("ridge")
        if self.predictors > 1:
            ridge[self.predictors - 1] = _PINNING_RIDGE
        return ridge

    @cached_property
    def centre(self) -> Floats:
        return self._each("centre")

    @cached_property
    def linear_penalty(self) -> Floats:
        return self._each("linear_penalty")

    @cached_property
    def non_negative(self) -> np.ndarray:
        return self._each("non_negative") > 0

    def effects(self, parameters: Floats) -> list[Floats]:
        """For each block, by bin."""
        return [block.basis @ parameters[span] for block, span in zip(self.blocks, self.spans)]

    def columns(self, bins: Sequence[Ints]) -> Floats:
        """The dense design matrix of rows that are in these bins, for one linear predictor."""
        by_parameter = np.ones((len(self.ridge), len(bins[0])))
        for block, span, term_bins in zip(self.blocks, self.spans, bins):
            # Any other mode makes a copy.
            np.take(block.basis.T, term_bins, axis=1, out=by_parameter[span], mode="clip")
        return by_parameter.T

    def gradient(self, residuals: Sequence[Floats]) -> Floats:
        """Of the log likelihood, from each term's residual sums by bin."""
        return np.concatenate(
            [
                [first_term.sum() for first_term in residuals[:: self.terms]],
                *(sums @ block.basis for block, sums in zip(self.blocks, residuals)),
            ]
        )

    def penalty(self, parameters: Floats) -> float:
        return float(
            self.ridge @ (parameters - self.centre) ** 2 / 2 + self.linear_penalty @ parameters
        )

    def penalty_gradient(self, parameters: Floats) -> Floats:
        return self.ridge * (parameters - self.centre) + self.linear_penalty

    def _each(self, field: str) -> Floats:
        return np.concatenate(
            [
                np.zeros(self.predictors),
                *(np.full(block.basis.shape[1], getattr(block, field)) for block in self.blocks),
            ]
        )
