"""The workbench as one HTML file that loads nothing."""

from rnb_sql.exploration.workbench.bench import Bench
from rnb_sql.report.web.html import render_page
from rnb_sql.report.web.workbench.data import workbench_data
from rnb_sql.scorecard.spec import MIN_PEOPLE, Spec
from rnb_sql.version import __version__

_STYLES = ("colours.css", "base.css", "workbench/workbench.css")
# They are joined into one module, in which each uses the names of those before it.
_SCRIPTS = (
    *("toml_reader", "toml_writer", "figures", "bins", "edits", "spec", "opening", "saving"),
    *("elements", "chart", "table", "stability", "column", "workbench"),
)


def workbench_html(bench: Bench, spec: Spec) -> str:
    """The page, which starts from this spec."""
    return render_page(
        "workbench/page",
        _STYLES,
        [f"workbench/{name}.js" for name in _SCRIPTS],
        exploration=bench.exploration,
        where=bench.problem.rows.table.filter_text,
        absent=bench.absent,
        data=workbench_data(bench, spec),
        min_people=MIN_PEOPLE,
        package_version=__version__,
    )
