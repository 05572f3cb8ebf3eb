"""A first look at the columns."""

from typing import Any

import click

import rnb_sql
from rnb_sql.cli.monitoring import period_options
from rnb_sql.cli.options import data_options, json_option
from rnb_sql.cli.printing import print_text_or_json
from rnb_sql.cli.spec_options import kind_options, require_target, spec_options

# Flags of a fit that shape the card, and no column
_CARD_ONLY = {"favourable", "plain", "pairs", "derive", "non_negative", "threshold"}


@click.command()
@click.argument("data")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Also write the binning workbench, an HTML page that edits bins and saves a spec.",
)
@spec_options
@kind_options
@period_options
@data_options
@json_option
def explore(data: str, as_json: bool, **options: Any) -> None:
    """Rank every column before a fit."""
    require_target(options)
    print_text_or_json(rnb_sql.explore(data, **options), as_json)


explore.params = [flag for flag in explore.params if flag.name not in _CARD_ONLY]

COMMANDS = [explore]
