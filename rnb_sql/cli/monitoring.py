"""Watching a model in production."""

from collections.abc import Callable
from typing import Any

import click

import rnb_sql
from rnb_sql.cli.options import data_options, json_option, model_argument, together
from rnb_sql.cli.printing import CHECK_FAILED, print_result, print_text_or_json
from rnb_sql.drift.limits import ALARM_PSI, MAX_UNSEEN
from rnb_sql.options import flag

_VIEW_OPTIONS = {
    *("dialect", "name", "name_case", "where", "rename"),
    *("period", "every", "max_psi", "max_unseen", "weighted", "id"),
}

period_options: Callable[[Any], Any] = together(
    click.option(
        "--period",
        metavar="COL",
        help="Also measure drift in each period of this date or label column.",
    ),
    click.option(
        "--every",
        type=click.Choice(["day", "month", "quarter", "year", "value"]),
        help="The length of a period. [default: month for days, else each value]",
    ),
)
target_option = click.option(
    "--target", metavar="COL", help="The outcome column, if it is not the model's."
)


@click.command()
@model_argument
@click.argument("data")
@period_options
@click.option(
    "--max-psi",
    metavar="PSI",
    type=float,
    help=f"The alarm's limit. [default: {ALARM_PSI}, or what chance could give on few rows]",
)
@click.option(
    "--max-unseen",
    metavar="SHARE",
    default=MAX_UNSEEN,
    show_default=True,
    help="The alarm's limit on values that training never saw.",
)
@click.option(
    "--unweighted",
    "weighted",
    flag_value=False,
    default=True,
    help="Count each row once, whatever its weight.",
)
@click.option(
    "--id",
    metavar="COL",
    help="Rows that share this key are not independent. [default: the model's]",
)
@click.option(
    "--no-outcomes",
    "outcomes",
    flag_value=False,
    default=True,
    help="Skip calibration and ranking, and their alarms.",
)
@target_option
@click.option(
    "--dialect",
    metavar="D",
    help="Print a script that creates a drift view over the table DATA, and stop.",
)
@click.option("--dbt", metavar="DIR", help="Write that view and its test into this dbt project.")
@click.option(
    "--name", metavar="N", help="For a view: the view is N_drift. [default: the table's name]"
)
@click.option(
    "--name-case", type=click.Choice(["exact", "fold"]), help="For a view: as in rnb export."
)
@data_options
@json_option
def drift(model_path: str, data: str, dbt: str | None, as_json: bool, **options: Any) -> None:
    """Compare new rows with the training rows. Exits 3 on an alarm."""
    given = {name: value for name, value in options.items() if value is not None}
    if dbt or "dialect" in given:
        given.pop("outcomes")
        doing = "--dbt writes a view" if dbt else "--dialect prints a script"
        unused = ["json"] if as_json else sorted(given.keys() - _VIEW_OPTIONS)
        if unused:
            raise click.UsageError(
                f"{doing} and reads no data, so {flag(unused[0])} does not apply."
            )
        model = rnb_sql.load(model_path)
        if dbt:
            print_result("\n".join(map(str, model.drift_dbt(dbt, data, **given))))
        else:
            click.echo(model.drift_sql(data, **given).encode(), nl=False)
        return
    for name in ("name", "name_case"):
        if name in given:
            raise click.UsageError(f"{flag(name)} needs --dialect or --dbt.")
    measured = rnb_sql.load(model_path).drift(data, **given)
    print_text_or_json(measured, as_json)
    if not measured.passed:
        raise SystemExit(CHECK_FAILED)


COMMANDS = [drift]
