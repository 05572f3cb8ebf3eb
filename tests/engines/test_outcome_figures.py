"""The figures of classes, counts, amounts and times are the same in place as on DuckDB."""

import pandas as pd
import pytest

from tests.engines.conftest import on_engines
from tests.engines.in_place import warehouses_with
from tests.evaluation.outcome_cases import NEW, model
from tests.people import figures_in

ROWS = NEW[:120]
QUICK = ("sqlite", "postgres", "mysql", "mariadb", "clickhouse")


@pytest.fixture(scope="module")
def warehouse_named(engines):
    yield from warehouses_with(engines, ROWS, "customers")


def figures(case, **source):
    evaluated, other = model(case, ("priors", "job")), model(case, ("priors",))
    return figures_in(evaluated.evaluate(against=other, weight="w", id="person", **source))


def assert_same_in_place(warehouse, case, **options):
    db = {"db": warehouse.connection, "dialect": warehouse.dialect}
    found = figures(case, data="customers", **db, **options)
    pd.testing.assert_series_equal(found, figures(case, data=ROWS, **options), rtol=1e-7)


@pytest.mark.parametrize("name", on_engines(*QUICK))
@pytest.mark.parametrize("case", ["tweedie", "classes", "time"])
def test_every_figure_equals_duckdbs(warehouse_named, name, case):
    assert_same_in_place(warehouse_named(name), case, by="sex")


@pytest.mark.parametrize("name", on_engines(*QUICK))
def test_a_column_is_compared_as_on_duckdb(warehouse_named, name):
    warehouse, evaluated = warehouse_named(name), model("tweedie", ("priors", "job"))
    db = {"db": warehouse.connection, "dialect": warehouse.dialect}
    found = evaluated.evaluate("customers", against_score="w", **db).against
    assert vars(found) == pytest.approx(vars(evaluated.evaluate(ROWS, against_score="w").against))


@pytest.mark.parametrize("name", on_engines("trino"))
def test_each_query_runs_on_a_slow_engine(warehouse_named, name):
    assert_same_in_place(warehouse_named(name), "tweedie")
