"""Putting a model's views into a database, checking them, and going back to earlier ones."""

from collections.abc import Callable
from typing import Any

import click

import rnb_sql
from rnb_sql.cli.options import (
    database_options,
    id_option,
    interval_option,
    json_option,
    keep_option,
    mismatch_option,
    model_argument,
    together,
)
from rnb_sql.cli.printing import CHECK_FAILED, print_json, print_result

name_option = click.option(
    "--name",
    metavar="N",
    help="The views are N_scores, N_evidence and N_card. [default: the table's name]",
)
_registered_options: Callable[[Any], Any] = together(
    click.option("--db", metavar="DB", required=True, help="A DuckDB file, or a database's URL."),
    click.option("--name", metavar="N", required=True, help="The name that was deployed under."),
    click.option("--registry", metavar="TABLE", help="The registry. [default: the views' own]"),
)


def _print(result: object, data: object, as_json: bool) -> None:
    if as_json:
        print_json(data)
    else:
        print_result(str(result))


def _print_check(result: object, as_json: bool) -> None:
    _print(result, result, as_json)
    if not result:
        raise SystemExit(CHECK_FAILED)


@click.command()
@model_argument
@click.argument("table")
@name_option
@id_option
@keep_option
@interval_option
@click.option(
    "--materialize",
    metavar="TABLE",
    help="Also store the scores in this table, replacing its rows.",
)
@click.option(
    "--history", metavar="TABLE", help="Also append new and changed scores to this table."
)
@click.option(
    "--registry", metavar="TABLE", help="Keep the model in this table, to roll back to later."
)
@click.option(
    "--challenger",
    is_flag=True,
    help="Deploy beside the model in use, and compare the two in N_comparison.",
)
@click.option(
    "--stable-view",
    is_flag=True,
    help="Also create N_stable, whose columns are the same whatever the features.",
)
@click.option(
    "--allow-shift",
    is_flag=True,
    help="Go on even if the selection rate or the mean probability would halve or double.",
)
@mismatch_option
@database_options
@json_option
def deploy(model_path: str, table: str, as_json: bool, **options: Any) -> None:
    """Create the three views in a database."""
    try:
        deployment = rnb_sql.load(model_path).deploy(table, **options)
    except rnb_sql.ShiftError as error:
        _print(error, error.deployment.to_list(), as_json)
        raise SystemExit(CHECK_FAILED) from error
    _print(deployment, deployment.to_list(), as_json)


@click.command()
@model_argument
@click.argument("table")
@name_option
@id_option
@click.option("--materialize", metavar="TABLE", help="Also check the scores in this table.")
@click.option("--history", metavar="TABLE", help="Also check the latest scores in this history.")
@database_options
@json_option
def verify(model_path: str, table: str, as_json: bool, **options: Any) -> None:
    """Check that the deployed views give this model's numbers."""
    _print_check(rnb_sql.load(model_path).verify(table, **options), as_json)


@click.command()
@_registered_options
@click.option(
    "--version", metavar="V", help="A model's version or an entry's number. [default: the live one]"
)
@click.option("-o", "--output", metavar="FILE", help="Write that model here.")
@json_option
def versions(version: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """List the models that were deployed, or get one back as a file."""
    if output is None:
        if version is not None:
            raise click.UsageError("--version chooses the model to write, so it needs -o.")
        _print_check(rnb_sql.versions(**options), as_json)
        return
    model = rnb_sql.load_version(version=version, **options)
    model.save(output)
    written = {"model_version": model.version, "output": output}
    _print(f"Wrote model {model.version} to {output}.", written, as_json)


@click.command()
@_registered_options
@click.option(
    "--version",
    metavar="V",
    help="A model's version or an entry's number. [default: the one before the live one]",
)
@mismatch_option
@json_option
def rollback(as_json: bool, **options: Any) -> None:
    """Restore the previous views and stored scores from the registry."""
    deployment = rnb_sql.rollback(**options)
    text = f"{deployment}\nModel {deployment.model_version} is live."
    _print(text, deployment.to_list(), as_json)


COMMANDS = [deploy, verify, versions, rollback]
