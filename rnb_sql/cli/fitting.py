"""Fitting a model, and looking at it."""

from typing import Any

import click

import rnb_sql
from rnb_sql import display
from rnb_sql.cli.options import data_options, json_option, model_argument
from rnb_sql.cli.printing import print_exactly, print_json, print_result
from rnb_sql.cli.spec_options import (
    kind_options,
    method_option,
    population_options,
    require_target,
    spec_options,
    validation_options,
)


@click.command()
@click.argument("data")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@spec_options
@kind_options
@population_options
@click.option("--segment", metavar="COL", help="Fit a card for each value of this column.")
@method_option("relaxed")
@validation_options
@data_options
@json_option
def fit(data: str, output: str, as_json: bool, **options: Any) -> None:
    """Fit a model and save it."""
    require_target(options)
    model = rnb_sql.fit(data, **options)
    model.save(output)
    if as_json:
        print_json(model.to_dict() | ({"validation": model.validation} if model.validation else {}))
    else:
        parts = [display.summary_text(model.card), display.weights_text(model.card)]
        if model.validation:
            parts.append(display.evaluation_text(model.validation, tables=False))
        print_result("\n\n".join(filter(None, parts)))


@click.command()
@model_argument
@json_option
@click.option(
    "--spec",
    "as_spec",
    is_flag=True,
    help="Print the options and bins as a spec, to edit and fit again.",
)
@click.option(
    "--format",
    type=click.Choice(["csv", "xlsx", "pmml"]),
    help="The kind of card to write. [default: from the name of FILE]",
)
@click.option("-o", "--output", metavar="FILE", help="Write a card for other programs, or to edit.")
def show(model_path: str, as_json: bool, as_spec: bool, format: Any, output: str | None) -> None:
    """Print the scorecard, or write it as CSV, xlsx or PMML."""
    if format and output is None:
        raise click.UsageError("--format needs -o FILE.")
    if output is not None and (as_json or as_spec):
        raise click.UsageError("-o writes a card, so it goes with neither --json nor --spec.")
    model = rnb_sql.load(model_path)
    if output is not None:
        model.save_card(output, format)
    elif as_json:
        print_json(model.to_dict())
    elif as_spec:
        print_exactly(model.to_spec())
    else:
        print_result(str(model))


COMMANDS = [fit, show]
