"""A SELECT that is kept in a .sql file."""

import os
import re
from pathlib import Path

from rnb_sql.data.text_file import read_text_file
from rnb_sql.errors import RnbError
from rnb_sql.sql import names
from rnb_sql.sql.dialect import Dialect, Sql

_OPENING_COMMENTS = re.compile(r"\A(?:\s|(?:--|#|//)[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_MAX_BYTES = 10_000_000  # more than any warehouse takes, so probably a dump of a database


def is_sql_file(data: object) -> bool:
    """Whether the data is given as the path of a .sql file."""
    if not isinstance(data, str | os.PathLike):
        return False
    text = os.fsdecode(data)
    return text.lower().endswith(".sql") and (os.path.isfile(text) or not names.is_query(text))  # noqa: PTH113


def sql_file_relation(dialect: Dialect, path: Path) -> Sql:
    """What goes after FROM for the file's one SELECT."""
    query = read_text_file(path, _MAX_BYTES, "one SELECT")
    if not query.strip():
        raise RnbError(f"{path} is empty. It should hold one SELECT.")
    if not names.is_query(_OPENING_COMMENTS.sub("", query)):
        raise RnbError(f"{path} begins with no SELECT or WITH. It should hold one query.")
    return names.enclosed(dialect, query, f"The query in {path.name}")
