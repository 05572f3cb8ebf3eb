"""How a model or a result finds the code that prints or draws it.

That code is in `report`, a layer above the results, and it loads rich and matplotlib. So it is
looked up here by name when something is first shown. Nothing that computes a figure may use this
module.
"""

from typing import TYPE_CHECKING

from rnb_sql.lazy import lazy_getattr

_MODULE_OF = {
    "audit_text": "rnb_sql.report.text.fairness",
    "balance_html": "rnb_sql.report.web.notebook",
    "balance_text": "rnb_sql.report.text.balance",
    "card_text": "rnb_sql.report.text.model",
    "changes_text": "rnb_sql.report.text.changes",
    "comparison_text": "rnb_sql.report.text.comparison",
    "decisions_text": "rnb_sql.report.text.decisions",
    "drift_html": "rnb_sql.report.web.notebook",
    "drift_text": "rnb_sql.report.text.drift",
    "evaluation_text": "rnb_sql.report.text.evaluation",
    "exploration_text": "rnb_sql.report.text.exploration",
    "feature_chart": "rnb_sql.report.charts.model",
    "mitigation_text": "rnb_sql.report.text.fairness",
    "model_html": "rnb_sql.report.web.notebook",
    "outcome_audit_text": "rnb_sql.report.text.outcome_audit",
    "printable": "rnb_sql.report.text.tables",
    "policy_text": "rnb_sql.report.text.policy",
    "psi_by_period_chart": "rnb_sql.report.charts.drift",
    "score_shift_chart": "rnb_sql.report.charts.drift",
    "summary_text": "rnb_sql.report.text.model",
    "verdict_text": "rnb_sql.report.segments",
    "weights_text": "rnb_sql.report.text.model",
    "waterfall_chart": "rnb_sql.report.charts.model",
    "weights_chart": "rnb_sql.report.charts.model",
}

if TYPE_CHECKING:
    from rnb_sql.report.charts.drift import psi_by_period_chart as psi_by_period_chart
    from rnb_sql.report.charts.drift import score_shift_chart as score_shift_chart
    from rnb_sql.report.charts.model import feature_chart as feature_chart
    from rnb_sql.report.charts.model import waterfall_chart as waterfall_chart
    from rnb_sql.report.charts.model import weights_chart as weights_chart
    from rnb_sql.report.segments import verdict_text as verdict_text
    from rnb_sql.report.text.balance import balance_text as balance_text
    from rnb_sql.report.text.changes import changes_text as changes_text
    from rnb_sql.report.text.comparison import comparison_text as comparison_text
    from rnb_sql.report.text.decisions import decisions_text as decisions_text
    from rnb_sql.report.text.drift import drift_text as drift_text
    from rnb_sql.report.text.evaluation import evaluation_text as evaluation_text
    from rnb_sql.report.text.exploration import exploration_text as exploration_text
    from rnb_sql.report.text.fairness import audit_text as audit_text
    from rnb_sql.report.text.fairness import mitigation_text as mitigation_text
    from rnb_sql.report.text.model import card_text as card_text
    from rnb_sql.report.text.model import summary_text as summary_text
    from rnb_sql.report.text.model import weights_text as weights_text
    from rnb_sql.report.text.outcome_audit import outcome_audit_text as outcome_audit_text
    from rnb_sql.report.text.policy import policy_text as policy_text
    from rnb_sql.report.text.tables import printable as printable
    from rnb_sql.report.web.notebook import balance_html as balance_html
    from rnb_sql.report.web.notebook import drift_html as drift_html
    from rnb_sql.report.web.notebook import model_html as model_html
else:
    __getattr__ = lazy_getattr(__name__, _MODULE_OF)
