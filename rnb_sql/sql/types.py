"""From a database's name for a type to the kind of column that it is."""

from functools import lru_cache
from typing import TYPE_CHECKING

from rnb_sql.scorecard.values import ColumnType
from rnb_sql.sql.dialect import Dialect

if TYPE_CHECKING:
    from sqlglot import exp

# The keys are sqlglot's names for types, which are the same in every dialect.
_KINDS: dict[str, ColumnType] = {
    **dict.fromkeys(("TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"), "integer"),
    **dict.fromkeys(("UTINYINT", "USMALLINT", "UMEDIUMINT", "UINT", "UBIGINT"), "integer"),
    **dict.fromkeys(("INT128", "INT256", "UINT128", "UINT256"), "integer"),
    "FLOAT": "single",
    **dict.fromkeys(("DOUBLE", "UDOUBLE", "DECFLOAT"), "number"),
    "BOOLEAN": "boolean",
    **dict.fromkeys(("DATE", "DATE32", "DATETIME", "DATETIME2", "DATETIME64"), "date"),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMPLTZ", "TIMESTAMPNTZ"), "date"),
    **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "SMALLDATETIME"), "date"),
    **dict.fromkeys(("CHAR", "NCHAR", "BPCHAR", "VARCHAR", "NVARCHAR", "FIXEDSTRING"), "text"),
    **dict.fromkeys(("TEXT", "TINYTEXT", "MEDIUMTEXT", "LONGTEXT", "NAME", "UUID"), "text"),
    **dict.fromkeys(("ENUM", "ENUM8", "ENUM16"), "text"),
    **dict.fromkeys(("NULL", "NOTHING", "UNKNOWN"), "text"),  # the type of a bare NULL
}
_DECIMALS = ("DECIMAL", "UDECIMAL", "BIGDECIMAL")  # with a precision, and perhaps a scale
_SIZED_DECIMALS = ("DECIMAL32", "DECIMAL64", "DECIMAL128", "DECIMAL256")  # with a scale alone
_WRAPPERS = ("LOWCARDINALITY", "SIMPLEAGGREGATEFUNCTION")  # whose last argument is the real type
_TEXT_UNKNOWN_TO_SQLGLOT = ("void", '"null"', "citext")


@lru_cache(maxsize=1024)
def column_type(dialect: Dialect, type_name: str) -> ColumnType:
    """The kind of column that a type holds. A type that is not understood is "other".

    >>> from rnb_sql.sql.dialects import get_dialect
    >>> column_type(get_dialect("clickhouse"), "LowCardinality(Nullable(String))")
    'text'
    """
    if type_name.lower() in _TEXT_UNKNOWN_TO_SQLGLOT:
        return "text"
    if kind := _KINDS.get(dialect.plain_type(type_name) or ""):
        return kind
    import sqlglot

    try:
        parsed = sqlglot.exp.DataType.build(type_name, dialect=dialect.sqlglot_name)
    except sqlglot.errors.SqlglotError:
        return "other"
    kind = _kind_of(parsed)
    return "number" if kind == "single" and not dialect.has_single_floats else kind


def _kind_of(parsed: "exp.DataType") -> ColumnType:
    name = getattr(parsed.this, "name", "")
    if name in _WRAPPERS:
        return _kind_of(parsed.expressions[-1])
    sizes = [size.name for size in parsed.expressions]
    if name in _DECIMALS:
        is_whole = len(sizes) == 1 or sizes[1:] == ["0"]
        return "integer" if is_whole else "number"
    if name in _SIZED_DECIMALS:
        return "integer" if sizes == ["0"] else "number"
    return _KINDS.get(name, "other")
