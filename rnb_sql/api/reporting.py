"""The HTML report."""

from typing import Any

from rnb_sql.api.opening import open_for_model
from rnb_sql.atomic import StrPath
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.output import check_output
from rnb_sql.report.gather import gather
from rnb_sql.report.request import Request as Request
from rnb_sql.report.web.page import Report
from rnb_sql.scorecard.card import Scorecard


def report_on(
    card: Scorecard, data: Any, output: StrPath | None, request: Request, options: DataOptions
) -> Report:
    """Gather what the request asks for, and write the page if there is an `output`."""
    if output is not None:
        check_output(output, [data, options.get("db")])
    if data is None:
        request.refuse_without_data(options)
        report = Report(gather(card, None, request))
    else:
        with open_for_model(card, data, **options) as table:
            report = Report(gather(card, table, request))
    if output is not None:
        report.save(output)
    return report
