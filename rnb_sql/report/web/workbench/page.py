"""The workbench as one HTML file that loads nothing."""

import base64
import hashlib

from rnb_sql.exploration.workbench.bench import Bench
from rnb_sql.report.web.html import WEB, render_html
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
    script = "\n".join(_read(f"workbench/{name}.js") for name in _SCRIPTS)
    return render_html(
        "workbench/page",
        exploration=bench.exploration,
        where=bench.problem.rows.table.filter_text,
        absent=bench.absent,
        data=workbench_data(bench, spec),
        style="\n".join(map(_read, _STYLES)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        min_people=MIN_PEOPLE,
        package_version=__version__,
    )


def _read(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")
