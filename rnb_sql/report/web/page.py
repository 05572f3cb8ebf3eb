"""The report: one HTML file that loads nothing."""

from functools import cached_property
from html import escape

from rnb_sql.atomic import StrPath, write_text
from rnb_sql.drift.limits import ALARM_PSI, WATCH_PSI
from rnb_sql.fairness.gaps import FEW, FOUR_FIFTHS, MEASURES
from rnb_sql.messages import progress
from rnb_sql.report import classes, correlations
from rnb_sql.report.charts.canvas import Chart
from rnb_sql.report.charts.model import feature_chart
from rnb_sql.report.concerns import checks, headline
from rnb_sql.report.figures import cutoff_lines, strongest_names
from rnb_sql.report.findings import Findings
from rnb_sql.report.metrics import METRICS, all_criteria
from rnb_sql.report.text import (
    disparity,
    drift,
    grades,
    origin,
    outcome_audit,
    outcome_kinds,
    outcomes,
    samples,
)
from rnb_sql.report.web.calculator import CALCULATOR_SCRIPTS, calculator_data
from rnb_sql.report.web.html import render_page
from rnb_sql.report.web.sections import sections_of
from rnb_sql.scorecard import readings
from rnb_sql.scorecard.expression import as_text
from rnb_sql.version import __version__

_STYLES = ("colours.css", "base.css", "page.css", "calculator.css")
_SCRIPTS = (*CALCULATOR_SCRIPTS, "page.js")
# The functions and constants that the sections' templates use
_FOR_SECTIONS = {
    "headline": headline,
    "cutoff_lines": cutoff_lines,
    "disparity": disparity,
    "drift_words": drift,
    "grade_words": grades,
    "sample_words": samples,
    "kind_words": outcome_kinds,
    "outcome_words": outcomes,
    "audit_words": outcome_audit,
    "classes": classes,
    "readings": readings,
    "strongest_names": strongest_names,
    "feature_chart": feature_chart,
    "expression_text": as_text,
    "columns_sentence": origin.columns_sentence,
    "all_criteria": all_criteria,
    "metrics": METRICS,
    "watch_psi": WATCH_PSI,
    "alarm_psi": ALARM_PSI,
    "measures": MEASURES,
    "few": FEW,
    "four_fifths": FOUR_FIFTHS,
    "max_correlated": correlations.MAX_FEATURES,
    "package_version": __version__,
}


class Report:
    """What `Model.report` gives: one HTML page, the findings behind it, and its charts."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    @cached_property
    def html(self) -> str:
        """The whole page, which loads nothing from elsewhere.

        Example:
            >>> model.report().html.lower().startswith("<!doctype html>")
            True
        """
        progress.info("Drawing the report")
        return _page_html(self.findings)

    @property
    def charts(self) -> dict[str, Chart]:
        """The page's charts by name, as matplotlib figures.

        Example:
            >>> model.report().charts["weights"].save("weights.svg")
        """
        return {name: make() for name, make in self.findings.chart_makers.items()}

    def save(self, path: StrPath) -> None:
        """Write the page. A failure leaves any earlier file whole.

        Args:
            path: The HTML file.

        Example:
            >>> model.report().save("report.html")
        """
        write_text(path, self.html)

    def __repr__(self) -> str:
        return f"<Report {self.findings.title!r}>"

    def _repr_html_(self) -> str:
        # In a frame made from text, a link to "#drift" would load the notebook itself unless the
        # base is the frame.
        page = escape(self.html.replace("<head>", '<head><base href="about:srcdoc">', 1))
        return (
            '<iframe title="Report" sandbox="allow-scripts" width="100%" height="800" '
            f'srcdoc="{page}"></iframe>'
        )


def _page_html(findings: Findings) -> str:
    return render_page(
        "page",
        _STYLES,
        _SCRIPTS,
        **vars(findings),
        is_binary=findings.is_binary,
        groups=findings.groups,
        calculator=calculator_data(findings.card, findings.row, findings.threshold),
        charts=findings.chart_makers,
        sections=sections_of(findings),
        measured_samples=findings.measured_samples,
        checks=checks(findings),
        **_FOR_SECTIONS,
    )
