"""The functions of `rnb_sql` that make a model, or that need none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from rnb_sql import api
from rnb_sql.api.keywords import Names, OutcomeValues, outcome_keywords, spec_and_reading
from rnb_sql.api.model import Model
from rnb_sql.arguments import listed
from rnb_sql.atomic import StrPath
from rnb_sql.data.opening import DataOptions
from rnb_sql.errors import RnbError
from rnb_sql.fairness import BAND
from rnb_sql.options import option
from rnb_sql.scorecard import file
from rnb_sql.scorecard.rules import Rule
from rnb_sql.scorecard.spec import (
    ColumnSpec,
    Direction,
    Infer,
    Method,
    Missing,
    OutcomeKind,
    ScaleSpec,
    SpecSource,
)

if TYPE_CHECKING:
    from rnb_sql import Audit, Comparison, Evaluation, Exploration
    from rnb_sql.cards.peers import Special
    from rnb_sql.drift.periods import Every
    from rnb_sql.evaluation.scored import Direction as ScoreDirection


def explore(
    data: Any,
    target: str | None = None,
    *,
    period: str | None = None,
    every: Every | None = None,
    output: StrPath | None = None,
    spec: SpecSource = None,
    outcome: OutcomeKind | None = None,
    exposure: str | None = None,
    time: str | None = None,
    positive: OutcomeValues | None = None,
    negative: OutcomeValues | None = None,
    above: float | None = None,
    id: str | None = None,
    weight: str | None = None,
    frequency: str | None = None,
    features: Names | None = None,
    exclude: Names | None = None,
    protected: Names | None = None,
    select: int | None = None,
    missing: Missing | None = None,
    special: Sequence[float] | None = None,
    direction: Direction | None = None,
    max_bins: int | None = None,
    min_bin: float | None = None,
    derived: Mapping[str, str] | None = None,
    columns: Mapping[str, Mapping[str, Any] | ColumnSpec] | None = None,
    **options: Unpack[DataOptions],
) -> Exploration:
    """Rank every column before a fit, and say which of them a fit would leave out.

    Args:
        data: A file, a frame or, with `db`, a table's name or a SELECT.
        target: The outcome column.
        period: A date or label column. Each column's stability is checked over its periods.
        every: The length of a period: `day`, `month`, `quarter`, `year` or each `value`.
        output: An HTML file to write the binning workbench to.
        spec, outcome, exposure, time: As in `fit`.
        positive, negative, above, id, weight, frequency: As in `fit`.
        features, exclude, protected, select, missing, special: As in `fit`.
        direction, max_bins, min_bin, derived, columns: As in `fit`.
        **options: The reading options, such as `db`, `where` and `rename`.

    Example:
        >>> found = rnb_sql.explore(loans, "bad", id="id", protected=["sex"])
        >>> found.columns[0].name, found["sex"].left_out
        ('income', 'protected')
    """
    full_spec, reading = spec_and_reading(locals())
    return api.exploring.explore_columns(data, full_spec, period, every, reading, output)


def fit(
    data: Any,
    target: str | None = None,
    *,
    spec: SpecSource = None,
    outcome: OutcomeKind | None = None,
    exposure: str | None = None,
    time: str | None = None,
    positive: OutcomeValues | None = None,
    negative: OutcomeValues | None = None,
    above: float | None = None,
    favourable: bool | None = None,
    id: str | None = None,
    weight: str | None = None,
    frequency: str | None = None,
    base_rate: float | None = None,
    rejects: str | None = None,
    infer: Infer | None = None,
    reject_odds: float | None = None,
    segment: str | None = None,
    features: Names | None = None,
    exclude: Names | None = None,
    protected: Names | None = None,
    method: Method | None = None,
    plain: bool | None = None,
    pairs: int | Sequence[Sequence[str]] | None = None,
    derive: int | None = None,
    select: int | None = None,
    non_negative: bool | None = None,
    missing: Missing | None = None,
    special: Sequence[float] | None = None,
    direction: Direction | None = None,
    max_bins: int | None = None,
    min_bin: float | None = None,
    threshold: float | None = None,
    decisions: Mapping[str, str] | None = None,
    reasons_near: float | None = None,
    scale: Mapping[str, Any] | ScaleSpec | None = None,
    derived: Mapping[str, str] | None = None,
    columns: Mapping[str, Mapping[str, Any] | ColumnSpec] | None = None,
    rules: Sequence[Mapping[str, Any] | Rule] | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    test_where: str | None = None,
    by: Names | None = None,
    **options: Unpack[DataOptions],
) -> Model:
    """Fit a scorecard.

    `target` and the keywords from `outcome` to `rules` are the keys of a spec. One that is left at
    None takes its value from `spec`, or else its default. With `holdout`, `folds` or `test_where`,
    the model's `validation` has its figures on unseen rows.

    Args:
        data: A file, a frame or, with `db`, a table's name or a SELECT.
        target: The outcome column.
        spec: A TOML file or a mapping of the same keys.
        outcome: What the target holds: `binary` (the default), `classes`, a `count`, an `amount`,
            or for `time` whether an event happened.
        exposure: A column that a count or an amount is a rate of, such as years insured.
        time: A column with the period in which the event happened, or the row was last seen.
        positive: The value to predict, or several. It is not needed for true, yes or 1.
        negative: The opposite value, or several. Rows with any other value are then skipped.
        above: The outcome is the target being above this number.
        favourable: Whether the outcome is good for the person, such as repaying.
        id: The key column. Rows that share an id stay together in a split.
        weight: A column of sampling weights.
        frequency: A column that says how many identical rows each row stands for.
        base_rate: The population's outcome rate, if `data` was undersampled or enriched by outcome.
        rejects: A SQL condition for the rows that were declined, whose outcomes are inferred.
        infer: How: by `fuzzy` augmentation (the default), or in each score band's `parcel`.
        reject_odds: A reject's odds of the outcome over those of an accepted row with its score.
            The default is 1.
        segment: A column whose values each get a card of their own, in one model on one scale.
        features: The columns to use. The default is every suitable column.
        exclude: Columns not to use. In a list of columns, `*` matches any text.
        protected: Columns that are never predictors, and whose copies and proxies are not either.
        method: How the evidence is weighed: `relaxed` (the default), `naive` or `per-bin`.
        plain: Follow the paper's recipe, in which each distinct value is a level, with no pooling
            or penalty.
        pairs: The most crossed pairs of columns to add, or the pairs, as `[["age", "income"]]`.
        derive: The most ratios, sums and differences of numbers to find and add.
        select: Keep at most this many of the best columns.
        non_negative: Let no weight reverse its feature's evidence.
        missing: A missing value is a `level` (the default), gives `no-evidence`, or is `riskiest`.
        special: The special codes of every number, such as `[-9]`.
        direction: How risk may move as a number grows: `free` (the default), `rising`, `falling` or
            `monotone`.
        max_bins: The most bins or groups that a column is given.
        min_bin: The smallest bin, as a share of all rows.
        threshold: A row is selected above this probability. It adds `decision` to the scores.
        decisions: Their names for people, such as `{"above": "Decline", "below": "Approve"}`.
        reasons_near: Reasons compare a row with those near this probability, not with the mean row.
        scale: A credit scale, with `points_to_double`, `base_score` and `base_odds`, or with a
            `range` such as `[300, 850]`. Either may have `whole_points`.
        derived: New columns, by name, in DuckDB's SQL, such as `{"ratio": "loan / value"}`.
        columns: Choices for single columns, such as `{"age": {"cuts": [25, 35]}}`.
        rules: Rules that relabel outcomes or override decisions.
        holdout: Measure on this share of the rows, and fit on the rest.
        test_where: Measure on the rows that meet this SQL condition, and fit on the rest.
        folds: Cross-validate in this many folds.
        by: Columns whose crossed groups are also measured on the unseen rows.
        **options: The reading options, such as `db`, `where` and `rename`.

    Example:
        >>> model = rnb_sql.fit(loans, "bad", id="id", protected=["sex"], holdout=0.3)
        >>> model
        <Model ...: 2 features for 'bad'>
        >>> model.validation.basis
        'held out'
    """
    plan = api.fitting.ValidationPlan(holdout, folds, test_where)
    if listed(by) and not plan:
        raise RnbError(
            f"{option('by')} splits the figures on unseen rows, so it needs {option('holdout')}, "
            f"{option('folds')} or {option('test_where')}."
        )
    full_spec, reading = spec_and_reading(locals())
    card, validation = api.fitting.fit_model(data, full_spec, plan, by, reading)
    model = Model(card)
    model.validation = validation
    return model


def load(path: StrPath) -> Model:
    """Read a model file.

    Args:
        path: A file that `Model.save` or `rnb fit` wrote.

    Example:
        >>> model.save("model.json")
        >>> rnb_sql.load("model.json").version == model.version
        True
    """
    return Model(file.load(path))


def import_card(
    card: Any,
    data: Any = None,
    target: str | None = None,
    *,
    positive: OutcomeValues | None = None,
    favourable: bool = False,
    id: str | None = None,
    weight: str | None = None,
    frequency: str | None = None,
    points_to_double: float | None = None,
    base_score: float | None = None,
    base_odds: float | None = None,
    special: Special | None = None,
    initial_score: float | None = None,
    printed_cuts: bool = False,
    **options: Unpack[DataOptions],
) -> Model:
    """Make a model that scores as a card does. Edits to one of our own cards are recorded.

    Args:
        card: A CSV, xlsx or PMML file, a frame, scorecardpy's card, or a fitted optbinning
            `Scorecard`.
        data: Rows with outcomes, to count in the card's levels. Drift needs the counts.
        target: The outcome column.
        positive: The outcome that the card predicts, unless it is true, yes or 1.
        favourable: Whether that outcome is good for the person.
        id: The key column.
        weight: A column of sampling weights.
        frequency: A column that counts identical rows.
        points_to_double: With the next two, the scale of a card that does not state it. Without
            them, it is estimated from `data`.
        base_score: The score at `base_odds`.
        base_odds: Good to bad, such as 50 for 50 to 1.
        special: The special codes of an optbinning table: a list, or a list for each column or
            named special level.
        initial_score: The `intercept_` of an optbinning table that is intercept based.
        printed_cuts: Take an optbinning table's rounded cuts as they are.
        **options: How to read the data, as for `fit`.

    Example:
        >>> model.save_card("card.csv")
        >>> rnb_sql.import_card("card.csv", loans).version == model.version
        True
    """
    return Model(api.cards.import_card(locals()))


def compare(
    data: Any,
    target: str | None = None,
    *,
    by: Names | None = None,
    methods: Names | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    test_where: str | None = None,
    max_rows: int | None = None,
    spec: SpecSource = None,
    positive: OutcomeValues | None = None,
    negative: OutcomeValues | None = None,
    above: float | None = None,
    favourable: bool | None = None,
    id: str | None = None,
    weight: str | None = None,
    frequency: str | None = None,
    features: Names | None = None,
    exclude: Names | None = None,
    protected: Names | None = None,
    plain: bool | None = None,
    pairs: int | Sequence[Sequence[str]] | None = None,
    derive: int | None = None,
    select: int | None = None,
    non_negative: bool | None = None,
    missing: Missing | None = None,
    special: Sequence[float] | None = None,
    direction: Direction | None = None,
    max_bins: int | None = None,
    min_bin: float | None = None,
    threshold: float | None = None,
    decisions: Mapping[str, str] | None = None,
    reasons_near: float | None = None,
    scale: Mapping[str, Any] | ScaleSpec | None = None,
    derived: Mapping[str, str] | None = None,
    columns: Mapping[str, Mapping[str, Any] | ColumnSpec] | None = None,
    rules: Sequence[Mapping[str, Any] | Rule] | None = None,
    **options: Unpack[DataOptions],
) -> Comparison:
    """Fit each method on the same rows, and measure it on the rest: by default a held-out 30%.

    Args:
        data: A file, a frame or, with `db`, a table's name or a SELECT.
        target: The outcome column.
        by: Columns whose crossed groups are also measured.
        methods: Any of `relaxed`, `per-bin`, `naive`, `logistic`, `adaboost`, `mlp`, `forest` and
            `boosting`. The default is all of them.
        holdout: Measure on this share of the rows, and fit on the rest.
        test_where: Measure on the rows that meet this SQL condition, and fit on the rest.
        folds: Cross-validate in this many folds.
        max_rows: A larger table is sampled down to this many rows. The default is 100,000.
        spec, positive, negative, above, favourable, id, weight, frequency: As in `fit`.
        features, exclude, protected, plain, pairs, select, non_negative, missing, special: As in
            `fit`.
        direction, max_bins, min_bin, threshold, decisions, reasons_near, scale: As in `fit`.
        derive, derived, columns, rules: As in `fit`.
        **options: The reading options, such as `db`, `where` and `rename`.

    Example:
        >>> comparison = rnb_sql.compare(loans, "bad", id="id", methods=["relaxed", "naive"])
        >>> [entry.method for entry in comparison.entries]
        ['relaxed', 'naive']
    """
    if "method" in options:
        raise RnbError("compare runs several methods. Name them with methods=, not method=.")
    plan = api.fitting.ValidationPlan(holdout, folds, test_where)
    full_spec, reading = spec_and_reading(locals())
    return api.comparing.compare_methods(data, full_spec, plan, by, methods, max_rows, reading)


def evaluate(
    data: Any,
    score: str,
    target: str,
    *,
    by: Names | None = None,
    threshold: float | None = None,
    direction: ScoreDirection | None = None,
    favourable: bool = False,
    against: Model | StrPath | None = None,
    against_score: str | None = None,
    against_direction: ScoreDirection | None = None,
    approve: float | None = None,
    positive: OutcomeValues | None = None,
    negative: OutcomeValues | None = None,
    above: float | None = None,
    weight: str | None = None,
    frequency: str | None = None,
    id: str | None = None,
    allow_mismatch: bool = False,
    **options: Unpack[DataOptions],
) -> Evaluation:
    """Measure a score that is already in the data. If it is no probability, only its ranking is.

    Args:
        data: A file, a frame or, with `db`, a table's name or a SELECT.
        score: The column that holds the score.
        target: The outcome column.
        by: Columns whose crossed groups are also measured.
        threshold: A row is selected when its score is on the likelier side of this.
        direction: Whether the outcome's chance is `rising` or `falling` in the score. By default
            the rows settle it, and a remark says how.
        favourable: Whether the outcome is good for the person, so that the likeliest are approved.
        against: Another model, or its file, to compare with on the same rows.
        against_score: A column of scores to compare with.
        against_direction: Whether the outcome's chance is `rising` or `falling` in the other
            score. By default the rows settle it, and a remark says how.
        approve: The share of rows that each side approves, for the swap set.
        positive, negative, above, weight, frequency, id: As in `Model.evaluate`.
        allow_mismatch: Go on even if the data does not match the model in `against`.
        **options: The reading options, such as `db`, `where` and `rename`.

    Example:
        >>> evaluation = rnb_sql.evaluate(loans, "income", "bad", against=model)
        >>> evaluation.direction, evaluation.against.auc_difference < 0
        ('falling', True)
    """
    outcome = outcome_keywords(locals())
    other = api.evaluating.incumbent_of(against, against_score, against_direction, approve)
    return api.evaluating.evaluate_column(
        data, score, by, threshold, direction, favourable, other, allow_mismatch, outcome, options
    )


def audit(
    data: Any,
    score: str,
    group: Names,
    *,
    threshold: float | None = None,
    top: float | None = None,
    favourable: bool = False,
    reference: object = None,
    band: float = BAND,
    gate: Names | None = None,
    clean: Names | None = None,
    target: str | None = None,
    positive: OutcomeValues | None = None,
    negative: OutcomeValues | None = None,
    above: float | None = None,
    weight: str | None = None,
    frequency: str | None = None,
    id: str | None = None,
    **options: Unpack[DataOptions],
) -> Audit:
    """Audit a score that is already in the data, with no model. Error rates need a `target`.

    Args:
        data: A file, a frame or, with `db`, a table's name or a SELECT.
        score: The column that holds the score.
        group: The group column, or several to cross. `"age:30"` splits a number, and
            `"race=A|B"` picks values.
        threshold: A row is selected when its score is above this.
        top: Select this share of the rows, the highest scores first, in place of a threshold.
        favourable: Whether being selected is good for the person.
        reference: The group to compare the others with. The default is the largest.
        band: The largest difference of rates that passes.
        gate: The measures that must pass, or `"none"`. The default is all of them.
        clean: Columns that are 0 or false for a person with a clean record.
        target: The outcome column.
        positive: The value to predict, or several. It is not needed for true, yes or 1.
        negative: The opposite value, or several. Rows with any other value are then skipped.
        above: The outcome is the target being above this number.
        weight: A column of sampling weights.
        frequency: A column that says how many identical rows each row stands for.
        id: The key column. Rows that share an id are not taken as independent.
        **options: The reading options, such as `db`, `where` and `rename`.

    Example:
        >>> audit = rnb_sql.audit(loans, "income", "sex", threshold=50, favourable=True)
        >>> sorted(group.group for group in audit.groups)
        ['f', 'm']
    """
    outcome = outcome_keywords(locals())
    groups = api.auditing.AuditOptions(group, reference, band, gate, clean, top)
    return api.auditing.audit_column(data, score, groups, threshold, favourable, outcome, options)
