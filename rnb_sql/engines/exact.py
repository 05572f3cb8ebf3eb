"""Numbers that would lose digits on their way into Parquet or Arrow. A key must come back as it is."""

import re
from collections.abc import Mapping
from itertools import starmap
from typing import Literal

import duckdb

from rnb_sql.engines.duck import DuckEngine
from rnb_sql.engines.table import Table
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB

Form = Literal["parquet", "arrow"]
_LOSSY = {"parquet": r"\b(U?HUGEINT|BIGNUM)\b", "arrow": r"\b(UHUGEINT|BIGNUM)\b"}  # rounded, wrapped or left as bytes
_DIGITS = 38


def exact_query(table: Table, query: Sql, form: Form) -> Sql:
    """`table` is what the query reads, which is far quicker to describe."""
    engine = table.engine
    if not isinstance(engine, DuckEngine) or not _exact_types(engine.types(table.relation), form):
        return query
    relation = fill("({}\n)", query)
    return _recast(relation, _exact_types(engine.types(relation), form))


def exact_relation(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    if not (types := _exact_types(dict(zip(relation.columns, map(str, relation.types))), "arrow")):
        return relation
    columns = (_cast(name, types[name]) if name in types else DUCKDB.exact_name(name) for name in relation.columns)
    return relation.project(*map(duckdb.SQLExpression, columns))


def as_decimals(duck: DuckEngine, relation: Sql, names: list[str]) -> Sql:
    """A query in which these columns of text are decimals again, where one type holds all of a column's values."""
    casts = {}
    for name in names:
        ((whole, places, are_plain),) = duck.rows(
            fill(
                "SELECT max(strlen(split_part({0}, '.', 1))), max(strlen(split_part({0}, '.', 2))), "
                "bool_and(regexp_full_match({0}, '-?[0-9.]+')) FROM {1}",
                *(DUCKDB.exact_name(name), relation),
            )
        )
        if are_plain and whole + places <= _DIGITS:
            casts[name] = f"DECIMAL({_DIGITS}, {places})"
    return _recast(relation, casts)


def _exact_types(types: Mapping[str, str], form: Form) -> dict[str, str]:
    """For each column whose DuckDB type would lose digits, one that keeps them."""
    lossy = {name: kind for name, kind in types.items() if re.search(_LOSSY[form], kind)}
    return {name: f"DECIMAL({_DIGITS}, 0)" if kind == "HUGEINT" else "VARCHAR" for name, kind in lossy.items()}


def _recast(relation: Sql, types: Mapping[str, str]) -> Sql:
    casts = ", ".join(starmap(_cast, types.items()))
    return fill("SELECT *{} FROM {}", casts and f" REPLACE ({casts})", relation)


def _cast(name: str, kind: str) -> Sql:
    return fill("CAST({0} AS {1}) AS {0}", DUCKDB.exact_name(name), kind)
