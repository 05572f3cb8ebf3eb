"""Users' text in DuckDB's SQL, which is quoted without sqlglot."""

import subprocess
import sys

import duckdb
from hypothesis import given
from hypothesis import strategies as st

from rnb_sql.sql.dialects import DUCKDB

texts = st.text(
    st.sampled_from("'\"\\$;-/*{}%\n\r") | st.characters(codec="utf-8", min_codepoint=1), min_size=1
)


@given(texts)
def test_duckdb_reads_back_any_text_and_name(text):
    result = duckdb.sql(f"SELECT {DUCKDB.literal(text)} AS {DUCKDB.exact_name(text)}")
    assert (result.columns, result.fetchall()) == ([text], [(text,)])


def test_scoring_a_file_loads_no_slow_library(loan_model, loan_book, tmp_path):
    loan_model.save(tmp_path / "model.json")
    loan_book[:20].to_csv(tmp_path / "rows.csv", index=False)
    script = (
        "import sys, rnb_sql; rnb_sql.load('model.json').score('rows.csv', 'out.csv'); "
        "print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "duckdb" in loaded.stdout.split()
    assert not {"sqlglot", "numpy", "pandas", "pyarrow"} & set(loaded.stdout.split())
