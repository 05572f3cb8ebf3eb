"""The branching expressions, run on DuckDB."""

import bisect

import duckdb
from hypothesis import given
from hypothesis import strategies as st

from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects import DUCKDB
from rnb_sql.sql.expressions import first_passing, nth


def over_range(expression, start, stop):
    rows = duckdb.sql(f"SELECT {expression} FROM range({start}, {stop}) t(x)").fetchall()
    return [value for (value,) in rows]


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.sampled_from([0, 0, 1, 50, 1e9])), min_size=1, max_size=80
    )
)
def test_expected_rows_shape_the_branches_and_never_the_result(bins):
    results, rows = zip(*bins)
    cuts = range(2, 2 * len(bins), 2)
    expression = first_passing(
        DUCKDB, [f"x < {cut}" for cut in cuts], [Sql(each) for each in results], rows=rows
    )
    assert over_range(expression, 0, 170) == [
        results[bisect.bisect_right(cuts, x)] for x in range(170)
    ]


@given(st.integers(1, 200))
def test_the_nth_of_any_number_of_values(count):
    expression = nth(DUCKDB, Sql("x"), [Sql(-place) for place in range(count)])
    assert over_range(expression, 1, count + 1) == [-place for place in range(count)]
