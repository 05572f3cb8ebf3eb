"""Writing a model as SQL for any warehouse."""

from typing import Any

import click

import rnb_sql
from rnb_sql.cli.deploying import name_option
from rnb_sql.cli.options import (
    id_option,
    interval_option,
    keep_option,
    model_argument,
    rename_option,
)
from rnb_sql.cli.printing import print_result


@click.command()
@model_argument
@click.option(
    "--table",
    metavar="T",
    required=True,
    help="The table or SELECT to score. With --dbt, a ref or source.table.",
)
@click.option(
    "--dialect",
    metavar="D",
    default="duckdb",
    show_default=True,
    help="The warehouse's SQL, such as postgres or snowflake.",
)
@name_option
@id_option
@keep_option
@interval_option
@click.option(
    "--query",
    type=click.Choice(["scores", "evidence", "card", "self-check", "feed-check"]),
    help="Print this one bare SELECT.",
)
@click.option(
    "--self-check",
    is_flag=True,
    help="End the script with two queries, which return no rows if the table matches the model "
    "and the warehouse scores correctly.",
)
@click.option("--dbt", metavar="DIR", help="Write models and tests into this dbt project.")
@click.option(
    "--name-case",
    type=click.Choice(["exact", "fold"]),
    help="Whether the table's columns were created quoted or unquoted.",
)
@click.option("--where", metavar="SQL", help="Score only the rows that meet this condition.")
@rename_option
def export(
    model_path: str, dbt: str | None, query: str | None, self_check: bool, **options: Any
) -> None:
    """Print the views as a script for any warehouse. It needs no database."""
    if query and (dbt or self_check):
        raise click.UsageError(
            "--query prints one SELECT, so it goes with neither --dbt nor --self-check."
        )
    model = rnb_sql.load(model_path)
    if dbt:
        print_result("\n".join(map(str, model.to_dbt(dbt, **options))))
    else:  # as bytes, so that a level is UTF-8 and keeps its line ends on every platform
        click.echo(model.to_sql(query=query, self_check=self_check, **options).encode(), nl=False)


COMMANDS = [export]
