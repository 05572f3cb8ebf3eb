"""Making a model less discriminatory."""

from dataclasses import replace
from typing import Any

from msgspec.structs import replace as with_fields

from rnb_sql.api.opening import open_for_model
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.fairness.audit import AuditOptions
from rnb_sql.fairness.mitigate import mitigate
from rnb_sql.fairness.remedy import Remedy as Remedy
from rnb_sql.fairness.results import Mitigation
from rnb_sql.policy.inheriting import with_policy_of
from rnb_sql.scorecard.card import Scorecard
from rnb_sql.scoring.copying import keeping_bins


def mitigate_model(
    card: Scorecard,
    data: Any,
    groups: AuditOptions,
    remedy: Remedy,
    holdout: float | None,
    test_where: str | None,
    allow_mismatch: bool,
    options: DataOptions,
) -> tuple[Scorecard, Mitigation]:
    """The new scorecard, and its figures beside those of `card`."""
    card.require_binary("Mitigation")
    plan = ValidationPlan(holdout, None, test_where)
    with open_for_model(card, data, **options) as opened, keeping_bins(opened) as table:
        fairer, mitigation = mitigate(card, table, groups, remedy, plan, allow_mismatch)
    fairer = with_policy_of(card, fairer)
    steps = with_fields(fairer.training.history, refits=()).sentences()
    return fairer, replace(mitigation, steps=steps)
