"""Each operation of a derived column gives on every engine what plain Python says it should."""

from datetime import datetime

import pytest

from rnb_sql.scoring.derived import with_derived
from rnb_sql.sql.dialects import get_dialect
from rnb_sql.sql.names import relation
from rnb_sql.sql.source import Source
from tests import expressions
from tests.engines.conftest import on_engines
from tests.engines.engines import ENGINES
from tests.engines.test_time_zones import MOMENTS, SPELLINGS, session_zone, two_rows

SLOW = ("spark", "zetasql", "trino", "snowflake")
# For the slowest engines: one use of each thing that a dialect may spell in its own way.
BY_DIALECT = [
    *("floor(x) / y", "ln(x)", "upper(s) || right(u, 2)", "contains(s, '%_!')", "s LIKE 'a_b'"),
    *("ends_with(s, '\\b')", "s = u OR b", "month(d)", "date_diff('day', d, e)"),
]


def worked_out(warehouse, table, derived):
    """As an export would, which cannot see the table."""
    dialect = get_dialect(warehouse.dialect)
    source = Source(dialect=dialect, relation=relation(dialect, table), name="the table")
    source = with_derived(source, derived)
    values = ", ".join(f"{source.ref(name)} AS {name}" for name in ["id", *derived])
    found = warehouse.run(f"SELECT {values} FROM {source.relation} {dialect.table_alias}t")
    return sorted(found.to_dict("records"), key=lambda row: int(row["id"]))


def differences(derived, texts, rows, found):
    wrong = {}
    for row, results in zip(rows, found, strict=True):
        for (name, tree), text in zip(derived.items(), texts):
            if not expressions.agrees(results[name], wanted := expressions.expected(tree, row)):
                wrong.setdefault(text, (row, results[name], wanted))
    return wrong


@pytest.mark.parametrize("name", on_engines(*ENGINES, "snowflake", "redshift"))
def test_every_operation_agrees_with_python(name, engines):
    warehouse, rows = engines(name), expressions.rows(40 if name == "zetasql" else 120)
    texts = [*expressions.EXPRESSIONS, *expressions.random_expressions(40)]
    if name in SLOW:
        texts = BY_DIALECT if name in ("spark", "zetasql") else expressions.EXPRESSIONS
    derived = {f"e{place}": expressions.typed(text) for place, text in enumerate(texts)}
    warehouse.load("awkward_values", rows)
    table = getattr(warehouse, "table", f"{warehouse.prefix}awkward_values")
    found = worked_out(warehouse, table, derived)
    assert differences(derived, texts, rows.to_dict("records"), found) == {}


@pytest.mark.parametrize(
    "name", on_engines(*(name for name in ENGINES if name not in ("mysql", "mariadb")), "redshift")
)
def test_a_time_is_read_in_utc_whatever_the_session(name, engines, monkeypatch):
    warehouse = engines(name)
    monkeypatch.setitem(SPELLINGS, "redshift", SPELLINGS["postgres"])
    texts = [f"{part}({column})" for part in ("minute", "day") for column in ("zoned", "plain")]
    texts += ["date_diff('hour', dated, zoned)", "hour(plain)"]
    types = dict.fromkeys(("zoned", "plain", "dated"), "date")
    derived = {f"e{place}": expressions.typed(text, types) for place, text in enumerate(texts)}
    moments = map(datetime.fromisoformat, MOMENTS)
    rows = [{"zoned": each, "plain": each, "dated": each.date()} for each in moments]
    with session_zone(warehouse, "America/New_York"):
        found = worked_out(warehouse, two_rows(warehouse.dialect), derived)
    assert differences(derived, texts, rows, found) == {}
