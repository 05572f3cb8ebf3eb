"""The page works out derived columns as the SQL does."""

import json
import math
from datetime import date
from pathlib import Path

import msgspec

import rnb_sql
from rnb_sql.scorecard import working_out
from rnb_sql.scorecard.values import EPOCH
from tests import expressions
from tests.engines.engines import DuckDB
from tests.engines.test_derived import worked_out

SCRIPT = Path(rnb_sql.__file__).parent / "report" / "web" / "derived.js"
EVERY_VALUE = """(text) => {
  const [trees, rows] = JSON.parse(text);
  return rows.map((row) => trees.map((tree) => workedOut(tree, (column) => row[column.name])));
}"""


def as_read(value):
    if isinstance(value, date):
        return (value - EPOCH).days * 86400
    return None if value == math.inf else value


def test_every_operation_agrees_with_sql(open_page):
    texts = [*expressions.EXPRESSIONS, *expressions.random_expressions(40, seed=2)]
    derived = {f"e{place}": expressions.typed(text) for place, text in enumerate(texts)}
    rows, warehouse = expressions.rows(), DuckDB()
    warehouse.load("awkward_values", rows)
    in_sql = worked_out(warehouse, "awkward_values", derived)
    cells = [
        {name: as_read(value) for name, value in row.items()} for row in rows.to_dict("records")
    ]
    page = open_page(f"<script>{SCRIPT.read_text()}</script>")
    given = json.dumps([msgspec.to_builtins(list(derived.values())), cells])
    in_python = [[working_out.worked_out(tree, row) for tree in derived.values()] for row in cells]
    for mirrored in (page.evaluate(EVERY_VALUE, given), in_python):
        wrong = {
            text
            for found, wanted in zip(mirrored, in_sql, strict=True)
            for text, value, name in zip(texts, found, derived)
            if not expressions.agrees(value, wanted[name])
        }
        assert wrong == set()
