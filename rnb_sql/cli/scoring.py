"""Scoring rows, and explaining one."""

from typing import Any

import click

import rnb_sql
from rnb_sql.cli.options import (
    data_options,
    id_option,
    interval_option,
    json_option,
    keep_option,
    mismatch_option,
    model_argument,
)
from rnb_sql.cli.printing import print_json, print_text_or_json
from rnb_sql.messages import collected_notes


@click.command()
@model_argument
@click.argument("data")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="A .parquet or .csv file. [default: CSV on standard output]",
)
@id_option
@keep_option
@interval_option
@mismatch_option
@data_options
@json_option
def score(
    model_path: str, data: str, output: str, keep: list[str] | None, as_json: bool, **options: Any
) -> None:
    """Score each row, with its points and reasons."""
    if as_json and output == "-":
        raise click.UsageError(
            "--json takes standard output, so name a file for the scores with -o."
        )
    model = rnb_sql.load(model_path)
    with collected_notes() as notes:
        model.score(data, output, keep=keep or (), **options)
    if as_json:
        print_json(
            {"passed": True, "model_version": model.version, "output": output, "notes": notes}
        )


@click.command()
@model_argument
@click.argument("data")
@click.option("--row", metavar="ID", help="The row's id. Not needed if DATA has one row.")
@click.option(
    "-o", "--output", metavar="FILE", help="Also draw the waterfall, in a .svg or .png file."
)
@click.option(
    "--recourse", is_flag=True, help="Also find the fewest changes that would change the decision."
)
@id_option
@data_options
@json_option
def explain(model_path: str, data: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Print one row's balance of evidence."""
    explanation = rnb_sql.load(model_path).explain(data, **options)
    if output is not None:
        explanation.chart().save(output)
    print_text_or_json(explanation, as_json)


COMMANDS = [score, explain]
