"""The words' effects, from a ridge regression on whether each is present.

The ridge is adaptive: a word's penalty is inverse to the z of its score test alone.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rnb_sql.fitting.binning.tally import Floats, Ints
from rnb_sql.fitting.family import Family, Outcomes
from rnb_sql.fitting.newton import conjugate_gradients
from rnb_sql.fitting.words.counting import Matrix
from rnb_sql.scorecard.words import MAX_SCORE, MAX_WORDS

_FOLDS = 5
_USUAL_WORDS = 1_000  # the most that are tried for a few short texts
_WORDS_PER_HELD = 20  # tried for each in the mean text, since longer texts need more
_ROWS_PER_WORD = 20  # a large sample can estimate more
_FEWEST_WORDS = 10
_STRONGEST_RIDGE, _WEAKEST_RIDGE = 256.0, 0.25
_FEWER = _WEAKER = 4  # the factors between the numbers of words that are tried, and the ridges
_SLICES = 16  # of an integral
_ENOUGH_TO_CHOOSE = 20_000  # rows, from which one fold can choose the ridge and the number of words
_PRIOR_INFORMATION = 0.25  # that shrinks what a word says alone
_MAX_STEPS = 30  # of Newton's method
_MAX_MOVE = 4.0  # of any row's linear predictor in one step
_SETTLED = 1e-3  # twice the gain in log likelihood of a step, for each unit of information
_ROUGHLY = 0.1  # how closely each step's equations are solved


class Effects(NamedTuple):
    """Of every word on the linear predictor. That of a word which was not kept is 0."""

    intercept: float
    of_words: Floats


class _Choice(NamedTuple):
    words: int
    ridge: float
    solutions: list[Effects]  # without each fold that was tried
    gain: float  # in the log likelihood of those folds


@dataclass(frozen=True)
class Regression:
    """The sample, with what each row is worth as evidence."""

    presence: Matrix
    y: Outcomes
    weights: Floats
    family: Family

    def cross_fitted(self, units: Ints, copies: Floats) -> tuple[Floats, Floats]:
        """The words' whole scores, and each row's word score in a fit that did not see it.

        The rows of one of the `units` are held out together. Of a row that stands for several
        `copies`, only one is.
        """
        folds = [units % _FOLDS == fold for fold in range(_FOLDS)]
        fits = [self._penalised(self.weights * (1 - is_held / copies)) for is_held in folds]
        tried = 1 if len(units) >= _ENOUGH_TO_CHOOSE else _FOLDS
        choice = self._chosen(fits[:tried], folds[:tried])
        whole = self._penalised(self.weights).best(choice.words)
        with ThreadPoolExecutor(os.cpu_count()) as workers:
            final = workers.submit(whole.solved, choice.ridge, choice.solutions[0])
            # No fold starts from a fit that saw its rows, which would leave a trace of them.
            others = workers.map(
                lambda fit: fit.best(choice.words).solved(choice.ridge), fits[tried:]
            )
        # Whole numbers add up alike on every engine, in any order.
        of_words = final.result().of_words
        scores = np.round(of_words / np.abs(of_words).max(initial=1e-9) * MAX_SCORE)
        totals, held_out = self.presence @ scores, np.zeros(len(units))
        for effects, is_held in zip([*choice.solutions, *others], folds):
            held_out[is_held] = _equated(self.presence @ effects.of_words, totals, is_held)
        return scores, held_out

    def _chosen(self, fits: list["_Penalised"], folds: list[np.ndarray]) -> _Choice:
        """Fewer and fewer words, for as long as held-out rows are predicted better."""
        choice = self._with_best_ridge(fits, folds, len(fits[0].kept), _STRONGEST_RIDGE)
        while (words := choice.words // _FEWER) >= _FEWEST_WORDS:
            smaller = self._with_best_ridge(fits, folds, words, choice.ridge)
            if smaller.gain < choice.gain:
                break
            choice = smaller
        return choice

    def _with_best_ridge(
        self, fits: list["_Penalised"], folds: list[np.ndarray], words: int, ridge: float
    ) -> _Choice:
        """This ridge or a weaker one, for as long as held-out rows are predicted better."""
        fits = [fit.best(words) for fit in fits]

        def tried(ridge: float, starts: Sequence[Effects | None]) -> _Choice:
            solutions = [fit.solved(ridge, start) for fit, start in zip(fits, starts)]
            return _Choice(words, ridge, solutions, sum(map(self._gain, fits, solutions, folds)))

        choice = tried(ridge, [None] * len(fits))
        while choice.ridge > _WEAKEST_RIDGE:
            weaker = tried(choice.ridge / _WEAKER, choice.solutions)
            if weaker.gain <= choice.gain:
                break
            choice = weaker
        return choice

    def _gain(self, fit: "_Penalised", effects: Effects, is_held: np.ndarray) -> float:
        """What the words add to these rows' log likelihood, as the integral of its gradient."""
        y, weights, family = self.y[is_held], self.weights[is_held], self.family
        moves = effects.intercept + self.presence[is_held] @ effects.of_words - fit.null_intercept
        slopes = [
            family.gradient(y, family.mean(fit.null_intercept + share * moves), weights) @ moves
            for share in (np.arange(_SLICES) + 0.5) / _SLICES
        ]
        return float(np.mean(slopes))

    def _penalised(self, weights: Floats) -> "_Penalised":
        """Under these weights: the words with the largest score tests, and their penalties."""
        family, presence = self.family, self.presence
        # A little of every row keeps the mean finite where a fold holds all of one class.
        everyone = np.zeros(len(weights), dtype=np.int64)
        sums = family.sums(everyone, self.y, weights + 1e-6 * self.weights, 1)
        intercept = float(family.intercept(sums[0]))
        mean = family.mean(np.full(len(weights), intercept))
        information = family.information(mean, weights)
        slopes = family.gradient(self.y, mean, weights) @ presence
        held = information @ presence
        variances = held * (1 - held / information.sum()) + _PRIOR_INFORMATION
        for_length = _WORDS_PER_HELD * presence.nnz // len(weights)
        wanted = min(max(_USUAL_WORDS, for_length, len(weights) // _ROWS_PER_WORD), MAX_WORDS)
        tests = np.round(slopes**2 / variances, 6)
        kept = np.argsort(-tests, kind="stable")[:wanted]
        z = np.sqrt(tests[kept]) + 1e-6
        return _Penalised(self, weights, intercept, kept, presence[:, kept], z.mean() / z)


def _equated(of_fold: Floats, final: Floats, is_held: np.ndarray) -> Floats:
    """The held-out rows' scores in a fold's fit, on the final scale (equipercentile equating).

    Many rows may share the score of one word, which each fit puts a little elsewhere. Left there,
    they would be counted in another range than the one that new rows fall in.
    """
    is_seen = is_held if is_held.all() else ~is_held
    seen, held = np.sort(of_fold[is_seen]), of_fold[is_held]
    ranks = (np.searchsorted(seen, held, "left") + np.searchsorted(seen, held, "right")) // 2
    return np.asarray(np.sort(final[is_seen])[np.minimum(ranks, len(seen) - 1)])


@dataclass(frozen=True)
class _Penalised:
    """One fit's rows and words."""

    regression: Regression
    weights: Floats
    null_intercept: float
    kept: Ints  # the words, the most telling first
    presence: Matrix  # of the kept words
    penalties: Floats  # of each, under a ridge of 1

    def best(self, words: int) -> "_Penalised":
        """With only so many of the words."""
        if words >= len(self.kept):
            return self
        kept, penalties = self.kept[:words], self.penalties[:words]
        return replace(self, kept=kept, presence=self.presence[:, :words], penalties=penalties)

    def solved(self, ridge: float, start: Effects | None = None) -> Effects:
        """Fisher scoring, with each step found by conjugate gradients."""
        family, y = self.regression.family, self.regression.y
        penalties = np.append(1e-9, ridge * self.penalties)
        parameters = np.append(self.null_intercept, np.zeros(len(self.kept)))
        if start:
            parameters = np.append(start.intercept, start.of_words[self.kept])
        for _ in range(_MAX_STEPS):
            fitted = family.mean(self._by_row(parameters))
            information = family.information(fitted, self.weights)
            gradient = self._by_parameter(family.gradient(y, fitted, self.weights))
            ascent = gradient - penalties * parameters
            step = self._step(ascent, information, penalties)
            move = np.quantile(np.abs(self._by_row(step)), 0.99)
            parameters = parameters + step * _MAX_MOVE / max(move, _MAX_MOVE)
            if step @ ascent < _SETTLED * information.sum():
                break
        of_words = np.zeros(self.regression.presence.shape[1])
        of_words[self.kept] = parameters[1:]
        return Effects(float(parameters[0]), of_words)

    def _step(self, ascent: Floats, information: Floats, penalties: Floats) -> Floats:
        def curvature_times(vector: Floats) -> Floats:
            return self._by_parameter(information * self._by_row(vector)) + penalties * vector

        diagonal = self._by_parameter(information) + penalties
        return conjugate_gradients(curvature_times, lambda each: each / diagonal, ascent, _ROUGHLY)

    def _by_row(self, parameters: Floats) -> Floats:
        return np.asarray(parameters[0] + self.presence @ parameters[1:])

    def _by_parameter(self, by_row: Floats) -> Floats:
        return np.append(by_row.sum(), by_row @ self.presence)
