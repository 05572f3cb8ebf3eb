"""Render the queries in sql_templates/. Whatever one prints that is not `Sql` becomes a literal."""

from functools import lru_cache, partial
from pathlib import Path

import jinja2

from rnb_sql.sql import expressions, steps
from rnb_sql.sql.dialect import Dialect, Sql, fill

_PACKAGE = Path(__file__).parent.parent
# In a wheel, and in a checkout.
_FOLDERS = (_PACKAGE / "sql_templates", _PACKAGE.parent / "sql_templates")


def render(dialect: Dialect, template: str, /, **context: object) -> Sql:
    """The SQL of a template, which is named like "score/card"."""
    return Sql(_environment(dialect).get_template(f"{template}.sql.j2").render(context).strip())


def subquery(query: Sql) -> Sql:
    """The query in parentheses. Its last line may be a comment."""
    return fill("(\n{}\n)", query)


@lru_cache(maxsize=32)
def _environment(dialect: Dialect) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDERS),
        # Taking the context stops Jinja from printing constants itself.
        finalize=jinja2.pass_eval_context(lambda _, value: dialect.literal(value)),
        # This marks a macro's output as SQL. Nothing is escaped, as every literal is `Sql`.
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        dialect=dialect,
        fill=fill,
        steps=steps,
        AS=Sql(dialect.table_alias),
        chunks=expressions.chunks,
        nth=partial(expressions.nth, dialect),
        comma=lambda loop: Sql("" if loop.last else ","),
    )
    environment.filters.update(
        name=dialect.identifier,
        double=dialect.to_double,
        text=dialect.to_text,
        exact=lambda value: dialect.exact_text(dialect.literal(value)),
        commas=partial(expressions.commas, dialect),
    )
    return environment
