"""Dates that a table holds as text or as numbers, and those that are recorded too late."""

import re

import numpy as np

from rnb_sql.fitting.columns import Column, means_missing
from rnb_sql.fitting.screening.headings import Heading

A_DATE = "a date, whose future values the model has never seen"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FORMS = (
    r"(19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d",
    r"[0-3]?\d([-/.])[0-3]?\d\3(19|20)?\d\d",
    r"(19|20)\d\d[-/](0[1-9]|1[0-2])",
    rf"([0-3]?\d[ -]?)?{_MONTH}[ -]?([0-3]?\d,? )?(19|20)?\d\d",
)
_TEXT_DATE = re.compile(rf"({'|'.join(_FORMS)})([ T]\d\d?:\d\d.*)?", re.IGNORECASE)
_SPREADSHEET_DAYS = (15_000, 60_000)  # since 1900: the years 1941 to 2064
_UNIX_SECONDS = (3e8, 3e9)
_LATER = re.compile(
    r"cancel\w*|churn\w*|clos(e|ed|ing|ure)|death|default(ed)?|died|discharged?|ended|exit(ed)?"
    r"|modified|outcome|repaid|resol(ved|ution)|settled|terminat\w*|updated?"
)


def holds_dates(column: Column) -> bool:
    """Whether a column of text or numbers holds dates."""
    values = column.tally.values
    if not column.tally.is_numeric:
        texts = [
            text.strip()
            for text in values[:: max(1, len(values) // 200)]
            if not means_missing(text)
        ]
        dates = sum(bool(_TEXT_DATE.fullmatch(text[:60])) for text in texts)
        return len(texts) > 1 and dates > 0.9 * len(texts)
    if len(values) < 5 or column.column_type == "date":
        return False
    if values[0] >= 1900_01_01 and values[-1] <= 2100_12_31:  # as in 20240131
        month, day = values // 100 % 100, values % 100
        if np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day == np.round(day))):
            return True
    in_range = any(
        low <= values[0] and values[-1] <= high for low, high in (_SPREADSHEET_DAYS, _UNIX_SECONDS)
    )
    return in_range and Heading.of(column.name).is_a_date


def sounds_later(date: Heading, outcome: Heading) -> bool:
    """Whether the heading is that of a date on which a case ended, or its row was last written."""
    names_outcome = any(len(word) > 3 and word in date.words for word in outcome.words[-1:])
    return names_outcome or any(map(_LATER.fullmatch, date.words))
