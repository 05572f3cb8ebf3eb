"""Showing a model to people."""

from typing import Any

import click

import rnb_sql
from rnb_sql.cli.evaluation import incumbent_options
from rnb_sql.cli.monitoring import period_options, target_option
from rnb_sql.cli.options import (
    columns_option,
    data_options,
    id_option,
    mismatch_option,
    model_argument,
    threshold_option,
)


def _samples(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    samples: dict[str, str] = {}
    for pair in given:
        name, _, condition = (part.strip() for part in pair.partition("="))
        # In "year >= 2024" the name is missing, and the sign is part of the condition.
        if not name or not condition or name[-1] in "<>!":
            raise click.BadParameter('write it as NAME=SQL, such as "recent=year >= 2024"')
        if name in samples:
            raise click.BadParameter(f"two samples are named {name!r}")
        samples[name] = condition
    return samples


@click.command()
@model_argument
@click.argument("data", required=False)
@click.option("-o", "--output", metavar="FILE", required=True, help="The HTML file to write.")
@click.option("--title", help="The heading of the page.")
@target_option
@threshold_option
@columns_option("--group", "Audit by this column, or several crossed, as in rnb audit.")
@click.option(
    "--reference", metavar="VALUE", help="The group to compare with. [default: the largest]"
)
@click.option(
    "--mitigate",
    is_flag=True,
    help="With --group: search for fairer models, and show the frontier.",
)
@click.option(
    "--compare",
    is_flag=True,
    help="Fit other methods on the same columns, and show the radar chart.",
)
@period_options
@click.option(
    "--sample",
    metavar="NAME=SQL",
    multiple=True,
    callback=_samples,
    help="Show the rows that meet this condition beside the other samples. Repeatable.",
)
@incumbent_options
@click.option(
    "--about", metavar="FILE", help="Markdown with the model's purpose, limits and sign-off."
)
@click.option(
    "--row",
    metavar="ID",
    help="Open the calculator on this row, which puts its values in the file.",
)
@id_option
@mismatch_option
@data_options
def report(model_path: str, data: str | None, output: str, **options: Any) -> None:
    """Write one HTML page about a model, with a calculator.

    Without DATA, it shows the model alone.
    """
    rnb_sql.load(model_path).report(data, output, **options)


COMMANDS = [report]
