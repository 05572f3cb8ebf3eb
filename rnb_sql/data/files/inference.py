"""Choose how to read each column of text, from the cells that have been seen in it."""

from collections.abc import Iterable, Iterator, Sequence

from rnb_sql.data.files.cells import Cells
from rnb_sql.data.files.dates import date_formats, in_doubtful_century, is_date, latest_sure_year
from rnb_sql.data.files.notation import BLANKS, Marks, unit_of
from rnb_sql.data.files.readings import NESTED, TEXT, Reading, dates_as, dates_in_doubt, readings
from rnb_sql.data.files.request import Request
from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.scorecard.values import MISSING_WORDS, NUMERIC, parse_number

_MISSING_WORDS = frozenset(MISSING_WORDS)
_LAST_SERIAL = 100_000  # a spreadsheet's count of days, in the year 2173
_SERIAL_REMEDY = (
    "It looks like a spreadsheet's serial number. Format the column as dates, and save it again."
)


class TypeInference:
    """The cells seen so far in each column, and the readings that have failed."""

    def __init__(self, cells: Cells, request: Request) -> None:
        self._cells, self._request = cells, request
        self._seen: dict[str, dict[str, None]] = {name: {} for name in cells.names}
        self._failed: set[tuple[int, Reading]] = set()
        self._decimal = "."  # as of the last `choose`

    def add(self, columns: Iterable[Iterable[str | None]]) -> None:
        """Take in more cells of each column. Words for missing are no evidence of a type."""
        for seen, column in zip(self._seen.values(), columns):
            for cell in dict.fromkeys(column):
                if cell and cell.strip(BLANKS).lower() not in _MISSING_WORDS:
                    seen[cell] = None

    def rule_out(self, failed: Iterable[tuple[int, Reading]]) -> None:
        """Never choose these readings again for the columns at these places."""
        self._failed.update(failed)

    def choose(self) -> list[Reading]:
        """For each column, the first reading that suits its cells and has not failed."""
        self._decimal = self._decimal_mark()
        chosen = []
        for place, name in enumerate(self._cells.names):
            suitable = self._readings(name)
            chosen.append(next(each for each in suitable if (place, each) not in self._failed))
        return chosen

    def record(self, chosen: Sequence[Reading]) -> None:
        """Tell the request how numbers were written, and which dates are in doubt."""
        request = self._request
        for (name, seen), reading in zip(self._seen.items(), chosen):
            if reading.doubtful_formats:
                problem = self._doubt_about_dates(name, reading.doubtful_formats)
                if request.expects(name) == "date":
                    raise RnbError(problem)
                request.unordered_dates[name] = problem
            elif not reading.is_text and (unit := unit_of(seen, self._decimal)):
                request.units[name] = unit

    def _readings(self, name: str) -> Iterator[Reading]:
        seen = self._seen[name]
        expected, is_key = self._request.expects(name), self._request.is_key(name)
        given = self._request.options.get("date_format")
        may_be_date = bool(seen) and (expected == "date" or (expected is None and not is_key))
        if name in self._cells.nested:
            yield NESTED
        if given and may_be_date and all(is_date(cell, given) for cell in seen):
            yield dates_as(given)
        unit = self._request.expected_unit(name)
        for reading in readings(seen, expected, self._decimal, is_key, unit):
            if reading == TEXT and may_be_date and not given:
                yield from self._local_dates(name)
            yield reading
        if not given:
            yield from self._local_dates(name)
        raise self._not_a_date(name, given)

    def _doubt_about_dates(self, name: str, formats: Sequence[str]) -> str:
        seen = self._seen[name]
        choices = " or ".join(option("date_format", each) for each in formats)
        if len(formats) == 1 and (cell := in_doubtful_century(seen, formats[0])):
            return (
                f"{self._at(name, cell)}, a date in an unknown century. Write the years in full, "
                f"or give {choices} if 00 to 68 mean 2000 to 2068."
            )
        return f"{self._at(name, next(iter(seen)))}, a date in an unknown order. Give {choices}."

    def _not_a_date(self, name: str, date_format: str | None) -> RnbError:
        """The error names the first cell that is unlike the dates before it."""
        cells = list(self._seen[name])
        formats = [date_format] if date_format else date_formats(cells[:1])

        def is_readable(cell: str) -> bool:
            if formats:
                return any(is_date(cell, each) for each in formats)
            return is_date(cell.strip()[:10], "%Y-%m-%d")

        cell = next((each for each in cells if not is_readable(each)), cells[-1])
        number = parse_number(cell)
        if number is None:
            example = option("date_format", "%d/%m/%Y")
            remedy = f"Correct it, or say how dates are written, as in {example}."
        elif number < _LAST_SERIAL:
            remedy = _SERIAL_REMEDY
        else:
            remedy = (
                f"If it is one, say how it is written, as in {option('date_format', '%Y%m%d')}."
            )
        return RnbError(f"{self._at(name, cell)}, where the model needs a date. {remedy}")

    def _local_dates(self, name: str) -> Iterator[Reading]:
        seen = self._seen[name]
        formats = date_formats(seen)
        if not formats:
            return
        if len(formats) > 1 or in_doubtful_century(seen, formats[0]):
            yield dates_in_doubt(formats)
        else:
            yield dates_as(formats[0], latest_sure_year(formats[0]))

    def _decimal_mark(self) -> str:
        """The mark that the format implies or that some number proves. It is never guessed."""
        request, implied = self._request, self._cells.decimal
        if given := request.options.get("decimal"):
            return given
        if self._cells.is_settled and implied:
            return implied
        numbers = [name for name in self._seen if request.expects(name) in NUMERIC]
        unknown = [
            name
            for name in self._seen
            if request.expects(name) is None and not request.is_key(name)
        ]
        marks = Marks.of({name: self._seen[name] for name in (*numbers, *unknown)}, numbers)
        if marks.comma and not (marks.point or implied):
            return ","
        doubtful = marks.comma
        if not (marks.comma or marks.point):
            # Only numbers such as 1,234 are left. They are read as in the model's training, or
            # as the format suggests.
            for mark, (name, cell) in sorted(marks.either.items()):
                unit = request.expected_unit(name)
                if unit and implied in (None, unit.decimal):
                    return unit.decimal
                if unit or mark not in (implied or self._cells.usual_marks):
                    doubtful = doubtful or (name, cell)
        if doubtful:
            against = f", but {marks.point[0]!r} has {marks.point[1]!r}" if marks.point else ""
            raise RnbError(
                f"{self._at(*doubtful)}{against}, so the decimal mark is in doubt. "
                f"Give {option('decimal', '.')} if numbers are written like 1,234.5, "
                f"or {option('decimal', ',')} if like 1.234,5."
            )
        return "."

    def _at(self, name: str, cell: str) -> str:
        return f"{self._cells.locate(name, cell)} has {cell!r} in {name!r}"
