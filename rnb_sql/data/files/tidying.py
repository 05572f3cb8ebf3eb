"""Clean a file's text of differences that nobody can see."""

from rnb_sql.data.files.notation import BLANKS
from rnb_sql.sql.dialect import Sql, fill
from rnb_sql.sql.dialects import DUCKDB

# With one argument, trim removes every kind of space, but no tab or line end.
_SIGNS_OF_UNTIDINESS = (
    "{0} <> nfc_normalize(trim({0}))",
    "contains({0}, chr(0))",
    "contains({0}, chr(160))",
    "{0} < ' '",
    "ends_with({0}, chr(9))",
    "ends_with({0}, chr(10))",
    "ends_with({0}, chr(13))",
)


def tidied(text: Sql) -> Sql:
    """Without outer blanks, NULs, no-break spaces and decomposed accents."""
    spaced = fill("replace(replace({}, chr(0), ''), chr(160), ' ')", text)
    return fill("nfc_normalize(trim({}, {}))", spaced, DUCKDB.literal(BLANKS))


def may_be_untidy(text: Sql, is_varied: bool) -> Sql:
    """A condition that holds at least wherever `tidied` would change the text.

    Tidying is slow, but where values repeat DuckDB does it once for each. For a varied column, such
    as a key, it is three times as quick to look for the signs.
    """
    if is_varied:
        return fill(" OR ".join(_SIGNS_OF_UNTIDINESS), text)
    return fill("{} <> {}", text, tidied(text))
