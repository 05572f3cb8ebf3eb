"""Comparing our methods with others."""

from typing import Any

from rnb_sql.api.fitting import parsed_derived, settled_types
from rnb_sql.api.keywords import Names
from rnb_sql.comparison.compare import compare
from rnb_sql.comparison.results import Comparison
from rnb_sql.data.opening import DataOptions, open_table
from rnb_sql.data.splits import ValidationPlan
from rnb_sql.scorecard.outcome_options import require_binary
from rnb_sql.scorecard.spec import Spec


def compare_methods(
    data: Any,
    spec: Spec,
    plan: ValidationPlan,
    by: Names | None,
    methods: Names | None,
    max_rows: int | None,
    options: DataOptions,
) -> Comparison:
    """Fit each method on the same rows, and measure it on the same others."""
    require_binary(spec, "A comparison of methods")
    derived = parsed_derived(spec)
    with open_table(data, settled_types(spec), key=spec.id, derived=derived, **options) as table:
        return compare(table, spec, plan, by, methods, max_rows)
