"""What a mitigation is asked to do, and how that joins what earlier ones did."""

from dataclasses import dataclass

from msgspec.structs import replace

from rnb_sql.arguments import check_share, check_whole
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing
from rnb_sql.fairness.gaps import MEASURES, measure_named
from rnb_sql.fairness.remembered import terms_of
from rnb_sql.fairness.results import Measure
from rnb_sql.options import option
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.history import Balancing, GapLimit, Groups, Remedies, Search
from rnb_sql.scorecard.spec import Spec, SpecSource, make_spec, read_spec

MAX_GAP = 0.05  # half of the audit's band, which leaves room for chance on new rows
_OUTCOME = ("target", "positive", "negative", "above", "favourable", "weight", "frequency")
_DIFFERENCES = [measure for measure in MEASURES if measure != "four_fifths"]


@dataclass(frozen=True)
class Remedy:
    """The options of `Model.mitigate` that say how the model is to change."""

    spec: SpecSource = None  # laid over the model's own; its rules join the model's
    method: str | None = None
    threshold: float | None = None
    balance: bool = False
    reweigh: bool = False
    gap: str | None = None
    max_gap: float | None = None
    pick: int | None = None

    def __post_init__(self) -> None:
        if self.max_gap is not None:
            check_share(option("max_gap"), self.max_gap, "a difference of rates")
        if self.pick is not None:
            check_whole(option("pick"), self.pick, 1)
        if self.measure and (self.balance or self.reweigh):
            raise RnbError(
                f"The search fits its own weights, so {option('gap')} does not go with "
                f"{option('balance', True)} or {option('reweigh', True)}."
            )

    @property
    def measure(self) -> Measure | None:
        """The gap to narrow. The search runs if it is asked for, or if nothing else is."""
        is_asked = any(choice is not None for choice in (self.gap, self.max_gap, self.pick))
        if not is_asked and (self.spec is not None or self.balance or self.reweigh):
            return None
        return measure_named(self.gap or "demographic_parity", _DIFFERENCES)

    def laid_over(self, card: Scorecard, threshold: float | None) -> Spec:
        """The model's spec with this remedy's on top. A rule replaces one of the same name."""
        given = read_spec(self.spec)
        if given.pop("derived", None):
            raise RnbError(
                "A mitigation keeps the model's derived columns. Take [derived] out of the spec, "
                "or fit a new model with it."
            )
        spec = make_spec({**read_spec(card.spec), **given}, method=self.method, threshold=threshold)
        changed = [name for name in _OUTCOME if getattr(spec, name) != getattr(card.spec, name)]
        if changed:
            raise RnbError(
                f"The spec changes {listing(changed)}, so before and after would not compare. "
                "Fit again."
            )
        rules = {rule.name: rule for rule in (*card.spec.rules, *spec.rules)}
        return replace(spec, rules=tuple(rules.values()))

    def needs_fit(self, card: Scorecard, spec: Spec) -> bool:
        """Whether the weights must be fitted again under the new spec."""
        if self.measure or self.balance or self.reweigh:
            return True
        return _as_it_bears_on_weights(spec) != _as_it_bears_on_weights(card.spec)

    def joined(self, earlier: Remedies, groups: Groups, reference: str, table: Table) -> Remedies:
        """The earlier remedies and this one, which replaces only the same remedy for the same
        columns.
        """
        remedies = earlier
        if self.balance and not earlier.balancing:
            remedies = replace(remedies, balancing=Balancing(rows=0))
        if self.reweigh:
            remedies = replace(remedies, reweighing=_crossed(earlier.reweighing, groups, table))
        if self.measure:
            asked = GapLimit(groups, self.measure, self.max_gap or MAX_GAP, reference)
            kept = (
                limit
                for limit in earlier.limits
                if limit.measure != asked.measure or not _same_columns(groups, limit.groups)
            )
            barred = earlier.search.barred if earlier.search else ()
            remedies = replace(remedies, search=Search((*kept, asked), barred))
        return remedies


def _as_it_bears_on_weights(spec: Spec) -> Spec:
    """Without the threshold and the override rules, which leave the weights as they are."""
    relabel_rules = tuple(rule for rule in spec.rules if rule.action == "relabel")
    return replace(spec, threshold=None, rules=relabel_rules)


def _folded(groups: Groups) -> list[str]:
    return [column.strip().casefold() for column in groups.columns]


def _same_columns(groups: Groups, others: Groups) -> bool:
    return set(_folded(groups)) == set(_folded(others))


def _crossed(earlier: Groups | None, groups: Groups, table: Table) -> Groups:
    """An outcome that is independent of the crossed groups is independent of each column's."""
    if earlier is None:
        return groups
    places = [
        place for place, column in enumerate(_folded(earlier)) if column not in _folded(groups)
    ]
    if not places:
        return groups
    columns = tuple(earlier.columns[place] for place in places)
    if earlier.terms:
        terms = tuple(earlier.terms[place] for place in places)
    else:
        terms = terms_of(Groups(columns), table)
    return Groups((*columns, *groups.columns), (*terms, *groups.terms))
