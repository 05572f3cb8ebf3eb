"""Dates that are not written year first."""

import re
from collections.abc import Collection
from datetime import UTC, datetime

_LOCAL = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{4}|\d\d)( \d{1,2}:\d\d(:\d\d)?)?", re.ASCII)
_NAMED_MONTH = ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d%b%Y")
_YEARS_AHEAD = 5  # past this, a year of two digits may as well be a birth in the last century


def date_formats(cells: Collection[str]) -> list[str]:
    """Every usual format that reads all the cells. With several, the file cannot say which."""
    texts = [cell.strip() for cell in cells]
    if not texts:
        return []

    def reads_all(date_format: str) -> bool:
        return all(is_date(text, date_format) for text in texts)

    if match := _LOCAL.fullmatch(texts[0]):
        return list(filter(reads_all, _formats_in_digits(*match.groups())))
    if re.fullmatch(r"[\w ,-]{8,18}", texts[0]) and texts[0][-2:].isdigit():
        # "May" is both a short and a long name, so two of these can fit and mean the same.
        return list(filter(reads_all, _NAMED_MONTH))[:1]
    return []


def _formats_in_digits(mark: str, year: str, minutes: str | None, seconds: str | None) -> list[str]:
    orders = ["dm"] if mark == "." else ["dm", "md"]  # nobody puts the month first with dots
    if len(year) == 4:
        orders = [f"{order}Y" for order in orders]
    else:
        orders = [*(f"{order}y" for order in orders), "ymd"]
    time = (" %H:%M" if minutes else "") + (":%S" if seconds else "")
    return [mark.join(f"%{part}" for part in order) + time for order in orders]


def latest_sure_year(date_format: str) -> int | None:
    """The last year whose century is in no doubt, if the format leaves the century out."""
    return datetime.now(UTC).year + _YEARS_AHEAD if "%y" in date_format else None


def in_doubtful_century(cells: Collection[str], date_format: str) -> str | None:
    """A cell such as 25-Jan-65, which `strptime` would put in 2065. All fit the format."""
    latest_year = latest_sure_year(date_format)
    if latest_year is None:
        return None
    years = ((cell, datetime.strptime(cell.strip(), date_format).year) for cell in cells)
    return next((cell for cell, year in years if year > latest_year), None)


def is_date(text: str, date_format: str) -> bool:
    """Whether `strptime` reads the text. A format that is not valid reads nothing."""
    try:
        datetime.strptime(text.strip(), date_format)
    except (ValueError, re.error):
        return False
    return True
