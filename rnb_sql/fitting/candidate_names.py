"""Which of a table's columns a fit samples, judged by their names and types alone."""

from collections.abc import Sequence

from rnb_sql.engines.table import Table
from rnb_sql.errors import RnbError
from rnb_sql.fitting.decisions import Decisions
from rnb_sql.fitting.screening import dates
from rnb_sql.scorecard import limits
from rnb_sql.scorecard.words import A_LIST

_MAX_DATES = 12  # that columns are derived from
_UNSUITABLE_TYPES = {"date": dates.A_DATE, "other": A_LIST}


def candidate_names(table: Table, decisions: Decisions) -> list[str]:
    """The columns worth sampling."""
    spec, roles = decisions.spec, decisions.spec.roles
    # An earlier model's required column may since have been dropped or protected.
    required = () if decisions.kept else spec.required
    for name in (*spec.features, *required):
        if name in roles or name in spec.protected:
            raise RnbError(
                f"{name!r} is {roles.get(name, 'protected')}, so it cannot be a feature."
            )
    for name in set(required).intersection(spec.exclude):
        raise RnbError(f"{name!r} is excluded, so it cannot be required or in a pair.")
    for name in spec.protected:
        decisions.leave_out(name, "protected", "protected")
    barred = {*roles, *spec.exclude, *spec.protected}
    named = dict.fromkeys([*(decisions.kept or spec.features or table.names), *required])
    wanted = [name for name in named if name not in barred]
    objections = {
        name: table.not_predictors.get(table.actual(name))
        or _UNSUITABLE_TYPES.get(table.column_type(name))
        for name in wanted
    }
    usable = [name for name in wanted if decisions.allows(name, objections[name])]
    table.require_dates_in_order(*usable)
    limits.check_features(len(usable) + spec.max_pairs + spec.derive)
    decisions.require_some(usable)
    return usable


def dates_to_try(table: Table, decisions: Decisions, names: Sequence[str]) -> list[str]:
    """The dates to derive columns from, once `candidate_names` has given these names.

    Unless the spec asks for a search, they are those that were left out, if there are several.
    """
    spec = decisions.spec
    if decisions.kept or spec.plain:
        return []
    left_out = [each.column for each in decisions.left_out if each.reason == dates.A_DATE]
    found = [
        name
        for name in (*left_out, *(names if spec.derive else ()))
        if table.column_type(name) == "date" and table.actual(name) not in table.unordered_dates
    ]
    return found[:_MAX_DATES] if spec.derive or len(found) > 1 else []
