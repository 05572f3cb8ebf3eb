"""The HTML report."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from rnb_sql.api.evaluating import reading_both
from rnb_sql.api.opening import open_for_model
from rnb_sql.atomic import StrPath
from rnb_sql.data.opening import DataOptions
from rnb_sql.data.output import check_output
from rnb_sql.data.text_file import read_text_file
from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.report.gather import gather
from rnb_sql.report.request import Request as Request
from rnb_sql.report.web.page import Report
from rnb_sql.scorecard.card import Scorecard

_MAX_ABOUT_BYTES = 200_000  # about 70 pages


def report_on(
    card: Scorecard,
    data: Any,
    output: StrPath | None,
    request: Request,
    options: DataOptions,
    about: StrPath | None = None,
    against: object = None,
) -> Report:
    """Gather what the request asks for, and write the page if there is an `output`.

    `against` is the incumbent as it was given, so that its file is not written over.
    """
    request.refuse_for(card)
    if output is not None:
        check_output(output, [data, options.get("db"), about, against])
    if about is not None:
        request = replace(request, about=_about_text(about))
    if data is None:
        request.refuse_without_data(options)
        report = Report(gather(card, None, request))
    else:
        incumbent = request.incumbent.card
        reader = reading_both(card, incumbent) if incumbent else card
        with open_for_model(reader, data, id=request.id, **options) as table:
            report = Report(gather(card, table, request))
    if output is not None:
        report.save(output)
    return report


def _about_text(path: StrPath) -> str:
    if not isinstance(path, str | os.PathLike) or "\n" in os.fspath(path):
        raise RnbError(f"{option('about')} is the path of a Markdown file.")
    text = read_text_file(Path(path), _MAX_ABOUT_BYTES, "a few pages of Markdown")
    if not text.strip():
        raise RnbError(f"{path} is empty. Write the model's purpose, limits and sign-off in it.")
    return text
