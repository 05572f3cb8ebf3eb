"""Fitting a model again on newer rows."""

from typing import Any

import click

import rnb_sql
from rnb_sql.cli.options import (
    columns_option,
    data_options,
    json_option,
    mismatch_option,
    model_argument,
    threshold_option,
)
from rnb_sql.cli.printing import CHECK_FAILED, print_text_or_json
from rnb_sql.cli.spec_options import holdout_options
from rnb_sql.messages import notes


@click.command()
@model_argument
@click.argument("data")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The new model file.")
@columns_option("--drop", "Features to leave out, with any pair that they are in.")
@click.option("--new-bins", is_flag=True, help="Choose the bins again too.")
@click.option(
    "--intercept-only",
    is_flag=True,
    help="Keep the points, and move the overall level to that of DATA's outcomes.",
)
@click.option(
    "--base-rate",
    metavar="P",
    type=float,
    help="Move the intercept to this mean probability on DATA, which then needs no outcome.",
)
@click.option(
    "--rejects", metavar="SQL", help="The declined rows, if the model was fitted with rejects."
)
@click.option(
    "--weight", metavar="COL", help="A column of sampling weights. [default: the model's]"
)
@click.option(
    "--frequency", metavar="COL", help="A column that counts identical rows. [default: the model's]"
)
@threshold_option
@holdout_options
@mismatch_option
@click.option("--allow-worse", is_flag=True, help="Write the model even if it is surely worse.")
@data_options
@json_option
def refit(model_path: str, data: str, output: str, as_json: bool, **options: Any) -> None:
    """Fit a model again on newer rows. Exits 3, and writes nothing, if it is surely worse."""
    try:
        model = rnb_sql.load(model_path).refit(data, **options)
    except rnb_sql.WorseModelError as error:
        print_text_or_json(error.changes, as_json)
        notes.warning("%s was not written. If this is meant, give --allow-worse.", output)
        raise SystemExit(CHECK_FAILED) from error
    model.save(output)
    print_text_or_json(model.changes, as_json)


COMMANDS = [refit]
