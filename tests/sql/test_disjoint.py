import random

import duckdb
import pytest

from rnb_sql.sql.dialects import get_dialect
from rnb_sql.sql.disjoint import are_disjoint

DUCKDB = get_dialect("duckdb")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("id % 3 > 0", "ID%3 = 0", True),
        ("opened < '2025-01-01'", "(x > 1) AND (opened >= DATE '2025-03-01')", True),
        ("NOT (part IN ('test', 'late'))", "part = 'late'", True),
        ("NOT (is_test)", "is_test", True),
        ("opened <= '2025-01-01'", "opened >= '2025-01-01'", False),
        ("opened < '31/12/2024'", "opened > '31/12/2025'", False),
        ("part = 'dev'", "part = 'DEV '", False),
        ("code = '01'", "code = '1'", False),
        ("x + random() < 0.5", "x + random() >= 0.5", False),
        ("opened < current_date", "NOT (opened < current_date)", False),
        ("x < (", "x > 1", False),
    ],
)
def test_conditions_as_people_write_them(first, second, expected):
    assert are_disjoint(DUCKDB, first, second) is expected


def test_no_row_meets_two_conditions_that_are_called_disjoint():
    rng = random.Random(0)

    def condition(depth):
        column, low, high = rng.choice("xxy"), rng.randint(-2, 2), rng.randint(-2, 2)
        sign = rng.choice(["<", "<=", "=", "<>", ">=", ">"])
        forms = [
            f"{column} {sign} {low}",
            f"{low} {sign} {column}",
            f"{column} BETWEEN {low} AND {high}",
            f"{column} IN ({low}, {high})",
            f"{column} IS NULL",
        ]
        if depth:
            one, other = condition(depth - 1), condition(depth - 1)
            forms += [f"NOT ({one})", f"({one}) AND ({other})", f"({one}) OR ({other})"] * 2
        return rng.choice(forms)

    pairs = [(condition(2), condition(2)) for _ in range(600)]
    proven = [
        f"(({one}) AND ({other}))" for one, other in pairs if are_disjoint(DUCKDB, one, other)
    ]
    assert len(proven) > 30
    values = "(SELECT NULLIF(range, 7) / 2 FROM range(-6, 8))"
    query = f"SELECT * FROM {values} a(x), {values} b(y) WHERE {' OR '.join(proven)}"
    assert duckdb.sql(query).fetchall() == []
