"""Prepare a fit that starts from an earlier model: on its columns, and with its bins or with new
ones."""

from collections.abc import Collection, Sequence
from dataclasses import replace as with_changes

from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled, case_key, label
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.fitting.candidates import Candidates
from rnb_sql.fitting.fit import prepare, prepare_on_bins
from rnb_sql.fitting.own_bins import terms_on_own_bins
from rnb_sql.fitting.patterns import in_table_terms
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.terms import Term
from rnb_sql.options import option
from rnb_sql.scorecard.card import Feature, Finding, FindingKind, LeftOut, Scorecard
from rnb_sql.scorecard.classes import shared_card
from rnb_sql.scorecard.history import Remedies
from rnb_sql.scorecard.spec import WILDCARD, ColumnSpec, Spec

# The findings that say how a column's bins read it. They hold for as long as the bins do. A fit
# works all others out again.
_OF_THE_BINS: tuple[FindingKind, ...] = (
    "text_as_number",
    "number_as_category",
    "special_codes",
    "proxy_without_points",
    "similar_spellings",
)


def labelled_again(card: Scorecard, table: Table, spec: Spec) -> tuple[Labelled, int]:
    """The rows with their original labels, read as the card's own were, and how many have no
    outcome."""
    rows, skipped = label(_in_model_names(card, table), spec, card.outcome, relabel=False)
    if spec.id == card.spec.id:
        rows = with_changes(rows, id=case_key(card, rows.table))
    return rows, skipped


def _in_model_names(card: Scorecard, table: Table) -> Table:
    """The table, with the model's spelling for each column whose name differs only in letter case
    or spaces."""
    spec = card.spec
    roles = filter(
        None, (spec.target, spec.id, spec.weight, spec.frequency, spec.exposure, spec.time)
    )
    named = [*card.binnings(), *roles, *spec.exclude, *spec.protected]
    spelled = {name: name for name in named if table.find(name) not in (None, name)}
    return with_changes(table, renamed={**spelled, **table.renamed})


def prepare_again(
    card: Scorecard,
    rows: Labelled,
    spec: Spec,
    skipped: int,
    dropped: Collection[str],
    new_bins: bool,
    lenient: Collection[str],
    offsets: Collection[str] = (),
) -> Problem:
    """On the card's columns, unless the spec chooses anew. The problem's spec names only what the
    rows have.

    A level that identifies a protected group gives no points, unless that group's column is among
    the `lenient`. On the card's own bins, the features named in `offsets` keep their points.
    """
    card = shared_card(card)
    chooses_anew = (spec.features, spec.select) != (card.spec.features, card.spec.select)
    if not chooses_anew and _features_were_filled_in(card):
        spec = replace(spec, features=())
    spec = _for_these_rows(spec, card, rows.table, dropped)
    barred = {*dropped, *spec.exclude, *spec.protected}
    kept = [] if chooses_anew else [name for name in card.binnings() if name not in barred]
    if chooses_anew:
        is_none_left = bool(spec.features) and barred.issuperset(spec.features)
    else:
        is_none_left = not kept
    if is_none_left:
        raise RnbError(
            "The model has no feature but the group column, so there is no other model to find."
        )
    spec = replace(
        spec, features=tuple(name for name in spec.features if name not in spec.protected)
    )
    rows.table.require(kept)
    for name in {spec.weight, spec.frequency}.intersection(kept):
        raise RnbError(
            f"{name!r} is a feature, so it cannot weigh the rows. Leave it out with "
            f"{option('drop')}."
        )

    if new_bins:
        problem = _with_new_bins(card, rows, spec, skipped, kept)
    else:
        problem = _on_its_bins(card, rows, spec, skipped, kept, offsets)
    problem.terms = _without_pairs_of_proxies(_with_proxy_points(problem, card, lenient))
    decisions = problem.decisions
    left_out = [
        *(() if chooses_anew else card.training.left_out),
        *decisions.left_out,
        *(LeftOut(name, "dropped", "dropped") for name in dropped),
    ]
    decisions.left_out = list({each.column: each for each in left_out}.values())
    decisions.findings = list(dict.fromkeys(decisions.findings))
    return problem


def _with_proxy_points(problem: Problem, card: Scorecard, groups: Collection[str]) -> list[Term]:
    """A level that identifies only one of these protected columns is named, but keeps its
    points."""
    spec, decisions = problem.spec, problem.decisions
    known_proxies = {feature.binnings[0].column for feature in card.features if feature.proxy_bins}

    def judged(term: Term, under: Spec) -> Term:
        candidates = Candidates(problem.rows, problem.sample, with_changes(decisions, spec=under))
        return candidates.without_proxies(term)

    others = replace(spec, protected=tuple(name for name in spec.protected if name not in groups))
    terms = []
    for term in problem.terms:
        column_spec = spec.columns.get(term.name, ColumnSpec())
        is_settled = column_spec.proxy_points is not None or term.name in known_proxies
        if groups and term.proxy_bins and not is_settled:
            denial = (term.name, "proxy_without_points")
            decisions.findings = [
                each for each in decisions.findings if (each.column, each.kind) != denial
            ]
            term = judged(with_changes(term, proxy_bins=()), others)
            if not term.proxy_bins:
                allowed = {term.name: replace(column_spec, proxy_points=True)}
                judged(term, replace(spec, columns=allowed))  # only to record the finding
        terms.append(term)
    return terms


def _without_pairs_of_proxies(terms: Sequence[Term]) -> list[Term]:
    """A pair would give back the points that a level which identifies a protected group is
    denied."""
    with_proxies = {term.name for term in terms if term.proxy_bins}
    return [
        term
        for term in terms
        if len(term.binnings) == 1
        or with_proxies.isdisjoint(binning.column for binning in term.binnings)
    ]


def _features_were_filled_in(card: Scorecard) -> bool:
    """In format 1, a refit or a mitigation listed the model's columns in the spec, as if the user
    had asked."""
    history = card.training.history
    remedies = history.remedies or Remedies()
    was_fitted_again = (
        history.refits_of_points or remedies.search or remedies.reweighing or remedies.balancing
    )
    return card.inherited_version is not None and bool(was_fitted_again)


def _for_these_rows(spec: Spec, card: Scorecard, table: Table, dropped: Collection[str]) -> Spec:
    """A column that the earlier fit did not read need not be in these rows."""

    def is_wanted(name: str) -> bool:
        is_unread = name not in card.binnings() and name in (
            *card.spec.features,
            *card.spec.columns,
        )
        return name not in dropped and not (is_unread and table.find(name) is None)

    def may_be_here(name: str) -> bool:
        is_new_pattern = WILDCARD in name and name not in (*card.spec.exclude, *card.spec.protected)
        return is_new_pattern or table.find(name) is not None

    barred = {*dropped, *spec.exclude, *spec.protected}
    pairs = tuple(pair for pair in spec.named_pairs if barred.isdisjoint(pair))
    is_keyed = spec.id != card.spec.id or (spec.id and table.find(spec.id))
    spec = replace(
        spec,
        id=spec.id if is_keyed else None,
        exclude=tuple(filter(may_be_here, spec.exclude)),
        protected=tuple(filter(may_be_here, spec.protected)),
        pairs=(pairs or 0) if spec.named_pairs else spec.pairs,
        features=tuple(filter(is_wanted, spec.features)),
        columns={
            name: column_spec for name, column_spec in spec.columns.items() if is_wanted(name)
        },
    )
    return in_table_terms(spec, table)


def _on_its_bins(
    card: Scorecard,
    rows: Labelled,
    spec: Spec,
    skipped: int,
    kept: Sequence[str],
    offsets: Collection[str],
) -> Problem:
    features = [
        each for each in card.features if all(binning.column in kept for binning in each.binnings)
    ]
    problem = prepare_on_bins(rows, spec, skipped, kept, card, features, offsets)
    problem.decisions.findings += _findings_of_bins(card, features, spec)
    return problem


def _with_new_bins(
    card: Scorecard, rows: Labelled, spec: Spec, skipped: int, kept: Sequence[str]
) -> Problem:
    """A feature with a level that identifies a protected group keeps its bins, as these rows may
    not show that."""
    problem = prepare(rows, spec, skipped, kept)
    prepared = {term.name for term in problem.terms}
    with_proxies = [
        feature
        for feature in card.features
        if feature.proxy_bins
        and (name := feature.binnings[0].column) in prepared
        and _is_as_before(name, spec, card)
    ]
    decisions, names = problem.decisions, {feature.binnings[0].column for feature in with_proxies}
    decisions.findings = [finding for finding in decisions.findings if finding.column not in names]
    on_own_bins = terms_on_own_bins(card, with_proxies, rows, problem.sample, decisions)
    replacements = {term.name: term for term in on_own_bins}
    problem.terms = [replacements.get(term.name, term) for term in problem.terms]
    decisions.findings += _findings_of_bins(card, with_proxies, spec)
    return problem


def _is_as_before(name: str, spec: Spec, card: Scorecard) -> bool:
    is_newly_asked_for = name in spec.features and name not in card.spec.features
    return spec.columns.get(name) == card.spec.columns.get(name) and not is_newly_asked_for


def _findings_of_bins(card: Scorecard, features: Sequence[Feature], spec: Spec) -> list[Finding]:
    names = {binning.column for feature in features for binning in feature.binnings}
    # Proxies that have points are looked for afresh, if the rows still have the protected columns.
    lacks_protected = not set(card.spec.protected).issubset(spec.protected)
    holding = (*_OF_THE_BINS, "proxy_with_points") if lacks_protected else _OF_THE_BINS
    return [
        each for each in card.training.findings if each.column in names and each.kind in holding
    ]
