"""A scorecard with weights that were fitted in some special way, described by the rows as they
really are.

Drift checks and reason codes compare with the model's counts, so those must not be of resampled
rows.
"""

from dataclasses import dataclass, replace

from msgspec.structs import replace as with_fields

from rnb_sql.fitting.card_making import assemble
from rnb_sql.fitting.fit import suspect_features
from rnb_sql.fitting.population import PopulationCounts as PopulationCounts
from rnb_sql.fitting.problem import Estimates, Problem
from rnb_sql.fitting.weights import Weights
from rnb_sql.scorecard.card import Scorecard


@dataclass(frozen=True)
class Restatement:
    """A fit on resampled rows, or one whose weights a search will move, and the counts to describe
    it by."""

    problem: Problem
    estimates: Estimates
    fitted: Scorecard  # as the fit itself described it
    population_counts: PopulationCounts

    def card(self, weights: Weights, tested: bool) -> Scorecard:
        """The scorecard under these weights.

        Unless `tested`, the fit's standard errors and p-values do not hold.
        """
        problem, estimates = self._on_real_rows(weights)
        if tested:
            return assemble(problem, estimates)
        card = assemble(problem, replace(estimates, p_values=[None] * len(problem.terms)))
        features = tuple(with_fields(each, std_error=None) for each in card.features)
        return with_fields(card, features=features)

    def with_suspects(self, card: Scorecard, weights: Weights) -> Scorecard:
        """With the features that the fit found suspiciously strong, and the AUCs of these weights
        on the real rows."""
        marked = {finding.column for finding in self.fitted.training.findings if finding.is_suspect}
        if not marked:
            return card
        suspects = suspect_features(*self._on_real_rows(weights))
        findings = (*(each for each in suspects if each.column in marked), *card.training.findings)
        return with_fields(card, training=with_fields(card.training, findings=findings))

    def _on_real_rows(self, weights: Weights) -> tuple[Problem, Estimates]:
        real = self.population_counts
        problem = replace(self.problem, totals=real.totals, sample=real.sample, terms=real.terms)
        risks = [
            replace(each, counts=counts) for each, counts in zip(self.estimates.risks, real.counts)
        ]
        return problem, replace(self.estimates, risks=risks, weights=weights)
