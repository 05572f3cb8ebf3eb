"""Give each column of text its type.

The first rows suggest a reading for each column. A pass over all the rows sets aside any cell that
disagrees, and only then is the pass made again, with those cells taken into account.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from rnb_sql.data.files.cells import Cells
from rnb_sql.data.files.inference import TypeInference
from rnb_sql.data.files.notation import BLANKS
from rnb_sql.data.files.readings import BARE_INTEGER, TEXT, Reading
from rnb_sql.data.files.request import Request, folded
from rnb_sql.data.files.tidying import may_be_untidy, tidied
from rnb_sql.engines.duck import DuckEngine, parquet_relation
from rnb_sql.engines.engine import Row
from rnb_sql.messages import notes
from rnb_sql.scorecard.values import MISSING_WORDS, parse_number
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB
from rnb_sql.sql.templates import render, subquery

_HEAD_ROWS = 1_000
_HEAD_CELLS = 100_000
_EXAMPLES = 50  # of a column's disagreeing cells, from each end of their sort order
_USUAL_MISSING = frozenset(
    spell(word) for word in MISSING_WORDS if word for spell in (str.lower, str.upper, str.title)
) | {"NaN"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")

OddCells = dict[int, list[str]]  # by the column's place


def typed_relation(engine: DuckEngine, cells: Cells, request: Request) -> Sql:
    """A file's cells with their types, kept in a scratch Parquet file."""
    engine.bound_memory(len(cells.names))
    path = engine.scratch.path(".parquet")
    head = _head(engine, cells)
    blank_rows, untidy = 0, list[bool]()

    def convert(chosen: list[Reading]) -> OddCells:
        nonlocal blank_rows, untidy
        path.unlink(missing_ok=True)
        query = _typed_query(cells, chosen, head)
        with engine.in_any_order() if request.any_order else nullcontext():
            spooled = engine.spool(query, path, 2 * len(chosen))
        blank_rows, odd, untidy = _check(engine, spooled, _untidy_tests(chosen, head))
        return odd

    _infer_readings(cells, request, head, convert)
    if blank_rows:
        notes.warning("Skipped %s rows in which every cell is empty.", f"{blank_rows:,}")
    columns = []
    for place, (name, is_untidy) in enumerate(zip(cells.names, untidy)):
        value = fill("v{}", place)
        if is_untidy:
            value = fill("NULLIF({}, '')", tidied(value))
        columns.append(f"{value} AS {DUCKDB.exact_name(name)}")
    filled_rows = " WHERE NOT is_blank" if blank_rows else ""
    return subquery(
        fill("SELECT {} FROM {}{}", ", ".join(columns), parquet_relation(path), filled_rows)
    )


def with_text_typed(engine: DuckEngine, relation: Sql, source: str, request: Request) -> Sql:
    """A frame or Parquet file, with numbers and dates in text read as in a CSV, and no copy."""
    types = engine.columns(relation)
    names = [
        name
        for name, column_type in types.items()
        if column_type == "text" and request.may_retype(name)
    ]
    if not names:
        return relation
    texts = [fill("CAST({} AS VARCHAR)", DUCKDB.exact_name(name)) for name in names]
    aliased = ", ".join(f"{text} AS c{place}" for place, text in enumerate(texts))
    cells = Cells(
        subquery(fill("SELECT {}, false AS is_blank FROM {} AS t", aliased, relation)),
        names,
        lambda _name, _value: source,
        decimal=None,
        # A column of fractions would have settled the mark in a CSV.
        usual_marks=".," if {"number", "single"}.intersection(types.values()) else ".",
    )
    engine.bound_memory(len(types))
    head = _head(engine, cells)
    if len(head) < _head_rows(cells) and _scoring_reads(names, head, request):
        return relation

    def try_out(chosen: list[Reading]) -> OddCells:
        if all(reading == TEXT for reading in chosen):
            return {}
        _, odd, _ = _check(engine, subquery(_typed_query(cells, chosen, head)), [])
        return odd

    replaced = []
    for name, text, reading in zip(names, texts, _infer_readings(cells, request, head, try_out)):
        if reading.is_text and request.expects(name) is None:
            continue
        if reading != BARE_INTEGER or not _holds_codes(engine, relation, text):
            replaced.append(f"{reading.applied_to(text)} AS {DUCKDB.exact_name(name)}")
    if not replaced:
        return relation
    return subquery(fill("SELECT * REPLACE ({}) FROM {} AS t", ", ".join(replaced), relation))


def _holds_codes(engine: DuckEngine, relation: Sql, text: Sql) -> bool:
    """Nothing but digits, in a column that its maker typed as text on purpose."""
    return not engine.rows(
        f"SELECT 1 FROM {relation} AS t WHERE NOT regexp_full_match({text}, '-?[0-9]*') LIMIT 1"
    )


def _scoring_reads(names: Sequence[str], rows: Sequence[Row], request: Request) -> bool:
    """Whether the model's own SQL reads these cells rightly, which spares a small frame a query."""
    if request.options.get("decimal") or request.options.get("date_format"):
        return False
    for name, column in zip(names, zip(*rows)):
        expected, unit = request.expects(name), request.expected_unit(name)
        cells = {cell for cell in column if cell and cell.lower() not in MISSING_WORDS}
        if expected is None:
            return False
        if expected == "date" and folded(name) in map(folded, request.derived_from):
            return False  # an expression takes no text for a date
        read_number = unit.read if unit else parse_number
        read = _ISO_DATE.fullmatch if expected == "date" else read_number
        if any(read(cell) is None for cell in cells):
            return False
    return True


def _head_rows(cells: Cells) -> int:
    return max(100, min(_HEAD_ROWS, _HEAD_CELLS // len(cells.names)))


def _head(engine: DuckEngine, cells: Cells) -> list[Row]:
    return engine.rows(f"SELECT * FROM {cells.relation} AS t LIMIT {_head_rows(cells)}")


def _infer_readings(
    cells: Cells,
    request: Request,
    head: Sequence[Row],
    try_out: Callable[[list[Reading]], OddCells],
) -> list[Reading]:
    """The readings that suit every row. They are the last that `try_out` was given."""
    inference = TypeInference(cells, request)
    inference.add(zip(*head))
    chosen = inference.choose()
    while odd := try_out(chosen):
        inference.add(odd.get(place, ()) for place in range(len(chosen)))
        inference.rule_out(
            (place, chosen[place]) for place in odd if chosen[place].noteworthy is None
        )
        if (revised := inference.choose()) == chosen:
            break
        chosen = revised
    inference.record(chosen)
    return chosen


def _typed_query(cells: Cells, chosen: Sequence[Reading], head: Sequence[Row]) -> Sql:
    """The query that converts the cells, and lists those that a reading may have got wrong.

    To save time, it does not list a word for missing that the first rows hold, such as R's NA.
    """
    doubts = []
    for place, reading in enumerate(chosen):
        missing = _USUAL_MISSING.intersection(row[place] for row in head)
        doubts.append(reading.doubt(place, sorted(missing)))
    return render(DUCKDB, "data/file_typed", cells=cells, readings=chosen, doubts=doubts)


def _untidy_tests(chosen: Sequence[Reading], head: Sequence[Row]) -> list[Sql | None]:
    """For each column of text, a condition that finds what needs tidying."""
    tests: list[Sql | None] = [None] * len(chosen)
    for place, reading in enumerate(chosen):
        if reading.is_text:
            is_varied = 2 * len({row[place] for row in head}) > len(head)
            tests[place] = may_be_untidy(fill("v{}", place), is_varied)
    return tests


def _check(
    engine: DuckEngine, typed: Sql, untidy_tests: Sequence[Sql | None]
) -> tuple[int, OddCells, list[bool]]:
    """The count of blank rows, some odd cells of each column, and which have text to tidy."""
    rules = {"blanks": BLANKS, "missing": MISSING_WORDS, "examples": _EXAMPLES}
    ((blank_rows, odd, *untidy),) = engine.rows(
        render(DUCKDB, "data/file_check", spooled=typed, untidy_tests=untidy_tests, **rules)
    )
    return blank_rows, odd or {}, untidy
