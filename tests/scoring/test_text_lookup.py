"""A category with very many values, on DuckDB."""

import duckdb

from rnb_sql.scoring.text_lookup import TextLookup
from rnb_sql.sql.dialect import Sql
from rnb_sql.sql.dialects import DUCKDB


def test_each_value_finds_its_group_and_others_are_unseen():
    odd = ["it's", "Zoë", "借", "a\nb", "a b", "V1"]
    groups = [[f"v{number}" for number in range(start, 300, 3)] for start in range(3)] + [odd]
    results = [Sql(index) for index in range(6)]
    lookup = TextLookup(DUCKDB, "code", groups).match(Sql("t.code"), results, is_long=True)
    wanted = {text: index for index, group in enumerate(groups) for text in group}
    wanted |= {None: 4, "": 4, "v300": 5, "zoë": 5}
    query = f"SELECT t.code, {lookup} FROM unnest(?) AS t(code)"
    assert dict(duckdb.sql(query, params=[list(wanted)]).fetchall()) == wanted
