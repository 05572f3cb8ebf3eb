"""The start of a validated fit: the model's own rows, and splits that keep each case together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from rnb_sql.data.drawing import Split
from rnb_sql.data.mismatch import check_match
from rnb_sql.data.outcome import Labelled
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.evaluation.outcome_definition import as_fitted
from rnb_sql.evaluation.scored import without_unique_id
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scorecard.spec import Spec

Fit = TypeVar("Fit")


@dataclass(frozen=True)
class Trial(Generic[Fit]):
    """The model's own fit, and the splits that judge it."""

    fit: Fit
    plan: ValidationPlan
    splits: Sequence[Split]  # whose training rows are ready for a fit
    rows: Labelled  # all of them, with the key that they were split by

    def held_out_rows(self, card: Scorecard) -> list[Labelled]:
        """Each split's test rows. They have no id unless one repeats among all the rows."""
        if self.plan.test_where:  # unlike a random draw, these rows may be of another kind
            check_match(card, self.splits[0].test.table, allow_mismatch=True)
        if without_unique_id(self.rows).id is None:
            return [replace(split.test, id=None) for split in self.splits]
        return [split.test for split in self.splits]


@contextmanager
def trial_of(
    rows: Labelled,
    spec: Spec,
    plan: ValidationPlan,
    fit_on: Callable[[Labelled], Fit],
    key_of: Callable[[Fit], str | None],
    is_on_all_rows: bool,
) -> Iterator[Trial[Fit]]:
    """Call `fit_on` with all the rows, or else with the training rows of the plan's one split.

    `key_of` names any column that the fit found to repeat. Rows without an id are split by that.
    """

    def for_fitting(training: Labelled) -> Labelled:
        # The fit finds such a key again, and so says on the card that it did.
        return as_fitted(replace(training, id=training.id and rows.id), spec)

    fit = fit_on(for_fitting(rows)) if is_on_all_rows else None
    key = rows.id or (None if fit is None else key_of(fit))
    while True:  # a second time only if the training rows reveal a key
        keyed = replace(rows, id=key)
        with plan.splits(keyed, key) as drawn:
            splits = [replace(split, training=for_fitting(split.training)) for split in drawn]
            own_fit = fit_on(splits[0].training) if fit is None else fit
            if key or not key_of(own_fit):
                yield Trial(own_fit, plan, splits, keyed)
                return
        key = key_of(own_fit)
