"""Explainable risk scoring that lives inside the database.

The examples in the docstrings all use this made-up loan book, and this model of it.

Example:
    >>> import numpy as np
    >>> import pandas as pd
    >>> import rnb_sql
    >>> random = np.random.default_rng(0)
    >>> loans = pd.DataFrame({"id": range(1000)})
    >>> loans["income"] = random.integers(10, 90, 1000)
    >>> loans["home"] = random.choice(["own", "rent"], 1000)
    >>> loans["sex"] = random.choice(["f", "m"], 1000)
    >>> risk = 0.55 - loans["income"] / 180 + 0.25 * (loans["home"] == "rent")
    >>> loans["bad"] = random.random(1000) < risk
    >>> model = rnb_sql.fit(loans, "bad", id="id", protected=["sex"], threshold=0.5)
"""

from typing import TYPE_CHECKING

from rnb_sql.errors import QueryError, RnbError
from rnb_sql.lazy import lazy_getattr
from rnb_sql.version import __version__

__all__ = [
    "AmountEvaluation",
    "Audit",
    "Changes",
    "ClassesEvaluation",
    "Comparison",
    "Deployment",
    "Drift",
    "Evaluation",
    "Explanation",
    "Exploration",
    "Mitigation",
    "Model",
    "OutcomeAudit",
    "OutcomeEvaluation",
    "Policy",
    "QueryError",
    "Report",
    "RnbError",
    "ShiftError",
    "TimeEvaluation",
    "Verification",
    "Versions",
    "WorseModelError",
    "__version__",
    "audit",
    "compare",
    "evaluate",
    "explore",
    "fit",
    "import_card",
    "load",
    "load_version",
    "rollback",
    "versions",
]

# Each is imported on first use, so that `rnb --help` does not wait for DuckDB.
_MODULE_OF = {
    "fit": "rnb_sql.api.functions",
    "import_card": "rnb_sql.api.functions",
    "load": "rnb_sql.api.functions",
    "compare": "rnb_sql.api.functions",
    "audit": "rnb_sql.api.functions",
    "evaluate": "rnb_sql.api.functions",
    "explore": "rnb_sql.api.functions",
    "Exploration": "rnb_sql.exploration.results",
    "Policy": "rnb_sql.policy.results",
    "versions": "rnb_sql.api.registry",
    "load_version": "rnb_sql.api.registry",
    "rollback": "rnb_sql.api.registry",
    "Model": "rnb_sql.api.model",
    "Explanation": "rnb_sql.evaluation.explain",
    "Evaluation": "rnb_sql.evaluation.results",
    "AmountEvaluation": "rnb_sql.evaluation.outcomes.results",
    "ClassesEvaluation": "rnb_sql.evaluation.outcomes.results",
    "OutcomeEvaluation": "rnb_sql.evaluation.outcomes.results",
    "TimeEvaluation": "rnb_sql.evaluation.outcomes.results",
    "OutcomeAudit": "rnb_sql.fairness.outcome_results",
    "Comparison": "rnb_sql.comparison.results",
    "Audit": "rnb_sql.fairness.results",
    "Mitigation": "rnb_sql.fairness.results",
    "Drift": "rnb_sql.drift.measure",
    "Changes": "rnb_sql.evaluation.changes",
    "WorseModelError": "rnb_sql.evaluation.changes",
    "Report": "rnb_sql.report.web.page",
    "Deployment": "rnb_sql.warehouse.change",
    "ShiftError": "rnb_sql.warehouse.change",
    "Versions": "rnb_sql.warehouse.versions",
    "Verification": "rnb_sql.warehouse.verify",
}

if TYPE_CHECKING:
    from rnb_sql.api.functions import audit, compare, evaluate, explore, fit, import_card, load
    from rnb_sql.api.model import Model
    from rnb_sql.api.registry import load_version, rollback, versions
    from rnb_sql.comparison.results import Comparison
    from rnb_sql.drift.measure import Drift
    from rnb_sql.evaluation.changes import Changes, WorseModelError
    from rnb_sql.evaluation.explain import Explanation
    from rnb_sql.evaluation.outcomes.results import (
        AmountEvaluation,
        ClassesEvaluation,
        OutcomeEvaluation,
        TimeEvaluation,
    )
    from rnb_sql.evaluation.results import Evaluation
    from rnb_sql.exploration.results import Exploration
    from rnb_sql.fairness.outcome_results import OutcomeAudit
    from rnb_sql.fairness.results import Audit, Mitigation
    from rnb_sql.policy.results import Policy
    from rnb_sql.report.web.page import Report
    from rnb_sql.warehouse.change import Deployment, ShiftError
    from rnb_sql.warehouse.verify import Verification
    from rnb_sql.warehouse.versions import Versions
else:
    __getattr__ = lazy_getattr(__name__, _MODULE_OF)

    def __dir__():
        return sorted({*globals(), *__all__})
