"""A fitted model, and all that can be done with it. Each method calls a topic module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import msgspec

from rnb_sql import api, display
from rnb_sql.api.keywords import Names, OutcomeValues, outcome_keywords
from rnb_sql.arguments import listed
from rnb_sql.atomic import StrPath
from rnb_sql.data.opening import DatabaseOptions, DataOptions
from rnb_sql.drift.limits import MAX_UNSEEN, Limits
from rnb_sql.fairness import BAND
from rnb_sql.scorecard import file
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.describe import describe, missing_from_spec, spec_with_bins
from rnb_sql.scorecard.segments import feature_names
from rnb_sql.scorecard.spec import SpecSource
from rnb_sql.scorecard.version import model_version

if TYPE_CHECKING:
    import pandas as pd

    from rnb_sql import (
        Audit,
        Changes,
        Deployment,
        Drift,
        Evaluation,
        Explanation,
        Mitigation,
        Policy,
        Report,
        Verification,
    )
    from rnb_sql.cards.writing import CardFormat
    from rnb_sql.drift.periods import Every
    from rnb_sql.evaluation.scored import Direction
    from rnb_sql.report.charts.canvas import Chart


class Model:
    """A scorecard, made by `fit` or `load`.

    It never changes: `refit`, `mitigate` and `policy` give a new one. Printing it shows the
    scorecard.

    Attributes:
        card: The scorecard as frozen data, which is what `save` writes.
        validation: The figures on unseen rows, after a `fit` that held rows out. It is not saved.
        mitigation: The figures before and after, on a model that `mitigate` returned. It is not
            saved.
        changes: What changed, on a model that `refit` returned. It is not saved.
        choice: The trade-off and the grades, on a model that `policy` returned. It is not saved.
    """

    validation: Evaluation | Any | None = None
    mitigation: Mitigation | None = None
    changes: Changes | None = None
    choice: Policy | None = None

    def __init__(self, card: Scorecard) -> None:
        self.card = card
        self._queries = api.scoring.QueryCache()

    # Looking at the model

    @property
    def version(self) -> str:
        """The hash of what scores a row, which the scores carry as `model_version`.

        Example:
            >>> model.version == model.score(loans)["model_version"][0]
            True
        """
        return model_version(self.card)

    @property
    def intercept(self) -> float:
        """The log odds of the outcome for a row with no evidence either way, on a single card.

        Example:
            >>> model.intercept < 0  # fewer than half of the loans are bad
            True
        """
        return self.card.intercept

    @property
    def features(self) -> pd.DataFrame:
        """A row for each feature.

        It gives the weight, standardized weight, standard error, p-value and information value.

        Example:
            >>> len(model.features)
            2
        """
        return api.tables.feature_table(self.card)

    @property
    def levels(self) -> pd.DataFrame:
        """A row for each level, with its points, as in the card view.

        Example:
            >>> points = model.levels.set_index(["feature", "level"])["points"]
            >>> bool(points["home", "rent"] > points["home", "own"])
            True
        """
        return api.tables.level_table(self.card)

    def save(self, path: StrPath) -> None:
        """Write the model file, which `load` reads. It is written whole or not at all.

        Args:
            path: The JSON file to write.

        Example:
            >>> model.save("model.json")
        """
        file.save(self.card, path)

    def to_dict(self) -> dict[str, Any]:
        """The scorecard as plain data, which is what `rnb show --json` prints.

        Example:
            >>> model.to_dict()["intercept"] == model.intercept
            True
        """
        return describe(self.card)

    def to_spec(self) -> str:
        """The options and the bins as TOML, to edit and fit again.

        Comments say what a spec cannot hold.

        Example:
            >>> "[columns.income]" in model.to_spec()
            True
        """
        comments = "".join(
            f"# {display.printable(remark)}\n" for remark in missing_from_spec(self.card)
        )
        spec = api.deriving.as_written(spec_with_bins(self.card))
        return comments + msgspec.toml.encode(spec).decode()

    def derived_columns(self, data: Any, **options: Unpack[DataOptions]) -> pd.DataFrame:
        """The values of the derived columns that the model scores by, for each row of `data`.

        Like scores, they keep the index of a pandas frame.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> derived = {"monthly": "income / 12"}
            >>> monthly = rnb_sql.fit(loans, "bad", derived=derived, features=["monthly"])
            >>> list(monthly.derived_columns(loans.head(3)))
            ['monthly']
        """
        return api.deriving.derived_frame(self.card, data, options)

    def save_card(self, path: StrPath, format: CardFormat | None = None) -> None:
        """Write the scorecard for other programs, or to edit. `import_card` reads it back.

        Args:
            path: The file to write.
            format: "csv", "xlsx" or "pmml". By default it follows the file's name.

        Example:
            >>> model.save_card("card.xlsx")
        """
        api.cards.write_card(self.card, path, format)

    def chart(self, feature: str | None = None) -> Chart:
        """A matplotlib figure of the features' weights, or of the points of one feature's levels.

        Args:
            feature: The feature whose levels to draw.

        Example:
            >>> model.chart("income").save("income.svg")
        """
        if feature is None:
            return display.weights_chart(self.card)
        return display.feature_chart(self.card, feature)

    def __str__(self) -> str:
        return display.card_text(self.card)

    def __repr__(self) -> str:
        count = len(feature_names(self.card))
        return f"<Model {self.version}: {count} features for {self.card.spec.target!r}>"

    def _repr_html_(self) -> str:
        return display.model_html(self.card)

    # Scoring rows

    @overload
    def score(
        self,
        data: Any,
        output: None = None,
        *,
        id: str | None = ...,
        keep: Sequence[str] = ...,
        interval: bool = ...,
        allow_mismatch: bool = ...,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame: ...

    @overload
    def score(
        self,
        data: Any,
        output: StrPath,
        *,
        id: str | None = ...,
        keep: Sequence[str] = ...,
        interval: bool = ...,
        allow_mismatch: bool = ...,
        **options: Unpack[DataOptions],
    ) -> None: ...

    def score(
        self,
        data: Any,
        output: StrPath | None = None,
        *,
        id: str | None = None,
        keep: Sequence[str] = (),
        interval: bool = False,
        allow_mismatch: bool = False,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame | None:
        """Score each row, giving the columns of the scores view.

        The scores of a pandas frame have its index, also under `where`, so that a column assigned
        back lines up.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            output: A .parquet or .csv file to stream the scores to, in place of returning a frame.
            id: The key column. The default is the model's.
            keep: Input columns to carry into the scores.
            interval: Add a 95% interval, as `probability_low` and `probability_high`.
            allow_mismatch: Go on even if the data does not match the model.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> scores = model.score(loans, keep=["home"])
            >>> scores[["id", "home", "score", "probability"]].shape
            (1000, 4)
            >>> model.score(loans, "scores.parquet")
        """
        kept = listed(keep)
        if output is None:
            return api.scoring.score_to_frame(
                self.card, data, self._queries, id, kept, allow_mismatch, options, interval
            )
        api.scoring.score_to_file(
            self.card, data, output, id, kept, allow_mismatch, options, interval
        )
        return None

    def explain(
        self,
        data: Any,
        row: object = None,
        *,
        id: str | None = None,
        recourse: bool = False,
        **options: Unpack[DataOptions],
    ) -> Explanation:
        """One row's balance of evidence: the points that each feature gave it, and its reasons.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            row: The id of the row. It is not needed if `data` has only one row.
            id: The key column. The default is the model's.
            recourse: Also find up to three smallest sets of changes that would change the
                decision, among the columns that have the key `change` in the spec.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> explanation = model.explain(loans, 7)
            >>> sorted(line.feature for line in explanation.evidence)
            ['home', 'income']
        """
        return api.explaining.explain_row(self.card, data, row, id, options, recourse)

    # Measuring the model

    def evaluate(
        self,
        data: Any,
        *,
        by: Names | None = None,
        threshold: float | None = None,
        against: Model | StrPath | None = None,
        against_score: str | None = None,
        against_direction: Direction | None = None,
        approve: float | None = None,
        target: str | None = None,
        positive: OutcomeValues | None = None,
        negative: OutcomeValues | None = None,
        above: float | None = None,
        weight: str | None = None,
        frequency: str | None = None,
        id: str | None = None,
        relabelled: bool = False,
        allow_mismatch: bool = False,
        **options: Unpack[DataOptions],
    ) -> Evaluation | Any:
        """Measure accuracy, calibration, gains and cut-offs, overall and by group.

        Unless the outcome is yes or no, the result is an `OutcomeEvaluation`.

        The keywords from `target` to `id` each replace the model's own choice.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            by: Columns whose crossed groups are also measured. `"age:30"` splits a number, and
                `"race=A|B"` picks values.
            threshold: A row is selected above this probability. The default is the model's, or else
                0.5.
            against: Another model, or its file, to compare with on the same rows.
            against_score: A column of scores to compare with.
            against_direction: Whether the outcome's chance is `rising` or `falling` in the other
                score. By default the rows settle it, and a remark says how.
            approve: The share of rows that each side approves, for the swap set.
            target: The outcome column.
            positive: The value to predict, or several. It is not needed for true, yes or 1.
            negative: The opposite value, or several. Rows with any other value are then skipped.
            above: The outcome is the target being above this number.
            weight: A column of sampling weights.
            frequency: A column that says how many identical rows each row stands for.
            id: The key column. Rows that share an id are not taken as independent.
            relabelled: Measure against the outcome as the model's rules relabel it.
            allow_mismatch: Go on even if the data does not match the model.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> evaluation = model.evaluate(loans, by="sex")
            >>> round(evaluation.auc, 1), len(evaluation.groups)
            (0.7, 2)
        """
        outcome = outcome_keywords(locals())
        incumbent = api.evaluating.incumbent_of(against, against_score, against_direction, approve)
        return api.evaluating.evaluate_model(
            self.card, data, by, threshold, allow_mismatch, outcome, options, incumbent
        )

    def audit(
        self,
        data: Any,
        group: Names,
        *,
        reference: object = None,
        threshold: float | None = None,
        top: float | None = None,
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
        relabelled: bool = False,
        allow_mismatch: bool = False,
        **options: Unpack[DataOptions],
    ) -> Audit | Any:
        """Compare decisions and errors by group, and find the features behind the mean score gap.

        Unless the outcome is yes or no, predictions are compared, in an `OutcomeAudit`.

        The keywords from `target` to `id` each replace the model's own choice.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            group: The group column, or several to cross. `"age:30"` splits a number, and
                `"race=A|B"` picks values.
            reference: The group to compare the others with. The default is the largest.
            threshold: A row is selected above this probability. The default is the model's.
            top: Select this share of the rows, the likeliest first, in place of a threshold.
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
            relabelled: Measure against the outcome as the model's rules relabel it.
            allow_mismatch: Go on even if the data does not match the model.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> audit = model.audit(loans, "sex", reference="m", gate="demographic_parity")
            >>> audit.verdict
            'pass'
        """
        outcome = outcome_keywords(locals())
        groups = api.auditing.AuditOptions(group, reference, band, gate, clean, top)
        return api.auditing.audit_model(
            self.card, data, groups, threshold, allow_mismatch, outcome, options
        )

    def drift(
        self,
        data: Any,
        *,
        period: str | None = None,
        every: Every | None = None,
        max_psi: float | None = None,
        max_unseen: float = MAX_UNSEEN,
        weighted: bool = True,
        outcomes: bool = True,
        target: str | None = None,
        id: str | None = None,
        **options: Unpack[DataOptions],
    ) -> Drift:
        """Measure how far the rows have moved from those of training, overall and in each period.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            period: A column of dates or labels. Drift is also measured in each of its periods.
            every: The length of a period: `day`, `month`, `quarter`, `year`, or `value` for each
                value.
            max_psi: The population stability index (PSI) that raises an alarm. By default it
                allows for what chance could give on few rows.
            max_unseen: The largest share of values that training never saw, before an alarm.
            weighted: Whether to use the model's sampling weights.
            outcomes: Whether also to check calibration and ranking, where the rows have outcomes.
            target: The outcome column, if it is not the model's.
            id: The key column. Rows that share an id are not taken as independent.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> poorer = loans.assign(income=loans["income"] // 2)
            >>> model.drift(poorer).status
            'alarm'
        """
        limits = Limits(max_psi, max_unseen)
        return api.monitoring.drift_of(
            self.card, data, period, every, limits, weighted, outcomes, target, id, options
        )

    def report(
        self,
        data: Any = None,
        output: StrPath | None = None,
        *,
        title: str | None = None,
        target: str | None = None,
        threshold: float | None = None,
        group: Names | None = None,
        reference: object = None,
        mitigate: bool = False,
        compare: bool = False,
        period: str | None = None,
        every: Every | None = None,
        sample: Mapping[str, str] | None = None,
        against: Model | StrPath | None = None,
        against_score: str | None = None,
        against_direction: Direction | None = None,
        approve: float | None = None,
        about: StrPath | None = None,
        row: object = None,
        id: str | None = None,
        allow_mismatch: bool = False,
        **options: Unpack[DataOptions],
    ) -> Report:
        """Make one HTML page about the model, with a calculator.

        Args:
            data: The rows to measure the model on. Without them, the page shows the model alone.
            output: The HTML file to write.
            title: The heading of the page.
            target: The outcome column, if it is not the model's.
            threshold: A row is selected above this probability. The default is the model's.
            group: A column to audit by, or several to cross.
            reference: The group to compare the others with. The default is the largest.
            mitigate: With `group`, also search for fairer models and show their frontier.
            compare: Also fit other methods on the same columns, and compare them.
            period: A column of dates or labels. Drift is also measured in each of its periods.
            every: The length of a period: `day`, `month`, `quarter`, `year`, or `value` for each
                value.
            sample: Names of parts of the rows, each with its SQL condition, to show side by side.
            against: The incumbent model, or its file, to compare with on the same rows.
            against_score: A column that holds the incumbent's scores.
            against_direction: Whether the outcome's chance is `rising` or `falling` in those.
            approve: The share of rows that each side approves, for the swap set.
            about: A Markdown file with the model's purpose, limits and sign-off.
            row: The id of a row to open the calculator on. This puts that row's values in the page.
            id: The key column. The default is the model's.
            allow_mismatch: Go on even if the data does not match the model.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> model.report(title="Loan risk")
            <Report 'Loan risk'>
        """
        request = api.reporting.Request(
            title,
            target,
            threshold,
            group,
            reference,
            mitigate,
            compare,
            period,
            every,
            row,
            id,
            allow_mismatch,
            {} if sample is None else sample,
            api.evaluating.incumbent_of(against, against_score, against_direction, approve),
        )
        return api.reporting.report_on(self.card, data, output, request, options, about, against)

    # Making a new model from this one

    def policy(
        self,
        data: Any,
        *,
        cut_score: float | None = None,
        approve: float | None = None,
        max_rate: float | None = None,
        gain: float | None = None,
        loss: float | None = None,
        grades: int | None = None,
        master_scale: Any = None,
        target: str | None = None,
        positive: OutcomeValues | None = None,
        negative: OutcomeValues | None = None,
        above: float | None = None,
        weight: str | None = None,
        frequency: str | None = None,
        id: str | None = None,
        relabelled: bool = False,
        allow_mismatch: bool = False,
        **options: Unpack[DataOptions],
    ) -> Self:
        """The same points with a cut-off, rating grades or both. Its `choice` has the trade-off.

        A row is bad if it has the outcome or, where the outcome is favourable, if it lacks it.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            cut_score: Approve this score and all better ones.
            approve: Approve at most this share of the rows.
            max_rate: Approve as many as keeps the share of them that is bad within this.
            gain: What approving a good row brings. With `loss`, the most profit sets the cut-off.
            loss: What approving a bad row costs.
            grades: Make up to this many rating grades.
            master_scale: A file or a frame with `grade`, `max_probability` and `expected_rate`.
            target, positive, negative, above, weight, frequency, id, relabelled: As in `evaluate`.
            allow_mismatch: Go on even if the data does not match the model.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> decided = model.policy(loans, approve=0.8, grades=3)
            >>> decided.choice.chosen.approval_rate <= 0.8
            True
            >>> sorted(set(decided.score(loans)["grade"]))
            ['A', 'B', 'C']
        """
        outcome = outcome_keywords(locals())
        goal = api.policy.Goal(cut_score, approve, max_rate, gain, loss)
        card, choice = api.policy.set_policy(
            self.card, data, goal, grades, master_scale, allow_mismatch, outcome, options
        )
        model = type(self)(card)
        model.choice = choice
        return model

    def refit(
        self,
        data: Any,
        *,
        drop: Names | None = None,
        new_bins: bool = False,
        intercept_only: bool = False,
        base_rate: float | None = None,
        rejects: str | None = None,
        weight: str | None = None,
        frequency: str | None = None,
        threshold: float | None = None,
        holdout: float | None = None,
        test_where: str | None = None,
        allow_mismatch: bool = False,
        allow_worse: bool = False,
        **options: Unpack[DataOptions],
    ) -> Self:
        """Fit a new model with this one's bins and options. Its `changes` says how it differs.

        Any mitigation and base rate are applied again. If the new model is surely worse than this
        one, it raises `WorseModelError`.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            drop: Features to leave out, with any pair that they are in.
            new_bins: Choose the bins again too.
            intercept_only: Keep the points, and move the overall level to that of `data`.
            base_rate: Move only the intercept, to this mean probability on `data`, which then needs
                no outcome.
            rejects: The SQL condition that declined rows meet, if the model was fitted with one.
            weight: A column of sampling weights, in place of the model's.
            frequency: A column that counts identical rows, in place of the model's.
            threshold: A row is selected above this probability. The default is the model's.
            holdout: The share of the rows to leave out of the fit, and compare the models on.
            test_where: A SQL condition for the rows to hold out instead.
            allow_worse: Return the new model even if it is surely worse.
            allow_mismatch: Go on even if the data does not match the model.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> newer = model.refit(loans, drop="home")
            >>> newer.changes.before == model.version, len(newer.features)
            (True, 1)
        """
        card, changes = api.refitting.refit_model(
            self.card,
            data,
            drop=drop,
            new_bins=new_bins,
            intercept_only=intercept_only,
            base_rate=base_rate,
            rejects=rejects,
            weight=weight,
            frequency=frequency,
            threshold=threshold,
            holdout=holdout,
            test_where=test_where,
            allow_mismatch=allow_mismatch,
            allow_worse=allow_worse,
            options=options,
        )
        model = type(self)(card)
        model.changes = changes
        return model

    def mitigate(
        self,
        data: Any,
        group: Names,
        *,
        spec: SpecSource = None,
        balance: bool = False,
        reweigh: bool = False,
        gap: str | None = None,
        max_gap: float | None = None,
        pick: int | None = None,
        method: str | None = None,
        threshold: float | None = None,
        reference: object = None,
        band: float = BAND,
        holdout: float | None = None,
        test_where: str | None = None,
        allow_mismatch: bool = False,
        **options: Unpack[DataOptions],
    ) -> Self:
        """Make a less discriminatory model. Its `mitigation` has the figures before and after.

        It applies the rules in `spec`, and then `balance` and `reweigh`. With `gap`, or with none
        of those, it searches for a model with a smaller gap.

        Args:
            data: A file, a frame or, with `db`, a table's name or a SELECT.
            group: The group column, or several to cross. `"age:30"` splits a number, and
                `"race=A|B"` picks values.
            spec: A TOML file or a mapping, with rules that relabel outcomes or override decisions.
            balance: Undersample the larger class.
            reweigh: Weigh the rows so that group and outcome are independent.
            gap: The gap to narrow: `demographic_parity`, `equal_opportunity`, `average_odds` or
                `equalized_odds`. The default is the first.
            max_gap: Take the least changed model whose gap is within this. The default is 0.05.
            pick: Take the model with this number on the frontier.
            method: `relaxed`, `naive` or `per-bin`. The default is the model's.
            threshold: A row is selected above this probability. The default is the model's.
            reference: The group to compare the others with. The default is the largest.
            band: The largest difference of rates that passes.
            holdout: Measure on this share of the rows, and fit on the rest.
            test_where: Measure on the rows that meet this SQL condition, and fit on the rest.
            allow_mismatch: Go on even if the data does not match the model.
            **options: The reading options, such as `db`, `where` and `rename`.

        Example:
            >>> fairer = model.mitigate(loans, "sex", reweigh=True)
            >>> fairer.mitigation.after.by
            ('sex',)
        """
        groups = api.auditing.AuditOptions(group, reference, band)
        remedy = api.mitigating.Remedy(
            spec, method, threshold, balance, reweigh, gap, max_gap, pick
        )
        card, mitigation = api.mitigating.mitigate_model(
            self.card, data, groups, remedy, holdout, test_where, allow_mismatch, options
        )
        model = type(self)(card)
        model.mitigation = mitigation
        return model

    # Putting the model into a database

    def deploy(
        self,
        table: str,
        *,
        name: str | None = None,
        id: str | None = None,
        keep: Sequence[str] = (),
        interval: bool = False,
        materialize: str | None = None,
        history: str | None = None,
        registry: str | None = None,
        challenger: bool = False,
        stable_view: bool = False,
        allow_shift: bool = False,
        allow_mismatch: bool = False,
        **options: Unpack[DatabaseOptions],
    ) -> Deployment:
        """Create the views of scores, evidence and the card in a database, and list what changed.

        It raises `ShiftError`, and changes nothing, if the selection rate or the mean probability
        would halve or double.

        Args:
            table: The name of the table to score, or a SELECT.
            name: The views are `<name>_scores`, `<name>_evidence` and `<name>_card`. The default is
                the table's name.
            id: The key column. The default is the model's.
            keep: Input columns to carry into the scores.
            interval: Add a 95% interval, as `probability_low` and `probability_high`.
            materialize: Also store the scores in this table, replacing its rows.
            history: Also append new and changed scores to this table.
            registry: Keep the model in this table, for `versions` and `rollback`. Later
                deployments under the same name are recorded there too.
            challenger: Deploy as `<name>_challenger`, with both models in `<name>_comparison`.
            stable_view: Also create `<name>_stable`, whose columns do not follow the features.
            allow_shift: Go on however far the scores would move.
            allow_mismatch: Go on even if the data does not match the model.
            **options: `db`, which is required, and `dialect`, `where` and `rename`.

        Example:
            >>> import duckdb
            >>> bank = duckdb.connect()
            >>> bank.from_df(loans).create("loans")
            >>> for change in model.deploy("loans", db=bank, name="risk"):
            ...     print(change)
            risk_scores: created
            risk_evidence: created
            risk_card: created
        """
        return api.deploying.deploy_views(
            self.card,
            table,
            name,
            listed(keep),
            options,
            id=id,
            materialize=materialize,
            history=history,
            registry=registry,
            challenger=challenger,
            stable_view=stable_view,
            interval=interval,
            allow_shift=allow_shift,
            allow_mismatch=allow_mismatch,
        )

    def verify(
        self,
        table: str,
        *,
        name: str | None = None,
        id: str | None = None,
        materialize: str | None = None,
        history: str | None = None,
        **options: Unpack[DatabaseOptions],
    ) -> Verification:
        """Compare the deployed views with this model on the table's rows.

        The result is true if they agree.

        Args:
            table: The name of the table to score, or a SELECT.
            name: The views are `<name>_scores`, `<name>_evidence` and `<name>_card`. The default is
                the table's name.
            id: The key column. The default is the model's.
            materialize: Also check the scores in this table.
            history: Also check each row's latest score in this history. With a registry, the
                default is to check the tables that the latest deployment wrote.
            **options: `db`, which is required, and `dialect`, `where` and `rename`.

        Example:
            >>> import duckdb
            >>> bank = duckdb.connect()
            >>> bank.from_df(loans).create("loans")
            >>> changes = model.deploy("loans", db=bank)
            >>> model.verify("loans", db=bank).passed
            True
        """
        return api.deploying.verify_views(
            self.card, table, name, options, id=id, materialize=materialize, history=history
        )

    def to_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        *,
        name: str | None = None,
        id: str | None = None,
        keep: Sequence[str] = (),
        interval: bool = False,
        query: str | None = None,
        self_check: bool = False,
        name_case: str | None = None,
        where: str | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> str:
        """A script that creates the three views, or one bare SELECT. It needs no database.

        Args:
            table: The name of the table to score, or a SELECT.
            dialect: The warehouse's SQL, such as `postgres` or `snowflake`.
            name: The views are `<name>_scores`, `<name>_evidence` and `<name>_card`. The default is
                the table's name.
            id: The key column. The default is the model's.
            keep: Input columns to carry into the scores.
            interval: Add a 95% interval, as `probability_low` and `probability_high`.
            query: Give only this SELECT: `scores`, `evidence`, `card`, `feed-check` or
                `self-check`.
            self_check: End the script with two queries, which return no rows if the table matches
                the model and the warehouse scores correctly.
            name_case: `exact` if the table's columns were created quoted, or `fold` if unquoted.
            where: Use only the rows that meet this SQL condition.
            rename: A mapping from a column's name in the table to its name in the model.

        Example:
            >>> "risk_scores" in model.to_sql("loans", "postgres", name="risk")
            True
        """
        return api.exporting.export_sql(
            self.card,
            table,
            dialect,
            name=name,
            id=id,
            keep=listed(keep),
            interval=interval,
            query=query,
            self_check=self_check,
            name_case=name_case,
            where=where,
            rename=rename,
        )

    def to_dbt(
        self,
        folder: StrPath,
        table: str,
        dialect: str = "duckdb",
        *,
        name: str | None = None,
        id: str | None = None,
        keep: Sequence[str] = (),
        interval: bool = False,
        name_case: str | None = None,
        where: str | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> list[Path]:
        """Write the views as dbt models, with their schema and tests, and list the files.

        Args:
            folder: The folder of the dbt project.
            table: The dbt model to score, or `source_name.table_name` for a source.
            dialect: The warehouse's SQL, such as `postgres` or `snowflake`.
            name: The views are `<name>_scores`, `<name>_evidence` and `<name>_card`. The default is
                the table's name.
            id: The key column. The default is the model's.
            keep: Input columns to carry into the scores.
            interval: Add a 95% interval, as `probability_low` and `probability_high`.
            name_case: `exact` if the table's columns were created quoted, or `fold` if unquoted.
            where: Use only the rows that meet this SQL condition.
            rename: A mapping from a column's name in the table to its name in the model.

        Example:
            >>> files = model.to_dbt("analytics", "loans", name="risk")
            >>> "risk_scores.sql" in [file.name for file in files]
            True
        """
        return api.exporting.export_dbt(
            self.card,
            folder,
            table,
            dialect,
            name=name,
            id=id,
            keep=listed(keep),
            interval=interval,
            name_case=name_case,
            where=where,
            rename=rename,
        )

    def drift_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        *,
        name: str | None = None,
        period: str | None = None,
        every: Every | None = None,
        max_psi: float | None = None,
        max_unseen: float = MAX_UNSEEN,
        weighted: bool = True,
        id: str | None = None,
        name_case: str | None = None,
        where: str | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> str:
        """A script that creates a view of the drift figures. It needs no database.

        Args:
            table: The name of the table to score, or a SELECT.
            dialect: The warehouse's SQL, such as `postgres` or `snowflake`.
            name: The view is `<name>_drift`. The default is the table's name.
            period: A column of dates or labels. Drift is also measured in each of its periods.
            every: The length of a period: `day`, `month`, `quarter`, `year`, or `value` for each
                value.
            max_psi: The population stability index (PSI) that raises an alarm. By default it
                allows for what chance could give on few rows.
            max_unseen: The largest share of values that training never saw, before an alarm.
            weighted: Whether to use the model's sampling weights.
            id: The key column. Rows that share an id are not taken as independent.
            name_case: `exact` if the table's columns were created quoted, or `fold` if unquoted.
            where: Use only the rows that meet this SQL condition.
            rename: A mapping from a column's name in the table to its name in the model.

        Example:
            >>> "loans_drift" in model.drift_sql("loans", "postgres")
            True
        """
        return api.monitoring.drift_script(
            self.card,
            table,
            dialect,
            name=name,
            period=period,
            every=every,
            max_psi=max_psi,
            max_unseen=max_unseen,
            weighted=weighted,
            id=id,
            name_case=name_case,
            where=where,
            rename=rename,
        )

    def drift_dbt(
        self,
        folder: StrPath,
        table: str,
        dialect: str = "duckdb",
        *,
        name: str | None = None,
        period: str | None = None,
        every: Every | None = None,
        max_psi: float | None = None,
        max_unseen: float = MAX_UNSEEN,
        weighted: bool = True,
        id: str | None = None,
        name_case: str | None = None,
        where: str | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> list[Path]:
        """Write the drift view into a dbt project, with a test that fails on an alarm.

        Args:
            folder: The folder of the dbt project.
            table: The dbt model to watch, or `source_name.table_name` for a source.
            dialect: The warehouse's SQL, such as `postgres` or `snowflake`.
            name: The view is `<name>_drift`. The default is the table's name.
            period: A column of dates or labels. Drift is also measured in each of its periods.
            every: The length of a period: `day`, `month`, `quarter`, `year`, or `value` for each
                value.
            max_psi: The population stability index (PSI) that raises an alarm. By default it
                allows for what chance could give on few rows.
            max_unseen: The largest share of values that training never saw, before an alarm.
            weighted: Whether to use the model's sampling weights.
            id: The key column. Rows that share an id are not taken as independent.
            name_case: `exact` if the table's columns were created quoted, or `fold` if unquoted.
            where: Use only the rows that meet this SQL condition.
            rename: A mapping from a column's name in the table to its name in the model.

        Example:
            >>> [file.name for file in model.drift_dbt("analytics", "loans")]
            ['loans_drift.sql', 'loans_drift_alarms.sql', 'loans_drift.yml']
        """
        return api.monitoring.drift_dbt(
            self.card,
            folder,
            table,
            dialect,
            name=name,
            period=period,
            every=every,
            max_psi=max_psi,
            max_unseen=max_unseen,
            weighted=weighted,
            id=id,
            name_case=name_case,
            where=where,
            rename=rename,
        )
