"""A date in text is read rightly or not at all, wherever in the file it stands."""

from datetime import date, datetime

import pandas as pd
import pytest

import rnb_sql
from rnb_sql import RnbError
from tests.data.saving import as_csv, read

EARLY_OR_LATE = pytest.mark.parametrize("rows_before", [1, 1_500])


@pytest.fixture(params=["file", "frame"])
def column(request, save):
    def column(cells, expected=None, **options):
        frame = pd.DataFrame({"row": range(len(cells)), "x": cells})
        data = save(as_csv(frame)) if request.param == "file" else frame
        return read(data, expected and {"x": expected}, **options)["x"]

    return column


def test_a_time_with_an_offset_is_read_in_utc(column):
    cells = ["2024-01-31T23:00:00-05:00", "2024-01-31 03:00+0530", "2024-01-31T23:00:00.5Z"]
    cells += ["2024-01-31 23:00:00+01", "2024-01-31 23:00:00", "2024-01-31"]
    in_utc = pd.to_datetime(cells, format="ISO8601", utc=True).tz_localize(None)
    assert column(cells) == ("date", list(in_utc))


def test_a_format_with_a_time_keeps_it(column):
    _, cells = column(["31/01/2024 23:10:05"], date_format="%d/%m/%Y %X")
    assert cells == [datetime(2024, 1, 31, 23, 10, 5)]


@EARLY_OR_LATE
@pytest.mark.parametrize("options", [{}, {"date_format": "%d/%m/%Y"}])
def test_a_short_year_among_long_ones_is_refused(options, rows_before, column):
    with pytest.raises(RnbError, match=r"'13/01/24' in 'x', where the model needs a date"):
        column([*["25/01/2024"] * rows_before, "13/01/24"], "date", **options)


def test_the_year_1_may_be_written_in_full(column):
    assert column(["25/01/2024", "01/01/0001"])[1] == [date(2024, 1, 25), date(1, 1, 1)]


@EARLY_OR_LATE
def test_a_birth_in_1965_is_not_put_in_2065(rows_before, column):
    cells = [*["13-Feb-70"] * rows_before, "25-Jan-65"]
    assert column(cells) == ("other", cells)
    with pytest.raises(RnbError, match=r"'25-Jan-65' in 'x', a date in an unknown century"):
        column(cells, "date")


def test_short_years_are_read_if_they_are_past_or_the_format_is_given(column):
    assert column(["13-Feb-70", "25-Jan-24"])[1] == [date(1970, 2, 13), date(2024, 1, 25)]
    assert column(["25-Jan-65"], date_format="%d-%b-%y")[1] == [date(2065, 1, 25)]


def test_a_derived_column_reads_the_text_of_a_few_rows():
    times = pd.date_range("2024-01-01", periods=240, freq="h")
    rows = pd.DataFrame({"at": times, "y": (times.hour > 12) ^ (times.day == 3)})
    model = rnb_sql.fit(rows, "y", derived={"hour": 'hour("at")'}, features=["hour"])
    expected = list(model.score(rows).score[:24])
    assert len(set(expected)) > 1
    assert list(model.score(rows.astype({"at": str}).head(24)).score) == expected
