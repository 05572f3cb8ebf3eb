"""What passes between the steps of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rnb_sql.data.outcome import Labelled, Totals
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.candidates import Candidates
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.risks import Risks
from rnb_sql.fitting.sample import Sample
from rnb_sql.fitting.terms import Term
from rnb_sql.fitting.weights import (
    Weights,
)
from rnb_sql.scorecard.binning import Binning
from rnb_sql.scorecard.raw_profile import RawProfile
from rnb_sql.scorecard.spec import Spec


@dataclass
class Problem:
    """What is settled before the weights are fitted."""

    rows: Labelled
    totals: Totals
    skipped: int
    spec: Spec
    sample: Sample
    terms: list[Term]
    decisions: Decisions
    raw_profiles: tuple[RawProfile, ...]
    candidates: Candidates | None = None  # what the terms were chosen from, if they were

    @property
    def binnings(self) -> list[Binning]:
        """Those that the table's rows are put in."""
        features = (term for term in self.terms if not term.is_baseline)
        return [binning for term in features for binning in term.binnings]

    def without_values(self) -> "Problem":
        """Without the sampled values, which take most of its memory and few estimates read."""
        if self.spec.word_columns or self.sample.risk_sets:
            return self
        terms = [replace(term, codes=None) for term in self.terms]
        return replace(self, sample=replace(self.sample, columns={}), terms=terms, candidates=None)


@dataclass(frozen=True)
class Estimates:
    """What the rows say about a problem's terms."""

    risks: Sequence[Risks]  # with classes, those of every term for each class in turn
    weights: Weights
    p_values: Sequence[float | None]
    row_counts: Sequence[Floats] | None = None  # as in `Counted.rows`
    dispersion: float | None = None  # of a count or an amount, in its own units
