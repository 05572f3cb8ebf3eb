"""The fitting pipeline, in order: `prepare` a problem, `estimate` it, and `assemble` the scorecard.

A refit and a mitigation prepare their own problems, and take the same steps from there.
"""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from rnb_sql.data.outcome import Labelled, Totals, label, totals
from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError, listing
from rnb_sql.fitting.adjusting import is_adjusted
from rnb_sql.fitting.amounts import in_own_units
from rnb_sql.fitting.binning.tally import Floats
from rnb_sql.fitting.candidate_names import candidate_names, dates_to_try
from rnb_sql.fitting.candidates import Candidates
from rnb_sql.fitting.card_making import assemble
from rnb_sql.fitting.columns import Column
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.discovery.searches import Start, from_dates, from_numbers
from rnb_sql.fitting.dispersion import with_final_dispersion, with_residual_dispersion
from rnb_sql.fitting.evidence import risks_of
from rnb_sql.fitting.family import BINOMIAL
from rnb_sql.fitting.own_bins import terms_on_own_bins
from rnb_sql.fitting.pairs import find_pairs, named_pairs
from rnb_sql.fitting.passes import Predictor, passes_over
from rnb_sql.fitting.patterns import in_table_terms
from rnb_sql.fitting.problem import Estimates, Problem
from rnb_sql.fitting.raw_profiles import raw_profiles
from rnb_sql.fitting.review import suspects
from rnb_sql.fitting.risk_sets import baseline_terms, column_in, in_risk_sets
from rnb_sql.fitting.sample import Sample, changed
from rnb_sql.fitting.sampler import Sampler
from rnb_sql.fitting.screening.text_numbers import StrayText
from rnb_sql.fitting.selection import selected
from rnb_sql.fitting.significance import p_values
from rnb_sql.fitting.terms import Term, binned_term
from rnb_sql.fitting.threads import blas_threads_for
from rnb_sql.fitting.uncertainty.variances import with_uncertainty
from rnb_sql.fitting.weights import (
    first_guess,
    naive_weights,
    sample_counts,
    sample_weights,
    weights_of_all_rows,
    weights_of_whole_sample,
)
from rnb_sql.fitting.words.scores import lists_as_text, with_word_scores
from rnb_sql.messages import progress
from rnb_sql.options import option
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.card import Feature, Finding, Scorecard
from rnb_sql.scorecard.spec import Spec

# Under per-bin, how many even cells a number is cut into
_MIN_SMOOTH_CELLS, _MAX_SMOOTH_CELLS = 4, 24
_MAX_SMOOTH_CELLS_OF_OTHERS = 40  # a row says more of an amount or a class than of a yes or no
_SMOOTH_LEVELS = 2_500  # over all columns, to keep the fit quick


def fit(table: Table, spec: Spec) -> Scorecard:
    """The scorecard that the spec asks for, from all of the table's rows that have an outcome."""
    spec = in_table_terms(spec, table)
    rows, skipped = label(table, spec)
    return solve(prepare(rows, spec, skipped))


def solve(problem: Problem) -> Scorecard:
    """All the steps that follow `prepare`."""
    estimates = estimate(problem)
    card = assemble(problem, estimates, suspect_features(problem, estimates))
    with blas_threads_for(problem.terms):
        return with_uncertainty(card, problem.terms, estimates.weights, problem.sample)


def prepare(rows: Labelled, spec: Spec, skipped: int = 0, kept: Sequence[str] = ()) -> Problem:
    """Choose the terms, and profile the raw columns behind any that are derived.

    With `kept`, the features are those columns of an earlier model. That is not the user asking for
    them, so their rare values and their proxies for protected groups are still held back.
    """
    problem = choose_terms(rows, spec, skipped, kept)
    return replace(problem, raw_profiles=raw_profiles(problem.rows, problem.totals, problem.terms))


def choose_terms(rows: Labelled, spec: Spec, skipped: int = 0, kept: Sequence[str] = ()) -> Problem:
    """Draw the sample, and choose the features and their levels. Only a card needs `prepare`."""
    decisions = Decisions(spec, kept)
    names = candidate_names(rows.table, decisions)
    sizes = class_totals(rows, spec)
    candidates = _sampled_candidates(rows, sizes, names, decisions)
    rows, sample = candidates.rows, candidates.sample

    progress.info("Choosing the levels")
    screened = candidates.screened()
    sample = in_risk_sets(sample, sizes, spec.plain)
    columns = {column.name: column_in(sample, column) for column in screened}
    baseline = baseline_terms(rows, sample)
    terms = [*_binned(columns, replace(candidates, sample=sample), len(columns)), *baseline]
    limits.check_weights(len(terms) + spec.max_pairs + spec.derive, sample.family.predictors)
    sample = with_residual_dispersion(terms, sample, spec)
    for search in () if kept else (from_dates, from_numbers):
        if found := search(Start(candidates, terms, sample)):
            new = {column.name: column_in(sample, column) for column in found}
            columns |= new
            sample = replace(sample, columns=sample.columns | new)
            added = _binned(new, replace(candidates, sample=sample), len(columns))
            terms = [*(term for term in terms if not term.is_baseline), *added, *baseline]
            sample = with_residual_dispersion(terms, sample, spec)
    rows, spec = candidates.rows, candidates.spec  # with any derived columns that were found
    if spec.select and not kept:
        progress.info("Selecting features")
        terms = selected(terms, sample, decisions, spec.select)
    if spec.pairs:
        singles = [term for term in terms if not term.is_baseline]
        terms = [*singles, *_pairs(terms, columns, sample, decisions), *baseline]
        sample = with_residual_dispersion(terms, sample, spec)
    return Problem(rows, sizes, skipped, spec, sample, terms, decisions, (), candidates)


def prepare_on_bins(
    rows: Labelled,
    spec: Spec,
    skipped: int,
    kept: Sequence[str],
    card: Scorecard,
    features: Sequence[Feature],
    offsets: Collection[str] = (),
) -> Problem:
    """Draw the sample, and take the levels from these features of an earlier card.

    They read the `kept` columns. Those named in `offsets` keep their points too.
    """
    decisions = Decisions(spec, kept)
    sizes = class_totals(rows, spec)
    sample = with_word_scores(_sampler(rows, sizes, spec, kept).draw(rows.id), sizes, decisions)
    sample = in_risk_sets(sample, sizes, spec.plain)
    terms = terms_on_own_bins(card, features, rows, sample, decisions, offsets)
    terms += baseline_terms(rows, sample)
    sample = with_residual_dispersion(terms, sample, spec)
    profiles = raw_profiles(rows, sizes, terms)
    return Problem(rows, sizes, skipped, spec, sample, terms, decisions, profiles)


def estimate(problem: Problem) -> Estimates:
    """Count every level on all rows, fit the weights, and test each term."""
    terms, sample, spec = problem.terms, problem.sample, problem.spec
    needs_steps = not sample.is_whole and spec.method != "naive"
    progress.info("Counting the levels")
    with blas_threads_for(terms), ExitStack() as stack:
        # The first guess, and the import of statsmodels, go on while the engine copies the bins.
        with ThreadPoolExecutor(1) as background:
            guess = _start_first_guess(problem, background) if needs_steps else None
            passes = stack.enter_context(
                passes_over(problem.rows, problem.totals, sample, terms, repeatedly=needs_steps)
            )
        counted = passes.count(guess.result() if guess else None, is_adjusted(spec))
        check_counts(problem, counted.sums)
        risks = risks_of(terms, counted.sums, sample, spec, counted.residuals)

        progress.info("Fitting the weights")
        if counted.residuals:
            weights = weights_of_all_rows(terms, risks, sample, spec, passes, counted.residuals)
        elif spec.method == "naive":
            weights = naive_weights(risks, sample)
        else:
            weights = weights_of_whole_sample(terms, risks, sample, spec)
        weights, sample = with_final_dispersion(weights, terms, sample)
        tests = p_values(terms, weights, sample)
        return Estimates(risks, weights, tests, counted.rows, in_own_units(sample))


def _start_first_guess(problem: Problem, background: Executor) -> Future[Predictor]:
    """It is a relaxed model, whatever the method."""
    terms, sample = problem.terms, problem.sample
    spec = with_fields(problem.spec, method="relaxed")
    risks = risks_of(terms, sample_counts(terms, sample), sample, spec)  # on this thread's DuckDB
    return background.submit(first_guess, terms, risks, sample, spec)


def suspect_features(problem: Problem, estimates: Estimates) -> list[Finding]:
    """The features that are strong enough to be leaks."""
    with blas_threads_for(problem.terms):
        return suspects(
            problem.terms, estimates.risks, estimates.weights, problem.sample, problem.spec
        )


def class_totals(rows: Labelled, spec: Spec) -> Totals:
    """The size of each stratum. It is an error if a class is empty."""
    sizes = totals(rows)
    if absent := [name for name, size in zip(rows.outcome.classes, sizes.rows) if not size]:
        raise RnbError(
            f"The rows to fit hold no {listing(absent)} in {spec.target!r}. A fit needs every "
            f"class, so merge a rare one with another, or leave it out with {option('where')}."
        )
    if rows.outcome.distribution in ("poisson", "tweedie", "gamma") and not sizes.rows[1]:
        raise RnbError(f"{spec.target!r} is never above 0 in the rows to fit.")
    if not rows.outcome.distribution and not all((sizes.at_risk or sizes).rows):
        raise RnbError(f"The rows to fit hold only one class of {spec.target!r}. A fit needs both.")
    return sizes


def _sampled_candidates(
    rows: Labelled, sizes: Totals, names: Sequence[str], decisions: Decisions
) -> Candidates:
    """A key that repeats becomes the rows' id, and columns of words become their word scores."""
    sampler = _sampler(rows, sizes, decisions.spec, names)
    sampler.also_fetch_dates(dates_to_try(rows.table, decisions, names))
    candidates = Candidates(rows, sampler.draw(rows.id), decisions)
    if candidates.sample.ids is None and (key := candidates.repeated_key()):
        candidates = Candidates(replace(rows, id=key), sampler.redraw(key), decisions)
    if decisions.spec.word_columns:
        sample = with_word_scores(candidates.sample, sizes, decisions)
        candidates = Candidates(candidates.rows, sample, decisions)
    return candidates


def _sampler(rows: Labelled, sizes: Totals, spec: Spec, names: Sequence[str]) -> Sampler:
    """The protected columns are sampled too, where the table has them, to look for their
    proxies."""
    progress.info("Sampling %s rows", f"{sum(sizes.rows):,}")
    protected = [name for name in spec.protected if rows.table.find(name) and name not in names]
    texts = lists_as_text(rows.table, spec, names)
    return Sampler(rows, sizes, [*names, *protected], spec.plain, texts)


def _binned(columns: dict[str, Column], candidates: Candidates, in_all: int) -> list[Term]:
    """These are some of `in_all` columns, which share the levels that per-bin has room for."""
    spec, smooth_cells = candidates.spec, 0
    if spec.method == "per-bin":
        family = candidates.sample.family
        most = _MAX_SMOOTH_CELLS if family is BINOMIAL else _MAX_SMOOTH_CELLS_OF_OTHERS
        room = _SMOOTH_LEVELS // (in_all * family.freedom)
        smooth_cells = max(_MIN_SMOOTH_CELLS, min(most, room))
    terms = []
    for name, column in columns.items():
        is_category = name in candidates.categories
        term = binned_term(column, is_category, candidates.sample, spec, smooth_cells)
        terms.append(candidates.without_proxies(term))
    return terms


def _pairs(
    terms: list[Term], columns: dict[str, Column], sample: Sample, decisions: Decisions
) -> list[Term]:
    progress.info("Looking for pairs")
    spec = decisions.spec
    weights = sample_weights(terms, sample, spec)
    with blas_threads_for(terms):
        if spec.named_pairs:
            return named_pairs(terms, columns, weights, sample, decisions)
        return find_pairs(terms, columns, weights, sample, spec)


def check_counts(problem: Problem, counts: Sequence[Floats]) -> None:
    """The engine and the sample must tell the same story."""
    sampled = sample_counts(problem.terms, problem.sample) if problem.sample.is_whole else counts
    for term, counted, expected in zip(problem.terms, counts, sampled):
        is_number = len(term.binnings) == 1 and term.binnings[0].cuts is not None
        unreadable = term.family.sizes(counted[-1])
        if is_number and unreadable:
            raise StrayText({term.name: f"{unreadable:,.0f} rows"})
        if not np.allclose(counted, expected, rtol=1e-6, atol=1e-4):
            raise changed(problem.rows)
