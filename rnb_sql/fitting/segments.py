"""Fit a card for each segment, and measure on unseen rows whether that beats a single card."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as with_changes

from msgspec.structs import replace

from rnb_sql.data.outcome import Labelled, label
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.engines.table import Table
from rnb_sql.errors import QueryError, RnbError
from rnb_sql.evaluation.groups import Grouping
from rnb_sql.evaluation.incumbent import Incumbent, score_beside
from rnb_sql.evaluation.measure import measure
from rnb_sql.evaluation.paired import compare_scores
from rnb_sql.evaluation.results import Evaluation
from rnb_sql.evaluation.scored import USUAL_THRESHOLD, Reading, Scored, pooled
from rnb_sql.fitting.fit import prepare, solve
from rnb_sql.fitting.patterns import in_table_terms
from rnb_sql.fitting.problem import Problem
from rnb_sql.fitting.segment_assembly import assemble_segments, joined_cards
from rnb_sql.fitting.segment_sizes import SegmentSizes
from rnb_sql.fitting.trials import trial_of
from rnb_sql.fitting.validation import plan_remarks, plan_step, trial_card
from rnb_sql.messages import progress, without_notes
from rnb_sql.options import option
from rnb_sql.scorecard.card import LeftOut, Scorecard
from rnb_sql.scorecard.segments import MAX_CARDS, Difference, SegmentedCard, SegmentGain
from rnb_sql.scorecard.spec import MIN_PEOPLE, Spec
from rnb_sql.scoring.derived import for_card

_HOLDOUT = 0.3  # of the rows, on which the segments are judged if the user holds none out
_PROXY = "a level of it all but identifies a protected group"


def fit_segments(
    table: Table, spec: Spec, plan: ValidationPlan, by: str | Sequence[str] | None = None
) -> tuple[SegmentedCard, Evaluation | None]:
    """The model and, if the plan holds rows out, its figures on them.

    Without a plan the model is fitted on all rows, and a second one on most of them is judged.
    """
    spec = _checked(in_table_terms(spec, table), table)
    rows, skipped = label(table, spec, relabel=False)
    card, evaluation = _judged(rows, spec, skipped, plan, Grouping.of(rows.table, by))
    if not plan:
        return card, None
    step = plan_step(plan, evaluation)
    history = replace(card.training.history, validation=(step,), holdout=plan.holdout)
    return replace(card, training=replace(card.training, history=history)), evaluation


def segment_spec(spec: Spec, barred: Collection[str] = ()) -> Spec:
    """The spec of one segment's card, which reads neither the segment column nor the `barred`."""
    left_out = [str(spec.segment), *barred]
    features = tuple(name for name in spec.features if name not in left_out)
    if spec.features and not features:
        raise RnbError(f"The cards need a feature besides the segment column {spec.segment!r}.")
    pairs = tuple(pair for pair in spec.named_pairs if set(pair).isdisjoint(left_out))
    return replace(
        spec,
        segment=None,
        pairs=(pairs or 0) if spec.named_pairs else spec.pairs,
        features=features,
        exclude=(*spec.exclude, *left_out),
        columns={
            name: column_spec for name, column_spec in spec.columns.items() if name not in left_out
        },
    )


@contextmanager
def fitting_segment(name: str) -> Iterator[None]:
    """Say which segment an error is about, and drop the notes that the pooled fit has given."""
    progress.info("Fitting the card of %s", name)
    try:
        with without_notes():
            yield
    except QueryError:
        raise
    except RnbError as error:
        raise RnbError(f"In the segment {name!r}: {error}") from error


def _checked(spec: Spec, table: Table) -> Spec:
    """The spec, with the segment column as one more feature of the pooled card.

    A single card could use that column too, so the segments have to beat one that does.
    """
    actual = table.actual(str(spec.segment))
    column = next(name for name in table.names if table.actual(name) == actual)
    roles: dict[str, Collection[str | None]] = {
        "the outcome": [spec.target],
        "the key": [spec.id],
        "the weight": [spec.weight],
        "the frequency": [spec.frequency],
        "protected": spec.protected,
        "excluded": spec.exclude,
    }
    for role, names in roles.items():
        if column in names:
            raise RnbError(f"{column!r} is {role}, so it cannot choose a row's card.")
    if spec.rejects is not None:
        raise RnbError(
            f"Outcomes are inferred only for a single card. Leave out {option('rejects')} or "
            f"{option('segment')}."
        )
    if spec.scale.range:
        raise RnbError(
            "A range would give each segment's card a scale of its own. Give the scale as "
            "points_to_double, base_score and base_odds."
        )
    asked = spec.for_column(column)
    # Listing a column asks for it, so what a fit holds back by default is written out too.
    choices = replace(
        asked,
        screened=None,
        kind=asked.kind or ("category" if asked.cuts is None else None),
        min_people=asked.min_people or MIN_PEOPLE,
        proxy_points=bool(asked.proxy_points),
    )
    features = tuple(dict.fromkeys([*spec.features, column])) if spec.features else ()
    spec = replace(
        spec, segment=column, features=features, columns={**spec.columns, column: choices}
    )
    segment_spec(spec)  # which refuses before any long work
    return spec


def _judged(
    rows: Labelled, spec: Spec, skipped: int, plan: ValidationPlan, grouping: Grouping
) -> tuple[SegmentedCard, Evaluation]:
    """The model with its gain over a single card, and its figures on held-out rows."""
    is_on_all_rows = bool(plan.folds or not plan)
    plan = plan or ValidationPlan(_HOLDOUT)
    with trial_of(
        rows,
        spec,
        plan,
        fit_on=lambda training: _fitted(training, spec, skipped),
        key_of=lambda card: card.training.repeated_key,
        is_on_all_rows=is_on_all_rows,
    ) as trial:
        card, cards = trial.fit, [trial.fit]
        if is_on_all_rows:
            progress.info("Comparing the segments with a single card")
            share = 1 - (1 / plan.folds if plan.folds else _HOLDOUT)
            with without_notes():
                cards = [_fitted(split.training, spec, share=share) for split in trial.splits]
        threshold = spec.threshold or USUAL_THRESHOLD
        parts = [
            _beside_single_card(split_card, test, grouping, threshold)
            for split_card, test in zip(cards, trial.held_out_rows(card))
        ]
        with pooled(parts).held() as scored:
            evaluation = measure(scored, spec.favourable, plan.basis, plan_remarks(plan, spec))
            gain = None if evaluation.auc is None else _gain(scored, evaluation.rows, spec)
    return replace(card, segmentation=replace(card.segmentation, gain=gain)), evaluation


def _beside_single_card(
    card: SegmentedCard, rows: Labelled, grouping: Grouping, threshold: float
) -> Scored:
    """The rows were split before the fit found any derived columns, so those are added here."""
    rows = with_changes(rows, table=for_card(rows.table, card))
    return score_beside(card, rows, grouping, threshold, Incumbent(card.pooled))


def _fitted(rows: Labelled, spec: Spec, skipped: int = 0, share: float = 1.0) -> SegmentedCard:
    """`share` says how much of the final model's rows these are. Under 1, it is only a trial."""
    is_final = share == 1
    card_from = solve if is_final else trial_card
    sizes = SegmentSizes.of(rows, spec)
    if is_final:
        sizes.require_usable()
    problem = prepare(rows, replace(spec, segment=None), skipped)
    if is_final:
        _refuse_proxy(problem, sizes.binning.column)
    if problem.rows.id != rows.id:  # a key that repeats, so there are fewer people than rows
        rows = problem.rows
        sizes = SegmentSizes.of(rows, spec)
        if is_final:
            sizes.require_usable()
    single_card = card_from(problem)

    # A segment has fewer rows to show a leak or a proxy, so what all rows showed holds for each.
    proxies = [
        LeftOut(term.name, _PROXY, "unsuitable")
        for term in problem.terms
        if term.proxy_bins and not problem.decisions.is_asked_for(term.name)
    ]
    unsuitable = [each for each in problem.decisions.left_out if each.kind == "unsuitable"]
    # All cards share one set of derived columns, which is the one that all rows chose.
    rows, spec = problem.rows, replace(spec, derived=problem.spec.derived, derive=0)
    own_spec = segment_spec(spec, [each.column for each in (*unsuitable, *proxies)])
    card_of_bin: dict[int, Scorecard] = {}
    for bin_index in sizes.large_bins(share)[:MAX_CARDS]:
        with fitting_segment(sizes.binning.labels()[bin_index]):
            card = card_from(prepare(rows.where(sizes.condition(rows, bin_index)), own_spec))
        left_out = (*card.training.left_out, *proxies)
        card_of_bin[bin_index] = replace(card, training=replace(card.training, left_out=left_out))
    if not is_final:
        return joined_cards(sizes.binning, single_card, card_of_bin)
    return assemble_segments(rows, sizes.binning, single_card, card_of_bin)


def _refuse_proxy(problem: Problem, column: str) -> None:
    """Its own card would treat a protected group apart, which withholding points cannot mend."""
    for finding in problem.decisions.findings:
        if (finding.column, finding.kind) == (column, "proxy_without_points"):
            raise RnbError(
                f"A value of {column!r} all but identifies a protected group, so it cannot choose "
                f"a row's card. If that is lawful, set proxy_points = true under [columns.{column}]"
                " in a spec."
            )


def _gain(scored: Scored, rows: int, spec: Spec) -> SegmentGain:
    """The log loss decides, since it rewards both the order and the size of probabilities."""
    single_card = Reading("a single card", "rising", is_probability=True)
    against = compare_scores(scored, single_card, spec.favourable)
    assert against.log_loss is not None and against.log_loss_difference is not None
    low, high = against.log_loss_low, against.log_loss_high
    gain = SegmentGain(
        "no clear difference",
        rows,
        _difference(against.log_loss, against.log_loss_difference, low, high),
        _difference(against.auc, against.auc_difference, against.low, against.high),
    )
    if high is not None and high < 0:
        return replace(gain, verdict="better")
    if low is not None and low > 0:
        return replace(gain, verdict="worse")
    return gain


def _difference(other: float, value: float, low: float | None, high: float | None) -> Difference:
    """Rounded, so that the model file does not depend on the order of a sum."""
    low, high = (None if end is None else round(end, 8) for end in (low, high))
    return Difference(round(other, 8), round(value, 8), low, high)
