"""Exploring a table's columns before a fit."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from rnb_sql.api.deriving import as_written
from rnb_sql.api.fitting import open_for_fit
from rnb_sql.atomic import StrPath, write_text
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.output import check_output
from rnb_sql.drift.periods import Every, Period
from rnb_sql.errors import RnbError
from rnb_sql.exploration.explore import explore
from rnb_sql.exploration.results import Exploration
from rnb_sql.exploration.subjects import Survey
from rnb_sql.exploration.workbench.bench import bench_of
from rnb_sql.options import option
from rnb_sql.report.web.workbench.page import workbench_html
from rnb_sql.scorecard.spec import Spec


def explore_columns(
    data: Any,
    spec: Spec,
    period: str | None,
    every: Every | None,
    options: DataOptions,
    output: StrPath | None = None,
) -> Exploration:
    """Open the data as a fit would, explore it, and write the workbench if there is an `output`."""
    Period.of(period, every)  # refuses a bad pair before a large file is read
    if spec.rejects is not None:
        raise RnbError(
            "Exploring uses known outcomes, and infers none. Take `rejects` out of the spec, and "
            f"keep to the accepted rows with {option('where')}."
        )
    if spec.segment is not None:
        raise RnbError(
            "Exploring looks at the columns of a single card. Take `segment` out of the spec, and "
            f"keep to one segment's rows with {option('where')}."
        )
    if output is not None:
        _check_workbench(output, spec)
        check_output(output, [data, options.get("db")])
    with open_for_fit(data, spec, options, reads_others=period is not None) as table:
        survey = Survey.of(table, spec, period, every)
        exploration = explore(survey)
        if output is not None:
            # The page's spec names any derived columns that were found, so it must define them.
            derived = as_written(survey.problem.spec).derived | spec.derived
            settled = replace(spec, derived=derived, derive=0)
            write_text(output, workbench_html(bench_of(survey, exploration), settled))
    return exploration


def _check_workbench(output: StrPath, spec: Spec) -> None:
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise RnbError(f"The workbench is a web page, so end the name of {output} with .html.")
    if spec.outcome == "classes":
        raise RnbError(
            "The workbench follows one rate or mean in each bin, and an outcome with classes has "
            f"several. Leave out {option('output')}, or bin for one class with "
            f"{option('positive')} in place of {option('outcome')}."
        )
