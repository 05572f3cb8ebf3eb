"""Give each column of text its type, and keep the result in a scratch Parquet file.

The first rows suggest a reading for each column. The conversion sets aside any cell that disagrees, and only then is
the file converted again, with those cells taken into account.
"""

from collections.abc import Iterable, Iterator

from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.files.cells import Cells
from rnb_sql.engines.files.dates import date_formats, is_date
from rnb_sql.engines.files.notation import BLANKS, Marks
from rnb_sql.engines.files.readings import NESTED, TEXT, Reading, dates_as, readings, tidied
from rnb_sql.engines.files.request import Request
from rnb_sql.errors import RnbError
from rnb_sql.messages import notes
from rnb_sql.scorecard.values import MISSING_WORDS, NUMERIC
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB
from rnb_sql.sql.templates import render, subquery

_HEAD_ROWS = 1_000
_HEAD_CELLS = 100_000
_EXAMPLES = 50  # of a column's disagreeing cells, from each end of their sort order


def typed_relation(engine: DuckEngine, cells: Cells, request: Request) -> Sql:
    engine.bound_memory(len(cells.names))
    head_rows = max(100, min(_HEAD_ROWS, _HEAD_CELLS // len(cells.names)))
    head = engine.rows(f"SELECT * FROM {cells.relation} AS t LIMIT {head_rows}")
    evidence = _Evidence(cells, request)
    evidence.add([row[place] for row in head] for place in range(len(cells.names)))
    chosen = evidence.choose()
    while True:
        path = engine.scratch.path(".parquet")
        spooled = engine.spool(render(DUCKDB, "file_typed", cells=cells, readings=chosen), path, 2 * len(chosen))
        blank_rows, odd, untidy = _check(engine, spooled, chosen)
        evidence.add(odd.get(place, ()) for place in range(len(chosen)))
        evidence.rule_out((place, chosen[place]) for place in odd if chosen[place].news is None)
        if not odd or (revised := evidence.choose()) == chosen:
            break
        chosen = revised
        path.unlink()
    if blank_rows:
        notes.warning("Skipped %s rows in which every cell is empty.", f"{blank_rows:,}")
    columns = []
    for place, (name, is_untidy) in enumerate(zip(cells.names, untidy)):
        value = fill("v{}", place)
        columns.append(f"{tidied(value) if is_untidy else value} AS {DUCKDB.exact_name(name)}")
    return subquery(fill("SELECT {} FROM {}{}", ", ".join(columns), spooled, " WHERE NOT is_blank" * bool(blank_rows)))


def _check(engine: DuckEngine, spooled: Sql, chosen: list[Reading]) -> tuple[int, dict[int, list[str]], list[bool]]:
    """The count of blank rows, some of each column's odd cells, and which columns have text to tidy."""
    rules = {"tidied": tidied, "blanks": BLANKS, "missing": MISSING_WORDS, "most": _EXAMPLES}
    ((blank_rows, odd, *untidy),) = engine.rows(render(DUCKDB, "file_check", spooled=spooled, readings=chosen, **rules))
    return blank_rows, odd or {}, untidy


class _Evidence:
    """The cells seen so far in each column, and the readings that have failed."""

    def __init__(self, cells: Cells, request: Request) -> None:
        self._cells, self._request = cells, request
        self._seen: dict[str, dict[str, None]] = {name: {} for name in cells.names}
        self._failed: set[tuple[int, Reading]] = set()

    def add(self, columns: Iterable[Iterable[str | None]]) -> None:
        for seen, column in zip(self._seen.values(), columns):
            seen.update({cell: None for cell in column if cell and cell.strip(BLANKS).lower() not in MISSING_WORDS})

    def rule_out(self, failed: Iterable[tuple[int, Reading]]) -> None:
        self._failed.update(failed)

    def choose(self) -> list[Reading]:
        decimal = self._request.options.get("decimal") or self._decimal()
        return [
            next(each for each in self._readings(name, decimal) if (place, each) not in self._failed)
            for place, name in enumerate(self._cells.names)
        ]

    def _readings(self, name: str, decimal: str) -> Iterator[Reading]:
        seen, expected, is_key = self._seen[name], self._request.expects(name), self._request.is_key(name)
        given = self._request.options.get("date_format")
        may_be_date = bool(seen) and (expected == "date" or (expected is None and not is_key))
        if name in self._cells.nested:
            yield NESTED
        if given and may_be_date and all(is_date(cell, given) for cell in seen):
            yield dates_as(given)
        for reading in readings(seen, expected, decimal, is_key):
            if reading == TEXT and may_be_date and not given:
                yield from self._local_dates(name)
            yield reading
        if not given:
            yield from self._local_dates(name)
        *_, cell = seen
        cell = next(
            (each for each in seen if not is_date(each.strip()[:10] if not given else each, given or "%Y-%m-%d")), cell
        )
        raise RnbError(
            f"{self._at(name, cell)}, where the model needs a date. Correct it, or say how dates are written, "
            "as in --date-format %d/%m/%Y."
        )

    def _local_dates(self, name: str) -> Iterator[Reading]:
        formats = date_formats(self._seen[name])
        if len(formats) > 1:
            choices = " or ".join(f"--date-format '{each}'" for each in formats)
            raise RnbError(
                f"{self._at(name, next(iter(self._seen[name])))}, a date in an unknown order. Give {choices}."
            )
        return map(dates_as, formats)

    def _decimal(self) -> str:
        """The mark that the format implies or that some number proves. It is never guessed."""
        request, implied = self._request, self._cells.decimal
        if self._cells.is_settled and implied:
            return implied
        numbers = [name for name in self._seen if request.expects(name) in NUMERIC]
        unknown = [name for name in self._seen if request.expects(name) is None and not request.is_key(name)]
        marks = Marks.of({name: self._seen[name] for name in (*numbers, *unknown)}, numbers)
        if marks.comma and not (marks.point or implied):
            return ","
        doubtful = marks.comma or (
            not marks.point and (marks.either.get(",") or (not implied and marks.either.get(".")))
        )
        if doubtful:
            against = f", but {marks.point[0]!r} has {marks.point[1]!r}" if marks.point else ""
            raise RnbError(
                f"{self._at(*doubtful)}{against}, so the decimal mark is in doubt. "
                "Give --decimal . if numbers are written like 1,234.5, or --decimal , if like 1.234,5."
            )
        return "."

    def _at(self, name: str, cell: str) -> str:
        return f"{self._cells.locate(name, cell)} has {cell!r} in {name!r}"
