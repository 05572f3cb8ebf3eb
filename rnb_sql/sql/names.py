"""Names for the columns of a query, and users' names for tables."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rnb_sql.errors import RnbError
from rnb_sql.options import option
from rnb_sql.sql.dialect import PLAIN_NAME, Dialect, Sql, fill
from rnb_sql.sql.hoisting import hoisted

_QUERY = re.compile(r"\s*(\(|--|/\*|(select|with|from|values)\s)", re.IGNORECASE)


class Aliases:
    """Hands out column names that the dialect accepts and that differ in more than letter case."""

    def __init__(self, dialect: Dialect, reserved: Iterable[str] = ()) -> None:
        self._dialect = dialect
        self._taken = {name.casefold() for name in reserved}

    def claim(self, wanted: str) -> str:
        """Reserve the wanted name or, if it is taken or not allowed, one like it."""
        if self._dialect.replaced_in_aliases:
            wanted = re.sub(self._dialect.replaced_in_aliases, "_", wanted)
        if self._dialect.refused_in_names:
            wanted = re.sub(self._dialect.refused_in_names, "_", wanted)
        name, copy = self._fitted(wanted, ""), 1
        while name.casefold() in self._taken:
            copy += 1
            name = self._fitted(wanted, f"_{copy}")
        self._taken.add(name.casefold())
        return name

    def claim_for_input(self, name: str) -> str:
        """The same for a user's column, which becomes `input_<name>` if its name is taken."""
        return self.claim(f"input_{name}" if name.casefold() in self._taken else name)

    def _fitted(self, name: str, suffix: str) -> str:
        room = self._dialect.name_bytes - len(suffix)
        shortened = name.encode()[:room].decode(errors="ignore")
        return shortened.rstrip() + suffix


@dataclass(frozen=True)
class TableName:
    """A possibly qualified name. Its parts are in the letter case that the database has."""

    dialect: Dialect
    parts: tuple[str, ...]

    @classmethod
    def parse(cls, dialect: Dialect, text: str) -> "TableName":
        """Read a name as SQL would. Text that is no name in SQL, like `my table`, is one part."""
        if not text.strip():
            raise RnbError("The name of a table or view is empty.")
        parts = (part if quoted else dialect.folded(part) for part, quoted in _parts(dialect, text))
        return cls(dialect, tuple(parts))

    @property
    def sql(self) -> Sql:
        return Sql(".".join(map(self.dialect.exact_name, self.parts)))

    def suffixed(self, suffix: str) -> "TableName":
        """The name of another table in the same schema, such as `risk_scores` from `risk`."""
        last = self.parts[-1] + self.dialect.folded(suffix)
        if len(last.encode()) > self.dialect.name_bytes:
            raise RnbError(
                f"The name {last!r} is over {self.dialect.name_bytes} bytes. "
                f"Choose a shorter {option('name')}."
            )
        return replace(self, parts=(*self.parts[:-1], last))

    def __str__(self) -> str:
        return ".".join(self.parts)


def _parts(dialect: Dialect, text: str) -> list[tuple[str, bool]]:
    """Each part of a name, and whether it is quoted."""
    if all(map(PLAIN_NAME.fullmatch, text.split("."))):  # sqlglot would reject a keyword here
        return [(part, False) for part in text.split(".")]
    import sqlglot
    from sqlglot import exp

    try:
        table = sqlglot.parse_one(text, into=exp.Table, dialect=dialect.sqlglot_name)
    except sqlglot.errors.SqlglotError:
        return [(text, True)]
    if table.alias or not all(isinstance(part, exp.Identifier) for part in table.parts):
        return [(text, True)]
    if table.catalog and not table.db:  # the database would otherwise pass for the schema
        raise RnbError(f"The name {text!r} leaves out its schema. Write all three parts.")
    return [(part.name, bool(part.args.get("quoted"))) for part in table.parts]


def view_statements(name: TableName, query: Sql) -> list[Sql]:
    """The statements that create the view, or replace it."""
    dialect = name.dialect
    return dialect.replace_view(list(map(dialect.exact_name, name.parts)), hoisted(dialect, query))


def is_query(text: str) -> bool:
    """Whether the text begins like a SELECT, and so is no table's name."""
    return bool(_QUERY.match(text))


def relation(dialect: Dialect, table_or_query: str) -> Sql:
    """What goes after FROM for a table's name or a SELECT."""
    if not is_query(table_or_query):
        return TableName.parse(dialect, table_or_query).sql
    return enclosed(dialect, table_or_query, "The query")


def enclosed(dialect: Dialect, text: str, what: str) -> Sql:
    """A user's own SQL in parentheses, once it is sure to stay inside them."""
    import sqlglot
    from sqlglot.tokenizer_core import TokenType

    try:
        tokens = sqlglot.tokenize(text, dialect=dialect.sqlglot_name)
    except sqlglot.errors.SqlglotError as error:
        raise RnbError(f"{what} has an unclosed quote or comment: {text}") from error
    if tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        text = text[: tokens.pop().start]
    depth = 0
    for token in tokens:
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth < 0 or token.token_type == TokenType.SEMICOLON:
            raise RnbError(f"{what} must be one piece of SQL with balanced parentheses: {text}")
    return fill("({}\n)" if "--" in text or "#" in text else "({})", text.strip())
